"""End-to-end tests of `learn`, the inbox and `approve`."""

import csv
import json
import re
from pathlib import Path

import pytest

from termgate.errors import InputError
from termgate.learning import parallel_corpus
from termgate.learning.learning_service import learn_from_files
from termgate.settings import Settings
from termgate.termbase import GlossaryRegistry, term_candidates
from termgate.termbase import usage as stored
from termgate.termbase.lookup import lookup_translations, resolve_concept
from termgate.workspace import Workspace
from tests.glossary_factory import add_test_concept, create_glossary
from tests.learning.sample_projects import FRENCH, get_usage_counts, write_po_file
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill

GERMAN = {"Drafts": "Entwürfe", "Add a draft": "Entwurf hinzufügen", "Copy the draft": "Den Entwurf kopieren"}


@pytest.fixture
def french_project(cli):
    write_po_file("locale/fr/LC_MESSAGES/app.po", "fr", FRENCH)


@pytest.fixture
def populated_termbase(sqlite_store, french_project):
    termbase = create_glossary(sqlite_store, targets=["fr"])
    add_test_concept(termbase, "child page"), add_test_concept(termbase, "draft")
    return termbase


def get_stored_usage_counts(termbase, term, language="fr"):
    return {form.text: form.strings for form in resolve_concept(termbase, term).slots[language].usage}


def get_active_translation(termbase, term):
    return lookup_translations(termbase, [term], "fr")[term][0].form


def test_learn_example_needs_no_setup_and_writes_no_files(cli):
    result = cli("learn", "--example")
    assert "attachment, fr: pièce jointe 6, annexe 1\n    fr.po:98: “Export attachments”" in result.out
    assert get_usage_counts(cli("learn", "--example", "--json").json, "recovery key", "ru") == {
        "ключ восстановления": 6
    }
    assert list(Path().iterdir()) == []


def test_learn_approve_check_workflow_without_api_key(cli, french_project):
    assert "child page, fr: sous-page 6, page enfant 1" in cli("learn", ".").out
    assert "fr: sous-page 6, page enfant 1" in cli("inbox", "show", "child page").out
    cli("inbox", "accept", "child page", "draft")
    assert cli("lookup", "draft", "--to", "fr", "--json").out.count("brouillon") == 0
    assert "Would approve 2" in cli("approve", "--dry-run").out
    assert [slot["term"] for slot in cli("approve", "--json").json["approved"]] == ["child page", "draft"]
    cli("export", "glossary.csv")
    assert "sous-page" in Path("glossary.csv").read_text(encoding="utf-8")
    check_result = cli("check", "locale", "--json")
    assert [finding["target"] for finding in check_result.json["findings"]] == ["Copier cette page enfant"]


def test_report_includes_file_and_key_of_each_inconsistency(cli, populated_termbase):
    keys = {f"text{number}": pair for number, pair in enumerate(FRENCH.items())}
    for side, name in enumerate(["en.json", "fr.json"]):
        Path("i18n").mkdir(exist_ok=True)
        Path("i18n", name).write_text(json.dumps({key: pair[side] for key, pair in keys.items()}, indent=0))
    [inconsistency] = cli("learn", "i18n", "--json", "--output", "usage.csv").json["inconsistencies"]
    assert [(Path(s["file"]).name, s["key"], s["form"]) for s in inconsistency["strays"]] == [
        ("fr.json", "text6", "page enfant")
    ]
    assert " text6: “Copy this child page”" in cli("learn", "i18n").out
    with Path("usage.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[:3] == [
            ["id", "term", "language", "form", "strings", "total", "doubt", "written"],
            [inconsistency["id"], "child page", "fr", "sous-page", "6", "7", "", ""],
            [inconsistency["id"], "child page", "fr", "page enfant", "1", "7", "", ""],
        ]


def test_fill_uses_learned_usage(cli, populated_termbase):
    cli("learn", "locale")
    assert (
        get_active_translation(populated_termbase, "child page"),
        resolve_concept(populated_termbase, "child page").uses,
    ) == (None, 7)
    run_scripted_fill(populated_termbase, providers := ScriptedProviders(forms={"child page": "page enfant"}))
    assert get_active_translation(populated_termbase, "child page") == "sous-page"
    assert "generator_a" not in providers.questions_by_role


def test_relearning_replaces_evidence_and_preserves_decisions(store, tmp_path):
    termbase = create_glossary(store, targets=["fr", "de"])
    (
        add_test_concept(termbase, "child page", {"fr": "page fille"}, origin="override"),
        add_test_concept(termbase, "draft"),
    )
    workspace = Workspace(":memory:", settings=Settings())
    workspace.store = store
    learn_from_files(
        workspace, [write_po_file(tmp_path / "fr.po", "fr", FRENCH), write_po_file(tmp_path / "de.po", "de", GERMAN)]
    )
    before = list(termbase)
    learn_from_files(workspace, [tmp_path])
    assert list(termbase) == before

    changed = {s: re.sub("[Bb]rouillon", "projet", target) for s, target in FRENCH.items() if "child" not in s.lower()}
    learn_from_files(workspace, [write_po_file(tmp_path / "fr.po", "fr", changed)])
    assert (get_stored_usage_counts(termbase, "draft"), get_stored_usage_counts(termbase, "draft", "de")) == (
        {"projet": 5},
        {"Entwurf": 3},
    )
    page = resolve_concept(termbase, "child page")
    assert (
        get_stored_usage_counts(termbase, "child page"),
        page.uses,
        get_active_translation(termbase, "child page"),
    ) == ({}, 0, "page fille")
    assert stored.load_examples(termbase, [page.id])[page.id] == stored.UsageExamples()


def test_relearning_updates_proposals_and_preserves_dismissals(cli, french_project, sqlite_store):
    cli("learn", "locale")
    termbase = GlossaryRegistry(sqlite_store).open_termbase()
    cli("inbox", "dismiss", "page")
    write_po_file("locale/fr/LC_MESSAGES/app.po", "fr", {s: t for s, t in FRENCH.items() if "raft" not in s})
    terms = [term["term"] for term in cli("learn", "locale", "--json").json["terms"]]
    assert "child page" in terms
    assert not {"page", "draft"} & {*terms, *(item.term for item in term_candidates.list_candidates(termbase).items)}


def test_nonempty_glossary_gets_proposals_only_with_propose_option(cli, populated_termbase):
    assert not any(term["proposed"] for term in cli("learn", "locale", "--json").json["terms"])
    proposed = [t["term"] for t in cli("learn", "locale", "--propose", 5, "--json").json["terms"] if t["proposed"]]
    assert "page" in proposed
    assert "draft" not in proposed


def test_accepted_term_retains_usage_and_context_sentence(cli, french_project, sqlite_store):
    cli("learn", "locale")
    termbase = GlossaryRegistry(sqlite_store).open_termbase()
    term_candidates.propose_candidate(termbase, "slug", context="The slug is part of the address.", actor="an agent")
    cli("inbox", "accept", "child page", "slug")
    page, slug = resolve_concept(termbase, "child page"), resolve_concept(termbase, "slug")
    examples_by_id = stored.load_examples(termbase, [page.id, slug.id])
    assert (get_stored_usage_counts(termbase, "child page"), page.uses) == ({"sous-page": 6, "page enfant": 1}, 7)
    assert {example.form for example in examples_by_id[page.id].languages["fr"]} == {"sous-page", "page enfant"}
    assert examples_by_id[slug.id].sentences == ["The slug is part of the address."]
    cli("learn", "locale")
    assert stored.load_examples(termbase, [slug.id]) == {slug.id: examples_by_id[slug.id]}


def test_proposing_existing_or_dismissed_term_raises_input_error(populated_termbase):
    term_candidates.dismiss_candidates(
        populated_termbase, [term_candidates.propose_candidate(populated_termbase, "slug", actor="an agent").id]
    )
    for term, message in (("Draft", "in the glossary"), ("slug", "dismissed")):
        with pytest.raises(InputError, match=message):
            term_candidates.propose_candidate(populated_termbase, term, actor="an agent")


@pytest.mark.parametrize(
    ("setup_command", "expected"),
    [("override set draft --to fr ébauche", "ébauche"), ("override forbid draft --to fr brouillon", None)],
)
def test_approve_preserves_manual_overrides(cli, populated_termbase, setup_command, expected):
    assert cli(*setup_command.split()).status == 0
    cli("learn", "locale"), cli("approve")
    assert (
        get_active_translation(populated_termbase, "draft"),
        get_active_translation(populated_termbase, "child page"),
    ) == (expected, "sous-page")


def test_approve_skips_inconsistent_usage_and_judge_rejections(cli, populated_termbase):
    split = {"Add a child page": "Ajouter une page enfant", "Publish the child page": "Publier la page enfant"}
    cli("learn", write_po_file("fr.po", "fr", FRENCH | split))
    run_scripted_fill(
        populated_termbase,
        ScriptedProviders(rejected_texts=["brouillon"]),
        concepts=[resolve_concept(populated_termbase, "draft").id],
    )
    approval = cli("approve", "--json").json
    assert (approval["approved"], len(approval["waiting"])) == ([], 2)


def test_cross_language_evidence_distinguishes_sense_from_inconsistency(cli, sqlite_store):
    add_test_concept(create_glossary(sqlite_store, targets=["de", "fr", "es"]), "key")
    sources = ["Key", "Your key", "New key", "Old key", "Press a key", "Press any key", "My key"]
    for language, targets in {
        "de": "Schlüssel|Ihr Schlüssel|Neuer Schlüssel|Alter Schlüssel|Eine Taste drücken|Jede Taste drücken|Mein Code",
        "fr": "Clé|Votre clé|Nouvelle clé|Ancienne clé|Presser une touche|Presser toute touche|Ma clé",
        "es": "Clave|Su clave|Nueva clave|Antigua clave|Pulsar una tecla|Pulsar cualquier tecla|Mi clave",
    }.items():
        target_strings = targets.split("|")
        extra_strings = {
            "My": target_strings[6].split()[0],
            "Press": target_strings[4].split()[-1 if language == "de" else 0],
        }
        write_po_file(
            f"locale/{language}.po", language, dict(zip(sources, target_strings, strict=True)) | extra_strings
        )
    inconsistencies = cli("learn", "locale", "--json").json["inconsistencies"]
    assert [(inconsistency["language"], inconsistency["senses"]) for inconsistency in inconsistencies] == [
        ("de", ["Taste"]),
        ("es", ["tecla"]),
        ("fr", ["touche"]),
    ]
    assert "Code 1 (Taste may be another sense)\n    locale/de.po" in cli("learn", "locale").out
    assert inconsistencies[0]["strays"][0]["form"] == "Code"


def test_usage_counts_are_consistent_and_examples_have_no_markup(cli, populated_termbase):
    write_po_file(
        "locale/fr/LC_MESSAGES/app.po", "fr", {"<p>Keep the <b>d&raft</b>.</p>": "<p>Garder le brouillon.</p>"}
    )
    write_po_file("locale/fr/LC_MESSAGES/more.po", "fr", {"<p>Keep the <b>d&raft</b>.</p>": "Conserver le brouillon."})
    [term] = cli("learn", "locale", "--json").json["terms"]
    draft = resolve_concept(populated_termbase, "draft")
    assert (term["uses"], draft.uses, get_stored_usage_counts(populated_termbase, "draft")) == (2, 2, {"brouillon": 2})
    examples = stored.load_examples(populated_termbase, [draft.id])[draft.id]
    assert {*examples.sentences, *(example.source for example in examples.languages["fr"])} == {"Keep the draft."}


def test_declared_part_of_speech_selects_learned_occurrences(cli):
    Path("terms.csv").write_text("term,part of speech\nlock,verb\n")
    cli("import", "terms.csv", "--from", "en")
    strings = {"Lock the page": "Bloquear la página", "The page": "La página", "Lock it": "Bloquear"}
    write_po_file("es.po", "es", strings | {f"{word} lock": "Su candado" for word in ("Your", "Their", "Its")})
    assert get_usage_counts(cli("learn", "es.po", "--json").json, "lock", "es") == {"bloquear": 2}


def test_learn_reports_unpaired_file(cli, populated_termbase):
    Path("mobile").mkdir()
    Path("mobile/en.json").write_text('{"draft.add": "Add a draft"}', encoding="utf-8")
    Path("mobile/jp.json").write_text('{"draft.add": "下書きを追加"}', encoding="utf-8")
    assert re.search("Left out files whose names are no language.*jp.json", cli("learn", ".").out)


def test_proposal_drops_label_only_capitalization(cli):
    labels = ["Speaker name", "Speaker name:", "Speaker name...", "Sync it with Dropbox.", "Open it in Dropbox."]
    write_po_file("de.po", "de", dict.fromkeys(labels, "Text"))
    assert {term["term"] for term in cli("learn", "de.po", "--propose", 5, "--json").json["terms"]} >= {
        "speaker name",
        "Dropbox",
    }


def test_learn_reports_malformed_file_and_continues(cli, populated_termbase):
    Path("locale/fr/LC_MESSAGES/other.po").write_text('msgid "a"\nmsgstr "b"\n\nmsgid "c\n')
    result = cli("learn", "locale")
    assert (result.status, "other.po:4:" in result.err, get_stored_usage_counts(populated_termbase, "draft")) == (
        0,
        True,
        {"brouillon": 5},
    )


def test_target_languages_come_from_glossary_or_files(cli, french_project):
    write_po_file("locale/de/LC_MESSAGES/app.po", "de", GERMAN)
    write_po_file("mobile/de_DE.po", "de_DE", {"Publish the draft": "Den Entwurf veröffentlichen"})
    for tag in ("pt", "pt_BR", "en_GB"):
        write_po_file(f"locale/{tag}/LC_MESSAGES/app.po", tag, {"Drafts": "Rascunhos"})
    report = cli("learn", ".", "--dry-run", "--json").json
    assert (report["strings"], report["other_languages"]) == ({"fr": 16, "de": 4, "pt": 1, "pt-BR": 1}, ["en-GB"])
    assert not Path("termgate.db").exists()
    cli("learn", ".", "--to", "fr")
    assert "Left out de, de-DE, en-GB, pt, pt-BR." in cli("learn", ".").out
    assert cli("learn", ".", "--to", "de", "--json").json["strings"] == {"de": 4}


def test_source_language_is_detected_from_files(cli):
    units = "".join(
        f'<trans-unit id="{n}"><source>{source}</source><target>{target}</target></trans-unit>'
        for n, (target, source) in enumerate(FRENCH.items())
    )
    Path("app.xlf").write_text(
        f'<xliff version="1.2"><file source-language="fr" target-language="en"><body>{units}</body></file></xliff>',
        encoding="utf-8",
    )
    report = cli("learn", "app.xlf", "--json").json
    assert (report["source"], get_usage_counts(report, "brouillon", "en")) == ("fr", {"draft": 5})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name the translation files"),
        (["empty"], "empty: The directory holds no files"),
        (["locale", "--to", "ja"], "has no translations in ja. To learn fr, pass --to"),
        (["locale", "--output", "missing/usage.csv"], "--output takes a .csv file"),
        (["locale", "locale/fr"], "over 10 strings"),
    ],
)
def test_invalid_input_prints_one_line_error_and_creates_no_store(cli, french_project, monkeypatch, arguments, message):
    monkeypatch.setattr(parallel_corpus, "MAX_STRINGS", 10)
    Path("empty").mkdir()
    result = cli("learn", *arguments)
    assert (result.status, result.err.count("\n"), message in result.err) == (2, 1, True)
    assert not Path("termgate.db").exists()


def test_oversized_record_loses_examples_before_file_counts(populated_termbase, monkeypatch):
    monkeypatch.setattr(stored, "MAX_EXAMPLES_BYTES", 900)
    files = {"fr": {"fr.po": stored.FileUsage(3, {"form": 2})}}
    record = stored.UsageExamples([], {"fr": [stored.UsageExample("s" * 90, "t" * 90, "form")] * 4}, files)
    stored.update_examples(populated_termbase, ["id"], lambda *_: record)
    record = stored.load_examples(populated_termbase, ["id"])["id"]
    assert (len(record.languages["fr"]), record.files) == (2, files)
