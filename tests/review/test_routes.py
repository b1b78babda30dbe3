from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.editing import apply_term_correction
from termgate.editing.concepts import delete_concepts
from termgate.model import (
    AuditFinding,
    ChangeProposal,
    TermForm,
    TranslationUsage,
)
from termgate.review.app import create_app
from termgate.review.local_auth import create_token_guard
from termgate.review.overview import SnapshotProvider, create_review_view
from termgate.review.text_diff import diff_texts
from termgate.termbase import term_candidates
from termgate.termbase.lookup import get_translation, resolve_concept
from termgate.termbase.usage import UsageExample, UsageExamples
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.review_client import (
    DEFAULT_REVIEWER,
    JAPANESE_REVIEWER,
    MARKUP,
    ReviewTestClient,
    get_form_and_state,
    set_fields,
)

ORIGIN_HEADERS = {"Origin": "http://localhost"}


@pytest.fixture
def authenticated_client(termbase):
    client = create_app(termbase, guard=create_token_guard("secret", DEFAULT_REVIEWER)).test_client()
    client.get("/?token=secret")
    return client


def test_token_is_required_and_stripped_from_url(termbase):
    client = create_app(termbase, guard=create_token_guard("secret", DEFAULT_REVIEWER)).test_client()
    for path in ("/", "/coverage?token=wrong", "/history?token=é", "/inbox", "/nothing"):
        response = client.get(path)
        assert response.status_code == 403
        assert "skin" not in response.text
    assert client.post("/correct?token=secret", json={"corrections": []}, headers=ORIGIN_HEADERS).status_code == 403
    response = client.get("/coverage?token=secret&q=skin")
    assert response.location == "/coverage?q=skin"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1:80.example.test"])
def test_non_loopback_host_header_is_rejected(authenticated_client, host):
    assert authenticated_client.get("/?token=secret", headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("origin", [None, "null", "http://example.test", "http://localhost:8000"])
def test_cross_origin_write_is_rejected(authenticated_client, termbase, origin):
    body, headers = {"id": resolve_concept(termbase, "skin").id}, {"Origin": origin} if origin else {}
    assert authenticated_client.post("/concept/delete", json=body, headers=headers).status_code == 403
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")


def test_markup_is_escaped_on_all_pages(review_client, termbase):
    key, other = resolve_concept(termbase, MARKUP).id, resolve_concept(termbase, "skin").id
    set_fields(termbase, MARKUP, "th", usage=[TranslationUsage(MARKUP, 2, 2)])
    set_fields(termbase, MARKUP, proposals=[ChangeProposal("definition", MARKUP, "conflict", file=MARKUP, who=MARKUP)])
    examples = UsageExamples([MARKUP], {"th": [UsageExample(MARKUP, MARKUP, MARKUP, MARKUP)]})
    termbase.get_table("usage", UsageExamples).put_many({key: examples})
    review_client.click_button(review_client.get_rows()[-1], "Forbid")
    paths = ["/", "/signoff", "/coverage", "/changes", f"/history?id={key}&language=th", f"/?q={MARKUP}"]
    paths += [f"/concept{page}?id={key}&into={other}" for page in ("", "/edit", "/merge", "/delete")]
    for path in [*paths, "/inbox/find?q=img"]:
        page = review_client.get_document(path)
        assert MARKUP in page.text_content()
        assert not page.xpath("//*[@onerror]")


def test_slot_row_renders_evidence(review_client):
    rows = review_client.get_rows()
    for expected in ("The body's cover", "Haut", "Fell", "hide", "leather"):
        assert expected in rows[0].text_content()
    assert rows[2].xpath(".//p[@class='form'][@lang='ar']/@dir") == ["rtl"]
    assert "That is a pen." in rows[3].text_content()
    assert (
        review_client.get_document(rows[3].xpath(".//@data-history")[0]).text_content().count("No suggestion passed")
        == 3
    )


@pytest.mark.parametrize(
    ("query", "forms"),
    [
        ("", ["Haut", "肌", "جلد", "Füller", "=1+1"]),
        ("language=de", ["Haut", "Füller"]),
        ("state=all&reason=judge", ["Füller", "حشو"]),
        ("category=injectables", ["Füller"]),
        ("q=FULLER", ["Füller"]),
        ("q=ﾌｨﾗｰ", ["Füller"]),
        ("q=nothing", []),
        ("q=-", []),
        ("from=9999999999_999_9999999999999999999_x&language=de", ["Haut", "Füller"]),
    ],
)
def test_queue_filters(review_client, query, forms):
    assert review_client.get_display_texts(f"/?{query}") == forms


def test_coverage_grid_paginates_searches_and_refreshes(review_client, termbase, sqlite_store):
    def get_listed_terms(query):
        return [link.text_content() for link in review_client.get_document(f"/coverage?{query}").xpath("//tbody//th/a")]

    assert get_listed_terms("state=approved") == ["filler"]
    for number in range(60):
        add_test_concept(termbase, f"skin {number}", order=-number)
    assert get_listed_terms("")[:2] == ["skin 59", "skin 58"]
    assert get_listed_terms("from=50")[-3:] == get_listed_terms("from=999")[-3:] == ["skin", "filler", MARKUP]
    assert get_listed_terms("q=skin")[:2] == ["skin", "skin 59"]
    apply_term_correction(
        create_glossary(sqlite_store, targets=["ko"]), "filler", "ko", "override", ["필러"], actor="bo"
    )
    assert get_listed_terms("state=approved&language=ko") == ["filler"]


def test_pages_render_for_empty_glossary(sqlite_store):
    api_client = ReviewTestClient(create_glossary(sqlite_store, targets=()))
    for path, expected_text in (
        ("/", "Open the inbox"),
        ("/signoff", "is empty"),
        ("/coverage", "is empty"),
        ("/inbox", "is empty"),
    ):
        assert expected_text in api_client.get_document(path).text_content()
    assert (
        "no target languages"
        in api_client.get_document(api_client.post_json("/concept/add", term="skin")["redirect"]).text_content()
    )


@pytest.fixture
def signoff_termbase(sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["fr"])
    for term, text, uses, origin in [
        ("rare", "rare", 1, "consensus"),
        ("page", "page", 30, "consensus"),
        ("fine", "bien", 900, "imported"),
        ("child page", "page enfant", 20, "imported"),
        ("draft", "brouillon", 500, "imported"),
        ("latency", "latence réduite", 0, "imported"),
    ]:
        add_test_concept(
            termbase, term, {"fr": [TermForm(text, origin=origin, checked=origin == "consensus")]}, uses=uses
        )
    set_fields(
        termbase,
        "child page",
        "fr",
        usage=[TranslationUsage("sous-page", 19, 20), TranslationUsage("page enfant", 1, 20)],
    )
    set_fields(
        termbase, "draft", "fr", usage=[TranslationUsage("Brouillon", 498, 500), TranslationUsage("ébauche", 2, 500)]
    )
    set_fields(termbase, "latency", "fr", findings=[AuditFinding("latence réduite", "It says lower latency.")])
    return termbase


def test_signoff_sorts_by_urgency(signoff_termbase):
    api_client = ReviewTestClient(signoff_termbase)
    assert api_client.get_display_texts("/signoff") == ["page enfant", "page", "brouillon", "latence réduite", "rare"]
    assert api_client.get_display_texts("/signoff?reason=inconsistent") == ["page enfant", "brouillon"]
    assert api_client.get_display_texts("/") == ["latence réduite"]
    assert "1 of 6 approved" in api_client.get_document("/signoff").text_content()


def test_usage_and_findings_are_rendered_and_resolved(signoff_termbase):
    api_client, key = ReviewTestClient(signoff_termbase), resolve_concept(signoff_termbase, "child page").id
    example = UsageExample("Add a child page", "Ajouter une sous-page", "sous-page", "fr.po", line=7)
    signoff_termbase.get_table("usage", UsageExamples).put_many({key: UsageExamples([], {"fr": [example]})})
    assert "Ajouter une sous-page" in api_client.get_document(f"/history?id={key}&language=fr").text_content()
    child, _, draft, latency, _ = api_client.get_rows("/signoff")
    assert "It says lower latency." in latency.text_content()
    for row, title in ((child, "Approve"), (draft, "Keep"), (latency, "Keep")):
        api_client.click_button(row, title)
    assert api_client.get_display_texts("/signoff") == ["page", "rare"]
    assert get_form_and_state(signoff_termbase, "child page", "fr") == ("sous-page", "accepted")
    assert resolve_concept(signoff_termbase, "latency").slots["fr"].forms == [
        TermForm("latence réduite", origin="imported", checked=True)
    ]
    set_fields(
        signoff_termbase,
        "draft",
        "fr",
        usage=[
            TranslationUsage("Brouillon", 498, 501),
            TranslationUsage("ébauche", 2, 501),
            TranslationUsage("jet", 1, 501),
        ],
    )
    api_client.undo_last_step()
    assert api_client.get_display_texts("/signoff") == ["page", "brouillon", "latence réduite", "rare"]


def test_proposals_can_be_resolved_and_undone(review_client, termbase):
    add_test_concept(termbase, "invoice", {"de": "Rechnung"}, definition="A bill", order=9)
    proposals = [
        ChangeProposal("definition", "A demand for payment", "conflict", file="b.csv"),
        ChangeProposal("form", "Faktura", "conflict", "de"),
        ChangeProposal("form", "Nota", "draft", "de", "forbidden"),
    ]
    set_fields(termbase, "invoice", proposals=proposals)
    concept_row, german_row = review_client.get_rows("/?q=invoice")
    set_fields(termbase, "invoice", proposals=[*proposals, unseen := ChangeProposal("form", "Beleg", "draft", "de")])
    review_client.click_button(concept_row, "Make this change")
    review_client.click_button(review_client.get_rows("/?q=invoice")[0], "Make this change")
    assert "changed meanwhile" in review_client.click_button(german_row, "Keep")["items"][0]["problem"]
    invoice = resolve_concept(termbase, "invoice")
    assert (invoice.definition, get_translation(invoice, "de").forbidden) == ("A demand for payment", ["Nota"])
    review_client.undo_last_step()
    review_client.undo_last_step()
    [_, german_row] = review_client.get_rows("/?q=invoice")
    set_fields(
        termbase,
        "invoice",
        proposals=[*proposals, unseen, later_proposal := ChangeProposal("form", "Note", "draft", "de")],
    )
    review_client.click_button(german_row, "Keep")
    invoice = resolve_concept(termbase, "invoice")
    assert (invoice.definition, invoice.proposals) == ("A bill", [proposals[0], proposals[2], later_proposal])


def test_reviewer_is_restricted_to_invited_languages(review_client, termbase):
    japanese_client, skin = ReviewTestClient(termbase, JAPANESE_REVIEWER), resolve_concept(termbase, "skin")
    term_candidates.propose_candidate(termbase, "peel", actor="bo")
    assert japanese_client.get_display_texts() == ["肌"]
    page = japanese_client.get_document(f"/concept?id={skin.id}")
    assert page.xpath("//li[.//*[@data-payloads]]/@data-key") == [f"ja:{skin.id}"]
    assert not page.xpath("//a[contains(@href, '/concept/')]")
    assert japanese_client.client.get("/inbox").status_code == 403
    before = list(termbase)
    japanese_client.click_button(review_client.get_rows()[0], "Approve", 403)
    japanese_client.click_button(review_client.get_rows("/inbox")[0], "Dismiss", 403)
    for path in ("add", "edit", "merge", "delete", "undelete"):
        japanese_client.post_json(f"/concept/{path}", 403, id=skin.id)
    ReviewTestClient(termbase, JAPANESE_REVIEWER._replace(edits_concepts=True)).post_json(
        "/concept/add", 403, term="x", forms={"de": "X"}
    )
    assert list(termbase) == before
    step = review_client.click_button(review_client.get_rows()[0], "Approve")["step"]
    japanese_client.post_json("/undo", 409, id=step["id"])
    ReviewTestClient(termbase, JAPANESE_REVIEWER._replace(name="ana")).post_json("/undo", 403, id=step["id"])
    assert get_form_and_state(termbase, "skin", "de") == ("Haut", "accepted")


def test_rows_and_counts_match_despite_change_feed_lag(review_client, termbase, monkeypatch):
    review_client.click_button(review_client.get_rows()[0], "Approve")
    delete_concepts(termbase, ["filler"], actor="bo")
    monkeypatch.setattr(termbase.store, "list_changes", lambda *_: {})
    page = review_client.get_document("/")
    assert len(page.xpath("//*[@id='items']/li")) == 3
    assert [page.get_element_by_id(name).text for name in ("queued", "total")] == ["3", "3"]


def test_cold_start_uses_saved_view_with_bounded_reads(sqlite_store, monkeypatch):
    termbase = create_glossary(sqlite_store)

    def initialize_concept(concept):
        concept.terms, concept.slots["de"].forms = [TermForm(f"term {concept.id}")], [TermForm("Wort")]

    termbase.edit_concepts(map(str, range(1200)), initialize_concept, create=True)
    for status in (503, 503, 200):
        response = ReviewTestClient(termbase, overview=SnapshotProvider(termbase, timeout_seconds=0)).client.get(
            "/signoff"
        )
        assert response.status_code == status
    create_review_view(termbase).load_rows()
    reads, get = Counter(), sqlite_store.get
    monkeypatch.setattr(sqlite_store, "list_page", None)
    monkeypatch.setattr(sqlite_store, "get", lambda name, keys: reads.update(items=len(got := get(name, keys))) or got)
    for path in ("/", "/signoff", "/coverage?q=term", "/concept?id=7", "/changes", "/deleted"):
        reads.clear()
        ReviewTestClient(termbase).get_document(path)
        assert reads["items"] <= 55


def test_signoff_pagination_returns_each_slot_once(sqlite_store):
    termbase = create_glossary(sqlite_store)
    for number in range(70):
        concept = add_test_concept(
            termbase, f"t{number}", {"de": f"d{number}"}, origin="consensus", uses=number % 7, order=number % 3
        )
        record_attempt(termbase, concept, "ja", f"j{number}")
    api_client, row_keys, path = ReviewTestClient(termbase), [], ["/signoff"]
    while path:
        page = api_client.get_document(path[0])
        rows, path = page.xpath("//*[@id='items']/li"), page.xpath("//a[@rel='next']/@href")
        row_keys += [row.get("data-key") for row in rows]
        for row in rows[::9]:
            api_client.click_button(row, "Approve")
    assert len(row_keys) == len(set(row_keys)) == 140


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"\xff", 400),
        (b'{"corrections": [{"concept": "a", "language": "de", "action": "accept"}]}', 400),
        (b'{"corrections": [{"concept": "a", "language": "fr", "action": "accept", "version": 0}]}', 400),
        (b" " * 1_000_001, 413),
    ],
    ids=["bytes", "no version", "language", "size"],
)
def test_invalid_request_returns_json_error(authenticated_client, body, status):
    response = authenticated_client.post("/correct", data=body, headers=ORIGIN_HEADERS)
    assert (response.status_code, list(response.json)) == (status, ["message"])


@pytest.mark.parametrize(
    ("text", "other", "expected_segments"),
    [
        ("高血压", "低血压", ["高"]),
        ("Hyperpigmentierung", "Hypopigmentierung", ["er"]),
        ("Haut", "Fell", ["Haut"]),
        ("شد الوجه", "رفع الوجه", ["شد"]),
        ("ร่องแก้ม", "รองแก้ม", ["ร่"]),
        ("CO2レーザー", "炭酸ガスレーザー", ["CO2"]),
    ],
)
def test_diff_marks_changed_segments(text, other, expected_segments):
    assert [run for run, differs in diff_texts(text, other) if differs] == expected_segments


@given(st.text(), st.text())
def test_diff_segments_concatenate_to_input(text, other):
    assert "".join(run for run, _ in diff_texts(text, other)) == text


def test_slot_version_ignores_counts_but_tracks_dominant_form_and_findings(signoff_termbase):
    api_client = ReviewTestClient(signoff_termbase)
    child, page, draft, _, rare = api_client.get_rows("/signoff")
    set_fields(
        signoff_termbase,
        "child page",
        "fr",
        usage=[TranslationUsage("sous-page", 25, 27), TranslationUsage("page fille", 2, 27)],
    )
    set_fields(signoff_termbase, "page", "fr", forms=[TermForm("page", checked=True, basis="other")])
    set_fields(
        signoff_termbase,
        "draft",
        "fr",
        usage=[TranslationUsage("jet", 600, 1098), TranslationUsage("Brouillon", 498, 1098)],
    )
    set_fields(signoff_termbase, "rare", "fr", findings=[AuditFinding("rare", "It is about meat.")])
    rows = ((child, "Approve"), (page, "Approve"), (draft, "Keep"), (rare, "Approve"))
    assert ["step" in api_client.click_button(row, title) for row, title in rows] == [True, True, False, False]


def test_override_resolves_audit_finding(signoff_termbase):
    apply_term_correction(signoff_termbase, "latency", "fr", "override", ["latence réduite"], actor="bo")
    assert ReviewTestClient(signoff_termbase).get_display_texts("/") == []


def test_minor_inconsistency_does_not_lower_urgency(signoff_termbase):
    set_fields(
        signoff_termbase, "page", "fr", usage=[TranslationUsage("page", 29, 30), TranslationUsage("feuille", 1, 30)]
    )
    assert ReviewTestClient(signoff_termbase).get_display_texts("/signoff")[:3] == ["page enfant", "page", "brouillon"]
