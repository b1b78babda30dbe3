"""Morphological dictionaries, which give a word's class, case, number and gender, and can inflect it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import product
from typing import Any, Literal, NamedTuple, override

from termgate.languages.language_tags import get_base_language

type PartOfSpeech = Literal["noun", "adjective", "verb", "other"]

_MAX_WORD_LENGTH = 60
_POLISH_MODEL_STEMS = {
    "ow": "now", "czn": "ręczn", "jn": "hojn", "aln": "realn",
    "ani": "działani", "eni": "ćwiczeni", "ik": "silnik", "cj": "stacj", "oś": "radoś", "tor": "reaktor",
    "az": "oaz", "mi": "anemi", "gi": "alergi", "pi": "terapi", "fi": "biografi", "ti": "sympati", "oz": "narkoz",
}  # fmt: skip
"""By its suffix, a word that the dictionary lacks is inflected like one of these: kwarkowy like nowy."""
_POLISH_SUFFIXED_WORD = re.compile(f"(.{{3,}})({'|'.join(_POLISH_MODEL_STEMS)})(.{{0,4}})")


class WordAnalysis(NamedTuple):
    lemma: str
    part_of_speech: PartOfSpeech
    """A participle is an adjective and a gerund is a noun, but their lemma is the infinitive."""
    case: str = ""
    is_plural: bool = False
    gender: str = ""
    """Empty if the form does not mark gender."""
    is_guess: bool = False
    """True if the dictionary lacks the word."""
    entry: Any = None
    """The library's own record."""

    @property
    def is_nominative(self) -> bool:
        return self.case.startswith("nom")

    def agrees_with(self, noun: WordAnalysis) -> bool:
        """Return whether this is an adjective that can modify `noun`."""
        return (
            self.part_of_speech == "adjective"
            and (self.case, self.is_plural) == (noun.case, noun.is_plural)
            and self.gender in ("", noun.gender)
        )


class Morphology(ABC):
    has_postposed_adjectives = False

    def __init__(self) -> None:
        self._get_analyses = lru_cache(maxsize=1 << 16)(lambda word: list(self._iter_analyses(word)))

    def analyze_word(self, word: str) -> list[WordAnalysis]:
        """Return the analyses of `word`, most likely first."""
        return self._get_analyses(word.lower()) if word.isalpha() and len(word) <= _MAX_WORD_LENGTH else []

    def get_lemma(self, word: str) -> str:
        return next((analysis.lemma for analysis in self.analyze_word(word)), word)

    @abstractmethod
    def _iter_analyses(self, word: str) -> Iterator[WordAnalysis]: ...

    @abstractmethod
    def to_nominative(self, word: WordAnalysis, noun: WordAnalysis | None, *, is_plural: bool) -> str:
        """Return the nominative of `word` in the gender of `noun` (masculine if None), or '' if there is none."""


class _PolishMorphology(Morphology):
    has_postposed_adjectives = True
    _PARTS_OF_SPEECH: dict[str, PartOfSpeech] = {
        "subst": "noun", "ger": "noun", "adj": "adjective", "ppas": "adjective", "pact": "adjective",
        "inf": "verb", "fin": "verb", "impt": "verb", "praet": "verb", "imps": "verb", "pcon": "verb",
    }  # fmt: skip

    def __init__(self) -> None:
        import morfeusz2

        super().__init__()
        self._morfeusz = morfeusz2.Morfeusz()
        self._generate_forms = lru_cache(maxsize=1 << 12)(self._morfeusz.generate)

    @override
    def _iter_analyses(self, word: str) -> Iterator[WordAnalysis]:
        yield from (analyses := list(self._iter_known_analyses(word)))
        if not analyses and (match := _POLISH_SUFFIXED_WORD.fullmatch(word)):
            root, model_root = match[1], _POLISH_MODEL_STEMS[match[2]].removesuffix(match[2])
            for analysis in self._iter_known_analyses(model_root + match[2] + match[3]):
                if analysis.case:
                    lemma = root + analysis.lemma.removeprefix(model_root)
                    yield analysis._replace(lemma=lemma, is_guess=True, entry=(*analysis.entry[:3], root, model_root))

    def _iter_known_analyses(self, word: str) -> Iterator[WordAnalysis]:
        entries = [entry for _, _, entry in self._morfeusz.analyse(word) if entry[0] == word and entry[2] != "ign"]
        # Abbreviations, names and obsolete or colloquial words are homographs of many common words.
        common_entries = [
            (text, lemma, tag, names, labels)
            for text, lemma, tag, names, labels in entries
            if lemma[0].islower()
            and not tag.startswith(("brev", "depr"))
            and not any(mark in label for label in labels for mark in ("daw.", "przest.", "arch", "pot.", "gwar."))
        ]
        for _, lemma, tag, _, _ in sorted(common_entries or entries, key=lambda entry: entry[2][:5] != "subst"):
            tag_name, *fields = tag.split(":")
            part_of_speech, base = self._PARTS_OF_SPEECH.get(tag_name, "other"), lemma.partition(":")[0].lower()
            if part_of_speech in ("verb", "other"):
                yield WordAnalysis(base, part_of_speech)
                continue
            for number, case, gender in product(*(field.split(".") for field in fields[:3])):
                entry = lemma, tag_name, fields, "", ""  # A guess adds its root, and the model's that it replaces.
                yield WordAnalysis(base, part_of_speech, case, number == "pl", gender, entry=entry)

    @override
    def to_nominative(self, word: WordAnalysis, noun: WordAnalysis | None, *, is_plural: bool) -> str:
        lemma, tag_name, fields, root, model_root = word.entry
        expected_values = ("pl" if is_plural else "sg", "nom", noun.gender if noun else "m3")
        for text, _, tag, _, _ in sorted(self._generate_forms(lemma), key=lambda entry: bool(entry[4])):
            name, *values = tag.split(":")
            # The remaining fields are the degree, or the aspect and negation.
            if (name, values[3:]) == (tag_name, fields[3:]) and all(
                expected in value.split(".") for expected, value in zip(expected_values, values, strict=False)
            ):
                return f"{root}{text.lower().removeprefix(model_root)}"
        return ""


class _RussianMorphology(Morphology):
    _PARTS_OF_SPEECH: dict[str, PartOfSpeech] = {
        "NOUN": "noun", "ADJF": "adjective", "PRTF": "adjective",
        "INFN": "verb", "VERB": "verb", "PRTS": "verb", "GRND": "verb",
    }  # fmt: skip

    def __init__(self) -> None:
        import pymorphy3

        super().__init__()
        self._analyzer = pymorphy3.MorphAnalyzer()

    @override
    def _iter_analyses(self, word: str) -> Iterator[WordAnalysis]:
        for parse in () if word.isascii() else self._analyzer.parse(word):
            tag = parse.tag
            yield WordAnalysis(
                parse.normal_form if "ё" in word else parse.normal_form.replace("ё", "е"),
                self._PARTS_OF_SPEECH.get(str(tag.POS), "other"),
                str(tag.case or ""),
                "plur" in tag.grammemes,
                str(tag.gender or ""),
                len(parse.methods_stack) > 1 or not isinstance(parse.methods_stack[0][-1], int),
                (word, parse),
            )

    @override
    def to_nominative(self, word: WordAnalysis, noun: WordAnalysis | None, *, is_plural: bool) -> str:
        text, parse = word.entry
        grammemes = {"nomn", "plur" if is_plural else "sing"}
        if word.part_of_speech == "adjective" and not is_plural:
            grammemes.add(noun.gender if noun and noun.gender in ("femn", "neut") else "masc")
        form = str(inflected.word) if (inflected := parse.inflect(grammemes)) else ""
        return form if "ё" in text else form.replace("ё", "е")


@cache
def get_morphology(language: str) -> Morphology | None:
    match get_base_language(language):
        case "pl" if find_spec("morfeusz2"):  # It has no build for Linux on ARM.
            return _PolishMorphology()
        case "ru":
            return _RussianMorphology()
    return None
