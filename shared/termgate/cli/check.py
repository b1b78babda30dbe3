"""`termgate check`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termgate.cli.check_helpers import filter_options, get_dropped_terms, resolve_check_settings, resolve_termbase
from termgate.cli.check_output import format_judge_summary, iter_finding_lines, iter_summary_lines
from termgate.cli.options import budget_option, pass_workspace
from termgate.cli.output import print_json, print_stderr, print_stdout
from termgate.errors import InputError
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.matching import Alignment
    from termgate.matching.reports import FileCheckReport


@click.command("check")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@filter_options
@click.option("--since", metavar="REV", help="Report only the strings that changed after this Git revision.")
@click.option("--update-baseline", is_flag=True, help="Write the current findings to the baseline.")
@click.option(
    "--format", "style", type=click.Choice(["text", "json", "sarif", "github", "html"]), help="[default: text]"
)
@click.option("--judge", is_flag=True, help="Ask the judge about each finding, and save its verdicts in the baseline.")
@budget_option
@click.option("--dry-run", is_flag=True, help="With --judge, estimate the cost and send nothing.")
@click.option(
    "--align",
    type=click.Choice(["auto", "line", "paragraph", "text"]),
    default="auto",
    help="Pair two text files by line, by paragraph or as wholes.  [default: align their sentences]",
)
@pass_workspace
def run_check_command(
    workspace: Workspace,
    as_json: bool,
    paths: tuple[str, ...],
    update_baseline: bool,
    style: str | None,
    judge: bool,
    budget: float | None,
    dry_run: bool,
    align: Alignment,
    **filters: Any,
) -> None:
    """Find wrong, missing and forbidden terms in translations.

    Each PATH is a translation file, a translated document or a directory of them; the default is the current directory.
    You can also give a source file or directory and its translation, or a source file for all its translations.

    A term that is translated as another word is an error. One that is reworded, left out or used in another sense is a
    warning. The exit status is 1 if there are errors, and 2 if something could not be checked.
    """
    from termgate.matching.baseline import DEFAULT_PATH, FindingBaseline
    from termgate.matching.path_check import check_paths

    if as_json and style not in (None, "json"):
        raise InputError(f"Pass --json or --format {style}, not both.")
    if not judge and (dry_run or budget is not None):
        raise InputError("--dry-run and --budget apply only with --judge.")
    only_terms, since, targets = filters["only_terms"], filters["since"], filters["targets"]
    if update_baseline and (only_terms or since or dry_run):
        raise InputError("--update-baseline records all findings, so it excludes --term, --since and --dry-run.")
    settings = resolve_check_settings(workspace, filters)
    if update_baseline and not settings.baseline:
        raise InputError(f"Say where to write the baseline, as in --baseline {DEFAULT_PATH}.")
    baseline_path = settings.baseline or (DEFAULT_PATH if judge else "")
    baseline = (
        FindingBaseline(Path(baseline_path), must_exist=not (update_baseline or judge)) if baseline_path else None
    )
    termbase, finding_judge = resolve_termbase(workspace, settings.terms, targets), None
    if judge:
        from termgate.matching.finding_judge import FindingJudge

        finding_judge = FindingJudge(termbase, workspace.run_settings, budget, dry_run=dry_run)
    save = not (settings.terms or workspace.stack)
    report = check_paths(
        termbase, paths or ["."], targets, settings, align=align, save=save, only_terms=only_terms, since=since
    )
    report.dropped_terms = get_dropped_terms()
    is_written = update_baseline and not report.unreadable
    if baseline:
        baseline.apply_verdicts(report)
        if not is_written:
            baseline.filter_known_findings(report, is_complete=not (only_terms or since))
        if finding_judge:
            finding_judge.judge_findings(report, baseline)
        if is_written:
            baseline.update_entries(report)
            baseline.filter_known_findings(report)
    report.summarize_findings(strict=settings.strict)
    _print_report(report, "json" if as_json else style or "text")
    _print_outcome(report, baseline_path, update_baseline=update_baseline, dry_run=dry_run)
    raise SystemExit(2 if report.unreadable or (report.judge and report.judge.error) else 1 if report.errors else 0)


def _print_outcome(report: FileCheckReport, baseline_path: str, *, update_baseline: bool, dry_run: bool) -> None:
    if report.judge:
        print_stderr(format_judge_summary(report.judge, dry_run=dry_run))
        if Path(baseline_path).exists() and not update_baseline:
            print_stderr(f"The verdicts are in {baseline_path}. Commit it, and check with --baseline {baseline_path}.")
        if report.judge.error:
            print_stderr(f"Error: {report.judge.error} Run the same command again to continue.")
    for file in report.unreadable:
        print_stderr(f"Error: {file}")
    if update_baseline:
        print_stderr(
            "The findings were not written to the baseline." if report.unreadable else f"Wrote {baseline_path}."
        )


def _print_report(report: FileCheckReport, style: str) -> None:
    from termgate.matching.annotations import build_sarif_log, iter_github_commands

    if style == "json":
        print_json(report)
        return
    if style == "sarif":
        from importlib.metadata import version

        print_json(build_sarif_log(report, version("termgate")))
    elif style == "html":
        from termgate.matching.html_report import render_html_report

        click.echo(render_html_report(report).encode(errors="replace"))
    else:
        # Errors come last, next to the summary.
        findings = sorted(report.findings, key=lambda finding: finding.severity == "error")
        as_text = (line for finding in findings for line in iter_finding_lines(finding, report))
        if text := "\n".join(iter_github_commands(report) if style == "github" else as_text):
            print_stdout(text)
    if report.files:
        print_stderr("\n".join(iter_summary_lines(report)))
