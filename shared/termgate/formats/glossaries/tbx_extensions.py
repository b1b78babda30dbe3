"""Data that TBX-Basic cannot represent, stored as JSON in a free-text element so that the file stays valid."""

import re
from functools import lru_cache

import msgspec

from termgate.errors import InputError
from termgate.model import JsonRecord, TermForm

EXTENSION_PREFIX = "termgate:"
EXTENSION_FIELD = "projectSubset"

_XML_ID = re.compile(r"(?!tg\.)[A-Za-z_À-ÖØ-öø-ž][A-Za-z0-9_.À-ÖØ-öø-ž-]*")


class TbxExtension(JsonRecord):
    """Extension data of a glossary, a concept or a term. Each uses a subset of the fields."""

    languages: list[str] = []
    domain: str = ""
    style: dict[str, str] = {}
    revision: str = ""

    do_not_translate: bool | None = None
    case_sensitive: bool | None = None
    beneath: dict[str, list[TermForm]] = {}
    """Inactive stored forms, which other tools must not suggest."""
    rejected: dict[str, list[str]] = {}

    origin: str = ""
    seal: str = ""
    stale: bool = False
    implied: bool = False
    """The source term of a do-not-translate concept, repeated for tools that lack that flag."""
    notes: dict[str, str] = {}


def encode_extension(extension: TbxExtension) -> str:
    """Serialize `extension`, or return '' if every field has its default value."""
    text = msgspec.json.encode(extension).decode()
    return "" if text == "{}" else EXTENSION_PREFIX + text


def decode_extension(text: str, line: int) -> TbxExtension:
    """Deserialize `text`. The result is cached and must not be mutated."""
    try:
        return _decode_extension_json(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"Line {line}: damaged termgate data ({error}). Remove the element, or export again."
        ) from error


@lru_cache(maxsize=64)
def _decode_extension_json(text: str) -> TbxExtension:
    return msgspec.json.decode(" ".join(text.removeprefix(EXTENSION_PREFIX).split()), type=TbxExtension)


def encode_xml_id(external_id: str) -> str:
    """Escape `external_id`, since an XML id cannot start with a digit or contain a space. `decode_xml_id` is the
    inverse.
    """
    if _XML_ID.fullmatch(external_id):
        return external_id
    return "tg." + re.sub(r"[^A-Za-z0-9.-]", lambda match: f"_{ord(match[0]):x}_", external_id)


def decode_xml_id(text: str) -> str:
    if not text.startswith("tg."):
        return text
    return re.sub(r"_((?:10|[0-9a-f])?[0-9a-f]{1,4})_", lambda match: chr(int(match[1], 16)), text[3:])
