"""Select among the concepts that have, or had, a row's term."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from termgate.importing.earlier_values import EarlierValues
from termgate.importing.field_values import get_proposal_key
from termgate.importing.merge_base import IncomingFile
from termgate.languages.normalization import is_same_term
from termgate.model import ChangeProposal, Concept
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.ids import EXTERNAL_ID_NOTE
from termgate.termbase.senses import get_part_of_speech, get_sense_attributes

AMBIGUOUS_TERM_MESSAGE = (
    "several concepts have had this term: add a column `id` or `definition` to say which one is meant"
)


class ImportTarget(msgspec.Struct, eq=False, gc=False):
    """A concept, with the indexes of the rows matched to it."""

    id: str
    term: str
    definition: str
    is_stored: bool = False
    rows: list[int] = []
    by_id: bool = False
    """Whether the file matched it by id, and so may also rename it."""
    in_doubt: bool = False
    """Whether the row may denote another sense. It then overwrites nothing, unless its merge base is known."""
    given_id: str = ""
    """The file's id, if it cannot be the concept's id."""
    is_copied: bool = False
    """Whether its single row equals the stored concept."""
    beside: str = ""
    """For a new concept: the id of a stored homograph."""


@dataclass(eq=False)
class ConceptCandidate:
    """A concept that a row may match. `concept` is not mutated, and its history is loaded only when needed."""

    concept: Concept
    target: ImportTarget
    file: IncomingFile
    source: str
    load_history: Callable[[Concept], EarlierValues]
    rows: list[GlossaryEntry] = field(default_factory=list)

    @cached_property
    def history(self) -> EarlierValues:
        return self.load_history(self.concept)

    @cached_property
    def base(self) -> Concept | None:
        """The concept in the file's merge base, or None if that is unknown or lacks it."""
        return self.file.base.get_concept(self.concept) if self.file.base else None

    def is_named(self, text: str) -> bool:
        """Return whether `text` is one of the concept's terms or, for a file, used to be."""
        return any(form.text == text for form in self.concept.terms) or text in self._former_names

    @property
    def _former_names(self) -> list[str]:
        field_keys = self.history.field_keys if self.file.name and not self.file.overwrite else ()
        return [key.removeprefix("synonym ") for key in field_keys if key.startswith("synonym ") and "\n" not in key]

    def had_value(self, field_key: str, value: str, since: float = 0) -> bool:
        is_changed = not since or self.concept.reworded > since
        return is_changed and self.history.replaced_at.get((field_key, value), -1) > since

    def _was_proposed(self, proposal: ChangeProposal) -> bool:
        field_key = get_proposal_key(proposal)
        return field_key in map(get_proposal_key, self.concept.proposals) or field_key in self.history.field_keys

    def has_recorded_form(self, language: str, text: str) -> bool:
        """Return whether `text` has ever been stored or proposed in `language`."""
        slot, is_implied = self.concept.slots.get(language), self.concept.do_not_translate and text == self.concept.term
        if is_implied or (slot and (text in [form.text for form in slot.forms] or text in slot.rejected)):
            return True
        return f"{language} {text}" in self.history.field_keys or self._was_proposed(
            ChangeProposal("form", text, "draft", language)
        )

    def matches_definition(self, text: str) -> bool:
        is_current_definition = text in ("", self.target.definition, *(row.definition for row in self.rows))
        return (
            is_current_definition
            or self.had_value("definition", text)
            or self._was_proposed(ChangeProposal("definition", text, "draft"))
        )

    def has_name(self, text: str) -> bool:
        return any(is_same_term(form.text, text, self.source) for form in self.concept.terms) or any(
            is_same_term(name, text, self.source) for name in self._former_names
        )

    def matches_primary_term(self, text: str) -> bool:
        return is_same_term(self.concept.term, text, self.source) or (
            self.is_named(text) and self.had_value("term", text)
        )

    def matches_current_term(self, row: GlossaryEntry) -> bool:
        return not self.concept.deleted and is_same_term(self.concept.term, row.terms[0].text, self.source)

    def matches_row_term(self, row: GlossaryEntry) -> bool:
        """Compare terms by part of speech and case: SWIFT is not swift, nor Polish polish if the file
        translates both.
        """
        term, parts_of_speech = row.terms[0].text, {get_part_of_speech(row), get_part_of_speech(self.concept), ""}
        uppercase_differs = len({any(map(str.isupper, text.split())) for text in (term, self.concept.term)}) > 1
        is_different_word = len(parts_of_speech) > 2 or (uppercase_differs and not self.is_named(term))
        is_strict = row.case_sensitive or self.concept.case_sensitive or (self.rows and self.conflicts_with_row(row))
        return (
            self.matches_primary_term(term)
            and (self.is_named(term) or not is_strict)
            and (not is_different_word or self.count_matching_languages(row) > 0)
        )

    def _match_forms_by_language(self, row: GlossaryEntry) -> dict[str, bool]:
        """Map each language that `row` translates into to whether the concept has recorded one of those forms."""
        row_forms = [
            (tag, form.text) for tag, forms in row.forms.items() for form in forms if form.status != "forbidden"
        ]
        row_forms += (*row.unsplit.items(), *(label[:2] for label in row.labels))
        return {tag: False for tag, _ in row_forms} | {
            tag: True for tag, text in row_forms if self.has_recorded_form(tag, text)
        }

    def count_matching_languages(self, row: GlossaryEntry) -> int:
        return sum(self._match_forms_by_language(row).values())

    def has_approved_form(self, languages: list[str] | None = None) -> bool:
        slots = (slot for tag, slot in self.concept.slots.items() if languages is None or tag in languages)
        return any(form.is_approved and form.status != "forbidden" for slot in slots for form in slot.forms)

    def conflicts_with_row(self, row: GlossaryEntry) -> bool:
        return self.has_approved_form(
            [tag for tag, is_known in self._match_forms_by_language(row).items() if not is_known]
        )

    def matches_exported_row(self, row: GlossaryEntry) -> bool:
        """Return whether an export of this concept could have contained `row`."""
        is_named = (
            self.target.is_stored and self.is_named(row.terms[0].text) and self.matches_definition(row.definition)
        )
        return is_named and set(self._match_forms_by_language(row).values()) == {True}

    def is_compatible_with_row(self, row: GlossaryEntry, sense_attribute: str) -> bool:
        """Return whether `row` matches, ignoring definitions. `sense_attribute` distinguishes the file's own senses."""
        if not self.matches_primary_term(row.terms[0].text):
            return self.has_name(row.terms[0].text) and bool(self.rows or not self.conflicts_with_row(row))
        concept_value = sense_attribute and get_sense_attributes(self.concept)[sense_attribute]
        if sense_attribute and concept_value != get_sense_attributes(row)[sense_attribute]:
            is_same_sense = self.count_matching_languages(row) or not (concept_value or self.conflicts_with_row(row))
            return self.matches_row_term(row) and not self.rows and bool(is_same_sense)
        # A row with no definition and different translations is a distinct sense from the file's defined rows.
        is_distinct_sense = (
            not row.definition and any(other.definition for other in self.rows) and self.conflicts_with_row(row)
        )
        return self.matches_row_term(row) and not is_distinct_sense

    def compute_match_score(self, row: GlossaryEntry) -> tuple[int, ...]:
        """Return the similarity to `row` as a tuple, most significant criterion first."""
        term, matches_export = row.terms[0].text, self.matches_exported_row(row)
        shared_attributes = get_sense_attributes(row).items() & get_sense_attributes(self.concept).items()
        term_scores = matches_export and not self.concept.deleted, self.matches_primary_term(term), self.is_named(term)
        shared_count = sum(bool(value) for _, value in shared_attributes)
        return matches_export, *term_scores, self.count_matching_languages(row), shared_count


def select_candidate(
    row: GlossaryEntry, candidates: list[ConceptCandidate], file_definitions: list[str], sense_attribute: str
) -> ConceptCandidate | str | None:
    """Return the candidate for `row`, the reason that it is ambiguous, or None for a new concept.

    `file_definitions` has the definition of each of the file's rows with the term.
    """
    if row.id:  # The id matches no stored concept. Rows with different ids are different concepts.
        return _select_for_foreign_id(row, candidates, is_only_row=len(file_definitions) == 1)
    matching_candidates = [
        k for k in candidates if k.is_compatible_with_row(row, sense_attribute) or k.matches_exported_row(row)
    ]
    if not (matches := [k for k in matching_candidates if k.matches_definition(row.definition)]):
        return _find_redefined_candidate(row, matching_candidates, set(file_definitions))
    if len(matches) == 1:
        return matches[0]
    scores = {k: k.compute_match_score(row) for k in matches}
    best_candidate = max(
        matches,
        key=lambda k: (scores[k], k.matches_current_term(row), k.target.definition == row.definition, not k.rows),
    )
    has_term_only = not (row.forms or row.labels or row.category or row.notes or len(row.terms) > 1)
    tied_candidates = (k for k in matches if scores[k] == scores[best_candidate])
    senses = [k for k in tied_candidates if k is best_candidate or _is_competing_sense(k, best_candidate, row)]
    if row.definition or has_term_only or best_candidate.matches_exported_row(row) or len(senses) < 2:
        return best_candidate
    if len(remaining_candidates := [k for k in senses if not (k.rows and k.count_matching_languages(k.rows[0]))]) != 1:
        return AMBIGUOUS_TERM_MESSAGE
    # Matched by elimination: the other rows matched by their translations.
    remaining_candidates[0].target.in_doubt = True
    return remaining_candidates[0]


def _select_for_foreign_id(
    row: GlossaryEntry, candidates: list[ConceptCandidate], *, is_only_row: bool
) -> ConceptCandidate | None:
    candidates = [k for k in candidates if k.matches_definition(row.definition) or not k.concept.definition]
    for candidate in (k for k in candidates if k.rows):
        if (candidate.rows[0].id, candidate.rows[0].terms[0].text) == (row.id, row.terms[0].text):
            return candidate
    candidates = [k for k in candidates if not k.rows and k.matches_row_term(row)]
    matches = [k for k in candidates if row.definition and k.matches_definition(row.definition)]
    matches += (k for k in candidates if k.concept.notes.get(EXTERNAL_ID_NOTE) == row.id)
    matches += (k for k in candidates if (is_only_row and len(candidates) == 1) or not k.conflicts_with_row(row))
    return max(matches, key=lambda k: k.count_matching_languages(row), default=None)


def _is_competing_sense(candidate: ConceptCandidate, best_candidate: ConceptCandidate, row: GlossaryEntry) -> bool:
    """Return whether `candidate` competes for `row`. An old export still has a renamed or deleted translated sense."""
    is_translated = any(slot.forms for tag, slot in candidate.concept.slots.items() if tag in row.forms)
    return candidate.matches_current_term(row) or (
        is_translated and candidate.target.definition != best_candidate.target.definition
    )


def _find_redefined_candidate(
    row: GlossaryEntry, matching_candidates: list[ConceptCandidate], file_definitions: set[str]
) -> ConceptCandidate | None:
    """Return the candidate that `row` redefines, or None if the definition is a new sense."""
    definitions = file_definitions - {""}
    unassigned_candidates = [
        k
        for k in matching_candidates
        if k.matches_current_term(row) and not k.rows and (k.base or not k.conflicts_with_row(row))
        if not any(map(k.matches_definition, definitions))
    ]
    if not unassigned_candidates:
        return None
    candidate = max(unassigned_candidates, key=lambda k: (k.count_matching_languages(row), not k.concept.definition))
    new_definitions = [d for d in definitions if not any(k.matches_definition(d) for k in matching_candidates)]
    is_only_new_definition = len(new_definitions) == 1
    if not candidate.concept.definition:
        is_only_sense = "" not in file_definitions and (is_only_new_definition or not candidate.has_approved_form())
        return candidate if candidate.count_matching_languages(row) or is_only_sense else None
    # The previous definition is this file's if the merge base has it, or if a file with this name gave one.
    is_edit = candidate.base or any(key == "definition" for key, _ in candidate.history.own_values)
    is_only_choice = is_only_new_definition and len(unassigned_candidates) == 1
    if not (candidate.count_matching_languages(row) or (is_edit and is_only_choice)):
        return None
    candidate.target.in_doubt = True
    return candidate
