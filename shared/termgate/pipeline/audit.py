"""Apply the gate's checks to active translations, locally or on a deployed stack.

An audit generates no translations.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from termgate.gate.slot_transitions import get_auditable_forms
from termgate.model import Concept, Progress, RunOutcome
from termgate.pipeline.fill import CostEstimate, create_providers, execute_run
from termgate.pipeline.glossary_analysis import GlossaryAnalysis
from termgate.pipeline.run_records import MAX_LISTED_ITEMS, RunReport, RunRequest
from termgate.pipeline.stages import PipelineContext, case_builder
from termgate.pipeline.stages.cost_estimation import SAMPLE_BATCH_COUNT, estimate_cost_by_role
from termgate.pipeline.stages.start import validate_run_request
from termgate.providers.base import ServiceFactory
from termgate.termbase.index import compute_digest
from termgate.workspace import Workspace


class AuditReportEntry(msgspec.Struct):
    concept: str
    term: str
    language: str
    form: str
    reason: str


class AuditReport(msgspec.Struct):
    passed: int = 0
    withdrawn: list[AuditReportEntry] = []
    """Machine translations that are no longer active."""
    queued: list[AuditReportEntry] = []
    """Translations that stay active until a reviewer resolves the finding."""
    left: int = 0
    """The number of translations that received no verdict."""
    cost: float = 0
    outcome: RunOutcome = "complete"
    message: str = ""
    notes: list[str] = []


class AuditOperation:
    """An audit of active translations. The constructor validates languages, models and API keys.

    With `recheck`, translations that already have a verdict are checked again.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        targets: Sequence[str] = (),
        recheck: bool = False,
        budget: float | None = None,
        batch_api: bool = False,
        recording: str | Path | None = None,
        providers: ServiceFactory | None = None,
        dry_run: bool = False,
    ) -> None:
        self.workspace, self.termbase, self.recheck = workspace, workspace.open(), recheck
        self.context = PipelineContext(
            self.termbase, providers or create_providers(workspace, recording), workspace.run_settings
        )
        self._is_local = bool(providers or recording or not workspace.stack)
        self.budget = self.context.settings.run.budget if budget is None else budget
        self.request = RunRequest(
            languages=list(targets),
            policy="strict",
            budget=self.budget,
            batch_api=batch_api,
            audit="all" if recheck else "unchecked",
        )
        self.languages = validate_run_request(self.context, self.request, check_keys=self._is_local and not dry_run)
        survey = GlossaryAnalysis(self.termbase, save=not dry_run)
        self._concept_ids = survey.list_auditable_concepts(self.languages, recheck=recheck)
        self._unchecked_counts = Counter({tag: sum(astuple(survey.count_unchecked(tag))) for tag in self.languages})
        scope = compute_digest(self.context.providers.get_model_name("judge"), *sorted(self.languages))
        self._checkpoint_key = f"cache/{self.termbase.glossary.name}/audit/{scope}"
        self._start_time = float((recheck and self.termbase.store.read_blob(self._checkpoint_key)) or time.time())
        """Restored from an interrupted `recheck` audit, so that no verdict is requested twice."""

    def _get_pending_translations(self, concept: Concept) -> dict[str, list[str]]:
        forms = {
            tag: [form.text for form in get_auditable_forms(concept, tag, recheck=self.recheck)]
            for tag in self.languages
        }
        pending = {tag: texts for tag, texts in forms.items() if texts}
        is_done = all(
            concept.slots[tag].tried > self._start_time and not get_auditable_forms(concept, tag) for tag in pending
        )
        return {} if is_done else pending

    def _iter_id_pages(self, size: int) -> Iterator[list[str]]:
        return map(list, batched(self._concept_ids, size, strict=False))

    def estimate_cost(self) -> CostEstimate:
        """Estimate the audit's cost. The result's `slots` counts translations, not slots."""
        counts: Counter[str] = Counter()
        costs: dict[str, float] = {}
        priced_count = 0
        for batch_index, ids in enumerate(self._iter_id_pages(self.context.settings.run.batch_size)):
            if batch_index >= SAMPLE_BATCH_COUNT and priced_count and not self.recheck:
                counts = self._unchecked_counts
                break
            pending = [
                (concept, self._get_pending_translations(concept))
                for concept in self.termbase.get_concepts(ids).values()
            ]
            forms = [
                language
                for _, texts_by_language in pending
                for language, texts in texts_by_language.items()
                for _ in texts
            ]
            counts.update(forms)
            if batch_index < SAMPLE_BATCH_COUNT or not priced_count:
                priced_count += len(forms)
                slots = [(concept, list(texts_by_language)) for concept, texts_by_language in pending]
                batch_cases = case_builder.build_cases(
                    self.termbase, slots, include_related=False, audit=self.request.audit
                )
                for role, cost in estimate_cost_by_role(
                    self.context, batch_cases, "strict", batch_api=self.request.batch_api
                ).items():
                    costs[role] = costs.get(role, 0) + cost
        costs = {role: cost * counts.total() / max(1, priced_count) for role, cost in costs.items()}
        return CostEstimate({tag: counts[tag] for tag in self.languages}, sum(costs.values()), costs, self.budget)

    def run_audit(self, on_progress: Progress | None = None) -> AuditReport:
        """Run the audit. A run accepts at most MAX_LISTED_ITEMS concepts, so a large audit is several runs that share
        the budget.
        """
        report, remaining_budget, completed_count = AuditReport(), self.budget, 0
        if self.recheck:
            self.termbase.store.write_blob(self._checkpoint_key, str(self._start_time).encode())
        for ids in self._iter_id_pages(MAX_LISTED_ITEMS):
            previous_concepts = {
                key: concept
                for key, concept in self.termbase.get_concepts(ids).items()
                if self._get_pending_translations(concept)
            }
            translation_count = sum(
                len(texts)
                for concept in previous_concepts.values()
                for texts in self._get_pending_translations(concept).values()
            )
            report.left += translation_count
            if report.outcome != "complete" or not translation_count:
                continue

            def report_progress(run_report: RunReport, completed_count: int = completed_count) -> None:
                if on_progress:
                    on_progress(completed_count + run_report.total.slot_count, None)

            request = replace(
                self.request,
                concepts=[key for key in ids if key in previous_concepts],
                budget=max(0.0, remaining_budget),
            )
            providers = self.context.providers if self._is_local else None
            run_report = execute_run(
                self.workspace, self.termbase, request, providers=providers, on_progress=report_progress
            )
            remaining_budget, completed_count = (
                remaining_budget - run_report.cost - run_report.unconfirmed,
                completed_count + run_report.total.slot_count,
            )
            report.cost, report.outcome, report.message = (
                report.cost + run_report.cost,
                run_report.outcome,
                run_report.message,
            )
            report.notes += run_report.notes
            if run_report.outcome == "budget":
                report.message = f"The budget of ${self.budget:g} does not cover the next request."
            for key, concept in self.termbase.get_concepts(ids).items():
                if key in previous_concepts and concept.log != previous_concepts[key].log:
                    self._add_verdicts_to_report(report, previous_concepts[key], concept, run_report.run)
        if self.recheck and (report.outcome == "complete" or not report.left):
            self.termbase.store.delete_blobs([self._checkpoint_key])
        for objections in (report.withdrawn, report.queued):
            objections.sort(key=lambda objection: (objection.term.casefold(), objection.language))
        return report

    def _add_verdicts_to_report(
        self, report: AuditReport, previous_concept: Concept, concept: Concept, run_id: str
    ) -> None:
        pending = self._get_pending_translations(previous_concept)
        evaluated_texts = {
            tag: texts for tag, texts in pending.items() if concept.slots[tag].tried > previous_concept.slots[tag].tried
        }
        verified_translations = {
            (tag, form.text) for tag in evaluated_texts for form in concept.slots[tag].forms if form.checked
        }
        pass_flags = [(tag, text) in verified_translations for tag, texts in evaluated_texts.items() for text in texts]
        report.passed, report.left = report.passed + sum(pass_flags), report.left - len(pass_flags)
        findings_by_action = {"withdrawn": report.withdrawn, "finding": report.queued}
        for decision in () if all(pass_flags) else self.termbase.list_decisions(concept):
            if decision.who == run_id and decision.action in findings_by_action:
                finding = AuditReportEntry(
                    concept.id, concept.term, decision.language, decision.forms[0], decision.detail
                )
                findings_by_action[decision.action].append(finding)
