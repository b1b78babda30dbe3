"""`termgate audit`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from termgate.cli.options import budget_option, dry_run_option, pass_workspace, recording_option, targets_option
from termgate.cli.output import (
    format_count,
    format_usd,
    print_json,
    print_stderr,
    print_stdout,
    print_table,
    show_progress,
)
from termgate.cli.run_report import print_run_estimate
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.pipeline.audit import AuditReport, AuditReportEntry

DISPLAY_LIMIT = 50


@click.command("audit")
@targets_option
@click.option("--again", is_flag=True, help="Also check translations that have a verdict, as after a new judge.")
@recording_option
@budget_option
@click.option("--batch-api", is_flag=True, help="Pay the judge half, and wait up to a day.")
@dry_run_option
@pass_workspace
def run_audit_command(
    workspace: Workspace,
    as_json: bool,
    targets: list[str],
    again: bool,
    recording: Path | None,
    budget: float | None,
    batch_api: bool,
    dry_run: bool,
) -> None:
    """Check the sense, word class and spelling of active translations that no judge has seen.

    A machine translation that fails is withdrawn, and the next `fill` replaces it. A person's translation is never
    changed: it waits in `review` with the reason. If the budget runs out, run the command again to continue.

    It exits with 1 if a translation failed or is still unchecked.
    """
    from termgate.pipeline.audit import AuditOperation

    job = AuditOperation(
        workspace,
        targets=targets,
        recheck=again,
        budget=budget,
        batch_api=batch_api,
        recording=recording,
        dry_run=dry_run,
    )
    if dry_run:
        return print_json(job.estimate_cost()) if as_json else print_run_estimate(job.estimate_cost(), "Forms")
    with show_progress("Slots") as update:
        report = job.run_audit(update)
    print_json(report) if as_json else _print_report(report, again=again, recorded=recording is not None)
    if report.outcome != "complete":
        print_stderr(f"Error: {report.message}")
        budget_hint = " with a larger --budget" * (report.outcome == "budget" and not report.cost)
        if report.left:
            print_stderr(f"The responses are stored: run the same command again{budget_hint} to continue.")
    if report.outcome != "complete" or report.left or report.withdrawn or report.queued:
        raise SystemExit(1)
    return None


def _print_report(report: AuditReport, *, again: bool, recorded: bool) -> None:
    _print_findings(
        report.withdrawn, "Withdrawn. The next `termgate fill` tries each slot that has no translation left:"
    )
    _print_findings(report.queued, "Still active, and waiting for you in `termgate review`:")
    failed_count = len(report.withdrawn) + len(report.queued)
    if report.passed or failed_count:
        total = format_count(report.passed + failed_count, "form")
        print_stdout(
            f"Checked {total} for {format_usd(report.cost)}: {report.passed:,} passed and {failed_count:,} failed."
        )
    elif not report.left:
        print_stdout(
            "No translation needs an audit." + " Pass --again to recheck those that have a verdict." * (not again)
        )
    if report.left:
        reason = " The recording lacks a back-translation or a verdict for each." * recorded
        print_stdout(f"Still active without this audit's verdict: {format_count(report.left, 'translation')}.{reason}")
    for line in report.notes:
        print_stdout(line)


def _print_findings(findings: list[AuditReportEntry], title: str) -> None:
    if findings:
        print_stdout(title)
        rows = [[finding.term, finding.language, finding.form, finding.reason] for finding in findings[:DISPLAY_LIMIT]]
        print_table(["Term", "Language", "Form", "Why"], rows)
        print_stdout(
            f"... and {len(findings) - DISPLAY_LIMIT:,} more, which --json lists.\n" * (len(findings) > DISPLAY_LIMIT)
        )
