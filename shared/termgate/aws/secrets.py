"""A stack's API keys in Secrets Manager."""

from termgate.errors import InputError


def build_secret_name(stack: str, key: str) -> str:
    return f"{stack}/{key}"


def validate_plaintext_secret(name: str, value: object) -> str:
    if not isinstance(value, str) or value.lstrip().startswith("{"):
        raise InputError(f"The secret {name} must hold the key alone, as plain text.")
    return value
