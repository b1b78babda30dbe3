"""Comparison keys. Keys are never stored or published as translations; `clean_text(text)` is.

From strict to loose:

`is_same_term` requires the same words, and the same letter case where it is significant (MW, mW).

`normalize_words` ignores case, width, prose punctuation and script-level variants.

`make_comparison_key` also ignores word breaks (follow-up, follow up, followup).

`make_index_key` also applies case folding (Straße, STRASSE), and is only for finding candidates.
"""

import re
import unicodedata
from functools import lru_cache

import regex

from termgate.languages.casing import has_case_difference, to_lowercase
from termgate.languages.rules import get_rules

_INVISIBLE = regex.compile(r"[\u200b\u2060\ufeff\u00ad\u200e\u200f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_CONTROL = regex.compile(r"[\p{Cc}\p{Cs}]")
_PLAIN = re.compile(r"[A-Za-zÀ-ÖØ-öø-ÿ ]*")
_NO_VOWEL = re.compile(r"[b-df-hj-np-tv-xz]{2}", re.IGNORECASE | re.ASCII)
_IGNORED = regex.compile(r"[\p{Cf}\p{Variation_Selector}®™©℠]")
_EXPONENT = regex.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁺⁻])")
_FRACTION = regex.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_OPTIONAL_MARK = re.compile(r".[\u064b-\u0652]+|[а-я]\u0301")
_FOREIGN_DIGIT = regex.compile(r"[\p{Nd}--0-9]", regex.V1)

_VARIANTS = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("’‘ʼ`", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("أإآٱ", "ا")
    | {"ی": "ي", "ک": "ك", "٫": ".", "٪": "%", "،": ",", "œ": "oe", "Œ": "Oe", "⁄": "/"}
    | {chr(hiragana): chr(hiragana + 0x60) for hiragana in range(0x3041, 0x3097)}
)
_HAS_VARIANT = re.compile(f"[{re.escape(''.join(map(chr, _VARIANTS)))}]|[^\\D0-9]")
_HAS_IGNORED_OR_RAISED = regex.compile(r"[\p{Cf}\p{Variation_Selector}®™©℠⁰¹²³⁴-⁹⁺⁻¼-¾⅐-⅞]")

# Punctuation is dropped only where prose would put it. Anywhere else it is a symbol, and kept:
# C#, .NET, 2.5, -5, Rh-, 12", f(), !=.
_PROSE_PUNCTUATION = regex.compile(
    r"""
      (?<=[\p{L}\p{M})]) [-.·] (?=[\p{L}\d(])
    | (?<=\d) - (?=\p{L})
    | (?<=[\p{L}\p{M}]) \ -\ (?=\p{L})
    | (?<=[\p{L}\p{M}\d)"]) [.,;:!?…]{1,3} (?=\s|$)
    | (?<=[\p{L}\p{M}]) , (?=\p{L})
    | (?<!\d) " | (?<=^|\s) '
    | [(\[] (?![)\]]) | (?<![(\[]) [)\]]
    | [¿¡«»‹›「」『』《》〈〉【】、。・؟؛]
    """,
    regex.VERBOSE,
)
_PUNCTUATION_MARK = re.compile(r"""[-.·,;:!?…"'()\[\]¿¡«»‹›「」『』《》〈〉【】、。・؟؛]""")
"""Every character that `_PROSE_PUNCTUATION` can match. This search is several times faster."""
_UNSPACED = r"\p{Han}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_UNSPACED_CHARACTER = regex.compile(f"[{_UNSPACED}]")
_REDUNDANT_SPACE = regex.compile(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")
_SPACED = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_WORD = regex.compile(rf"[{_UNSPACED}][{_UNSPACED}\p{{M}}]*|{_SPACED}+(?:'{_SPACED}*)*|\d+|\S", regex.V1)
_SPACE_IN_NUMBER = re.compile(r"\d \d")
_WORD_BREAK = regex.compile(r"(?<!\d) | (?!\d)|(?<=\p{L})'")


def clean_text(text: str) -> str:
    """Return `text` in its stored representation: NFC, single spaces, no invisible characters."""
    if not text.isprintable():
        text = _CONTROL.sub(" ", _INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


@lru_cache(maxsize=1 << 15)
def split_cased_words(text: str, language: str) -> tuple[str, ...]:
    """Split `text` into words, numbers and symbols, preserving letter case."""
    if _PLAIN.fullmatch(text) and (text.isascii() or not get_rules(language).has_latin1_variants):
        return tuple(text.split())
    if not text.isascii():
        text = normalize_variants(text, language)
    if _PUNCTUATION_MARK.search(text):
        unquoted = text.removesuffix("'") if text.startswith("'") else text
        words = _PROSE_PUNCTUATION.sub(" ", unquoted).split()
    else:
        words = text.split()
    spaced = " ".join(words) or text
    if not spaced.isascii() and _UNSPACED_CHARACTER.search(spaced):
        return tuple(_WORD.findall(_REDUNDANT_SPACE.sub("", spaced) if " " in spaced else spaced))
    if words and not [word for word in words if not (word.isalpha() or word.isdecimal())]:
        return tuple(words)
    return tuple(_WORD.findall(spaced))


def normalize_variants(text: str, language: str) -> str:
    if _HAS_IGNORED_OR_RAISED.search(text):
        # NFKC alone would turn 10² into 102, and 1½ into 11/2.
        text = _FRACTION.sub(" ", _EXPONENT.sub("^", _IGNORED.sub("", text)))
    text = unicodedata.normalize("NFKC", text)
    if _HAS_VARIANT.search(text):
        text = _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), text.translate(_VARIANTS))
    return get_rules(language).normalize_variants(text, language)


def normalize_words(text: str, language: str) -> tuple[str, ...]:
    return tuple(to_lowercase(" ".join(split_cased_words(text, language)), language).split())


@lru_cache(maxsize=1 << 15)
def make_comparison_key(text: str, language: str) -> str:
    spaced = to_lowercase(" ".join(split_cased_words(text, language)), language)
    return _WORD_BREAK.sub("", spaced) if "'" in spaced or _SPACE_IN_NUMBER.search(spaced) else spaced.replace(" ", "")


def make_index_key(text: str, language: str) -> str:
    if text.isascii() and (letters := text.replace(" ", "")).isalpha():
        return letters.lower()
    return make_comparison_key(text, language).casefold().replace("ı", "i").replace("i\u0307", "i")


def has_equivalent_case(first: str, second: str, language: str) -> bool:
    """Return False if letter case distinguishes two texts with equal keys, as in MW and mW, or 5 Mg and 5 mg."""
    first_words, second_words = split_cased_words(first, language), split_cased_words(second, language)
    if len(first_words) != len(second_words):
        return not has_case_difference("".join(first_words), "".join(second_words)) or not any(
            word[1:] != word[1:].lower() for word in first_words + second_words
        )
    if len(first_words) > 1 and any(len(word) > 4 for word in first_words) and (first.isupper() or second.isupper()):
        return True
    for position, (word, other_word) in enumerate(zip(first_words, second_words, strict=True)):
        follows_number = position > 0 and not first_words[position - 1].isalpha()
        is_symbol = len(word) <= 2 and (len(first_words) == 1 or follows_number or _NO_VOWEL.fullmatch(word))
        if has_case_difference(word, other_word) or (is_symbol and word != other_word):
            return False
    return True


def _has_equivalent_marks_and_case(first: str, second: str, language: str) -> bool:
    """Compare case and optional vowel or stress marks. Marks must be equal only if both texts have them."""
    first_marks, second_marks = _OPTIONAL_MARK.findall(first), _OPTIONAL_MARK.findall(second)
    return not (first_marks and second_marks and first_marks != second_marks) and has_equivalent_case(
        first, second, language
    )


def is_same_term(first: str, second: str, language: str) -> bool:
    return first == second or (
        normalize_words(first, language) == normalize_words(second, language)
        and _has_equivalent_marks_and_case(first, second, language)
    )


def is_same_form(first: str, second: str, language: str) -> bool:
    """Return True if two translations are equal apart from spacing and insignificant capitalization."""
    return first == second or (
        make_comparison_key(first, language) == make_comparison_key(second, language)
        and _has_equivalent_marks_and_case(first, second, language)
    )
