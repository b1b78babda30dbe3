"""Read tracked records from a store, and merge a file's changes into it."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from msgspec.structs import replace

from termgate.errors import InputError
from termgate.formats.tracked.records import (
    GlossarySnapshot,
    TrackedConcept,
    TrackedSlot,
    encode_record,
    get_meaning,
    has_only_admitted_override,
    normalize_form,
    project_concept,
    project_slot,
    supersedes_machine_forms,
)
from termgate.gate.slot_transitions import reset_slot
from termgate.model import SCALAR_FIELDS, ChangeProposal, Concept, DecisionRecord, Glossary, Slot
from termgate.storage import Store
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.changesets import ChangesetRecorder, create_changeset, finish_changeset
from termgate.termbase.entries import pause_garbage_collection
from termgate.termbase.termbase import EDIT_BATCH_SIZE
from termgate.tracking.merging import MergeConflict, merge_concept


@pause_garbage_collection()
def read_snapshot(termbase: Termbase) -> GlossarySnapshot:
    glossary = termbase.reload_glossary()
    languages = set(glossary.languages)
    records = {c.id: data for c in termbase if (data := encode_record(project_concept(c, languages)))}
    return GlossarySnapshot(glossary.source, list(glossary.languages), records)


def iter_stored_records(termbase: Termbase, concept_ids: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yield each id with its encoded record, or None if the concept is deleted."""
    languages = set(termbase.glossary.languages)
    for batch in batched(concept_ids, 1000, strict=False):
        concepts = termbase.concepts.get_many(batch)
        yield from ((key, encode_record(project_concept(concepts.get(key), languages))) for key in batch)


def list_changed_ids(old: GlossarySnapshot, new: GlossarySnapshot) -> list[str]:
    """Return the ids of the records that differ: first in the order of `new`, then the deleted ones."""
    changed_ids = [key for key, data in new.records.items() if old.records.get(key) != data]
    return changed_ids + [key for key in old.records if key not in new.records]


def validate_source_language(termbase: Termbase | None, snapshot: GlossarySnapshot, file_name: str) -> None:
    if termbase and termbase.glossary.source != snapshot.source:
        raise InputError(
            f"The source language is {snapshot.source} in {file_name}, but {termbase.glossary.source} in glossary "
            f"{termbase.glossary.name!r}. Correct the file, or set another [glossary] name."
        )


def apply_file_changes(
    store: Store,
    glossary_name: str,
    base: GlossarySnapshot,
    file: GlossarySnapshot,
    file_name: str,
    commit_ids: Sequence[str] = (),
) -> list[MergeConflict]:
    """Merge the changes from `base` to `file` into the glossary, creating it if necessary. It is idempotent.

    The file wins conflicts, and the store's value is queued as a proposal. History attributes changes to `file_name`,
    since only Git knows their author. `commit_ids` is set if the changes result from a Git checkout.
    """
    registry = GlossaryRegistry(store)
    termbase = registry.find_termbase(glossary_name) or registry.save_draft(
        Termbase(store, Glossary(glossary_name, file.source, list(file.languages)))
    )
    changeset = replace(create_changeset("sync", file_name, file_name), commits=list(commit_ids))
    recorder = ChangesetRecorder(termbase, changeset)
    writer, changed_ids = _ConceptWriter(recorder, base, file, file_name), list_changed_ids(base, file)
    # Deletions precede the removal of languages, which would make the concepts differ from `base`.
    writer.write_concepts(key for key in changed_ids if key not in file.records)
    if removed_tags := [t for t in base.languages if t not in file.languages and t in termbase.glossary.languages]:
        from termgate.operations.removal import remove_language

        remove_language(recorder, *removed_tags, actor=file_name)
    _update_glossary_record(recorder, [tag for tag in file.languages if tag not in base.languages], set())
    writer.write_concepts(key for key in changed_ids if key in file.records)
    finish_changeset(recorder)
    return [conflict for conflicts in writer.conflicts_by_id.values() for conflict in conflicts]


def _update_glossary_record(termbase: Termbase, languages: list[str], origins: set[str]) -> None:
    """Add `languages`, and reinstate those of `origins` that are retired, as reverting a retirement in Git requires."""

    def update_glossary(glossary: Glossary) -> None:
        glossary.languages = list(dict.fromkeys([*glossary.languages, *languages]))
        glossary.retired = [origin for origin in glossary.retired if origin not in origins]

    if not set(languages) <= set(termbase.glossary.languages) or not origins.isdisjoint(termbase.glossary.retired):
        termbase.update_glossary(update_glossary)


class _ConceptWriter:
    def __init__(self, termbase: Termbase, base: GlossarySnapshot, file: GlossarySnapshot, file_name: str) -> None:
        self.termbase, self.base, self.file, self.file_name = termbase, base, file, file_name
        self.conflicts_by_id: dict[str, list[MergeConflict]] = {}
        self._next_order = time.time_ns() // 1000
        self._records: dict[str, tuple[TrackedConcept | None, TrackedConcept | None]] = {}
        self._tombstones: dict[str, Concept] = {}

    @pause_garbage_collection()
    def write_concepts(self, concept_ids: Iterable[str]) -> None:
        for batch in batched(concept_ids, EDIT_BATCH_SIZE, strict=False):
            self._write_batch(batch)

    def _write_batch(self, concept_ids: tuple[str, ...]) -> None:
        self._records = {key: (self.base.get_concept(key), self.file.get_concept(key)) for key in concept_ids}
        changed_slots = [
            (tag, slot)
            for base, record in self._records.values()
            for tag, slot in (record.slots.items() if record else ())
            if not base or base.slots.get(tag) != slot
        ]
        origins = {form.origin for _, slot in changed_slots for form in slot.forms}
        _update_glossary_record(self.termbase, list(dict.fromkeys(tag for tag, _ in changed_slots)), origins)
        listed_ids = (key for key in concept_ids if key in self.file.records)
        self._tombstones = {key: c for key, c in self.termbase.concepts.get_many(listed_ids).items() if c.deleted}
        self.termbase.edit_in_batches(concept_ids, self._merge_into, actor=self.file_name, create=True, verbatim=True)

    def _merge_into(self, concept: Concept) -> list[DecisionRecord]:
        languages = self.termbase.glossary.languages
        current = project_concept(concept, languages)
        record, conflicts = merge_concept(*self._records[concept.id], current)
        self.conflicts_by_id[concept.id] = conflicts
        for conflict in conflicts:
            proposal = ChangeProposal(
                conflict.field, conflict.discarded, "conflict", conflict.language, conflict.status, self.file_name
            )
            if conflict.field != "concept" and conflict.discarded and proposal not in concept.proposals:
                concept.proposals.append(proposal)
        if record == current:
            return []
        if record is None:
            concept.deleted = True
            return [DecisionRecord("delete")]
        if current is None:
            concept.order = self._next_order = self._next_order + 1
            if tombstone := self._tombstones.get(concept.id):
                _restore_untracked_fields(concept, tombstone, languages)
        previous = current or project_concept(replace(self._tombstones.get(concept.id, concept), deleted=False), ())
        changed_tags = _write_record(concept, record, languages, previous)
        if current is None:
            return [DecisionRecord("add", forms=concept.names)]
        return [DecisionRecord("sync", tag, [form.text for form in concept.slots[tag].forms]) for tag in changed_tags]


def _restore_untracked_fields(concept: Concept, tombstone: Concept, languages: list[str]) -> None:
    """Copy from `tombstone` what the file does not store, so that switching back to a branch restores it."""
    concept.order, concept.uses, concept.has_comments = tombstone.order, tombstone.uses, tombstone.has_comments
    concept.slots |= {tag: replace(slot) for tag, slot in tombstone.slots.items() if tag in languages}
    concept.proposals = [proposal for proposal in tombstone.proposals if proposal.language in ("", *languages)]
    concept.questions = [question for question in tombstone.questions if question.language in ("", *languages)]


def _write_record(
    concept: Concept, record: TrackedConcept, languages: list[str], previous: TrackedConcept | None
) -> list[str]:
    """Make `concept` equal to `record`, and return the languages whose tracked content changed."""
    is_redefined = previous is not None and get_meaning(previous) != get_meaning(record)
    changed_tags = []
    for tag in languages:
        if tag not in concept.slots and tag not in record.slots:
            continue
        slot, tracked_slot = concept.slots.setdefault(tag, Slot()), record.slots.get(tag) or TrackedSlot()
        if project_slot(slot, concept.do_not_translate) != tracked_slot:
            _write_slot(slot, tracked_slot)
            changed_tags.append(tag)
        if is_redefined or (slot.state == "accepted" and has_only_admitted_override(tracked_slot.forms)):
            reset_slot(slot)  # `Termbase` accepts it again if it has an active translation.
        if is_redefined:
            slot.findings = []
            slot.forms = [replace(form, checked=False) if form.is_approved else form for form in slot.forms]
    concept.terms, concept.notes = record.terms, record.notes
    for name in SCALAR_FIELDS:
        setattr(concept, name, getattr(record, name))
    return changed_tags


def _write_slot(slot: Slot, tracked_slot: TrackedSlot) -> None:
    """Set the tracked content of `slot`, retaining cached audit results and superseded machine translations."""
    stored_forms, forms = slot.forms, tracked_slot.forms
    if stored_forms:
        forms = [next((old for old in stored_forms if normalize_form(old) == form), form) for form in forms]
        if supersedes_machine_forms(forms, tracked_slot.rejected):
            forms += [form for form in stored_forms if not form.is_approved and form.status != "forbidden"]
    if slot.state in ("review", "exhausted") and slot.rejected != tracked_slot.rejected:
        reset_slot(slot)  # Its candidates were selected under the previous rejections.
    slot.forms, slot.rejected, slot.linked = forms, tracked_slot.rejected, tracked_slot.linked
