"""The roots by which a glossary word and its inflections in a target text are compared."""

import re
import unicodedata
from functools import lru_cache

import regex

from termgate.languages.grammar import stem_words
from termgate.languages.inflections import get_derivation_roots, get_grammar, is_inflectional_ending
from termgate.languages.rules import get_rules
from termgate.languages.tokenization import is_unspaced_script
from termgate.languages.word_lists import get_function_words

MIN_ROOT_LENGTH = 4
"""A shorter root is a prefix of too many other words, so it accepts only the endings in its language's table."""
DERIVATION_MARKER = "~"
"""Marks a root that matches only between a verb and its action noun."""
OPTIONAL_SPELLINGS = str.maketrans({"ى": "ي", "ß": "ss", "ー": None, "的": None, "の": None, "を": None})

_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])[\u0300-\u0302\u0308]")
_LAST_VOWELS = re.compile("[aeiouyąęаеиоуыэюяіїєйьαεηιοωυ]{1,2}ς?$")


@lru_cache(maxsize=1 << 16)
def strip_variable_accents(word: str, language: str) -> str:
    """Remove the accents that vary with inflection: lesión, lesiones; Zahn, Zähne."""
    if word.isascii() or not get_rules(language).has_variable_accents:
        return word
    unaccented = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
    return unaccented.translate(OPTIONAL_SPELLINGS)


@lru_cache(maxsize=1 << 15)
def get_root_initials(roots: frozenset[str], language: str) -> set[str]:
    """Return the first letters of `roots`, or only '' if prefixes of `language` can change a root's first letter."""
    return {""} if get_grammar(language).prefixes else {root.removeprefix(DERIVATION_MARKER)[:1] for root in roots}


@lru_cache(maxsize=1 << 16)
def get_candidate_initials(word: str, language: str) -> str:
    """Return the letters that the roots of `word` may start with."""
    rules = get_rules(language)
    starts = [*rules.lenient_grammar.strip_prefixes(word), *rules.strip_perfective_prefixes(word)]
    starts += [root for spelling, root in rules.grammar.irregular + rules.lenient_grammar.irregular if word == spelling]
    return strip_variable_accents("".join(start[0] for start in starts), language)


@lru_cache(maxsize=1 << 15)
def _get_rule_based_roots(word: str, language: str) -> frozenset[str]:
    return frozenset(
        [
            *get_rules(language).get_paradigm_roots(word),
            *(DERIVATION_MARKER + root for root in get_derivation_roots(word, language)),
        ]
    )


@lru_cache(maxsize=1 << 15)
def get_form_roots(word: str, language: str) -> frozenset[str]:
    """Return the roots of a glossary `word` that are common to its inflections."""
    grammar = get_grammar(language)
    # Removing a final consonant can leave a function word by chance: Wirt is not a form of wir.
    chance_root = word[:-1] if len(word) <= 4 and word[-1] == "t" and word[:-1] in get_function_words(language) else ""
    roots = set(_get_rule_based_roots(word, language)) - {chance_root, DERIVATION_MARKER + chance_root}
    if grammar.max_ending_length:
        for shorter in (*stem_words([word], language), _LAST_VOWELS.sub("", word)):
            # Stemmers also strip derivations, which would make génération match général.
            if shorter != chance_root and len(shorter) >= max(
                len(word) - (6 if grammar.prefixes else 3), MIN_ROOT_LENGTH if grammar.paradigms else 3
            ):
                roots.add(shorter)
    return frozenset(strip_variable_accents(root, language) for root in roots)


@lru_cache(maxsize=1 << 16)
def get_target_word_roots(word: str, language: str) -> frozenset[str]:
    """Return the candidate roots of `word` in a target text."""
    if not word[0].isalpha() or is_unspaced_script(word) or len(word) > 100:
        return frozenset([word])
    grammar = get_grammar(language)
    roots = get_rules(language).get_derivation_bases(word) | _get_rule_based_roots(word, language)
    for verb in get_rules(language).strip_perfective_prefixes(word):
        roots |= get_rules(language).get_paradigm_roots(verb)
    if grammar.max_ending_length:
        shortest = 3 if grammar.prefixes else max(3, len(word) - grammar.max_ending_length - 1)
        roots.update(stem for stem in stem_words([word], language) if len(stem) >= shortest)
    for whole in grammar.strip_prefixes(word):
        split_indexes = range(max(MIN_ROOT_LENGTH, len(whole) - grammar.max_ending_length), len(whole))
        roots.update(
            whole[:split_index]
            for split_index in split_indexes
            if is_inflectional_ending(whole[split_index:], language)
        )
    return frozenset(strip_variable_accents(root, language) for root in roots)


def has_regular_ending(word: str, form_word: str, language: str) -> bool:
    """Return True if `word` is a root of `form_word` and an ending. Unlike other inflections, it needs no analysis."""
    split_indexes = range(max(MIN_ROOT_LENGTH, len(word) - get_grammar(language).max_ending_length), len(word))
    roots = get_form_roots(form_word, language)
    return any(word[:index] in roots and is_inflectional_ending(word[index:], language) for index in split_indexes)
