"""A read-only view of a glossary with another source language, or with only its approved translations."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.languages import language_tags
from termgate.model import IMPORTED, Concept, Glossary, Slot, TermForm
from termgate.storage.table import RecordTable
from termgate.termbase.fingerprint_index import FingerprintTable, compute_fingerprints
from termgate.termbase.termbase import Termbase


def project_termbase(termbase: Termbase, source: str | None = None, approved_only: bool = False) -> Termbase:
    """Return `termbase` as read from the language `source`, which defaults to its own source language."""
    glossary = termbase.glossary
    tags = [glossary.source, *glossary.languages]
    if not (tag := language_tags.find_matching_tag(source, tags) if source else glossary.source):
        raise InputError(f"Glossary {glossary.name!r} has no language {source}. It has: {', '.join(tags)}.")
    return ProjectedTermbase(termbase, tag, approved_only) if approved_only or tag != glossary.source else termbase


class ProjectedTermbase(Termbase):
    """Projects each concept as it is decoded, so that lookups, views and checks need no other change."""

    def __init__(self, base: Termbase, source: str, approved_only: bool) -> None:
        super().__init__(base.store, _project_glossary(base.glossary, source))
        self._base = base
        self._fingerprint_tables: dict[str, list[FingerprintTable]] = {}
        self.concepts = _ProjectedConceptTable(base, source, approved_only)
        self.view_suffix = f"-from-{source}" + "-approved" * approved_only

    def reload_glossary(self) -> Glossary:
        self.glossary = _project_glossary(self._base.reload_glossary(), self.glossary.source)
        return self.glossary

    def edit_in_batches(self, *arguments: Any, **options: Any) -> None:
        raise TypeError("A projected termbase is read-only.")

    def find_candidates(self, texts: Iterable[str]) -> dict[str, list[Concept]]:
        texts, source, base_source = list(texts), self.glossary.source, self._base.glossary.source
        # A do-not-translate concept has its source term in every language.
        ids_by_text = {
            text: ids for (text, _), ids in self.terms.find_concept_ids((text, base_source) for text in texts).items()
        }
        if source != base_source and texts:
            claimed_ids = self.claims.find_concept_ids((text, source) for text in texts)
            tables = self._load_fingerprint_tables()
            for text, fingerprint in zip(texts, compute_fingerprints(texts, source), strict=True):
                ids_by_text[text] = [
                    *ids_by_text.get(text, []),
                    *claimed_ids.get((text, source), []),
                    *(key for table in tables for key in _iter_fingerprint_matches(table, fingerprint)),
                ]
        concepts = self.get_concepts(key for ids in ids_by_text.values() for key in ids)
        return {
            text: [concepts[key] for key in dict.fromkeys(ids) if key in concepts] for text, ids in ids_by_text.items()
        }

    def _load_fingerprint_tables(self) -> list[FingerprintTable]:
        self._fingerprint_tables = {
            write_id: self._fingerprint_tables.get(write_id) or self.fingerprint_index.load_tables(write_id)
            for write_id in self.fingerprint_index.list_write_ids()
        }
        return [table for tables in self._fingerprint_tables.values() for table in tables]


def _iter_fingerprint_matches(table: FingerprintTable, fingerprint: int) -> Iterator[str]:
    """Yield the ids of the concepts with `fingerprint`, without numpy, which the read API does not bundle."""
    packed, offset = struct.pack("<I", fingerprint), -1
    while (offset := table.prints.find(packed, offset + 1)) >= 0:
        if offset % 4 == 0:
            yield table.ids[struct.unpack_from("<H", table.places, offset // 2)[0]]


def _project_glossary(glossary: Glossary, source: str) -> Glossary:
    targets = [tag for tag in (glossary.source, *glossary.languages) if tag != source]
    return replace(glossary, source=source, languages=targets)


class _ProjectedConceptTable(RecordTable[Concept]):
    def __init__(self, base: Termbase, source: str, approved_only: bool) -> None:
        super().__init__(base.store, base.concepts.collection, Concept)
        self._base_source, self._source, self._approved_only = base.glossary.source, source, approved_only

    def decode_record(self, data: bytes) -> Concept:
        concept = super().decode_record(data)
        if self._approved_only:
            for slot in concept.slots.values():
                slot.forms = [form for form in slot.forms if form.is_approved]
        if self._source == self._base_source or concept.deleted:
            return concept
        return _change_source_language(concept, self._base_source, self._source)


def _change_source_language(concept: Concept, base_source: str, source: str) -> Concept:
    """Return `concept` with its active translations in `source` as its terms, or a tombstone if it has none."""
    source_forms = get_active_translations(concept, source)
    if source_forms.preferred is None:
        return replace(concept, deleted=True)
    preferred_term = source_forms.preferred

    def build_slot(allowed_forms: list[TermForm], forbidden_forms: list[TermForm], slot: Slot) -> Slot:
        # A pair is approved only if both of its sides are. One origin for all forms keeps them all active.
        is_approved = preferred_term.is_approved
        origin = allowed_forms[0].origin if is_approved and allowed_forms else preferred_term.origin
        forms = [
            replace(form, status="admitted" if index else "preferred", origin=origin, stale=False)
            for index, form in enumerate(allowed_forms)
        ]
        return Slot(slot.state, forms + [replace(form, origin=origin) for form in forbidden_forms])

    allowed_terms = [replace(term, origin=IMPORTED) for term in concept.terms if term.status != "forbidden"]
    forbidden_terms = [term for term in concept.terms if term.status == "forbidden"]
    slots = {base_source: build_slot(allowed_terms, forbidden_terms, Slot("accepted"))}
    for tag, slot in concept.slots.items():
        if tag != source:
            forms = get_active_translations(concept, tag)
            slots[tag] = build_slot(forms.allowed_forms, forms.forbidden, slot)
    return replace(
        concept,
        terms=[*source_forms.allowed_forms, *source_forms.forbidden],
        slots=slots,
        do_not_translate=concept.do_not_translate and preferred_term.text == concept.term,
    )
