"""The CloudWatch dashboard and alarms."""

from typing import cast, get_args

from aws_cdk import Aws, Duration, Stack
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk.aws_cloudwatch import ComparisonOperator, TreatMissingData
from constructs import Construct

from functions import metrics
from infra.workers import WorkersConstruct
from termgate.model import Reason
from termgate.settings.stack import StackSettings

HOUR, DAY = Duration.hours(1), Duration.days(1)
MIN_SAMPLE_SIZE = 100
"""An agreement rate over fewer slots than this is not statistically meaningful."""


class MonitoringConstruct(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        machine: sfn.StateMachine,
        api: apigateway.RestApi,
        workers: WorkersConstruct,
        stack: StackSettings,
    ) -> None:
        super().__init__(scope, name)
        self.topic = self._create_topic(stack.alarm_email)
        self._alarms: list[cloudwatch.Alarm] = []
        failures = machine.metric_failed()
        self._create_alarm("RunFailed", "A run failed, wholly or in part. Its execution gives the cause.", failures, 1)
        # A run succeeds even if these functions fail. Lambda timestamps an error at the invocation's start, up to 15
        # minutes earlier.
        for title, function, impact in (
            ("ReportFailed", workers.report, "A run's metrics or the API's cached views were not saved."),
            ("DiscoveryCrashed", workers.discover, "The nightly search for new terms ended early."),
            ("PublishFailed", workers.publish, "A glossary was not published to its engine."),
        ):
            if function:
                self._create_alarm(
                    title, f"{impact} The function's log gives the cause.", function.metric_errors(period=HOUR), 1
                )
        self._create_alarm(
            "AgreementCollapsed",
            "The generators agree far less than they should. Has a model or the domain description changed?",
            self._create_ratio_metric(
                metrics.AGREED, metrics.FIRST_ATTEMPTS, "Agreement", HOUR, min_denominator=MIN_SAMPLE_SIZE
            ),
            stack.min_agreement,
            trigger_below=True,
        )
        self._create_alarm("ApiFailing", "The read API is answering with server errors.", api.metric_server_error(), 5)
        if stack.nightly != "off":
            alarm = self._create_alarm(
                "NoNightlyRun",
                "No nightly run has started for 26 hours.",
                self._create_metric(metrics.NIGHTLY_TRIGGERS, HOUR),
                1,
                trigger_below=True,
                evaluation_periods=26,
                missing_data_policy=TreatMissingData.BREACHING,
            )
            # The warm-up period prevents the alarm from firing on the day of deployment.
            cast(
                cloudwatch.CfnAlarm, alarm.node.default_child
            ).warm_up_configuration = cloudwatch.CfnAlarm.WarmUpConfigurationProperty(
                warm_up_period_duration_in_minutes=26 * 60
            )
        self._create_dashboard(machine, api)

    def _create_topic(self, email: str) -> sns.Topic:
        topic = sns.Topic(self, "Topic", enforce_ssl=True)
        # A custom policy replaces the topic's default policy, which is what allows alarms to publish.
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Aws.ACCOUNT_ID}},
            )
        )
        if email:
            sns.Subscription(self, "Email", topic=topic, protocol=sns.SubscriptionProtocol.EMAIL, endpoint=email)
        return topic

    def _create_alarm(
        self,
        name: str,
        description: str,
        metric: cloudwatch.IMetric,
        threshold: float,
        *,
        trigger_below: bool = False,
        evaluation_periods: int = 1,
        missing_data_policy: TreatMissingData = TreatMissingData.NOT_BREACHING,
    ) -> cloudwatch.Alarm:
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_description=description,
            metric=metric,
            threshold=threshold,
            comparison_operator=ComparisonOperator.LESS_THAN_THRESHOLD
            if trigger_below
            else ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
            evaluation_periods=evaluation_periods,
            treat_missing_data=missing_data_policy,
        )
        alarm.add_alarm_action(actions.SnsAction(self.topic))
        self._alarms.append(alarm)
        return alarm

    def _create_metric(self, name: str, period: Duration = DAY, statistic: str = "Sum") -> cloudwatch.Metric:
        return cloudwatch.Metric(
            namespace=metrics.NAMESPACE,
            metric_name=name,
            dimensions_map={metrics.DIMENSION: Stack.of(self).stack_name},
            statistic=statistic,
            period=period,
        )

    def _create_ratio_metric(
        self, numerator_metric: str, denominator_metric: str, label: str, period: Duration, min_denominator: int = 1
    ) -> cloudwatch.IMetric:
        numerator_id, denominator_id = numerator_metric.lower(), denominator_metric.lower()
        return cloudwatch.MathExpression(
            expression=f"IF({denominator_id} >= {min_denominator}, {numerator_id} / {denominator_id})",
            using_metrics={
                numerator_id: self._create_metric(numerator_metric, period),
                denominator_id: self._create_metric(denominator_metric, period),
            },
            label=label,
            period=period,
        )

    def _create_dashboard(self, machine: sfn.StateMachine, api: apigateway.RestApi) -> None:
        graphs: dict[str, list[cloudwatch.IMetric]] = {
            "Agreement and acceptance": [
                self._create_ratio_metric(metrics.AGREED, metrics.FIRST_ATTEMPTS, "Agreement", DAY),
                self._create_ratio_metric(metrics.ACCEPTED, metrics.ATTEMPTS, "Acceptance", DAY),
            ],
            "Attempts": [self._create_metric(name) for name in (metrics.ATTEMPTS, metrics.ACCEPTED, metrics.REVIEW)],
            "Drops by reason": [
                self._create_metric(metrics.build_drop_metric_name(reason)) for reason in get_args(Reason)
            ],
            "Spend on models (USD)": [self._create_metric(metrics.SPEND)],
            "Open slots after a run": [self._create_metric(metrics.BACKLOG, statistic="Maximum")],
            "Runs": [
                machine.metric_succeeded(period=DAY),
                machine.metric_failed(period=DAY),
                self._create_metric(metrics.DISCOVERY_FAILED),
            ],
            "API requests": [api.metric_count(period=HOUR), api.metric_server_error(period=HOUR)],
            "API latency (ms)": [api.metric_latency(statistic=p, period=HOUR) for p in ("p50", "p99")],
        }
        dashboard = cloudwatch.Dashboard(self, "Dashboard", default_interval=Duration.days(14))
        dashboard.add_widgets(cloudwatch.AlarmStatusWidget(alarms=self._alarms, width=24, height=2))
        dashboard.add_widgets(*(cloudwatch.GraphWidget(title=title, left=lines) for title, lines in graphs.items()))
