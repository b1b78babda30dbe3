"""Rules by language. Each module holds the tables and rules of a language, as a subclass of `LanguageRules`.

To add a language, write its subclass and add its case to `get_rules`.
"""

from functools import lru_cache

from termgate.languages.language_tags import get_base_language
from termgate.languages.rules.base import AgglutinativeRules, BalticRules, LanguageRules, UninflectedRules


@lru_cache(maxsize=1 << 10)
def get_rules(language: str) -> LanguageRules:  # noqa: C901
    """Return the rules for the tag `language`. A module is imported on first use, to keep start-up fast."""
    match code := get_base_language(language):
        case "ar" | "fa" | "ur":
            from termgate.languages.rules import arabic

            return arabic.RULES_BY_CODE[code]
        case "eu":
            from termgate.languages.rules.basque import Basque

            return Basque()
        case "bn":
            from termgate.languages.rules.bengali import Bengali

            return Bengali()
        case "fil" | "tl":
            from termgate.languages.rules.filipino import Filipino

            return Filipino()
        case "ca":
            from termgate.languages.rules.catalan import Catalan

            return Catalan()
        case "zh":
            from termgate.languages.rules.chinese import Chinese

            return Chinese()
        case "cs" | "sk":
            from termgate.languages.rules import czech

            return czech.RULES_BY_CODE[code]
        case "nl" | "af":
            from termgate.languages.rules import dutch

            return dutch.RULES_BY_CODE[code]
        case "en":
            from termgate.languages.rules.english import English

            return English()
        case "fi" | "et":
            from termgate.languages.rules import finnish

            return finnish.RULES_BY_CODE[code]
        case "fr":
            from termgate.languages.rules.french import French

            return French()
        case "de" | "gsw" | "lb":
            from termgate.languages.rules import german

            return german.RULES_BY_CODE[code]
        case "el":
            from termgate.languages.rules.greek import Greek

            return Greek()
        case "he":
            from termgate.languages.rules.hebrew import Hebrew

            return Hebrew()
        case "hi":
            from termgate.languages.rules.hindi import Hindi

            return Hindi()
        case "hu":
            from termgate.languages.rules.hungarian import Hungarian

            return Hungarian()
        case "id" | "ms":
            from termgate.languages.rules import indonesian

            return indonesian.RULES_BY_CODE[code]
        case "it":
            from termgate.languages.rules.italian import Italian

            return Italian()
        case "ja":
            from termgate.languages.rules.japanese import Japanese

            return Japanese()
        case "ko":
            from termgate.languages.rules.korean import Korean

            return Korean()
        case "pl":
            from termgate.languages.rules.polish import Polish

            return Polish()
        case "pt":
            from termgate.languages.rules.portuguese import Portuguese

            return Portuguese()
        case "gl" | "ast":
            from termgate.languages.rules import romance

            return romance.RULES_BY_CODE[code]
        case "ro":
            from termgate.languages.rules.romanian import Romanian

            return Romanian()
        case "ru":
            from termgate.languages.rules.russian import Russian

            return Russian()
        case "sv" | "da" | "nb" | "no" | "nn" | "is":
            from termgate.languages.rules import scandinavian

            return scandinavian.RULES_BY_CODE[code]
        case "be" | "bg" | "mk" | "sr" | "bs" | "hr" | "sl":
            from termgate.languages.rules import slavic

            return slavic.RULES_BY_CODE[code]
        case "es":
            from termgate.languages.rules.spanish import Spanish

            return Spanish()
        case "th":
            from termgate.languages.rules.thai import Thai

            return Thai()
        case "tr" | "az":
            from termgate.languages.rules import turkish

            return turkish.RULES_BY_CODE[code]
        case "uk":
            from termgate.languages.rules.ukrainian import Ukrainian

            return Ukrainian()
        case "vi":
            from termgate.languages.rules.vietnamese import Vietnamese

            return Vietnamese()
        case "hy" | "ka" | "kk" | "kn" | "ky" | "ml" | "mn" | "mr" | "ta" | "te" | "uz":
            return AgglutinativeRules()
        case "lt" | "lv":
            return BalticRules()
        case "km" | "lo" | "my":
            return UninflectedRules()
    return LanguageRules()
