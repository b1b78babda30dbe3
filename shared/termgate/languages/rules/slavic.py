"""Rules that the Slavic languages share, and the languages that need few of their own."""

import re
from collections.abc import Mapping
from typing import override

import regex

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_stem_alternations, parse_substitutions
from termgate.languages.rules.base import LanguageRules, Lexicon, build_pronoun_pattern

SLAVIC_LENIENT_GRAMMAR = InflectionGrammar(
    (
        Paradigm("- a e i o u y ą ę ě é á í ý ie em om ou ów ů ům ami ach ách ech ích owi ovi owie ové ama ima"),
        Paradigm("ej ego emu ym im ych ich ymi imi ého ému ým ých ými ího og eg ih"),
        Paradigm("ować ywać uj uje ują ując ovat ovať ujte ují ać ić yć eć aj ają ając ij nij nąć at it ět et ať iť"),
        Paradigm("owa a i y e ą ę + ł ła ło li ły łeś łaś łby łaby łoby"),
        Paradigm("uj aj + ąc + y a e ych ym ej ego"),
        Paradigm("ć j ty ta te to tych cie cia ciu", root="..y"),
        Paradigm("ć - cie my", root="..ś"),
        Paradigm("nąć ń ńcie nął nęła nęli nięty nięta nięte nięto niętych niętej niętego"),
        Paradigm("o a u em e y ę ą", root="^[^aeiouy]{2}"),
        Paradigm("te ejte ěte ete íte áte ujete ají il ila ilo ili al ala alo ali"),
        Paradigm("owan ován an án on ion en ěn + - y a e o ie ia iu ý á é í ych ym ej ego ého ých"),
    ),
    shifts=parse_substitutions(
        "ci?$>t c$>k dzi?$>d dz$>g z$>h rz$>r ř$>r ści?$>st ci?$>ć ni?$>ń si?$>ś l$>ł o(?=.$)>ó ę(?=.$)>ą sz$>s ż$>z"
        r" dź$>dz ď$>d ť$>t ň$>n š$>s ž$>z (?<=[^aeiouy])([kcnłltmvw])$>e\1 (?<=[^aeiouy])([kc])$>a\1"
        " ńc$>niec ia(?=[nr]$)>ie sy?ł$>śl"
    ),
    stems=parse_stem_alternations("br>bierz,bier,ber"),
)
WEST_SLAVIC_ENDING_PATTERN = (
    "(?:[oe][wv]|[oe]?[nň]|[aue]j[ąí]c|i?[aáěe]n|i?ę[ct]|sk|ck|ac|[oiy][wv][aá]|ań|eń|[uae]j)*"
    "[aeiouyąęěéáíýůó]{0,3}(?:[mjwvń]|ch|[gh]o|m[uiaey]|wie?|cie|t[ei]|me|[ćtť]|[lł][aioy]?|sz?)?"
)
EAST_SLAVIC_ENDING_PATTERN = (
    "(?:[оеі]в|ь?н|л?[еоая]нн?|д?женн?|л?ю|йк|[иіа]вш|ут|ь?ськ|ь?ск|[оыиую]?ва|[аяеиу]ем|[ауяю]ю?[щч]|[иа]?тим|тт|ійн)*"
    "[аеёиоуыюяійїєь]{0,3}(?:[мхв]|го|м[уио]|ві|т[еиь]|(?<=[еиуюя])т|шь?|л[аио]?)?(?:с[яь])?"
)
_FEMININE = re.compile("(?:[аяa]|сть|сь|ść|ost|sť|ce)$")
_NEUTER = re.compile(r"(?:[оеoeíę]|мя|[нт]ня|um)$")
_STRESS = regex.compile(r"(?<=\p{Cyrillic})[\u0300\u0301]")


def strip_stress_marks(text: str) -> str:
    return _STRESS.sub("", text)


class SlavicRules(LanguageRules):
    """A language whose noun phrases can be converted to the nominative."""

    adjective_endings: Mapping[str, tuple[str, str]]
    """Maps an adjective's lemma ending to its feminine and neuter endings."""
    has_postposed_adjectives = False

    @override
    def normalize_plural(self, words: list[str], lexicon: Lexicon) -> list[str]:
        return self.lemmatize_modified_noun(words, lexicon, is_plural=False) if len(words) > 1 else words

    @override
    def lemmatize_modified_noun(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """Convert the first noun and its adjectives to the nominative. A following genitive or name is unchanged."""
        lemmas = [self.lemmatize_adjective(word, lexicon) if word.islower() else word for word in words]
        endings = [next(filter(lemma.endswith, self.adjective_endings), "") for lemma in lemmas]
        if "" not in endings:
            return words
        index = endings.index("")
        if (head := lexicon.lemmatize_preserving_case(words[index], is_plural=is_plural)) == words[index]:
            return words
        gender = 1 if _NEUTER.search(head) and not head.endswith("ce") else 0 if _FEMININE.search(head) else None
        end = index + 1 + (self.has_postposed_adjectives and index + 2 == len(words) and bool(endings[-1]))
        adjectives = [
            lemma if gender is None else lemma.removesuffix(ending) + self.adjective_endings[ending][gender]
            for lemma, ending in zip(lemmas[:end], endings, strict=False)
            if ending
        ]
        return [*adjectives[:index], head, *adjectives[index:], *words[end:]]

    def lemmatize_adjective(self, word: str, lexicon: Lexicon) -> str:
        """Return the lemma of `word`. An override covers adjectives that the dictionary lacks or maps to a verb."""
        return lexicon.get_lemma(word)


class Belarusian(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=5)

    @override
    def normalize_variants(self, text: str, language: str) -> str:
        return strip_stress_marks(text)


class Macedonian(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=5)
    reflexive_pattern = build_pronoun_pattern("se|si|се|си")


class Bulgarian(Macedonian):
    head_position = "first"


class Serbian(Macedonian):
    infinitive_pattern = "ti|ти"


class WesternSouthSlavic(Serbian):
    lenient_grammar = SLAVIC_LENIENT_GRAMMAR


RULES_BY_CODE: dict[str, LanguageRules] = {
    "be": Belarusian(),
    "bg": Bulgarian(),
    "mk": Macedonian(),
    "sr": Serbian(),
    "bs": WesternSouthSlavic(),
    "hr": WesternSouthSlavic(),
    "sl": WesternSouthSlavic(),
}
