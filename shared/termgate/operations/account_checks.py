"""Checks that an AWS account has the secrets and the Lambda concurrency quota that a stack needs."""

import os
from collections.abc import Iterator
from typing import Any

import botocore.session
from botocore.exceptions import ClientError

from termgate.aws import lambda_quota
from termgate.aws.secrets import build_secret_name, validate_plaintext_secret
from termgate.errors import InputError
from termgate.operations.health_checks import HealthCheckResult, list_configured_models
from termgate.pipeline.concurrency import get_stack_concurrency
from termgate.providers.connection import list_secret_variables
from termgate.settings import Settings
from termgate.storage.dynamodb_client import translate_aws_errors

API_CONCURRENCY = 2
"""Concurrent executions for the read API and the review UI."""


def check_aws_account(stack: str, settings: Settings, keys: dict[str, str]) -> Iterator[HealthCheckResult]:
    """Check the secrets and quota for `stack`, adding each readable secret to `keys`."""
    session, region = botocore.session.get_session(), os.environ.get("AWS_REGION") or None
    models = list(list_configured_models(settings).values())
    models += (
        publish_settings.to_model_settings(engine)
        for engine, publish_settings in settings.nightly_publish_settings.items()
    )
    with translate_aws_errors(f"Stack {stack}"):
        secrets = session.create_client("secretsmanager", region)
        for key in sorted({name for model in models for name in list_secret_variables(model)}):
            yield _check_secret(secrets, build_secret_name(stack, key), key, keys)
    yield check_lambda_quota(stack, settings)


def _check_secret(client: Any, name: str, key: str, keys: dict[str, str]) -> HealthCheckResult:
    subject = f"secret {name}"
    try:
        metadata = client.describe_secret(SecretId=name)
        if metadata.get("DeletedDate"):
            return HealthCheckResult(
                subject, "failed", f"It is being deleted: aws secretsmanager restore-secret --secret-id {name}"
            )
        if not metadata.get("KmsKeyId", "alias/aws/secretsmanager").endswith("alias/aws/secretsmanager"):
            return HealthCheckResult(
                subject, "failed", "The functions cannot use its KMS key: give it the default one."
            )
        keys[key] = validate_plaintext_secret(name, client.get_secret_value(SecretId=name).get("SecretString"))
    except InputError as error:
        return HealthCheckResult(subject, "failed", str(error))
    except ClientError as error:
        if error.response["Error"]["Code"] != "ResourceNotFoundException":
            return _build_skipped_result(subject, error)
        create_command = f'aws secretsmanager create-secret --name {name} --secret-string "${key}"'
        return HealthCheckResult(subject, "failed", f"It is missing in {client.meta.region_name}: {create_command}")
    return HealthCheckResult(subject, "ok", "It holds a key.")


def check_lambda_quota(stack: str, settings: Settings) -> HealthCheckResult:
    subject = "Lambda quota"
    with translate_aws_errors(f"Stack {stack}"):
        try:
            concurrency_limit = lambda_quota.fetch_lambda_quota()
        except ClientError as error:
            return _build_skipped_result(subject, error)
    required_concurrency = 2 * get_stack_concurrency(settings, concurrency_limit).group_count
    detail = f"The account allows {concurrency_limit:,} functions at once, and a run uses up to {required_concurrency}."
    if required_concurrency + API_CONCURRENCY <= concurrency_limit:
        return HealthCheckResult(subject, "ok", detail)
    max_concurrency = (concurrency_limit - API_CONCURRENCY) // 2
    hint_prefix = f"Set `concurrency = {max_concurrency}` under [run], or ask" if max_concurrency > 0 else "Ask"
    hint = f"{hint_prefix} Service Quotas for more concurrent executions, to leave room for the API."
    return HealthCheckResult(subject, "failed", f"{detail} {hint}")


def _build_skipped_result(subject: str, error: ClientError) -> HealthCheckResult:
    code = error.response["Error"]["Code"]
    return HealthCheckResult(subject, "warning", f"Not checked: {error.operation_name} gave you {code}.")
