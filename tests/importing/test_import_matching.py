import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.editing.concept_merge import merge_concepts
from termgate.editing.concepts import delete_concepts, undelete_concept
from termgate.errors import InputError
from termgate.formats.glossaries.tables import read_table_rows
from termgate.importing.merge_base import IncomingFile
from termgate.importing.planning import add_entries, plan_import
from termgate.model import TermForm
from termgate.storage.sqlite import SqliteStore
from termgate.termbase.entries import GlossaryEntry
from tests.glossary_factory import create_glossary


def build_entry(term, definition="", de="", **fields):
    forms = {"de": [TermForm(de, origin="imported")]} if de else {}
    return GlossaryEntry([TermForm(term, origin="imported")], definition, forms=forms, **fields)


def edit_first_concept(desk, edit):
    desk.termbase.edit_concepts([desk.concepts[0].id], edit)


def test_add_entries_preserves_order_in_each_store(store):
    termbase, entries = (
        create_glossary(store),
        [build_entry(" zit "), build_entry("acne", de="Akne"), build_entry("\u200b")],
    )
    preview = add_entries(termbase, entries, dry_run=True)
    assert list(termbase) == []
    summary = add_entries(termbase, entries, actor="editor")
    assert [outcome.action for outcome in summary.rows] == ["added", "added", "skipped"]
    concepts = sorted(termbase, key=lambda concept: concept.order)
    assert preview.concept_ids == summary.concept_ids == [concept.id for concept in concepts]
    assert [(c.term, c.slots["de"].state) for c in concepts] == [("zit", "open"), ("acne", "accepted")]
    (decision,) = termbase.list_decisions(concepts[1])
    assert (decision.action, decision.language, decision.forms, decision.who) == ("import", "de", ["Akne"], "editor")


def test_case_variants_split_only_when_translations_differ(glossary_harness):
    glossary_harness.import_content(
        "en,de\nMW,Megawatt\nmW,Milliwatt\nscar,Narbe\nScar,\nPolish,Polnisch\npolish,Politur\n"
    )
    assert [concept.term for concept in glossary_harness.concepts] == ["MW", "mW", "scar", "Polish", "polish"]


def test_changed_definition_updates_concept_and_reopens_slot(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("en,definition,de,origin\nmole,a spot,Mal,consensus\n")
    report = glossary_harness.import_content("en,definition\nmole,a dark spot\n")
    assert "'a spot' is now 'a dark spot'" in report.rows[0].detail
    (concept,) = glossary_harness.concepts
    assert (concept.slots["de"].state, concept.slots["de"].forms[0].stale) == ("open", True)


def test_new_definition_and_translation_create_homograph(glossary_harness):
    glossary_harness.import_content("en,definition,de\nmole,skin,Muttermal\n")
    assert glossary_harness.import_content("en,definition,de\nmole,unit,Mol\n").added == 1
    assert glossary_harness.import_content("en,de,fr\nmole,Mol,mole\n").updated == 1
    assert glossary_harness.list_translations() == [
        ("mole", {"de": "Muttermal"}),
        ("mole", {"de": "Mol", "fr": "mole"}),
    ]
    assert "several concepts" in glossary_harness.import_content("en,ja\nmole,モグラ\n").rows[0].detail


def test_reimport_replaces_changed_cells_and_ignores_blank_cells(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("en,de,fr,definition,dnt,synonyms\nscar,Nabre,cicatrice,a mark,no,cicatrix\n")
    report = glossary_harness.import_content("en,de,fr,definition,dnt,synonyms\nscar,Narbe,,,,\n")
    assert report.rows[0].detail == "de: 'Narbe' (replaces 'Nabre')"
    assert glossary_harness.list_translations() == [("scar", {"de": "Narbe", "fr": "cicatrice"})]
    assert (glossary_harness.concepts[0].definition, glossary_harness.concepts[0].names) == (
        "a mark",
        ["scar", "cicatrix"],
    )


def test_new_origin_becomes_active_and_retains_previous_form(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("en,de\nscar,Narbe\n", origin="agency")
    glossary_harness.import_content("en,de\nscar,Wundmal\n", origin="legacy")
    assert [(f.text, f.origin) for f in glossary_harness.concepts[0].slots["de"].forms] == [
        ("Wundmal", "legacy"),
        ("Narbe", "agency"),
    ]


def test_approving_duplicate_form_records_both_origins(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe\n", origin="legacy")
    assert glossary_harness.import_content("en,de\nscar,Narbe\n").unchanged == 1
    glossary_harness.import_content("en,de\nscar,Narbe\n", approve=True)
    assert [form.origin for form in glossary_harness.concepts[0].slots["de"].forms] == ["legacy", "imported"]


def test_id_collision_from_unrelated_file_does_not_overwrite(glossary_harness):
    glossary_harness.import_content("id,en,de\n1,scar,Narbe\n")
    for _ in range(2):
        glossary_harness.import_content("id,en,de\n1,mole,Muttermal\n1,skin,Haut\n")
        assert glossary_harness.list_translations() == [
            ("scar", {"de": "Narbe"}),
            ("mole", {"de": "Muttermal"}),
            ("skin", {"de": "Haut"}),
        ]


def test_duplicate_id_rows_match_same_concepts_on_reimport(glossary_harness):
    glossary_harness.import_content(text := "id,en,definition,de\n1,polish,,Politur\n1,Polish,of Poland,polnisch\n")
    assert glossary_harness.import_content(text + "2,scar,,Narbe\n").updated == 0


def test_shared_definition_does_not_confirm_id_match(glossary_harness):
    glossary_harness.import_content("id,en,definition\n1,Botox,brand name\n2,Dysport,brand name\n")
    assert (
        glossary_harness.import_content("id,en,definition\n1,Juvederm,brand name\n2,Sculptra,brand name\n").added == 2
    )


def test_synonym_matches_concept_unless_translation_differs(glossary_harness):
    glossary_harness.import_content("en,synonyms,de\nbruise,contusion,Bluterguss\n")
    assert glossary_harness.import_content("en,de\ncontusion,Bluterguss\n").unchanged == 1
    assert glossary_harness.import_content("en,de\ncontusion,Prellung\n").added == 1


def test_id_match_allows_term_rename(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("id,en,de\n1,skar,Narbe\n")
    glossary_harness.import_content("id,en,de\n1,scar,Narbe\n")
    assert [(concept.id, concept.names) for concept in glossary_harness.concepts] == [("1", ["scar"])]


def test_rows_with_ids_match_concepts_imported_without_ids(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("en\nscar\n")
    glossary_harness.import_content("id,en,de\nc1,scar,Narbe\n")
    glossary_harness.import_content("id,en,de\nc1,scar,Wundmal\n")
    assert glossary_harness.list_translations() == [("scar", {"de": "Wundmal"})]


def test_previous_term_matches_renamed_concept(glossary_harness):
    glossary_harness.import_content("en\nskar\n")
    glossary_harness.import_content(f"entry id,en\n{glossary_harness.concepts[0].id},scar\n", overwrite=True)
    assert glossary_harness.import_content("en\nskar\n", "old.csv").unchanged == 1
    glossary_harness.import_content("en\nskar\n", overwrite=True)
    assert [concept.term for concept in glossary_harness.concepts] == ["scar", "skar"]


@pytest.mark.parametrize("origin", ["imported", "override"])
def test_import_preserves_overrides_and_rejections(glossary_harness, origin):
    glossary_harness.import_content("en,de,fr\nscar,,\n")

    def add_override_and_rejection(concept):
        concept.slots["de"].forms = [TermForm("Narbe", origin="override")]
        concept.slots["fr"].rejected = ["marque"]

    edit_first_concept(glossary_harness, add_override_and_rejection)
    report = glossary_harness.import_content(f"en,de,fr,origin\nscar,Wundmal,marque,{origin}\n")
    assert glossary_harness.list_translations() == [("scar", {"de": "Narbe"})]
    assert [(cell.file, cell.glossary) for cell in report.conflicts] == [("Wundmal", "Narbe"), ("marque", "")]


def test_scraped_origin_is_not_approved(glossary_harness):
    glossary_harness.import_content("en,de,origin\nscar,Narbe,Scraped\nmole,Mal,\n", origin="agency")
    assert [(c.slots["de"].forms[0].origin, c.slots["de"].state) for c in glossary_harness.concepts] == [
        ("scraped", "open"),
        ("agency", "accepted"),
    ]


def test_retired_origin_is_rejected_before_write(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe\n")
    glossary_harness.termbase.update_glossary(lambda record: record.retired.append("legacy"))
    with pytest.raises(InputError, match=r"Line 3: .* retired"):
        glossary_harness.import_content("en,fr,origin\nmole,grain,\nskin,peau,legacy\n")
    assert (len(glossary_harness.concepts), glossary_harness.termbase.glossary.languages) == (1, ["de"])


@pytest.mark.parametrize(
    ("entries", "error_pattern"),
    [
        ([build_entry("mole", f"sense {n}") for n in range(201)], "over 200 concepts"),
        ([build_entry("mole", de=f"Mal {n}") for n in range(201)], "at most 200 terms"),
        ([build_entry("scar"), build_entry("mole", "x" * 5_001)], "Line 2: the definition"),
        ([build_entry("scar"), build_entry("mole", notes={"note": "x" * 200_000})], "Line 2: .* bytes"),
        ([build_entry("scar"), build_entry("mole", id="😀" * 200 + "x")], "Line 2: the id"),
    ],
    ids=["homographs", "synonyms", "definition", "notes", "id"],
)
def test_entries_over_limits_are_rejected(sqlite_store, entries, error_pattern):
    termbase = create_glossary(sqlite_store)
    with pytest.raises(InputError, match=error_pattern):
        add_entries(termbase, entries)
    assert list(termbase) == []


def test_concurrently_created_concept_is_not_duplicated(sqlite_store, monkeypatch):
    add_entries(termbase := create_glossary(sqlite_store), [build_entry("scar")])
    monkeypatch.setattr(termbase.terms, "find_concept_ids", lambda texts: {})
    add_entries(termbase, [build_entry("scar", de="Narbe")])
    assert [concept.slots["de"].forms[0].text for concept in termbase] == ["Narbe"]


def test_concurrent_writers_add_each_concept_once(sqlite_store):
    termbase, entries = create_glossary(sqlite_store), [build_entry(f"term {n}", de=f"Wort {n}") for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: add_entries(termbase, entries).concept_ids, range(4)))
    assert ids[1:] == ids[:-1]
    assert [len(termbase.list_decisions(concept)) for concept in termbase] == [1] * 200


ENTRY_LISTS = st.lists(
    st.builds(
        build_entry,
        st.sampled_from(["mole", "Mole", "scar"]),
        st.sampled_from(["", "", "skin", "unit"]),
        st.sampled_from(["", "Mal", "Mol"]),
        id=st.sampled_from(["", "", "", "1", "a/b"]),
    ),
    max_size=5,
)


@settings(max_examples=400)
@given(ENTRY_LISTS, ENTRY_LISTS)
def test_reimport_is_idempotent(initial_entries, entries):
    termbase = create_glossary(SqliteStore(":memory:"))

    def import_entries(rows, name):
        return plan_import(termbase, rows, IncomingFile(name)).apply_plan(termbase)

    import_entries(initial_entries, "one")
    first_summary = import_entries(entries, "two")
    stored_concepts = list(termbase)
    second_summary = import_entries(entries, "two")
    import_entries(initial_entries, "one")
    assert first_summary.added + first_summary.updated + first_summary.unchanged + first_summary.skipped == len(entries)
    assert (second_summary.added, second_summary.updated) == (0, 0)
    assert list(termbase) == stored_concepts


def test_planning_module_does_not_import_file_parsers():
    code = "import sys, termgate.importing.planning; "
    code += "print({'lxml', 'python_calamine', 'termgate.formats.glossaries'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_homograph_does_not_inherit_approved_forms(glossary_harness):
    glossary_harness.import_content("en,definition,de\nmole,spot on skin,Leberfleck\n")
    assert [cell.file for cell in glossary_harness.import_content("en,definition\nmole,a burrower\n").conflicts] == [
        "a burrower"
    ]
    assert glossary_harness.import_content("en,definition,de\nmole,naevus,Leberfleck\n").updated == 1
    assert (
        glossary_harness.import_content(
            f"entry id,en,definition\n{glossary_harness.concepts[0].id},mole,birthmark\n"
        ).updated
        == 1
    )
    assert glossary_harness.import_content("en,definition\nmole,birthmark\nmole,SI unit\n").added == 1
    assert glossary_harness.list_translations() == [("mole", {"de": "Leberfleck"}), ("mole", {})]


def test_import_updates_definition_of_one_homograph(glossary_harness):
    glossary_harness.declare_source()
    glossary_harness.import_content("en,definition\nmole,spot on skin\nmole,SI unit\n")
    glossary_harness.import_content("en,definition\nmole,naevus\nmole,SI unit\n")
    assert [concept.definition for concept in glossary_harness.concepts] == ["naevus", "SI unit"]
    assert glossary_harness.import_content("en,definition\nmole,burrowing animal\n", "zoo.csv").added == 1


def seed_machine_translations(desk):
    desk.import_content("en,de\n" + "".join(f"term {n},Wort {n}\n" for n in range(10)), origin="consensus")


def list_approved_texts(desk):
    return [form.text for concept in desk.concepts for form in concept.slots["de"].forms if form.is_approved]


@pytest.mark.parametrize("name", ["csv", "crowdin", "lokalise", "deepl"])
def test_reimported_export_approves_only_edited_forms(glossary_harness, name):
    seed_machine_translations(glossary_harness)
    [path] = glossary_harness.export_file("out.csv", format=name).files
    edited_text = glossary_harness.read_file_text(path).replace("Wort 3", "Begriff")
    report = glossary_harness.import_content(edited_text, targets=["de"])
    assert (report.updated, report.unchanged, list_approved_texts(glossary_harness)) == (1, 9, ["Begriff"])
    assert report.unapproved == 9
    assert glossary_harness.import_content(edited_text, targets=["de"]).unchanged == 10
    glossary_harness.import_content(edited_text, targets=["de"], origin="reviewed")
    assert list_approved_texts(glossary_harness) == ["Begriff"]
    glossary_harness.import_content(edited_text, targets=["de"], approve=True)
    assert len(set(list_approved_texts(glossary_harness))) == 10


def test_approved_status_approves_machine_translation(glossary_harness):
    seed_machine_translations(glossary_harness)
    glossary_harness.import_content(
        "en,de,status\nterm 1,Wort 1,approved\nterm 2,Wort 2,preferred\nterm 3,Begriff,\nterm 4,Wort 4,\n"
    )
    assert list_approved_texts(glossary_harness) == ["Wort 1", "Begriff"]


def test_reused_id_does_not_overwrite_deleted_concept(glossary_harness):
    glossary_harness.import_content("entry id,en,de\nc1,scar,Narbe\n")
    delete_concepts(glossary_harness.termbase, ["scar"], actor="")
    assert glossary_harness.import_content(updated_csv := "entry id,en,de\nc1,mole,Muttermal\n").added == 1
    assert glossary_harness.import_content(updated_csv).unchanged == 1
    undelete_concept(glossary_harness.termbase, "scar", actor="")
    assert glossary_harness.list_translations() == [("scar", {"de": "Narbe"}), ("mole", {"de": "Muttermal"})]


@pytest.mark.parametrize(
    ("term", "cell", "forms"),
    [
        ("scar", "Narbe; Wundmal", ["Narbe", "Wundmal"]),
        ("scar", "Narbe | Wundmal | Schmiss", ["Narbe", "Wundmal", "Schmiss"]),
        ("wait; retry", "warten; wiederholen", ["warten; wiederholen"]),
        ("summary", "tl;dr", ["tl;dr"]),
        ("scar", "Narbe (f; med.)", ["Narbe (f; med.)"]),
    ],
)
def test_cell_alternatives_are_imported_as_synonyms(glossary_harness, term, cell, forms):
    glossary_harness.import_content(f'en,de\n"{term}","{cell}"\n')
    assert glossary_harness.list_forms("de") == [
        (text, "admitted" if index else "preferred") for index, text in enumerate(forms)
    ]


def test_omegat_synonym_rows_reimport_unchanged(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe; Wundmal\n", origin="consensus")
    [path] = glossary_harness.export_file("out.txt", format="omegat").files
    assert (
        glossary_harness.import_content(glossary_harness.read_file_text(path), "in.txt", targets=["de"]).updated,
        list_approved_texts(glossary_harness),
    ) == (0, [])


def test_form_moved_to_forbidden_column_becomes_approved(glossary_harness):
    glossary_harness.import_content("en,de\nscar,Narbe; Wundmal\n", origin="consensus")
    glossary_harness.export_file("out.xlsx")
    header, row = (row.cells for row in read_table_rows(glossary_harness.directory / "out.xlsx"))
    glossary_harness.import_content(f"{','.join(header)},forbidden [de]\n{','.join(row)},Narbe\n")
    assert (glossary_harness.list_translations(), list_approved_texts(glossary_harness)) == (
        [("scar", {"de": "Wundmal"})],
        ["Narbe"],
    )


@pytest.fixture
def merged_harness(glossary_harness):
    glossary_harness.import_content("id,en,definition,de\nc1,folder,Holds files,Ordner\nc2,directory,A path,Pfad\n")
    merge_concepts(glossary_harness.termbase, "directory", "folder", actor="cy")
    return glossary_harness


@pytest.mark.parametrize(
    "content",
    ["en,de\ndirectory,Katalog\n", "id,en,de\nc2,directory,Katalog\n", "en,definition,de\ndirectory,A path,Katalog\n"],
)
def test_overwrite_applies_row_of_merged_concept_to_merge_target(merged_harness, content):
    for _ in range(2):
        assert merged_harness.import_content(content, "new.csv", overwrite=True).added == 0
        assert merged_harness.list_translations() == [("folder", {"de": "Katalog"})]


def test_overwrite_follows_consecutive_merges(merged_harness):
    merged_harness.import_content("en,de\ncontainer,Behälter\n", "other.csv")
    merge_concepts(merged_harness.termbase, "folder", "container", actor="cy")
    merged_harness.import_content("en,de\ndirectory,Katalog\n", overwrite=True)
    assert merged_harness.list_translations() == [("container", {"de": "Katalog"})]


def test_overwrite_prefers_row_of_merge_target(merged_harness):
    report = merged_harness.import_content("id,en,de\nc2,directory,Katalog\nc1,folder,Mappe\n", overwrite=True)
    assert (report.skipped, merged_harness.list_translations()) == (1, [("folder", {"de": "Mappe"})])


def test_overwrite_adds_new_sense_of_merged_term(merged_harness):
    merged_harness.import_content("en,definition,de\ndirectory,A list of people,Adressbuch\n", "b.csv", overwrite=True)
    assert merged_harness.list_translations() == [("folder", {"de": "Ordner"}), ("directory", {"de": "Adressbuch"})]
