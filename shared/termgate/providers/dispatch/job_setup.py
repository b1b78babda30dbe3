"""The budget limit, id and dispatcher of a job that sends provider requests."""

import os
import time

from termgate.errors import InputError
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.settings import Settings
from termgate.termbase import Termbase


def generate_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def validate_budget(budget: float | None, settings: Settings) -> float:
    """Return `budget`, or `settings.run.budget` if it is None. Raise InputError if it is negative or NaN."""
    if budget is not None and not budget >= 0:
        raise InputError("The budget must be a number of dollars, zero or more.")
    return settings.run.budget if budget is None else budget


def create_dispatcher(termbase: Termbase, job: str, limit: float) -> RequestDispatcher:
    """Return a dispatcher with a new ledger of `limit` dollars, whose name starts with `job`."""
    return RequestDispatcher(
        RunBudget(termbase.get_table("ledgers", BudgetLedger), f"{job}-{generate_run_id()}").open_ledger(limit)
    )
