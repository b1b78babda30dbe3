"""`termgate learn`"""

import shlex
from pathlib import Path

import click

from termgate.cli.options import OUTPUT, budget_option, dry_run_option, pass_workspace, source_option, targets_option
from termgate.cli.output import print_json, print_stderr, print_stdout, show_progress
from termgate.cli.usage_report import print_learning_report
from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.formats.glossaries.tables import write_csv
from termgate.settings import Settings
from termgate.workspace import DEFAULT_DB, Workspace


@click.command("learn")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@source_option
@targets_option
@click.option(
    "--propose",
    type=click.IntRange(0, 5000),
    metavar="N",
    help="Propose the best N terms.  [default: for an empty glossary, all above the quality cut-off]",
)
@click.option("--exclude", multiple=True, metavar="GLOB", help="Exclude these files or directories.")
@click.option("--output", "-o", type=OUTPUT, metavar="CSV", help="Write every translation with its count.")
@click.option("--limit", type=click.IntRange(0), default=15, show_default=True, help="Rows to print; 0 prints all.")
@click.option("--example", is_flag=True, help="Learn from a small packaged example, and store nothing.")
@click.option("--no-model", is_flag=True, help="Draft no definitions, even if [discover.model] is set.")
@budget_option
@dry_run_option
@pass_workspace
def run_learn_command(
    workspace: Workspace,
    as_json: bool,
    paths: tuple[Path, ...],
    source: str | None,
    targets: list[str],
    propose: int | None,
    exclude: tuple[str, ...],
    output: Path | None,
    limit: int,
    example: bool,
    no_model: bool,
    budget: float | None,
    dry_run: bool,
) -> None:
    """Find the terms in translation files or translated documents, their translations, and the strings that differ.

    It needs no API key, and activates no translation: `approve`, `review` or `fill` does that.

    \b
      termgate learn --example
      termgate learn .
      termgate learn locale/ --to de,fr --output usage.csv
    """
    from termgate.example import NOTEBOOK
    from termgate.learning.learning_service import learn_from_files

    if bool(paths) == example:
        raise InputError(
            "Name the translation files or their directories, as in `termgate learn .`, or pass --example."
        )
    if output and (output.suffix.lower() != ".csv" or not output.parent.is_dir()):
        raise InputError(f"--output takes a .csv file in a directory that exists, and {output} is not one.")
    if example:
        workspace, paths, dry_run = Workspace(":memory:", settings=Settings()), (NOTEBOOK,), True
    with show_progress("Languages", animate=False) as update:  # A thread would prevent forking.
        report = learn_from_files(
            workspace,
            paths,
            source=source,
            targets=targets,
            propose=propose,
            exclude=exclude,
            use_model=not no_model,
            budget=budget,
            dry_run=dry_run,
            progress=update,
        )
    for failure in report.unreadable:
        print_stderr(f"Skipped {failure}")
    if output:
        with write_atomically(output) as temporary_file:
            write_csv(temporary_file, report.iter_rows())
    if as_json:
        return print_json(report)
    for mismatch in (
        (mismatch for inconsistency in report.inconsistencies for mismatch in inconsistency.strays) if example else ()
    ):
        mismatch.file = Path(mismatch.file).relative_to(NOTEBOOK).as_posix()
    print_learning_report(report, limit or None)
    if dry_run:
        print_stdout(
            "\nNothing was stored." + (" Now run `termgate learn .` in a project of your own." if example else "")
        )
    elif report.terms:
        _print_next_steps(workspace, has_proposals=any(term.proposed for term in report.terms))
    return None


def _print_next_steps(workspace: Workspace, *, has_proposals: bool) -> None:
    store_arguments = ["--stack", workspace.stack] if workspace.stack else ["--db", str(workspace.path)]
    store_arguments = (store_arguments if store_arguments[1] != DEFAULT_DB else []) + (
        ["--glossary", workspace.name] if workspace.name and not workspace.tracked_file else []
    )
    steps = [("inbox", "accept or dismiss the proposed terms")] if has_proposals else []
    steps += [("approve", "activate the clear translations"), ("review", "decide the rest in a browser")]
    print_stdout("\nNext:")
    for name, description in steps:
        print_stdout(
            f"  termgate {name:7} {shlex.join(store_arguments)}{' ' if store_arguments else ''} # {description}"
        )
