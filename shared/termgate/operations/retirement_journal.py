"""Persistent retirement state, so that any machine can resume or roll back a retirement."""

import zlib
from collections.abc import Callable, Iterable

import msgspec

from termgate.errors import ConflictError
from termgate.evaluation.hit_rate import ExpectedPair, HitRateReport
from termgate.model import Concept, JsonRecord
from termgate.operations.origin_replacement import ConceptProgress, OriginReplacement
from termgate.storage import StoreItem, iter_pages
from termgate.storage.table import RecordTable, encode
from termgate.termbase import Termbase
from termgate.termbase.changesets import Changeset, create_changeset, save_changeset
from termgate.termbase.index import compute_digest
from termgate.termbase.migration import migrate_glossary
from termgate.termbase.revert import require_changeset

_PART_BYTES = 300_000


class ModelIdentityCheck(JsonRecord):
    role: str
    intended: str
    asked: str
    answered: str
    ok: bool


class RetirementState(JsonRecord):
    swap: OriginReplacement
    canary_run: str = ""
    """The run id prefix of a canary that has not been evaluated yet."""
    canary: dict[str, list[str]] = {}
    """The canary's languages by concept id."""
    models: dict[str, str] = {}
    """The models that a canary has verified, by role."""
    checks: list[ModelIdentityCheck] = []
    backup: str = ""
    baseline: str = ""
    """The key prefix of the items that store the baseline."""
    rolling_back: bool = False
    changeset: str = ""
    canary_start: float = 0
    """The timestamp at which the pending canary started."""


class HitRateBaseline(JsonRecord):
    pairs: list[ExpectedPair]
    hit_rate: HitRateReport
    given: bool
    """Whether the user supplied the pairs, in which case their expected translations are compared too."""


class RetirementJournal:
    def __init__(self, termbase: Termbase, origin: str) -> None:
        self.store, self.collection = termbase.store, termbase.get_collection_name("retirements")
        self.termbase, self.origin, self._key = termbase, origin, compute_digest(origin, size=6)
        self._states = RecordTable(self.store, self.collection, RetirementState)
        self._progress = RecordTable(self.store, self.collection, ConceptProgress)

    def load_state(self) -> RetirementState | None:
        if (state := self._states.get(self._key)) and not state.changeset:
            migrate_glossary(self.termbase)
            return self._states.get(self._key)
        return state

    def begin_retirement(self, origin_swap: OriginReplacement, actor: str) -> tuple[RetirementState, Changeset]:
        """Return the state and changeset of the retirement, creating them if it is new."""
        if (state := self.load_state()) is None:
            changeset = create_changeset("retire", f"the retirement of {self.origin}", actor)
            changeset.run_prefix = f"retire-{changeset.id}"
            save_changeset(self.termbase, changeset)
            new_state = RetirementState(origin_swap, changeset=changeset.id)
            state = self._states.update(self._key, lambda stored_state: stored_state or new_state)
        return state, require_changeset(self.termbase, state.changeset)

    def update_state(self, **fields: object) -> RetirementState:
        """Update `fields`, if any. Raise `ConflictError` if the retirement was rolled back."""

        def apply_fields(state: RetirementState | None) -> RetirementState:
            if state is None or state.rolling_back:
                raise ConflictError(f"The retirement of {self.origin!r} was rolled back meanwhile.")
            return msgspec.structs.replace(state, **fields)

        return self._states.update(self._key, apply_fields)

    def load_progress(self, ids: Iterable[str]) -> dict[str, ConceptProgress]:
        records = self._progress.get_many(f"{self._key}/{key}" for key in ids)
        return {key.partition("/")[2]: progress for key, progress in records.items()}

    def update_progress(
        self, concepts: dict[str, Concept], change: Callable[[Concept, ConceptProgress | None], ConceptProgress]
    ) -> dict[str, ConceptProgress]:
        keys = {f"{self._key}/{key}": concept for key, concept in concepts.items()}
        records = self._progress.update_many(keys, lambda key, progress: change(keys[key], progress))
        return {keys[key].id: progress for key, progress in records.items()}

    def delete_state(self) -> None:
        for items in iter_pages(self.store, self.collection):
            self._progress.delete(item.key for item in items if item.key.startswith((f"{self._key}-", f"{self._key}/")))
        self._states.delete([self._key])

    def save_baseline(self, baseline: HitRateBaseline) -> RetirementState:
        """Store `baseline` as items, which backups include. It takes effect once the state references it."""
        data = zlib.compress(encode(baseline))
        group = f"{self._key}-{zlib.crc32(data):08x}"
        parts = [
            StoreItem(f"{group}/{offset:012}", data[offset : offset + _PART_BYTES])
            for offset in range(0, len(data), _PART_BYTES)
        ]
        self.store.put(self.collection, parts)
        return self.update_state(baseline=group)

    def load_baseline(self, state: RetirementState) -> HitRateBaseline:
        data = b"".join(item.data for item in sorted(self.store.list_group(self.collection, state.baseline)))
        return msgspec.json.decode(zlib.decompress(data), type=HitRateBaseline)
