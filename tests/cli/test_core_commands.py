"""End-to-end tests of demo, init, fill, status, lookup and explain."""

import csv
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import termgate
from termgate import settings
from termgate.example import CLINIC
from termgate.pipeline import stages
from termgate.pipeline.run_records import RunRequest
from tests.fakes.fixtures import fake_vendors  # noqa: F401
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, create_test_context

REPLAY_ARGUMENTS = ("fill", CLINIC / "terms.csv", "--from", "en", "--to", "de,zh_TW", "--recording", CLINIC)
TERMS = "scar\nacne scar\nmole\n"


@pytest.fixture
def configured_fake_providers(cli, fake_vendors):  # noqa: F811
    """Fake providers for the settings that `init` writes."""
    assert cli("init", "--to", "de").status == 0
    Path("terms.txt").write_text(TERMS)
    fake_vendors.behavior.generate = lambda model, subject, language: subject.term[::-1]
    fake_vendors.behavior.back = lambda form, language: form[::-1]
    return fake_vendors


def sum_report_field(report, name):
    return sum(counts[name] for counts in report["languages"].values())


def test_demo_reports_replay_and_preserves_overrides(cli):
    first = cli("demo")
    assert "recorded" in first.out
    assert not Path("termgate.db").exists()
    cli("override", "set", "downtime", "--to", "de", "Schonzeit", "--db", "termgate-demo.db")
    assert cli("demo").out == first.out
    assert cli("lookup", "ＤＯＷＮＴＩＭＥ", "--to", "de", "--db", "termgate-demo.db").out == "Schonzeit\n"
    assert len(cli("status", "--json", "--db", "termgate-demo.db").json["languages"]) == 11


def test_fill_exits_nonzero_when_another_run_holds_leases(cli, sqlite_store):
    add_test_concept(termbase := create_glossary(sqlite_store), "scar")
    other_context = create_test_context(termbase, ScriptedProviders())
    run_id = stages.start_run(other_context, RunRequest(), "other").id
    stages.run_prepare_stage(other_context, stages.run_plan_stage(other_context, run_id, 0, capacity=1).batches[0])
    result = cli("fill", "--recording", CLINIC)
    assert (result.status, "another run" in result.out) == (1, True)


def test_dry_run_after_a_fill_counts_only_open_slots(cli):
    assert cli(*REPLAY_ARGUMENTS).status == 0
    expected_counts = cli("fill", "--recording", CLINIC, "--dry-run", "--json").json["slots"]
    report = cli("fill", "--recording", CLINIC, "--json").json
    assert (
        0
        < sum(expected_counts.values())
        == sum(
            counts["accepted"] + counts["waiting"] + counts["unanswered"] + sum(counts["dropped"].values())
            for counts in report["languages"].values()
        )
    )


def test_fill_output_preserves_input_order(cli):
    assert cli(*REPLAY_ARGUMENTS, "--output", "out.csv").status == 0
    rows = list(csv.reader(Path("out.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[0] == ["en", "de", "zh-Hant"]
    assert [row[0] for row in rows] == (CLINIC / "terms.csv").read_text().splitlines()
    assert rows[-1] == ["Click here", "", ""]
    assert "both generators say that it is not a term" in cli("explain", "click here").out
    assert cli("lookup", "Click here", "--to", "de").status == cli("lookup", "unheard of").status == 1
    assert cli("lookup", "facelift", "--to", "zh-Hans").status == 2


def test_status_reports_recovered_slot_count(cli):
    for _ in range(3):
        cli(*REPLAY_ARGUMENTS, "--policy", "published")
    exhausted = cli("status", "--json").json["languages"]["de"]["exhausted"]
    assert "nothing was asked" in cli(*REPLAY_ARGUMENTS, "--policy", "published").out
    cli("reopen"), cli(*REPLAY_ARGUMENTS)
    assert exhausted
    assert re.search(rf"^de .* {exhausted} of {exhausted} ", cli("status").out, re.MULTILINE)


def test_missing_recorded_response_leaves_slot_open_or_in_review(cli):
    shutil.copytree(CLINIC, "kept")
    Path("kept/verdicts.tsv").write_text("term\tlanguage\tform\tverdict\n")
    Path("terms.txt").write_text("unheard of\nmelasma\n")
    result = cli("fill", "terms.txt", "--from", "en", "--to", "de", "--recording", "kept", "--json")
    assert (result.status, sum_report_field(result.json, "unanswered"), sum_report_field(result.json, "waiting")) == (
        0,
        1,
        1,
    )


def test_fill_cost_approximates_estimate_and_recording_replays(cli, configured_fake_providers):
    configured_fake_providers.reasoning_tokens = 200
    estimate = cli("fill", "terms.txt", "--dry-run", "--json").json
    assert (estimate["slots"], configured_fake_providers.log, Path("termgate.db").exists()) == ({"de": 3}, [], False)
    report = cli("fill", "terms.txt", "--record", "kept", "--output", "live.csv", "--json").json
    assert sum_report_field(report, "accepted") == 3
    assert 0.3 < estimate["cost"] / report["cost"] < 4
    assert cli("status", "--json").json["cost"] == pytest.approx(report["cost"])
    cli("fill", "kept/terms.csv", "--recording", "kept", "--db", "replay.db", "--output", "replay.csv")
    assert sorted(Path("replay.csv").read_text().splitlines()) == sorted(Path("live.csv").read_text().splitlines())


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ("", [], "empty"),
        ("x" * 251, [], "250"),
        (TERMS, ["--to", "klingonish"], "Unknown language"),
        (TERMS, ["--to", "en"], "source language"),
        (TERMS, ["--output", "out.doc"], "format"),
        (TERMS, ["--output", "nowhere/out.csv"], "directory"),
        (TERMS, ["--budget", "nan"], "budget"),
        (TERMS, [], "ANTHROPIC_API_KEY"),
    ],
)
def test_fill_rejects_invalid_input_before_writes_or_requests(
    cli, configured_fake_providers, monkeypatch, terms, options, message
):
    if message.endswith("KEY"):
        monkeypatch.delenv(message)
    Path("terms.txt").write_text(terms)
    result = cli("fill", "terms.txt", *options)
    assert (
        result.status,
        len(result.err.splitlines()),
        configured_fake_providers.log,
        Path("termgate.db").exists(),
    ) == (2, 1, [], False)
    assert message in result.err


def test_billing_error_aborts_run_and_reports_provider(cli, configured_fake_providers):
    configured_fake_providers.inject_fault("billing", times=math.inf, vendor="anthropic")
    result = cli("fill", "terms.txt")
    assert (result.status, len(configured_fake_providers.filter_calls(vendor="anthropic"))) == (1, 1)
    assert "Anthropic" in result.err
    assert cli("explain", "scar", "--json").json[0]["languages"]["de"]["attempts"] == 0


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_run_resumes_without_repeating_requests(cli, configured_fake_providers, signal_number):
    request_received, signal_sent = threading.Event(), threading.Event()

    def block_back_translation(call):
        if call.task == "back_translate" and not signal_sent.is_set():
            request_received.set()
            signal_sent.wait(30)

    configured_fake_providers.gate = block_back_translation
    command = [sys.executable, "-c", "from termgate.cli import main; main()", "fill", "terms.txt"]
    restore_sigint_handler = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, preexec_fn=restore_sigint_handler
    ) as process:
        assert request_received.wait(60)
        os.kill(process.pid, signal_number)
        assert signal_number == signal.SIGKILL or any(b"Stopping" in line for line in process.stderr)
        signal_sent.set()
        assert process.wait(30) == (1 if signal_number == signal.SIGINT else -signal_number)
    cli("fill")
    assert cli("status", "--json").json["languages"]["de"]["accepted"] == 3
    assert len(configured_fake_providers.filter_calls(task="generate")) == 2
    assert signal_number == signal.SIGKILL or len(configured_fake_providers.filter_calls(task="back_translate")) == 1


def test_init_does_not_overwrite_and_template_settings_are_valid(cli):
    cli("init", "--from", "Korean", "--to", "ja,zh-TW")
    assert cli("init").out == "termgate.toml is up to date.\n"
    text = Path("termgate.toml").read_text()
    Path("termgate.toml").write_text(re.sub(r"^# (?=\[|[\w.]+ = )", "", text, flags=re.MULTILINE))
    loaded_settings = settings.load_settings()
    assert (loaded_settings.glossary.source, loaded_settings.glossary.languages) == ("ko", ["ja", "zh-Hant"])
    assert loaded_settings.get_thresholds("text-embedding-3-small", "ja") == settings.PUBLISHED_THRESHOLDS
    assert loaded_settings.get_thresholds("text-embedding-3-small", "zh-Hant") is None


def test_unknown_setting_is_rejected(cli):
    Path("termgate.toml").write_text("[run]\nbudgett = 1\n")
    assert "budgett" in cli("status").err


def test_readme_python_example_runs(configured_fake_providers, capsys):
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})
    assert "racs enca" in capsys.readouterr().out
    assert Path("glossary.tbx").exists()


def test_client_reads_own_writes_and_validates_input(cli):
    with termgate.Client() as client:
        client.fill(["facelift", "chemical peel"], source="en", to="de", recording=CLINIC)
        assert client.check("A chemical peel.", "Ein chemisches Peeling.", "de").findings == []
        client.override("chemical peel", "de", "Säurepeeling")
        assert len(client.check("A chemical peel.", "Ein chemisches Peeling.", "de").findings) == 1
        with pytest.raises(termgate.InputError, match="no target language"):
            client.lookup("facelift", "fr")
        with pytest.raises(termgate.InputError, match="not an action"):
            client.override("facelift", "de", "Lifting", action="set")
        for invalid_options in ({"budget": math.inf}, {"policy": "Strict"}, {"terms": [None]}):
            with pytest.raises(termgate.InputError):
                client.fill(recording=CLINIC, **invalid_options)


def test_lookup_command_skips_expensive_imports(cli):
    cli(*REPLAY_ARGUMENTS)
    code = "import sys; from termgate.cli import main; main(standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "lookup", "facelift", "--to", "de"], text=True
    ).split()
    assert output[0] == "Facelift"
    assert not {"numpy", "rich", "openai", "anthropic", "botocore", "langcodes"}.intersection(output)
