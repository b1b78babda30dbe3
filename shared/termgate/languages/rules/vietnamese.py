"""Vietnamese."""

import unicodedata
from typing import override

import regex

from termgate.languages.rules.base import UninflectedRules

_TONE_MARK = regex.compile(r"(o[ae]|(?<!q)uy)([\u0300\u0301\u0303\u0309\u0323])(?![\p{L}\p{M}])")


class Vietnamese(UninflectedRules):
    or_conjunction = " hoặc "
    has_variable_accents = False
    has_latin1_variants = True

    @override
    def normalize_variants(self, text: str, language: str) -> str:
        """Move a tone mark to its traditional position. Both hoá and hóa are in use."""
        decomposed = unicodedata.normalize("NFD", text)
        return unicodedata.normalize("NFC", _TONE_MARK.sub(lambda m: m[1][0] + m[2] + m[1][1], decomposed))
