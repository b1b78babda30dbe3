"""Orthographic analysis of endings, compounds and verbs, driven by each language's rules. It uses no dictionary."""

import re
from functools import cache, lru_cache

from termgate.languages.grammar import InflectionGrammar
from termgate.languages.rules import get_rules

_VOWEL = "[aeiouyäöüåæøéë]"
_ONSET = "sch[lmnrw]?|s[ptk]r?|s[lmnjvw]|spl|[pk]?[bfgpk][lr]|[dtvw]r|[gk]n|[cpt]h[lr]?|sh|pf|ps|qu|[dktzh][wv]|.j|."
_WORD_START = re.compile(f"(?=...)(?:{_ONSET})??{_VOWEL}")
_INVALID_WORD_END = re.compile("[bcdfgkpstx][lrw]$|[mx]p$(?<!amp)(?<!omp)")
_ACTION_NOUN_SUFFIX = re.compile("ung(?:en)?$|ing$|e$")


def get_grammar(language: str) -> InflectionGrammar:
    return get_rules(language).grammar


@cache
def _get_ending_pattern(language: str) -> re.Pattern[str]:
    return re.compile(get_rules(language).ending_pattern or ".*")


def is_inflectional_ending(suffix: str, language: str) -> bool:
    """Return True if `suffix` is a valid ending in `language`, or if `language` has no rule."""
    return _get_ending_pattern(language).fullmatch(suffix) is not None


def is_compound_suffix(remainder: str, language: str, *, after_verb: bool) -> bool:
    """Return True if `remainder` could be the rest of a compound: Bildgröße, but not Bildung.

    With `after_verb`, it may start with a derivational suffix.
    """
    rules = get_rules(language)
    if rules.ending_pattern is None:
        return True
    if re.match(rules.derivational_suffix_pattern, remainder):
        return after_verb
    link = re.match(rules.linking_element_pattern, remainder)
    return any(_WORD_START.match(remainder, start) for start in range(link.end() + 1 if link else 1))


def is_compound_prefix(prefix: str, language: str) -> bool:
    """Return True if `prefix` could be a word, unlike the Passw of Passwort or the ver of vertaal."""
    is_inseparable = prefix in get_rules(language).inseparable_prefixes
    return len(prefix) >= 3 and not is_inseparable and not _INVALID_WORD_END.search(prefix)


def get_derivation_roots(word: str, language: str) -> set[str]:
    """Return the roots that a verb shares with its action noun: publicar and publicación, ändern and Änderung.

    English spells both the same, so either can translate one term. An ending must be removed: Zahlung does not match
    Zahl.
    """
    rules = get_rules(language)
    if rules.action_noun_grammar is None:
        return set()
    spellings = [word, *rules.strip_perfective_prefixes(word)]
    grammars = (rules.action_noun_grammar, rules.lenient_grammar)
    roots = {root for grammar in grammars for spelling in spellings for root, _ in grammar.analyze_word(spelling)}
    return roots if rules.has_bare_root_verbs else roots.difference(spellings)


@lru_cache(maxsize=1 << 14)
def strip_reflexive_pronoun(form: str, language: str) -> str:
    """Convert `se connecter` to `connecter`, and `registrarsi` to `registrare`. Return any other `form` unchanged.

    The pronoun is useless for matching: it varies by person, moves, and is omitted in labels. The same applies to the
    light verb of the Turkish `kabul et` and of an Arabic passive.
    """
    rules = get_rules(language)
    return re.sub(rules.reflexive_pattern, rules.reflexive_replacement, form).strip() or form


@lru_cache(maxsize=1 << 14)
def split_separable_verb(word: str, language: str) -> list[tuple[str, str]]:
    """Return every (particle, remainder) split of the infinitive `word`: zurücksetzen starts with zu and zurück.

    An action noun is split as its verb: Einladung as einladen.
    """
    verb = _ACTION_NOUN_SUFFIX.sub("en", word)
    return [
        (particle, verb[len(particle) :])
        for particle in get_rules(language).separable_particles
        if verb.startswith(particle) and verb.endswith("n") and len(verb) > len(particle) + 3
    ]
