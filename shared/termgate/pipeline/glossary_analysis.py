"""Glossary-wide analysis for a run: capitalization conventions, and unchecked or outdated active translations.

A machine translation stores a digest of the approved translations that it depends on. Comparing it with the current
digest detects any change, and causes no request for a change that was reverted.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from zlib import crc32

import msgspec

from termgate.gate import capitalization, slot_transitions
from termgate.gate.active_translations import get_active_translations
from termgate.languages.normalization import make_index_key
from termgate.model import CONSENSUS, Concept, DecisionRecord, Glossary, JsonRecord
from termgate.pipeline import related_concepts
from termgate.termbase import Termbase
from termgate.termbase.views import MIN_CHANGES_TO_SAVE, MaterializedView

_MACHINE, _HUMAN = "m", "p"


class ConceptAnalysisRow(JsonRecord, array_like=True):
    """A summary of a concept's active translations. Values are space-separated strings, since most concepts have
    identical ones.
    """

    names: list[str]
    approved: int
    """A checksum of its terms and approved translations, or 0 if it has none."""
    bases: str
    """`de:BASIS` for each language that has an active machine translation."""
    marks: str
    """`de:m` (machine) or `de:p` (human) for each unchecked translation; `de:aA` for the initial letter case of the
    term and of its approved translation.
    """


class _VerifiedChecksums(JsonRecord):
    """Checksums of machine translations verified as current. They are valid while the approved translations are
    unchanged.
    """

    approved: str = ""
    rows: set[int] = set()


class UncheckedCounts(msgspec.Struct):
    """Counts of active translations that have no judge verdict."""

    machine: int = 0
    approved: int = 0


def _build_analysis_row(concept: Concept) -> ConceptAnalysisRow:
    bases, flags, approved = [], [], list[str]()
    names = concept.names
    initial = "aA"[names[0][0].isupper()]
    for language, slot in concept.slots.items():
        if not (slot.forms or concept.do_not_translate) or not (
            preferred := get_active_translations(concept, language).preferred
        ):
            continue
        if not preferred.checked or len(slot.forms) > 1:
            for form in slot_transitions.get_auditable_forms(concept, language):
                flags.append(f"{language}:{_HUMAN if form.is_approved else _MACHINE}")
        if preferred.is_approved:
            approved += (language, preferred.text, preferred.origin, "stale" * preferred.stale)
            if (capital := capitalization.has_initial_capital(preferred.text, concept, language)) is not None:
                flags.append(f"{language}:{initial}{'aA'[capital]}")
        elif preferred.origin == CONSENSUS and not preferred.stale:
            bases.append(f"{language}:{preferred.basis}")
    checksum = crc32("\n".join(names + approved).encode()) + 1 if approved else 0
    return ConceptAnalysisRow(names, checksum, " ".join(bases), " ".join(flags))


def _compute_row_checksum(key: str, row: ConceptAnalysisRow) -> int:
    return crc32(key.encode()) << 31 ^ crc32(row.bases.encode())


class GlossaryAnalysis:
    def __init__(self, termbase: Termbase, *, save: bool = True) -> None:
        self.termbase, self._save = termbase, save
        self.rows = (
            MaterializedView(termbase, "standings", ConceptAnalysisRow, _build_analysis_row)
            .get_shared_instance()
            .load_rows(save=save)
        )
        self._flag_counts: Counter[str] = Counter()
        self._flag_set_counts = Counter(row.marks for row in self.rows.values())
        for flags, count in self._flag_set_counts.items():
            for flag in flags.split():
                self._flag_counts[flag] += count

    def count_unchecked(self, language: str) -> UncheckedCounts:
        return UncheckedCounts(self._flag_counts[f"{language}:{_MACHINE}"], self._flag_counts[f"{language}:{_HUMAN}"])

    def list_auditable_concepts(self, languages: Sequence[str], *, recheck: bool) -> list[str]:
        """Return concept ids, those with unchecked machine translations first in case the budget is exhausted."""

        def select_by_origin(origin_flag: str) -> list[str]:
            target_flags = {f"{language}:{origin_flag}" for language in languages}
            matching_flag_sets = {
                flags for flags in self._flag_set_counts if not target_flags.isdisjoint(flags.split())
            }
            return sorted(key for key, row in self.rows.items() if row.marks in matching_flag_sets)

        return list(
            dict.fromkeys(
                [*select_by_origin(_MACHINE), *select_by_origin(_HUMAN), *(sorted(self.rows) if recheck else ())]
            )
        )

    def detect_capitalization(self) -> dict[str, capitalization.CapitalizationConvention]:
        def get_case_counts(language: str, initial: str) -> tuple[int, int]:
            return self._flag_counts[f"{language}:{initial}A"], self._flag_counts[f"{language}:{initial}a"]

        conventions = {
            tag: capitalization.infer_convention(get_case_counts(tag, "a"), get_case_counts(tag, "A"))
            for tag in self.termbase.glossary.languages
        }
        return {tag: convention for tag, convention in conventions.items() if convention}

    def find_outdated_translations(self, languages: Sequence[str]) -> dict[str, dict[str, str]]:
        """Return, by concept id and language, the `basis` of each machine translation whose approved dependencies have
        changed.
        """
        glossary, store = self.termbase.glossary, self.termbase.store
        name = f"cache/{glossary.name}/verified"
        state = f"{sum(row.approved for row in self.rows.values())} {sorted(languages)} {glossary.retired}"
        saved = (
            msgspec.msgpack.decode(blob, type=_VerifiedChecksums)
            if (blob := store.read_blob(name))
            else _VerifiedChecksums()
        )
        verified_checksums = saved.rows if saved.approved == state else set()
        checksums = {key: _compute_row_checksum(key, row) for key, row in self.rows.items() if row.bases}
        unverified_rows = {
            key: self.rows[key] for key, checksum in checksums.items() if checksum not in verified_checksums
        }
        outdated_bases = self._find_outdated_rows(unverified_rows, languages)
        if self._save and len(unverified_rows) >= MIN_CHANGES_TO_SAVE:
            verified = _VerifiedChecksums(
                state, {checksum for key, checksum in checksums.items() if key not in outdated_bases}
            )
            store.write_blob(name, msgspec.msgpack.encode(verified))
        return outdated_bases

    def _find_outdated_rows(
        self, candidate_rows: dict[str, ConceptAnalysisRow], languages: Sequence[str]
    ) -> dict[str, dict[str, str]]:
        glossary = self.termbase.glossary
        terms = {key: row.names[0] for key, row in candidate_rows.items()}
        if len(candidate_rows) * 20 < len(self.rows):
            bases = related_concepts.find_component_concepts(self.termbase, terms)
        else:  # For this many rows, listing the approved terms is faster than looking up every subphrase.
            rows = (row for row in self.rows.values() if row.approved)
            approved = {make_index_key(name, glossary.source) for row in rows for name in row.names}
            bases = related_concepts.find_component_concepts(
                self.termbase, terms if approved else {}, lambda part: make_index_key(part, glossary.source) in approved
            )
        empty_bases = {
            cells
            for cells in {row.bases for row in candidate_rows.values()}
            if all(c[-1] == ":" for c in cells.split())
        }
        outdated_bases: dict[str, dict[str, str]] = {}
        for key, row in candidate_rows.items():
            others = bases.get(key, ())
            for cell in row.bases.split() if others or row.bases not in empty_bases else ():
                tag, _, basis = cell.partition(":")
                if tag in languages and basis != related_concepts.hash_related_translations(
                    related_concepts.get_related_translations(others, tag, glossary.retired)
                ):
                    outdated_bases.setdefault(key, {})[tag] = basis
        return outdated_bases


def prepare_glossary(termbase: Termbase, languages: Sequence[str], *, reopen: bool, actor: str) -> list[str]:
    """Before a run, store the capitalization conventions and reopen outdated slots. Return the ids of the edited
    concepts.
    """
    analysis = GlossaryAnalysis(termbase)
    if (conventions := analysis.detect_capitalization()) != termbase.glossary.capitals:

        def store_conventions(glossary: Glossary) -> None:
            glossary.capitals = conventions

        termbase.update_glossary(store_conventions)
    outdated = analysis.find_outdated_translations(languages) if reopen else {}

    def reopen_outdated_slots(concept: Concept) -> Iterator[DecisionRecord]:
        for language, basis in outdated[concept.id].items():
            preferred = get_active_translations(concept, language).preferred
            if preferred and (preferred.origin, preferred.basis, preferred.stale) == (CONSENSUS, basis, False):
                slot_transitions.mark_slot_stale(concept.slots[language])
                yield DecisionRecord(
                    "recheck", language, [preferred.text], detail="the approved form of a part is new or has changed"
                )

    return list(termbase.edit_concepts(outdated, reopen_outdated_slots, actor=actor))
