"""Tests of questions, disputes, progress and the counts that the commands share with the page."""

import json
import urllib.request
from datetime import UTC, datetime
from http.cookiejar import CookieJar
from pathlib import Path

import pytest

from termgate.editing import apply_term_correction
from termgate.model import TranslationUsage
from termgate.review import invitations
from termgate.review.deployment_options import DeploymentOptions
from termgate.review.input_warnings import is_sentence
from termgate.review.invitations import Reviewer
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.usage import UsageExample, UsageExamples
from tests.glossary_factory import add_test_concept
from tests.review.review_client import ReviewTestClient, set_fields
from tests.review.session_helpers import start_server_process

JAPANESE_REVIEWER = Reviewer("yuki", ("ja",), edits_concepts=False)


def count_notifications(client):
    return int(client.get_document("/notifications").get_element_by_id("notification-count").text)


def post_discussion(client, termbase, language, action, status=200, **fields):
    concept_id = resolve_concept(termbase, "skin").id
    return client.post_json("/discussion", status, concept=concept_id, language=language, action=action, **fields)


def test_concept_question_reaches_lead_and_answer_reaches_author(termbase):
    lead, yuki = ReviewTestClient(termbase), ReviewTestClient(termbase, JAPANESE_REVIEWER)
    post_discussion(yuki, termbase, "ja", "question", text="Of a fruit too?", about_concept=True)
    assert [count_notifications(client) for client in (lead, yuki)] == [1, 0]
    assert len(lead.get_rows("/?state=questions")) == 1
    [question] = resolve_concept(termbase, "skin").questions
    post_discussion(lead, termbase, "", "answer", text="No", question=question.id)
    post_discussion(lead, termbase, "", "resolve", question=question.id)
    assert [count_notifications(client) for client in (lead, yuki)] == [0, 1]
    assert post_discussion(yuki, termbase, "", "resolve", question=question.id) == {"items": []}
    assert count_notifications(yuki) == 0
    post_discussion(lead, termbase, "", "answer", 409, text="Yes", question=question.id)


def test_question_in_another_language_cannot_be_closed(termbase):
    post_discussion(ReviewTestClient(termbase), termbase, "de", "question", text="Haut or Fell?")
    [question] = resolve_concept(termbase, "skin").questions
    post_discussion(ReviewTestClient(termbase, JAPANESE_REVIEWER), termbase, "ja", "resolve", 403, question=question.id)


@pytest.mark.parametrize("text", [" ", "x" * 1001])
def test_invalid_comment_is_rejected(termbase, text):
    post_discussion(ReviewTestClient(termbase), termbase, "de", "comment", 400, text=text)


def test_comment_does_not_block_undo_or_pending_decision(termbase):
    client = ReviewTestClient(termbase)
    row = client.get_rows()[0]
    post_discussion(client, termbase, "de", "comment", text="Checked with the clinic")
    client.click_button(row, "Approve")
    post_discussion(client, termbase, "de", "question", text="Is it right?")
    assert "problem" not in client.undo_last_step()
    assert len(resolve_concept(termbase, "skin").questions) == 1


def test_questions_and_disputes_survive_backup(cli, termbase):
    post_discussion(ReviewTestClient(termbase), termbase, "ja", "question", text="Formal?")
    for actor, text in (("yuki", "肌"), ("ana", "皮膚")):
        apply_term_correction(termbase, "skin", "ja", "accept", [text], actor=actor)
    assert [cli(*command).status for command in (["backup", "a.tgbackup"], ["restore", "a.tgbackup", "--db=b.db"])] == [
        0,
        0,
    ]
    restored = GlossaryRegistry(store := SqliteStore("b.db")).open_termbase()
    assert count_notifications(ReviewTestClient(restored, JAPANESE_REVIEWER)) == 2
    store.close()


def test_only_another_persons_change_overrules_a_decision(termbase):
    yuki = ReviewTestClient(termbase, JAPANESE_REVIEWER)
    for action, text in (("accept", "肌"), ("accept", "皮膚"), ("reject", "皮")):
        apply_term_correction(termbase, "skin", "ja", action, [text], actor="yuki")
    assert count_notifications(yuki) == 0
    apply_term_correction(termbase, "skin", "ja", "accept", ["皮"], actor="ana")
    assert count_notifications(yuki) == 2
    post_discussion(ReviewTestClient(termbase, JAPANESE_REVIEWER._replace(name="ken")), termbase, "ja", "dismiss")
    assert count_notifications(yuki) == 2


def test_comment_on_unchanged_translation_is_stored(termbase):
    for comment in ("", "Confirmed by the clinic"):
        apply_term_correction(termbase, "skin", "de", "override", ["Haut"], actor="ana", comment=comment)
    assert termbase.list_decisions(resolve_concept(termbase, "skin"))[-1].detail == "Confirmed by the clinic"


def test_reviewer_list_and_status_agree_with_page(cli, termbase):
    set_fields(termbase, "filler", "th", usage=[TranslationUsage("ฟิลเลอร์", 4, 4)])
    for name, language in (("yuki", "ja"), ("noi", "th")):
        invitations.create_invitation(termbase, name, [language], actor="ana")
    apply_term_correction(termbase, "skin", "ja", "accept", ["肌"], actor="yuki")
    entries = cli("reviewer", "list", "--json").json
    assert [(e["decided"], e["remaining"], bool(e["last_active"])) for e in entries] == [(1, 0, True), (0, 3, False)]
    assert "done" in cli("reviewer", "list").out
    waiting_count = cli("status", "--json").json["review"]["th"]["waiting"]
    assert waiting_count == len(ReviewTestClient(termbase).get_rows("/?language=th")) == 2


def test_inconsistent_filter_sorts_worst_first(termbase):
    for term, majority_count, other_count in (("page", 480, 20), ("tag", 12, 11)):
        add_test_concept(termbase, term, uses=(total := majority_count + other_count))
        usage = [TranslationUsage(term, majority_count, total), TranslationUsage("x", other_count, total)]
        set_fields(termbase, term, "de", usage=usage)
    rows = ReviewTestClient(termbase).get_rows("/?reason=inconsistent")
    assert [row.xpath("string(span[@class='term'])") for row in rows] == ["tag", "page"]
    assert {row.xpath("string(span[@class='state'])") for row in rows} == {"Your translations differ"}


def test_bulk_approval_shows_example_and_full_count(termbase):
    set_fields(termbase, "filler", "th", usage=[TranslationUsage("ฟิลเลอร์", 9, 10)])
    example = UsageExample("A filler", "ฟิลเลอร์หนึ่ง", "ฟิลเลอร์", "shop/locale/th/LC_MESSAGES/django.po", line=7)
    examples = {resolve_concept(termbase, "filler").id: UsageExamples([], {"th": [example]})}
    termbase.get_table("usage", UsageExamples).put_many(examples)
    text = ReviewTestClient(termbase).get_document("/bulk-approval").text_content()
    assert [part for part in ("9 of 10 strings", example.target, example.file) if part not in text] == []


def test_lead_is_recorded_for_undo_of_revoked_reviewers_change(cli, termbase, tmp_path, monkeypatch):
    invitation, _ = invitations.create_invitation(termbase, "yuki", ["ja"], actor="lead")
    yuki = ReviewTestClient(termbase, JAPANESE_REVIEWER._replace(invited_as=invitation.person))
    step = yuki.click_button(yuki.get_rows()[0], "Approve")["step"]
    cli("reviewer", "revoke", "yuki")
    monkeypatch.setenv("LOGNAME", "lead")
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
    )
    with start_server_process("review", "--reviewer=yuki", cwd=tmp_path) as startup_info:
        origin = startup_info["url"].partition("/?")[0]
        opener.open(startup_info["url"]).close()
        body = json.dumps({"id": step["id"]}).encode()
        opener.open(urllib.request.Request(f"{origin}/undo", body, {"Origin": origin})).close()
    decision = termbase.list_decisions(resolve_concept(termbase, "skin"))[-1]
    assert (decision.action, decision.who) == ("undo", "lead")


def test_team_server_uses_remembered_url(cli, termbase):
    cli("reviewer", "invite", "yuki", "--to=ja", "--url=http://localhost:9000/terms")
    with start_server_process("reviewer", "serve", cwd=Path.cwd()) as startup_info:
        assert startup_info["url"] == "http://localhost:9000/terms"


@pytest.mark.parametrize(("hour", "expected_day"), [(1, 9), (2, 10), (23, 10)])
def test_next_run_time_is_in_future(hour, expected_day):
    timestamp = DeploymentOptions(nightly_time="02:00").compute_next_run_time(datetime(2027, 1, 9, hour, tzinfo=UTC))
    assert datetime.fromtimestamp(timestamp, UTC) == datetime(2027, 1, expected_day, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("هل هذا جلد الإنسان؟", "skin", True),
        ("人の肌のことです。", "skin", True),
        ("Please ask the doctor first.", "skin", True),
        ("Passwort vergessen?", "Forgot password?", False),
        ("Müller und Söhne GmbH & Co.", "Miller and Sons", False),
        ("phẫu thuật tạo hình mũi", "rhinoplasty", False),
    ],
)
def test_sentence_detection(text, term, expected):
    assert is_sentence(text, term) == expected
