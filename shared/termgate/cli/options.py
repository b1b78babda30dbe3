"""Options that commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from termgate.cli.verbose import verbose_option
from termgate.settings import find_parent_settings, load_settings
from termgate.workspace import DEFAULT_DB, Workspace

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)


def pass_workspace(command: Callable[..., None]) -> Callable[..., None]:
    """Add the common options to `command` and call it as `command(workspace, as_json=..., ...)`."""

    @click.option("--db", type=click.Path(dir_okay=False), help="The local store.  [default: ./termgate.db]")
    @click.option("--stack", metavar="NAME", help="Work on a deployed stack instead.")
    @click.option("--glossary", metavar="NAME", help="Which glossary, if the store holds several.")
    @click.option("--config", type=FILE, help="The settings.  [default: ./termgate.toml]")
    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @verbose_option
    @functools.wraps(command)
    def invoke_with_workspace(
        db: str | None, stack: str | None, glossary: str | None, config: Path | None, **options: Any
    ) -> None:
        if not (db or config or Path(DEFAULT_DB).exists()) and (config := _find_tracking_settings()):
            click.get_current_context().params["config"] = config
            db = None if stack else str(config.with_name(DEFAULT_DB))
        workspace = Workspace(db, stack=stack, glossary=glossary, settings=config)
        try:
            command(workspace, **options)
        finally:
            workspace.close()

    return invoke_with_workspace


def _find_tracking_settings() -> Path | None:
    """Return the settings file in a parent directory, if it has a tracked glossary file."""
    path = find_parent_settings()
    return path if path and load_settings(path).glossary.file else None


def _split_comma_list(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


source_option = click.option("--from", "source", metavar="LANG", help="The source language.")
targets_option = click.option(
    "--to", "targets", metavar="LANGS", multiple=True, callback=_split_comma_list, help="Target languages, as in ja,ko."
)
approved_only_option = click.option(
    "--approved-only", is_flag=True, help="Use only the translations that a person approved."
)
budget_option = click.option(
    "--budget", type=click.FloatRange(0, 1e6), metavar="USD", help="The most to spend.  [default: 5]"
)
recording_option = click.option("--recording", type=DIRECTORY, help="Replay the models' responses from this directory.")
no_cache_option = click.option("--no-cache", is_flag=True, help="Do not read or store the model's responses.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would happen; change and spend nothing.")
