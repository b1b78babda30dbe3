"""The current request's reviewer and permissions.

A guard authenticates the reviewer; every write is authorized here.
"""

from flask import abort, g

from termgate.languages.language_tags import get_display_name
from termgate.review.invitations import Reviewer


def set_current_reviewer(current_reviewer: Reviewer) -> None:
    g.reviewer = current_reviewer


def get_current_reviewer() -> Reviewer:
    current_reviewer: Reviewer = g.reviewer
    return current_reviewer


def require_language_permission(language: str) -> None:
    if not (current_reviewer := get_current_reviewer()).can_edit(language):
        abort(403, f"Your invitation is for {', '.join(map(get_display_name, current_reviewer.languages or ()))} only.")


def require_concept_permission() -> None:
    if not get_current_reviewer().edits_concepts:
        abort(403, "Your invitation is for translations. It does not let you add, edit, merge or delete terms.")
