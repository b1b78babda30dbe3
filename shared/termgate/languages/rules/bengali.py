"""Bengali."""

import re
from collections.abc import Callable
from typing import override

from termgate.languages.rules.base import LanguageRules

_NOUN_ENDING = re.compile("(?:গুলি|গুলো|টি)?(?:ের|(?<![ক-হ])র|ে|তে|কে|দের|রা|য়|য়ের)?[ওই]?")
"""The genitive is র only after a vowel."""


class Bengali(LanguageRules):
    head_position = "last"

    @override
    def strip_noun_ending(self, word: str, count_word: Callable[[str], int]) -> str:
        """Remove a case or plural ending if the corpus has the rest as a word."""
        stems = (word[:end] for end in range(3, len(word)) if _NOUN_ENDING.fullmatch(word, end))
        return next((stem for stem in stems if count_word(stem)), word)
