"""Markup in UI strings: code, URLs, placeholders, entities, escapes and access keys."""

import html
import re
from bisect import bisect_right
from functools import cache
from html.entities import html5

import regex

from termgate.languages.message_format import OBJECT_REPLACEMENT, mask_icu_syntax

_NAME = r"[-+@\dA-Z_a-z]"
_SEGMENT = rf"\.?+{_NAME}++(?:\.{_NAME}++)*+"
_CODE_TAG = r"(?:code|pre|tt|samp|var|script|style)\b"
_BBCODE_TAG = r"(?:[bisu]|url|img|color|bgcolor|size|font|font_size|center|quote|code|hint)"
CODE_PATTERN = rf"""
      (?<![-+\dA-Z_a-zÀ-ɏ]) (?={_NAME}{{1,64}}+[./:]\S) (?:
          (?:[A-Za-z][+\dA-Za-z]{{1,30}}+://|mailto:)[!#-;=?-~]*+
        | (?:www|[-+.0-9A-Z_a-z]{{1,64}}+@[-0-9A-Za-z]++) (?:\.[-0-9A-Za-z]++)++ (?:/[!#-;=?-~]*+)?+
        | (?<![./]) (?:{_NAME}{{1,64}}+[./]){{0,12}} {_NAME}{{2,64}}+ \.[a-z][a-z\d_]++ (?![A-Z/À-ɏ])
        | [A-Za-z]: (?:\\{_SEGMENT})++ )
    | (?<![^\s"(]) (?: :[a-z][_a-z]++ | @:[.\w]++ | [A-Za-z]++\(\) ) (?![À-ɏ])
    | (?=[-~./\\\[\]%{{$`<]) (?:
          (?: (?<![\w)>/}}]) (?:~|\.\.?+)?+ | (?<=[\u0e00-\ud7ff]) (?=/{_SEGMENT}/) ) (?:/{_SEGMENT})++ /?+ (?![À-ɏ])
        | \\\\{_SEGMENT} (?:\\{_SEGMENT})++
        | \]\( [^\s()]{{1,500}}+ \) | \]\[ [-\w]{{1,80}}+ \]
        | %\(\w++\)[-\d.]*+[a-z] | %<\w++>[-\d.]*+[a-z] | %(?:\d++\$)?+\#@\w++@ | %arg\b
        | %[A-Z_]{{3,40}}+%?+ | %[A-Z_a-z]{{3,40}}+%(?!\w)
        | (?<!\d) % (?: (?:\d++\$)?+ [-+\#]?+ \d*+ (?:\.\d++)?+ (?:ll?+|z)?+ [sdiufgxcrn@] ) | (?<!\d) %L?+\d++
        | \{{\{{[^{{}}\n]{{0,80}}+\}}\}} | [%$]?+\{{[\w.:!$]*+\}}
        | \{{\ *+\$?+[-\w.]++(?:\([^(){{}}\n]{{0,80}}+\))?+\ *+\}}
        | \{{\w++:[-+<>^,.%\w]{{1,20}}+\}} | \{{%[^%\n]{{1,200}}+%\}}
        | \$t?+\([-\w.:]++(?:,[^()\n]{{0,200}}+)?+\) | \$[A-Za-z_][\dA-Z_a-z]*+\$?+
        | \[\[[\w.]{{1,80}}+\]\] | \[(?:/?+{_BBCODE_TAG} | {_BBCODE_TAG}=[^\[\]\n]{{1,500}}+)\] (?!\()
        | (?<!\S)--[a-z][-a-z]*+ | ```[^`]{{1,5000}}+``` | ``[^`\n]{{1,200}}+`` | `[^`'\n]{{1,80}}+`
        | <{_CODE_TAG}[^<>]{{0,200}}+> (?: [^<]{{1,5000}}+ | <(?!/?{_CODE_TAG}) ){{0,20}}+ </{_CODE_TAG}>
        | <!--[^<>]{{0,500}}+(?<=--)>
        | </?+[0-9A-Za-z][-:\dA-Z_a-z]{{0,40}}+ (?: \s++(?:[-\w:]++=|[%{{])[^<>]{{0,500}}+ | \s*+/ )?+ > )
"""
"""Matches URLs, file names, `:name`, `call()`, paths, link targets, placeholders, options, quoted code and tags.

The pattern is valid for both `re` and `regex`.
"""

STYLE_TAG = regex.compile(r"</?(?:[abiu]|em|strong|span|su[bp]|mark)\b(?!-)")
"""An inline style tag, which does not interrupt a phrase."""

_CODE_PREFILTER = re.compile(r"[/\\%{$`<@\]]|\.[a-z]|--|:\S|\(\)")
_ENCODED = regex.compile(
    r"""
    (?=[&_~\\(（]) (?:
      (?P<entity> &(?:amp;)? \#?+ [0-9A-Za-z]{2,31}+ ; | && )
    | (?P<escape> \\ (?: [nrt'"] | u[0-9A-Fa-f]{4} ) )
    | (?P<key> [(（] [&_~] [0-9A-Za-z] [)）]
             | (?<!&) & (?!(?<=\b[A-Z]{1,2}&)[A-Z]s?\b) (?=\p{L})     # R&D and AT&T keep theirs
             | (?<!~) ~ (?=\p{L})
             | _ (?=\p{L}[^_\n]{0,60}+$) (?<=^[^_\n]{0,60}_) ) )    # The only one in a label
    """,
    regex.VERBOSE | regex.MULTILINE,
)
_ESCAPES = {"n": "\n", "r": "\n", "t": "\t", "'": "'", '"': '"'}


@cache
def _get_code_pattern() -> re.Pattern[str]:
    return re.compile(CODE_PATTERN, re.VERBOSE)


class DecodedText:
    """A string with entities and escapes decoded and access key markers removed."""

    __slots__ = ("_ends", "_starts", "text")

    def __init__(self, original: str) -> None:
        self.text = mask_icu_syntax(original)
        # Pairs of an offset in `text` and the delta to the original's offsets from that point on.
        self._starts: list[tuple[int, int]] = []
        self._ends: list[tuple[int, int]] = []
        if has_encoded_markup(self.text):
            self._decode_markup(self.text)

    def _decode_markup(self, text: str) -> None:
        matches = list(_ENCODED.finditer(text))
        code = (
            [match.span() for match in _get_code_pattern().finditer(text)]
            if matches and _CODE_PREFILTER.search(text)
            else []
        )
        parts, consumed_end, offset_delta = [], 0, 0
        self._starts, self._ends = [(0, 0)], [(0, 0)]
        for match in matches:
            start, end = match.span()
            if (span_index := bisect_right(code, (start, len(text)))) and start < code[span_index - 1][1]:
                continue
            decoded = _decode_match(match)
            parts += [text[consumed_end:start], decoded]
            consumed_end, offset_delta = end, offset_delta + end - start - len(decoded)
            self._starts.append((end - offset_delta, offset_delta))
            # A marker after a word is excluded from its span.
            self._ends.append((end - offset_delta + (not decoded), offset_delta))
        self.text = "".join([*parts, text[consumed_end:]])

    def to_original_span(self, start: int, end: int) -> tuple[int, int]:
        """Map the span from `start` to `end` in `text` to offsets in the original string."""
        if not self._starts:
            return start, end
        return _shift_offset(start, self._starts), _shift_offset(end, self._ends)


def _shift_offset(offset: int, shifts: list[tuple[int, int]]) -> int:
    return offset + shifts[bisect_right(shifts, offset, key=lambda shift: shift[0]) - 1][1]


def _decode_match(match: regex.Match[str]) -> str:
    encoded = match[0]
    if match.lastgroup == "key":
        return ""
    if match.lastgroup == "escape":
        decoded = _ESCAPES.get(encoded[1]) or chr(int(encoded[2:], 16))
        return OBJECT_REPLACEMENT if "\ud800" <= decoded <= "\udfff" else decoded
    name = encoded.lstrip("&").removeprefix("amp;") or "amp;"  # A toolkit with access keys writes & as &&.
    # Any other entity is product-specific and is treated as a placeholder.
    return html.unescape("&" + name) if name in html5 or name[0] == "#" else OBJECT_REPLACEMENT


def has_encoded_markup(text: str) -> bool:
    """Return False if `DecodedText` is guaranteed to leave `text` unchanged."""
    return "&" in text or "{" in text or "_" in text or "\\" in text or "~" in text


def strip_markup(text: str) -> str:
    """Return the words and punctuation of `text`, with U+FFFC in place of each placeholder, code span or URL."""
    if has_encoded_markup(text):
        text = DecodedText(text).text
    if not _CODE_PREFILTER.search(text):
        return text
    return _get_code_pattern().sub(lambda match: "" if STYLE_TAG.match(match[0]) else OBJECT_REPLACEMENT, text)
