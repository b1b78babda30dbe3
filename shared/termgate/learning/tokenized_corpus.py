"""Strings split into tokens for alignment: words, and the components of compounds."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, count, takewhile
from operator import eq

import numpy as np
import regex
from numpy.typing import NDArray

from termgate.languages.casing import has_capitalized_nouns
from termgate.languages.grammar import stem_words
from termgate.languages.lemmas import has_dictionary, lemmatize_words, to_display_lowercase
from termgate.languages.morphology import get_morphology
from termgate.languages.rules import get_rules
from termgate.languages.rules.japanese import JAPANESE_CLAUSE_PARTICLES
from termgate.languages.rules.korean import KOREAN_CLAUSE_PARTICLES
from termgate.languages.tokenization import is_unspaced_script, is_word_token, split_pieces, strip_leading_space
from termgate.languages.word_boundaries import KOREAN_ENDING
from termgate.languages.word_lists import get_function_words, get_particles
from termgate.learning.compound_splitting import HANGUL, CompoundSplitter

IntArray = NDArray[np.int32]

# The type of separator between a token and the previous one.
JOIN_NONE, JOIN_HYPHEN, JOIN_SPACE, JOIN_BREAK = range(4)

_WORD_START = regex.compile(r"[\p{L}\p{N}]")
_ONE_WORD = regex.compile(r"(?<!\w)[A-Z]/[A-Z]|\p{Cyrillic}['’]\p{Cyrillic}+|l·l\w+|\w\u200c\w+")
"""I/O, з'єднання, cancel·la, and a Persian word with a half space."""
_HIRAGANA = regex.compile(r"\p{Hiragana}++")
_JOINS = {"": JOIN_NONE, " ": JOIN_SPACE, "\n": JOIN_SPACE, "\xa0": JOIN_SPACE} | dict.fromkeys(
    "-‐‑'’/.・·", JOIN_HYPHEN
)
_QUOTE = regex.compile(" [\"'„“‚‘«»]")
_SENTENCE_END = regex.compile(r"[.:!?؟।][\s\ufffc]|[。：！？]")


class TokenizedCorpus:
    """The concatenated tokens of all strings. Token attributes are stored once for each token id."""

    def __init__(self, strings: Iterable[str], language: str, source_words: Container[str] = ()) -> None:
        """Tokenize `strings`. `source_words` are never split as compounds of `language`."""
        self.language, self.morphology = language, get_morphology(language)
        word_ids: defaultdict[str, int] = defaultdict(count().__next__)
        word_id_sequence, ends = array("i"), [0]
        for words in _iter_word_lists(strings):
            word_id_sequence.extend(map(word_ids.__getitem__, words))
            ends.append(len(word_id_sequence))
        split_words = [_split_separator(piece) for piece in word_ids]
        self.words = Counter[str]()
        """Whole words in lower case, and how often each occurs."""
        self.mid_sentence_counts = Counter[str]()
        """Counts of words as written in mid-sentence, where capitalization is significant."""
        for (gap, word), frequency in zip(split_words, np.bincount(word_id_sequence).tolist(), strict=True):
            self.words[to_display_lowercase(word, language)] += frequency
            if gap == " ":
                self.mid_sentence_counts[word] += frequency
        self._stopwords = get_function_words(language)
        splitter = CompoundSplitter(self.words, language, self._stopwords)

        token_ids: defaultdict[str, int] = defaultdict(count().__next__)
        tokens_by_word = [
            [
                token_ids[part]
                for part in (
                    [gap + word] if word.isascii() and word.lower() in source_words else splitter.split_word(gap, word)
                )
            ]
            for gap, word in split_words
        ]
        # Slices of a list share their int objects.
        self._token_id_list = list(chain.from_iterable(map(tokens_by_word.__getitem__, word_id_sequence)))
        self.token_ids: IntArray = np.array(self._token_id_list, np.int32)
        sizes = np.array([len(parts) for parts in tokens_by_word], np.int32)[np.asarray(word_id_sequence)]
        self.starts: IntArray = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)[ends]
        """The index of each string's first token, followed by the end index of the last string."""
        self._bounds: list[int] = self.starts.tolist()

        self.pieces = list(token_ids)
        """Each token as written, with its leading separator."""
        split_words = [_split_separator(piece) for piece in self.pieces]
        self.texts = [text for _, text in split_words]
        self.spellings = set(self.texts)
        self.joins = [_classify_separator(gap, text) for gap, text in split_words]
        self.is_sentence_start = [bool(_SENTENCE_END.search(gap)) for gap, _ in split_words]
        """Whether the token starts a sentence."""
        lowered = [to_display_lowercase(text, language).replace("’", "'").replace("ʼ", "'") for text in self.texts]
        distinct = list(dict.fromkeys(lowered))
        self.lemmas = dict(zip(distinct, self._lemmatize_words(distinct), strict=True))
        self.stems = stem_words([self.lemmas[word] for word in lowered], language)
        self.keys = [
            "" if word in get_particles(language) else stem for word, stem in zip(lowered, self.stems, strict=True)
        ]
        """The comparison key of each token."""
        self.is_function_word = [self._classify_function_word(word) for word in lowered]
        """Whether the token may be an article, a preposition or an ending."""
        self.untranslated_indexes = set[int]()
        """The strings that equal their source."""
        self.frequency = Counter[str]()
        for key, frequency in zip(self.keys, np.bincount(self.token_ids).tolist(), strict=True):
            self.frequency[key] += frequency

    def _lemmatize_words(self, words: list[str]) -> Iterable[str]:
        language, rules = self.language, get_rules(self.language)
        if self.morphology:
            return map(self.morphology.get_lemma, words)
        if not has_dictionary(language) and rules.grammar.max_ending_length:
            return (
                rules.strip_noun_ending(word, self.words.__getitem__) or self._find_shortest_attested_prefix(word)
                for word in words
            )
        lookup_words = map(str.capitalize, words) if has_capitalized_nouns(language) else words
        return (to_display_lowercase(lemma, language) for lemma in lemmatize_words(lookup_words, language))

    def _find_shortest_attested_prefix(self, word: str) -> str:
        """Return the shortest corpus word that `word` starts with, as its key in a language with no dictionary."""
        shorter = (word[:end] for end in range(max(3, len(word) - 6), len(word)))
        return next((other for other in shorter if self.words[other] > 1 and other not in self._stopwords), word)

    def _classify_function_word(self, word: str) -> bool:
        if HANGUL.match(word):
            return bool(KOREAN_ENDING.fullmatch(word))
        return (
            bool(_HIRAGANA.fullmatch(word))
            or (len(word) <= 5 and word in self._stopwords)
            or word in get_particles(self.language)
        )

    def get_token_ids(self, string_index: int) -> list[int]:
        return self._token_id_list[self._bounds[string_index] : self._bounds[string_index + 1]]

    def count_preceding_words(self, word: str) -> Counter[str]:
        """Count the words that immediately precede `word`."""
        positions = np.flatnonzero(
            np.isin(self.token_ids[1:], [index for index, piece in enumerate(self.pieces) if piece == f" {word}"])
        )
        return Counter(self.texts[token_id].lower() for token_id in self.token_ids[positions].tolist())

    def join_tokens(self, token_ids: Sequence[int]) -> str:
        text = self.texts[token_ids[0]] + "".join([self.pieces[token_id] for token_id in token_ids[1:]])
        return " ".join(_QUOTE.sub(" ", text).split())


def get_common_prefix_length(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def _iter_word_lists(strings: Iterable[str]) -> Iterator[list[str]]:
    """Yield each string's words with their leading separators. A run of an unspaced script is one word."""

    @cache
    def classify_piece(piece: str) -> tuple[bool, bool, bool]:
        token = strip_leading_space(piece)
        return is_word_token(token), is_unspaced_script(token), piece[:1] != " "

    for string in strings:
        words: list[str] = []
        gap, was_unspaced = "", None
        for piece in split_pieces(string):
            word, unspaced, is_close = classify_piece(piece)
            if not word:
                gap += piece
                continue
            if (
                is_close
                and unspaced == was_unspaced
                and ((not gap and piece[0].isalnum()) or _is_single_word(words[-1], gap + piece))
            ):
                words[-1] += gap + piece
            else:
                words.append(gap + piece)
            gap, was_unspaced = "", unspaced
        yield words


def _is_single_word(before: str, piece: str) -> bool:
    return bool(_ONE_WORD.fullmatch(before + piece, len(before) - 1))


def _split_separator(piece: str) -> tuple[str, str]:
    """Split `piece` into its leading separator and its word."""
    index = match.start() if (match := _WORD_START.search(piece)) else 0
    return piece[:index], piece[index:]


def _classify_separator(gap: str, word: str) -> int:
    if word in JAPANESE_CLAUSE_PARTICLES or word in KOREAN_CLAUSE_PARTICLES:
        return JOIN_BREAK
    return JOIN_SPACE if not gap and is_unspaced_script(word) else _JOINS.get(_QUOTE.sub(" ", gap), JOIN_BREAK)
