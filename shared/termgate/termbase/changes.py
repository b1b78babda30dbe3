"""Diff a glossary against its state at a timestamp."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import batched
from typing import Literal, NamedTuple

import msgspec

from termgate.errors import InputError
from termgate.gate.active_translations import ActiveTranslations, get_active_translations
from termgate.model import Concept, DecisionRecord
from termgate.termbase.concept_history import iter_writes
from termgate.termbase.migration import ensure_before_images
from termgate.termbase.termbase import LogPage, Termbase
from termgate.termbase.views import MaterializedView, build_partial_concept_view

ChangeKind = Literal["added", "changed", "forbidden", "removed", "approved"]
ChangedPart = Literal["form", "synonym", "ban", "definition"]

_BATCH_SIZE = 1000


class TermChange(msgspec.Struct):
    """One change to the active forms. In the source language, the part `form` is the term itself."""

    kind: ChangeKind
    part: ChangedPart
    language: str
    concept: str
    term: str
    text: str
    was: str = ""
    who: str = ""
    when: str = ""
    """ISO 8601, in UTC. Empty if no history is available."""


class ConceptRevision(NamedTuple):
    """A concept's old and new states (None if absent), with the log pages that may lie between, newest first."""

    key: str
    before: Concept | None
    after: Concept | None
    pages: list[LogPage]


def parse_timestamp(text: str) -> float:
    """Convert the ISO 8601 date or time `text` to a Unix timestamp. The default time zone is UTC."""
    try:
        parsed_datetime = datetime.fromisoformat(text.strip())
        return (parsed_datetime if parsed_datetime.tzinfo else parsed_datetime.replace(tzinfo=UTC)).timestamp()
    except ValueError as error:
        raise InputError(f"{text[:80]!r} is not a date. Write it as 2027-01-31, or 2027-01-31T09:00:00Z.") from error


def build_modified_time_view(termbase: Termbase) -> MaterializedView[float]:
    return build_partial_concept_view(termbase, "reworded", float, lambda concept: concept.reworded)


def list_modified_since(view: MaterializedView[float], since: float, *, save: bool) -> list[str]:
    """Return the ids of concepts modified at or after `since`, and of those that release 0.1.0 left without a
    timestamp.
    """
    return sorted(
        key for key, modified_at in view.load_rows(save=save).items() if modified_at >= since or not modified_at
    )


def iter_revisions_since(termbase: Termbase, keys: Sequence[str], since: float) -> Iterator[ConceptRevision]:
    ensure_before_images(termbase)
    for batch in batched(keys, _BATCH_SIZE, strict=False):
        items = termbase.store.get(termbase.concepts.collection, batch)
        for key in (key for key in batch if key in items):
            # Decoding per item is a third faster than in bulk.
            stored_concept = termbase.concepts.decode_record(items[key].data)
            pages, before = list(termbase.iter_log_pages(stored_concept)), stored_concept
            for write in iter_writes(stored_concept, pages):
                if write.page.replaced and write.page.replaced.when >= since:
                    before = write.before
            yield ConceptRevision(
                key, None if before.deleted else before, None if stored_concept.deleted else stored_concept, pages
            )


def diff_revision(revision: ConceptRevision, source: str, targets: Iterable[str]) -> list[TermChange]:
    key, before, after, pages = revision
    concept = after or before
    if concept is None:
        return []
    differences_by_language = {source: list(_diff_forms(_get_source_forms(before), _get_source_forms(after)))}
    if before and after and before.definition != after.definition:
        differences_by_language[source].append(("changed", "definition", after.definition, before.definition))
    for tag in targets:
        differences_by_language[tag] = list(
            _diff_forms(*(get_active_translations(c, tag) if c else ActiveTranslations() for c in (before, after)))
        )
    return [
        TermChange(
            kind,
            part,
            tag,
            key,
            concept.term,
            text,
            old_text,
            *_find_attribution(pages, "" if tag == source else tag, text),
        )
        for tag, differences in differences_by_language.items()
        for kind, part, text, old_text in differences
        if kind != "approved" or tag != source
    ]


def _get_source_forms(concept: Concept | None) -> ActiveTranslations:
    if concept is None:
        return ActiveTranslations()
    allowed_terms = [term for term in concept.terms if term.status != "forbidden"]
    return ActiveTranslations(
        allowed_terms[0] if allowed_terms else None,
        allowed_terms[1:],
        [t for t in concept.terms if t.status == "forbidden"],
    )


def _diff_forms(old: ActiveTranslations, new: ActiveTranslations) -> Iterator[tuple[ChangeKind, ChangedPart, str, str]]:
    old_text, new_text = (active_forms.preferred.text if active_forms.preferred else "" for active_forms in (old, new))
    if old_text != new_text:
        yield (
            ("changed", "form", new_text, old_text)
            if old_text and new_text
            else ("added" if new_text else "removed", "form", new_text or old_text, "")
        )
    elif old.preferred and new.preferred and new.preferred.is_approved and not old.preferred.is_approved:
        yield "approved", "form", new_text, ""
    old_synonyms, synonyms, old_forbidden_texts, forbidden_texts = (
        [form.text for form in forms] for forms in (old.admitted, new.admitted, old.forbidden, new.forbidden)
    )
    yield from (("added", "synonym", text, "") for text in synonyms if text not in old_synonyms)
    yield from (
        ("removed", "synonym", text, "") for text in old_synonyms if text not in (new_text, *synonyms, *forbidden_texts)
    )
    yield from (("forbidden", "form", text, "") for text in forbidden_texts if text not in old_forbidden_texts)
    yield from (("removed", "ban", text, "") for text in old_forbidden_texts if text not in forbidden_texts)


def _find_attribution(pages: list[LogPage], language: str, text: str) -> tuple[str, str]:
    """Return the actor and time of the last write that names `text`, or else of the last that changed `language`.

    An empty `language` denotes the source language.
    """
    writes: list[DecisionRecord] = []
    for page in pages:
        language_decisions = [decision for decision in page.decisions[::-1] if decision.language == language]
        write = page.replaced
        if write and (write.created or write.deleted or language in write.slots or (write.source and not language)):
            writes += language_decisions or [DecisionRecord("", who=write.who, when=write.when)]
    matching_decisions = [decision for decision in writes[:1] if not decision.forms] or [
        d for d in writes if text in d.forms
    ]
    for decision in (matching_decisions or writes)[:1]:
        return decision.who, _format_iso_timestamp(int(decision.when))
    return "", ""


@lru_cache(maxsize=1024)
def _format_iso_timestamp(timestamp: int) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
