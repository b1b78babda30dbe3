"""Factories for test glossaries and concepts."""

from msgspec.structs import replace

from termgate.model import TermForm
from termgate.termbase import GlossaryRegistry
from termgate.termbase.index import compute_digest


def create_glossary(store, source="en", targets=("de", "ja"), name=None, **settings):
    catalog = GlossaryRegistry(store)
    return catalog.save_draft(catalog.build_draft(name, source=source, targets=targets, **settings))


def add_test_concept(termbase, term, forms=None, *, origin="imported", synonyms=(), **fields):
    """Store a concept. `forms` maps each language to a string or a list of `TermForm`."""

    def populate_concept(concept):
        concept.terms = [TermForm(term, origin="imported"), *(TermForm(s, "admitted", "imported") for s in synonyms)]
        for name, value in fields.items():
            setattr(concept, name, value)
        for language, translation in (forms or {}).items():
            concept.slots[language].forms = (
                [TermForm(translation, origin=origin)] if isinstance(translation, str) else translation
            )

    key = compute_digest(term, fields.get("definition", ""), size=6)
    return termbase.edit_concepts([key], populate_concept, create=True)[key]


def strip_volatile_fields(slot):
    """Return `slot` without its counters and the usage that `learn` maintains."""
    return replace(slot, version=0, turn=0, usage=[])
