"""The schedule's target. It is idempotent: execution names derive from the date and must be unique."""

from contextlib import suppress

import boto3
from aws_lambda_powertools.utilities.typing import LambdaContext

from functions import metrics
from functions.environment import STATE_MACHINE, get_required_variable, get_store
from functions.worker import Event, load_worker_settings, log_invocation
from termgate.pipeline import execution_input


@log_invocation
def trigger(event: Event, _: LambdaContext) -> Event:
    client, run_ids = boto3.client("stepfunctions"), []
    for order in execution_input.iter_nightly_inputs(get_store(), load_worker_settings(), date=event["time"][:10]):
        with suppress(client.exceptions.ExecutionAlreadyExists):
            input_json = execution_input.encode_execution_input(get_store(), order)
            client.start_execution(
                stateMachineArn=get_required_variable(STATE_MACHINE), name=order.id, input=input_json
            )
        run_ids.append(order.id)
    metrics.publish_metrics({metrics.NIGHTLY_TRIGGERS: 1})
    return {"runs": run_ids}
