"""Export the review queue or the sign-off list as an XLSX workbook."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from termgate.editing.comments import is_comment
from termgate.editing.corrections import get_proposal_key
from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.formats.glossaries.tables import MAX_ROWS
from termgate.formats.glossaries.workbooks import create_workbook, write_text_cell
from termgate.languages.normalization import clean_text, make_comparison_key
from termgate.model import Glossary
from termgate.review.cases import ReviewCase, TranslationOption, iter_review_cases
from termgate.review.overview import ReviewFilter, SlotSelection, SnapshotProvider
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.usage import UsageExamples, load_examples

TERM, LANGUAGE, DECISION, CUSTOM_FORM, COMMENT, KEY = "Term", "Language", "Decision", "Your form", "Comment", "Key"
MAX_EXPORTED_COMMENTS = 10
MAX_CELL_LENGTH = 32_000
DEFINITION, DISCUSSION, FORMS = "Definition", "Discussion", ("Form 1", "Form 2")
COLUMN_WIDTHS = {TERM: 24, DEFINITION: 36, LANGUAGE: 12, FORMS[0]: 24, FORMS[1]: 24, DECISION: 12,
          CUSTOM_FORM: 24, COMMENT: 20,
          "About form 1": 40, "About form 2": 40, "In use": 22, "Why it is here": 40,
          "In your translations": 50, DISCUSSION: 50, KEY: 14}  # fmt: skip
DECISIONS = {
    "accept": "Form 1 is right, and is approved. On a row that asks for a change, the change is made.",
    "accept 2": "Form 2 is right, and is approved.",
    "reject": "Every form on the row is wrong, and never comes back. On a row that asks for a change, it is ignored.",
    "reject 1": "Form 1 is wrong. Form 2 stays as it is.",
    "reject 2": "Form 2 is wrong. Form 1 stays as it is.",
    "retry": "Ask for new suggestions. Nothing is rejected.",
    "ask": f"The {COMMENT} is a question, which stays open until someone answers it.",
    "answer": f"The {COMMENT} answers the open question under Discussion.",
}
_HELP_ROWS = [
    (
        "To decide",
        f"Fill in {DECISION}, or type the right translation under {CUSTOM_FORM}. Leave a row empty to skip it.",
    ),
    *DECISIONS.items(),
    (
        CUSTOM_FORM,
        f"It is approved as the translation. With reject as the {DECISION}, the row's forms are also rejected.",
    ),
    (COMMENT, "Kept in the history, with or without a decision. Discussion shows the earlier comments."),
    ("Take care", "Sort, filter and delete rows freely. Type only in the three yellow columns."),
]


class SpreadsheetRowKey(NamedTuple):
    """Identifies a row's slot and its version at export time."""

    concept: str
    language: str
    version: int
    term_checksum: str
    """Binds the key to its glossary and term, to detect a sort of only some columns."""
    forms_checksum: str
    """Detects a form that was overwritten, or converted by the spreadsheet application."""
    definition_checksum: str
    """Detects an overwritten definition. Empty if the key has no such checksum."""
    proposal_key: str = ""
    """The proposal key, on a row for a proposal from an imported file."""

    @classmethod
    def from_cells(
        cls, glossary: Glossary, concept: str, language: str, version: int, proposal_key: str, cells: Mapping[str, str]
    ) -> SpreadsheetRowKey:
        parts = [
            glossary.name,
            concept,
            language,
            str(version),
            make_comparison_key(clean_text(cells[TERM]), glossary.source),
        ]
        forms = compute_digest(*(clean_text(cells.get(title, "")) for title in FORMS), size=3)
        term = compute_digest(*parts, *filter(None, [proposal_key]), size=4)
        return cls(concept, language, version, term, forms, compute_definition_checksum(cells), proposal_key)

    @classmethod
    def from_string(cls, text: str) -> SpreadsheetRowKey:
        if not (parts := re.fullmatch(r"([\w-]*):([^:]+):(\d{1,9}):(\w{8})(\w{6})(\w{4}|)(?::([^:]+))?", text)):
            raise InputError(f"Its {KEY} is missing or damaged.")
        return cls(unquote(parts[2]), parts[1], int(parts[3]), parts[4], parts[5], parts[6], unquote(parts[7] or ""))

    def __str__(self) -> str:
        checks = self.term_checksum + self.forms_checksum + self.definition_checksum
        parts = [self.language, quote(self.concept, safe=""), str(self.version), checks]
        return ":".join([*parts, *filter(None, [quote(self.proposal_key)])])


def compute_definition_checksum(cells: Mapping[str, str]) -> str:
    return compute_digest(clean_text(cells.get(DEFINITION, "")), size=2)


def export_queue(termbase: Termbase, path: str | Path, targets: Sequence[str] = (), state: str = "queued") -> int:
    """Write the slots in `state`, a key of `FILTER_STATES`, to `path` and return the row count."""
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"The queue is written as a workbook, so {Path(path).name} must end in .xlsx.")
    snapshot = SnapshotProvider(termbase).get_snapshot()
    review_filter = ReviewFilter(tuple(map(termbase.resolve_language, targets)) or tuple(snapshot.columns), state)
    selection = SlotSelection(snapshot, review_filter, urgent_first=state == "unapproved")
    if len(selection) >= MAX_ROWS:
        raise InputError(f"{len(selection):,} slots are too many for a sheet. Export fewer languages with --to.")
    with write_atomically(Path(path)) as temporary:
        return _write_workbook(
            temporary, _iter_sheet_rows(termbase, iter_review_cases(termbase, selection.get_slot_keys()))
        )


def _iter_sheet_rows(termbase: Termbase, review_cases: Iterator[ReviewCase]) -> Iterator[list[str]]:
    for batch in batched(review_cases, 1000, strict=False):
        examples_by_concept = load_examples(termbase, (case.concept.id for case in batch))
        for case in batch:
            concept, preferred_form = case.concept, case.active.preferred
            rows = (
                [
                    (
                        "",
                        _build_option_cells(case)
                        | _build_usage_cells(case, examples_by_concept.get(concept.id, UsageExamples())),
                    )
                ]
                if case.language or case.open_questions
                else []
            )
            for proposal in case.standalone_proposals:
                prompt_text = (
                    f"{proposal.file or 'An imported file'} asks for a change. "
                    f"{case.get_proposal_label(proposal)} Form 1?"
                )
                cells = {
                    FORMS[0]: proposal.text,
                    "In use": case.get_current_value(proposal),
                    "Why it is here": prompt_text,
                }
                rows.append((get_proposal_key(proposal), cells))
            for proposal_key, cells in rows:
                cells[DISCUSSION] = _format_discussion(termbase, case)
                cells |= {TERM: concept.term, DEFINITION: concept.definition, LANGUAGE: case.language}
                cells["In use"] = cells.get("In use") or (preferred_form.text if preferred_form else "")
                cells[KEY] = str(
                    SpreadsheetRowKey.from_cells(
                        termbase.glossary, concept.id, case.language, case.version, proposal_key, cells
                    )
                )
                yield [cells.get(title, "") for title in COLUMN_WIDTHS]


def _format_discussion(termbase: Termbase, case: ReviewCase) -> str:
    """Return the slot's overruled decisions, open questions and latest comments, one on each line."""
    lines = [f"Overruled: {vote.who} chose to {vote.action} {vote.text}" for vote in case.overruled_votes]
    lines += [f"Open question from {question.who}: {question.text}" for question in case.open_questions]
    open_texts = {question.text for question in case.open_questions}
    comments = [
        f"{decision.who} ({decision.action}): {decision.detail}"
        for decision in (termbase.list_decisions(case.concept) if case.concept.has_comments else ())
        if decision.language in ("", case.language) and is_comment(decision) and decision.detail not in open_texts
    ]
    return "\n".join(lines + comments[-MAX_EXPORTED_COMMENTS:])[:MAX_CELL_LENGTH]


def _build_option_cells(case: ReviewCase) -> dict[str, str]:
    # A row has two columns for translations, and must offer the active one and the one that most strings use.
    required_first = sorted(case.options, key=lambda o: not (o.active_form or case.is_dominant_usage(o.text)))
    offered_options = [option for option in case.options if option in required_first[:2]]
    notes = [
        case.reason_text,
        *(f"Also offered: {option.text}. {_describe_option(case, option)}".strip() for option in required_first[2:]),
        *(
            f"Audit of the variant {f.text}: {reason}"
            for f in case.variants
            for reason in case.get_finding_reasons(f.text)
        ),
        *(f"Forbidden: {form.text}." for form in case.active.forbidden),
        *(f"Rejected: {text}." for text in case.slot.rejected),
        *(f"Unusable: {form.text} ({form.flaw})." for form in case.invalid_candidates),
    ]
    cells = {"Why it is here": " ".join(notes)}
    for number, option in enumerate(offered_options, 1):
        cells |= {FORMS[number - 1]: option.text, f"About form {number}": _describe_option(case, option)}
    return cells


def _describe_option(case: ReviewCase, option: TranslationOption) -> str:
    notes = ["It is active."] if option.active_form else []
    if variants := case.get_retained_variants(option.text):
        notes.append(f"Approving it keeps these as variants: {', '.join(variants)}.")
    if string_count := case.count_usage_strings(option.text):
        notes.append(f"It is in {string_count:,} of your translations.")
    notes += [f"{'Draft in' if p.why == 'draft' else 'From'} {p.file or 'an imported file'}." for p in option.proposals]
    notes += [f"Audit: {reason}" for reason in case.get_finding_reasons(option.text)]
    if candidate := option.candidate:
        verdict = candidate.verdict
        notes += (
            "Both AI translators gave it." if candidate.by == "ab" else "",
            f"Translates back as “{candidate.back}”." if candidate.back else "",
            f"May mean “{candidate.rival.term}”." if candidate.rival else "",
            f"Also used for “{candidate.holder.term}”." if candidate.holder else "",
            f"Note: {candidate.doubt}." if candidate.doubt else "",
            f"{'Passed' if verdict.accept else 'Failed'} the automatic check. {verdict.reason}" if verdict else "",
        )
    return " ".join(filter(None, notes)).strip()


def _build_usage_cells(case: ReviewCase, usage_examples: UsageExamples) -> dict[str, str]:
    lines = []
    for usage in case.slot.usage:
        matching_examples = [
            example for example in usage_examples.languages.get(case.language, []) if example.form == usage.text
        ]
        lines.append(
            f"{usage.attested_text} ({usage.strings:,})"
            + "".join(f": {e.source} → {e.target}" for e in matching_examples[:1])
        )
    return {"In your translations": "\n".join(lines or usage_examples.sentences[:2])}


def _write_workbook(path: Path, rows: Iterator[list[str]]) -> int:
    with create_workbook(path) as output_workbook:
        # Format every cell as text, including empty ones, so that input such as 3-4 or =x is not parsed as a date or
        # formula.
        text = {"num_format": "@", "valign": "top", "text_wrap": True}
        default_format, bold_format = (
            output_workbook.add_format(text),
            output_workbook.add_format(text | {"bold": True}),
        )
        input_format = output_workbook.add_format(
            text | {"bg_color": "#FFF8DC", "border": 1, "border_color": "#E0DCC8"}
        )
        formats_by_title = {TERM: bold_format, DECISION: input_format, CUSTOM_FORM: input_format, COMMENT: input_format}
        formats_by_title[KEY] = output_workbook.add_format(text | {"font_color": "#888888", "text_wrap": False})
        formats = [formats_by_title.get(title, default_format) for title in COLUMN_WIDTHS]
        header = output_workbook.add_format(text | {"bold": True, "bg_color": "#0F766E", "font_color": "#FFFFFF"})

        worksheet = output_workbook.add_worksheet("Queue")
        worksheet.freeze_panes(1, 1)
        for column, (title, width) in enumerate(COLUMN_WIDTHS.items()):
            worksheet.set_column(column, column, width, default_format)
            write_text_cell(worksheet, 0, column, title, header)
        row_count = 0
        for row_count, row in enumerate(rows, 1):
            for column, cell in enumerate(row):
                if cell:
                    write_text_cell(worksheet, row_count, column, cell, formats[column])
                elif formats[column] is input_format:
                    worksheet.write_blank(row_count, column, None, input_format)
        worksheet.autofilter(0, 0, row_count, len(COLUMN_WIDTHS) - 1)
        column = list(COLUMN_WIDTHS).index(DECISION)
        validation = {"validate": "list", "source": list(DECISIONS), "show_error": False}
        worksheet.data_validation(1, column, max(row_count, 1), column, validation)

        help_sheet = output_workbook.add_worksheet("How to")
        help_sheet.set_column(0, 0, 14, bold_format)
        help_sheet.set_column(1, 1, 100, default_format)
        for number, line in enumerate(_HELP_ROWS):
            help_sheet.write_row(number, 0, line)
    return row_count
