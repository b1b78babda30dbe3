"""The possible classes and the inflection of an English word, out of context."""

import re
from functools import cache
from typing import Literal, NamedTuple

from termgate.languages.rules.phrases.english_lexicon import find_lemmas
from termgate.languages.word_frequencies import get_word_frequency

_ADJECTIVE_ENDING = re.compile(r"(?:ic|ical|ial|ual|[lnr]ar|ive|ous|[ai]ble|less|ful|ary|nal|ral|tal|-free|-like)$")


class WordAnalysis(NamedTuple):
    form: Literal["base", "s", "ed", "ing"]
    noun_lemma: str
    verb_lemma: str
    """Each lemma is empty if the word cannot have that class."""
    is_adjective: bool
    is_known: bool


@cache
def analyze_word(word: str) -> WordAnalysis:
    lowercase = word.lower()
    if word.removesuffix("s").isupper() and len(word) > 1 and not (word.isupper() and find_lemmas(lowercase)):
        return WordAnalysis("s" if word[-1] == "s" else "base", word.removesuffix("s").lower(), "", False, False)
    prefix, hyphen, last_part = lowercase.rpartition("-")
    lemmas = find_lemmas(last_part)
    is_known, prefix = bool(lemmas), prefix + hyphen
    lemmas = lemmas or _guess_lemmas(last_part)
    noun, verb = lemmas.get("noun", ""), lemmas.get("verb", "")
    if not noun and hyphen and not last_part.endswith("ed") and "adj" not in lemmas:
        noun = verb or last_part  # add-on, cherry-pick
    form: Literal["base", "s", "ed", "ing"] = "base"
    if verb and verb != last_part:
        form = "ing" if last_part.endswith("ing") else "s" if last_part.endswith("s") else "ed"
    elif noun and noun != last_part:
        form = "s"
    if form in ("ed", "ing") and last_part in (verb + "ed", verb + "ing") and "verb" in find_lemmas(verb + "e"):
        verb = max(verb, verb + "e", key=lambda lemma: get_word_frequency(lemma, "en"))  # routing: route, not rout
    if form == "ed" and noun and not last_part.endswith("ed"):
        form, verb = "base", ""  # A noun that equals an irregular past tense: ground, bit, wound.
    return WordAnalysis(form, noun and prefix + noun, verb and prefix + verb, "adj" in lemmas, is_known)


def _guess_lemmas(word: str) -> dict[str, str]:
    """Guess the classes of a `word` that the lexicon lacks from its ending."""
    if _ADJECTIVE_ENDING.search(word) and len(word) > 6:
        return {"adj": word}
    if len(word) > 5 and word.endswith(("ed", "ing")):
        return {"verb": re.sub("(?:ed|ing)$", "", word)}
    singular = re.sub(r"(?<=...)ies$", "y", word)
    singular = re.sub(r"(?:(?<=..[cs]h)es|(?<=..x)es|(?<=virus)es|(?<=ss)es|(?<=..[^ius])s)$", "", singular)
    return {"noun": singular, "verb": singular}


@cache
def estimate_verb_share(lemma: str) -> float:
    """Estimate the share of `lemma`'s everyday uses that are verbs, from the frequency of its participles."""
    stems = {lemma, lemma.removesuffix("e"), lemma + lemma[-1], lemma[:-1] + "i"}
    participles = sum(get_word_frequency(stem + suffix, "en") for stem in stems for suffix in ("ed", "ing"))
    others = get_word_frequency(lemma, "en") + get_word_frequency(lemma + "s", "en")
    return participles / (participles + others / 2) if participles else 0.1
