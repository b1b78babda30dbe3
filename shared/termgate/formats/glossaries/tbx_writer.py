"""Write TBX-Basic: v2, the only version that Weblate and OmegaT read, and v3 in the DCA style."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from termgate.formats.glossaries.parsed_glossary import compute_form_checksum
from termgate.formats.glossaries.selection import ExportedConcept, ExportSelection, StagedOutput
from termgate.formats.glossaries.tbx_extensions import EXTENSION_FIELD, TbxExtension, encode_extension, encode_xml_id
from termgate.formats.parsers.xml import DECLARATION, escape_text, quote_attribute
from termgate.model import IMPORTED, TermForm
from termgate.termbase.ids import get_public_id


class _TbxDialect(NamedTuple):
    root: str
    attributes: str
    entry: str
    language: str
    term: str


_V3 = _TbxDialect(
    "tbx", 'type="TBX-Basic" style="dca" xmlns="urn:iso:std:iso:30042:ed-2"', "conceptEntry", "langSec", "termSec"
)
_V2 = _TbxDialect("martif", 'type="TBX-Basic"', "termEntry", "langSet", "tig")

_STATUSES = {
    status: f'<termNote type="administrativeStatus">{word}Term-admn-sts</termNote>'
    for status, word in (("preferred", "preferred"), ("admitted", "admitted"), ("forbidden", "deprecated"))
}
# In the order that the schema requires. A term note's value must be in its picklist.
_TERM_NOTES = {
    "partOfSpeech": ("termNote", ("noun", "verb", "adjective", "adverb", "other")),
    "termType": ("termNote", ("fullForm", "acronym", "abbreviation", "shortForm", "variant", "phrase")),
    "grammaticalGender": ("termNote", ("masculine", "feminine", "neuter", "other")),
    "context": ("descrip", ()),
    "source": ("admin", ()),
    "note": ("note", ()),
}
_ONLY_IN_V2 = ("partOfSpeech", "properNoun")


def write_tbx3(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    output.write_text(path, _iter_document_chunks(selection, _V3))


def write_tbx2(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    output.write_text(path, _iter_document_chunks(selection, _V2))


def _iter_document_chunks(selection: ExportSelection, version: _TbxDialect) -> Iterator[str]:
    glossary, root = selection.glossary, version.root
    metadata = encode_extension(TbxExtension(selection.languages, glossary.domain, selection.style, selection.revision))
    yield DECLARATION
    if version is _V2:
        yield '<!DOCTYPE martif SYSTEM "TBXBasiccoreStructV02.dtd">\n'
    yield f"<{root} {version.attributes} xml:lang={quote_attribute(glossary.source)}>\n<{root}Header>\n"
    yield f"  <fileDesc>\n    <titleStmt><title>{escape_text(glossary.name)}</title></titleStmt>\n"
    yield f"    <sourceDesc><p>termgate</p><p>{escape_text(metadata)}</p></sourceDesc>\n  </fileDesc>\n"
    if version is _V2:
        yield '  <encodingDesc><p type="XCSURI">TBXBasicXCSV02.xcs</p></encodingDesc>\n'
    yield f"</{root}Header>\n<text>\n<body>\n"
    for item in selection.iter_exported_concepts(supported_notes=None):
        yield _format_entry(item, glossary.source, version)
    yield f"</body>\n</text>\n</{root}>\n"


def _format_entry(item: ExportedConcept, source: str, version: _TbxDialect) -> str:
    concept, notes = item.concept, dict(item.concept.notes)
    extension = TbxExtension(
        do_not_translate=concept.do_not_translate or None, case_sensitive=concept.case_sensitive or None
    )
    blocks = [_format_language_section(source, concept.terms, concept.terms, notes, version)]
    for tag, forms in item.forms.items():
        slot = concept.slots.get(tag)
        stored_forms = slot.forms if slot else []
        if visible_forms := forms.allowed_forms + forms.forbidden:
            blocks.append(_format_language_section(tag, visible_forms, stored_forms, notes, version))
        if visible_forms != stored_forms and (
            inactive_forms := [form for form in stored_forms if form not in visible_forms]
        ):
            extension.beneath[tag] = inactive_forms
        if slot and slot.rejected:
            extension.rejected[tag] = slot.rejected
    fields = [
        _format_field("descrip", "subjectField", concept.category),
        _format_field("descrip", "definition", concept.definition),
        _format_field("note", "", notes.pop("note", "")),
    ]
    extension.notes = notes
    fields.append(_format_field("admin", EXTENSION_FIELD, encode_extension(extension)))
    lines = "".join(f"    {field}\n" for field in fields if field)
    return (
        f'  <{version.entry} id="{encode_xml_id(get_public_id(concept))}">\n{lines}{"".join(blocks)}  </'
        f"{version.entry}>\n"
    )


def _format_language_section(
    tag: str, visible_forms: list[TermForm], stored_forms: list[TermForm], notes: dict[str, str], version: _TbxDialect
) -> str:
    """Format the section for `tag`, removing that language's notes from `notes`."""
    block = f'    <{version.language} xml:lang="{tag}">\n'
    if notes and (definition := notes.pop(f"definition:{tag}", "")):
        block += f"      {_format_field('descrip', 'definition', definition)}\n"
    if version is _V2 and visible_forms[0].status == "forbidden" and visible_forms is not stored_forms:
        # Weblate offers a language's first term as the translation, whatever its status.
        block += "      <tig><term></term></tig>\n"
    for form in visible_forms:
        fields = _format_term_fields(form, version, implied=form not in stored_forms)
        block += f"      <{version.term}><term>{escape_text(form.text)}</term>{fields}</{version.term}>\n"
    return f"{block}    </{version.language}>\n"


def _format_term_fields(form: TermForm, version: _TbxDialect, *, implied: bool) -> str:
    fields = _STATUSES[form.status]
    if form.origin == IMPORTED and not form.notes and not form.stale:
        return fields
    notes = dict(form.notes)
    for name, (element, allowed_values) in _TERM_NOTES.items() if notes else ():
        value = notes.get(name)
        if value and (
            not allowed_values or value in allowed_values or (version is _V2 and (name, value) == _ONLY_IN_V2)
        ):
            fields += _format_field(element, name, notes.pop(name))
    origin = "" if form.origin == IMPORTED else form.origin
    return fields + _format_field(
        "admin",
        EXTENSION_FIELD,
        encode_extension(
            TbxExtension(
                origin=origin, seal=compute_form_checksum(form), stale=form.stale, implied=implied, notes=notes
            )
        ),
    )


def _format_field(element: str, name: str, text: str) -> str:
    attribute = "" if element == "note" else f' type="{name}"'
    return f"<{element}{attribute}>{escape_text(text)}</{element}>" if text else ""
