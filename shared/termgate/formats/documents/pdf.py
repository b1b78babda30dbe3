"""Parse the text layer of a PDF file."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.formats.documents.model import Document, TextBlock, check_block_count
from termgate.formats.documents.plain_text import parse_plain_text
from termgate.languages.sentences import ends_sentence, split_sentences

MAX_PAGES = 2_000
MAX_CHARACTERS = 10_000_000
MAX_MEMORY_BYTES = 500_000_000
MAX_CPU_SECONDS = 30

_MARGIN_LINE_COUNT = 2
"""The number of lines at each end of a page that can be a header or a footer."""
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]\r?\n?")
_MESSAGES_BY_ERROR = {
    "encrypted": "The file is encrypted. Save a copy with no password.",
    "damaged": "The file is truncated or damaged, or is not a PDF file.",
    "size": f"The file is over the limit of {MAX_PAGES:,} pages or {MAX_CHARACTERS:,} characters. Split it.",
    "resources": f"Reading the file takes over {MAX_MEMORY_BYTES / 1e6:g} MB of memory or {MAX_CPU_SECONDS} seconds.",
}


class _WorkerResult(msgspec.Struct):
    pages: list[str | None] = []
    error: str = ""


def parse_pdf(data: bytes) -> Document:
    pages = _extract_pages(data)
    if not any(text and text.strip() for text in pages):
        raise InputError("The file has no text layer. If it is scanned, run OCR on it first.")
    page_lines = [_LINE_END_HYPHEN.sub("", text or "").strip().splitlines() for text in pages]
    check_block_count(sum(map(len, page_lines)))
    blocks: list[TextBlock] = []
    for number, lines in enumerate(_remove_headers(page_lines), 1):
        texts = [block.text for block in parse_plain_text("\n".join(lines), is_wrapped=True)]
        if blocks and texts and _continues_sentence(blocks[-1].text, texts[0]):
            sentence_end = split_sentences(texts[0])[0][1]
            blocks[-1].text += f" {texts[0][:sentence_end]}"
            texts[0] = texts[0][sentence_end:].lstrip()
        blocks += (TextBlock(text, location=f"page {number}") for text in texts if text)
    return Document(blocks, pages_without_text=[number for number, text in enumerate(pages, 1) if text is None])


def _extract_pages(data: bytes) -> list[str | None]:
    if b"%%EOF" not in data[-2048:]:  # PDFium would return the remaining pages of a truncated file as the whole.
        raise InputError(_MESSAGES_BY_ERROR["damaged"])
    limits = map(str, (MAX_MEMORY_BYTES, MAX_CPU_SECONDS, MAX_PAGES, MAX_CHARACTERS))
    command = [sys.executable, "-P", str(Path(__file__).with_name("pdf_worker.py")), *limits]
    process = subprocess.run(command, input=data, capture_output=True)
    if process.returncode:
        raise InputError(_MESSAGES_BY_ERROR["resources"])
    result = msgspec.json.decode(process.stdout, type=_WorkerResult)
    if result.error:
        raise InputError(_MESSAGES_BY_ERROR[result.error])
    return result.pages


def _continues_sentence(previous_text: str, text: str) -> bool:
    """Return whether `text`, which starts a page, continues the last sentence of the previous page."""
    return not ends_sentence(previous_text) and (text[0].islower() or len(previous_text) > 60)


def _remove_headers(page_lines: list[list[str]]) -> list[list[str]]:
    """Remove the lines that recur, apart from their numbers, in the margins of over a third of the pages."""

    def get_margin_keys(lines: list[str]) -> dict[int, str]:
        indexes = range(len(lines))
        return {
            index: lines[index] if ends_sentence(lines[index]) else re.sub(r"\d+", "0", lines[index].strip())
            for index in (*indexes[:_MARGIN_LINE_COUNT], *indexes[-_MARGIN_LINE_COUNT:])
        }

    page_keys = [get_margin_keys(lines) for lines in page_lines]
    page_counts = Counter(key for keys in page_keys for key in set(keys.values()))
    headers = {key for key, count in page_counts.items() if count > max(1, len(page_lines) / 3)}
    return [
        [line for index, line in enumerate(lines) if keys.get(index) not in headers]
        for lines, keys in zip(page_lines, page_keys, strict=True)
    ]
