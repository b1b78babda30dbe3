"""Before-images: the values that one write replaced in a concept. They are the only store of previous values."""

from msgspec.structs import replace

from termgate.gate.slot_transitions import has_meaning_changed
from termgate.model import ChangeProposal, Concept, JsonRecord, Slot, TermForm, TranslationUsage

_OPTIONAL_FIELDS = ("category", "notes", "proposals")
_EMPTY_SLOT = Slot()


class SourceSnapshot(JsonRecord):
    terms: list[TermForm]
    definition: str = ""
    do_not_translate: bool = False
    case_sensitive: bool = False


class BeforeImage(JsonRecord):
    """A field that is None, or a language that is absent, was not changed."""

    when: float
    who: str = ""
    created: bool = False
    """Whether the concept was absent or deleted before the write."""
    source: SourceSnapshot | None = None
    slots: dict[str, Slot] = {}
    """Without usage, and without evidence unless the image is complete."""
    category: str | None = None
    notes: dict[str, str] | None = None
    proposals: list[ChangeProposal] | None = None
    uses: int | None = None
    usage: dict[str, list[TranslationUsage]] = {}
    deleted: bool = False
    """Whether the write deleted the concept. The tombstone keeps its values."""
    reworded: float = 0


def build_before_image(
    before: Concept | None, after: Concept, timestamp: float, actor: str, *, complete: bool
) -> BeforeImage | None:
    """Return the values that a write replaces, or None if there are none.

    Slot states, evidence and usage count only if `complete` is set or the meaning changes, so a run logs little.
    """
    if before is None:
        return BeforeImage(timestamp, actor, created=True)
    image = BeforeImage(timestamp, actor, before.deleted and not after.deleted)
    image.deleted, complete = after.deleted and not before.deleted, complete or has_meaning_changed(before, after)
    if (source := _snapshot_source(before)) != _snapshot_source(after):
        image.source = source
    for name in (*_OPTIONAL_FIELDS, "uses") if complete else _OPTIONAL_FIELDS:
        if getattr(before, name) != getattr(after, name):
            setattr(image, name, getattr(before, name))
    for language in before.slots | after.slots if before.slots != after.slots else ():
        old, new = before.slots.get(language, _EMPTY_SLOT), after.slots.get(language, _EMPTY_SLOT)
        if complete and old.usage != new.usage:
            image.usage[language] = old.usage
        if complete and replace(old, usage=new.usage, version=new.version) != new:
            image.slots[language] = replace(old, usage=[])
        elif old.forms != new.forms or old.rejected != new.rejected:
            image.slots[language] = replace(old, usage=[], evidence=None)
    return None if image == BeforeImage(timestamp, actor) else replace(image, reworded=before.reworded)


def apply_before_image(concept: Concept, image: BeforeImage) -> Concept:
    """Return `concept` as it was before the write. The result shares unchanged values with `concept`."""
    before = replace(concept, deleted=image.created, reworded=image.reworded)
    for name in SourceSnapshot.__struct_fields__ if image.source else ():
        setattr(before, name, getattr(image.source, name))
    for name in (*_OPTIONAL_FIELDS, "uses"):
        if (value := getattr(image, name)) is not None:
            setattr(before, name, value)
    before.slots = dict(concept.slots)
    for language in image.slots | image.usage:
        slot = concept.slots.get(language, _EMPTY_SLOT)
        before.slots[language] = replace(image.slots.get(language, slot), usage=image.usage.get(language, slot.usage))
    return before


def _snapshot_source(concept: Concept) -> SourceSnapshot:
    return SourceSnapshot(concept.terms, concept.definition, concept.do_not_translate, concept.case_sensitive)
