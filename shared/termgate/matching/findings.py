"""A terminology finding and its message."""

from typing import Literal

import msgspec

from termgate.languages.normalization import clean_text

FindingKind = Literal["missing", "forbidden", "forbidden_source"]
Severity = Literal["error", "warning"]
FindingReason = Literal[
    "", "near_miss", "not_translated", "replaced", "probably_replaced", "wrong_sense", "left_out", "related_word",
    "kept_phrase", "part_of_speech", "fixed_phrase", "other_languages", "homograph", "negation_dropped", "repeated",
    "other_term",
]  # fmt: skip

WARNING_EXPLANATIONS: dict[FindingReason, str] = {
    "left_out": "it is reworded or left out",
    "repeated": "the translation has that, but not for this occurrence",
    "related_word": 'the translation has the related word "{found}"',
    "kept_phrase": 'the translation keeps "{found}" from the source',
    "part_of_speech": "it seems to be another part of speech here",
    "fixed_phrase": "it seems to be part of a fixed phrase here",
    "other_languages": "other languages also differ here, so it may have another sense",
    "homograph": "it has several senses, and the one used here was not verified",
}
"""The reasons that make a `missing` finding a warning."""
_ERROR_SUFFIXES: dict[FindingReason, str] = {
    "near_miss": ', not "{found}"',
    "not_translated": ', not left as "{found}"',
    "replaced": ', not "{found}"',
    "probably_replaced": '; it seems to be translated as "{found}"',
    "other_term": '; "{found}" translates another term',
    "wrong_sense": '; "{found}" translates its other sense',
}


class TerminologyFinding(msgspec.Struct):
    """A terminology fault. `missing`: no allowed translation is used. `forbidden`, `forbidden_source`: a forbidden
    translation or term is used.

    `text` spans `start`..`end`: in the target for `forbidden`, otherwise in the source. `approved` is False if the
    missing translation has no human approval. `sentence` is 1-based, and is set if the string was checked sentence by
    sentence. `found` is the target text that stands for a missing translation, if it is known, and spans
    `found_start`..`found_end`. `reason` is the evidence for the severity of a `missing` finding.
    """

    kind: FindingKind
    text: str
    start: int
    end: int
    concept: str
    term: str
    expected: list[str]
    segment: str = ""
    line: int | None = None
    column: int | None = None
    approved: bool = True
    sentence: int | None = None
    severity: Severity = "error"
    reason: FindingReason = ""
    found: str = ""
    found_start: int | None = None
    found_end: int | None = None

    def set_reason(self, reason: FindingReason) -> None:
        """Set `reason` and the severity that it implies."""
        self.reason, self.severity = reason, "warning" if reason in WARNING_EXPLANATIONS else "error"

    @property
    def message(self) -> str:
        text, expected = clean_text(self.text), " or ".join(f'"{form}"' for form in self.expected)
        if self.kind != "missing":
            subject = f'"{text}" for "{self.term}"' if self.kind == "forbidden" else f'"{text}" in the source'
            return f"forbidden: {subject}" + (f"; use {expected}" if expected else "")
        subject = f'missing: "{text}"' + (f" in sentence {self.sentence}" if self.sentence else "")
        found = clean_text(self.found)
        if self.reason == "negation_dropped":
            return f'{subject} is negated, but "{found}" in the translation is not'
        if explanation := WARNING_EXPLANATIONS.get(self.reason):
            return f"{subject} is usually {expected}; {explanation.format(found=found)}"
        requirement = "stay as it is" if self.expected == [text] else f"be translated as {expected}"
        return f"{subject} should {requirement}{_ERROR_SUFFIXES.get(self.reason, '').format(found=found)}"
