"""French."""

from typing import override

from termgate.languages.grammar import (
    InflectionGrammar,
    Paradigm,
    build_action_noun_grammar,
    parse_stem_alternations,
    parse_substitutions,
)
from termgate.languages.rules.base import Lexicon, build_pronoun_pattern
from termgate.languages.rules.romance import SPluralRules, build_adjective_grammar, build_romance_grammar
from termgate.languages.word_lists import parse_word_set


class French(SPluralRules):
    grammar = build_romance_grammar(
        Paradigm("- s", root="..[^s]"),
        Paradigm("- x", root="[ae]u|ou"),
        Paradigm("al ale ales aux ail"),
        Paradigm("- e s es", root="....[^e]"),
        Paradigm("f fs ve ves", root="..i"),
        Paradigm("x se ses", root="..eu"),
        Paradigm("- s le les ne nes", root="..(?:el|en|on)"),
        Paradigm("er ers ère ères", root="..i"),
        irregular="yeux>oeil",
    )
    lenient_grammar = InflectionGrammar(
        (
            Paradigm("er ir re e es ez ent ons eons é ée és ées ant eant ait aient i ie is ies it issez issent issant"),
            Paradigm("er ir r + a ont ez ons ait aient"),
            Paradigm("u ue us ues"),
            Paradigm("t s dra dront", root="[tv]ien"),
            Paradigm("oir ra ront rez", root="cev"),
            Paradigm("eau eaux el elle elles"),
            Paradigm("re t te ts tes s se ses sez sent sons sant vez vent", root="..(?:ui|ri|di|li)"),
            Paradigm("tre tez tent tons tant tra -", root="met"),
            Paradigm("ndre nt nte nts ntes gnez gnent", root="[aeo]i"),
        ),
        parse_substitutions("è(?=.$)>e ç$>c (?<=[oua])i$>y (?<=e)([lt])\\1$>\\1 (?<=o)([mn])\\1$>\\1 iqu$>ic"),
        stems=parse_stem_alternations(
            "met>mis prend>pris,pren,prenn cev>çoiv,çoi ten>tien,tienn ven>vien,vienn ouvr>ouvert"
        ),
        irregular=parse_substitutions("mis>met mise>met mises>met pris>prend prise>prend reçu>recev ouvert>ouvr"),
    )
    action_noun_grammar = build_action_noun_grammar(
        "at it ct cat - + ion ions", "ement issement age eture ature + - s", shifts="qu$>c u$>ui ess$>im x$>ct"
    )
    derivation_grammar = build_adjective_grammar(
        "ique iques uel uels uelle uelles", "al ale ales aux el els elle elles"
    )
    ending_pattern = "[eéiu]{0,2}(?:[rstxz]|nt)?|v?ons|ant|els?"
    reflexive_pattern = build_pronoun_pattern("se") + r"|\b[Ss]['’](?=\w)"
    infinitive_pattern = "[ei]r|[dt]re"
    definite_articles = parse_word_set("le la les")
    linking_words = parse_word_set("de du des d l à au aux un une '")
    term_links = parse_word_set("de du la d' l' à")
    noun_markers = parse_word_set("l un une des du au aux ce cette")
    or_conjunction = " ou "
    has_es_plural = False
    conjunctions = frozenset({"et", "ou"})
    meaning_prefixes = {"non": "non ", "over": "sur", "under": "sous"}
    meaning_cues = {"non": "pas|sans", "negation": "n[e'’o]|pas|sans|aucun|i[mn]|échec", "over": "trop|exc"}

    @override
    def to_masculine(self, adjective: str, lexicon: Lexicon) -> str:
        return adjective[:-1] if adjective.endswith("ée") else super().to_masculine(adjective, lexicon)
