import csv
import random
import shutil
import statistics
import tomllib
from pathlib import Path

import lxml.html
import msgspec
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from termgate import settings
from termgate.evaluation.threshold_fitting import CalibrationTrial, fit_thresholds, select_thresholds, split_folds
from termgate.evaluation.threshold_writer import write_thresholds
from termgate.example import CLINIC
from termgate.model import DistanceThresholds
from tests.fakes import EMBEDDER
from tests.fakes.fixtures import fake_vendors as fake_vendors
from tests.glossary_factory import add_test_concept, create_glossary

LIMITS = DistanceThresholds(0.1, 0.2, 0.6)


def test_mean_error_rate_matches_target_rate():
    # For uniformly distributed distances, the proportion below a threshold equals the threshold.
    random_generator = random.Random(0)
    selected_thresholds = [
        select_thresholds(
            [CalibrationTrial(f"c{n}", f"d{n}", *(random_generator.random() for _ in range(3))) for n in range(39)],
            0.05,
        )
        for _ in range(500)
    ]
    rates = [
        statistics.mean(values)
        for values in zip(*((c.agree, c.back, 1 - c.reject) for c in selected_thresholds), strict=True)
    ]
    assert rates == pytest.approx([0.05] * 3, abs=0.005)


def test_select_thresholds_returns_none_for_too_few_trials():
    trials = [CalibrationTrial(f"c{n}", f"d{n}", 0.1, 0.5, 0.4) for n in range(19)]
    assert select_thresholds(trials, 0.05) == DistanceThresholds(0.3999, 0.4999, 0.4999)
    assert select_thresholds(trials[:-1], 0.05) is None


@given(st.lists(st.integers(0, 60), max_size=40), st.integers(0, 5))
def test_folds_have_disjoint_concepts(neighbours, seed):
    trials = [CalibrationTrial(str(n), str(other), 0, 0, 0) for n, other in enumerate(neighbours) if n != other]
    parts = split_folds(trials, seed)
    assert sorted(trial for part in parts for trial in part) == sorted(trials)
    keys = [{key for trial in part for key in trial[:2]} for part in parts]
    assert sum(map(len, keys)) == len(set().union(*keys))


def generate_random_trials(seed, count=150):
    random_generator = random.Random(seed)
    return [
        CalibrationTrial(f"c{n}", f"d{n}", *(round(random_generator.random(), 4) for _ in range(3)))
        for n in range(count)
    ]


def test_valid_trials_fit_within_error_rate():
    for seed in range(25):
        report = fit_thresholds(generate_random_trials(seed), 0.05, seed, None)
        assert not report.unfit
        assert max(s.rate for s in (report.tuning.wrong_agree, report.tuning.wrong_pass)) <= 0.05


def test_outlier_cluster_fails_cross_validation():
    outliers = [CalibrationTrial(f"kin{n}", "kin", 0.1, 0.0001 * (n + 1), 0.9) for n in range(30)]
    assert "`back` errs on 3" in fit_thresholds(generate_random_trials(0) + outliers, 0.05, 0, None).unfit


def test_thresholds_exceeding_error_rate_are_not_saved(cli, fake_vendors):
    # Terms with the same prefix have identical embeddings.
    fake_vendors.behavior.embed = lambda text: [float(text.startswith(f"kin{n} ")) for n in range(30)]
    rows = [f"kin{n} {letter},kin{n} {letter}-de\n" for n in range(30) for letter in "ab"]
    Path("pairs.csv").write_text("en,de\n" + "".join(rows))
    Path("termgate.toml").write_text(text := tomlkit.dumps(msgspec.to_builtins(fake_vendors.build_settings())))
    result = cli("calibrate", "pairs.csv", "--error", "5%")
    assert (result.status, "de: Not saved" in result.out, Path("termgate.toml").read_text()) == (1, True, text)
    assert "Not saved" in lxml.html.parse("calibrate.html").xpath("string(//*[@id='chosen'])")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\n[run]\nbudget = 2  # mine",
        '\ufeff# mine\r\n[thresholds."a/b.c"]\r\nagree = 0.3  # mine\r\n',
        '[thresholds."a/b.c".languages.de]\nagree = 0.3  # mine\n\n[run]\nbudget = 2\n[thresholds.other]\nback = 0.4\n',
        '[thresholds."a/b.c".languages]\nde = { agree = 0.3 }  # mine\nfr = { back = 0.4 }\n',
        'thresholds = { "a/b.c" = { agree = 0.3 } }  # mine\n',
        '[thresholds]\n"a/b.c".agree = 0.3  # mine\n"a/b.c".back = 0.3\n',
    ],
)
def test_write_thresholds_preserves_comments(tmp_path, text):
    path = tmp_path / "termgate.toml"
    path.write_bytes(text.encode())
    write_thresholds(path, "a/b.c", {"de": LIMITS, "zh-Hans": LIMITS})
    after = path.read_bytes()
    assert [settings.load_settings(path).get_thresholds("a/b.c", tag) for tag in ("de", "zh-Hans")] == [LIMITS, LIMITS]
    assert (after.count(b"# mine"), b"\r\n" in after) == (text.count("# mine"), "\r\n" in text)
    write_thresholds(path, "a/b.c", {"de": LIMITS})
    assert path.read_bytes() == after


@pytest.fixture
def trusted_pairs(cli):
    """Generator A's German responses, used as trusted pairs. French has too few pairs."""
    with (CLINIC / "generations.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["language"] == "de" and row["a"] != "!noise"]
    with Path("pairs.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([("en", "de", "fr"), *((r["term"], r["a"], "x" * (r is rows[0])) for r in rows)])
    return {row["term"]: row["a"] for row in rows}


@pytest.mark.parametrize("manifest", [True, False])
def test_saved_thresholds_apply_to_recording(cli, trusted_pairs, manifest):
    shutil.copytree(CLINIC, "recording", ignore=None if manifest else shutil.ignore_patterns("recording.toml"))
    report = cli("calibrate", "pairs.csv", "--recording", "recording", "--error", "5%", "--json").json
    assert (list(report["languages"]), list(report["skipped"])) == (["de"], ["fr"])
    assert any("does not name its embedder" in remark for remark in report["remarks"]) != manifest
    fit = report["languages"]["de"]
    assert all(fit["tuning"][name]["rate"] <= 0.05 for name in ("wrong_agree", "wrong_pass", "right_dropped"))
    assert fit["tuning"]["right_pass"]["of"] == fit["held_out"]["right_pass"]["of"] == len(trusted_pairs)
    thresholds_element = lxml.html.parse("calibrate.html").xpath("//*[@id='chosen']")[0]
    assert [float(text) for text in thresholds_element.xpath(".//b/text()")] == list(fit["thresholds"].values())
    assert "Saved in termgate.toml" in thresholds_element.text_content()
    assert len(lxml.html.parse("calibrate.html").xpath("//svg/path")) == 3
    applied_thresholds = cli("compare", "pairs.csv", "--recording", "recording", "--json").json["signature"][
        "thresholds"
    ]
    assert applied_thresholds["de"] == fit["thresholds"]


def test_calibrate_defaults_to_approved_translations(cli, trusted_pairs, sqlite_store):
    termbase = create_glossary(sqlite_store)
    for term, form in trusted_pairs.items():
        add_test_concept(termbase, term, {"de": form})
        add_test_concept(termbase, term, {"ja": form}, origin="consensus")
    result = cli("calibrate", "--recording", CLINIC, "--error", 0.05, "--no-write")
    assert (result.status, "\nde " in result.out, "ja" in result.out.split()) == (0, True, False)
    assert not Path("termgate.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("--error", "1%"), "Too few trusted pairs: 52 usable"), (("--error", "5"), "2%"), (("--sample", 9), "--sample")],
)
def test_invalid_arguments_report_error_without_writing_settings(cli, trusted_pairs, arguments, message):
    result = cli("calibrate", "pairs.csv", "--recording", CLINIC, *arguments)
    assert (result.status, message in result.err, Path("termgate.toml").exists()) == (2, True, False)


def test_calibrate_enforces_budget_and_caches_responses(cli, fake_vendors):
    """The fake embedder gives `kinN a` and `kinN b` a distance of 0.2, and all other pairs a large distance."""

    def embed_text(text):
        group_features = [2.0 * text.startswith(f"kin{n} ") for n in range(30)]
        return group_features + [float(text.startswith(f"kin{n} {letter}")) for n in range(30) for letter in "ab"]

    fake_vendors.behavior.embed = embed_text
    rows = [f"kin{n} {letter},kin{n} {letter}-de\n" for n in range(30) for letter in "ab"]
    Path("pairs.csv").write_text("en,de\n" + "".join(rows))
    models = msgspec.to_builtins(fake_vendors.build_settings(generator_a=None, generator_b=None))
    Path("mine.toml").write_text(text := tomlkit.dumps(models))

    def run_calibrate(*arguments):
        return cli("calibrate", "pairs.csv", "--config", "mine.toml", "--error", "5%", "--json", *arguments)

    assert (run_calibrate("--dry-run").json["cost"] > 0, fake_vendors.log) == (True, [])
    result = run_calibrate("--budget", 0.001)
    assert (result.status, "budget" in result.err, Path("mine.toml").read_text()) == (1, True, text)
    held_out = run_calibrate().json["languages"]["de"]["held_out"]
    assert (held_out["wrong_pass"]["rate"], held_out["right_pass"]["rate"]) == (0, 1)
    saved_thresholds = tomllib.loads(Path("mine.toml").read_text())["thresholds"][EMBEDDER]["languages"]["de"]
    assert (saved_thresholds["agree"], saved_thresholds["back"]) == pytest.approx((0.2, 0.2), abs=0.002)
    fake_vendors.log.clear()
    assert (run_calibrate().json["cost"], fake_vendors.log) == (0, [])
