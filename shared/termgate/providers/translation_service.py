"""Adapts a machine translator to the generator and back-translator roles. It receives no definition or domain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from termgate.model import GeneratorResponse
from termgate.providers import request_execution
from termgate.providers.base import BackTranslationQuery, BackTranslator, GenerationQuery, Generator, ProviderResponse
from termgate.providers.partitioning import chunk_indexes, group_indexes
from termgate.providers.prices import MILLION
from termgate.settings import ModelPrice


class MachineTranslator(Protocol):
    @property
    def model(self) -> str: ...

    @property
    def version(self) -> str:
        """A hash of the prompt templates. Empty if the translator has no prompt."""

    @property
    def max_texts(self) -> int: ...

    @property
    def max_bytes(self) -> int: ...

    def supports_language_pair(self, source: str, target: str) -> bool: ...

    def count_billable_characters(self, texts: Sequence[str], source: str, target: str) -> int:
        """Return the number of characters billed for one request."""

    def translate_texts(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        """Send one request. The result is '' for a text that could not be translated."""


@dataclass(frozen=True)
class _MachineTranslationService[Q, A]:
    translator: MachineTranslator
    price: ModelPrice
    prompt_version: str
    get_text: Callable[[Q], str]
    get_language_pair: Callable[[Q], tuple[str, str]]
    build_answer: Callable[[str], A]

    @property
    def model(self) -> str:
        return self.translator.model

    def partition_questions(self, questions: Sequence[Q]) -> list[list[int]]:
        sizes = [len(self.get_text(question).encode()) + 1 for question in questions]
        return [
            request
            for indexes in group_indexes(map(self.get_language_pair, questions))
            for request in chunk_indexes(indexes, self.translator.max_texts, sizes, self.translator.max_bytes)
        ]

    def estimate_cost(self, questions: Sequence[Q]) -> float:
        characters = sum(
            self.translator.count_billable_characters(
                [self.get_text(questions[index]) for index in pair_indexes],
                *self.get_language_pair(questions[pair_indexes[0]]),
            )
            for pair_indexes in group_indexes(map(self.get_language_pair, questions))
        )
        return characters * self.price.characters / MILLION

    def estimate_max_cost(self, questions: Sequence[Q]) -> float:
        return self.estimate_cost(questions)

    def send_request(self, questions: Sequence[Q]) -> ProviderResponse[A]:
        size = sum(len(self.get_text(question).encode()) for question in questions)
        return request_execution.execute_request(
            self.model, len(questions), size, lambda: self._request_translations(questions)
        )

    def _request_translations(self, questions: Sequence[Q]) -> ProviderResponse[A]:
        (direction,) = set(map(self.get_language_pair, questions))
        texts = self.translator.translate_texts([self.get_text(question) for question in questions], *direction)
        cost = self.estimate_cost(questions)
        if len(questions) == 1:
            texts = [" ".join(texts)]
        if len(texts) != len(questions):
            # Results are matched to questions by index only, so one missing line invalidates all of them.
            return ProviderResponse({}, self.model, cost, "cut_off")
        return ProviderResponse(
            {index: self.build_answer(text.strip()) for index, text in enumerate(texts) if text.strip()},
            self.model,
            cost,
        )


def create_back_translator(translator: MachineTranslator, source: str, price: ModelPrice) -> BackTranslator:
    return _MachineTranslationService[BackTranslationQuery, str](
        translator, price, f"into-{source}{translator.version}", lambda q: q.form, lambda q: (q.language, source), str
    )


def create_generator(translator: MachineTranslator, source: str, price: ModelPrice) -> Generator:
    return _MachineTranslationService[GenerationQuery, GeneratorResponse](
        translator,
        price,
        f"from-{source}{translator.version}",
        lambda q: q.subject.term,
        lambda q: (source, q.language),
        GeneratorResponse,
    )
