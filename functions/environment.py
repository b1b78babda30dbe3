"""The environment variables that the stack sets for every function."""

import os
from functools import cache

from aws_lambda_powertools import Logger

from termgate.errors import InputError
from termgate.storage.dynamodb import DynamoStore

STACK = "TERMGATE_STACK"
TABLE = "TERMGATE_TABLE"
BUCKET = "TERMGATE_BUCKET"
GLOSSARY = "TERMGATE_GLOSSARY"
STATE_MACHINE = "TERMGATE_STATE_MACHINE"
NIGHTLY_TIME = "TERMGATE_NIGHTLY_TIME"

logger = Logger(service="termgate")


def get_required_variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(f"This function's environment has no {name}. Deploy the stack again.")
    return value


@cache
def get_store() -> DynamoStore:
    return DynamoStore(get_required_variable(TABLE), get_required_variable(BUCKET))
