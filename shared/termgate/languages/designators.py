"""Letters and numbers that identify a member of a series: vitamin A, type 2, factor VIII, β-blocker."""

import re

from termgate.languages.word_lists import get_function_words

_LETTER = "A-Za-zÀ-ɏЀ-ӿΆ-ώ"
DESIGNATOR = re.compile(rf"(?<![{_LETTER}\d])(?:[A-ZА-ЯΑ-ω]|\d+(?:[.,]\d+)*|[IVX]{{2,4}})(?![{_LETTER}\d'’])")

_PAIRS = [
    *zip(
        ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"], map(str, range(1, 13)), strict=True
    ),
    *zip("αβγδκω", ["alpha", "beta", "gamma", "delta", "kappa", "omega"], strict=True),
]
_EQUIVALENTS = dict(_PAIRS) | {second: first for first, second in _PAIRS}
_CYRILLIC = re.compile("[а-я]")
_HOMOGLYPHS = dict(zip("ABCEKАВСЕК", "АВСЕКABCEK", strict=True))
"""Cyrillic texts write the letter of hepatitis B in either script."""
_CONVERTIBLE = re.compile(
    r"(?<=\w[ -])(?:[IVX]{1,4}|\d\d?)(?![\w'’]|[.,]\d)|\b(?:[αβγδκω]|(?i:alpha|beta|gamma|delta|kappa|omega))\b"
)


def list_designator_variants(text: str) -> list[str]:
    """Return `text` with the other notations of its numerals and letters, if it is a phrase that has any."""
    if " " not in text and "-" not in text:
        return []
    variants = [_CONVERTIBLE.sub(lambda m: _EQUIVALENTS.get(m[0]) or _EQUIVALENTS.get(m[0].lower(), m[0]), text)]
    if _CYRILLIC.search(text):
        variants.append(DESIGNATOR.sub(lambda match: _HOMOGLYPHS.get(match[0], match[0]), text))
    return [variant for variant in variants if variant != text]


def find_designators(text: str, language: str) -> list[re.Match[str]]:
    """Return the designators of the term `text`. A capitalized one-letter function word is none: W toku."""
    return [
        match
        for match in DESIGNATOR.finditer(text)
        if not (
            match.span() == (0, 1)
            and text[1:2] == " "
            and text[0].isalpha()
            and text[2:3].islower()
            and text[0].lower() in get_function_words(language)
        )
    ]
