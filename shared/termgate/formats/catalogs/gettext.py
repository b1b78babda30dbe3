"""PO and MO parsers. polib is several times slower and does not report the line number of a translation."""

import re
import struct
from collections.abc import Iterator, Sequence
from functools import partial

from termgate.files import decode_text
from termgate.formats.catalogs.escapes import decode_catalog_text, unescape_text
from termgate.formats.catalogs.model import FILE_LABEL, CatalogMessage, CatalogSyntaxError, LineCounter, TranslationFile
from termgate.formats.catalogs.skip_reasons import FUZZY

_CHARSET = re.compile(rb"Content-Type:[^\n]{0,100}?charset=(?!CHARSET|(?i:ascii))([\w-]+)")
_LANGUAGE = re.compile(r"^Language:(.*)", re.MULTILINE)
_SOURCE_LANGUAGE = re.compile(r"^X-Source-Language:(.*)", re.MULTILINE)

_STRING_BODY = r'[^"\\\n]*+(?:\\.[^"\\\n]*+)*+'
_CONTINUATION = rf'(?:"{_STRING_BODY}"\s*+)*+'
_STRING = rf'\s*+"({_STRING_BODY})"\s*+({_CONTINUATION})'
_COMMENTS = rf'\s*+(?:(?:#.*+|domain\s*+"{_STRING_BODY}")\s*+)*+'
"""Comments, and `domain` directives, which only name the MO file."""
_ENTRY = re.compile(
    rf"({_COMMENTS})(?:msgctxt{_STRING})?msgid{_STRING}"
    rf'(?:(msgstr){_STRING}|msgid_plural{_STRING}((?:msgstr\[\d\d?\]\s*+(?="){_CONTINUATION})++))'
)
_PLURAL = re.compile(rf"msgstr\[(\d+)\]{_STRING}")
_STRING_FRAGMENT = re.compile(f'"({_STRING_BODY})"')
_END = re.compile(rf"{_COMMENTS}\Z")
_VALID_PREFIX = re.compile(rf"{_COMMENTS}(?:msgctxt{_STRING})?(?:msgid{_STRING}(?:msgid_plural{_STRING})?)?")
_BYTE_ESCAPES = re.compile(r"\\\\|((?:\\[0-3]?[0-7]{1,2}|\\x[0-9A-Fa-f]{1,2})++)")
_FLAGS = re.compile(r"^#,(.*)", re.MULTILINE)
_NOTE = re.compile(r"^#[. ] *(.+)", re.MULTILINE)

_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}


def read_po(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    charset = _parse_charset(data)
    text, join_fragments = decode_catalog_text(data, charset), partial(_join_fragments, charset or "utf-8")
    file, lines, offset = TranslationFile("", "", "", []), LineCounter(text), 0
    while entry := _ENTRY.match(text, offset):
        offset = entry.end()
        comments, context, context2, source, source2, single, target, target2, plural, plural2, _ = entry.groups("")
        source = join_fragments(source, source2)
        key = f"{join_fragments(context, context2)}|{source}" if context or context2 else source
        if not key:
            _read_header(file, join_fragments(target, target2))
            continue
        if "#~ msgstr" in comments:  # Comments above an obsolete entry belong to that entry.
            comments = comments.rpartition("#~ msgstr")[2]
        flags = tuple(" ".join(_FLAGS.findall(comments)).replace(",", " ").split()) if "#," in comments else ()
        if not fuzzy and "fuzzy" in flags:
            file.record_skipped(FUZZY, key)
            continue
        note = "\n".join(_NOTE.findall(comments)) if "#." in comments or "# " in comments else ""
        if single:
            file.messages.append(
                CatalogMessage(
                    key, source, join_fragments(target, target2), lines.get_line_number(entry.start(6)), note, flags
                )
            )
        else:
            forms = [
                (join_fragments(m[2], m[3]), lines.get_line_number(m.start()))
                for m in _PLURAL.finditer(text, *entry.span(11))
            ]
            file.messages += _build_plural_messages(key, source, join_fragments(plural, plural2), forms, note, flags)
    if not _END.match(text, offset):
        start = _VALID_PREFIX.match(text, offset)
        line = lines.get_line_number(min(start.end() if start else offset, len(text.rstrip())))
        raise CatalogSyntaxError(line, "This is not valid PO: expected a msgid and its msgstr, each in quotes.")
    return [file]


def read_mo(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    file, encoding = TranslationFile("", "", "", []), "utf-8"
    for original, translation in _iter_mo_pairs(data):
        if not original:
            encoding = _parse_charset(translation) or encoding
            _read_header(file, translation.decode("latin-1"))
            continue
        names, is_plural, plural = decode_text(original, FILE_LABEL, encoding)[0].partition("\0")
        key, source = names.replace("\x04", "|"), names.rpartition("\x04")[2]
        target = decode_text(translation, FILE_LABEL, encoding)[0]
        if is_plural:
            file.messages += _build_plural_messages(
                key, source, plural, [(form, 0) for form in target.split("\0")], "", ()
            )
        else:
            file.messages.append(CatalogMessage(key, source, target))
    return [file]


def _iter_mo_pairs(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    corrupt_file_error = CatalogSyntaxError(0, "This is not an MO file, or it is cut short.")
    byte_order, remaining_bytes = _BYTE_ORDERS.get(data[:4]), len(data)
    if byte_order is None or len(data) < 20:
        raise corrupt_file_error
    count, *tables = struct.unpack_from(f"{byte_order}3I", data, 8)
    if max(tables) + 8 * count > len(data):
        raise corrupt_file_error
    table_entries = (struct.iter_unpack(f"{byte_order}2I", data[table : table + 8 * count]) for table in tables)
    for (size, start), (other_size, other_start) in zip(*table_entries, strict=True):
        remaining_bytes -= size + other_size
        if remaining_bytes < 0 or max(start + size, other_start + other_size) > len(data):
            raise corrupt_file_error
        yield data[start : start + size], data[other_start : other_start + other_size]


def _parse_charset(data: bytes) -> str | None:
    charset_match = _CHARSET.search(data)
    return charset_match[1].decode() if charset_match else None


def _join_fragments(charset: str, first: str, continuation: str) -> str:
    text = first + "".join(_STRING_FRAGMENT.findall(continuation)) if continuation else first
    if "\\" not in text:
        return text
    return unescape_text(_BYTE_ESCAPES.sub(lambda run: _decode_bytes(run[1], charset) if run[1] else run[0], text))


def _decode_bytes(escapes: str, charset: str) -> str:
    """Decode octal and hexadecimal `escapes` as bytes in `charset`. A backslash in the result is escaped again."""
    data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in escapes.split("\\")[1:])
    return data.decode(charset, "replace").replace("\\", "\\\\")


def _read_header(file: TranslationFile, header: str) -> None:
    file.language = "".join(_LANGUAGE.findall(header)[:1]).strip()
    file.source_language = "".join(_SOURCE_LANGUAGE.findall(header)[:1]).strip()


def _build_plural_messages(
    key: str, singular: str, plural: str, forms: Sequence[tuple[str, int]], note: str, flags: tuple[str, ...]
) -> list[CatalogMessage]:
    if len(forms) > 20:
        raise CatalogSyntaxError(forms[20][1], "A string has more than 20 plural forms.")
    return [
        CatalogMessage(
            f"{key}[{number}]", singular if number == 0 and len(forms) > 1 else plural, target, line, note, flags
        )
        for number, (target, line) in enumerate(forms)
    ]
