"""Indonesian and Malay."""

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_prefixes, parse_substitutions
from termgate.languages.rules.base import LanguageRules
from termgate.languages.word_lists import parse_word_set


class Malay(LanguageRules):
    grammar = InflectionGrammar(
        (Paradigm("- kan i + - nya ku mu lah kah", "- kan", "...."), Paradigm("nya ku mu", "-")),
        prefixes=parse_prefixes("di ter ber me mem men meng") + parse_substitutions("mem>p men>t meng>k meny>s"),
        max_ending_length=6,
    )
    linking_words = parse_word_set("yang")
    has_noun_cases = False
    lemma_suffix_pattern = "(?:nya|[km]u)?"


class Indonesian(Malay):
    lenient_grammar = InflectionGrammar(
        (Paradigm("- an kan i + - nya"),),
        prefixes=parse_prefixes("pe per pem pen peng ke diper memper")
        + parse_substitutions("pem>p pen>t peng>k peny>s"),
    )
    ending_pattern = "(?:k?an|i)?(?:nya|[km]u|[lk]ah)?"
    or_conjunction = " atau "


RULES_BY_CODE: dict[str, LanguageRules] = {"id": Indonesian(), "ms": Malay()}
