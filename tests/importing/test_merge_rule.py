"""A file replaces an approved value only if its merge base is known."""

import shlex

import pytest

from termgate.editing import apply_term_correction
from termgate.errors import ConflictError, InputError
from termgate.formats.glossaries import read_glossary
from termgate.importing.conflicts import list_pending_proposals, resolve_proposals
from termgate.importing.file_import import FileImport
from termgate.importing.import_log import list_imports
from termgate.operations.import_rollback import undo_import
from termgate.termbase.changesets import find_changeset
from termgate.termbase.revert import revert_changeset
from tests.importing.test_round_trip_edits import edit_exported_content, list_german_translations
from tests.operations.helpers import SimulatedCrashError, inject_crash_at_write

TERMS = "en,de\nvalve,Ventil\npump,Pumpe\nhose,Schlauch\n"


@pytest.fixture
def harness(glossary_harness):
    glossary_harness.import_content(TERMS, "terms.csv")
    return glossary_harness


def correct_german(harness, term, action, text):
    apply_term_correction(harness.termbase, term, "de", action, [text], actor="cy")


def get_last_revert_id(harness):
    return find_changeset(harness.termbase, list_imports(harness.termbase)[0].id).revert


def list_conflict_texts(harness):
    return [pending.proposal.text for pending in list_pending_proposals(harness.termbase)]


@pytest.mark.parametrize("name", ["terms.csv", "vendor.csv"])
def test_file_without_base_adds_rows_and_conflicts_with_approved_values(harness, name):
    harness.import_content(TERMS.replace("Pumpe", "Förderer") + "seal,Dichtung\n", name)
    assert list_german_translations(harness) == ["Ventil", "Pumpe", "Schlauch", "Dichtung"]
    assert list_conflict_texts(harness) == ["Förderer"]


def test_named_base_gives_three_way_merge(harness):
    correct_german(harness, "valve", "override", "Klappe")
    correct_german(harness, "hose", "override", "Leitung")
    edited = TERMS.replace("Pumpe", "Förderer").replace("Schlauch", "Rohr")
    for base in (None, harness.directory / "terms.csv"):
        harness.import_content(edited, base=base)
    assert (list_german_translations(harness), list_conflict_texts(harness)) == (
        ["Klappe", "Förderer", "Leitung"],
        ["Rohr"],
    )


def test_revision_id_is_stable_and_valid_only_in_its_glossary(harness, second_harness):
    for name in ("first.tbx", "second.tbx"):
        harness.export_file(name)
    assert harness.read_file_text("first.tbx") == harness.read_file_text("second.tbx")
    second_harness.import_content(TERMS)
    report = second_harness.import_content(edit_exported_content(harness, "first.tbx", Pumpe="Förderer"), "in.tbx")
    assert (report.has_base, list_conflict_texts(second_harness)) == (False, ["Förderer"])
    with pytest.raises(InputError, match="not a revision"):
        harness.import_content(TERMS, base="r1-" + "0" * 16)


def test_declared_source_follows_edits_reversals_and_undo(harness):
    harness.declare_source("terms.csv")
    for text in ("Pumpe", "Förderer", "Pumpe", "Heber"):
        harness.import_content(TERMS.replace("Pumpe", text), "terms.csv")
        assert list_german_translations(harness)[1] == text
    undo_import(harness.termbase, actor="cy")
    assert list_german_translations(harness)[1] == "Pumpe"
    harness.import_content(TERMS.replace("Pumpe", "Heber"), "terms.csv")
    assert (list_german_translations(harness)[1], list_conflict_texts(harness)) == ("Heber", [])


def test_cell_changed_back_without_base_is_a_conflict(harness):
    harness.import_content(TERMS.replace("Pumpe", "Förderer"), "terms.csv")
    resolve_proposals(harness.termbase, ["terms.csv"], [], actor="cy")
    assert harness.import_content(TERMS, "old-copy.csv").conflicts == []
    harness.import_content(TERMS, "terms.csv")
    assert list_conflict_texts(harness) == ["Pumpe"]


@pytest.mark.parametrize("is_declared", [False, True])
def test_row_numbers_do_not_rename_concepts(glossary_harness, is_declared):
    if is_declared:
        glossary_harness.declare_source()
    glossary_harness.import_content("id,en,de\n1,tap,Hahn\n2,hose,Schlauch\n")
    glossary_harness.import_content("id,en,de\n1,rooster,Hahn\n2,tap,Hahn\n3,hose,Schlauch\n")
    assert [concept.term for concept in glossary_harness.concepts] == ["tap", "hose", "rooster"]


def test_concurrent_files_with_the_same_row_numbers_stay_separate(harness):
    (path := harness.directory / "birds.csv").write_text("id,en,fr\n1,rooster,coq\n")
    file_import = FileImport(harness.workspace, path)
    harness.import_content("id,en,de\n1,tap,Hahn\n")
    with pytest.raises(ConflictError, match="Run this import again"):
        file_import.apply_import()
    FileImport(harness.workspace, path).apply_import()
    assert harness.list_translations()[3:] == [("tap", {"de": "Hahn"}), ("rooster", {"fr": "coq"})]


def test_declared_source_can_change_definition_and_translation_together(glossary_harness):
    glossary_harness.declare_source()
    for row in ("seal,a ring,Dichtring", "seal,a gasket,Dichtung"):
        glossary_harness.import_content(f"en,definition,de\n{row}\n")
    assert glossary_harness.list_translations() == [("seal", {"de": "Dichtung"})]


def test_do_not_translate_flag_conflicts_with_approved_translations(harness):
    harness.import_content("en,do not translate\npump,yes\n")
    assert (list_german_translations(harness)[1], list_conflict_texts(harness)) == ("Pumpe", ["yes"])


def test_foreign_id_does_not_duplicate_concept(harness):
    report = harness.import_content("id,en,de\nv7,pump,Förderer\n")
    assert (report.added, list_conflict_texts(harness)) == (0, ["Förderer"])


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("action", ["forbid", "reject"])
@pytest.mark.parametrize("name", ["out.csv", "out.tmx", "out.xlsx", "out.tbx", "out.json"])
def test_editing_a_translation_does_not_lift_a_ban(harness, name, action, overwrite):
    correct_german(harness, "pump", action, "Heber")
    harness.export_file(name)
    harness.import_content(edit_exported_content(harness, name, Pumpe="Heber"), name, overwrite=overwrite)
    assert (list_german_translations(harness)[1], list_conflict_texts(harness)) == ("Pumpe", ["Heber"])


def test_import_keeps_override_origin(harness, second_harness):
    second_harness.import_content(TERMS)
    correct_german(harness, "valve", "override", "Ventil")
    correct_german(harness, "pump", "override", "Förderer")
    harness.export_file("out.tbx")
    second_harness.import_content(harness.read_file_text("out.tbx"), "in.tbx", overwrite=True)
    second_harness.export_file("out.tbx")
    assert len({each.read_file_text("out.tbx").partition("<body>")[2] for each in (harness, second_harness)}) == 1


def test_report_describes_the_write_after_a_concurrent_import(harness):
    harness.export_file("out.tbx")
    imports = []
    for text in ("Förderer", "Heber"):
        (path := harness.directory / f"{text}.tbx").write_text(edit_exported_content(harness, "out.tbx", Pumpe=text))
        imports.append(FileImport(harness.workspace, path))
    for file_import in imports:
        file_import.apply_import()
    assert ["replaces" in each.report.rows[1].detail for each in imports] == [True, False]
    assert [cell.file for cell in imports[1].report.conflicts] == list_conflict_texts(harness) == ["Heber"]


@pytest.mark.parametrize("later_content", ["en,de\npump,Pumpe\n", "en,de,fr\npump,Pumpe,pompe\n"])
def test_undo_keeps_what_a_later_import_also_gave(harness, later_content):
    [record] = list_imports(harness.termbase)
    harness.import_content(later_content)
    assert undo_import(harness.termbase, record.id, actor="cy").kept == ["pump"]
    assert list_german_translations(harness) == ["Pumpe"]


@pytest.mark.parametrize("content", [TERMS, "en,de\n"])
def test_undo_without_id_refuses_after_ineffective_import(harness, cli, content):
    (harness.directory / "again.csv").write_text(content)
    cli("import", "again.csv")
    result = cli("import", "--undo")
    assert (result.status, "again.csv, changed nothing" in result.err, len(harness.concepts)) == (2, True, 3)
    assert cli(*result.err.split()[-3:]).status == 0
    assert harness.concepts == []


def test_interrupted_import_and_undo_resume_as_one_changeset(glossary_harness, monkeypatch):
    harness, store = glossary_harness, glossary_harness.workspace.store
    for module in ("importing.planning", "termbase.revert"):
        monkeypatch.setattr(f"termgate.{module}.EDIT_BATCH_SIZE", 1)

    def interrupt(operation):
        with monkeypatch.context() as patch, pytest.raises(SimulatedCrashError):  # noqa: PT012
            inject_crash_at_write(patch, store, 2, predicate=lambda collection: collection.endswith(":concepts"))
            operation()

    interrupt(lambda: harness.import_content(TERMS))
    assert harness.import_content(TERMS).added == 2
    assert [record.added for record in list_imports(harness.termbase)] == [3]
    interrupt(lambda: undo_import(harness.termbase, actor="cy"))
    revert_id = get_last_revert_id(harness)
    assert (undo_import(harness.termbase, actor="cy").deleted, harness.concepts) == (2, [])
    assert get_last_revert_id(harness) == revert_id
    harness.import_content(TERMS)
    interrupt(lambda: undo_import(harness.termbase, actor="cy"))
    assert (harness.import_content(TERMS).added, len(harness.concepts)) == (1, 3)


def test_revert_can_be_reverted(harness):
    harness.import_content(TERMS.replace("Pumpe", "Heber") + "seal,Dichtung\n", overwrite=True)
    expected = harness.list_translations()
    undo_import(harness.termbase, actor="cy")
    revert_changeset(harness.termbase, get_last_revert_id(harness), actor="cy")
    assert harness.list_translations() == expected


def test_printed_command_accepts_only_the_conflicts_of_this_file(harness, cli):
    for old, new in (("Ventil", "Klappe"), ("Pumpe", "Heber")):
        (harness.directory / "reply.csv").write_text(TERMS.replace(old, new))
        output = cli("import", "reply.csv").out
    [command] = [line.partition(": termgate ")[2] for line in output.splitlines() if "--accept" in line]
    cli(*shlex.split(command))
    assert (list_german_translations(harness), list_conflict_texts(harness)) == (
        ["Ventil", "Heber", "Schlauch"],
        ["Klappe"],
    )


def test_accepting_a_file_is_limited_to_the_given_languages(harness):
    harness.import_content("en,fr\npump,pompe\n")
    harness.import_content("en,de,fr\npump,Heber,groupe\n", "vendor.csv")
    resolve_proposals(harness.termbase, ["vendor.csv"], [], actor="cy", languages=["fr"])
    assert harness.list_translations()[1] == ("pump", {"de": "Pumpe", "fr": "groupe"})


@pytest.mark.parametrize("header", ["source,target,into", "source,target,x,y"])
def test_column_of_language_names_gives_each_rows_language(glossary_harness, header):
    source_cell = "en," * (header.count(",") - 2)
    glossary_harness.import_content(f"{header}\ntap,robinet,{source_cell}fr\nhose,Schlauch,{source_cell}de\n")
    assert glossary_harness.list_translations() == [("tap", {"fr": "robinet"}), ("hose", {"de": "Schlauch"})]


def test_usage_report_is_read_as_reference_but_not_imported(harness):
    rows = ["c1,pump,de,Pumpe,9,10,,", "c1,pump,de,Heber,1,10,,", "c1,pump,fr,pompe,4,4,,"]
    with pytest.raises(InputError, match="termgate approve"):
        harness.import_content("\n".join(["id,term,language,form,strings,total,doubt,written", *rows]))
    entries = read_glossary(harness.directory / "in.csv", source="en").entries
    assert [form.text for entry in entries for forms in entry.forms.values() for form in forms] == ["Pumpe", "pompe"]
