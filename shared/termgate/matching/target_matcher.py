"""Detection of a term's translation in a target text. More lenient than source matching, since a miss produces a
finding.
"""

import re
from bisect import bisect_left
from functools import cached_property, lru_cache

from termgate.languages.casing import is_case_compatible, to_lowercase
from termgate.languages.designators import DESIGNATOR
from termgate.languages.markup import DecodedText, has_encoded_markup
from termgate.languages.normalization import clean_text
from termgate.languages.rules import get_rules
from termgate.languages.tokenization import fold_token, is_unspaced_script, is_word_token
from termgate.matching.search_variants import SearchUnit, SearchVariant, build_search_variants
from termgate.matching.target_tokens import TargetTokens
from termgate.matching.word_roots import has_regular_ending

_MAX_SCANNED_LENGTH = 5_000
"""A longer text is indexed once instead of being scanned for each translation."""
_DESIGNATOR_GAP = re.compile("P*(?:DP*C+P*)*")
"""The tokens between a word and its designator: particles or punctuation (P), designators (D), conjunctions (C)."""
_WORD_OPENERS = " \n(«“„\"'’"
_WORD_END = re.compile(r"""[^\W\d_]*+(?=[.,:;!?)»”“"…]*+(?:\s|\Z))""")
_VARIABLE_ENDING = re.compile(r"(?<=\S{3})[^\W\d_]{1,3}$")
_SELF_DELIMITED = re.compile("[一-鿿]+|(?P<katakana>[ァ-ヺー]+)")
_KATAKANA = re.compile("[ァ-ヺーｦ-ﾟ\u3099\u309a]")


class TargetTextMatcher:
    def __init__(self, text: str, language: str) -> None:
        self._language, self._rules = language, get_rules(language)
        self._text = DecodedText(text).text if has_encoded_markup(text) else text
        self.lowercase_text = to_lowercase(self._text, language)
        self._is_scannable = len(self.lowercase_text) == len(self._text) <= _MAX_SCANNED_LENGTH
        self._results: dict[tuple[str, bool, bool], bool] = {}

    @cached_property
    def _tokens(self) -> TargetTokens:
        return TargetTokens(self._text, self._language)

    def contains_form(self, form: str, *, verbatim: bool = False, case_sensitive: bool = False) -> bool:
        """Return True if all words of `form` occur close together, in any order and inflection.

        With `verbatim`, `form` is a name: it may take endings in languages that decline names, but keeps all its
        letters.
        """
        if (is_found := self._results.get(key := (form, verbatim, case_sensitive))) is None:
            is_found = self._results[key] = (
                not case_sensitive and self.find_delimited_form(form, verbatim) >= 0
            ) or self._search_tokens(form, verbatim, case_sensitive)
        return is_found

    def count_form(self, form: str) -> int:
        """Return the number of occurrences of `form`, by the rules of `contains_form`."""
        variants = build_search_variants(form, self._language, False)
        return max((len(set(self._find_variant(variant, False))) for variant in variants), default=0)

    def find_delimited_form(self, form: str, verbatim: bool = False) -> int:
        """Return the offset in `lowercase_text` of whole words that differ from `form` at most in their ending, or -1.

        This finds most translations without tokenizing the text, and the same words recur often enough to cache.
        """
        if not self._is_scannable:
            return -1
        text, (prefix, script) = self._text, _get_search_prefix(form, self._language)
        start = self.lowercase_text.find(prefix)
        while start >= 0:
            end = start + len(prefix)
            if script:
                if script == "han" or not _KATAKANA.search(text[start - 1 : start] + text[end : end + 1]):
                    return start
            elif (
                text[start - 1 : start] in _WORD_OPENERS
                and (ending := _WORD_END.match(text, end))
                and _is_inflection(text[start : ending.end()], form, self._language, verbatim)
            ):
                return start
            start = self.lowercase_text.find(prefix, end)
        return -1

    def _search_tokens(self, form: str, verbatim: bool, case_sensitive: bool) -> bool:
        variants = build_search_variants(form, self._language, verbatim)
        return any(self._find_variant(variant, case_sensitive) for variant in variants)

    def _find_variant(self, variant: SearchVariant, case_sensitive: bool) -> list[int]:
        """Return one token position for each occurrence of `variant`."""
        units, unit_positions = variant.units, []
        for unit in units:
            positions = self._tokens.find_word(unit.word, verbatim=unit.is_verbatim)
            if self._rules.separable_particles and not unit.is_verbatim:
                positions = sorted(positions + self._tokens.find_separated_verb(unit.word))
            if case_sensitive or unit.original_text[1:] != unit.original_text[1:].lower():
                positions = [p for p in positions if self._matches_unit_case(unit, p, case_sensitive)]
            if not positions or len(units) == 1:
                return positions
            unit_positions.append(positions)
        for index, unit in enumerate(units):
            if unit.is_designator:
                unit_positions[index] = self._find_designated_words(units, unit_positions, index)
        return _find_anchors(unit_positions, variant.max_distance)

    def _find_designated_words(self, units: list[SearchUnit], positions: list[list[int]], index: int) -> list[int]:
        """Return the positions of the form's adjacent words that the letter or number `units[index]` stands next to,
        alone or in a list: vitaminas A y D.
        """
        minor_words = self._rules.particles | self._rules.conjunctions
        attached_positions = set()
        for other in {index - 1, index + 1}.intersection(range(len(units))):
            is_unspaced = is_unspaced_script(units[other].word)
            for position in positions[index]:
                if self._tokens.pieces[position].islower() and self._tokens.words[position] in minor_words:
                    continue
                next_index = bisect_left(positions[other], position)
                for neighbor in positions[other][max(0, next_index - 1) : next_index + 1]:
                    is_reordered = (neighbor < position) != (other < index)
                    # The 2 of `1 типа 2 года` does not belong to a word that has its own designator.
                    if is_reordered and (is_unspaced or self._is_designator(neighbor + index - other)):
                        continue
                    neighbor_end = neighbor + (len(units[other].word) if is_unspaced else 1)
                    gap = range(neighbor_end, position) if neighbor < position else range(neighbor - 1, position, -1)
                    if len(gap) < 20 and _DESIGNATOR_GAP.fullmatch("".join(map(self._classify_token, gap))):
                        attached_positions.add(neighbor)
        return sorted(attached_positions)

    def _is_designator(self, position: int) -> bool:
        return 0 <= position < len(self._tokens.pieces) and self._classify_token(position) == "D"

    def _classify_token(self, position: int) -> str:
        """Return the letter that stands for a token in `_DESIGNATOR_GAP`."""
        piece, word = self._tokens.pieces[position], self._tokens.words[position]
        if DESIGNATOR.fullmatch(piece.strip()):
            return "D"
        if word in self._rules.conjunctions or word in ",/&、":
            return "C"
        is_ordinal_suffix = len(piece) <= 2 and not piece[0].isspace()
        return "P" if is_ordinal_suffix or word in self._rules.particles or not is_word_token(word) else "W"

    def _matches_unit_case(self, unit: SearchUnit, position: int, sensitive: bool) -> bool:
        if self._tokens.words[position][:2] != unit.word[:2]:
            return True  # After a prefix or inside a compound, case is determined by grammar.
        original_text = clean_text(self._tokens.pieces[position])
        return is_case_compatible(
            unit.original_text, original_text, case_sensitive=sensitive, is_single_word=False, is_sentence_start=True
        )


@lru_cache(maxsize=1 << 14)
def _get_search_prefix(form: str, language: str) -> tuple[str, str]:
    """Return the start of `form` that its regular inflections share, and its script if that needs no spaces."""
    if match := _SELF_DELIMITED.fullmatch(form):
        return form, match.lastgroup or "han"
    return to_lowercase(_VARIABLE_ENDING.sub("", form), language) or "\0", ""


@lru_cache(maxsize=1 << 15)
def _is_inflection(text: str, form: str, language: str, verbatim: bool) -> bool:
    if text == form or (form[1:].islower() and to_lowercase(text, language) == to_lowercase(form, language)):
        return True
    match build_search_variants(form, language, verbatim):
        case [SearchVariant([SearchUnit(word, is_verbatim=False)])] if form[1:].islower() and form.isalpha():
            if has_regular_ending(fold_token(text, language), word, language):
                return True
    return TargetTextMatcher(text, language)._search_tokens(form, verbatim, False)


def _find_anchors(positions: list[list[int]], max_distance: int) -> list[int]:
    """Return the positions of the rarest word that have every other word within `max_distance`."""
    rarest, *others = sorted(positions, key=len)
    return [
        anchor
        for anchor in rarest
        if all(
            (offset := bisect_left(other, anchor - max_distance)) < len(other)
            and other[offset] <= anchor + max_distance
            for other in others
        )
    ]
