import shlex
import subprocess
import sys

import pytest

from termgate.termbase.coverage import build_coverage_view, compute_coverage
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept, create_glossary


@pytest.fixture
def termbase(sqlite_store):
    termbase = create_glossary(sqlite_store)
    for reason in ("disagreement", "back_translation", "judge", "malformed", "rejected"):
        record_attempt(termbase, add_test_concept(termbase, reason), "de", "x", drop=reason, attempt_count=3)
    for reason in ("noise", "duplicate"):
        record_attempt(termbase, add_test_concept(termbase, reason), "de", drop=reason)
    record_attempt(termbase, add_test_concept(termbase, "once"), "ja", "x", drop="judge", model="beta")
    record_attempt(termbase, add_test_concept(termbase, "waiting"), "ja", "x")
    return termbase


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ("", {"back_translation": 1, "disagreement": 1, "judge": 2, "malformed": 1}),
        ("--reason noise,back-translation", {"back_translation": 1, "noise": 1}),
        ("--to Japanese", {"judge": 1}),
        ("--model beta", {"judge": 1}),
        ("--model beta-0101", {"judge": 1}),
        ("--state review", {"review": 1}),
        ("--state closed", {"duplicate": 1, "noise": 1}),
        ("--state exhausted --reason judge", {"judge": 1}),
        ("malformed noise", {"malformed": 1}),
    ],
)
def test_reopen_matches_dry_run(cli, termbase, options, reasons):
    before = list(termbase)
    dry_run_report = cli("reopen", *options.split(), "--dry-run", "--json").json
    assert (dry_run_report["reasons"], list(termbase)) == (reasons, before)
    assert cli("reopen", *options.split(), "--json").json == dry_run_report | {"dry_run": False}
    reopened_slots = [slot for concept in termbase for slot in concept.slots.values() if slot.reopened]
    assert [(slot.state, slot.attempts) for slot in reopened_slots] == [("open", 0)] * sum(reasons.values())


def test_coverage_counts_reopened_and_recovered_slots(cli, termbase):
    assert "Reopened 5 slots (de 4, ja 1)" in cli("reopen").out
    assert "Nothing to reopen" in cli("reopen").out
    cli("override", "set", "judge", "--to", "de", "Richter")
    german_coverage = compute_coverage(build_coverage_view(termbase))["de"]
    assert (german_coverage.reopened, german_coverage.recovered) == (4, 1)


def test_override_commands_set_list_and_remove(cli, termbase):
    assert cli("override", "set", "once", "--to", "ja", "一度").out == "once → ja: 一度 (override)\n"
    cli("override", "set", "once", "一回", "--to", "ja", "--admitted")
    cli("override", "forbid", "once", "--to", "de", "einst")
    cli("override", "reject", "once", "--to", "de", "eins")
    cli("override", "do-not-translate", "noise")
    cli("reopen", "--state", "open,exhausted,closed,review")
    assert [(row["form"], row["status"]) for row in cli("override", "list", "--json").json] == [
        ("noise", "do-not-translate"),
        ("einst", "forbidden"),
        ("eins", "rejected"),
        ("一度", "preferred"),
        ("一回", "admitted"),
    ]
    for command in ("remove once --to ja", "unforbid once einst --to de", "unreject once eins --to de"):
        assert cli("override", *command.split()).status == 0
    cli("override", "do-not-translate", "noise", "--off")
    assert cli("override", "list").out == "No overrides.\n"


def test_override_commands_report_deactivated_forms(cli, termbase):
    add_test_concept(termbase, "email", {"de": "E-Mail"}, origin="consensus")
    assert (
        "still active, with a different spelling: E-Mail" in cli("override", "forbid", "email", "--to=de", "Email").out
    )
    assert "no longer active: E-Mail (if only" in cli("override", "forbid", "email", "--to=de", "e-mail").out
    cli("override", "set", "email", "--to=de", "Post")
    result = cli("override", "reject", "email", "--to=de", "Post", "--json")
    assert (result.json["form"], result.err) == (None, "  no longer active: Post\n")
    cli("override", "set", "email", "--to=de", "Brief")
    cli("override", "set", "email", "--to=de", "Nachricht", "--admitted")
    assert "removed: Brief, Nachricht\n" in cli("override", "remove", "email", "--to=de").out


@pytest.mark.parametrize("resolution_label", ["To keep it:", "To block it:"])
@pytest.mark.parametrize("action", ["forbid", "reject"])
@pytest.mark.parametrize(
    ("origin", "source", "target"),
    [
        ("override", "nose job", "rhinoplasty"),
        ("override", "rhinoplasty", "nose job"),
        ("imported", "rhinoplasty", "nose job"),
        ("consensus", "nose job", "rhinoplasty"),
    ],
)
def test_merge_fails_until_conflict_is_resolved(cli, termbase, origin, source, target, action, resolution_label):
    add_test_concept(termbase, "rhinoplasty", {"ja": "鼻整形"}, origin=origin)
    add_test_concept(termbase, "nose job")
    cli("override", action, "nose job", "--to", "ja", "鼻整形")
    before, result = list(termbase), cli("concept", "merge", source, "--into", target)
    assert (result.status, list(termbase)) == (2, before)
    [suggested_command] = [
        line.partition("termgate")[2] for line in result.err.splitlines() if resolution_label in line
    ]
    assert cli(*shlex.split(suggested_command)).status == 0
    merged = cli("concept", "merge", source, "--into", target, "--json").json
    assert merged["translations"][1]["form"] == ("鼻整形" if "keep" in resolution_label else None)


def test_concept_edit_merge_delete_and_undelete_commands(cli, termbase):
    edited = cli("concept", "edit", "once", "--definition", "One time", "--add-synonym", "1x", "--json").json
    assert (edited["definition"], edited["synonyms"]) == ("One time", ["1x"])
    assert "1x, waiting" in cli("concept", "merge", "waiting", "--into", "once").out
    assert cli("concept", "delete", "once").status == 0
    assert cli("concept", "show", "1x").status == 2
    assert cli("concept", "undelete", edited["id"], "--json").json["term"] == "once"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("override set nothing --to de x", "not in the glossary"),
        ("override set once --to fr x", "no target language fr"),
        ("concept edit once", "Say what to change"),
        ("reopen --reason luck", "'luck' is not one of"),
        ("reopen --model gamma", "In use: alpha"),
    ],
)
def test_invalid_arguments_exit_with_usage_error(cli, termbase, command, message):
    result = cli(*command.split())
    assert result.status == 2
    assert message in result.err


def test_command_modules_do_not_import_slow_dependencies():
    code = "import sys, termgate.cli.override, termgate.cli.concept, termgate.cli.reopen, termgate.cli.review"
    loaded_modules = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"], text=True).split()
    assert not {"numpy", "flask", "boto3", "rich", "langcodes"}.intersection(loaded_modules)
