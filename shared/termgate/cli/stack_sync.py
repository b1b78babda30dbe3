"""The options and output that `push` and `pull` share."""

from typing import Literal

import click

from termgate.cli.options import dry_run_option, pass_workspace
from termgate.cli.output import print_json, print_stderr, print_stdout
from termgate.tracking.stack_sync import PreferredSide, StackSynchronizer
from termgate.workspace import Workspace

DISPLAY_LIMIT = 10


def build_stack_sync_command(direction: Literal["push", "pull"], help_text: str) -> click.Command:
    @click.command(direction, help=help_text)
    @click.option("--prefer", type=click.Choice(["file", "stack"]), help="Resolve conflicts with this side's values.")
    @dry_run_option
    @pass_workspace
    def run_command(workspace: Workspace, as_json: bool, prefer: PreferredSide | None, dry_run: bool) -> None:
        _run_stack_sync(workspace, direction, prefer, dry_run, as_json)

    return run_command


def _run_stack_sync(
    workspace: Workspace, direction: Literal["push", "pull"], prefer: PreferredSide | None, dry_run: bool, as_json: bool
) -> None:
    synchronizer = StackSynchronizer(workspace, prefer)
    report = (synchronizer.push if direction == "push" else synchronizer.pull)(dry_run=dry_run)
    is_blocked = bool(synchronizer.conflicts) and not prefer
    if as_json:
        print_json(report)
    else:
        sides = ("the stack", "the file") if prefer == "stack" else ("the file", "the stack")
        for conflict in report.conflicts:
            print_stdout(f"Conflict: {conflict.format_message(*sides)}")
        groups = {"added": report.added, "changed": report.changed, "deleted": report.deleted}
        destination = f"stack {workspace.stack}" if direction == "push" else synchronizer.path.name
        counts = ", ".join(f"{len(terms):,} {label}" for label, terms in groups.items())
        print_stdout(f"Concepts {'in' if report.written else 'that would change in'} {destination}: {counts}.")
        for label, terms in groups.items():
            if terms:
                print_stdout(f"  {label}: {', '.join(terms[:DISPLAY_LIMIT])}{', …' * (len(terms) > DISPLAY_LIMIT)}")
    if is_blocked:
        print_stderr("Nothing was written. Give both sides the same value, or pass --prefer file or --prefer stack.")
        raise SystemExit(1)
