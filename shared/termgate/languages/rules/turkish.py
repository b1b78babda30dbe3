"""Turkish and Azerbaijani."""

import re
from typing import override

from termgate.languages.grammar import InflectionGrammar, Paradigm, build_action_noun_grammar, parse_substitutions
from termgate.languages.rules.base import LanguageRules, Lexicon

_HIGH_VOWELS = str.maketrans("aeoö", "ıiuü")
# Voice, then ability or negation, then a tense or a participle. After that, any suffix may follow.
_VERB_SUFFIXES = re.compile(
    "(?:[ıiuü]?n|[ıiuü]l)?(?:y?[ae]bil|(?:y?[ae])?m[ae]?)?"
    "(?:[ıiuü]yor|m[ıiuü]ş|y?[ae]c[ae][kğ]|m[ae](?:l[ıi]|s[ıi]|l[ae]r|[kyn]|$)|[dt][ıiuü](?:[ğn]|$)|y?[ae]n$"
    "|[aeıiuü]rs|y?[ıiuü]p$)|[ıiuü]l[ıiuü]$"
)


class Azerbaijani(LanguageRules):
    grammar = InflectionGrammar(
        (
            Paradigm(
                "- lar ler + - ı i u ü sı si su sü ım im um üm ın in un ün ınız iniz unuz ünüz nız niz nuz nüz ımız"
                " imiz + - a e ya ye na ne ı i u ü yı yi yu yü nı ni nu nü da de ta te nda nde dan den tan ten ndan"
                " nden ın in un ün nın nin nun nün la le yla yle daki deki ndaki ndeki dır dir dur dür tır tir",
                "- ı i u ü sı si su sü",
                "..",
            ),
        ),
        shifts=parse_substitutions(
            "ğ$>k ng$>nk b$>p d$>t c$>ç yd$>yıt (?<=[^aeıioöuü])([nlzrm])$>u\\1 (?<=[^aeıioöuü])([nlzrm])$>i\\1"
        ),
        max_ending_length=12,
    )
    has_variable_accents = False
    has_dotless_i = True
    special_capital = ("i", "İ")

    @override
    def normalize_plural(self, words: list[str], lexicon: Lexicon) -> list[str]:
        return [re.sub("(?<=l[ae]r).*", "", words[0])] if len(words) == 1 else words

    @override
    def lemmatize_modified_noun(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        return [*words[:-1], _to_possessive_form(words[-1])]


class Turkish(Azerbaijani):
    lenient_grammar = InflectionGrammar(
        (
            Paradigm(
                "- il ıl ul ül in ın + - me ma + - ebil abil eme ama"
                " + - mek mak me ma meyi mayı mesi ması in ın un ün yin yın er ar ir ır ur ür di dı du dü ti tı"
                " miyor mıyor miş mış muş müş ecek acak yecek yacak erek arak iyor ıyor uyor üyor en an z"
                " dikten dıktan diği dığı tiği tığı"
                " + - niz nız tir tır siniz sınız ler lar ken",
                root="..",
            ),
        ),
        parse_substitutions("d$>t (?<=..l[ae])n$> (?<=[^aeıioöuü])[iıuü]r$>r"),
    )
    action_noun_grammar = build_action_noun_grammar(
        "iklik ım im um üm ma me ış iş + - i ı ler lar leri ları", "tir tır + - in ın ir ır ildi ıldı me ma"
    )
    ending_pattern = (
        "(?:[ysn]?[aeıiuü][lnmrz]?|l[ae][rnş]?|l[ıiuü][kğ]?"
        "|[dt][ae]n?|[dt][ıiuü][rğkmn]?|m[ae][kz]?|m[ıiuü]ş?|ki|y?[ıiuü]p"
        "|s[ıiuü][nz]|[nm][ıiuü]z|[nmrk]|yor|bil|c[ae][kğ]|y?s[ae]|y?l[ae]|ken|nd[ae]n?|y?d[ıiuü]){1,6}"
    )
    reflexive_pattern = r"(?<=\w) (?:et|yap)(?:m[ea]k|[iı]n)?$"
    or_conjunction = " veya "
    is_verb_final = True
    has_bare_root_verbs = True
    conjunctions = frozenset({"ve", "veya"})

    @override
    def get_derivation_bases(self, word: str) -> set[str]:
        roots = {word[:index] for index in range(2, len(word) - 1) if _VERB_SUFFIXES.match(word, index)}
        return roots | {root[:-1] + "t" for root in roots if root.endswith("d")}

    @override
    def to_infinitive(self, word: str, lexicon: Lexicon, *, is_label: bool) -> str:
        """Use the longest stem that forms a verbal noun, unless that stem is only a passive."""
        prefixes = (word[:end] for end in range(len(word), 1, -1))
        nouns = {stem: stem + ("ma" if _get_last_vowel(stem) in "aıou" else "me") for stem in prefixes}
        stems = [
            stem
            for stem, noun in nouns.items()
            if lexicon.count_word(noun) or lexicon.count_word(noun + "k") or lexicon.has_dictionary_entry(noun)
        ]
        if not stems or (stems[0] != word and (is_label or lexicon.is_lemma(word, "noun"))):
            return word
        active = re.sub("[ıiuü]?[ln]$", "", stems[0])
        return nouns[active if active in stems and stems[0] != word else stems[0]] + "k"


def _to_possessive_form(word: str) -> str:
    """Remove the case ending from the last word of a compound, and keep its possessive ending."""
    if plural := re.fullmatch("(..+)l[ae]r([ıi]?).*", word):
        root, vowel = plural[1], _get_last_vowel(plural[1]).translate(_HIGH_VOWELS)
        return root if not plural[2] else re.sub("(?<=[aeıioöuü])$", "s", re.sub("(?<=...[^n])k$", "ğ", root)) + vowel
    return re.sub(r"(?<=..[ıiuü])(?:n[ıiuü]n?|n[ae]|nd[ae](?:n|ki)?|yl[ae])$", "", word)


def _get_last_vowel(word: str) -> str:
    return next((letter for letter in reversed(word) if letter in "aeıioöuü"), "e")


RULES_BY_CODE: dict[str, LanguageRules] = {"tr": Turkish(), "az": Azerbaijani()}
