"""One retirement batch: open the slots, regenerate them, and remove the replaced translations."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from termgate.model import Concept, DecisionRecord
from termgate.operations.origin_replacement import ConceptProgress, OriginReplacement
from termgate.operations.origin_scan import UnreplacedSlot, build_unreplaced_slot
from termgate.operations.retirement_journal import RetirementJournal
from termgate.pipeline.fill import execute_run
from termgate.pipeline.run_records import RunRequest
from termgate.providers.base import ServiceFactory
from termgate.termbase.changesets import ChangesetRecorder
from termgate.workspace import Workspace

LanguagesByConcept = Mapping[str, list[str]]
"""Languages by concept id."""


class RetirementInterruptedError(Exception):
    """The retirement stopped before completion and can be resumed."""

    def __init__(self, outcome: str, message: str) -> None:
        self.outcome, self.message = outcome, message


@dataclass
class SlotRegenerator:
    workspace: Workspace
    termbase: ChangesetRecorder
    journal: RetirementJournal
    swap: OriginReplacement
    providers: ServiceFactory | None
    """None when a stack's workers use their own providers."""
    budget: float
    """The total for all runs."""
    cost: float = 0
    unconfirmed: float = 0
    removed_count: int = 0
    dropped_slots: list[UnreplacedSlot] = field(default_factory=list)

    def generate_run_prefix(self) -> str:
        return f"{self.termbase.writer.changeset.run_prefix}-{os.urandom(3).hex()}"

    def open_slots(self, ids: Iterable[str]) -> tuple[dict[str, Concept], dict[str, ConceptProgress]]:
        self.journal.update_state()
        progress = self.journal.update_progress(self.termbase.get_concepts(ids), self.swap.update_progress)
        self.termbase.writer.add_concept_ids(progress)  # A run may write to a concept that needs no change here.
        return self.termbase.edit_concepts(progress, self.swap.open_slots, actor=self.workspace.actor), progress

    def regenerate_slots(self, slots: LanguagesByConcept, prefix: str) -> None:
        """Start one run per group of languages with the same concepts, since a run fills their cross product."""
        by_language: defaultdict[str, list[str]] = defaultdict(list)
        for key, languages in slots.items():
            for language in languages:
                by_language[language].append(key)
        runs: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for language, keys in by_language.items():
            runs[tuple(keys)].append(language)
        leased_count = 0
        for ids, languages in runs.items():
            remaining_budget = max(0.0, self.budget - self.cost - self.unconfirmed)
            request = RunRequest(
                id=f"{prefix}-{os.urandom(3).hex()}", languages=languages, concepts=list(ids), budget=remaining_budget
            )
            report = execute_run(self.workspace, self.termbase.writer.termbase, request, providers=self.providers)
            self.cost, self.unconfirmed = self.cost + report.cost, self.unconfirmed + report.unconfirmed
            if report.outcome == "budget":
                raise RetirementInterruptedError(
                    "budget", f"The budget of ${self.budget:g} does not cover the next request."
                )
            if report.outcome != "complete":
                raise RetirementInterruptedError(report.outcome, report.message)
            leased_count += report.held
        if leased_count:
            raise RetirementInterruptedError(
                "held", f"Another run is working on {leased_count:,} of the slots. Wait for it to end."
            )

    def process_batch(self, ids: Iterable[str], *, drop: bool) -> None:
        concepts, progress = self.open_slots(ids)
        slots = {
            key: pending_languages
            for key, concept in concepts.items()
            if (pending_languages := self.swap.list_pending_languages(concept, progress[key]))
        }
        try:
            self.regenerate_slots(slots, self.generate_run_prefix())
        except RetirementInterruptedError:
            self._remove_replaced_forms(progress, drop=False)
            raise

        def find_unanswered_languages(concept: Concept) -> list[str]:
            # A slot modified or leased during the run had its answer discarded, so it is retried.
            unleased_languages = [language for language in slots[concept.id] if language not in concept.leases]
            return [
                tag
                for tag in unleased_languages
                if concept.slots[tag].version == concepts[concept.id].slots[tag].version
            ]

        def add_unanswered(concept: Concept, record: ConceptProgress | None) -> ConceptProgress:
            record = record or progress[concept.id]
            record.unanswered = list(dict.fromkeys(record.unanswered + find_unanswered_languages(concept)))
            return record

        progress |= self.journal.update_progress(
            {key: c for key, c in self.termbase.get_concepts(slots).items() if find_unanswered_languages(c)},
            add_unanswered,
        )
        self._remove_replaced_forms(progress, drop=drop)

    def _remove_replaced_forms(self, progress: dict[str, ConceptProgress], *, drop: bool) -> None:
        # Keyed by concept id, because the edit callback is retried after a write conflict.
        removed_counts: dict[str, int] = {}
        dropped_slots: dict[str, list[UnreplacedSlot]] = {}

        def remove_forms(concept: Concept) -> list[DecisionRecord]:
            unreplaced_slots = (
                [
                    build_unreplaced_slot(concept, language, self.swap)
                    for language in self.swap.list_unreplaced_languages(concept)
                ]
                if drop
                else []
            )
            decisions = list(self.swap.remove_replaced_forms(concept, progress[concept.id], drop=drop))
            removed_counts[concept.id] = sum(len(decision.forms) for decision in decisions)
            dropped_slots[concept.id] = [
                slot for slot in unreplaced_slots if any(d.language == slot.language for d in decisions)
            ]
            return decisions

        self.journal.update_state()
        for key in self.termbase.edit_concepts(progress, remove_forms, actor=self.workspace.actor):
            self.removed_count += removed_counts[key]
            self.dropped_slots += dropped_slots[key]
