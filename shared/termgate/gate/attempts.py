"""Apply a gate outcome to its slot: the attempt limit, terminal drop reasons, and audit withdrawals."""

from collections.abc import Iterator

from msgspec.structs import replace

from termgate.gate.candidate_ranking import explain_ranking
from termgate.gate.policies import UNCLEAR_DEFINITION, AcceptOutcome, DropOutcome, GateOutcome, NeedsReview
from termgate.model import CONSENSUS, MAX_ATTEMPTS, AuditFinding, DecisionRecord, GateEvidence, Slot, TermForm

TERMINAL_REASONS = ("noise", "duplicate")


def apply_outcome(
    slot: Slot,
    language: str,
    evidence: GateEvidence,
    outcome: GateOutcome,
    *,
    max_attempts: int = MAX_ATTEMPTS,
    basis: str = "",
) -> DecisionRecord:
    """Update `slot` from `outcome`. An outcome that needs more evidence sends the slot to review and uses no attempt.

    An active machine translation is withdrawn if the judge has just rejected it.
    """
    decision = DecisionRecord("review", language, attempt=slot.attempts + 1, evidence=evidence)
    slot.state, slot.evidence, slot.needs_judge = "review", evidence, False
    if slot.forms:
        verdicts = ((form.text, form.verdict) for form in evidence.candidates)
        rejected_texts = {text for text, verdict in verdicts if verdict and not (verdict.accept or verdict.unclear)}
        slot.forms = [form for form in slot.forms if not (form.origin == CONSENSUS and form.text in rejected_texts)]
    if isinstance(outcome, AcceptOutcome):
        preferred, *others = outcome.candidates
        slot.forms = [form for form in slot.forms if form.origin != CONSENSUS] + [
            TermForm(
                c.text, "preferred" if c is preferred else "admitted", checked=evidence.policy == "strict", basis=basis
            )
            for c in outcome.candidates
        ]
        slot.linked = sorted({candidate.holder.id for candidate in outcome.candidates if candidate.holder})
        slot.state, slot.evidence = "accepted", None
        slot.turn += 1
        decision.action, decision.forms = "accepted", [candidate.text for candidate in outcome.candidates]
        if others and language:
            decision.detail = f"{preferred.text!r} is preferred because {explain_ranking(preferred, others[0])}"
    elif isinstance(outcome, DropOutcome):
        slot.attempts, slot.reason = slot.attempts + 1, outcome.reason
        slot.turn += 1
        if outcome.reason not in TERMINAL_REASONS and slot.attempts < max_attempts:
            slot.state = "open"
        # A stale translation is still active, so the slot stays in review.
        elif not any(form.stale for form in slot.forms):
            slot.state = "closed" if outcome.reason in TERMINAL_REASONS else "exhausted"
        decision.action, decision.reason, decision.detail = "dropped", outcome.reason, outcome.detail
    elif isinstance(outcome, NeedsReview):
        slot.reason = decision.reason = outcome.reason
        decision.detail = outcome.detail
    else:
        decision.forms, decision.detail = [c.text for c in outcome.candidates], "it needs a verdict"
    return decision


def apply_audit_verdicts(slot: Slot, language: str, evidence: GateEvidence, basis: str) -> Iterator[DecisionRecord]:
    """Withdraw machine translations that failed the audit. Keep failed approved translations and add a finding for
    review.
    """
    accepted_texts = []
    for candidate in evidence.candidates:
        text, verdict = candidate.text, candidate.verdict
        assert verdict is not None
        slot.findings = [finding for finding in slot.findings if finding.form != text]
        slot.forms = [
            replace(form, checked=verdict.accept, basis="" if form.is_approved else basis)
            if form.text == text
            else form
            for form in slot.forms
        ]
        reason = verdict.reason or (UNCLEAR_DEFINITION.detail if verdict.unclear else "the judge refused it")
        if verdict.accept:
            accepted_texts.append(text)
        elif verdict.unclear or any(form.is_approved and form.text == text for form in slot.forms):
            slot.findings.append(AuditFinding(text, reason))
            yield DecisionRecord("finding", language, [text], detail=reason)
        else:
            slot.forms = [form for form in slot.forms if form.text != text]
            yield DecisionRecord("withdrawn", language, [text], detail=reason)
    yield DecisionRecord("audit", language, accepted_texts, evidence=evidence)
