"""Arabic, and Persian and Urdu, which share its script."""

import re
from typing import override

import regex

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_prefixes, parse_substitutions
from termgate.languages.rules.base import LanguageRules, Lexicon
from termgate.languages.rules.semitic import SemiticRules

_VOWEL_MARKS = regex.compile(r"[\u064b-\u0652\u0670\u0640]")


class Urdu(LanguageRules):
    @override
    def normalize_variants(self, text: str, language: str) -> str:
        return _VOWEL_MARKS.sub("", text)


class Persian(Urdu):
    has_noun_cases = False


class Arabic(SemiticRules, Urdu):
    grammar = InflectionGrammar(
        (
            Paradigm("- ا ات ان ين ون ه ها هم ك كم ي نا اته اتها اتك", "-"),
            Paradigm("ة ات تان تين ته تها تهم تك تكم تي تنا اته اتها اتك", "ة ات", ".."),
            Paradigm("ي ية يا يين يون"),
        ),
        prefixes=parse_prefixes("- و ف + - ال ب بال ك كال ل لل"),
        article="ال",
    )
    lenient_grammar = InflectionGrammar(
        (Paradigm("- ة ت ا ات وا ون ي ى ه ها ك"),),
        # The commonest broken plurals, and a final hamza before a suffix.
        shifts=parse_substitutions(
            r"^ا(..)اء$>\1ا ^ا(..)ا(.)$>\1\2 ^(..)و(.)$>\1\2 ^(..)ائ(.)$>\1ا\2 ^(..)ائ(.)$>\1ي\2"
            r" ^(.)وا(..)$>\1ا\2 ^(..)ا(..)$>\1\2 ^(..)ا(.)ي(.)$>\1\2ا\3 ^(..)ا(.)ي(.)$>\1\2ي\3 [ئؤ]$>ء"
            r" ^(..)ا(.)ي(.)$>\1\2و\3 ^(.)(.)و\2$>\1\2 ^ا(..)(.)ة$>\1و\2 ^(ا..)اء$>\1"
            r" ^(..)ا(.)$>\1\2ة ^(.)(.)\2$>\1\2ة ^ا(..)اء$>\1و ^(.)وا(.ي.)$>\1ا\2 ^(..)اوي(.)$>\1وا\2 (?<=^..)ء$>ا"
        ),
        prefixes=parse_prefixes("- و ف + - ال ب بال ل لل") + parse_prefixes("- و ف + - س ل + ي ت ن ا"),
    )
    action_noun_grammar = InflectionGrammar(
        (Paradigm("- ة ات ا ه ها ته تها"),),
        parse_substitutions(r"^ت(..)ي(.)$>\1\2 ^م(..)و(.)$>\1\2 ^م(...+)$>\1")
        + parse_substitutions(r"^ا(.)ت(.)ا(.)$>\1ت\2\3 ^است(..)ا(.)$>است\1\2")
        + parse_substitutions(r"^ت(..)ا(.)$>\1\2 ^[ام](.)ا(.)$>\1ي\2 ^مست(...)$>\1"),
        parse_prefixes("- و + - ال ب بال ل لل"),
    )
    ending_pattern = "[اوي]?[ةتنىاصطد]?(?:ه[ام]?|كم?|ي|نا)?"
    reflexive_pattern = "^(?:تمت?|يتم) "
    or_conjunction = " أو "
    has_noun_cases = False
    head_position = "first"
    has_bare_root_verbs = True

    @override
    def get_host_word(self, word: str, lexicon: Lexicon) -> str:
        host = super().get_host_word(word, lexicon)
        return host if host != word or lexicon.has_dictionary_entry(word) else re.sub("^[وبك]?ال|^لل", "", word)

    @override
    def contains_article(self, clitics: str) -> bool:
        return super().contains_article(clitics) or "لل" in clitics


RULES_BY_CODE: dict[str, LanguageRules] = {"ar": Arabic(), "fa": Persian(), "ur": Urdu()}
