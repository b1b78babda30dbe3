"""Merge an imported row into a concept. `RowMerger.decide_action` implements the rules."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from termgate.importing.field_values import (
    FIELDS,
    FLAGS,
    get_concept_field_values,
    get_proposal_key,
    get_slot_field_values,
)
from termgate.importing.homograph_resolution import ConceptCandidate, ImportTarget
from termgate.importing.merge_base import RevisionBase
from termgate.importing.proposals import set_concept_field, upsert_form
from termgate.languages.normalization import is_same_form
from termgate.model import (
    CONSENSUS,
    IMPORTED,
    OVERRIDE,
    SCRAPED,
    ChangeProposal,
    Concept,
    Slot,
    TermForm,
    get_origin_rank,
)
from termgate.termbase.entries import GlossaryEntry, clear_gate_fields, deduplicate_forms, entry_to_concept
from termgate.termbase.ids import EXTERNAL_ID_NOTE

MergeAction = Literal["same", "earlier", "apply", "wait"]
_ABSENT = "", get_origin_rank(CONSENSUS)
_BANS = ("forbidden", "rejected")


def combine_rows(rows: Sequence[GlossaryEntry], target: ImportTarget) -> GlossaryEntry:
    """Combine the `rows` of one concept into one entry. Differing preferred forms are labeled as a conflict."""
    entry = rows[0]
    for row in rows[1:]:
        entry.terms = deduplicate_forms([*entry.terms, *row.terms[1:]], row.line)
        for name in (name for name in (*FIELDS, *FLAGS) if getattr(entry, name) in ("", None)):
            setattr(entry, name, getattr(row, name))
        entry.notes, entry.rejected = row.notes | entry.notes, row.rejected | entry.rejected
        entry.labels, entry.unsplit = entry.labels + row.labels, row.unsplit | entry.unsplit
        entry.forms = {tag: entry.forms.get(tag, []) + row.forms.get(tag, []) for tag in entry.forms | row.forms}
    for tag, forms in entry.forms.items() if len(rows) > 1 else ():
        preferred_forms = [form for form in forms if form.status == "preferred"]
        preferred_forms = deduplicate_forms(
            [form for form in preferred_forms if (tag, form.text, "preferred") in entry.labels] or preferred_forms,
            entry.line,
        )
        has_conflict = any(
            form.is_approved and not is_same_form(form.text, preferred_forms[0].text, tag) for form in preferred_forms
        )
        if has_conflict and not (entry.id or entry.adds_synonyms):
            entry.labels += ((tag, form.text, "conflict") for form in preferred_forms)
            preferred_forms, forms = [], [form for form in forms if form.status != "preferred"]
        entry.forms[tag] = deduplicate_forms([*preferred_forms[:1], *forms], entry.line)
    entry.definition = entry.definition or ("" if target.is_stored else target.definition)
    entry.notes = {EXTERNAL_ID_NOTE: target.given_id} | entry.notes if target.given_id else entry.notes
    return entry


class RowMerger:
    """The constructor merges `entry` into `concept`, which is a copy of the candidate's concept."""

    def __init__(self, concept: Concept, candidate: ConceptCandidate, entry: GlossaryEntry) -> None:
        self.candidate, self.entry, self.concept, self.file = candidate, entry, concept, candidate.file
        self.pending_proposals: list[ChangeProposal] = []
        self.stale_proposals: list[ChangeProposal] = []
        self.remarks: list[str] = []
        self.unapproved_count = 0
        before, self.language = candidate.concept, ""
        self.current_values = get_concept_field_values(before)
        for field_key, value, form in self._iter_field_values():
            proposal = self._build_proposal(field_key if field_key.startswith("note ") else field_key.split()[0], form)
            is_demoted = proposal.field == "synonym" and form.text == before.term != self.concept.term
            if self._record_action("apply" if is_demoted else self.decide_action(field_key, value, proposal), proposal):
                set_concept_field(self.concept, proposal.field, form)
        self.concept.terms = self._merge_notes_and_synonyms("synonym", self.concept.terms, entry.terms)
        for tag in dict.fromkeys([*entry.forms, *entry.rejected, *(label[0] for label in entry.pending_labels)]):
            slot = self.concept.slots.setdefault(tag, Slot())
            if (
                entry.forms.get(tag) != clear_gate_fields(slot.forms)
                or entry.labels
                or entry.rejected
                or self.file.approve
            ):
                self.language, self.current_values = tag, get_slot_field_values(before, tag)
                self._merge_slot(tag, slot)

    def decide_action(self, field_key: str, value: str, proposal: ChangeProposal) -> MergeAction:
        (current_value, origin_rank), candidate = self.current_values.get(field_key, _ABSENT), self.candidate
        if value == current_value:
            return "same"
        can_change = current_value not in _BANS or self._can_lift_ban(current_value, proposal.text)
        if self.file.overwrite:
            return "apply" if can_change else "wait"
        base = self._get_base_value(field_key)
        is_unedited = base and base[0] == value
        if is_unedited and not isinstance(self.file.base, RevisionBase):  # Another branch may have imported the base.
            is_unedited = (field_key, value) not in candidate.history.other_branch_values
        if is_unedited or self._is_outdated(field_key, value, proposal):
            return "earlier"
        if can_change and self._is_unchanged_since_base(field_key):
            return "apply"
        is_pending = [other.why for other in self._find_conflicting_proposals(proposal)] == ["conflict"]
        hides_approved_forms = field_key == "do_not_translate" and candidate.has_approved_form()
        if is_pending or hides_approved_forms or (candidate.target.in_doubt and not candidate.base):
            return "wait"
        return "apply" if not current_value or origin_rank > get_origin_rank(IMPORTED) else "wait"

    def _get_base_value(self, field_key: str) -> tuple[str, int] | None:
        """Return the value and rank of `field_key` in the merge base, or None if the base is unknown."""
        if (base := self.candidate.base) is None:
            return None
        values = get_slot_field_values(base, self.language) if self.language else get_concept_field_values(base)
        return values.get(field_key, _ABSENT)

    def _is_unchanged_since_base(self, field_key: str) -> bool:
        # An approval since the export is a change too. A file base has no ranks to compare.
        size, base = 2 if isinstance(self.file.base, RevisionBase) else 1, self._get_base_value(field_key)
        return base is not None and base[:size] == self.current_values.get(field_key, _ABSENT)[:size]

    def _is_outdated(self, field_key: str, value: str, proposal: ChangeProposal) -> bool:
        """Return whether the glossary has replaced or declined `value`, and the file does not knowingly restore it."""
        candidate, base = self.candidate, self.file.base if self.candidate.base else None
        since = base.timestamp if isinstance(base, RevisionBase) else 0
        if base and not since and self._is_unchanged_since_base(field_key):
            return False
        if candidate.had_value(get_proposal_key(proposal), "", since):
            return True
        if base:
            return bool(since) and candidate.had_value(field_key, value, since)
        # If a file with this name gave the current value, the cell may have been changed back.
        current_pair = field_key, self.current_values.get(field_key, _ABSENT)[0]
        is_own_value = current_pair in candidate.history.own_values and not self.file.is_unedited_export
        return candidate.had_value(field_key, value) and not is_own_value

    def _can_lift_ban(self, ban: str, text: str) -> bool:
        return self.file.shows_part(ban, self.language) and text not in self.entry.rejected.get(self.language, ())

    def _build_proposal(self, field: str, form: TermForm, language: str = "") -> ChangeProposal:
        return ChangeProposal(field, form.text, "conflict", language, form.status, self.file.name, self.file.who)

    def _find_pending_proposals(self, proposal: ChangeProposal) -> list[ChangeProposal]:
        return [other for other in self.concept.proposals if get_proposal_key(other) == get_proposal_key(proposal)]

    def _find_conflicting_proposals(self, proposal: ChangeProposal) -> list[ChangeProposal]:
        """Return `proposal`, if it is pending, and the proposals from the same file that conflict with it."""
        pending_proposals = self._find_pending_proposals(proposal)
        return [other for other in self.concept.proposals if replace(other, text=proposal.text) in pending_proposals]

    def _record_action(self, action: MergeAction, proposal: ChangeProposal) -> bool:
        """Record `action` for `proposal` and return whether to apply it. Applying resolves conflicting proposals."""
        pending, proposals = self._find_pending_proposals(proposal), self.concept.proposals
        if action == "apply":
            resolved = self._find_conflicting_proposals(proposal) if proposal.status == "preferred" else pending
            self.concept.proposals = [other for other in proposals if other not in resolved]
        elif action == "wait":
            self.concept.proposals = proposals if pending else [*proposals, proposal]
            self.pending_proposals += pending or [proposal]
        elif action == "earlier":
            self.stale_proposals.append(proposal)
        return action == "apply"

    def _iter_field_values(self) -> Iterator[tuple[str, str, TermForm]]:
        entry = self.entry
        row_values = {"term": entry.terms[0].text} if self.candidate.target.by_id else {}
        row_values |= {name: text for name in FIELDS if (text := getattr(entry, name))}
        row_values |= {name: "yes" * flag for name in FLAGS if (flag := getattr(entry, name)) is not None}
        row_values |= {f"note {name}": text for name, text in entry.notes.items()}
        yield from ((field_key, value, TermForm(value or "no")) for field_key, value in row_values.items())
        # The first term only identifies the concept, whose spelling is kept.
        if entry.terms[0].status == "forbidden" and f"synonym {entry.terms[0].text}" in self.current_values:
            yield f"synonym {entry.terms[0].text}", "forbidden", entry.terms[0]
        for form in entry.terms[1:]:
            yield f"synonym {form.text}", "forbidden" if form.status == "forbidden" else "allowed", form

    def _merge_notes_and_synonyms(
        self, key_prefix: str, stored_forms: list[TermForm], row_forms: list[TermForm]
    ) -> list[TermForm]:
        """Return `stored_forms` with the row's notes, and without the synonyms that it removed from the merge base."""
        for text, name, note in ((form.text, *item) for form in row_forms for item in form.notes.items()):
            field_key = f"{key_prefix} {text}\n{name}"
            action = self.decide_action(field_key, note, self._build_proposal("note", TermForm(note)))
            if action == "apply":
                stored_forms = [replace(f, notes=f.notes | {name: note}) if f.text == text else f for f in stored_forms]
            elif action == "wait":
                self.remarks.append(f"The note {name!r} of {text!r} differs and was kept. --overwrite replaces it")
        row_texts = {form.text for form in row_forms}
        synonyms = [form for form in stored_forms if form.status == "admitted" and row_forms]
        has_new_synonym = any(f"{key_prefix} {form.text}" not in self.current_values for form in synonyms)
        shows_synonyms = self.file.shows_part("synonyms", self.language) or "admitted" in (f.status for f in row_forms)
        for form in (form for form in synonyms if form.text not in row_texts):
            field_key = f"{key_prefix} {form.text}"
            if self.current_values.get(field_key, _ABSENT)[0] != "allowed" or not (form.is_approved or has_new_synonym):
                continue
            if shows_synonyms and self._is_unchanged_since_base(field_key):
                stored_forms = [other for other in stored_forms if other is not form]
            elif has_new_synonym:
                self.remarks.append(f"The synonym {form.text!r}, which the row lacks, was kept")
        return stored_forms

    def _merge_slot(self, tag: str, slot: Slot) -> None:
        entry, forms = self.entry, self.entry.forms.get(tag, [])
        if (cell := entry.unsplit.get(tag)) and forms and self.candidate.has_recorded_form(tag, cell):
            forms = [replace(forms[0], text=cell), *(form for form in forms if form.text not in cell)]
        row_values = get_slot_field_values(entry_to_concept(replace(entry, forms={tag: forms})), tag)
        for form in forms:
            role, origin_rank = row_values[f"{tag} {form.text}"]
            if role in _BANS and form.status != "forbidden":  # The row itself blocks this translation.
                proposal = self._build_proposal("form", form, tag)
                is_banned = self.current_values.get(f"{tag} {form.text}", _ABSENT)[0] in _BANS
                is_stored = any(replace(f, checked=False) == form for f in slot.forms)
                if form.is_approved and is_banned and not (is_stored or self._is_outdated(tag, form.text, proposal)):
                    self._record_action("wait", proposal)
            elif role == "beneath" and form.is_approved and not self.candidate.has_recorded_form(tag, form.text):
                self._record_action("wait", self._build_proposal("form", form, tag))
            elif role != "beneath" and origin_rank == get_origin_rank(form.origin):
                is_preferred = form.status == "preferred" and row_values.get(tag, _ABSENT)[0] == form.text
                self._merge_form(tag, slot, form, is_preferred=is_preferred)
            elif not (form.is_approved or self.candidate.has_recorded_form(tag, form.text)):
                upsert_form(self.concept, tag, form, displace=False)
        slot.forms = self._merge_notes_and_synonyms(tag, slot.forms, forms)
        for text in (text for text in entry.rejected.get(tag, ()) if text not in slot.rejected):
            proposal = self._build_proposal("form", TermForm(text, "forbidden"), tag)
            if self._record_action(self.decide_action(f"{tag} {text}", "rejected", proposal), proposal):
                slot.rejected = [*slot.rejected, text]
        for _, text, label in (pending_label for pending_label in entry.pending_labels if pending_label[0] == tag):
            self._queue_for_review(tag, slot, self._build_proposal("form", TermForm(text), tag), label)

    def _merge_form(self, tag: str, slot: Slot, form: TermForm, *, is_preferred: bool) -> None:
        concept, file, field_key = self.concept, self.file, f"{tag} {form.text}"
        role = "forbidden" if form.status == "forbidden" else "allowed"
        current_value, origin_rank = self.current_values.get(field_key, _ABSENT)
        is_approved_by_file = file.approve or (origin_rank > 1 and (tag, form.text, "approved") in self.entry.labels)
        origin = file.origin if is_approved_by_file and not form.is_approved else form.origin
        status = form.status if is_preferred or role == "forbidden" else "admitted"
        form = TermForm(form.text, status, origin, notes=form.notes)
        proposal = self._build_proposal("form", form, tag)
        is_new = (form.text, origin) not in [(f.text, f.origin) for f in slot.forms]
        action = self.decide_action(field_key, role, proposal)
        if is_preferred and (action == "apply" or current_value not in _BANS):
            action = self.decide_action(tag, form.text, proposal)
        # An unapproved form cannot displace an approved one, so it needs no review.
        if not form.is_approved:
            is_scraped_copy = action == "same" and origin == SCRAPED and not self.entry.id
            if is_new and (action in ("apply", "wait") or is_scraped_copy):
                upsert_form(concept, tag, form, displace=False)
        elif action == "same":
            is_override = is_new and origin == OVERRIDE and (tag, form.text) not in self.candidate.history.overrides
            if is_override or (role == "allowed" and is_new and is_approved_by_file and not concept.do_not_translate):
                upsert_form(concept, tag, form, displace=False)
            else:
                self.unapproved_count += origin_rank > 1
        elif self._record_action(
            "wait" if action == "apply" and self._would_be_inactive(tag, form) else action, proposal
        ):
            upsert_form(concept, tag, form, displace=True)
            for demoted_form in self.entry.forms[tag] if is_preferred else ():
                if (demoted_form.text, demoted_form.status) == (self.current_values.get(tag, _ABSENT)[0], "admitted"):
                    upsert_form(concept, tag, demoted_form, displace=False)

    def _would_be_inactive(self, tag: str, form: TermForm) -> bool:
        """Return whether `form` would be stored but inactive, as a synonym is under an override."""
        if form.status == "preferred" and len(self.concept.slots[tag].forms) < 2 and not self.concept.do_not_translate:
            return False
        concept_copy = replace(self.concept, slots={tag: replace(self.concept.slots[tag], state="accepted")})
        upsert_form(concept_copy, tag, form, displace=True)
        return get_slot_field_values(concept_copy, tag)[f"{tag} {form.text}"][0] not in ("allowed", "forbidden")

    def _queue_for_review(self, tag: str, slot: Slot, proposal: ChangeProposal, label: str) -> None:
        """Queue a new draft or conflicting form. The `label` `not approved` also disputes an approved translation."""
        field_key = f"{tag} {proposal.text}"
        role, origin_rank = self.current_values.get(field_key, _ABSENT)
        proposal = replace(proposal, why="conflict" if label == "conflict" else "draft")
        if label == "not approved" and role == "allowed":
            if get_proposal_key(proposal) in self.candidate.history.settled_proposals:
                return
            if self.file.overwrite or self._is_unchanged_since_base(field_key):
                slot.forms = [form for form in slot.forms if form.text != proposal.text or not form.is_approved]
            elif origin_rank <= get_origin_rank(IMPORTED):
                proposal = replace(proposal, why="conflict", status="forbidden")
        elif not self._find_pending_proposals(proposal) and self.candidate.has_recorded_form(tag, proposal.text):
            return
        self._record_action("wait", proposal)
