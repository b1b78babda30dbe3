"""HTML rendering of bidirectional text, with each directional run isolated."""

import regex
from markupsafe import Markup

from termgate.languages.markup import CODE_PATTERN

_RIGHT_TO_LEFT_RUN = regex.compile(r"[\p{bc=R}\p{bc=AL}](?:[\p{bc=R}\p{bc=AL}\p{M}\p{Cf} -]*[\p{bc=R}\p{bc=AL}\p{M}])?")
_CODE = regex.compile(CODE_PATTERN, regex.VERBOSE)


def isolate_rtl_runs(sentence: str) -> Markup:
    """Render the English `sentence` as HTML, isolating any Arabic or Hebrew text in it."""
    return Markup('<bdi dir="ltr">{}</bdi>').format(_wrap_matches(sentence, _RIGHT_TO_LEFT_RUN, "<bdi>{}</bdi>"))


def isolate_code_spans(string: str) -> Markup:
    """Render the UI `string` as HTML, with its placeholders and tags marked left-to-right."""
    return _wrap_matches(string, _CODE, '<code dir="ltr">{}</code>')


def _wrap_matches(text: str, pattern: regex.Pattern[str], element: str) -> Markup:
    parts: list[str] = []
    end = 0
    for match in pattern.finditer(text):
        parts += text[end : match.start()], Markup(element).format(match[0])
        end = match.end()
    return Markup().join([*parts, text[end:]])
