"""`termgate hit-rate`"""

from pathlib import Path

import click
import msgspec

from termgate.cli.options import FILE, OUTPUT, pass_workspace, targets_option
from termgate.cli.output import print_json, print_stderr, print_stdout, print_table
from termgate.evaluation import hit_rate
from termgate.evaluation.hit_rate import HitRateReport, LookupMiss
from termgate.workspace import Workspace

DISPLAY_LIMIT = 10


@click.command("hit-rate")
@click.argument("pairs", type=FILE)
@targets_option
@click.option("--save", type=OUTPUT, help="Save the result as a baseline, unless it is below --baseline.")
@click.option("--baseline", type=FILE, help="Exit with 1 if any language is below this saved result.")
@click.option("--tolerance", type=click.FloatRange(0, 100), default=0, metavar="POINTS", help="The allowed decrease.")
@pass_workspace
def run_hit_rate_command(
    workspace: Workspace,
    as_json: bool,
    pairs: Path,
    targets: list[str],
    save: Path | None,
    baseline: Path | None,
    tolerance: float,
) -> None:
    """Look up a fixed set of terms, and count those answered, and answered as expected.

    PAIRS is any file that `import` reads, such as a CSV file with a column for each language. It calls no model. To
    have judges rate the quality of new translations, use `compare`.
    """
    termbase = workspace.open()
    baseline_result = hit_rate.load_baseline(baseline) if baseline else None
    current_result = hit_rate.measure(termbase, hit_rate.read_pairs(termbase, pairs, targets, on_remark=print_stderr))
    regressions = (
        hit_rate.find_regressions(current_result, baseline_result, tolerance=tolerance / 100, subset=bool(targets))
        if baseline_result
        else []
    )
    new_misses = hit_rate.find_new_misses(current_result, baseline_result) if baseline_result else []
    if save and not regressions:
        hit_rate.save_baseline(current_result, save, subset=bool(targets))
        print_stderr(f"Saved the baseline to {save}.")
    if as_json:
        print_json(msgspec.structs.asdict(current_result) | {"regressions": regressions, "lost": new_misses})
    else:
        _print_scores(current_result, baseline_result)
        _print_misses(
            "Lost since the baseline" if baseline_result else "Misses",
            new_misses if baseline_result else current_result.misses,
        )
        for regression in regressions:
            metric_name = "answered" if regression.measure == "answered" else "answered as expected"
            print_stdout(
                f"Below the baseline in {regression.language}: {regression.now:,} {metric_name}, down from "
                f"{regression.before:,}."
            )
        if baseline_result and not regressions:
            print_stdout("No language is below the baseline" + (" by more than the tolerance." if tolerance else "."))
    if regressions:
        raise click.exceptions.Exit(1)


def _print_scores(current_result: HitRateReport, baseline_result: HitRateReport | None) -> None:
    rows = []
    for tag, score in current_result.languages.items():
        rates = [score.answered_rate, score.as_expected_rate]
        if baseline_result:
            rates += [baseline_result.languages[tag].answered_rate, baseline_result.languages[tag].as_expected_rate]
        rows.append((tag, score.pairs, *(f"{rate:.1%}" for rate in rates)))
    header = ["Language", "Pairs", "Answered", "As expected"]
    print_table(header + (["Answered before", "As expected before"] if baseline_result else []), rows)


def _print_misses(title: str, misses: list[LookupMiss]) -> None:
    if misses:
        overflow_text = (
            f" (the first {DISPLAY_LIMIT} of {len(misses):,}; --json has all)" if len(misses) > DISPLAY_LIMIT else ""
        )
        print_stdout(f"\n{title}{overflow_text}:")
        rows = [(m.pair.term, m.pair.language, m.pair.expected[0], m.form or "–") for m in misses[:DISPLAY_LIMIT]]
        print_table(("Term", "Language", "Expected", "Answered"), rows)
