"""`termgate approve`"""

import click

from termgate.cli.options import dry_run_option, pass_workspace, targets_option
from termgate.cli.output import format_count, print_json, print_stdout, print_table
from termgate.cli.usage_report import format_example, format_usage_counts
from termgate.learning.bulk_approval import approve_existing_translations
from termgate.workspace import Workspace

_DISPLAY_LIMIT = 15


@click.command("approve")
@click.argument("terms", nargs=-1)
@targets_option
@dry_run_option
@pass_workspace
def run_approve_command(
    workspace: Workspace, as_json: bool, terms: tuple[str, ...], targets: list[str], dry_run: bool
) -> None:
    """Activate the clear translations that `termgate learn` found, for these terms or for all.

    A translation is clear if it is in at least 3 strings and 75% of those that use the term, and a label or a
    dictionary confirms its citation form. It then counts as your own choice. Earlier decisions are not changed.
    To add proposed terms to the glossary first, use `termgate inbox accept`.

    \b
      termgate approve --dry-run
      termgate approve "child page" --to fr
    """
    approval = approve_existing_translations(workspace.open(), terms, targets, actor=workspace.actor, dry_run=dry_run)
    if as_json:
        return print_json(approval)
    if not approval.approved and not approval.waiting:
        return print_stdout("Nothing to approve. Run `termgate learn`, and accept terms from the inbox.")
    print_stdout(f"{'Would approve' if dry_run else 'Approved'} {format_count(len(approval.approved), 'translation')}.")
    limit = None if dry_run else _DISPLAY_LIMIT
    if approval.approved:
        rows = ([slot.term, slot.language, format_usage_counts(slot.usage)] for slot in approval.approved[:limit])
        print_table(["Term", "Language", "Usage"], rows)
        _print_omitted_count(len(approval.approved), limit)
    for shared in approval.shared:
        print_stdout(f"Warning: {' and '.join(shared.terms)} share the {shared.language} translation “{shared.text}”.")
    if approval.waiting:
        print_stdout(f"\nLeft {format_count(len(approval.waiting), 'slot')} for review:")
        for slot in approval.waiting[:limit]:
            print_stdout(f"{slot.term}, {slot.language}: {format_usage_counts(slot.usage)} ({slot.reason})")
            for example in slot.examples[:1]:
                print_stdout(f"    {format_example(example, slot.term)}")
        _print_omitted_count(len(approval.waiting), limit)
        print_stdout("\nDecide with `termgate review` or `termgate override`, or run `termgate fill`.")
    return None


def _print_omitted_count(count: int, limit: int | None) -> None:
    if limit and count > limit:
        print_stdout(f"and {count - limit:,} more")
