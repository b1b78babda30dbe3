"""An occurrence of a term whose translation is absent from the aligned target sentence."""

from typing import Literal

import msgspec

from termgate.matching.findings import FindingReason, TerminologyFinding
from termgate.matching.segment_parts import SegmentPart
from termgate.termbase.views import LanguageRow

type TextRange = tuple[int, int]
type Repetition = Literal["", "previous_segment", "other_sentence", "same_sentence"]


class TermAbsence(msgspec.Struct):
    finding: TerminologyFinding
    rows: list[LanguageRow]
    part: SegmentPart
    repetition: Repetition
    """Where the term also occurs. If it does, this occurrence may be a pronoun or be elided."""

    @property
    def is_repeated_in_segment(self) -> bool:
        return self.repetition in ("other_sentence", "same_sentence")

    @property
    def source_range(self) -> TextRange:
        """The range of the term in `part.source`."""
        return self.finding.start - self.part.source_offset, self.finding.end - self.part.source_offset

    def set_result(self, reason: FindingReason, found_range: TextRange | None) -> None:
        """Set the reason of the finding, and its found text to `found_range` of `part.target`."""
        finding, part = self.finding, self.part
        finding.set_reason(reason)
        if found_range:
            finding.found = part.target[slice(*found_range)]
            finding.found_start, finding.found_end = (offset + part.target_offset for offset in found_range)
