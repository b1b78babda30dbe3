"""`termgate check`: evidence from a whole project, selection, the judge and the baseline in Git."""

import json
from pathlib import Path

import pytest

from tests.fakes import FakeModelBehavior
from tests.fakes.vendors import JUDGE
from tests.git_repository import commit_all, run_git

TERMS = "en,de,fr,es,it\nfolder,Ordner,dossier,carpeta,\norder,Bestellung,commande,pedido,\npage,Seite,,,\n"


def write_files(**contents):
    """Write each dict as the catalog of that language, and each string to the file of that name."""
    Path("l").mkdir(exist_ok=True)
    for name, content in contents.items():
        is_catalog = isinstance(content, dict)
        path = Path(f"l/{name}.json" if is_catalog else name)
        path.write_text(json.dumps(content, indent=1) if is_catalog else content, encoding="utf-8")


@pytest.fixture
def run_check(cli):
    write_files(**{"terms.csv": TERMS})
    return lambda *options: cli("check", "l", "--terms", "terms.csv", *options)


def list_findings(result, *fields):
    return [tuple(finding[field] for field in fields) for finding in result.json["findings"]]


def test_most_languages_differing_makes_a_warning(run_check):
    write_files(en={"a": "Order"}, de={"a": "Reihenfolge"}, fr={"a": "Commande"}, es={"a": "Pedido"})
    assert list_findings(run_check("--json"), "severity", "found") == [("error", "Reihenfolge")]
    write_files(fr={"a": "Tri"}, es={"a": "Secuencia"})
    assert list_findings(run_check("--json"), "severity", "reason") == [("warning", "other_languages")] * 3
    assert (run_check().status, run_check("--strict").status) == (0, 1)


def test_phrase_that_never_has_the_translation_makes_a_warning(run_check):
    pairs = [
        (f"{verb} sort order", f"Reihenfolge {word}")
        for verb, word in (("Reset", "löschen"), ("Save", "sichern"), ("Pick", "wählen"))
    ]
    pairs += [(f"Order {number}", f"Bestellung {number}") for number in range(5)] + [("Order", "Auftrag")]
    write_files(**{tag: {f"k{n}": pair[side] for n, pair in enumerate(pairs)} for side, tag in enumerate(("en", "de"))})
    assert list_findings(run_check("--json"), "severity") == [("warning",)] * 3 + [("error",)]


def test_plural_forms_with_one_fault_give_one_finding(run_check):
    write_files(en={"n_one": "1 folder", "n_other": "2 folders"}, de={"n_one": "1 Mappe", "n_other": "2 Mappen"})
    assert list_findings(run_check("--json"), "segment", "plural_segments") == [("n_one", ["n_other"])]


def test_everything_unchecked_is_named(run_check):
    write_files(**{"terms.csv": TERMS + "folder,Verzeichnis,,,\n"})
    write_files(
        en={"a": "Page", "b": "My order", "c": "Folder"}, fr={"a": "Feuille", "b": "My order"}, it={"a": "Pagina"}
    )
    result, report = run_check(), run_check("--json").json
    assert (report["untranslated_terms"], report["languages_without_translations"]) == ({"fr": ["page"]}, ["it"])
    assert [(copy["path"], copy["segment"]) for copy in report["source_copies"]] == [("l/fr.json", "b")]
    assert ["folder" in text for text in report["dropped_terms"]] == [True, True]
    assert [text for text in ("folder", "there: page", "languages: it", "(l/fr.json)") if text not in result.err] == []
    assert run_check("--to", "fr,it").status == 2


def test_term_option_and_totals(run_check):
    write_files(en={"a": "Folder", "b": "Page", "c": "Page 2"}, de={"a": "Mappe", "b": "Blatt", "c": "Blatt 2"})
    assert "By term: page 2, folder 1." in run_check().err
    assert list_findings(run_check("--term", "Folder", "--json"), "segment") == [("a",)]
    assert run_check("--term", "fodler").status == 2


def test_since_reports_changed_sources_and_translations(run_check, tmp_path):
    write_files(en={"a": "Folder", "b": "Page", "c": "Sheet"}, de={"a": "Mappe", "b": "Seite", "c": "Blatt"})
    assert run_check("--since", "HEAD").status == 2
    commit_all(tmp_path)
    assert run_check("--since", "HEAD").status == 0
    write_files(
        en={"a": "Folder", "b": "Page", "c": "Page"}, de={"c": "Blatt", "b": "Bogen", "a": "Mappe"}, fr={"a": "Pli"}
    )
    result = run_check("--since", "HEAD", "--json")
    assert sorted(list_findings(result, "language", "segment")) == [("de", "b"), ("de", "c"), ("fr", "a")]
    assert (result.json["unchanged"], run_git(tmp_path, "diff", "--cached").stdout) == (1, "")


def test_bidirectional_override_is_escaped(run_check):
    write_files(en={"a": "Folder"}, de={"a": "\u202eMappe"})
    assert ["\\u202e" in run_check("--format", style).out for style in ("text", "github")] == [True, True]


def test_part_of_speech_from_concept_edit_is_used(cli):
    write_files(**{"terms.csv": TERMS}, en={"a": "Order the items"}, de={"a": "Elemente sortieren"})
    cli("import", "terms.csv")
    assert cli("check", "l").status == 1
    assert cli("concept", "edit", "order", "--part-of-speech", "noun", "--json").json["part_of_speech"] == "noun"
    assert list_findings(cli("check", "l", "--json"), "severity", "reason") == [("warning", "part_of_speech")]


def test_branches_that_change_different_terms_merge(run_check, tmp_path):
    options, german = ("--baseline", "known.json"), {"a": "Mappe", "b": "Auftrag", "c": "Seite"}
    write_files(en={"a": "Folder", "b": "Order", "c": "Page"}, de=german, fr={"a": "Dossier"})
    run_check(*options, "--update-baseline")
    base = commit_all(tmp_path)
    for branch, change, french in (("x", {"a": "Ordner", "c": "Blatt"}, "Dossier"), ("y", {"b": "Bestellung"}, "Pli")):
        run_git(tmp_path, "checkout", "-b", branch, base)
        write_files(de=german | change, fr={"a": french})
        run_check(*options, "--update-baseline")
        run_git(tmp_path, "checkout", "--", "l")
        commit_all(tmp_path)
    run_git(tmp_path, "merge", "x", "-m", "Merge")
    merged = Path("known.json").read_bytes()
    write_files(de={"a": "Ordner", "b": "Bestellung", "c": "Blatt"}, fr={"a": "Pli"})
    assert run_check(*options, "--json").json["known"] == 2
    run_check(*options, "--update-baseline")
    assert Path("known.json").read_bytes() == merged
    Path("known.json").write_bytes(b"{\n<<<<<<< HEAD\n")
    assert "known.json:2: the baseline has a Git conflict marker" in run_check(*options).err


def test_released_baseline_still_hides_its_findings(run_check):
    write_files(en={"a": "Folder"}, de={"a": "Mappe"})
    entry = {"path": "l/de.json", "language": "de", "key": "a", "term": "folder", "kind": "missing"}
    baseline = {"termgate_baseline": 1, "findings": [entry | {"fingerprint": "7092f0bab51763c4"}]}
    write_files(**{"known.json": json.dumps(baseline)})
    assert run_check("--baseline", "known.json").status == 0


def test_baseline_survives_edits_elsewhere_in_a_document(cli):
    def write_documents(heading, source_prefix="", target_prefix=""):
        source, target = "Open the folder 12.\n", "Öffnen Sie die Mappe 12.\n"
        write_files(
            **{"en.md": f"# {heading}\n\n{source_prefix}{source}", "de.md": f"# {heading}\n\n{target_prefix}{target}"}
        )

    command = ("check", "en.md", "de.md", "--to", "de", "--terms", "terms.csv", "--baseline", "known.json")
    write_files(**{"terms.csv": TERMS})
    write_documents("Setup 1")
    cli(*command, "--update-baseline")
    baseline = Path("known.json").read_bytes()
    write_documents("Setup 2", "Wait 30 minutes.\n\n", "Warten Sie 30 Minuten.\n\n")
    assert (cli(*command).status, cli(*command, "--json").json["known"]) == (0, 1)
    cli(*command, "--update-baseline")
    assert Path("known.json").read_bytes() == baseline


@pytest.fixture
def judge_questions(run_check, fake_vendors):
    """The questions that the judge receives. It dismisses a finding whose source is about sorting."""
    questions = []

    def answer_questions(model, instructions, payload):
        questions.extend(payload["findings"])
        verdicts = {True: "ok it means sequence", False: "fix another term"}
        return {"items": [f"{item['id']} {verdicts['Sort' in item['source']]}" for item in payload["findings"]]}

    fake_vendors.behavior = FakeModelBehavior(chat=answer_questions)
    terms = "en,de,definition\norder,Bestellung,A purchase\nbank,Ufer,A riverside\nbank,Bank,A lender\n"
    write_files(**{"terms.csv": terms, "termgate.toml": f'[models.judge]\nprovider = "anthropic"\nmodel = "{JUDGE}"\n'})
    write_files(
        en={"a": "Sort order", "b": "Order", "c": "Bank fee"},
        de={"a": "Sortierte Folge", "b": "Auftrag", "c": "Ufergebühr"},
    )
    return questions


def test_judge_verdicts_are_saved_and_reused_without_a_key(run_check, judge_questions, monkeypatch):
    options = ("--baseline", "known.json", "--json")
    judged = run_check("--judge", *options)
    assert list_findings(judged, "segment", "severity", "expected") == [
        ("b", "error", ["Bestellung"]),
        ("c", "error", ["Bank"]),
    ]
    assert {sense["definition"] for item in judge_questions for sense in item["senses"]} == {
        "A purchase",
        "A riverside",
        "A lender",
    }
    assert "it means sequence" in Path("known.json").read_text()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert (
        run_check(*options).json["findings"]
        == run_check("--judge", *options).json["findings"]
        == judged.json["findings"]
    )
    run_check(*options, "--update-baseline")
    report = run_check("--judge", *options).json
    assert (report["findings"], report["known"], report["dismissed"], len(judge_questions)) == ([], 2, 1, 3)


def test_judge_sends_nothing_in_a_dry_run_or_beyond_the_budget(run_check, judge_questions):
    assert "about 3 findings in 1 request" in run_check("--judge", "--dry-run").err
    result = run_check("--judge", "--budget", "0")
    assert (result.status, "budget of $0" in result.err, judge_questions) == (2, True, [])
    assert not Path("termgate-baseline.json").exists()


def test_guess_is_a_warning_if_the_language_leaves_the_term_out_elsewhere(run_check):
    source, target = "Compress the whole folder tonight please", "Bitte heute Nacht alles ganz stark verdichten"
    write_files(en={"a": source}, de={"a": target})
    assert list_findings(run_check("--json"), "severity") == [("error",)]
    write_files(en={"a": source, "b": "Rename folder"}, de={"a": target, "b": "Umbenennen"})
    assert list_findings(run_check("--json"), "severity") == [("warning",), ("warning",)]


def test_skipped_strings_are_named_by_key(run_check):
    write_files(en={"a": "Folder", "b": "Page", "c": "Order"}, de={"a": "Ordner", "c": " ", "old": "Alt"})
    assert {group["reason"]: group["keys"] for group in run_check("--json").json["skipped_keys"]} == {
        "untranslated": ["b", "c"],
        "with no source": ["old"],
    }
    assert "  [b], [c]\n" in run_check().err


@pytest.mark.parametrize(
    ("separator", "fingerprint"), [("\n", "f924a6ad26fe6d4b"), ("\nIt is\nempty.\n\n", "f8e828430c4981b0")]
)
def test_version_1_baseline_of_two_texts_stays_valid(cli, run_check, separator, fingerprint):
    source = f"Open the folder. Read the 3 notes.{separator}Print the page in 2025.\n"
    target = "Öffne die Mappe. Lies die 3 Notizen." + separator.replace("It is\nempty", "Sie ist leer")
    Path("a.txt").write_text(source)
    Path("b.txt").write_text(target + "Drucke 2025 das Blatt.\n")
    entry = {"path": "a.txt", "language": "de", "key": "1", "term": "folder", "kind": "missing"}
    Path("known.json").write_text(
        json.dumps({"termgate_baseline": 1, "findings": [entry | {"fingerprint": fingerprint}]})
    )
    arguments = ("check", "a.txt", "b.txt", "--to", "de", "--terms", "terms.csv", "--baseline", "known.json", "--json")
    result = cli(*arguments)
    assert (list_findings(result, "term"), result.json["known"]) == ([("page",)], 1)
    cli(*arguments, "--update-baseline")
    assert '"a.txt"' not in Path("known.json").read_text()


@pytest.mark.parametrize(
    ("german", "differing_count", "expected"),
    [
        ("Pumpe", 2, ("error", "replaced")),
        ("Pumpe", 3, ("warning", "other_languages")),
        ("Pressure", 3, ("error", "not_translated")),
        ("Pressure", 5, ("warning", "other_languages")),
        ("Unterdruck", 8, ("error", "near_miss")),
    ],
)
def test_other_languages_downgrade_by_kind_of_fault(run_check, german, differing_count, expected):
    tags = ["fr", "es", "it", "pt", "nl", "sv", "pl", "cs"]
    write_files(**{"terms.csv": f"en,de,{','.join(tags)}\npressure,Druck{',alfa' * len(tags)}\n"})
    others = {tag: {"a": "omega" if index < differing_count else "alfa"} for index, tag in enumerate(tags)}
    write_files(en={"a": "The pressure"}, de={"a": german}, **others)
    findings = list_findings(run_check("--json"), "language", "severity", "reason")
    assert [finding[1:] for finding in findings if finding[0] == "de"] == [expected]
