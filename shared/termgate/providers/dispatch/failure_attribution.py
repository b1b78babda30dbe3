"""Attribute unanswered questions either to their terms or to the model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from termgate.providers.base import PROBE_TERM, ModelService, PromptConcept, ProviderResponse
from termgate.providers.dispatch.budget import RunBudget
from termgate.providers.dispatch.request_sizing import group_by_concept

MODEL_FAILURE_THRESHOLD = 8
"""A model that fails on fewer terms than this is reported, but does not halt the run."""
_MAX_REPORTED_TERMS = 5


class QuestionFailure(NamedTuple):
    """A question that failed even in a single-question request."""

    question_index: int
    reply: ProviderResponse[Any]


class FailureAttributor:
    """Failure state for one dispatch.

    No failure is attributed to a term until the model has answered another question.
    """

    def __init__(self, budget: RunBudget, role: str, service: ModelService[Any, Any], questions: Sequence[Any]) -> None:
        self.budget, self.questions = budget, questions
        self.model_description = f"The {role}, {service.model},"
        self.has_valid_response = False
        self.has_malformed_response = False
        """True if a reply had no usable content and was not a refusal."""
        self.failures: list[QuestionFailure] = []

    def _has_enough_concepts(self) -> bool:
        return len(group_by_concept(self.questions, range(len(self.questions)))) >= MODEL_FAILURE_THRESHOLD

    @property
    def is_model_suspect(self) -> bool:
        return self.has_malformed_response and not self.has_valid_response

    @property
    def is_model_failing(self) -> bool:
        return (
            self.is_model_suspect
            and sum(f.reply.failure != "refused" for f in self.failures) >= MODEL_FAILURE_THRESHOLD
            and self._has_enough_concepts()
        )

    def build_control_question(self) -> Any:
        """Build a question of the same type as the first failed one, about a term that any functioning model can
        handle.
        """
        failed_question = self.questions[self.failures[0].question_index]
        if isinstance(failed_question, str):
            return PROBE_TERM
        field_values = {"subject": PromptConcept("control", PROBE_TERM), "language": failed_question.language}
        required_fields = (field.name for field in msgspec.structs.fields(failed_question) if field.required)
        return type(failed_question)(**{name: field_values.get(name, PROBE_TERM) for name in required_fields})

    def pop_retryable_failures(self) -> list[int]:
        """Remove failures other than content refusals and return their question indexes."""
        retryable_indexes = [failure.question_index for failure in self.failures if failure.reply.failure != "refused"]
        self.failures = [failure for failure in self.failures if failure.reply.failure == "refused"]
        return retryable_indexes

    def report_failures(self) -> list[QuestionFailure]:
        """Record the failures in the ledger, and return those attributed to their terms."""
        refusals = [failure for failure in self.failures if failure.reply.failure == "refused"]
        malformed_responses = [failure for failure in self.failures if failure.reply.failure != "refused"]
        messages = [
            self._format_failure_message(verb, failures)
            for verb, failures in (("refused", refusals), ("gave no usable answer for", malformed_responses))
            if failures
        ]
        if messages and not self.has_valid_response:
            advice = "It failed on a harmless term too, so no attempt was used. Try it with `termgate doctor`."
            self.budget.record_outcome("refused", " ".join([*messages, advice]), halt=self._has_enough_concepts())
            return []
        if messages:
            self.budget.add_notes(messages)
        return self.failures

    def _format_failure_message(self, verb: str, failures: list[QuestionFailure]) -> str:
        names = list(
            dict.fromkeys(_format_question_label(self.questions[failure.question_index]) for failure in failures)
        )
        overflow_suffix = f" and {len(names) - _MAX_REPORTED_TERMS} more" if len(names) > _MAX_REPORTED_TERMS else ""
        provider_message = next((failure.reply.message for failure in failures if failure.reply.message), "")
        return (
            f"{self.model_description} {verb} {', '.join(names[:_MAX_REPORTED_TERMS])}{overflow_suffix}. "
            f"{provider_message}".strip()
        )


def _format_question_label(question: Any) -> str:
    text = question.subject.term if hasattr(question, "subject") else getattr(question, "form", question)
    return repr(str(text)[:80])
