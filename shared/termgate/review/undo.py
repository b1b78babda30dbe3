"""Undo a review step. The operation is idempotent, so it can be retried after an interruption."""

from typing import NamedTuple

from msgspec.structs import replace

from termgate.review import undo_log
from termgate.review.invitations import Reviewer
from termgate.review.undo_log import ReviewStep
from termgate.termbase import Termbase
from termgate.termbase.revert import find_duplicate_terms, revert_changeset


class UndoResult(NamedTuple):
    slots: list[tuple[str, str]] = []
    """Concept ids and languages."""
    suggestions: list[str] = []
    skipped_slots: list[tuple[str, str]] = []
    """The (term, language) pairs that were skipped because they had changed since."""
    duplicate_terms: list[str] = []
    """Names that undo would restore but that exist in the glossary again. If there are any, nothing is undone."""


def undo_step(termbase: Termbase, step: ReviewStep, current_reviewer: Reviewer) -> UndoResult:
    if duplicate_terms := find_duplicate_terms(termbase, step.id):
        result = UndoResult(duplicate_terms=duplicate_terms)
    else:
        reverted = revert_changeset(termbase, step.id, actor=current_reviewer.name)
        result = UndoResult(reverted.slots, reverted.candidates, reverted.kept)
    is_partial = bool(result.skipped_slots or duplicate_terms)
    undo_log.save_step(termbase, current_reviewer.account_id, replace(step, undone=True, partly=is_partial))
    return result
