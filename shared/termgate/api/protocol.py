"""What all routes share: limits, common parameters and errors."""

from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from termgate.errors import InputError
from termgate.model import MAX_TERM_LENGTH

MAX_BODY_BYTES = 2_000_000
MAX_RESPONSE_BYTES = 3_000_000
"""Lambda's 6 MB limit applies after the body is escaped as a JSON string, which can double its size."""

Term = Annotated[str, Meta(min_length=1, max_length=MAX_TERM_LENGTH)]
Language = Annotated[str, Meta(min_length=1, max_length=64, description="A target language's tag.", examples=["de"])]
GlossaryName = Annotated[str, Meta(max_length=64, description="Which glossary, if not the default one.")]


class ApiRequest(msgspec.Struct, forbid_unknown_fields=True):
    """An unknown parameter is a validation error."""


class LanguagePairRequest(ApiRequest, kw_only=True):
    to: Language
    source_language: Annotated[
        str, Meta(max_length=64, description="Any language of the glossary. The default is its source language.")
    ] = msgspec.field(default="", name="from")
    approved_only: Annotated[bool, Meta(description="Use only the translations that a person approved.")] = False
    glossary: GlossaryName = ""


class ApiErrorBody(msgspec.Struct):
    """The reason that a request was rejected."""

    error: Annotated[str, Meta(description="A stable code, such as unknown_language.")]
    message: str


class DownloadLink(msgspec.Struct):
    """The URL of a download. It needs no signature or token, and expires within minutes."""

    url: str
    etag: str


class DownloadFile(NamedTuple):
    """A cacheable response body with no size limit."""

    name: str
    etag: str
    body: bytes


class HttpError(InputError):
    """An input error with its own HTTP status and error code. Any other `InputError` maps to 400."""

    def __init__(self, http_status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.http_status, self.code = http_status, code


def check_response_size(size: int) -> None:
    if size > MAX_RESPONSE_BYTES:
        raise HttpError(
            413, "too_large", f"The reply would be over {MAX_RESPONSE_BYTES:,} bytes: ask for less at once."
        )
