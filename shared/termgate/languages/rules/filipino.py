"""Filipino."""

from termgate.languages.rules.base import LanguageRules
from termgate.languages.word_lists import parse_word_set


class Filipino(LanguageRules):
    case_markers = parse_word_set("ang ng sa ay")
    plural_marker = "mga"
    function_words = case_markers | parse_word_set("na at o")
    conjunctions = parse_word_set("at o")
