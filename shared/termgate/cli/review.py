import sys
from pathlib import Path

import click

from termgate.cli.options import FILE, OUTPUT, dry_run_option, pass_workspace, targets_option
from termgate.cli.output import format_count, print_json, print_stderr, print_stdout, print_table
from termgate.errors import InputError
from termgate.review.invitations import Reviewer, get_person_id
from termgate.termbase import Termbase
from termgate.workspace import Workspace


@click.command("review")
@click.option("--port", type=click.IntRange(0, 65535), help="On 127.0.0.1.  [default: the same each time, if free]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--export", "export_to", type=OUTPUT, help="Write the queue to this .xlsx instead.")
@click.option(
    "--state",
    type=click.Choice(["queued", "unapproved", "approved", "missing", "questions", "disputed", "all"]),
    help="What --export writes: unapproved is all that no person has signed off.  [default: queued]",
)
@click.option("--force", is_flag=True, help="Let --export replace a file.")
@click.option("--import", "import_from", type=FILE, help="Apply the decisions in such a file instead.")
@click.option("--reviewer", metavar="NAME", help="Whose decisions they are.  [default: your login]")
@targets_option
@dry_run_option
@pass_workspace
def run_review_command(
    workspace: Workspace,
    port: int | None,
    no_browser: bool,
    export_to: Path | None,
    state: str | None,
    force: bool,
    import_from: Path | None,
    reviewer: str | None,
    targets: list[str],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Open the review page, or exchange the queue as a spreadsheet.

    \b
      termgate review
      termgate review --export queue.xlsx --to ja
      termgate review --export signoff.xlsx --state unapproved
      termgate review --import queue.xlsx --reviewer agency
    """
    if export_to and import_from:
        raise InputError("Pass --export or --import, not both.")
    if dry_run and not import_from:
        raise InputError("--dry-run goes with --import.")
    if targets and not export_to:
        raise InputError("--to goes with --export. The page has a language filter, and --import reads every row.")
    if state and not export_to:
        raise InputError("--state goes with --export.")
    termbase = workspace.open()
    identity = (
        Reviewer(reviewer, invited_as=get_person_id(termbase, reviewer)) if reviewer else Reviewer(workspace.actor)
    )
    if export_to:
        _export_spreadsheet(termbase, export_to, targets, state or "queued", force, as_json)
    elif import_from:
        _import_spreadsheet(termbase, import_from, identity, dry_run, as_json)
    else:
        # Opening an invited reviewer's undo history must not record the undo under their name.
        page_identity = identity._replace(name=workspace.actor) if identity.invited_as else identity
        _serve_review_ui(workspace, page_identity, port, not no_browser, as_json)


def _serve_review_ui(
    workspace: Workspace, identity: Reviewer, port: int | None, open_browser: bool, as_json: bool
) -> None:
    from termgate.review.server import LocalReviewServer

    server = LocalReviewServer(workspace, identity, port=port)
    print_stderr("Reading the glossary…")
    snapshot = server.overview.get_snapshot()
    queued_count = snapshot.count_slots("queued", snapshot.columns)
    if as_json:
        print_json({"url": server.url, "queued": queued_count})
    else:
        print_stdout(server.url)
    print_stderr(f"Slots in the queue: {queued_count:,}. Open the address above; press Ctrl-C to stop.")
    if open_browser and sys.stdout.isatty():
        click.launch(server.url)
    server.serve_forever()


def _export_spreadsheet(
    termbase: Termbase, path: Path, targets: list[str], state: str, force: bool, as_json: bool
) -> None:
    from termgate.review.spreadsheet_export import export_queue

    if path.exists() and not force:
        raise InputError(f"{path} exists, and may hold someone's decisions. Choose another name, or pass --force.")
    count = export_queue(termbase, path, targets, state)
    if as_json:
        print_json({"file": str(path), "slots": count})
    else:
        print_stdout(f"Wrote {format_count(count, 'row')} to {path}. Read the decisions back with --import.")


def _import_spreadsheet(termbase: Termbase, path: Path, identity: Reviewer, dry_run: bool, as_json: bool) -> None:
    from termgate.review.spreadsheet_import import import_decisions

    report = import_decisions(termbase, path, identity, dry_run=dry_run)
    problems = sorted(report.conflicts + report.invalid, key=lambda problem: (problem.sheet, problem.row))
    if as_json:
        print_json(report)
    else:
        if problems:
            rows = ((f"{p.sheet} {p.row}".strip(), p.term, p.language, p.message) for p in problems[:100])
            print_table(("Row", "Term", "Language", "Not applied"), rows)
        if problems[100:]:
            print_stdout(f"… and {len(problems) - 100:,} more, which --json lists.")
        counts = {
            "already applied": report.unchanged,
            "undecided": report.undecided,
            f"comment{'s' * (report.comments != 1)} {'to store' if dry_run else 'stored'}": report.comments,
            "changed meanwhile": len(report.conflicts),
            "invalid": len(report.invalid),
        }
        summary = f"{'Would apply' if dry_run else 'Applied'} {format_count(report.applied, 'decision')}"
        print_stdout("; ".join([summary, *(f"{number:,} {label}" for label, number in counts.items() if number)]) + ".")
    if problems:
        sys.exit(1)
