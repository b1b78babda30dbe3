"""`termgate conflicts`"""

from pathlib import PurePath

import click

from termgate.cli.options import pass_workspace, targets_option
from termgate.cli.output import print_json, print_stdout, print_table
from termgate.workspace import Workspace


@click.command("conflicts")
@targets_option
@click.option(
    "--accept", metavar="ID|FILE", multiple=True, help="Apply one imported value, or all conflicts of a file."
)
@click.option("--dismiss", metavar="ID|FILE", multiple=True, help="Keep the glossary's value.")
@click.option("--reviewer", metavar="NAME", help="Who decides.  [default: your login name]")
@pass_workspace
def run_conflicts_command(
    workspace: Workspace, as_json: bool, targets: list[str], accept: list[str], dismiss: list[str], reviewer: str | None
) -> None:
    """List or resolve the conflicts and drafts from imports. --to limits both to some languages."""
    from termgate.importing.conflicts import list_pending_proposals, resolve_proposals

    termbase = workspace.open()
    is_resolving = bool(accept or dismiss)
    conflicts = (
        resolve_proposals(termbase, accept, dismiss, actor=reviewer or workspace.actor, languages=targets)
        if is_resolving
        else list_pending_proposals(termbase, targets)
    )
    if as_json:
        print_json(conflicts)
    elif is_resolving:
        for conflict in conflicts:
            is_accepted = not {conflict.id, conflict.proposal.file}.isdisjoint(PurePath(name).name for name in accept)
            print_stdout(
                f"{'Accepted' if is_accepted else 'Dismissed'} {conflict.proposal.text!r} for {conflict.term!r}."
            )
    elif conflicts:
        rows = [
            (conflict.id, conflict.term, p.language or p.field, conflict.current,
             p.label, p.why, f"{p.file} ({p.who})")
            for conflict in conflicts for p in [conflict.proposal]
        ]  # fmt: skip
        print_table(["Id", "Term", "In", "Glossary", "File", "Why", "From"], rows)
        print_stdout("\nResolve them with --accept or --dismiss and an id or a file's name, or in `termgate review`.")
    else:
        print_stdout("No conflicts or drafts.")
