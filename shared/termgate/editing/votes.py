"""Each person's current decisions on a slot.

A vote is overruled when the slot no longer agrees with it. That is computed from the slot, so it covers every writer:
the review page, a spreadsheet, a command, an import and a merge.
"""

import time
from collections.abc import Iterable

from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling
from termgate.model import Concept, ReviewerVote, VoteAction


def find_overruled_votes(concept: Concept, language: str) -> list[ReviewerVote]:
    slot = concept.slots.get(language)
    return [vote for vote in slot.votes if not _is_in_effect(vote, concept, language)] if slot else []


def _is_in_effect(vote: ReviewerVote, concept: Concept, language: str) -> bool:
    if vote.action == "reject":
        return is_blocked_spelling(vote.text, concept, language)
    if vote.action == "admit":
        return any(form.text == vote.text and form.status != "forbidden" for form in concept.slots[language].forms)
    preferred_form = get_active_translations(concept, language).preferred
    return preferred_form is not None and preferred_form.text == vote.text


def record_votes(concept: Concept, language: str, actor: str, decisions: Iterable[tuple[VoteAction, str]]) -> None:
    """Add a vote of `actor` for each new (action, text) pair in `decisions`, and withdraw their overruled votes."""
    slot = concept.slots[language]
    existing_decisions = {(vote.action, vote.text) for vote in slot.votes if vote.who == actor}
    slot.votes = slot.votes + [
        ReviewerVote(actor, action, text, int(time.time()))
        for action, text in dict.fromkeys(decisions)
        if (action, text) not in existing_decisions
    ]
    withdraw_overruled_votes(concept, language, actor)


def withdraw_overruled_votes(concept: Concept, language: str, voter: str | None) -> None:
    """Remove the overruled votes of `voter`, or of everyone if it is None."""
    if votes := [vote for vote in find_overruled_votes(concept, language) if voter in (None, vote.who)]:
        concept.slots[language].votes = [vote for vote in concept.slots[language].votes if vote not in votes]
