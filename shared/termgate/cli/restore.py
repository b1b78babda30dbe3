import time
from pathlib import Path

import click

from termgate.cli.options import FILE, pass_workspace
from termgate.cli.output import print_json, print_stdout, show_progress
from termgate.operations.restore import restore_backup
from termgate.workspace import Workspace


@click.command("restore")
@click.argument("file", type=FILE)
@click.option("--replace", is_flag=True, help="Overwrite the glossary if it exists.")
@click.option("--dry-run", is_flag=True, help="Only verify the file, and show what would happen.")
@pass_workspace
def run_restore_command(workspace: Workspace, as_json: bool, file: Path, replace: bool, dry_run: bool) -> None:
    """Verify a backup and read it into a store, local or deployed.

    With --glossary it gets another name. If it is interrupted, run it again.
    """
    with show_progress("Items restored") as update:
        result = restore_backup(workspace, file, replace=replace, dry_run=dry_run, on_progress=update)
    if as_json:
        print_json(result)
        return
    backup_info = result.backup
    timestamp = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(backup_info.created))
    description = (
        f"{backup_info.concepts:,} concepts ({backup_info.source} to "
        f"{', '.join(backup_info.languages) or 'no language'}) as of {timestamp}"
    )
    if not dry_run:
        print_stdout(f"Restored glossary {result.glossary!r}: {description}.")
        return
    print_stdout(f"{file} is whole: {description}.")
    action = "overwrite" if replace else "need --replace to overwrite"
    print_stdout(f"Restoring would {action if result.replaced else 'create'} glossary {result.glossary!r}.")
