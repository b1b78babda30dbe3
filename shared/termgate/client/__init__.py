"""The Python API. Each method is the command of the same name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from termgate.client.base import Languages, Paths, Texts, synchronize_around_calls
from termgate.client.exchange import ExchangeClient
from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.model import Progress
from termgate.pipeline.glossary_status import GlossaryStatus, get_glossary_status
from termgate.pipeline.run_records import ReportCallback, RunReport, RunRequest
from termgate.settings import Policy
from termgate.termbase.history import ConceptExplanation, explain_term
from termgate.termbase.lookup import Translation, lookup_translations
from termgate.termbase.projection import project_termbase
from termgate.termbase.views import build_language_view

if TYPE_CHECKING:
    from termgate import matching
    from termgate.editing import Action
    from termgate.learning.bulk_approval import BulkApprovalResult
    from termgate.learning.learning_report import LearningReport
    from termgate.matching.file_match import FileMatch
    from termgate.matching.reports import FileCheckReport
    from termgate.pipeline.audit import AuditReport
    from termgate.pipeline.fill import CostEstimate, TermsInput
    from termgate.translation.translate import TranslationReport


def _ensure_list[T: str | Path](value: T | Iterable[T]) -> list[T]:
    """Convert `value` to a list, treating a string or path as a single item."""
    return [value] if isinstance(value, str | Path) else list(value)


@synchronize_around_calls
class Client(ExchangeClient):
    """One glossary, in the local store `db` or in a deployed `stack`. Bad input raises `InputError`."""

    def fill(
        self,
        terms: TermsInput | None = None,
        *,
        source: str | None = None,
        to: Languages = (),
        policy: Policy | None = None,
        budget: float | None = None,
        batch_api: bool = False,
        recording: str | Path | None = None,
        record: str | Path | None = None,
        on_progress: ReportCallback | None = None,
    ) -> RunReport:
        """Run `fill`. A run that stops early does not raise: see the report's `outcome` and `message`."""
        from termgate.pipeline.fill import FillOperation

        request = RunRequest(
            languages=language_tags.parse_tag_list(to), policy=policy, budget=budget, batch_api=batch_api
        )
        job = FillOperation(self.workspace, terms, request, source=source, recording=recording, record=record)
        job.add_terms()
        report = job.run_fill(on_progress)
        if report.outcome == "interrupted":
            raise KeyboardInterrupt  # The responses are already stored; propagate the interrupt.
        return report

    def estimate(
        self,
        terms: TermsInput | None = None,
        *,
        source: str | None = None,
        to: Languages = (),
        policy: Policy | None = None,
    ) -> CostEstimate:
        """Estimate the cost of a fill, like `fill --dry-run`."""
        from termgate.pipeline.fill import FillOperation

        request = RunRequest(languages=language_tags.parse_tag_list(to), policy=policy)
        return FillOperation(self.workspace, terms, request, source=source, dry_run=True).estimate_cost()

    def audit(
        self,
        *,
        to: Languages = (),
        again: bool = False,
        budget: float | None = None,
        batch_api: bool = False,
        recording: str | Path | None = None,
        on_progress: Progress | None = None,
    ) -> AuditReport:
        """Run `audit`. As with `fill`, an audit that stops early does not raise."""
        from termgate.pipeline.audit import AuditOperation

        report = AuditOperation(
            self.workspace, targets=language_tags.parse_tag_list(to), recheck=again, budget=budget, batch_api=batch_api,
            recording=recording,
        ).run_audit(on_progress)  # fmt: skip
        if report.outcome == "interrupted":
            raise KeyboardInterrupt
        return report

    def estimate_audit(self, *, to: Languages = (), again: bool = False) -> CostEstimate:
        """Estimate the cost of an audit, like `audit --dry-run`. The result's `slots` counts translations."""
        from termgate.pipeline.audit import AuditOperation

        return AuditOperation(
            self.workspace, targets=language_tags.parse_tag_list(to), recheck=again, dry_run=True
        ).estimate_cost()

    def learn(
        self,
        paths: Paths,
        *,
        source: str | None = None,
        to: Languages = (),
        propose: int | None = None,
        exclude: Texts = (),
        use_model: bool = True,
        budget: float | None = None,
        dry_run: bool = False,
        on_progress: Progress | None = None,
    ) -> LearningReport:
        from termgate.learning.learning_service import learn_from_files

        return learn_from_files(
            self.workspace, _ensure_list(paths), source=source, targets=language_tags.parse_tag_list(to),
            propose=propose, use_model=use_model, budget=budget,
            exclude=_ensure_list(exclude), dry_run=dry_run, progress=on_progress,
        )  # fmt: skip

    def approve(self, terms: Texts | None = None, *, to: Languages = (), dry_run: bool = False) -> BulkApprovalResult:
        """Approve the unambiguous existing translations of `terms`, or of all terms if None. An empty list approves
        nothing.
        """
        from termgate.learning.bulk_approval import BulkApprovalResult, approve_existing_translations

        if terms is not None and not (terms := _ensure_list(terms)):
            return BulkApprovalResult()
        return approve_existing_translations(
            self.termbase, terms or (), language_tags.parse_tag_list(to), actor=self.workspace.actor, dry_run=dry_run
        )

    def add_concept(
        self,
        term: str,
        definition: str = "",
        *,
        forms: Mapping[str, Texts] | None = None,
        synonyms: Texts = (),
        category: str = "",
        do_not_translate: bool = False,
        case_sensitive: bool = False,
        source: str | None = None,
    ) -> str:
        """Add a concept and return its id. `forms` maps each language to its approved translations, the preferred one
        first.
        """
        from termgate.editing.concepts import ConceptEdit, add_concept, normalize_concept_edit

        translations = {language: _ensure_list(texts) for language, texts in (forms or {}).items()}
        edit = ConceptEdit(
            term=term, definition=definition, category=category, do_not_translate=do_not_translate,
            case_sensitive=case_sensitive, add_synonyms=_ensure_list(synonyms),
        )  # fmt: skip
        edit, workspace = normalize_concept_edit(edit), self.workspace
        termbase = (not source and workspace.find_termbase()) or workspace.save_termbase(
            workspace.draft_termbase(source, list(translations))
        )
        return add_concept(termbase, edit, translations, actor=workspace.actor).id

    def status(self) -> GlossaryStatus:
        return get_glossary_status(self.termbase)

    def lookup(
        self, term: str, to: str, *, source: str | None = None, approved_only: bool = False
    ) -> list[Translation]:
        """Return one translation per concept that matches `term`: several for a homograph, none for an unknown term."""
        return lookup_translations(project_termbase(self.termbase, source, approved_only), [term], to)[term]

    def explain(self, term: str, to: Languages = ()) -> list[ConceptExplanation]:
        return explain_term(self.termbase, term, language_tags.parse_tag_list(to))

    def override(self, term: str, to: str, form: str, *, action: Action = "override") -> Translation:
        """Apply `action` to `form`: `override`, `admit`, `forbid` or `reject`, or to revert them `remove`, `unforbid`
        or `lift`.
        """
        from termgate.editing import apply_term_correction

        return apply_term_correction(self.termbase, term, to, action, [form], actor=self.workspace.actor)

    def matcher(self, to: str, *, source: str | None = None, approved_only: bool = False) -> matching.Matcher:
        """Return a matcher for the current glossary, rebuilt only after a change. In a tight loop, reuse it and call
        `match`.
        """
        from termgate.matching import Matcher

        if (key := (to, source, approved_only)) not in self._matchers:
            termbase = project_termbase(self.termbase, source, approved_only)
            self._matchers[key] = build_language_view(termbase, termbase.resolve_language(to)), None
        view, matcher = self._matchers[key]
        if matcher is None or view.load_rows() is not matcher.rows:
            matcher = Matcher(
                view.load_rows(), view.termbase.glossary.source, view.termbase.resolve_language(to), matcher
            )
            self._matchers[key] = view, matcher
        return matcher

    def match(
        self, text: str, to: str, *, source: str | None = None, approved_only: bool = False
    ) -> list[matching.TermMatch]:
        return self.matcher(to, source=source, approved_only=approved_only).match(text)

    def match_file(
        self, path: str | Path, to: str, *, source: str | None = None, approved_only: bool = False
    ) -> list[FileMatch]:
        """Match the text of a document, or the source strings of a translation file."""
        from termgate.formats.catalogs import find_source_file
        from termgate.matching.file_match import match_file

        matcher = self.matcher(to, source=source, approved_only=approved_only)
        return match_file(matcher, find_source_file(path, matcher.source))

    def check(
        self, source: str, target: str, to: str, *, source_language: str | None = None, approved_only: bool = False
    ) -> matching.CheckReport:
        from termgate.matching import check_texts

        return check_texts(self.matcher(to, source=source_language, approved_only=approved_only), source, target)

    def translate(
        self,
        texts: Texts,
        *,
        to: Languages,
        source: str | None = None,
        format: Literal["segment", "text", "markdown", "html"] = "segment",
        approved_only: bool = False,
        budget: float | None = None,
        cache: bool = True,
        on_progress: Progress | None = None,
    ) -> TranslationReport:
        """Translate each of `texts`, a segment or a document in `format`. A missing term or an exhausted budget does
        not raise: see the report's `passed`.
        """
        from termgate.providers.prompts.translate import TRANSLATE_INSTRUCTIONS
        from termgate.translation.session import TranslatorSession
        from termgate.translation.translate import SUFFIXES_BY_FORMAT, TranslationOperation

        if format not in SUFFIXES_BY_FORMAT:
            raise InputError(f"format must be one of {', '.join(SUFFIXES_BY_FORMAT)}, not {format!r}.")
        termbase = project_termbase(self.termbase, source, approved_only)
        tags = dict.fromkeys(map(termbase.resolve_language, language_tags.parse_tag_list(to)))
        matchers = [self.matcher(tag, source=source, approved_only=approved_only) for tag in tags]
        operation = TranslationOperation(matchers, _ensure_list(texts), SUFFIXES_BY_FORMAT[format])
        with TranslatorSession(
            self.workspace, termbase.glossary, TRANSLATE_INSTRUCTIONS, budget=budget, use_cache=cache
        ) as session:
            report = operation.run_translation(session, on_progress)
        if report.outcome == "interrupted":
            raise KeyboardInterrupt
        return report

    def check_files(
        self,
        paths: Paths,
        to: Languages = (),
        *,
        baseline: str | Path | None = None,
        source: str | None = None,
        approved_only: bool = False,
    ) -> FileCheckReport:
        """Check `paths` using the `[check]` settings except `terms` and `baseline`. Raise InputError for an unreadable
        file.
        """
        from termgate.matching.baseline import FindingBaseline
        from termgate.matching.path_check import check_paths

        settings = self.workspace.settings.check
        loaded_baseline = FindingBaseline(Path(baseline)) if baseline else None
        report = check_paths(
            project_termbase(self.termbase, source, approved_only),
            _ensure_list(paths),
            language_tags.parse_tag_list(to),
            settings,
            save=not self.workspace.stack,
        )
        if report.unreadable:
            raise InputError(str(report.unreadable[0]))
        if loaded_baseline:
            loaded_baseline.apply_verdicts(report)
            loaded_baseline.filter_known_findings(report)
        report.summarize_findings(strict=settings.strict)
        return report
