import pytest

from termgate.model import TermForm
from tests.fakes.fixtures import fake_vendors  # noqa: F401
from tests.glossary_factory import add_test_concept, create_glossary

SETTINGS = '[models.translator]\nprovider = "anthropic"\nmodel = "claude-sonnet-5-6"\n'


@pytest.fixture
def termbase(sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["de", "fr"])
    german_forms = [TermForm("Ordner", origin="imported"), TermForm("Mappe", "forbidden", "imported")]
    add_test_concept(termbase, "folder", {"de": german_forms, "fr": "dossier"})
    add_test_concept(termbase, "strain", {"de": "Stamm"}, definition="A variant of a virus")
    add_test_concept(termbase, "invoice", {"de": [TermForm("Rechnung")]})
    return termbase


@pytest.fixture
def set_model(fake_vendors, termbase, tmp_path):  # noqa: F811
    """A function that configures the translator to answer `answer(segment, payload)`, and returns its payloads.

    An answer is a text, None, or a text and the reason for exempting each of the segment's terms.
    """
    (tmp_path / "termgate.toml").write_text(SETTINGS)

    def set_answer(answer):
        payloads = []

        def build_reply(model, instructions, payload):
            payloads.append(payload)
            items = []
            for segment in payload["segments"]:
                result = answer(segment, payload)
                text, reason = result if isinstance(result, tuple) else (result, "")
                items += [f"{segment['id']} {text}"] * bool(text)
                items += [f"{segment['id']}-{label} {reason}" for label in segment.get("terms", "").split() if reason]
            return {"items": items}

        fake_vendors.behavior.chat = build_reply
        return payloads

    return set_answer
