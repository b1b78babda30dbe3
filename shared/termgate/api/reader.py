"""Caches termbases and views between requests."""

import time
from collections.abc import Callable
from typing import Any, cast

from termgate.api.protocol import HttpError, LanguagePairRequest
from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.storage import Store
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.projection import project_termbase
from termgate.termbase.views import LanguageRow, MaterializedView, build_language_view

MAX_CACHED_ROWS = 500_000
"""Above this total row count, the least recently used languages are evicted."""


class LanguageCache:
    """One language's rows and the values derived from them."""

    def __init__(self, termbase: Termbase, tag: str, save: bool) -> None:
        self.termbase, self.tag, self._save = termbase, tag, save
        self.rows: dict[str, LanguageRow] = {}
        self._view = build_language_view(termbase, tag)
        self._read_at = float("-inf")
        self._derived_values: dict[Callable[..., Any], tuple[dict[str, LanguageRow], Any]] = {}

    def refresh_rows(self, max_age: float) -> None:
        # Use the wall clock, which also advances while Lambda has frozen the process.
        if not 0 <= (now := time.time()) - self._read_at < max_age:
            self.rows, self._read_at = self._view.load_rows(save=self._save), now

    def get_derived_value[T](self, factory: Callable[[LanguageCache, T | None], T]) -> T:
        """Return `factory(self, previous_result)`, recomputed only after a row has changed."""
        rows, result = self._derived_values.get(factory, (None, None))
        if rows is not self.rows:
            result = factory(self, result)
            self._derived_values[factory] = (self.rows, result)
        return cast(T, result)


class CachingGlossaryReader:
    def __init__(self, store: Store, default_glossary: str | None, *, save_views: bool, max_age: float) -> None:
        self.catalog, self.save_views, self.max_age = GlossaryRegistry(store), save_views, max_age
        self._default_glossary = default_glossary
        self._termbases: dict[str, Termbase] = {}
        self._projections: dict[tuple[Termbase, str, bool], Termbase] = {}
        self._languages: dict[tuple[Termbase, str], LanguageCache] = {}
        self._views: dict[tuple[str, object], MaterializedView[Any]] = {}

    def get_termbase(self, name: str) -> Termbase:
        """Return the termbase `name`. Its glossary record is cached; its concepts are always read from the store."""
        if name not in self._termbases:
            try:
                termbase = self.catalog.open_termbase(name or self._default_glossary)
            except InputError as error:
                message = str(error).replace("--glossary", "the glossary parameter")
                raise HttpError(404, "unknown_glossary", message) from error
            self._termbases[name] = self._termbases.setdefault(termbase.glossary.name, termbase)
        return self._termbases[name]

    def resolve_target_language(self, termbase: Termbase, name: str) -> str:
        """Return the target language tag for `name`. The glossary record is reloaded only on a miss."""
        if tag := _find_language_tag(name, termbase.glossary.languages) or _find_language_tag(
            name, termbase.reload_glossary().languages
        ):
            return tag
        glossary = termbase.glossary
        available_languages = ", ".join(glossary.languages) or "none"
        raise HttpError(
            404,
            "unknown_language",
            f"Glossary {glossary.name!r} has no target language {name!r}. It has: {available_languages}.",
        )

    def resolve_language_pair(self, request: LanguagePairRequest) -> tuple[Termbase, str]:
        """Return the termbase as `request` reads it, and the target language tag."""
        termbase = self.get_termbase(request.glossary)
        source = termbase.glossary.source
        if request.source_language and not _find_language_tag(request.source_language, [source]):
            source = self.resolve_target_language(termbase, request.source_language)
        if (key := (termbase, source, request.approved_only)) not in self._projections:
            self._projections[key] = project_termbase(*key)
        return self._projections[key], self.resolve_target_language(self._projections[key], request.to)

    def get_language_cache(self, request: LanguagePairRequest, max_age: float = 0) -> LanguageCache:
        key = self.resolve_language_pair(request)
        language_cache = self._languages.pop(key, None) or LanguageCache(*key, self.save_views)
        self._languages[key] = language_cache
        language_cache.refresh_rows(max_age)
        while (
            len(self._languages) > 1
            and sum(len(cached_language.rows) for cached_language in self._languages.values()) > MAX_CACHED_ROWS
        ):
            del self._languages[next(iter(self._languages))]
        return language_cache

    def get_view[T](self, glossary: str, factory: Callable[[Termbase], MaterializedView[T]]) -> MaterializedView[T]:
        """Return the cached view that `factory` builds for `glossary`, after reloading the glossary record."""
        termbase = self.get_termbase(glossary)
        key = (termbase.reload_glossary().name, factory)
        if key not in self._views:
            self._views[key] = factory(termbase)
        return self._views[key]


def _find_language_tag(name: str, tags: list[str]) -> str | None:
    """Return the tag in `tags` that matches the tag or locale `name`. Language names are unsupported: their tables are
    several times the size of the API bundle.
    """
    if name in tags:
        return name
    import langcodes

    try:
        return (
            language_tags.find_matching_tag(name, tags)
            if langcodes.tag_is_valid(name.strip().replace("_", "-"))
            else None
        )
    except InputError:
        return None
