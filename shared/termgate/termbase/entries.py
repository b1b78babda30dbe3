"""Concepts parsed from an external source, before they are matched against the glossary."""

import gc
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec

from termgate.errors import InputError
from termgate.languages.normalization import clean_text
from termgate.model import MAX_DEFINITION_LENGTH, MAX_TERM_LENGTH, Concept, JsonRecord, Slot, TermForm

MAX_ID_LENGTH = 200
MAX_FORMS = 200
"""The limit per concept and language."""

StatusLabel = Literal["preferred", "approved", "draft", "not approved", "conflict"]


class GlossaryEntry(JsonRecord):
    """An imported concept. Empty and None values mean unspecified, and never erase a stored value."""

    terms: list[TermForm]
    """In the source language, the preferred one first."""
    definition: str = ""
    id: str = ""
    category: str = ""
    do_not_translate: bool | None = None
    case_sensitive: bool | None = None
    notes: dict[str, str] = {}
    forms: dict[str, list[TermForm]] = {}
    """Keyed by the glossary's target language tags."""
    rejected: dict[str, list[str]] = {}
    """Forms that a reviewer rejected, by language."""
    line: int = 0
    """The line number in the input file."""
    labels: list[tuple[str, str, StatusLabel]] = []
    """(language, text, status label in the file) tuples. A draft is listed here and not in `forms`."""
    unsplit: dict[str, str] = {}
    """The original cells that were split into several forms. The glossary may store one as a single form."""
    adds_synonyms: bool = False
    """Whether the format treats another row for the same term as a synonym rather than a conflict."""

    @property
    def pending_labels(self) -> list[tuple[str, str, StatusLabel]]:
        """The labels of the forms that need review."""
        return [label for label in self.labels if label[2] not in ("preferred", "approved")]


class EntryHeader(msgspec.Struct, gc=False):
    """The fields used to match an entry to a concept. `term` is empty if the entry has none."""

    position: int
    line: int
    term: str
    definition: str
    id: str


encode_entry, decode_entry = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(GlossaryEntry).decode


class PackedEntries:
    """Normalized entries, serialized to use a tenth of the memory. Each read returns a new copy."""

    def __init__(self, entries: Iterable[GlossaryEntry] = ()) -> None:
        self.encoded_entries: list[bytes] = []
        self.headers: list[EntryHeader] = []
        self.languages: set[str] = set()
        self._origins: set[str] = set()
        for entry in entries:
            self.append(entry)

    def append(self, entry: GlossaryEntry) -> None:
        if not (entry.line and _is_normalized(entry, self._origins)):
            entry = _normalize_entry(entry, entry.line or len(self) + 1)
            for origin in {f.origin for forms in (entry.terms, *entry.forms.values()) for f in forms} - self._origins:
                if not re.fullmatch(r"\w[\w .:-]{0,63}", origin):
                    raise InputError(f"Line {entry.line}: {origin[:80]!r} cannot name an origin: use up to 64 letters.")
                self._origins.add(origin)
        self.languages.update(entry.forms, entry.rejected)
        term = entry.terms[0].text if entry.terms else ""
        self.headers.append(EntryHeader(len(self.encoded_entries), entry.line, term, entry.definition, entry.id))
        self.encoded_entries.append(encode_entry(entry))

    def compute_digest(self) -> str:
        hasher = hashlib.blake2b(digest_size=12)
        for encoded_entry in self.encoded_entries:
            hasher.update(encoded_entry)
        return hasher.hexdigest()

    def __setitem__(self, index: int, entry: GlossaryEntry) -> None:
        self.encoded_entries[index] = encode_entry(entry)

    def __getitem__(self, index: int) -> GlossaryEntry:
        return decode_entry(self.encoded_entries[index])

    def __iter__(self) -> Iterator[GlossaryEntry]:
        return map(decode_entry, self.encoded_entries)

    def __len__(self) -> int:
        return len(self.encoded_entries)


def entry_to_concept(entry: GlossaryEntry, key: str = "") -> Concept:
    """Build a concept that shares the lists of `entry` without copying them."""
    slots = {language: Slot("accepted", forms) for language, forms in entry.forms.items()}
    for language, texts in entry.rejected.items():
        slots.setdefault(language, Slot()).rejected = texts
    flags = bool(entry.do_not_translate), bool(entry.case_sensitive)
    return Concept(key, entry.terms, entry.definition, entry.category, *flags, entry.notes, slots)


def clear_gate_fields(forms: list[TermForm]) -> list[TermForm]:
    """Return the stored `forms` as a file represents them: without `checked` and `basis`."""
    return [TermForm(form.text, form.status, form.origin, form.stale, form.notes) for form in forms]


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector. Entries are acyclic, and collection passes would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > 100_000 and not gc.get_freeze_count():
            # Move all objects to the oldest generation, or each of the next three passes would traverse them.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def _normalize_entry(entry: GlossaryEntry, line: int) -> GlossaryEntry:
    """Return `entry` with normalized text and no blank or duplicate values. Raise InputError if a limit is exceeded."""
    return msgspec.structs.replace(
        entry,
        terms=_normalize_forms(entry.terms, line),
        definition=_normalize_text(entry.definition, MAX_DEFINITION_LENGTH, "definition", line),
        id=_normalize_text(entry.id, MAX_ID_LENGTH, "id", line),
        category=_normalize_text(entry.category, MAX_TERM_LENGTH, "category", line),
        notes=_normalize_notes(entry.notes),
        forms={
            language: forms
            for language, raw_forms in entry.forms.items()
            if (forms := _normalize_forms(raw_forms, line))
        },
        rejected={
            language: [text for raw in texts if (text := _normalize_text(raw, MAX_TERM_LENGTH, "term", line))]
            for language, texts in entry.rejected.items()
        },
        line=line,
        labels=[
            (tag, text, label)
            for tag, raw, label in entry.labels
            if (text := _normalize_text(raw, MAX_TERM_LENGTH, "term", line))
        ],
        unsplit={language: clean_text(cell) for language, cell in entry.unsplit.items()},
    )


def _is_normalized(entry: GlossaryEntry, origins: set[str]) -> bool:
    """Check the common case in one pass: one form per language, each from one of `origins`, and all text normalized."""
    texts, notes = [], None
    for forms in (entry.terms, *entry.forms.values()):
        if len(forms) != 1 or (form := forms[0]).origin not in origins or len(form.text) > MAX_TERM_LENGTH:
            return False
        texts.append(form.text)
        if form.notes and form.notes is not notes:
            texts += (*(notes := form.notes), *notes.values())
    if entry.notes:
        texts += (*entry.notes, *entry.notes.values())
    joined_text = f" {' '.join(texts)} {entry.definition or '-'} {entry.id or '-'} {entry.category or '-'} "
    return (
        not (entry.rejected or entry.labels or entry.unsplit or "  " in joined_text)
        and len(entry.definition) <= MAX_DEFINITION_LENGTH
        and len(entry.id) + len(entry.category) <= MAX_ID_LENGTH
        and joined_text.isprintable()
        and unicodedata.is_normalized("NFC", joined_text)
    )


def deduplicate_forms(forms: Iterable[TermForm], line: int) -> list[TermForm]:
    """Keep each text once per origin, and once more if it is forbidden.

    The first preferred form of an origin stays preferred; the rest become admitted.
    """
    unique_forms: dict[tuple[str, str, bool], TermForm] = {}
    origins_with_preferred: set[str] = set()
    for form in forms:
        if (key := (form.text, form.origin, form.status == "forbidden")) in unique_forms:
            continue
        if form.status == "preferred":
            if form.origin in origins_with_preferred:
                form = msgspec.structs.replace(form, status="admitted")
            origins_with_preferred.add(form.origin)
        unique_forms[key] = form
    if len(unique_forms) > MAX_FORMS:
        raise InputError(f"Line {line}: a concept can have at most {MAX_FORMS} terms in one language.")
    return list(unique_forms.values())


def _normalize_forms(raw_forms: list[TermForm], line: int) -> list[TermForm]:
    forms = [
        TermForm(text, form.status, form.origin, form.stale, _normalize_notes(form.notes))
        for form in raw_forms
        if (text := _normalize_text(form.text, MAX_TERM_LENGTH, "term", line))
    ]
    return forms if len(forms) < 2 else deduplicate_forms(forms, line)


def _normalize_notes(notes: dict[str, str]) -> dict[str, str]:
    return {clean_text(name): text for name, raw in notes.items() if (text := clean_text(raw))} if notes else {}


def _normalize_text(raw: str, limit: int, field_name: str, line: int) -> str:
    text = raw and clean_text(raw)
    if len(text) > limit:
        raise InputError(
            f"Line {line}: the {field_name} {text[:40]!r}… has {len(text):,} characters; the limit is {limit:,}."
        )
    return text
