"""A temporary termbase for running pipeline stages without modifying the glossary."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.model import Glossary
from termgate.storage import StoreItem
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import GlossaryRegistry, Termbase

DEFAULT_CACHE_PATH = "termgate-answers.db"
_CACHE_SUFFIXES = (":answers", ":backs", ":vectors")


class _TemporaryStore(SqliteStore):
    """An in-memory store that writes provider responses to `cache_store` on arrival, so they persist if the process is
    killed.
    """

    def __init__(self, cache_store: SqliteStore) -> None:
        super().__init__(":memory:")
        self._cache_store = cache_store

    def get(self, collection: str, keys: Iterable[str]) -> dict[str, StoreItem]:
        return (self._cache_store.get if collection.endswith(_CACHE_SUFFIXES) else super().get)(collection, keys)

    def put(self, collection: str, items: Iterable[StoreItem]) -> None:
        (self._cache_store.put if collection.endswith(_CACHE_SUFFIXES) else super().put)(collection, items)

    def compare_and_swap(self, collection: str, items: Sequence[StoreItem], *, tracked: bool = False) -> set[str]:
        return (
            self._cache_store.compare_and_swap if collection.endswith(_CACHE_SUFFIXES) else super().compare_and_swap
        )(collection, items, tracked=tracked)


@contextmanager
def open_temporary_termbase(glossary: Glossary, cache_path: str | Path | None = None) -> Iterator[Termbase]:
    """Yield an empty termbase with the languages, domain and style of `glossary`.

    Responses are cached in `cache_path`.
    """
    with closing(SqliteStore(cache_path or ":memory:")) as cache_store, closing(_TemporaryStore(cache_store)) as store:
        if GlossaryRegistry(cache_store).list_names():
            raise InputError(f"{cache_path} holds a glossary: keep the answers in a file of their own.")
        yield GlossaryRegistry(store).save_draft(Termbase(store, msgspec.structs.replace(glossary, retired=[])))
