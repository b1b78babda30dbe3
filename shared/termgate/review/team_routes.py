"""Routes for comments, questions, notifications and progress."""

from collections.abc import Callable
from typing import Literal

import msgspec
from flask import render_template
from flask.typing import ResponseReturnValue

from termgate.editing import comments, votes
from termgate.errors import InputError
from termgate.model import Concept, DecisionRecord
from termgate.review import invitations
from termgate.review.authorization import get_current_reviewer, require_language_permission
from termgate.review.correction_routes import render_slot_rows
from termgate.review.list_routes import get_editable_languages, paginate_by_offset
from termgate.review.notifications import iter_notifications
from termgate.review.overview import SnapshotProvider
from termgate.review.progress import compute_reviewer_progress
from termgate.review.request_helpers import (
    JsonResponse,
    RecordId,
    has_edit_permission,
    parse_request_body,
    require_concept,
)
from termgate.termbase import Termbase


class _DiscussionRequest(msgspec.Struct):
    concept: RecordId
    language: str
    """The language of the row that the reviewer is looking at."""
    action: Literal["comment", "question", "answer", "resolve", "dismiss"]
    """`dismiss` withdraws overruled decisions: the reviewer's own, or everyone's if the owner sends it."""
    text: str = ""
    question: str = ""
    """The question's id, for `answer` and `resolve`."""
    about_concept: bool = False
    """Whether a comment or question is about the concept, and so shown in every language."""


class TeamController:
    def __init__(self, termbase: Termbase, overview: SnapshotProvider) -> None:
        self._termbase, self._overview = termbase, overview

    def get_routes(self) -> dict[str, Callable[[], ResponseReturnValue]]:
        return {
            "GET /notifications": self.render_notifications,
            "GET /progress": self.render_progress,
            "POST /discussion": self.handle_discussion,
        }

    def render_notifications(self) -> str:
        snapshot, reviewer = self._overview.get_snapshot(), get_current_reviewer()
        concept_ids, page = paginate_by_offset(list(dict.fromkeys(snapshot.list_notified_ids(reviewer))))
        concepts = self._termbase.get_concepts(concept_ids).values()
        entries = [
            (concept, notification)
            for concept in concepts
            for notification in iter_notifications(concept)
            if notification.is_addressed_to(reviewer)
        ]
        return render_template(
            "notifications.html",
            snapshot=snapshot.merge_concept_updates(concepts),
            entries=entries,
            page=page,
            find_last_decision=self._find_last_decision,
        )

    def _find_last_decision(self, concept: Concept, language: str) -> DecisionRecord | None:
        decisions = reversed(self._termbase.list_decisions(concept))
        return next(
            (d for d in decisions if d.language == language and d.action not in comments.DISCUSSION_ACTIONS), None
        )

    def render_progress(self) -> str:
        snapshot = self._overview.get_snapshot()
        languages = [tag for tag in get_editable_languages(self._termbase) if tag]
        invited = invitations.list_invitations(self._termbase) if get_current_reviewer().is_owner else []
        reviewers = compute_reviewer_progress(snapshot, languages, invited)
        return render_template("progress.html", snapshot=snapshot, languages=languages, reviewers=reviewers)

    def handle_discussion(self) -> JsonResponse:
        termbase, reviewer, body = self._termbase, get_current_reviewer(), parse_request_body(_DiscussionRequest)
        language = body.language and termbase.resolve_language(body.language)
        if language:
            require_language_permission(language)
        concept = require_concept(termbase, body.concept)
        if body.action in ("comment", "question", "answer") and not body.text.strip():
            raise InputError(f"The {body.action} is empty.")
        if body.action in ("answer", "resolve"):
            self._close_question(concept, body)
        elif body.action == "dismiss":
            voter = None if reviewer.is_owner else reviewer.name
            termbase.edit_concepts([concept.id], lambda stored: votes.withdraw_overruled_votes(stored, language, voter))
        else:
            subject_language = "" if body.about_concept else language
            comment = comments.SlotComment(concept.id, subject_language, body.text, body.action == "question")
            comments.add_comments(termbase, [comment], actor=reviewer.name)
        errors = {(concept.id, language): ""} if has_edit_permission(language) else {}
        return {"items": render_slot_rows(errors, termbase.get_concepts([concept.id]))}

    def _close_question(self, concept: Concept, body: _DiscussionRequest) -> None:
        question, actor = comments.get_question(concept, body.question), get_current_reviewer().name
        if question.language:
            require_language_permission(question.language)
        if body.action == "answer":
            comments.answer_question(self._termbase, concept.id, question.id, body.text, actor=actor)
        else:
            comments.resolve_question(self._termbase, concept.id, question.id, actor=actor)
