"""Portuguese."""

from termgate.languages.grammar import LONG_ROOT, Paradigm, build_action_noun_grammar
from termgate.languages.rules.base import build_pronoun_pattern
from termgate.languages.rules.romance import (
    IBERIAN_LENIENT_GRAMMAR,
    LATIN_STEM_SHIFTS,
    SPluralRules,
    build_adjective_grammar,
    build_romance_grammar,
)
from termgate.languages.word_lists import parse_word_set


class Portuguese(SPluralRules):
    grammar = build_romance_grammar(
        Paradigm("- s", root="..[aeiouéóã]"),
        Paradigm("- es", root="..[rzs]"),
        Paradigm("ão ões ães", root=".."),
        Paradigm("l is", root="..[aeou]"),
        Paradigm("m ns"),
        Paradigm("o a os as", root=LONG_ROOT),
    )
    lenient_grammar = IBERIAN_LENIENT_GRAMMAR
    action_noun_grammar = build_action_noun_grammar(
        "a i - + ção ções",
        "ão ões são sões agem agens",
        "a i + mento mentos",
        "ança anças",
        shifts=f"u$>uz ei$>eit {LATIN_STEM_SHIFTS}",
    )
    derivation_grammar = build_adjective_grammar("ico ica icos icas ual uais ivo iva ivos ivas", "al ais")
    ending_pattern = "[aeiouáéíóã]{0,3}(?:[mrs]|d[ao]s?|r[áã])?"
    reflexive_pattern = build_pronoun_pattern("se") + r"|-se\b"
    infinitive_pattern = "[aei]r"
    definite_articles = parse_word_set("o a os as")
    linking_words = parse_word_set("de do da dos das um uma")
    term_links = parse_word_set("de do da")
    noun_markers = parse_word_set("um uma do da dos das no na")
    or_conjunction = " ou "
    conjunctions = frozenset({"e", "ou"})
    meaning_prefixes = {"non": r"não(?: (?=\w+(?:iv[aeio]|ic[aio]|al[ei]?|ble|vel|bil[ei])s?\b))?", "over": "sobre"}
    meaning_cues = {"non": r"não|sem\b", "negation": r"não|sem\b|nenhum|nunca|i[mn]"}
