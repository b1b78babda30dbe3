"""Chat tasks through a vendor's half-price batch API."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from termgate.providers.base import ProviderResponse
from termgate.providers.chat import ChatClient, ChatPrompt, ChatService, ChatTask, Completion, compute_digest
from termgate.settings import ModelPrice

# The job's timestamp comes from the vendor's clock, and the submission record's from the local clock.
_CLOCK_SKEW_SECONDS = 300


class BatchChatClient(ChatClient, Protocol):
    """`submission_id` identifies one submission and is the prefix of each of its custom ids."""

    def submit_batch(self, submission_id: str, prompts: Mapping[str, ChatPrompt]) -> str: ...

    def recover_batch(self, submission_id: str, request_count: int, since: float) -> str | None: ...

    def collect_batch(self, job_id: str, submission_id: str) -> dict[str, Completion] | None:
        """Return None while the job runs, then the successful completions by custom id."""


class BatchChatService[Q, A](ChatService[Q, A]):
    batch_price_factor = 0.5

    def __init__(self, chat: BatchChatClient, task: ChatTask[Q, A], price: ModelPrice) -> None:
        super().__init__(chat, task, price)
        self.batch_client = chat

    def submit_batch(self, tag: str, requests: Sequence[Sequence[Q]]) -> str:
        return self.batch_client.submit_batch(self._compute_submission_id(tag), self._build_prompts(tag, requests))

    def recover_batch(self, tag: str, requests: Sequence[Sequence[Q]], since: float) -> str | None:
        return self.batch_client.recover_batch(
            self._compute_submission_id(tag), len(requests), since - _CLOCK_SKEW_SECONDS
        )

    def collect_batch(
        self, job_id: str, tag: str, requests: Sequence[Sequence[Q]]
    ) -> list[ProviderResponse[A] | None] | None:
        if (completions := self.batch_client.collect_batch(job_id, self._compute_submission_id(tag))) is None:
            return None
        replies = (
            self.parse_completion(questions, completions[custom_id]) if custom_id in completions else None
            for custom_id, questions in zip(self._build_prompts(tag, requests), requests, strict=True)
        )
        return [reply and replace(reply, cost=reply.cost * self.batch_price_factor) for reply in replies]

    def _compute_submission_id(self, tag: str) -> str:
        return compute_digest(tag, self.model)

    def _build_prompts(self, tag: str, requests: Sequence[Sequence[Q]]) -> dict[str, ChatPrompt]:
        # A response identifies items by index, so the custom id includes a hash of the questions that were sent.
        submission_id, prompts = self._compute_submission_id(tag), map(self.build_prompt, requests)
        return {
            f"{submission_id}-{index}-{compute_digest(prompt.data)}": prompt for index, prompt in enumerate(prompts)
        }
