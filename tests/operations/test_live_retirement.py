"""End-to-end retirement with concurrent reads, imports and corrections, and a crash midway."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from unittest import mock

import pytest

from termgate.editing import apply_term_correction
from termgate.errors import InputError
from termgate.operations.origin_replacement import OriginReplacement
from termgate.operations.retirement import retire_origin
from termgate.operations.rollback import roll_back_retirement
from termgate.termbase import GlossaryRegistry
from termgate.termbase.lookup import find_concepts, get_translation
from tests.operations.helpers import (
    SimulatedCrashError,
    build_terms,
    create_populated_termbase,
    create_step_observer,
    create_workspace,
    import_terms,
    lookup_translation,
    snapshot_concepts,
    write_recording,
)

NAMES = build_terms(50)
LANGUAGES = ("de", "fr", "es", "it", "nl", "pt")


def list_scraped_forms(termbase):
    return [f for c in termbase for slot in c.slots.values() for f in slot.forms if f.origin == "scraped"]


@contextmanager
def run_periodically(action, interval_seconds):
    """Call `action` in a thread until the block exits, then once more. Yield the list of results."""
    results, errors, stop_event = [], [], threading.Event()

    def run_loop():
        try:
            while not stop_event.wait(interval_seconds):
                results.append(action())
            results.append(action())
        except Exception as error:  # noqa: BLE001
            errors.append(error)

    thread = threading.Thread(target=run_loop)
    thread.start()
    try:
        yield results
    finally:
        stop_event.set()
        thread.join()
    assert not errors


def find_missing_translations(termbase):
    matches = find_concepts(termbase, NAMES)
    return [
        (term, t) for term in NAMES for t in LANGUAGES if not any(get_translation(c, t).form for c in matches[term])
    ]


def test_retirement_resumes_and_rolls_back_under_concurrent_access(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    termbase, workspace = create_populated_termbase(store, len(NAMES), languages=LANGUAGES), create_workspace(store)
    recording = write_recording(tmp_path / "recording", NAMES, noise=["term 7"], languages=LANGUAGES)
    options = {"recording": recording, "batch": 20, "pause": 0}
    apply_term_correction(termbase, "term 3", "de", "override", ["Marke"], actor="tester")
    assert len(list_scraped_forms(termbase)) == 300
    original_contents = snapshot_concepts(termbase)
    reader, importer = (
        GlossaryRegistry(store).open_termbase(),
        GlossaryRegistry(store).open_termbase(),
    )  # Opened before the origin is retired.

    def try_import():
        if "scraped" not in GlossaryRegistry(store).open_termbase().glossary.retired:
            return "not yet"
        importer.glossary.retired = []  # Simulate a job with a stale glossary record.
        with pytest.raises(InputError, match="is retired"):
            import_terms(importer, ["term 1", "a new term"], "scraped", prefix="anders")
        return "refused"

    def crash_in_second_batch(step, done, total):
        # Crash after the second batch's new translations are committed, before its stale ones are removed.
        if step == "Replacing translations" and done == 20:
            crash_patch.setattr(OriginReplacement, "remove_replaced_forms", mock.Mock(side_effect=SimulatedCrashError))

    poll_interval = 0.02 if "Sqlite" in type(store).__name__ else 2
    with run_periodically(lambda: find_missing_translations(reader), poll_interval) as polls:
        with run_periodically(try_import, poll_interval) as imports:
            with monkeypatch.context() as crash_patch, pytest.raises(SimulatedCrashError):
                retire_origin(workspace, "scraped", on_step=create_step_observer(crash_in_second_batch), **options)
            assert 180 <= len(list_scraped_forms(termbase)) <= 186
            assert find_missing_translations(reader) == []
            apply_term_correction(termbase, "term 4", "fr", "override", ["marque"], actor="tester")
            result = retire_origin(workspace, "scraped", **options)

        assert (result.is_successful, result.resumed) == (True, True)
        assert "refused" in imports
        assert [(slot.term, slot.reason) for slot in result.kept] == [("term 7", "noise")] * 6
        assert [f.text for f in list_scraped_forms(termbase)] == [f"alt {tag} term 7" for tag in LANGUAGES]
        assert [lookup_translation(termbase, term) for term in ("term 1", "term 3")] == ["neu de term 1", "Marke"]
        assert lookup_translation(termbase, "term 4", "fr") == "marque"
        assert {tag: score.answered for tag, score in result.after.items()} == dict.fromkeys(LANGUAGES, 50)
        # No slot was attempted twice across the crash.
        assert max(slot.turn for concept in termbase for slot in concept.slots.values()) == 1

        assert roll_back_retirement(termbase, "scraped", actor="tester").slots == 300
    assert len(polls) > 1
    assert not any(polls)

    assert lookup_translation(termbase, "term 4", "fr") == "marque"
    apply_term_correction(termbase, "term 4", "fr", "remove", ["marque"], actor="tester")
    assert snapshot_concepts(termbase) == original_contents
    assert import_terms(termbase, ["a new term"], "scraped").added == 1


def test_retirement_resumes_after_sigkill(sqlite_store, tmp_path, cli):
    termbase = create_populated_termbase(sqlite_store, 30)
    original_contents = snapshot_concepts(termbase)
    arguments = [
        "retire",
        "--origin",
        "scraped",
        "--recording",
        str(write_recording(tmp_path / "r", NAMES)),
        "--pause",
        "0",
    ]
    crash_script = """
import os, signal
from termgate.pipeline import stages
from termgate.cli import main
commit, calls = stages.run_commit_stage, []
def die(context, batch):
    calls.append(batch)
    return os.kill(os.getpid(), signal.SIGKILL) if len(calls) == 3 else commit(context, batch)
stages.run_commit_stage = die
main()
"""
    assert (
        subprocess.run([sys.executable, "-c", crash_script, *arguments, "--batch", "10"], check=False).returncode == -9
    )
    assert any(concept.leases for concept in termbase)

    assert cli(*arguments).status == 0
    assert list_scraped_forms(termbase) == []
    assert {lookup_translation(termbase, name) for name in build_terms(30)} == {
        f"neu de {name}" for name in build_terms(30)
    }
    assert cli("retire", "--origin", "scraped", "--rollback").status == 0
    assert snapshot_concepts(termbase) == original_contents
