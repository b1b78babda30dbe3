"""Loads reference translations from a file or from an origin in the store."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from termgate.errors import InputError
from termgate.formats import glossaries
from termgate.importing.planning import plan_import
from termgate.model import Concept, TermForm
from termgate.termbase import Termbase
from termgate.termbase.entries import entry_to_concept
from termgate.termbase.index import compute_digest
from termgate.workspace import Workspace


class ReferenceEntry(msgspec.Struct, gc=False):
    concept: Concept
    """Without its slots."""
    forms: dict[str, list[TermForm]]
    """The reference translations, by language."""

    def get_allowed_translations(self, language: str) -> list[str]:
        """Return the allowed translations, preferred first. Empty for a do-not-translate concept, which is never
        generated.
        """
        forms = [] if self.concept.do_not_translate else self.forms.get(language, [])
        ranked = sorted(forms, key=lambda form: form.status != "preferred")
        return list(dict.fromkeys(form.text for form in ranked if form.status != "forbidden"))


class ReferenceDataset(NamedTuple):
    name: str
    termbase: Termbase
    """A read-only draft of the glossary, with the source's languages."""
    languages: list[str]
    entries: list[ReferenceEntry]
    remarks: list[str]

    def sample_entries(self, language: str, size: int, seed: int) -> list[ReferenceEntry]:
        """Sample by hash, so that a larger sample contains a smaller one and row order has no effect."""

        def hash_entry(reference_entry: ReferenceEntry) -> str:
            return compute_digest(str(seed), language, reference_entry.concept.term, reference_entry.concept.definition)

        return heapq.nsmallest(
            size,
            (reference_entry for reference_entry in self.entries if reference_entry.get_allowed_translations(language)),
            hash_entry,
        )


def load_reference_file(
    workspace: Workspace,
    path: str | Path,
    source: str | None,
    targets: Sequence[str],
    *,
    is_included: Callable[[TermForm], bool],
) -> ReferenceDataset:
    """Load reference translations from `path`. Terms already in the glossary use the glossary's concept metadata."""
    existing = workspace.find_termbase()
    declared_source = source or workspace.settings.glossary.source
    glossary = workspace.draft_termbase(source).glossary if existing or declared_source else None
    parsed_glossary = glossaries.read_glossary(
        path,
        source=glossary.source if glossary else None,
        targets=targets,
        known_languages=glossary.languages if glossary else (),
    )
    termbase = workspace.draft_termbase(
        parsed_glossary.source, parsed_glossary.targets or parsed_glossary.populated_languages
    )
    import_plan = plan_import(termbase, entries := parsed_glossary.entries)
    reference_entries = []
    for target in import_plan.targets:
        rows, forms = [entries[row_index] for row_index in sorted(target.rows)], dict[str, list[TermForm]]()
        for entry in rows:
            for language, entry_forms in entry.forms.items():
                forms.setdefault(language, []).extend(filter(is_included, entry_forms))
        concept = (
            import_plan.identity_resolver.decode_concept(target.id)
            if target.is_stored
            else entry_to_concept(import_plan.get_combined_entry(target), target.id)
        )
        reference_entries.append(ReferenceEntry(_strip_slots(concept), forms))
    remarks = list_parse_warnings(parsed_glossary)
    if ambiguous_count := sum(isinstance(target, str) for target in import_plan.identity_resolver.targets.values()):
        remarks.append(f"Rows left out because it is not clear which concept they mean: {ambiguous_count:,}.")
    if (
        not any(forms for reference_entry in reference_entries for forms in reference_entry.forms.values())
        and parsed_glossary.populated_languages
    ):
        origins = sorted({form.origin for entry in entries for forms in entry.forms.values() for form in forms})
        raise InputError(
            f"No translation in {parsed_glossary.name} has the right origin. Its origins: {', '.join(origins)}."
        )
    return _resolve_languages(
        ReferenceDataset(Path(parsed_glossary.name).name, termbase, parsed_glossary.targets, reference_entries, remarks)
    )


def list_parse_warnings(parsed_glossary: glossaries.ParsedGlossary) -> list[str]:
    """Return warnings about skipped rows and columns, which affect how the results should be read."""
    skipped = [
        f"Rows skipped: {len(parsed_glossary.skipped_rows):,}, the first on line {first.line} ({first.reason})."
        for first in parsed_glossary.skipped_rows[:1]
    ]
    return [*parsed_glossary.warnings, *skipped]


def load_reference_origin(
    workspace: Workspace, name: str, is_included: Callable[[TermForm], bool], source: str | None, targets: Sequence[str]
) -> ReferenceDataset:
    """Load the stored translations that satisfy `is_included`, active or not, except rejected ones."""
    workspace.open()
    termbase = workspace.draft_termbase(source)
    languages = list(dict.fromkeys(map(termbase.resolve_language, targets)))
    reference_entries, origins = [], set[str]()
    for concept in termbase:
        origins.update(form.origin for slot in concept.slots.values() for form in slot.forms)
        forms = {
            language: included_forms
            for language, slot in concept.slots.items()
            if (included_forms := [form for form in slot.forms if is_included(form) and form.text not in slot.rejected])
        }
        if forms:
            reference_entries.append(ReferenceEntry(_strip_slots(concept), forms))
    if not reference_entries:
        raise InputError(
            f"The glossary has no translations from {name}. Its origins: {', '.join(sorted(origins)) or 'none'}."
        )
    return _resolve_languages(ReferenceDataset(name, termbase, languages, reference_entries, []))


def _strip_slots(concept: Concept) -> Concept:
    return msgspec.structs.replace(concept, slots={}, leases={}, log="")


def _resolve_languages(source: ReferenceDataset) -> ReferenceDataset:
    """Validate the languages of `source`. If none are specified, use all that have translations."""

    def filter_translated_languages(languages: Iterable[str]) -> list[str]:
        return [
            tag
            for tag in languages
            if any(reference_entry.get_allowed_translations(tag) for reference_entry in source.entries)
        ]

    languages = filter_translated_languages(source.languages or source.termbase.glossary.languages)
    if missing := [tag for tag in source.languages if tag not in languages]:
        raise InputError(f"Found no translations into {', '.join(missing)} in {source.name}.")
    if not languages:
        raise InputError(f"Found no translations in {source.name}.")
    return source._replace(languages=languages)
