"""The account's limit on concurrent Lambda executions."""

import os
from typing import Any

import botocore.session


def fetch_lambda_quota() -> int:
    client: Any = botocore.session.get_session().create_client("lambda", os.environ.get("AWS_REGION") or None)
    return int(client.get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"])
