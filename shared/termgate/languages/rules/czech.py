"""Czech and Slovak."""

from termgate.languages.grammar import InflectionGrammar, build_action_noun_grammar
from termgate.languages.rules.base import LanguageRules, build_pronoun_pattern
from termgate.languages.rules.slavic import SLAVIC_LENIENT_GRAMMAR, WEST_SLAVIC_ENDING_PATTERN, SlavicRules


class Czech(SlavicRules):
    grammar = InflectionGrammar(max_ending_length=5)
    lenient_grammar = SLAVIC_LENIENT_GRAMMAR
    action_noun_grammar = build_action_noun_grammar("ac áci + e i í a u ou")
    ending_pattern = WEST_SLAVIC_ENDING_PATTERN
    reflexive_pattern = build_pronoun_pattern("se|si|се|си")
    infinitive_pattern = "[aeiěoý]t|nout"
    oblique_pattern = "[ůy]|(?<!^men)u|ech|ách|ami"
    adjective_endings = {"ý": ("á", "é"), "ní": ("ní", "ní"), "cí": ("cí", "cí")}
    has_perfective_prefixes = True
    conjunctions = frozenset({"a", "nebo", "alebo"})


class Slovak(Czech):
    reflexive_pattern = build_pronoun_pattern("sa|si")
    infinitive_pattern = "(?<!s)ť"
    oblique_pattern = "y|(?<!^men)u|ov|och|ách|ami"
    adjective_endings = {"ý": ("á", "é"), "ny": ("na", "ne")}


RULES_BY_CODE: dict[str, LanguageRules] = {"cs": Czech(), "sk": Slovak()}
