"""Add entries to a glossary, reporting an outcome for each. All validation precedes the first write."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec

from termgate.errors import ConflictError, InputError
from termgate.gate import slot_transitions
from termgate.importing import import_log
from termgate.importing.decisions import build_import_decisions, format_decisions
from termgate.importing.homograph_resolution import ImportTarget
from termgate.importing.identity import IdentityResolver
from termgate.importing.import_log import ImportRecord
from termgate.importing.merge_base import IncomingFile, RevisionBase
from termgate.importing.merging import RowMerger, combine_rows
from termgate.importing.proposals import get_current_value
from termgate.importing.report import ImportSummary, RowOutcome, UnappliedCell
from termgate.languages.normalization import is_same_term
from termgate.model import ChangeProposal, Concept, DecisionRecord, Progress, Slot
from termgate.storage.table import encode
from termgate.termbase.changesets import (
    ChangesetRecorder,
    create_changeset,
    find_changeset,
    finish_changeset,
    save_changeset,
)
from termgate.termbase.entries import GlossaryEntry, PackedEntries, encode_entry, pause_garbage_collection
from termgate.termbase.term_candidates import transfer_imported_usage
from termgate.termbase.termbase import EDIT_BATCH_SIZE, MAX_CONCEPT_BYTES, Termbase

MAX_ENTRY_BYTES = MAX_CONCEPT_BYTES // 2
"""Half the concept limit, to reserve space for the evidence that runs add."""


def add_entries(
    termbase: Termbase, entries: Iterable[GlossaryEntry], *, actor: str = "", dry_run: bool = False
) -> ImportSummary:
    import_plan = plan_import(termbase, entries)
    return import_plan.summary if dry_run else import_plan.apply_plan(termbase, actor=actor)


@pause_garbage_collection()
def plan_import(
    termbase: Termbase,
    entries: Iterable[GlossaryEntry],
    file: IncomingFile | None = None,
    summary: ImportSummary | None = None,
) -> ImportPlan:
    packed_entries = entries if isinstance(entries, PackedEntries) else PackedEntries(entries)
    return ImportPlan(termbase, packed_entries, file or IncomingFile(), summary or ImportSummary())


class _TargetOutcome(msgspec.Struct, gc=False):
    action: Literal["added", "updated", "unchanged", "skipped"]
    detail: str = ""
    conflicts: Sequence[UnappliedCell] = ()
    drafts: Sequence[UnappliedCell] = ()
    earlier: Sequence[UnappliedCell] = ()
    unapproved: int = 0


_ADDED, _UNCHANGED = _TargetOutcome("added"), _TargetOutcome("unchanged")


class ImportPlan:
    """`summary` describes what `apply_plan` will do, and afterwards what it did."""

    def __init__(self, termbase: Termbase, entries: PackedEntries, file: IncomingFile, summary: ImportSummary) -> None:
        self.glossary, self.entries, self.file, self.summary = termbase.glossary, entries, file, summary
        if unknown_languages := entries.languages.difference(self.glossary.languages):
            raise InputError(f"Glossary {self.glossary.name!r} has no target language {min(unknown_languages)}.")
        self._unparsed_rows = summary.rows
        self.identity_resolver = IdentityResolver(termbase, entries, file)
        targets = (target for _, target in sorted(self.identity_resolver.targets.items()))
        self.targets = list(dict.fromkeys(target for target in targets if isinstance(target, ImportTarget)))
        self._outcomes = {target: self._plan_target(target) for target in self.targets}
        self._contents = entries.compute_digest()
        # Among homographs, the rows of a repeated file could match differently, because it has changed them.
        if file.name and not (file.approve or file.overwrite or file.base) and self._is_repeated(termbase):
            self._outcomes |= {t: _UNCHANGED for t, o in self._outcomes.items() if o.action in ("added", "updated")}
        self._update_summary()

    def _is_repeated(self, termbase: Termbase) -> bool:
        """Return whether the last import of this file name had the same contents, and has not been reverted since."""
        if self.identity_resolver.has_checkout_removals:
            return False
        records = import_log.list_import_records(termbase)
        record = next((record for record in records if record.file == self.file.name), None)
        if not (record and record.contents == self._contents and record.ended > max(r.undone for r in records)):
            return False
        return not ((changeset := find_changeset(termbase, record.id)) and changeset.revert)

    def get_combined_entry(self, target: ImportTarget) -> GlossaryEntry:
        """Return all of the file's rows for `target`, combined into one entry."""
        rows = [self.entries[entry_index] for entry_index in sorted(target.rows)]
        if len(rows) > 1 and target.is_stored and (candidate := self.identity_resolver.get_candidate(target.id)):
            # An exported row for a source synonym does not conflict with an edit to the primary term's row.
            rows = [
                row
                for row in rows
                if row.id
                or candidate.matches_primary_term(row.terms[0].text)
                or not candidate.matches_exported_row(row)
            ] or rows
        return combine_rows(sorted(rows, key=lambda row: not row.id), target)

    def encode_row(self, target: ImportTarget) -> bytes:
        if len(target.rows) == 1:
            return self.entries.encoded_entries[target.rows[0]]
        return encode_entry(self.get_combined_entry(target))

    def _get_stored_concept(self, target: ImportTarget) -> Concept | None:
        return self.identity_resolver.decode_concept(target.id) if target.is_stored else None

    def _apply_entry(self, concept: Concept, before: Concept | None, target: ImportTarget) -> RowMerger | None:
        """Merge the entry for `target` into `concept`, which is a copy of `before`, or else empty."""
        entry = self.get_combined_entry(target)
        if before is None:
            concept.terms, concept.definition, concept.category = entry.terms, entry.definition, entry.category
            concept.do_not_translate, concept.case_sensitive = bool(entry.do_not_translate), bool(entry.case_sensitive)
            concept.notes = entry.notes
            for language, forms in entry.forms.items():
                concept.slots[language].forms = forms
            # Reuse its machine translations to avoid new requests.
            if reverted_concept := self.identity_resolver.get_reverted_concept(target):
                for tag in (concept.slots.keys() & reverted_concept.slots.keys()) - entry.forms.keys():
                    concept.slots[tag].forms = [
                        form for form in reverted_concept.slots[tag].forms if form.checked and not form.is_approved
                    ]
            if not (entry.rejected or self.file.approve or entry.pending_labels):
                return None
            before = msgspec.structs.replace(self._copy_concept(concept), log="")
        if concept.deleted:
            return None
        return RowMerger(concept, self.identity_resolver.build_candidate(before, target), entry)

    def _copy_concept(self, concept: Concept) -> Concept:
        return self.identity_resolver.termbase.concepts.decode_record(encode(concept))

    def _simulate_merge(self, target: ImportTarget) -> tuple[Concept | None, Concept, RowMerger | None]:
        before, concept = self._get_stored_concept(target), self._get_stored_concept(target)
        concept = concept or Concept(target.id, [], slots={tag: Slot() for tag in self.glossary.languages})
        return before, concept, self._apply_entry(concept, before, target)

    def _plan_target(self, target: ImportTarget) -> _TargetOutcome:
        if target.is_copied:
            return _UNCHANGED
        # Most new rows need no simulated merge: they are small, with nothing to review or reject.
        row = self.entries.encoded_entries[target.rows[0]]
        has_drafts = b"draft" in row or b"not approved" in row
        if not (target.is_stored or len(target.rows) > 1 or has_drafts or len(row) > 10_000 or self.glossary.retired):
            return _ADDED
        (before, concept, merger), line = self._simulate_merge(target), self.entries.headers[min(target.rows)].line
        if concept != before:
            self._validate_change(before, concept, line)
        decisions = [] if concept == before else build_import_decisions(before, concept)
        return _build_outcome(before, concept, merger, decisions, line)

    def _validate_change(self, before: Concept | None, concept: Concept, line: int) -> None:
        if len(encode(concept)) > MAX_ENTRY_BYTES + len(encode(before or "")) // 2:
            raise InputError(f"Line {line}: {concept.term!r} with its notes is over {MAX_ENTRY_BYTES:,} bytes.")
        previous_forms = {tag: slot.forms for tag, slot in before.slots.items()} if before else {}
        for tag, slot in concept.slots.items():
            for form in slot.forms:
                if form.origin in self.glossary.retired and form not in previous_forms.get(tag, ()):
                    raise InputError(
                        f"Line {line}: the origin {form.origin!r} is retired, so nothing can be written with it."
                    )

    def _update_summary(self) -> None:
        summary, rows = self.summary, [RowOutcome(row.line, "skipped", row.term) for row in self.entries.headers]
        for entry_index, reason in self.identity_resolver.targets.items():
            if isinstance(reason, str):
                rows[entry_index].detail = reason
        for target, outcome in self._outcomes.items():
            first_index, *other_indexes = sorted(target.rows)
            row = rows[first_index]
            row.id, row.action, row.detail = target.id, outcome.action, outcome.detail
            if target.beside and outcome.action == "added":
                row.detail = f"a new sense beside {target.beside}. To redefine that one, give its id in a column `id`"
            for index in other_indexes:
                first_entry, combined_entry = (
                    combine_rows([self.entries[each] for each in indexes], target)
                    for indexes in ([first_index], [first_index, index])
                )
                rows[index].id, rows[index].detail = target.id, f"duplicate of line {row.line}"
                if first_entry != combined_entry:
                    rows[index].action = "updated" if row.action == "added" else row.action
                    rows[index].detail = f"read with line {row.line}"
        summary.rows = sorted([*rows, *self._unparsed_rows], key=lambda row: row.line) if self._unparsed_rows else rows
        action_counts = Counter(row.action for row in summary.rows)
        for action in ("added", "updated", "unchanged", "skipped"):
            setattr(summary, action, action_counts[action])
        for name in ("conflicts", "drafts", "earlier"):
            setattr(summary, name, [cell for outcome in self._outcomes.values() for cell in getattr(outcome, name)])
        summary.unapproved = sum(outcome.unapproved for outcome in self._outcomes.values())

    def iter_merged_concepts(self) -> Iterator[Concept]:
        """Yield the targeted concepts as they will be after the import."""
        for before, concept, _ in map(self._simulate_merge, self.targets):
            if not concept.deleted:
                slot_transitions.reconcile_slots(before, concept)
                yield concept

    @pause_garbage_collection()
    def apply_plan(
        self,
        termbase: Termbase,
        *,
        actor: str = "",
        on_progress: Progress | None = None,
        languages: Iterable[str] = (),
        transfer_usage: bool = True,
    ) -> ImportSummary:
        """Write the plan to `termbase`: the one planned for, or its saved version if that was a draft.

        `languages` are the languages that the import added to it. With `transfer_usage`, each written concept
        takes the usage of the term candidates that it names.
        """
        changed_targets = [t for t in self.targets if self._outcomes[t].action in ("added", "updated")]
        record = self._begin_import(termbase, changed_targets, list(languages)) if self.file.name else None
        recorder = termbase
        if record and (changeset := find_changeset(termbase, record.id)):
            recorder = ChangesetRecorder(termbase, changeset)
        batch: dict[str, tuple[int, ImportTarget]] = {}

        def merge_concept(concept: Concept) -> list[DecisionRecord]:
            # Merge again, since the concept may have changed since it was read.
            order, target = batch[concept.id]
            before = self._copy_concept(concept) if concept.terms else None
            if target.is_stored and before is None:
                self._outcomes[target] = _TargetOutcome("skipped", "it was deleted during the import")
                return []
            if before and not (target.is_stored or is_same_term(before.term, target.term, self.glossary.source)):
                raise ConflictError(f"Another import has just used the id {concept.id!r}. Run this import again.")
            merger, concept.order = self._apply_entry(concept, before, target), concept.order if before else order
            decisions, line = build_import_decisions(before, concept), self.entries.headers[min(target.rows)].line
            self._outcomes[target] = _build_outcome(before, concept, merger, decisions, line) if merger else _ADDED
            return decisions

        # A timestamp orders imports without a shared counter. Adjacent ids share a storage page.
        sorted_targets = sorted(enumerate(changed_targets, time.time_ns() // 1000), key=lambda item: item[1].id)
        for start in range(0, len(sorted_targets), EDIT_BATCH_SIZE):
            batch = {target.id: (order, target) for order, target in sorted_targets[start : start + EDIT_BATCH_SIZE]}
            recorder.edit_in_batches(batch, merge_concept, actor=actor or self.file.who, create=True)
            if record:
                action_counts = Counter(self._outcomes[target].action for _, target in batch.values())
                record.added += action_counts["added"]
                record.updated += action_counts["updated"]
                import_log.save_import_record(termbase, record)
            if on_progress:
                on_progress(start + len(batch), len(sorted_targets))
        if changed_targets:
            self._update_summary()
            if transfer_usage:
                transfer_imported_usage(recorder, {target.id for target in changed_targets})
        if record:
            finish_changeset(recorder)
            record.ended = time.time()
            import_log.save_import_record(termbase, record)
            self.summary.import_id = record.id if record.has_changes else ""
        return self.summary

    def _begin_import(
        self, termbase: Termbase, changed_targets: list[ImportTarget], languages: list[str]
    ) -> ImportRecord | None:
        """Store and return the import's record, or that of its interrupted attempt. Return None if it needs none."""
        file, contents = self.file, self._contents
        records = [record for record in import_log.list_import_records(termbase) if not record.undone]
        same_records = [record for record in records if record.contents == contents]
        for record in (record for record in same_records if not record.ended):
            if (changeset := find_changeset(termbase, record.id)) and not changeset.revert:
                return record
        if file.source_path:
            logged_targets = self.targets
            is_logged = import_log.find_source_version(records, file.source_path) in same_records
        else:  # The unedited rows of an export repeat the glossary, and confirm nothing.
            is_export = file.is_unedited_export or isinstance(file.base, RevisionBase)
            logged_targets = [t for t in (changed_targets if is_export else self.targets) if t.is_stored and records]
            is_logged = bool(same_records) or not logged_targets
        if is_logged and not (changed_targets or languages):
            return None
        changeset = create_changeset("import", f"the import of {file.name}", file.who, os.urandom(4).hex())
        record = ImportRecord(changeset.id, file.name, file.who, changeset.when, 0, 0, languages, contents)
        record.concepts, record.source, record.has_rows = len(self.targets), file.source_path, bool(logged_targets)
        if logged_targets:
            import_log.save_rows(termbase, record.id, ((t.id, self.encode_row(t)) for t in logged_targets))
            import_log.prune_rows(termbase, records)
        save_changeset(termbase, changeset)
        import_log.save_import_record(termbase, record)
        return record


def _build_outcome(
    before: Concept | None, concept: Concept, merger: RowMerger | None, decisions: list[DecisionRecord], line: int
) -> _TargetOutcome:
    if concept.deleted:
        return _TargetOutcome(
            "skipped", f"it was deleted or merged. `termgate concept undelete {concept.id}` restores it"
        )
    if merger is None:
        return _ADDED

    def list_cells(proposals: Iterable[ChangeProposal]) -> list[UnappliedCell]:
        return [
            UnappliedCell(line, concept.term, concept.id, p.field, p.language, p.label, get_current_value(concept, p))
            for p in proposals
        ]

    details = [format_decisions(decisions) if before else "", *merger.remarks]
    return _TargetOutcome(
        "added" if before is None else "updated" if decisions else "unchanged",
        ". ".join(filter(None, details)),
        list_cells(proposal for proposal in merger.pending_proposals if proposal.why == "conflict"),
        list_cells(proposal for proposal in merger.pending_proposals if proposal.why == "draft"),
        list_cells(merger.stale_proposals),
        merger.unapproved_count,
    )
