"""The dependencies passed to every stage."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from termgate.model import Role
from termgate.pipeline.run_records import BatchRecord, RunRecord
from termgate.providers.base import BackTranslator, Embedder, Generator, Judge, ServiceFactory
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, RequestDispatcher
from termgate.settings import Settings
from termgate.storage.table import RecordTable
from termgate.termbase import Termbase

if TYPE_CHECKING:
    from termgate.providers.recordings.recorder import ResponseRecorder

GENERATOR_ROLES: tuple[Role, Role] = ("generator_a", "generator_b")
MODEL_ROLES: tuple[Role, ...] = (*GENERATOR_ROLES, "back_translator", "judge", "embedder")


@dataclass
class PipelineContext:
    termbase: Termbase
    providers: ServiceFactory
    settings: Settings
    limits: ExecutionLimits = field(default_factory=ExecutionLimits)
    recorder: ResponseRecorder | None = None
    split_requests: bool = True
    """Whether requests may be split to reduce latency."""
    memory_outputs: dict[str, object] | None = None
    """If set, stage outputs are kept here instead of in the store. A stage modifies its input, so it must not pause."""
    _generators: dict[Role, Generator] = field(default_factory=dict)

    @property
    def run_table(self) -> RecordTable[RunRecord]:
        return self.termbase.get_table("runs", RunRecord)

    @property
    def batch_table(self) -> RecordTable[BatchRecord]:
        return self.termbase.get_table("batches", BatchRecord)

    def get_budget(self, run_id: str) -> RunBudget:
        return RunBudget(self.termbase.get_table("ledgers", BudgetLedger), run_id)

    def create_dispatcher(self, run_id: str, reservation_owner: str, latency_value: float = 0) -> RequestDispatcher:
        return RequestDispatcher(
            self.get_budget(run_id), self.limits, reservation_owner, latency_value if self.split_requests else 0
        )

    def get_generator(self, role: Role) -> Generator:
        if role not in self._generators:
            self._generators[role] = self.providers.create_generator(role, self.termbase.glossary)
        return self._generators[role]

    @cached_property
    def back_translator(self) -> BackTranslator:
        return self.providers.create_back_translator(self.termbase.glossary)

    @cached_property
    def judge_service(self) -> Judge | None:
        return self.providers.create_judge(self.termbase.glossary)

    @cached_property
    def embedder(self) -> Embedder | None:
        return self.providers.create_embedder()
