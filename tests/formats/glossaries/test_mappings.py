"""PO, JSON and YAML glossaries, ambiguous headers, and read and write failures."""

import subprocess
import sys

import pytest

from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.formats.glossaries import read_glossary

EXPECTED_TRANSLATIONS = [("ledger", {"de": "Hauptbuch"}), ("no", {"de": "nein"})]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.json", '{"ledger":"Hauptbuch","no":"nein"}'),
        ("g.json", '{"ledger":{"de":"Hauptbuch","definition":"a book"},"no":{"de":["nein","nö"]}}'),
        ("g.json", '[{"en":"ledger","de":"Hauptbuch"},{"en":"no","de":"nein"}]'),
        ("g.json", '{"version":1,"terms":[{"source":"ledger","target":"Hauptbuch"},{"source":"no","target":"nein"}]}'),
        ("g.json", '{"de":{"ledger":"Hauptbuch","no":"nein"}}'),
        ("g.yaml", "# Accounting\nledger: Hauptbuch\nno: nein\n"),
        ("g.txt", "ledger: Hauptbuch\nno: nein\n"),
        ("g.txt", "glossary:\n  - term: ledger\n    translations:\n      de: Hauptbuch\n  - term: no\n    de: nein\n"),
        ("g.yml", "ledger:\n  de:\n    term: Hauptbuch\n    status: preferred\nno:\n  de: nein\n"),
        ("g.yml", "ledger:\n  de: Hauptbuch\n  forbidden:\n    de: [Buch]\n  case_sensitive: false\nno:\n  de: nein\n"),
        ("g.yml", "terms:\n- term: ledger\n  de: {preferred: Hauptbuch, avoid: Buch}\n- term: no\n  de: nein\n"),
        ("g.yml", "theLedger:\n  de: Hauptbuch\n  en: ledger\nrefusal:\n  de: nein\n  en: no\n"),
        ("g.json", '{"_comment":"Ours","ledger":"Hauptbuch","no":"nein"}'),
        ("g.json", '{"meta":{},"rules":[],"terms":{"ledger":"Hauptbuch","no":"nein"}}'),
        ("g.jsonc", '// Accounting\n{"ledger": "Hauptbuch", /* "a": "b", */ "no": "nein",}'),
        ("g.yml", "ledger: &base\n  de: Hauptbuch\n  category: Finance\nno:\n  <<: *base\n  de: nein\n"),
        ("g.txt", '# Terms\nmsgid "ledger"\nmsgstr "Hauptbuch"\n\nmsgid "no"\nmsgstr "nein"\n'),
    ],
)
def test_json_yaml_and_po_structures_are_parsed(glossary_harness, name, text):
    glossary_harness.import_content(text, name, targets=["de"])
    assert glossary_harness.list_translations() == EXPECTED_TRANSLATIONS


def test_po_import_reads_language_context_and_flags(glossary_harness):
    report = glossary_harness.import_content(
        'msgid ""\nmsgstr "Language: de\\nX-Source-Language: en\\n"\n\n#. a spot\nmsgid "mole"\nmsgstr "Mal"\n\n'
        'msgctxt "unit"\nmsgid "mole"\nmsgstr "Mol"\n\n#, fuzzy\nmsgid "skin"\nmsgstr "Fell"\n\n'
        '#, read-only\nmsgid "Botox"\nmsgstr ""\n\n'
        'msgid "pore"\nmsgid_plural "pores"\nmsgstr[0] "Pore"\nmsgstr[1] "Poren"\n',
        "g.po",
        source=None,
    )
    assert [(term, forms.get("de")) for term, forms in glossary_harness.list_translations()] == [
        ("mole", "Mal"),
        ("mole", "Mol"),
        ("skin", None),
        ("Botox", "Botox"),
        ("pore", "Pore"),
    ]
    assert ([c.definition for c in glossary_harness.concepts[:2]], report.drafts[0].line) == (["a spot", "unit"], 14)


@pytest.mark.parametrize(
    ("name", "text", "error_pattern"),
    [
        ("g.json", '{"page": {"delete": "Delete", "save": "Save"}}', "not a glossary"),
        ("g.json", '{"ledger": "Hauptbuch"\n"no"}', "line 2: This is not valid JSON"),
        ("g.json", '{"a": [' * 50_000, "nested over 50 deep"),
        ("g.yaml", "a: [b]\nc: *x\n", "line 2: .* alias"),
        ("g.yaml", "ledger: [Hauptbuch\n", "not valid YAML"),
        ("g.yaml", "just a line\n", "not a glossary"),
        ("g.po", 'msgid "ledger"\nmsgstr Hauptbuch\n', "line 2"),
        ("g.md", "# Glossary\n\n## scar\nA mark.\n", "is a document"),
        ("g.txt", "scar -> Narbe\nmole -> Mal\n", "has two values"),
        ("g.txt", '[\n ["scar", "Narbe"]\n]\n', "not a glossary"),
        ("g.json", '{"en": ["scar", "mole"], "de": ["Narbe", "Mal"]}', "not a glossary"),
        ("g.csv", "en,de\nsize,Größe\n".encode("cp850"), "--encoding"),
        ("g.toml", 'ledger = "Hauptbuch"\n', "keys and values"),
    ],
    ids=range(13),
)
def test_invalid_structured_file_raises_input_error(glossary_harness, name, text, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.import_content(text, name, targets=["de"])


def test_fill_requires_columns_option_for_mapping(tmp_path):
    (tmp_path / "g.yaml").write_text("mole: a spot\nscar: a mark\n")
    with pytest.raises(InputError, match="--columns term,definition"):
        read_glossary(tmp_path / "g.yaml", source="en", for_fill=True)
    assert (
        read_glossary(tmp_path / "g.yaml", source="en", for_fill=True, columns="term,definition").entries[1].definition
        == "a mark"
    )


@pytest.mark.parametrize(
    ("title", "tag"), [("SE", "sv"), ("BR", "pt-BR"), ("TW", "zh-Hant"), ("Spanish (MT)", "es"), ("Term [se]", "sv")]
)
def test_columns_option_resolves_ambiguous_header(glossary_harness, title, tag):
    with pytest.raises(InputError) as exception_info:
        glossary_harness.import_content(f"EN,{title}\nscar,x\n")
    assert f"--columns '{title}={tag}'" in str(exception_info.value)
    glossary_harness.import_content(f"EN,{title}\nscar,x\n", columns=f"{title}={tag}")
    assert glossary_harness.list_translations() == [("scar", {tag: "x"})]


@pytest.mark.parametrize(
    ("text", "columns", "table"),
    [
        ("Term [en],Term [de],Term [id]\nskin,Haut,kulit\n", None, [("skin", {"de": "Haut", "id": "kulit"})]),
        ("EN,SV,UK,AR\nskin,hud,шкіра,جلد\n", None, [("skin", {"sv": "hud", "uk": "шкіра", "ar": "جلد"})]),
        ("source\nscar\nbruise\n", None, [("source", {}), ("scar", {}), ("bruise", {})]),
        ("source,target\n'@reply','@Antwort'\n", "term,de", [("@reply", {"de": "@Antwort"})]),
        ("7,Narbe,scar\n", "-,de,en", [("scar", {"de": "Narbe"})]),
        ("EN,SE\nscar,x\n", "SE=se", [("scar", {"se": "x"})]),
        ("Begriff,Übersetzung\nscar,Narbe\n", "Begriff=term,Übersetzung=de", [("scar", {"de": "Narbe"})]),
        ("pain, chronic\nacne, cystic\n", "term", [("pain, chronic", {}), ("acne, cystic", {})]),
        (
            "source,de,fuzzy,flags\na,b,True,\nc,d,False,forbidden\ne,,,read-only\n",
            None,
            [("a", {}), ("c", {}), ("e", {"de": "e"})],
        ),
    ],
)
def test_table_layouts_are_parsed(glossary_harness, text, columns, table):
    glossary_harness.import_content(text, columns=columns)
    assert glossary_harness.list_translations() == table


@pytest.mark.parametrize(
    ("columns", "error_pattern"),
    [
        ("term,Germann", "no language"),
        ("XX=de", "lacks"),
        ("term,a=b", "not both"),
        ("definition,status", "holds the terms"),
    ],
)
def test_invalid_columns_option_raises_input_error(glossary_harness, columns, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.import_content("en,de\nscar,Narbe\n", columns=columns)


def test_headerless_third_column_is_parsed_as_definition(glossary_harness):
    glossary_harness.import_content("scar,Narbe\nskin,Haut\nmole,Mal\nbank,Ufer,of a river\n", targets=["de"])
    assert [concept.definition for concept in glossary_harness.concepts] == ["", "", "", "of a river"]


@pytest.mark.parametrize(
    ("term", "cell", "forms"),
    [
        ("bin", "corbeille / poubelle", ["corbeille", "poubelle"]),
        ("command", "Befehl|Kommando", ["Befehl", "Kommando"]),
        ("remove", "entfernen (oder löschen)", ["entfernen", "löschen"]),
        ("input/output", "Eingabe / Ausgabe", ["Eingabe / Ausgabe"]),
        ("water", "पानी / जल", ["पानी", "जल"]),
        ("speed", "km/h", ["km/h"]),
        ("order", "Ordnung (offen)", ["Ordnung (offen)"]),
        ("bank", "Ufer (of a river)", ["Ufer (of a river)"]),
    ],
)
def test_cell_alternatives_are_split(glossary_harness, term, cell, forms):
    glossary_harness.import_content(f"en,de\n{term},{cell}\n")
    assert [text for text, _ in glossary_harness.list_forms("de")] == forms


@pytest.mark.parametrize(
    ("tag", "encoding", "words"),
    [
        ("ru", "cp1251", "шрам кожа родинка да нет ёж Файл Вид"),
        ("ru", "koi8-r", "шрам кожа страница"),
        ("pl", "cp1250", "skóra błąd żółć"),
        ("fr", "cp1252", "été très où père"),
        ("ja", "cp932", "皮膚 傷 ファイル"),
        ("ko", "cp949", "피부 점"),
        ("el", "cp1253", "δέρμα ναι"),
    ],
)
def test_short_legacy_encoded_file_is_decoded_or_rejected(tmp_path, tag, encoding, words):
    outcomes = set()
    for word in words.split():
        (tmp_path / "g.csv").write_bytes(f"en,{tag}\nx,{word}\n".encode(encoding))
        try:
            outcomes.add(read_glossary(tmp_path / "g.csv", source="en").entries[0].forms[tag][0].text == word)
        except InputError as error:
            outcomes.add("--encoding" in str(error))
    assert outcomes == {True}


def test_row_limit_is_checked_before_parsing(glossary_harness):
    with pytest.raises(InputError, match="1,000,000 lines"):
        glossary_harness.import_content(b"en\n" + b"a\n" * 1_100_000)


@pytest.mark.skipif(sys.platform == "win32", reason="It limits the size of files.")
@pytest.mark.parametrize("row_count", [10, 5_000])
def test_xlsx_write_reports_disk_full_in_one_line(tmp_path, row_count):
    code = f"""
import resource, signal, sys, pathlib
from termgate.errors import InputError
from termgate.formats.glossaries.workbooks import write_xlsx
from termgate.files import write_atomically
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))
try:
    with write_atomically(pathlib.Path(sys.argv[1])) as draft:
        write_xlsx(draft, [["term"]] * {row_count})
except InputError as error:
    print(error)"""
    process = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "out.xlsx"], capture_output=True, text=True, check=True
    )
    assert (process.stdout.startswith("Cannot write"), process.stderr, list(tmp_path.iterdir())) == (True, "", [])


def test_killed_write_leaves_original_file_intact(tmp_path):
    (tmp_path / "out.csv").write_text("original")
    code = "import os, sys, pathlib; from termgate.files import write_atomically\n"
    code += "with write_atomically(pathlib.Path(sys.argv[1])) as draft: draft.write_text('half'); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "out.csv"], check=True)
    assert [(path.name, path.read_text()) for path in tmp_path.glob("[!.]*")] == [("out.csv", "original")]


def test_atomic_write_uses_existing_or_default_permissions(tmp_path):
    (tmp_path / "default").touch()
    (tmp_path / "private").touch(0o600)
    for name in ("new", "private"):
        with write_atomically(tmp_path / name) as temporary_path:
            temporary_path.write_text("text")
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"default": modes["default"], "new": modes["default"], "private": 0o600}


@pytest.mark.parametrize(
    "text", ["term: ledger\nde: Hauptbuch\n", "en: ledger\nde: Hauptbuch\n", "en: {a: ledger}\nde: {a: Hauptbuch}\n"]
)
def test_yaml_field_keys_are_not_imported_as_terms(glossary_harness, text):
    glossary_harness.import_content(text, "in.yaml", targets=["de"])
    assert (glossary_harness.list_translations(), len(glossary_harness.concepts[0].terms)) == (
        [("ledger", {"de": "Hauptbuch"})],
        1,
    )


@pytest.mark.parametrize("name", ["terms.js", "film.srt"])
def test_source_code_and_subtitle_files_are_rejected(glossary_harness, name):
    with pytest.raises(InputError, match="Save its terms"):
        glossary_harness.import_content("1\nledger\n", name)


def test_sibling_keys_are_imported_or_emit_warning(glossary_harness):
    report = glossary_harness.import_content(
        "doNotTranslate: [Botox]\nstyle: [formal]\nterms:\n- en: scar\n  de: Narbe\n", "g.yaml"
    )
    assert (glossary_harness.list_translations(), "'style'" in report.remarks[0]) == (
        [("scar", {"de": "Narbe"}), ("Botox", {"de": "Botox"})],
        True,
    )


def test_language_pair_rows_retain_status_column(glossary_harness):
    glossary_harness.import_content(
        "source,target,source language,target language,status\nscar,Narbe,en,de,\nskin,Pelle,en,de,draft\n"
    )
    assert glossary_harness.list_translations() == [("scar", {"de": "Narbe"}), ("skin", {})]


def test_columns_option_resolves_ambiguous_language_cell(glossary_harness):
    with pytest.raises(InputError, match="SE=sv"):
        glossary_harness.import_content(text := "term,language,translation\nscar,SE,ärr\n")
    glossary_harness.import_content(text, columns="SE=sv")
    assert glossary_harness.list_translations() == [("scar", {"sv": "ärr"})]


def test_untitled_tsv_cell_is_imported_as_note(glossary_harness):
    glossary_harness.import_content("en\tde\nscar\tNarbe\task Kim\n")
    assert (glossary_harness.list_translations(), glossary_harness.concepts[0].notes) == (
        [("scar", {"de": "Narbe"})],
        {"column 3": "ask Kim"},
    )


def test_json_array_value_is_parsed_as_term_and_synonyms(glossary_harness):
    glossary_harness.import_content('[{"en": ["bruise", "contusion"], "de": ["Bluterguss", "Hämatom"]}]', "g.json")
    assert (glossary_harness.concepts[0].names, list(dict(glossary_harness.list_forms("de")))) == (
        ["bruise", "contusion"],
        ["Bluterguss", "Hämatom"],
    )
