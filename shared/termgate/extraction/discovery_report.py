"""The result of a discovery pass."""

import msgspec

from termgate.termbase.term_candidates import TermCandidate


class DiscoveryReport(msgspec.Struct):
    extractor: str = ""
    pages: int = 0
    unchanged: int = 0
    """The number of pages unchanged since the last crawl."""
    passages: int = 0
    """The number of passages sent to the model in this pass."""
    unread: int = 0
    """The number of passages not yet sent to the model."""
    estimate: float = 0
    """The estimated cost of the `unread` passages."""
    cost: float = 0
    new: int = 0
    known: int = 0
    """The number of extracted terms already in the glossary."""
    dismissed: int = 0
    """The number of extracted terms previously dismissed or edited."""
    waiting: int = 0
    """The total number of pending candidates in the inbox."""
    added: list[str] = []
    """Ids of the concepts added by `auto_add`."""
    unfinished: bool = False
    """Whether the deadline passed. The next pass resumes the work."""
    problems: list[str] = []
    """The reasons why sites were not read, or only partly."""
    notes: list[str] = []
    skipped: list[str] = []
    """The first pages that could not be read, each with its reason."""
    terms: list[TermCandidate] = []
    """The new candidates, by descending score."""
