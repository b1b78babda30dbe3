"""The stages of a group of batches. Each takes `glossary` and `batches`."""

from collections.abc import Callable
from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from functions.environment import get_store
from functions.worker import Event, create_context, log_invocation
from termgate.aws import nightly_lock
from termgate.pipeline import stages
from termgate.pipeline.execution_input import NIGHTLY_RUN_PREFIX
from termgate.pipeline.stages.batch_group import run_stage_for_group


def _run_stage(
    stage: Callable[[stages.PipelineContext, str], stages.StageStatus], event: Event, invocation: LambdaContext
) -> stages.StageStatus:
    context = create_context(event["glossary"], invocation)
    return run_stage_for_group(partial(stage, context), event["batches"])


@log_invocation
def prepare(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    run_id = event["batches"][0].partition("/")[0]
    if run_id.startswith(NIGHTLY_RUN_PREFIX):
        nightly_lock.acquire_lock(get_store(), run_id)  # Renew it: a wave can outlast its timeout.
    return _run_stage(stages.run_prepare_stage, event, invocation)


@log_invocation
def generate_a(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    return _run_stage(partial(stages.run_generate_stage, role="generator_a"), event, invocation)


@log_invocation
def generate_b(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    return _run_stage(partial(stages.run_generate_stage, role="generator_b"), event, invocation)


@log_invocation
def agree(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    return _run_stage(stages.run_agree_stage, event, invocation)


@log_invocation
def back_translate(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    return _run_stage(stages.run_back_translate_stage, event, invocation)


@log_invocation
def judge(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    return _run_stage(stages.run_judge_stage, event, invocation)


@log_invocation
def commit(event: Event, invocation: LambdaContext) -> stages.StageStatus:
    return _run_stage(stages.run_commit_stage, event, invocation)
