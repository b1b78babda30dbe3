"""Run requests, stored run and batch state, and run reports."""

from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from termgate.model import JsonRecord, RunOutcome
from termgate.settings import Amount, Policy, SettingsSection

AuditScope = Literal["", "unchecked", "all"]

MAX_LISTED_ITEMS = 5_000


class TermInput(SettingsSection):
    term: str
    definition: str = ""


class RunRequest(SettingsSection):
    """The parameters of a run. Omitted values default to the settings."""

    id: Annotated[str, Meta(pattern=r"^[\w-]{0,80}$")] = ""
    """A second run with the same id does nothing."""
    terms: Annotated[list[TermInput], Meta(max_length=MAX_LISTED_ITEMS)] = []
    """Terms to add before the run starts."""
    languages: list[str] = []
    concepts: Annotated[list[str], Meta(max_length=MAX_LISTED_ITEMS)] | None = None
    """Only these ids, instead of every concept with an open slot."""
    policy: Policy | None = None
    budget: Amount | None = None
    batch_api: bool = msgspec.field(default=False, name="deferred")
    """Use the half-price batch APIs, which may take a day. Stored records and execution input name this field
    `deferred`.
    """
    audit: AuditScope = ""
    """If set, audit the active translations of `concepts` in this scope instead of filling slots."""


class SlotOutcomeCounts(msgspec.Struct):
    """Slot outcome counts for one language."""

    accepted: int = 0
    waiting: int = 0
    """Slots pending review or a later judge verdict."""
    dropped: dict[str, int] = {}
    unanswered: int = 0
    """Slots left open with no attempt used: no response was available, or a user edited the slot first."""
    agreed: int = 0
    """Slots for which both generators returned the same translation."""
    first: int = 0
    """First attempts. Retries are excluded from `first_agreed` because their agreement rate is inherently lower."""
    first_agreed: int = 0
    judged: int = 0
    """Slots that required a judge verdict, whether or not a judge was configured."""
    cost: float = 0

    @property
    def slot_count(self) -> int:
        return self.accepted + self.waiting + sum(self.dropped.values()) + self.unanswered

    def add_counts(self, other: SlotOutcomeCounts) -> None:
        for name in ("accepted", "waiting", "unanswered", "agreed", "first", "first_agreed", "judged", "cost"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for reason, count in other.dropped.items():
            self.dropped[reason] = self.dropped.get(reason, 0) + count


class RunReport(msgspec.Struct):
    run: str
    outcome: RunOutcome = "complete"
    """Any value but `complete` means that the run ended early or partly failed; `message` gives the reason."""
    message: str = ""
    languages: dict[str, SlotOutcomeCounts] = {}
    cost: float = 0
    cost_by_role: dict[str, float] = {}
    unconfirmed: float = 0
    """The maximum cost of requests whose responses were lost. It counts against the budget."""
    held: int = 0
    """The number of slots leased by another run."""
    failed_batches: int = 0
    policy: str = ""
    models: dict[str, str] = {}
    unbatched: int = 0
    """The number of requests without a batch job response, which were resent synchronously at full price."""
    notes: list[str] = []
    """The terms for which a model returned a refusal or a malformed response, with the model's name."""

    @property
    def total(self) -> SlotOutcomeCounts:
        total = SlotOutcomeCounts()
        for counts in self.languages.values():
            total.add_counts(counts)
        return total


ReportCallback = Callable[[RunReport], None]
"""Receives the current report of a run in progress."""


class PlanStageResult(msgspec.Struct):
    """The result of the plan stage. Unless `action` is `finish`, call the stage again with this `wave`."""

    action: Literal["continue", "wait", "hand_over", "finish"]
    run: str
    wave: int
    batches: list[str] = []
    seconds: int = 0
    report: RunReport | None = None


class BatchRecord(JsonRecord):
    """The owner of slot leases. The leases are valid while `state` is `running` and `expires` is in the future."""

    id: str
    run: str
    concepts: list[str]
    since: float
    """The start time of its run."""
    expires: float
    estimate: float = 0
    batch_api: bool = msgspec.field(default=False, name="deferred")
    process: str = ""
    """The host name and process id, for a local run."""
    state: Literal["running", "done", "released"] = "running"
    resume: float = 0
    """The earliest time at which a paused stage may be called again."""
    pauses: int = 0
    tallies: dict[str, SlotOutcomeCounts] = {}
    haste: float = 0
    """The value of finishing one second sooner, in US dollars."""
    for_judge: float = 0
    """The judge's share of `estimate`, if the batch uses batch jobs."""
    may_hold: float = 0
    """The maximum reservation of a judge batch job: `for_judge` plus the batch's share of the run's surplus budget."""
    jobs: list[str] = []
    """The role of each submitted batch job."""
    held: int = 0
    """The number of its concepts' pending slots that another run had leased."""
    ordinal: int = 0
    """The number of earlier batches in its run."""


class RunRecord(JsonRecord):
    id: str
    owner: str
    started: float
    languages: list[str]
    report: RunReport
    batch_api: bool = msgspec.field(default=False, name="deferred")
    process: str = ""
    listed: list[str] = []
    """Concept ids to read directly, because the index may not list them yet."""
    queues: list[str] = []
    """The queues that may contain remaining work, in order: `listed`, then the index queues."""
    cursor: str = ""
    batch_size: int = 0
    batches: list[str] = []
    """The ids of batches not yet counted in `report`."""
    counted: list[str] = []
    resumed: list[str] = []
    """The ids of the last plan's batches that were pending."""
    opening: str = ""
    """The cursor for opening the slots of a new language."""
    sources: str | None = None
    """Revision of the source vectors, once they are ready."""
    promised: float = 0
    """The sum of its batches' estimates."""
    load: int = 0
    """The number of plans since the last continuation."""
    last: PlanStageResult | None = None
    audit: AuditScope = ""
    batch_count: int = 0
    cost_per_slot: float = 0
    """The estimate for the current queue, or 0 if there is none yet."""
