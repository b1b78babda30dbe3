"""`termgate export`"""

from pathlib import Path

import click

from termgate.cli.options import OUTPUT, approved_only_option, pass_workspace, targets_option
from termgate.cli.output import format_count, print_json, print_stdout
from termgate.errors import InputError
from termgate.formats.glossaries import FORMATS
from termgate.tracking.safe_export import export_safely
from termgate.workspace import Workspace

DISPLAY_LIMIT = 3


@click.command("export")
@click.argument("file", type=OUTPUT)
@click.option(
    "--format", "name", type=click.Choice(list(FORMATS), case_sensitive=False), help="[default: by extension]"
)
@targets_option
@approved_only_option
@click.option("--force", is_flag=True, help="Replace FILE even if it has changes that the store lacks.")
@pass_workspace
def run_export_command(
    workspace: Workspace,
    as_json: bool,
    file: Path,
    name: str | None,
    targets: list[str],
    approved_only: bool,
    force: bool,
) -> None:
    """Write the glossary for another tool.

    If the format limits the languages in a file, several files are named after FILE. Content that the format cannot
    represent is reported. TBX and JSON represent everything.
    """
    if str(file) == "-":
        raise InputError("Name a file to write: an export may need several.")
    report = export_safely(workspace, file, name, targets, approved_only=approved_only, force=force)
    if as_json:
        print_json(report)
        return
    concepts = format_count(report.concepts, "concept")
    print_stdout(f"Exported a glossary of {concepts} as {report.format}: {', '.join(report.files)}")
    for omission in report.left_out:
        overflow_text = (
            f"; and {len(omission.terms) - DISPLAY_LIMIT:,} more (see --json)"
            if len(omission.terms) > DISPLAY_LIMIT
            else ""
        )
        print_stdout(f"Left out, {omission.reason}: {'; '.join(omission.terms[:DISPLAY_LIMIT])}{overflow_text}")
