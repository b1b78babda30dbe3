"""`termgate merge-driver`"""

from contextlib import closing, suppress
from pathlib import Path

import click

from termgate.cli.options import FILE
from termgate.cli.output import print_stderr
from termgate.errors import TermgateError
from termgate.formats.tracked.document import ParseCache
from termgate.tracking.file_sync import load_parse_cache
from termgate.tracking.git_merge import merge_files
from termgate.workspace import Workspace


@click.command("merge-driver")
@click.argument("base", type=FILE)
@click.argument("ours", type=FILE)
@click.argument("theirs", type=FILE)
def run_merge_driver_command(base: Path, ours: Path, theirs: Path) -> None:
    """Merge three versions of the tracked glossary file, field by field, into OURS.

    Git runs this once `termgate init` has registered it in a clone.
    """
    if conflicts := merge_files(base, ours, theirs, _find_parse_cache()):
        print_stderr("\n".join(f"Conflict: {conflict}" for conflict in conflicts))
        raise SystemExit(1)


def _find_parse_cache() -> ParseCache | None:
    """Return the cache of the default store, so that only the entries that differ from it are parsed."""
    # The settings file may have a merge conflict too.
    with suppress(TermgateError), closing(Workspace(tracking=False)) as workspace:
        if workspace.path.exists():
            return load_parse_cache(workspace.store, workspace.tracked_name)
    return None
