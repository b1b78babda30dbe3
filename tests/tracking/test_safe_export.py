from pathlib import Path

import pytest

from tests.tracking.glossary_files import get_translations, replace_in_file

OTHER_CLONE = ("--db", "other.db")


@pytest.fixture(params=["glossary.tbx", "glossary.csv", "glossary.json"])
def export_path(request, cli):
    """An export that a second store has imported."""
    Path("terms.csv").write_text("en,de\ndraft,Entwurf\nfolder,Ordner\n")
    cli("import", "terms.csv")
    cli("export", request.param)
    cli("import", request.param, *OTHER_CLONE)
    return Path(request.param)


def test_own_unedited_export_is_replaced(cli, export_path):
    cli("override", "set", "folder", "Mappe", "--to", "de")
    cli("concept", "delete", "draft")
    assert (cli("export", export_path).status, "Mappe" in export_path.read_text()) == (0, True)


def test_edited_export_is_replaced_only_with_force(cli, export_path):
    replace_in_file(export_path, "Ordner", "Mappe")
    result = cli("export", export_path)
    assert (result.status, "'folder'" in result.err, "Mappe" in export_path.read_text()) == (2, True, True)
    assert (cli("export", export_path, "--force").status, "Mappe" in export_path.read_text()) == (0, False)


def test_addition_by_another_clone_must_be_imported_first(cli, export_path):
    cli("concept", "add", "tab", *OTHER_CLONE)
    assert cli("export", export_path, *OTHER_CLONE).status == 0
    cli("concept", "add", "window")
    assert "Import it first" in cli("export", export_path).err
    cli("import", export_path)
    assert (cli("export", export_path).status, get_translations("tab")) == (0, [None])


@pytest.mark.parametrize(("deleting_clone", "stale_clone"), [((), OTHER_CLONE), (OTHER_CLONE, ())])
def test_term_deleted_by_another_clone_is_not_restored(cli, export_path, deleting_clone, stale_clone):
    cli("concept", "delete", "draft", *deleting_clone)
    assert cli("export", export_path, *deleting_clone).status == 0
    assert "no longer lists 'draft'" in cli("export", export_path, *stale_clone).err


def test_unreadable_file_and_tracked_file_are_not_replaced(cli, tracked_file):
    Path("glossary.tbx").write_text("<<<<<<< HEAD\n")
    assert "cannot be compared" in cli("export", "glossary.tbx").err
    assert "is the tracked glossary file" in cli("export", tracked_file, "--format", "json", "--force").err
