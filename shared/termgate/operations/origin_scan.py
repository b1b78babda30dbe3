"""Scans a glossary for the terms and translations of one origin."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec

from termgate.evaluation.hit_rate import ExpectedPair
from termgate.model import Concept
from termgate.operations.origin_replacement import OriginReplacement
from termgate.operations.retirement_journal import RetirementJournal
from termgate.storage import iter_pages
from termgate.storage.table import encode
from termgate.termbase import Termbase

MAX_PAIRS = 20_000


class UnreplacedSlot(msgspec.Struct, gc=False):
    """A slot for which the gate produced no replacement."""

    concept: str
    term: str
    language: str
    form: str
    reason: str


class OriginInventory(msgspec.Struct):
    concepts: int = 0
    forms: int = 0
    """The number of translations to remove."""
    covered: int = 0
    """The number of slots that need no replacement because another origin fills them."""
    to_regenerate: dict[str, int] = {}
    """Slot counts by language."""
    relabelled: int = 0
    """The number of source terms and forbidden translations, which are kept under another origin."""


class OriginScan(msgspec.Struct):
    holdings: OriginInventory = msgspec.field(default_factory=OriginInventory)
    ids: list[str] = []
    """The ids of the concepts that can be processed now."""
    untried: dict[str, list[str]] = {}
    """The languages to regenerate, by concept id. The keys are a subset of `ids`."""
    kept: list[UnreplacedSlot] = []


def iter_origin_concepts(termbase: Termbase, swap: OriginReplacement) -> Iterator[list[Concept]]:
    """Yield pages of concepts that use the origin, from the table itself: an index or cached view may be stale."""
    origin_pattern = b'"origin":' + encode(swap.origin)
    for items in iter_pages(termbase.store, termbase.concepts.collection):
        concepts = (termbase.concepts.decode_record(item.data) for item in items if origin_pattern in item.data)
        yield [
            c for c in concepts if not c.deleted and (swap.list_affected_terms(c) or swap.list_affected_languages(c))
        ]


def scan_origin(
    termbase: Termbase, journal: RetirementJournal, swap: OriginReplacement, *, drop: bool = False
) -> OriginScan:
    scan, regeneration_counts = OriginScan(), Counter[str]()
    inventory = scan.holdings
    for concepts in iter_origin_concepts(termbase, swap):
        progress = journal.load_progress(concept.id for concept in concepts)
        for concept in concepts:
            languages, unreplaced_languages, terms = (
                swap.list_affected_languages(concept),
                swap.list_unreplaced_languages(concept),
                swap.list_affected_terms(concept),
            )
            pending_languages = swap.list_pending_languages(concept, progress.get(concept.id))
            slots = [concept.slots[language] for language in languages]
            removable_counts = [len(swap.list_removable_forms(slot)) for slot in slots]
            inventory.concepts += 1
            inventory.forms += sum(removable_counts)
            inventory.covered += sum(map(bool, removable_counts)) - len(unreplaced_languages)
            inventory.relabelled += (
                len(terms) + sum(f.origin == swap.origin for s in slots for f in s.forms) - sum(removable_counts)
            )
            regeneration_counts.update(pending_languages)
            scan.kept += [
                build_unreplaced_slot(concept, language, swap)
                for language in unreplaced_languages
                if language not in pending_languages
            ]
            if pending_languages:
                scan.untried[concept.id] = pending_languages
            has_non_stale_form = any(not form.stale for slot in slots for form in swap.list_removable_forms(slot))
            if drop or pending_languages or terms or has_non_stale_form or len(unreplaced_languages) < len(languages):
                scan.ids.append(concept.id)
    inventory.to_regenerate = {
        tag: regeneration_counts[tag] for tag in termbase.glossary.languages if regeneration_counts[tag]
    }
    return scan


def sort_by_term(slots: list[UnreplacedSlot]) -> list[UnreplacedSlot]:
    return sorted(slots, key=lambda slot: (slot.term.casefold(), slot.concept, slot.language))


def build_unreplaced_slot(concept: Concept, language: str, swap: OriginReplacement) -> UnreplacedSlot:
    slot = concept.slots[language]
    form = min(swap.list_removable_forms(slot), key=lambda form: form.status != "preferred")
    reason = "review" if slot.state == "review" and slot.reason is None else slot.reason or "no answer"
    return UnreplacedSlot(concept.id, concept.term, language, form.text, reason)


def sample_origin_pairs(termbase: Termbase, swap: OriginReplacement, slot_count: int) -> list[ExpectedPair]:
    """Return the origin's (source term, translation) pairs, every nth if `slot_count` exceeds MAX_PAIRS."""
    # Sample per language, since a global stride could skip a language entirely.
    step, slot_counts, pairs = slot_count // (MAX_PAIRS + 1) + 1, Counter[str](), []
    for concept in chain.from_iterable(iter_origin_concepts(termbase, swap)):
        for language, slot in concept.slots.items():
            if expected := [form.text for form in swap.list_removable_forms(slot) if form.status != "forbidden"]:
                if slot_counts[language] % step == 0:
                    pairs.append(ExpectedPair(concept.term, language, expected, concept.id))
                slot_counts[language] += 1
    return pairs


def sample_evenly[T](items: Sequence[T], count: int) -> list[T]:
    return list(items[:: max(1, len(items) // count)][:count])


def list_origins(termbase: Termbase) -> list[str]:
    return sorted({form.origin for concept in termbase for slot in concept.slots.values() for form in slot.forms})
