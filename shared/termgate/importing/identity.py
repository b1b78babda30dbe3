"""Match each imported row to a concept: by id, or else by term and definition."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import batched

import msgspec

from termgate.editing.concepts import find_merge_targets
from termgate.errors import InputError
from termgate.importing.earlier_values import EarlierValues
from termgate.importing.homograph_resolution import ConceptCandidate, ImportTarget, select_candidate
from termgate.importing.merge_base import FileBase, IncomingFile, RevisionBase
from termgate.languages.normalization import make_index_key
from termgate.model import Concept
from termgate.termbase.entries import EntryHeader, GlossaryEntry, PackedEntries, clear_gate_fields, entry_to_concept
from termgate.termbase.ids import to_store_key
from termgate.termbase.index import compute_digest
from termgate.termbase.senses import find_distinguishing_attribute, get_sense_attributes
from termgate.termbase.termbase import EDIT_BATCH_SIZE, Termbase

MAX_HOMOGRAPHS = 200

_RANDOM_ID = re.compile(r"[0-9a-f]{12,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class IdentityResolver:
    """`targets` maps each entry index to its `ImportTarget`, or to the reason that it cannot be resolved."""

    def __init__(self, termbase: Termbase, entries: PackedEntries, file: IncomingFile) -> None:
        self.termbase, self.entries, self.file, self.source = termbase, entries, file, termbase.glossary.source
        rows = [row for row in entries.headers if row.term]
        self.targets: dict[int, ImportTarget | str] = {
            r.position: "no source term" for r in entries.headers if not r.term
        }
        is_empty = not termbase.store.list_page(termbase.concepts.collection, limit=1)
        self._encoded_concepts, self._targets_by_id = dict[str, bytes](), dict[str, ImportTarget]()
        ids_by_text = termbase.terms.find_concept_ids((row.term, self.source) for row in rows if not is_empty)
        self._ids_by_term = {term: ids for (term, _), ids in ids_by_text.items()}
        self._histories: dict[str, EarlierValues] = {}
        self._merge_target_ids: dict[str, str] = {}
        """With `overwrite`: maps the id of each merged candidate to that of the concept that it was merged into."""
        self._base_ids = file.base.concept_ids if isinstance(file.base, FileBase) else {}
        self._file_terms = {row.term for row in rows}
        self._load_concepts({self._get_concept_id(row) for row in rows if row.id}.union(*ids_by_text.values()))
        reference_counts = Counter(
            key for row in rows for key in {*self._ids_by_term.get(row.term, ()), self._get_concept_id(row)}
        )
        rows = [row for row in rows if file.approve or not self._match_unchanged_row(row, reference_counts)]
        # A duplicated row keeps its id, so the row that has the concept's term is matched first.
        for may_rename in (False, True):
            for row in (row for row in rows if row.id and row.position not in self.targets):
                self._match_by_id(row, may_rename)
        groups: dict[str, list[EntryHeader]] = defaultdict(list)
        for row in rows:
            groups[make_index_key(row.term, self.source)].append(row)
        for group in groups.values():
            if len(group) > 1 or group[0].term in self._ids_by_term:
                self._match_by_term(group)
            elif group[0].position not in self.targets:
                self._assign_target(group[0].position, self._create_target(group[0], group[0].definition))
        self._reassign_merged_rows()
        self._generate_concept_ids()

    @property
    def has_checkout_removals(self) -> bool:
        """Whether a Git checkout removed a concept that a row refers to, or one of its values."""
        return any(h.is_deleted_by_checkout or h.other_branch_values for h in self._histories.values())

    def decode_concept(self, key: str) -> Concept:
        """Return a new copy of the stored concept `key`, as it was when loaded."""
        return self.termbase.concepts.decode_record(self._encoded_concepts[key])

    def build_candidate(self, concept: Concept, target: ImportTarget) -> ConceptCandidate:
        return ConceptCandidate(concept, target, self.file, self.source, self._load_history)

    def _load_history(self, concept: Concept) -> EarlierValues:
        if concept.log not in self._histories:
            self._histories[concept.log] = EarlierValues(self.termbase, concept, self.file)
        return self._histories[concept.log]

    def _get_concept_id(self, row: EntryHeader) -> str:
        return self._base_ids.get(row.id) or to_store_key(row.id)

    def get_reverted_concept(self, target: ImportTarget) -> Concept | None:
        """Return the concept for `target` if undoing an import, or a Git checkout, deleted it."""
        concept = self._find_equal_concept(target)
        return concept if concept and concept.deleted else None

    def _find_equal_concept(self, target: ImportTarget) -> Concept | None:
        concept = self.decode_concept(target.id) if target.id in self._encoded_concepts else None
        return concept if concept and (concept.term, concept.definition) == (target.term, target.definition) else None

    def _load_concepts(self, ids: Iterable[str]) -> None:
        missing_ids = [key for key in ids if key not in self._encoded_concepts]
        for batch in batched(missing_ids, EDIT_BATCH_SIZE, strict=False):
            items = self.termbase.store.get(self.termbase.concepts.collection, batch)
            self._encoded_concepts |= {key: item.data for key, item in items.items()}

    def get_candidate(self, key: str) -> ConceptCandidate | None:
        if key not in self._encoded_concepts:
            return None
        concept = self.decode_concept(key)
        target = self._targets_by_id.get(key) or ImportTarget(key, concept.term, concept.definition, is_stored=True)
        candidate = self.build_candidate(concept, target)
        is_reverted = concept.deleted and candidate.history.is_deleted_by_revert and not candidate.base
        if concept.deleted and candidate.history.is_deleted_by_checkout:
            # The unedited rows of another branch's export are no additions.
            is_exported = self.file.is_unedited_export or (isinstance(self.file.base, RevisionBase) and candidate.base)
            is_reverted = not is_exported
        if not is_reverted:  # Overwriting a deleted concept would make undelete impossible.
            self._targets_by_id[key] = target
        if not concept.deleted:
            return candidate
        if is_reverted or not self.file.name:
            return None
        if self.file.overwrite:  # It recreates a deleted concept, but a merged one still exists in its merge target.
            if not (merge_targets := find_merge_targets(self.termbase, concept)):
                return None
            self._merge_target_ids[key] = merge_targets[0].id
        return candidate

    def _reassign_merged_rows(self) -> None:
        """Move the rows of each merged concept to its merge target, unless the file has a row for that target.

        Rows that are not moved are skipped, as they are without `overwrite`.
        """
        self._load_concepts(self._merge_target_ids.values())
        matched_ids = {key for key, target in self._targets_by_id.items() if target.rows}
        for merged_id, target_id in list(self._merge_target_ids.items()):
            if target_id not in matched_ids and (candidate := self.get_candidate(target_id)):
                for entry_index in self._targets_by_id[merged_id].rows:
                    self._assign_target(entry_index, candidate.target)

    def _assign_target(self, entry_index: int, target: ImportTarget | str) -> None:
        self.targets[entry_index] = target
        if isinstance(target, ImportTarget):
            target.rows.append(entry_index)

    def _match_unchanged_row(self, row: EntryHeader, reference_counts: Counter[str]) -> bool:
        """Fast path for reimports: match `row` if it equals a stored concept that no other row references."""
        key, *other_ids = self._ids_by_term.get(row.term) or [""]
        if other_ids or reference_counts[key] > 1 or key not in self._encoded_concepts or row.id not in ("", key):
            return False
        concept, entry = self.decode_concept(key), self.entries[row.position]
        forms = {
            tag: slot.forms if slot.forms == forms else clear_gate_fields(slot.forms)
            for tag, forms in entry.forms.items()
            if (slot := concept.slots.get(tag))
        }
        stored_entry = GlossaryEntry(
            concept.terms, concept.definition, row.id, concept.category, None, None, concept.notes, forms
        )
        if concept.deleted or entry != msgspec.structs.replace(stored_entry, line=entry.line):
            return False
        target = ImportTarget(key, row.term, row.definition, is_stored=True, rows=[row.position], is_copied=True)
        self.targets[row.position] = self._targets_by_id[key] = target
        return True

    def _match_by_id(self, row: EntryHeader, may_rename: bool) -> None:
        """Match `row` by id. Many files number from 1, so only an id known to be the glossary's counts alone."""
        if (candidate := self.get_candidate(self._get_concept_id(row))) is None:
            return
        entry = self.entries[row.position]
        if candidate.target.rows:
            first_row = self.entries.headers[candidate.target.rows[0]]
            is_match = row.term == first_row.term and row.definition in ("", first_row.definition or row.definition)
        else:
            is_own_id = _RANDOM_ID.fullmatch(row.id) or (isinstance(self.file.base, RevisionBase) and candidate.base)
            has_term = (
                candidate.has_name(row.term) if may_rename else any(candidate.is_named(f.text) for f in entry.terms)
            )
            if has_term:
                is_match = bool(
                    is_own_id
                    or row.id in self._base_ids
                    or not candidate.concept.definition
                    or candidate.matches_definition(row.definition)
                    or candidate.count_matching_languages(entry)
                )
            else:  # In a file that was renumbered, the old term is in another row or the new one is already stored.
                is_renumbered = candidate.concept.term in self._file_terms or row.term in self._ids_by_term
                is_match = may_rename and bool(is_own_id or (row.id in self._base_ids and not is_renumbered))
        if is_match:
            candidate.target.by_id = True
            self._assign_target(row.position, candidate.target)

    def _match_by_term(self, group: list[EntryHeader]) -> None:
        if not (unmatched_rows := [row for row in group if row.position not in self.targets]):
            return
        candidates = [
            candidate for key in self._ids_by_term.get(group[0].term, ()) if (candidate := self.get_candidate(key))
        ]
        for candidate in candidates:
            candidate.rows = [self.entries[entry_index] for entry_index in candidate.target.rows]
        rows = {row.position: self.entries[row.position] for row in group}
        sense_attribute = find_distinguishing_attribute([e for e in rows.values() if not e.id and not e.definition])
        # Rows with the highest match score are assigned first, so the result is independent of row order.
        match_scores = {
            index: max((k.compute_match_score(entry) for k in candidates), default=())
            for index, entry in rows.items()
            if len(unmatched_rows) > 1
        }
        for row in sorted(
            unmatched_rows, key=lambda r: (bool(r.id), bool(r.definition), match_scores.get(r.position)), reverse=True
        ):
            entry = rows[row.position]
            attribute = "" if row.id or row.definition else sense_attribute
            label = attribute and f"{attribute}: {get_sense_attributes(entry)[attribute]}"
            if (match := select_candidate(entry, candidates, [r.definition for r in group], attribute)) is None:
                if len(candidates) >= MAX_HOMOGRAPHS:
                    raise InputError(f"Line {row.line}: over {MAX_HOMOGRAPHS} concepts would be named {row.term!r}.")
                target = self._create_target(row, row.definition or label)
                target.beside = next(
                    (k.target.id for k in candidates if k.matches_row_term(entry) and not k.target.rows), ""
                )
                candidates.append(match := self.build_candidate(entry_to_concept(entry), target))
            if isinstance(match, ConceptCandidate):
                match.rows.append(entry)
                is_spelling_variant = match.target.is_stored and not match.is_named(row.term)
                match.target.in_doubt |= is_spelling_variant and match.conflicts_with_row(entry)
            self._assign_target(row.position, match.target if isinstance(match, ConceptCandidate) else match)

    def _create_target(self, row: EntryHeader, definition: str) -> ImportTarget:
        key = "" if to_store_key(row.id) in self._targets_by_id else to_store_key(row.id)
        target = ImportTarget(key, row.term, definition, given_id="" if key == row.id else row.id)
        return self._targets_by_id.setdefault(key, target) if key else target

    def _generate_concept_ids(self) -> None:
        """Derive ids by hashing, so that separate stores and concurrent writers assign the same ids to one file."""
        targets = list(dict.fromkeys(t for t in self.targets.values() if isinstance(t, ImportTarget) and not t.id))
        attempt = 0
        while targets:
            attempt += 1
            for target in targets:
                target.id = compute_digest(*[target.term, target.definition, str(attempt)][:attempt], size=6)
            self._load_concepts(target.id for target in targets)
            for target in targets:
                # An equal concept created since the term lookup is the same concept, from a concurrent writer.
                if (concept := self._find_equal_concept(target)) is None or concept.deleted:
                    self.get_candidate(target.id)
            targets = [t for t in targets if self._targets_by_id.setdefault(t.id, t) is not t]
