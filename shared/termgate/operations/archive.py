"""The backup file: a header, compressed pages of items, a summary, and the SHA-256 of all that.

A page or the summary is a four-byte length and that many bytes of MessagePack in zlib.
"""

import hashlib
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import msgspec

from termgate import storage
from termgate.errors import InputError
from termgate.model import Concept, Glossary, JsonRecord
from termgate.storage import StoreItem
from termgate.termbase.termbase import COLLECTIONS

SIGNATURE = b"termgate backup\n"
ARCHIVE_FORMAT = 1
"""The version of the file layout. The header also contains the store's format version, which covers the records."""

_VERSION_HEADER = struct.Struct(">HH")
_PAGE_BYTES = 2_000_000
_MAX_FRAME_BYTES = 4 * _PAGE_BYTES


class ArchivePage(JsonRecord, tag="page"):
    collection: str
    items: list[tuple[str, bytes, str]]
    """(key, data, queue) tuples. If a key is repeated in a later page, the later item takes precedence."""


class ArchiveSummary(JsonRecord, tag="summary"):
    glossary: Glossary
    created: float


class ArchiveContents(msgspec.Struct):
    """Metadata of a verified archive."""

    summary: ArchiveSummary
    sha256: str
    """The hash of the file without its last 32 bytes, which contain this hash."""
    pages: int
    items: dict[str, int]
    """Item counts by collection."""
    concepts: dict[str, bool]
    """By concept id: False if the concept is deleted, otherwise True."""


class ArchiveWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._hash = file, hashlib.sha256()
        self._write_bytes(SIGNATURE + _VERSION_HEADER.pack(ARCHIVE_FORMAT, storage.FORMAT))

    def _write_bytes(self, data: bytes) -> None:
        self._hash.update(data)
        self._file.write(data)

    def _write_frame(self, frame: ArchivePage | ArchiveSummary) -> None:
        # Compressing vectors saves only 10% and would dominate the backup time.
        level = 0 if isinstance(frame, ArchivePage) and frame.collection == "vectors" else 3
        data = zlib.compress(msgspec.msgpack.encode(frame), level)
        self._write_bytes(len(data).to_bytes(4) + data)

    def write_items(self, collection: str, items: Iterable[StoreItem]) -> None:
        page, size = ArchivePage(collection, []), 0
        for item in items:
            page.items.append((item.key, item.data, item.queue))
            if (size := size + len(item.key) + len(item.data)) > _PAGE_BYTES:
                self._write_frame(page)
                page, size = ArchivePage(collection, []), 0
        if page.items:
            self._write_frame(page)

    def write_trailer(self, summary: ArchiveSummary) -> None:
        self._write_frame(summary)
        self._file.write(self._hash.digest())


class ArchiveReader:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name, self._hash = file, name, hashlib.sha256()

    def _build_corruption_error(self, reason: str) -> InputError:
        return InputError(f"{self._name} is damaged: {reason}.")

    def _read_bytes(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise self._build_corruption_error("it ends too soon")
        self._hash.update(data)
        return data

    def _iter_frames(self) -> Iterator[ArchivePage | ArchiveSummary]:
        self._file.seek(0)
        if self._file.read(len(SIGNATURE)) != SIGNATURE:
            raise InputError(f"{self._name} is not a termgate backup. For a file of terms, use `termgate import`.")
        self._hash = hashlib.sha256(SIGNATURE)
        archive_format, record_format = _VERSION_HEADER.unpack(self._read_bytes(_VERSION_HEADER.size))
        if archive_format != ARCHIVE_FORMAT:
            raise InputError(
                f"{self._name} has format {archive_format}, and this termgate reads {ARCHIVE_FORMAT}: upgrade termgate."
            )
        storage.check_format_version(record_format, self._name)
        decode = msgspec.msgpack.Decoder(ArchivePage | ArchiveSummary).decode
        frame: ArchivePage | ArchiveSummary | None = None
        while not isinstance(frame, ArchiveSummary):
            if (size := int.from_bytes(self._read_bytes(4))) > _MAX_FRAME_BYTES:
                raise self._build_corruption_error("a page has an impossible length")
            try:
                frame = decode(zlib.decompressobj().decompress(self._read_bytes(size), _MAX_FRAME_BYTES))
            except (zlib.error, msgspec.DecodeError, UnicodeError) as error:
                raise self._build_corruption_error("a page cannot be read") from error
            yield frame
        if self._file.read(self._hash.digest_size + 1) != self._hash.digest():
            raise self._build_corruption_error("its checksum does not match")

    def iter_pages(self) -> Iterator[ArchivePage]:
        return (frame for frame in self._iter_frames() if isinstance(frame, ArchivePage))

    def verify_archive(self) -> ArchiveContents:
        """Read the whole file, verify its checksum and decode every concept."""
        decode = msgspec.json.Decoder(Concept).decode
        item_counts: dict[str, int] = {}
        concepts: dict[str, bool] = {}
        page_count = 0
        for frame in self._iter_frames():
            if isinstance(frame, ArchiveSummary):
                summary = frame
                continue
            if frame.collection not in COLLECTIONS:
                raise InputError(f"{self._name} holds {frame.collection[:40]!r}, unknown here: upgrade termgate.")
            page_count += 1
            item_counts[frame.collection] = item_counts.get(frame.collection, 0) + len(frame.items)
            if frame.collection == "concepts":
                try:
                    concepts.update((key, not decode(data).deleted) for key, data, _ in frame.items)
                except msgspec.DecodeError as error:
                    raise self._build_corruption_error(f"a concept cannot be read ({error})") from error
                item_counts["concepts"] = len(concepts)
        return ArchiveContents(summary, self._hash.hexdigest(), page_count, item_counts, concepts)
