"""`termgate language`"""

import click

from termgate.cli.confirmation import confirm_removal, yes_option
from termgate.cli.options import dry_run_option, pass_workspace
from termgate.cli.output import print_json, print_stdout, show_progress
from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.operations.removal import compute_removal_impact, remove_language
from termgate.workspace import Workspace


@click.group("language")
def run_language_command() -> None:
    """Remove a target language. `fill --to` and `import` add them."""


@run_language_command.command("remove")
@click.argument("language")
@yes_option
@dry_run_option
@pass_workspace
def run_language_remove_command(workspace: Workspace, language: str, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Remove a language with all its translations, after confirmation."""
    termbase = workspace.open()
    tag, name = termbase.resolve_language(language), termbase.glossary.name
    for glossary_settings in (workspace.settings.glossary, workspace.run_settings.glossary):
        if glossary_settings.name in (None, name) and language_tags.find_matching_tag(
            tag, language_tags.parse_tag_list(glossary_settings.languages)
        ):
            redeploy_hint = ", and deploy again" if workspace.stack else ""
            raise InputError(
                f"The next run would add {tag} again. First take it out of [glossary] languages{redeploy_hint}."
            )
    impact = compute_removal_impact(termbase, tag)
    if removed := confirm_removal(impact, f"a language from {name!r}", yes=yes, dry_run=dry_run):
        with show_progress("Removing") as update:
            remove_language(termbase, tag, actor=workspace.actor, on_progress=update)
    if as_json:
        print_json({"removed": removed, "loss": impact})
    else:
        print_stdout(f"Removed {language_tags.get_display_name(tag)}." if removed else "Nothing was removed.")
