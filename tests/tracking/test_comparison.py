from pathlib import Path

import pytest

from tests.git_repository import commit_all


def list_changes(cli, *options):
    return [(c["kind"], c["term"], c["was"], c["text"]) for c in cli("changes", "--json", *options).json["changes"]]


@pytest.mark.parametrize(
    "old_text",
    [
        "en,de\ndraft,Entwurf\nfolder,Mappe\ntab,Reiter\n",
        "id,en,de\n1,draft,Entwurf\n2,folder,Mappe\n3,tab,Reiter\n",
        "en,de\ndraft,Entwurf\nfolder,Mappe\ntab,Reiter\ndraft,Entwurf\n",
    ],
)
def test_export_without_our_ids_is_matched_by_term(cli, tracked_file, old_text):
    Path("old.csv").write_text(old_text)
    assert list_changes(cli, "--since", "old.csv") == [
        ("changed", "folder", "", "Contains files"),
        ("removed", "tab", "", "tab"),
        ("changed", "folder", "Mappe", "Ordner"),
        ("removed", "tab", "", "Reiter"),
    ]


def test_committed_export_is_read_at_revision(cli, tmp_path):
    first_commit = commit_all(tmp_path)
    Path("terms.csv").write_text("en,de\nfolder,Mappe\n")
    commit_all(tmp_path)
    Path("terms.csv").write_text("en,de\nfolder,Ordner\n")
    assert list_changes(cli, "--terms", "terms.csv", "--since", "HEAD") == [("changed", "folder", "Mappe", "Ordner")]
    assert [kind for kind, *_ in list_changes(cli, "--terms", "terms.csv", "--since", first_commit)] == ["added"] * 2


@pytest.mark.parametrize("name", ["old.tbx", "old.json"])
def test_own_export_is_compared_through_the_history(cli, tracked_file, monkeypatch, name):
    cli("concept", "add", "tab", "--form", "de=Reiter")
    cli("export", name)
    Path(f"edited-{name}").write_text(Path(name).read_text() + "\n")
    cli("override", "set", "folder", "Mappe", "--to", "de")
    cli("concept", "edit", "folder", "--term", "directory")
    cli("concept", "delete", "draft")
    cli("concept", "add", "window", "--form", "de=Fenster")
    expected_changes = cli("changes", "--json", "--since", f"edited-{name}").json["changes"]
    monkeypatch.delattr("termgate.tracking.comparison.read_glossary")
    assert cli("changes", "--json", "--since", name).json["changes"] == expected_changes
    assert {change["term"] for change in expected_changes} == {"directory", "draft", "window"}


def test_partial_export_is_compared_by_its_content(cli, tracked_file):
    cli("export", "old.tbx", "--to", "ja")
    assert [text for *_, text in list_changes(cli, "--since", "old.tbx")] == ["Entwurf", "Ordner"]
