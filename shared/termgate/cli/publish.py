"""`termgate publish`"""

from typing import get_args

import click

from termgate.cli.options import dry_run_option, pass_workspace, targets_option
from termgate.cli.output import print_json, print_stdout, print_table
from termgate.publishing import PublishReport, publish_from_workspace
from termgate.publishing.publisher import PartialPublishError
from termgate.settings import EngineName
from termgate.workspace import Workspace

DISPLAY_LIMIT = 3
_DRY_RUN_LABELS = {"created": "would be created", "updated": "would be updated", "cleared": "would be cleared"}


@click.command("publish")
@click.argument("engine", type=click.Choice(get_args(EngineName), case_sensitive=False))
@targets_option
@click.option("--approved-only/--all-forms", default=None, help="Only translations that people approved.")
@click.option("--name", help="At the engine, after `termgate-`.  [default: the glossary's name]")
@click.option("--adopt", is_flag=True, help="Take over what another store published under this name.")
@dry_run_option
@pass_workspace
def run_publish_command(
    workspace: Workspace,
    as_json: bool,
    engine: EngineName,
    targets: list[str],
    approved_only: bool | None,
    name: str | None,
    adopt: bool,
    dry_run: bool,
) -> None:
    """Create or update the glossary at DeepL or Amazon Translate.

    It sends the terms that `export` would write, and only for the languages that changed. It deletes no glossary,
    and changes no glossary that it did not make. Defaults come from [publish.deepl] or [publish.amazon] in the
    settings.
    """
    print_report = print_json if as_json else _print_report
    try:
        report = publish_from_workspace(
            workspace, engine, targets=targets, approved_only=approved_only, name=name, dry_run=dry_run, adopt=adopt
        )
    except PartialPublishError as error:
        print_report(error.report)
        if as_json:
            raise SystemExit(1) from None
        raise
    print_report(report)


def _print_report(report: PublishReport) -> None:
    action_labels = _DRY_RUN_LABELS if report.dry_run else {}
    rows = [
        (result.language, result.terms, action_labels.get(result.action, result.action), result.use)
        for result in report.languages
    ]
    print_table(("Language", "Terms", "Result", "glossary_id" if report.engine == "deepl" else "Terminology"), rows)
    for result in report.languages:
        if result.action == "kept":
            print_stdout(
                f"{result.language} is no longer a target language. {result.name} keeps its terms until you "
                f"delete them."
            )
        if result.skipped:
            print_stdout(f"The engine skipped {result.skipped:,} of the terms in {result.language}.")
    for omission in report.left_out:
        overflow_text = (
            f"; and {len(omission.terms) - DISPLAY_LIMIT:,} more (see --json)"
            if len(omission.terms) > DISPLAY_LIMIT
            else ""
        )
        print_stdout(f"Left out, {omission.reason}: {'; '.join(omission.terms[:DISPLAY_LIMIT])}{overflow_text}")
    is_updated = any(result.action in ("updated", "cleared") for result in report.languages)
    if report.engine == "amazon" and not report.dry_run and is_updated:
        print_stdout("Amazon Translate takes up to ten minutes to use an update.")
