"""Validation that a translation is written in its language's script."""

from functools import cache

import regex

from termgate.languages import language_tags
from termgate.languages.rules.chinese import get_chinese_converter

_SCRIPTS = {"Jpan": ("Han", "Hiragana", "Katakana"), "Kore": ("Hangul",), "Hans": ("Han",), "Hant": ("Han",)}
_LETTER = regex.compile(r"\p{L}")
_MIXED_CYRILLIC_LATIN = regex.compile(r"\p{Cyrillic}\p{Latin}|\p{Latin}\p{Cyrillic}")
_HAN = regex.compile(r"\p{Han}")


@cache
def _compile_script_patterns(language: str) -> tuple[regex.Pattern[str], regex.Pattern[str]] | None:
    """Return patterns for a letter of the script of `language`, and for a letter that is invalid in its terms."""
    code = language_tags.get_script(language)
    native_classes = "".join(rf"\p{{Script={name}}}" for name in _SCRIPTS.get(code, (code,)))
    try:
        # Latin and Greek letters occur in terms of every language: CO2, β-blocker.
        foreign = rf"[\p{{L}}--[{native_classes}\p{{Latin}}\p{{Greek}}\p{{Script=Common}}]]"
        return regex.compile(f"[{native_classes}]"), regex.compile(foreign, regex.V1)
    except regex.error:
        return None  # Unicode has no script with this code.


def has_wrong_script(form: str, language: str, term: str) -> bool:
    """Return True if `form` has letters that are neither in the script of `language` nor copied from `term`."""
    if form.isascii() or not (patterns := _compile_script_patterns(language)):
        return False
    foreign = [letter for letter in patterns[1].findall(form) if letter not in term]
    if language_tags.get_script(language) == "Kore" and patterns[0].search(form):
        foreign = [letter for letter in foreign if not _HAN.match(letter)]  # 反덤핑 is only suspicious.
    if foreign:
        return True
    match language_tags.get_script(language):
        case "Hant":
            return _has_other_chinese_variant(form, "cp950", "s2t")
        case "Hans":
            return _has_other_chinese_variant(form, "gb2312", "t2s")
    return False


def _has_other_chinese_variant(form: str, charset: str, conversion: str) -> bool:
    """Return True if `form` has a character that `charset` lacks and `conversion` changes."""
    return any(get_chinese_converter(conversion)(letter) != letter for letter in _find_unencodable_han(form, charset))


def _find_unencodable_han(form: str, charset: str) -> list[str]:
    return [letter for letter in _HAN.findall(form) if not letter.encode(charset, "ignore")]


def has_suspicious_script(form: str, language: str) -> bool:
    """Return True if `form` may not be in the script of `language`. A weaker test than `has_wrong_script`."""
    if not (patterns := _compile_script_patterns(language)):
        return False
    if (_LETTER.search(form) and not patterns[0].search(form)) or patterns[1].search(form):
        return True
    match language_tags.get_script(language):
        case "Hant":  # Some characters are rare Traditional ones and common Simplified ones: 体, 机.
            converted = get_chinese_converter("s2hk" if language.endswith(("HK", "MO")) else "s2tw")(form)
            return converted.replace("臺", "台") != form.replace("臺", "台")
        case "Hans":
            return get_chinese_converter("t2s")(form) != form
        case "Jpan":
            return bool(_find_unencodable_han(form, "shift_jis_2004"))
    return bool(_MIXED_CYRILLIC_LATIN.search(form))
