"""A run's budget. Each request's maximum cost is reserved before it is sent, so the limit cannot be exceeded."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from termgate.model import JsonRecord, RunOutcome
from termgate.storage.table import RecordTable

MAX_NOTES = 20


class BudgetLedger(JsonRecord):
    limit: float
    spent: dict[str, dict[str, float]] = {}
    """Cost by role, then by language; the language '' holds costs shared by all languages."""
    held: dict[str, float] = {}
    unconfirmed: float = 0
    """The sum of reservations whose reply was never received. They may have been billed."""
    abandoned: dict[str, float] = {}
    """The reservations included in `unconfirmed`, by token, in case a batch job's cost is reported later."""
    unbatched: int = 0
    """The number of requests without a batch job response."""
    trouble: RunOutcome | None = None
    message: str = ""
    halted: bool = False
    """If true, no further request may be sent."""
    notes: list[str] = []
    opened: float = 0
    folded: list[str] = []
    """In the aggregate ledger of old runs: the runs most recently added to it, which may not have been deleted yet."""

    @property
    def total_cost(self) -> float:
        return sum(sum(by_language.values()) for by_language in self.spent.values())

    @property
    def remaining_budget(self) -> float:
        """The unspent amount, without subtracting current reservations."""
        return self.limit - self.total_cost - self.unconfirmed

    @property
    def job_reservation_total(self) -> float:
        return sum(amount for token, amount in self.held.items() if "/jobs/" in token)


class BudgetReservation(NamedTuple):
    token: str
    request_count: int
    """The number of leading requests that may be sent."""
    ledger: BudgetLedger


class RunBudget:
    """Shared through the store by all batches, processes and continuations of a run."""

    def __init__(self, ledgers: RecordTable[BudgetLedger], name: str) -> None:
        self.ledgers, self.name = ledgers, name

    def open_ledger(self, limit: float) -> RunBudget:
        self.ledgers.update(self.name, lambda ledger: ledger or BudgetLedger(limit, opened=round(time.time(), 3)))
        return self

    def read_ledger(self) -> BudgetLedger:
        ledger = self.ledgers.get(self.name)
        assert ledger is not None, "a budget is opened before it is used"
        return ledger

    def _update_ledger(self, change: Callable[[BudgetLedger], None]) -> BudgetLedger:
        def apply_change(ledger: BudgetLedger | None) -> BudgetLedger:
            assert ledger is not None, "a budget is opened before it is used"
            change(ledger)
            return ledger

        return self.ledgers.update(self.name, apply_change)

    def reserve_costs(self, owner: str, max_costs: Sequence[float]) -> BudgetReservation:
        """Reserve as many leading `max_costs` as fit. An existing reservation of `owner` results from a crash and is
        abandoned.
        """
        token, granted_count = f"{owner}#{os.urandom(4).hex()}", 0

        def add_reservation(ledger: BudgetLedger) -> None:
            nonlocal granted_count
            _abandon_reservations(ledger, f"{owner}#")
            available_amount = max(0.0, ledger.remaining_budget - sum(ledger.held.values()))
            totals = [] if ledger.halted else [total for total in accumulate(max_costs) if total <= available_amount]
            granted_count = len(totals)
            if totals and totals[-1]:
                ledger.held[token] = totals[-1]

        ledger = self._update_ledger(add_reservation)
        return BudgetReservation(token, granted_count, ledger)

    def commit_reservation(
        self, token: str, role: str, costs: Mapping[str, float], unconfirmed: float = 0, *, idempotent: bool = False
    ) -> None:
        """Replace the reservation `token` with the actual `costs` by language. With `idempotent`, a repeated call
        records nothing.
        """

        def record_costs(ledger: BudgetLedger) -> None:
            if idempotent and token not in ledger.held and token not in ledger.abandoned:
                return
            ledger.held.pop(token, None)
            ledger.unconfirmed = max(0.0, ledger.unconfirmed + unconfirmed - ledger.abandoned.pop(token, 0))
            for language, cost in costs.items():
                if cost:
                    by_language = ledger.spent.setdefault(role, {})
                    by_language[language] = by_language.get(language, 0) + cost

        self._update_ledger(record_costs)

    def add_unbatched_requests(self, request_count: int) -> None:
        self._update_ledger(lambda ledger: setattr(ledger, "unbatched", ledger.unbatched + request_count))

    def abandon_reservations(self, prefix: str) -> None:
        """Mark reservations whose token starts with `prefix` as unconfirmed; their owners have terminated."""
        self._update_ledger(lambda ledger: _abandon_reservations(ledger, prefix))

    def record_outcome(self, outcome: RunOutcome, message: str, *, halt: bool = False) -> None:
        """Record why the run is incomplete. The first outcome is kept, unless a later one halts the run."""

        def set_outcome(ledger: BudgetLedger) -> None:
            if ledger.trouble is None or (halt and not ledger.halted):
                ledger.trouble, ledger.message, ledger.halted = outcome, message, halt

        self._update_ledger(set_outcome)

    def add_notes(self, messages: Sequence[str]) -> None:
        """Record non-fatal `messages` for the run report."""

        def append_notes(ledger: BudgetLedger) -> None:
            ledger.notes = list(dict.fromkeys([*ledger.notes, *messages]))[:MAX_NOTES]

        self._update_ledger(append_notes)

    def record_budget_exhausted(self) -> None:
        self.record_outcome("budget", f"The budget of ${self.read_ledger().limit:g} does not cover the next request.")


def _abandon_reservations(ledger: BudgetLedger, prefix: str) -> None:
    for token in [token for token in ledger.held if token.startswith(prefix)]:
        ledger.abandoned[token] = ledger.held.pop(token)
        ledger.unconfirmed += ledger.abandoned[token]
