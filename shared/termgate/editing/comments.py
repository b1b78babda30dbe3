"""Comments, questions and answers on a concept or a slot. They change neither its state nor its version.

All are appended to the concept's history. A question is also kept in `Concept.questions`, until it is resolved or its
author has read the answer.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from termgate.errors import ConflictError, InputError
from termgate.model import Concept, DecisionRecord, ReviewQuestion
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest

MAX_COMMENT_LENGTH = 1_000
MAX_QUESTIONS_PER_CONCEPT = 30
DISCUSSION_ACTIONS = ("comment", "question", "answer", "resolve")
"""The values of `DecisionRecord.action` that this module writes."""
_COMMENTED_ACTIONS = ("comment", "question", "answer", "accept", "override", "admit", "reject", "forbid", "reopen")


class SlotComment(NamedTuple):
    concept: str
    language: str
    """Empty for a comment on the concept."""
    text: str
    is_question: bool = False


def validate_comment(text: str) -> str:
    if len(text) > MAX_COMMENT_LENGTH:
        raise InputError(f"A comment can have at most {MAX_COMMENT_LENGTH:,} characters.")
    return text.strip()


def is_comment(decision: DecisionRecord) -> bool:
    """Return whether the detail of `decision` is a person's text: a comment, or the reason for a correction."""
    return bool(decision.detail) and decision.action in _COMMENTED_ACTIONS


def get_open_questions(concept: Concept, *languages: str) -> list[ReviewQuestion]:
    return [question for question in concept.questions if question.language in languages and not question.answer]


def add_comments(
    termbase: Termbase,
    comments: Sequence[SlotComment],
    *,
    actor: str,
    skip_duplicates: bool = False,
    dry_run: bool = False,
) -> dict[str, list[SlotComment]]:
    """Store `comments`, and return the stored ones by id for each concept that still exists.

    With `skip_duplicates`, a text that `actor` has already recorded for the slot is not stored again.
    """
    comments_by_concept, new_comments = defaultdict(list), {}
    for comment in dict.fromkeys(comments):
        comments_by_concept[comment.concept].append(comment._replace(text=validate_comment(comment.text)))

    def append_comments(concept: Concept) -> list[DecisionRecord]:
        history = termbase.list_decisions(concept) if skip_duplicates else []
        duplicates = {(decision.language, decision.detail) for decision in history if decision.who == actor}
        new_comments[concept.id] = [
            c for c in comments_by_concept[concept.id] if (c.language, c.text) not in duplicates
        ]
        for comment in new_comments[concept.id]:
            concept.has_comments = True
            if comment.is_question:
                _open_question(concept, comment, actor)
        return [
            DecisionRecord("question" if c.is_question else "comment", c.language, detail=c.text)
            for c in new_comments[concept.id]
        ]

    concepts = termbase.edit_concepts(comments_by_concept, append_comments, actor=actor, dry_run=dry_run)
    return {key: new_comments[key] for key in concepts}


def _open_question(concept: Concept, comment: SlotComment, actor: str) -> None:
    question_id = compute_digest(actor, comment.language, comment.text, size=6)
    other_questions = [question for question in concept.questions if question.id != question_id]
    if len(other_questions) >= MAX_QUESTIONS_PER_CONCEPT:
        raise InputError(f"“{concept.term}” has {MAX_QUESTIONS_PER_CONCEPT} questions. Resolve one first.")
    question = ReviewQuestion(question_id, comment.language, comment.text, actor, int(time.time()))
    concept.questions = [*other_questions, question]


def answer_question(termbase: Termbase, concept_id: str, question_id: str, text: str, *, actor: str) -> None:
    """Close a question with the answer `text`. It replaces an earlier answer, which stays in the history."""

    def store_answer(concept: Concept, question: ReviewQuestion) -> list[DecisionRecord]:
        question.answer, question.answered_by = validate_comment(text), actor
        if question.who == actor:
            concept.questions.remove(question)
        return [DecisionRecord("answer", question.language, detail=question.answer)]

    _edit_question(termbase, concept_id, question_id, store_answer, actor)


def resolve_question(termbase: Termbase, concept_id: str, question_id: str, *, actor: str) -> None:
    """Close an open question without an answer. For an answered one, mark the answer as read if `actor` asked it."""

    def remove_question(concept: Concept, question: ReviewQuestion) -> list[DecisionRecord]:
        if not question.answer or question.who == actor:
            concept.questions.remove(question)
        return [] if question.answer else [DecisionRecord("resolve", question.language, detail=question.text)]

    _edit_question(termbase, concept_id, question_id, remove_question, actor)


def _edit_question(
    termbase: Termbase,
    concept_id: str,
    question_id: str,
    change: Callable[[Concept, ReviewQuestion], list[DecisionRecord]],
    actor: str,
) -> None:
    def update_concept(concept: Concept) -> list[DecisionRecord]:
        return change(concept, get_question(concept, question_id))

    if not termbase.edit_concepts([concept_id], update_concept, actor=actor):
        raise ConflictError("The term was deleted or merged meanwhile.")


def get_question(concept: Concept, question_id: str) -> ReviewQuestion:
    if (question := next((question for question in concept.questions if question.id == question_id), None)) is None:
        raise ConflictError("That question was resolved meanwhile.")
    return question
