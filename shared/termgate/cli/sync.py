"""`termgate sync`"""

import click

from termgate.cli.options import pass_workspace
from termgate.cli.output import print_json, print_stdout
from termgate.errors import InputError
from termgate.tracking.file_sync import KeptSide
from termgate.workspace import Workspace


@click.command("sync")
@click.option(
    "--keep",
    type=click.Choice(["file", "store", "both"]),
    help="Instead of merging changes, keep the content of this side. With both, the file wins conflicts.",
)
@pass_workspace
def run_sync_command(workspace: Workspace, as_json: bool, keep: KeptSide | None) -> None:
    """Synchronize the tracked glossary file with the local store, as every command does.

    Run it to validate the file, or with --keep when the two cannot be merged.
    """
    path = workspace.require_tracked_file()
    if workspace.stack:
        raise InputError("To synchronize with a stack, use `termgate push` or `termgate pull`.")
    workspace.synchronize_file(keep)
    workspace.open()
    if as_json:
        print_json({"file": str(path)})
    else:
        print_stdout(f"{path.name} and {workspace.path} are synchronized.")
