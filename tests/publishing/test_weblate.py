"""Tests the workflow in docs/publishing.md: one TBX file per language, edited with the library that Weblate uses."""

import pytest
from translate.storage.tbx import tbxfile

from termgate.gate.active_translations import get_active_translations
from termgate.model import TermForm
from termgate.termbase import GlossaryRegistry

TERMS = (
    "en,de,ja,definition,forbidden [de]\nscar,,傷跡,a mark,\nbruise,,,,\nskin,Haut,,,\nmole,,,,\ninvoice,,,,Faktura\n"
)
MACHINE_TRANSLATIONS = {"scar": "Narbe", "bruise": "Fleck"}


@pytest.fixture
def termbase(cli, sqlite_store):
    assert cli("import", "-", "--from", "en", input=TERMS).status == 0
    termbase = GlossaryRegistry(sqlite_store).open_termbase(None)
    concept_ids = [concept.id for concept in termbase if concept.term in MACHINE_TRANSLATIONS]
    termbase.edit_concepts(
        concept_ids, lambda concept: concept.slots["de"].forms.append(TermForm(MACHINE_TRANSLATIONS[concept.term]))
    )
    assert cli("export", "de.tbx", "--to", "de").status == 0
    return termbase


def edit_tbx_file(path, **edits):
    file = tbxfile.parsestring(path.read_bytes(), sourcelanguage="en", targetlanguage="de")
    original_units = {unit.source: (unit.target or "", unit.getnotes("definition")) for unit in file.units}
    for unit in file.units:
        if unit.source in edits:
            unit.settarget(edits[unit.source], "de")
    path.write_bytes(bytes(file))
    return original_units


def get_german_translations(termbase):
    return {
        c.term: (form.text, form.is_approved) for c in termbase if (form := get_active_translations(c, "de").preferred)
    }


def test_tbx_contains_preferred_translations_and_round_trips(termbase, cli, tmp_path):
    original_concepts = list(termbase)
    assert edit_tbx_file(tmp_path / "de.tbx") == {
        "scar": ("Narbe", "a mark"),
        "bruise": ("Fleck", ""),
        "skin": ("Haut", ""),
        "mole": ("", ""),
        "invoice": ("", ""),
    }
    assert cli("import", "de.tbx").status == 0
    assert list(termbase) == original_concepts


def test_tbx_import_applies_only_edited_units_as_approved(termbase, cli, tmp_path):
    edit_tbx_file(tmp_path / "de.tbx", bruise="Bluterguss", mole="Muttermal", invoice="Rechnung")
    cli("override", "set", "skin", "Hautfläche", "--to", "de")
    assert cli("import", "de.tbx").status == 0
    assert get_german_translations(termbase) == {
        "scar": ("Narbe", False),
        "bruise": ("Bluterguss", True),
        "skin": ("Hautfläche", True),
        "mole": ("Muttermal", True),
        "invoice": ("Rechnung", True),
    }
    by_term = {concept.term: concept for concept in termbase}
    assert [form.text for form in get_active_translations(by_term["invoice"], "de").forbidden] == ["Faktura"]
    assert get_active_translations(by_term["scar"], "ja").preferred.text == "傷跡"
