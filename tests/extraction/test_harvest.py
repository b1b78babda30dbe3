import csv
import shlex
from pathlib import Path

import pytest

from termgate.termbase.lookup import lookup_translations
from tests.fakes import EMBEDDER, FakeModelBehavior
from tests.fakes.model_behavior import generate_random_vector
from tests.glossary_factory import add_test_concept, create_glossary

PAIRS = {"Dermal filler": "フィラー", "Rhinoplasty": "鼻形成術", "Laser toning": "レーザートーニング"}


@pytest.fixture
def harvest_command(cli, site_server, fake_vendors):
    """Runs `harvest` with an embedder that matches the treatments across both languages, but not the brand."""
    english = {japanese: term for term, japanese in PAIRS.items()}
    fake_vendors.behavior = FakeModelBehavior(embed=lambda text: generate_random_vector(english.get(text, text)))
    Path("termgate.toml").write_text(
        f'[discover]\nallow_private = ["127.0.0.1"]\n[models.embedder]\nprovider = "openai"\nmodel = "{EMBEDDER}"'
    )
    return lambda *extra_arguments: cli(
        "harvest", f"{site_server.url}/en/", f"ja={site_server.url}/ja/", "-o", "out.csv", "--json", *extra_arguments
    )


def read_output_rows():
    return list(csv.DictReader(Path("out.csv").read_text(encoding="utf-8").splitlines()))


def test_harvested_pairs_import_with_scraped_origin(harvest_command, cli, sqlite_store):
    termbase = create_glossary(sqlite_store)
    assert harvest_command().status == 0
    assert {row["en"]: row["ja"] for row in read_output_rows()} == PAIRS
    assert list(termbase) == []
    assert cli("import", "out.csv").status == 0
    [match] = lookup_translations(termbase, ["rhinoplasty"], "ja")["rhinoplasty"]
    assert (match.form, match.origin, match.state) == ("鼻形成術", "scraped", "open")


def test_page_limit_applies_per_language_without_creating_store(harvest_command):
    assert harvest_command("--from", "en", "--pages", 3).json["pages"] == {"en": 3, "ja": 3}
    assert not Path("termgate.db").exists()


def test_pages_with_translated_urls_are_paired_by_content(harvest_command, site_server):
    site_server.pages["/ja/hana"] = site_server.pages.pop("/ja/nose")
    site_server.pages = {
        path: text.replace('"nose"', '"hana"') if "/ja/" in path else text for path, text in site_server.pages.items()
    }
    assert harvest_command("--from", "en").json["paired_pages"] == {"ja": 6}


def test_untranslated_text_is_excluded_from_pairs(harvest_command, site_server):
    site_server.pages = {path: text.replace("鼻形成術", "Rhinoplasty") for path, text in site_server.pages.items()}
    harvest_command("--from", "en")
    assert [row["en"] for row in read_output_rows()] == ["Dermal filler", "Laser toning"]


@pytest.mark.parametrize(
    ("form", "origin", "suggested"),
    [("ウルセラピー", "consensus", True), ("ウルセラ", "consensus", False), ("ウルセラピー", "override", False)],
)
def test_different_brand_spelling_suggests_override(harvest_command, cli, sqlite_store, form, origin, suggested):
    termbase = create_glossary(sqlite_store)
    add_test_concept(termbase, "Ultherapy", {"ja": form}, origin=origin)
    add_test_concept(termbase, "rhinoplasty", {"ja": "隆鼻術"}, origin="consensus")
    overrides = harvest_command().json["overrides"]
    assert [(match["term"], match["site"]) for match in overrides] == [("Ultherapy", "ウルセラ")] * suggested
    assert lookup_translations(termbase, ["Ultherapy"], "ja")["Ultherapy"][0].form == form
    for match in overrides:
        cli(*shlex.split(match["command"])[1:])
        assert lookup_translations(termbase, ["Ultherapy"], "ja")["Ultherapy"][0].form == "ウルセラ"


def test_inconsistent_brand_spelling_suggests_no_override(harvest_command, sqlite_store, site_server):
    add_test_concept(create_glossary(sqlite_store), "Ultherapy", {"ja": "ウルセラピー"}, origin="consensus")
    site_server.pages["/ja/ultherapy"] = site_server.pages["/ja/ultherapy"].replace("ウルセラは", "ウルセラピーは")
    assert harvest_command().json["overrides"] == []


@pytest.mark.parametrize(("source", "target", "cause"), [("en", "zh", "zh"), ("ko", "ja", "ko")])
def test_harvest_rejects_pages_in_wrong_language(
    harvest_command, cli, site_server, fake_vendors, source, target, cause
):
    result = cli(
        "harvest", f"{site_server.url}/{source}/", f"ja={site_server.url}/{target}/", "-o", "out.csv", "--from", "en"
    )
    assert (result.status, f"/{cause}/ is marked as {cause}" in result.err) == (2, True)
    assert (fake_vendors.log, Path("out.csv").exists()) == ([], False)


def test_harvest_accepts_pages_with_incorrect_language_tag(harvest_command, site_server):
    site_server.pages = {path: text.replace('lang="ja"', 'lang="en"') for path, text in site_server.pages.items()}
    assert harvest_command("--from", "en").status == 0
    assert {row["en"]: row["ja"] for row in read_output_rows()} == PAIRS


def test_invalid_input_is_rejected_before_any_request(harvest_command, site_server):
    assert [
        harvest_command("--from", "en", extra).status for extra in ("nonsense", f"en={site_server.url}/x/", "de=/de/")
    ] == [2] * 3
    Path("termgate.toml").unlink()
    assert "[models.embedder]" in harvest_command("--from", "en").err
    assert site_server.log == []
