"""Basque."""

import re
from collections.abc import Callable
from typing import override

from termgate.languages.rules.base import AgglutinativeRules
from termgate.languages.word_lists import parse_word_set

_DETERMINED_ENDINGS = parse_word_set(
    "a ak aren ari an az arekin arentzat agatik ek en ei ez ekin entzat etan etako etara etatik etarako"
)
"""They start with the article, into which a stem's final -a merges."""
_LOCAL_ENDINGS = parse_word_set("ko ra tik rako raino rantz rik z")
"""They take -e- after a consonant, or -i- in the partitive."""
_MAX_ENDING_LENGTH = 8
_STEM_SUFFIX = re.compile("...(?:iko|tze)$")
_STEM_END = re.compile("(?:[aeioulnszt]|(?<!r)r)$")
_FINAL_A = re.compile(r"(?:keta|[^t]era|[dt]ura|tza|[^aeiou]ika|[aeo]ma|ina|[gfmrd]ia|n?tzia|ula|ila|eta|pa)$")
"""Suffixes and loanword endings whose -a belongs to the stem."""


class Basque(AgglutinativeRules):
    head_position = "last"
    conjunctions = parse_word_set("eta edo edota")
    suffixed_article = "a"
    function_words = parse_word_set(
        "bat baten batek batean bati batekin gero ere ez da dira du dute ditu dituzte den diren duen duten dituen"
        " dago daude zaio zaion izan behar"
    )

    @override
    def strip_noun_ending(self, word: str, count_word: Callable[[str], int]) -> str:
        """Remove the article and case ending. Other forms in the corpus show whether a final -a is part of the stem."""
        prefixes = [word[:end] for end in range(max(3, len(word) - _MAX_ENDING_LENGTH), len(word) + 1)]
        stems = [stem for prefix in prefixes for stem in (prefix, prefix + "a") if word in _build_forms(stem)]

        def score_stem(stem: str) -> float:
            score: float = sum(count_word(form) > 0 for form in _build_forms(stem))
            if stem.endswith("a"):
                return score + (0.5 if _FINAL_A.search(stem) else -0.5) + 0.1 * stem.endswith("keta")
            return score + 0.5 * bool(_STEM_SUFFIX.search(stem)) - 2 * (not _STEM_END.search(stem))

        return max(stems, key=score_stem, default=word)


def _build_forms(stem: str) -> set[str]:
    """Return `stem` and its inflections."""
    if stem[-1] in "aeiou":
        roots, local_forms = [stem.removesuffix("a")], {stem + ending for ending in _LOCAL_ENDINGS}
    else:
        roots = [stem, stem + "r"] if stem.endswith("r") else [stem]
        local_forms = {root + ending for root in roots for ending in ("ean", "ik", *("e" + e for e in _LOCAL_ENDINGS))}
    return {stem, *local_forms, *(root + ending for root in roots for ending in _DETERMINED_ENDINGS)}
