"""The format requirements of each tool that consumes an export."""

import csv

import pytest
from lxml import etree
from translate.storage import tbx

from termgate.errors import InputError
from termgate.formats.glossaries.formulas import is_formula
from termgate.model import TermForm
from termgate.termbase.entries import GlossaryEntry
from tests.formats.glossaries.test_export import get_omitted_terms
from tests.formats.glossaries.test_round_trips import add_entries
from tests.glossary_factory import create_glossary


def build_imported_form(text, status="preferred", **fields):
    return TermForm(text, status, "imported", **fields)


def seed_glossary(desk, *entries, targets=("de",)):
    add_entries(create_glossary(desk.workspace.store, targets=list(targets)), list(entries))


def build_bilingual_entry(term, form, **fields):
    return GlossaryEntry([build_imported_form(term)], forms={"de": [build_imported_form(form)]}, **fields)


def read_csv_rows(desk, name, delimiter=","):
    return list(csv.reader(desk.read_file_text(name).splitlines(), delimiter=delimiter))


def test_tbx_export_parses_with_translate_toolkit(glossary_harness):
    seed_glossary(
        glossary_harness,
        build_bilingual_entry("scar", "Narbe"),
        GlossaryEntry([build_imported_form("invoice")], forms={"de": [build_imported_form("Faktura", "forbidden")]}),
    )
    glossary_harness.export_file("de.tbx")
    units = tbx.tbxfile.parsefile(str(glossary_harness.directory / "de.tbx")).units
    assert [(unit.source, unit.target or "") for unit in units] == [("scar", "Narbe"), ("invoice", "")]


@pytest.mark.parametrize(("format", "expected_values"), [("tbx2", ["properNoun"]), ("tbx3", [])])
def test_tbx_part_of_speech_follows_version_picklist(glossary_harness, second_harness, format, expected_values):
    seed_glossary(
        glossary_harness, GlossaryEntry([build_imported_form("Berlin", notes={"partOfSpeech": "properNoun"})])
    )
    glossary_harness.export_file("out.tbx", format=format)
    assert (
        etree.parse(glossary_harness.directory / "out.tbx").xpath("//*[@type='partOfSpeech']/text()") == expected_values
    )
    second_harness.import_content(glossary_harness.read_file_text("out.tbx"), "in.tbx")
    assert second_harness.concepts[0].terms[0].notes == {"partOfSpeech": "properNoun"}


def test_amazon_export_omits_case_sensitive_terms(glossary_harness):
    case_sensitive_entries = [
        build_bilingual_entry("Apple", "Apple", case_sensitive=True),
        build_bilingual_entry("皮膚", "Haut", case_sensitive=True),
    ]
    seed_glossary(glossary_harness, build_bilingual_entry("IT", "EDV"), build_bilingual_entry("mW", "Milliwatt"),
            build_bilingual_entry("MW", "Megawatt"), *case_sensitive_entries,
            build_bilingual_entry("Polish", "Polnisch"), build_bilingual_entry("polish", "Politur"),
            build_bilingual_entry("SPF 50", "LSF 50"))  # fmt: skip
    report = glossary_harness.export_file("out.csv", format="amazon")
    assert read_csv_rows(glossary_harness, "out.csv") == [["en", "de"], ["皮膚", "Haut"], ["SPF 50", "LSF 50"]]
    assert get_omitted_terms(report, "their case") == ["IT", "mW", "MW", "Apple"]
    assert get_omitted_terms(report, "conflict") == ["Polish (de: Polnisch / Politur)"]


def test_amazon_export_includes_unambiguous_acronyms(glossary_harness):
    seed_glossary(
        glossary_harness,
        *(build_bilingual_entry(term, f"{term}-de") for term in ("MRI", "WHO", "SaaS", "AIDS", "CO2", "MPa", "US")),
    )
    report = glossary_harness.export_file("out.csv", format="amazon")
    assert [row[0] for row in read_csv_rows(glossary_harness, "out.csv")[1:]] == ["MRI", "SaaS", "CO2"]
    assert get_omitted_terms(report, "their case") == ["WHO", "AIDS", "MPa", "US"]


def test_deepl_export_omits_unsupported_languages(glossary_harness):
    tags = ["de", "hi", "th", "fil", "sr"]
    seed_glossary(
        glossary_harness,
        GlossaryEntry([build_imported_form("skin")], forms={tag: [build_imported_form("x")] for tag in tags}),
        targets=tags,
    )
    report = glossary_harness.export_file("out.tsv", format="deepl")
    assert (len(report.files), get_omitted_terms(report, "no glossaries")) == (1, tags[1:])
    with pytest.raises(InputError, match="DeepL has no glossaries into hi"):
        glossary_harness.export_file("out.tsv", format="deepl", languages=["hi"])


@pytest.mark.parametrize("format", ["crowdin", "lokalise", "deepl", "google", "amazon"])
def test_csv_export_omits_formulas(glossary_harness, format):
    seed_glossary(
        glossary_harness,
        build_bilingual_entry("=1+1", "zwei"),
        build_bilingual_entry("sum", "@SUM(A1)"),
        build_bilingual_entry("-OH group", "-OH-Gruppe", definition="=2+2"),
    )
    report = glossary_harness.export_file("out.csv", format=format)
    exported_cells = {
        cell for row in read_csv_rows(glossary_harness, "out.csv", ";" if format == "lokalise" else ",") for cell in row
    }
    assert {"-OH group", "-OH-Gruppe"} <= exported_cells
    assert not exported_cells & {"=1+1", "zwei", "@SUM(A1)", "=2+2"}
    assert get_omitted_terms(report, "formula")[:2] == ["=1+1", "@SUM(A1)"]


def test_is_formula_detects_spreadsheet_formulas():
    assert all(map(is_formula, ["=A1", "＝1", "+1+1", "-2+3+cmd|' /C calc'!A0", '-HYPERLINK ("x")', "@SUM(1)"]))
    assert not any(map(is_formula, ["=", "-itis", "@reply", "+/-", "-5", "-CH2-CH3", "(+)-limonene", "a=b"]))


def build_entry_with_synonyms():
    terms = [
        build_imported_form("bruise"),
        build_imported_form("contusion", "admitted"),
        build_imported_form("shiner", "forbidden"),
    ]
    de = [
        build_imported_form("Bluterguss"),
        build_imported_form("Hämatom", "admitted"),
        build_imported_form("Fleck", "forbidden"),
        build_imported_form("Mal", "forbidden"),
    ]
    return GlossaryEntry(terms, forms={"de": de})


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_crowdin_round_trip_preserves_synonyms_and_forbidden_terms(glossary_harness, second_harness, name):
    seed_glossary(
        glossary_harness,
        build_entry_with_synonyms(),
        GlossaryEntry([build_imported_form("invoice")], forms={"de": [build_imported_form("Faktura", "forbidden")]}),
        build_bilingual_entry("scar", "Narbe"),
    )
    assert glossary_harness.export_file(name, format="crowdin").left_out == []
    second_harness.import_content((glossary_harness.directory / name).read_bytes(), name)
    assert [(c.terms, c.slots["de"].forms) for c in second_harness.concepts] == [
        (c.terms, c.slots["de"].forms) for c in glossary_harness.concepts
    ]


def test_lokalise_export_writes_row_per_synonym_and_forbidden_term(glossary_harness):
    seed_glossary(glossary_harness, build_entry_with_synonyms(), build_bilingual_entry("mark", "Mal"))
    report = glossary_harness.export_file("out.csv", format="lokalise")
    assert [(row[0], row[4], row[8]) for row in read_csv_rows(glossary_harness, "out.csv", ";")[1:]] == [
        ("bruise", "no", "Bluterguss"),
        ("contusion", "no", "Bluterguss"),
        ("mark", "no", "Mal"),
        ("shiner", "yes", ""),
        ("Fleck", "yes", ""),
    ]
    assert (get_omitted_terms(report, "right elsewhere"), get_omitted_terms(report, "target synonyms")) == (
        ["Mal"],
        ["bruise"],
    )
