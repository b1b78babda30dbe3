from typing import Any, get_args

import click

from termgate.cli.options import dry_run_option, pass_workspace, targets_option
from termgate.cli.output import format_count, print_json, print_stdout, print_table
from termgate.editing.reopen import DEFAULT_REASONS, STATES, reopen_slots
from termgate.model import Reason
from termgate.workspace import Workspace


def _build_choice_parser(*choices: str) -> Any:
    def parse_choices(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
        names = [name.strip().lower().replace("-", "_") for value in values for name in value.split(",")]
        return [click.Choice(choices).convert(name, parameter, ctx) for name in names]

    return parse_choices


@click.command("reopen")
@click.argument("terms", nargs=-1)
@click.option(
    "--reason",
    "reasons",
    metavar="REASONS",
    multiple=True,
    callback=_build_choice_parser(*get_args(Reason)),
    help=f"The last drop: any of {', '.join(get_args(Reason))}.  [default: {','.join(DEFAULT_REASONS)}]",
)
@targets_option
@click.option("--model", "models", metavar="ID", multiple=True, help="Only slots last tried with this model.")
@click.option(
    "--state",
    "states",
    metavar="STATES",
    multiple=True,
    callback=_build_choice_parser(*STATES),
    help=f"Any of {', '.join(STATES)}.  [default: all but review]",
)
@dry_run_option
@pass_workspace
def run_reopen_command(workspace: Workspace, as_json: bool, **choice: Any) -> None:
    """Give dropped slots three new attempts, as after a model upgrade.

    With TERMS, only their slots. Active translations and rejections stay as they are.
    """
    report = reopen_slots(workspace.open(), actor=workspace.actor, **choice)
    if as_json:
        print_json(report)
        return
    if labels := sorted(report.reasons | report.left):
        rows = [
            ("waiting for review" if n == "review" else n, report.reasons.get(n, 0), report.left.get(n, 0))
            for n in labels
        ]
        print_table(("Last reason", "To reopen" if report.dry_run else "Reopened", "Left"), rows)
    slots = format_count(report.slots, "slot")
    languages = ", ".join(f"{tag} {count:,}" for tag, count in report.languages.items())
    if not report.slots:
        print_stdout("Nothing to reopen." + (" Choose others with --reason or --state." if report.left else ""))
    elif report.dry_run:
        print_stdout(f"Would reopen {slots} ({languages}). Nothing was changed.")
    else:
        print_stdout(
            f"Reopened {slots} ({languages}). Run `termgate fill`; `termgate status` then shows what it recovered."
        )
