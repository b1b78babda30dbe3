"""`termgate import`"""

import shlex
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from termgate.cli.options import dry_run_option, pass_workspace, source_option, targets_option
from termgate.cli.output import format_count, print_json, print_stdout, show_progress
from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.model import IMPORTED
from termgate.workspace import DEFAULT_DB, Workspace

if TYPE_CHECKING:
    from termgate.importing.report import ImportReport, ImportSummary, UnappliedCell

DISPLAY_LIMIT = 20


def add_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the --encoding, --sheet, --columns and --reviewer options to `command`."""
    for option in (
        click.option("--encoding", metavar="NAME", help="The text's encoding, if it is not Unicode."),
        click.option("--sheet", metavar="NAME", help="Which sheet of a workbook.  [default: the first with a header]"),
        click.option("--columns", metavar="LIST", help="What columns hold: term,de,definition, or by title: SE=sv."),
        click.option("--reviewer", metavar="NAME", help="Whose changes these are.  [default: your login name]"),
    ):
        command = option(command)
    return command


@click.command("import")
@click.argument("file", required=False)
@source_option
@targets_option
@add_file_options
@click.option("--origin", metavar="NAME", default=IMPORTED, help="The origin to record for new translations.")
@click.option("--approve", is_flag=True, help="Also approve the machine translations that the file repeats.")
@click.option("--base", metavar="FILE|REVISION", help="The file as it was before it was edited, for a three-way merge.")
@click.option("--overwrite", is_flag=True, help="Replace approved values too, without conflicts.")
@click.option("--undo", is_flag=True, help="Undo the last import, or the one whose id is given instead of FILE.")
@dry_run_option
@pass_workspace
def run_import_command(workspace: Workspace, as_json: bool, file: str | None, undo: bool, **options: Any) -> None:
    """Import a glossary: TBX, TMX, MultiTerm XML, CSV, TSV, XLSX, PO, JSON, YAML, or one term per line.

    A file adds what is new and replaces machine translations. It replaces an approved value only if its base is known:
    it is an edited export (except CSV), you pass --base, or `[glossary] sources` lists it. Any other difference is a
    conflict: see `termgate conflicts`. A blank cell deletes nothing, and an invalid file changes nothing.

    A file that does not declare its languages needs --from and --to. For one that does, --to selects which to import.
    """
    from termgate.importing.file_import import import_file

    if undo:
        return _run_undo(workspace, file, options["dry_run"], as_json)
    if file is None:
        raise InputError("Name the file to import, as in `termgate import terms.csv`.")
    with show_progress("Importing") as update:
        report = import_file(
            workspace, Path(file), on_progress=lambda at, n: update(at, n) if n and n > 1000 else None, **options
        )
    return print_json(report) if as_json else _print_report(workspace, report)


def _print_report(workspace: Workspace, report: ImportReport) -> None:
    names = [tag if name == tag else f"{name} -> {tag}" for name, tag in report.mapping.items()]
    if names:
        print_stdout(f"Languages: {', '.join(names)} (source: {report.source})")
    if report.new_languages:
        language_labels = (f"{tag} ({language_tags.get_display_name(tag)})" for tag in report.new_languages)
        print_stdout(f"New in glossary {report.glossary!r}: {', '.join(language_labels)}")
    print_import_rows(report, report.remarks, print_stdout, list_all_rows=report.dry_run)
    if report.conflicts and not report.dry_run:
        _print_accept_command(workspace, report)
    counts = ", ".join(f"{getattr(report, name):,} {name}" for name in ("added", "updated", "unchanged", "skipped"))
    if report.unapproved:
        print_stdout(
            f"Machine translations that it repeats: {report.unapproved:,}. They stay unapproved without --approve."
        )
    if report.import_id:
        print_stdout(f"To undo this: {format_command(workspace, 'import', '--undo', report.import_id)}")
    print_stdout(f"Dry run, so nothing was changed. Would be: {counts}." if report.dry_run else f"{counts}.")


def _print_accept_command(workspace: Workspace, report: ImportReport) -> None:
    from termgate.importing.conflicts import select_accept_arguments

    if not report.has_base:
        print_stdout("The file's base is unknown, so it replaced no approved value. See --base and --overwrite.")
    if names := select_accept_arguments(workspace.open(), report.file, report.conflicts):
        arguments = (argument for name in names for argument in ("--accept", name))
        print_stdout(f"To accept the file's values: {format_command(workspace, 'conflicts', *arguments)}")


def format_command(workspace: Workspace, *arguments: str) -> str:
    """Return the shell command that runs termgate with `arguments` on the glossary of `workspace`."""
    options = ["--stack", workspace.stack] if workspace.stack else []
    options += ["--db", str(workspace.path)] if str(workspace.path) != DEFAULT_DB else []
    return shlex.join(["termgate", *arguments, *options, *(["--glossary", workspace.name] if workspace.name else [])])


def print_import_rows(
    report: ImportSummary, remarks: list[str], write: Callable[[str], None], *, list_all_rows: bool = False
) -> None:
    """Pass `remarks`, the changed rows and the unapplied cells of `report` to `write`."""

    def write_lines(lines: Iterable[str]) -> None:
        lines = iter(lines)
        for line in islice(lines, DISPLAY_LIMIT):
            write(line)
        if omitted_count := sum(1 for _ in lines):
            write(f"... and {omitted_count:,} more. `termgate import --json` lists them all.")

    write_lines(remarks)
    for action in ("added", "updated", "skipped"):
        rows = (r for r in report.rows if r.action == action and (r.detail or list_all_rows))
        write_lines(
            f"Line {r.line}: {action}{f' {r.term!r}' if r.term else ''}{r.detail and ': '}{r.detail}" for r in rows
        )
    write_lines(_format_unapplied_cell(cell, "an earlier value") for cell in report.earlier)
    if report.earlier:
        write("Earlier values are not applied. To restore one, import its row alone with --overwrite.")
    write_lines(_format_unapplied_cell(cell, "a conflict") for cell in report.conflicts)
    if report.conflicts or report.drafts:
        counts = {"conflict": len(report.conflicts), "draft": len(report.drafts)}
        pending_text = " and ".join(format_count(n, name) for name, n in counts.items() if n)
        write(f"Pending review: {pending_text}. See `termgate conflicts`, or `termgate review`.")


def _format_unapplied_cell(cell: UnappliedCell, reason: str) -> str:
    current_text = f"the glossary has {cell.glossary[:80]!r}" if cell.glossary else "the glossary has none"
    return (
        f"Line {cell.line}: {cell.term!r}, {cell.language or cell.field}: {cell.file[:80]!r} is {reason}; "
        f"{current_text}."
    )


def _run_undo(workspace: Workspace, import_id: str | None, dry_run: bool, as_json: bool) -> None:
    from termgate.operations.import_rollback import undo_import

    report = undo_import(workspace.open(), import_id, actor=workspace.actor, dry_run=dry_run)
    if as_json:
        return print_json(report)
    prefix = "Dry run, so nothing was changed. Would undo" if dry_run else "Undid"
    counts = f"Concepts reverted: {report.reverted:,}; deleted: {report.deleted:,}."
    print_stdout(f"{prefix} the import {report.record.id} of {report.record.file}. {counts}")
    if report.kept:
        overflow_text = f", and {len(report.kept) - DISPLAY_LIMIT:,} more" if len(report.kept) > DISPLAY_LIMIT else ""
        print_stdout(f"Later changes were kept in: {', '.join(report.kept[:DISPLAY_LIMIT])}{overflow_text}.")
    if report.removed_languages:
        print_stdout(f"Removed the languages that it added: {', '.join(report.removed_languages)}.")
    return None
