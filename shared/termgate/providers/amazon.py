"""AWS clients and the Amazon Translate adapter. Credentials come from boto3's default chain."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from termgate.errors import InputError
from termgate.languages import vendor_codes
from termgate.providers import error_mapping
from termgate.providers.base import FatalError, ProviderError, TransientError
from termgate.providers.connection import CONNECT_TIMEOUT_SECONDS, ProviderConnection

_SERVICES = {"amazon-translate": "translate", "bedrock": "bedrock-runtime"}
_THROTTLING_CODES = ("TooManyRequestsException", "ThrottlingException")
_TRANSIENT_CODES = (
    "ModelNotReadyException",
    "ModelTimeoutException",
    "ModelErrorException",
    "ServiceQuotaExceededException",
)
_INVALID_REQUEST_CODES = ("ValidationException", "InvalidRequestException", "TextSizeLimitExceededException")


def get_region(connection: ProviderConnection) -> str | None:
    """Return the configured region or AWS_REGION, which the AWS CLI and the CDK read but boto3 does not."""
    return connection.settings.region or os.environ.get("AWS_REGION") or None


def validate_aws_session(connection: ProviderConnection) -> None:
    import boto3
    from botocore.exceptions import BotoCoreError

    try:
        session = boto3.Session(region_name=get_region(connection))
        if not session.region_name:
            raise InputError(f"{connection.provider_name} needs a region: set `region` for it, or AWS_REGION.")
        if session.get_credentials() is None:
            raise InputError(f"{connection.provider_name} needs AWS credentials: set AWS_PROFILE, or an access key.")
    except BotoCoreError as error:
        raise InputError(f"{connection.provider_name}: {error_mapping.sanitize_message(str(error))}.") from error


@contextmanager
def open_client(connection: ProviderConnection) -> Iterator[Any]:
    def build_client(_: str) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=CONNECT_TIMEOUT_SECONDS,
            read_timeout=connection.timeout_seconds if connection.settings.provider == "bedrock" else 60,
            max_pool_connections=256,
        )
        session: Any = boto3.Session(region_name=get_region(connection))
        return session.client(
            _SERVICES[connection.settings.provider], endpoint_url=connection.settings.base_url or None, config=config
        )

    from botocore import exceptions

    try:
        yield connection.get_client(build_client)
    except exceptions.ClientError as error:
        raise _map_aws_error(connection, error.response) from None
    except exceptions.ConnectionError:
        raise TransientError(f"Cannot connect to {connection.provider_name}.") from None
    except exceptions.HTTPClientError, exceptions.IncompleteReadError:
        raise TransientError(f"{connection.provider_name} timed out or dropped the connection.", billed=True) from None
    except exceptions.BotoCoreError as error:
        raise FatalError(
            f"{connection.provider_name}: {error_mapping.sanitize_message(str(error), connection.redacted_values)}."
        ) from None


def _map_aws_error(connection: ProviderConnection, response: Any) -> ProviderError:
    code, status = response["Error"].get("Code", ""), response["ResponseMetadata"]["HTTPStatusCode"]
    # A signature error message quotes the signed request, including its session token.
    message = "check the credentials" if "Signature" in code else response["Error"].get("Message", "")
    provider, detail = (
        connection.provider_name,
        f"({code}: {error_mapping.sanitize_message(message, connection.redacted_values)})",
    )
    if code == "LimitExceededException":
        return error_mapping.QuotaError(f"{provider} refused a request that exceeds a service quota {detail}.")
    if code in _THROTTLING_CODES or status == 429:
        return TransientError(f"{provider} is limiting requests {detail}.", throttled=True)
    if code in _TRANSIENT_CODES or status >= 500:
        return TransientError(f"{provider} is failing {detail}.", billed=code == "ModelTimeoutException")
    if code in _INVALID_REQUEST_CODES:
        return error_mapping.classify_error(connection, error_mapping.ErrorResponse(status, code, message))
    return (error_mapping.ResourceNotFoundError if "NotFound" in code else FatalError)(
        f"{provider} refused the request {detail}."
    )


class AmazonTranslator:
    """The API takes one string, so a request has one term per line. The caller validates the response's line count."""

    model = "amazon-translate"
    version = ""
    max_texts = 64
    max_bytes = 10_000

    def __init__(self, connection: ProviderConnection) -> None:
        self.connection = connection

    def supports_language_pair(self, source: str, target: str) -> bool:
        return bool(vendor_codes.to_amazon_code(source) and vendor_codes.to_amazon_code(target))

    def count_billable_characters(self, texts: Sequence[str], source: str, target: str) -> int:
        return (
            0 if vendor_codes.to_amazon_code(source) == vendor_codes.to_amazon_code(target) else len("\n".join(texts))
        )

    def translate_texts(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        if vendor_codes.to_amazon_code(source) == vendor_codes.to_amazon_code(target):
            return list(texts)
        with open_client(self.connection) as client:
            reply = client.translate_text(
                Text="\n".join(" ".join(text.split()) for text in texts),
                SourceLanguageCode=vendor_codes.to_amazon_code(source),
                TargetLanguageCode=vendor_codes.to_amazon_code(target),
            )
        return str(reply["TranslatedText"]).split("\n")
