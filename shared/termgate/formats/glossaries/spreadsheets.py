"""Write human-readable tables: plain CSV and XLSX."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from termgate.errors import InputError
from termgate.formats.glossaries.rows import join_terms
from termgate.formats.glossaries.selection import ExportedConcept, ExportSelection, StagedOutput, get_exported_origin
from termgate.formats.glossaries.tables import MAX_ROWS, escape_formula, write_csv
from termgate.formats.glossaries.workbooks import write_xlsx
from termgate.model import TermForm
from termgate.termbase.ids import get_public_id


def write_plain_csv(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    def iter_records() -> Iterator[list[str]]:
        yield [selection.glossary.source, *selection.languages]
        for item in selection.iter_exported_concepts(supported_parts=()):
            yield [escape_formula(text) for text in _get_preferred_texts(item)]

    write_csv(output.stage_file(path), iter_records(), delimiter="\t" if path.suffix.lower() == ".tsv" else ",")


def _get_preferred_texts(item: ExportedConcept) -> list[str]:
    return [item.concept.term, *(forms.preferred.text if forms.preferred else "" for forms in item.forms.values())]


def write_workbook(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    """Write the plain CSV columns followed by all other non-empty columns. The file can be edited and reimported."""
    if len(selection) >= MAX_ROWS:
        raise InputError(f"A sheet holds at most {MAX_ROWS:,} rows. Export CSV or TBX.")
    tags = [selection.glossary.source, *selection.languages]
    header = [*tags, "definition", "category", "do not translate", "case sensitive", "note"]
    header += [f"{column_role} [{tag}]" for tag in tags for column_role in ("synonyms", "forbidden")]
    header += [f"status [{tags[0]}]", "made by", "entry id"]
    records = []
    for item in selection.iter_exported_concepts(supported_notes=("note",)):
        concept, (primary_term, *terms) = item.concept, item.concept.terms
        record = [*_get_preferred_texts(item), concept.definition, concept.category]
        record += ["yes" if flag else "" for flag in (concept.do_not_translate, concept.case_sensitive)]
        record += [concept.notes.get("note", ""), join_terms(concept.names[1:])]
        record.append(_join_forms([form for form in terms if form.status == "forbidden"]))
        for forms in item.forms.values():
            record += (_join_forms(forms.admitted), _join_forms(forms.forbidden))
        provenance_labels = (
            f"{tag}{' synonym' * bool(index)} ({form.origin}): {form.text}"
            for tag, forms in item.forms.items()
            for index, form in enumerate(forms.allowed_forms)
            if get_exported_origin(form)
        )
        records.append(
            [
                *record,
                "" if primary_term.status == "preferred" else primary_term.status,
                join_terms(provenance_labels),
                get_public_id(concept),
            ]
        )
    write_xlsx(
        output.stage_file(path),
        _drop_empty_columns(header, records, required_count=len(tags)),
        revision=selection.revision,
    )


def _join_forms(forms: Sequence[TermForm]) -> str:
    return join_terms(form.text for form in forms) if forms else ""


def _drop_empty_columns(header: list[str], records: list[list[str]], required_count: int) -> list[list[str]]:
    retained_indexes = [
        index for index in range(len(header)) if index < required_count or any(record[index] for record in records)
    ]
    return [[record[index] for index in retained_indexes] for record in (header, *records)]
