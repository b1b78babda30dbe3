import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.pipeline.concurrency import StackConcurrency, get_batch_concurrency, get_stack_concurrency
from termgate.settings import ModelSettings, RunSettings, Settings
from tests.fakes import FakeVendors


def test_high_default_concurrency_applies_only_to_hosted_models():
    self_hosted = ModelSettings(provider="openai", model="qwen", base_url="http://127.0.0.1:11434/v1")
    local = ModelSettings(provider="local", model="some/model")
    assert (
        get_batch_concurrency(FakeVendors.build_settings())
        == get_batch_concurrency(FakeVendors.build_settings(embedder=local))
        == 32
    )
    assert (
        get_batch_concurrency(FakeVendors.build_settings(judge=self_hosted))
        == get_batch_concurrency(FakeVendors.build_settings(generator_a=local))
        == 3
    )
    assert (
        get_batch_concurrency(Settings(run=RunSettings(concurrency=5), models=FakeVendors.build_settings().models)) == 5
    )


@pytest.mark.parametrize(("quota", "expected"), [(5, (1, 8)), (10, (3, 8)), (1000, (16, 8))])
def test_stack_concurrency_follows_lambda_quota(quota, expected):
    assert get_stack_concurrency(FakeVendors.build_settings(), quota) == expected


def test_configured_concurrency_limits_batches_on_stack():
    settings = FakeVendors.build_settings()
    settings.run.concurrency = 5
    assert get_stack_concurrency(settings, 1000) == (5, 1)


@given(st.integers(0, 256), st.integers(1, 16), st.integers(1, 8))
def test_groups_partition_batches(batch_count, group_count, group_size):
    batch_ids = [str(index) for index in range(batch_count)]
    groups = StackConcurrency(group_count, group_size).split_batches(batch_ids)
    assert sorted(batch_id for group in groups for batch_id in group) == sorted(batch_ids)
    assert all(1 <= len(group) <= group_size for group in groups)
