"""Splitting of a field that contains several alternative translations."""

import re

_LIST_SEPARATOR = re.compile(r"[;；؛|/(（]")
_PARENTHESIZED_ALTERNATIVE = (
    r" ?[(（](?:or|also|oder|od\.|bzw\.|auch|ou|aussi|o|oppure|eller|tai|lub|albo|nebo|vagy|sau|veya"
    r"|или|або|または|或者?|또는):? ?(?<![a-zа-я])([^()（）]+)[)）]$"
)
_ALTERNATIVE_SEPARATOR = re.compile(
    rf"(?<=[^\s|/;])(?:(?: *; +|；| *؛ *| *\| *| +/ +)(?=[^\s|/;])|{_PARENTHESIZED_ALTERNATIVE})"
)


def split_alternatives(text: str, term: str) -> list[str]:
    """Split `text` such as `Narbe; Wundmal` into translations, unless the source `term` has the same punctuation."""
    if len(text) > 2_000 or any(
        separator in term
        for separator_match in _ALTERNATIVE_SEPARATOR.finditer(text)
        for separator in _LIST_SEPARATOR.findall(separator_match[0])
    ):
        return [text]
    texts = [part for part in _ALTERNATIVE_SEPARATOR.split(text) if part]
    return texts if texts and all(part.count("(") == part.count(")") for part in texts) else [text]
