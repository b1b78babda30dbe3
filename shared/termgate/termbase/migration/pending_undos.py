"""Convert the undo data of imports, review steps and retirements in formats 1 and 2 to changesets."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import batched
from typing import Any

import msgspec
from msgspec.structs import replace

from termgate.model import CONSENSUS, ChangeProposal, Concept, JsonRecord, Slot, TranslationUsage
from termgate.storage import iter_pages
from termgate.storage.table import RecordTable, encode
from termgate.termbase import changesets
from termgate.termbase.changesets import Changeset, ChangesetPage, RecordChange, hash_field_value
from termgate.termbase.concept_history import ConceptWrite, iter_writes
from termgate.termbase.index import compute_digest
from termgate.termbase.termbase import Termbase
from termgate.termbase.usage import UsageExamples

_Change = tuple[Concept, Concept]

_PART_TYPES: dict[str, Any] = {field.name: field.type for field in msgspec.structs.fields(Concept)}
_PART_TYPES |= {"slot": Slot, "usage": list[TranslationUsage], "proposals": list[ChangeProposal]}
_PAGE_BYTES = 200_000


class _ImportStep(JsonRecord, array_like=True):
    id: str
    before: Concept | None = None
    after: Concept | None = None


class _RetirementSnapshot(JsonRecord):
    term: str
    definition: str = ""
    terms: list[str] = []
    slots: dict[str, Slot] = {}
    regenerated: list[str] = []
    unanswered: list[str] = []


def migrate_pending_undos(termbase: Termbase) -> None:
    _migrate_imports(termbase)
    _migrate_review_steps(termbase)
    _migrate_retirements(termbase)


def _load_items(termbase: Termbase, name: str) -> dict[str, dict[str, bytes]]:
    """Return the data of a collection by group and key."""
    groups = defaultdict[str, dict[str, bytes]](dict)
    for items in iter_pages(termbase.store, termbase.get_collection_name(name)):
        for item in items:
            groups[item.key.partition("/")[0]][item.key] = item.data
    return groups


def _decode[T](termbase: Termbase, data: bytes, record_type: type[T]) -> T:
    return RecordTable(termbase.store, termbase.glossary.name, record_type).decode_record(data)


def _save_changes(
    termbase: Termbase, changeset: Changeset, changes: Iterable[_Change], records: Iterable[RecordChange] = ()
) -> None:
    """Store `changeset`. Its header is last, so an interrupted call is repeated and a complete one is not."""
    if changesets.find_changeset(termbase, changeset.id):
        return
    pages, size = [ChangesetPage(records=[record]) for record in records], _PAGE_BYTES
    for change in changes:
        if (size := size + (length := len(encode(change)))) > _PAGE_BYTES:
            pages.append(ChangesetPage())
            size = length
        pages[-1].migrated.append(change)
    changesets.save_changeset_pages(termbase, changeset.id, "0", pages)
    changesets.save_changeset(termbase, changeset)


def _find_first_write(termbase: Termbase, concept: Concept, timestamp: float) -> ConceptWrite | None:
    writes = iter_writes(concept, termbase.iter_log_pages(concept))
    later_writes = [w for w in writes if w.page.replaced and w.page.replaced.when >= timestamp - 0.001]
    return later_writes[-1] if later_writes else None


def _build_creation(termbase: Termbase, concept: Concept, timestamp: float, file_name: str = "") -> _Change:
    after = write.after if (write := _find_first_write(termbase, concept, timestamp)) else concept
    after = replace(after, slots={tag: Slot(forms=s.forms, rejected=s.rejected) for tag, s in after.slots.items()})
    after.proposals = [proposal for proposal in concept.proposals if proposal.file == file_name]
    return replace(after, slots={}, proposals=[], deleted=True), replace(after, deleted=False)


def _migrate_imports(termbase: Termbase) -> None:
    groups = _load_items(termbase, "imports")
    for record in (_decode(termbase, data, dict[str, Any]) for data in groups["list"].values()):
        pages = groups[record["id"]]
        steps = [step for data in pages.values() for step in _decode(termbase, data, list[_ImportStep])]
        changes = (
            (step.before, step.after)
            if step.before and step.after
            else _build_creation(termbase, concept, record["when"], record["file"])
            for batch in batched(steps, 1000, strict=False)
            for concepts in [termbase.concepts.get_many(step.id for step in batch)]
            for step in batch
            if (concept := concepts.get(step.id))
        )
        summary, ended = f"the import of {record['file']}", record.get("ended", 0)
        _save_changes(
            termbase, Changeset(record["id"], "import", summary, record["who"], record["when"], ended), changes
        )
        termbase.get_table("imports", bytes).delete(pages)


def _migrate_review_steps(termbase: Termbase) -> None:
    groups, states = _load_items(termbase, "steps"), dict[str, Concept]()
    step_lists = (group[name] for name, group in groups.items() if name.startswith("reviewer:"))
    steps = [step for data in step_lists for step in _decode(termbase, data, list[dict[str, Any]])]
    # Newest first: `states` then has each concept as the step left it, where only other steps have changed it since.
    for step in sorted((step for step in steps if step["id"] in groups), key=lambda step: -step["when"]):
        changes, records = [], []
        for trace in (_decode(termbase, data, dict[str, Any]) for data in groups[step["id"]].values()):
            if trace["type"] != "ConceptTrace":
                records.append(_convert_record_trace(termbase, trace))
            elif concept := termbase.concepts.get(trace["id"]):
                change = _convert_concept_trace(termbase, concept, states.get(concept.id, concept), trace, step["when"])
                changes.append(change)
                if not step.get("undone"):
                    states[concept.id] = change[0]
        changeset = Changeset(step["id"], "review", step["summary"], "", step["when"], step["when"])
        _save_changes(termbase, changeset, changes, records)
    obsolete_names = [*(step["id"] for step in steps), *(name for name in groups if name.startswith("meaning:"))]
    termbase.get_table("steps", bytes).delete(key for name in obsolete_names for key in groups[name])


def _convert_record_trace(termbase: Termbase, trace: dict[str, Any]) -> RecordChange:
    if trace["type"] == "InboxTrace":
        digests = {"state": hash_field_value(trace["after"]), "concept": hash_field_value(trace["concept"])}
        return RecordChange("inbox", trace["id"], {"state": trace["before"]}, digests)
    examples = termbase.get_table("usage", UsageExamples).get(trace["id"]) or UsageExamples()
    # Format 2 hashed the `repr` of the record, with the class names of that release.
    legacy_repr = f"Examples(sentences={examples.sentences!r}, languages={examples.languages!r})"
    if compute_digest(legacy_repr.replace("UsageExample(", "Example(")) != trace["after"]:
        return RecordChange("usage", trace["id"], {}, {})
    fields = msgspec.to_builtins(examples)
    digests = {name: hash_field_value(fields.get(name)) for name in fields | trace["before"]}
    return RecordChange("usage", trace["id"], trace["before"], digests)


def _convert_concept_trace(
    termbase: Termbase, stored: Concept, state: Concept, trace: dict[str, Any], timestamp: float
) -> _Change:
    if trace.get("created"):
        return _build_creation(termbase, stored, timestamp)
    after = replace(state, slots=dict(state.slots), deleted=bool(trace.get("deleted")))
    before, write = (
        replace(after, slots=dict(after.slots), deleted=False),
        _find_first_write(termbase, stored, timestamp),
    )
    for language, name, encoded_value, digests in trace.get("parts", ()):
        _set_part(before, language, name, msgspec.json.decode(encoded_value, type=_PART_TYPES[name]))
        if write and compute_digest(encode(_get_part(state, language, name)).decode()) not in digests:
            _set_part(after, language, name, _get_part(write.after, language, name))
    return before, after


def _get_part(concept: Concept, language: str, name: str) -> object:
    slot = concept.slots.get(language) or Slot()
    if name == "proposals":
        return [proposal for proposal in concept.proposals if proposal.language == language]
    return (
        replace(slot, version=0, turn=0, usage=[]) if name == "slot" else getattr(slot if language else concept, name)
    )


def _set_part(concept: Concept, language: str, name: str, value: Any) -> None:
    slot = concept.slots.get(language) or Slot()
    if name == "proposals":
        concept.proposals = [proposal for proposal in concept.proposals if proposal.language != language] + value
    elif language:
        concept.slots[language] = replace(value, usage=slot.usage) if name == "slot" else replace(slot, usage=value)
    else:
        setattr(concept, name, value)


def _migrate_retirements(termbase: Termbase) -> None:
    table = RecordTable(termbase.store, termbase.get_collection_name("retirements"), dict[str, Any])
    for key, items in _load_items(termbase, "retirements").items():
        if key not in items or "changeset" in (state := table.decode_record(items.pop(key))):
            continue
        origin, heir = state["swap"]["origin"], state["swap"]["heir"]
        snapshots = {
            name.partition("/")[2]: _decode(termbase, data, _RetirementSnapshot) for name, data in items.items()
        }
        changes = (
            _convert_snapshot(termbase, concept, snapshots[concept.id], origin, heir)
            for batch in batched(snapshots, 1000, strict=False)
            for concept in termbase.concepts.get_many(batch).values()
        )
        changeset = changesets.create_changeset("retire", f"the retirement of {origin}", "", key)
        changeset.run_prefix = f"retire-{key}"
        _save_changes(termbase, changeset, changes)
        # The snapshots stay, since they also record the retirement's progress.
        table.update(key, lambda stored, key=key: (stored or {}) | {"changeset": key})  # type: ignore[misc]


def _convert_snapshot(
    termbase: Termbase, concept: Concept, snapshot: _RetirementSnapshot, origin: str, heir: str
) -> _Change:
    """Return the state that `snapshot` records, and that state with the retirement's changes so far."""
    after = replace(concept, slots={}, deleted=False)
    terms = [replace(f, origin=origin) if f.text in snapshot.terms and f.origin == heir else f for f in concept.terms]
    decisions = [d for d in termbase.list_decisions(concept) if d.who.startswith("retire-") and d.action == "accepted"]
    for language, old in snapshot.slots.items():
        slot = concept.slots.get(language) or Slot()
        generated_texts = {text for d in decisions if d.language == language for text in d.forms}
        old_keys = {(form.text, form.origin) for form in old.forms}
        old_keys |= {(form.text, heir) for form in old.forms if form.origin == origin and form.status == "forbidden"}
        forms = [
            form
            for form in slot.forms
            if (form.text, form.origin) in old_keys or (form.origin == CONSENSUS and form.text in generated_texts)
        ]
        # A translation that is gone, and was not the retirement's to remove, was removed by a later edit.
        forms += (f for f in old.forms if f.origin not in (origin, CONSENSUS) and f.text not in [g.text for g in forms])
        after.slots[language] = replace(slot, forms=forms, rejected=old.rejected, usage=old.usage)
    return replace(after, terms=terms, slots=snapshot.slots), after
