"""Usage of a concept in existing translations. The concept stores the totals; examples and the counts of each file are
stored separately.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from termgate.gate import usage_thresholds
from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling
from termgate.languages.normalization import is_same_form
from termgate.model import Concept, JsonRecord, Slot, TranslationUsage, UsageDoubt
from termgate.storage.table import RecordTable
from termgate.termbase.termbase import Termbase

MAX_EXAMPLES_BYTES = 300_000
MAX_TRANSLATIONS = 5

DOUBT_DESCRIPTIONS: dict[UsageDoubt, str] = {
    "unconfirmed": "no label or dictionary confirms its citation form",
    "partial": "it may be only a part of the phrase that the strings use",
    "homograph": "another concept has the same term",
}


class UsageExample(JsonRecord):
    """One source string with its existing translation."""

    source: str
    target: str
    form: str
    """The `TranslationUsage.text` that it illustrates, or '' if it has none of the slot's translations."""
    file: str = ""
    key: str = ""
    line: int = 0
    location: str = ""
    """The position in a file without lines, such as `page 3`."""


class FileUsage(JsonRecord, array_like=True):
    total: int
    """Number of the file's translated strings that use the term."""
    counts: dict[str, int]
    """Number of those strings that contain each translation."""


class UsageExamples(JsonRecord):
    sentences: list[str] = []
    """Source strings that use the term."""
    languages: dict[str, list[UsageExample]] = {}
    files: dict[str, dict[str, FileUsage]] = {}
    """By language and path."""
    merged_keys: list[str] = []
    """Keys of the records that were added to this one since the last `learn`. Makes `merge_usage` idempotent."""


class UsageSource(NamedTuple):
    """The usage of a term candidate or concept that becomes part of another concept."""

    key: str
    """The key of its `UsageExamples`."""
    usage: Mapping[str, list[TranslationUsage]]
    use_count: int
    context: str = ""
    overlaps: bool = False
    """True if the concept already counts the same strings, because both have the same term."""


def _get_examples_table(termbase: Termbase) -> RecordTable[UsageExamples]:
    return RecordTable(termbase.store, termbase.get_collection_name("usage"), UsageExamples, compressed=True)


def load_examples(termbase: Termbase, ids: Iterable[str]) -> dict[str, UsageExamples]:
    return _get_examples_table(termbase).get_many(ids)


def update_examples(
    termbase: Termbase, ids: Iterable[str], change: Callable[[str, UsageExamples], UsageExamples]
) -> dict[str, UsageExamples]:
    """Store the result of `change` for each of `ids`. An oversized record loses examples first, then file counts."""
    table = _get_examples_table(termbase)

    def apply_change(key: str, stored_record: UsageExamples | None) -> UsageExamples | None:
        record = change(key, stored_record or UsageExamples())
        while len(table.encode_record(record)) > MAX_EXAMPLES_BYTES:
            if any(record.languages.values()):
                halves = {tag: examples[: len(examples) // 2] for tag, examples in record.languages.items()}
                record = replace(record, languages=halves)
            else:
                record = UsageExamples(record.sentences)
        return record if stored_record or record != UsageExamples() else None

    return table.update_many(ids, apply_change)


def sum_file_usage(files: Iterable[FileUsage], translations: Iterable[TranslationUsage]) -> list[TranslationUsage]:
    """Return those of `translations` that occur in `files`, with their total counts, most frequent first.

    Of several entries with one text, the first without a doubt is used.
    """
    total, counts = 0, Counter[str]()
    for file in files:
        total += file.total
        counts.update(file.counts)
    usage_by_text: dict[str, TranslationUsage] = {}
    for form in translations:
        if counts[form.text] and (form.text not in usage_by_text or not form.doubt):
            usage_by_text[form.text] = replace(form, strings=counts[form.text], total=total)
    return sorted(usage_by_text.values(), key=lambda form: -form.strings)[:MAX_TRANSLATIONS]


def merge_usage(termbase: Termbase, sources: Mapping[str, UsageSource]) -> None:
    """Add each of `sources` to the usage of the concept with its id."""
    source_records = load_examples(termbase, (source.key for source in sources.values()))

    def merge_record(concept_id: str, record: UsageExamples) -> UsageExamples:
        source = sources[concept_id]
        other = source_records.get(source.key, UsageExamples())
        sentences = record.sentences or other.sentences or ([source.context] if source.context else [])
        if source.key in record.merged_keys or source.overlaps or other == UsageExamples():
            return replace(
                record,
                sentences=sentences,
                languages=other.languages | record.languages,
                files=other.files | record.files,
            )
        examples = {tag: record.languages.get(tag, []) + items for tag, items in other.languages.items()}
        files = {tag: _add_file_usage(record.files.get(tag, {}), items) for tag, items in other.files.items()}
        return UsageExamples(
            sentences, record.languages | examples, record.files | files, [*record.merged_keys, source.key]
        )

    records = update_examples(termbase, sources, merge_record)

    def merge_counts(concept: Concept) -> None:
        source, record = sources[concept.id], records.get(concept.id, UsageExamples())
        for language in termbase.glossary.languages:
            usage = source.usage.get(language, [])
            if usage or language in concept.slots:
                slot = concept.slots.setdefault(language, Slot())
                files = record.files.get(language, {}).values()
                slot.usage = sum_file_usage(files, slot.usage + usage) or slot.usage or usage
        totals = (usage_thresholds.count_term_strings(slot.usage) for slot in concept.slots.values())
        concept.uses = max(concept.uses, source.use_count, *totals)

    termbase.edit_concepts((key for key, source in sources.items() if source.usage or source.use_count), merge_counts)


def _add_file_usage(first: dict[str, FileUsage], second: dict[str, FileUsage]) -> dict[str, FileUsage]:
    sums = {
        path: FileUsage(first[path].total + file.total, dict(Counter(first[path].counts) + Counter(file.counts)))
        for path, file in second.items()
        if path in first
    }
    return first | second | sums


def find_approval_obstacle(concept: Concept, language: str, usage: Sequence[TranslationUsage]) -> str:
    """Return the reason that the first of `usage` cannot be approved in bulk, or ''."""
    slot, form = concept.slots.get(language) or Slot(), usage[0]
    if (preferred_form := get_active_translations(concept, language).preferred) and preferred_form.is_approved:
        return "the slot has an approved translation"
    if is_blocked_spelling(form.text, concept, language):
        return "a reviewer rejected or forbade it"
    if any(proposal.language == language for proposal in concept.proposals):
        return "an imported draft or conflict is pending"
    for candidate in slot.evidence.candidates if slot.evidence else ():
        is_rejected = candidate.flaw or (candidate.verdict and not candidate.verdict.accept)
        if is_rejected and is_same_form(candidate.text, form.text, language):
            return "the judge refused it"
    if not form.total:
        return "its count is from an earlier release: run `termgate learn` again"
    if form.strings < usage_thresholds.MIN_STRING_COUNT:
        return f"it is in fewer than {usage_thresholds.MIN_STRING_COUNT} strings"
    if not usage_thresholds.get_majority_usage(usage):
        return f"it is in only {form.strings:,} of {form.total:,} strings"
    return DOUBT_DESCRIPTIONS.get(form.doubt, "")


def find_approvable_usage(concept: Concept, language: str) -> TranslationUsage | None:
    """Return the slot's most frequent existing translation if it can be approved in bulk."""
    slot = concept.slots.get(language)
    return slot.usage[0] if slot and slot.usage and not find_approval_obstacle(concept, language, slot.usage) else None
