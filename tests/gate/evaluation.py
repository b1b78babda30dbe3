"""Replays a labelled recording through the gate, and counts false accepts and false rejects."""

import csv
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from termgate.gate.active_translations import get_active_translations
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.languages.normalization import clean_text
from termgate.model import Glossary, JudgeVerdict
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages.context import GENERATOR_ROLES
from termgate.providers.base import BackTranslationQuery, GenerationQuery, Judge, JudgeQuery, PromptConcept
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.settings import Policy, Settings
from termgate.workspace import Workspace

HARD_TERMS = Path(__file__).parent / "recordings" / "hard-terms"
SURVIVORS = HARD_TERMS.with_name("survivors")
ERROR_RATES, SEEDS = (0.02, 0.10), range(5)

SlotKey = tuple[str, str, str]
"""A term, its definition and a language."""
ActiveTranslations = dict[SlotKey, list[str]]
"""The active translations of each slot."""


class LabeledSlotCandidates(NamedTuple):
    """The generators' candidates for one slot, with labels."""

    correctness: dict[str, bool]
    agreed: bool
    round_trip_matches: list[str]
    """The candidates whose back-translation equals the source term."""
    approved: dict[str, bool]
    """The recorded judge's verdicts."""


class GateErrorCounts(NamedTuple):
    slots: int
    false_accepts: float
    """Slots with an incorrect preferred or admitted translation."""
    false_rejects: float
    """Slots for which a correct candidate was generated but none is active."""


def should_invert_verdict(term: str, language: str, form: str, rate: float, seed: int) -> bool:
    return random.Random(f"{seed} {term} {language} {form}").random() < rate


class FaultInjectingRecording(ReplayServiceFactory):
    def __init__(self, directory: Path, rate: float, seed: int) -> None:
        super().__init__(directory)
        self.rate, self.seed = rate, seed

    def create_judge(self, glossary: Glossary) -> Judge | None:
        def find_verdict(question: JudgeQuery) -> JudgeVerdict | None:
            verdict = recorded_judge.send_request([question]).answers.get(0) if recorded_judge else None
            if verdict and should_invert_verdict(
                question.subject.term, question.language, question.form, self.rate, self.seed
            ):
                return JudgeVerdict(not verdict.accept)
            return verdict

        recorded_judge = super().create_judge(glossary)
        return recorded_judge and replace(recorded_judge, find_answer=find_verdict)  # type: ignore[type-var]


class GateEvaluation:
    def __init__(self, directory: Path) -> None:
        self.directory, self.recording = directory, ReplayServiceFactory(directory)
        if not self.recording.has_role("judge"):
            sys.exit(f"{directory} has no verdicts.tsv, so there is no judge to replay.")
        with (directory / "terms.csv").open(encoding="utf-8-sig", newline="") as file:
            self.source = self.recording.manifest.source or next(csv.reader(file))[0]
        self.slot_candidates = dict(self._iter_slot_candidates())

    def _create_fill_job(self, policy: Policy) -> FillOperation:
        request = RunRequest(languages=self.recording.languages, policy=policy)
        workspace = Workspace(":memory:", settings=Settings())
        job = FillOperation(
            workspace, self.directory / "terms.csv", request, source=self.source, recording=self.directory
        )
        job.add_terms()
        return job

    def _load_ground_truth(self) -> dict[tuple[str, ...], bool]:
        if not (path := self.directory / "cases.tsv").exists():
            return {}
        with path.open(encoding="utf-8-sig", newline="") as file:
            return {
                (row["term"], row["definition"], row["language"], clean_text(row[generator])): row[f"{generator}_right"]
                == "yes"
                for row in csv.DictReader(file, delimiter="\t")
                for generator in "ab"
            }

    def _iter_slot_candidates(self) -> Iterator[tuple[SlotKey, LabeledSlotCandidates]]:
        termbase, recording, ground_truth = (
            self._create_fill_job("strict").termbase,
            self.recording,
            self._load_ground_truth(),
        )
        generators = [recording.create_generator(role, termbase.glossary) for role in GENERATOR_ROLES]
        back_translator, judge = (
            recording.create_back_translator(termbase.glossary),
            recording.create_judge(termbase.glossary),
        )
        assert judge is not None
        for concept in termbase:
            subject = PromptConcept(concept.id, concept.term, concept.definition)
            for language in termbase.glossary.languages:
                slot_key, constraints = (
                    (concept.term, concept.definition, language),
                    TranslationConstraints(concept.names, self.source, language),
                )
                replies = [generator.send_request([GenerationQuery(subject, language)]) for generator in generators]
                forms = [
                    clean_text(answer.text) for reply in replies for answer in reply.answers.values() if answer.text
                ]
                verdicts = judge.send_request([JudgeQuery(subject, language, form) for form in forms]).answers
                approved = {forms[index]: verdict.accept for index, verdict in verdicts.items()}
                back_translations = back_translator.send_request(
                    [BackTranslationQuery(form, language) for form in forms]
                ).answers
                round_trip_matches = [
                    forms[index] for index, back in back_translations.items() if constraints.is_source_term(back)
                ]
                if correctness := approved | {
                    form: ground_truth[*slot_key, form] for form in forms if (*slot_key, form) in ground_truth
                }:
                    yield (
                        slot_key,
                        LabeledSlotCandidates(
                            correctness, len(forms) == 2 and forms[0] == forms[1], round_trip_matches, approved
                        ),
                    )

    def run_policy(self, policy: Policy, rate: float = 0, seed: int = 0) -> ActiveTranslations:
        job = self._create_fill_job(policy)
        job.context.providers = FaultInjectingRecording(self.directory, rate, seed)
        job.run_fill()
        return {
            (concept.term, concept.definition, language): [
                form.text for form in get_active_translations(concept, language).allowed_forms
            ]
            for concept in job.termbase
            for language in concept.slots
        }

    def apply_rule(self, rule: Callable[[LabeledSlotCandidates], Iterable[str]]) -> ActiveTranslations:
        return {slot_key: list(rule(candidates)) for slot_key, candidates in self.slot_candidates.items()}

    def apply_judge_only(self, rate: float, seed: int) -> ActiveTranslations:
        return {
            (term, definition, language): [
                form
                for form, is_approved in candidates.approved.items()
                if is_approved != should_invert_verdict(term, language, form, rate, seed)
            ]
            for (term, definition, language), candidates in self.slot_candidates.items()
        }

    def count_errors(self, *outcomes: ActiveTranslations, has_incorrect_candidate: bool) -> GateErrorCounts:
        """Average the error counts over `outcomes`. `has_incorrect_candidate` selects the slots with an incorrect
        candidate, or those without.
        """
        selected_slots = {
            slot_key: candidates
            for slot_key, candidates in self.slot_candidates.items()
            if all(candidates.correctness.values()) != has_incorrect_candidate
        }

        def count_outcome_errors(outcome: ActiveTranslations) -> tuple[int, int]:
            false_accepts = false_rejects = 0
            for slot_key, candidates in selected_slots.items():
                correctness_flags = [candidates.correctness.get(form, False) for form in outcome[slot_key]]
                false_accepts += not all(correctness_flags)
                false_rejects += any(candidates.correctness.values()) and not any(correctness_flags)
            return false_accepts, false_rejects

        wrong, lost = zip(*map(count_outcome_errors, outcomes), strict=True)
        return GateErrorCounts(len(selected_slots), fmean(wrong), fmean(lost))

    def iter_check_outcomes(self) -> Iterator[tuple[str, list[ActiveTranslations]]]:
        yield (
            "agreement alone",
            [self.apply_rule(lambda candidates: candidates.correctness if candidates.agreed else ())],
        )
        yield "round trip alone", [self.apply_rule(lambda candidates: candidates.round_trip_matches)]
        yield (
            "agreement and round trip",
            [self.apply_rule(lambda candidates: candidates.round_trip_matches if candidates.agreed else ())],
        )
        if self.recording.has_role("embedder"):
            yield "published, judge as recorded", [self.run_policy("published")]
        yield "strict, judge as recorded", [self.run_policy("strict")]
        for rate in ERROR_RATES:
            yield f"judge alone, erring on {rate:.0%}", [self.apply_judge_only(rate, seed) for seed in SEEDS]
            yield f"strict, judge erring on {rate:.0%}", [self.run_policy("strict", rate, seed) for seed in SEEDS]
