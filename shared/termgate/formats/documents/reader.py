"""Select a document's parser by its suffix."""

import re
from collections.abc import Callable
from pathlib import Path

from termgate.files import check_file_size, decode_text, read_bytes
from termgate.formats.documents.html import parse_html
from termgate.formats.documents.markdown import parse_markdown, parse_mdx
from termgate.formats.documents.model import Document, TextBlock
from termgate.formats.documents.office import parse_docx, parse_pptx
from termgate.formats.documents.pdf import parse_pdf
from termgate.formats.documents.plain_text import parse_plain_text
from termgate.formats.documents.subtitles import parse_subtitles

MAX_TEXT_BYTES = 20_000_000
MAX_BINARY_BYTES = 200_000_000

_TEXT_PARSERS: dict[str, Callable[[str], list[TextBlock]]] = {
    ".md": parse_markdown,
    ".markdown": parse_markdown,
    ".mdx": parse_mdx,
    ".html": parse_html,
    ".htm": parse_html,
    ".xhtml": parse_html,
    ".txt": parse_plain_text,
    ".text": parse_plain_text,
    ".srt": parse_subtitles,
    ".vtt": parse_subtitles,
}
_BINARY_PARSERS: dict[str, Callable[[bytes], Document]] = {".docx": parse_docx, ".pptx": parse_pptx, ".pdf": parse_pdf}
TEXT_DOCUMENT_SUFFIXES = {*_TEXT_PARSERS}
DOCUMENT_SUFFIXES = {*_TEXT_PARSERS, *_BINARY_PARSERS}
UNSUPPORTED_DOCUMENT_SUFFIXES = {
    ".adoc",
    ".ass",
    ".doc",
    ".epub",
    ".idml",
    ".odp",
    ".odt",
    ".ppt",
    ".rst",
    ".rtf",
    ".tex",
}


def is_document(path: str | Path) -> bool:
    return Path(path).suffix.lower() in DOCUMENT_SUFFIXES


def read_document(path: str | Path) -> Document:
    """Read `path`. Error messages do not include it."""
    limit = _get_size_limit(path)
    if Path(path).is_file():
        check_file_size("The file", Path(path).stat().st_size, limit)
    return parse_document(path, read_bytes(path, limit=limit))


def parse_document(path: str | Path, data: bytes) -> Document:
    """Parse `data` in the format that the suffix of `path` denotes, or else as plain text."""
    check_file_size("The file", len(data), _get_size_limit(path))
    if parser := _BINARY_PARSERS.get(suffix := Path(path).suffix.lower()):
        return parser(data)
    return parse_text_document(suffix, decode_text(data, "The file")[0])


def parse_text_document(suffix: str, text: str) -> Document:
    parser = _TEXT_PARSERS.get(suffix.lower(), parse_plain_text)
    return Document(parser(re.sub(r"\r(?!\n)", "\n", text)), text)


def _get_size_limit(path: str | Path) -> int:
    return MAX_BINARY_BYTES if Path(path).suffix.lower() in _BINARY_PARSERS else MAX_TEXT_BYTES
