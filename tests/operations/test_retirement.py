import itertools
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from termgate.editing import apply_term_correction
from termgate.errors import InputError
from termgate.model import TermForm
from termgate.operations import origin_scan
from termgate.operations.archive import ArchiveReader
from termgate.operations.retirement import retire_origin
from termgate.operations.rollback import roll_back_retirement
from termgate.pipeline.fill import execute_run
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages import case_builder
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.storage import StoreItem
from termgate.storage.sqlite import SqliteStore
from termgate.storage.table import encode
from termgate.termbase.lookup import resolve_concept
from tests.glossary_factory import add_test_concept
from tests.operations.helpers import (
    SimulatedCrashError,
    build_terms,
    create_populated_termbase,
    create_step_observer,
    create_workspace,
    dump_stored_items,
    import_terms,
    inject_crash_at_write,
    lookup_translation,
    snapshot_concepts,
    write_recording,
)


@pytest.fixture
def scenario_factory(sqlite_store, tmp_path, cli):
    def create_scenario(origin="scraped", count=8, **answers):
        termbase, directory = (
            create_populated_termbase(sqlite_store, count, origin),
            write_recording(tmp_path / "recording", build_terms(20), **answers),
        )

        def run_retire_command(*extra_arguments):
            return cli("retire", "--origin", origin, "--recording", directory, "--pause", "0", *extra_arguments)

        def call_retire_origin(**options):
            return retire_origin(create_workspace(sqlite_store), origin, recording=directory, pause=0, **options)

        return SimpleNamespace(termbase=termbase, run=run_retire_command, call=call_retire_origin, directory=directory)

    return create_scenario


def test_origin_is_case_insensitive(scenario_factory, cli):
    scenario = scenario_factory("agency")
    assert scenario.run("--origin", "Agency", "--json").json["removed"] == 16
    assert "'agency' in 16 slots" in cli("retire", "--origin", "AGENCY", "--rollback").out
    assert "cannot be retired" in scenario.run("--origin", "Override").err


def collect_origins(termbase):
    forms = (f for c in termbase for forms in (c.terms, *(slot.forms for slot in c.slots.values())) for f in forms)
    return {f.origin for f in forms}


@pytest.mark.parametrize("origin", ["scraped", "imported", "old vendor"])
def test_retirement_replaces_all_translations_and_rollback_restores_them(scenario_factory, origin, cli):
    scenario = scenario_factory(origin)
    original_contents = snapshot_concepts(scenario.termbase)
    result = scenario.run("--json")
    assert (result.status, result.json["removed"], result.json["kept"]) == (0, 16, [])
    assert collect_origins(scenario.termbase) == {"imported", "consensus"}
    assert {slot.state for concept in scenario.termbase for slot in concept.slots.values()} == {"accepted"}
    assert lookup_translation(scenario.termbase, "term 5") == "neu de term 5"
    assert scenario.run("--json").json["removed"] == 0

    assert cli("retire", "--origin", origin, "--rollback").status == 0
    assert snapshot_concepts(scenario.termbase) == original_contents
    assert scenario.termbase.reload_glossary().retired == []
    assert not any(name == "retirements" for name, _ in dump_stored_items(scenario.termbase))


def test_steps_run_in_order_and_backup_contains_all_translations(scenario_factory):
    scenario, steps = scenario_factory(), []

    def record_step(step, done, total):
        assert scenario.termbase.reload_glossary().retired == ["scraped"]
        steps.append(step.split()[0])

    result = scenario.call(on_step=create_step_observer(record_step), batch=3)
    assert [step for step, _ in itertools.groupby(steps)] == [
        "Measuring",
        "Running",
        "Backing",
        "Replacing",
        "Measuring",
    ]
    with Path(result.backup).open("rb") as file:
        concept_data = b"".join(
            i[1] for page in ArchiveReader(file, "").iter_pages() if page.collection == "concepts" for i in page.items
        )
    assert all(f"alt {tag} {name}".encode() in concept_data for name in build_terms(8) for tag in ("de", "fr"))


def test_dry_run_reports_counts_without_writes(scenario_factory, tmp_path, cli):
    scenario = scenario_factory()
    apply_term_correction(scenario.termbase, "term 0", "de", "override", ["Marke"], actor="tester")
    original_items = dump_stored_items(scenario.termbase)
    plan = scenario.run("--dry-run", "--json").json
    assert plan["found"] == {
        "concepts": 8,
        "forms": 16,
        "covered": 1,
        "to_regenerate": {"de": 7, "fr": 8},
        "relabelled": 8,
    }
    assert "could not run yet" in cli("retire", "--origin", "scraped", "--dry-run").out
    assert (
        dump_stored_items(scenario.termbase),
        scenario.termbase.reload_glossary().retired,
        list(tmp_path.glob("*.tgbackup")),
    ) == (original_items, [], [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--origin", "override"], "cannot be retired"),
        (["--origin", "consensus"], "reopen"),
        (["--origin", "scrapped"], "origins are: scraped"),
        (["--origin", "scraped"], "generator_a"),
        (["--origin", "scraped", "--batch", "0"], "A batch is"),
        (["--origin", "scraped", "--recording", "recording", "--backup", "termgate.db"], "not a backup"),
        (["--origin", "scraped", "--recording", "recording", "--backup", "nowhere/b"], "no directory"),
        (["--origin", "scraped", "--rollback"], "no retirement"),
        (["--origin", "scraped", "--rollback", "--drop"], "leave out --drop"),
    ],
)
def test_invalid_input_is_rejected_before_origin_is_retired(scenario_factory, cli, arguments, message):
    scenario = scenario_factory()
    original_items = dump_stored_items(scenario.termbase)
    result = cli("retire", *arguments)
    assert (result.status, message in result.err) == (2, True)
    assert (dump_stored_items(scenario.termbase), scenario.termbase.reload_glossary().retired) == (original_items, [])


@pytest.mark.parametrize("origin", ["scraped", "vendor"])
def test_unreplaced_translations_stay_active_until_dropped(scenario_factory, origin, cli):
    scenario = scenario_factory(origin, noise=["term 1"], unrecorded=["term 2"])
    original_contents = snapshot_concepts(scenario.termbase)
    result = scenario.run()
    assert result.status == 0
    assert all(word in result.out for word in ("still active: 4 slots", "noise", "no answer", "--drop"))
    assert [lookup_translation(scenario.termbase, term) for term in ("term 1", "term 2")] == [
        "alt de term 1",
        "alt de term 2",
    ]

    drop_result = cli("retire", "--origin", origin, "--drop", "--pause", "0")  # It needs no models.
    assert drop_result.status == 1
    assert f"termgate retire --origin {origin} --rollback" in drop_result.out
    assert "hit rate fell in de, fr" in drop_result.out
    assert lookup_translation(scenario.termbase, "term 1") is None

    roll_back_retirement(scenario.termbase, origin, actor="tester")
    assert snapshot_concepts(scenario.termbase) == original_contents


def test_later_fill_replaces_retained_translation_once(scenario_factory, sqlite_store):
    scenario = scenario_factory("vendor", unrecorded=["term 2"])
    scenario.call()
    providers = ReplayServiceFactory(write_recording(scenario.directory, build_terms(8)))
    runs = [
        execute_run(create_workspace(sqlite_store), scenario.termbase, RunRequest(), providers=providers)
        for _ in range(2)
    ]
    assert [report.total.slot_count for report in runs] == [2, 0]
    assert lookup_translation(scenario.termbase, "term 2") == "neu de term 2"
    assert (scenario.call().removed, "vendor" in collect_origins(scenario.termbase)) == (2, False)


def test_user_pairs_detect_translation_regressions(scenario_factory, tmp_path):
    scenario = scenario_factory()
    (tmp_path / "pairs.csv").write_text("en,de\nterm 1,alt de term 1\nterm 2,alt de term 2\nterm 3,neu de term 3\n")
    result = scenario.run("--pairs", "pairs.csv", "--json")
    assert result.status == 1
    assert result.json["fell"] == [{"language": "de", "measure": "as_expected", "before": 2, "now": 1, "pairs": 3}]
    assert [miss["pair"]["term"] for miss in result.json["lost"]] == ["term 1", "term 2"]
    (tmp_path / "pairs.csv").write_text("en,de\nterm 1,x\n")
    assert "other pairs" in scenario.run("--pairs", "pairs.csv").err


def test_pair_sampling_covers_every_language(scenario_factory, monkeypatch):
    monkeypatch.setattr(origin_scan, "MAX_PAIRS", 8)
    assert {tag: score.pairs for tag, score in scenario_factory().call().after.items()} == {"de": 4, "fr": 4}


def test_retirement_retries_exhausted_slots_and_skips_unaffected_slots(scenario_factory):
    scenario = scenario_factory(count=2)
    import_terms(scenario.termbase, ["term 9"], "scraped", ["de"])

    def mark_slot_exhausted(concept):
        concept.slots["de"].state, concept.slots["de"].attempts = "exhausted", 3

    scenario.termbase.edit_concepts([resolve_concept(scenario.termbase, "term 9").id], mark_slot_exhausted)
    original_contents = snapshot_concepts(scenario.termbase)
    scenario.call()
    assert [lookup_translation(scenario.termbase, "term 9", tag) for tag in ("de", "fr")] == ["neu de term 9", None]
    roll_back_retirement(scenario.termbase, "scraped", actor="tester")
    assert snapshot_concepts(scenario.termbase) == original_contents


def test_forbidden_translation_is_retained_and_enforced_after_retirement(scenario_factory):
    scenario = scenario_factory("vendor", count=2)
    add_test_concept(
        scenario.termbase,
        "term 9",
        {"de": [TermForm("alt", origin="vendor"), TermForm("neu de term 9", "forbidden", "vendor")]},
    )
    assert [(slot.term, slot.reason) for slot in scenario.call(drop=True).dropped] == [("term 9", "rejected")]
    assert resolve_concept(scenario.termbase, "term 9").slots["de"].forms == [
        TermForm("neu de term 9", "forbidden", "imported")
    ]


def test_retired_translations_are_excluded_from_generator_prompts(scenario_factory):
    scenario, related_terms = scenario_factory("vendor", count=2), []
    compound_concept = add_test_concept(scenario.termbase, "term 1 kit")

    def record_related_terms(*_):
        scenario.termbase.reload_glossary()
        related_terms.append(case_builder.build_cases(scenario.termbase, [(compound_concept, ["de"])])[0].related)

    record_related_terms()
    scenario.call(on_step=create_step_observer(record_related_terms))
    assert related_terms[0] == {"term 1": "alt de term 1"}
    assert not any(related_terms[1:])


def test_terms_can_be_added_after_imported_origin_is_retired(scenario_factory):
    scenario = scenario_factory("imported", count=2)
    scenario.call()
    scenario.termbase.reload_glossary()
    assert import_terms(scenario.termbase, ["term 9"], "imported", []).added == 1


def test_in_flight_write_is_retired_and_rolled_back(scenario_factory, sqlite_store):
    scenario = scenario_factory()
    late_concept = add_test_concept(scenario.termbase, "term 12")

    def commit_late_write(step, done, total):
        if step == "Replacing translations" and not late_concept.slots["de"].forms:
            late_concept.slots["de"].forms = [TermForm("spät", origin="scraped")]
            assert not sqlite_store.compare_and_swap(
                scenario.termbase.concepts.collection, [StoreItem(late_concept.id, encode(late_concept), 1, "open")]
            )

    assert scenario.call(on_step=create_step_observer(commit_late_write)).removed == 17
    assert lookup_translation(scenario.termbase, "term 12") == "neu de term 12"
    roll_back_retirement(scenario.termbase, "scraped", actor="tester")
    assert lookup_translation(scenario.termbase, "term 12") == "spät"


def test_crash_at_any_write_allows_resume_or_rollback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {
        "recording": write_recording(tmp_path / "recording", build_terms(3), noise=["term 1"]),
        "batch": 2,
        "pause": 0,
    }
    monkeypatch.setattr("termgate.operations.retirement.CANARY_SIZES", (1,))

    def is_retirement_write(collection):
        return threading.current_thread() is threading.main_thread() and not collection.endswith(("runs", "ledgers"))

    for number in itertools.count(1):
        store = SqliteStore(":memory:")
        termbase, workspace = create_populated_termbase(store, 3, "vendor"), create_workspace(store)
        original_contents = snapshot_concepts(termbase)
        with monkeypatch.context() as patch:
            writes = inject_crash_at_write(patch, store, number, predicate=is_retirement_write)
            try:
                retire_origin(workspace, "vendor", **options)
                roll_back_retirement(termbase, "vendor", actor="tester")
                break
            except SimulatedCrashError:
                pass
        assert all(lookup_translation(termbase, name, tag) for name in build_terms(3) for tag in ("de", "fr")), writes
        try:
            assert len(retire_origin(workspace, "vendor", **options).kept) == 2
            assert [lookup_translation(termbase, name) for name in build_terms(2)] == ["neu de term 0", "alt de term 1"]
        except InputError as error:
            assert "rollback of 'vendor' is unfinished" in str(error)  # noqa: PT017
        roll_back_retirement(termbase, "vendor", actor="tester")
        assert snapshot_concepts(termbase) == original_contents, writes
    assert number > 20


def test_retirement_requires_judge(cli, sqlite_store, tmp_path):
    termbase = create_populated_termbase(sqlite_store, 3)
    (write_recording(tmp_path / "r", build_terms(3)) / "verdicts.tsv").unlink()
    result = cli("retire", "--origin", "scraped", "--recording", "r")
    assert (result.status, "no judge" in result.err, termbase.reload_glossary().retired) == (2, True, [])
