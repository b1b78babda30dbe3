"""Resumable replacement of every translation from one origin while the glossary is in use."""

import time
from collections.abc import Callable, Collection
from itertools import batched
from pathlib import Path
from typing import NoReturn

import msgspec

from termgate.errors import InputError
from termgate.evaluation import hit_rate
from termgate.evaluation.hit_rate import ExpectedPair, HitRateRegression, HitRateScore, LookupMiss
from termgate.model import CONSENSUS, IMPORTED, OVERRIDE, Glossary, Progress
from termgate.operations import backup as backups
from termgate.operations import canary
from termgate.operations.origin_replacement import OriginReplacement
from termgate.operations.origin_scan import (
    OriginInventory,
    OriginScan,
    UnreplacedSlot,
    list_origins,
    sample_evenly,
    sample_origin_pairs,
    scan_origin,
    sort_by_term,
)
from termgate.operations.regeneration import RetirementInterruptedError, SlotRegenerator
from termgate.operations.retirement_journal import (
    HitRateBaseline,
    ModelIdentityCheck,
    RetirementJournal,
    RetirementState,
)
from termgate.pipeline.fill import create_providers
from termgate.pipeline.run_records import MAX_LISTED_ITEMS, RunRequest
from termgate.pipeline.stages import PipelineContext, case_builder
from termgate.pipeline.stages.context import MODEL_ROLES
from termgate.pipeline.stages.cost_estimation import estimate_cost_by_role
from termgate.pipeline.stages.start import validate_run_request
from termgate.providers.service_factory import LiveServiceFactory
from termgate.termbase.changesets import ChangesetRecorder
from termgate.termbase.revert import revert_changeset
from termgate.workspace import Workspace

DEFAULT_BATCH_SIZE = 500
DEFAULT_PAUSE_SECONDS = 1.0
CANARY_SIZES = (5, 50)
"""Concept counts. The larger canary runs only if a generator returned no answer in the smaller one."""
MAX_PASSES = 5

_PROTECTED_ORIGIN_ERRORS = {
    OVERRIDE: "Overrides are manual decisions and cannot be retired. Remove one with `termgate override`.",
    CONSENSUS: "`consensus` is what the gate writes, so it cannot be retired. Reject a translation to replace it, "
    "or use `termgate reopen` after a model upgrade.",
}


class RetirementReport(msgspec.Struct):
    origin: str
    found: OriginInventory
    """The origin's inventory at the start of this call."""
    budget: float
    dry_run: bool = False
    resumed: bool = False
    outcome: str = "complete"
    """Otherwise `canary`, `held`, or the outcome of the interrupted run; `message` gives the reason."""
    message: str = ""
    estimate: float | None = None
    """The estimated cost in a dry run, if models are configured."""
    canary: list[ModelIdentityCheck] = []
    backup: str = ""
    removed: int = 0
    """The number of translations that this call removed."""
    cost: float = 0
    kept: list[UnreplacedSlot] = []
    """Slots whose translation from the origin is still active."""
    dropped: list[UnreplacedSlot] = []
    before: dict[str, HitRateScore] = {}
    after: dict[str, HitRateScore] = {}
    fell: list[HitRateRegression] = []
    lost: list[LookupMiss] = []
    """The pairs that caused the regressions in `fell`."""

    @property
    def is_successful(self) -> bool:
        return self.outcome == "complete" and not self.fell


def retire_origin(
    workspace: Workspace,
    origin: str,
    *,
    pairs: str | Path | None = None,
    backup: str | Path | None = None,
    budget: float | None = None,
    recording: str | Path | None = None,
    accept_models: Collection[str] = (),
    drop: bool = False,
    batch: int = DEFAULT_BATCH_SIZE,
    pause: float = DEFAULT_PAUSE_SECONDS,
    dry_run: bool = False,
    on_step: Callable[[str], Progress] = lambda step: lambda done, total: None,
) -> RetirementReport:
    """Mark `origin` retired, run a canary, back up, regenerate and swap in batches, and compare hit rates.

    `batch` is a concept count and `pause` the delay in seconds between batches. `budget` applies to this call.
    `on_step` receives each step's name when it starts and returns its progress callback.
    """
    if not 1 <= batch <= MAX_LISTED_ITEMS or not 0 <= pause <= 3600 or not 0 <= (budget or 0) <= 1e6:
        raise InputError(
            f"A batch is 1 to {MAX_LISTED_ITEMS:,} concepts, a pause 0 to 3,600 seconds, a budget 0 or more."
        )
    origin = origin.casefold()  # Import stores origins casefolded.
    job = _RetirementJob(workspace, origin, recording, budget, drop, on_step)
    user_pairs = hit_rate.read_pairs(job.termbase, pairs) if pairs else None
    if backup:
        backups.validate_backup_destination(Path(backup))
    if dry_run:
        return job.plan_dry_run(user_pairs)
    if job.scan.untried:
        job.validate_models(keys=not workspace.stack)

    baseline = job.mark_origin_retired(user_pairs)
    try:
        job.run_canary(accept_models)
        job.ensure_backup(backup)
        job.replace_all_forms(batch, pause)
    except RetirementInterruptedError as interruption:
        job.result.outcome, job.result.message = interruption.outcome, interruption.message
    job.compare_hit_rates(baseline)
    return job.result


class _RetirementJob:
    def __init__(
        self,
        workspace: Workspace,
        origin: str,
        recording: str | Path | None,
        budget: float | None,
        drop: bool,
        on_step: Callable[[str], Progress],
    ) -> None:
        if origin in _PROTECTED_ORIGIN_ERRORS:
            raise InputError(_PROTECTED_ORIGIN_ERRORS[origin])
        if workspace.stack and recording:
            raise InputError("A stack's workers ask their own models: leave out --recording, or --stack.")
        self.workspace, self.drop, self.on_step = workspace, drop, on_step
        termbase = self.termbase = workspace.open()
        self.journal = RetirementJournal(termbase, origin)
        stored_state = self.journal.load_state()
        if stored_state and stored_state.rolling_back:
            raise InputError(f"The rollback of {origin!r} is unfinished. Run it again first, with --rollback.")
        self.state = stored_state or RetirementState(
            OriginReplacement(origin, origin if IMPORTED in termbase.glossary.retired else IMPORTED)
        )
        self.swap = self.state.swap
        self.scan = self._scan_origin()
        if not (stored_state or self.scan.ids):
            origin_names = ", ".join(list_origins(termbase)) or "none"
            raise InputError(f"No translation has the origin {origin[:80]!r}. The origins are: {origin_names}.")
        self.context = PipelineContext(termbase, create_providers(workspace, recording), workspace.run_settings)
        limit = self.context.settings.run.budget if budget is None else budget
        self.result = RetirementReport(origin, self.scan.holdings, limit, resumed=stored_state is not None)

    def _scan_origin(self) -> OriginScan:
        return scan_origin(self.termbase, self.journal, self.swap, drop=self.drop)

    def _get_baseline(self, user_pairs: list[ExpectedPair] | None) -> HitRateBaseline:
        if self.state.baseline:
            baseline = self.journal.load_baseline(self.state)
            if user_pairs not in (None, baseline.pairs):
                raise InputError("This retirement began with other pairs, and goes on with those: leave out --pairs.")
        else:
            inventory = self.scan.holdings
            slots = inventory.covered + sum(inventory.to_regenerate.values()) + len(self.scan.kept)
            pairs = user_pairs or sample_origin_pairs(self.termbase, self.swap, slots)
            baseline = HitRateBaseline(pairs, hit_rate.measure(self.termbase, pairs), user_pairs is not None)
        self.result.before = baseline.hit_rate.languages
        return baseline

    def validate_models(self, *, keys: bool) -> None:
        validate_run_request(self.context, RunRequest(languages=list(self.result.found.to_regenerate)), check_keys=keys)
        if self.context.settings.run.policy == "strict" and not self.context.providers.has_role("judge"):
            raise InputError("With no judge, no translation is accepted. Add [models.judge], or verdicts to replay.")

    def plan_dry_run(self, user_pairs: list[ExpectedPair] | None) -> RetirementReport:
        result, pending_languages, context = self.result, self.scan.untried, self.context
        result.dry_run, result.kept = True, sort_by_term(self.scan.kept)
        self._get_baseline(user_pairs)
        try:
            if pending_languages:
                self.validate_models(keys=False)
        except InputError as error:
            result.message = str(error)
            return result
        result.estimate = 0
        for ids in batched(pending_languages, context.settings.run.batch_size, strict=False):
            pending_slots = [
                (concept, pending_languages[key]) for key, concept in self.termbase.get_concepts(ids).items()
            ]
            planned_cases = case_builder.build_cases(self.termbase, pending_slots, include_related=False)
            result.estimate += sum(estimate_cost_by_role(context, planned_cases, context.settings.run.policy).values())
        return result

    def mark_origin_retired(self, user_pairs: list[ExpectedPair] | None) -> HitRateBaseline:
        """Mark the origin retired. This comes first, or a job that imports it would restore removed translations."""

        def add_retired_origin(glossary: Glossary) -> None:
            glossary.retired = list(dict.fromkeys([*glossary.retired, self.swap.origin]))

        self.state, changeset = self.journal.begin_retirement(self.swap, self.workspace.actor)
        recorder = ChangesetRecorder(self.termbase, changeset)
        recorder.writer.is_started = True
        providers = None if self.workspace.stack else self.context.providers
        self.regenerator = SlotRegenerator(
            self.workspace, recorder, self.journal, self.swap, providers, self.result.budget
        )
        self.termbase.update_glossary(add_retired_origin)
        self.on_step("Measuring the hit rate")
        baseline = self._get_baseline(user_pairs)
        if not self.state.baseline:
            self.state = self.journal.save_baseline(baseline)
        return baseline

    def _get_expected_models(self) -> dict[str, str]:
        """Return model names by role. For a stack, prefer the local settings: the deployment may be outdated."""
        settings = self.workspace.settings
        providers = LiveServiceFactory(settings) if self.workspace.stack and settings.models else self.context.providers
        return {role: providers.get_model_name(role) for role in MODEL_ROLES if providers.has_role(role)}

    def run_canary(self, accepted_models: Collection[str]) -> None:
        expected_models = self._get_expected_models()
        self.result.canary = self.state.checks
        if not self.state.canary_run and (self.state.models == expected_models or not self.scan.untried):
            return
        self.on_step("Running the canary")
        for size in CANARY_SIZES:
            if self._run_canary_batch(size, expected_models, accepted_models):
                return
        self._fail_canary(
            f"The canary got no answer from {' or '.join(canary.find_unresponsive_generators(self.result.canary))}."
        )

    def _fail_canary(self, reason: str) -> NoReturn:
        state, actor = self.state, self.workspace.actor
        revert_changeset(self.termbase, state.changeset, actor=actor, ids=state.canary, since=state.canary_start)
        self.state = self.journal.update_state(canary={}, canary_run="")
        raise RetirementInterruptedError("canary", f"{reason} The canary's writes were reverted.")

    def _run_canary_batch(self, size: int, expected_models: dict[str, str], accepted_models: Collection[str]) -> bool:
        """Run a canary of `size` concepts. Its slots are journaled first, so it can be reverted after a crash."""
        sampled_slots = {key: self.scan.untried[key] for key in sample_evenly(list(self.scan.untried), size)}
        slots, prefix = (
            sampled_slots | self.state.canary,
            self.state.canary_run or self.regenerator.generate_run_prefix(),
        )
        start_time = self.state.canary_start if self.state.canary_run else time.time()
        self.state = self.journal.update_state(canary=slots, canary_run=prefix, canary_start=start_time)
        concepts, progress = self.regenerator.open_slots(slots)
        interruption = None
        try:
            self.regenerator.regenerate_slots(
                {key: self.swap.list_pending_languages(c, progress[key]) for key, c in concepts.items()}, prefix
            )
        except RetirementInterruptedError as error:
            interruption = error
        history = (
            decision for c in self.termbase.get_concepts(slots).values() for decision in self.termbase.list_decisions(c)
        )
        checks = canary.check_models((d for d in history if d.who.startswith(prefix)), expected_models, accepted_models)
        self.result.canary = checks
        if mismatch_message := canary.format_model_mismatches(checks):
            self._fail_canary(mismatch_message)
        if interruption:
            raise interruption
        if canary.find_unresponsive_generators(checks):
            return False
        self.state = self.journal.update_state(canary={}, canary_run="", models=expected_models, checks=checks)
        return True

    def ensure_backup(self, file: str | Path | None) -> None:
        """Create a backup unless the journaled file exists.

        It includes the changeset log, so the retirement can be rolled back after a restore.
        """
        path = Path(file or self.state.backup or ".").resolve()
        if self.scan.ids and not (str(path) == self.state.backup and path.is_file()):
            file = file or backups.build_default_backup_path(f"{self.termbase.glossary.name}-before-retire")
            backup_report = backups.create_backup(self.termbase, file, on_progress=self.on_step("Backing up"))
            self.state = self.journal.update_state(backup=str(Path(backup_report.file).resolve()))
        self.result.backup = self.state.backup

    def replace_all_forms(self, size: int, pause: float) -> None:
        """Repeat until no concept remains: a write in flight when the origin was retired can still commit."""
        progress = self.on_step("Replacing translations")
        for _ in range(MAX_PASSES):
            ids = self.scan.ids
            for start in range(0, len(ids), size):
                progress(start, len(ids))
                self.regenerator.process_batch(ids[start : start + size], drop=self.drop)
                time.sleep(pause)
            self.scan = self._scan_origin() if ids else self.scan
            if not self.scan.ids:
                return
        raise RetirementInterruptedError("held", f"Others keep changing {len(self.scan.ids):,} of the concepts.")

    def compare_hit_rates(self, baseline: HitRateBaseline) -> None:
        result = self.result
        result.removed, result.dropped, result.cost = (
            self.regenerator.removed_count,
            sort_by_term(self.regenerator.dropped_slots),
            self.regenerator.cost,
        )
        result.kept = sort_by_term((self.scan if result.outcome == "complete" else self._scan_origin()).kept)
        self.on_step("Measuring the hit rate")
        current_hit_rate = hit_rate.measure(self.termbase, baseline.pairs)
        result.after = current_hit_rate.languages
        # The origin's translations are expected to change, so for its own pairs only a lookup miss is a regression.
        regressions, new_misses = (
            hit_rate.find_regressions(current_hit_rate, baseline.hit_rate),
            hit_rate.find_new_misses(current_hit_rate, baseline.hit_rate),
        )
        result.fell = [regression for regression in regressions if baseline.given or regression.measure == "answered"]
        result.lost = [miss for miss in new_misses if baseline.given or miss.form is None] if result.fell else []
