"""The review page through the deployed handler, on moto."""

import io
import json
import threading
from base64 import b64decode
from functools import partial

import openpyxl
import pytest

from termgate.review.deployment_options import MAX_LAMBDA_FILE_BYTES
from termgate.termbase import GlossaryRegistry
from tests.aws import iam_policies
from tests.aws.moto_deployment import deploy_to_moto
from tests.fakes import FakeVendors
from tests.glossary_factory import create_glossary
from tests.learning.sample_projects import FRENCH, write_po_file
from tests.review.conftest import browser as browser
from tests.review.review_client import build_upload_body, get_preview_hash
from tests.review.session_helpers import (
    STAGE,
    SessionTestClient,
    create_gateway_emulator,
    run_concurrent_reviewer_scenario,
    serve_wsgi_app,
)


@pytest.fixture(scope="module")
def shared_deployment(assembly):
    with FakeVendors().start_server() as fake, deploy_to_moto(assembly, fake) as stack:
        yield stack


@pytest.fixture
def stack(shared_deployment):
    shared_deployment.reset_state()
    yield shared_deployment
    assert iam_policies.find_denied_calls(shared_deployment) == []


def test_two_invited_reviewers_work_concurrently_on_stack(stack, browser, cli, capsys):
    termbase, instance_lock, links = create_glossary(stack.deployment.store, targets=("ja", "ar")), threading.Lock(), []

    def invoke_review_handler(event):
        with instance_lock:  # Lambda gives a function one event at a time.
            return stack.invoke_handler("review.page", event)

    with serve_wsgi_app(create_gateway_emulator(invoke_review_handler)) as url:

        def invite_reviewer(name, language):
            result = cli("reviewer", "invite", name, "--to", language, "--stack", "termgate", "--url", url + STAGE)
            links.append(result.out.strip())
            return links[-1]

        run_concurrent_reviewer_scenario(
            browser, termbase, invite_reviewer, partial(cli, "reviewer", "revoke", "--stack=termgate")
        )
    assert {call.service for call in stack.calls} == {"dynamodb", "s3"}
    assert not [link for link in links if link.partition("#")[2] in repr(stack.calls) + str(capsys.readouterr())]


def test_upload_and_download_stay_within_lambda_payload_limit(stack, cli):
    def invoke_review_handler(event):
        response = stack.invoke_handler("review.page", event)
        assert max(len(json.dumps(event)), len(json.dumps(response))) < 6 * 2**20
        return response

    create_glossary(stack.deployment.store, targets=("de", "ja"))
    link = cli("reviewer", "invite", "Aiko", "--to=de", "--concepts", "--stack=termgate").out.strip()
    address, _, token = link.partition("/join#")
    session = SessionTestClient(create_gateway_emulator(invoke_review_handler), STAGE + address[address.rindex("/") :])
    session.post_login(token)
    body = build_upload_body("en,de\nscar,Narbe\n")
    preview_hash = get_preview_hash(session.post("/files/upload", body).json)
    assert "1 added" in session.post("/files/upload", body | {"preview_hash": preview_hash}).json["message"]
    download = session.post("/files/download", {"format": "xlsx", "languages": {"de": True}}).json
    worksheet = openpyxl.load_workbook(io.BytesIO(b64decode(download["content"]))).active
    assert "Narbe" in [cell.value for cell in worksheet[2]]
    assert session.post("/files/upload", build_upload_body("x" * (MAX_LAMBDA_FILE_BYTES + 1))).status_code == 400
    assert "The next fill is due" in session.get("/fill").text
    assert session.post("/fill/start", {"budget": 1}).status_code == 404


def test_learned_and_approved_translation_is_active_on_stack(stack, cli):
    write_po_file("fr.po", "fr", FRENCH)
    for command in (["learn", "fr.po"], ["inbox", "accept", "child page"], ["approve"]):
        assert cli(*command, "--stack", "termgate").status == 0
    assert "sous-page" in cli("lookup", "child page", "--stack", "termgate").out


def test_review_page_cold_start_uses_view_saved_by_run(stack, cli, monkeypatch):
    monkeypatch.setattr("termgate.termbase.views.MIN_CHANGES_TO_SAVE", 1)
    assert (
        stack.run_execution({"source": "en", "languages": ["ja"], "terms": ["scar", "pore"]})["status"] == "SUCCEEDED"
    )
    address, _, token = cli("reviewer", "invite", "Aiko", "--to=ja", "--stack=termgate").out.strip().partition("/join#")
    assert address.startswith(stack.deployment.review_url)
    session = SessionTestClient(
        create_gateway_emulator(partial(stack.invoke_handler, "review.page")), STAGE + address[address.rindex("/") :]
    )
    session.post_login(token)
    store = type(GlossaryRegistry(stack.deployment.store).store)
    page = store.list_page
    monkeypatch.setattr(
        store, "list_page", lambda self, name, **options: 1 / 0 if "concepts" in name else page(self, name, **options)
    )
    assert "pore-ja" in session.get("/signoff").text
