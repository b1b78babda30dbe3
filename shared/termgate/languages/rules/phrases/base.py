"""The interface of a noun phrase parser. The defaults apply to a language that has no module."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

from termgate.languages.language_tags import get_script
from termgate.languages.lemmas import has_dictionary, is_in_dictionary, lemmatize_words
from termgate.languages.normalization import make_comparison_key
from termgate.languages.rules import get_rules
from termgate.languages.word_lists import get_function_words, get_noun_markers

type Words = tuple[str, ...]
type PartOfSpeech = Literal["noun", "verb", "adjective"]

_UNSPACED_SCRIPTS = ("Jpan", "Hans", "Hant", "Thai", "Laoo", "Khmr", "Mymr")
_CONTENT_WORD = regex.compile(r"(?=.{1,40}$)(?:\d++-?)?\p{L}[-\p{L}\p{M}\d'’]*+(?:\+\+|#)?")
_ELISION = regex.compile(r"(\p{L}{1,2})['’](\p{L}{3}.*)")
_NON_LATIN_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


class WordSequence(NamedTuple):
    """A maximal run of content words, and of the links between them."""

    words: Words
    before: str
    after: str
    """The token on each side, in lower case. A full stop also represents the start or end of the text."""


class Chunk(NamedTuple):
    """A noun phrase, or a single word of another class, at `start` in its sequence."""

    start: int
    words: Words
    part_of_speech: PartOfSpeech
    has_noun_marker: bool = False
    """Whether an article or particle confirms that it is a noun phrase."""


class Span(NamedTuple):
    """A part of a noun phrase that could be a term."""

    start: int
    end: int
    has_head: bool
    is_complete: bool
    """Whether it is all of the noun phrase, apart from general modifiers."""
    is_core: bool
    """Whether it is all of the noun phrase, apart from adjectives or prepositional phrases."""


class PhraseParser:
    max_words = 4
    inner_articles: frozenset[str] = frozenset()
    """The `term_links` that need another before them: la, in "curva de la carga"."""
    general_modifiers: frozenset[str] = frozenset()
    """Lemmas that modify a noun without naming a subtype: selected, other."""
    computing_words: frozenset[str] = frozenset()
    """Lemmas that nearly all software uses, in the same sense."""
    application_words: frozenset[str] = frozenset()
    """Lemmas of features that much software has. Each is a term only in a product that centers on it."""
    attribute_nouns: frozenset[str] = frozenset()
    """Lemmas that name a property or a view of any entity, so that their compounds are rarely terms: track name."""

    def __init__(self, language: str) -> None:
        self.language, self.rules = language, get_rules(language)
        self.term_links = self.rules.term_links
        self.general_words = self.rules.general_words
        """Lemmas of domain-independent words, which can be part of a term but rarely all of it."""
        self.function_words, self.noun_markers = get_function_words(language), get_noun_markers(language)
        self.is_head_first = self.rules.head_position == "first"
        self.is_unspaced_script = get_script(language) in _UNSPACED_SCRIPTS
        self._is_latin_script = get_script(language) in ("Latn", "")
        self._non_noun_pattern = regex.compile(self.rules.non_noun_pattern)
        self.get_lemma, self.get_word_key = cache(self._find_lemma), cache(self._make_word_key)

    def is_in_expected_script(self, text: str) -> bool:
        """Return False for a text that is mostly in Latin letters in another script's language: it is untranslated."""
        return self._is_latin_script or 8 * len(_NON_LATIN_LETTER.findall(text)) > len(text)

    def observe_tokens(self, tokens: set[str]) -> None:
        """Receive the corpus's distinct tokens, before any call to `split_token`."""

    def observe_sequences(self, sequences: Sequence[WordSequence]) -> None:
        """Receive the corpus's sequences, before any call to `parse_sequence`."""

    def split_token(self, token: str) -> list[tuple[str, bool]]:
        """Split `token` into (part, is_content_word) pairs. Other parts are in lower case."""
        if elision := _ELISION.fullmatch(token):
            return [(elision[1].lower(), False), *self.split_token(elision[2])]
        if _CONTENT_WORD.fullmatch(token) and not self.is_function_word(token):
            return [(token, True)]
        return [(token.lower().replace("’", "'"), False)]

    def is_function_word(self, word: str) -> bool:
        # A Latin-script word in another script's text is treated as English.
        is_english = not self._is_latin_script and word.isascii()
        function_words = get_function_words("en") if is_english else self.function_words
        return word.lower() in function_words or (len(word) == 1 and word.islower())

    def has_noun_marker(self, sequence: WordSequence) -> bool:
        return sequence.before in self.noun_markers

    def parse_sequence(self, sequence: WordSequence) -> Iterator[Chunk]:
        """Split `sequence` into noun phrases and other words."""
        words, start = sequence.words, 0
        for index in range(len(words) + 1):
            if index == len(words) or self.is_verb(words[index]):
                if start < index:
                    yield Chunk(start, words[start:index], "noun", not start and self.has_noun_marker(sequence))
                if index < len(words):
                    yield Chunk(index, words[index : index + 1], "verb")
                start = index + 1

    def is_verb(self, word: str) -> bool:
        # A noun that ends like an infinitive has no form that alters its ending.
        lemma = self.get_lemma(word)
        return self.rules.is_infinitive(lemma) and not word.lower().startswith(lemma)

    def is_adjective(self, word: str) -> bool:
        """Return whether `word` is probably an adjective or participle where it modifies a noun."""
        return not self.can_be_noun(word)

    def is_participle(self, word: str) -> bool:
        return False

    def can_be_noun(self, word: str) -> bool:
        return not self._non_noun_pattern.fullmatch(word)

    def iter_spans(self, words: Words) -> Iterator[Span]:
        """Yield the parts of the noun phrase `words` that could be terms."""
        size = len(words)
        first = next((i for i, word in enumerate(words) if self.get_lemma(word) not in self.general_modifiers), size)
        for end in range(1, size + 1):
            if self.can_be_noun(words[end - 1]):
                for start in range(max(0, end - self.max_words), end):
                    has_head = start == 0 if self.is_head_first else end == size
                    is_core = end == size and (start == 0 or self.is_adjective(words[start - 1]))
                    yield Span(start, end, has_head, start <= first and end == size, is_core)

    def _find_lemma(self, word: str) -> str:
        """Return the lowercase lemma of `word`."""
        return lemmatize_words([word.lower()], self.language)[0].lower()

    def _make_word_key(self, word: str) -> str:
        """Return a key that the inflections of `word` share. A hyphen in it becomes a space."""
        return " ".join(make_comparison_key(part, self.language) for part in self.get_lemma(word).split("-"))

    def is_uninflected(self, words: Words) -> bool:
        head = words[0 if self.is_head_first else -1]
        return head.lower() == self.get_lemma(head)

    def get_content_words(self, words: Words) -> Words:
        """Return `words` without their links, and ordered with the head last."""
        content_words = tuple(word for word in words if word not in self.term_links)
        return content_words[::-1] if self.is_head_first else content_words

    def is_capitalized(self, words: Words) -> bool:
        """Return whether `words` are written like a name."""
        return not self.rules.has_capitalized_nouns and all(
            word in self.term_links or (word[0].isupper() and not word.isupper()) for word in words
        )

    def is_known_word(self, word: str) -> bool:
        """Return False if the language has a dictionary, and it lacks `word` in any letter case."""
        spellings = (word.lower(), word.capitalize())
        return not has_dictionary(self.language) or any(is_in_dictionary(s, self.language) for s in spellings)

    def is_name(self, word: str) -> bool:
        """Return whether `word` keeps its capital in the middle of a sentence."""
        return not is_in_dictionary(word.lower(), self.language)

    def to_singular(self, words: Words) -> Words:
        """Return the singular of `words`, or `words` itself where the rules cannot derive it."""
        if len(words) > 1 or self.is_uninflected(words):
            return words
        lemma = self.get_lemma(words[0])
        return words if self.rules.is_infinitive(lemma) else (self._copy_case(words[0], lemma),)

    def _copy_case(self, word: str, lemma: str) -> str:
        """Return the lowercase `lemma` with the capitals of its inflection `word`."""
        return "".join(a if a.lower() == b else b for a, b in zip(word.ljust(len(lemma)), lemma, strict=False))

    def join_words(self, words: Sequence[str]) -> str:
        if not self.is_unspaced_script:
            return " ".join(words)
        return words[0] + "".join(" " * (a[-1].isascii() and b[0].isascii()) + b for a, b in pairwise(words))
