"""Word boundaries inside runs of Hangul, katakana or Thai, which are matched character by character."""

import unicodedata
from functools import lru_cache
from itertools import accumulate

import regex

from termgate.languages.tokenization import segment_words

_HANGUL = regex.compile(r"\p{Hangul}*+")
_KATAKANA = regex.compile(r"[\p{Katakana}ー]*+")
_THAI = regex.compile(r"\p{Thai}*+")
KOREAN_ENDING = regex.compile(
    r"들?(?:[은는이가을를의에와과도만로나랑께뿐]|으로|에[서게]|부터|까지|처럼|보다|마다|이?[라란며고다든]|이나|이어야|여야|[인일임요]|입니[다까])*"
    r"|(?:[하한할함합해했되된될됨됩돼됐]|시[키킬킵켜]).*"
)
"""Suffixes that may follow a noun within one word: particles or verbalizers."""
_KOREAN_PREFIXES = "재새각총첫본앱웹탭홈핫키"
"""Words of one syllable that a compound may start with. 비 and 미 are not among them, since they negate it."""
_KOREAN_SUFFIXES = "값명별용중시후전수창란당내간적상형키탭앱화비율액어샵링팅"
"""Suffix syllables that preserve a noun's meaning. Any other syllable forms a different word: 문자열 is not 문자."""
_LOAN_PARTICLE = regex.compile(r"아웃|오프|온|인(?! ?(?:경우|것|때|[지가데]\b))")
"""After a loanword, it is the second half of an English verb: 로그인 is not 로그."""
_BOUND_PREFIXES = ("アン", "イン", "エクス", "コン", "トランス", "プロ", "트랜스", "프로")
_NON_INITIAL_KATAKANA = tuple("ンッァィゥェォャュョ")
CONTEXT_LENGTH = 24
"""Number of characters examined on each side of a match."""
AMBIGUOUS_BOUNDARY_SCRIPT = regex.compile(r"[\p{Hangul}\p{Katakana}\p{Thai}]")
"""Matches a letter of the scripts to which these rules apply."""


def is_whole_word(before: str, matched_text: str, after: str, *, lenient: bool = False) -> bool:
    """Return False if `matched_text` is probably an accidental substring, as ログ is in ダイアログ and 로그 in 블로그.

    Compounds have no spaces, so the remainder of a run may be another word. With `lenient`, a one-syllable Korean word
    may be part of a compound and may take a suffix that preserves its meaning.
    """
    parts = (
        _normalize_nfkc(before[-CONTEXT_LENGTH:]),
        _normalize_nfkc(matched_text),
        _normalize_nfkc(after[:CONTEXT_LENGTH]),
    )
    return (
        _is_whole_katakana_word(*parts)
        and _is_whole_hangul_word(*parts, lenient)
        and _is_whole_thai_word(before, matched_text, after)
    )


def _is_whole_katakana_word(before: str, matched_text: str, after: str) -> bool:
    left, right = _get_adjacent_runs(_KATAKANA, before, matched_text, after)
    if right.startswith("ー"):  # A last vowel is written long or short: ユーザ, ユーザー.
        matched_text, right = matched_text + "ー", right.lstrip("ー")
    if right.startswith(_NON_INITIAL_KATAKANA) or (
        len(matched_text) < 3 and right.startswith(("アウト", "オン", "オフ"))
    ):
        return False
    if left in _BOUND_PREFIXES or 1 in (len(left), len(right)):
        return False
    # A long word is rarely an accidental substring. A short one must end at a dictionary word boundary.
    is_ambiguous = [len(matched_text) < 3 or len(matched_text) + len(remainder) < 6 for remainder in (left, right)]
    if not ((left and is_ambiguous[0]) or (right and is_ambiguous[1])):
        return True
    boundaries = _find_word_boundaries(left + matched_text + right, "ja")
    return (not is_ambiguous[0] or len(left) in boundaries) and (
        not is_ambiguous[1] or len(left + matched_text) in boundaries
    )


def _is_whole_hangul_word(before: str, matched_text: str, after: str, lenient: bool) -> bool:
    left, right = _get_adjacent_runs(_HANGUL, before, matched_text, after)
    if right and unicodedata.normalize("NFD", matched_text)[-1] == "\u1173" and _LOAN_PARTICLE.match(after):
        return False
    if KOREAN_ENDING.fullmatch(right):
        right = ""
    elif right and KOREAN_ENDING.fullmatch(right, 1) and not right.endswith(("인", "일", "임"), 0, 2):
        if not (lenient and right[0] in _KOREAN_SUFFIXES):
            return False
        right = ""
    if len(left) == 1 and (lenient or len(matched_text) > 1) and left in _KOREAN_PREFIXES:
        left = ""
    if left in _BOUND_PREFIXES or any(
        len(remainder) < 2 or (len(matched_text) < 2 and not lenient) for remainder in (left, right) if remainder
    ):
        return False
    # A loanword's L is written twice, to end one syllable and start the next: 카탈로그.
    if left and unicodedata.normalize("NFD", left[-1] + matched_text[0]).count("\u11af\u1105"):
        return False
    # Korean spacing varies inside compounds, but two lone syllables are two words.
    return not (
        len(matched_text) == 3
        and matched_text[1] == " "
        and _get_leading_run(_HANGUL, matched_text)
        and _get_leading_run(_HANGUL, before[::-1] + after)
    )


def _is_whole_thai_word(before: str, matched_text: str, after: str) -> bool:
    """Require a boundary on one side only, since the dictionary lists whole compounds: ยา is in ยาชา, but not in
    พยายาม.
    """
    left, right = _get_adjacent_runs(_THAI, before[-CONTEXT_LENGTH:], matched_text, after[:CONTEXT_LENGTH])
    if len(matched_text) > 4 or not (left and right):
        return True
    return not _find_word_boundaries(left + matched_text + right, "th").isdisjoint(
        (len(left), len(left + matched_text))
    )


@lru_cache(maxsize=1 << 12)
def _find_word_boundaries(run: str, language: str) -> frozenset[int]:
    return frozenset(accumulate(map(len, segment_words(run, language)), initial=0))


def _get_adjacent_runs(script: regex.Pattern[str], before: str, matched_text: str, after: str) -> tuple[str, str]:
    """Return the runs of `script` that continue `matched_text` to the left and to the right."""
    left = _get_leading_run(script, before[::-1])[::-1] if _get_leading_run(script, matched_text) else ""
    return left, _get_leading_run(script, after) if _get_leading_run(script, matched_text[::-1]) else ""


def _normalize_nfkc(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _get_leading_run(script: regex.Pattern[str], text: str) -> str:
    run = script.match(text)
    return run[0] if run else ""
