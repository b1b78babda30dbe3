"""The gate for any short string: entity names, identifiers, category labels. See docs/pattern.md."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from termgate.errors import InputError
from termgate.gate.attempts import apply_outcome
from termgate.gate.candidates import build_published_candidates
from termgate.gate.policies import AcceptOutcome, DropOutcome, GateOutcome, build_no_candidate_outcome
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.languages.normalization import clean_text, is_same_form
from termgate.model import MAX_ATTEMPTS, DecisionRecord, GateEvidence, GeneratorResponse, JudgeVerdict, Reason, Slot

Generator = Callable[[str], str | None]
"""Returns an answer to a question, None if there is no answer, or an empty string if this attempt failed."""
Verifier = Callable[[str, str], bool | None]
"""Receives the question and an answer. Returns True to accept it, False to reject it, or None to defer to the judge."""
Judge = Callable[[str, str], bool]

_LANGUAGE = "und"


@dataclass(frozen=True)
class Result:
    value: str | None
    """The accepted answer as the generator returned it, or None if no answer was accepted."""
    also: list[str]
    """A second answer that the judge also approved."""
    reason: Reason | None
    """Why the last attempt was dropped, if no answer was accepted."""
    attempts: list[DecisionRecord]
    """One record per attempt; its `evidence` contains both answers and any verdicts."""


@dataclass(frozen=True)
class Consensus:
    """Accepts an answer that both generators return and the verifier accepts, or that the judge approves."""

    a: Generator
    b: Generator
    verify: Verifier
    judge: Judge | None = None
    """Evaluates differing answers and those for which `verify` returns None. If `judge` is None, they are dropped."""
    normalise: Callable[[str], object] | None = None
    """Answers agree if this maps them to equal values other than None. Defaults to the `published` policy's comparison.
    """
    attempts: int = MAX_ATTEMPTS

    def __post_init__(self) -> None:
        if self.a == self.b:
            raise InputError("Both generators are the same: one agrees with its own mistakes, so give two.")
        if self.attempts < 1:
            raise InputError("There must be at least one attempt.")

    def __call__(self, question: str, *, barred: Iterable[str] = ()) -> Result:
        """Run the gate, calling both generators again on each attempt. Exceptions from the callables propagate."""
        forbidden_answers = [clean_text(text) for text in ([barred] if isinstance(barred, str) else barred)]
        constraints = _QuestionConstraints(
            [question], _LANGUAGE, _LANGUAGE, forbidden_answers, normalise=self.normalise
        )
        slot, history = Slot(), []
        while slot.state == "open":
            a, b = (_to_generator_response(generate(question)) for generate in (self.a, self.b))
            evidence = GateEvidence(a, b, build_published_candidates(a, b, constraints), policy="strict")
            history.append(
                apply_outcome(
                    slot, "", evidence, self._evaluate_candidates(question, evidence), max_attempts=self.attempts
                )
            )
        value, *alternatives = [form.text for form in slot.forms] or [""]
        return Result(value or None, alternatives, None if value else slot.reason, history)

    def _evaluate_candidates(self, question: str, evidence: GateEvidence) -> GateOutcome:
        """Return the gate outcome. An agreed, verified answer skips the judge: unlike a back-translation, a verifier
        can prove it.
        """
        for form in evidence.candidates:
            if not form.flaw:
                is_verified = _validate_verdict(self.verify(question, form.text))
                form.flaw = "the verifier refused it" if is_verified is False else ""
                form.doubt = "the verifier is unsure" if is_verified is None else ""
        if not (forms := [form for form in evidence.candidates if not form.flaw]):
            return build_no_candidate_outcome(evidence)
        # A verifier may check only validity, so two different valid answers are not assumed to be synonyms.
        if (generators_agree := forms[0].by == "ab") and not forms[0].doubt:
            return AcceptOutcome(forms)
        for form in forms:
            form.verdict = (
                JudgeVerdict(_validate_verdict(self.judge(question, form.text)) is True) if self.judge else _NO_JUDGE
            )
        if approved_forms := [form for form in forms if form.verdict and form.verdict.accept]:
            return AcceptOutcome(approved_forms)
        return DropOutcome("judge" if generators_agree else "disagreement", "the judge refused")


_NO_JUDGE = JudgeVerdict(False, "there is no judge")


class _QuestionConstraints(TranslationConstraints):
    normalise: Callable[[str], object] | None = None

    def is_equivalent(self, left_text: str, right_text: str) -> bool:
        if self.normalise is None:
            return is_same_form(left_text, right_text, self.language)
        return left_text == right_text or self.normalise(left_text) == self.normalise(right_text) is not None

    def is_blocked(self, form: str) -> bool:
        return any(self.is_equivalent(form, barred) for barred in self.barred)


def _validate_verdict(verdict: object) -> bool | None:
    """Return `verdict` as a bool or None. Reject other values: the string "no" and an unawaited coroutine are both
    truthy.
    """
    if verdict is not None and verdict not in (True, False):
        raise InputError(f"A verifier or judge must return True, False or None, not {verdict!r:.60}.")
    return None if verdict is None else bool(verdict)


def _to_generator_response(text: object) -> GeneratorResponse:
    if not isinstance(text, str | None):
        raise InputError(f"A generator must return a string or None, not {text!r:.60}.")
    return GeneratorResponse(noise=True) if text is None else GeneratorResponse(text)
