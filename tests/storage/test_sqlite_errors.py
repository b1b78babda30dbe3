"""SQLite file errors produce a one-line message and no data loss."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from termgate.storage import StoreError, StoreItem
from termgate.storage.sqlite import SqliteStore
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill

WRITE_COMMAND = ("override", "set", "scar", "--to", "de", "Wundmal")


@pytest.fixture
def database_path(tmp_path):
    with closing(SqliteStore(tmp_path / "termgate.db")) as store:
        add_test_concept(create_glossary(store, targets=["de"]), "scar", {"de": "Narbe"})
    return tmp_path / "termgate.db"


def is_one_line_error(result, expected_message):
    return (result.status, result.err.count("\n")) == (2, 1) and expected_message in result.err


def test_read_only_store_allows_reads_and_rejects_writes(database_path, cli, monkeypatch, tmp_path_factory):
    """Patch `os.access`, because file permissions do not apply to root."""
    output_directory, access = tmp_path_factory.mktemp("out"), os.access
    monkeypatch.setattr(
        os, "access", lambda name, mode: mode != os.W_OK if name == database_path.parent else access(name, mode)
    )
    monkeypatch.setattr("termgate.termbase.views.MIN_CHANGES_TO_SAVE", 1)
    (output_directory / "en.txt").write_text("A scar.")
    (output_directory / "de.txt").write_text("Eine Narbe.")
    original_bytes = database_path.read_bytes()
    for command in (
        ("lookup", "scar", "--to", "de"),
        ("check", output_directory / "en.txt", output_directory / "de.txt", "--to", "de"),
        ("status",),
        ("export", output_directory / "terms.csv"),
        ("backup", output_directory / "terms.tgbackup"),
    ):
        assert (result := cli(*command)).status == 0, result.err
        assert list(database_path.parent.iterdir()) == [database_path]
    assert "Narbe" in (output_directory / "terms.csv").read_text()
    assert is_one_line_error(cli(*WRITE_COMMAND), "termgate.db is read-only")
    assert database_path.read_bytes() == original_bytes


def test_lock_timeout_fails_write_but_allows_read(database_path, cli, monkeypatch):
    monkeypatch.setattr("termgate.storage.sqlite.LOCK_TIMEOUT_SECONDS", 0.05)
    with closing(sqlite3.connect(database_path, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        assert is_one_line_error(cli(*WRITE_COMMAND), "locked by another program")
        assert "Narbe" in cli("lookup", "scar", "--to", "de").out
    assert cli(*WRITE_COMMAND).status == 0


@pytest.mark.parametrize("corruption", ["page", "record"])
def test_corrupt_store_reports_one_line_error(database_path, cli, corruption):
    data = database_path.read_bytes()
    start = data.index(b'"Narbe"') // 4096 * 4096
    database_path.write_bytes(
        data[:start] + b"\xff" * 4096 + data[start + 4096 :]
        if corruption == "page"
        else data.replace(b'"slots":', b"\0" * 8)
    )
    assert is_one_line_error(cli("lookup", "scar", "--to", "de"), "is damaged")


def test_disk_full_aborts_run_and_next_run_resumes(sqlite_store):
    termbase, providers = create_glossary(sqlite_store, targets=["de"]), ScriptedProviders()
    for index in range(100):
        add_test_concept(termbase, "term" + "".join(chr(97 + int(digit)) for digit in str(index)))
    providers.on_reply = lambda role, *_: (
        role == "generator_a" and sqlite_store._execute_sql("PRAGMA max_page_count = 1")
    )
    with pytest.raises(StoreError, match="the disk is full"):
        run_scripted_fill(termbase, providers)
    with pytest.raises(StoreError, match="the disk is full"):
        sqlite_store.put("any", [StoreItem("key", bytes(300_000))])
    sqlite_store._execute_sql("PRAGMA max_page_count = 100000")
    assert run_scripted_fill(termbase, ScriptedProviders()).total.accepted == 100
    assert not any(concept.leases for concept in termbase)


def test_missing_store_directory_reports_one_line_error(cli):
    Path("terms.csv").write_text("en,de\nscar,Narbe\n")
    assert is_one_line_error(cli("import", "terms.csv", "--from", "en", "--db", "absent/termgate.db"), "directory")
