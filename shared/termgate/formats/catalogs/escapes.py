"""Text decoding for formats with backslash escapes."""

import re

from termgate.files import decode_text
from termgate.formats.catalogs.model import FILE_LABEL
from termgate.formats.parsers.trees import normalize_surrogates

_ESCAPE = re.compile(r"\\(?:[uU]([0-9a-fA-F]{4})|(.))", re.DOTALL)
_CONTROL_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "v": "\v", "a": "\a", "b": "\b"}


def decode_catalog_text(data: bytes, encoding: str | None = None) -> str:
    """Decode `data` and normalize line endings to LF."""
    text = decode_text(data, FILE_LABEL, encoding)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def unescape_text(text: str) -> str:
    if "\\" not in text:
        return text
    return normalize_surrogates(
        _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else _CONTROL_ESCAPES.get(m[2], m[2]), text)
    )
