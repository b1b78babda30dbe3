import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.languages import language_tags
from termgate.model import Concept, DecisionRecord, Slot, TermForm, get_origin_rank
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import GlossaryRegistry, views
from termgate.termbase.lookup import lookup_translations
from tests.glossary_factory import add_test_concept, create_glossary


@pytest.mark.parametrize(
    ("query", "tag"),
    [("de_DE", "de-DE"), ("ZH-tw", "zh-Hant"), ("zh", "zh-Hans"), ("German", "de"), ("Portuguese (Brazil)", "pt-BR")],
)
def test_language_names_normalize_to_canonical_tags(query, tag):
    assert language_tags.canonicalize_tag(query) == tag


def test_language_lookup_does_not_match_other_variants():
    tags = ["de", "pt-BR", "zh-Hans"]
    assert [language_tags.find_matching_tag(name, tags) for name in ("de-DE", "de-CH", "pt-PT", "zh-TW")] == [
        "de",
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("source", "stored_terms", "query", "expected"),
    [
        ("en", ["MW", "mW"], "mW", ["mW"]),
        ("en", ["MW", "mW"], "mw", ["MW", "mW"]),
        ("en", ["C", "C++", "C#"], "c++", ["C++"]),
        ("en", ["facelift"], "Face-lift", ["facelift"]),
        ("de", ["Straße"], "STRASSE", ["Straße"]),
        ("de", ["Maße"], "Masse", []),
        ("tr", ["kır"], "kir", []),
        ("tr", ["ışık"], "IŞIK", ["ışık"]),
        ("ja", ["レーザー"], "ﾚｰｻﾞｰ", ["レーザー"]),
        ("ko", ["지방 이식"], "지방이식", ["지방 이식"]),
    ],
)
def test_lookup_returns_closest_spelling(sqlite_store, source, stored_terms, query, expected):
    termbase = create_glossary(sqlite_store, source, ["fr"])
    for term in stored_terms:
        add_test_concept(termbase, term)
    assert [translation.term for translation in lookup_translations(termbase, [query], "fr")[query]] == expected


def test_get_with_lone_surrogate_returns_no_concept(sqlite_store):
    assert create_glossary(sqlite_store).get_concepts(["caf\udce9"]) == {}


def test_case_sensitive_lookup_rejects_different_case(sqlite_store):
    add_test_concept(termbase := create_glossary(sqlite_store), "mW", case_sensitive=True)
    assert [len(matches) for matches in lookup_translations(termbase, ["MW", "ｍＷ"], "de").values()] == [0, 1]
    add_test_concept(termbase, "Windows", case_sensitive=True)
    assert [
        len(matches) for matches in lookup_translations(termbase, ["windows", "WINDOWS", "Windows"], "de").values()
    ] == [0, 0, 1]


form_strategy = st.builds(
    TermForm,
    st.sampled_from(["eins", "zwei", "drei"]),
    st.sampled_from(["preferred", "admitted", "forbidden"]),
    st.sampled_from(["override", "imported", "vendor", "consensus", "scraped"]),
)


@given(st.lists(form_strategy, max_size=6))
def test_active_translations_respect_origin_precedence(stored_forms):
    result = get_active_translations(Concept("id", [TermForm("term")], slots={"de": Slot(forms=stored_forms)}), "de")
    forbidden_forms = [form for form in stored_forms if form.status == "forbidden"]
    for form in result.allowed_forms:
        assert not any(
            forbidden_form.text == form.text and get_origin_rank(forbidden_form.origin) <= get_origin_rank(form.origin)
            for forbidden_form in forbidden_forms
        )
    forbidden_texts = {forbidden_form.text for forbidden_form in forbidden_forms if forbidden_form.origin == "override"}
    if any((f.origin, f.status) == ("override", "preferred") and f.text not in forbidden_texts for f in stored_forms):
        assert result.preferred.origin == "override"
    assert not {form.text for form in result.allowed_forms} & {form.text for form in result.forbidden}


def test_conflicting_edit_is_retried_and_logged_once(store):
    termbase = create_glossary(store)
    key = add_test_concept(termbase, "scar").id

    def apply_concurrent_edit(concept):
        concept.category = "skin"
        return [DecisionRecord("theirs")]

    def apply_retried_edit(concept):
        if not concept.category:
            termbase.edit_concepts([key], apply_concurrent_edit)
        concept.case_sensitive = True
        return [DecisionRecord("ours")]

    concept = termbase.edit_concepts([key], apply_retried_edit)[key]
    assert (concept.category, concept.case_sensitive) == ("skin", True)
    assert [decision.action for decision in termbase.list_decisions(concept)] == ["theirs", "ours"]


def test_cached_view_reflects_later_changes(store, monkeypatch):
    monkeypatch.setattr(views, "MIN_CHANGES_TO_SAVE", 1)
    termbase = create_glossary(store)
    deleted_concept, view = (
        add_test_concept(termbase, "scar", {"de": "Narbe"}),
        views.build_language_view(termbase, "de"),
    )
    view.load_rows()
    revision, remaining_concept = view.compute_revision(), add_test_concept(termbase, "mole")
    termbase.edit_concepts([deleted_concept.id], lambda concept: setattr(concept, "deleted", True))
    new_view = views.build_language_view(termbase, "de")
    assert list(new_view.load_rows()) == list(view.load_rows()) == [remaining_concept.id]
    assert new_view.compute_revision() == view.compute_revision() != revision


def test_shared_view_reads_blob_once_and_saves_after_five_percent_change(sqlite_store, monkeypatch):
    monkeypatch.setattr(views, "MIN_CHANGES_TO_SAVE", 1)
    termbase, events = create_glossary(sqlite_store), []
    for index in range(60):
        add_test_concept(termbase, f"term {index}")
    monkeypatch.setattr(sqlite_store, "read_blob", lambda name: events.append("read"))
    monkeypatch.setattr(sqlite_store, "write_blob", lambda name, data: events.append("write"))
    for index in range(4):
        events.append(len(views.build_language_view(termbase, "de").get_shared_instance().load_rows()))
        add_test_concept(termbase, f"later {index}")
    assert events == ["read", "write", 60, 61, 62, "write", 63]


def test_glossaries_in_one_store_are_isolated(sqlite_store):
    add_test_concept(create_glossary(sqlite_store, name="law"), "lease")
    assert lookup_translations(create_glossary(sqlite_store, name="skin"), ["lease"], "de") == {"lease": []}
    with pytest.raises(InputError, match="law, skin"):
        GlossaryRegistry(sqlite_store).open_termbase()


def test_non_store_file_is_rejected_and_unmodified(tmp_path):
    (text := tmp_path / "notes.txt").write_text("Not a database, but a note of some length. " * 5)
    connection = sqlite3.connect(tmp_path / "other.db")
    connection.execute("CREATE TABLE theirs (x)")
    for path in (text, tmp_path / "other.db"):
        original_bytes = path.read_bytes()
        with pytest.raises(InputError, match="termgate store"):
            SqliteStore(path)
        assert path.read_bytes() == original_bytes
    connection.close()
