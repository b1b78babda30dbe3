"""A cache of generator and judge responses, written on arrival and keyed by slot, attempt and prompt inputs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from termgate.model import JsonRecord
from termgate.providers.base import ModelService
from termgate.storage.table import encode
from termgate.termbase import Termbase


class ResponseCacheKey(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A concept's responses for one role share one stored item.

    Each `entry_key` in it keeps only its latest response.
    """

    item_key: str
    entry_key: str
    fingerprint: str


class CachedResponse(JsonRecord, array_like=True):
    fingerprint: str
    answer: msgspec.Raw
    model: str = ""
    job: str = ""
    """If there is no response yet: the tag of the batch job that contains the request."""
    failures: int = 0
    """If there is no response: the number of runs in which a functioning model returned none."""

    @property
    def has_response(self) -> bool:
        return bytes(self.answer) != b"null"


class ResponseResult[A](msgspec.Struct, array_like=True, gc=False):
    answer: A | None
    """None if the question failed even in a single-question request."""
    model: str


def build_cache_key[Q, A](
    concept_id: str, entry_key: str, attempt: int, role: str, service: ModelService[Q, A], question: Q
) -> ResponseCacheKey:
    prefix = f"{service.model}\0{service.prompt_version}\0{attempt}\0".encode()
    fingerprint = blake2b(prefix + encode(question), digest_size=8).hexdigest()
    return ResponseCacheKey(f"{concept_id}/{role}", entry_key, fingerprint)


class ResponseCache:
    def __init__(self, termbase: Termbase) -> None:
        self.table = termbase.get_table("answers", dict[str, CachedResponse])

    def read_responses(self, cache_keys: Sequence[ResponseCacheKey]) -> dict[int, CachedResponse]:
        if not (items := self.table.get_many([cache_key.item_key for cache_key in cache_keys])):
            return {}
        return {
            index: cached_response
            for index, cache_key in enumerate(cache_keys)
            if (cached_response := items.get(cache_key.item_key, {}).get(cache_key.entry_key))
            and cached_response.fingerprint == cache_key.fingerprint
        }

    def delete_responses(self, concept_ids: Iterable[str]) -> None:
        """Delete the responses of concepts that have no undecided slot. Their history retains the evidence."""
        self.table.delete(f"{key}/{role}" for key in concept_ids for role in ("generator_a", "generator_b", "judge"))

    def write_responses(
        self, responses: Mapping[ResponseCacheKey, object], model: str = "", *, job: str = "", is_late: bool = False
    ) -> None:
        """Store `responses`; a None value counts as a failure.

        With `is_late`, a response is discarded if its entry has a different, newer fingerprint.
        """
        by_item: defaultdict[str, dict[str, CachedResponse]] = defaultdict(dict)
        for cache_key, answer in responses.items():
            failure_count = int(answer is None and not job)
            by_item[cache_key.item_key][cache_key.entry_key] = CachedResponse(
                cache_key.fingerprint, msgspec.Raw(encode(answer)), model, job, failure_count
            )

        def merge_entries(key: str, entries: dict[str, CachedResponse] | None) -> dict[str, CachedResponse]:
            if not entries:
                return by_item[key]
            for entry_key, cached_response in by_item[key].items():
                previous = entries.get(entry_key)
                if cached_response.failures and previous and previous.fingerprint == cached_response.fingerprint:
                    entries[entry_key] = (
                        previous if previous.has_response else replace(cached_response, failures=previous.failures + 1)
                    )
                elif not is_late or previous is None or previous.fingerprint == cached_response.fingerprint:
                    entries[entry_key] = cached_response
            return entries

        self.table.update_many(by_item, merge_entries)
