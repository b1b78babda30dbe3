"""Kinds of input that have broken other glossary tools."""

import pytest
from lxml import etree

from termgate.termbase.lookup import lookup_translations


def get_outcome_counts(report):
    return report.added, report.updated, report.unchanged, report.skipped


def build_lang_set_xml(language, term):
    return f'<langSet xml:lang="{language}"><tig><term>{term}</term></tig></langSet>'


def test_tbx_language_is_selected_by_tag_not_index(glossary_harness):
    glossary_harness.import_tbx_body(
        f'<termEntry id="a">{build_lang_set_xml("fr", "cicatrice")}{build_lang_set_xml("en", "scar")}'
        f"{build_lang_set_xml('it', 'cicatrice cutanea')}</termEntry>"
        f'<termEntry id="b">{build_lang_set_xml("en", "wrinkle")}{build_lang_set_xml("fr", "ride")}</termEntry>'
    )
    assert glossary_harness.list_translations() == [
        ("scar", {"fr": "cicatrice", "it": "cicatrice cutanea"}),
        ("wrinkle", {"fr": "ride"}),
    ]


@pytest.mark.parametrize("format", ["tbx", "tbx3", "tmx"])
def test_non_english_source_language_round_trips(glossary_harness, second_harness, format):
    glossary_harness.import_content("ko,ja\n여드름,ニキビ\n", source="ko")
    glossary_harness.export_file("out.xml", format=format)
    assert etree.parse(glossary_harness.directory / "out.xml").xpath("/*/*//@xml:lang") == ["ko", "ja"]
    assert (
        second_harness.import_content(glossary_harness.read_file_text("out.xml"), "in.xml", source=None).source == "ko"
    )


@pytest.mark.parametrize("rows", ["freckle,Sommersprosse\nfreckle,\n", "freckle,\nfreckle,Sommersprosse\n"])
def test_duplicate_row_preserves_translation(glossary_harness, rows):
    first_report = glossary_harness.import_content(f"en,de\n{rows}")
    before = glossary_harness.concepts
    second_report = glossary_harness.import_content(f"en,de\n{rows}")
    assert glossary_harness.list_translations() == [("freckle", {"de": "Sommersprosse"})]
    assert first_report.rows[1].line == 3
    assert "line 2" in first_report.rows[1].detail
    assert (second_report.added, second_report.updated) == (0, 0)
    assert glossary_harness.concepts == before


@pytest.mark.parametrize("format", ["tbx", "tbx3", "json", "xlsx"])
def test_round_trip_preserves_definition_and_statuses(glossary_harness, second_harness, format):
    glossary_harness.import_content(
        "en,definition,de,forbidden [de]\nfiller,gel injected under the skin,Filler,Spachtelmasse\n"
    )
    glossary_harness.export_file("out", format=format)
    second_harness.import_content((glossary_harness.directory / "out").read_bytes(), "in", source=None)
    assert second_harness.concepts[0].definition == "gel injected under the skin"
    assert second_harness.list_forms("de") == [("Filler", "preferred"), ("Spachtelmasse", "forbidden")]


def test_every_row_has_reported_outcome(glossary_harness):
    report = glossary_harness.import_content("en,fr\nSPF 50+,FPS 50+\n(R)-limonene,(R)-limonène\n,orphelin\n")
    assert glossary_harness.list_translations() == [
        ("SPF 50+", {"fr": "FPS 50+"}),
        ("(R)-limonene", {"fr": "(R)-limonène"}),
    ]
    assert get_outcome_counts(report) == (2, 0, 0, 1)
    assert (report.rows[2].line, report.rows[2].detail) == (4, "no source term")


def test_bom_is_stripped_from_first_term(glossary_harness):
    glossary_harness.import_content("\ufeffépilation,hair removal\r\n", source="fr", targets=["en"])
    assert lookup_translations(glossary_harness.termbase, ["épilation"], "en")["épilation"][0].form == "hair removal"
    glossary_harness.export_file("out.csv", format="deepl")
    assert glossary_harness.read_file_text("out.csv") == "épilation,hair removal\n"


@pytest.mark.parametrize("format", ["deepl", "amazon", "google"])
def test_engine_export_omits_conflicting_homographs(glossary_harness, format):
    glossary_harness.import_content("en,definition,de,fr\nmole,skin,Muttermal,mole\nmole,unit,Mol,mole\nscar,,Narbe,\n")
    report = glossary_harness.export_file("out.csv", format=format, languages=["de"])
    assert len(glossary_harness.concepts) == 2 + 1
    assert "mole" not in glossary_harness.read_file_text("out.csv")
    assert "scar,Narbe" in glossary_harness.read_file_text("out.csv")
    assert [omission.terms for omission in report.left_out if "conflict" in omission.reason] == [
        ["mole (de: Muttermal / Mol)"]
    ]
    glossary_harness.export_file("out.csv", format=format, languages=["fr"])
    assert glossary_harness.read_file_text("out.csv").count("mole,mole") == 1


@pytest.mark.parametrize("header", ["", "source,target,source language,target language\n"])
def test_mixed_language_pairs_are_parsed_per_row(glossary_harness, header):
    glossary_harness.import_content(
        header + '"swelling","Schwellung","EN","DE"\n"swelling","gonflement","EN","FR"\n', source=None
    )
    assert glossary_harness.list_translations() == [("swelling", {"de": "Schwellung", "fr": "gonflement"})]
