from pathlib import Path

import pytest

from termgate.errors import ConflictError
from termgate.operations.removal import delete_glossary, remove_language
from termgate.pipeline.run_records import BatchRecord
from termgate.storage import iter_pages
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import lookup_translations
from termgate.termbase.termbase import COLLECTIONS
from termgate.termbase.views import build_language_view
from tests.glossary_factory import add_test_concept, create_glossary


def create_populated_termbase(store, **options):
    termbase = create_glossary(store, targets=("de", "se"), **options)
    add_test_concept(termbase, "scar", {"de": "Narbe", "se": "ärr"})
    add_test_concept(termbase, "skin", {"se": "hud"}, origin="consensus")
    return termbase


def test_remove_language_preserves_other_languages(store):
    termbase = create_populated_termbase(store)
    remove_language(termbase, "se", actor="ana")
    assert termbase.reload_glossary().languages == ["de"]
    assert {tag for concept in termbase for tag in concept.slots} == {"de"}
    assert lookup_translations(termbase, ["scar"], "de")["scar"][0].form == "Narbe"
    [scar] = termbase.find_candidates(["scar"])["scar"]
    assert (termbase.list_decisions(scar)[-1].forms, termbase.list_decisions(scar)[-1].who) == (["ärr"], "ana")


def test_delete_glossary_removes_only_its_data_and_cached_views(store, monkeypatch):
    monkeypatch.setattr("termgate.termbase.views.MIN_CHANGES_TO_SAVE", 1)
    termbase, other_termbase = (
        create_populated_termbase(store, name="one"),
        create_populated_termbase(store, name="one.two"),
    )
    cached_view = build_language_view(termbase, "de")
    assert len(cached_view.load_rows()) == 2
    delete_glossary(termbase)
    assert GlossaryRegistry(store).list_names() == ["one.two"]
    assert not [page for name in COLLECTIONS for page in iter_pages(store, termbase.get_collection_name(name))]
    assert len(list(other_termbase)) == 2
    recreated_termbase = create_glossary(store, name="one", targets=["de"])
    termbase.reload_glossary()
    assert build_language_view(recreated_termbase, "de").load_rows() == cached_view.load_rows() == {}


def test_removal_raises_conflict_during_active_run(sqlite_store):
    termbase = create_populated_termbase(sqlite_store)
    termbase.get_table("batches", BatchRecord).put_many({"b": BatchRecord("b", "nightly", [], 0, expires=4e9)})
    with pytest.raises(ConflictError, match="nightly"):
        delete_glossary(termbase)
    with pytest.raises(ConflictError, match="nightly"):
        remove_language(termbase, "se", actor="ana")


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        (("language", "remove", "se"), "2 translations in Northern Sami, 1 of"),
        (("glossary", "delete", "default"), "3 translations"),
    ],
)
def test_removal_commands_report_impact_and_require_confirmation(cli, sqlite_store, command, expected_message):
    create_populated_termbase(sqlite_store)
    original_listing = cli("glossary", "list", "--json").json
    for options, answer, status in ((["--dry-run", "--yes"], "", 0), ([], "n\n", 0), ([], "", 2)):
        result = cli(*command, *options, input=answer)
        assert (result.status, expected_message in result.err, cli("glossary", "list", "--json").json) == (
            status,
            True,
            original_listing,
        )
    assert cli(*command, input="y\n").status == 0
    assert [entry["languages"] for entry in cli("glossary", "list", "--json").json] == [["de"]] * ("se" in command)


def test_language_declared_in_settings_cannot_be_removed(cli, sqlite_store):
    create_populated_termbase(sqlite_store)
    Path("termgate.toml").write_text('[glossary]\nlanguages = ["de", "se"]\n')
    result = cli("language", "remove", "se", "--yes")
    assert (result.status, "[glossary]" in result.err) == (2, True)
