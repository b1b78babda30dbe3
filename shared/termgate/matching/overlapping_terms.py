"""Target words that translate another term: Startseite, the translation of home page, does not translate page."""

import re
from collections.abc import Mapping
from functools import lru_cache

from termgate.languages.message_format import OBJECT_REPLACEMENT
from termgate.matching.target_matcher import TargetTextMatcher
from termgate.termbase.views import LanguageRow

_MAX_TEXT_LENGTH = 4_000
"""A longer source contains nearly every term's words, and scanning it for each term would take quadratic time."""


class OverlappingFormIndex:
    """A word that translates one term does not count for another, unless the source also contains the first term's
    words.
    """

    def __init__(self, rows: Mapping[str, LanguageRow], language: str) -> None:
        self._language = language
        self._rows_by_form: dict[str, list[LanguageRow]] = {}
        self._forms_by_affix: dict[str, list[str]] = {}
        self._similar_forms: dict[str, list[str]] = {}
        for row in rows.values():
            for form in row.forms.allowed_forms:
                self._rows_by_form.setdefault(form.text.lower(), []).append(row)
        for form_text in self._rows_by_form:
            for affix in _get_prefix_and_suffix(form_text):
                self._forms_by_affix.setdefault(affix, []).append(form_text)

    def mask_overlapping_forms(self, row: LanguageRow, source: str, target: str) -> str:
        """Return `target` with other terms' translations masked if they could match `row`."""
        if len(source) + len(target) > _MAX_TEXT_LENGTH or not (similar_forms := self.find_similar_forms(row)):
            return target
        lowered = target.lower()
        mask_patterns = [
            re.escape(overlapping_form)
            for overlapping_form in similar_forms
            if overlapping_form in lowered
            # A phrase may add a word to the translation, as capture d'écran does, unless its term contains this one.
            and (
                " " not in overlapping_form
                or any(_occurs_in_source(row, owner.terms[0].text) for owner in self._rows_by_form[overlapping_form])
            )
            and not any(_occurs_in_source(owner, source) for owner in self._rows_by_form[overlapping_form])
            and not any(
                _is_same_lexeme(form.text, overlapping_form, self._language) for form in row.forms.allowed_forms
            )
        ]
        if not mask_patterns:
            return target
        return re.sub(rf"(?i)(?<![a-zа-я])(?:{'|'.join(mask_patterns)})", OBJECT_REPLACEMENT, target)

    def find_similar_forms(self, row: LanguageRow) -> list[str]:
        """Return other translations that contain the root of a translation of `row`, longest first."""
        if row.id not in self._similar_forms:
            row_forms = {form.text.lower() for form in row.forms.allowed_forms}
            words = [max(form_text.split(), key=len, default="") for form_text in row_forms]
            similar_forms = {
                other_form
                for word, root in zip(words, map(approximate_root, words), strict=True)
                for affix in _get_prefix_and_suffix(word)
                for other_form in self._forms_by_affix.get(affix, ())
                if root in other_form and other_form not in word
            }
            self._similar_forms[row.id] = sorted(
                similar_forms - row_forms, key=lambda other_form: (-len(other_form), other_form)
            )
        return self._similar_forms[row.id]


def _get_prefix_and_suffix(word: str) -> tuple[str, str]:
    """Return the prefix and suffix of `word`, one of which a compound shares with its part. CJK needs only 2
    characters.
    """
    size = 2 if word >= "\u3040" else 4
    return word[:size], word[-size:]


def approximate_root(word: str) -> str:
    return word[: max(4, len(word) - 3)]


def _occurs_in_source(row: LanguageRow, source: str) -> bool:
    """Return True if `source` has the words of the terms of `row`, in any order and derivation."""
    compact_source = source.lower().replace(" ", "").replace("-", "")
    return any(all(root in compact_source for root in _list_term_roots(term.text)) for term in row.terms)


@lru_cache(maxsize=1 << 14)
def _list_term_roots(term: str) -> list[str]:
    """Return the roots of the words of `term`. Short words, such as `of the`, are omitted from a phrase."""
    words = re.split("[- ]", term.lower())
    return [approximate_root(word) for word in [word for word in words if len(word) > 3] or words]


@lru_cache(maxsize=1 << 14)
def _is_same_lexeme(form: str, other_form: str, language: str) -> bool:
    """Return True if `form` and `other_form` are inflections of one word."""
    return TargetTextMatcher(form, language).contains_form(other_form)
