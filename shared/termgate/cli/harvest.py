"""`termgate harvest`"""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

import click

from termgate.cli.discover import pages_option, private_option, report_diagnostics
from termgate.cli.options import OUTPUT, budget_option, pass_workspace, source_option
from termgate.cli.output import format_usd, print_json, print_stdout, print_table, show_progress
from termgate.errors import InputError
from termgate.workspace import Workspace


@click.command("harvest")
@click.argument("url")
@click.argument("translations", metavar="LANG=URL...", nargs=-1, required=True)
@click.option("--output", "-o", type=OUTPUT, required=True, help="The CSV file to write.")
@source_option
@pages_option
@click.option(
    "--min-score", type=click.FloatRange(0, 1), help="The minimum cosine similarity of a pair.  [default: 0.75]"
)
@private_option
@budget_option
@pass_workspace
def run_harvest_command(
    workspace: Workspace,
    as_json: bool,
    url: str,
    translations: tuple[str, ...],
    output: Path,
    min_score: float | None,
    **options: Any,
) -> None:
    """Scrape term pairs from a site and its translations, to compare with the glossary.

    The pairs go to a file, marked `scraped`. The glossary does not change.

    \b
      termgate harvest https://example.com/en/ ja=https://example.com/ja/ -o scraped.csv
    """
    from termgate.extraction.pair_harvesting import MIN_SCORE, harvest_term_pairs

    urls_by_language: dict[str, str] = {}
    for argument in translations:
        language, _, translated_url = argument.partition("=")
        if not translated_url or "/" in language or language in urls_by_language:
            raise InputError(f"Give each translation once, as in ja=https://example.com/ja/, not {argument[:100]!r}.")
        urls_by_language[language] = translated_url
    with show_progress("Pages") as update:
        score_threshold = MIN_SCORE if min_score is None else min_score
        report = harvest_term_pairs(
            workspace, url, urls_by_language, output, min_score=score_threshold, on_progress=update, **options
        )
    if as_json:
        print_json(report)
    else:
        counts = Counter(pair.language for pair in report.pairs)
        rows = [
            (tag, report.pages[tag], paired_count, counts[tag]) for tag, paired_count in report.paired_pages.items()
        ]
        print_table(("Language", "Pages", "Paired", "Term pairs"), rows)
        print_stdout(f"\nSource pages: {report.pages[report.source]:,}. Cost: {format_usd(report.cost)}.")
        if report.pairs:
            print_stdout(
                f"Wrote {output}. Compare it with the models' translations: termgate compare {shlex.quote(str(output))}"
            )
        for brand in report.overrides:
            print_stdout(f"\nThe site spells {brand.term} as {brand.site} ({brand.uses} times), not {brand.consensus}:")
            print_stdout(f"  {brand.command}")
    report_diagnostics(report.skipped, report.problems, [])
