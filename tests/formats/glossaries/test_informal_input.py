"""Manually written tables and lists, as opposed to tool exports."""

import pytest

from termgate.editing import apply_term_correction
from termgate.editing.concepts import delete_concepts, undelete_concept
from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from tests.formats.glossaries.test_tables import build_xlsx_bytes

EXPECTED_TRANSLATIONS = [("scar", {"de": "Narbe"}), ("mole", {"de": "Mal"})]


@pytest.mark.parametrize(
    ("title", "tag"),
    [
        ("English (UK)", "en-GB"),
        ("French (CA)", "fr-CA"),
        ("Portuguese (BR)", "pt-BR"),
        ("Spanish (AR)", "es-AR"),
        ("Spanish (LatAm)", "es-419"),
        ("French - Canada", "fr-CA"),
        ("Brazilian Portuguese", "pt-BR"),
        ("German (DE)", "de"),
        ("Norwegian (nb)", "nb"),
        ("Zh Hans", "zh-Hans"),
        ("pt br", "pt-BR"),
        ("sr latn", "sr-Latn"),
        ("KR", "ko"),
        ("JP", "ja"),
        ("Französisch", "fr"),
        ("韓国語", "ko"),
    ],
)
def test_header_title_resolves_to_language_tag(glossary_harness, title, tag):
    glossary_harness.import_content(f"English (US),{title}\nscar,x\n")
    assert glossary_harness.list_translations() == [("scar", {tag: "x"})]


@pytest.mark.parametrize("pair", [("to do", "Tag"), ("English", "Englisch")])
def test_first_term_pair_is_not_parsed_as_header(glossary_harness, pair):
    glossary_harness.import_content(",".join(pair) + "\nscar,Narbe\n", targets=["de"])
    assert glossary_harness.list_translations()[0] == (pair[0], {"de": pair[1]})


@pytest.mark.parametrize(
    "text",
    [
        "Term,Language,Translation\nscar,de,Narbe\nscar,French,cicatrice\n",
        "Source,Target,Target language\nscar,Narbe,de\nscar,cicatrice,fr\n",
        "Concept ID,Locale,Term\n1,en,scar\n1,de,Narbe\n1,fr,cicatrice\n",
    ],
)
def test_language_column_sets_row_language(glossary_harness, text):
    glossary_harness.import_content(text)
    assert glossary_harness.list_translations() == [("scar", {"de": "Narbe", "fr": "cicatrice"})]
    assert glossary_harness.import_content(text).updated == 0


def test_invalid_language_cell_skips_row_or_becomes_note(glossary_harness, second_harness):
    assert glossary_harness.import_content("term,language,translation\nscar,de,Narbe\nscar,other,x\n").skipped == 1
    second_harness.import_content("term,language\nlambda,Python\n")
    assert second_harness.concepts[0].notes == {"language": "Python"}


def test_placeholder_cell_is_parsed_as_blank(glossary_harness):
    report = glossary_harness.import_content("en,de\nscar,n/a\nmole,-\nskin,TBD\nN/A,N/A\n")
    assert glossary_harness.list_translations() == [("scar", {}), ("mole", {}), ("skin", {}), ("N/A", {"de": "N/A"})]
    assert len(report.remarks) == 3


def test_xlsx_error_cells_emit_warnings(glossary_harness):
    report = glossary_harness.import_content(
        build_xlsx_bytes(Terms=[["en", "de", "definition"], ["scar", "#NAME?", "#REF!"]]), "in.xlsx"
    )
    assert (glossary_harness.list_translations(), glossary_harness.concepts[0].definition) == ([("scar", {})], "")
    assert ["#NAME?" in report.remarks[0], "#REF!" in report.remarks[1]] == [True, True]


@pytest.mark.parametrize(
    "text",
    [
        "Clinic glossary,\nscar,Narbe\nmole,Mal\n",
        "Clinic glossary,\nMay 2026,\n,\nscar,Narbe\nmole,Mal\n",
        "| en | de |\n|:--|---|\n| scar | Narbe |\n| mole | Mal |\n",
    ],
)
def test_title_and_separator_rows_are_skipped(glossary_harness, text):
    assert glossary_harness.import_content(text, targets=["de"]).skipped
    assert glossary_harness.list_translations() == EXPECTED_TRANSLATIONS


def test_untranslated_first_row_is_parsed_as_term(glossary_harness):
    glossary_harness.import_content("skin,\nscar,Narbe\npore,\nmole,Mal\nlip,Lippe\n", targets=["de"])
    assert glossary_harness.list_translations()[0] == ("skin", {})


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("- scar\n- mole\n", ["scar", "mole"]),
        ("1. scar\n2. 3D scan\n", ["scar", "3D scan"]),
        ("1. Mai\nNarbe\n", ["1. Mai", "Narbe"]),
    ],
)
def test_list_markers_are_stripped(glossary_harness, text, terms):
    glossary_harness.import_content(text, "in.txt")
    assert [term for term, _ in glossary_harness.list_translations()] == terms


@pytest.mark.parametrize(
    ("text", "error_pattern"),
    [
        ("[terms]\nscar = Narbe\nmole = Mal\n", "keys and values"),
        ('/* Skin */\n"scar" = "Narbe";\n"mole" = "Mal";\n', "keys and values"),
        ("<terms>\n<term>scar</term>\n</terms>\n", "not TBX, TMX"),
        ("scar: Narbe\nmole: Mal\n", "which language"),
        ("{\\rtf1\\ansi scar\\par\nmole\\par}", "is RTF"),
        ("<html>\n<table><tr><td>scar</td></tr></table></html>", "is HTML"),
        ("Term,Language,Decision,Your form\nscar,de,,Narbe\n", "review --import"),
    ],
)
def test_non_glossary_formats_raise_input_error(glossary_harness, text, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        glossary_harness.import_content(text, "in.txt")


def test_untagged_forbidden_column_emits_one_warning(glossary_harness):
    [warning] = glossary_harness.import_content("en,de,Do not use\nscar,Narbe,Wunde\nmole,Mal,Fleck\n").remarks
    assert "`Do not use [de]`" in warning


def test_importing_deleted_term_preserves_undelete(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe\n")
    apply_term_correction(glossary_harness.termbase, "scar", "de", "override", ["Wundmal"], actor="me")
    [deleted_concept] = delete_concepts(glossary_harness.termbase, ["scar"], actor="me")
    assert "undelete" in glossary_harness.import_content("en,de\nscar,Narbe\n").rows[0].detail
    assert glossary_harness.import_content("en,de\nscar,Narbe\n", overwrite=True).added == 1
    delete_concepts(glossary_harness.termbase, ["scar"], actor="me")
    assert (
        get_active_translations(
            undelete_concept(glossary_harness.termbase, deleted_concept.id, actor="me"), "de"
        ).preferred.text
        == "Wundmal"
    )


def test_sparse_pairs_are_not_parsed_as_term_list(glossary_harness):
    glossary_harness.import_content("skin,\npore,\nscar,Narbe\n", targets=["de"])
    assert glossary_harness.list_translations() == [("skin", {}), ("pore", {}), ("scar", {"de": "Narbe"})]


def test_multi_value_cell_is_split_or_emits_warning(glossary_harness):
    report = glossary_harness.import_content(
        "en,de\nshop,Laden (auch: Geschäft)\nledger,Hauptbuch/Kladde\ninput/output,Ein-/Ausgabe\n"
    )
    assert glossary_harness.list_forms("de") == [("Laden", "preferred"), ("Geschäft", "admitted")]
    assert [warning[:6] for warning in report.remarks if "as one term" in warning] == ["Line 3"]
