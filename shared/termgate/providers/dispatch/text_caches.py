"""Glossary-wide caches of back-translations and embeddings, which depend only on their text."""

from collections.abc import Iterable

from termgate.model import JsonRecord
from termgate.providers.base import BackTranslationQuery, BackTranslator, Embedder, Vector
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.storage import StoreItem
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest


class BackTranslation(JsonRecord, array_like=True):
    text: str
    """Empty if the translator failed on this text in a single-question request."""
    model: str


def fetch_back_translations(
    termbase: Termbase, dispatcher: RequestDispatcher, service: BackTranslator, forms: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], BackTranslation]:
    """Return the back-translation of each (text, language) pair in `forms` for which one is available."""
    table, signature = termbase.get_table("backs", BackTranslation), f"{service.model} {service.prompt_version}"
    keys = {pair: compute_digest(signature, *pair) for pair in forms}
    cached = table.get_many(keys.values())
    cache_misses = [pair for pair, key in keys.items() if key not in cached]

    def store_responses(responses: dict[int, str | None], model: str) -> None:
        new_entries = {
            keys[cache_misses[index]]: BackTranslation(text or "", model) for index, text in responses.items()
        }
        table.put_many(
            {key: back_translation for key, back_translation in new_entries.items() if back_translation.text}
        )
        cached.update(new_entries)

    dispatcher.dispatch_requests(
        "back_translator", service, [BackTranslationQuery(*pair) for pair in cache_misses], store_responses
    )
    return {pair: cached[key] for pair, key in keys.items() if key in cached}


def fetch_embeddings(
    termbase: Termbase, dispatcher: RequestDispatcher, service: Embedder, texts: Iterable[str], *, persist: bool = True
) -> dict[str, Vector]:
    """Return the available embedding of each of `texts`. Cache keys include the model name, so a model change
    invalidates them.

    If `persist` is false, new embeddings are not stored: for a text used once, storage costs more than the request.
    """
    store, collection = termbase.store, termbase.get_collection_name("vectors")
    prefix = f"{service.model} {service.prompt_version}".strip().replace("/", ":")[:200]
    keys = {text: f"{prefix}:{compute_digest(text)}" for text in texts}
    cached = {key: item.data for key, item in store.get(collection, keys.values()).items()} if keys else {}
    cache_misses = [text for text, key in keys.items() if key not in cached]

    def store_embeddings(responses: dict[int, Vector | None], model: str) -> None:
        new_entries = {keys[cache_misses[index]]: vector for index, vector in responses.items() if vector}
        if persist:
            store.put(collection, [StoreItem(key, vector) for key, vector in new_entries.items()])
        cached.update(new_entries)

    dispatcher.dispatch_requests("embedder", service, cache_misses, store_embeddings)
    return {text: cached[key] for text, key in keys.items() if key in cached}
