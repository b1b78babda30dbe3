"""Check the AWS calls that handlers made against their roles' deployed IAM policies."""

from ast import literal_eval
from collections.abc import Iterator
from fnmatch import fnmatchcase

from tests.aws.moto_deployment import ACCOUNT, REGION
from tests.aws.store import get_aws_client


def get_role_statements(stack, handler):
    role, iam = stack.functions[handler]["Role"].rpartition("/")[2], get_aws_client("iam")
    assert not iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]
    return [
        statement
        for name in iam.list_role_policies(RoleName=role)["PolicyNames"]
        for statement in literal_eval(iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"])[
            "Statement"
        ]
    ]


def ensure_list(value):
    return value if isinstance(value, list) else [value]


def is_action_allowed(policy, action, resource):
    return any(
        statement["Effect"] == "Allow"
        and action in ensure_list(statement["Action"])
        and any(fnmatchcase(resource, pattern) for pattern in ensure_list(statement["Resource"]))
        for statement in policy
    )


def iter_required_permissions(call) -> Iterator[tuple[str, str]]:
    """The actions and resources that IAM checks for a call. An unknown call fails the test."""
    parameters, action = call.parameters, f"{call.service}:{call.operation}"
    arn, bucket = f"arn:aws:{call.service}:{REGION}:{ACCOUNT}", f"arn:aws:s3:::{parameters.get('Bucket')}"
    match action:
        case "dynamodb:BatchGetItem" | "dynamodb:BatchWriteItem":
            yield from ((action, f"{arn}:table/{table}") for table in parameters["RequestItems"])
        case "dynamodb:Query" | "dynamodb:UpdateItem":
            index = f"/index/{parameters['IndexName']}" if "IndexName" in parameters else ""
            yield action, f"{arn}:table/{parameters['TableName']}{index}"
        case "s3:GetObject":
            yield action, f"{bucket}/{parameters['Key']}"
            yield "s3:ListBucket", bucket  # Required to receive NoSuchKey for a missing object.
        case "s3:PutObject":
            yield action, f"{bucket}/{parameters['Key']}"
        case "s3:DeleteObjects":
            yield from (
                ("s3:DeleteObject", f"{bucket}/{deleted_object['Key']}")
                for deleted_object in parameters["Delete"]["Objects"]
            )
        case "s3:ListObjectsV2":
            yield "s3:ListBucket", bucket
        case "secretsmanager:GetSecretValue":
            yield action, f"{arn}:secret:{parameters['SecretId']}-AbCdEf"
        case "states:StartExecution":
            yield action, parameters["stateMachineArn"]
        case "translate:ImportTerminology":
            yield action, f"{arn}:terminology/{parameters['Name']}/LATEST"
        case "translate:TranslateText" | "translate:ListTerminologies" | "lambda:GetAccountSettings":
            yield action, "*"
        case _:
            raise AssertionError(f"{call.handler} called {action}")


def find_denied_calls(stack):
    required_permissions = {
        (call.handler, *permission) for call in stack.calls for permission in iter_required_permissions(call)
    }
    policies = {
        handler: get_role_statements(stack, handler) for handler in {handler for handler, _, _ in required_permissions}
    }
    return sorted(
        permission
        for permission in required_permissions
        if not is_action_allowed(policies[permission[0]], *permission[1:])
    )
