"""After any sequence of user edits, runs converge, activate no rejected translation, and preserve the edits."""

import random
from contextlib import suppress

import pytest

from termgate import Client, InputError
from termgate.editing.concepts import ConceptEdit, edit_concept
from termgate.gate.active_translations import get_active_translations
from termgate.model import MAX_ATTEMPTS, TranslationUsage
from termgate.pipeline.audit import AuditOperation
from termgate.settings import Settings
from termgate.termbase.lookup import resolve_concept
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill

TERMS = ["page", "child", "child page", "child page list"]
FORMS = ["Seite", "seite", "Blatt", "Kind Seite", "Kindseite", "Falsch"]
ACTIONS = ["override", "admit", "forbid", "reject", "remove", "unforbid", "lift"]


def snapshot_manual_edits(termbase):
    slots = {concept.id: concept.slots["de"] for concept in termbase}
    return {key: (s.rejected, [(f.text, f.status) for f in s.forms if f.is_approved]) for key, s in slots.items()}


def apply_random_edit(client, rng):
    term, random_value = rng.choice(TERMS), rng.random()
    key = resolve_concept(client.termbase, term).id
    if random_value < 0.65:
        form = rng.choice(FORMS)
        for action in rng.sample(ACTIONS, 2):
            with suppress(InputError):
                client.override(term, "de", form, action=action)
    elif random_value < 0.85:
        counts = sorted((rng.choice([1, 3, 4, 20]) for _ in range(2)), reverse=True)
        usage = list(map(TranslationUsage, rng.sample(FORMS, 2), counts, strict=False))
        client.termbase.edit_concepts([key], lambda concept: setattr(concept.slots["de"], "usage", usage))
    else:
        edit = ConceptEdit(definition=f"sense {rng.random()}", do_not_translate=random_value > 0.97)
        edit_concept(client.termbase, key, edit, actor="me")


# With seed 19, a concept has an active translation that is not accepted again. With seed 72, a translation is both
# rejected and forbidden.
@pytest.mark.parametrize("seed", [*range(12), 19, 72])
def test_runs_converge_after_random_edits(tmp_path, seed):
    rng = random.Random(seed)
    with Client(tmp_path / "termgate.db", settings=Settings()) as client:
        client.add_concept(TERMS[0], forms={"de": "Seite"}, source="en")
        for term in TERMS[1:]:
            client.add_concept(term)
        termbase = client.termbase
        for _ in range(4):
            for _ in range(4):
                apply_random_edit(client, rng)
            edits_before = snapshot_manual_edits(termbase)
            answers = {term: (rng.choice(FORMS), rng.choice(FORMS)) for term in TERMS}
            providers = ScriptedProviders(forms=answers, rejected_texts=["Falsch"], missing_roles=["embedder"])
            if rng.random() < 0.5:
                AuditOperation(client.workspace, providers=providers).run_audit()
            assert any(not run_scripted_fill(termbase, providers).total.slot_count for _ in range(MAX_ATTEMPTS + 1))
            assert snapshot_manual_edits(termbase) == edits_before
            machine_forms = [
                form
                for concept in termbase
                for form in get_active_translations(concept, "de").allowed_forms
                if not form.is_approved
            ]
            assert all(form.text != "Falsch" and (form.checked or form.stale) for form in machine_forms)
