"""Active translation selection and candidate generation must agree on which spellings are forbidden or rejected."""

import pytest

from termgate.gate.active_translations import get_active_translations
from termgate.gate.translation_constraints import build_constraints
from termgate.model import Concept, Slot, TermForm


def build_concept(forbidden_text, text, origin="consensus", rejected=(), **fields):
    forms = [TermForm(text, origin=origin), TermForm(forbidden_text, "forbidden", "override")]
    return Concept("1", [TermForm("Botox")], slots={"de": Slot(forms=forms, rejected=list(rejected))}, **fields)


def check_acceptance(concept):
    """Return whether the concept's translation is active, and whether the gate would allow it."""
    text = concept.slots["de"].forms[0].text
    return get_active_translations(concept, "de").preferred is not None, not build_constraints(
        concept, "en", "de"
    ).is_blocked(text)


@pytest.mark.parametrize(
    ("forbidden_text", "text", "is_allowed"),
    [
        ("Hyaluronsäure Filler", "Hyaluronsäure-Filler", True),
        ("Email", "E-Mail", True),
        ("botox", "Botox", True),
        ("mW", "MW", True),
        ("Botox", "Botox", False),
        ("narbe", "Narbe", False),
        ("NARBE", "Narbe", False),
        ("Ｎａｒｂｅ", "Narbe", False),
    ],
)
def test_forbidden_spelling_blocks_only_matching_machine_translation(forbidden_text, text, is_allowed):
    assert check_acceptance(build_concept(forbidden_text, text)) == (is_allowed, is_allowed)
    assert check_acceptance(build_concept(forbidden_text, text, rejected=[text])) == (False, False)


def test_rejected_misspelling_does_not_block_correct_spelling():
    for misspelling, correct_spelling in (("Email", "E-Mail"), ("Zins Satz", "Zinssatz"), ("zinssatz", "Zinssatz")):
        assert check_acceptance(build_concept("Zins", correct_spelling, rejected=[misspelling])) == (True, True)


def test_matching_is_case_sensitive_for_approved_translations():
    assert check_acceptance(build_concept("narbe", "Narbe", case_sensitive=True)) == (True, True)
    assert get_active_translations(build_concept("narbe", "Narbe", "imported"), "de").preferred
    assert not get_active_translations(build_concept("Narbe", "Narbe", "imported"), "de").preferred
