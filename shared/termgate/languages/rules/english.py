"""English."""

import re
from typing import override

from termgate.languages.grammar import InflectionGrammar, Paradigm, parse_substitutions
from termgate.languages.rules.base import LanguageRules, WordClass
from termgate.languages.word_lists import parse_word_set

ENGLISH_PREPOSITIONS = parse_word_set(
    "about across after against at before between by during for from in into on onto per than through under via with"
    " within without"
)
ENGLISH_COPULAS = parse_word_set("is are was were be been being isn't aren't wasn't weren't very too more less")
ENGLISH_VERB_MARKERS = parse_word_set(
    "to please can cannot could may might must shall should will would do does did don't doesn't didn't can't couldn't"
    " won't you we they i it"
)
"""Words that precede a verb."""
ENGLISH_PLURALS = parse_word_set("data media metadata people")
"""Plurals that the lemmatizer treats as singular."""
_EPONYM = re.compile(r"\b([A-Z]\w+?)(['’]s?)?(?= (?i:disease|syndrome|lymphoma|sarcoma|palsy|tumou?r|sign|law)\b)")
_BRITISH_SPELLING = re.compile(
    r"ae(?=..)|oe(?=...)|(?<=..)our|(?<=...[iy])s(?=e[rds]?$|ation|ing)|(?<=..[bt])re$|sulph|(?<=..o)gue$|(?<=ic|ef|ff)ence"
)
_AMERICAN_SPELLINGS = {
    "ae": "e", "oe": "e", "our": "or", "s": "z", "re": "er", "sulph": "sulf", "gue": "g", "ence": "ense",
}  # fmt: skip


class English(LanguageRules):
    grammar = InflectionGrammar(
        (
            Paradigm("s", "-", "..[^s]"),
            Paradigm("-", "s", "...[^s]"),
            Paradigm("- es", root=".(?:.[sxzo]|[cs]h)"),
            Paradigm("y ies", root=".[^aeiou]"),
            Paradigm("ied", "y", ".."),
            # A word of one syllable doubles a last consonant after one vowel, so scared is not from scar.
            Paradigm("ed ing", "-", "[aeiouy].*[aeiou].|.[^aeiou][^aeiou]|[aeiou][aeiou].|..[wxyo]"),
            Paradigm("ed ing", "e", "...|us"),
            *(Paradigm(f"{letter}ed {letter}ing", "-", f"[^aeiou][aeiou]{letter}") for letter in "bdgmnprt"),
            Paradigm("led ling", "-", "[aeiou].+[aeo]l"),
            Paradigm("is es", root="..[sx]"),
            Paradigm("us i"),
            Paradigm("um a", root="..."),
            Paradigm("ae", "a"),
            Paradigm("ices", "ex ix"),
            Paradigm("ves", "f fe", ".(?:l|i|ea)"),
        ),
        irregular=parse_substitutions("children>child feet>foot teeth>tooth mice>mouse men>man criteria>criterion"),
        uninflected=parse_word_set("news means goods evening morning during string being"),
        max_ending_length=0,
        declines_names=False,
    )
    definite_articles = parse_word_set("the")
    linking_words = parse_word_set("of ' s")
    noun_markers = parse_word_set("a an this these each every any your our my its their of no another")
    or_conjunction = " or "
    has_noun_cases = False
    head_position = "last"
    function_words = (
        ENGLISH_PREPOSITIONS
        | ENGLISH_COPULAS
        | ENGLISH_VERB_MARKERS
        | parse_word_set(
            "above again ago all almost along already also although always am among and anyone anything anyway"
            " anywhere around as away because behind below beside besides beyond both but despite done down e eg either"
            " else enough etc even ever everyone everything except few further g had has have having he hence her here"
            " him his how however ie if indeed inside instead itself just least let like many maybe me most much"
            " neither never none nor not nothing now off often oh ok okay once one ones only or other others otherwise"
            " ought out outside over own perhaps quite rather same several she since so some someone something"
            " sometimes somewhere soon sorry still such sure that them themselves then there therefore those though"
            " throughout thus together toward towards twice unless unlike until up upon us versus vs well what whatever"
            " when whenever where whereas whether which while who whom whose why yes yet yourself two three four five"
            " six seven eight nine ten"
        )
    )
    uses_stopwords_iso = False  # Its English list includes page, site and system.
    has_inflected_adjectives = False
    verb_particles = parse_word_set("away back down for in off on out over up")
    conjunctions = frozenset({"and", "or"})
    meaning_prefixes = {"non": "non ", "anti": "counter", "over": "over", "under": "under", "other": "mis"}
    meaning_cues = {
        "non": r"not?\b|without|never|\w+n['’]t|un\w{3}",
        "negation": (
            r"(?:no[rt]?|non|none|nothing|neither|never|without|cannot|off|only|less|free)\b|\w+(?:n['’]t|less)\b"
            r"|un(?!der|it|i[oq]|pin)\w{2}|in(?:val|cor|act|suf|comp|stead)|im(?:pos|pro)|dis(?:a|con|card|mis|en|li)"
            r"|fail|error|den[iy]|miss"
            r"|empty|skip|ignor|prevent|avoid|stop|pending|wrong|lack|keep|forbid|exclu|bad"
        ),
        "anti": "against|resist|revers|oppos|invers",
        "over": "too|exce|high|parent|above|top|more",
        "under": "too|child|low|nested|below|insuffic|descend|less",
        "before": "default|before|prior|early|advance|initial",
        "after": "after|later|follow|again|subseq|re",
        "other": "side|advers|second|half|wrong|incorrect|fa[iu]l|false|fake|error|bad|invalid|cop[iy]|quasi|prep",
    }

    @override
    def get_paradigm_roots(self, word: str) -> set[str]:
        """Return citation forms instead, since English roots are too short: scared would match scar."""
        return {word, *self.grammar.get_citation_forms(word)}

    @override
    def infer_word_class(self, term: str, text: str, before: str, after: str) -> WordClass:
        if text != term and text.endswith(("ed", "ing")):
            return "verb"
        if before in ENGLISH_BEFORE_NOUN:
            return "noun"
        if after in ENGLISH_AFTER_VERB or (text == term and before in ENGLISH_BEFORE_VERB):
            return "verb"
        return ""

    @override
    def list_term_variants(self, term: str) -> list[str]:
        """Add or remove the possessive of an eponym: Crohn disease, Crohn's disease."""
        return [_EPONYM.sub(lambda match: match[1] if match[2] else f"{match[1]}'s", term)] if " " in term else []

    @override
    def normalize_regional_spelling(self, word: str) -> str:
        return _BRITISH_SPELLING.sub(lambda match: _AMERICAN_SPELLINGS[match[0]], word)


# Adjacent words that reliably distinguish a noun from a verb with the same spelling.
ENGLISH_BEFORE_NOUN = English.noun_markers | parse_word_set("the new for with without from")
ENGLISH_BEFORE_VERB = parse_word_set(
    "to not cannot can t will must should may please you then could would also only really"
)
ENGLISH_AFTER_VERB = parse_word_set("the a an this these your its their our my all it them selected")
