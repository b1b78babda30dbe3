"""Request a judge verdict for every candidate for which the policy requires one."""

from msgspec.structs import replace

from termgate.model import JudgeVerdict, ModelIdentifiers
from termgate.pipeline.stages.batch_state import BatchState
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.stage_execution import BatchContext, StageStatus, execute_stage
from termgate.pipeline.stages.translation_claims import assign_provisional_holders, claim_translations
from termgate.providers.dispatch.cached_requests import get_or_request_responses
from termgate.providers.dispatch.response_cache import build_cache_key

NO_VERDICT = JudgeVerdict(False, "the judge would give no verdict on it", unclear=True)
"""The fallback for an audit, which has no attempt count. The translation stays active and is queued for review."""


def run_judge_stage(context: PipelineContext, batch_id: str) -> StageStatus:
    def request_verdicts(batch_context: BatchContext) -> None:
        state = batch_context.read_output("checked", BatchState)
        # The commit stage repeats this; doing it here avoids a second judge request.
        claim_translations(context.termbase, state.cases, [case.evaluate_policy() for case in state.cases])
        unjudged_pairs = [(case, form) for case in state.cases for form in case.get_incomplete_candidates("verdict")]
        if state.policy == "strict" and assign_provisional_holders(context.termbase, unjudged_pairs):
            # A holder changes the ranking.
            unjudged_pairs = [
                (case, form) for case in state.cases for form in case.get_incomplete_candidates("verdict")
            ]
        if unjudged_pairs and (service := context.judge_service):
            keyed_questions = []
            for case, form in unjudged_pairs:
                # A verdict is reused for all three attempts: repeated requests would eventually produce a false
                # acceptance.
                question, entry_key, attempt = (
                    case.to_judge_question(form),
                    f"{case.language} {form.text}",
                    case.turn - case.drops,
                )
                key_question = replace(question, taken=[]) if question.taken else question
                cache_key = build_cache_key(case.subject.id, entry_key, attempt, "judge", service, key_question)
                keyed_questions.append((cache_key, question))
            results = get_or_request_responses(
                context.termbase,
                batch_context.dispatcher,
                "judge",
                service,
                keyed_questions,
                JudgeVerdict,
                batch_api=batch_context.batch.batch_api,
            )
            for index, result in results.items():
                (case, form), verdict = unjudged_pairs[index], result.answer
                assert case.evidence is not None
                case.evidence.models["judge"] = ModelIdentifiers(service.model, result.model)
                if verdict:
                    form.verdict = replace(verdict, reason=verdict.reason[:300]) if verdict.reason else verdict
                elif state.policy == "audit":
                    form.verdict = NO_VERDICT
        batch_context.write_output("judged", state)

    return execute_stage(context, batch_id, "judged", request_verdicts)
