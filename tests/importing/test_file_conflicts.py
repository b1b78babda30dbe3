"""Importing files whose merge base is declared or unknown."""

from pathlib import Path

import pytest

from termgate.editing.concepts import ConceptEdit, edit_concept
from termgate.errors import InputError
from termgate.importing.conflicts import list_pending_proposals, resolve_proposals
from termgate.operations.import_rollback import undo_import
from tests.importing.edit_helpers import (
    TERMS,
    apply_german_override,
    edit_exported_content,
    list_german_translations,
    summarize_cells,
)


def test_declared_source_can_update_its_previous_edits(glossary_harness):
    glossary_harness.declare_source("terms.csv")
    glossary_harness.declare_source("more.csv")
    for text in ("Haut", "Kutis", "Pelle"):
        glossary_harness.import_content(TERMS.replace("Haut", text), "terms.csv")
        glossary_harness.export_file("nightly.csv")
        assert list_german_translations(glossary_harness)[2] == text
    for text in ("Lippe", "Lefze", "Labium"):
        glossary_harness.import_content(f"en,de\npore,Pore\nlip,{text}\n", "more.csv")
    assert (list_german_translations(glossary_harness), list_pending_proposals(glossary_harness.termbase)) == (
        ["Narbe", "Mal", "Pelle", "Pore", "Labium"],
        [],
    )


@pytest.mark.parametrize("suffix", ["xlsx", "tbx", "json"])
@pytest.mark.parametrize("file_stem", ["mail", "out"])
def test_shared_edit_does_not_suppress_conflict_at_same_path(glossary_harness, suffix, file_stem):
    glossary_harness.import_content(TERMS, "terms.csv")
    glossary_harness.export_file(name := f"out.{suffix}")
    for edited_content in [
        edit_exported_content(glossary_harness, name, Narbe="Wundmal", Haut=text) for text in ("Kutis", "Pelle")
    ]:
        report = glossary_harness.import_content(edited_content, f"{file_stem}.{suffix}")
    assert summarize_cells(report.conflicts) == [("skin", "Pelle", "Kutis")]


def test_concurrent_translations_at_same_path_conflict(glossary_harness):
    glossary_harness.import_content("en,de\nscar,\nskin,\n", "terms.csv")
    glossary_harness.import_content("en,de\nscar,Narbe\nskin,Haut\n", "mail.csv")
    assert summarize_cells(
        glossary_harness.import_content("en,de\nscar,Narbe\nskin,Pelle\n", "mail.csv").conflicts
    ) == [("skin", "Pelle", "Haut")]


@pytest.mark.parametrize("is_exported", [False, True])
@pytest.mark.parametrize("name", ["terms.csv", "vendor.csv"])
def test_unrelated_file_does_not_replace_approved_form(glossary_harness, name, is_exported):
    glossary_harness.import_content(TERMS + "lip,,Lippe\n", "terms.csv")
    if is_exported:
        glossary_harness.export_file("out.csv")
    report = glossary_harness.import_content("en,de\nscar,Wundmal\nskin,Haut\npore,Pore\nchin,Kinn\n", name)
    assert (summarize_cells(report.conflicts), report.added) == ([("scar", "Wundmal", "Narbe")], 2)


@pytest.mark.parametrize("name", ["out.xlsx", "out.tbx", "out.json", "terms.csv"])
def test_edited_synonym_replaces_previous_synonym(glossary_harness, name):
    glossary_harness.declare_source("terms.csv")
    glossary_harness.import_content("en,synonyms,de\nscar,cicatrics,Narbe; Wundmaal\n", "terms.csv")
    if name != "terms.csv":
        glossary_harness.export_file(name)
    report = glossary_harness.import_content(
        edit_exported_content(glossary_harness, name, cicatrics="cicatrix", Wundmaal="Wundmal"), name
    )
    assert (glossary_harness.concepts[0].names, list(dict(glossary_harness.list_forms("de")))) == (
        ["scar", "cicatrix"],
        ["Narbe", "Wundmal"],
    )
    assert all(old in report.rows[0].detail for old in ("cicatrics", "Wundmaal"))


def test_synonym_missing_from_csv_is_retained_and_reported(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe; Wundmal\n", "terms.csv")
    glossary_harness.export_file("out.csv")
    report = glossary_harness.import_content("en,de\nscar,Narbe; Schmiss\n", "out.csv")
    assert list(dict(glossary_harness.list_forms("de"))) == ["Narbe", "Wundmal", "Schmiss"]
    assert "'Wundmal', which the row lacks, was kept" in report.rows[0].detail


def test_edited_homograph_is_matched_or_skipped(glossary_harness):
    glossary_harness.import_content("en,definition,de\nmole,a spot,Mal\nmole,a unit,Mol\n", origin="consensus")
    glossary_harness.export_file("out.csv")
    edited_content = edit_exported_content(glossary_harness, "out.csv", Mal="Fleck", Mol="Stoffmenge")
    assert (
        glossary_harness.import_content(edited_content, "both.csv").skipped,
        list_german_translations(glossary_harness),
    ) == (2, ["Mal", "Mol"])
    edit_concept(glossary_harness.termbase, glossary_harness.concepts[0].id, ConceptEdit(term="naevus"), actor="cy")
    assert (
        glossary_harness.import_content(edited_content, "both.csv").skipped,
        list_german_translations(glossary_harness),
    ) == (2, ["Mal", "Mol"])
    glossary_harness.import_content(
        edit_exported_content(glossary_harness, "out.csv", Mal="Fleck"), base=glossary_harness.directory / "out.csv"
    )
    assert list_german_translations(glossary_harness) == ["Fleck", "Mol"]


@pytest.mark.parametrize("suffix", ["csv", "tbx", "tmx", "json"])
def test_stale_copy_overwriting_newer_export_conflicts(glossary_harness, suffix):
    glossary_harness.import_content(TERMS, "terms.csv")
    glossary_harness.export_file(name := f"out.{suffix}")
    stale_content = edit_exported_content(glossary_harness, name, Haut="Pelle")
    apply_german_override(glossary_harness, "skin", "Kutis")
    glossary_harness.export_file(name)
    assert summarize_cells(glossary_harness.import_content(stale_content, name).conflicts) == [
        ("skin", "Pelle", "Kutis")
    ]


def test_concurrent_additions_of_same_term_conflict(glossary_harness):
    glossary_harness.import_content(TERMS, "terms.csv")
    glossary_harness.export_file("out.csv")
    glossary_harness.import_content(glossary_harness.read_file_text("out.csv") + "lip,Lippe\npore,Pore\n", "ann.csv")
    assert summarize_cells(
        glossary_harness.import_content(glossary_harness.read_file_text("out.csv") + "lip,Lefze\n", "bob.csv").conflicts
    ) == [("lip", "Lefze", "Lippe")]


def test_undo_does_not_restore_previously_undone_import(glossary_harness):
    ids = [
        glossary_harness.import_content(TERMS.replace("Haut", text), overwrite=True).import_id
        for text in ("Haut", "Kutis", "Pelle")
    ]
    for import_id, expected_form in [(ids[1], "Pelle"), (ids[2], "Haut")]:
        undo_import(glossary_harness.termbase, import_id, actor="cy")
        assert list_german_translations(glossary_harness)[2] == expected_form
    assert (undo_import(glossary_harness.termbase, actor="cy").deleted, glossary_harness.list_translations()) == (3, [])


def test_engine_language_alias_requires_disambiguation(glossary_harness):
    glossary_harness.import_content("en,de-AT,nb\ntax,Steuer,skatt\n", origin="consensus")
    glossary_harness.export_file("out.csv", format="amazon")
    with pytest.raises(InputError, match="de=de-AT"):
        glossary_harness.import_content(glossary_harness.read_file_text("out.csv"))
    assert (
        glossary_harness.import_content(glossary_harness.read_file_text("out.csv"), columns="de=de-AT").unchanged == 1
    )
    assert glossary_harness.import_content("en,de\ntax,Abgabe\n", targets=["de"]).new_languages == ["de"]


@pytest.mark.parametrize("suffix", ["csv", "tmx"])
def test_amazon_export_reimports_to_original_locale(glossary_harness, suffix):
    glossary_harness.import_content("en,de,de-AT\nJanuary,Januar,Jänner\ntax,Steuer,Steuer\n", origin="consensus")
    name = Path(glossary_harness.export_file(f"out.{suffix}", format="amazon").files[1]).name
    edited_content = edit_exported_content(glossary_harness, name, Steuer="Abgabe")
    with pytest.raises(InputError, match="de=de-AT"):
        glossary_harness.import_content(edited_content, f"copy.{suffix}")
    assert (
        glossary_harness.import_content(edited_content, f"copy.{suffix}", columns="de=de-AT", dry_run=True).mapping[
            "de"
        ]
        == "de-AT"
    )
    glossary_harness.import_content(edited_content, name)
    assert [forms for _, forms in glossary_harness.list_translations()] == [
        {"de": "Januar", "de-AT": "Jänner"},
        {"de": "Steuer", "de-AT": "Abgabe"},
    ]
    assert glossary_harness.import_content("en,de\nJanuary,Hartung\n").updated == 1


def test_conflicts_are_resolved_in_bulk_by_filename(glossary_harness):
    glossary_harness.import_content(TERMS)
    glossary_harness.import_content("en,de,status\nscar,Wundmal,\nskin,Kutis,\nmole,Fleck,draft\n", "fix.csv")
    resolve_proposals(glossary_harness.termbase, ["fix.csv"], [], actor="cy")
    assert (list_german_translations(glossary_harness), len(list_pending_proposals(glossary_harness.termbase))) == (
        ["Wundmal", "Mal", "Kutis"],
        1,
    )
