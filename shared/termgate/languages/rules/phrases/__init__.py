"""Each language's rules for finding noun phrases, from which terms are extracted."""

from termgate.languages.language_tags import get_base_language
from termgate.languages.rules.phrases.base import PhraseParser
from termgate.languages.rules.phrases.east_asian import ChineseParser, JapaneseParser, KoreanParser
from termgate.languages.rules.phrases.english import EnglishParser
from termgate.languages.rules.phrases.german import GermanParser
from termgate.languages.rules.phrases.romance import ROMANCE_CODES, RomanceParser

_PARSERS: dict[str, type[PhraseParser]] = {
    "de": GermanParser,
    "en": EnglishParser,
    "ja": JapaneseParser,
    "ko": KoreanParser,
    "zh": ChineseParser,
} | dict.fromkeys(ROMANCE_CODES, RomanceParser)


def create_phrase_parser(language: str) -> PhraseParser:
    """Return a parser for one corpus. It accumulates evidence about that corpus's words."""
    return _PARSERS.get(get_base_language(language), PhraseParser)(language)
