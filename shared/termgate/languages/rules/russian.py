"""Russian."""

from typing import override

from termgate.languages.grammar import (
    LONG_ROOT,
    InflectionGrammar,
    Paradigm,
    build_action_noun_grammar,
    parse_substitutions,
)
from termgate.languages.rules.base import LanguageRules
from termgate.languages.rules.slavic import EAST_SLAVIC_ENDING_PATTERN, strip_stress_marks

_HARD_ADJECTIVE_ENDINGS = "- а о ы ый ая ое ые ого ому ым ом ой ую ых ыми"
_ADJECTIVE_ENDINGS = f"{_HARD_ADJECTIVE_ENDINGS} ий ие им их ими"
_CASE_ENDINGS = "е я ю ем и й ям ями ях"
_CONSONANT_MUTATIONS = "щ$>ст щ$>т жд$>д ж$>д ж$>з ч$>т ш$>с (?<=[бвмпф])л$>"
"""A verb's last consonant changes in some of its forms: переместить, перемещён."""


class Russian(LanguageRules):
    grammar = InflectionGrammar(
        (
            Paradigm("- а ы и у е ом ем ам ами ах ов ев ей", "- ы и"),
            Paradigm("- а ы и у е ой ей ам ами ах", "а ы и"),
            Paradigm("- о е а у ом ем ам ами ах", "о е"),
            Paradigm("ь й я и ю е ем ей ью ям ями ях ев", "ь й я е и"),
            Paradigm(
                "а я у ю е ом ем и ы ей ов ам ям ами ями ах ях", "- ь", "^[^аеиоуыэюя]ь?[^аеиоуыэюя]"
            ),  # день, дней
            Paradigm("ый ий ой ая яя ое ее ые ие ого его ому ему ым им ом ем ую юю ых их ыми ими ей"),
        ),
        shifts=parse_substitutions(
            r"(?<=[^аеиоуыэюяь])([кцнлбвт])$>о\1 (?<=[^аеиоуыэюя])ь?([кцнлмдв])$>е\1 [ое]([кцнл])$>\1"
            r" (?<=[аоеуя])е([кц])$>й\1"
        ),
        irregular=parse_substitutions("мени>мя менем>мя мена>мя имен>имя люди>человек людей>человек"),
        max_ending_length=5,
    )
    lenient_grammar = InflectionGrammar(
        (
            Paradigm("ова у ирова иру + ть й йте я ю ет ют ем ете ешь л ла ло ли + - ся сь"),
            Paradigm("а я и е + ть й йте те ет ют ем м ете л ла ло ли + - ся сь"),
            Paradigm("ят ит ет + - ся"),
            Paradigm("ть ю ешь ет ем ете ют й йте л ла ло ли + - ся сь", root="..[ая]"),
            Paradigm("ать му мет мем мете мут ми мите", root="..ж"),
            Paradigm("ат атся", root="..[жчшщ]"),
            Paradigm("ь и ей ью ям ями ях", root="^.."),
            Paradigm("и ите ьте ь ти ет ут ем ете + - ся сь"),
            Paradigm(f"ова ирова а я е + н нн + {_HARD_ADJECTIVE_ENDINGS}"),
        ),
        shifts=parse_substitutions(f"{_CONSONANT_MUTATIONS} [еи](?=[рл]$)> (?<=ве)д$>с (?<=[йи])д$>"),
    )
    action_noun_grammar = build_action_noun_grammar(
        f"ени ани овани + {_CASE_ENDINGS}",
        "к овк + а и е у ой ам ах",
        "аци + я и ю ей й",
        "ирова + ть н но",
        shifts=_CONSONANT_MUTATIONS,
    )
    derivation_grammar = InflectionGrammar(
        (
            Paradigm("аци изаци + я и ю ей й", "-", LONG_ROOT),
            Paradigm("ировк + а и е у ой", "-", LONG_ROOT),
            Paradigm(f"ическ ионн + {_ADJECTIVE_ENDINGS}", "- ис", LONG_ROOT),
            Paradigm(f"ов ев овск + {_ADJECTIVE_ENDINGS}", "-"),
            # The imperfective of a verb: встраивать of встроить, создавать of создать.
            Paradigm("ыва ива ава + ть й йте ет ют ете л ла ли ние ния нии нию + - ся", "-"),
            Paradigm(f"ыва ива ава а я + ем + {_HARD_ADJECTIVE_ENDINGS}", "-", "...."),
            Paradigm("- а е у ом и ать ает ают", "-", "..ск"),
        ),
        parse_substitutions("а$>о а(?=[^аеиоуыэюя]+$)>о авл$>ов ск$>ст"),
    )
    ending_pattern = EAST_SLAVIC_ENDING_PATTERN
    reflexive_pattern = r"(?:(?<=т[ьи])|(?<=[тй]е))с[яь]\b"
    infinitive_pattern = "(?<!с)ть|ться"
    or_conjunction = " или "
    has_perfective_prefixes = True
    conjunctions = frozenset({"и", "или"})
    meaning_prefixes = {"non": "не", "anti": "противо", "over": "сверх", "under": "недо"}
    meaning_cues = {"non": "без", "negation": "н[еи]|без"}

    @override
    def normalize_variants(self, text: str, language: str) -> str:
        return strip_stress_marks(text).replace("ё", "е").replace("Ё", "Е")
