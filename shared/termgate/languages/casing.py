"""Letter case rules for comparing words and matching terms."""

import unicodedata

from termgate.languages.rules import get_rules


def has_capitalized_nouns(language: str) -> bool:
    return get_rules(language).has_capitalized_nouns


def to_lowercase(text: str, language: str) -> str:
    if get_rules(language).has_dotless_i:
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower().replace("ς", "σ")


def has_case_difference(first: str, second: str) -> bool:
    """Return True if `first` and `second` differ by more than an initial capital or all caps."""
    if first[1:] == second[1:] and not any(letter.isupper() for letter in first[1:]):
        return False
    return first != second and not (len(first) > 4 and (first.isupper() or second.isupper()))


def has_same_capitalization(word: str, other_word: str) -> bool:
    """Return True if the words are equal, or have over 2 letters and differ only in the first.

    Stricter than `has_case_difference`: SWIFT is not swift.
    """
    return word == other_word or (len(word) > 2 and word[1:] == other_word[1:] and not any(map(str.isupper, word[1:])))


def is_case_compatible(
    term: str, word: str, *, case_sensitive: bool, is_single_word: bool, is_sentence_start: bool
) -> bool:
    """Return True if the letter case of `word` is compatible with that of `term`.

    `is_single_word` means that no other word of the term confirms the match.
    """
    term, word = unicodedata.normalize("NFKC", term), unicodedata.normalize("NFKC", word)
    # Compare only the case of the common length, since the endings may differ.
    mismatch_indexes = [i for i, (a, b) in enumerate(zip(term, word, strict=False)) if a.isupper() != b.isupper()]
    if not mismatch_indexes:
        return True
    if case_sensitive or (is_single_word and len(term) <= 2):
        return is_sentence_start and mismatch_indexes == [0] and term.islower()
    if len(term) <= 4 and term[1:] != term[1:].lower():
        # IT is not it, and MW is not mW; but spf 50 is SPF 50.
        return not is_single_word and word.islower()
    return True


def starts_sentence(text: str, position: int) -> bool:
    before = text[max(0, position - 20) : position].rstrip(" \t\"'“‘«„([¿¡*_#>-–•")
    return not before or before[-1] in ".!?:…\n\r。"
