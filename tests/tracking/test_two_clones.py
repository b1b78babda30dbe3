"""Seeded random sessions of two clones and a stack, with real Git merges and reverts, checked against a model.

The model is a dictionary of (term, field) to value for each commit and for the stack. Each clone edits only its own
fields, and reviewers on the stack edit others, so that every merge must succeed and has one correct result.
"""

import contextlib
import os
import random
import sys
from pathlib import Path

import pytest

from termgate import Client
from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept
from termgate.formats.tracked.document import GlossaryDocument
from termgate.formats.tracked.records import build_concept, compute_default_id
from termgate.gate.active_translations import get_active_translations
from termgate.model import TermForm
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import GlossaryRegistry
from tests.git_repository import commit_all, run_git

LANGUAGES = ("de", "ja", "fr", "ko")
SHARED_TERMS = ("dam", "data", "date")
STEP_COUNT = 30


class SimulatedKill(BaseException):
    pass


def summarize_concepts(concepts):
    state = {}
    for concept in concepts:
        state[concept.term, "category"] = concept.category
        for tag in LANGUAGES:
            active = get_active_translations(concept, tag)
            state |= {(concept.term, tag): active.preferred.text} if active.preferred else {}
            state |= {(concept.term, f"{tag} {form.text}"): "forbidden" for form in active.forbidden}
    return state


def merge_states(base, ours, theirs):
    merged = {key: (ours if ours.get(key) != base.get(key) else theirs).get(key) for key in ours | theirs}
    return {key: value for key, value in merged.items() if value is not None}


class Clone:
    def __init__(self, directory, language, state):
        self.directory, self.language, self.state = directory, language, state
        self.path, self.own_terms = directory / "glossary.yaml", set()
        self.base_state = dict(state)

    def open_client(self):
        return Client(self.directory / "termgate.db", settings=self.directory / "termgate.toml")

    def commit_changes(self):
        return commit_all(self.directory)

    def assert_matches_model(self):
        text = self.path.read_text()
        with self.open_client() as client:
            assert summarize_concepts(client.termbase) == self.state
        assert self.path.read_text() == text
        records = GlossaryDocument(text.encode(), "").iter_records()
        assert summarize_concepts(build_concept(record) for _, record in records) == self.state


class Simulation:
    def __init__(self, seed, root, cli, stack_store, monkeypatch):
        self.random, self.cli, self.stack_store, self.monkeypatch = random.Random(seed), cli, stack_store, monkeypatch
        self.counter = 0
        self.main_state = {(term, "category"): "" for term in SHARED_TERMS}
        self.pushed_state, self.stack_state = {}, {}
        run_git(root, "init", "--bare", "-b", "main", "origin")
        self.clones = []
        for language in ("de", "ja"):
            run_git(root, "clone", "origin", language)
            clone = Clone(root / language, language, dict(self.main_state))
            options = ["--file", "glossary.yaml", "--to", ",".join(LANGUAGES)]
            assert cli("init", "--config", clone.directory / "termgate.toml", *options * (not self.clones)).status == 0
            if not self.clones:
                with clone.open_client() as client:
                    for term in SHARED_TERMS:
                        client.add_concept(term)
                clone.commit_changes()
                run_git(clone.directory, "push", "origin", "HEAD:main")
            self.clones.append(clone)
        self.deploy_main(self.clones[0])

    def generate_text(self):
        self.counter += 1
        return f"w{self.counter}"

    def choose_term(self, clone):
        return self.random.choice(
            [*SHARED_TERMS, *sorted(t for t in clone.own_terms if (t, "category") in clone.state)]
        )

    def set_translation(self, clone):
        term, text = self.choose_term(clone), self.generate_text()
        with clone.open_client() as client:
            client.override(term, clone.language, text)
        clone.state[term, clone.language] = text

    def forbid_translation(self, clone):
        term, text = self.choose_term(clone), self.generate_text()
        with clone.open_client() as client:
            client.override(term, clone.language, text, action="forbid")
        clone.state[term, f"{clone.language} {text}"] = "forbidden"

    def add_term(self, clone, by_hand=False):
        term = f"da{self.generate_text()}"
        if by_hand:
            clone.path.write_text(clone.path.read_text() + f"  - term: {term}  # By hand\n")
        else:
            with clone.open_client() as client:
                client.add_concept(term)
        clone.own_terms.add(term)
        clone.state[term, "category"] = ""

    def delete_term(self, clone):
        if (term := self.choose_term(clone)) not in SHARED_TERMS:
            with clone.open_client() as client:
                delete_concepts(client.termbase, [term], actor="test")
            clone.state = {key: value for key, value in clone.state.items() if key[0] != term}

    def edit_file_and_store_concurrently(self, clone):
        with clone.open_client() as client:
            if (term := self.choose_term(clone)) not in SHARED_TERMS:
                clone.state[term, "category"] = self.generate_text()
                edit_concept(client.termbase, term, ConceptEdit(category=clone.state[term, "category"]), actor="test")
            self.add_term(clone, by_hand=True)
            if old_text := clone.state.get((term, clone.language)):
                clone.state[term, clone.language] = new_text = self.generate_text()
                clone.path.write_text(clone.path.read_text().replace(f" {old_text}\n", f" {new_text}\n"))

    def make_random_edits(self, clone):
        for edit in self.random.choices(
            [self.set_translation, self.forbid_translation, self.add_term, self.delete_term], k=2
        ):
            edit(clone)

    def revert_commit(self, clone):
        clone.commit_changes()
        previous_state = dict(clone.state)
        self.make_random_edits(clone)
        self.set_translation(clone)
        clone.commit_changes()
        run_git(clone.directory, "revert", "--no-edit", "HEAD")
        clone.state = previous_state

    def kill_during_branch_switch(self, clone):
        """Edit on a branch, then kill the first command after each checkout at a random write."""
        clone.commit_changes()
        previous_state, branch = dict(clone.state), self.generate_text()
        run_git(clone.directory, "switch", "-c", branch)
        self.make_random_edits(clone)
        clone.commit_changes()
        for name in ("main", branch, "main"):
            run_git(clone.directory, "switch", name)
            self.open_and_kill(clone, self.random.randrange(8))
        clone.state = previous_state

    def open_and_kill(self, clone, write_count):
        remaining_writes = [None] * write_count

        def wrap_write(write):
            def write_or_kill(*arguments, **options):
                if not remaining_writes:
                    raise SimulatedKill
                remaining_writes.pop()
                return write(*arguments, **options)

            return write_or_kill

        with self.monkeypatch.context() as patch, contextlib.suppress(SimulatedKill):
            for name in ("write_blob", "delete_blobs", "compare_and_swap"):
                patch.setattr(SqliteStore, name, wrap_write(getattr(SqliteStore, name)))
            with clone.open_client() as client:
                client.status()

    def delete_store(self, clone):
        (clone.directory / "termgate.db").unlink()

    def merge_into_main(self, clone):
        clone.commit_changes()
        run_git(clone.directory, "pull", "--no-rebase", "--no-edit", "origin", "main")
        run_git(clone.directory, "push", "origin", "HEAD:main")
        self.main_state = merge_states(clone.base_state, clone.state, self.main_state)
        clone.state, clone.base_state = dict(self.main_state), dict(self.main_state)

    def run_stack_command(self, clone, command):
        result = self.cli(command, "--stack", "prod", "--config", clone.directory / "termgate.toml")
        assert result.status == 0, result

    def deploy_main(self, clone):
        self.merge_into_main(clone)
        self.run_stack_command(clone, "push")
        self.stack_state = merge_states(self.pushed_state, clone.state, self.stack_state)
        self.pushed_state = dict(clone.state)

    def edit_on_stack(self, clone):
        """Write a nightly result or a reviewer's decision."""
        term, text = self.random.choice(SHARED_TERMS), self.generate_text()
        language, origin = self.random.choice([("fr", "consensus"), ("ko", "override")])
        GlossaryRegistry(self.stack_store).open_termbase().edit_concepts(
            [compute_default_id(term)], lambda c: setattr(c.slots[language], "forms", [TermForm(text, origin=origin)])
        )
        self.stack_state[term, language] = text

    def pull_from_stack(self, clone, discard=False):
        self.merge_into_main(clone)
        self.run_stack_command(clone, "pull")
        if discard:
            run_git(clone.directory, "restore", ".")
            return
        stack_values = {key: value for key, value in self.stack_state.items() if key[1] in ("fr", "ko")}
        clone.state |= stack_values
        self.pushed_state |= stack_values
        self.merge_into_main(clone)

    def pull_and_discard(self, clone):
        self.pull_from_stack(clone, discard=True)

    def run_steps(self):
        weights_by_step = {
            self.make_random_edits: 4,
            self.edit_file_and_store_concurrently: 2,
            self.revert_commit: 1,
            self.kill_during_branch_switch: 1,
            self.delete_store: 0.5,
            self.merge_into_main: 3,
            self.deploy_main: 1,
            self.edit_on_stack: 2,
            self.pull_from_stack: 1,
            self.pull_and_discard: 0.5,
        }
        steps = self.random.choices(list(weights_by_step), list(weights_by_step.values()), k=STEP_COUNT)
        for step in [*steps, self.pull_from_stack, self.deploy_main]:
            step(clone := self.random.choice(self.clones))
            clone.assert_matches_model()
            if step in (self.deploy_main, self.pull_from_stack):
                assert summarize_concepts(GlossaryRegistry(self.stack_store).open_termbase()) == self.stack_state
        assert self.stack_state == self.main_state


@pytest.mark.parametrize(
    ("stack_store", "seed"),
    [*(("sqlite", seed) for seed in range(int(os.environ.get("TERMGATE_TEST_SEEDS", 2)))), ("dynamodb", 100)],
    indirect=["stack_store"],
)
def test_clones_and_stack_match_the_model(seed, tmp_path, cli, stack_store, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # For the merge driver.
    Simulation(seed, tmp_path, cli, stack_store, monkeypatch).run_steps()
