"""One store follows several versions of the tracked file, as it does across `git switch` and `git revert`."""

import re
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from termgate import Client
from termgate.model import ReviewQuestion
from tests.tracking.glossary_files import GLOSSARY_TEXT, SETTINGS_TEXT, get_translations, replace_in_file

INVOICE_CSV = "en,de\ninvoice,Rechnung\n"


@pytest.fixture
def import_csv(cli, tracked_file):
    def run_import(text, name="v.csv"):
        Path(name).write_text(text)
        result = cli("import", name, "--json")
        assert result.status == 0, result.err
        return result.json

    return run_import


@pytest.fixture
def check_out(cli, tracked_file):
    def replace_version(text):
        """Synchronize with the version `text`, and return the previous version."""
        previous_text = tracked_file.read_text()
        tracked_file.write_text(text)
        assert cli("lookup", "folder").status == 0
        assert tracked_file.read_text() == text
        return previous_text

    return replace_version


def load_concept(term):
    with Client() as client:
        return next(concept for concept in client.termbase if concept.term == term)


@pytest.mark.parametrize("language", ["de", "it"])
def test_returning_concept_keeps_its_untracked_fields(cli, import_csv, check_out, language):
    def set_untracked_fields(concept):
        concept.uses, concept.has_comments = 3, True
        concept.questions = [ReviewQuestion("q", language, "Which sense?", "ana", 1)]

    import_csv(f"en,{language}\ninvoice,Rechnung\n")
    import_csv(f"en,{language}\ninvoice,Faktura\n", "w.csv")
    with Client() as client:
        client.termbase.edit_concepts([load_concept("invoice").id], set_untracked_fields)
    expected = load_concept("invoice")
    check_out(check_out(GLOSSARY_TEXT))
    actual = load_concept("invoice")
    assert replace(actual, log="", reworded=0, slots={}) == replace(expected, log="", reworded=0, slots={})
    assert "Faktura" in cli("conflicts").out


@pytest.fixture
def run_git(cli, tracked_file):
    """Run Git commands in a repository whose branch `main` has the synchronized tracked file."""

    def run_commands(*commands):
        for command in commands:
            identity = ["-c", "user.name=x", "-c", "user.email=x@example.com"]
            subprocess.run(["git", *identity, *command.split()], check=True, capture_output=True)

    run_commands("init -b main", "add glossary.yaml", "commit -m initial")
    cli("sync")
    return run_commands


@pytest.mark.parametrize("settings", ["", 'sources = ["v.csv"]\n'])
@pytest.mark.parametrize("text", [INVOICE_CSV, "en,ja\ndraft,下書き\n", "en,it\ndraft,bozza\n"])
@pytest.mark.parametrize(
    "commands",
    [
        ["switch -c other", "commit -am import", "switch main"],
        ["switch -c other", "commit -am import", "switch main", "commit --allow-empty -m later"],
        ["restore glossary.yaml"],
        ["commit -am import", "reset --hard HEAD~"],
    ],
    ids=["switch", "switch and commit", "restore", "reset"],
)
def test_import_restores_what_the_branch_never_had(import_csv, run_git, tracked_file, settings, text, commands):
    Path("termgate.toml").write_text(SETTINGS_TEXT + settings)
    import_csv(text)
    expected_text = tracked_file.read_text()
    run_git(*commands)
    report = import_csv(text)
    assert (report["added"] + report["updated"], tracked_file.read_text()) == (1, expected_text)


def test_value_from_another_branch_is_a_conflict(cli, import_csv, run_git):
    run_git("switch -c other")
    cli("override", "set", "draft", "Skizze", "--to", "de")
    run_git("commit -am override", "switch main")
    assert len(import_csv("en,de\ndraft,Skizze\n")["conflicts"]) == 1


@pytest.mark.parametrize(
    ("before_edit", "after_edit"),
    [
        ([], []),
        ([], ["commit -am edit"]),
        (["commit -am import"], ["commit --amend -am edit"]),
        (["commit -am import", "switch -c other"], ["commit -am edit", "switch main", "merge other"]),
        (["switch -c other", "commit -am import", "switch main", "merge other"], []),
    ],
    ids=["uncommitted", "committed", "amended", "merged", "after a merge"],
)
def test_import_does_not_restore_manual_removals(import_csv, run_git, tracked_file, before_edit, after_edit):
    text = "en,de,ja\ninvoice,Rechnung,\nreceipt,Beleg,\ndraft,,下書き\n"
    import_csv(text)
    run_git(*before_edit)
    edited_text, count = re.subn(r"  - term: invoice\n(?:    .*\n)+\n?|    ja: .*\n", "", tracked_file.read_text())
    tracked_file.write_text(edited_text)
    run_git(*after_edit)
    report = import_csv(text, "w.csv")
    assert (count, report["skipped"], tracked_file.read_text()) == (2, 1, edited_text)


def test_import_does_not_restore_a_removal_without_git(import_csv, check_out):
    import_csv(INVOICE_CSV)
    check_out(GLOSSARY_TEXT)
    assert (import_csv(INVOICE_CSV)["skipped"], get_translations("invoice")) == (1, [])


def test_import_skips_a_concept_that_a_user_deleted(cli, import_csv, check_out, tracked_file):
    import_csv(INVOICE_CSV)
    branch_text = tracked_file.read_text()
    cli("concept", "delete", "invoice")
    check_out(check_out(branch_text))
    assert import_csv(INVOICE_CSV)["skipped"] == 1


def test_old_export_does_not_restore_a_removed_entry(cli, tracked_file):
    cli("export", "old.csv")
    replace_in_file(tracked_file, "  - term: draft\n    de: Entwurf\n", "")
    assert (cli("import", "old.csv").status, get_translations("draft")) == (0, [])


@pytest.mark.parametrize("text", [INVOICE_CSV, "en,ja\ndraft,下書き\n"])
def test_undo_is_refused_on_a_branch_without_the_import(cli, import_csv, check_out, tracked_file, text):
    import_csv(text)
    branch_text = check_out(GLOSSARY_TEXT)
    result = cli("import", "--undo")
    assert (result.status, "glossary.yaml has no changes from the import" in result.err) == (2, True)
    check_out(branch_text)
    assert cli("import", "--undo").status == 0
    assert tracked_file.read_text().split() == GLOSSARY_TEXT.split()


def test_import_is_undone_once_on_each_branch(cli, import_csv, check_out, tracked_file):
    import_id, branch_text = import_csv(INVOICE_CSV)["import_id"], tracked_file.read_text()
    for _ in range(2):
        check_out(branch_text)
        assert (cli("import", "--undo", import_id).status, get_translations("invoice")) == (0, [])
        assert "undone already" in cli("import", "--undo", import_id).err


def test_removing_a_concept_with_its_language_is_no_conflict(import_csv, check_out, caplog):
    import_csv("en,de,it\ninvoice,Rechnung,fattura\nfolder,Ordner,cartella\n")
    check_out(GLOSSARY_TEXT)
    assert (get_translations("invoice"), "Conflict" in caplog.text) == ([], False)
