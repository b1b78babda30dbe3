"""`termgate calibrate`"""

from pathlib import Path
from typing import Any

import click

from termgate.cli.evaluation_options import answers_option, build_output_option, print_sample_estimate, seed_option
from termgate.cli.options import (
    FILE,
    budget_option,
    dry_run_option,
    pass_workspace,
    recording_option,
    source_option,
    targets_option,
)
from termgate.cli.output import format_usd, print_json, print_stderr, print_stdout, print_table, show_progress
from termgate.evaluation import pages
from termgate.evaluation.calibrate import DEFAULT_ERROR_RATE, DEFAULT_SAMPLE_SIZE, Calibrate, CalibrationReport
from termgate.settings import FILE_NAME
from termgate.workspace import Workspace


def _parse_rate(ctx: click.Context, parameter: click.Parameter, text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise click.BadParameter("write it as 2% or as 0.02.") from None


@click.command("calibrate")
@click.argument("pairs", type=FILE, required=False)
@source_option
@targets_option
@click.option(
    "--error",
    default=f"{DEFAULT_ERROR_RATE:.0%}",
    show_default=True,
    metavar="RATE",
    callback=_parse_rate,
    help="The error rate allowed for each threshold.",
)
@click.option(
    "--sample", type=click.IntRange(1), default=DEFAULT_SAMPLE_SIZE, show_default=True, help="Pairs a language."
)
@seed_option
@click.option("--write/--no-write", default=True, help="Put the thresholds in the settings.  [default: write]")
@build_output_option("calibrate.html")
@answers_option
@recording_option
@budget_option
@dry_run_option
@pass_workspace
def run_calibrate_command(
    workspace: Workspace, as_json: bool, pairs: Path | None, outputs: list[Path], write: bool, **choice: Any
) -> None:
    """Choose each language's thresholds for the configured embedder, and test them on held-out pairs.

    PAIRS is a file of trusted translations. Without it, the glossary's imports and overrides are used.
    """
    job = Calibrate(workspace, pairs, **choice)
    if choice["dry_run"]:
        print_sample_estimate(job.estimate_cost(), as_json)
        return
    with show_progress("Languages") as update:
        result = job.run(update)
    if write:
        result.save(click.get_current_context().params["config"] or FILE_NAME)
    for path in outputs:
        pages.write_report(path, result, pages.render_calibration_page(result))
        print_stderr(f"Wrote {path}.")
    if result.written:
        deploy_hint = " The stack keeps its own until it is deployed again." if workspace.stack else ""
        print_stderr(f"Wrote the thresholds to {result.written}.{deploy_hint}")
    # Printed after the files are written, because a closed pipe ends the command.
    if as_json:
        print_json(result)
    else:
        _print_calibration(result)
    if any(fit.unfit for fit in result.languages.values()):
        raise click.exceptions.Exit(1)


def _print_calibration(result: CalibrationReport) -> None:
    print_stdout(
        f"Thresholds for {result.embedder} at an error rate of {result.error * 100:g}%, and on held-out pairs:"
    )
    rows = []
    for tag, fit in result.languages.items():
        thresholds, held_out = fit.thresholds, fit.held_out
        counts = (
            f"{s.count}/{s.of}"
            for s in (held_out.wrong_agree, held_out.wrong_pass, held_out.right_dropped, held_out.right_pass)
        )
        rows.append(
            (tag, *(f"{value:.4f}" for value in (thresholds.agree, thresholds.back, thresholds.reject)), *counts)
        )
    print_table(
        ("Language", "agree", "back", "reject", "Wrong agree", "Wrong pass", "Right dropped", "Right pass"), rows
    )
    if passing_tags := [tag for tag, fit in result.languages.items() if not fit.unfit]:
        print_stdout(
            f"The held-out error rates meet the target, or are within chance of it: {', '.join(passing_tags)}."
        )
    for tag in (tag for tag, fit in result.languages.items() if fit.unfit):
        print_stdout(f"{tag}: {result.describe_save_status(tag)}")
    for tag, reason in result.skipped.items():
        print_stdout(f"Skipped {tag}. {reason}")
    for remark in result.remarks:
        print_stdout(remark)
    if result.cost:
        print_stdout(f"Cost: {format_usd(result.cost)}.")
