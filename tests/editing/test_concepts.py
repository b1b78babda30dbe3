import pytest

from termgate.editing import apply_term_correction
from termgate.editing.concept_merge import merge_concepts
from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept, hash_editable_fields, undelete_concept
from termgate.errors import ConflictError, InputError
from termgate.model import ChangeProposal, TermForm
from termgate.termbase import Termbase
from termgate.termbase.lookup import lookup_translations, resolve_concept
from tests.editing.slot_helpers import load_concept, record_attempt
from tests.glossary_factory import add_test_concept, create_glossary, strip_volatile_fields


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store)


def lookup_active_forms(termbase, term, language):
    return [(match.form, match.admitted) for match in lookup_translations(termbase, [term], language)[term]]


def test_definition_change_marks_only_generated_forms_stale(termbase):
    add_test_concept(termbase, "filler", {"de": "Spachtel"}, origin="consensus")
    apply_term_correction(termbase, "filler", "ja", "override", ["フィラー"], actor="ana")
    edited = edit_concept(termbase, "filler", ConceptEdit(definition="A gel"), actor="ana")
    assert [(slot.state, slot.forms[0].stale) for slot in edited.slots.values()] == [
        ("open", True),
        ("accepted", False),
    ]
    assert termbase.list_decisions(edited)[-1].detail == "definition: none → “A gel”"


def test_edit_updates_term_and_synonyms(termbase):
    add_test_concept(termbase, "nose job", {"de": "Nasen-OP"}, synonyms=["rhinoplasty", "nose op"])
    edit = ConceptEdit(term="rhinoplasty", add_synonyms=["nose job"], remove_synonyms=["Nose op"])
    assert edit_concept(termbase, "nose job", edit, actor="ana").names == ["rhinoplasty", "nose job"]
    assert lookup_active_forms(termbase, "nose op", "de") == []


def test_edit_rejects_duplicate_term_and_stale_hash(termbase):
    skin, _ = add_test_concept(termbase, "skin"), add_test_concept(termbase, "hide")
    with pytest.raises(InputError, match="in the glossary already"):
        edit_concept(termbase, "skin", ConceptEdit(term="Hide"), actor="ana")
    edit_concept(
        termbase, skin.id, ConceptEdit(category="anatomy"), actor="ana", expected_hash=hash_editable_fields(skin)
    )
    with pytest.raises(ConflictError):
        edit_concept(
            termbase, skin.id, ConceptEdit(category="body"), actor="bo", expected_hash=hash_editable_fields(skin)
        )


def test_delete_and_undelete(termbase):
    skin = add_test_concept(termbase, "skin", {"de": "Haut"})
    with pytest.raises(InputError, match="not in the glossary"):
        delete_concepts(termbase, ["skin", "scalp"], actor="ana")
    delete_concepts(termbase, ["skin"], actor="ana")
    assert load_concept(termbase, skin).deleted
    assert lookup_active_forms(termbase, "skin", "de") == []
    restored_concept = undelete_concept(termbase, "skin", actor="ana")
    assert restored_concept.slots == skin.slots
    assert [decision.action for decision in termbase.list_decisions(restored_concept)] == ["delete", "undelete"]


def create_merge_concepts(termbase):
    add_test_concept(termbase, "rhinoplasty", {"de": "Rhinoplastik", "ja": "鼻整形"}, origin="consensus")
    nose = add_test_concept(termbase, "nose job", {"de": "Nasenkorrektur"}, origin="consensus", synonyms=["nose op"])
    apply_term_correction(termbase, "nose job", "ja", "override", ["鼻形成術"], actor="ana")
    apply_term_correction(termbase, "nose job", "de", "reject", ["Nasenjob"], actor="ana")
    apply_term_correction(termbase, "rhinoplasty", "de", "forbid", ["Nasenplastik"], actor="bo")
    return nose


def assert_merged(termbase):
    merged = resolve_concept(termbase, "nose op")
    assert merged.names == ["rhinoplasty", "nose job", "nose op"]
    assert lookup_active_forms(termbase, "nose job", "de") == [("Rhinoplastik", ["Nasenkorrektur"])]
    assert lookup_active_forms(termbase, "nose job", "ja") == [("鼻形成術", [])]
    assert merged.slots["de"].rejected == ["Nasenjob"]
    history = [(decision.action, decision.who) for decision in termbase.list_decisions(merged)]
    assert history == [("forbid", "bo"), ("override", "ana"), ("reject", "ana"), ("merge", "cy")]


def test_merge_preserves_data_and_is_idempotent(store):
    termbase = create_glossary(store)
    nose = create_merge_concepts(termbase)
    for name in ("nose job", "nose job", nose.id):
        merge_concepts(termbase, name, "rhinoplasty", actor="cy")
    assert_merged(termbase)


@pytest.mark.parametrize("write_limit", range(3))
def test_merge_completes_on_retry_after_crash(termbase, monkeypatch, write_limit):
    create_merge_concepts(termbase)
    edit, remaining_writes = Termbase.edit_concepts, iter(range(write_limit))

    def edit_or_raise(*arguments, **options):
        if next(remaining_writes, None) is None:
            raise KeyboardInterrupt
        return edit(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Termbase, "edit_concepts", edit_or_raise)
        with pytest.raises(KeyboardInterrupt):
            merge_concepts(termbase, "nose job", "rhinoplasty", actor="cy")
    assert ("鼻形成術", []) in lookup_active_forms(termbase, "nose job", "ja")
    merge_concepts(termbase, "nose job", "rhinoplasty", actor="cy")
    assert_merged(termbase)


def test_merge_preserves_concurrent_override(termbase, monkeypatch):
    nose = create_merge_concepts(termbase)
    edit = Termbase.edit_concepts

    def edit_after_concurrent_write(self, ids, *arguments, **options):
        if ids == [nose.id]:
            monkeypatch.undo()
            apply_term_correction(termbase, nose.id, "de", "override", ["Nasen-OP"], actor="di")
        return edit(self, ids, *arguments, **options)

    monkeypatch.setattr(Termbase, "edit_concepts", edit_after_concurrent_write)
    merge_concepts(termbase, "nose job", "rhinoplasty", actor="cy")
    assert lookup_active_forms(termbase, "nose job", "de") == [("Nasen-OP", [])]


@pytest.mark.parametrize(
    ("target_origin", "source_origin", "expected"),
    [
        ("override", "override", ("A", ["B"])),
        ("override", "imported", ("A", ["B"])),
        ("imported", "override", ("A", ["B"])),
        ("consensus", "imported", ("B", [])),
        ("imported", "consensus", ("A", [])),
    ],
)
def test_merge_preserves_ranks_and_approved_forms(termbase, target_origin, source_origin, expected):
    add_test_concept(termbase, "a", {"de": "A"}, origin=target_origin)
    add_test_concept(termbase, "b", {"de": "B"}, origin=source_origin)
    merge_concepts(termbase, "b", "a", actor="cy")
    assert lookup_active_forms(termbase, "b", "de") == [expected]


def test_merge_keeps_imported_translation_preferred_and_revertible(cli, tmp_path):
    (path := tmp_path / "terms.csv").write_text("en,de\ninvoice,Rechnung\n")
    cli("import", str(path), "--from", "en")
    cli("concept", "add", "bill", "--form", "de=Faktura")
    assert "Rechnung, Faktura (imported)" in cli("concept", "merge", "bill", "--into", "invoice").out
    cli("import", "--undo")
    output = cli("lookup", "invoice", "--to", "de").out
    assert ("Faktura" in output, "Rechnung" in output) == (True, False)


def test_merge_does_not_activate_outranked_source_translation(termbase):
    add_test_concept(termbase, "invoice", {"de": "Rechnung"}, origin="imported")
    add_test_concept(termbase, "bill", {"de": "Schnabel"}, origin="imported")
    apply_term_correction(termbase, "bill", "de", "override", ["Faktura"], actor="ana")
    merge_concepts(termbase, "bill", "invoice", actor="cy")
    assert lookup_active_forms(termbase, "bill", "de") == [("Rechnung", ["Faktura"])]


@pytest.mark.parametrize(("origin", "variants"), [("override", ["B"]), ("imported", ["B"]), ("consensus", [])])
def test_merge_keeps_approved_fallback_translation_preferred(termbase, origin, variants):
    target = add_test_concept(termbase, "a", {"de": "A"}, origin="imported")
    add_test_concept(termbase, "b", {"de": "B"}, origin=origin)

    def demote_translation(concept):
        concept.slots["de"].forms = [TermForm("A", "admitted", "imported")]
        return []

    termbase.edit_concepts([target.id], demote_translation)
    merge_concepts(termbase, "b", "a", actor="cy")
    assert lookup_active_forms(termbase, "a", "de") == [("A", variants)]


def test_merge_allows_non_conflicting_blocks(termbase):
    add_test_concept(termbase, "a", {"de": "E-Mail"}, origin="override")
    add_test_concept(termbase, "b", {"ja": "メイル"}, origin="consensus")
    for term, language, action, text in [
        ("b", "de", "forbid", "Email"),
        ("a", "ja", "reject", "メイル"),
        ("b", "de", "reject", "Post"),
        ("b", "de", "admit", "Post"),
    ]:
        apply_term_correction(termbase, term, language, action, [text], actor="ana")
    merge_concepts(termbase, "b", "a", actor="cy")
    assert lookup_active_forms(termbase, "b", "de") + lookup_active_forms(termbase, "b", "ja") == [
        ("E-Mail", ["Post"]),
        (None, []),
    ]


def test_merge_rejects_flag_mismatch_and_same_concept(termbase):
    add_test_concept(termbase, "Botox", do_not_translate=True)
    add_test_concept(termbase, "toxin")
    with pytest.raises(InputError, match="do-not-translate"):
        merge_concepts(termbase, "Botox", "toxin", actor="cy")
    with pytest.raises(InputError, match="one concept already"):
        merge_concepts(termbase, "Toxin", "toxin", actor="cy")


def test_merge_with_inherited_definition_does_not_reopen_slots(termbase):
    target_concept = record_attempt(
        termbase, add_test_concept(termbase, "a", {"de": "A"}, origin="consensus"), "ja", "あ"
    )
    add_test_concept(
        termbase, "b", definition="A letter", proposals=[ChangeProposal("category", "letters", "conflict")]
    )
    merged = merge_concepts(termbase, "b", "a", actor="cy")
    assert (merged.definition, len(merged.proposals)) == ("A letter", 1)
    assert [strip_volatile_fields(slot) for slot in merged.slots.values()] == [
        strip_volatile_fields(slot) for slot in target_concept.slots.values()
    ]


def test_reverted_definition_restores_only_unmodified_slots(termbase):
    add_test_concept(termbase, "filler", {"de": "Filler", "ja": "充填"}, origin="consensus", definition="A gel")
    for definition in ("A paste", "A putty"):
        edit_concept(termbase, "filler", ConceptEdit(definition=definition), actor="ana")
    apply_term_correction(termbase, "filler", "ja", "reject", ["充填"], actor="bo")
    slots = edit_concept(termbase, "filler", ConceptEdit(definition="A gel"), actor="ana").slots
    assert (slots["de"].state, slots["de"].forms[0].stale, slots["ja"].forms) == ("accepted", False, [])


def test_concept_add_command_creates_and_validates_concepts(cli):
    assert "--from" in cli("concept", "add", "mole").err
    forms = ["--form", "de=Muttermal", "--form", "German=Leberfleck", "--form", "ja=a=b"]
    added = cli("concept", "add", "mole", "--from", "en", "--definition", "A spot", *forms, "--json").json
    assert [(t["form"], t["admitted"], t["state"]) for t in added["translations"]] == [
        ("Muttermal", ["Leberfleck"], "accepted"),
        ("a=b", [], "accepted"),
    ]
    for options, message in [
        ([], "needs a definition of its own"),
        (["--definition", "A spot"], "in the glossary already"),
        (["--definition", "A unit", "--form", "Mol"], "as in de=Narbe"),
        (["--definition", "A unit", "--form", "fr=mole"], "no target language fr"),
    ]:
        result = cli("concept", "add", "Mole", *options)
        assert (result.status, message in result.err) == (2, True)
    assert "concept merge" in cli("concept", "add", "mole", "--definition", "A unit", "--form", "de=Mol").err
    assert [form in cli("lookup", "mole", "--to", "de").out for form in ("Muttermal", "Mol")] == [True, True]


def test_undelete_reverts_merge_in_target(termbase):
    add_test_concept(termbase, "local anesthesia", {"de": "örtliche Betäubung"})
    target = add_test_concept(termbase, "general anesthesia", {"de": "Narkose"}, origin="consensus")
    merge_concepts(termbase, "local anesthesia", target.id, actor="cy")
    undelete_concept(termbase, "local anesthesia", actor="cy")
    assert lookup_active_forms(termbase, "general anesthesia", "de") == [("Narkose", [])]
    assert lookup_active_forms(termbase, "local anesthesia", "de") == [("örtliche Betäubung", [])]


def test_merge_keeps_stale_translation_of_target_preferred(termbase):
    add_test_concept(termbase, "hide", {"de": "Fell"}, origin="consensus")
    add_test_concept(termbase, "skin", {"de": "Haut"}, origin="consensus")
    edit_concept(termbase, "skin", ConceptEdit(definition="The organ"), actor="cy")
    merge_concepts(termbase, "hide", "skin", actor="cy")
    assert lookup_active_forms(termbase, "skin", "de") == [("Haut", ["Fell"])]
