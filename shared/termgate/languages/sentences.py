"""Sentence segmentation with ICU."""

import re
from itertools import accumulate, pairwise

TextRange = tuple[int, int]

_WIDE_CHARACTER = re.compile("[\u3000-\u9fff\uac00-\ud7af\uff00-\uff60]")
_TERMINATOR = re.compile(r"[.!?。！？．؟।։።။…][\"'”’»«“」』）)\]\s]*\Z")
_POSSIBLE_BOUNDARY = re.compile(r"[^\w\s,'’-]\s*\S")
# ICU breaks after any period that precedes a capital: z. B., 3. Mai, Dr. Weber.
_ABBREVIATION = re.compile(
    r"(?<![^\s(.'’])(?:[^\W\d]|\d{1,2}|[IVX]{2,4}|[A-Z][a-z]|Mrs|Prof|Fig|Sra|bzw|vgl|vs|ca|np)\.\s*\Z"
)
# ICU never breaks before a lowercase letter, but a sentence can start with mRNA or iOS. Abbreviations are shorter.
_END_BEFORE_LOWERCASE = re.compile(r"\.(?<=[^\W\d_]{6}\.)(?<!approx\.)\s++(?=\w)")
_OPENING_MARKS = "「『（(“‘《【"
_THAI_SPACE = re.compile(r"(?<=[\u0e00-\u0eff]) +(?=[\u0e00-\u0eff])(?![ๆฯ])")
_MIN_THAI_CLAUSE_LENGTH = 20
_LINE_BREAKS_TO_SPACES = str.maketrans("\r\n\x85\u2028\u2029", "     ")


def measure_text_width(text: str) -> int:
    """Return the length of `text` in columns: Chinese, Japanese and Korean characters count twice."""
    return len(text) if text.isascii() else len(text) + len(_WIDE_CHARACTER.findall(text))


def ends_sentence(text: str) -> bool:
    return _TERMINATOR.search(text[-12:]) is not None


def ends_with_thai(text: str) -> bool:
    return "\u0e00" <= text[-1:] <= "\u0eff"


def split_sentences(text: str, language: str = "") -> list[TextRange]:
    """Return the range of each sentence in `text`, without surrounding whitespace. A line break is no boundary.

    Thai and Lao mark sentence ends only with spaces, which also separate clauses, so their ranges are clauses.
    """
    boundaries = _find_icu_boundaries(text, language) if _POSSIBLE_BOUNDARY.search(text) else []
    boundaries += (end.end() for end in _END_BEFORE_LOWERCASE.finditer(text))
    starts = [0]
    thai_spaces = {space.end() for space in _THAI_SPACE.finditer(text)}
    for offset in sorted({*boundaries, *thai_spaces}):
        if offset not in thai_spaces or offset - starts[-1] >= _MIN_THAI_CLAUSE_LENGTH:
            starts.append(offset)
    return [
        (end - len(sentence.lstrip()), start + len(sentence.rstrip()))
        for start, end in pairwise([*starts, len(text)])
        if (sentence := text[start:end]).strip()
    ]


def _find_icu_boundaries(text: str, language: str) -> list[int]:
    from icu4py.breakers import SentenceBreaker

    # ICU's own offsets count UTF-16 units, and it cannot encode a lone surrogate.
    encodable_text = text.translate(_LINE_BREAKS_TO_SPACES).encode(errors="replace").decode()
    sentences = list(SentenceBreaker(encodable_text, language.partition("-")[0] or "und"))[:-1]
    boundaries, backtick_count = [], 0
    for sentence, offset in zip(sentences, accumulate(map(len, sentences)), strict=True):
        backtick_count += sentence.count("`")
        is_in_code = backtick_count % 2 and "`" in text[offset : offset + 200]
        if not (is_in_code or text[offset].islower() or _ABBREVIATION.search(text, max(0, offset - 8), offset)):
            boundaries.append(offset - (sentence[-1] in _OPENING_MARKS))
    return boundaries
