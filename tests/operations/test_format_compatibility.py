"""Stored data must remain readable. On failure, change the code or add a migration; never edit the fixtures."""

import json
import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from termgate.editing import apply_term_correction
from termgate.errors import InputError
from termgate.extraction.model_extraction import ExtractedTerm
from termgate.extraction.page_parser import SourcePage
from termgate.importing.import_log import ImportRecord
from termgate.model import Concept
from termgate.operations.backup import EXCLUDED_COLLECTIONS
from termgate.operations.origin_replacement import ConceptProgress
from termgate.operations.restore import restore_backup
from termgate.operations.retirement import retire_origin
from termgate.operations.retirement_journal import RetirementJournal, RetirementState
from termgate.operations.rollback import roll_back_retirement
from termgate.pipeline.run_records import BatchRecord, RunRecord
from termgate.pipeline.stages.fingerprint_search import find_concepts_by_fingerprint
from termgate.providers.dispatch.batch_jobs import JobSubmission
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.providers.dispatch.response_cache import CachedResponse
from termgate.providers.dispatch.text_caches import BackTranslation
from termgate.publishing.publisher import PublicationRecord
from termgate.review import invitations, undo_log
from termgate.review.drafts import DraftEntry
from termgate.review.undo import undo_step
from termgate.storage import FORMAT, StoreItem
from termgate.storage import dynamodb_layout as layout
from termgate.storage.dynamodb import DynamoStore
from termgate.termbase import GlossaryRegistry, term_candidates
from termgate.termbase.changesets import Changeset, ChangesetPage
from termgate.termbase.export_log import ExportLog
from termgate.termbase.fingerprint_index import FingerprintTable
from termgate.termbase.lookup import lookup_translations, resolve_concept
from termgate.termbase.migration import migrate_glossary
from termgate.termbase.termbase import COLLECTIONS, LogPage
from termgate.termbase.usage import UsageExamples
from termgate.workspace import Workspace
from tests.operations.helpers import dump_stored_items, lookup_translation

FIXTURES = Path(__file__).parent / "fixtures"
RECORD_TYPES = {
    "concepts .*": Concept,
    "(terms|claims) .*|holders writes": list[str],
    "holders .*": FingerprintTable,
    "log .*": LogPage,
    "answers .*": dict[str, CachedResponse],
    "backs .*": BackTranslation,
    "runs .*": RunRecord,
    "ledgers .*": BudgetLedger,
    "batches .*": BatchRecord,
    "submissions .*": JobSubmission,
    "inbox .*": term_candidates.TermCandidate,
    "pages terms-.*": list[ExtractedTerm],
    "pages .*": SourcePage,
    "vectors .*|retirements [^/]*-.*": None,  # Not JSON.
    "retirements .*/.*": ConceptProgress,
    "retirements .*": RetirementState,
    "usage .*": UsageExamples,
    "imports exchanges": ExportLog,
    "imports list/.*": ImportRecord,
    "imports rows-.*": None,  # Not JSON.
    "changesets list/.*": Changeset,
    "changesets .*": ChangesetPage,
    "steps reviewer:.*": list[undo_log.ReviewStep],
    "steps unsaved:.*": dict[str, DraftEntry],
    "invitations [0-9a-f]{64}": invitations.Invitation,
    "invitations .*": invitations.ReviewSiteConfig,
    "publications .*": PublicationRecord,
}
"""Record types, selected by the first pattern that matches "collection key"."""
OBSOLETE_FIELDS = {
    Concept: ["past"],
    ExportLog: ["exports", "paths", "firsts", "is_recalled"],
    ImportRecord: ["key"],
    ConceptProgress: ["term", "definition", "terms", "slots", "regenerated"],
}
"""Fields of formats 1 and 2 that the migration has converted, or that only served to infer a merge base."""


def find_record_pattern(name, key):
    return next(pattern for pattern in RECORD_TYPES if re.fullmatch(pattern, f"{name} {key}"))


@pytest.fixture(params=[f"format-{number}.{kind}" for number in range(1, FORMAT + 1) for kind in ("sql", "tgbackup")])
def workspace(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Workspace()) as workspace:
        if request.param.endswith(".tgbackup"):
            restore_backup(workspace, FIXTURES / request.param)
        else:
            with closing(sqlite3.connect(workspace.path)) as db:
                db.executescript((FIXTURES / request.param).read_text(encoding="utf-8"))
        yield workspace


def is_json_subset(old, new):
    """Return whether `new`, which may have additional fields, contains all of `old`."""
    if isinstance(old, dict):
        return all(key in new and is_json_subset(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) <= len(new) and all(map(is_json_subset, old, new, strict=False))
    return old == new


def test_every_stored_field_round_trips(workspace):
    migrate_glossary(workspace.open())
    stored_items = dump_stored_items(workspace.open())
    assert {"concepts", "log", "answers", "runs", "retirements", "inbox"} <= {name for name, _ in stored_items}
    for (name, key), (data, _) in stored_items.items():
        if record_type := RECORD_TYPES[find_record_pattern(name, key)]:
            data = zlib.decompress(data) if data.startswith(b"x") else data
            reencoded = msgspec.json.encode(msgspec.json.decode(data, type=record_type))
            fields = json.loads(data)
            for obsolete_field in OBSOLETE_FIELDS.get(record_type, ()):
                fields.pop(obsolete_field, None)
            assert is_json_subset(fields, json.loads(reencoded)), (name, key)


@pytest.mark.parametrize(
    ("workspace", "excluded_collections"),
    [(f"format-{FORMAT}.sql", ()), (f"format-{FORMAT}.tgbackup", EXCLUDED_COLLECTIONS)],
    indirect=["workspace"],
)
def test_latest_fixtures_cover_every_collection_and_record_type(workspace, excluded_collections):
    stored_items = dump_stored_items(workspace.open())
    assert {name for name, _ in stored_items} == set(COLLECTIONS) - set(excluded_collections)
    assert {find_record_pattern(*item_key) for item_key in stored_items} == {
        pattern for pattern in RECORD_TYPES if not pattern.startswith(excluded_collections)
    }


def test_fixture_lookups_return_expected_translations(workspace):
    termbase = workspace.open()
    glossary = termbase.glossary
    assert (glossary.name, glossary.languages, glossary.retired) == ("clinic", ["de", "ja"], ["scraped"])
    assert (glossary.domain, glossary.style) == ("Aesthetic medicine", {"ja": "Use です."})
    assert {
        term: lookup_translation(termbase, term) for term in ("Figure", "Ultherapy", "peel", "Click here", "open day")
    } == {
        "Figure": "Figur",
        "Ultherapy": "Ultherapy",
        "peel": "Peeling",
        "Click here": None,
        "open day": "Tag der offenen Tür",
    }
    assert lookup_translation(termbase, "body shape", "ja") == "体型"
    assert lookup_translations(termbase, ["withdrawn offer"], "de") == {"withdrawn offer": []}
    concept = resolve_concept(termbase, "body shape")
    assert [decision.action for decision in termbase.list_decisions(concept)] == ["accepted", "accepted", "override"]
    assert termbase.claims.find_concept_ids([("体型", "ja")]) == {("体型", "ja"): [concept.id]}
    queued_concepts = termbase.get_concepts(workspace.store.list_queued_keys(termbase.concepts.collection, "open"))
    since_format_2 = {"scar", "bruise", "swelling", "filler"}
    assert {concept.term for concept in queued_concepts.values()} - since_format_2 == {
        "open day",
        "peel",
        "tattoo removal",
    }
    assert term_candidates.get_candidates(termbase, ["Skin booster"])[0].count == 3


def test_fixture_retirement_resumes_and_rolls_back(workspace):
    termbase = workspace.open()
    assert [slot.term for slot in retire_origin(workspace, "scraped", drop=True, pause=0).dropped] == ["open day"]
    assert roll_back_retirement(termbase, "scraped", actor="tester").slots == 2
    assert lookup_translation(termbase, "tattoo removal") == "Tattoo weg!"
    assert RetirementJournal(termbase, "scraped").load_state() is None


@pytest.mark.parametrize(
    "workspace", [f"format-{n}.{kind}" for n in (2, 3) for kind in ("sql", "tgbackup")], indirect=True
)
def test_fixture_loads_usage_and_proposals_and_reverts_import(workspace, cli):
    termbase = workspace.open()
    assert [(u.text, u.strings) for u in resolve_concept(termbase, "peel").slots["de"].usage] == [("Peeling", 4)]
    assert [proposal.text for proposal in resolve_concept(termbase, "bruise").proposals] == ["Fleck"]
    assert find_concepts_by_fingerprint(termbase, [("Narbe", "de")]) == {
        ("Narbe", "de"): [resolve_concept(termbase, "scar").id]
    }
    assert cli("import", "--undo", cli("imports", "--json").json[0]["id"]).status == 0
    assert lookup_translations(termbase, ["scar"], "de") == {"scar": []}


@pytest.mark.parametrize(
    "workspace", [f"format-{n}.{kind}" for n in (2, 3) for kind in ("sql", "tgbackup")], indirect=True
)
def test_fixture_review_step_can_be_undone(workspace):
    termbase, reviewer = workspace.open(), invitations.Reviewer("Ana")
    [step] = undo_log.list_steps(termbase, reviewer.account_id)
    undo_step(termbase, step, reviewer)
    swelling = resolve_concept(termbase, "swelling")
    assert (swelling.definition, swelling.slots["de"].state) == ("", "accepted")
    assert term_candidates.get_candidates(termbase, ["aftercare"])[0].state == "waiting"


def read_format_version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("workspace", ["format-1.sql"], indirect=True)
def test_first_write_upgrades_format_version(workspace):
    termbase = workspace.open()
    assert (lookup_translation(termbase, "peel"), read_format_version(workspace.path)) == ("Peeling", 1)
    apply_term_correction(termbase, "body shape", "de", "override", ["Statur"], actor="tester")
    assert read_format_version(workspace.path) == FORMAT
    assert [d.action for d in termbase.list_decisions(resolve_concept(termbase, "body shape"))][::3] == [
        "accepted",
        "override",
    ]


@pytest.mark.parametrize("workspace", ["format-1.sql"], indirect=True)
def test_format_1_dynamodb_table_is_readable_and_upgraded_only_by_stack(workspace, dynamodb_store):
    with closing(sqlite3.connect(workspace.path)) as db:
        legacy_rows = [
            *db.execute("SELECT collection, key, data, version, queue FROM items"),
            ("store", "format", b"1", 1, ""),
        ]
    dynamodb_store._requests.put_rows(
        [
            layout.build_primary_key(c, key) | layout.encode_attributes(c, StoreItem(key, data, v, queue), v)
            for c, key, data, v, queue in legacy_rows
        ]
    )
    client_termbase = GlossaryRegistry(DynamoStore(dynamodb_store.table, "unused", may_upgrade=False)).open_termbase()
    assert dump_stored_items(client_termbase) == dump_stored_items(workspace.open())
    with pytest.raises(InputError, match="Deploy it again"):
        apply_term_correction(client_termbase, "peel", "de", "override", ["Schälkur"], actor="tester")
    assert dynamodb_store.get("store", ["format"])["format"].data == b"1"
    apply_term_correction(
        GlossaryRegistry(dynamodb_store).open_termbase(), "peel", "de", "override", ["Schälkur"], actor="tester"
    )
    assert (
        int(dynamodb_store.get("store", ["format"])["format"].data),
        lookup_translation(client_termbase, "peel"),
    ) == (FORMAT, "Schälkur")
