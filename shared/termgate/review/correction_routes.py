"""Routes for slot corrections and undo. Each response includes the re-rendered HTML of the affected rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

import msgspec
from flask import get_template_attribute, request

from termgate.editing import SlotCorrection, apply_corrections, comments
from termgate.errors import InputError
from termgate.languages.language_tags import get_display_name
from termgate.model import MAX_TERM_LENGTH, Concept
from termgate.review.authorization import get_current_reviewer
from termgate.review.cases import ReviewCase
from termgate.review.drafts import DraftEntry, save_drafts
from termgate.review.inbox_routes import render_candidate_rows
from termgate.review.input_warnings import find_input_warning
from termgate.review.list_routes import PAGE_SIZE
from termgate.review.overview import SnapshotProvider
from termgate.review.request_helpers import (
    MAX_ROWS_PER_REQUEST,
    JsonResponse,
    RecordId,
    build_step_response,
    build_url,
    create_step_recorder,
    get_last_undoable_step,
    parse_request_body,
    quote_texts,
    require_concept,
    require_permissions,
)
from termgate.review.undo import undo_step
from termgate.review.undo_log import get_undoable_step
from termgate.termbase import Termbase

_ACTION_SUMMARIES = {
    "accept": "approved {}",
    "override": "approved {}",
    "admit": "added the variant {}",
    "remove": "removed {}",
    "forbid": "forbade {}",
    "unforbid": "allowed {} again",
    "reject": "rejected {}",
    "lift": "allowed {} again",
    "reopen": "asked for new suggestions",
    "apply": "applied the imported change {}",
    "decline": "ignored the imported change {}",
}


class _CorrectionsRequest(msgspec.Struct):
    corrections: Annotated[list[SlotCorrection], msgspec.Meta(max_length=MAX_ROWS_PER_REQUEST)]
    reason: str = ""
    """The comment for each correction that has none."""
    is_unconfirmed_input: bool = False
    """Whether the first correction holds typed text that the reviewer has not been warned about."""


class _UndoRequest(msgspec.Struct):
    id: RecordId


class CorrectionController:
    def __init__(self, termbase: Termbase, overview: SnapshotProvider) -> None:
        self._termbase, self._overview = termbase, overview

    def get_routes(self) -> dict[str, Callable[[], JsonResponse]]:
        return {
            "POST /correct": self.handle_corrections,
            "POST /bulk-approval": self.handle_bulk_approval,
            "POST /undo": self.handle_undo,
            "POST /drafts": self.handle_save_drafts,
        }

    def handle_corrections(self) -> JsonResponse:
        body = parse_request_body(_CorrectionsRequest)
        if body.is_unconfirmed_input and body.corrections and (response := self._check_input(body.corrections[0])):
            return response
        response, errors, concepts = self._apply_corrections(body)
        return response | {"items": render_slot_rows(errors, concepts)}

    def _check_input(self, correction: SlotCorrection) -> JsonResponse | None:
        """Return a response that asks for confirmation if the typed text is probably a mistake."""
        require_permissions([language := self._termbase.resolve_language(correction.language)])
        concept, snapshot = require_concept(self._termbase, correction.concept), self._overview.get_snapshot()
        for text in correction.forms[:1]:
            if warning := find_input_warning(self._termbase, snapshot, concept, language, text[:MAX_TERM_LENGTH]):
                # No HTML is returned: the row must keep the version that the reviewer has seen.
                item = {"key": f"{language}:{concept.id}", "problem": f"{warning} To use it anyway, save it again."}
                return {"items": [item], "needs_confirmation": True}
        return None

    def handle_bulk_approval(self) -> JsonResponse:
        response, errors, _ = self._apply_corrections(parse_request_body(_CorrectionsRequest))
        conflict_count = sum(map(bool, errors.values()))
        query_parameters = {name: request.args.get(name) for name in ("q", "language", "category")}
        return_url = build_url("/signoff" if request.args.get("state") == "unapproved" else "/", **query_parameters)
        return response | {
            "redirect": return_url,
            "warning": conflict_count and f"Changed meanwhile, and so not approved: {conflict_count:,}.",
        }

    def handle_save_drafts(self) -> JsonResponse:
        return {
            "entries": save_drafts(
                self._termbase, get_current_reviewer().account_id, parse_request_body(dict[str, DraftEntry])
            )
        }

    def _apply_corrections(
        self, body: _CorrectionsRequest
    ) -> tuple[JsonResponse, dict[tuple[str, str], str], dict[str, Concept]]:
        corrections = [msgspec.structs.replace(c, comment=c.comment or body.reason) for c in body.corrections]
        if any(correction.version is None for correction in corrections):
            raise InputError("Each correction must name the version of the slot that it is for.")
        languages = {name and self._termbase.resolve_language(name) for name in {c.language for c in corrections}}
        recorder = create_step_recorder(self._termbase, languages)
        outcomes = apply_corrections(recorder, corrections, actor=get_current_reviewer().name)
        concepts = self._termbase.get_concepts(outcome.concept for outcome in outcomes)
        changed_slots = {(outcome.concept, outcome.language) for outcome in outcomes if outcome.result == "applied"}
        applied_corrections = [
            c for c, o in zip(corrections, outcomes, strict=True) if (o.concept, o.language) in changed_slots
        ]
        response = build_step_response(
            recorder, _summarize_corrections(applied_corrections, concepts) if applied_corrections else ""
        )
        errors = {
            (o.concept, o.language): self._format_conflict_message(concepts[o.concept], o.language)
            if o.result == "conflict" and o.concept in concepts
            else o.message
            for o in outcomes
        }
        return response, errors, concepts

    def _format_conflict_message(self, concept: Concept, language: str) -> str:
        history = [
            decision for decision in self._termbase.list_decisions(concept) if decision.language in ("", language)
        ]
        last_decision = next(
            (decision for decision in reversed(history) if decision.action not in comments.DISCUSSION_ACTIONS), None
        )
        actor_suffix = (
            f" by {last_decision.who}" if last_decision and last_decision.who and not last_decision.evidence else ""
        )
        return (
            f"{quote_texts(concept.term)} was changed meanwhile{actor_suffix}, so your decision was not "
            f"saved. Look at it again."
        )

    def handle_undo(self) -> JsonResponse:
        termbase = self._termbase
        step = get_undoable_step(termbase, get_current_reviewer().account_id, parse_request_body(_UndoRequest).id)
        require_permissions(step.languages)
        undo_result, next_undo_step = (
            undo_step(termbase, step, get_current_reviewer()),
            get_last_undoable_step(termbase),
        )
        response: JsonResponse = {
            "message": f"Undone: {step.summary}.",
            "step": next_undo_step and {"id": next_undo_step.id, "summary": next_undo_step.summary},
        }
        if undo_result.duplicate_terms:
            response["problem"] = (
                f"Not undone: {step.summary}. {quote_texts(undo_result.duplicate_terms[0])} has been added to "
                f"the glossary again since. "
                "Delete or rename that one, and then try again under Your changes."
            )
        if undo_result.skipped_slots:
            location = ", ".join(
                quote_texts(term) + (f" in {get_display_name(t)}" if t else "")
                for term, t in undo_result.skipped_slots[:5]
            )
            overflow_suffix = f" and {len(undo_result.skipped_slots) - 5} more" if undo_result.skipped_slots[5:] else ""
            response["problem"] = (
                f"Not fully undone: {step.summary}. Changed since, and so left alone: {location}{overflow_suffix}."
            )
        if undo_result.suggestions:
            return response | {"items": render_candidate_rows(termbase, dict.fromkeys(undo_result.suggestions, ""))}
        if "" in step.languages or len(undo_result.slots) > PAGE_SIZE:
            return response | {"reload": True}
        return response | {
            "items": render_slot_rows(
                dict.fromkeys(undo_result.slots, ""), termbase.get_concepts(key for key, _ in undo_result.slots)
            )
        }


def render_slot_rows(errors: Mapping[tuple[str, str], str], concepts: Mapping[str, Concept]) -> list[JsonResponse]:
    render = get_template_attribute("slot_row.html", "render_slot_row")
    return [
        {
            "key": f"{language}:{key}",
            "problem": error,
            "html": str(render(ReviewCase(concepts[key], language))) if key in concepts else "",
        }
        for (key, language), error in errors.items()
    ]


def _summarize_corrections(applied: Sequence[SlotCorrection], concepts: Mapping[str, Concept]) -> str:
    slots = {(c.concept, c.language) for c in applied}
    applied = [c for c in applied if c.action != "decline"] or applied
    first = applied[0]
    location = (
        f" in {get_display_name(first.language)}" if first.language and len({tag for _, tag in slots}) == 1 else ""
    )
    if len(slots) == 1 and first.concept in concepts:
        action_summary = " and ".join(_ACTION_SUMMARIES[c.action].format(quote_texts(*c.forms)) for c in applied)
        text = f"{action_summary} for {quote_texts(concepts[first.concept].term)}{location}"
    elif first.action == "reopen":
        text = f"{_ACTION_SUMMARIES['reopen']} for {len(slots):,} translations{location}"
    else:
        text = _ACTION_SUMMARIES[first.action].format(f"{len(slots):,} translations") + location
    return text[0].upper() + text[1:]
