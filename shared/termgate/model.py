"""Persisted glossary records. These classes define the storage format: see `storage.FORMAT` before changing one."""

from collections.abc import Callable
from typing import Literal

import msgspec

RunOutcome = Literal["complete", "budget", "refused", "outage", "failed", "interrupted", "duplicate"]
State = Literal["open", "accepted", "review", "exhausted", "closed"]
Reason = Literal[
    "disagreement", "back_translation", "judge", "malformed", "rejected", "noise", "duplicate",
    "split", "house", "definition",
]  # fmt: skip
"""Why an attempt was dropped or, for the last three values, why the slot needs manual review."""
UsageDoubt = Literal["", "unconfirmed", "partial", "homograph"]
"""Why an existing translation needs a reviewer or the judge. See `termbase.usage.DOUBT_DESCRIPTIONS`."""
Status = Literal["preferred", "admitted", "forbidden"]
VoteAction = Literal["approve", "admit", "reject"]
Role = Literal["generator_a", "generator_b", "back_translator", "judge", "embedder", "translator"]
Progress = Callable[[int, int | None], None]
"""Progress callback: receives the completed count and the total count, or None if the total is unknown."""

OVERRIDE = "override"
IMPORTED = "imported"
CONSENSUS = "consensus"
SCRAPED = "scraped"
_ORIGIN_RANKS = {OVERRIDE: 0, CONSENSUS: 2, SCRAPED: 3}

MAX_ATTEMPTS = 3
MAX_TERM_LENGTH = 250
MAX_DEFINITION_LENGTH = 5_000
MAX_LANGUAGES = 100

SCALAR_FIELDS = ("definition", "category", "do_not_translate", "case_sensitive")
"""The fields of a concept that a merge treats as single values."""


def get_origin_rank(origin: str) -> int:
    """Return the precedence of `origin`; a lower value wins. A custom import label ranks as `imported`."""
    return _ORIGIN_RANKS.get(origin, 1)


class JsonRecord(msgspec.Struct, omit_defaults=True, gc=False):
    """Base class of records stored as JSON. Records contain no reference cycles, so cycle collection is disabled."""


class Glossary(JsonRecord):
    name: str
    source: str
    languages: list[str] = []
    domain: str = ""
    style: dict[str, str] = {}
    retired: list[str] = []
    """Origins that new writes must not use."""
    opened: list[str] = []
    """Languages in which every concept has a slot."""
    capitals: dict[str, Literal["always", "as_source"]] = {}
    """Languages whose approved translations are capitalized, as detected by the last run."""
    created: float = 0
    """Creation timestamp. Distinguishes the glossary from an earlier one with the same name."""
    format: int = 0
    """The storage format of its history. 0 until `termbase.migration` has converted that of formats 1 and 2."""


class TermForm(JsonRecord):
    """A term as written, in NFC."""

    text: str
    status: Status = "preferred"
    origin: str = CONSENSUS
    stale: bool = False
    """Still active, but scheduled for replacement."""
    notes: dict[str, str] = {}
    """Imported termbase annotations (part of speech, context)."""
    checked: bool = False
    """Whether its sense, part of speech and spelling have passed the gate."""
    basis: str = ""
    """For a machine translation: a digest of the related approved translations included in the prompt."""

    @property
    def is_approved(self) -> bool:
        """Whether a user entered or imported this form."""
        return self.origin not in (CONSENSUS, SCRAPED)


class NeighborConcept(JsonRecord):
    """Summary of another concept, shown to the judge or a reviewer."""

    id: str
    term: str
    definition: str = ""


class JudgeVerdict(JsonRecord):
    accept: bool
    reason: str = ""
    rank: int = 0
    """Number of the slot's other translations that the judge ranked higher."""
    unclear: bool = False
    """The definition contradicts the term."""


class TranslationCandidate(JsonRecord):
    """One distinct proposed translation and the evidence collected for it."""

    text: str
    by: Literal["a", "b", "ab", ""]
    """The generators that produced it. Empty for an existing translation, or an active one that is being rechecked."""
    flaw: str = ""
    """The validation error that disqualifies the candidate."""
    doubt: str = ""
    """A warning from a local check, passed to the judge."""
    back: str | None = None
    distance: float | None = None
    """Cosine distance from the back-translation to the source term."""
    rival: NeighborConcept | None = None
    """Another concept whose term equals the back-translation or is nearest to it."""
    holder: NeighborConcept | None = None
    """Another concept that has the same translation in this language."""
    verdict: JudgeVerdict | None = None
    strings: int = 0
    """Number of the team's translated strings that use it."""


class GeneratorResponse(JsonRecord):
    """One generator's output: a translation in `text`, or the `noise` or `unclear` flag. If none is set, it is
    unusable.
    """

    text: str = ""
    noise: bool = False
    unclear: bool = False
    """The definition contradicts the term."""


class ModelIdentifiers(JsonRecord, array_like=True):
    asked: str
    answered: str


class DistanceThresholds(JsonRecord):
    """Cosine distance thresholds, valid only for the embedder for which they were calibrated."""

    agree: float
    back: float
    reject: float


class GateEvidence(JsonRecord):
    """The complete input of a gate policy."""

    a: GeneratorResponse
    b: GeneratorResponse
    candidates: list[TranslationCandidate] = []
    gap: float | None = None
    """Cosine distance between the two generators' translations, if they differ."""
    policy: str = ""
    thresholds: DistanceThresholds | None = None
    prompt: str = ""
    models: dict[Role, ModelIdentifiers] = {}


class TranslationUsage(JsonRecord):
    """An existing translation and its string count. Usage is evidence only and does not make a translation active."""

    text: str
    """The citation form. If `doubt` is set, it may be inferred and occur in no string."""
    strings: int
    """Number of strings in which `check` finds it."""
    total: int = 0
    """Number of translated strings that use the term. 0 in usage that release 0.2 stored."""
    doubt: UsageDoubt = ""
    written: str = ""
    """The most frequent spelling in the strings, if `doubt` is set and that spelling differs from `text`."""

    @property
    def attested_text(self) -> str:
        """The text to show to a user or a model: one that translators wrote or that a dictionary confirms."""
        return self.written or self.text


class AuditFinding(JsonRecord):
    """An audit finding on an approved translation, which stays active until a reviewer resolves the finding."""

    form: str
    reason: str


class ChangeProposal(JsonRecord):
    """An imported change that could not be applied automatically and is pending review."""

    field: str
    """`form`, `synonym`, a field of the concept such as `definition`, or `note NAME`."""
    text: str
    why: Literal["conflict", "draft"]
    language: str = ""
    status: Status = "preferred"
    file: str = ""
    who: str = ""

    @property
    def label(self) -> str:
        """`text`, followed by its status unless that is `preferred`."""
        return self.text if self.status == "preferred" else f"{self.text} ({self.status})"


class ReviewerVote(JsonRecord):
    """A person's decision on one translation. See `editing.votes`."""

    who: str
    action: VoteAction
    text: str
    when: int


class ReviewQuestion(JsonRecord):
    """A question that is open, or whose author has not read the answer. See `editing.comments`."""

    id: str
    language: str
    """Empty for a question about the concept."""
    text: str
    who: str
    when: int
    answer: str = ""
    answered_by: str = ""


class Slot(JsonRecord):
    """A concept in one language. `state` schedules work; only `forms` determines the active translations."""

    state: State = "open"
    forms: list[TermForm] = []
    attempts: int = 0
    """Number of dropped attempts since the last reset."""
    reason: Reason | None = None
    rejected: list[str] = []
    """Translations that a reviewer rejected."""
    evidence: GateEvidence | None = None
    """Evidence of the last attempt, unless that attempt was accepted."""
    needs_judge: bool = False
    """In review only because the judge returned no verdict; a later run may resolve it."""
    linked: list[str] = []
    """Ids of concepts that are allowed to share a translation with this one."""
    usage: list[TranslationUsage] = []
    """Sorted by descending frequency."""
    weighed: list[str] = []
    """Translations in `usage` that the reviewer was shown when approving a translation."""
    findings: list[AuditFinding] = []
    reopened: bool = False
    turn: int = 0
    """Incremented by every attempt and reset. It is part of the response cache key, so a new attempt sends new
    requests.
    """
    tried: float = 0
    """Timestamp of the last decision by a run."""
    version: int = 0
    """Incremented by every change."""
    votes: list[ReviewerVote] = []


class Concept(JsonRecord):
    """A concept with all its slots, stored as one item so that every change is atomic."""

    id: str
    terms: list[TermForm]
    """In the source language, the preferred one first."""
    definition: str = ""
    category: str = ""
    do_not_translate: bool = False
    case_sensitive: bool = False
    notes: dict[str, str] = {}
    slots: dict[str, Slot] = {}
    uses: int = 0
    """Number of the team's source strings that contain it."""
    proposals: list[ChangeProposal] = []
    leases: dict[str, str] = {}
    """Maps each language to the batch that holds its lease. The batch record stores the expiry time."""
    order: int = 0
    """Sort key for lists and exports; preserves the order of the imported file."""
    log: str = ""
    """Key of the newest page of its decision log."""
    reworded: float = 0
    """Timestamp of its newest before-image. It increases with every one."""
    deleted: bool = False
    """Deleted concepts remain as tombstones, so that cached views detect the deletion."""
    questions: list[ReviewQuestion] = []
    has_comments: bool = False
    """Whether its history holds a comment, so that an export reads no other concept's history."""

    @property
    def term(self) -> str:
        return self.terms[0].text

    @property
    def names(self) -> list[str]:
        """The preferred source term and its synonyms."""
        return [self.term, *(form.text for form in self.terms[1:] if form.status != "forbidden")]

    def get_note(self, name: str) -> str:
        """Return the note `name` (such as `partOfSpeech`) of the preferred source term, falling back to
        the concept's.
        """
        return self.terms[0].notes.get(name) or self.notes.get(name, "")


class DecisionRecord(JsonRecord):
    """One attempt or edit. Append-only."""

    action: str
    """`accepted`, `review` or `dropped` for an attempt; the operation name (`override`, `import`) for an edit."""
    language: str = ""
    forms: list[str] = []
    reason: Reason | None = None
    detail: str = ""
    attempt: int = 0
    evidence: GateEvidence | None = None
    who: str = ""
    when: float = 0
