import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from termgate.cli.import_ import format_command
from termgate.cli.options import FILE, OUTPUT, budget_option, dry_run_option, pass_workspace, recording_option
from termgate.cli.output import (
    format_count,
    format_usd,
    print_json,
    print_stderr,
    print_stdout,
    print_table,
    show_progress,
)
from termgate.errors import InputError
from termgate.model import Progress
from termgate.workspace import Workspace

if TYPE_CHECKING:
    from termgate.operations.retirement import RetirementReport

DISPLAY_LIMIT = 20


@click.command("retire")
@click.option("--origin", required=True, metavar="NAME", help="`scraped`, `imported`, or a label given at import.")
@click.option("--pairs", type=FILE, help="Measure the hit rate on these.  [default: the origin's own terms]")
@click.option("--backup", type=OUTPUT, help="Where to write the backup.  [default: a new file in this directory]")
@budget_option
@recording_option
@click.option("--drop", is_flag=True, help="Also remove translations that the gate could not replace.")
@click.option("--batch", type=int, metavar="N", help="Concepts per batch.  [default: 500]")
@click.option("--pause", type=float, metavar="SECONDS", help="Between batches.  [default: 1]")
@click.option("--accept-model", "accept_models", metavar="ID", multiple=True, help="Accept this model id in responses.")
@click.option("--rollback", is_flag=True, help="Undo the retirement, keeping the edits made since.")
@dry_run_option
@pass_workspace
def run_retire_command(
    workspace: Workspace, as_json: bool, origin: str, rollback: bool, dry_run: bool, **given: Any
) -> None:
    """Replace every translation of one origin with a generated one, while the glossary is in use.

    It refuses further writes with the origin, checks the models on a canary batch, takes a backup, replaces them
    in batches, and compares the hit rate before and after. If it is interrupted, run it again.
    """
    options = {name: value for name, value in given.items() if value is not None and value is not False and value != ()}
    if rollback:
        if options:
            raise InputError(
                f"--rollback needs only --origin: leave out --{min(options).replace('_models', '-model')}."
            )
        _run_rollback(workspace, origin, dry_run, as_json)
        return
    from termgate.operations.retirement import retire_origin

    with ExitStack() as progress_stack:
        result = retire_origin(
            workspace,
            origin,
            dry_run=dry_run,
            on_step=lambda step: _start_progress_step(progress_stack, step),
            **options,
        )
    if as_json:
        print_json(result)
    elif dry_run:
        _print_plan(result, given["drop"])
    else:
        _print_result(result, format_command(workspace, "retire", "--origin", result.origin))
    if not result.is_successful:
        raise SystemExit(1)


def _start_progress_step(progress_stack: ExitStack, step: str) -> Progress:
    """Close the previous progress bar and open one for `step`."""
    progress_stack.close()
    if not sys.stderr.isatty():
        print_stderr(f"{step}...")
    return progress_stack.enter_context(show_progress(step))


def _format_percentages(*rates: float) -> list[str]:
    return [f"{rate:.1%}" for rate in rates]


def _print_list(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print_stdout(f"\n{title}")
        print_table(header, rows[:DISPLAY_LIMIT])
        if len(rows) > DISPLAY_LIMIT:
            print_stdout(f"... and {len(rows) - DISPLAY_LIMIT:,} more; --json lists all.")


def _print_plan(result: RetirementReport, drop: bool) -> None:
    inventory = result.found
    languages = ", ".join(f"{tag} {count:,}" for tag, count in inventory.to_regenerate.items())
    print_stdout(
        f"The origin {result.origin!r} has {format_count(inventory.forms, 'translation')} in "
        f"{format_count(inventory.concepts, 'concept')}."
    )
    rows = [
        ("Slots to regenerate" + (f" ({languages})" if languages else ""), sum(inventory.to_regenerate.values())),
        ("Slots that another origin fills already", inventory.covered),
        (f"Slots with no replacement, to be {'dropped' if drop else 'kept'}", len(result.kept)),
        ("Source terms and forbidden translations, which stay", inventory.relabelled),
    ]
    for label, count in rows:
        print_stdout(f"{count:>9,}  {label}")
    if result.estimate is None:
        print_stdout(f"It could not run yet: {result.message}")
    else:
        print_stdout(f"It would cost about {format_usd(result.estimate)}; the budget is {format_usd(result.budget)}.")
    print_stdout("Nothing was changed.")


def _print_result(result: RetirementReport, retire_command: str) -> None:
    checks = [(check.role, check.answered, "yes" if check.ok else "NO") for check in result.canary]
    _print_list("Canary", ("Role", "Answered by", "As intended"), checks)
    for title, slots in (("Not replaced, and still active", result.kept), ("Dropped", result.dropped)):
        rows = [(slot.term, slot.language, slot.form, slot.reason) for slot in slots]
        _print_list(f"{title}: {format_count(len(slots), 'slot')}", ("Term", "Language", "Translation", "Reason"), rows)
    if result.after:
        print_stdout("\nHit rate")
        rates = [
            (tag, score.pairs, *_format_percentages(result.before[tag].answered_rate, score.answered_rate),
             *_format_percentages(result.before[tag].as_expected_rate, score.as_expected_rate))
            for tag, score in result.after.items()
        ]  # fmt: skip
        print_table(("Language", "Pairs", "Answered: before", "after", "Expected translation: before", "after"), rates)
    regression_rows = [(m.pair.term, m.pair.language, m.pair.expected[0], m.form or "(nothing)") for m in result.lost]
    _print_list("Worse than before", ("Term", "Language", "Expected", "Answered"), regression_rows)

    removed = f"Removed {format_count(result.removed, 'translation')}, at a cost of {format_usd(result.cost)}."
    print_stdout(f"\nThe origin {result.origin!r} is retired. {removed}")
    if result.backup:
        print_stdout(f"Backup: {result.backup}")
    if result.outcome != "complete":
        print_stdout(
            f"Stopped early. {result.message}\nRun the command again to resume, or undo it: {retire_command} --rollback"
        )
    elif result.kept:
        print_stdout(
            "For the slots that were not replaced, use `termgate fill` or `termgate review` and then retire again, "
            f"or remove their translations: {retire_command} --drop"
        )
    if result.fell:
        languages = ", ".join(dict.fromkeys(regression.language for regression in result.fell))
        print_stdout(
            f"The hit rate fell in {languages}. To undo, keeping the edits made since: {retire_command} --rollback"
        )


def _run_rollback(workspace: Workspace, origin: str, dry_run: bool, as_json: bool) -> None:
    from termgate.operations.rollback import roll_back_retirement

    termbase = workspace.open()
    with show_progress("Concepts restored") as update:
        result = roll_back_retirement(termbase, origin, actor=workspace.actor, dry_run=dry_run, on_progress=update)
    if as_json:
        print_json(result)
        return
    slots = format_count(result.slots, "slot")
    if dry_run:
        print_stdout(f"Would restore the translations of {result.origin!r} in {slots}. Nothing was changed.")
    else:
        print_stdout(f"Restored the translations of {result.origin!r} in {slots}. The origin can be written again.")
    if result.deleted:
        print_stdout(f"Left out: {format_count(result.deleted, 'concept')} deleted or merged since.")
