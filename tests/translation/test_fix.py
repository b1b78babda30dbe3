import json
import subprocess
from pathlib import Path

import openpyxl
import polib
import pytest

from termgate import Client
from termgate.model import TermForm
from tests.formats.documents.document_builders import build_docx, build_word_paragraph
from tests.glossary_factory import add_test_concept


def write_po(entries, name="de.po"):
    body = "".join(f'\nmsgid "{source}"\nmsgstr "{target}"\n' for source, target in entries.items())
    Path(name).write_text('msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n' + body)


def read_po(name="de.po"):
    return [(entry.msgstr, entry.fuzzy) for entry in polib.pofile(name)]


def replace_term(segment, payload):
    return segment["draft"].replace("die Mappe", "den Ordner").replace("Mappen", "Ordner")


def test_diff_applies_as_a_patch_and_write_repeats_no_request(cli, set_model):
    payloads = set_model(replace_term)
    write_po({"Open the folder %s": "Öffne die Mappe %s", "Close the folder": "Schließe den Ordner"})
    original = Path("de.po").read_bytes()
    preview = cli("fix", "de.po")
    assert (preview.status, Path("de.po").read_bytes()) == (0, original)
    subprocess.run(["git", "apply"], input=preview.out.encode(), check=True)
    patched = Path("de.po").read_bytes()
    Path("de.po").write_bytes(original)
    assert (cli("fix", "de.po", "--write").status, Path("de.po").read_bytes(), len(payloads)) == (0, patched, 1)
    assert read_po() == [("Öffne den Ordner %s", True), ("Schließe den Ordner", False)]


@pytest.mark.parametrize(
    "answer",
    [
        "Öffne die Mappe 2 des Stamms <b>%s</b>",
        "Öffne das Ding 2 des Stamms <b>%s</b>",
        "Öffne den Ordner 2 des Dings <b>%s</b>",
        "Öffne den Ordner 3 des Stamms <b>%s</b>",
        "Öffne den Ordner 2 des Stamms <b>%d</b>",
        "Öffne den Ordner 2 des Stamms %s",
        "Open folder 2 of the strain <b>%s</b>",
    ],
    ids=["unchanged", "other-word", "new-finding", "number", "placeholder", "markup", "copy"],
)
def test_unverified_rewrite_is_discarded(cli, set_model, answer):
    payloads = set_model(lambda *_: answer)
    write_po({"Open folder 2 of the strain <b>%s</b>": "Öffne die Mappe 2 des Stamms <b>%s</b>"})
    original = Path("de.po").read_bytes()
    result = cli("fix", "de.po", "--write")
    assert (result.status, "not fixed" in result.err, len(payloads), Path("de.po").read_bytes()) == (
        1,
        True,
        3,
        original,
    )


def test_retry_names_the_defect(cli, set_model):
    set_model(lambda segment, _: "Öffne den Ordner" + " %s" * ("lost '%s'" in str(segment["problems"])))
    write_po({"Open the folder %s": "Öffne die Mappe %s"})
    assert cli("fix", "de.po", "--write", "--no-mark").status == 0
    assert read_po() == [("Öffne den Ordner %s", False)]


def test_model_may_answer_that_the_string_is_right(cli, set_model):
    set_model(lambda *_: ("Etwas anderes", "a leaflet"))
    write_po({"Print the folder": "Drucke die Mappe"})
    (fix,) = cli("fix", "de.po", "--write", "--mark", "--json").json["strings"]
    assert (fix["status"], fix["reason"], read_po()) == ("kept", '"folder": a leaflet', [("Drucke die Mappe", False)])


def test_filtered_term_is_neither_sent_nor_required(cli, set_model):
    payloads = set_model(replace_term)
    write_po({"Open the folder of the strain": "Öffne die Mappe der Sorte"})
    assert cli("fix", "de.po", "--write", "--strict", "--ignore-term", "strain").status == 0
    assert [term["term"] for term in payloads[0]["terms"].values()] == ["folder"]


def test_every_plural_form_is_fixed(cli, set_model):
    set_model(replace_term)
    write_po({})
    with Path("de.po").open("a") as file:
        file.write('\nmsgid "the folder"\nmsgid_plural "%d folders"\nmsgstr[0] "die Mappe"\nmsgstr[1] "%d Mappen"\n')
    cli("fix", "de.po", "--write")
    assert polib.pofile("de.po")[0].msgstr_plural == {0: "den Ordner", 1: "%d Ordner"}


def test_since_fixes_only_the_strings_of_a_changed_term(cli, set_model):
    set_model(lambda segment, _: segment["draft"].replace("den Stamm", "die Variante"))
    write_po({"Name the strain": "Benenne den Stamm", "Open the folder": "Öffne die Mappe"})
    cli("export", "before.tbx")
    with Client() as client:
        client.override("strain", "de", "Variante")
    assert cli("fix", "de.po", "--since", "before.tbx", "--write").status == 0
    assert read_po() == [("Benenne die Variante", True), ("Öffne die Mappe", False)]


def test_without_a_model_only_whole_labels_are_replaced(cli, termbase):
    write_po({"Folder:": "Mappe:", "Folders": "Mappen", "&Folder": "&Mappe", "Open the folder": "Öffne die Mappe"})
    result = cli("fix", "de.po", "--write")
    assert (result.status, "[models.translator]" in result.err) == (1, True)
    assert read_po() == [("Ordner:", True), ("Mappen", False), ("&Mappe", False), ("Öffne die Mappe", False)]
    cli("fix", "de.po", "--write", "--mark")
    assert [is_fuzzy for _, is_fuzzy in read_po()] == [True] * 4


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("Mappe", "Ordner"),
        ("Datei-Ablage …", "Ordner …"),
        *(
            (text, text)
            for text in ["Mappe (Strg+M)", "Mappe öffnen", "Mappe/Ablage", "📁 Mappe", "Mappe. Leer.", "PDFを開く"]
        ),
    ],
)
def test_without_a_model_text_beside_a_label_is_preserved(cli, termbase, target, expected):
    Path("en.json").write_text('{"b": "Folder"}')
    Path("de.json").write_text(json.dumps({"b": target}))
    result = cli("fix", "de.json", "--write", "--strict")
    assert (result.status, json.loads(Path("de.json").read_text())) == (int(target == expected), {"b": expected})


def write_lists(source_items, target_items):
    for language, heading, items in [("en", "Setup", source_items), ("de", "Einrichtung", target_items)]:
        (path := Path("docs", language, "a.md")).parent.mkdir(parents=True)
        path.write_text(f"# {heading}\n\n" + "".join(f"- {item}\n" for item in items))
    return path


@pytest.mark.parametrize("options", [[], ["--no-model"]])
def test_sorted_list_is_not_rewritten(cli, set_model, termbase, options):
    add_test_concept(termbase, "draft", {"de": [TermForm("Entwurf", origin="imported")]})
    set_model(lambda segment, _: {"Draft": "Entwurf", "Folder": "Ordner"}[segment["text"]])
    path = write_lists(["Draft", "Folder", "Network", "Printer"], ["Drucker", "Entwurf", "Netzwerk", "Ordner"])
    original = path.read_text()
    result = cli("fix", "docs", "--write", *options)
    assert (result.status, path.read_text()) == (1, original)


@pytest.mark.parametrize(
    ("sources", "targets", "answer", "reason"),
    [
        (
            ["Open the folder", "Open the network", "Close the window", "Start the printer"],
            ["Drucker starten", "Fenster schließen", "Netzwerk öffnen", "Ordner öffnen"],
            "Ordner starten",
            "already translated",
        ),
        (["Open the folder", "Shut the folder"], ["Mappe schließen", "Ordner öffnen"], "Ordner öffnen", "duplicates"),
        (["Open the folder"], ["Rechnung öffnen"], "Ordner öffnen", 'translation of "invoice"'),
        (["Folder", "Printer"], ["Drucker", "Verzeichnis"], "Ordner", "whole segment"),
    ],
)
def test_document_segment_is_not_rewritten_into_another_item(cli, set_model, sources, targets, answer, reason):
    set_model(lambda *_: answer)
    original = (path := write_lists(sources, targets)).read_text()
    (fix,) = cli("fix", "docs", "--write", "--strict", "--json").json["strings"]
    assert (fix["status"], path.read_text()) == ("unfixed", original)
    assert reason in fix["reason"]


def test_correctly_paired_document_segments_are_rewritten_only_with_a_model(cli, set_model):
    set_model(lambda segment, _: segment["draft"].replace("Mappe", "Ordner").replace("Ablage", "Ordner"))
    path = write_lists(["Folder", "Open folder", "Delete folder"], ["Mappe", "Ablage öffnen", "Ordner löschen"])
    original = path.read_text()
    assert (cli("fix", "docs", "--write", "--strict", "--no-model").status, path.read_text()) == (1, original)
    assert cli("fix", "docs", "--write", "--strict").status == 0
    assert path.read_text() == "# Einrichtung\n\n- Ordner\n- Ordner öffnen\n- Ordner löschen\n"


def test_file_edited_during_the_run_is_refused(cli, set_model):
    def edit_file_and_answer(segment, payload):
        write_po({"Open the folder": "Neu"})
        return replace_term(segment, payload)

    set_model(edit_file_and_answer)
    write_po({"Open the folder": "Öffne die Mappe"})
    result = cli("fix", "de.po", "--write")
    assert (result.status, "the file changed" in result.err, read_po()) == (1, True, [("Neu", False)])


def test_dry_run_and_exhausted_budget_change_nothing(cli, set_model):
    payloads = set_model(replace_term)
    write_po({"Open the folder": "Öffne die Mappe"})
    assert cli("fix", "de.po", "--write", "--dry-run", "--json").json["cost"] > 0
    result = cli("fix", "de.po", "--write", "--budget", "0")
    assert (result.status, "budget" in result.err, payloads, read_po()) == (1, True, [], [("Öffne die Mappe", False)])


@pytest.mark.parametrize(
    ("source_name", "source", "target_name", "target"),
    [
        (
            "a.en.md",
            "# Title\n\nNow open the **folder**. Wait.\n",
            "a.de.md",
            "# Titel\n\nÖffne nun {} **{}**. Warte.\n",
        ),
        ("a.en.html", "<p>Now open the <b>folder</b>.</p>", "a.de.html", "<p>&Ouml;ffne nun {} <b>{}</b>.</p>"),
        ("en.json", '{"a": {"b": "Open the folder"}}', "de.json", '{{"a": {{"b": "Öffne {} {}"}}}}'),
        ("en.yml", "en:\n  a: Open the folder\n", "de.yml", "de:\n  a: Öffne {} {}\n"),
        ("unused.txt", "", "strings.csv", "key,en,de\na,Open the folder,Öffne {} {}\n"),
    ],
)
def test_checked_files_are_edited_in_place(cli, set_model, source_name, source, target_name, target):
    set_model(replace_term)
    Path(source_name).write_text(source)
    Path(target_name).write_text(target.format("die", "Mappe"))
    result = cli("fix", target_name, "--write")
    assert (result.status, Path(target_name).read_text()) == (0, target.format("den", "Ordner")), result.err


def test_docx_suggestions_go_to_a_spreadsheet_as_text(cli, set_model):
    set_model(replace_term)
    Path("a.en.docx").write_bytes(build_docx(build_word_paragraph("=Open the folder.")))
    Path("a.de.docx").write_bytes(original := build_docx(build_word_paragraph("=Öffne die Mappe.")))
    result = cli("fix", "a.de.docx", "--write")
    assert (result.status, Path("a.de.docx").read_bytes()) == (1, original), result.err
    cell = openpyxl.load_workbook("termgate-suggestions.xlsx").active["F2"]
    assert (cell.value, cell.data_type) == ("=Öffne den Ordner.", "s")
    assert "exists" in cli("fix", "a.de.docx", "--write").err
