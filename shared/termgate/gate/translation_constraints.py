"""A slot's constraints: source terms, blocked translations, existing translations and capitalization."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from termgate.gate.blocked_spellings import matches_blocked_spelling
from termgate.gate.capitalization import CapitalizationConvention, capitalize_translation
from termgate.languages.casing import has_capitalized_nouns, has_same_capitalization
from termgate.languages.normalization import is_same_form, is_same_term, split_cased_words
from termgate.languages.word_lists import get_definite_articles
from termgate.model import Concept, JsonRecord, Slot, TranslationUsage


class TranslationConstraints(JsonRecord):
    names: list[str]
    """The source term, then its synonyms."""
    source: str
    language: str
    barred: list[str] = []
    case_sensitive: bool = False
    forbidden: list[str] = []
    """The subset of `barred` that is forbidden, which matches more spellings than a rejection does."""
    usage: list[TranslationUsage] = []
    """The existing translations that are not blocked, most frequent first."""
    capital: bool = False
    """True if the glossary's convention requires an initial capital."""

    def is_equivalent(self, left_text: str, right_text: str) -> bool:
        """Return whether `published` treats two answers as equal. `consensus` overrides this and `is_blocked` for other
        strings.
        """
        return is_same_form(left_text, right_text, self.language)

    def is_blocked(self, form: str) -> bool:
        for blocked_text in self.barred:
            exact = self.case_sensitive or (blocked_text not in self.forbidden and has_capitalized_nouns(self.language))
            if matches_blocked_spelling(blocked_text, form, self.language, self.names, exact=exact):
                return True
        return False

    def apply_capitalization(self, form: str) -> str:
        return capitalize_translation(form, self.names[0], self.language) if self.capital else form

    def is_source_term(self, back_translation: str) -> bool:
        """Return whether `back_translation` matches a source term word for word, ignoring a leading article."""
        if back_translation in self.names or self.case_sensitive:
            return back_translation in self.names
        return any(_is_word_for_word_match(name, back_translation, self.source) for name in self.names)


@lru_cache(maxsize=1 << 12)
def _is_word_for_word_match(term: str, back_translation: str, language: str) -> bool:
    """Cached, because many languages of a concept have the same back-translation."""
    first, _, rest = back_translation.partition(" ")
    texts = [back_translation, rest] if first.lower() in get_definite_articles(language) else [back_translation]
    return any(
        is_same_term(term, text, language)
        and all(
            map(
                has_same_capitalization,
                split_cased_words(term, language),
                split_cased_words(text, language),
                strict=False,
            )
        )
        for text in texts
    )


def build_constraints(
    concept: Concept, source: str, language: str, conventions: Mapping[str, CapitalizationConvention] = {}
) -> TranslationConstraints:
    slot = concept.slots.get(language) or Slot()
    forbidden = [form.text for form in slot.forms if form.status == "forbidden"]
    blocked_texts = list(dict.fromkeys([*slot.rejected, *forbidden])) if slot.rejected or forbidden else []
    constraints = TranslationConstraints(
        concept.names, source, language, blocked_texts, concept.case_sensitive, forbidden
    )
    if (convention := conventions.get(language)) and not concept.case_sensitive:
        constraints.capital = convention == "always" or concept.term[0].isupper()
    if slot.usage:
        usage_by_text: dict[str, TranslationUsage] = {}
        for form in slot.usage:
            # `check` ignores capitalization, so spellings that it merges have the same strings.
            if not constraints.is_blocked(text := constraints.apply_capitalization(form.text)):
                usage_by_text.setdefault(text, replace(form, text=text))
        constraints.usage = list(usage_by_text.values())
    return constraints
