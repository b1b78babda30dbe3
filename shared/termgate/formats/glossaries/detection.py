"""Detect the format of a glossary file and dispatch to its parser."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from termgate.errors import InputError
from termgate.files import (
    MAX_FILE_BYTES,
    check_file_size,
    decode_text,
    describe_path,
    get_guessed_encoding,
    open_input_file,
)
from termgate.formats.glossaries import multiterm, native, tbx_reader, tmx
from termgate.formats.glossaries.column_overrides import parse_columns_option
from termgate.formats.glossaries.encoding_validation import validate_guessed_encoding
from termgate.formats.glossaries.layouts import read_tables
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary
from termgate.formats.glossaries.tables import iter_tables
from termgate.formats.parsers.signatures import match_signature, normalize_prefix
from termgate.formats.parsers.xml import MAX_XML_BYTES, XmlDocument, get_local_name
from termgate.model import IMPORTED
from termgate.termbase.entries import pause_garbage_collection
from termgate.termbase.export_log import hash_path

_PREFIX_BYTES = 4096
_SUFFIXES_BY_FILE_TYPE = {
    "RTF": (".rtf",),
    "PDF": (".pdf",),
    "HTML": (".html", ".htm"),
    "source code": (".js", ".mjs", ".ts", ".py", ".php", ".rb", ".lua", ".sql", ".tex"),
    "a document": (".rst", ".adoc", ".org", ".ttl", ".n3"),
    "subtitles": (".srt", ".vtt"),
    "XML": (".tbx", ".tmx", ".xml"),
    "PO": (".po", ".pot"),
    "JSON": (".json", ".jsonc", ".jsonl", ".arb"),
    "YAML": (".yaml", ".yml"),
    "a file of keys and values": (".toml", ".ini", ".properties", ".strings", ".ftl"),
}


@pause_garbage_collection()
def read_glossary(
    path: str | Path,
    *,
    source: str | None,
    targets: Sequence[str] = (),
    known_languages: Sequence[str] = (),
    removed_languages: Sequence[str] = (),
    codes: Mapping[str, Mapping[str, str]] | None = None,
    origin: str = IMPORTED,
    for_fill: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    columns: str | None = None,
) -> ParsedGlossary:
    """Parse the glossary at `path`, or standard input for `-`, detecting its format.

    `known_languages` are the glossary's target languages, and `removed_languages` those deleted from it. `targets`
    supplies the column languages if the file declares none, and filters them otherwise; `for_fill` disables both.
    `codes` is `ExportLog.codes`.
    """
    parsed_glossary = ParsedGlossary(describe_path(path), source, targets, known_languages, origin, for_fill)
    parsed_glossary.removed_languages, codes = removed_languages, codes or {}
    if columns:
        parse_columns_option(columns, parsed_glossary)
    if not parsed_glossary.column_specs:
        path_codes = codes.get(hash_path(path), {}) if not parsed_glossary.title_overrides else {}
        parsed_glossary.language_overrides = {code.casefold(): tag for code, tag in path_codes.items()}
        all_codes = (item for file_codes in codes.values() for item in file_codes.items())
        parsed_glossary.aliases = {
            code: tag
            for code, tag in all_codes
            if code not in path_codes and code.casefold() not in parsed_glossary.title_overrides
        }
    with open_input_file(path, limit=MAX_XML_BYTES) as file:
        file_type = _detect_file_type(file.read(_PREFIX_BYTES), Path(path).suffix.lower(), parsed_glossary.name)
        if file_type == "XML":
            parsed_glossary.language_overrides = parsed_glossary.title_overrides or parsed_glossary.language_overrides
            _read_xml(XmlDocument(file, parsed_glossary.name, encoding), parsed_glossary)
        elif file_type in ("PO", "JSON", "YAML"):
            _read_mapping(file_type, _read_all_bytes(file, parsed_glossary.name), encoding, parsed_glossary)
        elif file_type:
            raise InputError(
                f"{parsed_glossary.name} is {file_type}. Save its terms as CSV, XLSX or plain text, one a line."
            )
        else:
            read_tables(
                iter_tables(_read_all_bytes(file, parsed_glossary.name), parsed_glossary.name, encoding=encoding),
                parsed_glossary,
                sheet,
            )
    if not parsed_glossary.entries:
        raise InputError(_format_no_terms_error(parsed_glossary))
    parsed_glossary.warnings = list(dict.fromkeys(parsed_glossary.warnings))
    if parsed_glossary.guessed_encoding:
        validate_guessed_encoding(parsed_glossary)
        warning = f"Read as {parsed_glossary.guessed_encoding}. If letters look wrong, pass --encoding."
        parsed_glossary.warnings.insert(0, warning)
    if drafts := ", ".join(
        f"{label!r} ({count:,})" for label, count in parsed_glossary.status_labels.draft_counts.most_common(10)
    ):
        parsed_glossary.warnings.append(
            f"These statuses do not mean approved, so their translations are drafts: {drafts}."
        )
    return parsed_glossary


def _detect_file_type(prefix: bytes, suffix: str, name: str) -> str:
    """Return the file type of `suffix`, or else of the first bytes. It is '' for a table or a plain list."""
    start, is_truncated = normalize_prefix(prefix), len(prefix) == _PREFIX_BYTES
    if not start and not is_truncated:
        raise InputError(f"{name} is empty.")
    if prefix.startswith(b"PK\x03\x04"):
        return ""
    for file_type, suffixes in _SUFFIXES_BY_FILE_TYPE.items():
        if suffix in suffixes:
            return file_type
    is_table = suffix in (".csv", ".tsv") and re.match(rb"[^\n]*[,;\t]", start)
    complete_lines = start.rpartition(b"\n")[0] if is_truncated and b"\n" in start else start
    return match_signature(complete_lines, ("RTF", "HTML", "XML", "PO") if is_table else _SUFFIXES_BY_FILE_TYPE)


def _read_all_bytes(file: BinaryIO, name: str) -> bytes:
    check_file_size(name, file.seek(0, os.SEEK_END), MAX_FILE_BYTES)
    file.seek(0)
    return file.read()


def _read_xml(document: XmlDocument, parsed_glossary: ParsedGlossary) -> None:
    root = get_local_name(document.root)
    if root == "tmx":
        tmx.read_tmx(document, parsed_glossary)
    elif root in tbx_reader.ROOT_ELEMENTS:
        tbx_reader.read_tbx(document, parsed_glossary)
    elif root == multiterm.ROOT_ELEMENT:
        multiterm.read_multiterm(document, parsed_glossary)
    else:
        raise InputError(f"{parsed_glossary.name} is XML of the kind <{root[:40]}>, not TBX, TMX or MultiTerm XML.")


def _read_mapping(file_type: str, data: bytes, encoding: str | None, parsed_glossary: ParsedGlossary) -> None:
    from termgate.formats.glossaries import mappings, tracked_file

    if file_type == "PO":
        return mappings.read_gettext(data, parsed_glossary)
    if file_type == "YAML" and tracked_file.is_tracked_file(data):
        return tracked_file.read_tracked_entries(data, parsed_glossary)
    text, detected_encoding = decode_text(data, parsed_glossary.name, encoding)
    parsed_glossary.guessed_encoding = get_guessed_encoding(text, detected_encoding, encoding)
    if file_type == "JSON" and native.is_native_json(text):
        return native.read_json(text, parsed_glossary)
    return mappings.read_tree(mappings.parse_tree(text, file_type, parsed_glossary.name), parsed_glossary)


def _format_no_terms_error(parsed_glossary: ParsedGlossary) -> str:
    if (
        parsed_glossary.language_mapping
        and parsed_glossary.skipped_rows
        and parsed_glossary.source not in parsed_glossary.language_mapping.values()
    ):
        return (
            f"{parsed_glossary.name} has no terms in {parsed_glossary.source}. It has: "
            f"{', '.join(parsed_glossary.language_mapping)}."
        )
    message = f"Found no terms in {parsed_glossary.name}."
    if not parsed_glossary.skipped_rows:
        return f"{message} It has nothing below its header."
    for reason, count in Counter(skipped_row.reason for skipped_row in parsed_glossary.skipped_rows).most_common(1):
        message += f" Skipped {count:,}: {reason}."
    return message
