"""A sorted list of term changes, backed by disk because a large glossary has millions."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from termgate.termbase.changes import TermChange


class SortedChangeList:
    """Term changes sorted by the index of their language in `languages`, then by term."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._language_indexes, self._count = {tag: index for index, tag in enumerate(languages)}, 0
        # An empty path selects a temporary file, created only on cache overflow.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE changes (language, term, concept, data)")

    def add_changes(self, changes: Iterable[TermChange]) -> None:
        rows = [
            (self._language_indexes[c.language], c.term.casefold(), c.concept, msgspec.msgpack.encode(c))
            for c in changes
        ]
        self._database.executemany("INSERT INTO changes VALUES (?, ?, ?, ?)", rows)
        self._count += len(rows)

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[TermChange]:
        decode = msgspec.msgpack.Decoder(TermChange).decode
        rows = self._database.execute("SELECT data FROM changes ORDER BY language, term, concept, rowid")
        return (decode(data) for (data,) in rows)
