"""The projection of a concept that the review overview stores: flags for each slot, and text for search."""

import math
import struct
import unicodedata
from collections.abc import Callable
from functools import cache

import msgspec
import regex

from termgate.languages.normalization import make_index_key
from termgate.model import Concept
from termgate.review.notifications import Notification, iter_notifications
from termgate.review.review_status import REVIEW_REASONS, STATUS_LABELS, get_review_status

FLAG_BITS = {
    name: 1 << index for index, name in enumerate([*STATUS_LABELS, "decided", "question", "overruled", *REVIEW_REASONS])
}
INCONSISTENCY_SHIFT = 24
"""The bits of a slot's flags from this one up hold its inconsistency, on a logarithmic scale."""
MAX_URGENCY = 2**31 - 1
_IGNORED = regex.compile(r"[[\u0300-\u036f\u064b-\u0655\u0670\u0640ʼ`\p{P}\p{Z}\p{Cf}]--#]+", regex.V1)


class _FoldingTable(dict[int, int | None]):
    """A `str.translate` table that is filled on demand. It is several times faster than a substitution."""

    def __missing__(self, code: int) -> int | None:
        self[code] = None if _IGNORED.match(chr(code)) else code
        return self[code]


_FOLDED_CHARACTERS = _FoldingTable(
    {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)} | {ord("ı"): ord("i")}
)


class ConceptSummary(msgspec.Struct, array_like=True, gc=False):
    id: str
    order: int
    category: str
    cells: bytes
    """The `FLAG_BITS` mask and the urgency for the concept-level fields, then for each language. Empty if the concept
    is deleted.
    """
    text: bytes
    """Normalized terms and forms, delimited by newlines. UTF-8 bytes, since most of the text is ASCII."""
    names: str
    """One line per term: its index key, a tab, the term, and a trailing tab if it is case-sensitive."""
    notifications: tuple[Notification, ...]
    activity: tuple[tuple[str, str, int], ...]
    """The name, language and time of each person's latest decision on each slot."""


def normalize_search_text(text: str) -> bytes:
    """Normalize `text` more loosely than the gate does, ignoring accents, punctuation and the hiragana/katakana
    distinction.
    """
    return unicodedata.normalize("NFKD", text).casefold().translate(_FOLDED_CHARACTERS).encode(errors="replace")


@cache
def get_flag_mask(names: tuple[str, ...]) -> int:
    return sum(FLAG_BITS[name] for name in names)


def create_projection(source: str, languages: list[str]) -> Callable[[Concept], ConceptSummary]:
    columns = ["", *languages]
    pack = struct.Struct(f"<{2 * len(columns)}I").pack

    def summarize_concept(concept: Concept) -> ConceptSummary:
        cells = [number for language in columns for number in _encode_slot_status(concept, language)]
        notifications = tuple(entry for entry in iter_notifications(concept) if entry.language in columns)
        for notification in notifications:
            cells[2 * columns.index(notification.language)] |= FLAG_BITS.get(notification.kind, 0)
        vote_times = {(vote.who, tag): vote.when for tag, slot in concept.slots.items() for vote in slot.votes}
        return ConceptSummary(
            concept.id,
            concept.order,
            concept.category,
            b"" if concept.deleted else pack(*cells),
            normalize_search_text("\n".join(["", *_list_searchable_texts(concept), ""])),
            "\n".join([f"{make_index_key(n, source)}\t{n}" + "\t" * concept.case_sensitive for n in concept.names]),
            notifications,
            tuple((*key, timestamp) for key, timestamp in vote_times.items()),
        )

    return summarize_concept


def _encode_slot_status(concept: Concept, language: str) -> tuple[int, int]:
    if (status := get_review_status(concept, language)) is None:
        return 0, 0
    flags = FLAG_BITS[status.kind] | get_flag_mask(status.reasons) | FLAG_BITS["decided"] * status.decided
    if status.inconsistency:
        flags |= min(255, round(20 * math.log2(1 + status.inconsistency))) << INCONSISTENCY_SHIFT
    return flags, min(status.urgency, MAX_URGENCY)


def _list_searchable_texts(concept: Concept) -> list[str]:
    texts = concept.names + [proposal.text for proposal in concept.proposals if proposal.language]
    for slot in concept.slots.values():
        texts += [form.text for form in slot.forms]
        if slot.evidence or slot.usage or slot.rejected:
            texts += [form.text for form in (*slot.usage, *(slot.evidence.candidates if slot.evidence else ()))]
            texts += slot.rejected
    return texts
