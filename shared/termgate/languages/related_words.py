"""Words that probably share a root, by spelling alone. This is too lenient to accept a translation, but it shows
that a translator did not choose another term.
"""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from os.path import commonprefix

from termgate.languages.rules import get_rules
from termgate.languages.tokenization import is_unspaced_script

_MIN_ROOT_LENGTH = 4
_HAN = re.compile("[一-鿿]")
_MIN_SIMILARITY = 0.6
_IGNORED_IN_ROOTS = re.compile("[\u0300-\u036f\u093c\u09bc\u0a3c\u200c·ויاوي]")
"""Accents, optional Indic dots, and the letters that mark vowels in Hebrew and Arabic."""
_FINAL_LETTERS = str.maketrans("ךםןףץൺൻർൽൾ", "כמנפצണനരലള")
"""The Hebrew and Malayalam letters that change before an ending."""
_SCIENTIFIC_SUFFIX = re.compile(
    "(?:it(?:is|es?|os?)|os(?:[aei]|[ei]s)|oz[ay]|oma?s?|at[eo]?s?|id[eo]?s?|as[ae]s?|(?:e[ck]|os?)tom..?.?"
    "|(?:ит|оз|ом|ат|ид|аз)[аыеу]?)$"
)
"""Suffixes that distinguish concepts with one root: arthritis and arthrosis, nitrite and nitrate."""
_NEUTRAL_PREFIX = re.compile("(?![iu][lmnr]|de|n[eio]|не|a[bn]?$|e[nx]|ab|re|o[dt]?$|от|wy|вы|vy)..?")
"""A prefix that can mark aspect, person or number. Those that negate or reverse in some language are excluded."""


@lru_cache(maxsize=1 << 16)
def have_same_root(first: str, second: str, language: str, *, lenient: bool = False) -> bool:
    """Return True if two lowercase words differ only in their endings: salvare and salvataggio.

    With `lenient`, a shorter root suffices, and one of the words may have a short prefix.
    """
    if first == second:
        return True
    if is_unspaced_script(first) and not "가" <= first[0] <= "힣":
        return lenient and second in first and not _HAN.match(first)  # 血压 is another term than 高血压.
    pairs = [(a, b) for a in _list_root_spellings(first, language) for b in _list_root_spellings(second, language)]
    if is_unspaced_script(first):
        # A conjugated Hangul verb changes within its last syllable: 잠긴, 잠겨.
        return lenient and first[:-1] == second[: len(first) - 1] and first.endswith(tuple("기다긴된한진인"))
    if any(_share_root(a, b, 3 if lenient else _MIN_ROOT_LENGTH) for a, b in pairs):
        return True
    min_length = 5 if "a" < first < "ԯ" else 3  # Latin, Greek and Cyrillic spell their vowels.
    return lenient and any(
        _NEUTRAL_PREFIX.fullmatch(prefixed, 0, size) and _share_root(prefixed[size:], other, min_length)
        for prefixed, other in (pairs[0], pairs[0][::-1])
        for size in (1, 2)
    )


def contains_root(word: str, form_word: str, language: str, min_offset: int = 0) -> bool:
    """Return True if `word` has the root of `form_word` at `min_offset` or later: Kontoname has that of Namen."""
    spelling, form_spelling = _list_root_spellings(word, language)[0], _list_root_spellings(form_word, language)[0]
    root = form_spelling[: max(_MIN_ROOT_LENGTH, len(form_spelling) - 3)]
    return len(root) > 2 and root in spelling[min_offset:]


@lru_cache(maxsize=1 << 16)
def have_similar_spelling(first: str, second: str, language: str) -> bool:
    """Return True if two lowercase words could be irregular inflections of one: nou and nova, vilja and vill."""
    if _HAN.match(first):
        return False
    spellings = _list_root_spellings(first, language)[0], _list_root_spellings(second, language)[0]
    if _have_different_scientific_suffixes(*spellings):
        return False
    if contains_root(second, first, language) or have_same_root(first, second, language, lenient=True):
        return True
    if len(spellings[0]) <= _MIN_ROOT_LENGTH and spellings[0][:2] == spellings[1][:2]:
        return len(spellings[1]) <= len(spellings[0]) + 4
    min_ratio, matcher = _MIN_SIMILARITY + 0.1 * (first[0] != second[0]), SequenceMatcher(None, *spellings)
    return matcher.quick_ratio() >= min_ratio and matcher.ratio() >= min_ratio


def differ_by_inner_letter(first: str, second: str) -> bool:
    """Return True if one letter before the ending is changed, added or removed: ileum and ilium."""
    prefix_length = len(commonprefix([first, second]))  # noqa: RUF071
    suffix_length = len(commonprefix([first[prefix_length:][::-1], second[prefix_length:][::-1]]))  # noqa: RUF071
    shared_length = prefix_length + suffix_length
    return prefix_length > 0 and suffix_length > 1 and 4 <= shared_length == max(len(first), len(second)) - 1


def _share_root(first: str, second: str, min_length: int) -> bool:
    size, shorter_length = len(commonprefix([first, second])), min(len(first), len(second))  # noqa: RUF071
    if size < max(min(min_length, max(3, len(first) - 1)), shorter_length * 0.45):
        return False
    return not _have_different_scientific_suffixes(first, second)


def _have_different_scientific_suffixes(first: str, second: str) -> bool:
    size = len(commonprefix([first, second]))  # noqa: RUF071
    first_suffix, second_suffix = (_SCIENTIFIC_SUFFIX.search(word, size - 2) for word in (first, second))
    return bool(first_suffix and second_suffix and first_suffix[0][:2] != second_suffix[0][:2])


@lru_cache(maxsize=1 << 15)
def _list_root_spellings(word: str, language: str) -> list[str]:
    rules = get_rules(language)
    spellings = [*rules.grammar.strip_prefixes(word), *rules.lenient_grammar.strip_prefixes(word)[1:]]
    spellings += rules.strip_perfective_prefixes(word)
    return [
        _IGNORED_IN_ROOTS.sub("", unicodedata.normalize("NFD", spelling)).translate(_FINAL_LETTERS)
        for spelling in spellings
    ]
