import math
import os
from pathlib import Path

import pytest

from termgate import settings as settings_file
from termgate.editing import candidate_acceptance
from termgate.extraction import model_extraction
from termgate.extraction.scheduled_discovery import run_scheduled_discovery
from termgate.pipeline.signals import run_interruptibly
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, RequestDispatcher
from termgate.termbase import term_candidates
from termgate.termbase.lookup import find_concepts
from tests.extraction.site_server import TERMS
from tests.fakes import EMBEDDER, GENERATOR_A, FakeModelBehavior
from tests.fakes.model_behavior import generate_random_vector
from tests.glossary_factory import add_test_concept, create_glossary

MODEL_SETTINGS = f'[discover.model]\nprovider = "openai"\nmodel = "{GENERATOR_A}"\n'


def generate_noisy_extraction(model, instructions, payload):
    """Return the real terms, every short line, and terms that do not occur in the text."""
    items = []
    for number, text in payload["passages"].items():
        terms = [term for term in sorted(TERMS["en"]) if term.lower() in text.lower()]
        terms += [line for line in text.splitlines() if not line.endswith(".")]
        terms += ["en", "Ultherapy Rhinoplasty", "liposuction"]
        items.append({"terms": [{"term": term, "definition": f"About {term}."} for term in terms], "id": int(number)})
    return {"items": items}


@pytest.fixture
def extraction_provider(fake_vendors):
    fake_vendors.behavior = FakeModelBehavior(chat=generate_noisy_extraction)
    return fake_vendors


@pytest.fixture
def termbase(sqlite_store, cli):
    return create_glossary(sqlite_store)


def register_site(site, extra_settings="", *, options="", path="/en/"):
    text = (
        f'[discover]\nallow_private = ["127.0.0.1"]\n{options}\n[[discover.sites]]\nurl = "{site.url}{path}"\n'
        f"{extra_settings}"
    )
    Path("termgate.toml").write_text(text)


def get_pending_candidates(termbase):
    return {item.term: item for item in term_candidates.list_candidates(termbase, limit=None).items}


@pytest.mark.parametrize("language", TERMS)
def test_statistical_extraction_returns_terms_without_noise(cli, site_server, language):
    result = cli(
        "discover", f"{site_server.url}/{language}/", "--from", language, "--allow-private", "127.0.0.1", "--json"
    )
    assert {item["term"] for item in result.json["terms"]} == TERMS[language]
    assert all(item["term"].lower() in item["context"].lower() for item in result.json["terms"])
    assert {path.split("/")[1] for path, _ in site_server.log} == {language, "robots.txt", "sitemap.xml"}


def test_model_noise_and_hallucinations_are_filtered(cli, termbase, site_server, extraction_provider):
    register_site(site_server, MODEL_SETTINGS)
    report, matches = cli("discover", "--json").json, get_pending_candidates(termbase)
    assert {term.lower() for term in matches} == {term.lower() for term in TERMS["en"]}
    item = matches["nasolabial fold"]
    assert (item.count, item.pages, item.definition) == (2, [f"{site_server.url}/en/filler"], "About nasolabial fold.")
    assert report["cost"] > 0


@pytest.mark.parametrize("etags", [True, False])
def test_unchanged_site_sends_no_model_requests(cli, termbase, site_server, extraction_provider, etags):
    site_server.etags = etags
    add_test_concept(termbase, "scar")
    register_site(site_server, f'{MODEL_SETTINGS}[models.embedder]\nprovider = "openai"\nmodel = "{EMBEDDER}"')
    cli("discover")
    assert {call.task for call in extraction_provider.log} == {"chat", "embed"}
    before = get_pending_candidates(termbase)
    extraction_provider.log.clear(), site_server.log.clear()
    report = cli("discover", "--json").json
    assert (extraction_provider.log, report["new"], report["unchanged"], report["cost"]) == ([], 0, 6, 0)
    assert get_pending_candidates(termbase) == before
    assert (("/en/nose", 304) in site_server.log) == etags

    site_server.pages["/en/nose"] = site_server.pages["/en/nose"].replace("wears off", "fades")
    cli("discover")
    [call] = extraction_provider.log
    assert "fades" in call.prompt
    assert "melasma" not in call.prompt


def test_existing_terms_are_skipped_and_similar_terms_stay_pending(cli, termbase, site_server, fake_vendors):
    fake_vendors.behavior = FakeModelBehavior(
        embed=lambda text: generate_random_vector("rhinoplasty" if text == "nose job" else text)
    )
    names = {"rhinoplasty": "nose job", "local anesthesia": "local anestesia", "hyaluronic acid": "HA"}
    similar_concepts = {term: add_test_concept(termbase, name) for term, name in names.items()}
    add_test_concept(termbase, "Dermal Fillers")
    add_test_concept(termbase, "chloasma", synonyms=["melasma"])
    register_site(site_server, f'auto_add = true\n[models.embedder]\nprovider = "openai"\nmodel = "{EMBEDDER}"')
    report = cli("discover", "--json").json
    assert (report["known"], len(report["added"])) == (2, 4)
    similar_ids = {
        term: [other.id for other in item.similar] for term, item in get_pending_candidates(termbase).items()
    }
    assert similar_ids == {term: [concept.id] for term, concept in similar_concepts.items()}
    assert termbase.get_concepts([similar_concepts["rhinoplasty"].id]) == {
        similar_concepts["rhinoplasty"].id: similar_concepts["rhinoplasty"]
    }


def test_dismissed_candidate_is_not_suggested_again(cli, termbase, site_server):
    register_site(site_server)
    cli("discover")
    assert cli("inbox", "dismiss", "Nasolabial Fold").status == 0
    site_server.pages["/en/filler"] = site_server.pages["/en/filler"].replace("nasolabial fold.", "nasolabial folds.")
    register_site(site_server, "auto_add = true")
    assert cli("discover", "--json").json["dismissed"] == 1
    assert sorted(concept.term for concept in termbase) == sorted(TERMS["en"] - {"nasolabial fold"})
    cli("inbox", "restore", "nasolabial fold")
    assert "nasolabial fold" in cli("inbox").out


def test_term_limit_is_stable_across_crawls(cli, termbase, site_server):
    register_site(site_server, "auto_add = true", options="terms = 3")
    assert [len(cli("discover", "--json").json["added"]) for _ in range(2)] == [3, 0]


def test_accept_candidates_as_concepts_and_synonyms(cli, termbase, site_server):
    register_site(site_server)
    cli("discover")
    nose = add_test_concept(termbase, "nose job", definition="Ours.")
    cli("inbox", "accept", "rhinoplasty", "--synonym-of", "nose job")
    cli("inbox", "accept", "melasma", "--as", "facial melasma", "--definition", "Dark patches.")
    cli("inbox", "accept", "Ultherapy")
    matches = find_concepts(termbase, ["rhinoplasty", "facial melasma"])
    assert [(c.id, c.definition) for c in matches["rhinoplasty"]] == [(nose.id, "Ours.")]
    assert matches["facial melasma"][0].definition == "Dark patches."
    assert cli("inbox", "accept", "laser toning", "unheard of").status == 2
    assert cli("inbox", "dismiss", "melasma").status == 2
    assert cli("discover", "--json").json["new"] == 0
    listing = cli("inbox", "--json", "--limit", 2, "--offset", 5).json
    assert (listing["total"], len(listing["items"])) == (6, 1)
    assert len(cli("inbox", "accept", "--all", "--json").json) == 6


@pytest.mark.parametrize("extra_arguments", [(), ("--definition", "A vein treatment.")])
def test_accept_rejects_rename_to_existing_term(cli, termbase, site_server, extra_arguments):
    register_site(site_server)
    existing_concept = add_test_concept(termbase, "chloasma", definition="Ours.", synonyms=["melasma"])
    cli("discover")
    for edited_term in ("Chloasma", "melasma"):
        result = cli("inbox", "accept", "laser toning", "--as", edited_term, *extra_arguments)
        assert (result.status, f"accept 'laser toning' --synonym-of {edited_term}" in result.err) == (2, True)
    assert (list(termbase), "laser toning" in get_pending_candidates(termbase)) == ([existing_concept], True)


def test_accept_existing_term_preserves_definition(cli, termbase, site_server):
    register_site(site_server)
    cli("discover")
    existing_concept = add_test_concept(termbase, "melasma", definition="Ours.")
    assert "concept edit" in cli("inbox", "accept", "melasma", "--definition", "Another.").err
    assert cli("inbox", "accept", "melasma", "--json").json[0]["concept"] == existing_concept.id
    assert list(termbase) == [existing_concept]


def test_accept_preserves_concurrently_added_concept(cli, termbase, site_server, monkeypatch):
    register_site(site_server)
    cli("discover")
    existing_concept = add_test_concept(termbase, "melasma", definition="Ours.")
    monkeypatch.setattr(candidate_acceptance, "find_concepts", lambda _, terms: {term: [] for term in terms})
    assert cli("inbox", "accept", "melasma", "--definition", "Another.").status == 0
    assert termbase.get_concepts([existing_concept.id]) == {existing_concept.id: existing_concept}
    assert sorted(concept.definition for concept in termbase) == ["Another.", "Ours."]


def test_site_in_different_language_yields_no_terms(cli, termbase, site_server):
    register_site(site_server, "auto_add = true", path="/ja/")
    result = cli("discover")
    assert (result.status, "is in ja, not en" in result.err) == (1, True)
    assert (list(termbase), get_pending_candidates(termbase)) == ([], {})


@pytest.mark.parametrize("pages", [200, 1], ids=["mislabelled", "too short to tell"])
def test_language_tag_mismatch_disables_auto_add(cli, termbase, site_server, pages):
    site_server.pages = {path: text.replace('lang="en"', 'lang="de"') for path, text in site_server.pages.items()}
    register_site(site_server, "auto_add = true")
    result = cli("discover", "--pages", pages)
    assert (result.status, "despite auto_add" in result.err, list(termbase)) == (0, True, [])
    assert get_pending_candidates(termbase)


def test_crawl_applies_page_limit_and_exclusions(cli, termbase, site_server):
    register_site(site_server, 'exclude = ["/en/fill*"]')
    assert cli("discover", "--pages", 3, "--json").json["pages"] == 3
    assert [path for path, _ in site_server.log if path.startswith("/en")] == ["/en/", "/en/ultherapy", "/en/nose"]


def test_dry_run_estimates_cost_without_side_effects(cli, site_server, extraction_provider):
    register_site(site_server, MODEL_SETTINGS)
    report = cli("discover", "--from", "en", "--dry-run", "--json").json
    assert report["estimate"] > 0
    assert (extraction_provider.log, Path("termgate.db").exists()) == ([], False)


def test_exhausted_budget_is_reported_and_extraction_resumes(cli, termbase, site_server, extraction_provider):
    register_site(site_server, MODEL_SETTINGS)
    result = cli("discover", "--budget", 0)
    assert (result.status, "budget" in result.err, extraction_provider.log) == (1, True, [])
    assert cli("discover", "--json").json["new"] == len(TERMS["en"])


def test_signal_preserves_in_flight_responses(
    cli, termbase, site_server, extraction_provider, stop_signal, monkeypatch
):
    signal_flags, events = iter([True]), []
    monkeypatch.setattr(
        model_extraction, "run_interruptibly", lambda work, e: events.append(e) or run_interruptibly(work, e)
    )

    def send_signal_once(call):
        if next(signal_flags, False):
            os.kill(os.getpid(), stop_signal)
            assert events[0].wait(30)

    register_site(site_server, MODEL_SETTINGS)
    extraction_provider.gate = send_signal_once
    assert cli("discover").status != 0
    assert cli("discover", "--json").json["new"] == len(TERMS["en"])
    assert len({call.prompt for call in extraction_provider.log}) == len(extraction_provider.log)


def test_discover_reads_files_and_directories(cli, termbase):
    Path("docs").mkdir()
    Path("docs/a.md").write_text("# Chemical peel\nA chemical peel treats the keloid.", encoding="utf-16")
    Path("docs/b.txt").write_text("The keloid is a scar.")
    Path("docs/c.txt").write_bytes(bytes(range(256)) * 4)
    report = cli("discover", "docs", "--json").json
    assert {item["term"]: len(item["pages"]) for item in report["terms"]} == {"chemical peel": 1, "keloid": 2}
    assert "c.txt" in report["skipped"][0]
    assert [
        cli("discover", *arguments).status for arguments in (["docs/c.txt"], ["example.test"], ["ftp://a/"], [])
    ] == [2] * 4


class TestScheduledDiscovery:
    @pytest.fixture
    def discovery_runner(self, termbase, extraction_provider):
        budget = RunBudget(termbase.get_table("ledgers", BudgetLedger), "night").open_ledger(5)

        def run_discovery_step():
            report = run_scheduled_discovery(
                termbase,
                settings_file.load_settings(),
                extraction_provider.environment,
                RequestDispatcher(budget, ExecutionLimits(time_scale=0)),
            )
            return report, budget.read_ledger()

        return run_discovery_step

    def test_cost_is_recorded_in_run_ledger(self, discovery_runner, site_server, termbase):
        register_site(site_server, f"auto_add = true\n{MODEL_SETTINGS}")
        report, ledger = discovery_runner()
        assert (ledger.spent, ledger.held) == ({"discovery": {"": report.cost}}, {})
        assert report.cost > 0
        assert len(termbase.get_concepts(report.added)) == len(TERMS["en"])

    def test_cost_is_limited_to_budget_share(self, discovery_runner, site_server, extraction_provider):
        register_site(site_server, MODEL_SETTINGS, options="budget_share = 0.00001")
        report, ledger = discovery_runner()
        assert "budget" in report.problems[0]
        assert (extraction_provider.log, ledger.trouble, ledger.remaining_budget) == ([], None, 5)

    @pytest.mark.parametrize("failure_kind", ["model", "site", "parser"])
    def test_discovery_failure_does_not_halt_run(
        self, discovery_runner, site_server, extraction_provider, failure_kind, monkeypatch
    ):
        register_site(
            site_server,
            MODEL_SETTINGS,
            path="/gone/" if failure_kind == "site" else "/en/",
        )
        extraction_provider.inject_fault("unauthorised", times=math.inf)
        if failure_kind == "parser":
            monkeypatch.setattr("termgate.extraction.crawler.parse_html_page", lambda *_: 1 / 0)
        report, ledger = discovery_runner()
        assert report.problems
        assert (ledger.trouble, ledger.halted, ledger.held) == (None, False, {})

    def test_discovery_resumes_after_deadline(self, discovery_runner, site_server, monkeypatch):
        register_site(site_server, MODEL_SETTINGS)
        monkeypatch.setattr(
            ExecutionLimits, "is_past_deadline", property(lambda pace: ("/en/nose", 200) in site_server.log)
        )
        assert discovery_runner()[0].unfinished
        site_server.log.clear()
        report, _ = discovery_runner()
        assert (report.unfinished, report.pages, report.new) == (False, 6, len(TERMS["en"]))
        assert [path for path, _ in site_server.log if path.startswith("/en")] == ["/en/laser", "/en/prices"]

    def test_site_of_other_glossary_is_skipped(self, discovery_runner, site_server):
        register_site(site_server, 'glossary = "legal"')
        assert (discovery_runner()[0].pages, site_server.log) == (0, [])
