"""One glossary in a store: its concepts, their indexes and their history."""

from termgate.termbase.glossary_registry import GlossaryRegistry
from termgate.termbase.termbase import ConceptMutator, Termbase

__all__ = ["ConceptMutator", "GlossaryRegistry", "Termbase"]
