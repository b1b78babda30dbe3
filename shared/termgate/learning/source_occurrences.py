"""Source strings and the term occurrences in each."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, combinations_with_replacement
from typing import Literal, NamedTuple

from termgate.languages import message_format
from termgate.languages.excerpts import extract_excerpt
from termgate.languages.language_tags import get_base_language
from termgate.languages.markup import DecodedText, has_encoded_markup, strip_markup
from termgate.languages.normalization import make_index_key
from termgate.languages.rules import get_rules
from termgate.languages.rules.base import WordClass
from termgate.languages.rules.english import ENGLISH_AFTER_VERB, ENGLISH_BEFORE_NOUN, ENGLISH_BEFORE_VERB
from termgate.languages.rules.phrases.english_lexicon import find_lemmas
from termgate.languages.word_lists import get_function_words
from termgate.learning.tokenized_corpus import JOIN_BREAK, JOIN_SPACE, TokenizedCorpus
from termgate.matching.term_index import IndexedForm, TermIndex

MAX_SENTENCES = 3
_SENTENCE_LENGTH = 200
_MAX_NESTING_WORDS = 8

MatchType = Literal["exact", "plural", "inflected", "nested"]

_PARTICIPLE = re.compile(r"\w{2,}[^e]ed")
_ATTRIBUTES = r"(?:\s[^<>]{0,500})?/?>"
_INLINE_TAG = re.compile(f"</?(?:[abiu]|big|code|em|font|kbd|mark|small|span|strong|su[bp]|tt){_ATTRIBUTES}", re.I)
_BLOCK_TAG = re.compile(f"</?(?:p|br|hr|div|h[1-6]|[dou]l|li|d[dt]|pre|table|t[dhr]|html|body|qt){_ATTRIBUTES}", re.I)


class TermOccurrence(NamedTuple):
    term: str
    first: int
    after: int
    """`first` and `after` are the half-open token range of the occurrence."""
    match_type: MatchType
    """`nested` means inside a longer term, whose translation may not be compositional."""
    word_class: WordClass
    context_stems: tuple[str, str]
    """The stems of the adjacent content words, such as `font` for `group` in `font group`."""
    has_function_word: bool


class SourceCorpus:
    def __init__(
        self,
        strings: Sequence[str],
        language: str,
        indexes: Sequence[Sequence[IndexedForm]],
        declared_classes: Mapping[str, str] | None = None,
    ) -> None:
        """Find the terms of `indexes` in `strings`. Within each index, the longest match wins.

        `declared_classes` has the word classes that the glossary specifies.
        """
        self.strings = strings
        texts = [strip_markup(string) for string in strings]
        self.parts = TokenizedCorpus(texts, language)
        self.uses: list[list[TermOccurrence]] = [[] for _ in texts]
        self.counts = Counter[str]()
        """How many strings use each term."""
        self.sentences: dict[str, list[str]] = {}
        """Example strings for each term, preferably neither labels nor paragraphs."""
        self._bare_terms, self._countable_terms = set[str](), set[str]()
        self._lengths = [len(piece) for piece in self.parts.pieces]
        classes: defaultdict[str, Counter[WordClass]] = defaultdict(Counter)
        names = {entry.concept: entry.form.text for entries in indexes for entry in reversed(entries)}
        for finder in (_OccurrenceFinder(entries, language) for entries in indexes if entries):
            for string_index, text in enumerate(texts):
                for use in (
                    self._iter_occurrences(string_index, term_spans)
                    if (term_spans := finder.find_occurrences(text))
                    else ()
                ):
                    self.uses[string_index].append(use)
                    self._record_occurrence(use, strings[string_index])
                    classes[use.term][use.word_class] += use.match_type != "inflected"
        self.sentences = {
            term: list(
                dict.fromkeys(extract_excerpt(format_for_display(s), names[term], _SENTENCE_LENGTH) for s in examples)
            )
            for term, examples in self.sentences.items()
        }
        self.mass_nouns = self._bare_terms - self._countable_terms
        """Terms that occur without an article, and never in the plural or after an indefinite article."""
        declared_classes = {
            term: (declared_classes or {}).get(term) or _find_only_word_class(names[term], language) for term in classes
        }
        self.adjectives = {term for term, word_class in declared_classes.items() if word_class == "adjective"}
        self.verbs = {
            term
            for term, class_counts in classes.items()
            if (
                declared_classes[term] == "verb"
                if declared_classes.get(term)
                else class_counts["verb"] > 2 * class_counts["noun"]
            )
        }
        self.mixed_class_terms = {
            term
            for term, class_counts in classes.items()
            if min(class_counts["noun"], class_counts["verb"]) * 20 > self.counts[term]
        }
        """Terms that the strings use both as nouns and as verbs."""
        self.confirmed_verbs = {
            term for term in self.verbs if declared_classes.get(term) or term not in self.mixed_class_terms
        }
        # A verb's translation is not a variant of the noun's, so only a term's main word class is learned.
        minority_classes = {
            term: "noun" if term in self.verbs else "verb"
            for term, class_counts in classes.items()
            if class_counts["noun"] + class_counts["verb"]
        }
        self.uses = [[use for use in uses if use.word_class != minority_classes.get(use.term)] for uses in self.uses]

    def _iter_occurrences(
        self, string_index: int, term_spans: dict[str, tuple[int, int, MatchType]]
    ) -> Iterator[TermOccurrence]:
        row = self.parts.get_token_ids(string_index)
        ends = list(accumulate(map(self._lengths.__getitem__, row)))
        for term, (start, end, match_type) in term_spans.items():
            first, after = bisect_right(ends, start), min(bisect_left(ends, end) + 1, len(ends))
            inferred_class = (
                self._infer_word_class(row, first, after, match_type)
                if get_base_language(self.parts.language) == "en"
                else ""
            )
            preceding_word = self.parts.texts[row[first - 1]].lower() if 0 < first <= len(row) else ""
            if match_type == "plural" or preceding_word in ("a", "an"):
                self._countable_terms.add(term)
            elif preceding_word not in get_rules(self.parts.language).definite_articles:
                self._bare_terms.add(term)
            context_stems = self._get_context_stems(row, first, after)
            has_function_word = any(self.parts.is_function_word[token_id] for token_id in row[first:after])
            yield TermOccurrence(term, first, after, match_type, inferred_class, context_stems, has_function_word)

    def _get_context_stems(self, row: list[int], first: int, after: int) -> tuple[str, str]:
        def get_content_stem(position: int, join: int) -> str:
            if (
                not 0 < join < len(row)
                or self.parts.joins[row[join]] == JOIN_BREAK
                or self.parts.is_function_word[row[position]]
            ):
                return ""
            return self.parts.stems[row[position]]

        return get_content_stem(first - 1, first), get_content_stem(after, after)

    def _infer_word_class(self, row: list[int], first: int, after: int, match_type: MatchType) -> WordClass:
        """Infer noun or verb from adjacent words. English spells both `update`, but other languages do not."""
        texts, joins = self.parts.texts, self.parts.joins
        before = texts[row[first - 1]].lower() if 0 < first < len(row) and joins[row[first]] == JOIN_SPACE else ""
        following = texts[row[after]].lower() if after < len(row) and joins[row[after]] == JOIN_SPACE else ""
        if (
            match_type == "inflected"
            or following in ENGLISH_AFTER_VERB
            or (match_type == "exact" and before in ENGLISH_BEFORE_VERB)
        ):
            return "verb"
        return "noun" if before in ENGLISH_BEFORE_NOUN or match_type == "plural" else ""

    def _record_occurrence(self, use: TermOccurrence, string: str) -> None:
        self.counts[use.term] += 1
        examples = self.sentences.setdefault(use.term, [])
        if use.match_type != "nested":
            examples.append(string)
            examples.sort(key=lambda sentence: abs(len(sentence) - _SENTENCE_LENGTH // 3))
            del examples[MAX_SENTENCES:]


def _find_only_word_class(term: str, language: str) -> str:
    """Return the word class of an English `term` that can have only one, or else ''. A participle is an adjective."""
    if get_base_language(language) != "en" or not term[1:].islower() or term in get_function_words(language):
        return ""
    if " " in term:
        first_lemmas = find_lemmas(term.split()[0].lower())
        return "noun" if first_lemmas and "verb" not in first_lemmas else ""
    lemmas = find_lemmas(word := term.rpartition("-")[2].lower())
    if "noun" in lemmas:
        return ""
    if lemmas.get("verb") == term.lower():
        return "" if "adj" in lemmas else "verb"
    return "adjective" if lemmas.get("adj") == word or _PARTICIPLE.fullmatch(word) else ""


def format_for_display(string: str) -> str:
    """Return `string` on one line, without HTML or access keys, and with its placeholders."""
    text = _BLOCK_TAG.sub(" ", _INLINE_TAG.sub("", DecodedText(string).text if has_encoded_markup(string) else string))
    return " ".join(text.replace(message_format.OBJECT_REPLACEMENT, "…").split())


def _find_singular_terms(entries: Sequence[IndexedForm], language: str) -> dict[str, list[str]]:
    """Map each plural term to the terms that are its singular, whose translations its strings also show."""
    terms_by_text, grammar = {entry.form.text: entry.concept for entry in entries}, get_rules(language).grammar
    return {
        term: [terms_by_text[form] for form in sorted(grammar.get_citation_forms(text) & terms_by_text.keys() - {text})]
        for text, term in terms_by_text.items()
        if text.endswith("s") and text.isalpha()
    }


class _OccurrenceFinder:
    def __init__(self, entries: Sequence[IndexedForm], language: str) -> None:
        self._index, self._language = TermIndex(entries, language), language
        self._singular_terms = _find_singular_terms(entries, language)
        self._nested: dict[str, list[tuple[str, int, int]]] = {}
        self._match_types: dict[tuple[str, str], MatchType] = {}

    def find_occurrences(self, text: str) -> dict[str, tuple[int, int, MatchType]]:
        """Return one occurrence of each term in `text`, preferring an exact match."""
        term_spans: dict[str, tuple[int, int, MatchType]] = {}
        for start, end, entries in self._index.find_spans(text):
            matched_text = text[start:end]
            for entry in entries:
                match_type = self._classify_match(entry.form.text, matched_text)
                if entry.concept not in term_spans or (match_type == "exact" != term_spans[entry.concept][2]):
                    term_spans[entry.concept] = start, end, match_type
                for term in self._singular_terms.get(entry.concept, ()):
                    term_spans.setdefault(term, (start, end, "plural"))
            if " " in matched_text:
                if matched_text not in self._nested:
                    self._nested[matched_text] = list(self._iter_nested_terms(matched_text))
                for term, first, after in self._nested[matched_text]:
                    term_spans.setdefault(term, (start + first, start + after, "nested"))
        return term_spans

    def _iter_nested_terms(self, matched_text: str) -> Iterator[tuple[str, int, int]]:
        words = [match.span() for match in re.finditer("[^ ]+", matched_text)][:_MAX_NESTING_WORDS]
        for (start, _), (_, end) in combinations_with_replacement(words, 2):
            for first, after, entries in self._index.find_spans(matched_text[start:end]):
                yield from ((entry.concept, start + first, start + after) for entry in entries)

    def _classify_match(self, term: str, matched_text: str) -> MatchType:
        if (match_type := self._match_types.get((term, matched_text))) is None:
            term_key, text_key = make_index_key(term, self._language), make_index_key(matched_text, self._language)
            is_verb = self._language.startswith("en") and text_key.endswith(("ed", "ing"))
            match_type = self._match_types[term, matched_text] = (
                "exact" if term_key == text_key else "inflected" if is_verb else "plural"
            )
        return match_type
