"""Restores a local glossary to a moto stack, whose state machine and handlers then regenerate it."""

import re
from contextlib import closing

from termgate.workspace import Workspace
from tests.aws.conftest import assembly  # noqa: F401
from tests.aws.moto_deployment import deploy_to_moto
from tests.fakes import GENERATOR_A, FakeVendors
from tests.operations.helpers import create_populated_termbase, lookup_translation, snapshot_concepts


def test_restore_and_retire_on_deployed_stack(assembly, sqlite_store, cli):  # noqa: F811
    original_contents = snapshot_concepts(create_populated_termbase(sqlite_store, 2))
    assert cli("backup", "local.tgbackup").status == 0
    with (
        FakeVendors().start_server() as fake,
        deploy_to_moto(assembly, fake) as stack,
        closing(Workspace(stack="termgate")) as stack_workspace,
    ):
        assert cli("restore", "local.tgbackup", "--stack", "termgate").status == 0
        result = cli("retire", "--origin", "scraped", "--stack", "termgate", "--pause", "0")
        assert (result.status, "Removed 4 translations" in result.out) == (0, True)
        assert re.search(f"generator_a +{GENERATOR_A} +yes", result.out)
        assert stack.states
        assert lookup_translation(stack_workspace.open(), "term 1") == "term 1-de"
        assert cli("retire", "--origin", "scraped", "--stack", "termgate", "--rollback").status == 0
        assert snapshot_concepts(stack_workspace.open()) == original_contents
