"""Replacement of the stored usage of the files that were read. Other usage and all translations are unchanged."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from termgate.gate.usage_thresholds import count_term_strings
from termgate.languages.excerpts import extract_excerpt
from termgate.learning.parallel_corpus import StringPair
from termgate.learning.source_occurrences import SourceCorpus, format_for_display
from termgate.learning.usage_counting import SlotEvidence
from termgate.matching.target_matcher import TargetTextMatcher
from termgate.model import Concept, Slot, TranslationUsage
from termgate.termbase import Termbase, term_candidates
from termgate.termbase.term_candidates import TRANSLATIONS_SOURCE, TermCandidate, get_candidate_examples_key
from termgate.termbase.usage import FileUsage, UsageExample, UsageExamples, load_examples, update_examples

MAX_EXAMPLES = 3
MAX_DIFFERING_EXAMPLES = 10
"""Maximum stored examples of each translation except the most frequent. These strings may need correction."""
_MAX_EXAMPLE_LENGTH = 300
_IDEAL_EXAMPLE_LENGTH = 40
_BATCH_SIZE = 1_000


class UsageUpdate:
    """New usage evidence. `terms` is keyed by concept id, or by the examples key of an inbox id."""

    def __init__(
        self,
        termbase: Termbase,
        sources: SourceCorpus,
        terms: Mapping[str, Concept],
        is_replaced: Callable[[str], bool],
    ) -> None:
        """`is_replaced` takes a file key, and returns whether that file's stored usage is obsolete."""
        self.sources, self._is_replaced = sources, is_replaced
        self.terms = {key: term for key, term in terms.items() if term.uses or sources.counts[key]}
        self._records = load_examples(termbase, self.terms)
        self.evidence: dict[str, dict[str, SlotEvidence]] = {}
        """By language and term."""

    def get_retained_files(self, language: str) -> dict[str, dict[str, FileUsage]]:
        """Return each term's stored counts for the files that this run does not replace."""
        return {
            key: files
            for key, record in self._records.items()
            if (files := {path: f for path, f in record.files.get(language, {}).items() if not self._is_replaced(path)})
        }

    def combine_translations(
        self, key: str, language: str, new_forms: list[TranslationUsage], retained_files: Iterable[FileUsage]
    ) -> list[TranslationUsage]:
        """Return the translations in `retained_files`, then those of `new_forms` that are not their inflections."""
        retained_texts = {text for file in retained_files for text in file.counts}
        slot = self.terms[key].slots.get(language) or Slot()
        forms = [form for form in slot.usage if form.text in retained_texts]

        def is_inflection(first: str, second: str) -> bool:
            return all(TargetTextMatcher(a, language).contains_form(b) for a, b in ((first, second), (second, first)))

        return forms + [new for new in new_forms if not any(is_inflection(new.text, form.text) for form in forms)]

    def get_usage(self, key: str) -> dict[str, list[TranslationUsage]]:
        slots = ((language, slots.get(key)) for language, slots in self.evidence.items())
        return {language: slot.usage for language, slot in slots if slot and slot.usage}

    def count_uses(self, key: str, usages: Iterable[list[TranslationUsage]]) -> int:
        """Return the number of source strings that were read or, if higher, the total of one language."""
        totals = (sum(f.total for f in slots[key].files.values()) for slots in self.evidence.values() if key in slots)
        return max([self.sources.counts[key], *totals, *map(count_term_strings, usages)])

    def build_example(self, key: str, pair: StringPair, form: str, file: str) -> UsageExample:
        source = format_for_display(self.sources.strings[pair.source])
        return UsageExample(
            extract_excerpt(source, self.terms[key].term, _MAX_EXAMPLE_LENGTH),
            extract_excerpt(format_for_display(pair.target), form, _MAX_EXAMPLE_LENGTH),
            form,
            file,
            pair.key[:_MAX_EXAMPLE_LENGTH],
            pair.line,
            pair.location,
        )

    def save_to_termbase(self, termbase: Termbase, proposed_terms: Sequence[TermCandidate]) -> None:
        items = {item.id: item for item in proposed_terms if get_candidate_examples_key(item.id) in self.terms}
        candidate_keys = set(map(get_candidate_examples_key, items))
        ids = [key for key in self.terms if key not in candidate_keys]
        # Write examples first, so that a run that reads the new counts finds their examples.
        update_examples(termbase, self.terms, self._merge_record)
        for start in range(0, len(ids), _BATCH_SIZE):
            termbase.edit_concepts(ids[start : start + _BATCH_SIZE], self._update_concept)
        table = term_candidates.get_inbox_table(termbase)
        pending_items = table.update_many(items, lambda key, stored: self._update_candidate(stored, items[key]))
        table.delete(
            key for key, item in pending_items.items() if item.found_by == TRANSLATIONS_SOURCE and not item.count
        )

    def _merge_record(self, key: str, stored: UsageExamples) -> UsageExamples:
        examples, files = dict(stored.languages), dict(stored.files)
        for language, slots in self.evidence.items():
            stored_examples = examples.pop(language, [])
            files.pop(language, None)
            if (slot := slots.get(key)) and slot.files:
                retained_examples = [
                    e for e in stored_examples if e.file in slot.files and not self._is_replaced(e.file)
                ]
                examples[language] = self._select_examples(key, slot, retained_examples)
                files[language] = slot.files
        sentences = self.sources.sentences.get(key) or (stored.sentences if examples else [])
        return UsageExamples(sentences, examples, files)

    def _select_examples(self, key: str, slot: SlotEvidence, retained: list[UsageExample]) -> list[UsageExample]:
        examples = []
        for rank, text in enumerate([*(form.text for form in slot.usage), ""]):
            limit = MAX_DIFFERING_EXAMPLES if rank and text else MAX_EXAMPLES
            # Short sentences are better examples than labels or paragraphs.
            pairs = sorted(slot.strings.get(text, ()), key=lambda pair: abs(len(pair.target) - _IDEAL_EXAMPLE_LENGTH))
            new_examples = [self.build_example(key, pair, text, pair.file_key) for pair in pairs[:limit]]
            examples += [*new_examples, *(example for example in retained if example.form == text)][:limit]
        return examples

    def _update_concept(self, concept: Concept) -> None:
        usage = self.get_usage(concept.id)
        for language in self.evidence:
            if language in usage or language in concept.slots:
                concept.slots.setdefault(language, Slot()).usage = usage.get(language, [])
        concept.uses = self.count_uses(concept.id, [slot.usage for slot in concept.slots.values()])

    def _update_candidate(self, stored: TermCandidate | None, proposal: TermCandidate) -> TermCandidate | None:
        if (item := stored or proposal).state != "waiting":
            return None
        key = get_candidate_examples_key(item.id)
        usage = {language: forms for language, forms in item.usage.items() if language not in self.evidence}
        usage |= self.get_usage(key)
        counts = item.counts | {TRANSLATIONS_SOURCE: self.count_uses(key, usage.values())}
        sentence = next(iter(self.sources.sentences.get(key, ())), "")
        context = (sentence or item.context) if item.found_by == TRANSLATIONS_SOURCE else item.context or sentence
        return replace(
            item, usage=usage, counts=counts, count=sum(counts.values()), context=context, score=proposal.score
        )
