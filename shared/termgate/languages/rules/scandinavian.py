"""Swedish, Danish, Norwegian and Icelandic."""

from termgate.languages.grammar import InflectionGrammar, Paradigm, build_action_noun_grammar, parse_substitutions
from termgate.languages.rules.base import LanguageRules, build_pronoun_pattern


class Icelandic(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=5, compounds=True)
    reflexive_pattern = build_pronoun_pattern("sig|seg")


class Scandinavian(Icelandic):
    lenient_grammar = InflectionGrammar(
        (Paradigm("a e er ar r t te ts d de da ta at ad ade et ede es as"),),
        parse_substitutions(r"(?<=[^aeiouyåäöæø])([lnr])$>e\1"),
    )
    action_noun_grammar = build_action_noun_grammar("ning ing + - en ar er arna erne ene")
    ending_pattern = "[mnrt]?(?:er)?(?:[aeoi]r?)?(?:n[ae]?|t|d[ae]?|t[ae]|nde)?s?"
    derivational_suffix_pattern = "n?ing|e?lig|isk|ska[pb]|he[dt]|else|are|ion|ation|er[ae]"
    head_position = "last"
    has_bare_root_verbs = True
    conjunctions = frozenset({"och", "og", "eller"})
    meaning_prefixes = {
        "non": "icke|ikke",
        "anti": "mo[dt]",
        "over": "[oö]ver",
        "under": "under",
        "other": "fel|fe[ij]l|bi(?=verk|virk)",
    }
    meaning_cues = {"non": r"inte|ikke|ej\b|u[dt][ae]n"}


class Swedish(Scandinavian):
    infinitive_pattern = "a"
    has_variable_accents = False


class DanoNorwegian(Scandinavian):
    infinitive_pattern = "e"


RULES_BY_CODE: dict[str, LanguageRules] = {
    "sv": Swedish(),
    "da": DanoNorwegian(),
    "nb": DanoNorwegian(),
    "no": DanoNorwegian(),
    "nn": Scandinavian(),
    "is": Icelandic(),
}
