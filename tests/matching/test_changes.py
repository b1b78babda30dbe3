import time
from datetime import UTC, datetime

import pytest

from termgate.api import build_resolver
from termgate.model import DecisionRecord, TermForm
from termgate.termbase import termbase as writing
from tests.api.gateway_client import send_get_request
from tests.glossary_factory import add_test_concept, create_glossary

PO = "\n".join(
    f'msgid "{source}"\nmsgstr "{target}"\n'
    for source, target in [
        ("Two folders", "Zwei Ordner"),
        ("A folder", "Ein Verzeichnis"),
        ("No folder", "Keine Banane"),
        ("A page", "Eine Seite, ein Blatt"),
        ("Old page", "Altes Ding"),
        ("A draft", "Eine Skizze"),
    ]
)


def get_distinct_timestamp():
    time.sleep(0.002)
    timestamp = datetime.now(UTC).isoformat()
    time.sleep(0.002)
    return timestamp


@pytest.fixture(autouse=True)
def populated_termbase(sqlite_store):
    termbase = create_glossary(sqlite_store)
    add_test_concept(termbase, "folder", {"de": "Ordner", "ja": "フォルダー"})
    add_test_concept(termbase, "page", {"de": "Seite"})
    add_test_concept(termbase, "tag", {"de": "Schlagwort"})
    return termbase


@pytest.fixture(params=["date", "old.json", "old.tbx"])
def since(request, cli, populated_termbase, monkeypatch):
    if request.param != "date":
        cli("export", request.param)
    timestamp = get_distinct_timestamp()
    monkeypatch.setattr("getpass.getuser", lambda: "ada")
    cli("override", "set", "folder", "--to", "de", "Mappe")
    cli("override", "set", "folder", "--to", "de", "Verzeichnis")
    cli("override", "forbid", "page", "--to", "de", "Blatt")
    cli("override", "set", "folder", "--to", "ja", "ディレクトリ")
    cli("override", "remove", "folder", "--to", "ja")
    cli("concept", "delete", "tag")
    add_test_concept(populated_termbase, "draft", {"de": "Entwurf"})
    return timestamp if request.param == "date" else request.param


def summarize_changes(changes):
    return sorted(tuple(c[name] for name in ("language", "term", "kind", "was", "text", "who")) for c in changes)


EXPECTED = [
    ("de", "draft", "added", "", "Entwurf", ""),
    ("de", "folder", "changed", "Ordner", "Verzeichnis", "ada"),
    ("de", "page", "forbidden", "", "Blatt", "ada"),
    ("de", "tag", "removed", "", "Schlagwort", "ada"),
    ("en", "draft", "added", "", "draft", ""),
    ("en", "tag", "removed", "", "tag", "ada"),
]


def test_changes_lists_net_changes_with_authors(cli, since):
    assert summarize_changes(cli("changes", "--since", since, "--json").json["changes"]) == EXPECTED
    assert "  changed    folder: Ordner → Verzeichnis  (ada, 20" in cli("changes", "--since", since).out
    assert "| page | forbidden | Blatt | ada |" in cli("changes", "--since", since, "--format", "markdown").out
    assert cli("changes", "--since", get_distinct_timestamp()).out == ""


def test_changes_reports_only_outdated_strings(cli, populated_termbase, since, tmp_path):
    add_test_concept(populated_termbase, "two folders")  # An untranslated longer term must not mask "folder".
    (tmp_path / "de.po").write_text(PO)
    result = cli("changes", "--since", since, "de.po", "--json")
    assert (result.status, [f["segment"] for f in result.json["outdated"]]) == (0, ["Two folders", "A page", "A draft"])


def test_changes_reports_containing_term_with_stale_translation(cli, populated_termbase):
    add_test_concept(populated_termbase, "folder name", {"de": "Ordnername"})
    add_test_concept(populated_termbase, "folder tree", {"de": "Verzeichnisbaum"})
    timestamp = get_distinct_timestamp()
    cli("override", "set", "folder", "--to", "de", "Verzeichnis")
    assert [item["form"] for item in cli("changes", "--since", timestamp, "--json").json["longer_terms"]] == [
        "Ordnername"
    ]


@pytest.mark.parametrize("in_memory", [0, 10**9])
def test_large_change_list_is_complete_and_sorted(cli, tmp_path, monkeypatch, in_memory):
    monkeypatch.setattr("termgate.cli.check_helpers._MAX_IN_MEMORY_BYTES", in_memory)
    terms = [f"term {number:04}" for number in range(1100)]
    for name in ("old", "new"):
        (tmp_path / f"{name}.csv").write_text("en,de\n" + "".join(f"{term},{name} {term}\n" for term in terms[::-1]))
    arguments = "changes", "--since", "old.csv", "--terms", "new.csv"
    assert [change["term"] for change in cli(*arguments, "--json").json["changes"]] == terms
    assert cli(*arguments).out.splitlines() == ["German (de)"] + [f"  changed    {t}: old {t} → new {t}" for t in terms]


def test_changes_compares_exports_without_store_or_ids(cli, tmp_path):
    (tmp_path / "old.csv").write_text("en,de\nbar,a|b\nsame,gleich\n")
    (tmp_path / "new.csv").write_text("en,de\nsame,gleich\nbar,<i>@c\n")
    lines = cli("changes", "--since", "old.csv", "--terms", "new.csv", "--format", "markdown").out.splitlines()
    assert [line for line in lines if "changed" in line or "same" in line] == [lines[4]]
    assert r"→ \<i\>\@c" in lines[4]


def test_undeleted_concept_has_no_net_changes(cli, populated_termbase):
    key = cli("lookup", "tag", "--to", "de", "--json").out.split('"concept": "')[1].split('"')[0]
    before = get_distinct_timestamp()
    cli("concept", "delete", "tag")
    between = get_distinct_timestamp()
    assert cli("concept", "undelete", key).status == 0
    assert cli("changes", "--since", before, "--json").json["changes"] == []
    assert {change["kind"] for change in cli("changes", "--since", between, "--json").json["changes"]} == {"added"}


def test_decision_only_log_uses_last_override_as_previous_value(cli, populated_termbase, monkeypatch):
    monkeypatch.setattr(writing, "build_before_image", lambda *_, **__: None)
    populated_termbase.update_glossary(lambda glossary: [setattr(glossary, name, 0) for name in ("created", "format")])
    key = add_test_concept(populated_termbase, "site").id

    def set_override(text):
        def apply_override(concept):
            concept.slots["de"].forms = [TermForm(text, origin="override")]
            return [DecisionRecord("override", "de", [text])]

        populated_termbase.edit_concepts([key], apply_override, actor="bo")

    set_override("Stelle")
    timestamp = get_distinct_timestamp()
    set_override("Website")
    changes = cli("changes", "--since", timestamp, "--json").json["changes"]
    assert summarize_changes(changes) == [("de", "site", "changed", "Stelle", "Website", "bo")]


@pytest.mark.parametrize("since", ["date"], indirect=True)
def test_changes_endpoint_paginates_same_changes(sqlite_store, since):
    app, changes, after = build_resolver(sqlite_store), [], ""
    while after is not None:
        page = send_get_request(app, "/changes", since=since, limit=3, after=after).json
        changes, after = changes + page["changes"], page["next"]
    assert summarize_changes(changes) == EXPECTED
    assert {
        change["language"] for change in send_get_request(app, "/changes", since=since, to="ja").json["changes"]
    } == {"en"}
    assert send_get_request(app, "/changes", since="soon").status == 400


@pytest.mark.parametrize(
    ("value", "expected_message"), [("old.json", "neither a file nor a date"), ("01/02/2027", "2027-01-31")]
)
def test_invalid_since_value_exits_2(cli, value, expected_message):
    result = cli("changes", "--since", value)
    assert (result.status, expected_message in result.err) == (2, True)
