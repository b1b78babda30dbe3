"""List and resolve the conflicts and drafts that imports queued for review."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import msgspec

from termgate.errors import InputError
from termgate.importing import proposals
from termgate.importing.report import UnappliedCell
from termgate.model import ChangeProposal, Concept, DecisionRecord
from termgate.storage.table import encode
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.views import MaterializedView


class PendingProposal(msgspec.Struct):
    id: str
    concept: str
    term: str
    current: str
    proposal: ChangeProposal


def _project_pending_proposals(concept: Concept) -> list[PendingProposal] | None:
    def describe_proposal(proposal: ChangeProposal) -> PendingProposal:
        key = compute_digest(concept.id, encode(proposal).decode(), size=4)
        return PendingProposal(key, concept.id, concept.term, proposals.get_current_value(concept, proposal), proposal)

    return list(map(describe_proposal, concept.proposals)) or None


def list_pending_proposals(termbase: Termbase, languages: Sequence[str] = ()) -> list[PendingProposal]:
    tags = [termbase.resolve_language(name) for name in languages]
    rows = MaterializedView(termbase, "proposals", list[PendingProposal], _project_pending_proposals).load_rows()
    selected = (pending for row in rows.values() for pending in row if not tags or pending.proposal.language in tags)
    return sorted(selected, key=lambda pending: (pending.term.casefold(), pending.concept, pending.proposal.language))


def select_accept_arguments(termbase: Termbase, file_name: str, cells: Sequence[UnappliedCell]) -> list[str]:
    """Return the `--accept` values for exactly the conflicts `cells`, except where the file has several values.

    That is `file_name`, unless it also denotes the conflicts of another file with this name.
    """
    cell_keys = {(cell.id, cell.field, cell.language, cell.file) for cell in cells}
    conflicts = [pending for pending in list_pending_proposals(termbase) if pending.proposal.why == "conflict"]
    own = [c for c in conflicts if (c.concept, c.proposal.field, c.proposal.language, c.proposal.label) in cell_keys]
    preferred_counts = Counter(_get_field_key(c) for c in own if c.proposal.status == "preferred")
    ids = [c.id for c in own if c.proposal.status != "preferred" or preferred_counts[_get_field_key(c)] == 1]
    return [file_name] if ids and ids == [c.id for c in conflicts if c.proposal.file == file_name] else ids


def _get_field_key(pending: PendingProposal) -> tuple[str, str, str]:
    return pending.concept, pending.proposal.field, pending.proposal.language


def resolve_proposals(
    termbase: Termbase, accept: Sequence[str], dismiss: Sequence[str], *, actor: str, languages: Sequence[str] = ()
) -> list[PendingProposal]:
    """Accept or dismiss proposals by id, or all of a file's conflicts by file name. An unknown id resolves nothing.

    With `languages`, only their proposals are resolved.
    """
    proposals_by_id = {pending.id: pending for pending in list_pending_proposals(termbase, languages)}
    ids_by_file = defaultdict[str, list[str]](list)
    for pending in proposals_by_id.values():
        if pending.proposal.why == "conflict":
            ids_by_file[pending.proposal.file].append(pending.id)
    accept, dismiss = (
        [key for name in names for key in ids_by_file[PurePath(name).name] or [name]] for names in (accept, dismiss)
    )
    if unknown_ids := [key for key in (*accept, *dismiss) if key not in proposals_by_id]:
        raise InputError(f"No conflict has the id or file {unknown_ids[0][:40]!r}. `termgate conflicts` lists them.")
    selected_proposals, accepted_ids = [proposals_by_id[key] for key in dict.fromkeys((*dismiss, *accept))], set(accept)
    preferred_field_keys = [
        _get_field_key(w) for w in selected_proposals if w.id in accepted_ids and w.proposal.status == "preferred"
    ]
    if len(set(preferred_field_keys)) < len(preferred_field_keys) or accepted_ids & set(dismiss):
        raise InputError("Those choices contradict each other: accept one value for each field.")

    proposals_by_concept = defaultdict[str, list[PendingProposal]](list)
    for pending in selected_proposals:
        proposals_by_concept[pending.concept].append(pending)

    def resolve_concept_proposals(concept: Concept) -> Iterator[DecisionRecord]:
        for pending in proposals_by_concept[concept.id]:
            resolve = proposals.accept_proposal if pending.id in accepted_ids else proposals.decline_proposal
            yield resolve(concept, pending.proposal)

    termbase.edit_concepts(proposals_by_concept, resolve_concept_proposals, actor=actor)
    return selected_proposals
