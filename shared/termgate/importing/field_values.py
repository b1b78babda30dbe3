"""A concept flattened to field keys with values, which is the unit of a merge.

The scalar keys are `term`, `definition`, `category`,
`do_not_translate`, `case_sensitive` and `note NAME`.

`synonym TEXT` is a source term, with the value `allowed` or `forbidden`.

A language tag such as `de` is the preferred form in that language.

`de TEXT` is a form, with the value `allowed`, `forbidden`, `rejected`, or `beneath` if it is stored but inactive.
"""

from collections.abc import Iterable, Iterator

from termgate.gate.active_translations import get_active_translations
from termgate.languages.normalization import clean_text
from termgate.model import CONSENSUS, ChangeProposal, Concept, Slot, TermForm, get_origin_rank
from termgate.termbase.index import compute_digest

FIELDS = ("definition", "category")
FLAGS = ("do_not_translate", "case_sensitive")

_EMPTY_SLOT = Slot()

FieldValues = dict[str, tuple[str, int]]
"""Maps each field key to its value and the rank of its origin."""


def get_concept_field_values(concept: Concept) -> FieldValues:
    values = {name: (getattr(concept, name), 1) for name in FIELDS}
    values |= {name: ("yes" * getattr(concept, name), 1) for name in FLAGS}
    values |= {f"note {name}": (clean_text(text), 1) for name, text in concept.notes.items()}
    values |= {f"synonym {f.text}": ("forbidden" if f.status == "forbidden" else "allowed", 1) for f in concept.terms}
    return values | dict(_iter_note_values("synonym", concept.terms)) | {"term": (concept.term, 1)}


def get_slot_field_values(concept: Concept, language: str) -> FieldValues:
    slot, active_forms = concept.slots.get(language, _EMPTY_SLOT), get_active_translations(concept, language)
    values = {f"{language} {form.text}": ("beneath", get_origin_rank(CONSENSUS)) for form in slot.forms}
    values |= {f"{language} {text}": ("rejected", 0) for text in slot.rejected}
    for role, forms in (("allowed", active_forms.allowed_forms), ("forbidden", active_forms.forbidden)):
        values |= {f"{language} {form.text}": (role, get_origin_rank(form.origin)) for form in forms}
    if active_forms.preferred:
        values[language] = active_forms.preferred.text, get_origin_rank(active_forms.preferred.origin)
    return values | dict(_iter_note_values(language, slot.forms))


def _iter_note_values(language: str, forms: Iterable[TermForm]) -> Iterator[tuple[str, tuple[str, int]]]:
    return (
        (f"{language} {form.text}\n{name}", (clean_text(text), 1))
        for form in forms
        for name, text in form.notes.items()
    )


def get_proposal_key(proposal: ChangeProposal) -> str:
    """Return the field key that records that `proposal` was declined."""
    return f"proposal {compute_digest(proposal.field, proposal.language, proposal.text, size=6)}"
