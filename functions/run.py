"""Run-level handlers: start, plan and report."""

from functools import cache
from typing import get_args

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.exceptions import BotoCoreError, ClientError

from functions import metrics
from functions.environment import get_store, logger
from functions.worker import Event, create_context, load_worker_settings, log_invocation
from termgate.aws import lambda_quota, nightly_lock, saved_views
from termgate.model import Reason
from termgate.pipeline import execution_input, stages
from termgate.pipeline.concurrency import NEW_ACCOUNT_QUOTA, get_stack_concurrency
from termgate.pipeline.run_records import RunReport
from termgate.pipeline.stages.start import validate_run_request
from termgate.termbase import GlossaryRegistry

MAX_STEPS_PER_EXECUTION = 400
"""The limit on plans in one execution. A plan that uses all its retries adds about 60 of the 25,000 allowed history
events.
"""


@cache
def get_lambda_quota() -> int:
    try:
        return lambda_quota.fetch_lambda_quota()
    except BotoCoreError, ClientError:  # An organization's policy may deny the call.
        logger.warning("Cannot read the Lambda quota; assuming that of a new account", exc_info=True)
        return NEW_ACCOUNT_QUOTA


@log_invocation
def start(event: Event, invocation: LambdaContext) -> Event:
    execution = event["execution"]
    run_input = execution_input.decode_execution_input(get_store(), event["input"], execution.rpartition(":")[2])
    if isinstance(run_input, execution_input.ResumePosition):
        return {"action": "plan", **msgspec.structs.asdict(run_input)}
    draft, request = (
        execution_input.draft_termbase(get_store(), load_worker_settings(), run_input),
        run_input.to_run_request(),
    )
    validate_run_request(create_context(draft, invocation), request)
    termbase = GlossaryRegistry(get_store()).save_draft(draft)
    run, name = stages.start_run(create_context(termbase, invocation), request, execution), termbase.glossary.name
    action = "discover" if run_input.nightly else "plan"
    return {"action": action if run.owner == execution else "duplicate", "glossary": name, "run": run.id, "wave": 0}


@log_invocation
def plan(event: Event, invocation: LambdaContext) -> Event:
    glossary, run = event["glossary"], event["run"]
    context = create_context(glossary, invocation)
    is_nightly = run.startswith(execution_input.NIGHTLY_RUN_PREFIX)
    has_lock = not is_nightly or nightly_lock.acquire_lock(get_store(), run)
    concurrency = get_stack_concurrency(load_worker_settings(), get_lambda_quota())
    wave_size = concurrency.wave_size if has_lock else 0
    plan_result = stages.run_plan_stage(
        context, run, event["wave"], capacity=wave_size, execution_limit=MAX_STEPS_PER_EXECUTION
    )
    if not has_lock:
        plan_result.seconds = max(plan_result.seconds, nightly_lock.LOCK_RETRY_SECONDS)
    elif is_nightly and plan_result.action != "continue":
        nightly_lock.release_lock(get_store(), run)
    result: Event = {"glossary": glossary, **msgspec.structs.asdict(plan_result)}
    groups = concurrency.split_batches(result.pop("batches"))
    result |= {"groups": groups, "group_count": min(len(groups), concurrency.group_count)}
    if plan_result.action == "hand_over":
        result["next"] = execution_input.build_execution_name(run, glossary, run, str(plan_result.wave))
    return result


@log_invocation
def report(event: Event, _: LambdaContext) -> Event:
    result = msgspec.convert(event["report"], RunReport)
    total = result.total
    metrics.publish_metrics(
        {
            metrics.ATTEMPTS: total.slot_count - total.unanswered,
            metrics.FIRST_ATTEMPTS: total.first,
            metrics.AGREED: total.first_agreed,
            metrics.ACCEPTED: total.accepted,
            metrics.REVIEW: total.waiting,
            metrics.SPEND: result.cost,
            **{metrics.build_drop_metric_name(reason): total.dropped.get(reason, 0) for reason in get_args(Reason)},
        }
    )
    from termgate.review.overview import create_review_view

    extra_views = [create_review_view] if load_worker_settings().stack.review else []
    metrics.publish_metrics(
        {
            metrics.BACKLOG: saved_views.save_views(
                GlossaryRegistry(get_store()).open_termbase(event["glossary"]), extra_views
            )
        }
    )
    return {}
