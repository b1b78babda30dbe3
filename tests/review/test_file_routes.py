"""Tests of upload and download."""

import io
import zipfile
from base64 import b64decode

import pytest

from termgate.editing import apply_term_correction
from termgate.formats.glossaries import FORMATS
from termgate.model import ChangeProposal
from termgate.review.deployment_options import DeploymentOptions
from termgate.review.invitations import Reviewer
from termgate.termbase.lookup import find_concepts
from tests.glossary_factory import add_test_concept
from tests.review.review_client import (
    MARKUP,
    ReviewTestClient,
    build_upload_body,
    get_form_and_state,
    get_preview_hash,
    import_test_file,
    set_fields,
)

GERMAN_REVIEWER = Reviewer("jonas", ("de",))


def read_download(response):
    """Return the uncompressed bytes of a download."""
    content = b64decode(response["content"])
    if not zipfile.is_zipfile(buffer := io.BytesIO(content)):
        return content
    with zipfile.ZipFile(buffer) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("format_name", FORMATS)
def test_download_holds_only_permitted_languages(termbase, format_name):
    add_test_concept(termbase, "scar", {"de": "Narbe", "ja": "傷跡"}, notes={"definition:ja": "傷跡の定義"})
    set_fields(termbase, "scar", proposals=[ChangeProposal("form", "瘢痕", "draft", "ja")])
    client = ReviewTestClient(termbase, GERMAN_REVIEWER._replace(edits_concepts=False))
    content = read_download(client.post_json("/files/download", format=format_name, languages={"de": True}))
    assert [text.encode() in content for text in ("Narbe", "傷跡", "瘢痕")] == [True, False, False]


@pytest.mark.parametrize(("languages", "status"), [({"ja": True}, 403), ({"de": False}, 400), ({}, 400)])
def test_download_needs_permitted_language(termbase, languages, status):
    ReviewTestClient(termbase, GERMAN_REVIEWER).post_json("/files/download", status, format="csv", languages=languages)


def test_large_download_is_compressed_or_refused(termbase):
    add_test_concept(termbase, "scar", {"de": "Narbe"}, definition="A mark. " * 600)
    body = {"format": "json", "languages": {"de": True}}
    client = ReviewTestClient(termbase, options=DeploymentOptions(max_download_bytes=3_000))
    response = client.post_json("/files/download", **body)
    assert (response["name"], b"Narbe" in read_download(response)) == ("default.zip", True)
    ReviewTestClient(termbase, options=DeploymentOptions(max_download_bytes=99)).post_json(
        "/files/download", 400, **body
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.csv", "en,de,ja\nfiller,Filler,充填\n"),
        ("terms.csv", "en,fr\nscar,cicatrice\n"),
        ("terms.json", '[{"en": "filler", "ja": "充填"}]'),
        (
            "terms.tbx",
            '<martif type="TBX"><text><body><termEntry><langSet xml:lang="en"><tig><term>filler</term></tig></langSet>'
            '<langSet xml:lang="ja"><tig><term>充填</term></tig></langSet></termEntry></body></text></martif>',
        ),
    ],
)
def test_upload_needs_permission_for_each_language(termbase, name, content):
    ReviewTestClient(termbase, GERMAN_REVIEWER).post_json("/files/upload", 403, **build_upload_body(content, name))


def test_upload_can_be_limited_to_one_language(termbase):
    client, body = (
        ReviewTestClient(termbase, GERMAN_REVIEWER),
        build_upload_body("en,de,ja\nscar,Narbe,傷跡\n", language="de"),
    )
    client.post_json("/files/upload", **body, preview_hash=get_preview_hash(client.post_json("/files/upload", **body)))
    assert [get_form_and_state(termbase, "scar", tag)[0] for tag in ("de", "ja")] == ["Narbe", None]


def test_outdated_preview_imports_nothing(termbase):
    client, body = ReviewTestClient(termbase), build_upload_body("en,de\nskin,Pelle\nscar,Narbe\n")
    preview_hash = get_preview_hash(client.post_json("/files/upload", **body))
    apply_term_correction(termbase, "skin", "de", "accept", ["Haut"], actor="bo")
    assert "Nothing was imported" in client.post_json("/files/upload", **body, preview_hash=preview_hash)["warning"]
    assert not find_concepts(termbase, ["scar"])["scar"]


def test_preview_escapes_markup(termbase):
    response = ReviewTestClient(termbase).post_json("/files/upload", **build_upload_body(f"b {MARKUP}\n", "terms.txt"))
    assert ("&lt;img" in response["preview_html"], "<img" in response["preview_html"]) == (True, False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("../terms.csv", "en\nscar\n", "name"),
        ("terms.tbx", "<martif><text>", "terms.tbx"),
        ("terms.csv", "en\na\nb\nc\n", "3 entries"),
        ("terms.csv", "en\n" + "a" * 200, "over the limit"),
    ],
)
def test_invalid_upload_is_refused(termbase, name, content, message):
    client = ReviewTestClient(termbase, options=DeploymentOptions(max_upload_bytes=100, max_upload_rows=2))
    response = client.post_json("/files/upload", 400, **build_upload_body(content, name))
    assert (message in response["message"], "/tmp" in response["message"]) == (True, False)


def test_upload_may_exceed_general_request_limit(termbase):
    body = build_upload_body('[{"en": "scar", "de": "Narbe"}]' + " " * 1_100_000, "terms.json")
    assert "1 added" in ReviewTestClient(termbase).post_json("/files/upload", **body)["preview_html"]


def test_invited_reviewer_cannot_undo_anothers_upload(termbase):
    import_id = import_test_file(termbase, "en,de\nscar,Narbe\n", "ana")
    ReviewTestClient(termbase, GERMAN_REVIEWER).post_json("/files/undo", 403, id=import_id)
