"""Import a reviewer's decisions from a workbook that `spreadsheet_export` wrote."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from termgate.editing import Action, SlotCorrection, apply_corrections
from termgate.editing.comments import SlotComment, add_comments, answer_question, get_open_questions, validate_comment
from termgate.editing.corrections import ProposalAction
from termgate.errors import InputError
from termgate.files import describe_path, read_bytes
from termgate.formats.glossaries.tables import PLACEHOLDER, SPREADSHEET_ERROR, iter_tables
from termgate.languages.normalization import clean_text
from termgate.model import Glossary
from termgate.review.input_warnings import is_sentence
from termgate.review.invitations import Reviewer
from termgate.review.spreadsheet_export import (
    COMMENT,
    CUSTOM_FORM,
    DECISION,
    DECISIONS,
    DEFINITION,
    DISCUSSION,
    FORMS,
    KEY,
    LANGUAGE,
    TERM,
    SpreadsheetRowKey,
    compute_definition_checksum,
)
from termgate.review.step_recorder import StepRecorder
from termgate.termbase import Termbase
from termgate.termbase.validation import validate_form_text

_REQUIRED_COLUMNS = (TERM, LANGUAGE, *FORMS, DECISION, CUSTOM_FORM, KEY)
_TITLES = {title.casefold(): title for title in (*_REQUIRED_COLUMNS, COMMENT, DEFINITION, DISCUSSION)}
_DEFINITION_EDITED_MESSAGE = (
    f"Its new {DEFINITION}, which only the page or `concept edit` can set. The rest of the row was read."
)
_DECISION_ALIASES = {
    **dict.fromkeys(("accept", "accepted", "accept1", "acceptform1", "1", "form1", "ok", "yes"), "accept"),
    **dict.fromkeys(("accept2", "acceptform2", "2", "form2"), "accept 2"),
    **dict.fromkeys(("reject", "rejected", "no", "n"), "reject"),
    **dict.fromkeys(("reject1", "rejectform1"), "reject 1"),
    **dict.fromkeys(("reject2", "rejectform2"), "reject 2"),
    **dict.fromkeys(("approve", "approved", "approve1", "keep", "y", "✓", "✔", "✅"), "accept"),
    "approve2": "accept 2",
    **dict.fromkeys(("retry", "tryagain", "reopen"), "retry"),
    **dict.fromkeys(("ask", "question", "?"), "ask"),
    "answer": "answer",
    **dict.fromkeys(("", "-", "skip"), ""),
}
# Values that result when a spreadsheet application parses input as a formula or date, or cannot encode it.
_CORRUPTED_CELL = re.compile(SPREADSHEET_ERROR.pattern + r"|\d{4}-\d\d-\d\d(?:T[\d:.]+)?|[? ]+")


class SpreadsheetRowError(msgspec.Struct):
    sheet: str
    row: int
    term: str
    language: str
    message: str


class SpreadsheetImportReport(msgspec.Struct):
    dry_run: bool
    applied: int = 0
    unchanged: int = 0
    """Decisions that were already applied, for example when a file is imported twice."""
    undecided: int = 0
    comments: int = 0
    """New comments on rows that made no other change."""
    conflicts: list[SpreadsheetRowError] = []
    """Not applied, because the slot changed after the export."""
    invalid: list[SpreadsheetRowError] = []


class _SpreadsheetRow(NamedTuple):
    sheet: str
    row: int
    cells: dict[str, str]

    def to_row_error(self, message: str) -> SpreadsheetRowError:
        return SpreadsheetRowError(self.sheet, self.row, self.cells[TERM], self.cells[LANGUAGE], message)


def import_decisions(
    termbase: Termbase, path: str | Path, current_reviewer: Reviewer, *, dry_run: bool = False
) -> SpreadsheetImportReport:
    """Apply each unambiguous row whose slot is unchanged since export, and report the others."""
    report = SpreadsheetImportReport(dry_run)
    rows_by_slot: dict[tuple[str, ...], list[tuple[_SpreadsheetRow, list[SlotCorrection]]]] = defaultdict(list)
    unchanged_rows: list[_SpreadsheetRow] = []
    for line in _iter_spreadsheet_rows(path):
        try:
            if corrections := _parse_row_corrections(termbase.glossary, line.cells):
                first = corrections[0]
                request = (first.about, *first.forms) if first.about else ()
                rows_by_slot[(first.concept, first.language, *request)].append((line, corrections))
            elif line.cells[KEY]:
                report.undecided += 1
                unchanged_rows.append(line)
            if _is_definition_edited(line.cells):
                report.invalid.append(line.to_row_error(_DEFINITION_EDITED_MESSAGE))
        except InputError as error:
            report.invalid.append(line.to_row_error(str(error)))
    unambiguous_rows = []
    for duplicate_rows in rows_by_slot.values():
        if all(corrections == duplicate_rows[0][1] for _, corrections in duplicate_rows):
            unambiguous_rows.append(duplicate_rows[0])
        else:
            report.invalid += [
                line.to_row_error("Another row decides this slot differently.") for line, _ in duplicate_rows
            ]
    recorder = StepRecorder(
        termbase, current_reviewer, (corrections[0].language for _, corrections in unambiguous_rows)
    )
    unchanged_rows += _apply_rows(recorder, unambiguous_rows, current_reviewer.name, report)
    recorder.finalize_step(f"Applied the decisions in {describe_path(path)}")
    _store_comments(termbase, unchanged_rows, current_reviewer.name, report)
    report.invalid.sort(key=lambda problem: (problem.sheet, problem.row))
    return report


def _apply_rows(
    termbase: Termbase,
    rows: list[tuple[_SpreadsheetRow, list[SlotCorrection]]],
    actor: str,
    report: SpreadsheetImportReport,
) -> list[_SpreadsheetRow]:
    """Apply `rows`, update `report`, and return the rows that made no change."""
    unchanged = []
    all_corrections = [correction for _, corrections in rows for correction in corrections]
    outcomes = iter(apply_corrections(termbase, all_corrections, actor=actor, dry_run=report.dry_run))
    for line, corrections in rows:
        results = {outcome.result: outcome.message for outcome in (next(outcomes) for _ in corrections)}
        if "conflict" in results:
            report.conflicts.append(line.to_row_error(results["conflict"]))
        elif "refused" in results:
            report.invalid.append(line.to_row_error(results["refused"]))
        elif "applied" in results:
            report.applied += 1
        else:
            unchanged.append(line)
    report.unchanged = len(unchanged)
    return unchanged


def _store_comments(
    termbase: Termbase, lines: list[_SpreadsheetRow], actor: str, report: SpreadsheetImportReport
) -> None:
    """Store the comments of rows that recorded no decision. Comments overwrite nothing, so the slot version is not
    checked.
    """
    keys = [(line, SpreadsheetRowKey.from_string(line.cells[KEY])) for line in lines if line.cells[COMMENT].strip()]
    comments = [
        SlotComment(key.concept, key.language, line.cells[COMMENT].strip(), _parse_decision(line.cells) == "ask")
        for line, key in keys
        if not _store_answer(termbase, line, key, actor, report)
    ]
    new_comments = add_comments(termbase, comments, actor=actor, skip_duplicates=True, dry_run=report.dry_run)
    report.comments += sum(map(len, new_comments.values()))
    existing_concepts = termbase.get_concepts(key.concept for _, key in keys)
    report.conflicts += [
        line.to_row_error("The concept was deleted or merged.")
        for line, k in keys
        if k.concept not in existing_concepts
    ]


def _store_answer(
    termbase: Termbase, line: _SpreadsheetRow, key: SpreadsheetRowKey, actor: str, report: SpreadsheetImportReport
) -> bool:
    """Answer the open questions that the row showed, and return whether there were any."""
    concept = termbase.get_concepts([key.concept]).get(key.concept) if _parse_decision(line.cells) == "answer" else None
    open_questions = get_open_questions(concept, "", key.language) if concept else []
    questions = [
        question for question in open_questions if clean_text(question.text) in clean_text(line.cells[DISCUSSION])
    ]
    for question in [] if report.dry_run else questions:
        answer_question(termbase, key.concept, question.id, line.cells[COMMENT], actor=actor)
    report.comments += bool(questions)
    return bool(questions)


def _iter_spreadsheet_rows(path: str | Path) -> Iterator[_SpreadsheetRow]:
    """Yield the rows of every worksheet that has the required columns, in any order. Reviewers may use one worksheet
    per language.
    """
    name, has_header = describe_path(path), False
    for table in iter_tables(read_bytes(path), name):
        columns: dict[str, int] = {}
        for row in table.rows:
            titles = (
                []
                if columns and ":" in "".join(row.cells)
                else [_TITLES.get(clean_text(c).casefold()) for c in row.cells]
            )
            if DECISION in titles and (KEY in titles or TERM in titles):
                if invalid_columns := [title for title in _REQUIRED_COLUMNS if titles.count(title) != 1]:
                    raise InputError(f"{name}, row {row.line}: there must be one column named {invalid_columns[0]!r}.")
                columns, has_header = {title: index for index, title in enumerate(titles) if title}, True
            elif columns:
                cells = {title: row.cells[index] for title, index in columns.items() if index < len(row.cells)}
                yield _SpreadsheetRow(table.sheet, row.line, dict.fromkeys(_TITLES.values(), "") | cells)
    if not has_header:
        raise InputError(f"{name} is not a queue from `termgate review --export`: no row names {DECISION} and {KEY}.")


def _parse_row_corrections(glossary: Glossary, cells: dict[str, str]) -> list[SlotCorrection]:
    decision, custom_form = _parse_decision(cells), clean_text(cells[CUSTOM_FORM])
    if not (decision or custom_form or cells[KEY] or (cells[TERM] and cells[COMMENT])):
        return []  # A note below the table.
    comment = validate_comment(cells[COMMENT])
    key = SpreadsheetRowKey.from_string(cells[KEY])
    _validate_row_key(glossary, key, cells, validate_forms=not custom_form or decision.startswith("reject"))

    def build_correction(action: Action | ProposalAction, *texts: str, about: str = "") -> SlotCorrection:
        return SlotCorrection(key.concept, key.language, action, list(texts), key.version, comment, about)

    if decision in ("ask", "answer") and not comment:
        raise InputError(f"It has {decision!r} and no {COMMENT}.")
    if decision in ("ask", "answer") or not (decision or custom_form):
        return []
    if key.proposal_key:
        if custom_form or decision not in ("accept", "reject"):
            raise InputError("This row asks for a change, so it takes only accept or reject.")
        return [
            build_correction(
                "apply" if decision == "accept" else "decline", clean_text(cells[FORMS[0]]), about=key.proposal_key
            )
        ]
    row_forms = [text for title in FORMS if (text := clean_text(cells[title]))]
    selected_forms = (
        _select_decision_forms(decision, cells, row_forms) if not custom_form or decision.startswith("reject") else []
    )
    rejected_forms = [text for text in selected_forms if text != custom_form] if decision.startswith("reject") else []
    accepted_form = (
        validate_form_text(custom_form) if custom_form else selected_forms[0] if decision.startswith("accept") else ""
    )
    if not (rejected_forms or accepted_form):
        return [build_correction("reopen")]
    # Accepting a form declines any proposal of the row's other form.
    decline_corrections = [
        build_correction("decline", text, about="form/preferred")
        for text in row_forms
        if accepted_form and text != accepted_form
    ]
    return (
        [build_correction("reject", *rejected_forms)] * bool(rejected_forms)
        + [build_correction("accept", accepted_form)] * bool(accepted_form)
        + decline_corrections
    )


def _is_definition_edited(cells: dict[str, str]) -> bool:
    exported_checksum = (
        SpreadsheetRowKey.from_string(cells[KEY]).definition_checksum
        if cells[KEY] and clean_text(cells[DEFINITION])
        else ""
    )
    return exported_checksum not in ("", compute_definition_checksum(cells))


def _select_decision_forms(decision: str, cells: dict[str, str], row_forms: list[str]) -> list[str]:
    """Return the forms that `decision` applies to."""
    if decision in ("reject", "retry"):
        return row_forms
    title = FORMS[decision.endswith("2")]
    if not clean_text(cells[title]):
        raise InputError(f"There is no {title} to {decision.split()[0]}. Type a translation under {CUSTOM_FORM}.")
    return [clean_text(cells[title])]


def _parse_decision(cells: dict[str, str]) -> str:
    normalized_decision, custom_form = _normalize_decision(cells[DECISION]), clean_text(cells[CUSTOM_FORM])
    if (
        decision := _DECISION_ALIASES.get(
            "accept" if custom_form and normalized_decision == "edit" else normalized_decision
        )
    ) is None:
        raise InputError(f"{cells[DECISION][:40]!r} is not a decision. Use one of: {', '.join(DECISIONS)}.")
    if _CORRUPTED_CELL.fullmatch(custom_form):
        raise InputError(
            f"The spreadsheet made {custom_form} of {CUSTOM_FORM}. Format the cell as text, retype it, save as XLSX."
        )
    if PLACEHOLDER.fullmatch(custom_form):
        raise InputError(f"{custom_form!r} under {CUSTOM_FORM} would become the translation. Clear the cell.")
    if len(cells[CUSTOM_FORM].strip().splitlines()) > 1:
        raise InputError(
            f"{CUSTOM_FORM} has several lines. Keep one translation there, and put the rest under {COMMENT}."
        )
    if not decision and is_sentence(custom_form, cells[TERM]):
        raise InputError(
            f"{CUSTOM_FORM} looks like a sentence. Move it to {COMMENT} or, if it is the translation, add accept."
        )
    if not decision and _DECISION_ALIASES.get(_normalize_decision(custom_form)):
        raise InputError(
            f"{custom_form!r} looks like a {DECISION}. Move it there or, if it is the translation, add accept."
        )
    if custom_form and (decision in ("accept 2", "retry", "ask", "answer") or normalized_decision == "skip"):
        raise InputError(f"It has both {decision or normalized_decision!r} and {CUSTOM_FORM}. Clear one of them.")
    return decision


def _normalize_decision(text: str) -> str:
    return re.sub(r"[\s_.。\ufe0f]", "", unicodedata.normalize("NFKC", clean_text(text)).casefold())


def _validate_row_key(
    glossary: Glossary, key: SpreadsheetRowKey, cells: dict[str, str], *, validate_forms: bool
) -> None:
    expected = SpreadsheetRowKey.from_cells(glossary, key.concept, key.language, key.version, key.proposal_key, cells)
    same_language = key.language in ("", *glossary.languages) and key.language.lower() == cells[LANGUAGE].lower()
    if key.term_checksum != expected.term_checksum or not same_language:
        raise InputError(
            f"Its {KEY} does not fit its {TERM} and {LANGUAGE}: one was edited, only some columns were sorted, "
            f"or the file is not from the glossary {glossary.name!r}."
        )
    if validate_forms and key.forms_checksum != expected.forms_checksum:
        raise InputError(f"{' or '.join(FORMS)} is not as it was exported. Put a corrected form under {CUSTOM_FORM}.")
