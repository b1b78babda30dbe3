"""Tests of `termgate publish` against the fake engines, through boto3 and HTTP."""

import csv

import pytest

from termgate.errors import TermgateError
from termgate.model import TermForm
from termgate.publishing import publish_from_workspace, publish_to_nightly_engines, publisher
from termgate.publishing.deepl import DeepLGlossaryClient
from termgate.settings import PublishSettings, Settings
from termgate.termbase import GlossaryRegistry
from termgate.workspace import Workspace
from tests.fakes import KEY, FakeHttpResponse

TERMS = 'en,de,ja\nscar,Narbe,傷跡\n"a ""b"", c",=1+1,\n'
GERMAN_TERMS = {"scar": "Narbe", 'a "b", c': "=1+1"}
parametrize_engines = pytest.mark.parametrize("engine", ["deepl", "amazon"])


@pytest.fixture
def glossary_api(cli, fake_vendors, tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "RETRY_DELAYS_SECONDS", (0, 0))
    (tmp_path / "termgate.toml").write_text(
        f'[publish.deepl]\nbase_url = "{fake_vendors.url}"\nkey_env = "DEEPL_API_KEY"\n'
    )
    assert cli("import", "-", "--from", "en", input=TERMS).status == 0
    return fake_vendors.glossaries


def get_remote_dictionaries(engines):
    """Return the dictionaries of both engines by (name, language)."""
    deepl_dictionaries = {
        (g["name"], pair[1]): terms for g in engines.deepl.values() for pair, terms in g["pairs"].items()
    }
    return deepl_dictionaries | {(name, t["TargetLanguageCodes"][0]): t["terms"] for name, t in engines.amazon.items()}


def get_german_dictionaries(engines):
    return [terms for (_, language), terms in get_remote_dictionaries(engines).items() if language == "de"]


def get_publish_actions(result):
    assert result.status == 0, result.err
    return {entry["language"]: entry["action"] for entry in result.json["languages"]}


def set_forms(store, language, forms):
    termbase = GlossaryRegistry(store).open_termbase(None)
    termbase.edit_concepts(
        [c.id for c in termbase], lambda concept: setattr(concept.slots[language], "forms", forms(concept))
    )


@parametrize_engines
def test_republish_sends_only_changes_and_keeps_glossary_id(cli, glossary_api, engine):
    first_result = cli("publish", engine, "--json")
    assert get_publish_actions(first_result) == {"de": "created", "ja": "created"}
    assert get_german_dictionaries(glossary_api) == [GERMAN_TERMS]
    glossary_api.writes.clear()
    assert set(get_publish_actions(cli("publish", engine, "--json")).values()) == {"unchanged"}
    assert glossary_api.writes == []
    assert cli("override", "set", "scar", "Wundmal", "--to", "de").status == 0
    last_result = cli("publish", engine, "--json")
    assert get_publish_actions(last_result) == {"de": "updated", "ja": "unchanged"}
    assert (len(glossary_api.writes), get_german_dictionaries(glossary_api)) == (
        1,
        [GERMAN_TERMS | {"scar": "Wundmal"}],
    )
    assert [entry["use"] for entry in last_result.json["languages"]] == [
        entry["use"] for entry in first_result.json["languages"]
    ]


@parametrize_engines
def test_publish_dry_run_performs_no_writes(cli, glossary_api, engine, sqlite_store):
    assert "would be created" in cli("publish", engine, "--dry-run").out
    assert (glossary_api.writes, sqlite_store.list_page("default:publications")) == ([], [])
    cli("publish", engine)
    cli("override", "set", "scar", "Wundmal", "--to", "de")
    assert get_publish_actions(cli("publish", engine, "--dry-run", "--json")) == {"de": "updated", "ja": "unchanged"}
    assert get_german_dictionaries(glossary_api) == [GERMAN_TERMS]


@parametrize_engines
def test_published_terms_match_export(cli, glossary_api, engine, tmp_path):
    cli("import", "-", input="en,de,definition\nmole,Mol,unit\nmole,Muttermal,skin\nIT,EDV,\n")
    export_report = cli("export", "out.tsv", "--format", engine, "--to", "de", "--json").json
    assert cli("publish", engine, "--to", "de", "--json").json["left_out"] == export_report["left_out"]
    lines = (tmp_path / "out.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines] if engine == "deepl" else list(csv.reader(lines, delimiter="\t"))[1:]
    assert get_german_dictionaries(glossary_api) == [dict(rows)]
    assert "mole" not in dict(rows)


@parametrize_engines
def test_overwriting_other_store_glossary_requires_adopt(cli, glossary_api, engine):
    cli("publish", engine)
    cli("import", "-", "--from", "en", "--db", "other.db", input="en,de\nskin,Haut\n")
    result = cli("publish", engine, "--db", "other.db")
    assert (result.status, "--adopt" in result.err, get_german_dictionaries(glossary_api)) == (2, True, [GERMAN_TERMS])
    assert cli("publish", engine, "--db", "other.db", "--name", "shop").status == 0
    assert cli("publish", engine, "--db", "other.db", "--adopt").status == 0
    assert get_german_dictionaries(glossary_api) == [{"skin": "Haut"}] * 2


@pytest.mark.parametrize("store", ["termgate.db", "other.db"])
def test_concurrent_initial_publishes_create_one_glossary(cli, glossary_api, monkeypatch, store):
    cli("import", "-", "--from", "en", "--db", store, input=TERMS)
    write = DeepLGlossaryClient.write_dictionary

    def write_after_concurrent_publish(*arguments):
        monkeypatch.setattr(DeepLGlossaryClient, "write_dictionary", write)
        publish_from_workspace(Workspace(store), "deepl")
        return write(*arguments)

    monkeypatch.setattr(DeepLGlossaryClient, "write_dictionary", write_after_concurrent_publish)
    result = cli("publish", "deepl")
    assert (
        result.status != 0,
        "Another run" in result.err,
        get_german_dictionaries(glossary_api),
        len(glossary_api.deepl),
    ) == (
        True,
        True,
        [GERMAN_TERMS],
        1,
    )
    assert ("--adopt" in cli("publish", "deepl").err) == (store == "other.db")


def test_publish_never_overwrites_unmanaged_terminology(cli, glossary_api):
    for name in ("a", "b", "c", "termgate-default-ja"):
        glossary_api.amazon[name] = {"Name": name, "TargetLanguageCodes": ["ja"], "terms": {"x": "y"}}
    result = cli("publish", "amazon", "--adopt")
    assert (result.status, "did not make" in result.err, glossary_api.writes) == (2, True, [])


@parametrize_engines
def test_language_without_terms_keeps_remote_dictionary(cli, glossary_api, engine, sqlite_store):
    cli("publish", engine)
    set_forms(sqlite_store, "de", lambda concept: [TermForm("maschinell")])
    assert "would be cleared" in cli("publish", engine, "--approved-only", "--dry-run").out
    assert get_german_dictionaries(glossary_api) == [GERMAN_TERMS]
    assert get_publish_actions(cli("publish", engine, "--approved-only", "--json"))["de"] == "cleared"
    assert get_german_dictionaries(glossary_api) == [publisher.PLACEHOLDER_TERMS]
    assert get_publish_actions(cli("publish", engine, "--approved-only", "--json"))["de"] == "unchanged"
    assert get_publish_actions(cli("publish", engine, "--json"))["de"] == "updated"
    assert get_german_dictionaries(glossary_api) == [{"scar": "maschinell", 'a "b", c': "maschinell"}]


@parametrize_engines
def test_forbidding_the_last_translation_removes_it_from_the_engine(cli, glossary_api, engine):
    cli("publish", engine)
    assert cli("override", "forbid", "scar", "傷跡", "--to", "ja").status == 0
    assert get_publish_actions(cli("publish", engine, "--json")) == {"de": "unchanged", "ja": "cleared"}
    assert "傷跡" not in str(get_remote_dictionaries(glossary_api))


def test_deepl_glossary_limit_fails_only_the_second_variant(cli, glossary_api):
    cli("import", "-", input="en,zh-Hans,zh-Hant,fr\ninvoice,发票,發票,facture\n")
    glossary_api.max_glossaries = 1
    result = cli("publish", "deepl")
    assert (result.status, "billing" in result.err) == (1, False)
    assert "zh-Hant was not published" in result.err
    assert sorted(language for _, language in get_remote_dictionaries(glossary_api)) == ["de", "fr", "ja", "zh"]
    result = cli("publish", "deepl", "--json")
    failed_languages = [entry["language"] for entry in result.json["languages"] if entry["action"] == "failed"]
    assert (result.status, failed_languages) == (1, ["zh-Hant"])
    glossary_api.max_glossaries = 2
    assert get_publish_actions(cli("publish", "deepl", "--json"))["zh-Hant"] == "created"


def test_amazon_quota_error_is_not_retried(cli, glossary_api):
    glossary_api.max_glossaries = 1
    result = cli("publish", "amazon")
    assert (result.status, "service quota" in result.err, len(glossary_api.writes)) == (1, True, 2)


@parametrize_engines
def test_publishing_one_language_preserves_other_languages(cli, glossary_api, engine):
    cli("publish", engine, "--to", "de")
    assert get_publish_actions(cli("publish", engine, "--to", "ja", "--json")) == {"ja": "created"}
    assert sorted(language for _, language in get_remote_dictionaries(glossary_api)) == ["de", "ja"]
    assert len(glossary_api.deepl) <= 1


def test_language_variants_get_separate_deepl_glossaries(cli, glossary_api):
    cli("import", "-", input="en,pt-BR,pt-PT,hi\ninvoice,nota fiscal,fatura,चालान\n")
    cli("publish", "deepl", "--to", "pt-PT")
    assert "no glossaries into: hi" in cli("publish", "deepl").out
    assert {key: terms for key, terms in get_remote_dictionaries(glossary_api).items() if key[1] == "pt"} == {
        ("termgate-default", "pt"): {"invoice": "nota fiscal"},
        ("termgate-default-pt-PT", "pt"): {"invoice": "fatura"},
    }


@parametrize_engines
def test_deleted_remote_glossary_is_recreated(cli, glossary_api, engine):
    cli("publish", engine)
    glossary_api.deepl.clear()
    glossary_api.amazon.clear()
    assert get_publish_actions(cli("publish", engine, "--json")) == {"de": "created", "ja": "created"}


@parametrize_engines
@pytest.mark.parametrize("is_processed", [True, False], ids=["reply lost", "not served"])
@pytest.mark.parametrize("times", [1, 100], ids=["passing", "lasting"])
@pytest.mark.parametrize("failure_index", range(3))
def test_publish_is_idempotent_after_failure_at_any_request(
    cli, glossary_api, engine, is_processed, times, failure_index
):
    requests = []

    def inject_failure(request, serve):
        requests.append(request)
        if not failure_index < len(requests) <= failure_index + times:
            return serve()
        if is_processed:
            serve()
        return FakeHttpResponse(0) if is_processed else FakeHttpResponse(503, {"message": "Down"})

    glossary_api.middleware = inject_failure
    assert cli("publish", engine).status == (times > 1)
    glossary_api.middleware = lambda request, serve: serve()
    assert cli("publish", engine).status == 0
    assert (
        get_german_dictionaries(glossary_api),
        len(get_remote_dictionaries(glossary_api)),
        len(glossary_api.deepl),
    ) == ([GERMAN_TERMS], 2, engine == "deepl")


@parametrize_engines
def test_invalid_input_reports_one_line_and_performs_no_writes(cli, glossary_api, engine, monkeypatch):
    assert cli("publish", engine, "--to", "fr").status == 2
    monkeypatch.setattr(publisher, "MAX_ENGINE_FILE_BYTES", 10)
    result = cli("publish", engine)
    assert (result.status, result.err.count("\n"), "10 MB" in result.err, glossary_api.writes) == (2, 1, True, [])


def test_publish_reports_missing_key_and_exceeded_quota(cli, glossary_api, monkeypatch):
    glossary_api.middleware = lambda request, serve: FakeHttpResponse(456, {"message": "Too many glossaries"})
    assert "Too many glossaries" in cli("publish", "deepl").err
    monkeypatch.delenv("DEEPL_API_KEY")
    assert "set DEEPL_API_KEY" in cli("publish", "deepl").err


def test_nightly_publish_continues_after_engine_failure(glossary_api, fake_vendors, sqlite_store):
    deepl = PublishSettings(nightly=True, base_url=fake_vendors.url, key_env="DEEPL_API_KEY")
    settings, termbase = (
        Settings(publish={"deepl": deepl, "amazon": PublishSettings(nightly=True)}),
        GlossaryRegistry(sqlite_store).open_termbase(None),
    )
    with pytest.raises(TermgateError, match="DEEPL_API_KEY"):
        publish_to_nightly_engines(termbase, settings, {})
    assert (len(glossary_api.amazon), len(glossary_api.deepl)) == (2, 0)
    assert [report.engine for report in publish_to_nightly_engines(termbase, settings, {"DEEPL_API_KEY": KEY})] == [
        "deepl",
        "amazon",
    ]
