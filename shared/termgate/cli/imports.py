"""`termgate imports`"""

import time
from contextlib import suppress

import click

from termgate.cli.options import pass_workspace
from termgate.cli.output import print_json, print_stdout, print_table
from termgate.errors import InputError
from termgate.termbase import Termbase
from termgate.workspace import Workspace


@click.command("imports")
@click.option("--suspect", is_flag=True, help="List translations that release 0.1.0 may have approved implicitly.")
@pass_workspace
def run_imports_command(workspace: Workspace, as_json: bool, suspect: bool) -> None:
    """List past imports, with the ids that `import --undo` takes."""
    from termgate.importing.import_log import list_imports
    from termgate.termbase.migration import migrate_glossary

    with suppress(InputError):  # A read-only store can be listed too.
        migrate_glossary(workspace.open())
    if suspect:
        return _print_suspect_approvals(workspace.open(), as_json)
    records = list_imports(workspace.open())
    if as_json:
        return print_json(records)
    rows = [
        (r.id, time.strftime("%Y-%m-%d %H:%M", time.localtime(r.when)), r.who, r.file, r.added, r.updated,
         "undone" if r.undone else "" if r.ended else "interrupted")
        for r in records
    ]  # fmt: skip
    return (
        print_table(["Id", "When", "Who", "File", "Added", "Updated", ""], rows)
        if rows
        else print_stdout("No imports yet.")
    )


def _print_suspect_approvals(termbase: Termbase, as_json: bool) -> None:
    from termgate.importing.suspect_approvals import find_suspect_approvals

    suspect_approvals = find_suspect_approvals(termbase)
    if as_json:
        print_json(suspect_approvals)
    elif suspect_approvals:
        print_table(
            ["Term", "Language", "Translation", "Why"],
            [(s.term, s.language, s.form, s.reason) for s in suspect_approvals],
        )
        print_stdout("\nConfirm or reject each with `termgate override` or `termgate review`.")
    else:
        print_stdout("The history shows no translation that was approved implicitly.")
