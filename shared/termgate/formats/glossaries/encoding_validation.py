"""Validation of a detected encoding against the glossary's languages.

A glossary has too little text for reliable detection, and chardet's confidence does not predict its errors.
"""

import re

from termgate.errors import InputError
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary
from termgate.languages import language_tags

_MOJIBAKE_PATTERN = re.compile(r"[A-Za-z][¡-¬¯±³¶¸¹¼-¿„†‡‰”][a-zß-ÿ]")
_CODE_PAGES_BY_SCRIPT = {"Cyrl": "cp1251 koi8-r", "Grek": "cp1253", "Hebr": "cp1255", "Arab": "cp1256", "Thai": "cp874",
                         "Jpan": "cp932", "Kore": "cp949", "Hans": "gb18030", "Hant": "big5hkscs"}  # fmt: skip
_LATIN_CODE_PAGES = {
    **dict.fromkeys(["bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sq", "sr"], "cp1250"),
    **dict.fromkeys(["az", "tr"], "cp1254"),
    **dict.fromkeys(["et", "lt", "lv"], "cp1257"),
    "vi": "cp1258",
}


def validate_guessed_encoding(parsed_glossary: ParsedGlossary) -> None:
    """Raise InputError unless each term decodes identically in a code page of its language."""
    encoding = parsed_glossary.guessed_encoding
    for entry in parsed_glossary.entries:
        for tag, forms in ((parsed_glossary.source, entry.terms), *entry.forms.items()):
            for text in (form.text for form in forms if not form.text.isascii()):
                data, code_pages = text.encode(encoding, "replace"), _get_code_pages(tag)
                if _MOJIBAKE_PATTERN.search(text) or all(data.decode(page, "replace") != text for page in code_pages):
                    raise InputError(
                        f"{parsed_glossary.name} is not in Unicode, and as {encoding} line {entry.line} would read "
                        f"{text[:40]!r}. Save it as UTF-8, or name its encoding, as in --encoding {code_pages[0]}."
                    )


def _get_code_pages(language: str) -> list[str]:
    latin_code_page = _LATIN_CODE_PAGES.get(language_tags.get_base_language(language), "cp1252")
    return _CODE_PAGES_BY_SCRIPT.get(language_tags.get_script(language), latin_code_page).split()
