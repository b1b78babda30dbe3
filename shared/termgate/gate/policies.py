"""Acceptance policies.

Each evaluates the current evidence and returns an outcome or the evidence that it needs next.
"""

from collections.abc import Callable
from typing import Literal

import msgspec
from msgspec.structs import replace

from termgate.gate import usage_thresholds
from termgate.gate.candidate_ranking import compute_ranking_key
from termgate.gate.checks import BLOCKED_DEFECT, NUMBER_MISMATCH_DEFECT
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.gate.usage_wording import includes_usage
from termgate.languages.normalization import make_comparison_key
from termgate.model import GateEvidence, Reason, TranslationCandidate, TranslationUsage


class NeedsEvidence(msgspec.Struct, frozen=True, gc=False):
    evidence_kind: Literal["gap", "back", "distance", "verdict"]
    candidates: list[TranslationCandidate]


class AcceptOutcome(msgspec.Struct, frozen=True, gc=False):
    candidates: list[TranslationCandidate]
    """The preferred translation, then any synonyms."""


class DropOutcome(msgspec.Struct, frozen=True, gc=False):
    reason: Reason
    detail: str


class NeedsReview(msgspec.Struct, frozen=True, gc=False):
    """A reviewer must decide; another attempt would not change the outcome."""

    reason: Reason
    detail: str


GateOutcome = NeedsEvidence | AcceptOutcome | DropOutcome | NeedsReview

UNCLEAR_DEFINITION = NeedsReview("definition", "the definition seems to contradict the term")


def evaluate_strict_policy(evidence: GateEvidence, constraints: TranslationConstraints) -> GateOutcome:
    """Accept only candidates that the judge approves. Other evidence filters candidates, informs the judge and sets the
    order.
    """
    forms = [form for form in evidence.candidates if not form.flaw]
    if len(forms) > 1:
        forms.sort(key=compute_ranking_key)
    if evidence.a.unclear or evidence.b.unclear:
        return UNCLEAR_DEFINITION
    if not forms or (
        evidence.a.noise and evidence.b.noise and not usage_thresholds.get_dominant_usage(constraints.usage)
    ):
        return build_no_candidate_outcome(evidence)
    if missing := [form for form in forms if form.by and not form.strings and form.back is None]:
        return NeedsEvidence("back", missing)
    if evidence.gap is not None and _are_all_distant(forms, evidence):
        return DropOutcome("disagreement", "the generators differ, and no form comes back near the source term")
    if missing := [form for form in forms if form.verdict is None]:
        return NeedsEvidence("verdict", missing)
    if [form for form in forms if form.verdict and form.verdict.unclear]:
        return UNCLEAR_DEFINITION

    accepted_forms = [form for form in forms if form.verdict and form.verdict.accept]
    if constraints.usage and (outcome := _evaluate_usage(accepted_forms, constraints)):
        return outcome
    if accepted_forms:
        preferred, *others = accepted_forms
        return AcceptOutcome([preferred] + [form for form in others if _is_admissible_synonym(form, preferred)])
    if all(form.holder for form in forms):
        return DropOutcome("duplicate", "another concept has this form, and the judge found it wrong for this one")
    return DropOutcome("judge" if any(form.by == "ab" for form in forms) else "disagreement", "the judge refused")


def _evaluate_usage(
    accepted_forms: list[TranslationCandidate], constraints: TranslationConstraints
) -> AcceptOutcome | NeedsReview | None:
    """Return the outcome that the existing translations require, or None if they are too rare to decide."""
    forms_by_usage = {
        usage.text: form
        for usage in constraints.usage
        for form in reversed(accepted_forms)
        if includes_usage(form.text, usage, constraints.language)
    }
    # Several fragments of one phrase are one translation.
    usage_by_form = {
        forms_by_usage[usage.text].text: usage for usage in reversed(constraints.usage) if usage.text in forms_by_usage
    }
    accepted_usage = [usage for usage in constraints.usage if usage in usage_by_form.values()]
    dominant_usage = usage_thresholds.get_dominant_usage(constraints.usage)
    if (
        dominant_usage
        and dominant_usage.text not in forms_by_usage
        and dominant_usage.doubt not in ("partial", "homograph")
        and dominant_usage.strings * 2 > dominant_usage.total
        and not any(_corrects_usage(form, dominant_usage, constraints.language) for form in accepted_forms)
    ):
        detail = f"the judge refused {dominant_usage.attested_text!r}, which {dominant_usage.strings} strings use"
        return NeedsReview("house", detail)
    if usage_thresholds.is_usage_inconsistent(accepted_usage):
        counts = ", ".join(f"{usage.attested_text!r} in {usage.strings}" for usage in accepted_usage)
        return NeedsReview("split", f"the translators use {counts}")
    if dominant_usage := usage_thresholds.get_dominant_usage(accepted_usage):
        return AcceptOutcome([forms_by_usage[dominant_usage.text]])
    return None


def _corrects_usage(form: TranslationCandidate, refused_usage: TranslationUsage, language: str) -> bool:
    """Return whether the generated `form` completes or inflects `refused_usage`, or is another existing translation
    that both generators gave.
    """
    is_same_words = bool(form.by) and includes_usage(form.text, replace(refused_usage, doubt="partial"), language)
    return is_same_words or (form.by == "ab" and form.strings > 0)


def _are_all_distant(forms: list[TranslationCandidate], evidence: GateEvidence) -> bool:
    """Return whether all candidates exceed the thresholds.

    Distance cannot distinguish a synonym from a near miss, so it only filters out distant candidates before the judge.
    """
    thresholds, candidate_distance = evidence.thresholds, evidence.gap
    if thresholds is None or candidate_distance is None or candidate_distance <= thresholds.agree:
        return False
    return all((form.distance or 0) > thresholds.reject for form in forms)


def _is_admissible_synonym(form: TranslationCandidate, preferred: TranslationCandidate) -> bool:
    """Return False if `form` back-translates to another concept or differs from `preferred` only in case."""
    return not (form.rival and form.distance != 0) and form.text.lower() != preferred.text.lower()


def evaluate_audit_policy(evidence: GateEvidence, constraints: TranslationConstraints) -> GateOutcome:
    """Evaluate active translations. Those absent from the accepted candidates have failed the audit."""
    forms = evidence.candidates
    if missing := [form for form in forms if form.back is None]:
        return NeedsEvidence("back", missing)
    if missing := [form for form in forms if form.verdict is None]:
        return NeedsEvidence("verdict", missing)
    return AcceptOutcome([form for form in forms if form.verdict and form.verdict.accept])


def evaluate_published_policy(evidence: GateEvidence, constraints: TranslationConstraints) -> GateOutcome:
    """Apply the article's distance-based method, which is kept as the baseline."""
    forms, thresholds = evidence.candidates, evidence.thresholds
    assert thresholds is not None, "`published` runs with the article's thresholds where there are no others"
    if not forms or forms[0].flaw:
        return build_no_candidate_outcome(evidence)
    form = forms[0]
    if len(forms) == 2 and evidence.gap is None:
        return NeedsEvidence("gap", forms)
    if form.by != "ab" and (evidence.gap is None or evidence.gap > thresholds.agree):
        return DropOutcome("disagreement", "the generators differ")
    if form.back is None:
        return NeedsEvidence("back", [form])
    if make_comparison_key(form.back, constraints.source) in [
        make_comparison_key(name, constraints.source) for name in constraints.names
    ]:
        return AcceptOutcome([form])
    if form.distance is None:
        return NeedsEvidence("distance", [form])
    if form.distance <= thresholds.back:
        return AcceptOutcome([form])
    if form.distance > thresholds.reject:
        return DropOutcome("back_translation", "it comes back far from the source term")
    if form.verdict is None:
        return NeedsEvidence("verdict", [form])
    return AcceptOutcome([form]) if form.verdict.accept else DropOutcome("judge", "the judge refused")


def build_no_candidate_outcome(evidence: GateEvidence) -> DropOutcome:
    defects = [candidate.flaw for candidate in evidence.candidates if candidate.flaw]
    if evidence.a.noise and evidence.b.noise:
        return DropOutcome("noise", "both generators say that it is not a term")
    if BLOCKED_DEFECT in defects:
        return DropOutcome("rejected", BLOCKED_DEFECT)
    if NUMBER_MISMATCH_DEFECT in defects:
        return DropOutcome("back_translation", NUMBER_MISMATCH_DEFECT)
    return DropOutcome("malformed", defects[0] if defects else "no usable answer")


POLICIES: dict[str, Callable[[GateEvidence, TranslationConstraints], GateOutcome]] = {
    "strict": evaluate_strict_policy,
    "published": evaluate_published_policy,
    "audit": evaluate_audit_policy,
}


def evaluate_evidence(evidence: GateEvidence, constraints: TranslationConstraints) -> GateOutcome:
    return POLICIES[evidence.policy](evidence, constraints)
