"""Tests `compare` through the real SDKs. The fake generators agree on `term-xx`; reference translations end in
`-theirs`.
"""

import json
import math
import os
import random
from pathlib import Path

import lxml.html
import msgspec
import pytest
import tomlkit

from termgate.evaluation import judge_panel
from termgate.evaluation.judge_prompt import PairwiseChoice, PairwiseJudgePrompt
from termgate.example import CLINIC
from termgate.model import Glossary, TermForm
from termgate.pipeline.signals import run_interruptibly
from tests.fakes import GENERATOR_A, JUDGE, FakeVendors
from tests.fakes.fixtures import fake_vendors as fake_vendors
from tests.glossary_factory import add_test_concept, create_glossary

JUDGE_A_MODEL, JUDGE_B_MODEL = "gpt-6.2-sol", "claude-opus-5-6"
TERMS = [f"{first}{second}" for first in ("ab", "ec", "id", "of", "ug") for second in ("ka", "le", "mi", "no")]


def write_judge_settings(judge_a=JUDGE_A_MODEL, judge_b=JUDGE_B_MODEL):
    settings = msgspec.to_builtins(FakeVendors.build_settings())
    settings["models"]["back_translator"] = {"provider": "openai", "model": "gpt-6.1-terra"}
    judges = [{"provider": "anthropic" if "claude" in name else "openai", "model": name} for name in (judge_a, judge_b)]
    settings["compare"] = dict(zip(("judge_a", "judge_b"), judges, strict=True))
    Path("termgate.toml").write_text(tomlkit.dumps(settings))


def make_suffix_judge(suffix):
    return lambda pair: "A" if pair["A"].endswith(suffix) else "B"


def make_constant_judge(pick):
    return lambda pair: pick


@pytest.fixture
def compare_command(cli, fake_vendors):
    write_judge_settings()
    Path("rival.csv").write_text("en,de\n" + "".join(f"{term},{term}-theirs\n" for term in TERMS))

    def run_compare(*arguments, judge_a=None, judge_b=None, reference=("rival.csv",)):
        judges = {
            JUDGE_A_MODEL: judge_a or make_suffix_judge("-de"),
            JUDGE_B_MODEL: judge_b or make_suffix_judge("-de"),
        }
        fake_vendors.behavior.chat = lambda model, instructions, data: {
            "items": [f"{pair['id']} {judges[model](pair)}" for pair in data["pairs"]]
        }
        return cli("compare", *reference, "--json", *arguments)

    return run_compare


def record_prompts(fake):
    """Return a list that receives every prompt as (model, data)."""
    prompts, reply = [], fake.behavior.build_response

    def record_and_reply(model, instructions, data):
        prompts.append((model, data))
        return reply(model, instructions, data)

    fake.behavior.build_response = record_and_reply
    return prompts


@pytest.mark.parametrize(
    ("judge_a", "judge_b", "results", "position_counts"),
    [
        (make_suffix_judge("-de"), make_suffix_judge("-de"), (20, 0, 0), [(0, 0), (0, 0)]),
        (make_suffix_judge("-theirs"), make_suffix_judge("-theirs"), (0, 0, 20), [(0, 0), (0, 0)]),
        (make_suffix_judge("-de"), make_suffix_judge("-theirs"), (0, 20, 0), [(0, 0), (0, 0)]),
        (make_suffix_judge("-de"), make_constant_judge("both"), (0, 20, 0), [(0, 0), (0, 0)]),
        (make_constant_judge("A"), make_constant_judge("A"), (0, 20, 0), [(20, 0), (20, 0)]),
        (make_constant_judge("B"), make_suffix_judge("-de"), (0, 20, 0), [(0, 20), (0, 0)]),
    ],
)
def test_compare_reports_results_and_position_bias(compare_command, judge_a, judge_b, results, position_counts):
    report = compare_command(judge_a=judge_a, judge_b=judge_b).json
    total = report["total"]
    assert tuple(total["results"][name] for name in ("consensus", "tie", "rival")) == results
    assert total["sign_test"] == (None if results[1] else 2 / 2**20)
    assert [(judge["leans_first"], judge["leans_second"]) for judge in report["judges"]] == position_counts
    assert [judge["sign_test"] for judge in report["judges"]] == [
        2 / 2**20 if any(pair) else None for pair in position_counts
    ]


def test_random_judges_show_no_significant_difference(compare_command):
    def make_random_judge(name):
        return lambda pair: random.Random(f"{name} {pair['A']}").choice("AB")

    report = compare_command(judge_a=make_random_judge("one"), judge_b=make_random_judge("two")).json
    assert report["total"]["results"]["tie"] >= 14
    assert all((figure["sign_test"] or 1) > 0.05 for figure in (report["total"], *report["judges"]))


def test_judge_prompts_use_both_orders_and_omit_origin(compare_command, fake_vendors):
    prompts = record_prompts(fake_vendors)
    report = compare_command().json
    judge_batches = [data["pairs"] for model, data in prompts if model == JUDGE_A_MODEL]
    assert [len({pair["term"] for pair in pairs}) for pairs in judge_batches] == [20, 20]
    assert {(p["A"], p["B"]) for p in judge_batches[0]} == {(p["B"], p["A"]) for p in judge_batches[1]}
    assert {key for pair in judge_batches[0] for key in pair} == {"id", "term", "language", "A", "B"}
    assert {conflict["first"] for conflict in report["conflicts"]} == {"consensus", "rival"}


def test_every_sampled_slot_has_an_outcome(compare_command, fake_vendors):
    Path("rival.csv").write_text(
        "en,de,ja\nscar,Scar de,\nskin,Haut,\nskin,skin-de,\npore,Pore,\nmenu,Menü,\nlid,,瞼\n"
    )
    fake_vendors.behavior.generate = lambda model, subject, language: (
        "!noise" if subject.term == "menu" else f"{subject.term}-de"
    )
    report = compare_command("--to", "de").json
    score = report["languages"]["de"]
    assert score["slots"] == {"same": 1, "synonym": 1, "conflict": 1, "dropped": 1, "waiting": 0, "unanswered": 0}
    shares = [
        (score[name]["count"], score[name]["of"]) for name in ("agreement", "consensus_coverage", "rival_coverage")
    ]
    assert shares == [(2, 3), (3, 4), (4, 5)]
    assert [(slot["term"], slot["reason"]) for slot in report["unfilled"]] == [("menu", "noise")]


def test_sample_depends_on_seed_not_row_order(compare_command):
    def get_sampled_terms(*arguments):
        return {conflict["term"] for conflict in compare_command("--no-judges", *arguments).json["conflicts"]}

    small_sample = get_sampled_terms("--sample", 5)
    assert len(small_sample) == 5
    assert small_sample != get_sampled_terms("--sample", 5, "--seed", 1)
    header, *rows = Path("rival.csv").read_text().splitlines()
    Path("rival.csv").write_text("\n".join([header, *reversed(rows)]))
    assert small_sample < get_sampled_terms("--sample", 8)


@pytest.mark.parametrize("reference", [("--origin", "vendor"), ("vendor.csv",)])
def test_generator_prompts_exclude_reference_translations(compare_command, fake_vendors, sqlite_store, reference):
    termbase = create_glossary(sqlite_store, targets=["de"], domain="skin care")
    add_test_concept(termbase, "laser", {"de": "laser-theirs"}, origin="vendor")
    add_test_concept(termbase, "toning", {"de": "Tönung"}, origin="override")
    forms = [TermForm("laser toning-theirs", origin="vendor"), TermForm("Laserton", "forbidden", "override")]
    add_test_concept(termbase, "laser toning", {"de": forms}, definition="a gentle pass")
    add_test_concept(
        termbase,
        "peel",
        {"de": [TermForm("peel-theirs", origin="vendor"), TermForm("peel-theirs", "forbidden", "override")]},
    )
    Path("vendor.csv").write_text("en,de\nlaser,laser-theirs\nlaser toning,laser toning-theirs\npeel,peel-theirs\n")
    before, prompts = list(sqlite_store._db.iterdump()), record_prompts(fake_vendors)

    # With some seeds "laser" is outside the sample, where it retains its translations.
    for seed in range(6):
        assert (
            compare_command("--sample", 2, "--seed", seed, "--answers", f"{seed}.db", reference=reference).status == 0
        )

    assert "theirs" not in json.dumps([data for model, data in prompts if model not in (JUDGE_A_MODEL, JUDGE_B_MODEL)])
    generator_prompts = [data for model, data in prompts if model == GENERATOR_A]
    assert {data["domain"] for data in generator_prompts} == {"skin care"}
    assert any({c["term"] for c in data["concepts"]} == {"peel", "laser toning"} for data in generator_prompts)
    hints = [
        (c["definition"], c["related"], c["avoid"])
        for d in generator_prompts
        for c in d["concepts"]
        if "toning" in c["term"]
    ]
    assert all(hint == ("a gentle pass", {"de": {"toning": "Tönung"}}, {"de": ["Laserton"]}) for hint in hints)
    assert list(sqlite_store._db.iterdump()) == before


def test_compare_uses_configured_batch_size(compare_command, fake_vendors):
    Path("termgate.toml").write_text(Path("termgate.toml").read_text().replace("[run]", "[run]\nbatch_size = 8"))
    prompts = record_prompts(fake_vendors)
    assert compare_command("--no-judges").json["signature"]["batch_size"] == 8
    assert sorted(len(data["concepts"]) for model, data in prompts if model == GENERATOR_A) == [4, 8, 8]


@pytest.mark.parametrize(
    ("judge_a", "judge_b", "message"),
    [
        (JUDGE_A_MODEL, JUDGE_A_MODEL, "Both judges"),
        (GENERATOR_A, JUDGE_B_MODEL, "generator_a"),
        (JUDGE_A_MODEL, JUDGE, "own work"),
        (JUDGE_A_MODEL, "gpt-0", "price"),
    ],
)
def test_invalid_judges_are_rejected_before_any_request(compare_command, fake_vendors, judge_a, judge_b, message):
    write_judge_settings(judge_a, judge_b)
    result = compare_command()
    assert (result.status, message in result.err, fake_vendors.log) == (2, True, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name the reference"),
        (("rival.csv", "--to", "fr"), "no translations into fr"),
        (("rival.csv", "--origin", "scraped"), "Its origins: imported"),
        (("rival.csv", "--output", "rival.csv"), "must end in"),
        (("rival.csv", "--output", "missing/page.html"), "no directory"),
        (("rival.csv", "--answers", "termgate.db"), "holds a glossary"),
        (("--origin", "scraped"), "Its origins: imported"),
    ],
)
def test_invalid_input_sends_no_requests(compare_command, fake_vendors, sqlite_store, arguments, message):
    add_test_concept(create_glossary(sqlite_store), "scar", {"de": "Narbe"})
    result = compare_command(reference=arguments)
    assert (result.status, message in result.err, fake_vendors.log) == (2, True, [])


def test_dry_run_estimates_cost_without_side_effects(compare_command, fake_vendors):
    estimate = compare_command("--dry-run").json
    assert (estimate["slots"], fake_vendors.log) == ({"de": 20}, [])
    assert estimate["cost_by_role"]["compare.judge_b"] > 0
    assert sorted(path.name for path in Path().iterdir()) == ["rival.csv", "termgate.toml"]


def test_budget_includes_judging_and_rerun_uses_cache(compare_command, fake_vendors):
    result = compare_command("--budget", 0.05)
    assert (result.status, result.json["outcome"], result.json["total"]["results"]["unjudged"]) == (1, "budget", 20)
    assert 0 < result.json["cost"] <= 0.05
    fake_vendors.log.clear()
    assert compare_command().json["total"]["results"]["consensus"] == 20
    assert {call.model for call in fake_vendors.log} <= {JUDGE_A_MODEL, JUDGE_B_MODEL}
    fake_vendors.log.clear()
    assert (compare_command().json["cost"], fake_vendors.log) == (0, [])


def test_signal_preserves_in_flight_votes(compare_command, fake_vendors, stop_signal, monkeypatch):
    signal_flags, events = iter([True]), []
    monkeypatch.setattr(
        judge_panel, "run_interruptibly", lambda work, event: events.append(event) or run_interruptibly(work, event)
    )

    def send_signal_once(call):
        if call.model == JUDGE_A_MODEL and next(signal_flags, False):
            os.kill(os.getpid(), stop_signal)
            assert events[0].wait(30)

    fake_vendors.gate = send_signal_once
    result = compare_command()
    assert (result.status, result.json["outcome"]) == (1, "interrupted")
    assert compare_command().json["total"]["results"]["consensus"] == 20
    assert sum(call.model in (JUDGE_A_MODEL, JUDGE_B_MODEL) for call in fake_vendors.log) == 4


def test_failed_judge_leaves_conflicts_unjudged(compare_command, fake_vendors):
    fake_vendors.inject_fault("unauthorised", times=math.inf, model=JUDGE_B_MODEL)
    result = compare_command()
    assert (result.status, result.json["total"]["results"]["unjudged"], result.json["total"]["sign_test"]) == (
        1,
        20,
        None,
    )


def test_html_report_escapes_conflicts_and_is_self_contained(compare_command):
    markup = "<img src=x onerror=alert(1)>"
    Path("rival.csv").write_text(Path("rival.csv").read_text() + f"zeta,{markup}\n")
    report = compare_command("--output", "a.html", "--output", "a.json", judge_a=lambda pair: f"both {markup}").json
    page = lxml.html.parse("a.html")
    assert len(page.xpath("//tr[@data-result]")) == len(report["conflicts"]) == 21
    assert markup in page.xpath("//bdi[@lang='de']/text()")
    assert page.xpath("//svg")
    assert not page.xpath("//img | //script | //link | //*[@src or @href and not(starts-with(@href, '#'))]")
    assert json.loads(Path("a.json").read_text()) == report


def test_recording_requires_no_settings_and_reports_no_winner(cli):
    Path("rival.csv").write_text("en,de\nrhinoplasty,Nasenbau\nnot recorded,Nichts\n")
    result = cli("compare", "rival.csv", "--from", "en", "--to", "de", "--recording", CLINIC, "--json")
    total = result.json["total"]
    assert (result.status, total["slots"]["unanswered"], total["consensus_coverage"]["of"]) == (0, 1, 1)
    assert total["results"] == {"consensus": 0, "tie": 0, "rival": 0, "neither": 0, "unjudged": 1}
    assert (total["sign_test"], result.json["recorded"]["missing"]) == (None, 1)
    assert sorted(path.name for path in Path().iterdir()) == ["compare.html", "rival.csv"]
    assert "Too much is missing" in cli("compare", "rival.csv", "--recording", CLINIC).out


def test_verdicts_are_reported_per_language(compare_command):
    rows = "".join(f"{term}{f',{term}-theirs' * 3}\n" for term in TERMS)
    Path("rival.csv").write_text(f"en,de,fr,ja\n{rows}")

    def judge_by_language(pair):
        return make_suffix_judge("-theirs" if pair["language"] == "ja" else pair["language"])(pair)

    result = compare_command(judge_a=judge_by_language, judge_b=judge_by_language)
    winners = {tag: verdict["winner"] for tag, verdict in result.json["verdicts"].items()}
    assert (result.status, winners) == (0, {"de": "consensus", "fr": "consensus", "ja": "rival"})
    assert "Japanese: Those of rival.csv are better." in lxml.html.parse("compare.html").xpath("string(//ul)")


def test_unjudged_pairs_make_winner_unknown(compare_command):
    def judge_first_terms_only(pair):
        return make_suffix_judge("-de")(pair) if pair["term"] in TERMS[:8] else ""

    result = compare_command(judge_a=judge_first_terms_only)
    assert (result.json["total"]["results"]["consensus"], result.json["total"]["sign_test"] < 0.01) == (8, True)
    assert (result.status, result.json["verdicts"]["de"]["winner"]) == (1, "unknown")


def test_low_coverage_makes_winner_unknown(compare_command, fake_vendors):
    fake_vendors.behavior.generate = lambda model, subject, _: (
        f"{subject.term}-de" if subject.term in TERMS[:8] else "!noise"
    )
    result = compare_command()
    assert (result.json["total"]["results"]["consensus"], result.json["verdicts"]["de"]["winner"]) == (8, "unknown")


def test_report_lists_translations_rejected_by_both_judges(compare_command):
    rejecting_judge = make_constant_judge('neither "تقشير كيميائي", "قشر" are wrong')
    report = compare_command(judge_a=rejecting_judge, judge_b=rejecting_judge).json
    assert (report["total"]["results"]["neither"], report["total"]["results"]["tie"]) == (20, 0)
    page = lxml.html.parse("compare.html")
    assert len(page.xpath("//*[@id='refused']/tbody/tr")) == 20
    assert page.xpath("//bdi[@dir='ltr']/bdi/text()")[:2] == ["تقشير كيميائي", "قشر"]
    assert compare_command("--answers", "other.db", judge_a=rejecting_judge).json["total"]["results"]["tie"] == 20


def test_judge_response_parser_ignores_ambiguous_items():
    items = ["1 A: usual", "2 a professional would say B", "3 Both", "4 b", "5 Better is A", "6 A", "6 B"]
    choices = PairwiseJudgePrompt(Glossary("g", "en")).parse_response([None] * 6, {"items": items})
    assert choices == {0: PairwiseChoice("A", "usual"), 2: PairwiseChoice("both"), 3: PairwiseChoice("B")}
