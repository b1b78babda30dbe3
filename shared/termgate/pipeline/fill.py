"""Add terms, then make one attempt at every open slot, locally or on a deployed stack."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from termgate.errors import InputError
from termgate.gate import slot_transitions
from termgate.importing.merge_base import IncomingFile
from termgate.importing.planning import plan_import
from termgate.importing.report import ImportSummary
from termgate.model import IMPORTED, Concept, Role, Slot, TermForm
from termgate.pipeline import local_runner
from termgate.pipeline.glossary_analysis import GlossaryAnalysis
from termgate.pipeline.run_records import ReportCallback, RunReport, RunRequest
from termgate.pipeline.stages import PipelineContext, case_builder, leases
from termgate.pipeline.stages.context import MODEL_ROLES
from termgate.pipeline.stages.cost_estimation import estimate_cost_by_role
from termgate.pipeline.stages.start import validate_run_request
from termgate.providers.base import ServiceFactory
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.termbase import Termbase
from termgate.termbase.entries import GlossaryEntry
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.importing.file_import import FileImport

TermsInput = str | Path | Iterable[str] | Mapping[str, str]
"""A file, a list of terms, or terms with their definitions."""


class CostEstimate(msgspec.Struct):
    slots: dict[str, int]
    """The number of slots to attempt, by language."""
    cost: float
    cost_by_role: dict[str, float]
    budget: float


def create_providers(workspace: Workspace, recording: str | Path | None = None) -> ServiceFactory:
    """Return providers that replay `recording`, or else those configured for the deployed stack or in the settings."""
    if recording:
        return ReplayServiceFactory(recording)
    from termgate.providers.service_factory import LiveServiceFactory

    return LiveServiceFactory(workspace.run_settings)


def execute_run(
    workspace: Workspace,
    termbase: Termbase,
    request: RunRequest,
    *,
    providers: ServiceFactory | None = None,
    record: str | Path | None = None,
    on_progress: ReportCallback | None = None,
) -> RunReport:
    """Execute one run: on the deployed stack if there is one and `providers` is None, otherwise locally."""
    if workspace.deployment and providers is None:
        from termgate.pipeline import stack_runner

        return stack_runner.run_on_stack(workspace.deployment, termbase.glossary.name, request, on_progress)
    context = PipelineContext(termbase, providers or create_providers(workspace), workspace.settings)
    if isinstance(context.providers, ReplayServiceFactory):
        # A replay has no network latency, and a concurrency of 1 makes it deterministic.
        context.settings = replace(context.settings, run=replace(context.settings.run, concurrency=1))
    if record is None:
        return local_runner.run_locally(context, request, on_progress)
    from termgate.providers.recordings.recorder import ResponseRecorder

    model_names: dict[Role, str] = {
        role: context.providers.get_model_name(role) for role in MODEL_ROLES if context.providers.has_role(role)
    }
    context.recorder = ResponseRecorder(Path(record))
    context.recorder.prepare_directory(termbase.glossary.source, model_names)
    try:
        return local_runner.run_locally(context, request, on_progress)
    finally:
        context.recorder.save_recording(termbase.glossary.source, model_names)


def _build_entries(terms: Iterable[str] | Mapping[str, str]) -> list[GlossaryEntry]:
    entries = []
    pairs = terms.items() if isinstance(terms, Mapping) else ((term, "") for term in terms)
    for number, (term, text) in enumerate(pairs, 1):
        if not isinstance(term, str) or not isinstance(text or "", str):
            raise InputError(f"Term {number} or its definition is not text: {term!r:.60}, {text!r:.60}.")
        entries.append(GlossaryEntry([TermForm(term, origin=IMPORTED)], text or "", line=number))
    if not entries:
        raise InputError("There are no terms to add.")
    return entries


class FillOperation:
    """A fill. The constructor validates terms, languages, models and API keys.

    Nothing is stored or billed until `add_terms` and `run_fill` are called.
    """

    def __init__(
        self,
        workspace: Workspace,
        terms: TermsInput | None,
        request: RunRequest,
        *,
        source: str | None = None,
        recording: str | Path | None = None,
        record: str | Path | None = None,
        dry_run: bool = False,
        **read_options: Any,
    ) -> None:
        """`read_options` are the file parsing options of `termgate import`."""
        if workspace.stack and (recording or record):
            raise InputError("A stack's workers ask their own models: leave out --recording and --record, or --stack.")
        existing_termbase = workspace.find_termbase()
        if terms is None and existing_termbase is None:
            if workspace.name:
                workspace.open()  # Raises an error that lists the existing glossaries.
            raise InputError("There is no glossary yet: name a file of terms, as in `termgate fill terms.csv`.")
        self.workspace, self.request, self.record = workspace, request, record
        self.termbase = workspace.draft_termbase(source, request.languages)
        self._file_import: FileImport | None = None
        if isinstance(terms, str | Path):
            from termgate.importing import file_import

            source, targets = self.termbase.glossary.source, request.languages
            self._file_import = file_import.FileImport(
                workspace, terms, source=source, targets=targets, for_fill=True, dry_run=dry_run, **read_options
            )
            self.termbase, self._import_plan = self._file_import.termbase, self._file_import.plan
        else:
            entries = [] if terms is None else _build_entries(terms)
            self._import_plan = plan_import(
                self.termbase, entries, IncomingFile("a list of terms", who=workspace.actor)
            )
        self.intake = self._import_plan.summary
        self.remarks = self._file_import.report.remarks if self._file_import else []
        existing_languages = existing_termbase.glossary.languages if existing_termbase else []
        self.new_languages = [tag for tag in self.termbase.glossary.languages if tag not in existing_languages]
        self.context = PipelineContext(self.termbase, create_providers(workspace, recording), workspace.run_settings)
        self.languages = validate_run_request(self.context, request, check_keys=not (dry_run or workspace.stack))

    def estimate_cost(self) -> CostEstimate:
        """Estimate the fill's cost. Cached responses are priced as if they were not cached."""
        settings = self.context.settings.run
        counts: Counter[str] = Counter()
        costs: dict[str, float] = {}
        pending_slots, policy = self._iter_pending_slots(), self.request.policy or settings.policy
        for batch in batched(pending_slots, settings.batch_size, strict=False):
            counts.update(language for _, languages in batch for language in languages)
            batch_cases = case_builder.build_cases(self.termbase, batch, include_related=False, policy=policy)
            for role, cost in estimate_cost_by_role(
                self.context, batch_cases, policy, batch_api=self.request.batch_api
            ).items():
                costs[role] = costs.get(role, 0) + cost
        budget = settings.budget if self.request.budget is None else self.request.budget
        return CostEstimate(
            {language: counts[language] for language in self.languages}, sum(costs.values()), costs, budget
        )

    def _iter_pending_slots(self) -> Iterator[tuple[Concept, list[str]]]:
        has_judge, changed_ids = self.context.providers.has_role("judge"), set(self.intake.concept_ids)
        outdated_slots = GlossaryAnalysis(self.termbase, save=False).find_outdated_translations(self.languages)
        stored_concepts = (other for other in self._iter_open_concepts(outdated_slots) if other.id not in changed_ids)
        for concept in chain(self._import_plan.iter_merged_concepts(), stored_concepts):
            concept.slots = {language: concept.slots.get(language) or Slot() for language in self.languages}
            for language in outdated_slots.get(concept.id, ()):
                slot_transitions.mark_slot_stale(concept.slots[language])
            slot_transitions.reconcile_slots(None, concept)
            if languages := leases.get_pending_languages(
                concept, self.languages, has_judge=has_judge, since=float("inf")
            ):
                yield concept, languages

    def _iter_open_concepts(self, outdated_ids: Iterable[str]) -> Iterator[Concept]:
        """Yield the stored concepts that a run would find: the queued and outdated ones, or all for a new language."""
        termbase = self.termbase
        if not set(self.languages) <= set(termbase.glossary.opened):
            yield from termbase
            return
        concept_ids = set(outdated_ids)
        for queue in ("judge", "open"):
            cursor = ""
            while keys := termbase.store.list_queued_keys(termbase.concepts.collection, queue, after=cursor):
                concept_ids.update(keys)
                cursor = keys[-1]
        for page in batched(sorted(concept_ids), 1_000, strict=False):
            yield from termbase.get_concepts(page).values()

    def add_terms(self) -> ImportSummary:
        if self._file_import:
            self._file_import.apply_import()
            self.termbase = self._file_import.termbase
        else:
            self.termbase = self.workspace.save_termbase(self.termbase)
            self._import_plan.apply_plan(self.termbase)
        del self._import_plan, self._file_import  # Free the memory: the run is long and does not use these.
        return self.intake

    def run_fill(self, on_progress: ReportCallback | None = None) -> RunReport:
        providers = None if self.workspace.stack else self.context.providers
        return execute_run(
            self.workspace,
            self.termbase,
            self.request,
            providers=providers,
            record=self.record,
            on_progress=on_progress,
        )
