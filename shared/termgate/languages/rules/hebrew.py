"""Hebrew. The lenient grammar restores the vav that a noun can lose in the plural: קובץ, קבצים."""

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_prefixes, parse_substitutions
from termgate.languages.rules.semitic import SemiticRules


class Hebrew(SemiticRules):
    grammar = InflectionGrammar(
        (Paradigm("ים ות י ו ית יו יה יך ך", "-"), Paradigm("ה ת ות", root="..")),
        shifts=parse_substitutions("מ$>ם נ$>ן צ$>ץ פ$>ף כ$>ך"),
        prefixes=parse_prefixes("- ו + - ש + - ה ב ל מ כ מה"),
        article="ה",
    )
    lenient_grammar = InflectionGrammar(
        (Paradigm("ים י"),),
        parse_substitutions(r"^(.)(.)צ$>\1ו\2ץ ^(.)(..)$>\1ו\2"),
        parse_prefixes("- ו + - ש + - ה ב ל מ כ מה"),
    )
    ending_pattern = "[אוי]{0,3}(?:ת?(?:[הויךםן]|כם|נו|יה)?)"
    has_noun_cases = False
    head_position = "first"
