"""Dutch and Afrikaans."""

from termgate.languages.grammar import (
    LONG_ROOT,
    InflectionGrammar,
    Paradigm,
    build_action_noun_grammar,
    parse_prefixes,
    parse_stem_alternations,
    parse_substitutions,
)
from termgate.languages.rules.base import LanguageRules, build_pronoun_pattern
from termgate.languages.word_lists import parse_word_set


class Dutch(LanguageRules):
    grammar = InflectionGrammar(
        (Paradigm("- s en"), Paradigm("e", "-"), Paradigm("n", "-", "..e"), Paradigm("heid heden")),
        shifts=parse_substitutions(r"([^aeiou])\1$>\1 (?<=[^aeiou])([aeou])([^aeiou])$>\1\1\2 z$>s v$>f"),
        max_ending_length=5,
        compounds=True,
    )
    lenient_grammar = InflectionGrammar(
        (Paradigm("- en t d de te den ten"), Paradigm("n t", root="aa"), Paradigm("um a")),
        parse_substitutions(r"([aeou])\1(?=[^aeiou]$)>\1 ([^aeiou])\1$>\1 f$>v s$>z ij(?=[^aeiou]$)>e"),
        parse_prefixes("ge"),
        stems=parse_stem_alternations(
            "bied>bod bind>bond berg>borg brek>brok breng>brach dwing>dwong hef>hev kiez>koz liez>lor nem>nom"
            " schuiv>schov slaa>slag,sla sluit>slot sprek>sprok trek>trok vel>vol vind>vond werp>worp zend>zond"
            " zoek>zoch"
        ),
        irregular=parse_substitutions("leden>lid"),
    )
    action_noun_grammar = build_action_noun_grammar(
        "ing ingen atie aties", "eren eer eert eerd", shifts=r"([^aeiou])\1$>\1"
    )
    derivation_grammar = InflectionGrammar(
        (
            Paradigm("isch ische", "iek ie", "...."),
            Paradigm("eren eer eert eerd eerde ering", "- aat aar", LONG_ROOT),
        ),
        prefixes=parse_prefixes("ge"),
    )
    ending_pattern = "(?:[dt]|e?nd|t?je|eer[dt]?)?(?:e?n|e|s|u[ms])?"
    derivational_suffix_pattern = "ing(?!ang|ave)|e?lijk|isch|schap|heid|hed|ig|atie|iteit|eer|eren|ers?$|ens$"
    linking_element_pattern = "e?[ns]|er?"
    reflexive_pattern = build_pronoun_pattern("zich")
    separable_particles = parse_word_set(
        "aan achter af bij door goed in mee na neer om op over samen terug toe uit vast voor vrij weg"
    )
    definite_articles = parse_word_set("de het")
    linking_words = parse_word_set("van")
    noun_markers = parse_word_set("een")
    has_noun_cases = False
    head_position = "last"
    is_verb_final = True
    has_bare_root_verbs = True
    special_capital = ("ij", "IJ")
    apostrophe_plural_pattern = r"(?<=\w[aeiouy])['’]s\b"
    conjunctions = frozenset({"en", "of"})
    meaning_prefixes = {
        "non": "niet",
        "anti": "tegen",
        "over": "over",
        "under": "onder",
        "before": "voor",
        "other": "bij(?=werking)|neven|half",
    }
    meaning_cues = {"non": "geen|zonder", "negation": "geen|zonder|niet|nooit|on"}


class Afrikaans(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=5, compounds=True)


RULES_BY_CODE: dict[str, LanguageRules] = {"nl": Dutch(), "af": Afrikaans()}
