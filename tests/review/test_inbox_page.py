"""Tests of the inbox page, which uses a cached index."""

import json
from collections import Counter

from termgate.editing.concepts import delete_concepts
from termgate.termbase import term_candidates
from tests.glossary_factory import add_test_concept
from tests.review.review_client import ReviewTestClient


def add_term_candidates(termbase, *terms):
    candidates = [
        term_candidates.TermCandidate(term_candidates.compute_candidate_id(term, "en"), term, score=-index)
        for index, term in enumerate(terms)
    ]
    term_candidates.get_inbox_table(termbase).update_many(
        by_id := {term.id: term for term in candidates}, lambda key, _: by_id[key]
    )


def get_terms_and_total(test_client, path="/inbox"):
    page = test_client.get_document(path)
    return page.xpath("//*[@id='items']/li/*[@class='term']//text()"), page.xpath("string(//*[@id='total'])")


def test_inbox_page_read_count_is_bounded(termbase, sqlite_store, monkeypatch):
    add_term_candidates(termbase, *(f"term {number}" for number in range(600)))
    review_client = ReviewTestClient(termbase)
    review_client.click_button(review_client.get_rows("/inbox")[0], "Dismiss")
    reads, get, page = Counter(), sqlite_store.get, sqlite_store.list_page
    monkeypatch.setattr(sqlite_store, "get", lambda *asked: reads.update(items=len(got := get(*asked))) or got)
    monkeypatch.setattr(sqlite_store, "list_page", lambda *a, **k: reads.update(items=len(got := page(*a, **k))) or got)
    for test_client in (review_client, ReviewTestClient(termbase)):
        reads.clear()
        terms, total = get_terms_and_total(test_client)
        assert (terms[0], total, reads["items"] <= 60) == ("term 1", "599", True)
    assert (
        get_terms_and_total(
            review_client, review_client.get_document("/inbox").xpath("string(//a[@rel='next']/@href)")
        )[0][0]
        == "term 51"
    )


def test_bulk_add_batches_store_writes(termbase, sqlite_store, monkeypatch):
    add_term_candidates(termbase, *(f"term {number}" for number in range(50)))
    review_client, writes, swap = ReviewTestClient(termbase), [], sqlite_store.compare_and_swap
    rows = [
        json.loads(r.get("data-slot")) | json.loads(r.xpath(".//@data-payloads")[0])[0]
        for r in review_client.get_rows("/inbox")
    ]
    monkeypatch.setattr(sqlite_store, "compare_and_swap", lambda *a, **k: writes.append(a) or swap(*a, **k))
    assert (review_client.post_json("/inbox", corrections=rows)["step"]["summary"], len(writes) < 15) == (
        "Added 50 terms to the glossary",
        True,
    )


def test_inbox_page_matches_cli_listing(termbase):
    review_client = ReviewTestClient(termbase)
    for change in (
        lambda: add_term_candidates(termbase, "peel", "Follow-up", "it", "IT support", "scar"),
        lambda: add_term_candidates(termbase, "STRASSE", "Masse", "e-Mail", "Ph"),
        lambda: [add_test_concept(termbase, term) for term in ("follow up", "Straße", "Maße")],
        lambda: [add_test_concept(termbase, term, case_sensitive=True) for term in ("eMail", "pH")],
        lambda: add_test_concept(termbase, "IT", case_sensitive=True),
        lambda: delete_concepts(termbase, ["follow up"], actor="bo"),
        lambda: term_candidates.dismiss_candidates(termbase, ["peel"]),
        lambda: term_candidates.get_inbox_table(termbase).delete(
            [term_candidates.compute_candidate_id(term, "en") for term in ("peel", "scar")]
        ),
        lambda: add_term_candidates(termbase, "peel"),
    ):
        change()
        listing = term_candidates.list_candidates(termbase)
        assert get_terms_and_total(review_client) == ([item.term for item in listing.items], str(listing.total))


def test_inbox_page_tolerates_change_feed_lag(termbase, sqlite_store, monkeypatch):
    add_term_candidates(termbase, *(terms := [f"term {number}" for number in range(52)]))
    get_terms_and_total(review_client := ReviewTestClient(termbase))
    monkeypatch.setattr(sqlite_store, "list_changes", lambda *_: {})
    term_candidates.dismiss_candidates(termbase, terms[:50])
    assert get_terms_and_total(review_client) == (terms[50:], "2")


def test_inbox_search_ignores_case_and_accents(termbase):
    add_term_candidates(termbase, "café au lait", "peel")
    assert get_terms_and_total(ReviewTestClient(termbase), "/inbox?q=LAIT cafe")[0] == ["café au lait"]


def test_inbox_page_reflects_backup_restore(cli, termbase):
    add_term_candidates(termbase, "peel")
    cli("backup", "before.tgb")
    term_candidates.dismiss_candidates(termbase, ["peel"])
    assert get_terms_and_total(review_client := ReviewTestClient(termbase))[0] == []
    assert cli("restore", "before.tgb", "--replace").status == 0
    assert get_terms_and_total(review_client)[0] == ["peel"]
