"""Provider interfaces used by the pipeline. The caller handles retries, splitting, budgets and response caching."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from termgate.errors import TermgateError
from termgate.model import GeneratorResponse, Glossary, JsonRecord, JudgeVerdict, NeighborConcept, Role
from termgate.providers.rate_limits import TokenCounts

PROBE_TERM = "Internet"
"""A term that exists in nearly every language, used for health checks."""


class PromptConcept(JsonRecord):
    """The fields of a concept that are sent to models."""

    id: str
    term: str
    definition: str = ""
    synonyms: list[str] = []
    category: str = ""
    word_class: str = ""
    sentences: list[str] = []
    """In the source language."""
    approved: dict[str, str] = {}
    """Approved translations in a few other languages."""


class ExistingTranslation(JsonRecord):
    """A translation that occurs in `strings` of the `total` translated strings that contain the term."""

    text: str
    strings: int
    total: int
    examples: list[tuple[str, str]] = []
    """Source strings with their translations."""


class NeighborTranslation(JsonRecord):
    """The active translation of a neighboring concept."""

    by: NeighborConcept
    form: str


class GenerationQuery(JsonRecord):
    """Generator input: one concept and one target language."""

    subject: PromptConcept
    language: str
    related: dict[str, str] = {}
    """Source terms of related concepts, mapped to their approved translations."""
    avoid: list[str] = []
    """Rejected or forbidden translations."""
    usage: list[ExistingTranslation] = []
    taken: list[NeighborTranslation] = []
    capital: bool = False


class BackTranslationQuery(JsonRecord):
    """Back-translator input. It must never include the source term."""

    form: str
    language: str


class JudgeQuery(JsonRecord):
    subject: PromptConcept
    language: str
    form: str
    back: str = ""
    doubt: str = ""
    rival: NeighborConcept | None = None
    holder: NeighborConcept | None = None
    related: dict[str, str] = {}
    usage: ExistingTranslation | None = None
    taken: list[NeighborTranslation] = []
    capital: bool = False


@dataclass
class ProviderResponse[A]:
    answers: dict[int, A]
    """Keyed by question index. Questions without a valid answer are omitted."""
    model: str
    """The model id reported by the provider."""
    cost: float = 0
    failure: Literal["refused", "cut_off"] | None = None
    unavailable: set[int] = field(default_factory=set)
    """Indexes of questions missing from a recording. They are not retried and do not count as attempts."""
    message: str = ""
    """The vendor's error message."""
    limited_tokens: TokenCounts | None = None
    """What the request consumed of the token limits, if the response reports its usage."""


class ProviderError(TermgateError):
    """A provider failure. The message names the provider and never contains an API key."""


class TransientError(ProviderError):
    """A retryable error: throttling, overload, timeout or connection failure."""

    def __init__(
        self, message: str, *, retry_after: float | None = None, throttled: bool = False, billed: bool = False
    ) -> None:
        super().__init__(message)
        self.retry_after, self.throttled = retry_after, throttled
        self.billed = billed
        """Whether the request may have been processed and billed, as after a read timeout."""


class FatalError(ProviderError):
    """A non-retryable error: authentication, billing, an unknown model or an unsupported language."""


class ModelService[Q, A](Protocol):
    """One model in one role. Thread-safe."""

    @property
    def model(self) -> str:
        """The requested model id. Responses, vectors and thresholds are stored under it."""

    @property
    def prompt_version(self) -> str:
        """A hash of every request input other than the questions. Empty if there is none."""

    def partition_questions(self, questions: Sequence[Q]) -> list[list[int]]:
        """Group the indexes of `questions` into requests within the provider's limits."""

    def estimate_cost(self, questions: Sequence[Q]) -> float:
        """Return the expected cost of one request, in US dollars."""

    def estimate_max_cost(self, questions: Sequence[Q]) -> float:
        """Return the upper bound on the cost of one request, in US dollars."""

    def send_request(self, questions: Sequence[Q]) -> ProviderResponse[A]:
        """Send one request, with no retries. Raises `TransientError` or `FatalError`."""


@runtime_checkable
class BatchService[Q, A](Protocol):
    """A service that also supports its provider's half-price batch API."""

    @property
    def batch_price_factor(self) -> float:
        """The batch price as a fraction of the synchronous price."""

    def submit_batch(self, tag: str, requests: Sequence[Sequence[Q]]) -> str:
        """Start a batch job for `requests`, labeled with `tag`, and return its id."""

    def recover_batch(self, tag: str, requests: Sequence[Sequence[Q]], since: float) -> str | None:
        """Return the id of the job submitted with `tag` after `since`, or None. Used for crash recovery."""

    def collect_batch(
        self, job_id: str, tag: str, requests: Sequence[Sequence[Q]]
    ) -> list[ProviderResponse[A] | None] | None:
        """Return None while the job runs, then one response per request (None if that request expired or failed)."""


Vector = bytes
"""A unit vector as little-endian float16."""

Generator = ModelService[GenerationQuery, GeneratorResponse]
BackTranslator = ModelService[BackTranslationQuery, str]
Judge = ModelService[JudgeQuery, JudgeVerdict]
Embedder = ModelService[str, Vector]


class ServiceFactory(Protocol):
    """The services of a run. Each is built, and its SDK imported, on first use."""

    def has_role(self, role: Role) -> bool: ...

    def get_model_name(self, role: Role) -> str:
        """Return `ModelService.model` for `role` without building the service, or '' if the role has no model."""

    def validate_configuration(
        self, glossary: Glossary, languages: Sequence[str], *, keys: bool = True, generating: bool = True
    ) -> None:
        """Raise `InputError` for a missing model, key, price or language.

        Generators are not required if `generating` is false.
        """

    def create_generator(self, role: Role, glossary: Glossary) -> Generator: ...

    def create_back_translator(self, glossary: Glossary) -> BackTranslator: ...

    def create_judge(self, glossary: Glossary) -> Judge | None: ...

    def create_embedder(self) -> Embedder | None: ...
