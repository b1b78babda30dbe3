"""What waits for each person: open questions, answers to their questions, and their overruled decisions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from termgate.editing.votes import find_overruled_votes
from termgate.model import Concept
from termgate.review.invitations import Reviewer


class Notification(NamedTuple):
    kind: Literal["answer", "overruled", "question"]
    language: str
    author: str
    """Who asked the question or made the decision."""
    subject: str
    """The question's id, or the text of the overruled decision."""

    def is_addressed_to(self, reviewer: Reviewer) -> bool:
        """An open question is for everyone else who may edit its subject. The other kinds are for their author."""
        if self.kind == "question":
            return self.author != reviewer.name and reviewer.can_edit(self.language)
        return self.author == reviewer.name and (not self.language or reviewer.can_edit(self.language))


def iter_notifications(concept: Concept) -> Iterator[Notification]:
    for question in concept.questions:
        yield Notification("answer" if question.answer else "question", question.language, question.who, question.id)
    for language, slot in concept.slots.items():
        for vote in find_overruled_votes(concept, language) if slot.votes else ():
            yield Notification("overruled", language, vote.who, vote.text)
