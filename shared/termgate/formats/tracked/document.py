"""The tracked file as a sequence of text blocks, so that only changed entries are parsed or rewritten."""

import hashlib
import re
import string
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

import msgspec

from termgate.errors import InputError
from termgate.formats.tracked.parsing import LineError, parse_entry, parse_header
from termgate.formats.tracked.records import (
    GlossarySnapshot,
    TrackedConcept,
    compute_default_id,
    decode_record,
    encode_record,
)
from termgate.formats.tracked.rendering import (
    EntryStyle,
    format_flow_mapping,
    format_scalar,
    join_fields,
    patch_entry,
    render_fields,
    select_default_origin,
)
from termgate.languages import language_tags
from termgate.termbase.entries import pause_garbage_collection
from termgate.termbase.termbase import MAX_CONCEPT_BYTES

_CONFLICT_MARKER = re.compile(r"\n(?:<{7}|={7}|>{7}|\|{7})(?: |\n)")
_CONCEPTS_KEY = re.compile(r"^concepts: *(\[ *\])?( +#.*| *)\n", re.MULTILINE)
_FIRST_ITEM = re.compile(r"\n( *)-[ \n]")
_TOP_LEVEL_KEY = re.compile(r"\n(?=\w+:)")


class EntryIdentity(msgspec.Struct, array_like=True, gc=False):
    id: str
    term: str
    style: EntryStyle


class ParseCache(msgspec.Struct):
    """The result of parsing an earlier version of the file."""

    snapshot: GlossarySnapshot
    identities: dict[bytes, EntryIdentity] = {}
    """By digest of the entry's text."""


class _Block(msgspec.Struct, gc=False):
    """An entry with its leading comments, or if `identity` is None, a letter heading or only comments."""

    text: str
    identity: EntryIdentity | None = None
    digest: bytes = b""
    """Of `text`, if it has not changed since it was parsed."""


class GlossaryDocument:
    @pause_garbage_collection()
    def __init__(self, data: bytes, name: str, cache: ParseCache | None = None) -> None:
        """Parse and validate `data`. Errors start with `name` and the line number."""
        self.name = name
        self._newline = "\r\n" if data[: data.find(b"\n")].endswith(b"\r") else "\n"
        self._split_text(_decode_text(data, name))
        try:
            self.header = parse_header(self._head + self._tail)
        except LineError as error:
            is_in_tail = error.line_index >= self._head.count("\n")
            entry_line_count = sum(block.text.count("\n") for block in self._blocks) if is_in_tail else 0
            raise InputError(f"{name}:{error.line_index + entry_line_count + 1}: {error}.") from error
        self.snapshot = GlossarySnapshot(self.header.source, self.header.languages)
        if cache is None or not set(cache.snapshot.languages) <= set(self.header.languages):
            cache = ParseCache(self.snapshot)
        self._parse_blocks(cache)

    @classmethod
    def create(cls, name: str, source: str) -> GlossaryDocument:
        # Git reports a conflict for two insertions between the same lines. Headings make that rare in a small file.
        letters = string.ascii_uppercase if language_tags.get_script(source) == "Latn" else ""
        headings = "".join(f"  # {letter}\n" for letter in letters)
        return cls(f"source: {format_scalar(source)}\nlanguages: []\n\nconcepts:\n{headings}".encode(), name)

    @property
    def is_blank(self) -> bool:
        """Whether the file has no entries and does not say so with `concepts: []`, so that it may be truncated."""
        match = _CONCEPTS_KEY.search(self._head)
        return not self.snapshot.records and not (match and match[1])

    def _split_text(self, text: str) -> None:
        if marker := _CONFLICT_MARKER.search(f"\n{text}"):
            line = text.count("\n", 0, marker.start()) + 1
            raise InputError(f"{self.name}:{line}: unresolved merge conflict. Edit the file to remove the markers.")
        if (concepts_key := _CONCEPTS_KEY.search(text)) is None:
            text += "" if re.search(r"^concepts *:", text, re.MULTILINE) else "concepts:\n"
            concepts_key = _CONCEPTS_KEY.search(text)
        start = concepts_key.end() if concepts_key else len(text)
        next_key = _TOP_LEVEL_KEY.search(text, start - 1)
        end = next_key.end() if next_key else len(text)
        first_item = _FIRST_ITEM.search(text, start - 1, end)
        self._head, self._tail, self._indent = text[:start], text[end:], first_item[1] if first_item else "  "
        block_start = re.compile(rf"\n(?={self._indent}-[ \n]| {{0,{len(self._indent)}}}# [A-Z]\n)")
        offsets = [match.end() for match in block_start.finditer(text, start - 1, end)]
        self._blocks = [
            _Block(text[left:right])
            for left, right in pairwise([start, *(self._include_comments(text, offset) for offset in offsets), end])
        ]

    def _include_comments(self, text: str, offset: int) -> int:
        """Return the offset of the comment lines that directly precede the entry at `offset`."""
        while text[offset - 2] != "\n" and not _get_heading(
            text[offset : offset + len(self._indent) + 8].partition("\n")[0]
        ):
            line_start = text.rfind("\n", 0, offset - 1) + 1
            line = text[line_start : offset - 1]
            if not line.startswith(("#", f"{self._indent}#")) or _get_heading(line):
                break
            offset = line_start
        return offset

    def _parse_blocks(self, cache: ParseCache) -> None:
        languages, records = set(self.header.languages), self.snapshot.records
        blocks_by_id, blocks_by_term = dict[str, _Block](), defaultdict[str, list[_Block]](list)
        for block in self._blocks:
            block.digest = _hash_text(block.text)
            if identity := cache.identities.get(block.digest):
                data = cache.snapshot.records[identity.id]
            elif re.search(r"^ *[^\s#]", block.text, re.MULTILINE):
                record, identity = self._parse_block(block, languages)
                data = encode_record(record) or b""
            else:
                continue
            block.identity, records[identity.id] = identity, data
            if (first_block := blocks_by_id.setdefault(identity.id, block)) is not block:
                raise self._build_duplicate_error(block, first_block)
            blocks_by_term[identity.term].append(block)
        for homographs in (blocks for blocks in blocks_by_term.values() if len(blocks) > 1):
            if ambiguous_block := self._find_ambiguous_block(homographs):
                other_block = next(block for block in homographs if block is not ambiguous_block)
                raise self._build_duplicate_error(ambiguous_block, other_block)

    def _parse_block(self, block: _Block, languages: set[str]) -> tuple[TrackedConcept, EntryIdentity]:
        try:
            if len(block.text) * 4 > MAX_CONCEPT_BYTES and len(block.text.encode()) > MAX_CONCEPT_BYTES:
                raise LineError(f"the entry is over the limit of {MAX_CONCEPT_BYTES:,} bytes")
            record, style = parse_entry(block.text, languages)
        except LineError as error:
            raise InputError(f"{self.name}:{self._get_first_line(block) + error.line_index}: {error}.") from error
        return record, EntryIdentity(record.id, record.term, style)

    def _find_ambiguous_block(self, homographs: Sequence[_Block]) -> _Block | None:
        """Return the entry among `homographs` that has neither an explicit id nor a definition of its own."""
        identities = [block.identity for block in homographs if block.identity]
        definitions = [decode_record(self.snapshot.records[identity.id]).definition for identity in identities]
        for block, identity, definition in zip(homographs, identities, definitions, strict=True):
            if not identity.style.has_explicit_id and (not definition or definitions.count(definition) > 1):
                return block
        return None

    def _get_first_line(self, block: _Block) -> int:
        index = next(index for index, other in enumerate(self._blocks) if other is block)
        return self._head.count("\n") + sum(other.text.count("\n") for other in self._blocks[:index]) + 1

    def _build_duplicate_error(self, block: _Block, other_block: _Block) -> InputError:
        line, other_line = (
            self._get_first_line(each) + len(re.findall(r"^ *#", each.text.partition("- ")[0], re.MULTILINE))
            for each in (block, other_block)
        )
        term, other_term = (each.identity.term if each.identity else "" for each in (block, other_block))
        if term != other_term:
            problem = f"{term!r} has the same id as {other_term!r} on line {other_line}. Give it a new `concept_id`"
        else:
            problem = (
                f"the term {term!r} is listed twice, also on line {other_line}. "
                "Another meaning needs its own `definition` and `concept_id`"
            )
        return InputError(f"{self.name}:{line}: {problem}.")

    def iter_records(self) -> Iterator[tuple[int, TrackedConcept]]:
        """Yield each record with the line on which its block starts."""
        line = self._head.count("\n") + 1
        for block in self._blocks:
            if block.identity:
                yield line, decode_record(self.snapshot.records[block.identity.id])
            line += block.text.count("\n")

    def get_entry_texts(self) -> dict[str, str]:
        return {block.identity.id: block.text for block in self._blocks if block.identity}

    def build_cache(self) -> ParseCache:
        identities = {b.digest or _hash_text(b.text): b.identity for b in self._blocks if b.identity}
        return ParseCache(self.snapshot, identities)

    def serialize(self) -> bytes:
        text = "".join([self._head, *(block.text for block in self._blocks), self._tail]).rstrip("\n") + "\n"
        return (text if self._newline == "\n" else text.replace("\n", self._newline)).encode()

    def update_header(self, languages: Sequence[str], pulled: Mapping[str, str] | None = None) -> None:
        """Set the languages and, unless it is None, `pulled`. Existing languages retain their order."""
        if set(languages) != set(self.header.languages):
            tags = [tag for tag in dict.fromkeys([*self.header.languages, *languages]) if tag in languages]
            self._replace_header_field("languages", f"[{', '.join(map(format_scalar, tags))}]")
            self.header.languages = self.snapshot.languages = tags
        if pulled is not None and pulled != self.header.pulled:
            self._replace_header_field("pulled", format_flow_mapping(pulled))
            self.header.pulled = dict(pulled)

    def _replace_header_field(self, key: str, value: str) -> None:
        pattern = re.compile(rf"^{key}:[^#\n]*?( +#.*)?\n(?:[ -].*\n)*", re.MULTILINE)
        if pattern.search(self._head) or pattern.search(self._tail):
            self._head, self._tail = (
                pattern.sub(lambda match: f"{key}: {value}{match[1] or ''}\n", text)
                for text in (self._head, self._tail)
            )
        else:
            self._head = _CONCEPTS_KEY.sub(lambda match: f"{key}: {value}\n\n{match[0]}", self._head)

    @pause_garbage_collection()
    def update_entries(self, changes: Mapping[str, bytes | None], texts: Mapping[str, str] | None = None) -> None:
        """Replace, insert or, for None, delete the encoded records in `changes`.

        `texts` supplies the text to start from for some ids, instead of the entry's current text.
        """
        had_entries, retained_blocks, inserted_blocks = bool(self.snapshot.records), [], []
        changed_blocks: dict[str, _Block] = {}
        for block in self._blocks:
            if block.identity and block.identity.id in changes:
                changed_blocks[block.identity.id], data = block, changes[block.identity.id]
                if data is None or decode_record(data).term != block.identity.term:
                    continue
            retained_blocks.append(block)
        for concept_id, data in changes.items():
            if data is None:
                self.snapshot.records.pop(concept_id, None)
                continue
            block, record = changed_blocks.get(concept_id) or _Block(""), decode_record(data)
            if not block.identity or block.identity.term != record.term:
                inserted_blocks.append(block)
            if texts and concept_id in texts:
                block.text = texts[concept_id]
            self._rewrite_block(block, record)
            self.snapshot.records[concept_id] = data
        self._insert_blocks(retained_blocks, inserted_blocks)
        self._disambiguate_homographs()
        if had_entries != bool(self.snapshot.records):
            empty_list = " []" if had_entries else ""
            self._head = _CONCEPTS_KEY.sub(lambda match: f"concepts:{empty_list}{match[2]}\n", self._head)

    def _rewrite_block(self, block: _Block, record: TrackedConcept, *, force_id: bool = False) -> None:
        old_style = block.identity.style if block.identity else EntryStyle(False, select_default_origin(record))
        has_id = force_id or old_style.has_explicit_id or record.id != compute_default_id(record.term)
        style, old_text = EntryStyle(has_id, old_style.origin), block.text
        old_record = self.snapshot.get_concept(record.id) if old_text else None
        block.text = join_fields(render_fields(record, style), self._indent)
        block.identity, block.digest = EntryIdentity(record.id, record.term, style), b""
        if old_text and not (
            old_record and old_text == join_fields(render_fields(old_record, old_style), self._indent)
        ):
            languages = {*self.header.languages, *(old_record.slots if old_record else ())}
            comments = "".join(re.findall(r"^ *#.*\n", old_text, re.MULTILINE))
            block.text = _patch_text(old_text, record, style, languages, self._indent) or comments + block.text

    def _insert_blocks(self, blocks: list[_Block], new_blocks: list[_Block]) -> None:
        """Set the blocks to `blocks` with `new_blocks` at their sorted positions. Existing blocks never move."""
        blocks_by_index = defaultdict[int, list[_Block]](list)
        for block in sorted(new_blocks, key=_get_sort_key):
            blocks_by_index[bisect_right(blocks, _get_sort_key(block), key=_get_sort_key)].append(block)
        self._blocks = []
        for index, block in enumerate(blocks, 1):
            if index in blocks_by_index and block.identity and not block.text.endswith("\n\n"):
                block.text += "\n"
            self._blocks += (block, *blocks_by_index.get(index, ()))

    def _disambiguate_homographs(self) -> None:
        blocks_by_term = defaultdict[str, list[_Block]](list)
        for block in self._blocks:
            if block.identity:
                blocks_by_term[block.identity.term].append(block)
        for homographs in (blocks for blocks in blocks_by_term.values() if len(blocks) > 1):
            if (ambiguous_block := self._find_ambiguous_block(homographs)) and ambiguous_block.identity:
                record = decode_record(self.snapshot.records[ambiguous_block.identity.id])
                self._rewrite_block(ambiguous_block, record, force_id=True)


def _patch_text(text: str, record: TrackedConcept, style: EntryStyle, languages: set[str], indent: str) -> str:
    """Return the manually formatted entry `text` changed to `record`, or '' if its formatting cannot be retained."""
    with suppress(LineError):
        old_fields, new_fields = render_fields(*parse_entry(text, languages)), render_fields(record, style)
        # The checksums in `text` may be outdated, so the second attempt rewrites every machine translation.
        for fields in (old_fields, {key: lines for key, lines in old_fields.items() if "checksum:" not in str(lines)}):
            if parse_entry(result := patch_entry(text, fields, new_fields, indent), languages) == (record, style):
                return result
    return ""


def _decode_text(data: bytes, name: str) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}:{line}: the file is not UTF-8. Save it in that encoding.") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text if text.endswith("\n") else f"{text}\n"


def _hash_text(text: str) -> bytes:
    return hashlib.blake2b(text.rstrip("\n").encode(), digest_size=12).digest()


def _get_heading(line: str) -> str:
    """Return the letter if `line` is a heading such as `# A`, otherwise ''."""
    line = line.strip()
    return line[2] if len(line) == 3 and line.startswith("# ") and line[2] in string.ascii_uppercase else ""


def _get_sort_key(block: _Block) -> tuple[str, str, str]:
    if block.identity is None:
        return _get_heading(block.text.partition("\n")[0]).lower(), "", ""
    term = block.identity.term
    return unicodedata.normalize("NFKD", term).casefold(), term, block.identity.id
