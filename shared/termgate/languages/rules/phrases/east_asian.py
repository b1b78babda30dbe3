"""Noun phrases in Chinese, Japanese and Korean, where a particle marks the noun."""

from typing import override

import regex

from termgate.languages.rules.korean import KOREAN_PREDICATE, KOREAN_WITH_PARTICLE
from termgate.languages.rules.phrases.base import PhraseParser, WordSequence
from termgate.languages.tokenization import is_unspaced_script

_JAPANESE_GRAMMAR = regex.compile(r"\p{Hiragana}|.*[すつぬむるただてでな]|.{2,}[うくいに]|\p{Han}[うくいに]")
_KOREAN_NOUN_WITH_PARTICLE = regex.compile(KOREAN_WITH_PARTICLE)
_KOREAN_PREDICATE = regex.compile(KOREAN_PREDICATE)
_PARTICLE = "\0"


class ChineseParser(PhraseParser):
    max_words = 6

    @override
    def has_noun_marker(self, sequence: WordSequence) -> bool:
        # The words before 的 modify the noun that follows it.
        return (sequence.before if "的" in (sequence.before, sequence.after) else sequence.after) in self.noun_markers


class JapaneseParser(PhraseParser):
    max_words = 6

    @override
    def is_function_word(self, word: str) -> bool:
        return super().is_function_word(word) or bool(_JAPANESE_GRAMMAR.fullmatch(word))

    @override
    def has_noun_marker(self, sequence: WordSequence) -> bool:
        return sequence.after in self.noun_markers


class KoreanParser(PhraseParser):
    @override
    def observe_tokens(self, tokens: set[str]) -> None:
        matches = map(_KOREAN_NOUN_WITH_PARTICLE.fullmatch, tokens)
        self._nouns = {match[1] for match in matches if match and len(match[1]) > 1}

    @override
    def has_noun_marker(self, sequence: WordSequence) -> bool:
        return sequence.after == _PARTICLE

    @override
    def split_token(self, token: str) -> list[tuple[str, bool]]:
        """Split `token` into noun and particle. If it occurs elsewhere before a particle, it is all noun: 전문의가."""
        if not is_unspaced_script(token) or token in self.function_words:
            return super().split_token(token)
        if token in self._nouns and not token.endswith(("에서", "으로")):
            return [(token, True)]
        if not token.endswith(("입니다", "이다", "이며")) and _KOREAN_PREDICATE.fullmatch(token):
            return [(token, False)]
        if (match := _KOREAN_NOUN_WITH_PARTICLE.fullmatch("X" + token)) and match[1] == "X":
            return [(_PARTICLE, False)]  # The particle of a word in Latin letters.
        if match := _KOREAN_NOUN_WITH_PARTICLE.fullmatch(token):
            stem = match[1]
            is_noun = len(stem) > 1 and stem not in self.function_words and not _KOREAN_PREDICATE.fullmatch(stem)
            return [(stem, is_noun), (_PARTICLE, False)]
        return [(token, True)]
