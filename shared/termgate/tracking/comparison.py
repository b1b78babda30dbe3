"""Compare a glossary with an earlier export or Git revision, in one pass and without importing the file."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from termgate import git
from termgate.errors import InputError
from termgate.formats.glossaries import read_glossary
from termgate.formats.glossaries.tracked_file import is_tracked_file
from termgate.formats.tracked.document import GlossaryDocument
from termgate.formats.tracked.records import build_concept, compute_default_id, decode_record
from termgate.model import Concept, Slot
from termgate.storage.table import encode
from termgate.termbase import Termbase
from termgate.termbase.changes import (
    ConceptRevision,
    build_modified_time_view,
    iter_revisions_since,
    list_modified_since,
)
from termgate.termbase.entries import deduplicate_forms, entry_to_concept
from termgate.termbase.export_log import hash_file, load_export_log
from termgate.termbase.ids import to_store_key
from termgate.termbase.revisions import resolve_revision_id
from termgate.tracking.file_state import is_synchronized
from termgate.tracking.file_sync import load_parse_cache
from termgate.tracking.store_access import list_changed_ids, validate_source_language

_BATCH_SIZE = 1000
_EMPTY_SLOT = Slot()


class ConceptKey(NamedTuple):
    id: str
    """Empty if the file has no ids."""
    term: str
    definition: str


class EarlierGlossary(NamedTuple):
    keys: list[ConceptKey]
    load_concept: Callable[[ConceptKey], Concept]
    changed_ids: list[str] | None = None
    """If set, the other concepts are known to be unchanged, and are not in `keys`."""


def read_export(termbase: Termbase, path: str | Path) -> EarlierGlossary:
    """Read the export `path`. One that this store wrote, and that is unedited, is reconstructed from the history."""
    revision_id = "" if termbase.view_suffix else load_export_log(termbase).revisions.get(hash_file(path), "")
    if (timestamp := resolve_revision_id(termbase, revision_id)) is not None:
        return _read_history(termbase, timestamp)
    glossary = termbase.glossary
    try:
        entries = read_glossary(path, source=glossary.source, known_languages=glossary.languages).entries
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    indexes_by_key = defaultdict[ConceptKey, list[int]](list)
    for header in entries.headers:
        indexes_by_key[ConceptKey(to_store_key(header.id), header.term, header.definition)].append(header.position)

    def load_concept(key: ConceptKey) -> Concept:
        """Combine the rows of `key`, since some formats have one for each translation."""
        entry, *other_entries = (entries[index] for index in indexes_by_key[key])
        for tag, forms in (item for other_entry in other_entries for item in other_entry.forms.items()):
            entry.forms[tag] = deduplicate_forms([*entry.forms.get(tag, ()), *forms], entry.line)
        return entry_to_concept(entry)

    return EarlierGlossary(list(indexes_by_key), load_concept)


def _read_history(termbase: Termbase, timestamp: float) -> EarlierGlossary:
    since = math.nextafter(timestamp, math.inf)  # The export includes the writes at `timestamp`.
    changed_ids = list_modified_since(build_modified_time_view(termbase), since, save=False)
    concepts = {
        revision.key: encode(revision.before)
        for revision in iter_revisions_since(termbase, changed_ids, since)
        if revision.before
    }
    decode_concept = termbase.concepts.decode_record
    keys = [ConceptKey(c.id, c.term, c.definition) for c in map(decode_concept, concepts.values())]
    return EarlierGlossary(keys, lambda key: decode_concept(concepts[key.id]), changed_ids)


def read_revision(termbase: Termbase, path: Path, revision: str) -> EarlierGlossary:
    """Read the tracked file or export `path` at the Git `revision`. It is empty if it did not exist then."""
    data = git.read_file_at_revision(path, git.resolve_revision(revision, path.absolute().parent)) or b""
    records, changed_ids = dict[str, bytes](), None
    if is_tracked_file(data):
        file_name, cache = f"{revision}:{path.name}", load_parse_cache(termbase.store, termbase.glossary.name)
        snapshot = GlossaryDocument(data, file_name, cache).snapshot
        validate_source_language(termbase, snapshot, file_name)
        records = snapshot.records
        if cache and is_synchronized(termbase.store, termbase.glossary.name, path):
            changed_ids = list_changed_ids(snapshot, cache.snapshot)
            records = {key: records[key] for key in changed_ids if key in records}
    elif data.strip():
        with TemporaryDirectory() as directory:
            (temp_path := Path(directory, path.name)).write_bytes(data)
            return read_export(termbase, temp_path)
    keys = [ConceptKey(record.id, record.term, record.definition) for record in map(decode_record, records.values())]
    return EarlierGlossary(keys, lambda key: build_concept(decode_record(records[key.id])), changed_ids)


def iter_revisions_against(
    termbase: Termbase, earlier: EarlierGlossary, *, with_history: bool
) -> Iterator[ConceptRevision]:
    """Yield a revision for each concept that may differ. Concepts are matched by id, term and definition, or term."""

    def build_revision(key: ConceptKey | None, concept_id: str, concept: Concept | None) -> Iterator[ConceptRevision]:
        before, after = key and earlier.load_concept(key), None if concept is None or concept.deleted else concept
        if before and after and _is_unchanged(before, after):
            return
        if before:
            before.id = concept_id
        pages = list(termbase.iter_log_pages(concept)) if concept and with_history else []
        yield ConceptRevision(concept_id, before, after, pages)

    unmatched_keys, keys_by_id = dict.fromkeys(earlier.keys), {key.id: key for key in earlier.keys}
    unmatched_concepts = []
    for concept in termbase if earlier.changed_ids is None else _iter_concepts(termbase, earlier.changed_ids):
        key = keys_by_id.get(concept.id) or ConceptKey("", concept.term, concept.definition)
        if key in unmatched_keys:
            del unmatched_keys[key]
            yield from build_revision(key, concept.id, concept)
        else:
            unmatched_concepts.append(ConceptKey(concept.id, concept.term, concept.definition))
    keys_by_concept = _match_by_name(unmatched_concepts, unmatched_keys)
    for batch in batched(unmatched_concepts, _BATCH_SIZE, strict=False):
        concepts = termbase.concepts.get_many(key.id for key in batch)
        for key in batch:
            yield from build_revision(keys_by_concept.get(key), key.id, concepts[key.id])
    for batch in batched(unmatched_keys, _BATCH_SIZE, strict=False):
        ids = {key: key.id or compute_default_id(key.term) for key in batch}
        tombstones = {key: c for key, c in termbase.concepts.get_many(ids.values()).items() if c.deleted}
        for key, concept_id in ids.items():
            yield from build_revision(key, concept_id, tombstones.get(concept_id))


def _iter_concepts(termbase: Termbase, concept_ids: list[str]) -> Iterator[Concept]:
    for batch in batched(concept_ids, _BATCH_SIZE, strict=False):
        yield from termbase.get_concepts(batch).values()


def _match_by_name(new_keys: list[ConceptKey], old_keys: dict[ConceptKey, None]) -> dict[ConceptKey, ConceptKey]:
    """Map `new_keys` to `old_keys` by term and definition, or else by term. Remove the matches from `old_keys`."""
    matches: dict[ConceptKey, ConceptKey] = {}
    for name_fields in (slice(1, 3), slice(1, 2)):
        old_keys_by_name = {key[name_fields]: key for key in old_keys}
        for new_key in new_keys:
            if new_key not in matches and (old_key := old_keys_by_name.pop(new_key[name_fields], None)):
                matches[new_key] = old_key
                del old_keys[old_key]
    return matches


def _is_unchanged(before: Concept, after: Concept) -> bool:
    """Return True for the common unchanged cases, ten times faster than `diff_revision`. False is inconclusive."""
    if (before.definition, before.do_not_translate) != (after.definition, after.do_not_translate):
        return False
    if [(term.text, term.status) for term in before.terms] != [(term.text, term.status) for term in after.terms]:
        return False
    for tag in after.slots.keys() | before.slots.keys():
        old, new = before.slots.get(tag, _EMPTY_SLOT), after.slots.get(tag, _EMPTY_SLOT)
        if not old.forms and not new.forms:
            continue
        if len(old.forms) != 1 or len(new.forms) != 1 or old.rejected or new.rejected or after.do_not_translate:
            return False
        [old_form], [new_form] = old.forms, new.forms
        if old_form.text != new_form.text or not old_form.status == new_form.status == "preferred":
            return False
        if old_form.origin != new_form.origin and not old_form.is_approved:
            return False
    return True
