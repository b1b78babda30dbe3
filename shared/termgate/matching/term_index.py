"""Multi-term search: a word trie traversed with every candidate citation form of each token."""

import re
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from itertools import accumulate
from weakref import WeakMethod

from msgspec.structs import replace

from termgate.languages import parentheticals
from termgate.languages.casing import is_case_compatible, starts_sentence
from termgate.languages.designators import list_designator_variants
from termgate.languages.grammar import stem_words
from termgate.languages.inflections import get_grammar
from termgate.languages.markup import DecodedText, has_encoded_markup
from termgate.languages.normalization import clean_text, is_same_term, make_comparison_key, make_index_key
from termgate.languages.rules import get_rules
from termgate.languages.rules.base import AgglutinativeRules
from termgate.languages.tokenization import JOINER, fold_token, is_word_token, split_pieces, strip_leading_space
from termgate.languages.word_boundaries import AMBIGUOUS_BOUNDARY_SCRIPT, CONTEXT_LENGTH, is_whole_word
from termgate.languages.word_lists import get_function_words
from termgate.model import JsonRecord, TermForm

MAX_CACHE_SIZE = 200_000

_LETTER_THEN_NUMBER = re.compile(r"(?<=[^\W\d]) (?=\d)")

WordCandidates = tuple[str, ...] | None
"""The indexed words that a piece may match. None for a piece that a term can span, such as a hyphen."""


class IndexedForm(JsonRecord):
    concept: str
    form: TermForm
    case_sensitive: bool


Span = tuple[int, int, list[IndexedForm]]


class _WordCandidateCache(dict[str, WordCandidates]):
    def __init__(self, compute: Callable[[str], WordCandidates]) -> None:
        self._compute = WeakMethod(compute)  # Avoids a reference cycle, so a large index is freed immediately.

    def __missing__(self, piece: str) -> WordCandidates:
        if len(self) > MAX_CACHE_SIZE:
            self.clear()
        compute = self._compute()
        candidates = self[piece] = compute(piece) if compute else None
        return candidates


class TermIndex:
    """An index of terms. With `in_compounds`, a long word also matches inside the closed compounds of languages that
    have them.
    """

    def __init__(self, entries: Iterable[IndexedForm], language: str, *, in_compounds: bool = False) -> None:
        self._language, self._grammar = language, get_grammar(language)
        self._rules = get_rules(language)
        self._in_compounds = in_compounds and self._grammar.compounds
        self._phrases: dict[str, list[IndexedForm]] = {}
        self._prefixes: set[str] = set()
        self._words: set[str] = set()
        self._candidate_cache = _WordCandidateCache(self._compute_word_candidates)
        self._has_dotless_i = fold_token("I", language) != "i"
        for entry in entries:
            text = entry.form.text
            variants = [*list_designator_variants(text), *self._rules.list_term_variants(text)]
            is_plain = text.isascii() and text.replace(" ", "").isalpha() and variants in ([], [text])
            if is_plain and not self._has_dotless_i:
                self._add_phrase(text.lower(), entry)
                continue
            for spelling in dict.fromkeys(
                [*parentheticals.expand_parenthetical_variants(text), DecodedText(text).text, *variants]
            ):
                variant_entry = entry if spelling == text else replace(entry, form=replace(entry.form, text=spelling))
                for phrase in self._get_spelling_variants(spelling):
                    self._add_phrase(phrase, variant_entry)

    def _get_spelling_variants(self, text: str) -> set[str]:
        """Return the folded words of `text`, and their concatenated variants: e-mail as email, SPF 50 as SPF50."""
        phrase = " ".join(word for piece in split_pieces(text) if (word := fold_token(piece, self._language)))
        spaced = phrase.replace(f" {JOINER} ", " ").removeprefix(f"{JOINER} ").removesuffix(f" {JOINER}")
        dehyphenated = re.sub(rf"(?<=[^\W\d]) {JOINER} (?=\w)", "", phrase).replace(f" {JOINER} ", " ")
        return {spaced, dehyphenated, _LETTER_THEN_NUMBER.sub("", spaced)} - {""}

    def _add_phrase(self, phrase: str, entry: IndexedForm) -> None:
        self._phrases.setdefault(phrase, []).append(entry)
        self._words.update(phrase.split())
        while (phrase := phrase.rpartition(" ")[0]) and phrase not in self._prefixes:
            self._prefixes.add(phrase)

    def _compute_word_candidates(self, piece: str) -> WordCandidates:
        word = fold_token(piece, self._language)
        if word in ("", JOINER):
            return None
        spellings = {word}
        if piece.isupper() and not (self._has_dotless_i and "İ" in piece):
            spellings.update(self._words_by_casefold.get(make_index_key(word, self._language), ()))
        if 2 < len(word) < 100 and word[0].isalpha():
            spellings |= (
                self._grammar.get_citation_forms(word)
                if self._grammar.paradigms
                else self._find_words_with_same_stem(word)
            )
            for key in list(map(self._rules.normalize_regional_spelling, spellings)):
                spellings.update([key], self._words_by_regional_key.get(key, ()))
            if self._in_compounds:
                spellings.update(part for part in self._words if _is_compound_part(part, word))
        return tuple(spellings & self._words)

    @cached_property
    def _words_by_casefold(self) -> dict[str, list[str]]:
        """Words whose spelling changes in uppercase: Straße as STRASSE, İzmir as IZMIR."""
        words: dict[str, list[str]] = {}
        for word in self._words:
            if not word.isascii() or self._has_dotless_i:
                words.setdefault(word.casefold().replace("ı", "i").replace("i\u0307", "i"), []).append(word)
        return words

    @cached_property
    def _words_by_regional_key(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = {}
        for word in self._words:
            if (key := self._rules.normalize_regional_spelling(word)) != word:
                words.setdefault(key, []).append(word)
        return words

    @cached_property
    def _words_by_stem(self) -> dict[str, list[str]]:
        words, by_stem = list(self._words), dict[str, list[str]]()
        for word, stem in zip(words, stem_words(words, self._language), strict=True):
            by_stem.setdefault(stem, []).append(word)
        return by_stem

    def _find_words_with_same_stem(self, word: str) -> set[str]:
        """Return indexed words with the stem of `word`. Stemmers also strip derivations, so a term may lose at most 2
        letters.
        """
        if not self._grammar.max_ending_length:
            return set()
        (stem,) = stem_words([word], self._language)
        # A stemmer misses many of the stacked endings of an agglutinative language: errotore, errotorearen.
        prefixes = [word[:size] for size in range(5, len(word))] if isinstance(self._rules, AgglutinativeRules) else []
        return {
            term
            for term in (stem, *self._words_by_stem.get(stem, ()), *prefixes)
            if len(term) >= (prefix_length := max(3, len(term) - 2, len(word) - self._grammar.max_ending_length))
            and term[:prefix_length] == word[:prefix_length]
        }

    def find_spans(self, text: str, excluded_concepts: Set[str] = frozenset()) -> list[Span]:
        """Return the term matches in `text` in order, except those of `excluded_concepts`. The longer of two
        overlapping matches wins.
        """
        if has_encoded_markup(text):
            decoded = DecodedText(text)
            return [
                (*decoded.to_original_span(start, end), entries)
                for start, end, entries in self._find_decoded_spans(decoded.text, excluded_concepts)
            ]
        return self._find_decoded_spans(text, excluded_concepts)

    def _find_decoded_spans(self, text: str, excluded_concepts: Set[str]) -> list[Span]:
        pieces = split_pieces(text)
        hits = self._traverse_trie(pieces)
        if not hits:
            return []
        ends = list(accumulate(map(len, pieces)))
        spans: list[Span] = []
        occupied = bytearray(len(pieces))
        for start_index, end_index in sorted(hits, key=lambda hit: (hit[0] - hit[1], hit[0])):
            if occupied.find(1, start_index, end_index) < 0:
                start, end = ends[start_index] - len(strip_leading_space(pieces[start_index])), ends[end_index - 1]
                entries = self._verify_entries(hits[start_index, end_index], text, start, end)
                if entries and not (excluded_concepts and all(entry.concept in excluded_concepts for entry in entries)):
                    occupied[start_index:end_index] = b"\1" * (end_index - start_index)
                    spans.append((start, end, entries))
                    index = start_index - 2
                    if index >= 0 and pieces[index + 1][1:] in self._rules.conjunctions and not occupied[index]:
                        entries = self._find_coordinated_entries(pieces[index:end_index], excluded_concepts)
                        if entries:
                            occupied[index] = 1
                            spans.append((ends[index] - len(strip_leading_space(pieces[index])), ends[index], entries))
        spans.sort()
        return spans

    def _find_coordinated_entries(self, pieces: list[str], excluded_concepts: Set[str]) -> list[IndexedForm]:
        """Find the term that shares its last words with the next one: upper, in upper and lower respiratory tract."""
        phrase = [pieces[0], *pieces[3:]]
        if len(phrase) < 2 or self._rules.head_position != "last":
            return []
        text = "".join(phrase).lstrip()
        entries = self._traverse_trie(phrase).get((0, len(phrase)), [])
        entries = [entry for entry in entries if entry.concept not in excluded_concepts]
        return self._verify_entries(entries, text, 0, len(text))

    def _traverse_trie(self, pieces: list[str]) -> dict[tuple[int, int], list[IndexedForm]]:
        """Return every range of `pieces` that matches a term."""
        candidates = list(map(self._candidate_cache.__getitem__, pieces))
        dehyphenated = self._get_dehyphenated_candidates(pieces, candidates)
        phrases, prefixes, count = self._phrases, self._prefixes, len(pieces)
        hits: dict[tuple[int, int], list[IndexedForm]] = {}
        paths = [
            (word, start_index, start_index + 1)
            for start_index, words in enumerate(candidates)
            if words
            for word in words
        ]
        paths += [(word, start_index, start_index + 3) for start_index, words in dehyphenated.items() for word in words]
        for path, start_index, end_index in paths:  # `paths` is a queue that grows during iteration.
            if entries := phrases.get(path):
                previous_entries = hits.get((start_index, end_index))
                hits[start_index, end_index] = previous_entries + entries if previous_entries else entries
            if path in prefixes:
                while end_index < count and candidates[end_index] is None and pieces[end_index].count("\n") < 2:
                    end_index += 1
                if end_index < count and pieces[end_index].count("\n") < 2:  # No term spans a blank line.
                    for word in candidates[end_index] or ():
                        paths.append((f"{path} {word}", start_index, end_index + 1))
                    for word in dehyphenated.get(end_index, ()):
                        paths.append((f"{path} {word}", start_index, end_index + 3))
        return hits

    def _get_dehyphenated_candidates(
        self, pieces: list[str], candidates: list[WordCandidates]
    ) -> dict[int, tuple[str, ...]]:
        """Return candidates for two pieces joined across a hyphen: e-mail, or a word hyphenated at a line break."""
        dehyphenated, index = {}, 0
        for _ in range(candidates.count(None)):
            index = candidates.index(None, index) + 1
            if 1 < index < len(pieces) and pieces[index - 2][-1].isalpha() and pieces[index][:1] != " ":
                word = pieces[index - 2] + strip_leading_space(pieces[index])
                if fold_token(pieces[index - 1], self._language) == JOINER and word[-1].isalnum():
                    dehyphenated[index - 2] = self._candidate_cache[word] or ()
        return dehyphenated

    def _verify_entries(self, entries: list[IndexedForm], text: str, start: int, end: int) -> list[IndexedForm]:
        matched_text = text[start:end]
        has_ambiguous_boundary = not matched_text.isascii() and AMBIGUOUS_BOUNDARY_SCRIPT.search(matched_text)
        if has_ambiguous_boundary and not is_whole_word(
            text[max(0, start - CONTEXT_LENGTH) : start], matched_text, text[end : end + CONTEXT_LENGTH]
        ):
            return []
        if matched_text.isupper() and self._is_capitalized_function_word(text, start, end):
            entries = [entry for entry in entries if not entry.form.text.isupper()]
        if len(entries) == 1 and entries[0].form.text == matched_text:
            return entries
        entries = [
            entry
            for entry in entries
            if entry.form.text == matched_text or self._matches_entry_case(entry, text, start, end)
        ]
        return self._select_closest_entries(entries, clean_text(matched_text)) if len(entries) > 1 else entries

    def _is_capitalized_function_word(self, text: str, start: int, end: int) -> bool:
        """Return True for a word that only looks like an acronym because its sentence is in capitals: ALL, OR."""
        context = text[max(0, start - 20) : start].rpartition("\n")[2] + text[end : end + 20].partition("\n")[0]
        return (
            context.isupper()
            and sum(map(str.isalpha, context)) > 6
            and text[start:end].lower() in get_function_words(self._language)
        )

    def _matches_entry_case(self, entry: IndexedForm, text: str, start: int, end: int) -> bool:
        term, matched_text, sensitive = entry.form.text, text[start:end], entry.case_sensitive
        if not sensitive and len(term) > 2 and (term[1:].islower() or term.istitle()):
            return True
        term_words, text_words = self._split_cased_words(term), self._split_cased_words(matched_text)
        if len(term_words) != len(text_words):
            term_words, text_words = ["".join(term_words)], ["".join(text_words)]
        is_single_word, is_sentence_start = len(term_words) == 1, starts_sentence(text, start)
        if not sensitive and matched_text.isupper() and any(len(word) > 4 for word in text_words):
            return True
        return all(
            is_case_compatible(
                term_word,
                text_word,
                case_sensitive=sensitive,
                is_single_word=is_single_word,
                is_sentence_start=is_sentence_start and position == 0,
            )
            for position, (term_word, text_word) in enumerate(zip(term_words, text_words, strict=True))
        )

    def _split_cased_words(self, text: str) -> list[str]:
        return [clean_text(piece) for piece in split_pieces(text) if is_word_token(fold_token(piece, self._language))]

    def _select_closest_entries(self, entries: list[IndexedForm], matched_text: str) -> list[IndexedForm]:
        """Keep all homographs, but only of the closest spelling: glasses does not also match as the plural of glass."""
        language = self._language

        def compute_distance(term: str) -> int:
            if is_same_term(term, matched_text, language):
                return 0 if term.lower() == matched_text.lower() else 1
            if make_comparison_key(term, language) == make_comparison_key(matched_text, language):
                return 2
            return 3 if matched_text.lower().startswith(term.lower()) else 4

        distances = [compute_distance(entry.form.text) for entry in entries]
        min_distance = min(distances)
        nearest = [
            entry for entry, entry_distance in zip(entries, distances, strict=True) if entry_distance == min_distance
        ]
        nearest.sort(
            key=lambda entry: (entry.form.text != matched_text, entry.form.status == "forbidden", entry.form.text)
        )
        by_concept: dict[str, IndexedForm] = {}
        for entry in nearest:
            by_concept.setdefault(entry.concept, entry)
        return list(by_concept.values())


def _is_compound_part(part: str, compound: str) -> bool:
    before, matched_text, end_index = compound.partition(part)
    return bool(matched_text) and len(part) >= 5 and (len(before) >= 3 or (not before and len(end_index) >= 4))
