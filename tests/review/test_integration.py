"""Integration tests of the review UI with DynamoDB, term extraction, imports, `learn` and `fill`."""

import json
from pathlib import Path

from termgate.editing.concepts import hash_editable_fields
from termgate.example import CLINIC, NOTEBOOK
from termgate.review.invitations import Reviewer
from termgate.termbase import GlossaryRegistry, term_candidates
from termgate.termbase.lookup import resolve_concept
from tests.editing.slot_helpers import record_attempt
from tests.extraction.site_server import build_clinic_pages, serve_pages
from tests.extraction.test_discover import MODEL_SETTINGS, generate_noisy_extraction, register_site
from tests.fakes import FakeModelBehavior
from tests.fakes.fixtures import fake_vendors  # noqa: F401
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.review_client import ReviewTestClient, get_form_and_state


def test_two_reviewers_on_dynamodb_with_new_app_per_request(dynamodb_store):
    termbase = create_glossary(dynamodb_store)
    skin = record_attempt(termbase, add_test_concept(termbase, "skin"), "de", "Fell", "Haut")
    hide = add_test_concept(termbase, "hide", {"ja": "皮"})

    def create_client(name):
        return ReviewTestClient(GlossaryRegistry(dynamodb_store).open_termbase(), Reviewer(name))

    [row] = create_client("ana").get_rows()
    create_client("ana").click_button(row, "Approve")
    assert "changed meanwhile by ana" in create_client("bo").click_button(row, "Reject both")["items"][0]["problem"]
    create_client("bo").post_json("/concept/merge", id=hide.id, into=skin.id)
    assert (create_client("bo").get_display_texts(), get_form_and_state(termbase, "skin", "ja")[0]) == ([], "皮")
    assert ["problem" in create_client(name).undo_last_step() for name in ("ana", "bo")] == [False, False]
    assert (
        create_client("bo").get_display_texts(),
        get_form_and_state(termbase, "skin", "ja")[0],
        get_form_and_state(termbase, "hide", "ja")[0],
    ) == (
        ["Fell"],
        None,
        "皮",
    )


def test_discovered_terms_can_be_added_dismissed_and_undone(cli, sqlite_store, fake_vendors):  # noqa: F811
    termbase, fake_vendors.behavior = create_glossary(sqlite_store), FakeModelBehavior(chat=generate_noisy_extraction)
    review_client = ReviewTestClient(termbase)
    with serve_pages(build_clinic_pages()) as site:
        register_site(site, MODEL_SETTINGS)
        cli("discover")
        [fold], [toning] = (
            review_client.get_rows("/inbox?q=nasolabial"),
            review_client.get_rows("/inbox?q=laser toning"),
        )
        review_client.click_button(fold, "Add to the glossary")
        review_client.click_button(toning, "Dismiss")
        assert "meanwhile" in review_client.click_button(toning, "Add to the glossary")["items"][0]["problem"]
        cli("discover")
    assert resolve_concept(termbase, "nasolabial fold").definition == "About nasolabial fold."
    assert review_client.get_rows("/inbox?q=nasolabial") == review_client.get_rows("/inbox?q=laser toning") == []
    review_client.undo_last_step()
    review_client.undo_last_step()
    assert [term.state for term in term_candidates.get_candidates(termbase, ["nasolabial fold", "laser toning"])] == [
        "waiting"
    ] * 2


def test_fill_after_edits_and_merges_requests_only_changed_slots(cli, sqlite_store):
    def run_fill_command():
        return cli("fill", "--recording", CLINIC, "--json")

    termbase = create_glossary(sqlite_store, targets=["de"])
    review_client = ReviewTestClient(termbase)
    for term in ("body shape", "skin tightening", "hyaluronic acid filler"):
        review_client.post_json("/concept/add", term=term)
    review_client.post_json("/concept/add", term="figure", definition="The outline of a body", forms={"de": "Figur"})
    run_fill_command()
    before = {concept.term: concept for concept in termbase}
    shape, tightening, filler = (before[term] for term in ("body shape", "skin tightening", "hyaluronic acid filler"))
    review_client.post_json("/concept/merge", id=before["figure"].id, into=shape.id)
    for definition in ("Making skin firm", ""):
        expected_hash = hash_editable_fields(resolve_concept(termbase, tightening.term))
        review_client.post_json(
            "/concept/edit", id=tightening.id, stamp=expected_hash, term="Skin tightening", definition=definition
        )
    review_client.post_json(
        "/concept/edit", id=filler.id, stamp=hash_editable_fields(filler), term=filler.term, definition="A gel"
    )
    assert get_form_and_state(termbase, filler.term, "de")[1] == "open"
    assert run_fill_command().status == 0
    attempts = {c.term: sum(decision.evidence is not None for decision in termbase.list_decisions(c)) for c in termbase}
    assert attempts == {"body shape": 1, "Skin tightening": 1, "hyaluronic acid filler": 2}
    assert get_form_and_state(termbase, "body shape", "de") == ("Figur", "accepted")


def test_learned_translations_support_bulk_approval(cli, sqlite_store):
    cli("learn", NOTEBOOK)
    termbase = GlossaryRegistry(sqlite_store).open_termbase()
    review_client = ReviewTestClient(termbase)
    for row in review_client.get_rows("/inbox")[:5]:
        review_client.click_button(row, "Add to the glossary")
    pending_count, agreed_count = len(review_client.get_rows()), len(review_client.get_rows("/?reason=agreed"))
    corrections = [
        json.loads(value) for value in review_client.get_document("/bulk-approval").xpath("//@data-correction")
    ]
    assert (
        f"Approved {agreed_count} translations"
        in review_client.post_json("/bulk-approval", corrections=corrections)["step"]["summary"]
    )
    assert len(review_client.get_rows()) == pending_count - agreed_count
    review_client.undo_last_step()
    assert len(review_client.get_rows()) == pending_count


def test_declined_draft_is_not_proposed_on_reimport(cli, sqlite_store):
    Path("a.csv").write_text("en,de\ninvoice,Rechnung\n")
    Path("b.csv").write_text("en,de,status\ninvoice,Faktura,draft\n")
    for name in ("a.csv", "b.csv"):
        cli("import", name, "--from", "en")
    review_client = ReviewTestClient(GlossaryRegistry(sqlite_store).open_termbase())
    [row] = review_client.get_rows()
    assert "Draft in b.csv" in row.text_content()
    review_client.click_button(row, "Keep")
    cli("import", "b.csv")
    assert review_client.get_rows() == []
