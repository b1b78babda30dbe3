"""Romanian."""

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_substitutions
from termgate.languages.rules.base import LanguageRules, build_pronoun_pattern


class Romanian(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=5)
    lenient_grammar = InflectionGrammar(
        (
            Paradigm("- ă e i a ea ul ului ei ii ile ele ilor elor uri urile urilor"),
            Paradigm("ați eți iți ează ește at ată ate it ită ite are area ări ările"),
        ),
        parse_substitutions("ț$>t ș$>s z$>d oa>o ă(?=[^aeiou]+$)>a"),
    )
    ending_pattern = "[ch]?(?:[aăeiu]r|[aiu]t|[ăe][zț]|[ei]?az|i?s)?[aăeiu]{0,3}(?:l|le|lui|lor|[țţ]i|m|nd|[șş]te)?"
    reflexive_pattern = build_pronoun_pattern("a se|se|a-și")
    head_position = "first"
