"""Detect a catalog's format and select its parser."""

import re
import sys
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from termgate.files import check_file_size, open_input_file, read_bytes
from termgate.formats.catalogs import apple_formats, gettext, key_value_formats, toml_format, tree_formats, xml_formats
from termgate.formats.catalogs.key_pairing import split_by_language
from termgate.formats.catalogs.model import FILE_LABEL, CatalogSyntaxError, LineCounter, TranslationFile
from termgate.formats.parsers.signatures import find_xml_root, match_signature, normalize_prefix

MAX_CATALOG_BYTES = 100_000_000


class CatalogFormat(NamedTuple):
    read: Callable[[bytes, bool], list[TranslationFile]]
    content_type: Literal["pairs", "one language", "all languages"]


_PO, _XLIFF = CatalogFormat(gettext.read_po, "pairs"), CatalogFormat(xml_formats.read_xliff, "pairs")
_QT, _TMX = CatalogFormat(xml_formats.read_qt, "pairs"), CatalogFormat(xml_formats.read_tmx, "all languages")
_JSON = CatalogFormat(tree_formats.read_json, "one language")
_ANDROID = CatalogFormat(xml_formats.read_android, "one language")
_RESX = CatalogFormat(xml_formats.read_resx, "one language")

CATALOG_FORMATS = {
    **dict.fromkeys((".po", ".pot"), _PO),
    **dict.fromkeys((".mo", ".gmo"), CatalogFormat(gettext.read_mo, "pairs")),
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), _XLIFF),
    **dict.fromkeys((".json", ".jsonc", ".arb"), _JSON),
    **dict.fromkeys((".yml", ".yaml"), CatalogFormat(tree_formats.read_yaml, "one language")),
    **dict.fromkeys((".resx", ".resw"), _RESX),
    ".tmx": _TMX,
    ".ts": _QT,
    ".xml": _ANDROID,
    ".xcstrings": CatalogFormat(apple_formats.read_xcstrings, "all languages"),
    ".strings": CatalogFormat(apple_formats.read_apple_strings, "one language"),
    ".stringsdict": CatalogFormat(apple_formats.read_stringsdict, "one language"),
    ".properties": CatalogFormat(key_value_formats.read_properties, "one language"),
    ".toml": CatalogFormat(toml_format.read_toml, "one language"),
    ".ftl": CatalogFormat(key_value_formats.read_fluent, "one language"),
}
_COMMENT_DISCARDING_PARSERS = {tree_formats.read_yaml, _JSON.read, _XLIFF.read, _QT.read, _ANDROID.read, _RESX.read}
"""The parsers that discard comments."""
_FORMATS_BY_XML_ROOT = {"xliff": _XLIFF, "tmx": _TMX, "TS": _QT, "resources": _ANDROID, "root": _RESX}
_SNIFFED_BYTES = 100_000
# These formats have no parser here, and checking them as plain text would treat their keys and code as text.
UNSUPPORTED_STRUCTURED_SUFFIXES = {".xml", ".ts", ".js", ".mjs", ".json5", ".xlsx", ".ini", ".csv", ".tsv",
                    ".php", ".plist", ".dtd",
                    ".rc", ".lang", ".tbx", ".xaml", ".axaml"}  # fmt: skip
_SUPPRESSION_COMMENT = re.compile(r"^(.*?)(?:#|<!--|/[/*]) ?(termgate: *ignore\b(?: *\[[^\]\n]*\])?)", re.MULTILINE)


def sniff_catalog_format(data: bytes) -> CatalogFormat | None:
    """Detect the format from the start of `data`, for input whose name is ambiguous: stdin, .xml, .ts or de.po.bak."""
    prefix = normalize_prefix(data[:_SNIFFED_BYTES])
    if root := find_xml_root(prefix):
        return _FORMATS_BY_XML_ROOT.get(root)
    # Plain text can start like a JSON array: ["Save" button].
    return {"JSON": _JSON, "PO": _PO}.get(match_signature(prefix, ["JSON" if prefix.startswith(b"{") else "PO"]))


def detect_catalog_format(path: str | Path, data: bytes) -> CatalogFormat | None:
    suffix = Path(path).suffix.lower()
    if suffix == ".xml" and Path(path).parent.name.partition("-")[0] == "values":
        return _ANDROID
    return (
        CATALOG_FORMATS[suffix]
        if suffix in CATALOG_FORMATS and suffix not in (".xml", ".ts")
        else sniff_catalog_format(data)
    )


def is_monolingual_catalog(path: str | Path) -> bool:
    """Return whether the suffix of `path` denotes a single-language format, whose source strings are in
    another file.
    """
    catalog_format = CATALOG_FORMATS.get(Path(path).suffix.lower())
    return catalog_format is not None and catalog_format.content_type == "one language"


def is_structured_file(path: str | Path, data: bytes | None = None) -> bool:
    """Return whether the file is not plain text. If `data` is None, a pipe is classified by name only."""
    suffix = Path(path).suffix.lower()
    if suffix in CATALOG_FORMATS or suffix in UNSUPPORTED_STRUCTURED_SUFFIXES:
        return True
    return sniff_catalog_format(read_file_prefix(path) if data is None else data) is not None


def read_file_prefix(path: str | Path) -> bytes:
    """Return the first bytes of `path`, or none for a pipe, which can be read only once."""
    if not Path(path).is_file():
        return b""
    with open_input_file(path, limit=sys.maxsize) as file:
        return file.read(_SNIFFED_BYTES)


def read_catalog_bytes(path: str | Path) -> bytes:
    if Path(path).is_file():
        check_file_size(FILE_LABEL, Path(path).stat().st_size, MAX_CATALOG_BYTES)
    return read_bytes(path, limit=MAX_CATALOG_BYTES)


def parse_catalog(
    path: str | Path, data: bytes, fuzzy: bool, language: str = ""
) -> tuple[CatalogFormat, list[TranslationFile]]:
    """Parse `data`. `language` is a language that the file is expected to contain."""
    catalog_format = detect_catalog_format(path, data)
    if catalog_format is None:
        hint = "" if is_structured_file(path, data) else " To check plain text, give the source and the target."
        raise CatalogSyntaxError(0, f"This is not a translation file that termgate reads, such as PO or XLIFF.{hint}")
    files = catalog_format.read(data, fuzzy)
    if catalog_format.read in (tree_formats.read_json, tree_formats.read_yaml):
        files = split_by_language(files[0], language)
    if b"termgate:" in data and catalog_format.read in _COMMENT_DISCARDING_PARSERS:
        _attach_suppression_comments(data.decode("utf-8", "replace"), files)
    return catalog_format, files


def _attach_suppression_comments(text: str, files: list[TranslationFile]) -> None:
    """Attach each `termgate: ignore` comment to the message on its line or, if it is on its own line, to the next
    message.
    """
    messages = sorted((message for file in files for message in file.messages), key=lambda message: message.line)
    lines = LineCounter(text)
    for comment in _SUPPRESSION_COMMENT.finditer(text):
        line, is_own_line = lines.get_line_number(comment.start()), not comment[1].strip()
        index = bisect_left(messages, line + is_own_line, key=lambda message: message.line)
        if index < len(messages) and (is_own_line or messages[index].line == line):
            messages[index].comment += f"\n{comment[2]}"
