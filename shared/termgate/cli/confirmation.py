"""The confirmation prompt of `language remove` and `glossary delete`."""

import sys

import click

from termgate.cli.output import print_stderr
from termgate.errors import InputError
from termgate.languages.language_tags import get_display_name
from termgate.operations.removal import RemovalImpact

yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


def confirm_removal(impact: RemovalImpact, description: str, *, yes: bool, dry_run: bool) -> bool:
    names = ", ".join(map(get_display_name, impact.languages)) or "no language"
    print_stderr(
        f"This removes {description}: {impact.forms:,} translations in {names}, {impact.approved:,} of them "
        f"approved by "
        f"people."
    )
    print_stderr("Only a backup can bring them back: `termgate backup` writes one.")
    if dry_run or yes:
        return not dry_run
    try:
        return click.confirm("Remove them?", err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise InputError("Nothing was removed, since nobody answered. Pass --yes to go ahead.") from None
