"""`check --judge`: asks the judge about findings and homographs, and stores its verdicts in the baseline."""

from functools import partial

import msgspec

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.matching.baseline import FindingBaseline
from termgate.matching.reports import MAX_EXCERPT_LENGTH, FileCheckReport, FileFinding, JudgeSummary
from termgate.model import Concept, JudgeVerdict
from termgate.pipeline.signals import run_interruptibly
from termgate.providers.dispatch.job_setup import create_dispatcher, validate_budget
from termgate.providers.prompts.judge_findings import FindingJudgeTask, FindingQuestion, TermSense
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import FILE_NAME, Settings
from termgate.termbase import Termbase
from termgate.termbase.lookup import find_concepts

_MAX_DEFINITION_LENGTH = 400


class FindingJudge:
    """The constructor validates the judge's settings. A dry run needs no key."""

    def __init__(self, termbase: Termbase, settings: Settings, budget: float | None, *, dry_run: bool) -> None:
        if not (model := settings.models.get("judge")):
            raise InputError(f"--judge needs a model: add [models.judge] to {FILE_NAME} (`termgate init` writes one).")
        self._termbase, self._budget, self._dry_run = termbase, validate_budget(budget, settings), dry_run
        factory = LiveServiceFactory(settings)
        self._service = factory.create_chat_service(model, FindingJudgeTask(termbase.glossary))
        self._validate_key = partial(factory.validate_model, model, keys=not dry_run)

    def judge_findings(self, report: FileCheckReport, baseline: FindingBaseline) -> None:
        """Request a verdict for each finding and homograph that has none, errors first, and set `report.judge`."""
        findings = [finding for finding in report.findings + report.homographs if not finding.judge_reason]
        findings.sort(key=lambda finding: (finding.severity, finding.term))
        # The judge cannot see the whole of a truncated string.
        groups = self._group_by_question(
            [finding for finding in findings if max(len(finding.source), len(finding.target)) < MAX_EXCERPT_LENGTH]
        )
        questions = [question for question, _ in groups]
        requests = [[questions[index] for index in indexes] for indexes in self._service.partition_questions(questions)]
        estimate = sum(map(self._service.estimate_cost, requests))
        summary = report.judge = JudgeSummary(len(findings), len(requests), estimate, self._budget)
        if self._dry_run or not questions:
            return
        self._validate_key()
        baseline.add_headings(report)

        def store_verdicts(verdicts: dict[int, JudgeVerdict | None], model: str) -> None:
            judged = [(item, verdict) for index, verdict in verdicts.items() if verdict for item in groups[index][1]]
            baseline.add_verdicts(judged)
            summary.unjudged -= len(judged)

        dispatcher = create_dispatcher(self._termbase, "check", self._budget)
        dispatch = partial(dispatcher.dispatch_requests, "judge", self._service, questions, store_verdicts)
        run_interruptibly(dispatch, dispatcher.limits.cancelled)
        if dispatcher.limits.cancelled.is_set():  # In-flight responses have been stored by now.
            raise KeyboardInterrupt
        ledger = dispatcher.budget.read_ledger()
        summary.cost, summary.error = ledger.total_cost, ledger.message
        baseline.apply_verdicts(report)

    def _group_by_question(self, findings: list[FileFinding]) -> list[tuple[FindingQuestion, list[FileFinding]]]:
        """Return each distinct question with its findings, so that a string in several files is asked once."""
        concepts = self._termbase.get_concepts({finding.concept for finding in findings})
        homographs = find_concepts(self._termbase, {finding.term for finding in findings})
        groups: dict[bytes, tuple[FindingQuestion, list[FileFinding]]] = {}
        for finding in findings:
            senses = homographs[finding.term] or [concepts[finding.concept]]
            question = FindingQuestion(
                finding.term,
                [_describe_sense(concept, finding.language) for concept in senses],
                finding.language,
                finding.source,
                finding.target,
                written=finding.text if finding.kind == "missing" else "",
                forbidden="" if finding.kind == "missing" else finding.text,
            )
            groups.setdefault(msgspec.json.encode(question), (question, []))[1].append(finding)
        return list(groups.values())


def _describe_sense(concept: Concept, language: str) -> TermSense:
    translations = [form.text for form in get_active_translations(concept, language).allowed_forms]
    return TermSense(translations, concept.definition[:_MAX_DEFINITION_LENGTH], concept.get_note("partOfSpeech")[:40])
