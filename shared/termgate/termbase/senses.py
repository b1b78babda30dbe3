"""Attributes that distinguish homographs when a file gives no definition or id."""

from collections.abc import Sequence

from termgate.model import Concept
from termgate.termbase.entries import GlossaryEntry

PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb")


def _get_note(entry_or_concept: GlossaryEntry | Concept, name: str) -> str:
    return entry_or_concept.terms[0].notes.get(name) or entry_or_concept.notes.get(name, "")


def get_part_of_speech(entry_or_concept: GlossaryEntry | Concept) -> str:
    """Expand the part-of-speech note (`n.` to `noun`). Return '' if it is absent or not in `PARTS_OF_SPEECH`."""
    prefix = _get_note(entry_or_concept, "partOfSpeech").casefold().rstrip(".")
    return next((name for name in PARTS_OF_SPEECH if name.startswith(prefix)), "") if prefix else ""


def get_sense_attributes(entry_or_concept: GlossaryEntry | Concept) -> dict[str, str]:
    part_of_speech = get_part_of_speech(entry_or_concept) or _get_note(entry_or_concept, "partOfSpeech").casefold()
    return {
        "part of speech": part_of_speech,
        "category": entry_or_concept.category,
        "context": _get_note(entry_or_concept, "context"),
    }


def find_distinguishing_attribute(rows: Sequence[GlossaryEntry]) -> str:
    """Return the attribute that separates `rows` of one term into senses, or ''.

    Every row must have it and its values must differ. Unless they are parts of speech, the translations must differ
    too.
    """
    if len(rows) < 2:
        return ""
    preferred_forms = {
        (tag, f.text.casefold()) for row in rows for tag, (f, *_) in row.forms.items() if f.status == "preferred"
    }
    translations_differ = len(preferred_forms) > len({tag for tag, _ in preferred_forms})
    for name in get_sense_attributes(rows[0]):
        values = {get_sense_attributes(row)[name] for row in rows}
        if all(values) and len(values) > 1 and (translations_differ or values.issubset(PARTS_OF_SPEECH)):
            return name
    return ""
