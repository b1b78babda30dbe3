"""Revert a changeset, keeping later changes. The revert is a changeset too, and resumes after an interruption."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import batched
from typing import Any

import msgspec
from msgspec.structs import replace

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.model import Concept, DecisionRecord, JsonRecord, Progress
from termgate.storage.table import RecordTable
from termgate.termbase import changesets
from termgate.termbase.changesets import Changeset, ChangesetRecorder, RecordChange
from termgate.termbase.concept_history import get_concept_at, iter_page_keys, iter_writes, load_log_pages
from termgate.termbase.entries import pause_garbage_collection
from termgate.termbase.inverse_changes import Confirmations, can_delete_concept, revert_write
from termgate.termbase.lookup import find_concepts
from termgate.termbase.migration import migrate_glossary
from termgate.termbase.termbase import EDIT_BATCH_SIZE, LogPage, Termbase

_MAX_CLOCK_SKEW_SECONDS = 3600
_APPROVAL_ACTIONS = ("accept", "override")


class RevertResult(msgspec.Struct):
    reverted: list[str] = []
    """The ids of the concepts that were changed back."""
    deleted: list[str] = []
    """The ids of the concepts that the changeset had added."""
    missing: list[str] = []
    """The ids of the concepts that have been deleted since."""
    slots: list[tuple[str, str]] = []
    """The (concept id, language) pairs in which something was reverted."""
    kept: list[tuple[str, str]] = []
    """The (term, language) pairs in which a later change was kept. '' denotes the concept's own fields."""
    candidates: list[str] = []
    """The ids of the affected term candidates."""


class _LogHead(JsonRecord):
    log: str = ""


@pause_garbage_collection()
def revert_changeset(
    termbase: Termbase,
    changeset_id: str,
    *,
    actor: str,
    dry_run: bool = False,
    ids: Collection[str] | None = None,
    since: float = 0,
    get_confirmations: Callable[[str], Confirmations] = lambda concept_id: (),
    on_progress: Progress | None = None,
) -> RevertResult:
    """Revert the changeset, or only its writes to the concepts `ids` that are not older than the timestamp `since`."""
    if not dry_run:
        termbase.reload_glossary()
    reverter = _Reverter(termbase, require_changeset(termbase, changeset_id), since, get_confirmations)
    recorder = termbase if termbase.writer or dry_run else _begin_revert(termbase, reverter.changeset, actor)
    reverter.revert_id = recorder.writer.changeset.id if recorder.writer else ""
    # Adjacent ids share a storage page.
    selected_ids = sorted(reverter.ids if ids is None else reverter.ids.intersection(ids))
    for index, batch in enumerate(batched(selected_ids, EDIT_BATCH_SIZE, strict=False)):
        reverter.prefetch_pages(batch)
        recorder.edit_in_batches(
            batch,
            reverter.revert_concept,
            actor=actor,
            dry_run=dry_run,
            verbatim=True,
            include_deleted=True,
            reverts=changeset_id,
        )
        if on_progress:
            on_progress(index * EDIT_BATCH_SIZE + len(batch), len(selected_ids))
    record_changes = [change for page in reverter.index_pages for change in page.records if ids is None]
    if not dry_run:
        _revert_records(recorder, record_changes)
    if recorder is not termbase:
        changesets.finish_changeset(recorder)
    return reverter.build_result([change.key for change in record_changes if change.collection == "inbox"])


def find_duplicate_terms(termbase: Termbase, changeset_id: str) -> list[str]:
    """Return the names that a revert would restore, but that another concept has acquired since."""
    reverter = _Reverter(termbase, require_changeset(termbase, changeset_id), 0, lambda concept_id: ())
    removed_names = {
        name
        for concept in termbase.concepts.get_many(reverter.ids).values()
        for before, after in reverter.iter_changes(concept, list(termbase.iter_log_pages(concept)))
        for name in before.names
        if not before.deleted and (after.deleted or name not in after.names)
    }
    return [
        name
        for name, others in find_concepts(termbase, sorted(removed_names)).items()
        for other in others
        if other.id not in reverter.ids
        and ((past := get_concept_at(termbase, other, reverter.changeset.when)).deleted or past.names != other.names)
    ]


def require_changeset(termbase: Termbase, changeset_id: str) -> Changeset:
    """Return the changeset, which may have to be migrated first."""
    if changesets.find_changeset(termbase, changeset_id) is None:
        migrate_glossary(termbase)
    if (changeset := changesets.find_changeset(termbase, changeset_id)) is None:
        raise InputError(f"There is no changeset {changeset_id[:40]!r} to revert.")
    return changeset


def _begin_revert(termbase: Termbase, changeset: Changeset, actor: str) -> Termbase:
    revert = changesets.find_changeset(termbase, changeset.revert) if changeset.revert else None
    if revert is None or revert.ended:
        revert = changesets.create_changeset("revert", f"Undid: {changeset.summary}", actor)
        revert.reverts, changeset.revert = changeset.id, revert.id
        changesets.save_changeset(termbase, changeset)
        return ChangesetRecorder(termbase, revert)
    recorder = ChangesetRecorder(termbase, revert)
    recorder.writer.has_writes = True
    return recorder


class _Reverter:
    def __init__(
        self, termbase: Termbase, changeset: Changeset, since: float, get_confirmations: Callable[[str], Confirmations]
    ) -> None:
        self.termbase, self.changeset, self.since = termbase, changeset, since
        self.glossary, self.get_confirmations, self.revert_id = termbase.glossary, get_confirmations, ""
        self.index_pages = changesets.load_changeset_pages(termbase, changeset.id)
        self.migrated = {pair[1].id: pair for page in self.index_pages for pair in page.migrated}
        self.ids = {key for page in self.index_pages for key in page.ids}.union(self.migrated)
        self.pages: dict[str, LogPage] = {}
        self.outcomes: dict[str, tuple[str, list[str], list[tuple[str, str]]]] = {}
        """By concept id, since an edit is retried after a write conflict: (outcome, languages, kept pairs)."""

    def prefetch_pages(self, ids: Collection[str]) -> None:
        heads = RecordTable(self.termbase.store, self.termbase.concepts.collection, _LogHead).get_many(ids)
        since = self.changeset.when - _MAX_CLOCK_SKEW_SECONDS
        self.pages = load_log_pages(self.termbase, (head.log for head in heads.values()), since)

    def _is_own_page(self, page: LogPage) -> bool:
        image, prefix = page.replaced, self.changeset.run_prefix
        is_own = page.changeset == self.changeset.id or bool(prefix and image and image.who.startswith(prefix))
        return is_own and (image is None or image.when >= self.since)

    def iter_changes(self, concept: Concept, pages: list[LogPage]) -> Iterator[tuple[Concept, Concept]]:
        """Yield the (before, after) states of the changeset's writes to `concept`, newest first."""
        for page, before, after in iter_writes(concept, pages):
            if page.replaced and self._is_own_page(page):
                # A new concept started without translations; an undeleted one had those of its tombstone.
                if before.deleted and not (page.reverts or any(d.action == "undelete" for d in page.decisions)):
                    slots = {tag: replace(slot, forms=[], rejected=[]) for tag, slot in after.slots.items()}
                    yield replace(after, slots=slots, proposals=[], deleted=True), after
                else:
                    yield before, after
        if concept.id in self.migrated:
            yield self.migrated[concept.id]

    def _list_later_approvals(self, pages: list[LogPage]) -> list[tuple[str, str]]:
        """Return the translations that were approved again after the changeset's last write."""
        approvals, reverted_ids = list[tuple[str, str]](), {page.reverts for page in pages if page.reverts}
        for page in pages:
            if self._is_own_page(page):
                return approvals
            if page.changeset not in reverted_ids:
                decisions = (d for d in page.decisions if d.action in _APPROVAL_ACTIONS)
                approvals += ((d.language, t) for d in decisions if d.when > self.changeset.when for t in d.forms)
        return []

    def revert_concept(self, concept: Concept) -> list[DecisionRecord]:
        if concept.log in self.pages:
            pages = [self.pages[key] for key in iter_page_keys(concept.log, self.pages)]
        else:
            pages = list(self.termbase.iter_log_pages(concept))
        self.outcomes.pop(concept.id, None)
        own_pages = list(filter(self._is_own_page, pages))
        is_done = any((page.changeset, page.reverts) == (self.revert_id, self.changeset.id) for page in pages)
        if is_done or not (own_pages or concept.id in self.migrated):
            return []
        confirmations = {*self.get_confirmations(concept.id), *self._list_later_approvals(pages)}
        stored = replace(concept)
        writes = [write for write in iter_writes(stored, pages) if self._is_own_page(write.page)]
        if (
            len(writes) == 1
            and writes[0].before.deleted
            and can_delete_concept(concept, writes[0].after, confirmations)
        ):
            concept.deleted, changes = True, []  # The common case needs no copies.
        else:
            concept.slots = {language: replace(slot) for language, slot in concept.slots.items()}
            changes = list(self.iter_changes(stored, pages))
        kept_languages: set[str] = set()
        for before, after in changes:
            kept_languages |= revert_write(concept, before, after, self.glossary, confirmations)
        kept = [(concept.term, language) for language in sorted(kept_languages)]
        if concept.deleted:
            self.outcomes[concept.id] = "missing" if stored.deleted else "deleted", [], kept
            return [] if stored.deleted else [DecisionRecord("delete", detail=f"Undone: {self.changeset.summary}")]
        languages = {tag for tag, slot in concept.slots.items() if slot != stored.slots.get(tag) and not stored.deleted}
        languages |= {d.language for page in own_pages if not page.replaced for d in page.decisions}
        languages |= {
            p.language
            for p in stored.proposals + concept.proposals
            if (p in stored.proposals) != (p in concept.proposals)
        }
        tags = sorted(languages & concept.slots.keys())
        self.outcomes[concept.id] = "reverted" if concept != stored else "", tags, kept
        decisions = [
            DecisionRecord("undo", tag, [form.text for form in get_active_translations(concept, tag).allowed_forms])
            for tag in tags
        ]
        if replace(concept, slots=stored.slots, proposals=stored.proposals) != stored or not tags:
            decisions.append(DecisionRecord("undo"))
        return [replace(decision, detail=self.changeset.summary) for decision in decisions]

    def build_result(self, candidate_ids: list[str]) -> RevertResult:
        result = RevertResult(candidates=list(dict.fromkeys(candidate_ids)))
        for key, (outcome, languages, kept) in self.outcomes.items():
            if outcome:
                getattr(result, outcome).append(key)
            result.slots += ((key, language) for language in languages)
            result.kept += kept
        return result


def _revert_records(termbase: Termbase, changes: list[RecordChange]) -> None:
    changes_by_collection = defaultdict[str, dict[str, list[RecordChange]]](dict)
    for change in reversed(changes):
        changes_by_collection[change.collection].setdefault(change.key, []).append(change)
    for name, changes_by_key in changes_by_collection.items():

        def revert_record(key: str, record: dict[str, Any] | None) -> dict[str, Any] | None:
            for change in changes_by_key[key]:  # noqa: B023
                if record is not None and all(
                    changesets.hash_field_value(record.get(field)) == digest for field, digest in change.after.items()
                ):
                    record = {field: value for field, value in record.items() if field not in change.after}
                    record |= change.before
            return record

        table = RecordTable(
            termbase.store, termbase.get_collection_name(name), dict[str, Any], compressed=name == "usage"
        )
        table.tracked = name == "inbox"
        table.update_many(changes_by_key, revert_record)
