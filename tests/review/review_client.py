import json
from base64 import b64encode

from lxml import html

from termgate.review.app import create_app
from termgate.review.authorization import set_current_reviewer
from termgate.review.invitations import Reviewer
from termgate.review.local_auth import add_security_headers
from termgate.termbase.lookup import get_translation, resolve_concept

MARKUP = """<img src=x onerror="alert(1)">'&"""
JAPANESE_REVIEWER = Reviewer("yuki", ("ja",), edits_concepts=False)
DEFAULT_REVIEWER = Reviewer("ana")


def get_form_and_state(termbase, term, language):
    active_translation = get_translation(resolve_concept(termbase, term), language)
    return active_translation.form, active_translation.state


def get_admitted_forms(termbase, term, language):
    return get_translation(resolve_concept(termbase, term), language).admitted


def set_fields(termbase, term, language="", **fields):
    """Set `fields` on the slot for `language`, or on the concept if `language` is empty."""

    def update_concept(concept):
        for name, value in fields.items():
            setattr(concept.slots[language] if language else concept, name, value)

    termbase.edit_concepts([resolve_concept(termbase, term).id], update_concept)


def build_upload_body(content, name="terms.csv", **fields):
    return {"name": name, "content": b64encode(content.encode()).decode(), **fields}


def get_preview_hash(response):
    return html.fromstring(response["preview_html"]).xpath("string(//button/@value)")


def import_test_file(termbase, content, reviewer_name):
    """Upload `content` as terms.csv and return the id of its import."""
    client = ReviewTestClient(termbase, Reviewer(reviewer_name))
    preview_hash = get_preview_hash(client.post_json("/files/upload", **build_upload_body(content)))
    client.post_json("/files/upload", **build_upload_body(content, preview_hash=preview_hash))
    return client.get_document("/files").xpath("string(//*[@id='imports']//input/@value)")


def create_test_app(termbase, reviewer=DEFAULT_REVIEWER, **options):
    def install_guard(app):
        app.before_request(lambda: set_current_reviewer(reviewer))
        app.after_request(add_security_headers)
        app.jinja_env.globals["csrf_token"] = str

    return create_app(termbase, guard=install_guard, **options)


class ReviewTestClient:
    """Drives the review UI without a browser, by posting the payloads of its buttons."""

    def __init__(self, termbase, reviewer=DEFAULT_REVIEWER, **options):
        self.client = create_test_app(termbase, reviewer, **options).test_client()

    def get_document(self, path):
        response = self.client.get(path)
        assert response.status_code == 200, response.text
        return html.fromstring(response.text)

    def get_rows(self, path="/"):
        return self.get_document(path).xpath("//*[@id='items']/li")

    def get_display_texts(self, path="/"):
        return [row.xpath("string(span[@class='translation'])") for row in self.get_rows(path)]

    def post_json(self, path, status=200, **body):
        response = self.client.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json

    def click_button(self, row, title, status=200):
        [payloads, *_] = row.xpath(".//button[starts-with(normalize-space(), $title)]/@data-payloads", title=title)
        slot = json.loads(row.get("data-slot"))
        corrections = [slot | payload for payload in json.loads(payloads)]
        return self.post_json("/inbox" if "state" in slot else "/correct", status, corrections=corrections)

    def undo_last_step(self):
        return self.post_json(
            "/undo", id=self.get_document("/changes").get_element_by_id("last-change").get("data-step")
        )
