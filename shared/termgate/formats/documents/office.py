"""Parse DOCX and PPTX files. Their XML is streamed, so memory use does not depend on the size of a part."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from itertools import islice

from termgate.errors import InputError
from termgate.formats.documents.model import MAX_BLOCKS, BlockKind, Document, TextBlock, check_block_count
from termgate.formats.parsers.xml import Element, XmlDocument, get_local_name

MAX_XML_BYTES = 50_000_000
"""The total unpacked size of the parts that are read. Images are never unpacked."""

_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_TEXT_BY_TAG = {"tab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_NON_TEXT_STYLE = re.compile(r"\bcode\b|preformatted|verbatim|^toc \d")
_REPEATED_PLACEHOLDERS = ("dt", "ftr", "hdr", "sldNum")


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._unpacked_bytes = archive, 0

    def iter_elements(self, part: str, *names: str) -> Iterator[Element]:
        self._unpacked_bytes += self._archive.getinfo(part).file_size
        if self._unpacked_bytes > MAX_XML_BYTES:
            raise InputError(f"The file would unpack to over {MAX_XML_BYTES / 1e6:g} MB of XML. Split it.")
        with self._archive.open(part) as file:
            yield from XmlDocument(file, f"The part {part}").iter_elements(*names)  # type: ignore[arg-type]

    def find_related_parts(self, part: str, *types: str) -> dict[str, str]:
        """Map the id of each relationship of `part` that has one of `types` to its target part."""
        directory, name = posixpath.split(part)
        if (path := posixpath.join(directory, "_rels", f"{name}.rels")) not in self._archive.NameToInfo:
            return {}
        return {
            element.get("Id"): posixpath.normpath(posixpath.join("/", directory, element.get("Target", "")))[1:]
            for element in self.iter_elements(path, "Relationship")
            if element.get("Type", "").rpartition("/")[2] in types
        }


def parse_docx(data: bytes) -> Document:
    return _parse_package(data, "DOCX", _iter_word_blocks)


def parse_pptx(data: bytes) -> Document:
    return _parse_package(data, "PPTX", _iter_slide_blocks)


def _parse_package(
    data: bytes, format_name: str, iter_blocks: Callable[[_Package, str], Iterator[TextBlock]]
) -> Document:
    if data.startswith(_OLE_MAGIC):
        raise InputError(
            f"The file is encrypted, or in an old Office format. Save it as {format_name} with no password."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            package = _Package(archive)
            [main_part] = package.find_related_parts("", "officeDocument").values()
            blocks = list(islice(iter_blocks(package, main_part), MAX_BLOCKS + 1))
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(f"The file is truncated or damaged, or is not a {format_name} file.") from error
    check_block_count(len(blocks))
    return Document(blocks)


def _iter_word_blocks(package: _Package, main_part: str) -> Iterator[TextBlock]:
    # Style ids are localized, but built-in style names are always English.
    style_names = {
        _get_attribute(style, "styleId"): _get_attribute(style.find("{*}name"), "val").lower()
        for part in package.find_related_parts(main_part, "styles").values()
        for style in package.iter_elements(part, "style")
    }
    for number, (paragraph, text) in enumerate(_iter_paragraphs(package, main_part), 1):
        style_name = style_names.get(_get_attribute(paragraph.find("{*}pPr/{*}pStyle"), "val"), "")
        kind: BlockKind = "cell" if _find_ancestor(paragraph, "tc") is not None else "paragraph"
        if style_name.startswith(("heading", "title")):
            kind = "heading"
        elif style_name.startswith("list") or paragraph.find("{*}pPr/{*}numPr") is not None:
            kind = "item"
        if not _NON_TEXT_STYLE.search(style_name):
            yield TextBlock(text, kind, f"paragraph {number}")
    for note_type in ("footnote", "endnote"):
        for part in package.find_related_parts(main_part, f"{note_type}s").values():
            numbers: dict[str, int] = {}
            for paragraph, text in _iter_paragraphs(package, part):
                note_id = _get_attribute(_find_ancestor(paragraph, note_type), "id")
                yield TextBlock(text, "note", f"{note_type} {numbers.setdefault(note_id, len(numbers) + 1)}")


def _iter_slide_blocks(package: _Package, main_part: str) -> Iterator[TextBlock]:
    parts_by_id = package.find_related_parts(main_part, "slide")
    slide_parts = [
        parts_by_id[value]
        for slide in package.iter_elements(main_part, "sldId")
        for name, value in slide.items()
        if name.endswith("}id")
    ]
    for number, slide_part in enumerate(slide_parts, 1):
        notes_parts = [*package.find_related_parts(slide_part, "notesSlide").values()]
        for part in (
            slide_part,
            *package.find_related_parts(slide_part, "diagramData", "chart").values(),
            *notes_parts,
        ):
            for paragraph, text in _iter_paragraphs(package, part):
                shape = _find_ancestor(paragraph, "sp")
                placeholder = "" if shape is None else _get_attribute(shape.find("{*}nvSpPr/{*}nvPr/{*}ph"), "type")
                if placeholder in _REPEATED_PLACEHOLDERS:
                    continue
                if part in notes_parts:
                    yield TextBlock(text, "note", f"slide {number} notes")
                else:
                    yield TextBlock(
                        text, "heading" if placeholder in ("title", "ctrTitle") else "paragraph", f"slide {number}"
                    )


def _iter_paragraphs(package: _Package, part: str) -> Iterator[tuple[Element, str]]:
    """Yield each non-blank paragraph with its text. A text box precedes the paragraph that it is anchored to."""
    for paragraph in package.iter_elements(part, "p"):
        text = "".join(
            _TEXT_BY_TAG.get(get_local_name(element), element.text or "")
            for element in paragraph.iter("{*}t", *(f"{{*}}{tag}" for tag in _TEXT_BY_TAG))
            # Fallback duplicates a text box, moveFrom is a tracked deletion, and rt is a phonetic guide.
            if _find_ancestor(element, "Fallback", "moveFrom", "rt") is None
        )
        if text := " ".join(text.split()):
            yield paragraph, text


def _find_ancestor(element: Element, *names: str) -> Element:
    return next(element.iterancestors(*(f"{{*}}{name}" for name in names)), None)


def _get_attribute(element: Element, name: str) -> str:
    """Return the attribute `name` of `element` in any namespace, or '' if either is absent."""
    attributes = () if element is None else element.items()
    return next((value for key, value in attributes if key.rpartition("}")[2] == name), "")
