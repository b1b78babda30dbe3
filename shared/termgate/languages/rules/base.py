"""The interface of a language's rules. The defaults apply to a language that has no module."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Literal, Protocol

from termgate.languages.grammar import InflectionGrammar

type WordClass = Literal["", "noun", "verb"]
type PrefixMeaning = Literal["non", "negation", "anti", "over", "under", "before", "after", "other"]
"""`non` negates the adjacent word, and `negation` a verb or a whole clause."""

NEVER_MATCHES = "(?!)"
_INTERNATIONAL_PREFIXES: dict[PrefixMeaning, str] = {
    "non": "non",
    "anti": "anti|[ck]ontra|анти|контр",
    "over": "h[iy]per|super|ma[ck]ro|ultra|гипер|макро",
    "under": "h[iy]po|sub|mi[ck]ro|infra|гипо|микро",
    "before": "pr[eéä]",
    "after": "p[oó]st",
    "other": "pseudo|semi|псевдо",
}
_PERFECTIVE_PREFIX = re.compile(r"за|от|про|[сзо]|za|[osz]")
_LOAN_VERB = re.compile(r".{3,}(?:ова|ува|у[йеює]|o[wv][aá]|uj)")
"""On a loan verb these prefixes mark only aspect: заблокировать, zresetuj. Those of разблокировать and wyloguj negate
the verb and are excluded.
"""


class Lexicon(Protocol):
    """Dictionary and corpus lookups. Rules receive them as an argument, so that `check` needs no dictionary."""

    def get_lemma(self, word: str, word_class: WordClass = "") -> str: ...
    def is_lemma(self, word: str, word_class: WordClass = "") -> bool: ...
    def lemmatize_preserving_case(
        self, text: str, word_class: WordClass = "noun", *, is_plural: bool = False
    ) -> str: ...
    def has_dictionary_entry(self, word: str) -> bool: ...
    def count_word(self, word: str) -> int: ...
    def count_preceding_words(self, word: str) -> Counter[str]: ...


class LanguageRules:
    # Spelling. Stored index keys depend on these and on `normalize_variants`.
    has_dotless_i = False
    has_latin1_variants = False
    """Whether `normalize_variants` can change a text of Latin-1 letters."""
    has_contextual_variants = False
    """Whether `normalize_variants` depends on adjacent characters."""

    # Capitalization
    has_capitalized_nouns = False
    special_capital: tuple[str, str] | None = None
    """Initial letters with an irregular capital, and that capital."""

    # Inflection
    grammar = InflectionGrammar()
    """Inflection only, so `general` never matches `generation`. With no paradigms, the Snowball stemmer is used."""
    lenient_grammar = InflectionGrammar()
    """Conjugation and stem changes. It also conflates distinct words, so it is never used to find a source term."""
    action_noun_grammar: InflectionGrammar | None = None
    """Suffixes that form the noun of a verb: publicar, publicación."""
    derivation_grammar: InflectionGrammar | None = None
    """Suffixes that preserve meaning: Metrik, metrisch. Agent and instrument nouns are excluded."""
    ending_pattern: str | None = None
    """Matches any inflectional ending, and the adjectival suffix with which some languages build compounds."""
    has_variable_accents = True
    """Whether accents vary with inflection (lesión, lesiones) rather than distinguish letters."""
    apostrophe_plural_pattern = NEVER_MATCHES
    agent_noun_pattern = NEVER_MATCHES
    """Matches a noun that must keep its ending: Drucker does not match drucken."""
    has_attached_particles = False

    # Compounds
    derivational_suffix_pattern = NEVER_MATCHES
    """Matches a suffix that forms a different word and cannot start a compound part."""
    linking_element_pattern = "[aeos]"
    suffixes_before_linking_s = ("ung", "ing", "ion", "tät", "eit", "heid", "schaft")
    inseparable_prefixes = frozenset({"emp", "ent", "miss", "ont", "ver", "zer"})
    retained_final_vowels = "iouy"
    """Final vowels that a compound keeps: Sprachwahl contains Sprache, but Kontakt does not contain Konto."""

    # Verbs
    reflexive_pattern = NEVER_MATCHES
    """Matches the reflexive pronoun or light verb of a citation form."""
    reflexive_replacement = ""
    separable_particles: frozenset[str] = frozenset()
    verb_particles: frozenset[str] = frozenset()
    """Words that follow a verb and change its meaning: log in, check for."""
    has_perfective_prefixes = False
    has_bare_root_verbs = False
    """Whether a verb form, such as the imperative, can equal its root."""

    # Near misses
    meaning_prefixes: Mapping[PrefixMeaning, str] = {}
    """Patterns of the prefixes that make another word, besides the international ones: Überdosis is not Dosis."""
    meaning_cues: Mapping[PrefixMeaning, str] = {}
    """Patterns of the source words that justify such a prefix in a translation: child page as Unterseite."""
    has_inflected_adjectives = True

    # Lemmatization
    has_noun_cases = True
    """If False, the translation of a singular noun is already a lemma."""
    head_position: Literal["first", "last"] | None = None
    """The position of the noun in a noun phrase."""
    is_verb_final = False
    cites_imperatives = False
    """Whether software glossaries list a verb as its button label, and not as an infinitive."""
    infinitive_pattern = NEVER_MATCHES
    """Matches the end of an infinitive."""
    oblique_pattern = NEVER_MATCHES
    """Matches an ending that no noun lemma has. The dictionary lacks some nouns and treats others as verbs."""
    adjective_ending_pattern = NEVER_MATCHES
    """Matches the case ending of an adjective, if `has_capitalized_nouns`."""
    lemma_suffix_pattern: str | None = None
    """Matches all that an inflection may add to a lemma, where `grammar` has no paradigms."""

    # Vocabulary
    definite_articles: frozenset[str] = frozenset()
    linking_words: frozenset[str] = frozenset()
    noun_markers: frozenset[str] = frozenset()
    """Words that precede a noun or, in Japanese and Chinese, follow one."""
    case_markers: frozenset[str] = frozenset()
    """Separate words that mark the case of a noun, and are not part of its citation form."""
    plural_marker = ""
    suffixed_article = ""
    """The ending that a label has and a citation form lacks."""
    function_words: frozenset[str] = frozenset()
    uses_stopwords_iso = True
    general_words: frozenset[str] = frozenset()
    """Lemmas of domain-independent words, which can be part of a term but rarely all of it."""
    term_links: frozenset[str] = frozenset()
    """The preposition, with its articles, that joins the nouns of a term: bomba de calor."""
    non_noun_pattern = NEVER_MATCHES
    conjunctions: frozenset[str] = frozenset()
    """The words for "and" and "or"."""
    or_conjunction = "\0"
    """The word for "or", with its surrounding spaces."""

    @cached_property
    def particles(self) -> frozenset[str]:
        """The articles and linking words that vary inside a term: rougeur de la peau, rougeurs des peaux."""
        return self.definite_articles | self.linking_words

    @cached_property
    def _infinitive_regex(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.infinitive_pattern})$")

    @cached_property
    def all_meaning_prefixes(self) -> dict[PrefixMeaning, str]:
        tables = (self.meaning_prefixes, _INTERNATIONAL_PREFIXES)
        return {key: "|".join(table[key] for table in tables if key in table) for key in {**tables[0], **tables[1]}}

    def infer_word_class(self, term: str, text: str, before: str, after: str) -> WordClass:
        """Return the word class of `text`, an occurrence of `term` between two words. All are in lowercase."""
        return ""

    def list_term_variants(self, term: str) -> list[str]:
        """Return other ways to write `term` that differ in more than one word's spelling."""
        return []

    def normalize_regional_spelling(self, word: str) -> str:
        """Return a key that the regional spellings of the lowercase `word` share."""
        return word

    def is_infinitive(self, word: str) -> bool:
        return self._infinitive_regex.search(word) is not None

    def normalize_variants(self, text: str, language: str) -> str:
        """Unify the equivalent spellings in the NFKC `text`. `language` is the full tag."""
        return text

    def get_paradigm_roots(self, word: str) -> set[str]:
        """Return `word` and its possible roots in the strict and lenient grammars."""
        analyses = self.grammar.analyze_word(word) + self.lenient_grammar.analyze_word(word)
        return {word, *(root for root, _ in analyses)}

    def strip_perfective_prefixes(self, word: str) -> list[str]:
        """Return the candidate imperfectives of the Slavic verb `word`, without its aspect prefix."""
        sizes = (1, 2, 3) if self.has_perfective_prefixes else ()
        return [
            word[size:]
            for size in sizes
            if _PERFECTIVE_PREFIX.fullmatch(word, 0, size) and _LOAN_VERB.match(word, size)
        ]

    def get_derivation_bases(self, word: str) -> set[str]:
        """Return the words or roots from which `word` may be derived. Two derivatives of one root do not match."""
        if self.derivation_grammar is None:
            return set()
        spellings = [word, *self.strip_perfective_prefixes(word)]
        return {base for spelling in spellings for base in self.derivation_grammar.get_citation_forms(spelling)}

    def is_citation_form(self, text: str, term: str, singular_count: int) -> bool:
        """`singular_count` is the number of times that `text` translates the singular of `term`."""
        return singular_count > 0 and not self.has_noun_cases

    def strip_noun_ending(self, word: str, count_word: Callable[[str], int]) -> str | None:
        """Return the stem of the noun `word` in a language with no dictionary, or None if there is no rule for it."""
        return None

    def strip_clitics(self, text: str, lexicon: Lexicon) -> str:
        """Strip the article, conjunction and preposition that are prefixed to the first word of `text`."""
        return text

    def normalize_plural(self, words: list[str], lexicon: Lexicon) -> list[str]:
        """Remove case endings from a plural. Return the singular if case and number cannot be separated."""
        is_oblique = re.search(f"(?:{self.oblique_pattern})$", words[-1])
        return self.lemmatize_noun_phrase(words, lexicon, is_plural=True) if is_oblique else words

    def lemmatize_noun_phrase(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """Return the citation form of `words`. `is_plural` means that they translate a plural."""
        if len(words) == 1:
            return [lexicon.lemmatize_preserving_case(words[0], is_plural=is_plural)]
        return self.lemmatize_modified_noun(words, lexicon, is_plural=is_plural)

    def lemmatize_modified_noun(self, words: list[str], lexicon: Lexicon, *, is_plural: bool) -> list[str]:
        """Like `lemmatize_noun_phrase`, for two or more words."""
        if self.head_position == "last":
            return [*words[:-1], lexicon.lemmatize_preserving_case(words[-1], is_plural=is_plural)]
        if self.head_position == "first" and is_plural:
            return [lexicon.lemmatize_preserving_case(words[0], is_plural=True), *words[1:]]
        return words

    def to_masculine(self, adjective: str, lexicon: Lexicon) -> str:
        """Convert the singular `adjective` to the masculine, in a language without noun cases."""
        lemma = lexicon.get_lemma(adjective)
        return adjective if self.is_infinitive(lemma) or not lemma.startswith(adjective[:-3]) else lemma

    def to_infinitive(self, word: str, lexicon: Lexicon, *, is_label: bool) -> str:
        """Convert the verb `word`, an imperative on buttons, to the infinitive. A noun in a label is unchanged."""
        lemma = word if is_label and self.cites_imperatives else lexicon.lemmatize_preserving_case(word, "verb")
        return lemma if not is_label or self.is_infinitive(lemma) else word


class AgglutinativeRules(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=10)


class BalticRules(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=5)


class UninflectedRules(LanguageRules):
    grammar = InflectionGrammar(max_ending_length=0, declines_names=False)


def build_pronoun_pattern(pronouns: str) -> str:
    """Build a pattern for `pronouns`. Only the first letter may be uppercase, since SE and SI are acronyms."""
    spellings = "|".join(f"{pronoun}|{pronoun.capitalize()}" for pronoun in pronouns.split("|"))
    return rf"(?<!\S)\(?(?:{spellings})\)?(?!\S)"
