"""Counts of existing translations. They come from the rules of `check`, so both commands report the same strings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache

import msgspec
from msgspec.structs import replace

from termgate.languages.tokenization import is_unspaced_script, split_pieces
from termgate.learning.parallel_corpus import StringPair
from termgate.learning.source_occurrences import SourceCorpus
from termgate.matching.matcher import Matcher
from termgate.matching.segment_rules import SegmentRules
from termgate.matching.target_matcher import TargetTextMatcher
from termgate.model import OVERRIDE, Concept, TermForm, TranslationUsage
from termgate.termbase.usage import FileUsage, find_approval_obstacle, sum_file_usage
from termgate.termbase.views import LanguageRow, build_language_row

_MAX_RECOUNTS = 5


class SlotEvidence(msgspec.Struct):
    usage: list[TranslationUsage]
    """The totals of `files`, most frequent first."""
    files: dict[str, FileUsage]
    """By file key, including the files retained from earlier runs."""
    strings: dict[str, list[StringPair]]
    """Each string that was read, under the first of `usage` that it contains, or else under ''."""


class UsageCounter:
    """Counts translations as `check` will find them after `approve`.

    The result for one term depends on the others: a term with no active translation does not hide the terms inside it,
    and one term's translation does not count for another.
    """

    def __init__(self, concepts: Iterable[Concept], sources: SourceCorpus) -> None:
        self.concepts, self.sources = {concept.id: concept for concept in concepts}, sources
        language = sources.parts.language
        self.matcher = Matcher({key: build_language_row(c, "") for key, c in self.concepts.items()}, language, language)
        self.spans = [self.matcher.find_spans(string) for string in sources.strings]
        """The terms in each source string."""
        self.keys = [{entry.concept for _, _, entries in spans for entry in entries} for spans in self.spans]
        self._find_nested_keys = cache(self._search_nested_keys)
        self.nested_keys = [
            {key for start, end, _ in spans for key in self._find_nested_keys(string[start:end])}
            for string, spans in zip(sources.strings, self.spans, strict=True)
        ]
        """The terms inside the terms of each source string."""
        self.all_keys = [keys | nested_keys for keys, nested_keys in zip(self.keys, self.nested_keys, strict=True)]
        self.homograph_keys = {
            entry.concept for spans in self.spans for _, _, entries in spans if len(entries) > 1 for entry in entries
        }

    def _search_nested_keys(self, text: str) -> set[str]:
        if text.isalpha() and not is_unspaced_script(text):
            return set()
        parts = [piece for piece in split_pieces(text) if piece.strip()]
        return {
            key
            for part in ("".join(parts[:-1]).strip(), "".join(parts[1:]).strip())
            if part
            for key in self._find_nested_keys(part)
            | {entry.concept for _, _, entries in self.matcher.find_spans(part) for entry in entries}
        }

    def count_usage(
        self,
        pairs: Sequence[StringPair],
        language: str,
        translations: Mapping[str, list[TranslationUsage]],
        retained_files: Mapping[str, dict[str, FileUsage]],
    ) -> dict[str, SlotEvidence]:
        """Count `translations` in `pairs`, and add `retained_files`. Both are keyed by term."""
        return _LanguageCount(self, pairs, language, translations, retained_files).compute_evidence()


class _LanguageCount:
    def __init__(
        self,
        counter: UsageCounter,
        pairs: Sequence[StringPair],
        language: str,
        translations: Mapping[str, list[TranslationUsage]],
        retained_files: Mapping[str, dict[str, FileUsage]],
    ) -> None:
        self._counter, self._pairs, self._language, self._retained_files = counter, pairs, language, retained_files
        self._translations = {
            key: [_mark_doubtful(form, is_homograph=key in counter.homograph_keys) for form in forms]
            for key, forms in translations.items()
        }
        self._active_rows = {key: build_language_row(concept, language) for key, concept in counter.concepts.items()}
        self._build_row = cache(self._build_approved_row)
        self._found_texts: defaultdict[str, dict[int, set[str]]] = defaultdict(dict)
        """By term and pair index, the translations that `check` finds. Pairs that it does not test are absent."""

    def compute_evidence(self) -> dict[str, SlotEvidence]:
        first_rows = {key: self._get_row(key, forms[0]) for key, forms in self._translations.items() if forms}
        rows = self._active_rows | first_rows
        indexes = [index for index, pair in enumerate(self._pairs) if self._counter.keys[pair.source]]
        self._find_translations(rows, first_rows, indexes)
        self._add_untested_strings(indexes)
        evidence = {key: self._build_evidence(key) for key in self._translations}
        clear_keys = set(evidence)
        for _ in range(_MAX_RECOUNTS):
            clear_keys = {key for key in clear_keys if self._is_approvable(key, evidence[key].usage)}
            approved_rows = self._active_rows | {key: self._get_row(key, evidence[key].usage[0]) for key in clear_keys}
            if not (affected_indexes := self._find_affected_pairs(rows, approved_rows, clear_keys, indexes)):
                break
            rows = approved_rows
            self._find_translations(rows, clear_keys, affected_indexes)
            evidence |= {key: self._build_evidence(key) for key in clear_keys}
        return evidence

    def _get_row(self, key: str, form: TranslationUsage) -> LanguageRow:
        return self._build_row(key, form.text, form.written)

    def _build_approved_row(self, key: str, text: str, written: str) -> LanguageRow:
        """Return the row that `check` uses once `text` is approved. If it cannot find `text` even in its `written`
        spelling, that spelling is counted.
        """
        row = self._active_rows[key]
        if written and not TargetTextMatcher(written, self._language).contains_form(text):
            text = written
        return replace(row, forms=replace(row.forms, preferred=TermForm(text, origin=OVERRIDE), admitted=[]))

    def _find_translations(self, rows: dict[str, LanguageRow], keys: Collection[str], indexes: list[int]) -> None:
        """Test the translations of `keys` in the pairs at `indexes`, with one set of rules for each rank."""
        counter, ranks = self._counter, []
        for rank in range(max((len(self._translations[key]) for key in keys), default=0)):
            forms = {key: self._translations[key][rank] for key in keys if rank < len(self._translations[key])}
            rank_rows = rows | {key: self._get_row(key, form) for key, form in forms.items()}
            matcher = Matcher(rank_rows, counter.matcher.source, self._language, counter.matcher)
            ranks.append((forms, SegmentRules(matcher)))
        for index in indexes:
            pair = self._pairs[index]
            source, spans = counter.sources.strings[pair.source], counter.spans[pair.source]
            for forms, rules in ranks:
                if forms.keys().isdisjoint(counter.all_keys[pair.source]):
                    break
                for key, is_found in rules.find_translated_concepts(source, spans, pair.target, forms).items():
                    if key in forms:
                        texts = self._found_texts[key].setdefault(index, set())
                        (texts.add if is_found else texts.discard)(forms[key].text)

    def _add_untested_strings(self, indexes: list[int]) -> None:
        """Add the strings of terms with no translation, and search inside longer terms if the most likely translation
        was found nowhere else.
        """
        unfound_keys = {
            key
            for key, forms in self._translations.items()
            if not (forms and any(forms[0].text in texts for texts in self._found_texts[key].values()))
        }
        for key in unfound_keys:
            self._translations[key] = [replace(form, doubt="partial") for form in self._translations[key]]
        for index in indexes:
            pair = self._pairs[index]
            keys = self._counter.keys[pair.source]
            for key in unfound_keys & (keys | {use.term for use in self._counter.sources.uses[pair.source]}):
                passage = TargetTextMatcher(pair.target, self._language)
                texts = {form.text for form in self._translations[key] if passage.contains_form(form.attested_text)}
                if texts or key in keys:
                    self._found_texts[key][index] = texts

    def _is_approvable(self, key: str, usage: list[TranslationUsage]) -> bool:
        return bool(usage) and not find_approval_obstacle(self._counter.concepts[key], self._language, usage)

    def _find_affected_pairs(
        self, rows: dict[str, LanguageRow], new_rows: dict[str, LanguageRow], keys: set[str], indexes: list[int]
    ) -> list[int]:
        """Return the indexes of the pairs in which the result for one of `keys` may differ under `new_rows`."""
        changed_keys = {key for key, row in new_rows.items() if row is not rows[key]}
        if not (changed_keys and keys):
            return []
        new_texts = [form.text.lower() for key in changed_keys for form in new_rows[key].forms.allowed_forms]
        first_texts = {key: new_rows[key].forms.allowed_forms[0].text for key in keys}
        differing_indexes = {
            index for key in keys for index, texts in self._found_texts[key].items() if first_texts[key] not in texts
        }

        def is_affected(pair: StringPair) -> bool:
            counter, target = self._counter, pair.target.lower()
            if keys.isdisjoint(counter.all_keys[pair.source]):
                return False
            # The changed term may be one of `keys`, hide or reveal one, or have a translation that masks one.
            has_nested_term = not keys.isdisjoint(counter.nested_keys[pair.source])
            affecting_keys = changed_keys if has_nested_term else changed_keys & keys
            return not affecting_keys.isdisjoint(counter.all_keys[pair.source]) or any(
                text in target for text in new_texts
            )

        return [index for index in indexes if index in differing_indexes or is_affected(self._pairs[index])]

    def _build_evidence(self, key: str) -> SlotEvidence:
        retained_files, found_texts = self._retained_files.get(key, {}), self._found_texts[key]
        retained_texts = {text for file in retained_files.values() for text in file.counts}
        forms = _select_distinct_translations(self._translations[key], found_texts, retained_texts)
        files: dict[str, FileUsage] = {}
        for index, texts in sorted(found_texts.items()):
            file = files.setdefault(self._pairs[index].file_key, FileUsage(0, {}))
            file.total += 1
            for text in (form.text for form in forms if form.text in texts):
                file.counts[text] = file.counts.get(text, 0) + 1
        files |= retained_files
        usage, strings = sum_file_usage(files.values(), forms), dict[str, list[StringPair]]()
        for index, texts in sorted(found_texts.items()):
            text = next((form.text for form in usage if form.text in texts), "")
            strings.setdefault(text, []).append(self._pairs[index])
        return SlotEvidence(usage, files, strings)


def _select_distinct_translations(
    forms: list[TranslationUsage], found_texts: dict[int, set[str]], retained_texts: set[str]
) -> list[TranslationUsage]:
    """Drop each of `forms` that occurs only together with a more frequent one, or mostly as a part of a longer one."""
    indexes = {form.text: {index for index, texts in found_texts.items() if form.text in texts} for form in forms}

    def is_fragment(text: str) -> bool:
        return any(
            text.lower() in other.lower() and len(other) > len(text) and 2 * len(indexes[other]) > len(indexes[text])
            for other in indexes
        )

    distinct_forms, assigned_indexes = [], set[int]()
    for form in sorted(forms, key=lambda form: -len(indexes[form.text])):
        if form.text in retained_texts or not (indexes[form.text] <= assigned_indexes or is_fragment(form.text)):
            distinct_forms.append(form)
            assigned_indexes |= indexes[form.text]
    return distinct_forms


def _mark_doubtful(form: TranslationUsage, *, is_homograph: bool) -> TranslationUsage:
    return replace(form, doubt="homograph") if is_homograph else form
