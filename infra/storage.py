"""The store: a DynamoDB table and an S3 bucket, both retained when the stack is deleted."""

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from constructs import Construct

from infra.nag_suppressions import get_logical_id, suppress_nag_rules
from termgate.storage import dynamodb_layout as layout

INDEXES = (layout.QUEUES, layout.CHANGES)
EXPIRY_DAYS = {"work/": 14, "cache/downloads/": 7}


class StorageConstruct(Construct):
    def __init__(self, scope: Construct, name: str, *, existing_table_name: str) -> None:
        super().__init__(scope, name)
        self.table = (
            dynamodb.Table.from_table_name(self, "Table", existing_table_name)
            if existing_table_name
            else self._create_table()
        )
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            encryption=s3.BucketEncryption.S3_MANAGED,  # With KMS, a download's ETag would not be its MD5.
            enforce_ssl=True,
            removal_policy=RemovalPolicy.RETAIN,
            lifecycle_rules=[
                s3.LifecycleRule(prefix=prefix, expiration=Duration.days(days)) for prefix, days in EXPIRY_DAYS.items()
            ],
        )
        suppress_nag_rules(
            self.bucket, {"S1": "Only the functions reach it, and the API logs each download link it gives."}
        )
        suppression_reason = "Blobs are named by glossary and batch, which are not known at deployment."
        suppress_nag_rules(
            scope,
            {f"IAM5[Resource::<{get_logical_id(self.bucket)}.Arn>/{p}*]": suppression_reason for p in ("", "cache/")},
        )

    def _create_table(self) -> dynamodb.ITable:
        table = dynamodb.Table(
            self,
            "Table",
            partition_key=_build_key_attribute(layout.PARTITION),
            sort_key=_build_key_attribute(layout.KEY),
            billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
            point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
                point_in_time_recovery_enabled=True
            ),
            deletion_protection=True,
            removal_policy=RemovalPolicy.RETAIN,
        )
        for index in INDEXES:
            table.add_global_secondary_index(
                index_name=index.name,
                partition_key=_build_key_attribute(index.partition),
                sort_key=_build_key_attribute(index.sort),
                projection_type=dynamodb.ProjectionType["INCLUDE" if index.projected else "KEYS_ONLY"],
                non_key_attributes=list(index.projected) or None,
            )
        return table

    def build_item_read_statements(self) -> list[iam.PolicyStatement]:
        arn = self.table.table_arn
        indexes = [f"{arn}/index/{index.name}" for index in INDEXES]
        return [
            build_allow_statement(["dynamodb:BatchGetItem", "dynamodb:Query"], [arn]),
            build_allow_statement(["dynamodb:Query"], indexes),
        ]

    def build_read_statements(self, prefix: str = "") -> list[iam.PolicyStatement]:
        return [
            *self.build_item_read_statements(),
            build_allow_statement(["s3:GetObject"], [self.bucket.arn_for_objects(f"{prefix}*")]),
            # Without this, S3 returns AccessDenied instead of NoSuchKey for a missing blob.
            build_allow_statement(["s3:ListBucket"], [self.bucket.bucket_arn]),
        ]

    def build_cache_statements(self) -> list[iam.PolicyStatement]:
        return [
            *self.build_read_statements("cache/"),
            build_allow_statement(["s3:PutObject"], [self.bucket.arn_for_objects("cache/*")]),
        ]

    def build_edit_statements(self) -> list[iam.PolicyStatement]:
        """Allow writing items and cached views, but not the blobs that runs use."""
        return [*self.build_cache_statements(), self._build_item_write_statement()]

    def build_write_statements(self) -> list[iam.PolicyStatement]:
        blob_statement = build_allow_statement(["s3:PutObject", "s3:DeleteObject"], [self.bucket.arn_for_objects("*")])
        return [*self.build_read_statements(), self._build_item_write_statement(), blob_statement]

    def _build_item_write_statement(self) -> iam.PolicyStatement:
        return build_allow_statement(["dynamodb:BatchWriteItem", "dynamodb:UpdateItem"], [self.table.table_arn])


def build_allow_statement(actions: list[str], resources: list[str]) -> iam.PolicyStatement:
    return iam.PolicyStatement(actions=actions, resources=resources)


def _build_key_attribute(name: str) -> dynamodb.Attribute:
    kind = {"S": dynamodb.AttributeType.STRING, "N": dynamodb.AttributeType.NUMBER}[layout.TYPES[name]]
    return dynamodb.Attribute(name=name, type=kind)
