"""Runs the stages in the state machine's order, with one process for each Lambda execution environment.

Cold starts, the providers and the stages are real. The store is SQLite, all processes share this machine's cores, and
the latency of DynamoDB and Step Functions is omitted.
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import msgspec
from pytest_socket import socket_allow_hosts

from termgate.pipeline import stages
from termgate.pipeline.concurrency import NEW_ACCOUNT_QUOTA, get_stack_concurrency
from termgate.pipeline.run_records import RunReport, RunRequest
from termgate.pipeline.stages.batch_group import run_stage_for_group
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import Settings
from termgate.workspace import Workspace

STAGES: dict[str, Callable[[stages.PipelineContext, str], stages.StageStatus]] = {
    "prepare": stages.run_prepare_stage,
    "generate_a": partial(stages.run_generate_stage, role="generator_a"),
    "generate_b": partial(stages.run_generate_stage, role="generator_b"),
    "agree": stages.run_agree_stage,
    "back_translate": stages.run_back_translate_stage,
    "judge": stages.run_judge_stage,
    "commit": stages.run_commit_stage,
}


@cache
def _open_context(path: Path, encoded_settings: bytes) -> stages.PipelineContext:
    socket_allow_hosts(["127.0.0.1"])
    settings = msgspec.json.decode(encoded_settings, type=Settings)
    termbase = Workspace(path, settings=settings).open()
    return stages.PipelineContext(termbase, LiveServiceFactory(settings), settings)


def _invoke_stage(name: str, batch_ids: list[str], path: Path, settings: bytes) -> str:
    context = replace(_open_context(path, settings), limits=ExecutionLimits())
    return run_stage_for_group(partial(STAGES[name], context), batch_ids)


def run_stack_schedule(context: stages.PipelineContext, request: RunRequest, path: Path) -> RunReport:
    """Run `request` as a stack in a new AWS account would. `path` is the SQLite file of `context`."""
    concurrency = get_stack_concurrency(context.settings, NEW_ACCOUNT_QUOTA)
    run_id, wave = stages.start_run(context, request, "benchmark").id, 0
    with ExitStack() as exit_stack:
        create_pool = partial(ProcessPoolExecutor, concurrency.group_count, multiprocessing.get_context("spawn"))
        pools = {name: exit_stack.enter_context(create_pool()) for name in STAGES}

        def process_group(batch_ids: list[str]) -> None:
            def submit_stage(name: str) -> Future[str]:
                settings = msgspec.json.encode(context.settings)
                return pools[name].submit(_invoke_stage, name, batch_ids, path, settings)

            submit_stage("prepare").result()
            for future in [submit_stage("generate_a"), submit_stage("generate_b")]:
                future.result()
            for name in ("agree", "back_translate", "judge"):
                submit_stage(name).result()
            while submit_stage("commit").result() == "judge_again":
                submit_stage("judge").result()

        group_pool = exit_stack.enter_context(ThreadPoolExecutor(concurrency.group_count))
        while not (plan := stages.run_plan_stage(context, run_id, wave, capacity=concurrency.wave_size)).report:
            list(group_pool.map(process_group, concurrency.split_batches(plan.batches)))
            wave = plan.wave
    return plan.report
