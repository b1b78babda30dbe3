import asyncio
import json
import os
from pathlib import Path

import mcp
import pytest
from werkzeug.test import Client as WsgiClient

from termgate import Client, InputError
from termgate.api import build_resolver
from termgate.api.server import create_wsgi_app
from termgate.editing import apply_term_correction
from termgate.example import CLINIC
from termgate.mcp.server import build_server
from termgate.review.tracked_file_hooks import install_tracked_file_hooks
from termgate.storage.sqlite import SqliteStore
from termgate.tracking import file_state
from tests.git_repository import commit_all, run_git
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.review_client import ReviewTestClient
from tests.tracking.glossary_files import GLOSSARY_TEXT, SETTINGS_TEXT, get_translations, replace_in_file


def test_fresh_clone_reproduces_the_glossary(cli):
    def export_concepts(name):
        assert cli("export", name).status == 0
        return sorted(json.loads(Path(name).read_text())["concepts"], key=lambda concept: concept["id"])

    cli("init", "--file", "glossary.yaml")
    Path("termgate.toml").write_text(SETTINGS_TEXT)
    assert cli("fill", CLINIC / "terms.csv", "--to", "de,ja", "--recording", CLINIC).status == 0
    cli("concept", "add", "mouse", "--definition", "A device", "--synonym", "pointer")
    cli("concept", "add", "mouse", "--definition", "An animal")
    cli("override", "forbid", "pointer", "Ratte", "--to", "de")
    expected_concepts, text = export_concepts("before.json"), Path("glossary.yaml").read_text()
    assert "{machine: " in text
    assert "{forbidden: Ratte}" in text
    Path("termgate.db").unlink()
    assert export_concepts("after.json") == expected_concepts
    assert Path("glossary.yaml").read_text() == text


def test_command_rewrites_only_the_changed_line(cli, tracked_file):
    assert cli("override", "set", "folder", "Mappe", "--to", "de").status == 0
    assert tracked_file.read_text() == GLOSSARY_TEXT.replace("Ordner", "Mappe")


def test_commands_work_in_a_subdirectory(cli, tracked_file, tmp_path, monkeypatch):
    commit_all(tmp_path)
    (tmp_path / "src").mkdir()
    monkeypatch.chdir("src")
    assert cli("override", "set", "folder", "Mappe", "--to", "de").status == 0
    assert ("Mappe" in (tmp_path / "glossary.yaml").read_text(), list(Path().iterdir())) == (True, [])


def test_file_edits_take_effect_exactly_and_retain_usage(cli, tracked_file):
    with Client() as client:
        [key] = [concept.id for concept in client.termbase if concept.term == "draft"]
        client.termbase.edit_concepts([key], lambda concept: setattr(concept, "uses", 5))
        tracked_file.write_text(text := "source: en\nlanguages: [fr]\nconcepts:\n- term: tab\n  fr: onglet\n")
        assert ([c.term for c in client.termbase], client.termbase.glossary.languages) == (["tab"], ["fr"])
        assert tracked_file.read_text() == text
        tracked_file.write_text(GLOSSARY_TEXT)
        assert {c.term: c.uses for c in client.termbase} == {"draft": 5, "folder": 0}
        assert client.lookup("draft", "de")[0].form == "Entwurf"
    assert tracked_file.read_text() == GLOSSARY_TEXT


def test_edit_that_preserves_size_and_modification_time_is_detected(tracked_file, monkeypatch):
    monkeypatch.setattr(file_state, "_TIMESTAMP_RESOLUTION_NS", 0)
    assert get_translations("folder") == ["Ordner"]
    stat = tracked_file.stat()
    replace_in_file(tracked_file, "Ordner", "Hefter")
    os.utime(tracked_file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert get_translations("folder") == ["Hefter"]


def test_unchanged_file_is_not_opened(tracked_file, monkeypatch):
    monkeypatch.setattr(file_state, "_TIMESTAMP_RESOLUTION_NS", 0)
    get_translations("folder")
    open_path = Path.open

    def open_other_path(path, *arguments, **options):
        assert path.name != "glossary.yaml"
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_other_path)
    assert get_translations("folder") == ["Ordner"]


def test_changes_on_both_sides_are_merged_and_a_conflict_is_queued(cli, tracked_file, caplog):
    with Client() as client:
        termbase = client.termbase
        apply_term_correction(termbase, "folder", "ja", "override", ["フォルダ"], actor="ana")
        apply_term_correction(termbase, "folder", "de", "forbid", ["Mappe"], actor="ana")
        apply_term_correction(termbase, "draft", "de", "override", ["Skizze"], actor="ana")
        tracked_file.write_text(GLOSSARY_TEXT.replace("Ordner", "Verzeichnis").replace("Entwurf", "Rohfassung"))
        [folder] = client.lookup("folder", "de")
    assert (folder.form, folder.forbidden, get_translations("folder", "ja")) == ("Verzeichnis", ["Mappe"], ["フォルダ"])
    assert get_translations("draft") == ["Rohfassung"]
    assert "Rohfassung in glossary.yaml, Skizze in the store" in caplog.text
    assert cli("conflicts", "--accept", "glossary.yaml").status == 0
    assert "Skizze" in tracked_file.read_text()


@pytest.mark.parametrize(
    "text", [None, "", " \n", "source: en\n", GLOSSARY_TEXT[:42], GLOSSARY_TEXT + "=======\n", GLOSSARY_TEXT + "  - x"]
)
def test_missing_empty_or_invalid_file_changes_nothing(cli, tracked_file, text):
    cli("status")
    tracked_file.unlink() if text is None else tracked_file.write_text(text)
    result = cli("override", "set", "folder", "Mappe", "--to", "de")
    assert (result.status, result.err.count("\n"), "glossary.yaml" in result.err) == (2, 1, True)
    assert (tracked_file.read_text() if tracked_file.exists() else None) == text
    tracked_file.write_text(GLOSSARY_TEXT)
    assert get_translations("folder") == ["Ordner"]


def test_missing_file_is_written_again_on_request(cli, tracked_file):
    cli("status")
    tracked_file.unlink()
    assert cli("sync", "--keep", "file").status == 2
    assert cli("sync", "--keep", "store").status == 0
    assert "de: Ordner" in tracked_file.read_text()


def test_deleting_every_concept_is_explicit_in_the_file(cli, tracked_file):
    cli("concept", "delete", "draft", "folder")
    assert tracked_file.read_text().endswith("concepts: []\n")
    text = tracked_file.read_text()
    tracked_file.write_text(GLOSSARY_TEXT)
    assert get_translations("draft") == ["Entwurf"]
    tracked_file.write_text(text)
    assert get_translations("draft") == []


@pytest.mark.parametrize(
    ("side", "expected_terms"),
    [("file", ["draft", "folder"]), ("store", ["tab"]), ("both", ["draft", "folder", "tab"])],
)
def test_store_with_unknown_base_needs_a_choice(cli, tracked_file, sqlite_store, side, expected_terms):
    termbase = create_glossary(sqlite_store)
    add_test_concept(termbase, "tab")
    assert "sync --keep" in cli("status").err
    assert cli("sync", "--keep", side).status == 0
    assert sorted(concept.term for concept in termbase) == expected_terms
    assert [
        term for term in ("draft", "folder", "tab") if f"term: {term}" in tracked_file.read_text()
    ] == expected_terms


def test_interrupted_update_does_not_leak_into_another_branch(tracked_file, monkeypatch):
    get_translations("folder")
    replace_in_file(tracked_file, "Ordner", "Mappe")
    with monkeypatch.context() as patch:
        patch.setattr(SqliteStore, "delete_blobs", lambda store, names: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            get_translations("folder")
    tracked_file.write_text(GLOSSARY_TEXT)
    assert (get_translations("folder"), tracked_file.read_text()) == (["Ordner"], GLOSSARY_TEXT)


def test_restore_and_language_removal_update_the_file(cli, tracked_file):
    cli("backup", "backup.tgb")
    assert cli("language", "remove", "de", "--yes").status == 0
    assert ("languages: [ja]" in tracked_file.read_text(), "de:" in tracked_file.read_text()) == (True, False)
    assert cli("restore", "backup.tgb", "--replace").status == 0
    assert "de: Entwurf" in tracked_file.read_text()
    assert cli("glossary", "delete", "default", "--yes").status == 2


def test_other_glossaries_and_exports_do_not_reach_the_file(cli, tracked_file):
    Path("other.csv").write_text("en,de\ntab,Reiter\n")
    assert cli("import", "other.csv", "--glossary", "other").status == 0
    assert "Reiter" in cli("match", "-", "--terms", "other.csv", "--to", "de", input="a tab").out
    assert "Ordner" in cli("match", "-", "--terms", "glossary.yaml", "--to", "de", input="a folder").out
    assert tracked_file.read_text() == GLOSSARY_TEXT


def test_client_reads_and_writes_the_file_on_each_call(tracked_file):
    with Client() as client:
        client.override("draft", "ja", "下書き")
        assert "ja: 下書き" in tracked_file.read_text()
        assert client.match("a folder", "de")[0].form == "Ordner"
        replace_in_file(tracked_file, "Ordner", "Mappe")
        assert client.match("a folder", "de")[0].form == "Mappe"
        replace_in_file(tracked_file, "Mappe", "a: b")
        with pytest.raises(InputError, match=r"glossary\.yaml:11:"):
            client.match("a folder", "de")


def test_api_and_mcp_servers_follow_the_file(tracked_file):
    async def look_up_with_mcp(server):
        async with mcp.Client(server) as session:
            return str((await session.call_tool("lookup_terms", {"terms": ["folder"]})).structured_content)

    with Client() as client:
        workspace = client.workspace
        server = build_server(workspace.open(), "agent", before_call=workspace.synchronize_file)
        app = WsgiClient(create_wsgi_app(build_resolver(workspace.store, max_age=0), workspace.synchronize_file))
        replace_in_file(tracked_file, "Ordner", "Mappe")
        assert "Mappe" in asyncio.run(look_up_with_mcp(server))
        replace_in_file(tracked_file, "Mappe", "Hefter")
        assert "Hefter" in app.get("/lookup?term=folder&to=de").text
        tracked_file.unlink()
        assert app.get("/lookup?term=folder&to=de").status_code == 503


def test_init_extends_existing_settings_and_tracks_the_stored_glossary(cli, sqlite_store, tmp_path):
    add_test_concept(create_glossary(sqlite_store, source="fr", name="shop"), "panier", {"de": "Warenkorb"})
    Path("termgate.toml").write_text(text := '# Ours\n[check]\nbaseline = "b.json"\n')
    commit_all(tmp_path)
    assert cli("init", "--file", "glossary.yaml", "--to", "ja").status == 0
    with Client() as client:
        settings = client.workspace.settings
    assert (settings.glossary.name, settings.glossary.source, "judge" in settings.models) == ("shop", "fr", True)
    assert Path("termgate.toml").read_text().startswith(text)
    assert "de: Warenkorb" in Path("glossary.yaml").read_text()
    assert "termgate merge-driver" in run_git(tmp_path, "config", "merge.termgate.driver").stdout
    assert cli("init").out == "termgate.toml is up to date.\n"
    assert cli("init", "--file", "glossary.txt").status == 2


def test_changes_since_git_revision(cli, tracked_file, tmp_path):
    commit_all(tmp_path)
    cli("override", "set", "folder", "Mappe", "--to", "de")
    replace_in_file(tracked_file, "  - term: draft\n    de: Entwurf\n", "")
    for options in ([], ["--terms", "glossary.yaml"]):
        changes = cli("changes", "--since", "main", "--json", *options).json["changes"]
        assert [(c["kind"], c["was"], c["text"]) for c in changes] == [
            ("removed", "", "draft"),
            ("removed", "", "Entwurf"),
            ("changed", "Ordner", "Mappe"),
        ]
    assert "not a Git revision" in cli("changes", "--since", "mian").err


def test_keeping_an_absent_store_does_not_empty_the_file(cli, tracked_file):
    assert (cli("sync", "--keep", "store").status, tracked_file.read_text()) == (0, GLOSSARY_TEXT)


def test_review_page_reads_and_writes_the_file(tracked_file):
    replace_in_file(tracked_file, "Entwurf", "{machine: Entwurf}")
    with Client() as client:
        review_client = ReviewTestClient(termbase := client.termbase)
        install_tracked_file_hooks(review_client.client.application, client.workspace, termbase)
        replace_in_file(tracked_file, "Entwurf", "Skizze")
        [row] = review_client.get_rows("/signoff")
        review_client.click_button(row, "Approve")
        assert tracked_file.read_text() == GLOSSARY_TEXT.replace("Entwurf", "Skizze")
        review_client.get_document(f"/history?id={client.lookup('draft', 'de')[0].concept}&language=de")
        tracked_file.write_text("=======\n")
        assert "glossary.yaml:1: unresolved merge conflict" in review_client.client.get("/").text
        tracked_file.write_text(GLOSSARY_TEXT)


def test_reverting_a_redefinition_restores_machine_translations(cli, tracked_file):
    replace_in_file(tracked_file, "Ordner", "{machine: Ordner}")
    text = tracked_file.read_text()
    cli("concept", "edit", "folder", "--definition", "A leaflet")
    assert "stale: true" in tracked_file.read_text()
    tracked_file.write_text(text)
    with Client() as client:
        [slot] = [concept.slots["de"] for concept in client.termbase if concept.term == "folder"]
    assert (slot.state, slot.forms[0].stale, tracked_file.read_text()) == ("accepted", False, text)
