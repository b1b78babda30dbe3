"""The list of each reviewer's steps. A step is the changeset with the same id."""

from termgate.errors import ConflictError
from termgate.model import JsonRecord
from termgate.storage.table import RecordTable
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest

MAX_STEPS = 200
"""The limit per reviewer."""


class ReviewStep(JsonRecord):
    id: str
    summary: str
    when: float
    languages: list[str] = []
    """The languages whose permission the step required. The empty string means concept-level fields."""
    concept: str = ""
    """The concept id, if the step changed exactly one concept."""
    undone: bool = False
    partly: bool = False
    """True if undo skipped parts that had changed since. It can be retried after those changes are undone."""


def _get_step_table(termbase: Termbase) -> RecordTable[list[ReviewStep]]:
    return RecordTable(termbase.store, termbase.get_collection_name("steps"), list[ReviewStep])


def _build_account_key(account: str) -> str:
    return f"reviewer:{compute_digest(account)}"


def list_steps(termbase: Termbase, account: str) -> list[ReviewStep]:
    """Return the steps of `account`, newest first."""
    return _get_step_table(termbase).get(_build_account_key(account)) or []


def get_undoable_step(termbase: Termbase, account: str, key: str) -> ReviewStep:
    if (step := next((step for step in list_steps(termbase, account) if step.id == key), None)) is None:
        raise ConflictError(f"That change cannot be undone: only your last {MAX_STEPS} can.")
    if step.undone and not step.partly:
        raise ConflictError(f"That is undone already: {step.summary}.")
    return step


def save_step(termbase: Termbase, account: str, step: ReviewStep, *, keep: bool = True) -> None:
    """Update `step` in the history of `account`, or insert it as the newest. If `keep` is False, remove it."""

    def update_history(stored_steps: list[ReviewStep] | None) -> list[ReviewStep]:
        steps = [step if entry.id == step.id else entry for entry in stored_steps or []]
        steps = steps if step in steps else [step, *steps]
        return [entry for entry in steps if keep or entry is not step][:MAX_STEPS]

    _get_step_table(termbase).update(_build_account_key(account), update_history)
