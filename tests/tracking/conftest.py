from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.tracking.glossary_files import GLOSSARY_TEXT, SETTINGS_TEXT


@pytest.fixture
def tracked_file(cli):
    """A fresh clone: settings and a glossary file, but no store."""
    Path("termgate.toml").write_text(SETTINGS_TEXT)
    (path := Path("glossary.yaml")).write_text(GLOSSARY_TEXT)
    return path


@pytest.fixture
def stack_store(request, monkeypatch, tmp_path_factory):
    """The store that `--stack` opens: DynamoDB on moto if the test is parametrized so, otherwise SQLite."""
    from termgate.settings import Settings
    from termgate.storage.sqlite import SqliteStore

    if getattr(request, "param", "sqlite") == "dynamodb":
        store = request.getfixturevalue("dynamodb_store")
    else:
        store = SqliteStore(tmp_path_factory.mktemp("stack") / "stack.db")
    with monkeypatch.context() as patch:
        patch.setattr(store, "close", lambda: None)
        patch.setattr("termgate.aws.StackDeployment", lambda name: SimpleNamespace(store=store, settings=Settings()))
        yield store
    store.close()
