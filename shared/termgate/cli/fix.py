"""`termgate fix`"""

import difflib
import io
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termgate.cli.check_helpers import filter_options, resolve_check_settings, resolve_termbase
from termgate.cli.check_output import iter_unchecked_lines
from termgate.cli.options import OUTPUT, budget_option, dry_run_option, no_cache_option, pass_workspace
from termgate.cli.output import format_usd, print_json, print_stderr, print_stdout, show_progress
from termgate.errors import InputError
from termgate.settings.check import CheckSettings
from termgate.termbase import Termbase
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.matching.reports import FileCheckReport
    from termgate.translation.fix import FixOperation, FixReport

DEFAULT_SUGGESTIONS_PATH = Path("termgate-suggestions.xlsx")
_STATUS_LABELS = {"suggested": "not applied", "kept": "kept, according to the model", "unfixed": "not fixed"}


@click.command("fix")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--write", is_flag=True, help="Apply the changes, instead of printing a diff.")
@click.option("--since", metavar="WHEN", help="Fix only the strings that `changes --since WHEN` lists as outdated.")
@click.option("--revision", metavar="REV", help="Fix only the strings that changed after this Git revision.")
@filter_options
@click.option(
    "--mark/--no-mark", default=None, help="Mark unfixed strings for review too, or none.  [default: rewritten strings]"
)
@click.option("--no-model", is_flag=True, help="Replace only whole labels, and send no request.")
@click.option("--suggestions", type=OUTPUT, help="Write the fixes that must be applied by hand to this XLSX file.")
@budget_option
@no_cache_option
@dry_run_option
@pass_workspace
def run_fix_command(
    workspace: Workspace,
    as_json: bool,
    paths: tuple[str, ...],
    write: bool,
    since: str | None,
    revision: str | None,
    mark: bool | None,
    no_model: bool,
    suggestions: Path | None,
    budget: float | None,
    no_cache: bool,
    dry_run: bool,
    **filters: Any,
) -> None:
    """Rewrite the strings in which `check` finds errors, changing as little as grammar allows.

    It prints a diff, and --write applies it. The model is [models.translator]; without one, only whole labels are
    replaced. Suggestions for DOCX, PPTX, PDF and XLSX go to termgate-suggestions.xlsx.

    The exit status is 1 if a string needs manual work, and 2 if a file could not be read.
    """
    from termgate.matching import Matcher
    from termgate.providers.prompts.translate import FIX_INSTRUCTIONS
    from termgate.translation.fix import FixOperation
    from termgate.translation.session import TranslatorSession
    from termgate.translation.suggestion_sheet import write_suggestion_sheet

    settings = resolve_check_settings(workspace, filters)
    termbase = resolve_termbase(workspace, settings.terms, filters["targets"])
    check_report = _check_paths(workspace, termbase, paths or ["."], settings, filters, since, revision)
    operation = FixOperation(check_report.findings, lambda tag: Matcher.load(termbase, tag, save=False))
    suggestions = _resolve_suggestions_path(suggestions, write and bool(operation.uneditable_paths), check_report)
    has_model = "translator" in workspace.settings.models and not no_model
    with (
        TranslatorSession(
            workspace, termbase.glossary, FIX_INSTRUCTIONS, budget=budget, use_cache=not no_cache, dry_run=dry_run
        )
        if has_model and operation.string_count
        else nullcontext()
    ) as session:
        if dry_run:
            cost = operation.estimate_cost(session) if session else 0
            summary = (
                f"Strings with errors: {operation.string_count:,}. Estimated cost, without retries: {format_usd(cost)}."
            )
            return print_json({"strings": operation.string_count, "cost": cost}) if as_json else print_stdout(summary)
        with show_progress("Strings") as update_progress:
            report = operation.plan_fixes(
                session, "rewritten" if mark is None else "all" if mark else "none", update_progress
            )
    if report.outcome == "interrupted":
        raise click.Abort
    if write:
        operation.write_files(report)
    manual_fixes = [fix for fix in report.strings if fix.status in ("suggested", "unfixed")]
    if suggestions and manual_fixes:
        write_suggestion_sheet(suggestions, manual_fixes)
        report.written.append(str(suggestions))
    report.unreadable = check_report.unreadable
    if as_json:
        print_json(report)
    elif not write:
        _print_diffs(operation)
    _print_summary(report, check_report, write)
    raise SystemExit(2 if report.unreadable else 1 if manual_fixes else 0)


def _check_paths(
    workspace: Workspace,
    termbase: Termbase,
    paths: Sequence[str],
    settings: CheckSettings,
    filters: dict[str, Any],
    since: str | None,
    revision: str | None,
) -> FileCheckReport:
    from termgate.cli.changes import load_revisions
    from termgate.matching.baseline import FindingBaseline
    from termgate.matching.file_checkers import PreviousConceptVersions
    from termgate.matching.path_check import check_paths

    save, previous_concepts = not (settings.terms or workspace.stack), None
    baseline = FindingBaseline(Path(settings.baseline)) if settings.baseline else None
    if since:
        if termbase.view_suffix:
            raise InputError("--since cannot be used with --approved-only or with another --from language.")
        previous_concepts = PreviousConceptVersions()
        for concept_revision in load_revisions(workspace, termbase, since, settings.terms, save):
            previous_concepts.add_concept(concept_revision.key, concept_revision.before)
    report = check_paths(
        termbase, paths, filters["targets"], settings,
        save=save, former=previous_concepts, only_terms=filters["only_terms"], since=revision,
    )  # fmt: skip
    if baseline:
        baseline.apply_verdicts(report)
        baseline.filter_known_findings(report, is_complete=False)
    for finding in report.findings:
        # A string that was right before a term changed has the old translation, whatever the check makes of it.
        if settings.strict or (since and finding.approved):
            finding.severity = "error"
    return report


def _resolve_suggestions_path(path: Path | None, is_required: bool, check_report: FileCheckReport) -> Path | None:
    if path is None and is_required and (path := DEFAULT_SUGGESTIONS_PATH).exists():
        raise InputError(f"{path} exists. Remove it, or name a file with --suggestions.")
    if path and (
        path.suffix.lower() != ".xlsx" or path.resolve() in {Path(name).resolve() for name in check_report.files}
    ):
        raise InputError("--suggestions must name an .xlsx file that is not being fixed.")
    return path


def _print_diffs(operation: FixOperation) -> None:
    for path, texts in operation.edited_texts.items():
        old_lines, new_lines = (io.StringIO(text, newline="\n").readlines() for text in texts)
        diff = "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in difflib.unified_diff(old_lines, new_lines, f"a/{path}", f"b/{path}")
        )
        if sys.stdout.isatty():
            print_stdout(diff.replace("\r\n", "\n").removesuffix("\n"))
        else:
            click.echo(diff.encode(), nl=False)  # Unescaped, so that it applies as a patch.


def _print_summary(report: FixReport, check_report: FileCheckReport, write: bool) -> None:
    from termgate.translation.fix import NO_MODEL_REASON

    if any(fix.reason == NO_MODEL_REASON for fix in report.strings):
        print_stderr(
            "Only whole labels in catalogs were replaced. The other strings, which `check` lists, need "
            "[models.translator]."
        )
    for fix in report.strings:
        if fix.status != "rewritten" and fix.reason != NO_MODEL_REASON:
            location = ":".join(map(str, filter(None, [fix.path, fix.line or fix.location])))
            print_stderr(f"{location}: {_STATUS_LABELS[fix.status]}: {fix.reason}")
            for line in [*fix.findings, *[f"suggestion: {fix.suggestion}"] * bool(fix.suggestion)]:
                print_stderr(f"    {line}")
    warning_count = len(check_report.findings) - check_report.errors
    written_files = ", ".join(report.written) if len(report.written) < 4 else f"{len(report.written):,} files"
    counts = Counter(fix.status for fix in report.strings)
    sentences = {
        f"Strings with errors: {len(report.strings):,}.": True,
        f"{'Rewritten' if write else 'Would rewrite'}: {counts['rewritten']:,}.": report.strings,
        f"To apply by hand: {counts['suggested']:,}.": counts["suggested"],
        f"Kept: {counts['kept']:,}.": counts["kept"],
        f"Not fixed: {counts['unfixed']:,}.": counts["unfixed"],
        f"Marked for review: {sum(fix.marked for fix in report.strings):,}.": any(f.marked for f in report.strings),
        f"Cost: {format_usd(report.cost)}.": report.cost,
        f"Warnings, which only --strict rewrites: {warning_count:,}.": warning_count,
        f"Wrote {written_files}.": report.written,
        "Pass --write to apply this.": not write and any(f.marked or f.suggestion for f in report.strings),
    }
    print_stderr(" ".join(sentence for sentence, applies in sentences.items() if applies))
    for line in iter_unchecked_lines(check_report):
        print_stderr(line)
    for error in filter(None, [*report.unreadable, report.message]):
        print_stderr(f"Error: {error}")
