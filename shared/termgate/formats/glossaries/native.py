"""The native JSON format: the full contents of a glossary, without its history."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, compute_form_checksum, normalize_origin
from termgate.formats.glossaries.selection import ExportSelection, StagedOutput
from termgate.formats.glossaries.statuses import parse_status
from termgate.model import TermForm
from termgate.storage.table import encode
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.ids import get_public_id

VERSION = 1


class _StrictStruct(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A misspelt field is an error, not a silent loss."""


class _JsonTerm(_StrictStruct):
    text: str
    status: str = "preferred"
    origin: str = ""
    stale: bool = False
    seal: str = ""
    notes: dict[str, str] = {}


class _JsonConcept(_StrictStruct):
    id: str = ""
    terms: list[_JsonTerm | str] = []
    definition: str = ""
    category: str = ""
    do_not_translate: bool | None = None
    case_sensitive: bool | None = None
    notes: dict[str, str] = {}
    forms: dict[str, list[_JsonTerm | str]] = {}
    rejected: dict[str, list[str]] = {}


class _JsonGlossary(msgspec.Struct):
    source: str
    concepts: list[msgspec.Raw]
    version: int = VERSION
    languages: list[str] = []
    domain: str = ""
    style: dict[str, str] = {}
    revision: str = ""


def is_native_json(text: str) -> bool:
    return bool(re.search(r'"concepts"\s*:\s*\[', text) and re.search(r'"source"\s*:\s*"', text))


def read_json(text: str, parsed_glossary: ParsedGlossary) -> None:
    data = text.encode()
    try:
        file = msgspec.json.decode(data, type=_JsonGlossary, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{parsed_glossary.name} is not a glossary as `termgate export` writes it: {error}."
        ) from error
    if file.version > VERSION:
        raise InputError(
            f"{parsed_glossary.name} has version {file.version}, and this termgate reads {VERSION}: upgrade it."
        )
    parsed_glossary.select_source_language([file.source])
    parsed_glossary.set_metadata([file.source, *file.languages], file.domain, file.style)
    parsed_glossary.mark_lossless(file.revision)
    decode, offset, line = msgspec.json.Decoder(_JsonConcept).decode, 0, 1
    for raw in file.concepts:
        start = data.find(raw, offset)
        offset, line = start + 1, line + data.count(b"\n", offset, start)
        try:
            parsed_glossary.add_entry(_parse_entry(decode(raw), file.source, line, parsed_glossary))
        except msgspec.DecodeError as error:
            raise InputError(f"Line {line}: {error}.") from error


def _parse_entry(concept: _JsonConcept, source: str, line: int, parsed_glossary: ParsedGlossary) -> GlossaryEntry:
    terms_by_language = parsed_glossary.remap_languages(
        {**concept.forms, source: concept.terms + concept.forms.get(source, [])}, line
    )
    forms = {tag: _parse_forms(terms, parsed_glossary, line) for tag, terms in terms_by_language.items()}
    return GlossaryEntry(
        forms.pop(parsed_glossary.source, []),
        concept.definition,
        concept.id,
        concept.category,
        concept.do_not_translate,
        concept.case_sensitive,
        concept.notes,
        forms,
        parsed_glossary.remap_languages(concept.rejected, line),
        line,
    )


def _parse_forms(terms: list[_JsonTerm | str], parsed_glossary: ParsedGlossary, line: int) -> list[TermForm]:
    """Convert `terms` to forms, sorting manually edited machine translations first."""
    forms = [
        (isinstance(term, _JsonTerm) and bool(term.seal), _parse_form(term, parsed_glossary, line)) for term in terms
    ]
    return [form for _, form in sorted(forms, key=lambda pair: not (pair[0] and pair[1].is_approved))]


def _parse_form(term: _JsonTerm | str, parsed_glossary: ParsedGlossary, line: int) -> TermForm:
    if isinstance(term, str):
        return TermForm(term, origin=parsed_glossary.origin)
    if (form_status := parse_status(term.status)) is None:
        raise InputError(f"Line {line}: a status is preferred, admitted or forbidden, not {term.status[:40]!r}.")
    origin = normalize_origin(term.origin or parsed_glossary.origin)
    return parsed_glossary.verify_checksum(TermForm(term.text, form_status, origin, term.stale, term.notes), term.seal)


def write_json(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    output.write_text(path, _iter_json_lines(selection))


def _iter_json_lines(selection: ExportSelection) -> Iterator[str]:
    """Yield one concept per line, so that a diff of two exports shows the concepts that changed."""
    glossary = selection.glossary
    header = {"format": "termgate", "version": VERSION, "name": glossary.name, "source": glossary.source,
            "languages": selection.languages, "domain": glossary.domain, "style": selection.style,
            "revision": selection.revision}  # fmt: skip
    yield encode(header).decode().removesuffix("}") + ',"concepts":['
    for index, concept in enumerate(selection.iter_concepts()):
        slots = {tag: concept.slots[tag] for tag in selection.languages if tag in concept.slots}
        json_concept = _JsonConcept(
            get_public_id(concept),
            _to_json_terms(concept.terms),
            concept.definition,
            concept.category,
            concept.do_not_translate or None,
            concept.case_sensitive or None,
            concept.notes,
            {tag: _to_json_terms(slot.forms) for tag, slot in slots.items() if slot.forms},
            {tag: slot.rejected for tag, slot in slots.items() if slot.rejected},
        )
        yield (",\n" if index else "\n") + encode(json_concept).decode()
    yield "\n]}\n"


def _to_json_terms(forms: list[TermForm]) -> list[_JsonTerm | str]:
    return [
        _JsonTerm(form.text, form.status, form.origin, form.stale, compute_form_checksum(form), form.notes)
        for form in forms
    ]
