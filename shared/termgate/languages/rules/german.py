"""German, Swiss German and Luxembourgish."""

import re
from typing import override

from termgate.languages.grammar import (
    LONG_ROOT,
    InflectionGrammar,
    Paradigm,
    build_action_noun_grammar,
    parse_prefixes,
    parse_stem_alternations,
)
from termgate.languages.rules.base import LanguageRules, Lexicon, build_pronoun_pattern
from termgate.languages.word_lists import parse_word_set

_ADJECTIVE_ENDINGS = "- e en er es em"
_GENDER_MARKERS = {
    "er": parse_word_set("den einen diesen keinen"),
    "e": parse_word_set("die eine diese keine zur"),
    "es": parse_word_set("das dieses"),
}
"""Keyed by the adjective ending before a noun of that gender."""


class SwissGerman(LanguageRules):
    has_capitalized_nouns = True
    adjective_ending_pattern = "(?<=.bar|lich|isch|.los)e[mnrs]?$"


class Luxembourgish(SwissGerman):
    head_position = "last"


class German(SwissGerman):
    grammar = InflectionGrammar(
        (
            Paradigm("e en es s ern", "-"),
            Paradigm("n", "-", "..(?:e|el|er)"),
            Paradigm("er", "-", "[äöü].{1,3}|ild|eld|ind|lid|ied|ich[t]?|ig|isch|al|iv|os|bar"),
            Paradigm("e en er es em", root="...."),
            Paradigm("-", "e en", LONG_ROOT),
            Paradigm("se sen ses nen", "-", "nis|us|in"),
            Paradigm("en a", "um us a", "....|dat"),
        ),
        shifts=(("ä([^äöü]*)$", r"a\1"), ("ö([^äöü]*)$", r"o\1"), ("ü([^äöü]*)$", r"u\1")),
        compounds=True,
    )
    lenient_grammar = InflectionGrammar(
        (
            Paradigm("en e t et te ten st est"),
            Paradigm("n t te ten", root="..e[lr]"),
            Paradigm("t et + e en er es em"),
            Paradigm("um en", root="....|dat"),
            Paradigm(_ADJECTIVE_ENDINGS.removeprefix("- "), root="^(?:eng|alt|neu|rot|roh|tot|arm|gut)"),
        ),
        prefixes=parse_prefixes("ge"),
        stems=parse_stem_alternations(
            "bieg>bog biet>bot bind>bund bitt>bet bleib>blieb brech>broch,brich bring>brach denk>dach fahr>fuhr"
            " fang>fing fehl>fohl,fiehl find>fund,fand flieg>flog fließ>floss geb>gib,gab geh>gang,ging greif>griff"
            " halt>hielt helf>holf,hilf kenn>kann komm>kam lad>lud lass>ließ leih>lieh les>lies lieg>leg lier>lor"
            " meid>mied mess>miss nehm>nomm,nimm,nahm nenn>nann scheid>schied schein>schien schieb>schob"
            " schließ>schloss schneid>schnitt schreib>schrieb schreit>schritt seh>sieh send>sand"
            " sprech>sproch,sprich spring>sprung steh>stand steig>stieg streich>strich treff>troff,triff treib>trieb"
            " tret>tritt weis>wies wend>wand werb>worb,wirb werf>worf,wirf heb>hob berg>borg,birg gleich>glich"
            " gess>giss winn>wonn ginn>gonn zieh>zog zwing>zwung"
        ),
    )
    action_noun_grammar = build_action_noun_grammar("ung ungen ation ationen", "ier + e en t te ten ung ungen")
    derivation_grammar = InflectionGrammar(
        (
            Paradigm(f"isch lich + {_ADJECTIVE_ENDINGS}", "-", LONG_ROOT),
            Paradigm(f"isch + {_ADJECTIVE_ENDINGS}", "ik ie", "...."),
            Paradigm("ier isier + e en t te ten ter tes ung ungen", "- ar at", LONG_ROOT),
        )
    )
    ending_pattern = "(?:e?t|e?nd|in|s)?(?:e[mnrs]?|e?st|r?n|n?s|nen|[ao]s?|um)?"
    derivational_suffix_pattern = "ung|lich(?!t)|isch|schaft|heit|keit|nis|ig|ion|at[io]|ität|ist|ell|iv"
    linking_element_pattern = "e?[ns]|er?|ens"
    reflexive_pattern = build_pronoun_pattern("sich")
    separable_particles = parse_word_set(
        "ab an auf aus bei bereit dar durch ein fehl fern fest fort frei her heraus herunter hin hinzu hoch los mit"
        " nach neu runter sicher statt stumm teil um vor weg weiter wieder wiederher zu zurück zusammen"
    )
    infinitive_pattern = "^[a-zäöü].*[erl]n"
    definite_articles = parse_word_set("der die das")
    linking_words = parse_word_set("des dem den von vom zu zum zur")
    noun_markers = parse_word_set("den dem des ein eine einen einem einer eines zum zur im vom")
    or_conjunction = " oder "
    head_position = "last"
    is_verb_final = True
    agent_noun_pattern = "[A-Z][^äöü]+[^dt]er"
    retained_final_vowels = "aiouy"
    non_noun_pattern = "[a-zäöü].*"
    conjunctions = frozenset({"und", "oder", "bzw"})
    meaning_prefixes = {
        "non": r"nicht(?: (?=\w+(?:iv|isch)\w{0,2}\b))?",
        "anti": "gegen",
        "over": "über(?!prüf)",
        "under": "unter|minder",
        "before": "vor",
        "after": "nach",
        "other": "fehl|neben|halb|schein",
    }
    meaning_cues = {"non": "kein|ohne|nicht", "negation": "kein|ohne|nicht|nie|un", "over": "zu ", "under": "zu "}

    @override
    def is_citation_form(self, text: str, term: str, singular_count: int) -> bool:
        """Singulars have few endings, so a repeated ending is part of the word: Informationen."""
        return singular_count > 1 and " " not in text and not text.endswith("s")

    @override
    def normalize_plural(self, words: list[str], lexicon: Lexicon) -> list[str]:
        """Remove the dative -n: Verzeichnissen."""
        word, lemma = words[-1], lexicon.lemmatize_preserving_case(words[-1])
        is_dative = word.endswith("n") and lemma not in (word, word[:-1]) and lexicon.has_dictionary_entry(word[:-1])
        return [word[:-1]] if is_dative and len(words) == 1 else words

    @override
    def lemmatize_modified_noun(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """Give the adjectives the endings that they have without an article."""
        index = next((index for index, word in enumerate(words) if not word.islower()), len(words))
        roots = [re.sub("e[mnrs]?$", "", word) for word in words[:index]]
        if index == len(words) or any(root == word for root, word in zip(roots, words, strict=False)):
            return words
        noun = lexicon.lemmatize_preserving_case(words[index], is_plural=is_plural)
        preceding_counts = lexicon.count_preceding_words(noun)
        votes = {ending: sum(preceding_counts[word] for word in markers) for ending, markers in _GENDER_MARKERS.items()}
        ending = "e" if noun.endswith(("ung", "eit", "ion", "tät")) else max(votes, key=votes.__getitem__)
        is_known = ending == "e" or votes[ending]
        return [*(root + ending for root in roots), noun, *words[index + 1 :]] if is_known else words


RULES_BY_CODE: dict[str, LanguageRules] = {"de": German(), "gsw": SwissGerman(), "lb": Luxembourgish()}
