"""Record a reviewer's step. It is listed ahead of its first write, so it can be undone after a crash."""

from collections.abc import Iterable

from msgspec.structs import replace

from termgate.review import undo_log
from termgate.review.invitations import Reviewer
from termgate.review.undo_log import ReviewStep
from termgate.termbase import Termbase
from termgate.termbase.changesets import ChangesetRecorder, create_changeset, finish_changeset


class StepRecorder(ChangesetRecorder):
    """A termbase that records all writes made through it as one undo step."""

    def __init__(self, termbase: Termbase, current_reviewer: Reviewer, languages: Iterable[str]) -> None:
        changeset = create_changeset("review", "An interrupted change", current_reviewer.name)
        self._account = current_reviewer.account_id
        self._step = ReviewStep(changeset.id, changeset.summary, changeset.when, sorted({*languages}))
        super().__init__(termbase, changeset, lambda: undo_log.save_step(termbase, self._account, self._step))

    def finalize_step(self, summary: str) -> ReviewStep | None:
        """Save the step with `summary` and return it, or return None if nothing changed."""
        if not self.writer.is_started:
            return None
        self.writer.changeset.summary, has_writes = summary, finish_changeset(self) is not None
        ids = list(self.get_concepts(self.writer.concept_ids)) if len(self.writer.concept_ids) < 3 else []
        step = replace(self._step, summary=summary, concept=ids[0] if len(ids) == 1 else "")
        undo_log.save_step(self, self._account, step, keep=has_writes)
        return step if has_writes else None
