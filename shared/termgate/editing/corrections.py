"""Apply corrections to slots with optimistic concurrency control."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, get_args

import msgspec
from msgspec.structs import replace

from termgate.editing import slot_actions, votes
from termgate.editing.comments import SlotComment, add_comments, validate_comment
from termgate.editing.concepts import hash_editable_fields
from termgate.errors import ConflictError, InputError
from termgate.importing import proposals
from termgate.model import OVERRIDE, ChangeProposal, Concept, DecisionRecord, Slot, VoteAction
from termgate.storage.table import encode
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.lookup import Translation, get_translation, resolve_concept
from termgate.termbase.validation import validate_form_text

Action = Literal["override", "admit", "accept", "remove", "forbid", "unforbid", "reject", "lift", "reopen"]
ProposalAction = Literal["apply", "decline"]
"""Actions that resolve a proposal from an imported file."""
CorrectionStatus = Literal["applied", "unchanged", "conflict", "refused"]

MAX_FORMS = 50

_ACTION_HANDLERS: dict[str, Callable[[Concept, str, str], None]] = {
    "override": slot_actions.set_override,
    "admit": slot_actions.admit_form,
    "accept": slot_actions.accept_form,
    "remove": slot_actions.remove_override,
    "forbid": slot_actions.forbid_form,
    "unforbid": slot_actions.unforbid_form,
    "reject": slot_actions.reject_form,
    "lift": slot_actions.lift_rejection,
}
_VOTE_ACTIONS: dict[str, VoteAction] = {
    "override": "approve",
    "accept": "approve",
    "admit": "admit",
    "reject": "reject",
    "forbid": "reject",
}
_CONFLICT_MESSAGE = "It was changed meanwhile."


class SlotCorrection(msgspec.Struct, forbid_unknown_fields=True):
    concept: str
    language: str
    """Empty when resolving a proposal for a concept-level field."""
    action: Action | ProposalAction
    forms: list[str] = []
    """If empty, `remove` removes every active override. `reopen` takes no forms."""
    version: int | None = None
    """The expected `compute_slot_version` result or `Slot.version`. A mismatch results in a conflict."""
    comment: str = ""
    about: str = ""
    """When resolving a proposal, its `get_proposal_key` value. `forms` then holds only the proposal's text."""


class CorrectionOutcome(msgspec.Struct):
    concept: str
    language: str
    result: CorrectionStatus
    message: str = ""


def get_proposal_key(proposal: ChangeProposal) -> str:
    return f"{proposal.field}/{proposal.status}"


def compute_slot_version(concept: Concept, language: str) -> int:
    """Hash the slot fields that a decision depends on, or the concept-level fields if `language` is empty.

    A review spreadsheet may be imported weeks after export, so a passed audit does not change the version, and `learn`
    changes it only if the dominant translation changes.
    """
    if not language:
        return int(hash_editable_fields(concept)[:7], 16)
    slot = concept.slots.get(language) or Slot()
    stored_forms = [(form.text, form.status, form.origin) for form in slot.forms]
    usage = [form.text for form in slot.usage[:1]]
    versioned_fields = [
        stored_forms,
        slot.state,
        slot.turn,
        slot.rejected,
        slot.findings,
        usage,
        concept.do_not_translate,
    ]
    return int(compute_digest(encode(versioned_fields).decode())[:7], 16)


def apply_corrections(
    termbase: Termbase, corrections: Sequence[SlotCorrection], *, actor: str, dry_run: bool = False
) -> list[CorrectionOutcome]:
    """Apply `corrections` and return one outcome for each, in order. Each slot's corrections are atomic and independent
    of other slots.
    """
    tags = {
        name: name and termbase.resolve_language(name) for name in {correction.language for correction in corrections}
    }
    corrections_by_slot: dict[str, dict[str, dict[int, SlotCorrection]]] = defaultdict(lambda: defaultdict(dict))
    for index, correction in enumerate(corrections):
        tag = tags[correction.language]
        corrections_by_slot[correction.concept][tag][index] = replace(correction, language=tag)
    results: dict[int, tuple[CorrectionStatus, str]] = {}

    def update_concept(concept: Concept) -> list[DecisionRecord]:
        decisions = []
        for slot_corrections in corrections_by_slot[concept.id].values():
            slot_decisions, outcomes = _apply_slot_corrections(
                termbase, concept, list(slot_corrections.values()), actor
            )
            decisions += slot_decisions
            results.update(zip(slot_corrections, outcomes, strict=True))
        return decisions

    edited_concepts = termbase.edit_concepts(corrections_by_slot, update_concept, actor=actor, dry_run=dry_run)
    deleted_outcome: tuple[CorrectionStatus, str] = ("conflict", "The term was deleted or merged meanwhile.")
    return [
        CorrectionOutcome(
            c.concept, tags[c.language], *(results[index] if c.concept in edited_concepts else deleted_outcome)
        )
        for index, c in enumerate(corrections)
    ]


def apply_term_correction(
    termbase: Termbase,
    term: str,
    language: str,
    action: Action,
    texts: Iterable[str] = (),
    *,
    actor: str,
    comment: str = "",
) -> Translation:
    """Correct one slot of the concept whose term or id is `term`, and return its active translation."""
    if action not in get_args(Action):
        raise InputError(f"{action!r} is not an action. Choose from: {', '.join(get_args(Action))}.")
    key, tag = resolve_concept(termbase, term).id, termbase.resolve_language(language)
    [outcome] = apply_corrections(
        termbase, [SlotCorrection(key, tag, action, list(texts), comment=comment)], actor=actor
    )
    if outcome.result == "refused":
        raise InputError(outcome.message)
    if outcome.result == "unchanged" and comment.strip():
        add_comments(termbase, [SlotComment(key, tag, comment)], actor=actor, skip_duplicates=True)
    if (concept := termbase.get_concepts([key]).get(key)) is None:
        raise ConflictError(f"{term!r} was deleted meanwhile.")
    return get_translation(concept, tag)


def _apply_slot_corrections(
    termbase: Termbase, concept: Concept, corrections: list[SlotCorrection], actor: str
) -> tuple[list[DecisionRecord], list[tuple[CorrectionStatus, str]]]:
    """Apply one slot's `corrections` to a copy of `concept`, and copy the result back if all succeed."""
    language = corrections[0].language
    current_versions = (
        None,
        compute_slot_version(concept, language),
        (concept.slots.get(language) or Slot()).version if language else None,
    )
    is_outdated = any(c.version not in current_versions for c in corrections)
    working_copy = termbase.concepts.decode_record(encode(concept))
    if language:
        working_copy.slots.setdefault(language, Slot())
    decisions: list[DecisionRecord] = []
    results: list[tuple[CorrectionStatus, str]] = []
    has_effect = False
    for correction in corrections:
        encoded_before = encode(working_copy)
        try:
            decision = _apply_correction(working_copy, correction)
        except (InputError, ConflictError) as error:
            is_refused = isinstance(error, InputError) and not is_outdated
            return [], [("refused", str(error)) if is_refused else ("conflict", _CONFLICT_MESSAGE)] * len(corrections)
        has_effect = has_effect or encode(working_copy) != encoded_before
        if decision and language:
            votes.record_votes(working_copy, language, actor, _list_vote_decisions(decision))
            if decision.action in ("lift", "unforbid"):
                slot_actions.restore_suggestion(working_copy, decision, termbase.list_decisions(concept))
        is_changed = encode(working_copy) != encoded_before
        decisions += [decision] if decision and is_changed else []
        working_copy.has_comments |= is_changed and bool(correction.comment.strip())
        results.append(("applied" if is_changed else "unchanged", ""))
    # Agreeing with the slot's current state is never a conflict, which makes corrections idempotent.
    if has_effect and is_outdated:
        return [], [("conflict", _CONFLICT_MESSAGE)] * len(corrections)
    for name in Concept.__struct_fields__ if decisions else ():
        setattr(concept, name, getattr(working_copy, name))
    return decisions, results


def _list_vote_decisions(decision: DecisionRecord) -> list[tuple[VoteAction, str]]:
    """Return the votes that `decision` implies. An approval's texts after the first are variants."""
    if (action := _VOTE_ACTIONS.get(decision.action)) is None:
        return []
    return [("admit" if index and action == "approve" else action, text) for index, text in enumerate(decision.forms)]


def _apply_correction(concept: Concept, correction: SlotCorrection) -> DecisionRecord | None:
    action, language, comment = correction.action, correction.language, validate_comment(correction.comment)
    if action in get_args(ProposalAction):
        decision = _resolve_proposal(concept, correction)
        return decision and replace(decision, detail=comment or decision.detail)
    if not language:
        raise InputError(f"The action {action} needs a language.")
    if action == "reopen":
        slot_actions.reopen_slot(concept.slots[language])
        return DecisionRecord(action, language, detail=comment)
    max_forms = 1 if action in ("override", "accept") else MAX_FORMS
    if len(correction.forms) > max_forms:
        raise InputError(f"Give at most {max_forms} translation{'s' * (max_forms > 1)} to {action}.")
    texts = list(dict.fromkeys(validate_form_text(text, "translation") for text in correction.forms))
    if action == "remove" and not texts:
        texts = [f.text for f in concept.slots[language].forms if f.origin == OVERRIDE and f.status != "forbidden"]
        if not texts:
            raise InputError(f"{concept.term!r} has no override in {language}.")
    if not texts:
        raise InputError(f"There is no translation to {action}.")
    if action == "accept":
        texts = slot_actions.split_input_alternatives(concept, language, texts[0])
    for index, text in enumerate(texts):
        _ACTION_HANDLERS["admit" if index and action == "accept" else action](concept, language, text)
    return DecisionRecord(action, language, texts, detail=comment)


def _resolve_proposal(concept: Concept, correction: SlotCorrection) -> DecisionRecord | None:
    language, texts = correction.language, correction.forms
    for proposal in concept.proposals:
        if (proposal.language, get_proposal_key(proposal), [proposal.text]) == (language, correction.about, texts):
            if correction.action == "decline":
                return proposals.decline_proposal(concept, proposal)
            decision = proposals.accept_proposal(concept, proposal)
            action = {"admitted": "admit", "forbidden": "forbid"}.get(proposal.status) if language else None
            return replace(decision, action=action or decision.action)
    if correction.action == "apply" and not _is_proposal_applied(concept, correction):
        raise ConflictError(_CONFLICT_MESSAGE)
    return None


def _is_proposal_applied(concept: Concept, correction: SlotCorrection) -> bool:
    """Return whether `concept` already has the value of the removed proposal that `correction` refers to."""
    field, _, status = correction.about.rpartition("/")
    if field in ("form", "synonym"):
        stored_forms = concept.slots[correction.language].forms if correction.language else concept.terms
        return any([form.text] == correction.forms and form.status == status for form in stored_forms)
    return [proposals.get_current_value(concept, ChangeProposal(field, "", "conflict"))] == correction.forms
