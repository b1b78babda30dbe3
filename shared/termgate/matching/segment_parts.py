"""Division of a string and its translation into the parts that must each use the term's translation."""

from typing import NamedTuple

from termgate.languages.message_format import IcuBranch, find_icu_branches
from termgate.matching.sentence_pairs import pair_sentences

MAX_BRANCHES = 100
MAX_SENTENCE_LENGTH = 2_000
"""In a longer unaligned text no word can be attributed to a term, so a missing translation stays an error."""


class SegmentPart(NamedTuple):
    source: str
    source_offset: int
    target: str
    target_offset: int
    sentence: int | None
    """1-based, or None if the part is not one of several aligned sentences."""


def list_message_variants(source: str, target: str) -> list[tuple[str, str]]:
    """Return both strings once for each ICU plural or select branch of `target`, with the alternatives of that branch
    replaced by spaces, so that offsets are unchanged.
    """
    target_branches = find_icu_branches(target)
    if not 0 < len(target_branches) <= MAX_BRANCHES:
        return [(source, target)]
    source_branches = find_icu_branches(source)
    variants = {}
    for branch in target_branches:
        enclosing = [other for other in target_branches if other.start <= branch.start and branch.end <= other.end]
        selectors = {other.argument: other.selector for other in enclosing}
        variant = _select_branches(target, target_branches, selectors)
        variants[variant] = _select_branches(source, source_branches, selectors), variant
    return list(variants.values())


def _select_branches(text: str, branches: list[IcuBranch], selectors: dict[str, str]) -> str:
    """Keep the branch of each choice that `selectors` names, or else its `other` branch."""
    selected_choices = {branch.choice for branch in branches if selectors.get(branch.argument) == branch.selector}
    characters = list(text)
    for branch in branches:
        if branch.selector != (selectors[branch.argument] if branch.choice in selected_choices else "other"):
            characters[branch.start : branch.end] = " " * (branch.end - branch.start)
    return "".join(characters)


def split_sentence_parts(whole: SegmentPart) -> list[SegmentPart]:
    """Return the aligned sentences of `whole`, or `whole` itself if they cannot be aligned."""
    source, target = whole.source, whole.target
    if not (pairs := pair_sentences(source, target)):
        return [whole]
    parts, target_offset = [], 0
    for number, ((start, end), sentence) in enumerate(pairs, 1):
        target_offset = max(target.find(sentence, target_offset), 0)
        parts.append(SegmentPart(source[start:end], start, sentence, target_offset, number))
        target_offset += len(sentence)
    return parts
