"""Terms with a parenthetical that running text omits: bookmark (verb), (to) log in, file(s)."""

import re

_PARENTHETICAL = re.compile(
    r"(?<!\S)[(\[]([^()\[\]]++)[)\]](?!\S)|（([^（）]++)）|(?<=[^\W\d]{3})\((?:e?s|e?n|e|x)\)(?!\w)"
)


def expand_parenthetical_variants(term: str) -> list[str]:
    """Return `term`, `term` without parentheticals, and each parenthetical that is its acronym or expansion."""
    if "(" not in term and "[" not in term and "（" not in term:
        return [term]
    bare_term = " ".join(_PARENTHETICAL.sub("", term).split())
    synonyms = []
    for match in _PARENTHETICAL.finditer(term):
        # It stands only for the words before it: human immunodeficiency virus (HIV) test is also HIV test.
        parenthetical, before = (match[1] or match[2] or "").strip(), term[: match.start()].strip()
        if _is_abbreviation(parenthetical, before) or _is_abbreviation(before, parenthetical):
            synonyms.append(" ".join(_PARENTHETICAL.sub("", parenthetical + term[match.end() :]).split()))
    return list(dict.fromkeys([term, bare_term, *synonyms])) if any(map(str.isalnum, bare_term)) else [term]


def _is_abbreviation(abbreviation: str, expansion: str) -> bool:
    """Return True if `abbreviation` abbreviates `expansion`: ROI for region of interest, but not US for color."""
    if (
        " " in abbreviation
        or sum(map(str.isupper, abbreviation)) < 2
        or abbreviation[:1].lower() != expansion[:1].lower()
    ):
        return False
    letters = iter(expansion.lower())
    return all(letter in letters for letter in abbreviation.lower() if letter.isalpha())
