from unittest.mock import Mock

import pytest

from termgate import Client, InputError
from termgate.formats.tracked import document
from termgate.model import TermForm
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import resolve_concept
from tests.glossary_factory import add_test_concept, create_glossary
from tests.tracking.glossary_files import GLOSSARY_TEXT, get_translations, replace_in_file

STACK = ("--stack", "prod")


@pytest.fixture
def pushed_file(cli, tracked_file, stack_store):
    assert cli("push", *STACK).out.startswith("Concepts in stack prod: 2 added, 0 changed, 0 deleted.")
    return tracked_file


def set_on_stack(term, text):
    with Client(stack="prod") as client:
        client.override(term, "de", text)


def test_push_retains_stack_changes_and_pull_writes_them(cli, pushed_file, stack_store):
    termbase = GlossaryRegistry(stack_store).open_termbase()
    termbase.edit_concepts(
        [resolve_concept(termbase, "folder").id], lambda c: c.slots["ja"].forms.append(TermForm("フォルダ"))
    )
    cli("concept", "delete", "draft")
    cli("concept", "edit", "folder", "--definition", "A printed leaflet")
    assert cli("push", *STACK, "--dry-run", "--json").json["deleted"] == ["draft"]
    assert get_translations("draft", stack="prod") == ["Entwurf"]
    assert cli("push", *STACK).status == 0
    assert get_translations("draft", stack="prod") == []
    assert cli("pull", *STACK).status == 0
    assert "ja: {machine: フォルダ, stale: true" in pushed_file.read_text()
    text = pushed_file.read_text()
    assert (cli("pull", *STACK).status, cli("push", *STACK).status, pushed_file.read_text()) == (0, 0, text)


@pytest.mark.parametrize("command", ["push", "pull"])
@pytest.mark.parametrize(("side", "expected_text"), [("file", "Mappe"), ("stack", "Hefter")])
def test_conflict_writes_nothing_until_a_side_is_preferred(cli, pushed_file, command, side, expected_text):
    set_on_stack("folder", "Hefter")
    replace_in_file(pushed_file, "Ordner", "Mappe")
    result = cli(command, *STACK)
    assert (result.status, "folder, de: Mappe in the file, Hefter in the stack" in result.out) == (1, True)
    assert (get_translations("folder"), get_translations("folder", stack="prod")) == (["Mappe"], ["Hefter"])
    assert cli(command, *STACK, "--prefer", side).status == 0
    assert (cli("push", *STACK).status, cli("pull", *STACK).status) == (0, 0)
    assert get_translations("folder") == get_translations("folder", stack="prod") == [expected_text]


def test_unmerged_pull_does_not_let_a_push_revert_a_reviewer(cli, pushed_file):
    set_on_stack("folder", "Hefter")
    cli("pull", *STACK)
    pushed_file.write_text(GLOSSARY_TEXT)
    assert (cli("push", *STACK).status, get_translations("folder", stack="prod")) == (0, ["Hefter"])


def test_changes_after_a_pull_do_not_conflict(cli, pushed_file):
    set_on_stack("folder", "Hefter")
    set_on_stack("draft", "Skizze")
    cli("pull", *STACK)
    replace_in_file(pushed_file, "Hefter", "Ordner")
    set_on_stack("draft", "Rohfassung")
    assert cli("push", *STACK).status == 0
    assert [get_translations(term, stack="prod") for term in ("folder", "draft")] == [["Ordner"], ["Rohfassung"]]


def test_first_push_deletes_nothing_and_unifies_equal_terms(cli, tracked_file, stack_store):
    termbase = create_glossary(stack_store)
    add_test_concept(termbase, "tab", {"de": "Reiter"})
    add_test_concept(termbase, "draft", {"ja": "下書き"})
    assert (cli("push", *STACK).status, cli("pull", *STACK).status) == (0, 0)
    assert sorted(concept.term for concept in termbase) == ["draft", "folder", "tab"]
    assert (get_translations("draft"), get_translations("draft", "ja")) == (["Entwurf"], ["下書き"])


def test_removing_a_language_conflicts_with_a_new_decision_in_it(cli, pushed_file):
    cli("language", "remove", "ja", "--yes")
    cli("override", "set", "draft", "下書き", "--to", "ja", *STACK)
    assert cli("push", *STACK).status == 1
    assert cli("pull", *STACK, "--prefer", "stack").status == 0
    assert get_translations("draft", "ja") == ["下書き"]


def test_missing_file_is_not_pushed_and_is_recreated_by_pull(cli, pushed_file):
    pushed_file.unlink()
    assert (cli("push", *STACK).status, get_translations("draft", stack="prod")) == (2, ["Entwurf"])
    assert (cli("pull", *STACK).status, get_translations("draft")) == (0, ["Entwurf"])
    assert "Name the stack" in cli("push").err


def test_push_does_not_create_a_default_glossary_beside_a_named_one(tracked_file, stack_store):
    create_glossary(stack_store, name="shop")
    with Client(stack="prod") as client, pytest.raises(InputError, match="has the glossaries shop"):
        client.push()


def test_only_entries_changed_since_the_last_push_are_parsed(cli, pushed_file, monkeypatch):
    replace_in_file(pushed_file, "Ordner", "Mappe")
    monkeypatch.setattr(document, "parse_entry", parse_entry := Mock(wraps=document.parse_entry))
    assert (cli("push", *STACK, "--json").json["changed"], parse_entry.call_count) == (["folder"], 1)
