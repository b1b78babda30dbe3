"""Calibrates thresholds for the configured embedder from trusted pairs and negative pairs built from
nearest neighbors.
"""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import msgspec

from termgate.errors import InputError, TermgateError
from termgate.evaluation import reference_data, threshold_fitting
from termgate.evaluation.reference_data import ReferenceEntry
from termgate.evaluation.temporary_termbase import DEFAULT_CACHE_PATH, open_temporary_termbase
from termgate.evaluation.threshold_fitting import CalibrationTrial, ThresholdFit
from termgate.evaluation.threshold_writer import write_thresholds
from termgate.languages.normalization import clean_text, is_same_form, is_same_term, make_comparison_key
from termgate.model import Progress, Role
from termgate.pipeline.fill import CostEstimate, create_providers
from termgate.pipeline.stages import PipelineContext
from termgate.pipeline.stages.embedding_distances import build_vector_matrix, compute_distances
from termgate.providers.base import BackTranslationQuery, ModelService, ServiceFactory, Vector
from termgate.providers.dispatch import text_caches
from termgate.providers.dispatch.job_setup import validate_budget
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.providers.recordings.replay import RECORDED_MODEL_PREFIX, ReplayServiceFactory
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import FILE_NAME
from termgate.workspace import Workspace

DEFAULT_ERROR_RATE = 0.02
DEFAULT_SAMPLE_SIZE = 500
NEIGHBOR_POOL_SIZE = 20_000
"""The number of concepts searched for nearest neighbors."""
_NEIGHBOR_COUNT = 20
_ROLES: tuple[Role, Role] = ("embedder", "back_translator")


class CalibrationReport(msgspec.Struct):
    embedder: str
    back_translator: str
    termgate: str
    pairs: str
    """The source of the trusted pairs."""
    error: float
    seed: int
    languages: dict[str, ThresholdFit]
    skipped: dict[str, str]
    """Languages with too few pairs, each with a message."""
    cost: float
    remarks: list[str]
    written: str = ""
    """The settings file that the thresholds were written to, if any."""

    def save(self, path: str | Path = FILE_NAME) -> None:
        """Write the thresholds that meet the error rate to the settings file at `path`, preserving its
        other content.
        """
        if valid_thresholds := {tag: fit.thresholds for tag, fit in self.languages.items() if not fit.unfit}:
            write_thresholds(path, self.embedder, valid_thresholds)
            self.written = str(path)

    def describe_save_status(self, language: str) -> str:
        if rejection_reason := self.languages[language].unfit:
            return f"Not saved. {rejection_reason}"
        return f"Saved in {self.written}" if self.written else "Not saved: only a report was asked for"


class Calibrate:
    """Threshold calibration. Without `file`, the trusted pairs are the glossary's approved translations. `run` writes
    no settings.
    """

    def __init__(
        self,
        workspace: Workspace,
        file: str | Path | None = None,
        *,
        source: str | None = None,
        targets: Sequence[str] = (),
        error: float = DEFAULT_ERROR_RATE,
        sample: int = DEFAULT_SAMPLE_SIZE,
        seed: int = 0,
        budget: float | None = None,
        recording: str | Path | None = None,
        providers: ServiceFactory | None = None,
        answers: str | Path | None = DEFAULT_CACHE_PATH,
        dry_run: bool = False,
    ) -> None:
        if not 0.0001 <= error <= 0.25:
            raise InputError("The error rate must lie between 0.01% and 25%: write it as 2% or as 0.02.")
        if sample < threshold_fitting.compute_min_pair_count(error):
            raise InputError(
                f"An error rate of {error * 100:g}% needs --sample "
                f"{threshold_fitting.compute_min_pair_count(error)} or more."
            )
        self.settings, self.error, self.sample_size, self.seed = workspace.run_settings, error, sample, seed
        self.budget = validate_budget(budget, self.settings)
        if file is None:
            name = "imports and overrides"
            self.reference = reference_data.load_reference_origin(
                workspace, name, lambda f: f.is_approved and not f.stale, source, targets
            )
        else:
            self.reference = reference_data.load_reference_file(
                workspace, file, source, targets, is_included=lambda form: form.is_approved
            )
        self.providers = providers or create_providers(workspace, recording)
        self.answers = None if isinstance(self.providers, ReplayServiceFactory) else answers
        pools = {
            tag: self.reference.sample_entries(tag, max(NEIGHBOR_POOL_SIZE, sample), seed)
            for tag in self.reference.languages
        }
        self.pools = {
            tag: pool for tag, pool in pools.items() if len(pool) >= threshold_fitting.compute_min_pair_count(error)
        }
        self.skip_reasons = {
            tag: self._format_too_few_pairs(len(pool)) for tag, pool in pools.items() if tag not in self.pools
        }
        if not self.pools:
            raise InputError(self._format_too_few_pairs(max(map(len, pools.values()))))
        self._validate_models(keys=not dry_run)

    def _validate_models(self, *, keys: bool) -> None:
        for role in _ROLES:
            if not self.providers.has_role(role):
                if isinstance(self.providers, ReplayServiceFactory):
                    raise InputError(
                        f"{self.providers.directory} has no embeddings.npz, so there is nothing to calibrate."
                    )
                raise InputError(f"Calibration needs [models.{role}] in {FILE_NAME}, or --recording.")
            # The generators are unused, so they need no API keys.
            if isinstance(self.providers, LiveServiceFactory):
                self.providers.validate_model(self.settings.models[role], keys=keys)
        if not isinstance(self.providers, LiveServiceFactory):
            self.providers.validate_configuration(self.reference.termbase.glossary, list(self.pools), keys=keys)

    def _format_too_few_pairs(self, count: int, incomplete_count: int = 0) -> str:
        return (
            f"Too few trusted pairs: {count:,} usable"
            + (
                f" ({incomplete_count:,} more lack a back-translation, a vector or a neighbour)"
                if incomplete_count
                else ""
            )
            + f", and an error rate of {self.error * 100:g}% takes "
            f"{max(count + 1, threshold_fitting.compute_min_pair_count(self.error)):,} "
            "or more in a language. Add pairs, or allow a higher --error."
        )

    def estimate_cost(self) -> CostEstimate:
        def estimate_service_cost[Q, A](service: ModelService[Q, A] | None, questions: Sequence[Q]) -> float:
            return (
                sum(
                    service.estimate_cost([questions[index] for index in batch])
                    for batch in service.partition_questions(questions)
                )
                if service
                else 0
            )

        # Each sampled concept may add a neighbor from outside the sample.
        forms = [
            BackTranslationQuery(x.get_allowed_translations(tag)[0], tag)
            for tag, pool in self.pools.items()
            for x in pool[: 2 * self.sample_size]
        ]
        terms = list({entry.concept.term for pool in self.pools.values() for entry in pool})
        costs = {
            "back_translator": estimate_service_cost(
                self.providers.create_back_translator(self.reference.termbase.glossary), forms
            ),
            "embedder": estimate_service_cost(
                self.providers.create_embedder(), terms + 2 * [question.form for question in forms]
            ),
        }
        slots = {tag: min(len(pool), self.sample_size) for tag, pool in self.pools.items()}
        return CostEstimate(slots, sum(costs.values()), costs, self.budget)

    def run(self, on_progress: Progress | None = None) -> CalibrationReport:
        embedder, back_translator = map(self.providers.get_model_name, _ROLES)
        fits, skipped = {}, dict(self.skip_reasons)
        with open_temporary_termbase(self.reference.termbase.glossary, self.answers) as termbase:
            context = PipelineContext(termbase, self.providers, self.settings)
            dispatcher = RequestDispatcher(context.get_budget("calibrate").open_ledger(self.budget), context.limits)
            for completed_count, (language, pool) in enumerate(self.pools.items(), 1):
                trials = _measure_trials(context, dispatcher, language, pool, self.sample_size)
                if (ledger := dispatcher.budget.read_ledger()).trouble:
                    cache_note = (
                        f" The responses are cached in {self.answers} for the next run." if self.answers else ""
                    )
                    raise TermgateError(f"{ledger.message} No thresholds were chosen.{cache_note}")
                if on_progress:
                    on_progress(completed_count, len(self.pools))
                previous = self.settings.get_thresholds(embedder, language)
                if language_fit := threshold_fitting.fit_thresholds(
                    trials, self.error, self.seed, previous, len(self.pools)
                ):
                    fits[language] = language_fit
                else:
                    skipped[language] = self._format_too_few_pairs(
                        len(trials), min(len(pool), self.sample_size) - len(trials)
                    )
        if not fits:
            raise InputError(skipped[max(self.pools, key=lambda tag: len(self.pools[tag]))])
        remarks = [*self.reference.remarks, *_iter_embedder_warnings(embedder)]
        return CalibrationReport(embedder, back_translator, version("termgate"), self.reference.name, self.error,
                          self.seed,
                          fits, skipped, ledger.total_cost, remarks)  # fmt: skip


def _measure_trials(
    context: PipelineContext, dispatcher: RequestDispatcher, language: str, pool: list[ReferenceEntry], size: int
) -> list[CalibrationTrial]:
    """Build trials for `language`, measuring distances in the same way as the pipeline stages."""
    termbase, source = context.termbase, context.termbase.glossary.source
    assert context.embedder is not None
    vectors = text_caches.fetch_embeddings(
        termbase, dispatcher, context.embedder, (entry.concept.term for entry in pool)
    )
    neighbor_pairs = list(
        _iter_neighbor_pairs([x for x in pool if x.concept.term in vectors], size, vectors, source, language)
    )
    requests = (
        (entry.get_allowed_translations(language)[0], language)
        for neighbor_pair in neighbor_pairs
        for entry in neighbor_pair
    )
    responses = text_caches.fetch_back_translations(termbase, dispatcher, context.back_translator, requests)
    back_texts = {form: text for (form, _), back in responses.items() if (text := clean_text(back.text))}

    def get_round_trip_pair(entry: ReferenceEntry, form: str) -> tuple[str, str]:
        matches_source = any(is_same_term(name, back_texts[form], source) for name in entry.concept.names)
        return entry.concept.term, entry.concept.term if matches_source else back_texts[form]

    text_pairs_by_ids: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for entry, other in neighbor_pairs:
        (correct_text, *synonyms), incorrect_text = (
            entry.get_allowed_translations(language),
            other.get_allowed_translations(language)[0],
        )
        if correct_text in back_texts and incorrect_text in back_texts:
            pairs = [
                get_round_trip_pair(entry, correct_text),
                get_round_trip_pair(entry, incorrect_text),
                (correct_text, incorrect_text),
            ]
            text_pairs_by_ids[entry.concept.id, other.concept.id] = pairs + [
                (correct_text, form) for form in synonyms[:1]
            ]
    all_pairs = [pair for pairs in text_pairs_by_ids.values() for pair in pairs]
    # A run does not cache these vectors, but a calibration is repeated with other rates and seeds.
    text_caches.fetch_embeddings(termbase, dispatcher, context.embedder, (text for pair in all_pairs for text in pair))
    distances_by_pair = dict(zip(all_pairs, compute_distances(context, dispatcher, all_pairs)[0], strict=True))
    trials = []
    for (concept, neighbour), pairs in text_pairs_by_ids.items():
        right_back, wrong_back, wrong_gap, *right_gap = (distances_by_pair[pair] for pair in pairs)
        if right_back is not None and wrong_back is not None and wrong_gap is not None:
            trials.append(CalibrationTrial(concept, neighbour, right_back, wrong_back, wrong_gap, *right_gap))
    return trials


def _iter_neighbor_pairs(
    pool: list[ReferenceEntry], size: int, vectors: dict[str, Vector], source: str, language: str
) -> Iterator[tuple[ReferenceEntry, ReferenceEntry]]:
    """Yield each of the first `size` entries with the nearest entry that shares no term or translation with it."""

    def are_distinct_concepts(entry: ReferenceEntry, other: ReferenceEntry) -> bool:
        names = {make_comparison_key(name, source) for name in entry.concept.names}
        return not any(make_comparison_key(name, source) in names for name in other.concept.names) and not any(
            is_same_form(translation, other_translation, language)
            for translation in entry.get_allowed_translations(language)
            for other_translation in other.get_allowed_translations(language)
        )

    if len(pool) < 2:
        return
    rows, count = build_vector_matrix([vectors[entry.concept.term] for entry in pool]), min(_NEIGHBOR_COUNT, len(pool))
    for start in range(0, min(size, len(pool)), 256):
        for index, negated_similarities in enumerate(-(rows[start : min(start + 256, size)] @ rows.T), start):
            nearest = negated_similarities.argpartition(count - 1)[:count]
            others = (pool[n] for n in nearest[negated_similarities[nearest].argsort()])
            if other := next((other for other in others if are_distinct_concepts(pool[index], other)), None):
                yield pool[index], other


def _iter_embedder_warnings(embedder: str) -> Iterator[str]:
    if embedder.startswith(RECORDED_MODEL_PREFIX):
        yield (
            f"The recording does not name its embedder, so these thresholds are for “{embedder}” and apply to replays "
            'of it only. To use them live, add `models.embedder = "NAME"` to its recording.toml and calibrate again.'
        )
