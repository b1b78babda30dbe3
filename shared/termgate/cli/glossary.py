"""`termgate glossary`"""

import click

from termgate.cli.confirmation import confirm_removal, yes_option
from termgate.cli.options import dry_run_option, pass_workspace
from termgate.cli.output import print_json, print_stdout, print_table, show_progress
from termgate.errors import InputError
from termgate.operations.removal import compute_removal_impact, delete_glossary
from termgate.workspace import Workspace


@click.group("glossary")
def run_glossary_command() -> None:
    """List or delete a store's glossaries."""


@run_glossary_command.command("list")
@pass_workspace
def run_glossary_list_command(workspace: Workspace, as_json: bool) -> None:
    """Show each glossary with its languages."""
    glossaries = [glossary for _, glossary in sorted(workspace.open_catalog().glossaries.iter_records())]
    if as_json:
        print_json([{"name": entry.name, "source": entry.source, "languages": entry.languages} for entry in glossaries])
    else:
        print_table(
            ("Glossary", "From", "To"), ((entry.name, entry.source, ", ".join(entry.languages)) for entry in glossaries)
        )


@run_glossary_command.command("delete")
@click.argument("name")
@yes_option
@dry_run_option
@pass_workspace
def run_glossary_delete_command(workspace: Workspace, name: str, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Delete a glossary with its history, after saying what it holds and asking."""
    if click.get_current_context().params["glossary"] not in (None, name):
        raise InputError("NAME and --glossary name different glossaries. Leave --glossary out.")
    if workspace.tracked_file and not workspace.stack and name == workspace.tracked_name:
        raise InputError(f"{name!r} would be read from its tracked file again. First remove `file` from [glossary].")
    termbase = workspace.open_catalog().open_termbase(name)
    impact = compute_removal_impact(termbase)
    description = f"the glossary {name!r}, with its {impact.concepts:,} concepts and their history"
    if removed := confirm_removal(impact, description, yes=yes, dry_run=dry_run):
        with show_progress("Deleting") as update:
            delete_glossary(termbase, on_progress=update)
    if as_json:
        print_json({"removed": removed, "loss": impact})
    else:
        print_stdout(f"Deleted {name!r}." if removed else "Nothing was removed.")
