"""Routes that estimate, start and stop a fill. Only the local server imports this module, since it reads API keys."""

import logging
import threading
from collections.abc import Callable
from typing import Annotated

import msgspec
from flask import render_template
from flask.typing import ResponseReturnValue

from termgate.errors import ConflictError, InputError, TermgateError
from termgate.pipeline import local_runner
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunReport, RunRequest
from termgate.review.overview import SnapshotProvider
from termgate.review.request_helpers import JsonResponse, parse_request_body
from termgate.workspace import Workspace


class _StartRequest(msgspec.Struct):
    budget: Annotated[float, msgspec.Meta(ge=0, le=1_000_000)]


class BackgroundFill:
    """One fill on a worker thread. `report` holds its progress, and then its result."""

    def __init__(self, operation: FillOperation) -> None:
        self._operation, self._is_interrupt_raised = operation, False
        self.slot_count = sum(operation.estimate_cost().slots.values())
        self.report = RunReport("")
        self.cancelled = operation.context.limits.cancelled
        self.thread = threading.Thread(target=self._run_fill, name="fill")
        self.thread.start()

    def _run_fill(self) -> None:
        operation = self._operation
        try:
            operation.add_terms()
            if operation.workspace.stack:
                self.report = operation.run_fill(self._poll_stack_run)
            else:
                self.report = local_runner.run_locally(operation.context, operation.request, self._store_report)
        except Exception as error:
            logging.getLogger(__name__).error(
                "The fill failed: %s", error, exc_info=not isinstance(error, TermgateError)
            )
            self.report = msgspec.structs.replace(self.report, outcome="failed", message=str(error))

    def _store_report(self, report: RunReport) -> None:
        self.report = report

    def _poll_stack_run(self, report: RunReport) -> None:
        self._store_report(report)
        if self.cancelled.is_set() and not self._is_interrupt_raised:
            self._is_interrupt_raised = True
            raise KeyboardInterrupt  # `run_on_stack` halts the run on the first one, and waits for its batches.


class FillController:
    def __init__(self, workspace: Workspace, overview: SnapshotProvider) -> None:
        self._workspace, self._overview, self._lock = workspace, overview, threading.Lock()
        self._fill: BackgroundFill | None = None

    def get_routes(self) -> dict[str, Callable[[], ResponseReturnValue]]:
        return {"GET /fill": self.render_fill, "POST /fill/start": self.handle_start, "POST /fill/stop": self.stop_fill}

    def render_fill(self) -> str:
        is_running, estimate, error_message = self._is_running(), None, ""
        if not is_running:
            try:
                estimate = FillOperation(self._workspace, None, RunRequest(), dry_run=True).estimate_cost()
            except InputError as error:
                error_message = str(error)
        return render_template(
            "fill.html",
            snapshot=self._overview.get_snapshot(),
            fill=self._fill,
            is_running=is_running,
            estimate=estimate,
            error_message=error_message,
        )

    def handle_start(self) -> JsonResponse:
        budget = parse_request_body(_StartRequest).budget
        with self._lock:
            if self._is_running():
                raise ConflictError("A fill is already running. Reload the page to see its progress.")
            self._fill = BackgroundFill(FillOperation(self._workspace, None, RunRequest(budget=budget)))
        return {}

    def stop_fill(self) -> JsonResponse:
        """Stop sending requests. The fill ends when those in flight are answered and stored."""
        if self._fill:
            self._fill.cancelled.set()
        return {}

    def stop_and_wait(self) -> None:
        self.stop_fill()
        if self._fill:
            self._fill.thread.join()

    def _is_running(self) -> bool:
        return self._fill is not None and self._fill.thread.is_alive()
