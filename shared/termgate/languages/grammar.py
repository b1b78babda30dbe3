"""Inflection analysis with ending tables and Snowball stemmers."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import NamedTuple

from termgate.languages.language_tags import get_base_language

LONG_ROOT = "....."
"""Shorter roots give too many false positives, such as caso and casa, or форма and формация."""


class Paradigm(NamedTuple):
    """An inflection rule: a word with one of `surface_endings` may have a citation form with one of `citation_endings`.

    `root` is a pattern for the end of the root, at most 6 letters long. The default matches any 3 letters.
    """

    surface_endings: str
    citation_endings: str = ""
    root: str = "..."


def _expand_affixes(spec: str) -> tuple[str, ...]:
    """Expand `spec`: `"- s"` is the empty affix or s, and `"- ler + - de"` is the Cartesian product of both lists."""
    slots = [[affix.strip("-") for affix in slot.split()] for slot in spec.split("+")]
    return tuple(dict.fromkeys(map("".join, product(*slots))))


@dataclass(frozen=True)
class InflectionGrammar:
    paradigms: tuple[Paradigm, ...] = ()
    shifts: tuple[tuple[str, str], ...] = ()
    """Substitutions that reverse a root change caused by an ending: Zähn-e to Zahn, рубц-а to рубец."""
    prefixes: tuple[tuple[str, str], ...] = ()
    """Pairs of a prefix and the text that it replaces."""
    article: str = ""
    """Written as a prefix, which a glossary may or may not include."""
    irregular: tuple[tuple[str, str], ...] = ()
    uninflected: frozenset[str] = frozenset()
    """Words that only look inflected."""
    max_ending_length: int = 3
    """Maximum length of an ending that is accepted without a paradigm."""
    compounds: bool = False
    declines_names: bool = True
    stems: Mapping[str, str] = field(default_factory=dict)
    """Maps a verb's alternate stem to its infinitive stem: verschob to verschieb."""

    @cached_property
    def _rules_by_ending(self) -> dict[str, list[tuple[re.Pattern[str], tuple[str, ...]]]]:
        """Rules by ending. Every suffix of an ending is also a key, so a backward scan can stop at the first miss."""
        endings: dict[str, list[tuple[re.Pattern[str], tuple[str, ...]]]] = {}
        for paradigm in self.paradigms:
            rule = (
                re.compile(f"(?:{paradigm.root})$"),
                _expand_affixes(paradigm.citation_endings or paradigm.surface_endings),
            )
            for ending in _expand_affixes(paradigm.surface_endings):
                for start in range(len(ending) + 1):
                    endings.setdefault(ending[start:], [])
                endings[ending].append(rule)
        return endings

    def strip_prefixes(self, word: str) -> list[str]:
        """Return `word` and its variants without clitics."""
        return [word] + [
            remainder
            for prefix, replacement in self.prefixes
            if word.startswith(prefix) and len(remainder := replacement + word[len(prefix) :]) >= 2 + (len(prefix) < 2)
        ]

    def analyze_word(self, word: str) -> list[tuple[str, tuple[str, ...]]]:
        """Return each possible root of `word`, with its citation endings."""
        analyses: list[tuple[str, tuple[str, ...]]] = []
        if word in self.uninflected:
            return analyses
        for stem in self.strip_prefixes(word) if self.prefixes else (word,):
            analyses.append((stem, ("",)))
            split_index = len(stem)
            while split_index and (paradigms := self._rules_by_ending.get(stem[split_index:])) is not None:
                root, split_index = stem[:split_index], split_index - 1
                roots = None
                for pattern, citation_endings in paradigms:
                    if pattern.search(root, split_index - 5):
                        roots = roots or (self._reverse_root_shifts(root) if self.shifts or self.stems else [root])
                        for candidate_root in roots:
                            analyses.append((candidate_root, citation_endings))
        for plural, singular in self.irregular:
            if word.endswith(plural):
                analyses.append((word.removesuffix(plural) + singular, ("",)))
        return analyses

    @cached_property
    def _shift_patterns(self) -> list[tuple[re.Pattern[str], str]]:
        return [(re.compile(pattern), replacement) for pattern, replacement in self.shifts]

    @cached_property
    def _reverse_root_shifts(self) -> Callable[[str], list[str]]:
        return lru_cache(maxsize=1 << 14)(self._list_unshifted_roots)

    def _list_unshifted_roots(self, root: str) -> list[str]:
        roots = [root, *[pattern.sub(new, root) for pattern, new in self._shift_patterns if pattern.search(root)]]
        if self.stems:
            split_indexes = range(max(0, len(root) - 8), len(root) - 2)
            roots += [
                root[:split_index] + self.stems[root[split_index:]]
                for split_index in split_indexes
                if root[split_index:] in self.stems
            ]
        return roots

    def get_citation_forms(self, word: str) -> set[str]:
        """Return the citation forms under which a glossary may list `word`."""
        citation_forms = {root + ending for root, endings in self.analyze_word(word) for ending in endings}
        return (
            citation_forms | {self.article + citation_form for citation_form in citation_forms}
            if self.article
            else citation_forms
        )


def parse_prefixes(prefixes: str) -> tuple[tuple[str, str], ...]:
    return tuple((prefix, "") for prefix in _expand_affixes(prefixes) if prefix)


def parse_substitutions(spec: str) -> tuple[tuple[str, str], ...]:
    return tuple((pattern, replacement) for pattern, _, replacement in (pair.partition(">") for pair in spec.split()))


def parse_stem_alternations(spec: str) -> dict[str, str]:
    """Parse `spec`: `"nehm>nomm,nimm"` maps both `nomm` and `nimm` to `nehm`."""
    return {variant: stem for stem, variants in parse_substitutions(spec) for variant in variants.split(",")}


def build_action_noun_grammar(*endings: str, shifts: str = "") -> InflectionGrammar:
    """Build an action noun grammar. Most roots need 4 letters to avoid false positives such as estación and estar."""
    paradigms = tuple(Paradigm(ending_spec, root="....|^cr[eéi]|^ed[iy]") for ending_spec in endings)
    return InflectionGrammar(paradigms, parse_substitutions(shifts))


@cache
def _has_stemmer(code: str) -> bool:
    import Stemmer

    try:
        Stemmer.Stemmer(code)
    except KeyError, UnicodeError:
        return False
    return True


def stem_words(words: list[str], language: str) -> list[str]:
    """Return the Snowball stems of `words`, or `words` unchanged if `language` has no stemmer."""
    import Stemmer

    code = {"nb": "no", "nn": "no", "ms": "id", "hr": "sr", "bs": "sr", "sk": "cs"}.get(
        get_base_language(language), get_base_language(language)
    )
    # A stemmer is not thread-safe, and is cheap to create.
    return list(Stemmer.Stemmer(code, 0).stemWords(words)) if _has_stemmer(code) else words
