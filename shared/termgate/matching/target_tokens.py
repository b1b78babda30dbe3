"""The tokens of a target text, and the search for one glossary word among them."""

from bisect import bisect_left
from functools import cached_property
from itertools import accumulate, compress, repeat

import regex

from termgate.languages.inflections import (
    get_grammar,
    is_compound_prefix,
    is_compound_suffix,
    is_inflectional_ending,
    split_separable_verb,
)
from termgate.languages.rules import get_rules
from termgate.languages.rules.korean import compile_korean_conjugation_pattern
from termgate.languages.tokenization import (
    JOINER,
    fold_token,
    is_unspaced_script,
    is_word_token,
    split_pieces,
    strip_leading_space,
)
from termgate.languages.word_boundaries import AMBIGUOUS_BOUNDARY_SCRIPT, is_whole_word
from termgate.matching.word_roots import (
    DERIVATION_MARKER,
    MIN_ROOT_LENGTH,
    OPTIONAL_SPELLINGS,
    get_candidate_initials,
    get_form_roots,
    get_root_initials,
    get_target_word_roots,
    strip_variable_accents,
)

_VERB_AFFIX = regex.compile(
    r"(?<=..)(?:[하되][다기]|[함됨된한들]|(?:되었|했|하였)?[습합됩]니다|する|します|済み?|中|[なに])$|(?<=\p{Han}\p{Hiragana}*)\p{Hiragana}$"
    r"|^(?:已|การ|ความ)(?=..)"
)


class TargetTokens:
    """`pieces` are the tokens as written and `words` their comparison keys. A position is an index into both."""

    def __init__(self, text: str, language: str) -> None:
        self._language, self._grammar, self._rules = language, get_grammar(language), get_rules(language)
        pieces = split_pieces(text)
        words = list(map(fold_token, pieces, repeat(language)))
        self.pieces, self.words = list(compress(pieces, words)), list(filter(None, words))
        self._root_indexes: dict[str, dict[str, list[int]]] = {}

    @cached_property
    def _word_positions(self) -> dict[str, list[int]]:
        """Token positions by word. Hyphenated words are also listed without the hyphen."""
        words, positions = self.words, dict[str, list[int]]()
        for position, word in enumerate(words):
            positions.setdefault(word, []).append(position)
            if word in (JOINER, "&") and 0 < position < len(words) - 1:
                joined_words = [words[position - 1] + words[position + 1]]
                if self._grammar.compounds and self.pieces[position + 1][0] in " ," and position + 2 < len(words):
                    # Haut- und Haarpflege contains Hautpflege.
                    last = words[position + 2][:40]
                    joined_words += [
                        words[position - 1] + last[split_index:] for split_index in range(3, len(last) - 2)
                    ]
                for spelling in joined_words:
                    positions.setdefault(spelling, []).append(position - 1)
        return positions

    def find_separated_verb(self, verb: str) -> list[int]:
        """Find `verb` split at its particle: hinzufügen as hinzugefügt or fügen … hinzu. The noun Einladung is searched
        as einladen.
        """
        positions = []
        for particle, remainder in split_separable_verb(verb, self._language):
            for infix in ("ge", "zu"):
                positions += self.find_word(particle + infix + remainder)
            # A double particle splits again: stellen … wieder her.
            particle_positions = self._word_positions.get(particle) or self._word_positions.get(
                particle.removeprefix("wieder")
            )
            if particle_positions and (conjugated := self.find_word(remainder)):
                positions += particle_positions + conjugated
        return positions

    def find_word(self, word: str, *, verbatim: bool = False) -> list[int]:
        """Return the positions of the folded glossary `word`, in any inflection and inside compounds."""
        if is_unspaced_script(word):
            return self._find_unspaced_run(word, verbatim) or ([] if verbatim else self._find_conjugated_verb(word))
        if len(word) < 2 or not word[0].isalpha() or (verbatim and not self._grammar.declines_names):
            return sorted(
                self._word_positions.get(word, []) + self._word_positions.get(word + "s", []) * (len(word) > 2)
            )
        roots = (
            frozenset([strip_variable_accents(word, self._language)])
            if verbatim
            else get_form_roots(word, self._language)
        )
        positions: set[int] = set()
        for initial in get_root_initials(roots, self._language):
            by_root = self._get_root_index(initial)
            for root in roots.intersection(by_root):
                positions.update(by_root[root])
        if self._grammar.compounds:
            for root in roots:
                if root.removeprefix(DERIVATION_MARKER) in self._concatenated_vocabulary[0]:
                    positions.update(self._find_in_compounds(root, word, DERIVATION_MARKER + root in roots))
        return sorted(positions)

    def _get_root_index(self, initial: str) -> dict[str, list[int]]:
        """Return positions by root for words whose root may start with `initial`. Lazy, since word analysis dominates
        check time.
        """
        if (by_root := self._root_indexes.get(initial)) is None:
            by_root = self._root_indexes[initial] = {}
            for word in [word for word, initials in self._initials if initial in initials]:
                for root in get_target_word_roots(word, self._language):
                    by_root.setdefault(root, []).extend(self._word_positions[word])
        return by_root

    @cached_property
    def _initials(self) -> list[tuple[str, str]]:
        return [(word, get_candidate_initials(word, self._language)) for word in self._word_positions]

    @cached_property
    def _concatenated_vocabulary(self) -> tuple[str, list[int], list[str]]:
        words = [word for word in self._word_positions if is_word_token(word)]
        unaccented = [strip_variable_accents(word, self._language) + " " for word in words]
        return "".join(unaccented), [0, *accumulate(map(len, unaccented))], words

    def _find_in_compounds(self, root: str, word: str, is_verb: bool) -> list[int]:
        if root.startswith(DERIVATION_MARKER) and len(root) > MIN_ROOT_LENGTH + 1:
            # A compound uses a verb's root: verzendkosten, for verzending.
            root, is_verb = root[1:], True
        if len(root) < MIN_ROOT_LENGTH - (len(root) == len(word)):
            return []
        joined, starts, words = self._concatenated_vocabulary
        positions, language = [], self._language
        is_truncated = word[:-1] == root and word[-1] in self._rules.retained_final_vowels
        for offset in _find_substring_offsets(joined, root):
            word_index = bisect_left(starts, offset + 1) - 1
            before, remainder = (
                joined[starts[word_index] : offset],
                joined[offset + len(root) : starts[word_index + 1] - 1],
            )
            # Not Rohr for Ohr, unsicher for sicher, or vertaal for taal.
            if before not in ("", "ge") and not is_compound_prefix(before, language):
                continue
            may_be_compound = len(root + remainder) > 6 and (
                not is_truncated or remainder.startswith(("en", "s"))
            )  # Not Tablet for Tab.
            if is_inflectional_ending(remainder, language) or (
                may_be_compound and is_compound_suffix(remainder, language, after_verb=is_verb)
            ):
                positions += self._word_positions[words[word_index]]
        return positions

    @cached_property
    def _concatenated_text(self) -> tuple[str, list[int]]:
        # A multi-word loanword is written with or without middle dots: アクセス・ログ.
        pairs = zip(self.pieces, self.words, strict=True)
        words = ["" if piece in "・･" else word.translate(OPTIONAL_SPELLINGS) for piece, word in pairs]
        return "".join(words), list(accumulate(map(len, words)))

    def _find_unspaced_run(self, run: str, verbatim: bool) -> list[int]:
        text, ends = self._concatenated_text
        if not run.translate(OPTIONAL_SPELLINGS):
            return self._word_positions.get(run[0], [])
        normalized_run = run.translate(OPTIONAL_SPELLINGS)
        root = normalized_run if verbatim else _VERB_AFFIX.sub("", normalized_run)
        offsets = _find_substring_offsets(text, root)
        if len(root) == 1 < len(normalized_run):  # 腫れ is in 腫れる, but not in 腫瘍.
            offsets = [offset for offset in offsets if "ぁ" <= text[offset + 1 : offset + 2] <= "ゖ"]
        spans = [(bisect_left(ends, offset + 1), bisect_left(ends, offset + len(root)) + 1) for offset in offsets]
        if not AMBIGUOUS_BOUNDARY_SCRIPT.search(root):
            return [first for first, _ in spans]
        return [first for first, after in spans if self._is_whole_run(run, first, after)]

    def _find_conjugated_verb(self, verb: str) -> list[int]:
        if (pattern := compile_korean_conjugation_pattern(verb)) is None:
            return []
        ends = list(accumulate(map(len, self.pieces)))
        return [bisect_left(ends, match.start() + 1) for match in pattern.finditer("".join(self.pieces))]

    def _is_whole_run(self, run: str, first: int, after: int) -> bool:
        # ー is optional only in a long word: ビール is not ビル.
        is_short = len(run) <= 3 and "ァ" <= run[0] <= "ヺ"
        if is_short and not "".join(self.words[first : after + 1]).startswith(_VERB_AFFIX.sub("", run)):
            return False
        matched_text = "".join(self.pieces[first:after])
        before = (
            "".join(self.pieces[max(0, first - 8) : first]) if matched_text == strip_leading_space(matched_text) else ""
        )
        return is_whole_word(
            before, strip_leading_space(matched_text), "".join(self.pieces[after : after + 8]), lenient=True
        )


def _find_substring_offsets(text: str, part: str) -> list[int]:
    offsets, offset = [], -1
    while (offset := text.find(part, offset + 1)) >= 0:
        offsets.append(offset)
    return offsets
