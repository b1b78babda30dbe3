"""Builds matchers directly from concepts, without a store."""

from termgate.matching import Matcher
from termgate.model import Concept, Slot, TermForm
from termgate.termbase.views import build_language_row


def parse_forms(spec):
    """Parse `"a|b|!c"` into a preferred, an admitted and a forbidden form."""
    return [
        TermForm(
            text.lstrip("!"), "forbidden" if text[0] == "!" else "admitted" if position else "preferred", "imported"
        )
        for position, text in enumerate(spec.split("|") if spec else [])
    ]


def build_matcher(*concepts, source="en", target="de"):
    """Build a matcher. Each of `concepts` is a term, (term, forms) or (term, forms, fields)."""
    rows = {}
    for index, concept_spec in enumerate(concepts):
        term, translation_spec, fields = (
            (concept_spec, "", {}) if isinstance(concept_spec, str) else (*concept_spec, {})[:3]
        )
        concept = Concept(
            f"c{index}",
            parse_forms(term),
            slots={target: Slot(forms=parse_forms(translation_spec))},
            order=index,
            **fields,
        )
        rows[concept.id] = build_language_row(concept, target)
    return Matcher(rows, source, target)
