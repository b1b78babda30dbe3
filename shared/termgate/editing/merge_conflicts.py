"""Conflicts that must be resolved manually before two concepts can be merged."""

import shlex
from collections.abc import Collection, Iterator
from typing import NamedTuple

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import matches_forbidden_form, matches_rejection
from termgate.model import Concept, Slot, TermForm, get_origin_rank


class MergeConflict(NamedTuple):
    """A form of one concept that the other concept forbids or rejects."""

    language: str
    form: TermForm
    form_owner: Concept
    blocking_concept: Concept
    action: str
    """`forbid` or `reject`."""
    blocking_text: str
    """The forbidden or rejected text that matches `form`."""


def find_merge_conflicts(source: Concept, target: Concept, retired_origins: Collection[str]) -> list[MergeConflict]:
    conflicts: list[MergeConflict] = []
    for language in source.slots:
        # A generated form of `source` that `target` blocks is not a conflict: it is unapproved, and `target` loses no
        # data.
        source_forms = [
            form
            for form in _get_retained_forms(source, language)
            if form.is_approved and form.origin not in retired_origins
        ]
        for form_owner, other, forms in (
            (target, source, _get_retained_forms(target, language)),
            (source, target, source_forms),
        ):
            conflicts += [
                conflict for form in forms for conflict in _iter_form_conflicts(form, language, form_owner, other)
            ]
    return [conflict for index, conflict in enumerate(conflicts) if conflict not in conflicts[:index]]


def validate_merge(source: Concept, target: Concept, retired_origins: Collection[str]) -> None:
    if source.do_not_translate != target.do_not_translate:
        marked_concept = source if source.do_not_translate else target
        raise InputError(f"Only {marked_concept.term!r} is marked do-not-translate. Mark both or neither, then merge.")
    if conflicts := find_merge_conflicts(source, target, retired_origins):
        raise InputError(
            "\n".join([*map(_format_conflict_message, conflicts), "Nothing was merged. Resolve that, then merge."])
        )


def _format_conflict_message(conflict: MergeConflict) -> str:
    language, form, form_owner, other, action, text = conflict
    blocking_reference, owner_reference = (
        (other.id, form_owner.id) if form_owner.term == other.term else (other.term, form_owner.term)
    )
    unblock_command = shlex.join(["termgate", "override", f"un{action}", blocking_reference, "--to", language, text])
    block_command = shlex.join(["termgate", "override", action, owner_reference, "--to", language, form.text])
    return (
        f"In {language}, {form.text!r} is a translation of {form_owner.term!r} ({form.origin}), "
        f"but {'forbidden' if action == 'forbid' else 'rejected'} for {other.term!r}.\n"
        f"  To keep it: {unblock_command}\n  To block it: {block_command}"
    )


def _get_retained_forms(concept: Concept, language: str) -> list[TermForm]:
    """Return the active forms, plus approved forms that are outranked but not blocked."""
    stored_forms = concept.slots.get(language, Slot()).forms
    unblocked_forms = [
        f
        for f in stored_forms
        if f.is_approved and f.status != "forbidden" and not _find_blocking_texts(concept, f, language)
    ]
    return get_active_translations(concept, language).allowed_forms + unblocked_forms


def _iter_form_conflicts(form: TermForm, language: str, form_owner: Concept, other: Concept) -> Iterator[MergeConflict]:
    # Skip a block that `form_owner` also has, since it is already overridden there. An interrupted merge leaves such
    # duplicates.
    overridden_blocks = _find_blocking_texts(form_owner, form, language)
    for (action, level), text in _find_blocking_texts(other, form, language).items():
        if (action, level) not in overridden_blocks:
            yield MergeConflict(language, form, form_owner, other, action, text)


def _find_blocking_texts(concept: Concept, form: TermForm, language: str) -> dict[tuple[str, int], str]:
    """Return the approved forbidden or rejected texts of `concept` that match `form`, keyed by action and rank."""
    slot = concept.slots.get(language) or Slot()
    forbidden_forms = (
        forbidden_form
        for forbidden_form in slot.forms
        if forbidden_form.status == "forbidden" and forbidden_form.is_approved
    )
    blocking_texts = {
        ("forbid", get_origin_rank(forbidden_form.origin)): forbidden_form.text
        for forbidden_form in forbidden_forms
        if matches_forbidden_form(forbidden_form, form, concept, language)
    }
    if rejected := [text for text in slot.rejected if matches_rejection(text, form.text, concept, language)]:
        blocking_texts["reject", 0] = rejected[0]
    return blocking_texts
