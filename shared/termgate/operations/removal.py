"""Removal of a language or a glossary. Both operations are idempotent and can be rerun after an interruption."""

import time
from collections.abc import Iterator

import msgspec

from termgate.errors import ConflictError
from termgate.gate.active_translations import get_active_translations
from termgate.model import Concept, DecisionRecord, Glossary, Progress
from termgate.pipeline.run_records import BatchRecord
from termgate.storage import iter_pages
from termgate.termbase import Termbase
from termgate.termbase.termbase import COLLECTIONS, EDIT_BATCH_SIZE, GLOSSARIES

TOMBSTONE_MARKER = b'"deleted":true'
"""Occurs in the stored JSON of deleted concepts only, which can thus be skipped without decoding."""


class RemovalImpact(msgspec.Struct):
    """Counts of what a removal deletes."""

    glossary: str
    languages: list[str]
    concepts: int = 0
    """The number of deleted concepts. Zero when only a language is removed."""
    forms: int = 0
    approved: int = 0
    """How many of `forms` are approved."""


def compute_removal_impact(termbase: Termbase, language: str | None = None) -> RemovalImpact:
    """Count what removing `language` deletes, or the whole glossary if `language` is None."""
    impact = RemovalImpact(termbase.glossary.name, [language] if language else termbase.glossary.languages)
    for concept in termbase:
        impact.concepts += language is None
        for active_forms in (
            get_active_translations(concept, tag) for tag in impact.languages if not concept.do_not_translate
        ):
            for form in (*active_forms.allowed_forms, *active_forms.forbidden):
                impact.forms += 1
                impact.approved += form.is_approved
    return impact


def remove_language(termbase: Termbase, *languages: str, actor: str, on_progress: Progress | None = None) -> None:
    """Remove `languages`. Each concept's history records the removed translations."""

    def mark_languages_unopened(glossary: Glossary) -> None:
        glossary.opened = [tag for tag in glossary.opened if tag not in languages]

    def remove_slots(concept: Concept) -> Iterator[DecisionRecord]:
        concept.proposals = [proposal for proposal in concept.proposals if proposal.language not in languages]
        for tag in languages:
            concept.leases.pop(tag, None)
            if (slot := concept.slots.pop(tag, None)) and slot.forms:
                yield DecisionRecord(
                    "remove", tag, [form.text for form in slot.forms], detail="the language was removed"
                )

    def remove_from_glossary(glossary: Glossary) -> None:
        mark_languages_unopened(glossary)
        glossary.languages = [tag for tag in glossary.languages if tag not in languages]
        glossary.style = {tag: notes for tag, notes in glossary.style.items() if tag not in languages}

    _require_no_active_run(termbase)
    termbase.update_glossary(
        mark_languages_unopened
    )  # If the removal is interrupted, the next run recreates the language's slots.
    store, collection = termbase.store, termbase.concepts.collection
    change_cursor, ids = (
        store.get_change_cursor(),
        [item.key for page in iter_pages(store, collection) for item in page if TOMBSTONE_MARKER not in item.data],
    )
    for start in range(0, len(ids), EDIT_BATCH_SIZE):
        termbase.edit_in_batches(ids[start : start + EDIT_BATCH_SIZE], remove_slots, actor=actor)
        if on_progress:
            on_progress(min(start + EDIT_BATCH_SIZE, len(ids)), len(ids))
    termbase.update_glossary(remove_from_glossary)
    termbase.edit_in_batches(store.list_changes(collection, change_cursor).keys() - set(ids), remove_slots, actor=actor)


def delete_glossary(termbase: Termbase, *, on_progress: Progress | None = None) -> None:
    """Delete the glossary's data, then its own record, so that a partially deleted glossary can still be found."""
    _require_no_active_run(termbase)
    store, name, deleted_count = termbase.store, termbase.glossary.name, 0
    for collection in map(termbase.get_collection_name, sorted(COLLECTIONS, key=lambda name: name != "invitations")):
        for items in iter_pages(store, collection):
            store.delete(collection, [item.key for item in items])
            if on_progress:
                on_progress(deleted_count := deleted_count + len(items), None)
    for prefix in (f"cache/{name}/", f"cache/downloads/{name}/", f"work/{name}/", f"jobs/{name}/", f"tracking/{name}/"):
        store.delete_blobs_by_prefix(prefix)
    store.delete(GLOSSARIES, [name])


def _require_no_active_run(termbase: Termbase) -> None:
    for _, batch in termbase.get_table("batches", BatchRecord).iter_records():
        if batch.state == "running" and batch.expires > time.time():
            expiry_time = time.strftime("%Y-%m-%d %H:%M", time.localtime(batch.expires))
            raise ConflictError(
                f"Run {batch.run} is working on this glossary. Try again when it ends, or at {expiry_time}."
            )
