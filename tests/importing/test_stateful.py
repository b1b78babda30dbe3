"""A seeded random sequence of exports in every format, file edits, runs, manual edits and delayed imports.

It includes vendors' files, edits that contradict a ban, concurrent imports, and imports and undos that are killed.
"""

import itertools
import random
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import openpyxl
import pytest

from termgate.editing import apply_term_correction
from termgate.editing.concepts import ConceptEdit, delete_concepts, edit_concept
from termgate.formats.glossaries import FORMATS, export_glossary
from termgate.gate.active_translations import get_active_translations
from termgate.importing.conflicts import list_pending_proposals, resolve_proposals
from termgate.importing.file_import import FileImport, import_file
from termgate.importing.import_log import list_imports
from termgate.model import GeneratorResponse
from termgate.operations.import_rollback import undo_import
from tests.operations.helpers import SimulatedCrashError, create_workspace, inject_crash_at_write
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill

LANGUAGES = ("de", "fr")
TERMS = """en,definition,synonyms,de,fr
mole,a dark spot,,Muttermal,
mole,a unit,,Mol,
bruise,blood under the skin,contusion,Bluterguss; Hämatom,
scar,,,,balafre
wrinkle,a fold,,,
freckle,,,,
"""
SUFFIXES = {"xlsx": ".xlsx", "json": ".json", "tmx": ".tmx", "omegat": ".txt"} | dict.fromkeys(
    ("tbx", "tbx2", "tbx3"), ".tbx"
)


@dataclass
class ExportCopy:
    """A copy of an export.

    `exported_forms` is each slot's form at export time, and `step` is the export's step number.
    """

    path: Path
    format: str
    languages: list
    step: int
    exported_forms: dict
    edits: dict = field(default_factory=dict)
    in_place: bool = False
    saved_as: Path | None = None


class UniqueResponseProvider(ScriptedProviders):
    """Generates a unique translation for each request, which passes the gate."""

    def __init__(self, generate_word):
        super().__init__()
        self.generate_word, self.responses = generate_word, {}

    def build_response(self, role, question):
        if not role.startswith("generator"):
            return super().build_response(role, question)
        key = question.subject.term, question.subject.definition, question.language
        text = self.responses.get(key) or self.responses.setdefault(key, self.generate_word("machine"))
        self.back_translations[text] = key[0]
        return GeneratorResponse(text)


class ImportStateMachine:
    def __init__(self, store, directory, seed):
        self.rng, self.directory, self.workspace = random.Random(seed), directory, create_workspace(store)
        self.word_counter, self.step, self.outcome_counts = (
            itertools.count(),
            0,
            dict.fromkeys(("applied", "conflict", "old", "banned", "killed"), 0),
        )
        (directory / "terms.csv").write_text(TERMS, encoding="utf-8")
        import_file(self.workspace, directory / "terms.csv")
        self.termbase = self.workspace.open()
        self.manual_texts = {"Muttermal", "Mol", "Bluterguss", "Hämatom", "balafre"}
        self.unedited_copies, self.pending_copies = [ExportCopy(directory / "terms.csv", "csv", [], 0, {})], []
        self.last_edit_steps = {}
        """The step of the last manual change to each slot's preferred form."""

    def generate_word(self, prefix):
        return prefix + "".join(chr(97 + int(digit)) for digit in f"{next(self.word_counter):04}")

    def generate_manual_word(self):
        self.manual_texts.add(word := self.generate_word("person"))
        return word

    def snapshot_concepts(self):
        return dict(self.termbase.concepts.iter_records())

    def get_preferred_forms(self):
        return {(c.id, tag): get_active_translations(c, tag).preferred for c in self.termbase for tag in LANGUAGES}

    def import_copy(self, export_copy, **options):
        path = shutil.copy(export_copy.path, export_copy.saved_as) if export_copy.saved_as else export_copy.path
        return import_file(self.workspace, path, targets=export_copy.languages, **options)

    def run_fill(self):
        run_scripted_fill(self.termbase, UniqueResponseProvider(self.generate_word), concurrency=1)

    def create_export(self):
        format, name = self.rng.choice(list(FORMATS)), self.generate_word("export")
        languages = [self.rng.choice(LANGUAGES)] if format in ("deepl", "omegat") else []
        preferred_texts = {
            slot_key: form.text
            for slot_key, form in self.get_preferred_forms().items()
            if form and slot_key[1] in (languages or LANGUAGES)
        }
        if not preferred_texts:
            return
        [path] = export_glossary(
            self.termbase, self.directory / (name + SUFFIXES.get(format, ".csv")), format=format, languages=languages
        ).files
        paths = [
            Path(shutil.copy(path, self.directory / f"{prefix}-{Path(path).name}")) for prefix in ("kept", "ann", "bob")
        ]
        self.unedited_copies.append(ExportCopy(paths[0], format, languages, self.step, preferred_texts))
        for copy_path in (*paths[1:], Path(path)):
            self.edit_copy(
                ExportCopy(copy_path, format, languages, self.step, preferred_texts, in_place=copy_path == Path(path))
            )

    def edit_copy(self, export_copy):
        excel_workbook = openpyxl.load_workbook(export_copy.path) if export_copy.format == "xlsx" else None
        for slot_key in self.rng.sample(
            sorted(export_copy.exported_forms), min(len(export_copy.exported_forms), self.rng.randint(1, 3))
        ):
            old, new = export_copy.exported_forms[slot_key], self.generate_manual_word()
            if (
                old == "Mol"
                or list(export_copy.exported_forms.values()).count(old) > 1
                or not old.startswith(("machine", "person", "Mu", "Bl"))
            ):
                continue  # Replacing its text would edit other cells too.
            if excel_workbook:
                [cell] = [cell for row in excel_workbook.active for cell in row[1:3] if cell.value == old]
                cell.value, export_copy.edits[slot_key] = new, new
            elif old in (text := export_copy.path.read_text(encoding="utf-8")):
                export_copy.path.write_text(text.replace(old, new), encoding="utf-8")
                export_copy.edits[slot_key] = new
        if excel_workbook:
            excel_workbook.save(export_copy.path)
        if export_copy.edits:
            self.pending_copies.append(export_copy)

    def import_unedited_copy(self):
        before, export_copy = self.snapshot_concepts(), self.rng.choice(self.unedited_copies)
        report = self.import_copy(export_copy)
        assert (report.added, report.updated, self.snapshot_concepts()) == (0, 0, before), export_copy
        self.outcome_counts["old"] += len(report.earlier)

    def import_edited_copy(self):
        if not self.pending_copies:
            return
        export_copy, before = (
            self.pending_copies.pop(self.rng.randrange(len(self.pending_copies))),
            self.get_preferred_forms(),
        )
        previous_edit_steps = dict(self.last_edit_steps)
        if not export_copy.in_place and self.rng.random() < 0.5:  # Simulate attachments saved to the same path.
            export_copy.saved_as = export_copy.path.with_stem("attachment")
        source_fields = {concept.id: (concept.names, concept.definition) for concept in self.termbase}
        report = self.import_copy(export_copy)
        after, pending_texts = (
            self.get_preferred_forms(),
            {pending_proposal.proposal.text for pending_proposal in list_pending_proposals(self.termbase)},
        )
        assert {concept.id: (concept.names, concept.definition) for concept in self.termbase} == source_fields, (
            export_copy
        )
        assert all(after[slot_key] == before[slot_key] for slot_key in before.keys() - export_copy.edits.keys()), (
            export_copy
        )
        for slot_key, new in export_copy.edits.items():
            is_applied = slot_key in after and after[slot_key] is not None and after[slot_key].text == new
            is_superseded = self.last_edit_steps.get(slot_key, 0) > export_copy.step
            if is_applied:
                assert after[slot_key].is_approved, export_copy
                assert not (is_superseded and before[slot_key] and before[slot_key].is_approved), (
                    f"{export_copy} undid {before[slot_key]}"
                )
                self.last_edit_steps[slot_key] = self.step
                self.outcome_counts["applied"] += 1
            elif new in pending_texts:
                assert after[slot_key] == before[slot_key]
                is_dated = export_copy.format in ("xlsx", "json", "tmx", "tbx", "tbx2", "tbx3")
                is_variant = any(
                    pending_proposal.proposal.status == "admitted"
                    for pending_proposal in list_pending_proposals(self.termbase)
                )
                is_in_doubt = before[slot_key].is_approved or source_fields[slot_key[0]][0][0] == "mole"
                assert is_superseded or is_variant or (is_in_doubt and not is_dated), export_copy
                self.outcome_counts["conflict"] += 1
            elif slot_key in after and new in [
                f.text for f in get_active_translations(self.snapshot_concepts()[slot_key[0]], slot_key[1]).admitted
            ]:
                continue  # The file listed the form as admitted, so it stays admitted.
            else:  # The concept was deleted, or the row is ambiguous between the "mole" homographs.
                assert any(
                    row.action == "skipped" and (row.id == slot_key[0] or row.term == "mole") for row in report.rows
                ), export_copy
        if report.import_id and self.rng.random() < 0.15:
            undo_import(self.termbase, actor="ann")
            assert self.get_preferred_forms() == before, export_copy
            self.last_edit_steps = previous_edit_steps
            self.pending_copies.append(export_copy)
        elif not any(row.action == "skipped" and not row.id for row in report.rows):
            self.unedited_copies.append(export_copy)

    def list_pending_texts(self):
        return {pending.proposal.text for pending in list_pending_proposals(self.termbase)}

    def list_manual_values(self):
        """Return every active approved translation, every ban and every rejection."""
        values = set()
        for concept, tag in itertools.product(self.termbase, LANGUAGES):
            active = get_active_translations(concept, tag)
            values |= {(concept.id, tag, "active", form.text) for form in active.allowed_forms if form.is_approved}
            values |= {(concept.id, tag, "forbidden", form.text) for form in active.forbidden}
            values |= {(concept.id, tag, "rejected", text) for text in concept.slots[tag].rejected}
        return values

    def write_vendor_file(self, concepts, get_text):
        """Write a numbered file with no base. Return its path, and its text for each (concept id, language)."""
        texts = {(concept.id, tag): get_text(concept, tag) for concept in concepts for tag in LANGUAGES}
        rows = [
            [str(n), c.term, c.definition, *(texts[c.id, tag] for tag in LANGUAGES)] for n, c in enumerate(concepts)
        ]
        path = self.directory / f"{self.generate_word('vendor')}.csv"
        path.write_text("\n".join(map(",".join, [["id", "en", "definition", *LANGUAGES], *rows])), encoding="utf-8")
        return path, texts

    def sample_concepts(self, count):
        return self.rng.sample(sorted(self.termbase, key=lambda concept: concept.id), count)

    def assert_applied_or_pending(self, texts):
        preferred_forms, pending_texts = self.get_preferred_forms(), self.list_pending_texts()
        for slot_key, text in texts.items():
            if preferred_forms[slot_key] and preferred_forms[slot_key].text == text:
                self.last_edit_steps[slot_key] = self.step
            else:
                assert text in pending_texts

    def import_vendor_file(self):
        """Import a file that mostly agrees with the glossary, and otherwise has new or banned translations."""
        new_texts, before = set(), self.list_manual_values()

        def choose_text(concept, tag):
            active = get_active_translations(concept, tag)
            banned_texts = [form.text for form in active.forbidden] + concept.slots[tag].rejected
            if banned_texts and self.rng.random() < 0.7:
                self.outcome_counts["banned"] += 1
                return self.rng.choice(banned_texts)
            if active.preferred and self.rng.random() < 0.7:
                return active.preferred.text
            new_texts.add(text := self.generate_manual_word())
            return text

        path, texts = self.write_vendor_file(self.sample_concepts(4), choose_text)
        self.manual_texts.update(text for text in texts.values() if any(text == value[3] for value in before))
        assert import_file(self.workspace, path).added == 0
        assert before <= self.list_manual_values()
        self.assert_applied_or_pending({key: text for key, text in texts.items() if text in new_texts})

    def import_concurrently(self):
        """Plan two imports of the same slots before either is written."""
        concepts, before = self.sample_concepts(2), self.list_manual_values()
        files = [self.write_vendor_file(concepts, lambda *_: self.generate_manual_word()) for _ in range(2)]
        imports = [FileImport(self.workspace, path) for path, _ in files]
        for file_import in imports:
            file_import.apply_import()
        assert before <= self.list_manual_values()
        for file_import, (_, texts) in zip(imports, files, strict=True):
            self.assert_applied_or_pending(texts)
            assert {cell.file for cell in file_import.report.conflicts} == self.list_pending_texts() & {*texts.values()}

    def kill_and_repeat(self, operation):
        with pytest.MonkeyPatch.context() as patch:
            for module in ("importing.planning", "termbase.revert"):
                patch.setattr(f"termgate.{module}.EDIT_BATCH_SIZE", 1)
            inject_crash_at_write(patch, self.workspace.store, self.rng.randint(1, 16))
            try:
                return operation()
            except SimulatedCrashError:
                self.outcome_counts["killed"] += 1
        return operation()

    def import_and_undo_with_kills(self):
        before = self.get_preferred_forms(), self.list_manual_values(), self.list_pending_texts()
        import_count = len(list_imports(self.termbase))
        path, texts = self.write_vendor_file(self.sample_concepts(3), lambda *_: self.generate_manual_word())
        self.kill_and_repeat(lambda: import_file(self.workspace, path, overwrite=True))
        assert {key: self.get_preferred_forms()[key].text for key in texts} == texts
        records = list_imports(self.termbase)
        assert len(records) == import_count + 1
        self.kill_and_repeat(lambda: undo_import(self.termbase, records[0].id, actor="ann"))
        assert (self.get_preferred_forms(), self.list_manual_values(), self.list_pending_texts()) == before

    def apply_random_correction(self):
        slot_key, form = self.rng.choice(sorted(self.get_preferred_forms().items(), key=lambda item: item[0]))
        action = (
            self.rng.choice(("override", "override", "confirm", "forbid", "reject", "admit")) if form else "override"
        )
        text = self.generate_manual_word() if action in ("override", "admit") else form.text
        self.manual_texts.update([text] * (action == "confirm"))
        apply_term_correction(self.termbase, *slot_key, action.replace("confirm", "override"), [text], actor="cy")
        if self.get_preferred_forms()[slot_key] != form:
            self.last_edit_steps[slot_key] = self.step

    def edit_random_concept(self):
        concepts = sorted(self.termbase, key=lambda concept: concept.id)
        key, name = self.rng.choice(concepts).id, self.rng.choice(("term", "definition", "definition", "delete"))
        if name != "delete":
            edit_concept(self.termbase, key, ConceptEdit(**{name: self.generate_word(name)}), actor="cy")
        elif len(concepts) > 4:
            delete_concepts(self.termbase, [key], actor="cy")

    def resolve_first_proposal(self):
        for pending_proposal in list_pending_proposals(self.termbase)[:1]:
            ids = ([pending_proposal.id], []) if self.rng.random() < 0.5 else ([], [pending_proposal.id])
            resolve_proposals(self.termbase, *ids, actor="cy")
            if ids[0]:
                self.last_edit_steps[pending_proposal.concept, pending_proposal.proposal.language] = self.step

    def run_steps(self, step_count):
        weights = {self.run_fill: 2, self.create_export: 3, self.import_edited_copy: 6,
                   self.import_unedited_copy: 5, self.apply_random_correction: 3,
                   self.edit_random_concept: 1, self.resolve_first_proposal: 1, self.import_vendor_file: 2,
                   self.import_concurrently: 1, self.import_and_undo_with_kills: 2}  # fmt: skip
        self.run_fill()
        for operation in self.rng.choices(list(weights), list(weights.values()), k=step_count):
            self.step += 1
            operation()
            forms = (form for concept in self.termbase for slot in concept.slots.values() for form in slot.forms)
            assert {form.text for form in forms if form.is_approved and form.status != "forbidden"} <= self.manual_texts
        return self.outcome_counts


@pytest.mark.parametrize("seed", range(10))
def test_random_operations_preserve_edit_and_approval_invariants(sqlite_store, tmp_path, seed):
    assert ImportStateMachine(sqlite_store, tmp_path, seed).run_steps(70)["applied"]


def test_random_operations_preserve_invariants_on_dynamodb(dynamodb_store, tmp_path):
    assert all(ImportStateMachine(dynamodb_store, tmp_path, 1).run_steps(45).values())
