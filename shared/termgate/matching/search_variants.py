"""The spellings of a translation, each divided into the words to search for."""

import re
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from termgate.languages.designators import find_designators, list_designator_variants
from termgate.languages.inflections import strip_reflexive_pronoun
from termgate.languages.markup import DecodedText
from termgate.languages.parentheticals import expand_parenthetical_variants
from termgate.languages.rules import get_rules
from termgate.languages.tokenization import fold_token, is_unspaced_script, is_word_token, split_pieces
from termgate.languages.word_lists import get_particles

MAX_GAP_WORDS = 2
"""Maximum number of other words between the words of a translation."""
_MAX_OBJECT_WORDS = 4
"""Further words that may precede a clause-final verb: Veröffentlichung von 3 Seiten aufheben."""


class SearchUnit(NamedTuple):
    """A word of a translation, or a run of its characters in an unspaced script."""

    word: str
    original_text: str
    is_designator: bool = False
    is_verbatim: bool = False
    """Whether the word must keep all its letters."""


class SearchVariant(NamedTuple):
    units: list[SearchUnit]
    max_distance: int
    """In tokens, between any two units."""


@lru_cache(maxsize=1 << 14)
def build_search_variants(form: str, language: str, verbatim: bool) -> list[SearchVariant]:
    """Return the variants of `form`: with and without its parentheticals, markup and hyphens, and with each notation of
    its numerals.
    """
    spellings = []
    for text in expand_parenthetical_variants(form):
        text = text if verbatim else strip_reflexive_pronoun(text, language)
        dehyphenated = re.sub(r"(?<=[^\W\d])(?:-| (?=\d))(?=\w)", "", text)
        spellings += [text, DecodedText(text).text, dehyphenated, *list_designator_variants(text)]
    variants = (_build_variant(spelling, language, verbatim) for spelling in dict.fromkeys(spellings))
    return [variant for variant in variants if variant]


def _build_variant(spelling: str, language: str, verbatim: bool) -> SearchVariant | None:
    rules, units, token_count = get_rules(language), list[SearchUnit](), 0
    designators = {match[0] for match in find_designators(spelling, language)}
    for chunk in re.sub(rules.apostrophe_plural_pattern, "", spelling).split():
        tokens = [
            SearchUnit(word, piece, piece in designators, verbatim)
            for piece in split_pieces(chunk)
            if (word := fold_token(piece, language))
        ]
        token_count += len(tokens)
        for unspaced, run in groupby(tokens, lambda token: is_unspaced_script(token.word)):
            parts = list(run)
            units += [SearchUnit("".join(part.word for part in parts), "", False, verbatim)] if unspaced else parts
    if not units:
        return None
    units = [unit for unit in units if _is_required(unit, language, is_last=unit is units[-1])] or units
    if re.fullmatch(rules.agent_noun_pattern, units[-1].original_text):
        units[-1] = units[-1]._replace(is_verbatim=True)
    max_distance = token_count - 1 + MAX_GAP_WORDS * (2 if is_unspaced_script(units[0].word) else 1)
    if rules.is_verb_final and len(units) > 1 and rules.is_infinitive(units[-1].original_text):
        max_distance += _MAX_OBJECT_WORDS
    return SearchVariant(units, max_distance)


def _is_required(unit: SearchUnit, language: str, *, is_last: bool) -> bool:
    """Return False for punctuation and particles. A final single letter is not a particle: vitamina A."""
    return (is_word_token(unit.word) or unit.word in "+%#=<>") and (
        unit.word not in get_particles(language) or (is_last and len(unit.word) == 1) or unit.original_text.isupper()
    )
