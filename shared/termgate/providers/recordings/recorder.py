"""Writes a recording from a run's evidence, so that it includes cached responses."""

import csv
import io
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.formats.glossaries.rows import join_terms
from termgate.formats.glossaries.tables import escape_formula, unescape_formula
from termgate.languages.normalization import clean_text
from termgate.model import GateEvidence, GeneratorResponse, Role
from termgate.providers.base import PromptConcept, Vector
from termgate.providers.recordings import file_layout as file_layout
from termgate.providers.recordings.file_layout import BACK_TRANSLATIONS, GENERATIONS, VERDICTS, RecordedTable, Row
from termgate.providers.recordings.replay import RECORDED_MODEL_PREFIX


class _RecordedTermRow(NamedTuple):
    """A row of terms.csv. The column is `term_id` because `id` is the language tag of Indonesian."""

    term: str
    definition: str
    synonyms: str
    category: str
    term_id: str


class ResponseRecorder:
    """Thread-safe collector of responses. `save_recording` merges them into the directory, overwriting older rows."""

    def __init__(self, directory: str | Path) -> None:
        """Load the existing recording, so that an invalid `directory` fails before the run incurs any cost."""
        self.directory = Path(directory)
        if self.directory.exists() and not self.directory.is_dir():
            raise InputError(f"Cannot record into {self.directory}: it is not a directory.")
        self._lock = threading.Lock()
        self._manifest = file_layout.read_manifest(self.directory)
        if (self.directory / file_layout.TERMS_FILE).exists() and not self._manifest.source:
            raise InputError(
                f"Recording into {self.directory} would overwrite its {file_layout.TERMS_FILE}: choose a new directory."
            )
        self._terms = {_get_term_key(cells): cells for cells in self._load_existing_terms()}
        self._rows = {table: self._load_existing_rows(table) for table in (GENERATIONS, BACK_TRANSLATIONS, VERDICTS)}
        self._existing_vectors = (
            file_layout.read_vectors(self.directory) if (self.directory / file_layout.EMBEDDINGS_FILE).exists() else {}
        )
        self._vectors: dict[str, Vector] = {}
        self._ids: dict[str, tuple[str, str]] = {}

    def prepare_directory(self, source_language: str, models: Mapping[Role, str]) -> None:
        """Create the directory. Raise `InputError` if that fails or its recording is incompatible with this run."""
        existing_manifest, embedder = self._manifest, models.get("embedder")
        if existing_manifest.source not in ("", source_language):
            raise InputError(
                f"{self.directory} holds a recording from {existing_manifest.source}: record into another directory."
            )
        if self._existing_vectors and embedder and embedder != existing_manifest.models.get("embedder"):
            raise InputError(f"{self.directory} holds another embedder's vectors: record into another directory.")
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot record into {self.directory}: {error.strerror}.") from error

    def add_evidence(self, subject: PromptConcept, language: str, evidence: GateEvidence) -> None:
        with self._lock:
            term, concept = self._register_concept(subject)
            if not evidence.candidates or any(form.by for form in evidence.candidates):
                self._rows[GENERATIONS][term, language, concept] = (
                    _format_answer_cell(evidence.a),
                    _format_answer_cell(evidence.b),
                )
            for candidate in evidence.candidates:
                if candidate.back is not None:
                    self._rows[BACK_TRANSLATIONS][language, candidate.text] = (candidate.back,)
                if verdict := candidate.verdict:
                    verdict_text = "yes" if verdict.accept else "unclear" if verdict.unclear else "no"
                    rank = str(verdict.rank or "")
                    self._rows[VERDICTS][term, language, candidate.text, concept] = (verdict_text, verdict.reason, rank)

    def add_vectors(self, vectors: Mapping[str, Vector]) -> None:
        with self._lock:
            self._vectors.update(vectors)

    def save_recording(self, source_language: str, models: Mapping[Role, str]) -> None:
        import tomlkit

        self.prepare_directory(source_language, models)
        model_names = {
            role: name.removeprefix("" if role == "embedder" else RECORDED_MODEL_PREFIX)
            for role, name in models.items()
            if name
        }
        manifest = file_layout.RecordingManifest(source=source_language, models=self._manifest.models | model_names)
        with self._lock:
            homographs = {term for term, count in Counter(term for term, _ in self._terms).items() if count > 1}
            self._write_file(file_layout.MANIFEST_FILE, tomlkit.dumps(msgspec.to_builtins(manifest)).encode())
            self._write_file(file_layout.TERMS_FILE, self._encode_terms_csv(source_language))
            for table, rows in self._rows.items():
                if rows or table is not VERDICTS:
                    self._write_file(table.name, _encode_tsv(table, rows, homographs))
            if self._vectors:
                self._write_file(
                    file_layout.EMBEDDINGS_FILE, _encode_npz(self._existing_vectors | _lowercase_keys(self._vectors))
                )

    def _register_concept(self, subject: PromptConcept) -> tuple[str, str]:
        if subject.id not in self._ids:
            cells = _RecordedTermRow(
                subject.term, subject.definition, join_terms(subject.synonyms), subject.category, subject.id
            )
            self._terms[_get_term_key(cells)] = cells
            self._ids[subject.id] = _get_term_key(cells)
        return self._ids[subject.id]

    def _load_existing_terms(self) -> list[_RecordedTermRow]:
        if not (path := self.directory / file_layout.TERMS_FILE).exists():
            return []
        column_names = (self._manifest.source, *_RecordedTermRow._fields[1:])
        rows = csv.DictReader(io.StringIO(file_layout.read_text(path), newline=""))
        if not set(rows.fieldnames or ()) <= set(column_names):
            raise InputError(f"{path} has columns that recording into it would lose: choose a new directory.")
        return [
            _RecordedTermRow(*(unescape_formula(row.get(title) or "") for title in column_names))
            for row in rows
            if row.get(column_names[0])
        ]

    def _load_existing_rows(self, table: RecordedTable) -> dict[Row, Row]:
        rows = table.read_rows(self.directory) if (self.directory / table.name).exists() else {}
        if file_layout.CONCEPT_COLUMN not in table.keys:
            return rows
        # A term with one concept may become a homograph in this run.
        concept_by_term = dict(self._terms.keys())
        return {(*key[:-1], key[-1] or concept_by_term.get(key[0], "")): values for key, values in rows.items()}

    def _encode_terms_csv(self, source_language: str) -> bytes:
        """Encode terms in run order, which determines precedence when two concepts get the same translation."""
        # A concept edited since an earlier run keeps its id; its previous row becomes a separate concept.
        terms = [
            cells if self._ids.get(cells.term_id, identity) == identity else cells._replace(term_id="")
            for identity, cells in self._terms.items()
        ]
        column_indexes = [
            index for index in range(len(_RecordedTermRow._fields)) if not index or any(cells[index] for cells in terms)
        ]
        return _encode_delimited(
            (
                [row[index] for index in column_indexes]
                for row in [(source_language, *_RecordedTermRow._fields[1:]), *terms]
            ),
            ",",
        )

    def _write_file(self, name: str, content: bytes) -> None:
        with write_atomically(self.directory / name) as temporary_path:
            temporary_path.write_bytes(content)


def _get_term_key(cells: _RecordedTermRow) -> tuple[str, str]:
    """Return the term and the value of the `concept` column that disambiguates it if it is a homograph."""
    return cells.term, clean_text(cells.definition) or cells.term_id


def _format_answer_cell(answer: GeneratorResponse) -> str:
    return file_layout.NOISE if answer.noise else file_layout.UNCLEAR if answer.unclear else answer.text


def _encode_tsv(table: RecordedTable, rows: dict[Row, Row], homographs: set[str]) -> bytes:
    records = [dict(zip(table.columns, key + values, strict=True)) for key, values in sorted(rows.items())]
    for record in records:
        if record.get("term") not in homographs:
            record[file_layout.CONCEPT_COLUMN] = ""
    optional_columns = ("rank", file_layout.CONCEPT_COLUMN)
    columns = [name for name in table.columns if name not in optional_columns]
    columns += [name for name in optional_columns if any(record.get(name) for record in records)]
    return _encode_delimited([columns, *([record[name] for name in columns] for record in records)], "\t")


def _encode_delimited(rows: Iterable[list[str]], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(map(escape_formula, row) for row in rows)
    return text.getvalue().encode()


def _lowercase_keys(vectors: dict[str, Vector]) -> dict[str, Vector]:
    """Key `vectors` by lowercase text, as the layout requires. A case variant with a different vector is kept."""
    vectors_by_text: dict[str, Vector] = {}
    for text in sorted(vectors, key=lambda text: (text != text.lower(), text)):
        if vectors_by_text.setdefault(text.lower(), vectors[text]) != vectors[text]:
            vectors_by_text[text] = vectors[text]
    return vectors_by_text


def _encode_npz(vectors: dict[str, Vector]) -> bytes:
    import numpy as np

    matrix = np.frombuffer(b"".join(vectors.values()), "<f2").reshape(len(vectors), -1)
    archive = io.BytesIO()
    np.savez_compressed(archive, texts=np.array(list(vectors)), vectors=matrix)
    return archive.getvalue()
