"""Helpers for `check`, `changes`, `match` and `mcp`: their options, and loading a glossary from a file."""

import glob
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import click

from termgate.cli.options import approved_only_option, source_option, targets_option
from termgate.cli.output import print_stderr
from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.settings import find_parent_settings, load_settings
from termgate.settings.check import CheckSettings
from termgate.termbase import Termbase
from termgate.termbase.projection import project_termbase
from termgate.workspace import Workspace

_MAX_DROPPED_TERMS_PRINTED = 10
_MAX_IN_MEMORY_BYTES = 5_000_000
"""Largest export imported into an in-memory store. The store is many times larger than the file."""

terms_option = click.option(
    "--terms", metavar="FILE", type=click.Path(dir_okay=False), help="Use this export of the glossary, and no store."
)
_FILTER_OPTIONS = [
    terms_option,
    click.option("--term", "only_terms", metavar="TERM", multiple=True, help="Report only this term."),
    click.option("--baseline", metavar="FILE", help="Hide the findings that this file lists."),
    click.option("--strict", is_flag=True, help="Treat warnings as errors."),
    click.option("--ignore-term", metavar="TERM", multiple=True, help="Ignore a term; de:TERM for one language."),
    click.option("--ignore-key", metavar="PATTERN", multiple=True, help="Ignore the strings whose keys match."),
    click.option("--exclude", metavar="PATTERN", multiple=True, help="Skip the files and directories that match."),
    click.option("--fuzzy", is_flag=True, help="Include fuzzy and unfinished translations."),
    approved_only_option,
    targets_option,
    source_option,
]


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that select a glossary and findings. Pass their values to `resolve_check_settings`."""
    for option in reversed(_FILTER_OPTIONS):
        command = option(command)
    return command


def resolve_check_settings(workspace: Workspace, filters: Mapping[str, Any]) -> CheckSettings:
    """Return `[check]` with the values of `filter_options` applied."""
    settings = load_check_settings(workspace)
    settings.terms, settings.baseline = filters["terms"] or settings.terms, filters["baseline"] or settings.baseline
    settings.fuzzy, settings.strict = filters["fuzzy"] or settings.fuzzy, filters["strict"] or settings.strict
    settings.ignore_terms += filters["ignore_term"]
    settings.ignore_keys += filters["ignore_key"]
    settings.exclude += filters["exclude"]
    settings.exclude += [glob.escape(str(Path(settings.terms).resolve()))] if settings.terms else []
    return settings


def load_check_settings(workspace: Workspace) -> CheckSettings:
    """Return `[check]` with paths resolved against the settings file's directory. --db or --stack clears `terms`."""
    params = click.get_current_context().params
    directory = Path(params["config"] or "").parent
    if not params["config"] and not workspace.path.exists() and (parent_settings_path := find_parent_settings()):
        directory, workspace.settings = parent_settings_path.parent, load_settings(parent_settings_path)
        workspace.name = params["glossary"] or workspace.settings.glossary.name
    settings = deepcopy(workspace.settings.check)
    settings.terms = str(directory / settings.terms) if settings.terms and not (params["db"] or params["stack"]) else ""
    settings.baseline = settings.baseline and str(directory / settings.baseline)
    if directory != Path():
        settings.exclude += [f"{glob.escape(str(directory.resolve()))}/{pattern}" for pattern in settings.exclude]
    return settings


def resolve_termbase(workspace: Workspace, terms: str | None, targets: Sequence[str] = ()) -> Termbase:
    params = click.get_current_context().params
    if not terms:
        try:
            termbase = workspace.open()
        except InputError as error:
            raise (
                error if params["db"] or params["stack"] else InputError(f"{error} Or pass an export as --terms.")
            ) from None
        return project_termbase(termbase, params.get("source"), params.get("approved_only", False))
    # Validate first, so that an invalid tag is not reported as a file error.
    language_tags.parse_tag_list(targets)
    if params["db"] or params["stack"]:
        raise InputError("Pass --terms or a store, not both.")
    termbase = load_exported_glossary(workspace, terms, params.get("source"), targets)
    return project_termbase(termbase, approved_only=params.get("approved_only", False))


def load_exported_glossary(
    workspace: Workspace, path: str, source: str | None, targets: Sequence[str] = ()
) -> Termbase:
    """Import `path` into a temporary store, so that it is interpreted exactly as by `import`."""
    from termgate.importing.file_import import import_file

    context, store = click.get_current_context(), ":memory:"
    if Path(path).is_file() and Path(path).stat().st_size > _MAX_IN_MEMORY_BYTES:
        from tempfile import TemporaryDirectory

        store = str(Path(context.with_resource(TemporaryDirectory()), "export.db"))
    temporary_workspace = Workspace(store, glossary=workspace.name, settings=workspace.settings, tracking=False)
    context.call_on_close(temporary_workspace.close)
    try:
        report = import_file(temporary_workspace, path, source=source, targets=targets)
    except InputError as error:
        raise InputError(str(error) if path in str(error) else f"{path}: {error}") from error
    dropped_terms = [
        f"{path}:{row.line}: {row.term or 'row'}: {row.detail}" for row in report.rows if row.action == "skipped"
    ]
    dropped_terms += [
        f'{path}:{cell.line}: {cell.term}: "{cell.file}" {reason}'
        for reason, cells in (("conflicts with an earlier row", report.conflicts), ("is a draft", report.drafts))
        for cell in cells
    ]
    get_dropped_terms().extend(dropped_terms)
    if dropped_terms:
        lines = [
            f"Not used from the glossary file: {len(dropped_terms):,}.",
            *dropped_terms[:_MAX_DROPPED_TERMS_PRINTED],
        ]
        print_stderr("\n  ".join(lines))
    return temporary_workspace.open()


def get_dropped_terms() -> list[str]:
    """Return a description of each row or value that this command's glossary files contain but that is not used."""
    dropped_terms: list[str] = click.get_current_context().meta.setdefault("termgate.dropped_terms", [])
    return dropped_terms
