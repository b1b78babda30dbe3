"""Counts agree with `check`, are kept for each file, and follow their term."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.learning.bulk_approval import approve_existing_translations
from termgate.learning.learning_service import learn_from_files
from termgate.matching import Matcher, TranslationSegment, check_segments
from termgate.settings import Settings
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import resolve_concept
from termgate.workspace import Workspace
from tests.glossary_factory import add_test_concept, create_glossary
from tests.learning.sample_projects import FRENCH, write_po_file

VERBS = {"Open": "öffnen", "Copy": "kopieren", "Delete": "löschen", "Move": "verschieben", "Share": "teilen"}
NOUNS = {
    "page": ["Seite", "Blatt", "Startseite"],
    "home page": ["Startseite", "Homepage", "erste Seite"],
    "site": ["Website", "Webseite", "Auftritt"],
}
CHOICES = st.lists(st.sampled_from([0, 0, 0, 0, 0, 1, 2]), min_size=len(VERBS), max_size=len(VERBS))


@settings(max_examples=25)
@given(st.tuples(*[CHOICES] * len(NOUNS)))
def test_check_reports_exactly_the_strings_that_learn_lists(tmp_path_factory, choices):
    strings = {source: target.capitalize() for source, target in VERBS.items()}
    for (term, translations), indexes in zip(NOUNS.items(), choices, strict=True):
        strings[term.capitalize()] = translations[0]
        for (verb, target_verb), index in zip(VERBS.items(), indexes, strict=True):
            strings[f"{verb} {term}"] = f"{translations[index]} {target_verb}"
    workspace = Workspace(":memory:", settings=Settings())
    termbase = create_glossary(workspace.store, targets=["de"])
    for term in NOUNS:
        add_test_concept(termbase, term)
    report = learn_from_files(workspace, [write_po_file(tmp_path_factory.mktemp("po") / "de.po", "de", strings)])
    approved = approve_existing_translations(termbase, actor="ana").approved
    segments = [TranslationSegment(source, target, source) for source, target in strings.items()]
    findings = check_segments(Matcher.load(termbase), segments).findings
    differing = {item.term: [example.source for example in item.strays] for item in report.inconsistencies}
    assert {(finding.term, finding.segment) for finding in findings} == {
        (slot.term, source) for slot in approved for source in differing.get(slot.term, ())
    }
    for slot in approved:
        assert slot.usage[0].total - slot.usage[0].strings == len(differing.get(slot.term, ()))


def write_strings(path, term, translation, count=5):
    pairs = {f"{verb} {term}": f"{translation} {target}" for verb, target in list(VERBS.items())[: count - 1]}
    return write_po_file(path, "de", pairs | {term.capitalize(): translation} | VERBS)


@pytest.fixture
def get_usage(sqlite_store):
    def get_slot_usage(term, language="de"):
        usage = resolve_concept(GlossaryRegistry(sqlite_store).open_termbase(), term).slots[language].usage
        return {form.text: (form.strings, form.total) for form in usage}

    return get_slot_usage


@pytest.fixture
def two_files(cli):
    write_strings("locale/app/de.po", "folder", "Ordner", 6), write_strings("locale/help/de.po", "folder", "Mappe", 3)
    cli("concept", "add", "folder", "--from", "en"), cli("learn", "locale")
    return {"Ordner": (6, 9), "Mappe": (3, 9)}


def test_learning_one_file_preserves_usage_of_others(cli, two_files, get_usage):
    cli("learn", "locale/help/de.po")
    assert get_usage("folder") == two_files
    cli("learn", write_strings("locale/help/de.po", "folder", "Ordner", 3))
    assert get_usage("folder") == {"Ordner": (9, 9)}


def test_unreadable_file_retains_its_usage(cli, two_files, get_usage):
    Path("locale/app/de.po").write_text('msgid "a\n')
    cli("learn", "locale")
    assert get_usage("folder") == two_files


def test_deleted_or_excluded_file_loses_its_usage(cli, two_files, get_usage):
    cli("learn", "locale", "--exclude", "help")
    assert get_usage("folder") == {"Ordner": (6, 6)}
    Path("locale/app/de.po").unlink()
    cli("learn", "locale")
    assert get_usage("folder") == {"Mappe": (3, 3)}


@pytest.mark.parametrize(
    "commands",
    [
        [("inbox", "accept", "directory", "--synonym-of", "folder")],
        [("inbox", "accept", "directory"), ("concept", "merge", "directory", "--into", "folder")],
        [("concept", "add", "directory"), ("concept", "merge", "directory", "--into", "folder")],
    ],
)
def test_usage_follows_term_into_concept(cli, get_usage, commands):
    write_strings("a/de.po", "folder", "Ordner", 6), write_strings("b/de.po", "directory", "Verzeichnis", 4)
    cli("learn", ".", "--propose", 20), cli("inbox", "accept", "folder")
    assert [cli(*command).status for command in commands] == [0] * len(commands)
    assert get_usage("folder") == {"Ordner": (6, 10), "Verzeichnis": (4, 10)}
    cli("learn", "a")
    assert get_usage("folder") == {"Ordner": (6, 10), "Verzeichnis": (4, 10)}


def get_waiting_reasons(cli):
    return {slot["term"]: slot["reason"] for slot in cli("approve", "--json").json["waiting"]}


def test_share_counts_strings_without_any_known_translation(cli):
    reworded = {f"Folder {number} is full.": f"Kein Platz mehr in {number}." for number in range(3)}
    write_strings("a/de.po", "folder", "Ordner"), write_po_file("b/de.po", "de", reworded)
    cli("concept", "add", "folder", "--from", "en"), cli("learn", ".")
    assert get_waiting_reasons(cli) == {"folder": "it is in only 5 of 8 strings"}


def test_inferred_citation_form_waits_and_is_shown_as_written(cli):
    strings = {f"{verb} the saved report": f"Den gespeicherten Bericht {target}" for verb, target in VERBS.items()}
    strings |= {f"{verb} the text": f"Den Text {target}" for verb, target in VERBS.items()}
    write_po_file("de.po", "de", strings)
    cli("concept", "add", "saved report", "--from", "en"), cli("learn", ".")
    output = cli("approve").out
    assert "saved report, de: gespeicherten Bericht 5 (no label or dictionary confirms" in output
    assert "“Den gespeicherten Bericht" in output


def test_approve_skips_homographs(cli):
    Path("terms.csv").write_text("term,definition\nfolder,a directory\nfolder,a machine that folds paper\n")
    cli("import", "terms.csv", "--from", "en"), cli("learn", write_strings("de.po", "folder", "Ordner"))
    assert get_waiting_reasons(cli) == {"folder": "another concept has the same term"}


def test_approve_skips_slot_with_pending_draft(cli):
    Path("terms.csv").write_text("en,de,status\nfolder,Mappe,draft\n")
    cli("import", "terms.csv"), cli("learn", write_strings("de.po", "folder", "Ordner"))
    assert get_waiting_reasons(cli) == {"folder": "an imported draft or conflict is pending"}


def test_approve_warns_of_translation_shared_by_two_concepts(cli):
    write_strings("a/de.po", "folder", "Ordner"), write_strings("b/de.po", "directory", "Ordner")
    cli("learn", ".", "--propose", 20), cli("inbox", "accept", "folder", "directory")
    assert "Warning: directory and folder share the de translation “Ordner”." in cli("approve").out


def test_stored_examples_contain_the_term(cli):
    padding = "and then some more words " * 20
    strings = FRENCH | {f"First {padding} open the draft.": f"D’abord {padding} ouvrir le projet."}
    write_po_file("fr.po", "fr", strings)
    cli("concept", "add", "draft", "--from", "en")
    [inconsistency] = json.loads(cli("learn", ".", "--json").out)["inconsistencies"]
    assert inconsistency["strays"][0]["source"].endswith("open the draft.")


def test_string_with_one_right_and_one_wrong_occurrence_is_listed(cli):
    strings = {f"{verb} the folder": f"Den Ordner {target}" for verb, target in VERBS.items()}
    strings |= {"Open the folder. Copy the folder.": "Öffne den Ordner. Kopiere den Folder.", "Folder": "Ordner"}
    write_po_file("de.po", "de", strings)
    cli("concept", "add", "folder", "--from", "en")
    [inconsistency] = cli("learn", ".", "--json").json["inconsistencies"]
    cli("approve")
    findings = cli("check", ".", "--json").json["findings"]
    assert [stray["line"] for stray in inconsistency["strays"]] == [finding["line"] for finding in findings] != []
