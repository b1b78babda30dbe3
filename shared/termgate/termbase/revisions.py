"""Revision ids, which an export carries so that an import knows its merge base exactly.

An id is the time of the last write and a hash of every concept's version. Nothing is stored: the id is valid if the
history gives the same hash for that time, which fails for another store and for an export that overlapped a write.
"""

import re
from collections.abc import Iterable

from termgate.model import Concept, JsonRecord
from termgate.storage.table import RecordTable
from termgate.termbase.concept_history import get_concept_at
from termgate.termbase.index import compute_digest
from termgate.termbase.termbase import Termbase

REVISION_PATTERN = re.compile(r"r([0-9a-f]{1,14})-[0-9a-f]{16}")


class ConceptVersion(JsonRecord):
    """The fields of a stored concept that identify and order its versions."""

    id: str
    reworded: float = 0
    deleted: bool = False
    order: int = 0


def compute_revision_id(concepts: Iterable[Concept | ConceptVersion], timestamp: float | None = None) -> str:
    """Return the id of the state `concepts`, which includes the tombstones. `timestamp` defaults to the last write."""
    versions = sorted((concept.id, round(concept.reworded * 1e6), concept.deleted) for concept in concepts)
    microseconds = max((v[1] for v in versions), default=0) if timestamp is None else round(timestamp * 1e6)
    digest = compute_digest(*(f"{key} {version}" for key, version, deleted in versions if not deleted), size=8)
    return f"r{microseconds:x}-{digest}"


def resolve_revision_id(termbase: Termbase, revision_id: str) -> float | None:
    """Return the timestamp at which the glossary had `revision_id`, or None if it never had."""
    if not (match := REVISION_PATTERN.fullmatch(revision_id)):
        return None
    timestamp = int(match[1], 16) / 1e6

    def get_version(version: ConceptVersion) -> Concept | ConceptVersion:
        if version.reworded > timestamp and (concept := termbase.concepts.get(version.id)):
            return get_concept_at(termbase, concept, timestamp)
        return version

    records = RecordTable(termbase.store, termbase.concepts.collection, ConceptVersion).iter_records()
    is_valid = compute_revision_id((get_version(version) for _, version in records), timestamp) == revision_id
    return timestamp if is_valid else None
