import csv
from pathlib import Path

import openpyxl
import pytest

from termgate.errors import InputError
from termgate.formats.glossaries import engines


def get_omitted_terms(report, reason_substring):
    return [term for omission in report.left_out if reason_substring in omission.reason for term in omission.terms]


def get_file_names(report):
    return [Path(file).name for file in report.files]


def test_csv_export_escapes_formulas_and_omits_definitions(glossary_harness):
    glossary_harness.import_content("en,de,ja,definition\nzit,Pickel,,a spot\n=cmd(),+1+1,,\nSPF 50+,,SPF 50+,\n")
    report = glossary_harness.export_file("out.csv")
    assert glossary_harness.read_file_text("out.csv") == "en,de,ja\nzit,Pickel,\n'=cmd(),'+1+1,\nSPF 50+,,SPF 50+\n"
    assert get_omitted_terms(report, "definitions") == ["zit"]


def test_xlsx_export_writes_string_cells(glossary_harness):
    glossary_harness.import_content("en,de\n=cmd(),1/2\n")
    glossary_harness.export_file("out.xlsx")
    cells = openpyxl.load_workbook(glossary_harness.directory / "out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[:2]] == [("=cmd()", "s"), ("1/2", "s")]


def test_amazon_export_maps_codes_and_limits_targets_per_file(glossary_harness):
    tags = "zh-Hans,zh-Hant,pt-BR,pt-PT,nb,de,fr,it,ja,ko,ru,de-AT,zu"
    glossary_harness.import_content(f"en,{tags}\nskin{',x' * 13}\nlong,{'皮' * 67},{'皮' * 66}\n")
    report = glossary_harness.export_file("out.csv", format="amazon")
    assert get_file_names(report) == ["out.1.csv", "out.2.csv"]
    assert glossary_harness.read_file_text("out.1.csv").splitlines() == [
        "en,zh,zh-TW,pt,pt-PT,no,de,fr,it,ja,ko",
        "skin" + ",x" * 10,
        f"long,,{'皮' * 66}" + "," * 8,
    ]
    assert glossary_harness.read_file_text("out.2.csv") == "en,ru,de\nskin,x,x\n"
    assert (get_omitted_terms(report, "200 bytes"), get_omitted_terms(report, "does not translate")) == (
        ["long (zh-Hans)"],
        ["zu"],
    )


@pytest.mark.parametrize(
    ("format", "name"), [("amazon", "o.csv"), ("amazon", "o.tmx"), ("deepl", "o.tsv"), ("google", "o.csv")]
)
def test_oversized_export_is_split_losslessly(glossary_harness, second_harness, monkeypatch, format, name):
    monkeypatch.setattr(engines, "MAX_ENGINE_FILE_BYTES", 2_000)
    glossary_harness.import_content("en,ja\n" + "".join(f"term {n},用語{n}\n" for n in range(150)))
    files = [Path(file) for file in glossary_harness.export_file(name, format=format).files]
    assert len(files) > 1
    for file in files:
        assert file.stat().st_size <= 2_000
        second_harness.import_content(file.read_bytes(), file.name, targets=["ja"])
    assert second_harness.list_translations() == glossary_harness.list_translations()


def test_deepl_export_writes_complete_pairs_per_language(glossary_harness):
    glossary_harness.import_content(
        "en,de,ja,synonyms,dnt\nbruise,Bluterguss,,contusion|scar,\nscar,Narbe,傷跡,,\n=x,,,,yes\n"
    )
    report = glossary_harness.export_file("out.tsv", format="deepl")
    assert get_file_names(report) == ["out.de.tsv", "out.ja.tsv"]
    assert (
        glossary_harness.read_file_text("out.de.tsv")
        == "bruise\tBluterguss\ncontusion\tBluterguss\nscar\tNarbe\n=x\t=x\n"
    )
    assert glossary_harness.read_file_text("out.ja.tsv") == "scar\t傷跡\n=x\t=x\n"
    assert get_omitted_terms(report, "conflict") == ["scar (de: Bluterguss)"]


@pytest.mark.parametrize(
    ("format", "delimiter", "rows"),
    [
        ("google", ",", ["en|zh-TW", "peel|換膚"]),
        ("crowdin", ",", ["Term [en]|Term [zh-TW]|Concept Definition", "peel|換膚|acid"]),
        ("omegat", "\t", ["peel|換膚|acid"]),
        ("lokalise", ";", ["term|description|casesensitive|translatable|forbidden|tags|en|en_description|zh_TW|"
                           "zh_TW_description", "peel|acid|no|yes|no||peel||換膚|"]),
    ],
)  # fmt: skip
def test_export_layout_matches_target_format(glossary_harness, format, delimiter, rows):
    glossary_harness.import_content("en,zh-Hant,definition\npeel,換膚,acid\n")
    glossary_harness.export_file("out.txt", format=format)
    assert [
        "|".join(row)
        for row in csv.reader(glossary_harness.read_file_text("out.txt").splitlines(), delimiter=delimiter)
    ] == rows


@pytest.mark.parametrize(
    ("name", "options", "error_pattern"),
    [
        ("out.pdf", {}, "--format"),
        ("out.tsv", {"format": "omegat"}, "out.txt"),
        ("out.xlsx", {"format": "deepl"}, "not a workbook"),
        ("out.csv", {"languages": ["fr"]}, "no target language fr"),
        ("nowhere/out.csv", {}, "no directory"),
    ],
)
def test_invalid_export_options_raise_input_error(glossary_harness, name, options, error_pattern):
    glossary_harness.import_content("en,de\nscar,Narbe\n")
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.export_file(name, **options)


def test_failed_export_leaves_existing_files_unchanged(glossary_harness):
    glossary_harness.import_content("en,de,fr\nscar,Narbe,cicatrice\n")
    (glossary_harness.directory / "out.de.csv").write_text("earlier")
    (glossary_harness.directory / "out.fr.csv").mkdir()
    with pytest.raises(InputError, match=r"out\.fr\.csv"):
        glossary_harness.export_file("out.csv", format="deepl")
    assert glossary_harness.read_file_text("out.de.csv") == "earlier"
    assert not list(glossary_harness.directory.glob(".termgate-*"))


def test_cli_import_export_round_trip(cli, tmp_path):
    table = "English,de_DE\nscar,Narbe\n,Haut\n"
    dry_run_result = cli("import", "-", "--dry-run", input=table)
    assert "English -> en, de_DE -> de-DE" in dry_run_result.out
    assert "Line 2: added 'scar'" in dry_run_result.out
    assert list(tmp_path.iterdir()) == []
    assert "Line 3: skipped: no source term" in cli("import", "-", "--to", "de", input=table).out
    assert cli("import", "-", "--json", input=table).json["unchanged"] == 1
    assert cli("export", "out.csv", "--json").json["files"] == ["out.csv"]
    assert (tmp_path / "out.csv").read_text() == "en,de\nscar,Narbe\n"
    assert cli("import", "out.csv", "--origin", "override").status == 2
    assert cli("export", "termgate.db", "--format", "csv").status == 2
