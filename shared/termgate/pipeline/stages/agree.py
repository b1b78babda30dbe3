"""Combine generator responses and existing translations into candidates, and apply the rule-based checks."""

from termgate.gate.candidates import build_candidates, build_published_candidates
from termgate.model import MAX_TERM_LENGTH, GateEvidence, GeneratorResponse, ModelIdentifiers, Role
from termgate.pipeline.stages.batch_state import BatchState
from termgate.pipeline.stages.context import GENERATOR_ROLES, PipelineContext
from termgate.pipeline.stages.embedding_distances import compute_distances
from termgate.pipeline.stages.generate import GeneratorOutput
from termgate.pipeline.stages.stage_execution import BatchContext, StageStatus, execute_stage
from termgate.settings import PUBLISHED_THRESHOLDS


def run_agree_stage(context: PipelineContext, batch_id: str) -> StageStatus:
    def build_evidence(batch_context: BatchContext) -> None:
        state = batch_context.read_output("planned", BatchState)
        a, b = (batch_context.read_output(role, GeneratorOutput) for role in GENERATOR_ROLES)
        requested_model_a, requested_model_b = (context.providers.get_model_name(role) for role in GENERATOR_ROLES)
        for index, case in enumerate(state.cases):
            if index not in a.answers or index not in b.answers:
                continue
            result_a, result_b = a.answers[index], b.answers[index]
            models: dict[Role, ModelIdentifiers] = {
                "generator_a": ModelIdentifiers(requested_model_a, result_a.model),
                "generator_b": ModelIdentifiers(requested_model_b, result_b.model),
            }
            answer_a, answer_b = _truncate_answer(result_a.answer), _truncate_answer(result_b.answer)
            if state.policy == "strict":
                forms = build_candidates(answer_a, answer_b, case.brief, case.rechecked)
            else:
                forms = build_published_candidates(answer_a, answer_b, case.brief)
            case.evidence = GateEvidence(answer_a, answer_b, forms, policy=state.policy, prompt=a.prompt, models=models)
        if state.policy == "published":
            _measure_candidate_distances(batch_context, state)
        batch_context.write_output("agreed", state)

    return execute_stage(context, batch_id, "agreed", build_evidence)


def _measure_candidate_distances(batch_context: BatchContext, state: BatchState) -> None:
    """Set the distance between differing candidates, for `published` only. `strict` needs no embedding request in this
    stage.
    """
    embedder, disagreements = batch_context.context.providers.get_model_name("embedder"), []
    for case in state.cases:
        if case.generates and (evidence := case.evidence):
            evidence.thresholds = (
                batch_context.context.settings.get_thresholds(embedder, case.language) or PUBLISHED_THRESHOLDS
            )
            evidence.models["embedder"] = ModelIdentifiers(embedder, embedder)
            disagreements += [evidence] if len(evidence.candidates) == 2 else []
    pairs = [(evidence.candidates[0].text, evidence.candidates[1].text) for evidence in disagreements]
    for evidence, distance in zip(
        disagreements, compute_distances(batch_context.context, batch_context.dispatcher, pairs)[0], strict=True
    ):
        evidence.gap = distance


def _truncate_answer(answer: GeneratorResponse | None) -> GeneratorResponse:
    """Truncate `answer`, since evidence is stored with its concept. A truncated text still exceeds MAX_TERM_LENGTH."""
    if answer is None:
        return GeneratorResponse()
    return GeneratorResponse(answer.text.strip()[: 4 * MAX_TERM_LENGTH], answer.noise, answer.unclear)
