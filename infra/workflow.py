"""The state machine. It contains no business rules and branches on the results of the stages.

The order is start, discover (repeated while it requests another pass), then plan. The plan's action selects the next
state: `continue` runs one child execution per group of batches and plans again; `wait` sleeps and plans again;
`hand_over` starts a new execution; `finish` reports.
"""

from typing import Any

from aws_cdk import Duration, Stack
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from aws_cdk.aws_stepfunctions import Condition, JsonPath
from constructs import Construct

from functions import environment
from infra.nag_suppressions import get_logical_id, suppress_nag_rules
from infra.storage import StorageConstruct, build_allow_statement
from infra.workers import WorkersConstruct
from termgate.errors import InputError


def _build_json_paths(*names: str) -> dict[str, str]:
    return {f"{name}.$": f"$.{name}" for name in names}


class WorkflowConstruct(Construct):
    def __init__(self, scope: Construct, name: str, *, workers: WorkersConstruct) -> None:
        super().__init__(scope, name)
        self._workers = workers
        # A fixed name lets the role's policy reference the state machine, which starts its own continuations.
        self._name = f"{Stack.of(self).stack_name}-fill"
        self.machine = sfn.StateMachine(
            self,
            "Default",
            state_machine_name=self._name,
            definition_body=sfn.DefinitionBody.from_chainable(self._build_run_definition()),
        )
        suppress_nag_rules(
            self.machine,
            {
                "SF1": "Executions keep their history for 90 days, and every function logs its invocations.",
                "SF2": "Log lines carry the run and the batch; tracing each batch would add cost and no more.",
            },
        )
        name_part = f'{{"Fn::Select":[6,{{"Fn::Split":[":",{{"Ref":"{get_logical_id(self.machine)}"}}]}}]}}'
        executions = f"arn:<AWS::Partition>:states:<AWS::Region>:<AWS::AccountId>:execution:{name_part}"
        suppression_reason = "The machine watches and stops its own child executions, whose names are random."
        suppress_nag_rules(
            self, {f"IAM5[Resource::{executions}{suffix}]": suppression_reason for suffix in (":*", "/*:*")}
        )

    def _create_task(
        self, title: str, function: lambda_.Function, *, max_retries: int = 3, **paths: Any
    ) -> tasks.LambdaInvoke:
        task = tasks.LambdaInvoke(
            self,
            title,
            lambda_function=function,
            payload_response_only=True,
            retry_on_service_exceptions=False,
            **paths,
        )
        suppress_nag_rules(
            self, {f"IAM5[Resource::<{get_logical_id(function)}.Arn>:*]": "Any version of this one function."}
        )
        task.add_retry(errors=[InputError.__name__], max_attempts=0)
        for errors, attempts in ((["Lambda.TooManyRequestsException"], 12), (["States.ALL"], max_retries)):
            task.add_retry(
                errors=errors,
                max_attempts=attempts,
                interval=Duration.seconds(5),
                backoff_rate=2,
                max_delay=Duration.minutes(2),
                jitter_strategy=sfn.JitterType.FULL,
            )
        return task

    def _build_run_definition(self) -> sfn.IChainable:
        workers = self._workers
        start_payload = sfn.TaskInput.from_object({"input.$": "$", "execution.$": "$$.Execution.Id"})
        start = self._create_task("Start", workers.start, payload=start_payload)
        plan = self._create_task("Plan", workers.plan)
        start_choice = sfn.Choice(self, "Started?").when(
            _build_action_condition("duplicate"), sfn.Succeed(self, "Started before")
        )
        if workers.discover:
            discover = self._create_task("Discover", workers.discover, max_retries=0)
            start_choice.when(
                _build_action_condition("discover"),
                discover.add_catch(plan, result_path="$.discovery").next(start_choice),
            )
        # Distributed mode gives each group its own history and allows a concurrency above 40.
        batches = sfn.DistributedMap(
            self,
            "Batches",
            items_path="$.groups",
            item_selector={"batches.$": "$$.Map.Item.Value", **_build_json_paths("glossary")},
            max_concurrency_path="$.group_count",
            tolerated_failure_percentage=100,
            result_path=JsonPath.DISCARD,
        ).item_processor(self._build_batch_definition())
        plan_choice = (
            sfn.Choice(self, "Next?")
            .when(_build_action_condition("continue"), batches.next(plan))
            .when(
                _build_action_condition("wait"),
                sfn.Wait(self, "Wait", time=sfn.WaitTime.seconds_path("$.seconds")).next(plan),
            )
            .when(_build_action_condition("hand_over"), self._build_continuation_states())
            .otherwise(self._build_finish_states())
        )
        plan.next(plan_choice)
        return start.next(start_choice.otherwise(plan))

    def _build_batch_definition(self) -> sfn.IChainable:
        """Build the states of a group of batches.

        After a failed stage, the group's other batches continue: the later stages skip a batch that is not ready, and
        the next plan reschedules or releases it.
        """
        workers = self._workers
        end = sfn.Pass(self, "End of batch", result=sfn.Result.from_object({"ended": True}))

        def create_stage_task(title: str, function: lambda_.Function, next_state: sfn.State) -> sfn.TaskStateBase:
            return self._create_task(title, function, result_path="$.step").add_catch(
                next_state, result_path="$.failure"
            )

        def create_choice(title: str, condition: Condition, next_state: sfn.State) -> sfn.Choice:
            return sfn.Choice(self, title).when(condition, next_state).otherwise(end)

        generate = sfn.Parallel(self, "Generate", result_path="$.step")
        for generator_label, function in (("A", workers.generate_a), ("B", workers.generate_b)):
            # Caught within its branch, so that the other generator's billed responses are awaited and stored.
            failed = sfn.Pass(self, f"{generator_label} failed", result=sfn.Result.from_string("failed"))
            generate.branch(self._create_task(f"Generate {generator_label}", function).add_catch(failed))
        commit = create_stage_task("Commit", workers.commit, end)
        judge = create_stage_task("Judge", workers.judge, commit)
        back_translate = create_stage_task("Back-translate", workers.back_translate, judge)
        agree = create_stage_task("Agree", workers.agree, back_translate)
        done = Condition.string_equals("$.step", "done")
        agree.next(create_choice("Agreed?", done, back_translate))
        back_translate.next(create_choice("Translated back?", done, judge))
        judge.next(create_choice("Judged?", done, commit))
        commit.next(create_choice("Judge again?", Condition.string_equals("$.step", "judge_again"), judge))
        is_pending = Condition.or_(*(Condition.string_equals(f"$.step[{branch}]", "pending") for branch in (0, 1)))
        generate.next(create_choice("Generated?", Condition.not_(is_pending), agree))
        return create_stage_task("Prepare", workers.prepare, generate).next(generate)

    def _build_continuation_states(self) -> sfn.IChainable:
        continued = sfn.Succeed(self, "Handed over")
        task = tasks.StepFunctionsStartExecution(
            self,
            "Hand over",
            state_machine=sfn.StateMachine.from_state_machine_name(self, "Successor", self._name),
            name=JsonPath.string_at("$.next"),
            input=sfn.TaskInput.from_object({"resume": _build_json_paths("glossary", "run", "wave")}),
            result_path=JsonPath.DISCARD,
        )
        already_exists_errors = ["StepFunctions.ExecutionAlreadyExistsException"]
        task.add_retry(errors=already_exists_errors, max_attempts=0).add_retry(
            max_attempts=6, interval=Duration.seconds(2)
        )
        return task.add_catch(continued, errors=already_exists_errors, result_path="$.existing").next(continued)

    def _build_finish_states(self) -> sfn.IChainable:
        """Build the final states. Reaching the budget is expected for a nightly run with a backlog, so it raises no
        alarm.
        """
        result = (
            sfn.Choice(self, "Outcome?")
            .when(_build_outcome_condition("complete"), sfn.Succeed(self, "Complete"))
            .when(_build_outcome_condition("budget"), sfn.Succeed(self, "Budget reached"))
            .otherwise(sfn.Fail(self, "Incomplete", error_path="$.report.outcome", cause_path="$.report.message"))
        )
        # Not retried, since its metrics would be counted twice. Failing to save a cache does not fail the run.
        report = self._create_task("Report", self._workers.report, max_retries=0, result_path=JsonPath.DISCARD)
        return report.add_catch(result, result_path="$.upkeep").next(result)

    def add_nightly_schedule(self, time: str, tables: StorageConstruct) -> None:
        arn = self.machine.state_machine_arn
        permissions = [*tables.build_item_read_statements(), build_allow_statement(["states:StartExecution"], [arn])]
        trigger = self._workers.create_worker("Nightly", "nightly.trigger", permissions)
        trigger.add_environment(environment.STATE_MACHINE, arn)
        hour, minute = (str(int(part)) for part in time.split(":"))
        events.Rule(
            self,
            "Nightly",
            schedule=events.Schedule.cron(hour=hour, minute=minute),
            targets=[targets.LambdaFunction(trigger)],
        )


def _build_action_condition(name: str) -> Condition:
    return Condition.string_equals("$.action", name)


def _build_outcome_condition(name: str) -> Condition:
    return Condition.string_equals("$.report.outcome", name)
