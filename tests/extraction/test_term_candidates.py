"""The quality cut-off, parts of speech, abbreviations and drafted definitions of term candidates."""

from pathlib import Path

import pytest

from termgate.extraction.abbreviations import find_abbreviations
from termgate.extraction.statistical_extraction import extract_ui_terms
from termgate.languages.word_lists import get_function_words
from termgate.termbase import GlossaryRegistry
from tests.fakes import GENERATOR_A
from tests.fakes.model_behavior import FakeModelBehavior
from tests.learning.sample_projects import FRENCH, write_po_file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She has chronic heart failure (HF).", {"HF": "heart failure"}),
        ("Wear PPE (personal protective equipment).", {"PPE": "personal protective equipment"}),
        ("Take an electrocardiogram (ECG) first.", {"ECG": "electrocardiogram"}),
        ("Count the intensive care units (ICUs).", {"ICU": "intensive care units"}),
        ("Ask the Department of Health (DH).", {"DH": "Department of Health"}),
        ("Export the report (PDF).", {}),
        ("Both heart failure (HF) and high frequency (HF).", {}),
    ],
)
def test_find_abbreviations(text, expected):
    assert find_abbreviations([text], get_function_words("en")) == expected


def test_cut_off_excludes_general_words_and_records_part_of_speech():
    frames = ("Please unpublish the {}.", "You cannot unpublish this {}.", "Delete the following {} in March.")
    strings = [frame.format(noun) for frame in frames for noun in ("snippet", "item", "invoice", "option")]
    terms = {text: term.part_of_speech for text, term in extract_ui_terms(strings, "en").items() if term.is_strong}
    assert terms == {"snippet": "noun", "invoice": "noun", "unpublish": "verb"}


def test_spanish_term_can_contain_preposition():
    strings = ["Revise la bomba de calor.", "La bomba de calor falla.", "Apague la bomba de calor."]
    assert next(iter(extract_ui_terms(strings, "es"))) == "bomba de calor"


def test_accepted_term_has_abbreviation_and_part_of_speech(cli, sqlite_store):
    Path("notes.md").write_text("This is about heart failure (HF).\n\nThe HF is common.\n\nWe treat the HF.\n")
    cli("discover", "notes.md", "--from", "en"), cli("inbox", "accept", "--all")
    [concept] = GlossaryRegistry(sqlite_store).open_termbase()
    assert (concept.names, concept.get_note("partOfSpeech")) == (["heart failure", "HF"], "noun")


def test_learn_drafts_definitions_and_senses_wait_for_confirmation(cli, sqlite_store, fake_vendors):
    def define_terms(model, instructions, payload):
        senses = {"draft": ["An unpublished version.", "A current of air."]}
        terms = payload["terms"]
        return {"items": [{"definitions": senses.get(t["term"], t["sentences"][:1]), "id": t["id"]} for t in terms]}

    fake_vendors.behavior = FakeModelBehavior(chat=define_terms)
    Path("termgate.toml").write_text(f'[discover.model]\nprovider = "openai"\nmodel = "{GENERATOR_A}"\n')
    write_po_file("fr.po", "fr", FRENCH)
    cli("learn", "fr.po", "--no-model")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OPENAI_API_KEY")
        result = cli("learn", "fr.po")
        assert (result.status, "OPENAI_API_KEY" in result.out) == (0, True)
    assert fake_vendors.log == []
    cli("learn", "fr.po"), cli("learn", "fr.po")
    assert len(fake_vendors.log) == 1
    assert "Left 1 with several senses" in cli("inbox", "accept", "--all").out
    cli("inbox", "accept", "draft")
    definitions = [c.definition for c in GlossaryRegistry(sqlite_store).open_termbase() if c.term == "draft"]
    assert sorted(definitions) == ["A current of air.", "An unpublished version."]
    assert [slot["term"] for slot in cli("approve", "--json").json["waiting"]] == ["draft", "draft"]


def test_discover_splits_senses_once_and_leaves_them_for_confirmation(cli, sqlite_store, fake_vendors):
    senses = ["Release from hospital.", "Fluid that leaves a wound."]

    def answer_request(model, instructions, payload):
        if "terms" in payload:
            [query] = payload["terms"]
            assert (query["term"], len(query["sentences"])) == ("discharge", 2)
            return {"items": [{"definitions": senses, "id": query["id"]}]}
        items = []
        for number, text in payload["passages"].items():
            terms = {"discharge": senses["wound" in text], "nurse": "A person who cares for patients."}
            items.append({"terms": [{"term": t, "definition": d} for t, d in terms.items()], "id": int(number)})
        return {"items": items}

    fake_vendors.behavior = FakeModelBehavior(chat=answer_request)
    Path("termgate.toml").write_text(f'[discover.model]\nprovider = "openai"\nmodel = "{GENERATOR_A}"\n')
    Path("stay.md").write_text("A nurse plans your discharge from the ward.")
    Path("care.md").write_text("Show a nurse any discharge from the wound.")
    for _ in range(2):
        cli("discover", "stay.md", "care.md", "--from", "en")
    assert len(fake_vendors.log) == 2
    assert "Accepted: nurse" in cli("inbox", "accept", "--all").out
    cli("inbox", "accept", "discharge")
    concepts = GlossaryRegistry(sqlite_store).open_termbase()
    assert {concept.definition for concept in concepts if concept.term == "discharge"} == set(senses)


def test_import_takes_usage_of_candidates_and_can_be_undone(cli, sqlite_store):
    write_po_file("fr.po", "fr", FRENCH)
    cli("learn", "fr.po")
    usage = cli("inbox", "show", "draft", "--json").json["usage"]["fr"]
    Path("terms.csv").write_text("en,definition\ndraft,An unpublished version.\n")
    cli("import", "terms.csv")
    [concept] = GlossaryRegistry(sqlite_store).open_termbase()
    assert [(form.text, form.strings) for form in concept.slots["fr"].usage] == [("brouillon", usage[0]["strings"])]
    assert cli("import", "--undo").status == 0
    assert list(GlossaryRegistry(sqlite_store).open_termbase()) == []


def test_frequent_general_words_rank_below_a_rare_label():
    frames = ("According to the {}, it needs work.", "The following {} closes in March.", "Check the {} for errors.")
    strings = [frame.format(noun) for frame in frames for noun in ("list", "option", "file", "message")]
    strings += ["Focal point", "Drag to set the focal point."]
    terms = extract_ui_terms(strings, "en")
    assert next(iter(terms)) == "focal point"
    assert [text for text, term in terms.items() if term.is_strong] == ["focal point"]


def test_hyphenated_and_plural_spellings_form_one_candidate():
    strings = ["Write the commit graph.", "The commit-graph is stale.", "Merge all commit graphs."]
    assert [text for text in extract_ui_terms(strings, "en") if text.startswith("commit")] == ["commit graph"]


def test_ui_term_loses_title_case_and_plural():
    strings = ["Playback Rate", "Set the Playback Rate here.", "Podcasts", "Search the podcasts."]
    assert {"playback rate", "podcast"} <= set(extract_ui_terms(strings, "en"))
