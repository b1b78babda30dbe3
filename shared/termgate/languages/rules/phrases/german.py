"""Noun phrases in German, where a capital letter marks the noun."""

from collections.abc import Iterator
from typing import override

from termgate.languages.lemmas import lemmatize_words
from termgate.languages.rules.phrases.base import Chunk, PhraseParser, WordSequence
from termgate.languages.word_lists import parse_word_set

_GENERAL_WORDS = parse_word_set(
    "abbildung abschnitt aktion anfang angabe anzahl art aspekt aufgabe auswahl auswirkung bedeutung beginn beispiel"
    " bereich beschreibung bezug blick detail ding ebene eigenschaft einfluss einsatz eintrag element entwicklung"
    " erfahrung erfolg ergebnis fall faktor fehler folge form frage grund grundlage größe gruppe hilfe hinweis höhe"
    " idee information inhalt kapitel land liste länge lösung meldung menge methode minute mitte monat möglichkeit"
    " nachteil name nummer nutzung option ort person problem prozent punkt rahmen regel reihe rolle situation schritt"
    " stelle stunde tabelle tag thema typ unterschied vergleich verwendung vorteil weg weise welt wert woche zahl"
    " zeitpunkt zeitraum ziel zusammenhang zweck änderung"
)


class GermanParser(PhraseParser):
    def __init__(self, language: str) -> None:
        super().__init__(language)
        self.general_words = _GENERAL_WORDS

    @override
    def parse_sequence(self, sequence: WordSequence) -> Iterator[Chunk]:
        """Yield each run of capitalized words. An adjective is left out, since its ending depends on the case."""
        words, start, has_marker = sequence.words, 0, self.has_noun_marker(sequence)
        for index in range(len(words) + 1):
            if index == len(words) or not self._is_noun(words[index], is_initial=not index and sequence.before == "."):
                if start < index:
                    yield Chunk(start, words[start:index], "noun", has_marker)
                    has_marker = False
                start = index + 1

    def _is_noun(self, word: str, *, is_initial: bool) -> bool:
        return not word.islower() and not (is_initial and lemmatize_words([word.lower()], self.language)[0].islower())

    @override
    def _find_lemma(self, word: str) -> str:
        return lemmatize_words([word], self.language)[0].lower()
