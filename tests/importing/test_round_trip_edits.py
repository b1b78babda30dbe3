"""Reimporting edited exports: which changes are applied, queued for review, or ignored."""

import pytest

from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept
from termgate.errors import InputError
from termgate.importing.conflicts import list_pending_proposals, resolve_proposals
from termgate.importing.suspect_approvals import find_suspect_approvals
from termgate.model import DecisionRecord, TermForm
from termgate.operations.import_rollback import undo_import
from termgate.operations.removal import remove_language
from termgate.termbase.termbase import LogPage
from tests.importing.edit_helpers import (
    TERMS,
    apply_german_override,
    edit_exported_content,
    list_german_translations,
    summarize_cells,
)
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill


@pytest.mark.parametrize("suffix", ["xlsx", "tbx", "tmx", "json"])
def test_edits_from_two_export_copies_are_merged(glossary_harness, suffix):
    glossary_harness.import_content(TERMS)
    glossary_harness.export_file(name := f"out.{suffix}")
    first_content, second_content = (
        edit_exported_content(glossary_harness, name, Narbe="Wundmal", Haut="Kutis"),
        edit_exported_content(glossary_harness, name, Mal="Fleck", Haut="Pelle"),
    )
    glossary_harness.import_content(first_content, f"ann.{suffix}", reviewer="Ann")
    report = glossary_harness.import_content(second_content, f"bob.{suffix}", reviewer="Bob")
    assert list_german_translations(glossary_harness) == ["Wundmal", "Fleck", "Kutis"]
    assert (summarize_cells(report.earlier), summarize_cells(report.conflicts)) == (
        [("scar", "Narbe", "Wundmal")],
        [("skin", "Pelle", "Kutis")],
    )
    assert glossary_harness.termbase.list_decisions(glossary_harness.concepts[1])[-1].who == "Bob"
    [pending_proposal] = list_pending_proposals(glossary_harness.termbase)
    resolve_proposals(glossary_harness.termbase, [pending_proposal.id], [], actor="cy")
    assert (
        glossary_harness.import_content(first_content, f"ann.{suffix}").updated,
        list_german_translations(glossary_harness)[2],
        list_pending_proposals(glossary_harness.termbase),
    ) == (0, "Pelle", [])


@pytest.mark.parametrize("suffix", ["xlsx", "tbx"])
def test_edits_to_successive_exports_are_applied(glossary_harness, suffix):
    glossary_harness.import_content(TERMS, origin="consensus")
    for index, (old, new) in enumerate([("Narbe", "Wundmal"), ("Wundmal", "Schmiss"), ("Schmiss", "Kerbe")]):
        glossary_harness.export_file(name := f"{index}.{suffix}")
        glossary_harness.import_content(edit_exported_content(glossary_harness, name, **{old: new}), f"back-{name}")
        assert list_german_translations(glossary_harness)[0] == new


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tbx", "json"])
def test_unedited_export_does_not_revert_later_changes(glossary_harness, suffix):
    glossary_harness.import_content(TERMS.replace("de\n", "de,fr\n").replace("Narbe", "Narbe,balafre"))
    glossary_harness.export_file(name := f"out.{suffix}")
    edit_concept(
        glossary_harness.termbase, "scar", ConceptEdit(term="cicatrix", definition="healed tissue"), actor="cy"
    )
    apply_german_override(glossary_harness, "mole", "Mal", "forbid")
    delete_concepts(glossary_harness.termbase, ["skin"], actor="cy")
    remove_language(glossary_harness.termbase, "fr", actor="cy")
    before = glossary_harness.concepts
    report = glossary_harness.import_content((glossary_harness.directory / name).read_bytes(), name)
    assert (glossary_harness.concepts, glossary_harness.termbase.glossary.languages, report.import_id) == (
        before,
        ["de"],
        "",
    )


def test_stale_term_list_does_not_restore_previous_values(glossary_harness):
    glossary_harness.import_content("term,definition\nmole,a spot\nskar,\n")
    edit_concept(glossary_harness.termbase, "mole", ConceptEdit(definition="a naevus"), actor="cy")
    edit_concept(glossary_harness.termbase, "skar", ConceptEdit(term="scar"), actor="cy")
    assert glossary_harness.import_content("term,definition\nmole,a spot\nskar,\npore,\n").added == 1
    assert summarize_cells(
        glossary_harness.import_content("term,definition\nmole,a birthmark\nskar,\npore,\n").conflicts
    ) == [("mole", "a birthmark", "a naevus")]
    assert [(c.term, c.definition) for c in glossary_harness.concepts] == [
        ("mole", "a naevus"),
        ("scar", ""),
        ("pore", ""),
    ]


def test_restoring_previous_value_requires_overwrite_or_newer_workbook(glossary_harness):
    glossary_harness.import_content(TERMS)
    apply_german_override(glossary_harness, "scar", "Wundmal")
    apply_german_override(glossary_harness, "mole", "Fleck")
    assert glossary_harness.import_content("en,de\nscar,Narbe\n").unchanged == 1
    glossary_harness.import_content("en,de\nscar,Narbe\n", overwrite=True)
    glossary_harness.export_file("out.xlsx")
    glossary_harness.import_content(edit_exported_content(glossary_harness, "out.xlsx", Fleck="Mal"), "back.xlsx")
    assert list_german_translations(glossary_harness) == ["Narbe", "Mal", "Haut"]


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tbx", "tmx", "json"])
def test_custom_origin_approves_only_edited_forms(glossary_harness, suffix):
    glossary_harness.import_content(
        "en,de\n" + "".join(f"term {n},Wort{n:02}\n" for n in range(52)), origin="consensus"
    )
    glossary_harness.export_file(name := f"out.{suffix}")
    edited_content = edit_exported_content(glossary_harness, name, **{f"Wort{n:02}": f"Begriff{n}" for n in range(12)})
    glossary_harness.import_content(edited_content, f"back.{suffix}", origin="reviewed")
    assert [f.origin for c in glossary_harness.concepts for f in c.slots["de"].forms if f.is_approved] == [
        "reviewed"
    ] * 12


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tbx", "json"])
def test_approve_option_is_consistent_across_formats(glossary_harness, suffix):
    glossary_harness.import_content(TERMS, origin="consensus")
    glossary_harness.export_file(name := f"out.{suffix}")
    glossary_harness.import_content(
        (glossary_harness.directory / name).read_bytes(), name, approve=True, origin="reviewed"
    )
    assert [f.origin for c in glossary_harness.concepts for f in c.slots["de"].forms if f.is_approved] == [
        "reviewed"
    ] * 3


@pytest.mark.parametrize(
    ("first_csv", "second_csv", "expected_translations"),
    [
        (
            "en,definition,de\nmole,a dark spot,Mal\n",
            "en,definition\nmole,the SI unit\n",
            [("mole", "Mal"), ("mole", None)],
        ),
        ("en,de\nSWIFT,SWIFT\n", "en,de\nswift,schnell\n", [("SWIFT", "SWIFT"), ("swift", "schnell")]),
        ("en,de\nPolish,Polnisch\n", "en,de\npolish,Politur\n", [("Polish", "Polnisch")]),
        (
            "en,de,definition\nkey,clé,\nkey,touche,on a keyboard\nkey,ton,in music\n",
            "en,de\nkey,clé\n",
            [("key", "clé"), ("key", "touche"), ("key", "ton")],
        ),
        (
            "en,de,status\ninvoice,Rechnung,preferred\n",
            "en,de,status\ninvoice,Faktura,pending\n",
            [("invoice", "Rechnung")],
        ),
        (
            "en\ninvoice\n",
            "en,de,status\ninvoice,Faktura,approved\ninvoice,Rechnung,preferred\n",
            [("invoice", "Rechnung")],
        ),
        ("en,de\nreceipt,Rezept\n", "en,de,status\nreceipt,Rezept,not approved\n", [("receipt", "Rezept")]),
        ("en,de,status\nreceipt,Beleg,draft\n", "en,de,status\nreceipt,Beleg,approved\n", [("receipt", "Beleg")]),
        ("en,de\nsite,Seite\nsite,Website\n", "en,de\nsite,Website\n", [("site", "Website")]),
    ],
)
def test_second_import_merges_with_first(glossary_harness, first_csv, second_csv, expected_translations):
    glossary_harness.import_content(first_csv, "first.csv")
    glossary_harness.import_content(second_csv, "second.csv")
    glossary_harness.import_content(first_csv + "\n" + "pore\n", "again.csv")
    assert [
        (term, forms.get("de")) for term, forms in glossary_harness.list_translations()[:-1]
    ] == expected_translations


def test_renaming_term_in_export_does_not_approve_forms(glossary_harness):
    glossary_harness.import_content(TERMS, origin="consensus")
    glossary_harness.export_file("out.csv")
    assert (
        glossary_harness.import_content(
            edit_exported_content(glossary_harness, "out.csv", scar="cicatrix"), "back.csv"
        ).added
        == 1
    )
    assert [form.is_approved for concept in glossary_harness.concepts for form in concept.slots["de"].forms] == [
        False
    ] * 4


def test_draft_is_queued_and_slot_remains_open(glossary_harness):
    assert summarize_cells(glossary_harness.import_content("en,de,status\nreceipt,Rezept,draft\n").drafts) == [
        ("receipt", "Rezept", "")
    ]
    assert (glossary_harness.list_forms("de"), glossary_harness.concepts[0].slots["de"].state) == ([], "open")
    resolve_proposals(
        glossary_harness.termbase, [], [list_pending_proposals(glossary_harness.termbase)[0].id], actor="cy"
    )
    assert glossary_harness.import_content("en,de,status\nreceipt,Rezept,draft\npore,,\n").drafts == []


def test_conflicting_rows_are_queued_for_review(glossary_harness):
    report = glossary_harness.import_content("en,de\nsite,Seite\n" + "site,Website\n" * 3)
    assert (list_german_translations(glossary_harness), [cell.file for cell in report.conflicts]) == (
        [None],
        ["Seite", "Website"],
    )


def test_stored_form_with_separator_is_not_split_on_reimport(glossary_harness):
    glossary_harness.import_content("en,de\ntoggle,\n")
    apply_german_override(glossary_harness, "toggle", "Ein / Aus")
    glossary_harness.export_file("out.csv")
    assert glossary_harness.import_content(glossary_harness.read_file_text("out.csv")).unchanged == 1


def test_undo_preserves_subsequent_edits(glossary_harness):
    glossary_harness.import_content(TERMS, "terms.csv")
    incorrect_csv = "id,en,definition,de,fr\n,scar,a mark,Kerbe,x\n,mole,a spot,Mol,\n,pore,,Pore,\n,lip,,Lippe,\n"
    import_id = glossary_harness.import_content(incorrect_csv, overwrite=True).import_id
    apply_german_override(glossary_harness, "mole", "Fleck")
    edit_concept(glossary_harness.termbase, "lip", ConceptEdit(definition="of the mouth"), actor="cy")
    glossary_harness.import_content("en,de\nchin,Kinn\n", "later.csv")
    report = undo_import(glossary_harness.termbase, import_id, actor="cy")
    assert glossary_harness.list_translations() == [
        ("scar", {"de": "Narbe"}),
        ("mole", {"de": "Fleck"}),
        ("skin", {"de": "Haut"}),
        ("lip", {}),
        ("chin", {"de": "Kinn"}),
    ]
    assert (report.deleted, report.kept, report.removed_languages) == (1, ["lip", "mole"], ["fr"])
    with pytest.raises(InputError, match="already"):
        undo_import(glossary_harness.termbase, import_id, actor="cy")
    report = glossary_harness.import_content(incorrect_csv, "mended.csv", overwrite=True)
    assert (report.added, glossary_harness.list_translations()[0]) == (1, ("scar", {"de": "Kerbe", "fr": "x"}))


def test_reimport_after_undo_restores_machine_translations(glossary_harness):
    glossary_harness.import_content("en,de\nscar,\n")
    run_scripted_fill(glossary_harness.termbase, ScriptedProviders())
    assert (
        undo_import(glossary_harness.termbase, actor="cy").removed_languages,
        glossary_harness.list_translations(),
    ) == ([], [])
    glossary_harness.import_content("en,de\nscar,\npore,\n")
    assert list_german_translations(glossary_harness) == ["racsde", None]


def test_reimported_export_does_not_reapply_undone_import(glossary_harness):
    glossary_harness.import_content(TERMS, "terms.csv")
    glossary_harness.import_content(TERMS.replace("Narbe", "Kerbe") + "pore,,Pore\n", overwrite=True)
    glossary_harness.export_file("out.csv")
    undo_import(glossary_harness.termbase, actor="cy")
    glossary_harness.import_content(glossary_harness.read_file_text("out.csv"), "out.csv")
    assert list_german_translations(glossary_harness) == ["Narbe", "Mal", "Haut"]
    glossary_harness.import_content(TERMS.replace("Narbe", "Kerbe") + "pore,,Pore\n", overwrite=True)
    assert list_german_translations(glossary_harness) == ["Kerbe", "Mal", "Haut", "Pore"]


def apply_legacy_edit(desk, term, change):
    """Apply `change` to `term` as release 0.1.0 did: with no changesets and no glossary creation time."""
    termbase = desk.termbase
    [concept] = [concept for concept in termbase if concept.term == term]
    termbase.get_table("log", LogPage).delete([concept.log])
    termbase.edit_concepts([concept.id], change)
    termbase.update_glossary(lambda glossary: setattr(glossary, "created", 0))


def test_legacy_implicit_approvals_are_detected(glossary_harness):
    def add_implicit_approval(concept):
        concept.slots["de"].forms = [TermForm("Narbe"), TermForm("Narbe", origin="imported")]
        return [DecisionRecord("import", "de", ["Narbe"], detail="'Narbe' is now approved")]

    glossary_harness.import_content(TERMS + "pore,,Pore\n")
    apply_legacy_edit(glossary_harness, "scar", add_implicit_approval)
    apply_legacy_edit(
        glossary_harness, "mole", lambda concept: setattr(concept.slots["de"].forms[0], "status", "admitted")
    )
    apply_legacy_edit(glossary_harness, "skin", lambda concept: concept.notes.update(status="pending"))
    assert [suspect.form for suspect in find_suspect_approvals(glossary_harness.termbase)] == ["Mal", "Narbe", "Haut"]


def test_cli_import_conflict_resolution_and_undo(cli, tmp_path):
    (tmp_path / "terms.csv").write_text(TERMS)
    (tmp_path / "new.csv").write_text("en,de\nscar,Narbe\nmole,Fleck\npore,Pore\n")
    cli("import", "terms.csv")
    cli("override", "set", "scar", "Wundmal", "--to", "de")
    cli("override", "set", "mole", "Muttermal", "--to", "de")
    out = cli("import", "new.csv", "--reviewer", "Ann").out
    assert all(
        substring in out for substring in ("--overwrite", "'Fleck' is a conflict", "termgate conflicts", "--undo")
    )
    assert "new.csv (Ann)" in cli("conflicts").out
    assert cli("conflicts", "--accept", "nothing").status == 2
    assert "Accepted 'Fleck'" in cli("conflicts", "--accept", cli("conflicts", "--json").json[0]["id"]).out
    assert "deleted: 1" in cli("import", "--undo").out
    assert [(import_record["file"], "undone" in import_record) for import_record in cli("imports", "--json").json] == [
        ("new.csv", True),
        ("terms.csv", False),
    ]
    assert "Fleck" in cli("lookup", "mole", "--to", "de").out
