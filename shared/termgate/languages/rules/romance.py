"""Rules that the Romance languages share, and Galician."""

from typing import override

from termgate.languages.grammar import (
    LONG_ROOT,
    InflectionGrammar,
    Paradigm,
    parse_stem_alternations,
    parse_substitutions,
)
from termgate.languages.rules.base import LanguageRules, Lexicon

LOANWORD_PARADIGM = Paradigm("- s", root="...[bcdfgkmnpt]")
"""An English noun keeps its own plural: snapshots, tokens."""
LATIN_STEM_SHIFTS = "^edi$>edit x$>ct mis+$>mit miss$>met pres+$>prim"
"""Stem changes for nouns derived from a Latin participle: conexión, permissão."""
IBERIAN_LENIENT_GRAMMAR = InflectionGrammar(
    (
        Paradigm(
            "ar er ir a e o ó an en am em as es ou eu iu ió ído ída ídos ídas amos emos imos ando iendo endo indo",
            root="...|us",
        ),
        Paradigm("ar er ir + á án ás ão ía ían ia se em", root="...|us"),
        Paradigm("ad id + o a os as", root="...|us"),
        LOANWORD_PARADIGM,
        Paradigm("aron ieron aram eram iram aba aban ava"),
        Paradigm("ar er ir a e an en ad ed id ándo iéndo + me te se nos os lo la los las le les", "ar er ir"),
    ),
    shifts=parse_substitutions("qu$>c gu$>g zc$>c c$>z ç$>c j$>g uy$>u ue(?=[^aeiou]+$)>o ie(?=[^aeiou]+$)>e"),
    stems=parse_stem_alternations(
        "abr>abiert,abert cubr>cubiert cobr>cobert scrib>scrit screv>scrit pon>puest,pong ten>teng olv>uelt"
        " eleg>elij,elig correg>corrij,corrig segu>sigu ped>pid ger>gir,gier ser>sir pet>pit imprim>impres"
    ),
)


def build_romance_grammar(*paradigms: Paradigm, irregular: str = "") -> InflectionGrammar:
    return InflectionGrammar(paradigms, irregular=parse_substitutions(irregular), declines_names=False)


def build_adjective_grammar(adjectives: str, after_i: str) -> InflectionGrammar:
    """Build a derivation grammar. `after_i` endings require a root in -i, so that general does not match generar."""
    return InflectionGrammar((Paradigm(adjectives, "-", LONG_ROOT), Paradigm(after_i, "-", "....i")))


class SPluralRules(LanguageRules):
    """A language whose nouns and adjectives form the plural with -s."""

    has_noun_cases = False
    has_es_plural = True
    """Whether the plural ending after a consonant is -es."""

    @override
    def lemmatize_noun_phrase(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """Singularize the noun and its adjectives, up to the first preposition."""
        singulars = list(words)
        for index, word in enumerate(words):
            if word in self.particles or "'" in word or not word.endswith(("s", "x")):
                break
            singulars[index] = self.singularize_word(word, lexicon, is_plural=is_plural)
            if singulars[0] == words[0]:
                break
        return singulars

    def singularize_word(self, word: str, lexicon: Lexicon, *, is_plural: bool) -> str:
        """Return the singular of `word`. Unlike the lemma, it keeps the gender."""
        lemma = lexicon.lemmatize_preserving_case(word, is_plural=is_plural)
        is_singular = lemma == word or (self.has_es_plural and lemma + "es" == word)
        return word[:-1] if not is_singular and lexicon.has_dictionary_entry(word[:-1].lower()) else lemma


class Galician(SPluralRules):
    infinitive_pattern = "[aei]r"


RULES_BY_CODE: dict[str, LanguageRules] = {"gl": Galician(), "ast": SPluralRules()}
