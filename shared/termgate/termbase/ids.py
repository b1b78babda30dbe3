"""A concept's id in the store, and in files."""

from termgate.model import Concept

EXTERNAL_ID_NOTE = "id"
"""The name of the note that stores a file's id when it cannot be the concept's id."""


def to_store_key(external_id: str) -> str:
    """Escape `/` in `external_id`. The function is idempotent, so either spelling finds the concept."""
    return external_id.replace("/", "%2F")


def get_public_id(concept: Concept) -> str:
    """Return the id of `concept` as spelled in the imported file."""
    external_id = concept.notes.get(EXTERNAL_ID_NOTE, "")
    return external_id if to_store_key(external_id) == concept.id else concept.id
