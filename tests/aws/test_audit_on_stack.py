"""An audit by a deployed stack's workers, within their roles' policies."""

from termgate.gate.active_translations import get_active_translations
from tests.aws.test_deployed import shared_deployment, stack  # noqa: F401
from tests.fakes import FakeModelBehavior
from tests.glossary_factory import add_test_concept, create_glossary


def test_stack_audit_requires_no_local_api_key(stack, cli):  # noqa: F811
    termbase = create_glossary(stack.deployment.store, targets=["de"])
    add_test_concept(termbase, "switch", {"de": "Schalter"}, origin="consensus")
    (
        add_test_concept(termbase, "latency", {"de": "geringere Latenz"}),
        add_test_concept(termbase, "scar", {"de": "Narbe"}),
    )
    stack.fake.behavior = FakeModelBehavior(
        judge=lambda _, form: "yes" if form["form"] == "Narbe" else "no another thing"
    )
    result = cli("audit", "--stack", "termgate")
    assert (result.status, "1 passed and 2 failed" in result.out) == (1, True)
    assert {concept.term for concept in termbase if get_active_translations(concept, "de").preferred} == {
        "latency",
        "scar",
    }
    assert not stack.fake.filter_calls(task="generate")
