"""`termgate status`"""

import click
import msgspec

from termgate.cli.options import pass_workspace
from termgate.cli.output import format_count, format_usd, print_json, print_stdout, print_table
from termgate.cli.run_report import format_reason_counts, print_unchecked_warning
from termgate.pipeline.glossary_status import get_glossary_status
from termgate.workspace import Workspace


@click.command("status")
@pass_workspace
def run_status_command(workspace: Workspace, as_json: bool) -> None:
    """Show each language's coverage, and what the glossary has cost."""
    from termgate.review.overview import SnapshotProvider

    termbase = workspace.open()
    glossary_status, snapshot = get_glossary_status(termbase), SnapshotProvider(termbase).get_snapshot()
    progress = snapshot.progress_by_language
    if as_json:
        review_counts = {tag: progress[tag].kinds for tag in glossary_status.languages}
        return print_json(msgspec.to_builtins(glossary_status) | {"review": review_counts})
    print_stdout(
        f"Glossary {glossary_status.glossary}: {format_count(glossary_status.concepts, 'concept')} in "
        f"{glossary_status.source}.\n"
    )
    has_reopened = any(counts.reopened for counts in glossary_status.languages.values())
    header = [
        "Language",
        "Active",
        "Accepted",
        "Open",
        "Exhausted",
        "Closed",
        "Waiting",
        "To sign off",
        *["Recovered"] * has_reopened,
    ]
    rows = [
        [
            language,
            f"{c.served / max(1, c.concepts):.1%}",
            *(c.accepted, c.open, c.exhausted, c.closed),
            *(progress[language].kinds["waiting"], progress[language].remaining_count),
            *[f"{c.recovered:,} of {c.reopened:,}"] * has_reopened,
            format_reason_counts(c.reasons),
            format_usd(glossary_status.cost_by_language[language]),
        ]
        for language, c in glossary_status.languages.items()
    ]
    print_table([*header, "Last failure", "Cost"], rows)
    print_stdout(f"\nSpent on runs: {format_usd(glossary_status.cost)}.")
    if run := glossary_status.last_run:
        print_stdout(f"Last run: {run.run}, {run.outcome}. {run.message}".strip())
    print_unchecked_warning(sum(counts.machine for counts in glossary_status.unchecked.values()))
    if approved_count := sum(counts.approved for counts in glossary_status.unchecked.values()):
        print_stdout(f"Approved by people, and not audited: {format_count(approved_count, 'translation')}.")
    return None
