"""Polish."""

import re
from typing import override

from termgate.languages.grammar import LONG_ROOT, InflectionGrammar, Paradigm, build_action_noun_grammar
from termgate.languages.rules.base import Lexicon, build_pronoun_pattern
from termgate.languages.rules.slavic import SLAVIC_LENIENT_GRAMMAR, WEST_SLAVIC_ENDING_PATTERN, SlavicRules

_VERB_ENDINGS = "ć j ją jąc nie nia niu niem ny na ne no nych nego nej ł ła ło"
_PARTICIPLE = re.compile("(.{3,}ąc)(?:[aeąy]|ej|ego|emu|ymi?|ych)")


class Polish(SlavicRules):
    grammar = InflectionGrammar(max_ending_length=5)
    lenient_grammar = SLAVIC_LENIENT_GRAMMAR
    action_noun_grammar = build_action_noun_grammar(
        "cj acj j + a i ę ą e", "ni + ęcie ęcia ęciu", "ęcie ęcia", shifts="y$>yt"
    )
    derivation_grammar = InflectionGrammar(
        (
            Paradigm("acyjn yjn iczn yczn aln + y a e ego ej ych ym ymi ą", "- at", LONG_ROOT),
            # The imperfective of a verb: usuwać of usuń.
            Paradigm(f"ywa iwa + {_VERB_ENDINGS}", "-"),
            Paradigm(f"wa + {_VERB_ENDINGS}", "ń ną j ć", "..[uy]"),
        )
    )
    ending_pattern = WEST_SLAVIC_ENDING_PATTERN
    reflexive_pattern = build_pronoun_pattern("się|sobie")
    infinitive_pattern = "(?<!oś)ć"
    oblique_pattern = "ą|ości|(?<!^men)u|ów|ami|ach|(?<=[jl])i|(?<=ni)(?:a|em)"
    adjective_endings = {"ki": ("ka", "kie"), "gi": ("ga", "gie"), "y": ("a", "e")}
    has_perfective_prefixes = True
    has_postposed_adjectives = True
    conjunctions = frozenset({"i", "oraz", "lub", "albo"})
    meaning_prefixes = {"non": "nie", "anti": "przeciw|anty", "over": "nad", "under": "niedo"}
    meaning_cues = {"non": "bez"}

    @override
    def lemmatize_adjective(self, word: str, lexicon: Lexicon) -> str:
        return participle[1] + "y" if (participle := _PARTICIPLE.fullmatch(word)) else lexicon.get_lemma(word)
