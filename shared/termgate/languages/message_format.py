"""ICU MessageFormat, whose braces hold both code and text: `{n, plural, one {file} other {files}}`."""

from typing import NamedTuple

import regex

OBJECT_REPLACEMENT = "\ufffc"
"""Replaces non-text content. No term match spans it."""

_HEAD = r"\{\s*+(?P<argument>[\w.]++)\s*+,\s*+"
_CHOICE = _HEAD + r"(?:plural|select|selectordinal)\s*+,(?:\s*+offset:\s*+\d++)?+"
_VALUE = _HEAD + r"(?:number|date|time|spellout|ordinal|duration)\s*+(?:,[^{}]*+)?+\}"
_ARGUMENT = regex.compile(f"{_CHOICE}|{_VALUE}")
_SYNTAX = regex.compile(f"(?P<choice>{_CHOICE})|(?P<value>{_VALUE})|[{{}}]")
_SELECTOR = regex.compile(r"\s*+([^\s{}]++)\s*+\{")
_END = regex.compile(r"\s*+\}")


class IcuBranch(NamedTuple):
    choice: int
    """The offset of the plural or select argument that has this branch."""
    argument: str
    selector: str
    start: int
    end: int


def mask_icu_syntax(text: str) -> str:
    """Replace each span of ICU syntax in `text` with U+FFFC, padded to preserve offsets."""
    if "{" not in text:
        return text
    parts, consumed_end = [], 0
    for start, end in _parse_message(text)[0]:
        parts += [text[consumed_end:start], OBJECT_REPLACEMENT.ljust(end - start)]
        consumed_end = end
    return "".join([*parts, text[consumed_end:]])


def find_icu_branches(text: str) -> list[IcuBranch]:
    """Return the branches of all plural and select arguments in `text`, including nested ones."""
    return _parse_message(text)[1] if "{" in text else []


def _parse_message(text: str) -> tuple[list[tuple[int, int]], list[IcuBranch]]:
    """Return the spans of ICU syntax, and the branches."""
    syntax_spans: list[tuple[int, int]] = []
    branches: list[IcuBranch] = []
    open_braces: list[IcuBranch | None] = []
    position = 0 if _ARGUMENT.search(text) else len(text)
    while match := _SYNTAX.search(text, position):
        start, position = match.span()
        choice, argument = start, match["argument"]
        if match[0] == "{":
            open_braces.append(None)
            continue
        if match[0] == "}":
            if not (open_braces and (branch := open_braces.pop())):
                continue
            branches.append(branch._replace(end=start))
            choice, argument = branch.choice, branch.argument
        if not match["value"] and (selector := _SELECTOR.match(text, position)):
            position = selector.end()
            open_braces.append(IcuBranch(choice, argument, selector[1], position, position))
        elif match[0] == "}" and (end := _END.match(text, position)):
            position = end.end()
        syntax_spans.append((start, position))
    return syntax_spans, branches
