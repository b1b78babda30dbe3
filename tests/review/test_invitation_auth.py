"""Tests of invitations and session authorization."""

import time
from base64 import b64encode

import pytest

from termgate.editing import apply_term_correction
from termgate.editing.comments import SlotComment, add_comments
from termgate.editing.concepts import delete_concepts, hash_editable_fields
from termgate.model import ChangeProposal, DecisionRecord, TranslationUsage
from termgate.review import invitations
from termgate.review.app import create_app
from termgate.review.hosted import HostedReviewApp
from termgate.review.invitation_auth import create_invitation_guard
from termgate.termbase import term_candidates
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.usage import UsageExample, UsageExamples
from tests.glossary_factory import add_test_concept, create_glossary
from tests.operations.helpers import dump_stored_items
from tests.review.review_client import ReviewTestClient, get_form_and_state, import_test_file, set_fields
from tests.review.session_helpers import (
    ADD_CONCEPT_BODY,
    SessionTestClient,
    list_route_paths,
    run_concurrent_reviewer_scenario,
    start_server_process,
)

PRIVATE_STRINGS = ("skin", "filler", "Haut", "default", "German", "dimple")
DRAFT_REQUEST = "/drafts", {"row": {"when": 1, "drafts": {"own": {"form": "Kutis"}}}}


def create_authenticated_session(termbase, name, *languages, **options):
    _, token = invitations.create_invitation(termbase, name, languages, actor="owner", **options)
    session_client = SessionTestClient(
        create_app(termbase, guard=create_invitation_guard(termbase, invitations.get_site_config(termbase).key))
    )
    assert session_client.post_login(token).status_code == 200
    return session_client


def build_write_requests(termbase):
    """Return requests for each write route that modify German slots or concept-level fields."""
    deleted_concept = add_test_concept(termbase, "gone")
    delete_concepts(termbase, [deleted_concept.id], actor="owner")
    first, second, third, fourth = (add_test_concept(termbase, term) for term in ("one", "two", "three", "four"))
    set_fields(termbase, "four", "de", usage=[TranslationUsage("vier", 9, 9)])
    set_fields(termbase, "four", proposals=[ChangeProposal("definition", "a number", "conflict")])
    dimple = term_candidates.TermCandidate(term_candidates.compute_candidate_id("dimple", "en"), "dimple")
    term_candidates.get_inbox_table(termbase).put_many({dimple.id: dimple})
    skin = resolve_concept(termbase, "skin")
    accept = {"concept": skin.id, "action": "accept", "forms": ["Haut"], "version": skin.slots["de"].version}
    bulk_fields = {"concept": fourth.id, "language": "de", "forms": ["vier"], "version": 1}
    apply = {"concept": fourth.id, "language": "", "action": "apply", "forms": ["a number"], "version": 0}
    return [
        ("/correct", {"corrections": [accept | {"language": "de"}]}),
        ("/correct", {"corrections": [accept | {"language": "German"}, accept | {"language": "ja"}]}),
        ("/correct", {"corrections": [apply]}),
        ("/bulk-approval", {"corrections": [accept | bulk_fields]}),
        ("/concept/add", ADD_CONCEPT_BODY),
        ("/concept/edit", {"id": first.id, "stamp": hash_editable_fields(first), "term": "uno"}),
        ("/concept/merge", {"id": second.id, "into": first.id}),
        ("/concept/delete", {"id": third.id}),
        ("/concept/undelete", {"id": deleted_concept.id}),
        ("/inbox", {"corrections": [{"id": dimple.id, "state": "waiting", "action": "add", "forms": ["dimple", ""]}]}),
        ("/discussion", {"concept": skin.id, "language": "de", "action": "question", "text": "Of a person?"}),
        ("/files/upload", {"name": "terms.csv", "content": b64encode(b"en,de\npore,Pore\n").decode()}),
        ("/files/undo", {"id": import_test_file(termbase, "en,de\nmole,Muttermal\n", "Aiko")}),
        ("/files/download", {"format": "json", "languages": {"de": True}}),
    ]


def build_undo_request(termbase, name):
    """Record a German correction while `name` has that permission, and return the request that undoes it."""
    filler = resolve_concept(termbase, "filler")
    correction = {"concept": filler.id, "language": "de", "action": "override", "forms": ["Filler"]}
    body = {"corrections": [correction | {"version": filler.slots["de"].version}]}
    return "/undo", {"id": create_authenticated_session(termbase, name, "de").post("/correct", body).json["step"]["id"]}


def test_write_requests_cover_all_routes_and_succeed_when_authorized(termbase):
    writes = [*build_write_requests(termbase), build_undo_request(termbase, "Aiko"), DRAFT_REQUEST]
    assert {path.partition("?")[0] for path, _ in writes} == set(list_route_paths(termbase, "POST"))
    session_client = create_authenticated_session(termbase, "Aiko", "de", "ja", edits_concepts=True)
    assert [session_client.post(path, body).status_code for path, body in writes] == [200] * len(writes)
    assert (get_form_and_state(termbase, "skin", "de")[0], get_form_and_state(termbase, "four", "de")[0]) == (
        "Haut",
        "vier",
    )


@pytest.mark.parametrize("session", ["missing", "guessed", "expired", "revoked", "replaced", "left", "elsewhere"])
def test_all_routes_return_401_without_valid_session(termbase, monkeypatch, session):
    writes = [*build_write_requests(termbase), build_undo_request(termbase, "Aiko"), DRAFT_REQUEST]
    session_client = create_authenticated_session(termbase, "Aiko", "de", "ja", edits_concepts=True, days=1)
    if session in ("missing", "guessed", "elsewhere"):
        other = create_glossary(termbase.store, name="other", targets=["de"])
        token = (
            invitations.create_invitation(other, "Aiko", ["de"], actor="owner")[1] if session == "elsewhere" else "site"
        )
        session_client = SessionTestClient(session_client.client.application)
        assert session_client.post_login("" if session == "missing" else token).status_code == 401
    elif session == "expired":
        expired_time = time.time() + 86_401
        monkeypatch.setattr(time, "time", lambda: expired_time)
    elif session == "revoked":
        invitations.revoke_invitation(termbase, "aiko")
    elif session == "replaced":
        invitations.create_invitation(termbase, "Aiko", ["ja"], actor="owner")
    else:
        session_client.post("/leave", {})
    before, query = dump_stored_items(termbase), f"?id={resolve_concept(termbase, 'skin').id}&language=de"
    responses = [session_client.get(path + query) for path in (*list_route_paths(termbase, "GET"), "/nothing")]
    responses += [session_client.post(path, body) for path, body in writes]
    assert {response.status_code for response in responses} == {401}
    assert not [
        word
        for word in PRIVATE_STRINGS
        for response in (*responses, session_client.get("/join"))
        if word in response.text
    ]
    assert dump_stored_items(termbase) == before


def test_write_routes_return_403_for_unauthorized_language(termbase):
    writes = [*build_write_requests(termbase), build_undo_request(termbase, "Aiko")]
    session_client = create_authenticated_session(termbase, "Aiko", "ja")
    before = dump_stored_items(termbase)
    assert [session_client.post(path, body).status_code for path, body in writes] == [403] * len(writes)
    assert dump_stored_items(termbase) == before


def test_unauthorized_language_exposes_only_active_translation(termbase):
    skin = resolve_concept(termbase, "skin")
    [deleted_concept] = delete_concepts(termbase, [add_test_concept(termbase, "codename")], actor="owner")
    term_candidates.propose_candidate(termbase, "dimple", actor="owner")
    apply_term_correction(termbase, "skin", "th", "forbid", ["หนังสัตว์"], actor="Somchai", comment="Ask the agency")
    set_fields(termbase, "skin", "de", usage=[TranslationUsage("Pelle", 9, 9)])
    set_fields(
        termbase, "skin", proposals=[ChangeProposal("definition", "A rind", "conflict", file="vendor.csv", who="Vera")]
    )
    termbase.get_table("usage", UsageExamples).put_many(
        {skin.id: UsageExamples([], {"de": [UsageExample("Skin", "Die Pelle", "Pelle")]})}
    )
    termbase.edit_concepts([skin.id], lambda _: [DecisionRecord("propose", detail="definition “A rind”")], actor="Vera")
    add_comments(termbase, [SlotComment(skin.id, "de", "Is it leather?", is_question=True)], actor="Greta")
    import_test_file(termbase, "en,de\nmole,Muttermal\n", "Jonas")
    create_authenticated_session(termbase, "Jonas", "de").post(*DRAFT_REQUEST)
    build_undo_request(termbase, "Jonas")
    private_strings = ["Somchai", "agency", "หนังสัตว์", "Pelle", "Haut", "Füller", "rind", "vendor", "Vera", "Jonas"]
    private_strings += ["Kutis", "dimple", "codename", "alpha", "Greta", "Is it leather", "terms.csv"]

    def fetch_all_page_text(session_client):
        ids = [skin.id, resolve_concept(termbase, "filler").id, deleted_concept.id]
        queries = [f"?id={key}&language={tag}&state=all" for key in ids for tag in ("", "ja", "de", "German", "th")]
        return " ".join(
            session_client.get(path + query).text for path in list_route_paths(termbase, "GET") for query in queries
        )

    text = fetch_all_page_text(create_authenticated_session(termbase, "Aiko", "ja"))
    assert ([word for word in private_strings if word in text], "ผิวหนัง" in text) == ([], True)
    text = fetch_all_page_text(create_authenticated_session(termbase, "Jonas", "de", "th", edits_concepts=True))
    assert [word for word in private_strings if word not in text] == ["alpha"]


def test_undo_history_and_drafts_are_scoped_to_account(termbase):
    def check_history_and_draft_visibility(session_client):
        text = session_client.get("/changes").text
        return ["Filler" in text, "Kutis" in text]

    build_undo_request(termbase, "Aiko")
    create_authenticated_session(termbase, "Aiko", "de").post(*DRAFT_REQUEST)
    assert check_history_and_draft_visibility(create_authenticated_session(termbase, "aiko", "de")) == [True, True]
    assert check_history_and_draft_visibility(ReviewTestClient(termbase, invitations.Reviewer("aiko")).client) == [
        False,
        False,
    ]
    invitations.revoke_invitation(termbase, "Aiko")
    owner = invitations.Reviewer("Aiko", invited_as=invitations.get_person_id(termbase, "Aiko"))
    assert check_history_and_draft_visibility(ReviewTestClient(termbase, owner).client) == [True, True]
    assert check_history_and_draft_visibility(create_authenticated_session(termbase, "Aiko", "de")) == [False, False]


def test_concept_permission_does_not_grant_language_permission(termbase):
    session_client = create_authenticated_session(termbase, "Aiko", "ar", edits_concepts=True)
    assert session_client.post("/concept/add", ADD_CONCEPT_BODY).status_code == 403
    assert session_client.post("/concept/add", {"term": "wrinkle"}).status_code == 200


def test_write_requires_session_csrf_token(termbase):
    session_client, other = (
        create_authenticated_session(termbase, name, "ja", edits_concepts=True) for name in ("Aiko", "Omar")
    )
    before = dump_stored_items(termbase)
    for session_client.csrf in ("", other.csrf):
        assert session_client.post("/concept/add", ADD_CONCEPT_BODY).status_code == 401
    assert dump_stored_items(termbase) == before


def test_switching_reviewer_invalidates_csrf_token(termbase):
    session_client = create_authenticated_session(termbase, "Aiko", "ja", edits_concepts=True)
    session_client.post_login(
        invitations.create_invitation(termbase, "Omar", ["ja"], actor="owner", edits_concepts=True)[1]
    )
    assert session_client.post("/concept/add", ADD_CONCEPT_BODY).status_code == 401
    session_client.refresh_csrf_token()
    assert session_client.post("/concept/add", ADD_CONCEPT_BODY).status_code == 200


@pytest.mark.parametrize("path", ["", "/signoff/"])
def test_trailing_slash_variants_do_not_redirect(termbase, path):
    _, token = invitations.create_invitation(termbase, "Aiko", ["ja"], actor="owner", edits_concepts=True)
    session_client = SessionTestClient(
        HostedReviewApp(termbase.store), f"/{invitations.get_glossary_path(termbase.glossary.name)}"
    )
    session_client.post_login(token)
    response = session_client.get(path)
    assert (response.status_code, response.location) == (200, None)


def test_token_is_not_stored_and_cookie_has_security_flags(termbase):
    _, token = invitations.create_invitation(termbase, "Aiko", ["ja"], actor="owner")
    root = f"/{invitations.get_glossary_path(termbase.glossary.name)}"
    login_response = SessionTestClient(HostedReviewApp(termbase.store), root).post_login(token)
    assert login_response.json == {"redirect": f"{root}/signoff"}
    assert all(
        flag in login_response.headers["Set-Cookie"] for flag in ("__Host-", "Secure", "HttpOnly", "SameSite=Lax")
    )
    assert token not in repr(dump_stored_items(termbase))


def test_reviewer_invite_revoke_and_list_commands(cli, termbase):
    link = cli("reviewer", "invite", "Aiko", "--to", "Japanese", "--url", "https://example.org/glossary/").out
    assert link.startswith("https://example.org/glossary/join#")
    second = cli("reviewer", "invite", "Omar", "--to", "ar", "--concepts", "--json").json
    assert second["link"].startswith("https://example.org/glossary/join#")
    assert "earlier link" in cli("reviewer", "invite", "omar", "--to", "ar").err
    assert cli("reviewer", "revoke", "aiko").status == 0
    list_result = cli("reviewer", "list", "--json")
    assert [(entry["name"], entry["languages"], entry["state"]) for entry in list_result.json] == [
        ("Aiko", ["ja"], "revoked"),
        ("omar", ["ar"], "valid"),
    ]
    assert link.strip().partition("#")[2] not in list_result.out + cli("reviewer", "list").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["invite", "Aiko"], "--to"),
        (["invite", " ", "--to", "ja"], "name"),
        (["invite", "Aiko", "--to", "fr"], "no target language"),
        (["invite", "Aiko", "--to", "ja", "--url", "http://example.org"], "https"),
        (["invite", "Aiko", "--to", "ja", "--url", "example.org"], "not an address"),
        (["revoke", "Aiko"], "Nobody named"),
        (["serve", "--host", "0.0.0.0"], "HTTPS"),
        (["serve", "--host", "0.0.0.0", "--url", "https://example.org"], "Nobody has a valid invitation"),
    ],
)
def test_invalid_reviewer_arguments_exit_with_usage_error(cli, termbase, arguments, message):
    result = cli("reviewer", *arguments)
    assert (result.status, message in result.err, invitations.list_invitations(termbase)) == (2, True, [])


def test_team_server_supports_concurrent_reviewers(browser, cli, sqlite_store):
    termbase = create_glossary(sqlite_store, targets=("ja", "ar"))
    with start_server_process("reviewer", "serve"):
        run_concurrent_reviewer_scenario(
            browser,
            termbase,
            lambda name, language: cli("reviewer", "invite", name, "--to", language).out.strip(),
            lambda name: cli("reviewer", "revoke", name),
        )
