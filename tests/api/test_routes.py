import hashlib
import subprocess
import sys

import pytest

from termgate.api import ROUTES, build_resolver, reader
from termgate.model import DecisionRecord, TermForm
from tests.api.gateway_client import send_get_request, send_post_request, send_request
from tests.glossary_factory import add_test_concept, create_glossary


class ReadOnlyStoreSpy:
    """A store proxy that records calls and rejects writes, like the API's IAM role."""

    def __init__(self, store):
        self._store, self.calls = store, []

    def __getattr__(self, name):
        assert name not in ("put", "compare_and_swap", "delete", "write_blob", "delete_blobs")
        self.calls.append(name)
        return getattr(self._store, name)


def create_clinic_glossary(store):
    termbase = create_glossary(store)
    forms = [TermForm("Bluterguss"), TermForm("Hämatom", "admitted"), TermForm("Fleck", "forbidden")]
    add_test_concept(termbase, "bruise", {"de": forms}, synonyms=["contusion"], order=1)
    add_test_concept(termbase, "mg/dL", {"de": "mg/dl", "ja": "mg/dL"}, order=2)
    add_test_concept(termbase, "mole", {"de": "Muttermal"}, definition="on the skin", order=3)
    add_test_concept(termbase, "mole", {"de": "Mol"}, definition="a unit", order=4)
    return termbase


@pytest.fixture
def termbase(sqlite_store):
    return create_clinic_glossary(sqlite_store)


@pytest.fixture
def store_spy(termbase):
    return ReadOnlyStoreSpy(termbase.store)


@pytest.fixture
def api_resolver(store_spy):
    return build_resolver(store_spy)


def set_override(termbase, term, text):
    def apply_override(concept):
        concept.slots["de"].forms = [TermForm(text, origin="override")]
        return [DecisionRecord("override", "de", [text])]

    termbase.edit_concepts([concept.id for concept in termbase if concept.term == term], apply_override, actor="ana")


def add_generated_concepts(termbase, count, definition=""):
    def populate_concept(concept):
        concept.terms, concept.definition, concept.order = [TermForm(f"term {concept.id}")], definition, 9

    termbase.edit_concepts(map(str, range(count)), populate_concept, create=True)


def test_all_routes_succeed_without_store_writes(store):
    add_generated_concepts(create_clinic_glossary(store), 1)
    app = build_resolver(ReadOnlyStoreSpy(store))
    requests = {
        "/lookup": {"term": "bruise", "to": "de"},
        "/terms": {"to": "de"},
        "/download": {"to": "de"},
        "/decisions": {"concept": "bruise"},
        "/changes": {"since": "2020-01-01"},
    }
    bodies = {
        "/lookup": {"terms": ["bruise"], "to": "de"},
        "/match": {"text": "bruise", "to": "de"},
        "/check": {"source": "bruise", "target": "x", "to": "de"},
        "/check-segments": {"segments": [], "to": "de"},
    }
    for method, path, *_ in ROUTES:
        response = (
            send_get_request(app, path, **requests.get(path, {}))
            if method == "GET"
            else send_post_request(app, path, **bodies[path])
        )
        assert response.status == 200, path


@pytest.mark.parametrize(("term", "to"), [("bruise", "de"), (" ＢＲＵＩＳＥ ", "DE"), ("Contusion", "de_DE")])
def test_lookup_matches_synonym_case_and_width_variants(api_resolver, term, to):
    response = send_get_request(api_resolver, "/lookup", term=term, to=to).json
    (translation,) = response["translations"]
    assert (response["status"], response["language"]) == ("found", "de")
    assert (translation["form"], translation["admitted"], translation["forbidden"]) == (
        "Bluterguss",
        ["Hämatom"],
        ["Fleck"],
    )


def test_batch_lookup_preserves_order_and_reports_misses(api_resolver):
    results = send_post_request(api_resolver, "/lookup", terms=["nope", "bruise", "mg/dL", "nope"], to="ja").json[
        "results"
    ]
    assert [result["status"] for result in results] == ["unknown", "untranslated", "found", "unknown"]
    assert results[1]["translations"][0]["form"] is None
    assert send_get_request(api_resolver, "/lookup", term="bruise", to="de-CH").json["error"] == "unknown_language"


def test_cached_lookup_uses_two_reads_and_returns_new_override(api_resolver, termbase, store_spy):
    send_get_request(api_resolver, "/lookup", term="mole", to="de")
    set_override(termbase, "bruise", "Prellung")
    store_spy.calls.clear()
    assert (
        send_get_request(api_resolver, "/lookup", term="bruise", to="de").json["translations"][0]["form"] == "Prellung"
    )
    assert store_spy.calls == ["get", "get"]


def test_cached_api_detects_new_language_and_glossary(api_resolver, termbase):
    assert send_get_request(api_resolver, "/lookup", term="bruise", to="ko").status == 404
    assert send_get_request(api_resolver, "/coverage", glossary="law").json["error"] == "unknown_glossary"
    create_glossary(termbase.store, targets=["ko"])
    create_glossary(termbase.store, "fr", ["en"], name="law")
    assert send_get_request(api_resolver, "/lookup", term="bruise", to="ko").json["status"] == "untranslated"
    assert send_get_request(api_resolver, "/coverage", glossary="law").json["source"] == "fr"
    assert [summary["name"] for summary in send_get_request(api_resolver, "/glossaries").json["glossaries"]] == [
        "default",
        "law",
    ]
    assert (
        send_get_request(build_resolver(termbase.store, default_glossary="law"), "/coverage").json["glossary"] == "law"
    )


def test_pagination_is_stable_under_concurrent_insert(api_resolver, termbase):
    first = send_get_request(api_resolver, "/terms", to="de", limit=2).json
    add_test_concept(termbase, "acne", order=0)
    second = send_get_request(api_resolver, "/terms", to="de", limit=2, after=first["next"]).json
    assert [entry["form"] for entry in first["entries"] + second["entries"]] == [
        "Bluterguss",
        "mg/dl",
        "Muttermal",
        "Mol",
    ]
    assert (first["total"], second["total"], second["next"]) == (4, 5, None)


def test_large_responses_respect_lambda_payload_limit(api_resolver, termbase, store_spy):
    add_generated_concepts(termbase, 500, "語" * 5000)
    page = send_get_request(api_resolver, "/terms", to="de", limit=1000).json
    assert 100 < len(page["entries"]) < 504
    assert page["next"]
    assert send_post_request(api_resolver, "/lookup", terms=[f"term {n}" for n in range(500)], to="de").status == 413
    assert send_post_request(api_resolver, "/match", text="term 1, " * 25_000, to="de").status == 413

    published = {}
    redirecting_app = build_resolver(
        store_spy, publish=lambda name, body: published.update({name: body}) or f"https://files/{name}"
    )
    response = send_get_request(redirecting_app, "/download", to="de")
    ((name, body),) = published.items()
    assert (response.status, response.headers["Location"]) == (303, f"https://files/{name}")
    assert response.json == {"url": f"https://files/{name}", "etag": f'"{hashlib.md5(body).hexdigest()}"'}
    assert name.startswith("cache/downloads/")
    assert len(body) > 7_000_000
    assert send_get_request(api_resolver, "/download", to="de").body.encode() == body


def test_etag_changes_only_for_modified_language(api_resolver, termbase):
    etags = {to: send_get_request(api_resolver, "/download", to=to).headers["ETag"] for to in ("de", "ja")}
    assert (
        send_get_request(
            build_resolver(termbase.store), "/download", {"if-none-match": f'"x", W/{etags["de"]}'}, to="de"
        ).status
        == 304
    )
    set_override(termbase, "bruise", "Prellung")
    statuses = {
        to: send_get_request(api_resolver, "/download", {"If-None-Match": etag}, to=to).status
        for to, etag in etags.items()
    }
    assert statuses == {"de": 200, "ja": 304}


def test_coverage_returns_counts_per_language(api_resolver):
    languages = send_get_request(api_resolver, "/coverage").json["languages"]
    assert {tag: (counts["served"], counts["open"]) for tag, counts in languages.items()} == {
        "de": (4, 0),
        "ja": (1, 3),
    }


def test_decisions_route_accepts_term_or_id(api_resolver, termbase):
    set_override(termbase, "bruise", "Prellung")
    set_override(termbase, "bruise", "Quetschung")
    first = send_get_request(api_resolver, "/decisions", concept="bruise", limit=1).json
    second = send_get_request(api_resolver, "/decisions", concept=first["concept"], after=first["next"]).json
    assert [d["forms"] for d in first["decisions"] + second["decisions"]] == [["Prellung"], ["Quetschung"]]
    assert send_get_request(api_resolver, "/decisions", concept="bruise", to="ja").json["total"] == 0


def test_match_and_check_routes_return_offsets(api_resolver):
    match_response = send_post_request(api_resolver, "/match", text="Two bruises", to="de", prompt=True).json
    assert [(m["start"], m["end"], m["form"]) for m in match_response["matches"]] == [(4, 11, "Bluterguss")]
    assert '"use":"Bluterguss"' in match_response["prompt"]
    findings = send_post_request(api_resolver, "/check", source="A bruise", target="Ein Fleck", to="de").json[
        "findings"
    ]
    assert [(f["kind"], f["start"]) for f in findings] == [("forbidden", 4)]
    segments = [{"source": "bruise", "target": "Hämatom"}, {"source": "mole", "target": "Tier"}]
    assert [
        f["segment"]
        for f in send_post_request(api_resolver, "/check-segments", segments=segments, to="de").json["findings"]
    ] == ["1"]


def test_match_reflects_override_after_cache_expiry(api_resolver, termbase, store_spy, monkeypatch):
    send_post_request(api_resolver, "/match", text="bruise", to="de")
    set_override(termbase, "bruise", "Prellung")
    store_spy.calls.clear()
    send_post_request(api_resolver, "/match", text="bruise", to="de")
    assert store_spy.calls == []
    future_time = reader.time.time() + 11
    monkeypatch.setattr(reader.time, "time", lambda: future_time)
    assert send_post_request(api_resolver, "/match", text="bruise", to="de").json["matches"][0]["form"] == "Prellung"


def test_least_recently_used_language_is_evicted(api_resolver, store_spy, monkeypatch):
    monkeypatch.setattr(reader, "MAX_CACHED_ROWS", 5)
    for to in ("de", "de", "ja", "de"):
        assert send_get_request(api_resolver, "/terms", to=to).json["total"] == 4
    assert store_spy.calls.count("read_blob") == 3


@pytest.mark.parametrize(
    ("method", "path", "query", "body", "status", "expected_message"),
    [
        ("GET", "/lookup", {"term": "a"}, None, 400, "`to`"),
        ("GET", "/lookup", {"term": "a", "to": "de", "lang": "x"}, None, 400, "`lang`"),
        ("GET", "/lookup", {"term": ["a", "b"], "to": "de"}, None, 400, "once"),
        ("GET", "/lookup", {"term": "a" * 251, "to": "de"}, None, 400, "250"),
        ("GET", "/lookup", {"term": "a", "to": "Klingon!"}, None, 404, "It has: de, ja"),
        ("GET", "/coverage", {"glossary": "../x"}, None, 404, "cannot name"),
        ("GET", "/terms", {"to": "de", "limit": "0"}, None, 400, "limit"),
        ("GET", "/terms", {"to": "de", "after": "é"}, None, 400, "earlier page"),
        ("GET", "/decisions", {"concept": "mole"}, None, 400, "2 concepts"),
        ("GET", "/decisions", {"concept": "nope"}, None, 404, "not in the glossary"),
        ("POST", "/lookup", None, None, 400, "JSON body"),
        ("POST", "/lookup", None, "{", 400, "truncated"),
        ("POST", "/lookup", None, '{"terms": ["\\ud800x"], "to": "de"}', 400, "malformed"),
        ("POST", "/lookup", None, {"terms": ["a"] * 501, "to": "de"}, 400, "500"),
        ("POST", "/match", {"to": "de"}, {"text": "a"}, 400, "query string"),
        pytest.param("POST", "/match", None, "[" * 100_000, 400, "object", id="deep"),
        pytest.param("POST", "/match", None, " " * 2_000_001, 413, "2,000,000", id="large"),
        ("DELETE", "/lookup", None, None, 405, "GET, POST"),
        ("GET", "/nope", None, None, 404, "/lookup"),
    ],
)
def test_invalid_request_returns_status_and_message(api_resolver, method, path, query, body, status, expected_message):
    response = send_request(api_resolver, method, path, query, body)
    assert response.status == status
    assert expected_message in response.json["message"]


def test_lookup_route_skips_expensive_imports(termbase, tmp_path):
    program = f"""
import sys
from termgate.api import build_resolver
from termgate.storage.sqlite import SqliteStore
event = {{"httpMethod": "GET", "path": "/lookup", "queryStringParameters": {{"term": "bruise", "to": "de"}}}}
assert "Bluterguss" in build_resolver(SqliteStore({str(tmp_path / "termgate.db")!r})).resolve(event, None)["body"]
print(*sys.modules)
"""
    loaded_modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    expensive_modules = {
        "pydantic",
        "numpy",
        "openai",
        "anthropic",
        "langcodes",
        "Stemmer",
        "opencc",
        "termgate.matching",
    }
    assert not expensive_modules.intersection(loaded_modules)


def test_routes_take_from_and_approved_only(termbase, api_resolver):
    add_test_concept(termbase, "scar", {"de": [TermForm("Narbe")]})
    set_override(termbase, "bruise", "Bluterguss")
    reverse = {"from": "de", "to": "en"}
    (translation,) = send_get_request(api_resolver, "/lookup", term="bluterguss", **reverse).json["translations"]
    assert (translation["form"], translation["approved"]) == ("bruise", True)
    for approved_only, expected in ((False, [("bruise", True), ("scar", False)]), (True, [("bruise", True)])):
        response = send_post_request(
            api_resolver, "/match", text="Bluterguss und Narbe", approved_only=approved_only, **reverse
        )
        assert [(match["form"], match["approved"]) for match in response.json["matches"]] == expected
    assert send_post_request(api_resolver, "/check", source="Narbe", target="scar", **reverse).json["passed"]
    assert send_get_request(api_resolver, "/terms", approved_only="true", **reverse).json["source"] == "de"
    for languages in ({"from": "it", "to": "en"}, {"from": "de", "to": "de"}):
        assert send_get_request(api_resolver, "/lookup", term="a", **languages).json["error"] == "unknown_language"


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("A bruise", "Ein Bluterguss")], True),
        ([("A bruise", "Ein Fleck")], False),
        ([("A bruise", "Ein Bluterguss"), ("A bruise", "")], False),
        ([("A bruise", "A bruise")], False),
        ([("Hello", "Hallo")], None),
        ([], None),
    ],
)
def test_check_passes_only_if_terms_were_checked_and_nothing_was_skipped(api_resolver, pairs, expected):
    segments = [{"source": source, "target": target} for source, target in pairs]
    assert send_post_request(api_resolver, "/check-segments", segments=segments, to="de").json["passed"] is expected


def test_check_lists_the_text_and_terms_that_it_could_not_check(api_resolver):
    source = (
        "Take 5 mg/dL at 8.\n\nA bruise may form after 12 days and is harmless in most of the 300 cases.\n\nStop at 9."
    )
    body = send_post_request(
        api_resolver, "/check", source=source, target="8時に5 mg/dL。\n\n9時に停止。", to="ja"
    ).json
    assert (body["passed"], [text["line"] for text in body["unaligned"]]) == (False, [3])
    body = send_post_request(api_resolver, "/check", source="A bruise", target="あざ", to="ja").json
    assert (body["passed"], body["untranslated_terms"]) == (None, ["bruise"])
