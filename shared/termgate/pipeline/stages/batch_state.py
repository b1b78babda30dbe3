"""A batch's slots, each with its prompt context and accumulated evidence."""

from termgate.gate.candidates import find_candidate_usage
from termgate.gate.policies import GateOutcome, NeedsEvidence, evaluate_evidence
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.model import GateEvidence, JsonRecord, TranslationCandidate
from termgate.providers.base import ExistingTranslation, GenerationQuery, JudgeQuery, NeighborTranslation, PromptConcept


class SlotCase(JsonRecord):
    """One leased slot."""

    subject: PromptConcept
    brief: TranslationConstraints
    turn: int
    version: int
    first: bool
    """True if the slot has no failed attempt."""
    drops: int = 0
    related: dict[str, str] = {}
    taken: list[NeighborTranslation] = []
    house: list[ExistingTranslation] = []
    rechecked: list[str] = []
    """Active machine translations that depend on a translation that has since changed."""
    evidence: GateEvidence | None = None
    """None until the generators have responded, if they are called."""
    generates: bool = True
    """False if the candidates are already known: from review, from dominant usage, or for an audit."""
    reviewed: bool = False
    """True if the slot is in review with stored evidence and lacks only a verdict."""

    @property
    def language(self) -> str:
        return self.brief.language

    def evaluate_policy(self) -> GateOutcome | None:
        return evaluate_evidence(self.evidence, self.brief) if self.evidence else None

    def get_incomplete_candidates(self, evidence_kind: str) -> list[TranslationCandidate]:
        outcome = self.evaluate_policy()
        return (
            outcome.candidates if isinstance(outcome, NeedsEvidence) and outcome.evidence_kind == evidence_kind else []
        )

    def to_generator_question(self) -> GenerationQuery:
        constraints = self.brief
        return GenerationQuery(
            self.subject,
            constraints.language,
            self.related,
            constraints.barred,
            self.house,
            self.taken,
            constraints.capital,
        )

    def to_judge_question(self, form: TranslationCandidate) -> JudgeQuery:
        """Build the judge question for `form`.

        A back-translation equal to the source term is omitted as uninformative.
        """
        usage = find_candidate_usage(form.text, self.brief)
        back = form.back or ""
        return JudgeQuery(
            self.subject,
            self.brief.language,
            form.text,
            "" if not back or self.brief.is_source_term(back) else back,
            form.doubt,
            form.rival,
            form.holder,
            self.related,
            next((e for e in self.house if e.text == usage.attested_text), None) if usage else None,
            self.taken,
            self.brief.capital,
        )


class BatchState(JsonRecord):
    cases: list[SlotCase]
    policy: str
    sources: str = ""
    """The revision of the source vector index to search for conflicting concepts, if any."""
