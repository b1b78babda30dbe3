"""Fixtures and helpers for tests of the synthesized template on moto."""

import json
import re

import pytest

from termgate.termbase import GlossaryRegistry
from tests.aws import iam_policies
from tests.aws.moto_deployment import deploy_to_moto
from tests.fakes import FakeModelBehavior, FakeVendors


@pytest.fixture(scope="module")
def shared_deployment(assembly):
    with FakeVendors().start_server() as fake, deploy_to_moto(assembly, fake) as stack:
        stack.fake = fake
        yield stack


@pytest.fixture
def stack(shared_deployment):
    """An empty deployment. Every AWS call that a handler makes in a test is checked against its role's policy."""
    shared_deployment.fake.behavior, shared_deployment.fake.polls = FakeModelBehavior(), None
    shared_deployment.fake.clear_faults()
    shared_deployment.fake.log.clear()
    shared_deployment.reset_state()
    yield shared_deployment
    assert iam_policies.find_denied_calls(shared_deployment) == []


def open_termbase(stack, name=None):
    return GlossaryRegistry(stack.deployment.store).open_termbase(name)


def get_slot_states(stack, name=None):
    return {concept.term: concept.slots["de"].state for concept in open_termbase(stack, name)}


def parse_published_metrics(text):
    """Handlers print from several threads, so two records may share a line."""
    records = [json.JSONDecoder().raw_decode(text, match.start())[0] for match in re.finditer('{"_aws"', text)]
    return {m["Name"]: r[m["Name"]][0] for r in records for m in r["_aws"]["CloudWatchMetrics"][0]["Metrics"]}
