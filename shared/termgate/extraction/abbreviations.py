"""Abbreviations that a text defines: heart failure (HF), or HF (heart failure)."""

from collections import Counter
from collections.abc import Iterable

import regex

_ABBREVIATION = r"(?=[\w-]*\p{Lu}[\w-]*\p{Lu})\p{L}[\p{L}\d-]{1,9}"
_AFTER_LONG_FORM = regex.compile(rf" \(({_ABBREVIATION})\)")
_BEFORE_LONG_FORM = regex.compile(rf"\b({_ABBREVIATION}) \(([\p{{L}} '’-]{{6,80}})\)")
_TRAILING_WORDS = regex.compile(r"(?r)[\p{L}\d '’-]{0,100}\Z")
_WORD = regex.compile(r"[\p{L}\d]+")


def find_abbreviations(texts: Iterable[str], function_words: frozenset[str]) -> dict[str, str]:
    """Map each abbreviation to its long form. One that `texts` define in several ways is omitted."""
    long_forms: dict[str, Counter[str]] = {}
    for text in (text for text in texts if " (" in text):
        definitions = [(match[1], match[2]) for match in _BEFORE_LONG_FORM.finditer(text)]
        for match in _AFTER_LONG_FORM.finditer(text):
            if preceding := _TRAILING_WORDS.search(text, 0, match.start()):
                definitions.append((match[1], preceding[0]))
        for abbreviation, phrase in definitions:
            if long_form := _find_long_form(abbreviation := abbreviation.removesuffix("s"), phrase, function_words):
                long_forms.setdefault(abbreviation, Counter())[long_form] += 1
    return {
        abbreviation: max(spellings, key=lambda spelling: (spelling.islower(), spellings[spelling]))
        for abbreviation, spellings in long_forms.items()
        if len({spelling.lower().replace("-", " ").removesuffix("s") for spelling in spellings}) == 1
    }


def _find_long_form(abbreviation: str, phrase: str, function_words: frozenset[str]) -> str:
    """Return the shortest end of `phrase` that `abbreviation` abbreviates, or ''.

    Each content word must supply its initial, and may supply more letters: electrocardiogram (ECG).
    """
    letters, words = "".join(filter(str.isalnum, abbreviation.lower())), list(_WORD.finditer(phrase))
    offsets = {len(letters)}
    """Each offset in `letters` from which the words so far can supply the rest."""
    for match in reversed(words):
        word = match[0].lower()
        starts = {start for end in offsets for start in range(end) if _supplies_letters(word, letters[start:end])}
        if 0 in starts and word not in function_words and len(phrase) - match.start() > len(abbreviation) + 2:
            return phrase[match.start() :].strip()
        offsets = starts | offsets if word in function_words else starts
    return ""


def _supplies_letters(word: str, letters: str) -> bool:
    remaining_letters = iter(word)
    return word[0] == letters[0] and all(letter in remaining_letters for letter in letters)
