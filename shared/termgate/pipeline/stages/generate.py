"""Translate a batch with one generator, independently of the other generator's responses."""

from msgspec.structs import replace

from termgate.model import GeneratorResponse, JsonRecord, Role
from termgate.pipeline.stages.batch_state import BatchState
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.stage_execution import BatchContext, StageStatus, execute_stage
from termgate.providers.dispatch.cached_requests import get_or_request_responses
from termgate.providers.dispatch.response_cache import ResponseResult, build_cache_key


class GeneratorOutput(JsonRecord):
    answers: dict[int, ResponseResult[GeneratorResponse]]
    """Keyed by case index."""
    prompt: str


def run_generate_stage(context: PipelineContext, batch_id: str, role: Role) -> StageStatus:
    def request_translations(batch_context: BatchContext) -> None:
        cases = {
            case_index: case
            for case_index, case in enumerate(batch_context.read_output("planned", BatchState).cases)
            if case.generates
        }
        if not cases:
            return batch_context.write_output(role, GeneratorOutput({}, ""))
        service, keyed_questions = context.get_generator(role), []
        for case in cases.values():
            question = case.to_generator_question()
            # Neighbor translations accumulate during a run, so they are excluded from the cache key.
            key_question = replace(question, taken=[]) if question.taken else question
            cache_key = build_cache_key(case.subject.id, question.language, case.turn, role, service, key_question)
            keyed_questions.append((cache_key, question))
        results = get_or_request_responses(
            context.termbase,
            batch_context.dispatcher,
            role,
            service,
            keyed_questions,
            GeneratorResponse,
            batch_api=batch_context.batch.batch_api,
        )
        answers = {case_index: results[index] for index, case_index in enumerate(cases) if index in results}
        return batch_context.write_output(role, GeneratorOutput(answers, service.prompt_version))

    return execute_stage(context, batch_id, role, request_translations)
