"""The values that a concept used to have, which an old file must not bring back."""

from collections.abc import Iterable

from termgate.importing.field_values import get_concept_field_values, get_proposal_key, get_slot_field_values
from termgate.importing.merge_base import IncomingFile
from termgate.importing.proposals import get_current_value
from termgate.model import OVERRIDE, Concept
from termgate.termbase.changesets import Changeset, find_changeset
from termgate.termbase.concept_history import ConceptWrite, iter_writes
from termgate.termbase.termbase import LogPage, Termbase


class EarlierValues:
    def __init__(self, termbase: Termbase, concept: Concept, file: IncomingFile) -> None:
        self.replaced_at: dict[tuple[str, str], float] = {}
        """Maps a (field key, value) pair to the time at which it was last replaced, or a proposal was declined."""
        self.own_values: set[tuple[str, str]] = set()
        """The pairs that a file with the same name gave."""
        self.settled_proposals: set[str] = set()
        self.overrides: set[tuple[str, str]] = set()
        """The (language, text) pairs that were overrides."""
        self.other_branch_values: set[tuple[str, str]] = set()
        """The pairs that a Git checkout removed, and that the current branch has never had."""
        self._termbase, self._concept_id, self._file = termbase, concept.id, file
        pages = list(termbase.iter_log_pages(concept)) if concept.log else []
        # An undone import is forgotten, so that a corrected file can give its values again.
        reverted_ids = set() if file.is_unedited_export else {page.reverts for page in pages if page.reverts}
        self.is_deleted_by_revert = concept.deleted and bool(pages) and pages[0].reverts in reverted_ids
        self.is_deleted_by_checkout = concept.deleted and self._is_deleted_by_checkout(pages)
        for write in iter_writes(concept, pages):
            if (image := write.page.replaced) and not reverted_ids & {write.page.changeset, write.page.reverts}:
                self._add_write(write, image.when, write.after.slots if image.created else image.slots, file)
        self.other_branch_values -= self.replaced_at.keys()
        self.field_keys = {field_key for field_key, _ in self.replaced_at}

    def _add_write(self, write: ConceptWrite, timestamp: float, languages: Iterable[str], file: IncomingFile) -> None:
        if write.page.replaced and write.page.replaced.source:  # It may change the implied do-not-translate forms.
            languages = write.after.slots
        new_pairs = _list_pairs(write.after, languages)
        old_pairs = set() if write.before.deleted else _list_pairs(write.before, languages)
        if write.page.changeset in file.earlier_import_ids:
            self.own_values |= new_pairs - old_pairs
        for tag, slot in write.page.replaced.slots.items() if write.page.replaced else ():
            self.overrides.update((tag, form.text) for form in slot.forms if form.origin == OVERRIDE)
        for proposal in (p for p in write.before.proposals if p not in write.after.proposals):
            self.settled_proposals.add(get_proposal_key(proposal))
            if get_current_value(write.after, proposal) != proposal.text:
                old_pairs.add((get_proposal_key(proposal), ""))
            elif proposal.file == file.name:
                self.own_values.add((proposal.language or proposal.field, proposal.text))
        removed_pairs = old_pairs - new_pairs
        if removed_pairs and (versions := self._list_branch_versions(write.page)) is not None:
            self.other_branch_values |= removed_pairs
            removed_pairs &= {pair for version in versions for pair in _list_pairs(version, languages)}
        self.replaced_at = dict.fromkeys(removed_pairs, timestamp) | self.replaced_at

    def _find_sync_changeset(self, page: LogPage) -> Changeset | None:
        changeset = find_changeset(self._termbase, page.changeset) if page.changeset else None
        return changeset if changeset and changeset.kind == "sync" else None

    def _list_branch_versions(self, page: LogPage) -> list[Concept] | None:
        """If a Git checkout caused the write `page`, return the concept's versions on the branch that it selected."""
        if self._file.list_committed_versions and (changeset := self._find_sync_changeset(page)) and changeset.commits:
            return self._file.list_committed_versions(changeset.commits, self._concept_id)
        return None

    def _is_deleted_by_checkout(self, pages: list[LogPage]) -> bool:
        """Return whether the tombstone with the log `pages` was deleted only by checkouts of branches that lack it."""
        has_sync_write = False
        for page in pages:
            if (image := page.replaced) and (image.created or image.deleted):
                if not self._find_sync_changeset(page):
                    # A user's deletion still counts after a switch to an older branch and back.
                    return has_sync_write and (image.created or bool(page.reverts))
                if image.deleted and self._list_branch_versions(page) != []:
                    return False
                has_sync_write = True
        return has_sync_write


def _list_pairs(concept: Concept, languages: Iterable[str]) -> set[tuple[str, str]]:
    all_values = (get_concept_field_values(concept), *(get_slot_field_values(concept, tag) for tag in languages))
    return {(field_key, value) for values in all_values for field_key, (value, _) in values.items()}
