"""Distinguish what a user removed from the tracked file from what only Git replaced."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from termgate import git
from termgate.errors import InputError
from termgate.formats.tracked.document import GlossaryDocument, ParseCache
from termgate.formats.tracked.records import GlossarySnapshot, build_concept, decode_record
from termgate.model import Concept

MAX_REFLOG_ENTRIES = 1000


def get_head_entry(path: Path) -> str:
    """Return the newest reflog entry of the repository that contains `path`, or '' if there is none."""
    return "".join(git.read_reflog(path.resolve().parent, 1))


def list_checkout_commits(path: Path, previous_entry: str) -> list[str]:
    """If Git replaced `path` after the reflog entry `previous_entry`, return the commits of its versions on the
    current branch, back to the fork point. Return [] if `path` was only edited, locally or by later commits.
    """
    path = path.resolve()
    if not (entries := git.read_reflog(path.parent, MAX_REFLOG_ENTRIES)):
        return []
    if previous_entry in entries:
        entries = entries[: entries.index(previous_entry) + 1]
    commit_ids = [entry.split()[0] for entry in entries]
    is_switched = any(
        entry.split()[2:3] == ["checkout:"] and new_id != old_id
        for entry, (new_id, old_id) in zip(entries, pairwise(commit_ids), strict=False)
    )
    later_ids = git.list_file_commits(path, commit_ids[-1], commit_ids[0])
    # `git restore`, `git stash` or `git reset --hard`
    is_discarded = entries[-1] == previous_entry and not later_ids and git.is_unmodified(path)
    if not (is_switched or is_discarded):
        return []
    return [*later_ids, git.find_merge_base(path.parent, commit_ids[-1], commit_ids[0]) or commit_ids[0]]


class CommittedVersions:
    """Reads the versions of the concepts in commits of the tracked file `path`. Only changed entries are parsed."""

    def __init__(self, path: Path, cache: ParseCache | None = None) -> None:
        self._path, self._cache = path, cache
        self._records_by_commits: dict[tuple[str, ...], dict[str, set[bytes]]] = {}

    def list_versions(self, commit_ids: Sequence[str], concept_id: str) -> list[Concept]:
        if (key := tuple(commit_ids)) not in self._records_by_commits:
            self._records_by_commits[key] = self._load_records(commit_ids)
        return [build_concept(decode_record(data)) for data in self._records_by_commits[key].get(concept_id, ())]

    def list_languages(self, commit_ids: Sequence[str]) -> set[str]:
        return {tag for snapshot in self._iter_snapshots(commit_ids) for tag in snapshot.languages}

    def _load_records(self, commit_ids: Sequence[str]) -> dict[str, set[bytes]]:
        records = defaultdict[str, set[bytes]](set)
        for snapshot in self._iter_snapshots(commit_ids):
            for concept_id, record in snapshot.records.items():
                records[concept_id].add(record)
        return records

    def _iter_snapshots(self, commit_ids: Sequence[str]) -> Iterator[GlossarySnapshot]:
        for commit_id in commit_ids:
            with suppress(InputError):  # A commit may have no file, or an invalid one.
                data = git.read_file_at_revision(self._path, commit_id) or b""
                self._cache = GlossaryDocument(data, self._path.name, self._cache).build_cache()
                yield self._cache.snapshot
