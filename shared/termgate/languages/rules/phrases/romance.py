"""Noun phrases in Romance languages: a noun, its adjectives, and further nouns linked by a preposition."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, override

import regex

from termgate.languages.language_tags import get_base_language
from termgate.languages.lemmas import is_in_dictionary
from termgate.languages.rules.phrases.base import Chunk, PhraseParser, Span, Words, WordSequence
from termgate.languages.word_lists import parse_word_set


class _Vocabulary(NamedTuple):
    participle_pattern: str
    adverb_suffix: str
    general_nouns: str
    general_adjectives: str


_VOCABULARIES = {
    "es": _Vocabulary(
        r".+(?:[ai]d|nd)[oa]s?|.+ntes?",
        "mente",
        "actividad actualidad año aplicación área aspecto aumento base beneficio cambio cantidad característica caso"
        " causa ciudad clase concepto condición conjunto consecuencia criterio cuenta dato década desarrollo desventaja"
        " diferencia día efecto elemento estado estudio etapa factor figura fin finalidad forma función futuro gente"
        " grupo hora idea importancia información mayoría medida medio mes método millón minuto modo mundo necesidad"
        " nivel nombre número objetivo objeto opción país papel parte periodo período persona poder posibilidad"
        " principio problema proceso punto razón relación resto resultado semana sentido serie siglo sistema situación"
        " solución tabla tamaño tema término tiempo tipo trabajo uso utilización valor ventaja vez zona",
        "actual adecuado amplio anterior común concreto correspondiente determinado diferente disponible distinto"
        " diverso elevado enorme especial específico existente fundamental futuro habitual importante llamado menor"
        " mencionado necesario numeroso pequeño posterior principal reciente significativo similar simple suficiente"
        " típico único",
    ),
    "fr": _Vocabulary(
        r".+(?:[éiu]|ant|[ir]t)e?s?",
        "ement",
        "activité an année aspect augmentation avantage base besoin but cadre caractéristique cas cause changement"
        " chapitre chose compte condition conséquence contexte cours critère différence domaine donnée élément"
        " ensemble état étape étude exemple exigence facteur fait figure fin fonction force forme groupe heure idée"
        " importance information jour lieu manière matière méthode minute mise mois moment monde moyen niveau nom"
        " nombre objectif objet part partie pays période pièce place point possibilité principe problème processus"
        " question raison rapport résultat rôle semaine sens situation solution sorte suite système tableau temps"
        " terme travail type usage utilisation valeur voie vue",
        "actuel ancien approprié autre bon correspondant différent disponible donné essentiel existant faible fort"
        " futur général grand important meilleur nécessaire nouveau petit précédent présent principal récent"
        " significatif similaire simple spécifique suivant élevé",
    ),
    "it": _Vocabulary(
        r".+(?:[aiu]t|nd)[aeio]|.+nt[ei]",
        "mente",
        "anno aspetto attività base caratteristica caso causa condizione cosa dato differenza effetto elemento esempio"
        " fattore figura fine forma funzione giorno gruppo idea informazione livello mese metodo modo momento mondo"
        " nome numero obiettivo ora paese parte periodo persona possibilità problema processo punto quantità risultato"
        " scopo settimana sistema situazione soluzione stato tabella tempo tipo uso utilizzo valore vantaggio volta",
        "adeguato attuale diverso disponibile esistente grande importante necessario nuovo piccolo precedente"
        " principale recente seguente semplice simile specifico",
    ),
    "pt": _Vocabulary(
        r".+(?:[aií]d|nd)[oa]s?|.+ntes?",
        "mente",
        "ano aspecto atividade base característica caso causa coisa condição dado dia diferença efeito elemento estado"
        " exemplo fator figura fim forma função grupo hora ideia informação maneira mês método modo momento mundo nível"
        " nome número objetivo país parte período pessoa ponto possibilidade problema processo quantidade resultado"
        " semana sistema situação solução tabela tempo tipo uso utilização valor vantagem vez",
        "adequado anterior atual diferente disponível específico existente grande importante necessário novo pequeno"
        " principal recente seguinte semelhante simples",
    ),
}
_INFINITIVE_MARKERS = ("al", "l'", "le", "la", "les")
"""Articles that also precede infinitives: al girar, le faire."""
_OBJECT_ARTICLES = parse_word_set("el il la le les l' los las o os as un una une uno um uma")
ROMANCE_CODES = tuple(_VOCABULARIES)
_ELISION = regex.compile(r"(\p{L}{1,6})['’](\p{L}.*)")


class RomanceParser(PhraseParser):
    max_words = 5
    inner_articles = frozenset({"la", "l'"})

    def __init__(self, language: str) -> None:
        super().__init__(language)
        self._vocabulary = vocabulary = _VOCABULARIES[get_base_language(language)]
        self.is_head_first = True
        self.general_modifiers = parse_word_set(vocabulary.general_adjectives)
        self.general_words = parse_word_set(vocabulary.general_nouns) | self.general_modifiers
        # The stop word lists include nouns that terms contain: valor umbral.
        self.function_words -= parse_word_set(vocabulary.general_nouns)
        self.noun_markers |= {f"{marker}'" for marker in self.noun_markers}
        self._participle_pattern = regex.compile(vocabulary.participle_pattern)
        self._words: set[str] = set()
        self._nouns: set[str] = set()

    @override
    def split_token(self, token: str) -> list[tuple[str, bool]]:
        if elision := _ELISION.fullmatch(token):
            return [(elision[1].lower() + "'", False), *self.split_token(elision[2])]
        return super().split_token(token)

    @override
    def observe_sequences(self, sequences: Sequence[WordSequence]) -> None:
        for sequence in sequences:
            self._words.update(sequence.words)
            for before, word in zip((sequence.before, *sequence.words), sequence.words, strict=False):
                if before in self.noun_markers and not (
                    before in _INFINITIVE_MARKERS and self.rules.is_infinitive(word)
                ):
                    self._nouns.add(word.lower().removesuffix("s"))

    def _follows_article(self, word: str) -> bool:
        return word.lower().removesuffix("s") in self._nouns

    @override
    def is_verb(self, word: str) -> bool:
        """Return whether `word` is a verb form or an adverb. A word that follows an article anywhere is neither."""
        word = word.lower()
        if word in self.term_links or self._follows_article(word):
            return False
        if word.endswith(self._vocabulary.adverb_suffix):
            return not is_in_dictionary(word + "s", self.language)
        lemma = self.get_lemma(word)
        # An adjective can end like an infinitive, but has a plural of its own: solar, solares.
        is_adjective = word in (lemma + "s", lemma + "es") or (word == lemma and self._has_plural(word))
        return self.rules.is_infinitive(lemma) and not is_adjective

    def _has_plural(self, word: str) -> bool:
        return word + "es" in self._words or is_in_dictionary(word + "s", self.language)

    @override
    def parse_sequence(self, sequence: WordSequence) -> Iterator[Chunk]:
        words, start = sequence.words, 0
        for index in range(len(words) + 1):
            if index < len(words) and not self._is_verb_at(sequence, start, index):
                continue
            indexes = [i for i in range(start, index) if words[i] not in self.term_links]
            if indexes:
                before = words[indexes[0] - 1] if indexes[0] else sequence.before
                yield Chunk(indexes[0], words[indexes[0] : indexes[-1] + 1], "noun", before in self.noun_markers)
            start = index + 1

    def _is_verb_at(self, sequence: WordSequence, start: int, index: int) -> bool:
        """Return whether the word at `index` is a verb, given a noun phrase that would begin at `start`."""
        words = sequence.words
        if index == start or words[index - 1] in self.term_links:
            return self.is_verb(words[index])
        if index == len(words) - 1 and sequence.after in _OBJECT_ARTICLES:
            return True
        # A participle after a noun is an adjective: ciclo combinado.
        return self.is_verb(words[index]) and not self._participle_pattern.fullmatch(words[index])

    @override
    def iter_spans(self, words: Words) -> Iterator[Span]:
        size, links = len(words), self.term_links
        is_modifier = [self.get_lemma(word) in self.general_modifiers for word in words]
        for start in range(size):
            if words[start] in links or (start and words[start - 1] not in links and not is_modifier[start - 1]):
                continue
            for end in range(start + 1, min(size, start + self.max_words) + 1):
                if words[end - 1] not in links:
                    is_last = end == size or is_modifier[end]
                    yield Span(
                        start, end, True, is_last and (not start or end - start > 1), is_last or words[end] in links
                    )

    @override
    def is_adjective(self, word: str) -> bool:
        return not self._follows_article(word)

    @override
    def _make_word_key(self, word: str) -> str:
        # The dictionary gives a verb as the lemma of some nouns.
        if self._follows_article(word) and self.rules.is_infinitive(self.get_lemma(word)):
            return word.lower().removesuffix("s")
        return word if word in self.term_links else super()._make_word_key(word)

    @override
    def is_uninflected(self, words: Words) -> bool:
        return words[:1] == self.to_singular(words[:1]) and (words[0].endswith("s") or not self._is_plural(words[0]))

    def _is_plural(self, word: str) -> bool:
        return word.lower() != self.get_lemma(word) and not self.rules.is_infinitive(self.get_lemma(word))

    @override
    def to_singular(self, words: Words) -> Words:
        """Remove the plural -s or -es of the noun and its adjectives."""
        singulars = list(words)
        for index, word in enumerate(words):
            if word in self.term_links or (not word.endswith("s") and not index):
                break
            lemma = self.get_lemma(word)
            if not word.endswith("s") or lemma == word.lower():
                if not index:
                    break
            elif is_in_dictionary(word[:-1].lower(), self.language) and lemma + "es" != word.lower():
                singulars[index] = word[:-1]
            elif is_in_dictionary(word.lower(), self.language):
                singulars[index] = self._copy_case(word, lemma)
            else:
                return words
        return tuple(singulars)

    @override
    def join_words(self, words: Sequence[str]) -> str:
        return " ".join(words).replace("' ", "'")
