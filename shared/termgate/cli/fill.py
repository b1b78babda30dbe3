"""`termgate fill`"""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from termgate.cli.import_ import add_file_options, print_import_rows
from termgate.cli.options import (
    OUTPUT,
    budget_option,
    dry_run_option,
    pass_workspace,
    recording_option,
    source_option,
    targets_option,
)
from termgate.cli.output import print_json, print_stderr, show_progress
from termgate.cli.run_report import print_run_estimate, print_run_report, print_unchecked_count
from termgate.errors import InputError
from termgate.languages.language_tags import get_display_name
from termgate.pipeline.run_records import RunReport, RunRequest
from termgate.settings import Policy
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.pipeline.fill import FillOperation


@click.command("fill")
@click.argument("terms", required=False, type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@source_option
@targets_option
@click.option("--policy", type=click.Choice(get_args(Policy)), help="The gate's rules.  [default: strict]")
@recording_option
@click.option(
    "--record", type=click.Path(file_okay=False, path_type=Path), help="Save the responses in this directory."
)
@click.option("--output", type=OUTPUT, help="Write the glossary to this file afterwards.")
@budget_option
@click.option("--batch-api", is_flag=True, help="Pay the models half, and wait up to a day for each stage.")
@add_file_options
@dry_run_option
@pass_workspace
def run_fill_command(
    workspace: Workspace,
    as_json: bool,
    terms: Path | None,
    source: str | None,
    targets: list[str],
    policy: Policy | None,
    recording: Path | None,
    record: Path | None,
    output: Path | None,
    budget: float | None,
    batch_api: bool,
    dry_run: bool,
    **reading: str | None,
) -> None:
    """Add TERMS, then make one attempt at every open slot.

    TERMS has one term a line, or is a CSV with the header `term,definition`, or any file that `import` reads.
    Responses are stored on arrival: after Ctrl-C, run the command again to continue.
    """
    from termgate.formats import glossaries
    from termgate.pipeline.fill import FillOperation

    if output:
        _validate_output_path(output, terms)
    request = RunRequest(languages=targets, policy=policy, budget=budget, batch_api=batch_api)
    job = FillOperation(
        workspace, terms, request, source=source, recording=recording, record=record, dry_run=dry_run, **reading
    )
    # Print names: `kr` and `se` are valid tags, but not Korean and Swedish.
    if job.new_languages and not recording:
        print_stderr(f"New languages: {', '.join(f'{get_display_name(tag)} ({tag})' for tag in job.new_languages)}.")
    if terms:
        _print_import_summary(job, dry_run)
    if dry_run:
        return print_json(job.estimate_cost()) if as_json else print_run_estimate(job.estimate_cost())

    job.add_terms()
    report = _run_with_progress(job)
    export_report = glossaries.export_glossary(job.termbase, output, languages=targets) if output else None
    if as_json:
        print_json(report)
    else:
        print_run_report(report, recorded=recording is not None)
        print_unchecked_count(job.termbase, job.languages)
    if export_report:
        print_stderr(f"Wrote {', '.join(export_report.files)}.")
    if report.outcome != "complete":
        budget_hint = "with a larger --budget " * (report.outcome == "budget")
        print_stderr(f"Error: {report.message} Slots still open: {_count_open_slots(job):,}.")
        print_stderr(f"The responses are stored: run `termgate fill` again {budget_hint}to continue.")
    if report.outcome != "complete" or report.held:
        raise SystemExit(1)
    return None


def _validate_output_path(output: Path, terms: Path | None) -> None:
    from termgate.formats.glossaries import resolve_export_format

    resolve_export_format(output)
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"Cannot write {output}: its directory does not exist, or is read-only.")
    if terms and output.exists() and terms.exists() and output.samefile(terms):
        raise InputError(f"--output would overwrite {terms}, which the terms come from.")


def _count_open_slots(job: FillOperation) -> int:
    from termgate.termbase.coverage import build_coverage_view, compute_coverage

    coverage_by_language = compute_coverage(build_coverage_view(job.termbase))
    return sum(coverage_by_language[language].open for language in job.languages)


def _run_with_progress(job: FillOperation) -> RunReport:
    total = _count_open_slots(job)
    previous_handler = signal.getsignal(signal.SIGINT)
    if previous_handler is signal.default_int_handler and not job.workspace.stack:
        signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        with show_progress("Slots") as update:
            return job.run_fill(lambda report: update(report.total.slot_count, max(total, report.total.slot_count)))
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _handle_interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    print_stderr("Stopping once the requests in flight are answered. Ctrl-C again gives them up.")
    raise KeyboardInterrupt


def _print_import_summary(job: FillOperation, dry_run: bool) -> None:
    import_report = job.intake
    print_import_rows(import_report, job.remarks, print_stderr)
    counts = {
        "new": import_report.added,
        "updated": import_report.updated,
        "known": import_report.unchanged,
        "skipped": import_report.skipped,
    }
    print_stderr(f"Terms{' (dry run)' * dry_run}: {', '.join(f'{n:,} {name}' for name, n in counts.items() if n)}.")
