"""Shared inputs of the writers: the concepts to export, a record of omissions, and staged output files."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec

from termgate.files import write_atomically
from termgate.gate.active_translations import ActiveTranslations, get_active_translations
from termgate.model import IMPORTED, OVERRIDE, Concept, TermForm
from termgate.storage import iter_pages
from termgate.termbase import Termbase
from termgate.termbase.ids import EXTERNAL_ID_NOTE
from termgate.termbase.revisions import ConceptVersion, compute_revision_id


class ExportedConcept(NamedTuple):
    concept: Concept
    forms: dict[str, ActiveTranslations]
    """For every selected language, in order."""


_PART_PREDICATES: dict[str, Callable[[Concept, Collection[ActiveTranslations]], object]] = {
    "definitions": lambda concept, _: concept.definition,
    "categories": lambda concept, _: concept.category,
    "flags": lambda concept, _: concept.case_sensitive or concept.do_not_translate,
    "source synonyms": lambda concept, _: len(concept.terms) > 1 and len(concept.names) > 1,
    "target synonyms": lambda _, forms: [True for active_forms in forms if active_forms.admitted],
    "forbidden terms": lambda concept, forms: (
        [True for active_forms in forms if active_forms.forbidden]
        or [True for form in concept.terms if form.status == "forbidden"]
    ),
}
ALL_PARTS = tuple(_PART_PREDICATES)


class ExportSelection:
    def __init__(self, termbase: Termbase, languages: Sequence[str], approved_only: bool) -> None:
        self.glossary, self.approved_only = termbase.glossary, approved_only
        self.languages = list(dict.fromkeys(map(termbase.resolve_language, languages))) or self.glossary.languages
        self.style = {tag: notes for tag, notes in self.glossary.style.items() if tag in self.languages}
        self.omissions: dict[str, list[str]] = defaultdict(list)
        """Maps each reason to the terms omitted for it."""
        # Concepts stay encoded and are decoded one at a time, which takes a tenth of the memory.
        decode_sort_key, self._decode = msgspec.json.Decoder(ConceptVersion).decode, termbase.concepts.decode_record
        keyed_items = [
            (decode_sort_key(i.data), i)
            for page in iter_pages(termbase.store, termbase.concepts.collection)
            for i in page
        ]
        self.revision = compute_revision_id(version for version, _ in keyed_items)
        self._encoded_concepts = sorted(
            (sort_key.order, item.key, item.data) for sort_key, item in keyed_items if not sort_key.deleted
        )

    def __len__(self) -> int:
        return len(self._encoded_concepts)

    def record_omission(self, reason: str, term: str) -> None:
        self.omissions[reason].append(term)

    def iter_concepts(self) -> Iterator[Concept]:
        """Yield concepts in insertion order. Iterate only once, since iteration records omissions."""
        unselected_notes = {f"definition:{tag}" for tag in self.glossary.languages if tag not in self.languages}
        for _, _, data in self._encoded_concepts:
            concept = self._decode(data)
            for name in unselected_notes.intersection(concept.notes):
                del concept.notes[name]
            if self.approved_only:
                self._remove_unapproved_forms(concept)
            yield concept

    def _remove_unapproved_forms(self, concept: Concept) -> None:
        has_unapproved = False
        for tag in self.languages:
            if (slot := concept.slots.get(tag)) and not all(form.is_approved for form in slot.forms):
                has_unapproved = has_unapproved or not all(
                    form.is_approved for form in get_active_translations(concept, tag).allowed_forms
                )
                slot.forms = [form for form in slot.forms if form.is_approved]
        if has_unapproved:
            self.record_omission("translations that no person approved", concept.term)

    def iter_exported_concepts(
        self, supported_parts: Collection[str] = ALL_PARTS, supported_notes: Collection[str] | None = ()
    ) -> Iterator[ExportedConcept]:
        """Yield concepts with their active forms, recording an omission for each part not in `supported_parts`.

        `supported_notes` lists the note types that the format can store; None means all.
        """
        unsupported_parts = [
            (f"the format does not support {part}", has_part)
            for part, has_part in _PART_PREDICATES.items()
            if part not in supported_parts
        ]
        for concept in self.iter_concepts():
            forms = {tag: get_active_translations(concept, tag) for tag in self.languages}
            for reason, has_part in unsupported_parts:
                if has_part(concept, forms.values()):
                    self.record_omission(reason, concept.term)
            if supported_notes is not None and any(
                _get_note_type(name) not in supported_notes for name in _list_note_names(concept, forms.values())
            ):
                self.record_omission("the format does not support some note types", concept.term)
            yield ExportedConcept(concept, forms)


def _list_note_names(concept: Concept, forms: Iterable[ActiveTranslations]) -> list[str]:
    exported_forms = [*concept.terms, *(active_forms.preferred for active_forms in forms if active_forms.preferred)]
    return [
        *(name for name in concept.notes if name != EXTERNAL_ID_NOTE),
        *(name for form in exported_forms for name in form.notes),
    ]


def _get_note_type(name: str) -> str:
    """Return the type of the note `name`: `definition` for `definition:de`."""
    return name.partition(":")[0]


class StagedOutput(ExitStack):
    """Temporary files that replace their destinations only after all are written."""

    def __init__(self) -> None:
        super().__init__()
        self.files: list[str] = []
        self.codes: dict[str, dict[str, str]] = {}
        """For each file, the languages that it identifies by an engine's code."""

    def stage_file(self, path: Path) -> Path:
        self.files.append(str(path))
        return self.enter_context(write_atomically(path))

    def write_text(self, path: Path, parts: Iterable[str]) -> None:
        with self.stage_file(path).open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)


def get_part_path(path: Path, label: str, part_count: int) -> Path:
    """Return `terms.csv` if `part_count` is 1, and otherwise `terms.de.csv` or `terms.2.csv`."""
    return path if part_count == 1 else path.with_name(f"{path.stem}.{label}{path.suffix}")


def get_exported_origin(form: TermForm) -> str:
    """Return the origin that a file must include so that a reimport does not approve or relabel `form`, or ''."""
    return "" if form.origin in (IMPORTED, OVERRIDE) else form.origin


def to_regional_tag(tag: str) -> str:
    """Convert a Chinese script tag to the region tag that most tools expect."""
    if tag.startswith("zh-Han"):
        return "zh-" + (tag[8:] or ("TW" if tag == "zh-Hant" else "CN"))
    return tag
