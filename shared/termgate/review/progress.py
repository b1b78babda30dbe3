"""Review progress by reviewer, for the Progress page and `termgate reviewer list`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from termgate.review.invitations import Invitation
from termgate.review.overview import GlossarySnapshot


@dataclass
class ReviewerProgress:
    name: str
    invitation: Invitation | None = None
    languages: list[str] = field(default_factory=list)
    """The languages of the invitation or, without one, those in which the reviewer has decided."""
    decided_count: int = 0
    """The number of slots that hold a decision of the reviewer."""
    remaining_count: int = 0
    """The number of slots still to sign off in `languages`, as on the reviewer's own Sign-off tab."""
    is_done: bool = False
    last_active: float = 0


def compute_reviewer_progress(
    snapshot: GlossarySnapshot, languages: Sequence[str], invitations: Iterable[Invitation] = ()
) -> list[ReviewerProgress]:
    """Return the progress in `languages` of each invited reviewer, then of everyone else who has decided a slot."""
    reviewers = {
        entry.name.casefold(): ReviewerProgress(entry.name, entry, list(entry.languages), last_active=entry.last_active)
        for entry in invitations
    }
    for name, language, timestamp in (entry for row in snapshot.rows for entry in row.activity):
        if language in languages:
            reviewer = reviewers.setdefault(name.casefold(), ReviewerProgress(name))
            reviewer.decided_count += 1
            reviewer.last_active = max(reviewer.last_active, timestamp)
            if reviewer.invitation is None and language not in reviewer.languages:
                reviewer.languages.append(language)
    for reviewer in reviewers.values():
        columns = [tag for tag in reviewer.languages if tag in languages]
        if reviewer.invitation and reviewer.invitation.edits_concepts:
            columns.append("")
        reviewer.remaining_count = snapshot.count_slots("unapproved", columns)
        reviewer.is_done = snapshot.is_done(columns)
    return list(reviewers.values())
