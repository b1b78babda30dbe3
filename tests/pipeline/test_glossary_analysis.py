import pytest

from termgate.editing import apply_term_correction
from termgate.pipeline.glossary_analysis import GlossaryAnalysis
from termgate.pipeline.run_records import TermInput
from termgate.termbase.lookup import resolve_concept
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill


@pytest.mark.parametrize("other_term_count", [0, 50])
def test_component_change_outdates_translation_at_any_glossary_size(sqlite_store, other_term_count):
    termbase = create_glossary(sqlite_store, targets=["fr"])
    for term in ("page", *(f"term {number}" for number in range(other_term_count))):
        add_test_concept(termbase, term, {"fr": term})
    run_scripted_fill(termbase, ScriptedProviders(), terms=[TermInput("child page"), TermInput("web site")])
    assert GlossaryAnalysis(termbase).find_outdated_translations(["fr"]) == {}
    apply_term_correction(termbase, "page", "fr", "override", ["feuillet"], actor="ana")
    assert list(GlossaryAnalysis(termbase).find_outdated_translations(["fr"])) == [
        resolve_concept(termbase, "child page").id
    ]
