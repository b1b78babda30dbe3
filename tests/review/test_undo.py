import itertools
import json
import random

import pytest

from termgate.editing.concepts import hash_editable_fields
from termgate.model import AuditFinding, ChangeProposal, TermForm, TranslationUsage
from termgate.storage import StoreError
from termgate.termbase import term_candidates
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.usage import UsageExamples
from tests.glossary_factory import add_test_concept, strip_volatile_fields
from tests.review.review_client import ReviewTestClient, set_fields


def snapshot_termbase(termbase):
    concepts = {
        c.id: (
            c.terms,
            c.definition,
            sorted(map(repr, c.proposals)),
            [(strip_volatile_fields(s), s.usage) for s in c.slots.values()],
        )
        for c in termbase
    }
    examples = {
        key: entry
        for key, entry in termbase.get_table("usage", UsageExamples).iter_records()
        if entry != UsageExamples()
    }
    return (
        concepts,
        {key: term.state for key, term in term_candidates.get_inbox_table(termbase).iter_records()},
        examples,
    )


def perform_random_action(review_client, termbase, rng):
    """Click a random row button or submit a random concept form, and return whether a step was recorded."""
    first_concept, second_concept = rng.sample(sorted(termbase, key=lambda concept: concept.id), 2)
    edit = {
        "term": rng.choice([first_concept.term, first_concept.term.title(), "new"]),
        "definition": rng.choice(["", "A", "B"]),
    }
    requests = [
        ("/concept/merge", {"id": first_concept.id, "into": second_concept.id}),
        ("/concept/delete", {"id": first_concept.id}),
        ("/concept/edit", {"id": first_concept.id, "stamp": hash_editable_fields(first_concept), **edit}),
        ("/concept/add", {"term": rng.choice("xyz"), "forms": {"de": "X"}}),
    ]
    if rng.random() < 0.6 or len(list(termbase)) < 3:
        rows = review_client.get_rows(rng.choice(["/inbox", "/signoff", "/signoff", f"/concept?id={first_concept.id}"]))
        buttons = [(row, payloads) for row in rows for payloads in row.xpath(".//button[not(@value)]/@data-payloads")]
        for row, payloads in rng.sample(buttons, min(1, len(buttons))):
            slot = json.loads(row.get("data-slot"))
            body = {"corrections": [slot | payload for payload in json.loads(payloads)]}
            requests = [("/inbox" if "state" in slot else "/correct", body)]
    path, body = rng.choice(requests)
    response = review_client.client.post(path, json=body)
    assert response.status_code < 500
    return "step" in response.json


@pytest.mark.parametrize("seed", range(8))
def test_undo_restores_previous_state_for_random_actions(termbase, seed):
    proposals = [ChangeProposal("definition", "C", "conflict"), ChangeProposal("form", "Mal", "draft", "de")]
    add_test_concept(
        termbase, "scar", {"de": [TermForm("Narbe"), TermForm("Wundmal", "admitted")], "ja": "傷"}, proposals=proposals
    )
    set_fields(
        termbase,
        "scar",
        "ja",
        usage=[TranslationUsage("傷跡", 9, 10), TranslationUsage("傷", 1, 10)],
        findings=[AuditFinding("傷", "A wound.")],
    )
    for term in ("peel", "gel"):
        term_candidates.propose_candidate(termbase, term, context=f"A {term}.", actor="bo")
    review_client, rng, snapshots = ReviewTestClient(termbase), random.Random(seed), []
    for _ in range(14):
        before = snapshot_termbase(termbase)
        if len(before[0]) > 1 and perform_random_action(review_client, termbase, rng):
            snapshots.append(before)
        else:
            assert snapshot_termbase(termbase) == before
    assert snapshots
    for before in reversed(snapshots):
        assert "problem" not in review_client.undo_last_step()
        assert snapshot_termbase(termbase) == before


@pytest.mark.parametrize("action", ["approve", "merge", "edit", "delete", "add", "synonym"])
def test_step_interrupted_at_any_write_is_undoable(termbase, monkeypatch, action):
    term_candidates.propose_candidate(termbase, "cutis", context="The cutis heals.", actor="bo")
    review_client, store, before = ReviewTestClient(termbase), termbase.store, snapshot_termbase(termbase)

    def build_request():
        skin, filler = resolve_concept(termbase, "skin"), resolve_concept(termbase, "filler")
        choice = {"id": term_candidates.compute_candidate_id("cutis", "en"), "state": "waiting", "action": action}
        approval = json.loads(review_client.get_rows()[0].get("data-slot")) | {"action": "accept", "forms": ["Haut"]}
        return {
            "approve": ("/correct", {"corrections": [approval]}),
            "add": ("/inbox", {"corrections": [choice | {"forms": ["cutis", ""]}]}),
            "synonym": ("/inbox", {"corrections": [choice | {"forms": [skin.id]}]}),
            "merge": ("/concept/merge", {"id": skin.id, "into": filler.id}),
        }.get(action, (f"/concept/{action}", {"id": skin.id, "stamp": hash_editable_fields(skin), "term": "hide"}))

    def inject_write_failure(write, remaining_writes):
        def write_or_raise(*arguments, **options):
            if next(remaining_writes) <= 0:
                raise StoreError("The machine is off.")
            return write(*arguments, **options)

        return write_or_raise

    for write_limit in range(40):
        (path, body), remaining_writes = build_request(), itertools.count(write_limit, -1)
        with monkeypatch.context() as patch:
            for name in ("put", "compare_and_swap"):
                patch.setattr(store, name, inject_write_failure(getattr(store, name), remaining_writes))
            review_client.client.post(path, json=body)
        is_finished = next(remaining_writes) >= 0
        if snapshot_termbase(termbase) != before or is_finished:
            assert "problem" not in review_client.undo_last_step()
            assert snapshot_termbase(termbase) == before
        if is_finished:
            break
    assert 2 < write_limit < 39


def test_undo_preserves_concurrent_write(termbase, monkeypatch):
    review_client, swap, skin = (
        ReviewTestClient(termbase),
        termbase.store.compare_and_swap,
        resolve_concept(termbase, "skin"),
    )

    def swap_after_concurrent_write(collection, *arguments, **options):
        if collection == termbase.concepts.collection:
            monkeypatch.undo()
            set_fields(termbase, "skin", "th", rejected=["หนัง"])
        return swap(collection, *arguments, **options)

    monkeypatch.setattr(termbase.store, "compare_and_swap", swap_after_concurrent_write)
    review_client.post_json("/concept/edit", id=skin.id, stamp=hash_editable_fields(skin), term="hide")
    assert "problem" not in review_client.undo_last_step()
    assert resolve_concept(termbase, "skin").slots["th"].rejected == ["หนัง"]
