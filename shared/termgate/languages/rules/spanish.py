"""Spanish."""

from typing import override

from termgate.languages.grammar import LONG_ROOT, Paradigm, build_action_noun_grammar
from termgate.languages.rules.base import Lexicon, build_pronoun_pattern
from termgate.languages.rules.romance import (
    IBERIAN_LENIENT_GRAMMAR,
    LATIN_STEM_SHIFTS,
    SPluralRules,
    build_adjective_grammar,
    build_romance_grammar,
)
from termgate.languages.word_lists import parse_word_set


class Spanish(SPluralRules):
    grammar = build_romance_grammar(
        Paradigm("- s", root="..[aeiouéó]"),
        Paradigm("- es", root="..[^aeo]"),
        Paradigm("z ces", root=".."),
        Paradigm("ón ones", root=".."),
        Paradigm("és eses", root=".."),
        Paradigm("o a os as", root=LONG_ROOT),
    )
    lenient_grammar = IBERIAN_LENIENT_GRAMMAR
    action_noun_grammar = build_action_noun_grammar(
        "a i u - + ción ciones", "ión iones", "a i + miento mientos", "ura uras", shifts=LATIN_STEM_SHIFTS
    )
    derivation_grammar = build_adjective_grammar("ico ica icos icas ual uales ivo iva ivos ivas", "al ales")
    ending_pattern = "[aeiouáéíóú]{0,2}(?:[nrs]|d[ao]s?|d?r[áé]|r(?:l[aeo]s?|[mst]e))?"
    reflexive_pattern = build_pronoun_pattern("se") + r"|(?<=\w[aeií]r)se\b"
    infinitive_pattern = "[aei]r"
    definite_articles = parse_word_set("el la los las")
    linking_words = parse_word_set("de del a al un una")
    term_links = parse_word_set("de del la")
    noun_markers = parse_word_set("un una del al")
    or_conjunction = " o "
    conjunctions = frozenset({"y", "e", "o", "u"})
    meaning_prefixes = {"non": r"no (?=\w+(?:iv[aeio]|ic[aio]|al[ei]?|ble|vel|bil[ei])s?\b)", "over": "sobre"}
    meaning_cues = {"non": r"no\b|sin\b", "negation": r"n[io]\b|sin\b|ning|nunca|i[mn]", "over": "demasiad|exce"}

    @override
    def singularize_word(self, word: str, lexicon: Lexicon, *, is_plural: bool) -> str:
        if word.endswith("iones"):
            return word[:-4] + "ón"
        return super().singularize_word(word, lexicon, is_plural=is_plural)
