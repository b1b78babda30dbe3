"""Runs the stages on a deployed stack, by starting its state machine."""

import json
import os
import time
from contextlib import suppress
from typing import Any

import msgspec

from termgate.aws.deployment import STATE_MACHINE, StackDeployment
from termgate.errors import InputError
from termgate.pipeline.execution_input import ExecutionInput, build_execution_name, encode_execution_input
from termgate.pipeline.run_records import ReportCallback, RunRecord, RunReport, RunRequest
from termgate.pipeline.signals import treat_sigterm_as_interrupt
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.job_setup import generate_run_id
from termgate.storage.dynamodb_client import translate_aws_errors
from termgate.termbase import GlossaryRegistry, Termbase

MAX_POLL_INTERVAL_SECONDS = 3.0


def run_on_stack(
    deployment: StackDeployment, glossary_name: str, request: RunRequest, on_progress: ReportCallback | None = None
) -> RunReport:
    """Start a state machine execution and poll it until the run ends.

    Ctrl-C or SIGTERM halts the run and waits for in-flight batches to commit. A second signal stops the wait.
    """
    termbase = GlossaryRegistry(deployment.store).open_termbase(glossary_name)
    execution_input = ExecutionInput(**msgspec.structs.asdict(request), glossary=glossary_name)
    execution_input.id = execution_input.id or generate_run_id()
    with translate_aws_errors(deployment.resource_name):
        execution_arn = deployment.step_functions_client.start_execution(
            stateMachineArn=deployment.outputs[STATE_MACHINE],
            name=build_execution_name(execution_input.id, os.urandom(8).hex()),
            input=encode_execution_input(deployment.store, execution_input),
        )["executionArn"]
        poller = _ExecutionPoller(
            deployment.step_functions_client, execution_arn, termbase, execution_input.id, on_progress
        )
        try:
            with treat_sigterm_as_interrupt():
                return poller.wait_for_report()
        except KeyboardInterrupt:
            return poller.wait_for_report(halt=True)


class _ExecutionPoller:
    def __init__(
        self, client: Any, execution_arn: str, termbase: Termbase, run_id: str, on_progress: ReportCallback | None
    ) -> None:
        self.client, self.execution_arn, self.run_id, self.on_progress = client, execution_arn, run_id, on_progress
        self.runs = termbase.get_table("runs", RunRecord)
        self.budget = RunBudget(termbase.get_table("ledgers", BudgetLedger), run_id)

    def wait_for_report(self, *, halt: bool = False) -> RunReport:
        delay_seconds = 0.1
        while True:
            state = self._describe_execution()
            run, output = self.runs.get(self.run_id), json.loads(state.get("output") or "{}")
            if output.get("action") == "duplicate":
                return RunReport(self.run_id, "duplicate", f"Run {self.run_id} has been started before.")
            if output.get("action") == "hand_over":
                self.execution_arn = f"{self.execution_arn.rpartition(':')[0]}:{output['next']}"
            elif state["status"] != "RUNNING":
                return (
                    run.last.report if run and run.last and run.last.report else self._build_failure_report(state, run)
                )
            if run and halt:
                self.budget.record_outcome("interrupted", "Interrupted.", halt=True)
            if run and self.on_progress:
                self.on_progress(run.report)
            time.sleep(delay_seconds := min(1.3 * delay_seconds, MAX_POLL_INTERVAL_SECONDS))

    def _describe_execution(self) -> dict[str, Any]:
        """Describe the execution, with retries because a new execution may not be visible immediately."""
        for delay_seconds in (0.5, 1, 2, 4):
            with suppress(self.client.exceptions.ExecutionDoesNotExist):
                return dict(self.client.describe_execution(executionArn=self.execution_arn))
            time.sleep(delay_seconds)
        return dict(self.client.describe_execution(executionArn=self.execution_arn))

    def _build_failure_report(self, state: dict[str, Any], run: RunRecord | None) -> RunReport:
        """Build the report for an execution that ended before its run finished."""
        cause = state.get("cause") or state["status"].lower()
        try:
            cause = json.loads(cause)["errorMessage"]
        except ValueError, KeyError, TypeError:
            cause = " ".join(cause.split())[:500]
        if state.get("error") == InputError.__name__ and run is None:
            raise InputError(cause)
        report = run.report if run else RunReport(self.run_id)
        return msgspec.structs.replace(report, outcome="failed", message=f"Execution {state['name']} ended: {cause}")
