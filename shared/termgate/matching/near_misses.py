"""Texts that contain a translation but mean something else: Überdosis for Dosis, vitamina D for vitamina A."""

import re
from functools import cache, lru_cache

from termgate.languages.designators import DESIGNATOR, find_designators
from termgate.languages.rules import get_rules
from termgate.languages.rules.base import PrefixMeaning
from termgate.languages.tokenization import is_unspaced_script

_WORD_START = "(?<![A-Za-zÀ-ɏА-я])"
_ENDING = re.compile(r"\w*")
_REVERSING_PREFIXES = "un|i[nmlr]|d[eé]s?|dis|[eo]nt|on|epä|ni?e|не|де|アン"
_CUE_DISTANCE = 25
"""Maximum number of characters between a term and the source word that justifies a prefix."""


def find_prefixed_forms(
    form: str, target: str, language: str, source: str, term_range: tuple[int, int], source_language: str
) -> list[tuple[int, int]]:
    """Return the ranges of `target` where a word of `form` has a prefix that negates or changes its meaning, unless
    `source` expresses that meaning near `term_range` too: Unterseite is right for child page.
    """
    ranges, (start, end) = [], term_range
    for prefix in _find_prefixes(target, language):
        word_start = prefix.end() + target.startswith("-", prefix.end())
        roots = _list_form_roots(form)
        text = target[word_start : word_start + len(form)].lower()
        if (root := next(filter(text.startswith, roots), "")) and prefix[0].lower() not in form.lower():
            meaning = next(key for key in get_rules(language).all_meaning_prefixes if prefix[key])
            window = max(0, start - _CUE_DISTANCE), end + (0 if meaning == "non" else _CUE_DISTANCE)
            if not _compile_cue_pattern(meaning, source_language).search(
                source, *(() if meaning == "negation" else window)
            ):
                root_end = word_start + len(root)
                ending = None if is_unspaced_script(root) else _ENDING.match(target, root_end)
                ranges.append((prefix.start(), ending.end() if ending else root_end))
    return ranges


def find_reversed_form(form: str, target: str) -> tuple[int, int] | None:
    """Return the range of a word of `target` that is one of `form` with a negating or reversing prefix: ungültig.

    Many other words start with these letters, so this only explains a translation that is known to be absent.
    """
    for word in _list_form_roots(form)[::2]:
        root = word if is_unspaced_script(word) else word[: max(4, len(word) - 3)]
        if found_range := _find_word_range(f"(?:{_REVERSING_PREFIXES})-?{re.escape(root)}", word, target):
            return found_range
    return None


def has_negation_cue(source: str, source_language: str) -> bool:
    return _compile_cue_pattern("negation", source_language).search(source) is not None


@lru_cache(maxsize=1 << 15)
def has_negated_word(source: str, source_language: str) -> bool:
    """Return False if `follows_negation` is False at every offset."""
    return _compile_negation_pattern(source_language).search(source) is not None


def follows_negation(source: str, offset: int, source_language: str) -> bool:
    """Return True if the word at `offset` is directly negated: non-invasive."""
    end = offset - source.endswith("-", 0, offset)
    window = max(0, offset - _CUE_DISTANCE), offset + _CUE_DISTANCE
    return any(match.end() == end for match in _compile_negation_pattern(source_language).finditer(source, *window))


def find_unnegated_form(form: str, is_negated: bool, target: str, language: str) -> tuple[int, int] | None:
    """Return the range of `target` that has `form` with no negation anywhere, although `form` has one or its term
    `is_negated` in the source. Return None if `language` has no table of negations.
    """
    prefix = _compile_negation_pattern(language).search(form)
    if not (prefix or is_negated) or "non" not in get_rules(language).meaning_cues:
        return None
    has_negation = _compile_cue_pattern("non", language).search(target) or any(
        prefix.lastgroup in ("non", "negation") for prefix in _find_prefixes(target, language)
    )
    if has_negation or not (roots := _list_form_roots(form[prefix.end() :] if prefix else form)):
        return None
    return _find_word_range(f"(?:{re.escape(roots[0])}|{re.escape(roots[1])})", roots[0], target)


def may_follow_prefix(text: str, offset: int, language: str) -> bool:
    """Return False if the word at `offset` certainly has no prefix that `find_prefixed_forms` would report."""
    if text[offset - 1] != " ":
        return _compile_prefix_pattern(language).search(text, max(0, offset - 4), offset) is not None
    prefix = _compile_prefix_pattern(language).match(text, text.rfind(" ", 0, offset - 1) + 1)
    return prefix is not None and prefix.end() == offset


def find_changed_designators(form: str, target: str, language: str) -> list[tuple[int, int]]:
    """Return the ranges of `target` that have the word next to the designator of `form` and any designator beside it,
    longest first.
    """
    ranges = []
    for designator in find_designators(form, language):
        words = re.findall(r"\w+", form[: designator.start()])[-1:] or re.findall(r"\w+", form[designator.end() :])[:1]
        for word in words:
            word_pattern = re.escape(word) if is_unspaced_script(word) else re.escape(_strip_ending(word)) + r"\w*"
            pattern = rf"(?:{DESIGNATOR.pattern}[- ]?)?(?i:{word_pattern})(?:[- ]?{DESIGNATOR.pattern})?"
            ranges += [match.span() for match in re.finditer(pattern, target)]
    return sorted(ranges, key=lambda span: span[0] - span[1])


def _find_word_range(start_pattern: str, word: str, target: str) -> tuple[int, int] | None:
    """Return the range of the first word of `target` that starts with `start_pattern`. It includes the word's ending,
    unless `word` is in an unspaced script.
    """
    ending = "" if is_unspaced_script(word) else _ENDING.pattern
    match = re.search(f"{_WORD_START}{start_pattern}{ending}", target, re.IGNORECASE)
    return match.span() if match else None


@lru_cache(maxsize=16)
def _find_prefixes(target: str, language: str) -> list[re.Match[str]]:
    return list(_compile_prefix_pattern(language).finditer(target))


@lru_cache(maxsize=1 << 12)
def _list_form_roots(form: str) -> list[str]:
    """Return each word of `form` in lowercase, followed by its root."""
    words = [word for word in re.findall(r"[^\s-]+", form.lower()) if len(word) > 2 or is_unspaced_script(word)]
    return [spelling for word in words for spelling in (word, _strip_ending(word))]


def _strip_ending(word: str) -> str:
    return word[: max(2, len(word) - 1) if is_unspaced_script(word) else max(4, len(word) - 2)]


@cache
def _compile_prefix_pattern(language: str) -> re.Pattern[str]:
    """Build a pattern with one named group for each meaning."""
    groups = (f"(?P<{meaning}>{prefixes})" for meaning, prefixes in get_rules(language).all_meaning_prefixes.items())
    return re.compile(f"{_WORD_START}(?:{'|'.join(groups)})", re.IGNORECASE)


@cache
def _compile_negation_pattern(language: str) -> re.Pattern[str]:
    return re.compile(f"{_WORD_START}(?:{get_rules(language).all_meaning_prefixes['non']})", re.IGNORECASE)


@cache
def _compile_cue_pattern(meaning: PrefixMeaning, source_language: str) -> re.Pattern[str]:
    """Build a pattern for `meaning` in the source. If the language has no table of negations, any text matches."""
    rules = get_rules(source_language)
    if meaning in ("non", "negation") and meaning not in rules.meaning_cues:
        return re.compile("")
    cues = filter(None, [rules.all_meaning_prefixes.get(meaning), rules.meaning_cues.get(meaning)])
    return re.compile(f"{_WORD_START}(?:{'|'.join(cues)})", re.IGNORECASE)
