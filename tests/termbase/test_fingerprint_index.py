"""The fingerprint index of a bulk write must return the same concepts as the claim index."""

import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from termgate.languages.normalization import make_index_key
from termgate.model import DecisionRecord, TermForm
from termgate.pipeline.stages.fingerprint_search import find_concepts_by_fingerprint
from termgate.termbase import fingerprint_index
from termgate.termbase.termbase import EVERY_LANGUAGE
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill

LETTERS = {
    "de": "aAäßSsœŒﬁ１1²½™",
    "tr": "iIıİşS",
    "el": "σςΣάᾳΐ",
    "ru": "еёЁй\u0301и",
    "ar": "اأآیيکكـ\u064e٣3",
    "ja": "かがカガｶﾞｰー注",
    "ko": "가각ㄱㅏ",
    "th": "กเแำ\u0e4d\u0e48า\u0e34",
    "vi": "hoóaáuyđ",
    "zh-Hans": "瞭了解乾干隆著着作髮发",
    "zh-Hant": "裏裡臺台着著爲為",
}


@given(st.sampled_from(sorted(LETTERS)).flatmap(lambda tag: st.tuples(st.just(tag), st.text(LETTERS[tag] + " -.'(\n"))))
@example(("th", "เเก"))
@example(("zh-Hans", "瞭解"))
def test_equal_index_keys_have_equal_fingerprints(case):
    language, text = case
    key = make_index_key(text, language)
    spellings = [key, text.upper(), text.replace(" ", "-"), unicodedata.normalize("NFD", text)]
    equivalent_spellings = [other for other in spellings if make_index_key(other, language) == key]
    assert (
        len(
            {
                *fingerprint_index.compute_fingerprints([text, *equivalent_spellings], language),
                *fingerprint_index.compute_fingerprints([text], language),
            }
        )
        == 1
    )


def test_fingerprint_depends_on_language_and_character_order():
    assert (
        len(
            {
                *fingerprint_index.compute_fingerprints(["Lager", "Regal", "注射"], "de"),
                *fingerprint_index.compute_fingerprints(["Lager"], "sv"),
            }
        )
        == 4
    )


@pytest.fixture
def forced_bulk_write(monkeypatch):
    monkeypatch.setattr(fingerprint_index, "BULK_WRITE_THRESHOLD", 1)


def test_fingerprints_exceeding_item_size_are_split_and_searchable(store, forced_bulk_write, monkeypatch):
    monkeypatch.setattr(fingerprint_index, "MAX_ITEM_BYTES", 200)
    termbase, ids = create_glossary(store), [f"{index:020}" for index in range(12)]

    def populate_concept(concept):
        concept.terms = [TermForm(concept.id)]
        concept.slots["de"].forms = [
            TermForm(f"Wort {concept.id}"),
            TermForm("Wort", "admitted"),
            TermForm("Unwort", "forbidden"),
        ]
        concept.slots["ja"].forms = [TermForm(f"ワード{concept.id}")]

    termbase.edit_in_batches(ids, populate_concept, create=True)
    stored_items = store.list_page(termbase.get_collection_name("holders"))
    assert len(stored_items) > 3
    assert max(len(item.data) for item in stored_items) <= 200
    expected = {(f"{word}{key}", tag): [key] for key in ids for word, tag in (("wort-", "de"), ("わーど", "ja"))}
    assert find_concepts_by_fingerprint(termbase, [*expected, ("Unwort", "de"), ("Wort", "ja")]) == expected
    assert sorted(find_concepts_by_fingerprint(termbase, [("WORT", "de")])["WORT", "de"]) == ids
    new_concept = add_test_concept(termbase, "word", {"ja": "語"})
    assert find_concepts_by_fingerprint(termbase, [("語", "ja")]) == {("語", "ja"): [new_concept.id]}


@pytest.mark.parametrize(("existing_translation", "expects_duplicate"), [("mieter", True), ("Miéter", False)])
def test_judge_request_includes_duplicate_but_not_fingerprint_collision(
    sqlite_store, forced_bulk_write, existing_translation, expects_duplicate
):
    termbase = create_glossary(sqlite_store, targets=["de"])
    existing_concept = add_test_concept(termbase, "lessee", {"de": existing_translation})
    add_test_concept(termbase, "lessor")
    run_scripted_fill(termbase, providers := ScriptedProviders(forms={"lessor": "Mieter"}))
    [question] = providers.questions_by_role["judge"]
    assert (question.holder and question.holder.id) == (existing_concept.id if expects_duplicate else None)


def test_all_language_decision_expands_to_languages_translated_at_write_time(store):
    termbase = create_glossary(store, targets=["de", "fr", "ja"])

    def populate_concept(concept):
        concept.terms = [TermForm("scar")]
        concept.slots["de"].forms, concept.slots["ja"].forms = (
            [TermForm("Narbe"), TermForm("Mal", "admitted")],
            [TermForm("傷")],
        )
        return [DecisionRecord("first"), DecisionRecord("import", EVERY_LANGUAGE), DecisionRecord("last", "de")]

    def replace_translations(concept):
        concept.slots["de"].forms, concept.slots["fr"].forms = [], [TermForm("cicatrice")]

    termbase.edit_in_batches(["a"], populate_concept, actor="ana", create=True)
    concept = termbase.edit_concepts(["a"], replace_translations)["a"]
    assert [(d.action, d.language, d.forms, d.who) for d in termbase.list_decisions(concept)] == [
        ("first", "", [], "ana"),
        ("import", "de", ["Narbe", "Mal"], "ana"),
        ("import", "ja", ["傷"], "ana"),
        ("last", "de", [], "ana"),
    ]
