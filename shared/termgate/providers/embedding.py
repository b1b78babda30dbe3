"""Adapts an embedding client to the `ModelService` protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from termgate.providers import request_execution
from termgate.providers.base import FatalError, ProviderResponse, Vector
from termgate.providers.partitioning import chunk_indexes, estimate_max_tokens, estimate_tokens
from termgate.providers.prices import MILLION
from termgate.settings import ModelPrice

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MAX_BYTES = 250_000
_SPECIAL_TOKENS = 4


@dataclass(frozen=True)
class EmbeddingResult:
    rows: Mapping[int, ArrayLike]
    """Keyed by the index of the input text."""
    model: str = ""
    tokens: int | None = None


class EmbeddingClient(Protocol):
    @property
    def max_texts(self) -> int: ...

    def embed_texts(self, texts: Sequence[str]) -> EmbeddingResult: ...


@dataclass(frozen=True)
class EmbeddingService:
    embeddings: EmbeddingClient
    model: str
    price: ModelPrice
    dimensions: int = 0
    prompt_version: str = ""

    def partition_questions(self, questions: Sequence[str]) -> list[list[int]]:
        return chunk_indexes(
            range(len(questions)), self.embeddings.max_texts, list(map(estimate_max_tokens, questions)), _MAX_BYTES
        )

    def estimate_cost(self, questions: Sequence[str]) -> float:
        return sum(map(estimate_tokens, questions)) * self.price.input / MILLION

    def estimate_max_cost(self, questions: Sequence[str]) -> float:
        return sum(estimate_max_tokens(text) + _SPECIAL_TOKENS for text in questions) * self.price.input / MILLION

    def send_request(self, questions: Sequence[str]) -> ProviderResponse[Vector]:
        return request_execution.execute_request(
            self.model,
            len(questions),
            sum(map(estimate_max_tokens, questions)),
            lambda: self._request_embeddings(questions),
        )

    def _request_embeddings(self, questions: Sequence[str]) -> ProviderResponse[Vector]:
        from termgate.providers.vectors import normalize_vectors

        # One empty text would fail the whole request.
        nonempty_indexes = [index for index, text in enumerate(questions) if text.strip()]
        if not nonempty_indexes:
            return ProviderResponse({}, self.model)
        reply = self.embeddings.embed_texts([questions[index] for index in nonempty_indexes])
        returned_indexes = [index for index in range(len(nonempty_indexes)) if index in reply.rows]
        normalized_vectors = normalize_vectors([reply.rows[index] for index in returned_indexes])
        if self.dimensions and any(len(vector) != 2 * self.dimensions for vector in normalized_vectors.values()):
            raise FatalError(f"{self.model} did not give vectors of {self.dimensions} dimensions: unset `dimensions`.")
        cost = self.estimate_cost(questions) if reply.tokens is None else reply.tokens * self.price.input / MILLION
        return ProviderResponse(
            {nonempty_indexes[returned_indexes[row]]: vector for row, vector in normalized_vectors.items()},
            reply.model or self.model,
            cost,
        )
