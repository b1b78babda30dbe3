"""Helpers that put slots into the states that a run produces."""

from termgate.gate.attempts import apply_outcome
from termgate.gate.policies import DropOutcome, NeedsEvidence
from termgate.model import GateEvidence, GeneratorResponse, ModelIdentifiers, TranslationCandidate


def record_attempt(termbase, concept, language, *texts, drop=None, attempt_count=1, model="alpha", **fields):
    """Record an attempt that awaits a verdict, or fails with the reason `drop`.

    `fields` apply to the first candidate.
    """
    candidates = [
        TranslationCandidate(t, "ab" if len(texts) == 1 else "ab"[n], **({} if n else fields))
        for n, t in enumerate(texts)
    ]
    answers = [GeneratorResponse(text) for text in (texts * 2)[:2]] or [GeneratorResponse(), GeneratorResponse()]
    evidence = GateEvidence(
        *answers, candidates, policy="strict", models={"generator_a": ModelIdentifiers(model, f"{model}-0101")}
    )
    ruling = DropOutcome(drop, "") if drop else NeedsEvidence("verdict", candidates)

    def update_concept(concept):
        decisions = [apply_outcome(concept.slots[language], language, evidence, ruling) for _ in range(attempt_count)]
        concept.slots[language].needs_judge = drop is None
        return decisions

    return termbase.edit_concepts([concept.id], update_concept, actor="run")[concept.id]


def load_concept(termbase, concept):
    return termbase.concepts.get(concept.id)


def load_slot(termbase, concept, language):
    return load_concept(termbase, concept).slots[language]
