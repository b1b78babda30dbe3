"""Thai."""

from typing import override

import regex

from termgate.languages.rules.base import UninflectedRules

_THAI_AM = regex.compile(r"\u0e4d([\u0e48-\u0e4b])")
_THAI_TONE_FIRST = regex.compile(r"([\u0e48-\u0e4b])([\u0e31\u0e34-\u0e37])")


class Thai(UninflectedRules):
    or_conjunction = "หรือ"
    has_contextual_variants = True
    meaning_prefixes = {"negation": "ไม่"}

    @override
    def normalize_variants(self, text: str, language: str) -> str:
        text = _THAI_AM.sub("\\1\u0e4d", text).replace("เเ", "แ")
        return _THAI_TONE_FIRST.sub(r"\2\1", text)
