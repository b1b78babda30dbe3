"""`termgate demo`"""

from pathlib import Path

import click

from termgate.cli.output import print_json, print_stdout, print_table
from termgate.cli.run_report import print_run_report
from termgate.errors import InputError
from termgate.pipeline.run_records import RunRequest
from termgate.settings import GlossarySettings, Settings
from termgate.termbase.lookup import lookup_translations
from termgate.workspace import Workspace

DB = "termgate-demo.db"
SAMPLE_TERMS = ["chemical peel", "nasolabial fold", "crow's feet", "downtime", "Book now 20% off"]
DISPLAY_LANGUAGES = ["de", "ja", "ru"]


@click.command("demo")
@click.option("--db", type=click.Path(dir_okay=False, path_type=Path), default=DB, show_default=True, help="Its store.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def run_demo_command(db: Path, as_json: bool) -> None:
    """Fill an aesthetic clinic's glossary in 11 languages from recorded answers: no key, no network."""
    from termgate.example import CLINIC
    from termgate.pipeline.fill import FillOperation
    from termgate.providers.recordings.replay import ReplayServiceFactory

    settings = Settings(glossary=GlossarySettings(name="clinic", source="en", domain="An aesthetic clinic"))
    request = RunRequest(languages=ReplayServiceFactory(CLINIC).languages)
    # A repeated demo uses an in-memory store, so that it prints the same output and preserves the user's edits.
    workspaces = [Workspace(db, settings=settings)]
    if (existing_termbase := workspaces[0].find_termbase()) is None and db.exists():
        raise InputError(f"{db} holds other work, and the demo needs a store of its own: pass another --db.")
    if existing_termbase:
        workspaces.append(Workspace(":memory:", settings=settings))
    job = FillOperation(workspaces[-1], CLINIC / "terms.csv", request, recording=CLINIC)
    job.add_terms()
    report = job.run_fill()
    translations = {
        language: lookup_translations(job.termbase, SAMPLE_TERMS, language) for language in DISPLAY_LANGUAGES
    }
    for workspace in workspaces:
        workspace.close()
    if as_json:
        return print_json(report)

    print_stdout(f"An aesthetic clinic's {job.intake.added} terms, some of them noise from its site's menus:\n")
    print_table(
        ["en", *DISPLAY_LANGUAGES],
        [[term, *(translations[tag][term][0].form or "-" for tag in DISPLAY_LANGUAGES)] for term in SAMPLE_TERMS],
    )
    print_stdout()
    print_run_report(report, recorded=True)
    print_stdout(
        "\nNext:\n"
        f'  termgate explain "nasolabial fold" --to th --db {db}\n'
        f"  termgate review --db {db}\n"
        "  termgate init     # then fill a glossary of your own"
    )
    return None
