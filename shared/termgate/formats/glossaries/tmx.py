"""TMX 1.4, with a translation unit for each concept."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, compute_form_checksum
from termgate.formats.glossaries.selection import ExportSelection, StagedOutput, get_exported_origin
from termgate.formats.parsers.tmx import iter_variants
from termgate.formats.parsers.xml import (
    DECLARATION,
    Element,
    XmlDocument,
    escape_text,
    get_element_text,
    get_local_name,
    quote_attribute,
)
from termgate.model import TermForm
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.ids import get_public_id


def read_tmx(document: XmlDocument, parsed_glossary: ParsedGlossary) -> None:
    declared_source, names = None, []
    for element in islice(document.iter_elements("header", "tu"), 200):
        for prop in element.iterfind("{*}prop[@type='x-termgate-revision']"):
            parsed_glossary.revision = get_element_text(prop).strip()
        declared_source = declared_source or element.get("srclang")
        names += [name for name, _, _ in iter_variants(element) if name]
    if names:
        parsed_glossary.select_source_language(
            list(dict.fromkeys(names)), None if declared_source == "*all*" else declared_source
        )
        for unit in document.iter_elements("tu"):
            parsed_glossary.add_entry(_parse_entry(unit, parsed_glossary))


def _parse_entry(unit: Element, parsed_glossary: ParsedGlossary) -> GlossaryEntry:
    entry = GlossaryEntry([], id=unit.get("tuid", ""), line=unit.sourceline)
    for child in unit:
        if (name := get_local_name(child)) in ("note", "prop"):
            entry.notes[child.get("type", name).removeprefix("x-")] = get_element_text(child)
    for language, variant, segment in iter_variants(unit):
        if tag := parsed_glossary.resolve_language(language, entry.line):
            properties = {part.get("type"): get_element_text(part).strip() for part in variant.iterfind("{*}prop")}
            origin = properties.get("x-termgate-origin", parsed_glossary.origin)
            form = TermForm(
                get_element_text(segment).strip(), "admitted" if tag in entry.forms else "preferred", origin
            )
            checksum = properties.get("x-termgate-seal", "")
            if form.text:
                entry.forms.setdefault(tag, []).append(parsed_glossary.verify_checksum(form, checksum))
    entry.definition, entry.category = entry.notes.pop("definition", ""), entry.notes.pop("category", "")
    if entry.notes.get("note") == entry.definition:
        del entry.notes["note"]
    entry.terms = entry.forms.pop(parsed_glossary.source, [])
    return entry


def write_tmx(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    units = _iter_translation_units(selection)
    output.write_text(path, iter_document_chunks(selection.glossary.source, units, selection.revision))


def iter_document_chunks(source: str, units: Iterable[str], revision: str = "") -> Iterator[str]:
    from importlib.metadata import version

    yield DECLARATION
    yield f'<tmx version="1.4">\n<header creationtool="termgate" creationtoolversion="{version("termgate")}" '
    yield f'segtype="phrase" o-tmf="termgate" adminlang="en" srclang="{source}" datatype="plaintext"'
    yield f'><prop type="x-termgate-revision">{revision}</prop></header>' if revision else "/>"
    yield "\n<body>\n"
    yield from units
    yield "</body>\n</tmx>\n"


def format_variant(language: str, text: str, origin: str = "", checksum: str = "") -> str:
    properties = f'<prop type="x-termgate-origin">{escape_text(origin)}</prop>' if origin else ""
    properties += f'<prop type="x-termgate-seal">{checksum}</prop>' if checksum else ""
    return f'    <tuv xml:lang="{language}">{properties}<seg>{escape_text(text)}</seg></tuv>\n'


def _iter_translation_units(selection: ExportSelection) -> Iterator[str]:
    for concept, forms in selection.iter_exported_concepts(supported_parts=("definitions", "categories")):
        targets = [
            format_variant(tag, f.text, get_exported_origin(f), compute_form_checksum(f))
            for tag, active_forms in forms.items()
            if (f := active_forms.preferred)
        ]
        if not targets:
            selection.record_omission("no translation", concept.term)
            continue
        yield f"  <tu tuid={quote_attribute(get_public_id(concept))}>\n"
        # Tools display the note; the property identifies it as a definition.
        if definition := escape_text(concept.definition):
            yield f'    <note>{definition}</note><prop type="x-definition">{definition}</prop>\n'
        if concept.category:
            yield f'    <prop type="x-category">{escape_text(concept.category)}</prop>\n'
        yield format_variant(selection.glossary.source, concept.term) + "".join(targets) + "  </tu>\n"
