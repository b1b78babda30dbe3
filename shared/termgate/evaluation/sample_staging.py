"""Prepares sampled concepts for the temporary termbase, with open slots and the reference translations removed."""

from collections.abc import Mapping, Sequence

import msgspec

from termgate.evaluation.reference_data import ReferenceDataset, ReferenceEntry
from termgate.languages.normalization import make_index_key
from termgate.model import Concept, Slot
from termgate.pipeline.stages import case_builder


def stage_sample(
    reference: ReferenceDataset, samples: Mapping[str, Sequence[ReferenceEntry]], origin: str | None
) -> list[Concept]:
    """Return the sampled concepts and those that affect their prompts: homographs and related concepts with approved
    translations.
    """
    sampled = {entry.concept.id: entry.concept for sample in samples.values() for entry in sample}
    concepts = sampled | reference.termbase.get_concepts(sampled)
    planned_cases = case_builder.build_cases(
        reference.termbase, ((concept, reference.languages) for concept in concepts.values())
    )
    terms = {term for case in planned_cases for term in (case.subject.term, *case.related)}
    concepts |= {other.id: other for others in reference.termbase.find_candidates(terms).values() for other in others}
    slots: dict[str, dict[str, Slot]] = {key: {} for key in concepts}
    for language, sample in samples.items():
        sampled_ids = {entry.concept.id for entry in sample}
        reference_filter = _ReferenceFilter(reference, language, origin)
        for key, concept in concepts.items():
            slots[key][language] = reference_filter.filter_slot(
                concept.slots.get(language) or Slot(), key in sampled_ids
            )
    return [msgspec.structs.replace(c, slots=slots[key], leases={}, log="") for key, c in concepts.items()]


class _ReferenceFilter:
    """Matches reference translations by text as well as origin, because the file may have been imported under any
    origin.
    """

    def __init__(self, reference: ReferenceDataset, language: str, origin: str | None) -> None:
        self.language, self.origins = language, {origin, *reference.termbase.glossary.retired}
        self.texts = [form.text for entry in reference.entries for form in entry.forms.get(language, ())]
        self.keys: set[str] | None = None

    def _is_reference_text(self, text: str) -> bool:
        if self.keys is None:
            self.keys = {make_index_key(other, self.language) for other in self.texts}
        return make_index_key(text, self.language) in self.keys

    def filter_slot(self, slot: Slot, is_sampled: bool) -> Slot:
        """Remove reference translations from `slot`, including forbidden and rejected ones, because
        prompts list those.
        """
        forms = [
            form
            for form in slot.forms
            if (form.status == "forbidden" or not is_sampled)
            and form.origin not in self.origins
            and not self._is_reference_text(form.text)
        ]
        rejected = [text for text in slot.rejected if not self._is_reference_text(text)]
        return Slot("open" if is_sampled else "closed", forms, rejected=rejected)
