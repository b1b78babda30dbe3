"""Rule-based checks that need no model request. A defect (`flaw`) blocks a candidate; a warning (`doubt`) is passed to
the judge.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from termgate.gate.translation_constraints import TranslationConstraints
from termgate.languages import language_tags, script_validation
from termgate.languages.casing import has_case_difference
from termgate.languages.normalization import make_comparison_key, normalize_words, split_cased_words
from termgate.languages.rules import get_rules

SOURCE_COPY_WARNING = "it copies the source term"
NUMBER_MISMATCH_DEFECT = "it comes back with another number"
BLOCKED_DEFECT = "a person rejected or forbade it"
ANNOTATION_DEFECT = "it holds a note or alternatives"

# Each pattern matches a note or a list of alternatives, unless the source term has the same punctuation.
_ANNOTATION_PATTERNS = [
    (regex.compile(pattern), regex.compile(mark))
    for pattern, mark in (
        (r"(?:\s[(\[]|[（【]|(?<=[\p{Han}\p{Katakana}\p{Hiragana}\p{Hangul}])\().{2,}[)\]）】]$", r"[(\[（【]"),
        (r"\s[/／]\s", r"[/／]|\bor\b"),
        (r"[;；|]", r"[;；|]"),
        (r"\S\s*[\r\n]\s*\S", r"[\r\n]"),
    )
]
_ANNOTATION_MARK = re.compile(r"[)\]）】/／;；|\r\n]")
"""Every annotation contains one of these characters."""
_PUNCTUATION_PATTERN = regex.compile(r"[\p{S}/／(\[（【,，、،:：;；!?！？\"“«「*#%&@_]|[.。…]$")
_PUNCTUATION_NORMALIZATION = str.maketrans("／（【[，、،：；！？“«「。…＋－＃％＆", '/(((,,,:;!?"""..+-#%&')
_FIRST_GREEK_LETTER = "\u0370"
"""No language's rules normalize a character from here on to ASCII."""


class _SourceTerm:
    """The analysis of a source term, which the checks of all its languages share."""

    def __init__(self, text: str, language: str) -> None:
        cased_words, words = split_cased_words(text, language), normalize_words(text, language)
        self.key, self.words, self.word_pairs = make_comparison_key(text, language), set(words), set(pairwise(words))
        self.cased_words, self.lowercase_words = cased_words, {word.lower() for word in cased_words}
        # Proper nouns and acronyms (Botox, CO2) are correctly left untranslated; common words are lowercase.
        self.common_words = {word.lower() for word in cased_words if len(word) > 3 and word[1:].islower()}
        self.punctuation, self.numbers = _extract_punctuation(text), _extract_numbers(cased_words)
        self.has_alternatives = _has_alternatives(text, language)


_analyze_source_term = lru_cache(maxsize=256)(_SourceTerm)


def has_number_mismatch(back_translation: str, constraints: TranslationConstraints) -> bool:
    """Compare digits only, and only if both texts have some, since 5th may be back-translated as fifth."""
    digits = list(filter(str.isdecimal, back_translation))
    if not digits or digits == list(filter(str.isdecimal, constraints.names[0])):
        return False
    back_digits = Counter(digits)
    source_digits = (Counter(filter(str.isdecimal, name)) for name in constraints.names)
    return not any(counts <= back_digits or back_digits <= counts for counts in source_digits)


def detect_defect(answer: str, constraints: TranslationConstraints) -> str:
    term = constraints.names[0]
    if script_validation.has_wrong_script(answer, constraints.language, term):
        return "it is in the wrong script"
    if _ANNOTATION_MARK.search(answer) and any(
        annotation.search(answer.strip()) and not mark.search(term) for annotation, mark in _ANNOTATION_PATTERNS
    ):
        return ANNOTATION_DEFECT
    if "\ufffd" in answer or (not any(map(str.isalnum, answer)) and any(map(str.isalnum, term))):
        return "it is not a term"
    return ""


def detect_warning(form: str, constraints: TranslationConstraints) -> str:
    term, language = _analyze_source_term(constraints.names[0], constraints.source), constraints.language
    target_words = split_cased_words(form, language)
    if _is_source_copy(form, constraints):
        return SOURCE_COPY_WARNING
    if script_validation.has_suspicious_script(form, language):
        return "it may be in the wrong script"
    if _extract_punctuation(form) != term.punctuation:
        return "its punctuation or symbols differ from the source term's"
    if term.numbers and _extract_numbers(target_words) not in ([], term.numbers):
        return "its numbers differ from the source term's"
    for target_word in target_words:
        if (lowercase_word := target_word.lower()) in term.lowercase_words:
            for word in term.cased_words:
                if word != target_word and word.lower() == lowercase_word and has_case_difference(word, target_word):
                    return "its letter case differs from the source term's"
    if _has_alternatives(form, language) and not term.has_alternatives:
        return "it may hold alternatives"
    if len(form) > 30 + 6 * len(constraints.names[0]) or [
        word for word, next_word in pairwise(target_words) if word == next_word and len(word) > 2
    ]:
        return "it rambles or repeats itself"
    return ""


def _is_source_copy(form: str, constraints: TranslationConstraints) -> bool:
    """Return whether `form` copies the source.

    A copy is back-translated unchanged, so its round trip is no evidence.
    """
    source, target_words = constraints.source, normalize_words(form, constraints.language)
    may_have_ascii_key = max("".join(target_words), default="") < _FIRST_GREEK_LETTER
    for name in constraints.names:
        term = _analyze_source_term(name, source)
        if ((may_have_ascii_key or not term.key.isascii()) and make_comparison_key(form, source) == term.key) or (
            target_words and term.words.issuperset(target_words)
        ):
            return True
        if copied_words := term.common_words.intersection(target_words):
            # In the same script, one word may be a cognate, but two in source order are a copied phrase.
            phrases = term.word_pairs.intersection(pairwise(target_words))
            if language_tags.get_script(source) != language_tags.get_script(constraints.language) or any(
                map(copied_words.issuperset, phrases)
            ):
                return True
    return False


def _extract_punctuation(text: str) -> set[str]:
    if text.replace(" ", "").isalnum():
        return set()
    return {mark.translate(_PUNCTUATION_NORMALIZATION) for mark in _PUNCTUATION_PATTERN.findall(text)}


def _extract_numbers(tokens: Sequence[str]) -> list[str]:
    return sorted(filter(str.isdecimal, tokens))


def _has_alternatives(text: str, language: str) -> bool:
    return "/" in text or get_rules(language).or_conjunction in text
