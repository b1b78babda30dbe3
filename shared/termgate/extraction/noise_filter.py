"""Strips numbering, prices and other page noise from terms, and rejects text that is not a term."""

from functools import cache

import regex

from termgate.languages.normalization import clean_text

MAX_LENGTH = 80
MAX_WORDS = 7

_NUMBER = r"\d++(?:[,.]\d++)*+(?:\s?[-~～–]\s?\d++(?:[,.]\d++)*+)?+"
_CURRENCY = (
    r"(?:\p{Sc}|(?:USD|EUR|GBP|KRW|JPY|CNY|RMB|THB|CHF|won|yen|yuan|baht|euros?|dollars?)\b|[万만千천]?\s?[円元원])"
)
_UNITS = (
    r"(?:(?:shots?|units?|sessions?|times|visits?|areas?|syringes?|vials?|lines|pcs|pieces?|packs?|ea|min(?:ute)?s?"
    r"|h(?:ou)?rs?|days?|weeks?|months?|years?|cc|ml|mg|kg|(?<!\.\d\d)(?-i:g)|oz|iu|u|mm|cm|[kmgt]i?b|(?-i:x))"
    r"(?![\p{Latin}\d])"
    r"|%|％|ショット|単位|部位|か所|ヶ所|[回本個枚分]|샷|유닛|부위|[회개분줄]|单位|單位|毫升|[次支发發])"
)
_AMOUNT = (
    rf"(?:{_CURRENCY}\s?{_NUMBER}[k만]?|(?<![\p{{Latin}}\d.-]|\d,){_NUMBER}\s?(?:{_CURRENCY}|{_UNITS})|"
    rf"(?<=\s)[x×]\s?\d+)"
)
# Amounts are stripped only at a term's start or end. Some leading ones are part of the term: "5% glucose solution", "24
# hour urine test".
_TRAILING_AMOUNT = regex.compile(
    rf"(?i)(?:\s(?:from|only|just|for|ab|nur))?[\s:/=–—-]*+{_AMOUNT}"
    rf"(?:[\s/~～+]|{_AMOUNT}|{_UNITS}|off\b|each\b|per\b|から|부터|起|할인)*+$"
)
_LEADING_AMOUNT = regex.compile(
    rf"(?i)^(?!{_NUMBER}\s?(?:[%％](?!\s?off)|(?:hour|day|week|month|year)\b)){_AMOUNT}(?:\s?off)?(?:\sof)?[\s:–—-]++"
)
_AMOUNTS = regex.compile(rf"(?i){_AMOUNT}")
_DIGIT = regex.compile(r"(?<![%$\d])\d")
_PRICE = regex.compile(rf"(?i){_CURRENCY}\s?\d|\d\s?{_CURRENCY}")
_PARENTHETICAL = regex.compile(
    r"(?:(?<=^|[^\p{Latin}\d])[(\[]|[（［【〔<＜]|(?<=\w)[(\[](?![a-z ]*[)\]])(?=[^()\[\]]*[)\]]$))"
    r"[^()\[\]（）【】]{0,80}+[)\]）］】〕>＞](?![\p{Latin}\d-])"
)
_BADGES = r"(?:NEW|HOT|BEST|SALE|EVENT|POPULAR)!*"
_BADGE = regex.compile(rf"^{_BADGES}\s(?=.*[^\p{{Lu}}\s])|(?<=[^\p{{Lu}}\s])\s{_BADGES}$|\s[-–—]\s.*[!！]$")
_NUMBERING = regex.compile(
    r"^(?:(?:\p{L}+ ?)?(?:\d+|[A-Z](?=\.\d))(?:\.\d+)*+\.\s|第\s?\d+\s?章\s?|\d+\)\s"
    r"|[\p{Han}\p{Hangul}] ?\d+(?:\.\d+)++\s|\d+(?:\.\d+)++\s(?=\p{Lu}\p{Ll}{2}|\P{Latin}))"
)
_EDGE_SYMBOLS = regex.compile(r"^[\s\p{So}*•·※:：\"“”«»「」–—-]+|[\s\p{So}\ufe0f*•·※:：,;\"“”«»「」~～–—]+$|[®™]")
_NOT_A_TERM = regex.compile(
    r"[|｜›»<>=`{}@!?！？。、，;…\\\x22“”]|\s\.$|\s[/·•–—-]\s|://|www\.|^/|\w{3}\.$|[,:：]\s|\d{4}[-./]\d"
)
_LANGUAGE_CODES = "en ko ja zh de fr es pt it ru th vi id ar tr nl pl mn ms hi kr jp cn tw vn eng kor jpn chn"
# In upper case these codes are also common abbreviations.
_AMBIGUOUS_CODES = ("IT", "ID", "AR", "PT", "MS")


def strip_term_noise(text: str) -> str:
    """Return `text` without numbering, prices, quantities and parentheticals, or '' if the remainder is not a term."""
    if len(text) > 4 * MAX_LENGTH:
        return ""
    term, previous_term = _NUMBERING.sub("", clean_text(text)), ""
    while term != previous_term:
        previous_term = term
        for pattern in (_PARENTHETICAL, _TRAILING_AMOUNT, _LEADING_AMOUNT, _BADGE, _EDGE_SYMBOLS):
            term = pattern.sub("", term).strip()
    term = clean_text(term)
    has_valid_length = (1 < len(term) <= MAX_LENGTH and term.count(" ") < MAX_WORDS) or regex.fullmatch(
        r"\p{Han}|\p{Hangul}", term
    )
    if not has_valid_length or not any(map(str.isalpha, term)) or _NOT_A_TERM.search(term) or _PRICE.search(term):
        return ""
    return (
        ""
        if is_language_switcher(term) or regex.fullmatch(_BADGES, term) or term.count("(") != term.count(")")
        else term
    )


def mask_amounts(text: str) -> str:
    """Replace each price and quantity in `text` with a separator."""
    return _AMOUNTS.sub(" | ", text) if _DIGIT.search(text) else text


def is_language_switcher(text: str) -> bool:
    """Return whether `text` contains only language codes and names."""
    if len(text) > 200 or text in _AMBIGUOUS_CODES:
        return False
    names = _get_language_names()
    parts = regex.split(
        r"[\s/,·]+", regex.sub(r"(?<=\b[a-z]{2})[-_][a-z]{2,4}\b", _strip_language_subtag, text.casefold())
    )
    return text.casefold() in names or all(part in names for part in parts)


def _strip_language_subtag(match: regex.Match[str]) -> str:
    """Remove the suffix of a language tag (en-US, zh-Hant), but not of a hyphenated word (de-ice)."""
    return "" if len(match[0]) == 3 or match[0][1:] in ("hans", "hant") else match[0]


@cache
def _get_language_names() -> frozenset[str]:
    names = (
        "english 한국어 日本語 中文 简体中文 繁體中文 简体 繁體 deutsch français español português "
        "italiano русский ไทย ภาษาไทย "
        "العربية türkçe nederlands polski монгол korean japanese chinese german french spanish russian thai vietnamese"
    )
    return frozenset([*_LANGUAGE_CODES.split(), *names.split(), "tiếng việt", "bahasa indonesia"])
