"""Lossless tokenization: the pieces concatenate to the original text, so offsets need no mapping.

A piece is one token with its leading whitespace. A token is a word, a number, a symbol, a code span, or one character
of a script without word separators.
"""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

import regex

from termgate.languages.language_tags import get_base_language
from termgate.languages.markup import CODE_PATTERN, STYLE_TAG, strip_markup
from termgate.languages.normalization import make_comparison_key
from termgate.languages.rules import get_rules

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ーｰﾞﾟ"
"""Scripts that are segmented by dictionary or character by character."""
_LETTER = rf"[\p{{L}}--[{UNSPACED_SCRIPTS}]]"
_PIECE = regex.compile(
    rf"""
    [\s\p{{Cf}}]*+ (?:
        [A-Za-z]++ (?=[ ,]|\.?+\Z) | [.,](?=\ |\Z)                   # Most tokens, the quick way
      | \p{{Latin}}++ (?=[.:!?]?+\s) | [\p{{Han}}ぁ-ゖァ-ヺ가-힣](?![\p{{M}}ﾞﾟ])
      | {CODE_PATTERN}
      | {_LETTER} (?: [{_LETTER}\p{{M}}\d\u200d\u2060]++ | \xad(?:\r?\n)?+ | _++(?={_LETTER}|\d) )*+
        (?: (?<!\d) (?:[+＋]{{2}} | [+\#＋＃](?!{_LETTER}|\d)) )?+   # C++ and C# are not C
      | \d++ (?:[.,．]\d++)*+
      | [เ-ไເ-ໄ]{{0,2}}+ [ก-ฮກ-ຮ] [\p{{M}}ะาำະາຳ]*+                       # No Thai or Lao word ends inside one
      | [\u1100-\u115f][\u1160-\u11ff]++                           # A decomposed Hangul syllable
      | .[\p{{M}}ﾞﾟ]*+
      | \Z
    )""",
    regex.VERBOSE | regex.DOTALL | regex.V1,
)
_SPACE = regex.compile(r"[\s\p{Cf}]*+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}ーｰ]")
_IS_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")
_WORD_CONNECTORS = frozenset("-‐‑'’")

JOINER = "-"
"""The folded value of a hyphen that directly follows a word."""

split_pieces: Callable[[str], list[str]] = _PIECE.findall


def strip_leading_space(piece: str) -> str:
    if piece.isascii():
        return piece.lstrip()
    space = _SPACE.match(piece)
    return piece[space.end() :] if space else piece


@lru_cache(maxsize=1 << 16)
def fold_token(piece: str, language: str) -> str:
    """Return the comparison key of `piece`. It is empty for ignorable tokens: ®, or a tag such as <b>."""
    token = strip_leading_space(piece)
    if token.isascii() and token.isalnum() and ("I" not in token or not get_rules(language).has_dotless_i):
        return token.lower()
    if not token or STYLE_TAG.match(token):
        return ""
    if token in "—―" or (token[0] in "[]" and len(token) > 1):
        return token
    # `make_comparison_key` maps hiragana to katakana, which in running text would match シミ in 楽しみ.
    folded = unicodedata.normalize("NFKC", token) if _KANA.match(token) else make_comparison_key(token, language)
    if folded in ("-", "・", "･"):
        return "—" if piece[0].isspace() else JOINER
    return folded


def is_unspaced_script(word: str) -> bool:
    return not word.isascii() and _IS_UNSPACED.match(word) is not None


def is_word_token(word: str) -> bool:
    return word[:1].isalnum()


def tokenize_words(text: str, language: str) -> list[str]:
    """Return the words, numbers and punctuation of `text` as written, with U+FFFC in place of code.

    Hyphens and apostrophes stay inside words: sous-page, wasn't, l'image. Unspaced scripts are segmented by dictionary.
    """
    words: list[str] = []
    run = ""
    for piece in split_pieces(strip_markup(text)):
        token = strip_leading_space(piece)
        if run and not (is_unspaced_script(token) and token == piece):
            words += segment_words(run, language)
            run = ""
        if is_unspaced_script(token):
            run += token
        elif token == piece and is_word_token(token) and _ends_with_connector(words):
            words[-2:] = [words[-2] + words[-1] + token]
        elif token:
            words.append(token if token == piece or token not in _WORD_CONNECTORS else " " + token)
    return [word.lstrip() for word in words + segment_words(run, language)]


def _ends_with_connector(words: list[str]) -> bool:
    return (
        len(words) > 1
        and words[-1] in _WORD_CONNECTORS
        and is_word_token(words[-2])
        and not is_unspaced_script(words[-2])
    )


def segment_words(run: str, language: str) -> list[str]:
    """Split `run`, in a script without spaces, into words with ICU. Hangul, which has spaces, is not split."""
    if len(run) < 2:
        return [run] if run else []
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, get_base_language(language)))
