"""Counts how each word and noun phrase of a corpus is used."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

from termgate.extraction.noise_filter import strip_term_noise
from termgate.extraction.phrase_segmenter import segment_texts
from termgate.languages.markup import strip_markup
from termgate.languages.rules.phrases.base import Chunk, PhraseParser, Span, Words, WordSequence

_MAX_LABEL_LENGTH = 100
_PLAIN_LABEL = re.compile(r"[A-Z]?[a-z]+(?: [A-Z]?[a-z]+){0,6}")
"""Matches most labels, and none that has noise to strip."""
_PASSAGE_WORDS = 150
_SENTENCE_BOUNDARIES = frozenset(".!?:\"'“‘«")
"""Includes quotation marks, since a quoted label keeps its capital."""
_SINGLE_WORD_SPANS = (Span(0, 1, has_head=False, is_complete=False, is_core=False),)


@dataclass(slots=True)
class PhraseStatistics:
    """The counts that are named after a field of `Span` are of the occurrences for which it is true."""

    count: int = 0
    head_count: int = 0
    complete_count: int = 0
    core_count: int = 0
    marked_count: int = 0
    """Occurrences as the head of a noun phrase that has an article or particle."""
    verb_count: int = 0
    adjective_count: int = 0
    label_count: int = 0
    """Occurrences as an entire label, heading, list item or cell."""
    title_count: int = 0
    """The part of `label_count` that a document marks as a heading, list item or cell."""
    nested_count: int = 0
    """The highest count of a repeated longer phrase: "hyaluronic" occurs only in "hyaluronic acid"."""
    compound_count: int = 0
    """The number of distinct longer noun phrases that contain it."""
    spellings: list[Words] = field(default_factory=list)
    mid_sentence_spellings: list[Words] = field(default_factory=list)
    """The occurrences whose letter case is informative."""
    contexts: set[str] = field(default_factory=set)
    """The function words and verbs that precede its noun phrases."""
    passages: set[int] = field(default_factory=set)

    @property
    def independent_count(self) -> int:
        """The occurrences outside a repeated longer phrase."""
        return max(self.count - self.nested_count, self.complete_count)


class CorpusStatistics:
    """The statistics of each phrase, by a key that its inflections and hyphenations share."""

    def __init__(self, texts: Mapping[str, bool], parser: PhraseParser) -> None:
        """`texts` maps each text to whether it is a heading, list item or cell."""
        self.parser, self.word_count = parser, 0
        self.word_counts = Counter[str]()
        self._phrases: dict[str, PhraseStatistics] = defaultdict(PhraseStatistics)
        labels = [_get_label(text, is_title) for text, is_title in texts.items()]
        segmented_texts = segment_texts((label or text for label, text in zip(labels, texts, strict=True)), parser)
        self.vocabulary = {word for sequences in segmented_texts for sequence in sequences for word in sequence.words}
        for label, is_title, sequences in zip(labels, texts.values(), segmented_texts, strict=True):
            for sequence in sequences:
                self.word_count += len(sequence.words)
                self._count_sequence(sequence, label, is_title=is_title)
        self.phrases = dict(self._phrases)
        self._count_nesting()

    def _count_sequence(self, sequence: WordSequence, label: str, *, is_title: bool) -> None:
        parser, verb = self.parser, ""
        is_entire_label = bool(label) and parser.join_words(sequence.words) == label
        for chunk in parser.parse_sequence(sequence):
            keys = list(map(parser.get_word_key, chunk.words))
            self.word_counts.update(keys)
            is_initial = not chunk.start and sequence.before in _SENTENCE_BOUNDARIES
            for span in parser.iter_spans(chunk.words) if chunk.part_of_speech == "noun" else _SINGLE_WORD_SPANS:
                phrase = self._phrases[" ".join(keys[span.start : span.end])]
                self._count_span(phrase, chunk, span, verb if chunk.start else sequence.before)
                phrase.spellings.append(words := chunk.words[span.start : span.end])
                if not (label or (is_initial and not span.start)):
                    phrase.mid_sentence_spellings.append(words)
                if is_entire_label and len(words) == len(sequence.words):
                    phrase.label_count += 1
                    phrase.title_count += is_title
            verb = keys[0] if chunk.part_of_speech == "verb" else ""

    def _count_span(self, phrase: PhraseStatistics, chunk: Chunk, span: Span, context: str) -> None:
        phrase.count += 1
        phrase.passages.add(self.word_count // _PASSAGE_WORDS)
        phrase.verb_count += chunk.part_of_speech == "verb"
        phrase.adjective_count += chunk.part_of_speech == "adjective"
        if span.has_head:
            phrase.head_count += 1
            phrase.complete_count += span.is_complete
            phrase.core_count += span.is_core
            phrase.marked_count += chunk.has_noun_marker
            phrase.contexts.add(context)

    def _count_nesting(self) -> None:
        for key, phrase in self.phrases.items():
            if phrase.complete_count and len(words := key.split()) > 1:
                is_repeated_term = phrase.count > 1 and self.parser.general_modifiers.isdisjoint(words)
                parts = {" ".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2)}
                for nested in filter(None, map(self.phrases.get, parts - {key})):
                    nested.nested_count = max(nested.nested_count, phrase.count * is_repeated_term)
                    nested.compound_count += 1


def _get_label(text: str, is_title: bool) -> str:
    """Return `text` without markup and numbering if it is a label or heading, and '' if it is a sentence."""
    is_sentence = not is_title and text.endswith((".", "!", "?", "。")) and not text.endswith("...")
    if is_sentence or len(text) >= _MAX_LABEL_LENGTH:
        return ""
    text = strip_markup(text).rstrip(".… ")
    return text if _PLAIN_LABEL.fullmatch(text) else strip_term_noise(text)
