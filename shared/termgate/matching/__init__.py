"""Term matching in a text (`Matcher`) and terminology checks of a translation (`check_texts`)."""

from termgate.matching.findings import TerminologyFinding
from termgate.matching.matcher import Matcher, TermMatch
from termgate.matching.prompt import prompt_block
from termgate.matching.segment_check import CheckReport, TranslationSegment, check_segments, require_translations
from termgate.matching.text_check import Alignment, check_texts

__all__ = [
    "Alignment",
    "CheckReport",
    "Matcher",
    "TermMatch",
    "TerminologyFinding",
    "TranslationSegment",
    "check_segments",
    "check_texts",
    "prompt_block",
    "require_translations",
]
