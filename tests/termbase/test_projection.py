import pytest

from termgate.errors import InputError
from termgate.matching import Matcher, check_texts
from termgate.model import TermForm
from termgate.termbase import fingerprint_index
from termgate.termbase.lookup import lookup_translations
from termgate.termbase.projection import project_termbase
from termgate.termbase.views import MIN_CHANGES_TO_SAVE
from tests.glossary_factory import add_test_concept, create_glossary


@pytest.fixture(params=["claims", "fingerprints"])
def termbase(sqlite_store, request, monkeypatch):
    if request.param == "fingerprints":
        monkeypatch.setattr(fingerprint_index, "BULK_WRITE_THRESHOLD", 1)
    termbase = create_glossary(sqlite_store, targets=["de", "fr"])
    german_forms = [
        TermForm("Ordner", origin="imported"),
        TermForm("Verzeichnis", "admitted", "imported"),
        TermForm("Mappe", "forbidden", "imported"),
    ]
    add_test_concept(termbase, "folder", {"de": german_forms, "fr": "dossier"}, synonyms=["directory"])
    add_test_concept(termbase, "invoice", {"de": [TermForm("Rechnung")], "fr": "facture"})
    add_test_concept(termbase, "draft", {"fr": "brouillon"})
    add_test_concept(termbase, "Acme", do_not_translate=True)
    return termbase


def lookup_forms(termbase, term, language):
    return [(t.form, t.admitted, t.approved) for t in lookup_translations(termbase, [term], language)[term]]


@pytest.mark.parametrize(
    ("term", "language", "expected"),
    [
        ("ordner", "en", [("folder", ["directory"], True)]),
        ("Verzeichnis", "fr", [("dossier", [], True)]),
        ("Rechnung", "en", [("invoice", [], False)]),
        ("Rechnung", "fr", [("facture", [], False)]),
        ("Acme", "fr", [("Acme", [], True)]),
        ("Mappe", "en", []),
        ("folder", "en", []),
        ("draft", "fr", []),
    ],
)
def test_lookup_from_a_target_language(termbase, term, language, expected):
    assert lookup_forms(project_termbase(termbase, "de_DE"), term, language) == expected


def test_approved_only_omits_machine_translations_on_either_side(termbase):
    assert lookup_forms(project_termbase(termbase, approved_only=True), "invoice", "de") == [(None, [], False)]
    assert lookup_forms(project_termbase(termbase, "de", True), "Rechnung", "fr") == []
    assert lookup_forms(project_termbase(termbase, "fr", True), "facture", "en") == [("invoice", [], True)]


def test_check_from_a_target_language(termbase):
    matcher = Matcher.load(project_termbase(termbase, "de"), "en")
    report = check_texts(matcher, "Die Rechnungen sind im Ordner.", "The bills are in the directory.")
    assert [(finding.text, finding.expected) for finding in report.findings] == [("Rechnungen", ["invoice"])]


def test_cached_views_are_not_shared_between_projections(sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["de", "fr"])
    for number in range(MIN_CHANGES_TO_SAVE):
        add_test_concept(termbase, f"pump{number}", {"de": f"Pumpe{number}", "fr": f"pompe{number}"})
    assert Matcher.load(project_termbase(termbase, "de"), "fr").match("Pumpe7 pump8")[0].form == "pompe7"
    assert Matcher.load(termbase, "fr").match("Pumpe7 pump8")[0].form == "pompe8"


def test_projection_rejects_unknown_language_and_writes(termbase):
    with pytest.raises(InputError, match=r"no language it\. It has: en, de, fr"):
        project_termbase(termbase, "it")
    with pytest.raises(TypeError, match="read-only"):
        add_test_concept(project_termbase(termbase, "de"), "Pumpe")


def test_lookup_command_takes_from_and_approved_only(termbase, cli):
    assert cli("lookup", "Rechnung", "--from", "de", "--to", "en").out == "invoice\n"
    result = cli("lookup", "invoice", "--to", "de", "--approved-only")
    assert (result.status, "none is approved" in result.err) == (1, True)
