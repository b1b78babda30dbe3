"""Writes a store and a backup in the current format: python -m tests.operations.make_fixtures

Run it once for each new format. Never regenerate the fixtures of a released format.
"""

import json
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from unittest import mock

from termgate.cli import main as program
from termgate.editing import apply_term_correction
from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept
from termgate.example import CLINIC
from termgate.extraction.model_extraction import ExtractedTerm
from termgate.extraction.page_parser import PageBlock, SourcePage
from termgate.model import TermForm
from termgate.operations.backup import create_backup
from termgate.operations.retirement import retire_origin
from termgate.operations.retirement_journal import RetirementJournal
from termgate.pipeline import stages
from termgate.pipeline.fill import execute_run
from termgate.pipeline.run_records import RunRequest
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.publishing.publisher import PublicationRecord
from termgate.review import invitations
from termgate.review.drafts import DraftEntry, save_drafts
from termgate.review.step_recorder import StepRecorder
from termgate.storage import FORMAT
from termgate.storage.table import RecordTable
from termgate.termbase import term_candidates
from termgate.termbase.usage import UsageExamples
from termgate.workspace import DEFAULT_DB, Workspace
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, create_test_context

FIXTURES_DIRECTORY = Path(__file__).parent / "fixtures"


def build_termbase(workspace):
    termbase = create_glossary(workspace.store, name="clinic", domain="Aesthetic medicine", style={"ja": "Use です."})
    add_test_concept(termbase, "body shape", synonyms=["figure"], category="anatomy", notes={"source": "brochure"})
    add_test_concept(termbase, "Click here")
    add_test_concept(termbase, "Ultherapy", do_not_translate=True, case_sensitive=True)
    add_test_concept(termbase, "withdrawn offer")
    peel = [
        TermForm("Peeling", origin="imported", notes={"gender": "neuter"}),
        TermForm("Schälung", "forbidden", "imported"),
    ]
    add_test_concept(termbase, "peel", {"de": peel}, definition="A treatment that removes the outer skin.")
    execute_run(workspace, termbase, RunRequest(), providers=ReplayServiceFactory(CLINIC))
    apply_term_correction(termbase, "body shape", "de", "override", ["Figur"], actor="tester")
    apply_term_correction(termbase, "peel", "ja", "reject", ["皮"], actor="tester")
    delete_concepts(termbase, ["withdrawn offer"], actor="tester")

    add_test_concept(termbase, "tattoo removal", {"de": "Tattoo weg!"}, origin="scraped")
    add_test_concept(termbase, "open day", {"de": "Tag der offenen Tür"}, origin="scraped")
    retire_origin(workspace, "scraped", recording=CLINIC, pause=0)
    RetirementJournal(termbase, "scraped").update_state(backup="before-retire.tgbackup")

    key, url = term_candidates.compute_candidate_id("skin booster", "en"), "https://example.com/en/"
    term_candidates.get_inbox_table(termbase).put_many(
        {key: term_candidates.TermCandidate(key, "skin booster", count=3, pages=[url])}
    )
    termbase.get_table("pages", SourcePage).put_many(
        {"page": SourcePage(url, [PageBlock("Ask about a skin booster.")], "en")}
    )
    drafts = RecordTable(termbase.store, termbase.get_collection_name("pages"), list[ExtractedTerm])
    drafts.put_many({"terms-passage": [ExtractedTerm("skin booster", "An injection that moistens the skin.")]})
    add_file_exchange_records(termbase)
    add_review_records(termbase)
    submit_pending_batch_job(termbase)
    return termbase


def add_file_exchange_records(termbase):
    """Add usage data, a pending draft, a revertible import and the fingerprints of a large write."""
    Path("locales").mkdir()
    strings = {
        "en": ["Peel", "Book a peel", "After your peel", "Peel prices", "Book now", "Our prices"],
        "de": ["Peeling", "Peeling buchen", "Nach dem Peeling", "Preise für Peeling", "Jetzt buchen", "Unsere Preise"],
    }
    for tag, texts in strings.items():
        Path(f"locales/{tag}.json").write_text(json.dumps({f"key{n}": text for n, text in enumerate(texts)}))
    Path("more.csv").write_text("en,de,status\nscar,Narbe,approved\nbruise,Fleck,draft\n")
    Path("vendor.csv").write_text("en,de\npeel,Peeling\n")
    for command in ("learn locales --propose 0", "export sent.csv", "import more.csv", "import vendor.csv"):
        with mock.patch("termgate.termbase.fingerprint_index.BULK_WRITE_THRESHOLD", 1):
            program(command.split(), standalone_mode=False)
    termbase.get_table("publications", PublicationRecord).put_many(
        {"deepl/clinic": PublicationRecord({"de": "termgate-clinic"})}
    )


def add_review_records(termbase):
    """Add an invitation, a review step, translations superseded by a new definition,
    and a draft.
    """
    invitations.ensure_site_config(termbase, "https://glossary.example.org")
    invitations.create_invitation(termbase, "Ana", ["de"], actor="tester")
    add_test_concept(termbase, "swelling", {"de": "Schwellung"}, origin="consensus")
    suggestion = term_candidates.propose_candidate(termbase, "aftercare", actor="tester")
    recorder = StepRecorder(termbase, invitations.Reviewer("Ana"), [""])
    edit_concept(recorder, "swelling", ConceptEdit(definition="Fluid under the skin."), actor="Ana")
    term_candidates.dismiss_candidates(recorder, [suggestion.id])
    recorder.get_table("usage", UsageExamples).update(
        term_candidates.get_candidate_examples_key(suggestion.id), lambda _: UsageExamples(["Aftercare."])
    )
    recorder.finalize_step("Defined swelling, and dismissed aftercare")
    save_drafts(termbase, "local ana", {"de:x": DraftEntry(1, drafts={"own": {"form": "Haut"}})})


def submit_pending_batch_job(termbase):
    run_context, request = (
        create_test_context(termbase, ScriptedProviders()),
        RunRequest(concepts=[add_test_concept(termbase, "filler").id], batch_api=True),
    )
    run = stages.start_run(run_context, request, "tester")
    [batch] = stages.run_plan_stage(run_context, run.id, 0, capacity=1).batches
    stages.run_prepare_stage(run_context, batch)
    stages.run_generate_stage(run_context, batch, "generator_a")


def dump_sql(path):
    """Yield SQL like `.dump`, but with pragmas and JSON as text. Cache blobs are omitted."""
    with closing(sqlite3.connect(path)) as db:
        for pragma in ("application_id", "user_version"):
            yield f"PRAGMA {pragma} = {db.execute(f'PRAGMA {pragma}').fetchone()[0]};"
        yield from (f"{sql};" for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"))
        yield f"INSERT INTO clock VALUES ({db.execute('SELECT now FROM clock').fetchone()[0]});"
        rows = """SELECT quote(collection), quote(key), version, quote(queue), quote(changed),
                  iif(substr(data, 1, 2) IN (x'7b22', x'5b22'), 'CAST(' || quote(CAST(data AS TEXT)) || ' AS BLOB)',
                      quote(data)) FROM items ORDER BY collection, key"""
        yield from (f"INSERT INTO items VALUES ({', '.join(map(str, row))});" for row in db.execute(rows))
        blobs = "SELECT quote(name), quote(data) FROM blobs WHERE name NOT LIKE 'cache/%' ORDER BY name"
        yield from (f"INSERT INTO blobs VALUES ({name}, {data});" for name, data in db.execute(blobs))


def main():
    sql, archive = (FIXTURES_DIRECTORY / f"format-{FORMAT}.{suffix}" for suffix in ("sql", "tgbackup"))
    if sql.exists() or archive.exists():
        raise SystemExit(f"The fixtures of format {FORMAT} exist.")
    FIXTURES_DIRECTORY.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as directory,
        chdir(directory),
        mock.patch("socket.gethostname", return_value="host"),
    ):
        with closing(Workspace()) as workspace, mock.patch("getpass.getuser", return_value="tester"):
            create_backup(build_termbase(workspace), archive)
        sql.write_text("\n".join(dump_sql(DEFAULT_DB)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
