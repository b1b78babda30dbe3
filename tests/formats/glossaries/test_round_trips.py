"""Round-trip tests for every export format."""

import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.formats.glossaries import FORMATS, export_glossary
from termgate.gate.active_translations import get_active_translations
from termgate.importing.file_import import import_file
from termgate.importing.planning import add_entries
from termgate.languages.normalization import clean_text
from termgate.model import TermForm
from termgate.storage.sqlite import SqliteStore
from termgate.termbase.entries import GlossaryEntry
from termgate.termbase.revisions import REVISION_PATTERN
from termgate.workspace import Workspace
from tests.glossary_factory import create_glossary

LOSSLESS_FORMATS = ["tbx", "tbx3", "json"]
EDGE_CASE_TEXTS = [
    "=1+1",
    "-itis",
    'a "b", c; d',
    '"quoted"',
    "<r>&amp;</r>",
    "007",
    "3/4",
    "TRUE",
    "a|b\\",
    "皮膚",
    "_x0041_",
]


def build_imported_form(text, status="preferred", **fields):
    return TermForm(text, status, "imported", **fields)


def build_sample_entries():
    return [
        GlossaryEntry(
            [build_imported_form("bruise", notes={"partOfSpeech": "noun", "gender": "n/a"}),
             build_imported_form("shiner", "forbidden"),
             build_imported_form("contusion; mild", "admitted")],
            "blood <under> the skin", "a/b c", "injury", notes={"note": "common", "definition:de": "Blut", "url": "x"},
            forms={"de": [build_imported_form("Bluterguss"), build_imported_form("Hämatom", "admitted"),
                   build_imported_form("no", "forbidden")],
                   "ja": [TermForm("あざ", stale=True), TermForm("青あざ", "admitted", stale=True)]},
            rejected={"ja": ["傷"]},
        ),
        GlossaryEntry([build_imported_form("Botox")], id="1", do_not_translate=True, case_sensitive=True,
              forms={"ja": [TermForm("ボトックス", origin="override")], "de": [TermForm("Botulinum")]}),
        GlossaryEntry([build_imported_form("mole")], "skin", forms={"de": [TermForm("Muttermal",
        origin="agency"), TermForm("Mal", origin="scraped")]}),
        GlossaryEntry([build_imported_form("mole")], "unit", "tg.x", forms={"de": [TermForm("Mol", origin="scraped")]}),
        GlossaryEntry([build_imported_form("untranslated")]),
    ]  # fmt: skip


@pytest.fixture
def populated_harness(glossary_harness):
    termbase = create_glossary(
        glossary_harness.workspace.store, targets=["de", "ja", "ko"], domain="clinic", style={"ja": "polite"}
    )
    add_entries(termbase, build_sample_entries())
    return glossary_harness


def snapshot_concepts(desk):
    return [
        (
            msgspec.structs.replace(c, slots={}, order=0, log="", reworded=0),
            {t: (s.forms, s.rejected) for t, s in c.slots.items()},
        )
        for c in desk.concepts
    ]


def export_and_reimport(termbase, format, directory, **options):
    (path,) = export_glossary(termbase, directory / "out", format=format, **options).files
    workspace = Workspace(":memory:")
    import_file(workspace, path, source="en", targets=["de"])
    return sorted(workspace.open(), key=lambda concept: concept.order)


def list_term_pairs(concepts):
    return [(concept.term, get_active_translations(concept, "de").preferred.text) for concept in concepts]


@pytest.mark.parametrize("format", LOSSLESS_FORMATS)
def test_round_trip_is_lossless(populated_harness, second_harness, format):
    assert populated_harness.export_file("out", format=format).left_out == []
    second_harness.import_content(populated_harness.read_file_text("out"), "in", source=None)
    assert snapshot_concepts(second_harness) == snapshot_concepts(populated_harness)
    assert (
        len(
            {
                msgspec.json.encode(msgspec.structs.replace(d.termbase.glossary, created=0))
                for d in (second_harness, populated_harness)
            }
        )
        == 1
    )
    second_harness.export_file("out", format=format)
    texts = [REVISION_PATTERN.sub("", harness.read_file_text("out")) for harness in (second_harness, populated_harness)]
    assert texts[0] == texts[1]
    assert '"a/b c"' in populated_harness.read_file_text("out") or "tg.a_2f_b_20_c" in populated_harness.read_file_text(
        "out"
    )


@pytest.mark.parametrize("format", FORMATS)
def test_reimporting_export_is_noop(populated_harness, format):
    languages = ["ja"] * (format in ("deepl", "omegat"))
    populated_harness.export_file("out", format=format, languages=languages)
    before = populated_harness.concepts
    report = populated_harness.import_content(
        (populated_harness.directory / "out").read_bytes(), "in", targets=languages
    )
    assert [row for row in report.rows if row.action in ("added", "updated")] == []
    assert populated_harness.concepts == before


@pytest.mark.parametrize("format", FORMATS)
def test_special_characters_round_trip(sqlite_store, tmp_path, format):
    termbase = create_glossary(sqlite_store, targets=["de"])
    # OmegaT has no quoting, so a fully quoted term is parsed as a quoted CSV cell.
    unsupported_cases = {("omegat", '"quoted"'), ("amazon", "TRUE")}
    unsupported_cases |= {(name, "=1+1") for name in ("deepl", "amazon", "google", "crowdin", "lokalise")}
    texts = [text for text in EDGE_CASE_TEXTS if (format, text) not in unsupported_cases]
    add_entries(
        termbase,
        [GlossaryEntry([build_imported_form(text)], forms={"de": [build_imported_form(text)]}) for text in texts],
    )
    assert list_term_pairs(export_and_reimport(termbase, format, tmp_path)) == [(text, text) for text in texts]


TEXT = (
    st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\"',;=<&|\\ "), max_size=12)
    .map(clean_text)
    .filter(bool)
)


@pytest.mark.parametrize("format", ["csv", "xlsx", "tmx", *LOSSLESS_FORMATS])
@settings(max_examples=30)
@given(TEXT, TEXT)
def test_arbitrary_text_round_trips(format, term, form):
    termbase = create_glossary(SqliteStore(":memory:"), targets=["de"])
    add_entries(termbase, [GlossaryEntry([build_imported_form(term)], forms={"de": [build_imported_form(form)]})])
    with tempfile.TemporaryDirectory() as directory:
        assert list_term_pairs(export_and_reimport(termbase, format, Path(directory))) == [(term, form)]


@pytest.mark.parametrize("format", FORMATS)
def test_approved_only_export_omits_machine_translations(populated_harness, format):
    concepts = export_and_reimport(
        populated_harness.termbase, format, populated_harness.directory, languages=["de"], approved_only=True
    )
    texts = {form.text for concept in concepts for form in concept.slots["de"].forms}
    assert {"Bluterguss", "Muttermal"} <= texts
    assert not texts & {"Mol", "Mal", "Botulinum"}


@pytest.mark.parametrize("format", FORMATS)
def test_forbidden_form_is_not_active_after_round_trip(glossary_harness, format):
    glossary_harness.import_content("en,de,forbidden [de]\nfiller,,Spachtelmasse\nscar,Narbe,Schmiss\n")
    concepts = export_and_reimport(glossary_harness.termbase, format, glossary_harness.directory)
    assert [form.text for concept in concepts for form in get_active_translations(concept, "de").allowed_forms] == [
        "Narbe"
    ]


def test_csv_round_trip_preserves_leading_apostrophe(glossary_harness, second_harness):
    add_entries(create_glossary(glossary_harness.workspace.store), [GlossaryEntry([build_imported_form("'=x")])])
    glossary_harness.export_file("out.csv")
    second_harness.import_content(glossary_harness.read_file_text("out.csv"))
    assert second_harness.concepts[0].term == "'=x"


def test_edited_xlsx_cell_is_imported_as_approved_form(populated_harness):
    import openpyxl

    populated_harness.export_file("out.xlsx")
    excel_workbook = openpyxl.load_workbook(populated_harness.directory / "out.xlsx")
    excel_workbook.active["C2"] = "打撲"
    excel_workbook.save(populated_harness.directory / "out.xlsx")
    assert (
        populated_harness.import_content((populated_harness.directory / "out.xlsx").read_bytes(), "in.xlsx").updated
        == 1
    )
    assert get_active_translations(populated_harness.concepts[0], "ja").preferred == build_imported_form("打撲")
    assert get_active_translations(populated_harness.concepts[3], "de").preferred.origin == "scraped"


@pytest.mark.parametrize("format", ["tbx2", "tmx"])
def test_export_parses_with_translate_toolkit(populated_harness, format):
    from translate.storage import tbx, tmx

    populated_harness.export_file("out", format=format)
    units = (tmx.tmxfile if format == "tmx" else tbx.tbxfile).parsefile(str(populated_harness.directory / "out")).units
    expected = [("bruise", "Bluterguss"), ("Botox", "Botox"), ("mole", "Muttermal"), ("mole", "Mol")]
    assert [(unit.source, unit.target) for unit in units[:4]] == expected
    assert "blood <under> the skin" in units[0].getnotes(origin="definition" if format == "tbx2" else None)
