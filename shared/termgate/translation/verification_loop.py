"""The loop shared by `translate` and `fix`: request, verify with `check`, and retry with the findings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from termgate.matching import Matcher, TerminologyFinding, TermMatch
from termgate.matching.matcher import flatten_matches
from termgate.matching.prompt import MAX_DEFINITION_LENGTH
from termgate.matching.segment_check import get_language_rules
from termgate.model import MAX_ATTEMPTS, Progress
from termgate.pipeline.signals import run_interruptibly
from termgate.providers.prompts.translate import PromptTerm, SegmentQuery, SegmentResponse
from termgate.translation.session import TranslatorSession

MAX_SEGMENT_LENGTH = 20_000


@dataclass
class VerifiedResponse:
    text: str
    findings: list[TerminologyFinding] = field(default_factory=list)
    exemptions: list[tuple[TerminologyFinding, str]] = field(default_factory=list)
    """The findings that the model says do not apply, each with its reason."""
    defects: list[str] = field(default_factory=list)
    """Faults other than terminology, such as a lost placeholder. They make `text` unusable."""

    @property
    def problems(self) -> list[str]:
        return [*dict.fromkeys(f'{finding.kind}: "{finding.text}"' for finding in self.findings), *self.defects]


@dataclass
class SegmentJob(ABC):
    """One segment in one language. Subclasses define what else an acceptable response must satisfy."""

    matcher: Matcher
    source: str
    """The text sent to the model, with its inline markup."""
    plain_source: str
    """The text searched for terms."""
    result: VerifiedResponse | None = field(default=None, init=False)
    """The best response so far."""
    latest_result: VerifiedResponse | None = field(default=None, init=False)

    @cached_property
    def all_matches(self) -> list[TermMatch]:
        return flatten_matches(self.matcher.match(self.plain_source))

    @cached_property
    def matches(self) -> list[TermMatch]:
        return list(filter(self.is_enforced, self.all_matches))

    @cached_property
    def terms(self) -> dict[str, PromptTerm]:
        """The rule of each concept in the segment, by concept id."""
        occurrences: dict[str, list[TermMatch]] = {}
        for match in self.matches:
            occurrences.setdefault(match.concept, []).append(match)
        return {key: _build_prompt_term(matches) for key, matches in occurrences.items()}

    def is_enforced(self, match: TermMatch) -> bool:
        return bool(match.form or match.forbidden)

    def build_query(self) -> SegmentQuery:
        draft, problems = (self.result.text, self.result.problems) if self.result else ("", [])
        if self.latest_result and self.latest_result is not self.result:
            problems += [f"an earlier attempt {defect}" for defect in self.latest_result.defects]
        return SegmentQuery(self.source.strip(), self.matcher.language, list(self.terms.values()), draft, problems)

    @abstractmethod
    def verify_response(self, response: SegmentResponse) -> VerifiedResponse: ...

    def record_response(self, response: SegmentResponse) -> None:
        self.latest_result = self.verify_response(response)
        candidates = filter(None, [self.latest_result, self.result])
        self.result = min(candidates, key=lambda result: (bool(result.defects), len(result.findings)))

    def check_terms(self, plain_target: str) -> list[TerminologyFinding] | None:
        """Return the errors and warnings in `plain_target`, or None if it copies a source that needs translation."""
        rules = get_language_rules(self.matcher)
        result = rules.inspect_segment(self.plain_source, self.matcher.find_spans(self.plain_source), plain_target)
        return None if result.is_copy else [f for f in rules.list_findings(result) if f.kind != "forbidden_source"]

    def get_exemption_reason(self, finding: TerminologyFinding, response: SegmentResponse) -> str:
        """Return the model's reason to exempt `finding`, or ''. For a homograph, it must exempt every sense."""
        reasons = {key: response.exemptions.get(index, "") for index, key in enumerate(self.terms)}
        senses = [m.concept for m in self.matches if finding.kind == "missing" and m.start == finding.start]
        return reasons.get(finding.concept, "") if all(reasons[key] for key in senses) else ""


def _build_prompt_term(occurrences: Sequence[TermMatch]) -> PromptTerm:
    match = occurrences[0]
    spellings = dict.fromkeys(" ".join(occurrence.text.lower().split()) for occurrence in occurrences)
    return PromptTerm(
        match.term,
        tuple(spelling for spelling in spellings if not spelling.startswith(match.term.lower())),
        match.definition[:MAX_DEFINITION_LENGTH],
        match.form or "",
        tuple(match.admitted),
        tuple(match.forbidden),
    )


def copy_outer_whitespace(original: str, text: str) -> str:
    """Return `text` with the leading and trailing whitespace of `original`."""
    return original[: -len(original.lstrip())] + text.strip() + original[len(original.rstrip()) :]


def run_verification_loop(
    session: TranslatorSession, jobs: Sequence[SegmentJob], on_progress: Progress | None = None
) -> None:
    """Set the `result` of each job that gets a response. On Ctrl-C, in-flight responses are still cached."""
    run_interruptibly(lambda: _run_attempts(session, jobs, on_progress or (lambda *_: None)), session.cancelled)


def _run_attempts(session: TranslatorSession, jobs: Sequence[SegmentJob], on_progress: Progress) -> None:
    pending_jobs, completed_count = list(jobs), 0

    def create_progress_callback(offset: int, total: int) -> Callable[[int], None]:
        return lambda count: on_progress(offset + count, total)

    for attempt in range(MAX_ATTEMPTS):
        if not pending_jobs or session.get_outcome()[0] != "complete":
            return
        callback = create_progress_callback(completed_count, completed_count + len(pending_jobs))
        responses = session.fetch_responses([job.build_query() for job in pending_jobs], attempt, callback)
        completed_count += len(pending_jobs)
        answered = [(job, response) for job, response in zip(pending_jobs, responses, strict=True) if response]
        for job, response in answered:
            job.record_response(response)
        # The dispatcher has already retried a job that got no response.
        pending_jobs = [job for job, _ in answered if job.result and job.result.problems]
