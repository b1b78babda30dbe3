"""Chat and embedding models on Amazon Bedrock."""

from collections.abc import Sequence
from typing import Any

import msgspec

from termgate.providers import amazon, anthropic, error_mapping
from termgate.providers.chat import CACHE_WRITE_RATE, ChatPrompt, Completion
from termgate.providers.connection import ProviderConnection
from termgate.providers.embedding import EmbeddingResult


class BedrockChatClient:
    """Uses the Converse API, which is common to all vendors' models."""

    def __init__(self, connection: ProviderConnection) -> None:
        self.connection, self.model = connection, connection.settings.model
        self.effort = anthropic.resolve_effort(connection.settings)

    def connect(self) -> None:
        with amazon.open_client(self.connection):
            pass

    def create_completion(self, prompt: ChatPrompt) -> Completion:
        output: dict[str, Any] = {"effort": self.effort} if self.effort else {}
        if self.connection.json_mode == "schema":
            schema = {"name": "reply", "schema": msgspec.json.encode(prompt.schema).decode()}
            output["textFormat"] = {"type": "json_schema", "structure": {"jsonSchema": schema}}
        with amazon.open_client(self.connection) as client:
            reply = client.converse(
                modelId=self.connection.model_id,
                system=[{"text": prompt.instructions}],
                messages=[{"role": "user", "content": [{"text": prompt.data}]}],
                inferenceConfig={"maxTokens": prompt.max_tokens},
                **({"outputConfig": output} if output else {}),
            )
        token_counts, stop_reason = reply["usage"], reply["stopReason"]
        cached_tokens = token_counts.get("cacheWriteInputTokens", 0) * CACHE_WRITE_RATE + token_counts.get(
            "cacheReadInputTokens", 0
        )
        usage = (token_counts["inputTokens"] + cached_tokens, token_counts["outputTokens"])
        blocks = reply.get("output", {}).get("message", {}).get("content", [])
        return anthropic.build_completion(
            stop_reason, "".join(block.get("text", "") for block in blocks), self.model, usage
        )


class _BedrockEmbeddingResponse(msgspec.Struct):
    """Titan returns `embedding`; Cohere returns `embeddings`, which its newer models group by numeric type."""

    embedding: list[float] = []
    embeddings: list[list[float]] | dict[str, list[list[float]]] = []


def is_embedding_model(model: str) -> bool:
    return "cohere.embed" in model or "amazon.titan-embed-text" in model


class BedrockEmbeddingClient:
    def __init__(self, connection: ProviderConnection) -> None:
        self.connection = connection
        self.is_cohere = "cohere." in connection.settings.model
        self.max_texts = min(96, connection.settings.batch_size or 96) if self.is_cohere else 1

    def embed_texts(self, texts: Sequence[str]) -> EmbeddingResult:
        settings = self.connection.settings
        # "clustering" because the comparison is symmetric, not query-to-document. Cohere rejects over 2,048 characters.
        cohere_body = {"texts": [text[:2048] for text in texts], "input_type": "clustering", "truncate": "END"}
        body: dict[str, object] = {**cohere_body} if self.is_cohere else {"inputText": texts[0]}
        if settings.dimensions:
            body["output_dimension" if self.is_cohere else "dimensions"] = settings.dimensions
        with amazon.open_client(self.connection) as client:
            response = client.invoke_model(
                modelId=self.connection.model_id, body=msgspec.json.encode(body), contentType="application/json"
            )
            reply = error_mapping.decode_response(self.connection, response["body"].read(), _BedrockEmbeddingResponse)
        rows = reply.embeddings.get("float", []) if isinstance(reply.embeddings, dict) else reply.embeddings
        rows = rows or [reply.embedding]
        tokens = response["ResponseMetadata"]["HTTPHeaders"].get("x-amzn-bedrock-input-token-count")
        return EmbeddingResult(dict(enumerate(rows)) if len(rows) == len(texts) else {}, tokens=tokens and int(tokens))
