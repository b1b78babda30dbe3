"""Roll back a complete or partial retirement, preserving later manual edits."""

import msgspec

from termgate.errors import InputError
from termgate.model import Glossary, Progress
from termgate.operations.retirement_journal import RetirementJournal
from termgate.termbase import Termbase
from termgate.termbase.revert import revert_changeset


class RollbackReport(msgspec.Struct):
    origin: str
    dry_run: bool
    slots: int = 0
    """The number of slots whose translations were restored."""
    deleted: int = 0
    """The number of concepts deleted or merged since the retirement. They are not restored."""


def roll_back_retirement(
    termbase: Termbase, origin: str, *, actor: str, dry_run: bool = False, on_progress: Progress | None = None
) -> RollbackReport:
    """Restore the translations of `origin` and allow writes to it. Calling it again resumes an interrupted rollback."""
    origin = origin.casefold()  # Import stores origins casefolded.
    journal = RetirementJournal(termbase, origin)
    if (state := journal.load_state()) is None:
        retired_origins = ", ".join(termbase.reload_glossary().retired) or "none"
        raise InputError(f"There is no retirement of {origin[:80]!r} to roll back. Retired origins: {retired_origins}.")

    def remove_retired_origin(glossary: Glossary) -> None:
        glossary.retired = [other for other in glossary.retired if other != origin]

    if dry_run:
        remove_retired_origin(glossary := msgspec.structs.replace(termbase.reload_glossary()))
        termbase = Termbase(termbase.store, glossary)
    else:
        if not state.rolling_back:
            journal.update_state(rolling_back=True)
        termbase.update_glossary(remove_retired_origin)
    result = revert_changeset(termbase, state.changeset, actor=actor, dry_run=dry_run, on_progress=on_progress)
    if not dry_run:
        journal.delete_state()
    return RollbackReport(origin, dry_run, len(result.slots), len(result.missing))
