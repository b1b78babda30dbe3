import itertools
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.editing import apply_term_correction
from termgate.editing.concept_merge import merge_concepts
from termgate.errors import InputError
from termgate.example import CLINIC
from termgate.operations import archive
from termgate.operations.backup import EXCLUDED_COLLECTIONS, create_backup
from termgate.operations.restore import restore_backup
from termgate.pipeline.fill import execute_run
from termgate.pipeline.run_records import BatchRecord, RunRequest
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.storage import StoreItem
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.termbase import COLLECTIONS
from termgate.termbase.views import build_language_view
from termgate.workspace import Workspace
from tests.glossary_factory import add_test_concept, create_glossary
from tests.operations.helpers import (
    SimulatedCrashError,
    build_terms,
    create_populated_termbase,
    create_workspace,
    dump_stored_items,
    import_terms,
    inject_crash_at_write,
    lookup_translation,
    snapshot_concepts,
)


@pytest.fixture
def target_store():
    with closing(SqliteStore(":memory:")) as store:
        yield store


def create_filled_termbase(store):
    termbase = create_glossary(store, domain="Aesthetic medicine", style={"ja": "Katakana for brands."})
    for term in ("body shape", "skin tightening", "a term with no recorded answer"):
        add_test_concept(termbase, term)
    execute_run(create_workspace(store), termbase, RunRequest(), providers=ReplayServiceFactory(CLINIC))
    apply_term_correction(termbase, "body shape", "de", "override", ["Figur"], actor="tester")
    for name in ("inbox", "pages", "retirements"):
        store.put(termbase.get_collection_name(name), [StoreItem("key", b"{}", queue="waiting")])
    return termbase


def test_backup_round_trips_between_sqlite_and_dynamodb_with_rename(sqlite_store, dynamodb_store, tmp_path):
    termbase = create_filled_termbase(sqlite_store)
    for name in set(COLLECTIONS) - {*EXCLUDED_COLLECTIONS, *(name for name, _ in dump_stored_items(termbase))}:
        sqlite_store.put(termbase.get_collection_name(name), [StoreItem("any", b"[]")])
    stored_items = dump_stored_items(termbase)
    assert {name for name, _ in stored_items} == set(COLLECTIONS) - set(EXCLUDED_COLLECTIONS)

    restore_backup(create_workspace(dynamodb_store), create_backup(termbase, tmp_path / "local").file)
    deployed_termbase = GlossaryRegistry(dynamodb_store).open_termbase()
    assert (deployed_termbase.glossary, dump_stored_items(deployed_termbase)) == (termbase.glossary, stored_items)
    assert dynamodb_store.list_queued_keys(deployed_termbase.concepts.collection, "open")
    apply_term_correction(deployed_termbase, "body shape", "de", "override", ["Statur"], actor="tester")

    restore_backup(
        create_workspace(sqlite_store, glossary="copy"), create_backup(deployed_termbase, tmp_path / "deployed").file
    )
    copy = GlossaryRegistry(sqlite_store).open_termbase("copy")
    assert (dump_stored_items(copy), dump_stored_items(termbase)) == (
        dump_stored_items(deployed_termbase),
        stored_items,
    )
    assert [d.action for d in copy.list_decisions(resolve_concept(copy, "body shape"))][-2:] == ["override", "override"]


def test_backup_excludes_leases_batches_and_reservations(sqlite_store, target_store, tmp_path):
    termbase = create_populated_termbase(sqlite_store, 1)
    termbase.edit_concepts([c.id for c in termbase], lambda concept: concept.leases.update(de="run/1"))
    termbase.get_table("batches", BatchRecord).put_many({"run/1": BatchRecord("run/1", "run", [], 0, 9e9)})
    termbase.get_table("ledgers", BudgetLedger).put_many({"run": BudgetLedger(5, held={"token": 0.25})})
    restore_backup(create_workspace(target_store), create_backup(termbase, tmp_path / "b").file)
    copy = GlossaryRegistry(target_store).open_termbase()
    assert [concept.leases for concept in copy] == [{}]
    assert list(copy.get_table("batches", BatchRecord).iter_records()) == []
    assert copy.get_table("ledgers", BudgetLedger).get("run") == BudgetLedger(5, unconfirmed=0.25)


def test_backup_during_concurrent_writes_includes_indexes_and_history(sqlite_store, target_store, tmp_path):
    termbase, numbers = create_populated_termbase(sqlite_store, 3), itertools.count(100)

    def write_concurrently(done, total):
        number = next(numbers)
        import_terms(termbase, [f"term {number}"], "imported")
        apply_term_correction(termbase, "term 0", "de", "override", [f"Form {number}"], actor="tester")

    restore_backup(
        create_workspace(target_store), create_backup(termbase, tmp_path / "b", on_progress=write_concurrently).file
    )
    copy = GlossaryRegistry(target_store).open_termbase()
    assert len(list(copy)) > 3
    for concept in copy:
        assert resolve_concept(copy, concept.term) == concept
        assert copy.list_decisions(concept) == termbase.list_decisions(concept) != []


def test_concurrent_merge_across_backup_pages_preserves_translations(sqlite_store, target_store, tmp_path, monkeypatch):
    termbase = create_populated_termbase(sqlite_store, 2, "imported")
    first, second = termbase
    page = sqlite_store.list_page
    monkeypatch.setattr(sqlite_store, "list_page", lambda collection, after="": page(collection, after=after, limit=1))

    def merge_after_first_page(done, total):
        if done == 1:
            merge_concepts(termbase, second.term, first.term, actor="tester")

    restore_backup(
        create_workspace(target_store), create_backup(termbase, tmp_path / "b", on_progress=merge_after_first_page).file
    )
    assert snapshot_concepts(GlossaryRegistry(target_store).open_termbase()) == snapshot_concepts(termbase)


def test_language_added_during_backup_is_restored_unopened(sqlite_store, target_store, tmp_path):
    termbase = create_populated_termbase(sqlite_store, 1)

    def add_language(done, total):
        create_glossary(sqlite_store, targets=["ko"]).update_glossary(
            lambda stored_items: stored_items.opened.append("ko")
        )

    restore_backup(
        create_workspace(target_store), create_backup(termbase, tmp_path / "b", on_progress=add_language).file
    )
    restored_glossary = GlossaryRegistry(target_store).open_termbase().glossary
    assert (restored_glossary.languages, restored_glossary.opened) == (["de", "fr", "ko"], ["de", "fr"])


def test_failed_backup_preserves_existing_file(sqlite_store, tmp_path, monkeypatch):
    termbase, path = create_populated_termbase(sqlite_store, 2), tmp_path / "backups" / "b"
    path.parent.mkdir()
    create_backup(termbase, path)
    previous_contents = path.read_bytes()
    monkeypatch.setattr(archive.ArchiveWriter, "write_trailer", lambda self, summary: None)
    with pytest.raises(InputError, match="damaged"):
        create_backup(termbase, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [previous_contents]


@pytest.fixture(scope="module")
def valid_backup_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "whole"
    create_backup(create_populated_termbase(SqliteStore(":memory:"), 3), path)
    return path


@given(st.data())
def test_restore_detects_corruption_before_writing(valid_backup_path, data):
    original = valid_backup_path.read_bytes()
    offset = data.draw(st.integers(0, len(original) - 1))
    corrupted_bytes = (
        original[:offset] + bytes([original[offset] ^ data.draw(st.integers(1, 255))]) + original[offset + 1 :]
    )
    corrupted_path = valid_backup_path.with_name("damaged")
    corrupted_path.write_bytes(
        data.draw(st.sampled_from([corrupted_bytes, original[:offset], original + original[: offset + 1]]))
    )
    workspace = Workspace(valid_backup_path.with_name("new.db"))
    with pytest.raises(InputError):
        restore_backup(workspace, corrupted_path)
    assert not workspace.path.exists()


def test_restore_reports_unsupported_format_version(valid_backup_path, tmp_path, cli):
    (tmp_path / "later").write_bytes(valid_backup_path.read_bytes().replace(b"\n\0\1", b"\n\0\2", 1))
    assert "has format 2" in cli("restore", "later").err


def test_restore_with_replace_invalidates_cached_views(store, tmp_path, monkeypatch):
    monkeypatch.setattr("termgate.termbase.views.MIN_CHANGES_TO_SAVE", 1)
    termbase, workspace = create_populated_termbase(store, 3), create_workspace(store)
    original_contents, backup_report = snapshot_concepts(termbase), create_backup(termbase, tmp_path / "b")
    for text in ("Eins", "Zwei"):
        apply_term_correction(termbase, "term 0", "de", "override", [text], actor="tester")
    import_terms(termbase, ["a later term"], "imported")
    in_memory = build_language_view(termbase, "de")
    assert len(in_memory.load_rows()) == 4

    with pytest.raises(InputError, match="--replace"):
        restore_backup(workspace, backup_report.file)
    assert lookup_translation(termbase, "term 0") == "Zwei"
    assert restore_backup(workspace, backup_report.file, replace=True).replaced
    assert snapshot_concepts(termbase) == original_contents
    for view in (build_language_view(termbase, "de"), in_memory):
        assert sorted(row.forms.preferred.text for row in view.load_rows().values()) == [
            f"alt de {t}" for t in build_terms(3)
        ]
    assert len(store.list_queued_keys(termbase.concepts.collection, "open")) == 3


@pytest.mark.parametrize("replace", [False, True])
def test_interrupted_restore_is_invisible_and_resumable(sqlite_store, tmp_path, monkeypatch, replace):
    monkeypatch.setattr(archive, "_PAGE_BYTES", 500)
    termbase = create_populated_termbase(sqlite_store, 4)
    backup_report, resumed_count = create_backup(termbase, tmp_path / "b"), 0
    for number in itertools.count(1):
        store = SqliteStore(":memory:")
        previous_contents = snapshot_concepts(create_populated_termbase(store, 6, "vendor")) if replace else None
        with monkeypatch.context() as patch:
            inject_crash_at_write(patch, store, number)
            try:
                restore_backup(create_workspace(store), backup_report.file, replace=replace)
                break
            except SimulatedCrashError:
                visible_termbase = GlossaryRegistry(store).find_termbase()
        assert visible_termbase is None or snapshot_concepts(visible_termbase) == previous_contents
        resumed_count += restore_backup(
            create_workspace(store), backup_report.file, replace=visible_termbase is not None
        ).resumed
        copy = GlossaryRegistry(store).open_termbase()
        assert snapshot_concepts(copy) == snapshot_concepts(termbase)
        assert {k: v for k, v in dump_stored_items(copy).items() if b'"deleted"' not in v[0]} == dump_stored_items(
            termbase
        )
    assert resumed_count > 10


def test_partial_restore_reserves_glossary_name(valid_backup_path, target_store, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        inject_crash_at_write(patch, target_store, 5)
        with pytest.raises(SimulatedCrashError):
            restore_backup(create_workspace(target_store), valid_backup_path)
    with pytest.raises(InputError, match="restore"):
        create_glossary(target_store)

    other_termbase = create_glossary(SqliteStore(":memory:"))
    add_test_concept(other_termbase, "laser")
    assert not restore_backup(
        create_workspace(target_store), create_backup(other_termbase, tmp_path / "another").file
    ).resumed
    assert snapshot_concepts(GlossaryRegistry(target_store).open_termbase()) == snapshot_concepts(other_termbase)


def test_backup_and_restore_commands(cli, tmp_path):
    assert cli("backup").status == 2
    with closing(SqliteStore("termgate.db")) as store:
        create_populated_termbase(store, 3)
    first, second = (cli("backup", "--json").json for _ in range(2))
    assert (first["concepts"], first["file"] != second["file"]) == (3, True)
    assert "not a backup" in cli("backup", "termgate.db").err
    assert "not a termgate backup" in cli("restore", "termgate.db").err
    assert cli("restore", first["file"]).status == 2
    assert "need --replace" in cli("restore", first["file"], "--dry-run").out
    assert "would create" in cli("restore", first["file"], "--db", "new.db", "--dry-run").out
    assert not (tmp_path / "new.db").exists()
    result = cli("restore", first["file"], "--db", "new.db")
    assert "3 concepts" in result.out
    done, total = result.err.splitlines()[-1].removeprefix("Items restored: ").split(" of ")
    assert done == total
