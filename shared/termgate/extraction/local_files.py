"""Local documents and translation files."""

from collections.abc import Sequence
from pathlib import Path

from termgate.errors import InputError
from termgate.extraction.crawler import MAX_SITE_CHARACTERS, CrawlResult
from termgate.extraction.page_fetcher import MAX_BYTES
from termgate.extraction.page_parser import (
    PageBlock,
    SourcePage,
    build_document_page,
    is_different_language,
    parse_html_page,
)
from termgate.files import read_bytes, read_text
from termgate.formats.catalogs import CATALOG_FORMATS, MAX_CATALOG_BYTES, find_source_file, read_source_strings
from termgate.formats.catalogs.document_layouts import DocumentSourceFinder
from termgate.formats.catalogs.table_formats import TABLE_SUFFIXES
from termgate.formats.documents.reader import is_document, read_document
from termgate.languages.normalization import clean_text

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")


def list_source_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file or directory {path}. A site's address starts with https://.")
    paths = [path] if path.is_file() else sorted(path.rglob("*"))
    supported_files = [
        file
        for file in paths
        if (is_document(file) or (file == path and file.suffix.lower() in (*CATALOG_FORMATS, *TABLE_SUFFIXES)))
        and file.is_file()
        and not any(part.startswith((".", "~$")) or part == "node_modules" for part in file.relative_to(path).parts)
    ]
    if not supported_files:
        raise InputError(
            f"{path} holds no HTML, Markdown, text, DOCX, PPTX, PDF or subtitle files."
            " For a directory of translation files, use `termgate learn`."
        )
    return supported_files


def _read_source_file(file: Path, language: str) -> SourcePage:
    if file.suffix.lower() in _HTML_SUFFIXES:  # Menus and other boilerplate are removed, as from a crawled page.
        return parse_html_page(str(file), read_text(file, limit=MAX_BYTES))
    if is_document(file):
        try:
            return build_document_page(str(file), read_document(file))
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
    file = find_source_file(file, language)
    if (messages := read_source_strings(file, read_bytes(file, limit=MAX_CATALOG_BYTES), language)) is None:
        raise InputError(f"{file} is not a translation file.")
    return SourcePage(
        str(file), [PageBlock(text, "string") for message in messages if (text := clean_text(message.source))]
    )


def read_source_files(paths: Sequence[Path], language: str, limit: int) -> CrawlResult:
    """Read up to `limit` files. Inside a directory, skip and report files that are unreadable or not in `language`."""
    result, size, finder = CrawlResult(), 0, DocumentSourceFinder(language)
    for file in dict.fromkeys(file for path in paths for file in list_source_files(path)):
        is_explicit = file in paths
        if len(result.pages) == limit or size > MAX_SITE_CHARACTERS:
            result.is_truncated = True
            break
        if not is_explicit and (source_path := finder.find_origin(file.absolute()).source_path):
            result.skipped.append(f"{file}: it is a translation of {source_path.name}.")
            continue
        try:
            page = _read_source_file(file, language)
        except InputError as error:
            if is_explicit:
                raise
            result.skipped.append(str(error))
            continue
        if not is_explicit and is_different_language(page.language, language):
            result.skipped.append(f"{file}: it is marked as {page.language}.")
        else:
            result.pages.append(page)
            size += sum(len(block.text) for block in page.blocks)
    return result
