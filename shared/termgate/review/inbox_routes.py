"""Routes for the inbox of term candidates."""

import textwrap
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Annotated, Literal

import msgspec
from flask import get_template_attribute, render_template, request
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from termgate.editing import candidate_acceptance
from termgate.editing.comments import MAX_COMMENT_LENGTH, SlotComment, add_comments
from termgate.editing.concepts import ConceptEdit, edit_concept
from termgate.errors import InputError
from termgate.languages.normalization import clean_text
from termgate.model import MAX_DEFINITION_LENGTH, Concept
from termgate.review.authorization import get_current_reviewer, require_concept_permission
from termgate.review.concept_routes import search_concepts
from termgate.review.inbox_index import InboxIndex, InboxIndexEntry
from termgate.review.list_routes import PAGE_SIZE, build_pagination
from termgate.review.overview import SnapshotProvider
from termgate.review.request_helpers import (
    MAX_ROWS_PER_REQUEST,
    JsonResponse,
    RecordId,
    build_step_response,
    create_step_recorder,
    parse_request_body,
    quote_texts,
    require_concept,
)
from termgate.termbase import Termbase, term_candidates
from termgate.termbase.lookup import find_concepts

_ACTION_SUMMARIES = {
    "add": "Added {} to the glossary",
    "synonym": "Added {} as a synonym",
    "dismiss": "Dismissed {}",
    "restore": "Returned {} to the inbox",
}


class _InboxDecision(msgspec.Struct):
    id: RecordId
    state: term_candidates.CandidateState
    """The expected state, as displayed to the reviewer."""
    action: Literal["add", "synonym", "dismiss", "restore"]
    forms: list[str] = []
    """For `add`, the term and definition as shown or edited. For `synonym`, the concept's id."""
    edited_term: str | None = None
    edited_definition: Annotated[str, msgspec.Meta(max_length=MAX_DEFINITION_LENGTH)] | None = None
    """`edited_term` and `edited_definition` hold unsaved input from the row's editor."""

    def __post_init__(self) -> None:
        if self.action == "add" and len(self.forms) == 2:
            definition = self.forms[1] if self.edited_definition is None else self.edited_definition
            self.forms = [self.edited_term or self.forms[0], definition]


class _InboxDecisionsRequest(msgspec.Struct):
    corrections: Annotated[list[_InboxDecision], msgspec.Meta(max_length=MAX_ROWS_PER_REQUEST)]
    reason: Annotated[str, msgspec.Meta(max_length=MAX_COMMENT_LENGTH)] = ""


class InboxController:
    def __init__(self, termbase: Termbase, overview: SnapshotProvider) -> None:
        self._termbase, self._overview = termbase, overview
        self._index = InboxIndex(termbase, overview.timeout_seconds)

    def get_routes(self) -> dict[str, Callable[[], ResponseReturnValue]]:
        return {
            "GET /inbox": self.render_inbox,
            "GET /inbox/find": self.render_concept_search,
            "POST /inbox": self.handle_decisions,
        }

    def render_inbox(self) -> str:
        require_concept_permission()
        state: term_candidates.CandidateState = "dismissed" if request.args.get("state") == "dismissed" else "waiting"
        snapshot = self._overview.get_snapshot()
        entries = self._index.list_entries(state, request.args.get("q", "")[:300], snapshot)
        loaded_candidates: dict[str, term_candidates.TermCandidate] = {}
        # A deployed store's change feed lags, so verify each state against the record.
        for _ in range(3):
            start = _get_page_start(entries)
            keys = [entry.id for entry in entries[start : start + PAGE_SIZE]]
            loaded_candidates |= term_candidates.get_inbox_table(self._termbase).get_many(
                key for key in keys if key not in loaded_candidates
            )
            if not (
                stale_ids := {
                    key for key in keys if key not in loaded_candidates or loaded_candidates[key].state != state
                }
            ):
                break
            entries = [entry for entry in entries if entry.id not in stale_ids]
        page = build_pagination(
            min(start, len(entries)), len(entries), lambda n: msgspec.json.encode(entries[n][:2]).decode()
        )
        page_candidates = [loaded_candidates[key] for key in keys if key not in stale_ids]
        examples = term_candidates.load_candidate_examples(self._termbase, (term.id for term in page_candidates))
        return render_template(
            "inbox.html", snapshot=snapshot, terms=page_candidates, examples=examples, page=page, state=state
        )

    def render_concept_search(self) -> str:
        """Render the concepts that match the query, as targets for a synonym."""
        require_concept_permission()
        matches = search_concepts(self._termbase, self._overview.get_snapshot())
        return str(
            get_template_attribute("candidate_row.html", "render_synonym_targets")(
                matches, is_search=bool(request.args.get("q"))
            )
        )

    def handle_decisions(self) -> JsonResponse:
        recorder, body = create_step_recorder(self._termbase), parse_request_body(_InboxDecisionsRequest)
        choices = {choice.id: choice for choice in body.corrections}
        terms = term_candidates.get_inbox_table(recorder).get_many(choices)
        existing_concepts = find_concepts(
            recorder, (text for c in choices.values() if c.action == "add" for text in c.forms[:1])
        )
        errors = {
            key: _get_decision_error(recorder, term, choices[key], existing_concepts) for key, term in terms.items()
        }
        valid_choices = [choices[key] for key in terms if not errors[key]]
        _apply_decisions(recorder, valid_choices, terms)
        _store_typed_text(self._termbase, valid_choices, body.reason.strip())
        response: JsonResponse = {
            "items": render_candidate_rows(self._termbase, {key: errors.get(key, "") for key in choices})
        }
        if not valid_choices:
            return response
        first = valid_choices[0]
        name = first.forms[0] if first.action == "add" else terms[first.id].term
        summary = _ACTION_SUMMARIES[first.action].format(
            quote_texts(name) if len(valid_choices) == 1 else f"{len(valid_choices):,} terms"
        )
        if first.action == "synonym":
            summary += "".join(
                f" of {quote_texts(concept.term)}" for concept in recorder.get_concepts(first.forms).values()
            )
        if first.action in ("dismiss", "restore") and body.reason.strip():  # There is no concept to comment on.
            summary += f": {clean_text(body.reason)}"
        return response | build_step_response(recorder, summary)


def _get_page_start(entries: list[InboxIndexEntry]) -> int:
    try:
        start = bisect_left(entries, msgspec.json.decode(request.args.get("from", ""), type=tuple[float, str]))
    except msgspec.DecodeError:
        return 0
    return start if start < len(entries) else 0


def _get_decision_error(
    termbase: Termbase,
    term: term_candidates.TermCandidate,
    choice: _InboxDecision,
    existing_concepts: dict[str, list[Concept]],
) -> str:
    if len(choice.forms) != {"add": 2, "synonym": 1}.get(choice.action, 0):
        raise InputError("The request has the wrong number of values in `forms`.")
    if term.state != choice.state or term.state == "accepted":
        return f"Someone decided on {quote_texts(term.term)} meanwhile, so your decision was not saved."
    if choice.action == "synonym" and not termbase.get_concepts(choice.forms):
        return "That term was deleted or merged meanwhile."
    if choice.action == "add" and existing_concepts[text := choice.forms[0]]:
        return f"{quote_texts(text)} is in the glossary already. Reword it, or search for it here and add a synonym."
    return ""


def _apply_decisions(
    termbase: Termbase, choices: list[_InboxDecision], terms: dict[str, term_candidates.TermCandidate]
) -> None:
    """Apply `choices`, batching those that support bulk selection: one write per row is too slow on a
    deployed stack.
    """
    actor, ids_by_action = get_current_reviewer().name, defaultdict(list)
    for choice in choices:
        if choice.action == "synonym":
            _add_synonym(termbase, choice, actor)
        elif choice.forms in ([], [terms[choice.id].term, terms[choice.id].definition]):
            ids_by_action[choice.action].append(choice.id)
        else:
            candidate_acceptance.accept_candidate(
                termbase, choice.id, actor=actor, term=choice.forms[0], definition=choice.forms[1]
            )
    for action, ids in ids_by_action.items():
        if action == "add":
            candidate_acceptance.accept_candidates(termbase, ids, actor=actor)
        else:
            (term_candidates.dismiss_candidates if action == "dismiss" else term_candidates.restore_candidates)(
                termbase, ids
            )


def _add_synonym(termbase: Termbase, choice: _InboxDecision, actor: str) -> None:
    """Add the candidate as a synonym. A typed definition defines the concept or, if it has one, becomes a comment."""
    concept = require_concept(termbase, choice.forms[0])
    candidate = candidate_acceptance.accept_candidate(
        termbase, choice.id, actor=actor, term=choice.edited_term or None, synonym_of=concept.id
    )
    definition = clean_text(choice.edited_definition or "")
    if definition and not concept.definition:
        edit_concept(termbase, concept.id, ConceptEdit(definition=definition), actor=actor)
    elif definition not in ("", concept.definition):
        parts = textwrap.wrap(f"Definition typed for “{candidate.term}”: {definition}", MAX_COMMENT_LENGTH)
        add_comments(termbase, [SlotComment(concept.id, "", part) for part in parts], actor=actor)


def _store_typed_text(termbase: Termbase, choices: list[_InboxDecision], reason: str) -> None:
    """Store each typed definition on its candidate, and `reason` on the concept that it became."""
    definitions = {choice.id: choice.edited_definition for choice in choices}

    def update_candidate(key: str, term: term_candidates.TermCandidate | None) -> term_candidates.TermCandidate | None:
        return term and replace(term, definition=clean_text(definitions[key] or term.definition))

    terms = term_candidates.get_inbox_table(termbase).update_many(definitions, update_candidate).values()
    comments = [SlotComment(term.concept, "", reason) for term in terms if reason and term.concept]
    add_comments(termbase, comments, actor=get_current_reviewer().name)


def render_candidate_rows(termbase: Termbase, errors: Mapping[str, str]) -> list[JsonResponse]:
    terms = term_candidates.get_inbox_table(termbase).get_many(errors)
    concepts = termbase.get_concepts(term.concept for term in terms.values() if term.concept)
    render = get_template_attribute("candidate_row.html", "render_candidate_row")
    examples = term_candidates.load_candidate_examples(termbase, terms)
    rows = {key: str(render(term, examples.get(key), concepts.get(term.concept))) for key, term in terms.items()}
    missing_message = "That term is no longer in the inbox."
    return [
        {"key": f"inbox:{key}", "problem": error if key in rows else missing_message, "html": rows.get(key, "")}
        for key, error in errors.items()
    ]
