"""Shared request helpers: URL building, body parsing, authorization and undo step recording."""

from collections.abc import Iterable
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from flask import request

from termgate.errors import ConflictError, InputError
from termgate.languages.normalization import clean_text
from termgate.model import Concept
from termgate.review.authorization import get_current_reviewer, require_concept_permission, require_language_permission
from termgate.review.step_recorder import StepRecorder
from termgate.review.undo_log import ReviewStep, list_steps
from termgate.termbase import Termbase

JsonResponse = dict[str, object]
RecordId = Annotated[str, msgspec.Meta(min_length=1, max_length=900)]

MAX_ROWS_PER_REQUEST = 500
"""The maximum number of decisions in one request."""


def build_url(path: str, **values: object) -> str:
    query = urlencode({name: value for name, value in values.items() if value})
    return request.script_root + (f"{path}?{query}" if query else path)


def parse_request_body[T](body_type: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=body_type)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"The request cannot be read: {error}.") from error


def quote_texts(*texts: str) -> str:
    """Quote `texts` with bidi isolates, so that right-to-left text does not reorder the surrounding sentence."""
    quoted_texts = [
        f"“\u2068{text if len(text) <= 60 else text[:59] + '…'}\u2069”" for text in map(clean_text, texts[:3])
    ]
    return " and ".join(quoted_texts + [f"{len(texts) - 3} more"] * (len(texts) > 3))


def has_edit_permission(language: str) -> bool:
    """Return whether the reviewer may edit `language`, or concept-level fields if it is empty."""
    return get_current_reviewer().can_edit(language)


def require_permissions(languages: Iterable[str]) -> None:
    for language in languages:
        if language:
            require_language_permission(language)
        else:
            require_concept_permission()


def require_concept(termbase: Termbase, concept_id: str) -> Concept:
    if (concept := termbase.get_concepts([concept_id]).get(concept_id)) is None:
        raise ConflictError("The term was deleted or merged meanwhile.")
    return concept


def get_last_undoable_step(termbase: Termbase) -> ReviewStep | None:
    steps = list_steps(termbase, get_current_reviewer().account_id)
    return next((step for step in steps if not step.undone and all(map(has_edit_permission, step.languages))), None)


def create_step_recorder(termbase: Termbase, languages: Iterable[str] = ("",)) -> StepRecorder:
    """Require permission for `languages` and return a recorder for the change."""
    require_permissions(required_languages := list(languages))
    return StepRecorder(termbase, get_current_reviewer(), required_languages)


def build_step_response(recorder: StepRecorder, summary: str) -> JsonResponse:
    step = recorder.finalize_step(summary)
    return {"step": {"id": step.id, "summary": step.summary}} if step else {}
