from pathlib import Path
from unittest.mock import Mock

import pytest

from termgate.formats.tracked import document
from termgate.tracking.git_merge import merge_files
from tests.git_repository import commit_all, run_git
from tests.tracking.glossary_files import GLOSSARY_TEXT, get_translations


def merge_with_driver(cli, our_text, their_text):
    for name, text in {"base": GLOSSARY_TEXT, "ours": our_text, "theirs": their_text}.items():
        Path(name).write_text(text)
    return cli("merge-driver", "base", "ours", "theirs"), Path("ours").read_text()


@pytest.mark.parametrize(
    ("our_command", "their_command"),
    [
        ("concept add invoice", "concept add trash"),
        ("override set draft 下書き --to ja", "override set dual Doppel --to de"),
        ("override set draft 下書き --to ja", "concept delete dual"),
        ("concept delete draft", "override forbid dual Zwei --to de"),
    ],
)
def test_changes_to_different_terms_merge_without_the_driver(cli, tmp_path, our_command, their_command):
    cli("init", "--file", "glossary.yaml", "--to", "de,ja")
    Path(".gitignore").write_text("termgate.db*\n")
    for term in ("draft", "dual"):
        cli("concept", "add", term)
    commit_all(tmp_path)
    for branch, command in (("ours", our_command), ("theirs", their_command)):
        run_git(tmp_path, "switch", "-c", branch, "main")
        assert cli(*command.split()).status == 0
        commit_all(tmp_path)
    Path("termgate.db").unlink()  # Its tombstones would change the ids of new concepts.
    cli(*our_command.split())
    expected_text = Path("glossary.yaml").read_text()
    run_git(tmp_path, "restore", ".")
    run_git(tmp_path, "merge", "ours")
    assert (get_translations("window"), Path("glossary.yaml").read_text()) == ([], expected_text)


def test_driver_merges_adjacent_insertions_and_fields(cli):
    result, text = merge_with_driver(
        cli,
        GLOSSARY_TEXT.replace("Entwurf", "Skizze") + "\n  - term: tab\n",
        GLOSSARY_TEXT.replace("Entwurf", "Entwurf\n    ja: 下書き") + "\n  - term: table  # Not furniture\n",
    )
    expected_text = GLOSSARY_TEXT.replace("Entwurf", "Skizze\n    ja: 下書き")
    assert (result.status, text) == (0, expected_text + "\n  - term: tab\n\n  - term: table  # Not furniture\n")


def test_driver_leaves_markers_for_a_real_conflict(cli):
    result, text = merge_with_driver(cli, *(GLOSSARY_TEXT.replace("Entwurf", text) for text in ("Skizze", "Konzept")))
    assert (result.status, result.err) == (1, "Conflict: draft, de: Skizze in ours, Konzept in theirs\n")
    assert "<<<<<<< ours\n    de: Skizze\n=======\n    de: Konzept\n" in text


def test_driver_parses_only_entries_that_differ_from_the_store(cli, tracked_file, monkeypatch):
    cli("sync")
    monkeypatch.setattr(document, "parse_entry", parse_entry := Mock(wraps=document.parse_entry))
    result, text = merge_with_driver(cli, GLOSSARY_TEXT, their_text := GLOSSARY_TEXT.replace("Entwurf", "Skizze"))
    assert (result.status, text, parse_entry.call_count) == (0, their_text, 1)


def test_entry_in_language_that_other_side_removed_is_a_conflict(tmp_path):
    base = "source: en\nlanguages: [de, fr]\n\nconcepts:\n  - term: apple\n    de: Apfel\n\n"
    texts = {"base": base, "ours": base + "  - term: pear\n    fr: poire\n", "theirs": base.replace(", fr", "")}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    [conflict] = merge_files(*(tmp_path / name for name in texts))
    assert "'fr'" in conflict
