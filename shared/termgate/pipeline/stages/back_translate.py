"""Back-translate each candidate and identify the concept that its back-translation matches."""

from termgate.gate import checks
from termgate.languages.normalization import clean_text, is_same_term
from termgate.model import MAX_TERM_LENGTH, GateEvidence, ModelIdentifiers, TranslationCandidate
from termgate.pipeline import related_concepts
from termgate.pipeline.stages import source_vectors
from termgate.pipeline.stages.batch_state import BatchState, SlotCase
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.embedding_distances import compute_distances
from termgate.pipeline.stages.stage_execution import BatchContext, StageStatus, execute_stage
from termgate.providers.base import Vector
from termgate.providers.dispatch import text_caches

MAX_CONFLICT_DISTANCE, MIN_CONFLICT_MARGIN = 0.25, 0.05
"""A nearest concept always exists. A conflicting concept must be within the maximum distance, and nearer than the
candidate's own concept by the margin.
"""

CaseCandidatePairs = list[tuple[SlotCase, TranslationCandidate]]


def run_back_translate_stage(context: PipelineContext, batch_id: str) -> StageStatus:
    def check_back_translations(batch_context: BatchContext) -> None:
        state = batch_context.read_output("agreed", BatchState)
        translated_pairs = _back_translate_candidates(
            batch_context, [(case, form) for case in state.cases for form in case.get_incomplete_candidates("back")]
        )
        mismatches = []
        for case, form in translated_pairs:
            constraints, back = case.brief, form.back or ""
            if back in constraints.names:
                form.distance = 0.0
            elif state.policy == "strict" and checks.has_number_mismatch(back, constraints):
                form.flaw = checks.NUMBER_MISMATCH_DEFECT
            elif (state.policy != "published" and constraints.is_source_term(back)) or any(
                is_same_term(name, back, constraints.source) for name in constraints.names
            ):
                form.distance = 0.0
            else:
                mismatches.append((case, form))
        vectors = _measure_distances(
            batch_context, mismatches, _find_unsupported_cases(mismatches) if state.policy == "strict" else []
        )
        if state.policy != "published":
            _assign_conflicting_concepts(context, state, translated_pairs, vectors)
        batch_context.write_output("checked", state)

    return execute_stage(context, batch_id, "checked", check_back_translations)


def _back_translate_candidates(batch_context: BatchContext, forms: CaseCandidatePairs) -> CaseCandidatePairs:
    if not forms:
        return []
    service = batch_context.context.back_translator
    text_language_pairs = [(form.text, case.language) for case, form in forms]
    translations_by_pair = text_caches.fetch_back_translations(
        batch_context.context.termbase, batch_context.dispatcher, service, text_language_pairs
    )
    for (case, form), pair in zip(forms, text_language_pairs, strict=True):
        if case.evidence and (back := translations_by_pair.get(pair)):
            case.evidence.models["back_translator"] = ModelIdentifiers(service.model, back.model)
            form.back = clean_text(back.text)[: 2 * MAX_TERM_LENGTH]
            if not form.back and form.by:
                form.flaw = "it could not be translated back"
    return [(case, form) for case, form in forms if form.back]


def _find_unsupported_cases(mismatches: CaseCandidatePairs) -> list[SlotCase]:
    """Return the cases in which the generators disagree and neither candidate back-translates to the source term."""
    mismatch_ids = {id(form) for _, form in mismatches}
    return [
        case
        for case, form in mismatches
        if form.by == "a"
        and case.evidence
        and [id(c) in mismatch_ids for c in case.evidence.candidates] == [True, True]
    ]


def _measure_distances(
    batch_context: BatchContext, mismatches: CaseCandidatePairs, unsupported: list[SlotCase]
) -> dict[str, Vector]:
    """In one dispatch, measure each mismatch's distance from its source term and the distance between `unsupported`
    candidates.
    """
    context, embedder = batch_context.context, batch_context.context.providers.get_model_name("embedder")
    disagreements: list[GateEvidence] = []
    for case in unsupported if embedder else ():
        if case.evidence and (thresholds := context.settings.get_thresholds(embedder, case.language)):
            case.evidence.thresholds = thresholds
            disagreements.append(case.evidence)
    pairs = [(case.subject.term, form.back or "") for case, form in mismatches]
    pairs += [(evidence.candidates[0].text, evidence.candidates[1].text) for evidence in disagreements]
    pair_distances, vectors = compute_distances(context, batch_context.dispatcher, pairs)
    for (case, form), distance in zip(mismatches, pair_distances, strict=False):
        form.distance = distance
        if case.evidence and distance is not None:
            case.evidence.models["embedder"] = ModelIdentifiers(embedder, embedder)
    for evidence, gap in zip(disagreements, pair_distances[len(mismatches) :], strict=True):
        evidence.gap = gap
    return vectors


def _assign_conflicting_concepts(
    context: PipelineContext, state: BatchState, forms: CaseCandidatePairs, vectors: dict[str, Vector]
) -> None:
    """Set each candidate's `rival` by text match, which also finds homographs, or else by distance. Noise concepts are
    excluded.
    """
    termbase = context.termbase
    noise_ids = {c.subject.id for c in state.cases if c.evidence and c.evidence.a.noise and c.evidence.b.noise}
    lookup_results = termbase.find_candidates(
        {text for case, form in forms for text in (form.back or "", case.subject.term)}
    )
    conflicts: list[tuple[TranslationCandidate, str]] = []
    unmatched_pairs = []
    for case, form in forms:
        text = case.subject.term if form.distance == 0 else form.back or ""
        matching_ids = [
            other.id
            for other in lookup_results.get(text, ())
            if other.id != case.subject.id and any(is_same_term(n, text, case.brief.source) for n in other.names)
        ]
        if matching_ids:
            conflicts.append((form, matching_ids[0]))
        elif (form.distance or 0) > MIN_CONFLICT_MARGIN and form.back in vectors:
            unmatched_pairs.append((case, form))
    if unmatched_pairs and state.sources and context.embedder:
        back_translation_list = list({form.back or "": None for _, form in unmatched_pairs})
        vector_index = source_vectors.load_vector_index(termbase, context.embedder, state.sources)
        nearest = dict(
            zip(
                back_translation_list,
                vector_index.find_nearest_concepts([vectors[back] for back in back_translation_list]),
                strict=True,
            )
        )
        conflicts += [
            (form, hit[0])
            for case, form in unmatched_pairs
            if (hit := nearest[form.back or ""]) and hit[0] != case.subject.id
            if hit[1] <= min(MAX_CONFLICT_DISTANCE, (form.distance or 0) - MIN_CONFLICT_MARGIN)
        ]
    concepts = termbase.get_concepts(key for _, key in conflicts if key not in noise_ids).values()
    descriptions = related_concepts.describe_concepts(
        termbase, (concept for concept in concepts if not related_concepts.is_noise_concept(concept))
    )
    for form, key in conflicts:
        form.rival = descriptions.get(key)
