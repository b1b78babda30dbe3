"""Italian."""

import re
from typing import override

from termgate.languages.grammar import (
    LONG_ROOT,
    InflectionGrammar,
    Paradigm,
    build_action_noun_grammar,
    parse_stem_alternations,
    parse_substitutions,
)
from termgate.languages.rules.base import LanguageRules, Lexicon
from termgate.languages.rules.romance import LOANWORD_PARADIGM, build_adjective_grammar, build_romance_grammar
from termgate.languages.word_lists import parse_word_set


class Italian(LanguageRules):
    grammar = build_romance_grammar(
        Paradigm("o i"),
        Paradigm("a e"),
        Paradigm("e i"),
        Paradigm("ma mi", root=".."),
        Paradigm("io i"),
        Paradigm("o a hi he", root="..[cg]"),
        Paradigm("o a i e", root=LONG_ROOT),
    )
    lenient_grammar = InflectionGrammar(
        (
            Paradigm(
                "are ere ire a i ano ono ando endo isci isce ate ete ite iamo erà irà eremo iremo eranno iranno"
                " ante anti ente enti",
                root="...|us",
            ),
            Paradigm("at it ut + o a i e", root="...|us"),
            Paradigm("ar er ir a i ate ete ite isci ando endo + mi ti si ci vi lo la li le ne", "are ere ire"),
            LOANWORD_PARADIGM,
            Paradigm("rre ci ce cono cendo", root="du"),
            Paradigm("o a i e", root="(?:[st][st]|[aeiounr]s|[lnr]t)"),
        ),
        shifts=parse_substitutions("(?<=[cg])h$> dott$>du"),
        stems=parse_stem_alternations(
            "muov>moss mett>mess scegli>scelt,scelg chied>chiest chiud>chius clud>clus vid>vis pend>pes prend>pres"
            " scriv>scritt legg>lett giung>giunt solv>solt apr>apert spond>spost scond>scost romp>rott regg>rett"
            " tegg>tett ten>tien,teng"
        ),
        irregular=parse_substitutions("ricerca>cerc ricerche>cerc"),
    )
    action_noun_grammar = build_action_noun_grammar("a i - + zione zioni", "ione ioni", "a i + mento menti")
    derivation_grammar = build_adjective_grammar("ico ica ici iche uale uali ivo iva ivi ive", "ale ali")
    ending_pattern = "[aeio]{0,2}(?:s|[nm]o|t[aeio]|r[eà]|rl[aeio])?"
    reflexive_pattern = r"(?<=\w[aei]r)si\b"
    infinitive_pattern = "[aei]re"
    definite_articles = parse_word_set("il lo la gli le")
    linking_words = parse_word_set("di del dello della dei degli delle dell d i l a al alla ai alle un una '")
    term_links = parse_word_set("di del della dell' d'")
    noun_markers = parse_word_set("i l un una del della dei delle")
    has_noun_cases = False
    cites_imperatives = True
    head_position = "first"
    reflexive_replacement = "e"
    conjunctions = frozenset({"e", "ed", "o"})
    meaning_prefixes = {
        "non": r"non (?=\w+(?:iv[aeio]|ic[aio]|al[ei]?|ble|vel|bil[ei])s?\b)",
        "over": "sovra|iper",
        "under": "sotto|ipo",
    }
    meaning_cues = {"non": "senza", "negation": "non|senza|nessun|mai|i[mn]"}

    @override
    def is_citation_form(self, text: str, term: str, singular_count: int) -> bool:
        """A loanword is invariable: file is not the plural of fila."""
        return singular_count > 0 or text.split()[0].lower() in term.lower().split()

    @override
    def lemmatize_modified_noun(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """An adjective that shares its noun's plural ending shares its singular ending too."""
        head, adjective, *rest = super().lemmatize_modified_noun(words, lexicon, is_plural=is_plural)
        if head != words[0] and len(adjective) > 4 and adjective[-1] == words[0][-1]:
            adjective = lexicon.lemmatize_preserving_case(adjective)
            adjective = re.sub("o$", "a", adjective) if head[-1] == "a" else adjective
        return [head, adjective, *rest]
