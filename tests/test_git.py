import shutil

import pytest

from termgate.errors import InputError
from termgate.git import read_file_at_revision, resolve_revision
from tests.git_repository import commit_all


def test_file_is_read_at_revision_after_its_directory_is_deleted(tmp_path):
    path = tmp_path / "locale files" / "größe.po"
    path.parent.mkdir()
    path.write_bytes(b"first\n\xff\n")
    commit_id = commit_all(tmp_path)
    shutil.rmtree(path.parent)
    commit_all(tmp_path)
    assert resolve_revision("HEAD~1", tmp_path) == commit_id
    assert read_file_at_revision(path, commit_id) == b"first\n\xff\n"
    assert read_file_at_revision(path, resolve_revision("main", tmp_path)) is None
    assert read_file_at_revision(path.parent, commit_id) is None


@pytest.mark.parametrize("revision", ["mian", "--all", "", "HEAD~9"])
def test_unknown_revision_is_rejected(tmp_path, revision):
    commit_all(tmp_path)
    with pytest.raises(InputError, match="is not a Git revision"):
        resolve_revision(revision, tmp_path)
