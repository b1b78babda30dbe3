"""Ukrainian."""

from typing import override

from termgate.languages.grammar import InflectionGrammar, Paradigm, build_action_noun_grammar, parse_substitutions
from termgate.languages.rules.slavic import EAST_SLAVIC_ENDING_PATTERN, SlavicRules, strip_stress_marks


class Ukrainian(SlavicRules):
    grammar = InflectionGrammar(
        (
            Paradigm(
                "- а я о е ь й и і ї у ю ом ем єм ою ею єю ам ям ами ями ах ях ів їв ей ові еві", "- а я о е ь й и і"
            ),
            Paradigm("ь ня ні ню ням нями нях", "ня", "...н"),
            Paradigm("я і ю ем ів ям ями ях", "ь", "^[^аеиоуіюя]{2}"),
            Paradigm("ий ій а я е є і ого ього ому ьому им ім ої ьої у ю ою их іх ими іми"),
        ),
        shifts=(
            (r"(?<=[^аеиоуіюя])([кцн])$", r"о\1"),
            ("([кцн])$", r"е\1ь"),
            ("(?<=^.)н$", "ен"),
            ("[ое](.{1,2})$", r"і\1"),
            ("ц$", "к"),
        ),
        max_ending_length=5,
    )
    lenient_grammar = InflectionGrammar(
        (
            Paradigm("ува у + ти й йте ю є єть ють ємо єте в ла ло ли но + - ся сь"),
            Paradigm("а я и і + ти й йте ть є єть ють мо те в ла ло ли + - ся сь"),
            Paradigm("ован ан ен + о ий а е і ого ому их ої у"),
        ),
        shifts=parse_substitutions("щ$>ст дж$>д ж$>з ж$>г ч$>т ш$>с (?<=[бвмпф])л$> [еи](?=[рл]$)>"),
    )
    action_noun_grammar = build_action_noun_grammar("енн анн уванн + я і ю ям", "ень ань увань", "к + а и у ою")
    ending_pattern = EAST_SLAVIC_ENDING_PATTERN
    reflexive_pattern = r"(?:(?<=т[ьи])|(?<=[тй]е))с[яь]\b"
    infinitive_pattern = "ти|тися"
    oblique_pattern = "у|(?<!мен)ю|ом|ою|ею|ами|ями|ах|ях|ів|ої"
    adjective_endings = {"ий": ("а", "е"), "ній": ("ня", "нє")}
    has_perfective_prefixes = True
    conjunctions = frozenset({"і", "й", "та", "або"})
    meaning_prefixes = {"non": "не", "anti": "проти", "over": "гіпер", "under": "гіпо"}
    meaning_cues = {"non": "без"}

    @override
    def normalize_variants(self, text: str, language: str) -> str:
        return strip_stress_marks(text)
