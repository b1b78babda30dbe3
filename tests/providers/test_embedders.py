import numpy as np
import pytest

from termgate.providers.base import FatalError, TransientError
from termgate.providers.openai import _EmbeddingItem, _OpenAIEmbeddingResponse
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelSettings
from tests.fakes import EMBEDDER

VECTORS = {"a": [3, 4, 0], "b": [0, 0, 2], "flat": [0, 0, 0]}


def create_embedder(fake, provider="openai", model=EMBEDDER, **settings):
    fake.behavior.embed = VECTORS.get
    return LiveServiceFactory(
        fake.build_settings(embedder=ModelSettings(provider=provider, model=model, **settings))
    ).create_embedder()


def embed_texts(service, texts):
    return {
        request[n]: np.frombuffer(vector, "<f2").astype(float).round(2).tolist()
        for request in service.partition_questions(texts)
        for n, vector in service.send_request([texts[n] for n in request]).answers.items()
    }


@pytest.mark.parametrize(
    ("provider", "model", "requests"),
    [
        ("openai", EMBEDDER, 1),
        ("bedrock", "cohere.embed-multilingual-v3", 1),
        ("bedrock", "amazon.titan-embed-text-v2:0", 3),
    ],
)
def test_embeddings_are_normalized_and_mapped_to_input_indexes(fake_vendors, provider, model, requests):
    service = create_embedder(fake_vendors, provider, model)
    assert embed_texts(service, ["a", " ", "flat", "b"]) == {0: [0.6, 0.8, 0], 3: [0, 0, 1]}
    assert len(fake_vendors.log) == requests
    assert 0 < service.send_request(["a"]).cost <= service.estimate_max_cost(["a"])
    fake_vendors.inject_fault("throttle")
    with pytest.raises(TransientError):
        service.send_request(["a"])


def test_missing_vector_invalidates_response_only_without_indexes(fake_vendors):
    fake_vendors.inject_fault("missing", times=2)
    assert embed_texts(create_embedder(fake_vendors), ["a", "b"]) == {1: [0, 0, 1]}
    assert embed_texts(create_embedder(fake_vendors, "bedrock", "cohere.embed-multilingual-v3"), ["a", "b"]) == {}


def test_embedder_model_name_includes_dimensions(fake_vendors):
    service = create_embedder(fake_vendors, dimensions=2)
    assert (service.model, embed_texts(service, ["a"])) == (f"{EMBEDDER}@2", {0: [0.6, 0.8]})
    with pytest.raises(FatalError, match="dimensions"):
        create_embedder(fake_vendors, dimensions=5).send_request(["a"])


def test_unindexed_vectors_map_by_order_only_if_count_matches():
    reply = _OpenAIEmbeddingResponse([_EmbeddingItem([1.0]), _EmbeddingItem([2.0])])
    assert (reply.index_embeddings(2), reply.index_embeddings(3)) == ({0: [1.0], 1: [2.0]}, {})
