"""`termgate compare`"""

from pathlib import Path
from typing import Any, get_args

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
from termgate.evaluation.compare import DEFAULT_SAMPLE_SIZE, Compare
from termgate.evaluation.comparison_report import ComparisonReport, ComparisonScore
from termgate.evaluation.statistics import format_p_value
from termgate.languages.language_tags import get_display_name
from termgate.settings import Policy
from termgate.workspace import Workspace


@click.command("compare")
@click.argument("file", type=FILE, required=False)
@click.option(
    "--origin", metavar="NAME", help="Compare with the glossary's translations of this origin, such as scraped."
)
@source_option
@targets_option
@click.option(
    "--sample", type=click.IntRange(1), default=DEFAULT_SAMPLE_SIZE, show_default=True, help="Terms a language."
)
@seed_option
@click.option("--policy", type=click.Choice(get_args(Policy)), help="The gate's policy.  [default: strict]")
@click.option(
    "--judges/--no-judges", default=None, help="Ask the judges under [compare].  [default: unless --recording]"
)
@build_output_option("compare.html")
@answers_option
@recording_option
@budget_option
@dry_run_option
@pass_workspace
def run_compare_command(
    workspace: Workspace, as_json: bool, file: Path | None, outputs: list[Path], **choice: Any
) -> None:
    """Find out whether termgate's translations are better than another source's.

    It translates a sample of the terms in FILE, or of an --origin, and two judges compare the results blind. This calls
    models. To test the glossary's current lookups against fixed pairs, with no model, use `hit-rate`.
    """
    job = Compare(workspace, file, **choice)
    if choice["dry_run"]:
        print_sample_estimate(job.estimate_cost(), as_json)
        return
    with show_progress("Regenerating") as update:
        comparison = job.run(
            lambda report: update(report.total.slot_count, job.slot_count),
            lambda count: print_stderr(f"Judging {count:,} conflicts."),
        )
    if comparison.total.consensus_coverage.of:  # A run with no responses must not overwrite an earlier report.
        for path in outputs:
            pages.write_report(path, comparison, pages.comparison_page(comparison))
            print_stderr(f"Wrote {path}.")
    # Printed after the files are written, because a closed pipe ends the command.
    if as_json:
        print_json(comparison)
    else:
        _print_comparison(comparison)
    if comparison.outcome != "complete":
        resume_hint = f" Run it again to continue: the responses are cached in {job.answers}." if job.answers else ""
        print_stderr(f"The comparison stopped early, so the figures are partial. {comparison.message}{resume_hint}")
    is_undecided = comparison.judges and any(verdict.winner == "unknown" for verdict in comparison.verdicts.values())
    if comparison.outcome != "complete" or is_undecided or not comparison.total.consensus_coverage.of:
        raise click.exceptions.Exit(1)


def _print_comparison(comparison: ComparisonReport) -> None:
    def build_row(name: str, score: ComparisonScore) -> list[object]:
        cells = [name, sum(score.slots.values()), score.agreement.of, str(score.agreement), score.slots["conflict"]]
        return cells + [score.results[name] for name in ("consensus", "tie", "rival", "neither") if has_judges]

    for tag, verdict in comparison.verdicts.items():
        print_stdout(f"{get_display_name(tag)}: {verdict.headline}\n  {verdict.detail}")
    print_stdout()
    has_judges = bool(comparison.judges)
    header = ["Language", "Sample", "Gate fills", "Agreement (95%)", "Conflicts"]
    rows = [build_row(tag, score) for tag, score in comparison.languages.items()]
    footer = build_row("All", comparison.total) if len(rows) > 1 else ()
    print_table(header + ["Won", "Tied", "Lost", "Both refused"] * has_judges, rows, footer)
    if rejected_rows := [
        (c.term, c.language, c.consensus, c.rival) for c in comparison.conflicts if c.result == "neither"
    ]:
        print_stdout(
            "\nThe judges reject both translations of these terms, so they need review"
            + " (the first 20)" * bool(rejected_rows[20:])
        )
        print_table(("Term", "Language", "termgate", comparison.rival), rejected_rows[:20])
    for judge in comparison.judges:
        if judge.is_significant and judge.sign_test is not None:
            bias_text = (
                f"to A in {judge.leans_first:,} and to B in {judge.leans_second:,} of {judge.conflicts:,} conflicts"
            )
            print_stdout(
                f"Position bias: {judge.judge} leant {bias_text} ({format_p_value(judge.sign_test)}). Those are ties."
            )
    if verdict_counts := comparison.recorded:
        print_stdout(
            f"The recorded verdicts (the gate's own judge, on each translation alone; not wins) accept both in "
            f"{verdict_counts['both']:,}, only the consensus in {verdict_counts['consensus_only']:,}, only the "
            f"reference in "
            f"{verdict_counts['rival_only']:,} and neither in {verdict_counts['neither']:,}; "
            f"{verdict_counts['missing']:,} lack a verdict."
        )
    for remark in comparison.remarks:
        print_stdout(remark)
    if comparison.cost:
        print_stdout(f"Cost: {format_usd(comparison.cost)}.")
