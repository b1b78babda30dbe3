"""Build each slot's case: the prompt context and any existing evidence."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from termgate.gate import checks, usage_thresholds
from termgate.gate.active_translations import get_active_translations
from termgate.gate.candidates import MAX_EXISTING_TRANSLATIONS, build_candidates, build_existing_candidate
from termgate.gate.slot_transitions import get_auditable_forms
from termgate.gate.translation_constraints import TranslationConstraints, build_constraints
from termgate.languages.excerpts import extract_excerpt
from termgate.languages.normalization import is_same_form
from termgate.model import CONSENSUS, Concept, GateEvidence, GeneratorResponse, Slot
from termgate.pipeline import related_concepts
from termgate.pipeline.run_records import AuditScope, BatchRecord, RunRecord
from termgate.pipeline.stages import source_vectors
from termgate.pipeline.stages.batch_state import BatchState, SlotCase
from termgate.pipeline.stages.context import PipelineContext
from termgate.providers.base import ExistingTranslation, NeighborTranslation, PromptConcept
from termgate.providers.dispatch import text_caches
from termgate.providers.dispatch.request_dispatcher import PausedError
from termgate.termbase import Termbase
from termgate.termbase.usage import UsageExample, UsageExamples, load_examples

MAX_SENTENCES, MAX_APPROVED_TRANSLATIONS, MAX_NEIGHBORS = 2, 3, 3
MAX_NEIGHBOR_DISTANCE = 0.35
"""The maximum cosine distance at which another concept is included in the prompt."""

PendingSlots = tuple[Concept, Sequence[str]]


def build_batch_state(
    context: PipelineContext, run: RunRecord, batch: BatchRecord, slots: Sequence[PendingSlots]
) -> BatchState:
    cases = build_cases(context.termbase, slots, policy=run.report.policy, audit=run.audit)
    generating_ids = {case.subject.id for case in cases if case.generates}
    neighbors = _find_neighbors(context, run, batch, [concept for concept, _ in slots if concept.id in generating_ids])
    descriptions = related_concepts.describe_concepts(
        context.termbase, (other for others in neighbors.values() for other in others)
    )
    for case in cases:
        for other in neighbors.get(case.subject.id, ()):
            if len(case.taken) < MAX_NEIGHBORS and (form := get_active_translations(other, case.language).preferred):
                case.taken.append(NeighborTranslation(descriptions[other.id], form.text))
    return BatchState(cases, "audit" if run.audit else run.report.policy, run.sources or "")


def build_cases(
    termbase: Termbase,
    slots: Iterable[PendingSlots],
    *,
    include_related: bool = True,
    policy: str = "strict",
    audit: AuditScope = "",
) -> list[SlotCase]:
    """Build a case for each concept and language in `slots`. A cost estimate can set `include_related` to false."""
    slots, glossary = list(slots), termbase.glossary
    component_concepts = (
        related_concepts.find_component_concepts(termbase, {concept.id: concept.term for concept, _ in slots})
        if include_related
        else {}
    )
    usage_examples = load_examples(termbase, (concept.id for concept, _ in slots))
    cases = []
    for concept, languages in slots:
        # Audited translations cannot corroborate each other: an error in the source affects all of them.
        subject = _build_subject(concept, record := usage_examples.get(concept.id), None if audit else glossary.retired)
        for language in languages:
            slot = concept.slots.get(language) or Slot()
            constraints = build_constraints(concept, glossary.source, language, glossary.capitals)
            case = SlotCase(subject, constraints, slot.turn, slot.version, not slot.attempts and slot.state == "open")
            case.drops = 0 if audit else slot.attempts
            if components := component_concepts.get(concept.id):
                case.related = related_concepts.get_related_translations(components, language, glossary.retired)
            if constraints.usage or record:
                examples = record.languages.get(language, []) if record else []
                case.house = _build_existing_translations(constraints, examples)
            if audit:
                forms = get_auditable_forms(concept, language, recheck=audit == "all")
                _set_known_evidence(
                    case,
                    GateEvidence(
                        GeneratorResponse(),
                        GeneratorResponse(),
                        [build_existing_candidate(f.text, constraints) for f in forms],
                        policy="audit",
                    ),
                )
            elif slot.forms or slot.evidence or slot.usage:
                _reuse_slot_evidence(case, slot, policy)
            cases.append(case)
    return cases


def _set_known_evidence(case: SlotCase, evidence: GateEvidence) -> None:
    case.evidence, case.generates = evidence, False


def _reuse_slot_evidence(case: SlotCase, slot: Slot, policy: str) -> None:
    """Reuse the evidence that `slot` already has, so that it is not requested again."""
    constraints, stale_forms = case.brief, [form for form in slot.forms if form.stale and form.origin == CONSENSUS]
    if stale_forms and policy == "strict":
        case.rechecked = [
            form.text for form in stale_forms if form.basis != related_concepts.hash_related_translations(case.related)
        ]
    if slot.state == "review" and slot.evidence:
        _set_known_evidence(case, slot.evidence)
        case.reviewed = True
        for form in slot.evidence.candidates:
            form.flaw = checks.BLOCKED_DEFECT if constraints.is_blocked(form.text) else form.flaw
            # The other concept may have released the translation since.
            form.holder = form.holder if form.verdict else None
    elif policy == "strict" and usage_thresholds.is_usage_conclusive(constraints.usage) and not slot.reopened:
        # No generated candidate could be accepted. If a user reopens the slot, candidates are generated as suggestions.
        _set_known_evidence(
            case,
            GateEvidence(
                GeneratorResponse(),
                GeneratorResponse(),
                build_candidates(GeneratorResponse(), GeneratorResponse(), constraints),
                policy=policy,
            ),
        )


def _build_subject(
    concept: Concept, usage_examples: UsageExamples | None, retired_origins: Sequence[str] | None
) -> PromptConcept:
    """Build the prompt subject. If `retired_origins` is None, approved translations are omitted."""
    subject = PromptConcept(concept.id, concept.term, concept.definition, concept.names[1:], concept.category)
    subject.word_class = concept.get_note("partOfSpeech")[:40]
    subject.sentences = related_concepts.get_example_sentences(concept, usage_examples)[:MAX_SENTENCES]
    if retired_origins is not None:
        forms = (
            (tag, related_concepts.get_approved_translation(concept, tag, retired_origins))
            for tag, s in concept.slots.items()
            if s.forms
        )
        subject.approved = dict(islice((pair for pair in forms if pair[1]), MAX_APPROVED_TRANSLATIONS))
    return subject


def _build_existing_translations(
    constraints: TranslationConstraints, examples: Sequence[UsageExample]
) -> list[ExistingTranslation]:
    """Return the existing translations as written. If `learn` found none, return one entry that has only examples."""
    total = usage_thresholds.count_term_strings(constraints.usage)
    translations = [
        ExistingTranslation(
            form.attested_text,
            form.strings,
            total,
            _select_examples(
                [example for example in examples if constraints.apply_capitalization(example.form) == form.text],
                constraints.names[0],
                form.attested_text,
            ),
        )
        for form in constraints.usage[:MAX_EXISTING_TRANSLATIONS]
    ]
    if not translations and (unaligned_examples := [example for example in examples if not example.form]):
        return [ExistingTranslation("", 0, total, _select_examples(unaligned_examples, constraints.names[0], ""))]
    return translations


def _select_examples(examples: Sequence[UsageExample], term: str, translation: str) -> list[tuple[str, str]]:
    """Return the shortest of `examples`, preferring those longer than `translation`."""
    length = related_concepts.MAX_SENTENCE_LENGTH
    ranked_examples = sorted(examples, key=lambda e: (len(e.target) < len(translation) + 4, len(e.target)))
    return [
        (extract_excerpt(example.source, term, length), extract_excerpt(example.target, translation, length))
        for example in ranked_examples[:MAX_SENTENCES]
    ]


def _find_neighbors(
    context: PipelineContext, run: RunRecord, batch: BatchRecord, concepts: list[Concept]
) -> Mapping[str, list[Concept]]:
    """Return each concept's homographs or, if it has none, its nearest concept by embedding distance."""
    termbase = context.termbase
    lookup_results = termbase.find_candidates({concept.term for concept in concepts})
    neighbors = {
        concept.id: [
            other
            for other in lookup_results.get(concept.term, ())
            if other.id != concept.id
            and any(is_same_form(n, concept.term, termbase.glossary.source) for n in other.names)
        ]
        for concept in concepts
    }
    if not (concepts and run.sources and context.embedder):
        return neighbors
    try:
        terms = (concept.term for concept in concepts)
        vectors = text_caches.fetch_embeddings(
            termbase, context.create_dispatcher(run.id, batch.id), context.embedder, terms
        )
    except PausedError:  # Only a term added during the run has no embedding yet.
        return neighbors
    embedded_concepts = [concept for concept in concepts if concept.term in vectors and not neighbors[concept.id]]
    vector_index = source_vectors.load_vector_index(termbase, context.embedder, run.sources)
    hits = vector_index.find_nearest_concepts(
        [vectors[concept.term] for concept in embedded_concepts],
        excluded_ids=[concept.id for concept in embedded_concepts],
    )
    nearest = {
        concept.id: hit[0]
        for concept, hit in zip(embedded_concepts, hits, strict=True)
        if hit and hit[1] <= MAX_NEIGHBOR_DISTANCE
    }
    others = termbase.get_concepts(nearest.values())
    return neighbors | {key: [others[other]] for key, other in nearest.items() if other in others}
