from pathlib import Path

import click

from termgate.cli.options import OUTPUT, pass_workspace
from termgate.cli.output import print_json, print_stdout, show_progress
from termgate.operations.backup import create_backup
from termgate.workspace import Workspace


@click.command("backup")
@click.argument("file", type=OUTPUT, required=False)
@pass_workspace
def run_backup_command(workspace: Workspace, as_json: bool, file: Path | None) -> None:
    """Write the whole glossary to FILE, and verify it. Others may go on working meanwhile.

    It holds translations, counters, decisions, embeddings, cached responses and costs.
    Without FILE it is GLOSSARY-DATE-TIME.tgbackup.
    """
    termbase = workspace.open()
    with show_progress("Items copied") as update:
        report = create_backup(termbase, file, on_progress=update)
    if as_json:
        print_json(report)
    else:
        print_stdout(
            f"Wrote and verified {report.file}: {report.concepts:,} concepts, {max(report.size / 1e6, 0.01):,.2f} MB."
        )
