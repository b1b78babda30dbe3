"""Options and output shared by `compare` and `calibrate`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from termgate.cli.options import OUTPUT
from termgate.cli.output import format_usd, print_json, print_stdout
from termgate.evaluation import pages
from termgate.evaluation.temporary_termbase import DEFAULT_CACHE_PATH
from termgate.pipeline.fill import CostEstimate

seed_option = click.option("--seed", type=int, default=0, show_default=True, help="Another seed draws another sample.")
answers_option = click.option(
    "--answers",
    type=OUTPUT,
    default=DEFAULT_CACHE_PATH,
    show_default=True,
    help="Caches model responses, so that no request is repeated.",
)


def build_output_option(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def validate_output_paths(ctx: click.Context, parameter: click.Parameter, paths: tuple[Path, ...]) -> list[Path]:
        for path in paths:
            pages.validate_report_path(path)
        return list(paths)

    text = f"The report, as .html or .json. May be repeated.  [default: {default}]"
    return click.option(
        "--output", "outputs", type=OUTPUT, multiple=True, default=[default], callback=validate_output_paths, help=text
    )


def print_sample_estimate(estimate: CostEstimate, as_json: bool) -> None:
    if as_json:
        print_json(estimate)
        return
    languages = ", ".join(f"{tag} {count:,}" for tag, count in estimate.slots.items())
    print_stdout(f"Would sample {sum(estimate.slots.values()):,} slots ({languages}).")
    roles = ", ".join(f"{role} {format_usd(cost)}" for role, cost in estimate.cost_by_role.items() if cost)
    print_stdout(
        f"About {format_usd(estimate.cost)} of a budget of {format_usd(estimate.budget)}"
        + f" ({roles})" * bool(roles)
        + "."
    )
    if estimate.cost > estimate.budget:
        print_stdout("The budget would cut it short: raise --budget, or lower --sample.")
    print_stdout("Nothing was spent or written.")
