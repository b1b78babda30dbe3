"""Precompute the views used by the read API and the review page, whose requests time out after 29 seconds."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, cast

import msgspec

from termgate.model import JsonRecord
from termgate.storage import Store, StoreItem
from termgate.termbase import Termbase
from termgate.termbase.coverage import build_coverage_view, compute_coverage
from termgate.termbase.views import MaterializedView, build_language_view


class _ViewManifest(JsonRecord):
    mark: int
    languages: list[str]
    backlog: int
    others: list[str] = []


class _CachingStoreProxy:
    """Caches store reads, so that all views share one read of the concepts and the change marker taken before it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._items: dict[tuple[str, str], StoreItem] = {}
        self.get_change_cursor, self.list_page, self.list_changes = (
            cache(store.get_change_cursor),
            cache(store.list_page),
            cache(store.list_changes),
        )

    def get(self, collection: str, keys: Iterable[str]) -> dict[str, StoreItem]:
        requested_keys = list(keys)
        fetched_items = self._store.get(
            collection, [key for key in requested_keys if (collection, key) not in self._items]
        )
        self._items.update({(collection, key): item for key, item in fetched_items.items()})
        return {key: item for key in requested_keys if (item := self._items.get((collection, key)))}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)


def save_views(termbase: Termbase, extra_views: Sequence[Callable[[Termbase], MaterializedView[Any]]] = ()) -> int:
    """Save the views and return the number of open slots. If no concept has changed, no view is read."""
    store, glossary = termbase.store, termbase.glossary
    name = f"cache/{glossary.name}/views/saved"
    extra_view_names = [view.__name__ for view in extra_views]
    if blob := store.read_blob(name):
        manifest = msgspec.json.decode(blob, type=_ViewManifest)
        is_unchanged = (manifest.languages, manifest.others) == (glossary.languages, extra_view_names)
        if is_unchanged and not store.list_changes(termbase.concepts.collection, manifest.mark):
            return manifest.backlog
    reader = Termbase(cast(Store, _CachingStoreProxy(store)), glossary)
    open_slot_count = sum(language.open for language in compute_coverage(build_coverage_view(reader)).values())
    for language in glossary.languages:
        build_language_view(reader, language).load_rows()
    for view in extra_views:
        view(reader).load_rows()
    store.write_blob(
        name,
        msgspec.json.encode(
            _ViewManifest(reader.store.get_change_cursor(), glossary.languages, open_slot_count, extra_view_names)
        ),
    )
    return open_slot_count
