"""Validation of the terms and translations that a user enters."""

from termgate.errors import InputError
from termgate.languages.normalization import clean_text
from termgate.model import MAX_TERM_LENGTH


def validate_form_text(text: str, description: str = "form") -> str:
    """Return `text` normalized for storage. Raise InputError if it is empty or too long."""
    if len(text) > 4 * MAX_TERM_LENGTH or len(text := clean_text(text)) > MAX_TERM_LENGTH:
        raise InputError(f"A {description} can have at most {MAX_TERM_LENGTH} characters.")
    if not text:
        raise InputError(f"The {description} is empty.")
    return text
