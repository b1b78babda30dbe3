"""`termgate discover`"""

import click

from termgate.cli.inbox import print_term_candidates
from termgate.cli.options import budget_option, dry_run_option, pass_workspace, source_option
from termgate.cli.output import format_usd, print_json, print_stderr, print_stdout, show_progress
from termgate.extraction.discovery_report import DiscoveryReport
from termgate.settings.discover import MAX_PAGES
from termgate.workspace import Workspace

_DISPLAY_LIMIT = 20

pages_option = click.option(
    "--pages", type=click.IntRange(1, MAX_PAGES), metavar="N", help="The most pages to read of a site.  [default: 200]"
)
private_option = click.option(
    "--allow-private", metavar="HOST", multiple=True, help="Let this host have a private or loopback address."
)


@click.command("discover")
@click.argument("sources", metavar="[URL|FILE|DIRECTORY]...", nargs=-1)
@source_option
@pages_option
@click.option(
    "--terms",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="Propose the best N terms, ignoring the quality cut-off.",
)
@click.option("--no-model", is_flag=True, help="Use the statistical extractor, even if a model is set.")
@private_option
@budget_option
@dry_run_option
@pass_workspace
def run_discover_command(
    workspace: Workspace,
    as_json: bool,
    sources: tuple[str, ...],
    source: str | None,
    pages: int | None,
    terms: int | None,
    no_model: bool,
    allow_private: tuple[str, ...],
    budget: float | None,
    dry_run: bool,
) -> None:
    """Find new terms in source-language pages, and put them in the inbox.

    With nothing named, it crawls the sites under [[discover.sites]] in termgate.toml.

    \b
      termgate discover https://example.com/en/ --from en
      termgate discover manual/ notes.md
      termgate discover locale/messages.pot
    """
    from termgate.extraction.service import discover_terms

    with show_progress("Pages") as update:
        report = discover_terms(
            workspace,
            sources,
            source=source,
            pages=pages,
            terms=terms,
            allow_private=allow_private,
            budget=budget,
            use_model=not no_model,
            dry_run=dry_run,
            on_progress=update,
        )
    if as_json:
        print_json(report)
    elif report.pages:
        _print_report(report, dry_run)
    report_diagnostics(report.skipped, report.problems, report.notes)


def report_diagnostics(skipped: list[str], problems: list[str], notes: list[str]) -> None:
    """Print `skipped`, `notes` and `problems`; exit with status 1 if `problems` is not empty."""
    for line in (*(f"Skipped {line}" for line in skipped[:5]), *notes, *problems):
        print_stderr(line)
    if len(skipped) > 5:
        print_stderr("More were skipped: --json lists them.")
    if problems:
        raise click.exceptions.Exit(1)


def _print_report(report: DiscoveryReport, dry_run: bool) -> None:
    if report.terms:
        print_term_candidates(report.terms[:_DISPLAY_LIMIT])
        print_stdout("")
    print_stdout(f"Pages: {report.pages:,}, of which {report.unchanged:,} unchanged. Extractor: {report.extractor}.")
    print_stdout(
        f"Terms: {report.new:,} new, {report.known:,} in the glossary, {report.dismissed:,} decided earlier. "
        f"Cost: {format_usd(report.cost)}."
    )
    if report.unread:
        print_stdout(
            f"Passages that the model has yet to read: {report.unread:,}, for about {format_usd(report.estimate)}."
        )
    if report.added:
        print_stdout(f"Added to the glossary: {len(report.added):,}. `termgate fill` translates them.")
    if dry_run:
        print_stdout("A dry run: nothing was stored.")
    elif report.waiting:
        print_stdout(f"In the inbox: {report.waiting:,}. Decide with `termgate inbox` or `termgate review`.")
