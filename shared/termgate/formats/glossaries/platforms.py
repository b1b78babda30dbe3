"""Write Crowdin and Lokalise glossaries.

Formulas are not escaped, since the apostrophe would become part of the term.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from termgate.errors import InputError
from termgate.formats.glossaries.formulas import FORMULA_REASON, is_formula
from termgate.formats.glossaries.rows import LOKALISE_FORBIDDEN_PREFIX
from termgate.formats.glossaries.selection import ExportedConcept, ExportSelection, StagedOutput, to_regional_tag
from termgate.formats.glossaries.tables import MAX_ROWS, write_csv
from termgate.formats.glossaries.workbooks import write_xlsx
from termgate.model import TermForm

_CROWDIN_STATUSES = {"preferred": "preferred", "admitted": "admitted", "forbidden": "not recommended"}
_CROWDIN_TERM_TITLES = ("Term", "Status", "Description", "Part of Speech")
_CROWDIN_CONCEPT_TITLES = ("Concept Definition", "Concept Subject", "Concept Note", "Concept Translatable")


def write_crowdin(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    """Write one row per concept. Each additional term in a language gets its own columns, with repeated titles."""
    is_workbook = path.suffix.lower() == ".xlsx"
    if is_workbook and len(selection) >= MAX_ROWS:
        raise InputError(f"A sheet holds at most {MAX_ROWS:,} rows. Export CSV or TBX.")
    tags = [selection.glossary.source, *selection.languages]
    supported_parts = ("definitions", "categories", "source synonyms", "target synonyms", "forbidden terms")
    rows: list[dict[tuple[int, int, int], str]] = []
    for item in selection.iter_exported_concepts(
        supported_parts=supported_parts, supported_notes=("note", "definition", "partOfSpeech")
    ):
        if not is_workbook and not _remove_formula_terms(item, selection, "write .xlsx"):
            continue
        row = dict(_iter_crowdin_cells(item, tags))
        if not is_workbook:
            row = dict(zip(row, _clear_formula_cells(list(row.values()), item, selection), strict=True))
        rows.append({column_key: text for column_key, text in row.items() if text})
    column_keys = sorted({(language_index, 0, 0) for language_index in range(len(tags))}.union(*rows))
    header = [
        f"{_CROWDIN_TERM_TITLES[field]} [{to_regional_tag(tags[language_index])}]"
        if language_index < len(tags)
        else _CROWDIN_CONCEPT_TITLES[field]
        for language_index, _, field in column_keys
    ]
    table = [header, *([row.get(column_key, "") for column_key in column_keys] for row in rows)]
    (write_xlsx if is_workbook else write_csv)(output.stage_file(path), table)


def _iter_crowdin_cells(item: ExportedConcept, tags: Sequence[str]) -> Iterator[tuple[tuple[int, int, int], str]]:
    """Yield each cell of `item`, keyed by (language index, term index, field index)."""
    concept = item.concept
    forms_by_language = [
        concept.terms,
        *(active_forms.allowed_forms + active_forms.forbidden for active_forms in item.forms.values()),
    ]
    for language_index, (tag, forms) in enumerate(zip(tags, forms_by_language, strict=True)):
        # The first columns contain only a usable form, so that no importer treats a forbidden one as the translation.
        for term_index, form in enumerate(forms, 1 if language_index and not item.forms[tag].preferred else 0):
            status = _CROWDIN_STATUSES[form.status] if len(forms) > 1 or form.status == "forbidden" else ""
            description = "" if term_index else concept.notes.get(f"definition:{tag}", "")
            cells = (form.text, status, description, form.notes.get("partOfSpeech", ""))
            yield from (((language_index, term_index, field_index), text) for field_index, text in enumerate(cells))
    cells = (concept.definition, concept.category, concept.notes.get("note", ""), "no" * concept.do_not_translate)
    yield from (((len(tags), 0, field_index), text) for field_index, text in enumerate(cells))


def write_lokalise(selection: ExportSelection, path: Path, output: StagedOutput) -> None:
    """Write one row per term, since Lokalise has no concepts. It applies a forbidden term to every language."""
    tags = [selection.glossary.source, *selection.languages]
    codes = [to_regional_tag(tag).replace("-", "_") + suffix for tag in tags for suffix in ("", "_description")]
    rows = [["term", "description", "casesensitive", "translatable", "forbidden", "tags", *codes]]
    allowed_texts: set[str] = set()
    forbidden_forms: list[tuple[str, TermForm]] = []
    supported_parts = ("definitions", "flags", "source synonyms", "forbidden terms")
    for item in selection.iter_exported_concepts(
        supported_parts=supported_parts, supported_notes=("tags", "definition")
    ):
        if not _remove_formula_terms(item, selection, "add it in Lokalise"):
            continue
        concept = item.concept
        texts = [active_forms.preferred.text if active_forms.preferred else "" for active_forms in item.forms.values()]
        for name in concept.names:
            is_forbidden = name == concept.term and concept.terms[0].status == "forbidden"
            flags = (concept.case_sensitive, not concept.do_not_translate, is_forbidden)
            row = [name, concept.definition, *("yes" if flag else "no" for flag in flags)]
            row.append(concept.notes.get("tags", ""))
            for tag, text in zip(tags, (name, *texts), strict=True):
                row += (text, concept.notes.get(f"definition:{tag}", ""))
            rows.append(_clear_formula_cells(row, item, selection))
        allowed_translations = (
            form.text for active_forms in item.forms.values() for form in active_forms.allowed_forms
        )
        allowed_texts.update(text.casefold() for text in (*concept.names, *allowed_translations))
        candidate_forms = (
            *concept.terms[1:],
            *(form for active_forms in item.forms.values() for form in active_forms.forbidden),
        )
        forbidden_forms += ((concept.term, form) for form in candidate_forms if form.status == "forbidden")
    rows += (
        row + [""] * len(codes) for row in _build_lokalise_forbidden_rows(forbidden_forms, allowed_texts, selection)
    )
    write_csv(output.stage_file(path), rows, delimiter=";")


def _build_lokalise_forbidden_rows(
    forbidden_forms: Sequence[tuple[str, TermForm]], allowed_texts: set[str], selection: ExportSelection
) -> Iterator[list[str]]:
    terms: dict[str, list[str]] = {}
    for term, form in forbidden_forms:
        if form.text.casefold() in allowed_texts:
            selection.record_omission(
                "forbidden terms that are right elsewhere, where Lokalise would forbid them too", form.text
            )
        else:
            terms.setdefault(form.text, []).append(term)
    return (
        [text, LOKALISE_FORBIDDEN_PREFIX + ", ".join(names), "no", "yes", "yes", ""] for text, names in terms.items()
    )


def _remove_formula_terms(item: ExportedConcept, selection: ExportSelection, remedy: str) -> bool:
    """Remove formulas from the terms of `item`. Return False if its primary term is a formula."""
    concept = item.concept

    def is_plain_text(form: TermForm) -> bool:
        if formula := is_formula(form.text):
            selection.record_omission(f"{FORMULA_REASON} ({remedy})", form.text)
        return not formula

    if not is_plain_text(concept.terms[0]):
        return False
    concept.terms[1:] = filter(is_plain_text, concept.terms[1:])
    for active_forms in item.forms.values():
        active_forms.preferred = (
            active_forms.preferred if active_forms.preferred and is_plain_text(active_forms.preferred) else None
        )
        active_forms.admitted, active_forms.forbidden = (
            list(filter(is_plain_text, active_forms.admitted)),
            list(filter(is_plain_text, active_forms.forbidden)),
        )
    return True


def _clear_formula_cells(cells: list[str], item: ExportedConcept, selection: ExportSelection) -> list[str]:
    if not any(map(is_formula, cells)):
        return cells
    selection.record_omission(f"a definition or note that is {FORMULA_REASON}", item.concept.term)
    return ["" if is_formula(cell) else cell for cell in cells]
