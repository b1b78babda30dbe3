from pathlib import Path

import pytest

from termgate.evaluation.hit_rate import ExpectedPair, load_baseline, measure, read_pairs
from termgate.model import TermForm
from tests.glossary_factory import add_test_concept, create_glossary

PAIRS = "en,de,ja\nScar,narbe,傷跡\nskin,Haut,皮膚\nwrinkle,Falte,\npore,Pore,\n"


@pytest.fixture
def termbase(cli, sqlite_store):
    termbase = create_glossary(sqlite_store)
    add_test_concept(termbase, "scar", {"de": "Narbe", "ja": "傷跡"})
    add_test_concept(termbase, "skin", {"de": "Fell"})
    add_test_concept(termbase, "wrinkle", {"de": "Falte"})
    Path("pairs.csv").write_text(PAIRS)
    return termbase


def test_answered_and_expected_counts_are_separate(cli, termbase):
    report = cli("hit-rate", "pairs.csv", "--json").json
    counts = {tag: (s["pairs"], s["answered"], s["as_expected"]) for tag, s in report["languages"].items()}
    assert counts == {"de": (4, 3, 2), "ja": (2, 1, 1)}
    assert [(miss["pair"]["term"], miss["form"]) for miss in report["misses"]][:2] == [("skin", "Fell"), ("pore", None)]


def test_missing_glossary_language_is_reported(cli, termbase):
    Path("pairs.csv").write_text("en,fi\nscar,arpi\n")
    assert "The glossary has no fi" in cli("hit-rate", "pairs.csv").err


def test_saving_one_language_preserves_other_baselines(cli, termbase):
    cli("hit-rate", "pairs.csv", "--save", "base.json")
    add_test_concept(termbase, "skin", {"ja": "皮膚"})
    cli("hit-rate", "pairs.csv", "--save", "base.json", "--to", "ja")
    saved = load_baseline("base.json")
    assert saved == measure(termbase, read_pairs(termbase, "pairs.csv"))


def test_regression_in_one_language_fails_despite_other_improvement(cli, termbase):
    assert cli("hit-rate", "pairs.csv", "--save", "base.json").status == 0
    assert cli("hit-rate", "pairs.csv", "--baseline", "base.json").status == 0
    saved = Path("base.json").read_bytes()
    add_test_concept(termbase, "wrinkle", {"de": "Runzel"})
    add_test_concept(termbase, "skin", {"ja": "皮膚"})
    result = cli("hit-rate", "pairs.csv", "--baseline", "base.json", "--save", "base.json")
    assert result.status == 1
    assert "Runzel" in result.out
    assert "Fell" not in result.out
    assert Path("base.json").read_bytes() == saved
    assert cli("hit-rate", "pairs.csv", "--baseline", "base.json", "--tolerance", 25).status == 0
    assert cli("hit-rate", "pairs.csv", "--baseline", "base.json", "--to", "ja").status == 0


@pytest.mark.parametrize(
    ("pairs", "status"),
    [
        ("en;ja;de\npore;;Pore\nwrinkle;;Falte\nskin;皮膚;Haut\nScar;傷跡;narbe\npore;;Pore\n", 0),
        (PAIRS.replace("pore,Pore,\n", ""), 2),
        (PAIRS.replace("Haut", "Fell"), 2),
        ("en,de\nScar,narbe\nskin,Haut\nwrinkle,Falte\npore,Pore\n", 2),
    ],
)
def test_baseline_requires_identical_pairs(cli, termbase, pairs, status):
    cli("hit-rate", "pairs.csv", "--save", "base.json")
    Path("other.csv").write_text(pairs)
    result = cli("hit-rate", "other.csv", "--baseline", "base.json")
    assert (result.status, "other pairs" in result.err) == (status, bool(status))


def test_skipped_rows_are_reported(cli, termbase):
    Path("pairs.csv").write_text(PAIRS + ",Haar,\n")
    assert "Rows skipped: 1, the first on line 6" in cli("hit-rate", "pairs.csv").err


def test_invalid_input_is_rejected(cli, termbase):
    Path("terms.csv").write_text("en\nscar\n")
    assert "no translations" in cli("hit-rate", "terms.csv").err
    assert "no translations into fr" in cli("hit-rate", "pairs.csv", "--to", "de,fr").err
    assert cli("hit-rate", "pairs.csv", "--baseline", "terms.csv").status == 2
    assert cli("hit-rate", "pairs.csv", "--save", "pairs.csv").status == 2
    assert Path("pairs.csv").read_text() == PAIRS


def test_hit_rate_counts_only_lookup_results(termbase):
    add_test_concept(termbase, "mole", {"de": "Muttermal"}, definition="on the skin")
    add_test_concept(termbase, "mole", {"de": "Maulwurf"}, definition="an animal")
    add_test_concept(termbase, "laser", {"de": [TermForm("Laser", "forbidden", "imported")]})
    pairs = [
        ExpectedPair("mole", "de", ["Maulwurf"]),
        ExpectedPair("mole", "de", ["Maulwurf"], "on the skin"),
        ExpectedPair("laser", "de", ["Laser"]),
        ExpectedPair("skin", "de", []),
        ExpectedPair("skin", "fr", []),
    ]
    assert [miss.pair for miss in measure(termbase, pairs).misses] == [pairs[1], pairs[2], pairs[4]]
