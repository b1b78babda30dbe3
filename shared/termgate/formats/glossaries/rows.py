"""Convert table rows to glossary entries, given the column roles."""

import re
from collections.abc import Iterable, Sequence

from termgate.errors import InputError
from termgate.formats.glossaries.columns import TableColumn
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, normalize_origin, parse_boolean
from termgate.formats.glossaries.statuses import is_status_value, parse_status
from termgate.formats.glossaries.tables import PLACEHOLDER, SPREADSHEET_ERROR, TableRow
from termgate.languages.alternatives import split_alternatives
from termgate.languages.language_tags import canonicalize_tag
from termgate.model import Status, TermForm
from termgate.termbase.entries import GlossaryEntry

LOKALISE_FORBIDDEN_PREFIX = "Not for: "
"""The description prefix of the row that a Lokalise export writes for a forbidden term."""

_SEPARATOR = re.compile(r"(?<!\\)[|;\n]")
_POSSIBLE_LIST_PATTERN = re.compile(r"[\n;/／、]|, ")
_SLOW_PATH_PATTERN = re.compile(r"[;；؛|/／、,(（\n]|\0(?:[-\u2013\u2014?]|[Tt][Bb][Dd]\0)")
"""Matches NUL-delimited translations that may need more processing than a verbatim copy."""
_STATUS_IF_FALSE = {"forbidden": "", "preferred": "admitted", "approved": "not approved", "draft": ""}
_HORIZONTAL_RULE = re.compile(r"[-:]{3,}")
_MADE_BY = re.compile(r"(\S+)( synonym)? \(([^()]+)\): (.+)")


def join_terms(texts: Iterable[str]) -> str:
    """Join `texts` into one cell. A single "no" gets a trailing `|`, or it would be parsed as a boolean."""
    cell = " | ".join(text.replace("|", "\\|").replace(";", "\\;") for text in texts)
    return cell if parse_boolean(cell) is None else f"{cell} |"


def split_terms(cell: str) -> list[str]:
    return [text for part in _SEPARATOR.split(cell) if (text := part.replace("\\|", "|").replace("\\;", ";").strip())]


def read_rows(rows: Iterable[TableRow], columns: Sequence[TableColumn], parsed_glossary: ParsedGlossary) -> None:
    reader, titles = _RowReader(columns, parsed_glossary), [column.title for column in columns]
    for row in rows:
        if len(row.cells) > len(columns):
            parsed_glossary.skip_row(
                row.line, f"{len(row.cells)} cells for {len(columns)} columns: is a comma not in quotes?"
            )
        elif (len(titles) > 1 and row.cells == titles) or _HORIZONTAL_RULE.fullmatch("".join(row.cells)):
            parsed_glossary.skip_row(row.line, "the header again, or a rule")
        elif (entry := reader.parse_entry(row)).definition.startswith(LOKALISE_FORBIDDEN_PREFIX) and not entry.forms:
            parsed_glossary.skip_row(row.line, "a forbidden term of another row")
        else:
            parsed_glossary.add_entry(entry)


class _RowReader:
    def __init__(self, columns: Sequence[TableColumn], parsed_glossary: ParsedGlossary) -> None:
        self.parsed_glossary, self.columns, self.origin_index = parsed_glossary, columns, -1
        self.term_columns: list[tuple[int, str]] = []
        self.detail_columns: list[tuple[int, TableColumn, str, int | None]] = []
        """(index, column, language or '' for the whole row, index of the term column that it describes) tuples."""
        self.groups: dict[str, list[TermForm]] = {}
        for index, column in enumerate(columns):
            if (
                tag := parsed_glossary.resolve_language(column.language) if column.language else ""
            ) is None or column.role == "number":
                continue
            if column.role == "term":
                self.term_columns.append((index, tag or parsed_glossary.source))
                parsed_glossary.language_mapping.pop(column.language, None)
                parsed_glossary.language_mapping[column.title or "terms"] = tag or parsed_glossary.source
            elif column.role == "origin" and not tag:
                self.origin_index = index
            else:
                if column.role == "forbidden":
                    parsed_glossary.shown_parts.add((column.role, tag or parsed_glossary.source))
                elif column.role == "status":
                    parsed_glossary.shown_parts.add(("forbidden", tag or "*"))
                owner_index = next(
                    (term_index for term_index, form_language in reversed(self.term_columns) if form_language == tag),
                    None,
                )
                self.detail_columns.append(
                    (index, column._replace(note=column.note or f"column {index + 1}"), tag, owner_index)
                )
        # An untagged `term` column precedes any tagged with the source language. Statuses apply to earlier terms.
        self.term_columns.sort(key=lambda term: bool(columns[term[0]].language))
        self.detail_columns.sort(
            key=lambda d: (d[1].role in ("group", "made_by"), d[1].role in ("status", "approved", "draft"), bool(d[2]))
        )
        if unknown_titles := [column.title for column in columns if column.role == "unknown" and column.title]:
            parsed_glossary.warnings.append(
                f"Kept as notes, since they name no language or field: {', '.join(unknown_titles)}. See --columns."
            )
        self.target_indexes = [index for index, tag in self.term_columns if tag != parsed_glossary.source]
        self.source_index = next(index for index, tag in self.term_columns if tag == parsed_glossary.source)

    def parse_entry(self, row: TableRow) -> GlossaryEntry:
        cells, parsed_glossary = row.cells + [""] * (len(self.columns) + 1 - len(row.cells)), self.parsed_glossary
        origin = normalize_origin(cells[self.origin_index]) or parsed_glossary.origin
        entry, forms_by_column = (
            GlossaryEntry([], line=row.line, adds_synonyms=parsed_glossary.adds_synonyms),
            dict[int | None, list[TermForm]](),
        )
        if SPREADSHEET_ERROR.search("".join(cells)):
            cells = [
                self._discard_cell(cell, row.line) if SPREADSHEET_ERROR.fullmatch(cell) else cell for cell in cells
            ]
        needs_slow_path = _SLOW_PATH_PATTERN.search("\0".join(["", *[cells[i] for i in self.target_indexes], ""]))
        forms, term = entry.forms, cells[self.source_index]
        for index, tag in self.term_columns:
            if not (text := cells[index]):
                continue
            if needs_slow_path and tag != parsed_glossary.source and text != term and PLACEHOLDER.fullmatch(text):
                self._discard_cell(text, row.line)
            elif tag not in forms:
                forms[tag] = forms_by_column[index] = [TermForm(text, "preferred", origin)]
                if needs_slow_path and tag != parsed_glossary.source:
                    self._split_alternatives(entry, tag, term)
            elif text == forms[tag][0].text:
                forms_by_column[index] = forms[tag][:1]
            else:
                self._reject_ambiguous_columns(index, tag)
                forms_by_column[index] = [TermForm(text, "admitted", origin)]
                forms[tag] = forms[tag] + forms_by_column[index]
        for index, column, tag, owner_index in self.detail_columns:
            text = cells[index] or "not ticked" * (column.role == "approved")
            if text and not self._apply_concept_field(entry, column, tag, text, origin):
                subject_forms = (
                    self._get_subject_forms(entry, column, tag)
                    if owner_index is None
                    else forms_by_column.get(owner_index, [])
                )
                self._apply_term_field(entry, column, tag, text, origin, subject_forms)
        entry.terms = forms.pop(parsed_glossary.source, [])
        return entry

    def _discard_cell(self, cell: str, line: int) -> str:
        self.parsed_glossary.warnings.append(f"Line {line}: read {cell!r} as a blank cell.")
        return ""

    def _reject_ambiguous_columns(self, index: int, tag: str) -> None:
        """Raise InputError if differently tagged columns, such as `pt` and `pt-BR`, both resolve to `tag`."""
        first_column, second_column = (
            next(self.columns[term_index] for term_index, form_language in self.term_columns if form_language == tag),
            self.columns[index],
        )
        if tag != self.parsed_glossary.source and canonicalize_tag(first_column.language) != canonicalize_tag(
            second_column.language
        ):
            raise InputError(
                f"The columns {first_column.title!r} and {second_column.title!r} both mean {tag}, but differ. "
                f"Give each its region, as in --columns '{first_column.title}=pt-PT'."
            )

    def _split_alternatives(self, entry: GlossaryEntry, tag: str, term: str) -> None:
        cell, origin = entry.forms[tag][0].text, entry.forms[tag][0].origin
        if len(texts := split_alternatives(cell, term)) > 1:
            self.parsed_glossary.warnings.append(f"Line {entry.line}: read {cell!r} as {texts[0]!r} and its synonyms.")
            entry.forms[tag][:] = (
                TermForm(text, "admitted" if n else "preferred", origin) for n, text in enumerate(texts)
            )
            entry.unsplit[tag] = cell
        elif _POSSIBLE_LIST_PATTERN.search(cell) and not _POSSIBLE_LIST_PATTERN.search(term):
            self.parsed_glossary.warnings.append(
                f"Line {entry.line}: read {cell!r} as one term. Put `; ` between synonyms."
            )

    def _get_subject_forms(self, entry: GlossaryEntry, column: TableColumn, tag: str) -> list[TermForm]:
        """Return the forms that `column` applies to. In `refund,Retoure,deprecated` the status applies only to the
        translation.
        """
        source = self.parsed_glossary.source
        if tag or not (
            forms := [
                form
                for form_language, language_forms in entry.forms.items()
                if form_language != source
                for form in language_forms
            ]
        ):
            return entry.forms.get(tag or source, [])[:1]
        # Lokalise and Tolgee forbid a term together with its translations.
        includes_source = column.role == "forbidden" and self.columns[self.source_index].title.casefold() == "term"
        return forms + entry.forms.get(source, [])[:includes_source]

    def _apply_concept_field(self, entry: GlossaryEntry, column: TableColumn, tag: str, text: str, origin: str) -> bool:
        """Apply a concept-level cell to `entry`, and return whether `column` is concept-level."""
        source, role = self.parsed_glossary.source, column.role
        if role == "definition" and tag in ("", source) and entry.definition in ("", text):
            entry.definition = text
        elif role == "definition":
            entry.notes[f"definition:{tag or source}"] = text
        elif role in ("id", "category") and not tag:
            setattr(entry, role, text)
        elif role == "group":  # Rows with one concept id are its synonyms, and the later ones may have no source term.
            entry.id, terms = text, entry.forms.setdefault(source, [])
            terms[:0] = [
                TermForm(primary_term.text, primary_term.status, primary_term.origin)
                for primary_term in self.groups.get(text, ())
            ]
            self.groups[text] = terms[:1]
        elif role in ("do_not_translate", "translatable", "case_sensitive"):
            if (boolean_value := parse_boolean(text)) is None:
                raise InputError(f"Line {entry.line}: {column.title!r} must be yes or no, not {text[:40]!r}.")
            name, value = ("do_not_translate", not boolean_value) if role == "translatable" else (role, boolean_value)
            if tag in ("", source):
                setattr(entry, name, value)
            elif name == "do_not_translate" and value and not entry.forms.get(tag):
                entry.forms[tag] = [TermForm(form.text, origin=origin) for form in entry.forms.get(source, [])[:1]]
        else:
            return False
        return True

    def _apply_term_field(
        self, entry: GlossaryEntry, column: TableColumn, tag: str, text: str, origin: str, subject_forms: list[TermForm]
    ) -> None:
        role, boolean_value, language = column.role, parse_boolean(text), tag or self.parsed_glossary.source
        if role == "synonyms" or (role == "forbidden" and boolean_value is None):
            form_status: Status = "admitted" if role == "synonyms" else "forbidden"
            entry.forms[language] = entry.forms.get(language, []) + [
                TermForm(term_text, form_status, origin) for term_text in split_terms(text)
            ]
            # The column may have been intended for the translations.
            if not tag and (last_language := self.term_columns[-1][1]) != language:
                hint = f"For another language, head it as in `{column.title} [{last_language}]`."
                self.parsed_glossary.warnings.append(f"Read {column.title!r} as terms in {language}. {hint}")
        # The cell repeats each form, so a manually edited or moved form no longer matches.
        elif role == "made_by":
            for match in filter(None, map(_MADE_BY.fullmatch, split_terms(text))):
                for form in entry.forms.get(match[1], ()):
                    is_same = (form.text, form.status) == (match[4], "admitted" if match[2] else "preferred")
                    form.origin = match[3] if is_same else form.origin
        elif role in _STATUS_IF_FALSE and boolean_value is not None:
            self._apply_status(subject_forms, role if boolean_value else _STATUS_IF_FALSE[role])
        elif role == "flags":  # Weblate flags.
            self._apply_status(subject_forms, "forbidden" if "forbidden" in text else "draft" * ("fuzzy" in text))
            entry.do_not_translate = "read-only" in text or entry.do_not_translate
        elif role in ("status", "approved") or is_status_value(text, column.note, role == "unknown"):
            self._apply_status(subject_forms, text)
        elif tag and subject_forms:
            subject_forms[0].notes[column.note] = text
        else:
            entry.notes[f"{column.note}:{tag}" if tag else column.note] = text

    def _apply_status(self, forms: list[TermForm], text: str) -> None:
        """Apply the status `text` to `forms`. Only the first form of a cell can become preferred."""
        self.parsed_glossary.status_labels.record_status(text, forms)
        for form in forms:
            if (
                (form_status := parse_status(text))
                and form.status != "forbidden"
                and (form_status != "preferred" or form is forms[0])
            ):
                form.status = form_status
