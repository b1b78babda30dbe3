"""Detect spreadsheet formulas, for formats in which an escaping apostrophe would alter the term."""

import re

FORMULA_REASON = "a formula if the file is opened in a spreadsheet"

# After a sign, require a function call, an external reference or arithmetic. `-OH group` is only a name error.
_FORMULA_PATTERN = re.compile(r"[=＝].|[-+@－＋＠].*?(\w\s?[(（]|[|!]|\d\s?[-+*/^&]\s?\d)", re.DOTALL)


def is_formula(text: str) -> bool:
    return bool(_FORMULA_PATTERN.match(text))
