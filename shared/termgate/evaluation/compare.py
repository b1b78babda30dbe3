"""Blind comparison: regenerate a sample of reference translations and have judges evaluate the conflicts."""

import random
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import batched
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.evaluation import comparison_report, judge_panel, reference_data
from termgate.evaluation.comparison_report import (
    ComparisonConflict,
    ComparisonReport,
    ComparisonScore,
    ComparisonSide,
    ComparisonSignature,
    SlotOutcome,
    UnfilledSlot,
    compute_comparison_score,
)
from termgate.evaluation.judge_prompt import PairwiseQuestion
from termgate.evaluation.language_verdicts import build_language_verdict
from termgate.evaluation.sample_staging import stage_sample
from termgate.evaluation.temporary_termbase import DEFAULT_CACHE_PATH, open_temporary_termbase
from termgate.gate.active_translations import get_active_translations
from termgate.languages.normalization import is_same_form
from termgate.model import CONSENSUS, Concept, Slot
from termgate.pipeline import local_runner
from termgate.pipeline.fill import CostEstimate, create_providers
from termgate.pipeline.run_records import ReportCallback, RunReport, RunRequest
from termgate.pipeline.stages import PipelineContext, case_builder
from termgate.pipeline.stages.context import GENERATOR_ROLES, MODEL_ROLES
from termgate.pipeline.stages.cost_estimation import estimate_cost_by_role
from termgate.pipeline.stages.start import validate_run_request
from termgate.providers.base import JudgeQuery, PromptConcept, ServiceFactory
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.settings import PUBLISHED_THRESHOLDS, Policy
from termgate.termbase.index import compute_digest
from termgate.workspace import Workspace

DEFAULT_SAMPLE_SIZE = 100
EXPECTED_CONFLICT_RATE = 0.5


class Compare:
    """A blind comparison. The constructor validates the reference, models, judges and keys. No request is sent until
    `run`.

    The reference is a `file`, an `origin` in the store, or that origin's translations in the file. `judges` is two
    services, True for those in the settings, or False for none. A recording has no judges by default, so it sends no
    requests.
    """

    def __init__(
        self,
        workspace: Workspace,
        file: str | Path | None = None,
        *,
        origin: str | None = None,
        source: str | None = None,
        targets: Sequence[str] = (),
        sample: int = DEFAULT_SAMPLE_SIZE,
        seed: int = 0,
        policy: Policy | None = None,
        budget: float | None = None,
        recording: str | Path | None = None,
        providers: ServiceFactory | None = None,
        judges: tuple[judge_panel.PairJudge, judge_panel.PairJudge] | bool | None = None,
        answers: str | Path | None = DEFAULT_CACHE_PATH,
        dry_run: bool = False,
    ) -> None:
        if sample < 1:
            raise InputError("The sample must be at least one term a language.")
        origin = origin and origin.casefold()
        if file is not None:
            self.reference = reference_data.load_reference_file(
                workspace, file, source, targets, is_included=lambda f: origin in (None, f.origin)
            )
        elif origin:
            name = f"the origin “{origin}”"
            self.reference = reference_data.load_reference_origin(
                workspace, name, lambda form: form.origin == origin, source, targets
            )
        else:
            raise InputError("Name the reference: a file, or --origin NAME for translations in the glossary.")
        self.sample_size, self.seed, self.settings = sample, seed, workspace.run_settings
        self.policy: Policy = policy or self.settings.run.policy
        self.request = RunRequest(languages=self.reference.languages, policy=self.policy, budget=budget)
        self.providers = providers or create_providers(workspace, recording)
        self.is_replay = isinstance(self.providers, ReplayServiceFactory)
        validate_run_request(
            PipelineContext(self.reference.termbase, self.providers, self.settings),
            self.request,
            check_keys=not dry_run,
        )
        self.models = {
            str(role): self.providers.get_model_name(role) for role in MODEL_ROLES if self.providers.has_role(role)
        }
        if judges is True or (judges is None and not self.is_replay):
            settings = workspace.settings if workspace.settings.compare else self.settings
            judges = judge_panel.create_judges(settings, self.reference.termbase.glossary, keys=not dry_run)
        self.judge_panel = judge_panel.build_judge_panel(judges, self.models) if judges else {}
        self.answers = None if self.is_replay and not self.judge_panel else answers
        self.samples = {
            language: self.reference.sample_entries(language, sample, seed) for language in self.reference.languages
        }
        self.slot_count = sum(map(len, self.samples.values()))
        self._staged = {concept.id: concept for concept in stage_sample(self.reference, self.samples, origin)}

    @contextmanager
    def _open_context(self, answers: str | Path | None) -> Iterator[PipelineContext]:
        def copy_staged_concept(concept: Concept) -> None:
            staged = msgspec.json.decode(msgspec.json.encode(self._staged[concept.id]), type=Concept)
            for name in Concept.__struct_fields__:
                setattr(concept, name, getattr(staged, name))

        with open_temporary_termbase(self.reference.termbase.glossary, answers) as termbase:
            termbase.edit_concepts(self._staged, copy_staged_concept, create=True)
            yield PipelineContext(termbase, self.providers, self.settings)

    def estimate_cost(self) -> CostEstimate:
        """Estimate the cost, assuming that half the slots conflict and ignoring cached responses."""
        costs: dict[str, float] = {}
        open_slots = [
            (concept, languages)
            for concept in self._staged.values()
            if (languages := [tag for tag, slot in concept.slots.items() if slot.state == "open"])
        ]
        size, pairs = self.settings.run.batch_size, []
        with self._open_context(None) as context:
            for batch in batched(open_slots, size, strict=False):
                planned_cases = case_builder.build_cases(context.termbase, batch)
                pairs += [
                    PairwiseQuestion(c.subject, c.language, c.subject.term, c.subject.term) for c in planned_cases
                ]
                for role, cost in estimate_cost_by_role(context, planned_cases, self.policy).items():
                    costs[role] = costs.get(role, 0) + cost
        pairs = pairs[: round(len(pairs) * EXPECTED_CONFLICT_RATE)]
        for name, judge in self.judge_panel.items():
            costs[f"compare.{name}"] = 2 * sum(
                judge.estimate_cost([pairs[index] for index in batch]) for batch in judge.partition_questions(pairs)
            )
        budget = self.settings.run.budget if self.request.budget is None else self.request.budget
        slots = {language: len(sample) for language, sample in self.samples.items()}
        return CostEstimate(slots, sum(costs.values()), costs, budget)

    def run(
        self, on_progress: ReportCallback | None = None, on_judging: Callable[[int], None] | None = None
    ) -> ComparisonReport:
        """Run the comparison. Generation and judging share one budget. An interrupted run reports partial results."""
        with self._open_context(self.answers) as context:
            context.split_requests = False  # A sample represents a whole glossary, so it uses full batches.
            report = local_runner.run_locally(context, self.request, on_progress)
            concepts = context.termbase.get_concepts(self._staged)
            outcome_counts, conflicts, unfilled = self._classify_slots(concepts)
            subjects = {
                c.id: PromptConcept(c.id, c.term, c.definition, c.names[1:], c.category) for c in concepts.values()
            }
            if self.judge_panel and conflicts:
                if on_judging and not context.limits.cancelled.is_set():
                    on_judging(len(conflicts))
                shuffled = random.Random(self.seed).sample(conflicts, len(conflicts))
                judge_panel.collect_votes(context, report.run, self.judge_panel, shuffled, subjects)
            elif self.is_replay:
                _attach_recorded_verdicts(context, conflicts, subjects)
            ledger = context.get_budget(report.run).read_ledger()
            if context.limits.cancelled.is_set():
                report.outcome, report.message = "interrupted", "Interrupted."
            elif ledger.trouble:
                report.outcome, report.message = ledger.trouble, ledger.message
            total, languages = self._compute_scores(outcome_counts, conflicts)
            return ComparisonReport(
                rival=self.reference.name,
                source=context.termbase.glossary.source,
                outcome=report.outcome,
                message=report.message,
                verdicts={
                    tag: build_language_verdict(s.outcome_counts, self.reference.name, len(languages))
                    for tag, s in languages.items()
                },
                total=total,
                languages=languages,
                judges=[
                    comparison_report.measure_position_bias(judge.model, conflicts)
                    for judge in self.judge_panel.values()
                ],
                recorded=comparison_report.count_recorded_verdicts(conflicts),
                conflicts=conflicts,
                unfilled=unfilled,
                cost=ledger.total_cost,
                signature=self._build_signature(context),
                remarks=[*self.reference.remarks, *self._iter_remarks(report, total)],
            )

    def _classify_slots(
        self, concepts: dict[str, Concept]
    ) -> tuple[dict[str, Counter[SlotOutcome]], list[ComparisonConflict], list[UnfilledSlot]]:
        outcome_counts = {language: Counter[SlotOutcome]() for language in self.samples}
        conflicts, unfilled = [], []
        for language, sample in self.samples.items():
            for entry in sorted(sample, key=lambda entry: (entry.concept.term.casefold(), entry.concept.id)):
                concept, reference_texts = concepts[entry.concept.id], entry.get_allowed_translations(language)
                slot, consensus_texts = (
                    concept.slots[language],
                    [form.text for form in get_active_translations(concept, language).allowed_forms],
                )
                slot_outcome = (
                    _classify_agreement(consensus_texts, reference_texts, language)
                    if consensus_texts
                    else _classify_unfilled_slot(slot)
                )
                outcome_counts[language][slot_outcome] += 1
                if not consensus_texts:
                    unfilled.append(
                        UnfilledSlot(concept.term, language, reference_texts[0], slot_outcome, slot.reason or "")
                    )
                elif slot_outcome == "conflict":
                    order_bit = (
                        int(compute_digest("order", str(self.seed), language, concept.term, concept.definition), 16) % 2
                    )
                    first: ComparisonSide = "consensus" if order_bit else "rival"
                    conflicts.append(
                        ComparisonConflict(
                            concept.id,
                            concept.term,
                            concept.definition,
                            language,
                            consensus_texts[0],
                            reference_texts[0],
                            first,
                        )
                    )
        return outcome_counts, conflicts, unfilled

    def _compute_scores(
        self, outcome_counts: dict[str, Counter[SlotOutcome]], conflicts: list[ComparisonConflict]
    ) -> tuple[ComparisonScore, dict[str, ComparisonScore]]:
        ids = {entry.concept.id for entry in self.reference.entries if not entry.concept.do_not_translate}
        consensus_counts = Counter[str]()
        for concept in (concept for concept in self.reference.termbase if not concept.do_not_translate):
            ids.add(concept.id)
            for tag in outcome_counts.keys() & concept.slots.keys():
                consensus_counts[tag] += any(form.origin == CONSENSUS for form in concept.slots[tag].forms)
        reference_counts = Counter(
            {
                tag: sum(bool(entry.get_allowed_translations(tag)) for entry in self.reference.entries)
                for tag in outcome_counts
            }
        )
        languages = {
            tag: compute_comparison_score(
                outcome_counts[tag],
                [c for c in conflicts if c.language == tag],
                reference_counts[tag],
                consensus_counts[tag],
                len(ids),
            )
            for tag in outcome_counts
        }
        total = sum(outcome_counts.values(), Counter[SlotOutcome]())
        return compute_comparison_score(
            total, conflicts, reference_counts.total(), consensus_counts.total(), len(ids) * len(outcome_counts)
        ), languages

    def _build_signature(self, context: PipelineContext) -> ComparisonSignature:
        judges = {f"compare.{name}": judge for name, judge in self.judge_panel.items()}
        prompts: dict[str, str] = {role: context.get_generator(role).prompt_version for role in GENERATOR_ROLES}
        prompts["back_translator"] = context.back_translator.prompt_version
        prompts["judge"] = context.judge_service.prompt_version if context.judge_service else ""
        prompts |= {role: judge.prompt_version for role, judge in judges.items()}
        embedder, fallback = (
            self.providers.get_model_name("embedder"),
            PUBLISHED_THRESHOLDS if self.policy == "published" else None,
        )
        return ComparisonSignature(
            termgate=version("termgate"),
            unicode=unicodedata.unidata_version,
            policy=self.policy,
            batch_size=self.settings.run.batch_size,
            models=self.models | {role: judge.model for role, judge in judges.items()},
            prompts={role: prompt for role, prompt in prompts.items() if prompt},
            thresholds={tag: self.settings.get_thresholds(embedder, tag) or fallback for tag in self.samples},
            sample=self.sample_size,
            seed=self.seed,
        )

    def _iter_remarks(self, report: RunReport, total: ComparisonScore) -> Iterator[str]:
        if self.is_replay:
            yield "The consensus was replayed from a recording: the figures describe that recording's models."
        if self.is_replay and not self.judge_panel and total.slots["conflict"]:
            yield "A recording holds no blind A/B votes. Set two judges under [compare] and pass --judges to get them."
        if unanswered_count := total.slots["unanswered"]:
            reason = (
                "the recording lacks their rows"
                if self.is_replay and report.outcome == "complete"
                else "no answer came"
            )
            yield f"Sampled slots left out of every rate, because {reason}: {unanswered_count:,}."


def _classify_agreement(consensus_texts: Sequence[str], reference_texts: Sequence[str], language: str) -> SlotOutcome:
    if is_same_form(consensus_texts[0], reference_texts[0], language):
        return "same"
    pairs = [
        *((consensus_texts[0], form) for form in reference_texts),
        *((form, reference_texts[0]) for form in consensus_texts),
    ]
    return "synonym" if any(is_same_form(left, right, language) for left, right in pairs) else "conflict"


def _classify_unfilled_slot(slot: Slot) -> SlotOutcome:
    return "waiting" if slot.state == "review" else "dropped" if slot.attempts else "unanswered"


def _attach_recorded_verdicts(
    context: PipelineContext, conflicts: list[ComparisonConflict], subjects: dict[str, PromptConcept]
) -> None:
    sides: tuple[ComparisonSide, ComparisonSide] = ("consensus", "rival")
    for side in sides:
        questions = [JudgeQuery(subjects[c.concept], c.language, getattr(c, side)) for c in conflicts]
        for index, recorded_verdict in (
            context.judge_service.send_request(questions).answers.items() if context.judge_service else ()
        ):
            conflicts[index].recorded[side] = recorded_verdict
