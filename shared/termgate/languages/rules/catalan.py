"""Catalan."""

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_substitutions
from termgate.languages.rules.base import build_pronoun_pattern
from termgate.languages.rules.romance import SPluralRules


class Catalan(SPluralRules):
    lenient_grammar = InflectionGrammar(
        (Paradigm("ar ir re a eu en i in at ada ats ades it ida its ides ant arà aran eix eixen iu es ció cions"),),
        parse_substitutions("qu$>c gu$>g"),
    )
    ending_pattern = "[aeiou]?(?:[nt]?s|[mnrtu]|[dv][ae]s?|[nr]t|r[eà]m?)?"
    reflexive_pattern = build_pronoun_pattern("se") + r"|-se\b"
    infinitive_pattern = "[aei]r"
