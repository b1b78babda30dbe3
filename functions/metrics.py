"""The metrics that functions write to their logs, and that the dashboard and the alarms read."""

from collections.abc import Mapping

from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from functions.environment import STACK, get_required_variable

NAMESPACE = "termgate"
DIMENSION = "stack"

NIGHTLY_TRIGGERS = "Nights"
ATTEMPTS = "Attempts"
FIRST_ATTEMPTS = "FirstAttempts"
AGREED = "Agreed"
"""Counts first attempts only: retries have an inherently lower agreement rate."""
ACCEPTED = "Accepted"
REVIEW = "SentToReview"
SPEND = "Spend"
BACKLOG = "Backlog"
DISCOVERY_FAILED = "DiscoveryFailed"


def build_drop_metric_name(reason: str) -> str:
    return f"Dropped.{reason}"


def publish_metrics(values: Mapping[str, float]) -> None:
    metrics = EphemeralMetrics(namespace=NAMESPACE)
    metrics.add_dimension(DIMENSION, get_required_variable(STACK))
    for name, value in values.items():
        metrics.add_metric(name, MetricUnit.NoUnit, value)
    metrics.flush_metrics()
