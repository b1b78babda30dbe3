"""The view model of a slot for the web UI and the spreadsheet, with the available corrections."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched

from termgate.editing.comments import get_open_questions
from termgate.editing.corrections import compute_slot_version, get_proposal_key
from termgate.editing.slot_actions import get_ranked_candidates, get_retained_variants
from termgate.editing.votes import find_overruled_votes
from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling
from termgate.gate.usage_thresholds import count_term_strings, get_dominant_usage
from termgate.importing.proposals import get_current_value
from termgate.model import (
    OVERRIDE,
    ChangeProposal,
    Concept,
    ReviewerVote,
    ReviewQuestion,
    Slot,
    TermForm,
    TranslationCandidate,
    TranslationUsage,
)
from termgate.review.review_status import (
    REVIEW_REASONS,
    ReviewStatus,
    get_language_proposals,
    get_review_status,
    get_unresolved_usage,
)
from termgate.review.text_diff import diff_texts
from termgate.termbase import Termbase
from termgate.termbase.usage import DOUBT_DESCRIPTIONS

CorrectionPayload = dict[str, object]
"""A `SlotCorrection` without its concept, language and version."""


@dataclass
class TranslationOption:
    """A possible preferred translation, with its active form, candidate and proposals."""

    text: str
    active_form: TermForm | None = None
    candidate: TranslationCandidate | None = None
    proposals: list[ChangeProposal] = field(default_factory=list)


def build_correction_payload(action: str, *texts: str) -> CorrectionPayload:
    return {"action": action, "forms": texts}


def build_proposal_payload(action: str, proposal: ChangeProposal) -> CorrectionPayload:
    return build_correction_payload(action, proposal.text) | {"about": get_proposal_key(proposal)}


class ReviewCase:
    """The view model of one slot. If `language` is empty, it holds the proposals for concept-level fields."""

    def __init__(self, concept: Concept, language: str) -> None:
        self.concept, self.language, self.key = concept, language, f"{language}:{concept.id}"
        self.slot = concept.slots.get(language) or Slot()
        self.version = compute_slot_version(concept, language)
        self.address = {"concept": concept.id, "language": language, "version": self.version}
        self.kind, self.reasons, *_ = get_review_status(concept, language) or ReviewStatus("approved")
        self.active = get_active_translations(concept, language)

    @cached_property
    def options(self) -> list[TranslationOption]:
        """The translation options, highest ranked first."""
        if not self.language:
            return []
        options_by_text: dict[str, TranslationOption] = {}

        def get_or_create_option(text: str) -> TranslationOption:
            return options_by_text.setdefault(text, TranslationOption(text))

        if preferred_form := self.active.preferred:
            get_or_create_option(preferred_form.text).active_form = preferred_form
        for candidate in get_ranked_candidates(self.slot):
            if not candidate.flaw:
                get_or_create_option(candidate.text).candidate = candidate
        for proposal in get_language_proposals(self.concept, self.language):
            if proposal.status == "preferred":
                get_or_create_option(proposal.text).proposals.append(proposal)
        for usage in get_unresolved_usage(self.concept, self.language, self.active):
            if not any(usage in self._find_usage(text) for text in options_by_text):
                get_or_create_option(usage.attested_text)
        variants = {form.text for form in self.variants}

        def is_selectable(entry: TranslationOption) -> bool:
            return not (entry.text in variants or is_blocked_spelling(entry.text, self.concept, self.language))

        return sorted(
            (
                entry
                for entry in options_by_text.values()
                if entry.active_form or entry.proposals or is_selectable(entry)
            ),
            key=self._rank_option,
        )

    def _rank_option(self, option: TranslationOption) -> int:
        """Rank approved, dominant, suggested, then doubtful options. One that only a few strings use is last."""
        form, candidate = option.active_form, option.candidate
        verdict = candidate.verdict if candidate else None
        is_doubtful = (verdict and not verdict.accept) or (form and form.stale)
        if form and form.is_approved and not is_doubtful:
            return 0
        if self.is_dominant_usage(option.text):
            return 3 if verdict and not verdict.accept else 1
        if form or option.proposals or (candidate and (candidate.by or (verdict and verdict.accept))):
            return 4 if is_doubtful else 2
        return 5

    def is_dominant_usage(self, text: str) -> bool:
        return get_dominant_usage(self.slot.usage) in self._find_usage(text)

    @property
    def open_questions(self) -> list[ReviewQuestion]:
        """The unanswered questions about this slot and about its concept."""
        return get_open_questions(self.concept, "", self.language)

    @property
    def overruled_votes(self) -> list[ReviewerVote]:
        return find_overruled_votes(self.concept, self.language)

    def list_approvers(self, text: str) -> list[str]:
        return [vote.who for vote in self.slot.votes if (vote.action, vote.text) == ("approve", text)]

    @property
    def default_option(self) -> TranslationOption | None:
        """The option that approving the row accepts, or None if there is nothing to approve."""
        if not self.options:
            return None
        sole_form = self.options[0].active_form if len(self.options) == 1 else None
        is_resolved = (
            sole_form
            and sole_form.is_approved
            and not (sole_form.stale or self.slot.findings or self.options[0].proposals)
        )
        return None if is_resolved and "inconsistent" not in self.reasons else self.options[0]

    @property
    def rejectable_texts(self) -> list[str]:
        """The texts that rejecting the row blocks. An approved translation must be rejected individually."""
        if preferred_form := self.active.preferred:
            return [] if preferred_form.is_approved else [preferred_form.text]
        return [option.text for option in self.options]

    @property
    def display_text(self) -> str:
        """The text that represents the row in a list."""
        return next((entry.text for entry in (self.options if self.language else self.standalone_proposals)), "")

    @property
    def can_retry(self) -> bool:
        return self.slot.state != "accepted" and (self.slot.state != "open" or self.slot.attempts > 0)

    @cached_property
    def variants(self) -> list[TermForm]:
        """The active variants, or the manually added ones if there is no preferred translation yet."""
        if self.active.preferred:
            return self.active.admitted
        return [form for form in self.slot.forms if (form.origin, form.status) == (OVERRIDE, "admitted")]

    @property
    def outranked_texts(self) -> list[str]:
        """The texts of stored forms that are inactive because of their rank."""
        visible_texts = {form.text for form in (*self.active.allowed_forms, *self.variants, *self.active.forbidden)}
        stored_texts = dict.fromkeys(form.text for form in self.slot.forms if form.status != "forbidden")
        return [
            text
            for text in stored_texts
            if text not in visible_texts and not is_blocked_spelling(text, self.concept, self.language)
        ]

    @property
    def invalid_candidates(self) -> list[TranslationCandidate]:
        ranked_candidates = get_ranked_candidates(self.slot)
        return [
            form
            for form in ranked_candidates
            if form.flaw and not is_blocked_spelling(form.text, self.concept, self.language)
        ]

    @property
    def standalone_proposals(self) -> list[ChangeProposal]:
        """The proposals that are applied or declined individually, and are not translation options."""
        proposals = get_language_proposals(self.concept, self.language)
        return [proposal for proposal in proposals if proposal.status != "preferred" or not self.language]

    @property
    def reason_text(self) -> str:
        messages = [REVIEW_REASONS[reason][1] for reason in self.reasons]
        if self.kind == "missing" and self.slot.state == "open":
            messages.append("The next fill will request suggestions for it.")
        return " ".join(messages)

    def get_proposal_label(self, proposal: ChangeProposal) -> str:
        """Return the action label that precedes the text of `proposal`."""
        if proposal.field in ("form", "synonym"):
            role = "variant" if proposal.language else "synonym"
            return "Forbid" if proposal.status == "forbidden" else f"Add the {role}"
        return f"Change “{proposal.field.replace('_', ' ')}” to"

    def get_current_value(self, proposal: ChangeProposal) -> str:
        return "" if proposal.field in ("form", "synonym") else get_current_value(self.concept, proposal)

    def count_usage_strings(self, text: str) -> int:
        return sum(usage.strings for usage in self._find_usage(text))

    def get_usage_doubts(self, text: str) -> list[str]:
        return [DOUBT_DESCRIPTIONS[usage.doubt] for usage in self._find_usage(text) if usage.doubt]

    def _find_usage(self, text: str) -> list[TranslationUsage]:
        return [u for u in self.slot.usage if text.casefold() in (u.text.casefold(), u.attested_text.casefold())]

    @property
    def term_string_count(self) -> int:
        """The number of translated strings that contain the source term."""
        return count_term_strings(self.slot.usage)

    def get_finding_reasons(self, text: str) -> list[str]:
        return [finding.reason for finding in self.slot.findings if finding.form == text]

    def get_retained_variants(self, text: str) -> list[str]:
        return get_retained_variants(self.concept, self.language, text)

    def build_decline_payloads(self, text: str = "") -> list[CorrectionPayload]:
        """Return corrections that decline the proposals of every option other than `text`."""
        return [
            build_proposal_payload("decline", p)
            for option in self.options
            if option.text != text
            for p in option.proposals
        ]

    def build_approval_payloads(self, text: str) -> list[CorrectionPayload]:
        return [build_correction_payload("accept", text), *self.build_decline_payloads(text)]

    def get_diff_segments(self, option: TranslationOption) -> list[tuple[str, bool]]:
        other = next((other for other in self.options if other is not option), option)
        segments = diff_texts(option.text, other.text)
        # Highlighting the whole text is uninformative.
        return segments if len(segments) > 1 else [(option.text, False)]


def iter_review_cases(termbase: Termbase, slots: Iterable[tuple[str, str]]) -> Iterator[ReviewCase]:
    """Yield a case for each (concept id, language) pair in `slots`, skipping deleted concepts."""
    for page in batched(slots, 1000, strict=False):
        concepts = termbase.get_concepts(key for key, _ in page)
        yield from (ReviewCase(concepts[key], language) for key, language in page if key in concepts)
