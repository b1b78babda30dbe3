"""Parse and validate the header and the entries of the tracked file."""

import re
from collections.abc import Container, Iterator
from typing import Annotated, Any

import msgspec
import yaml
from msgspec import Meta

from termgate.errors import InputError
from termgate.formats.tracked.records import (
    STATUSES,
    TrackedConcept,
    TrackedSlot,
    build_tracked_slot,
    compute_default_id,
    get_meaning,
)
from termgate.formats.tracked.rendering import EntryStyle, compute_checksum
from termgate.languages import language_tags
from termgate.languages.normalization import clean_text
from termgate.model import CONSENSUS, MAX_DEFINITION_LENGTH, MAX_LANGUAGES, MAX_TERM_LENGTH, OVERRIDE, TermForm
from termgate.termbase.entries import MAX_FORMS, MAX_ID_LENGTH
from termgate.termbase.ids import to_store_key

_MAX_DEPTH = 6
_FORM_KINDS = (*STATUSES, "machine")
_FORM_KEYS = {*_FORM_KINDS, "origin", "stale", "checked", "checksum", "basis", "notes"}
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False, "": False}
_ORIGIN = re.compile(r"\w[\w .:-]{0,63}")


class LineError(Exception):
    """An error in a fragment of the file. `line_index` counts from 0 at the start of the fragment."""

    def __init__(self, message: str, line_index: int = 0) -> None:
        super().__init__(message)
        self.line_index = line_index


class FileHeader(msgspec.Struct, forbid_unknown_fields=True):
    source: str
    languages: Annotated[list[str], Meta(max_length=MAX_LANGUAGES)] = []
    pulled: dict[str, Annotated[str, Meta(pattern=r"^[0-9a-f]{12}$")]] = {}
    """The id of the last pull from each stack, which determines the merge base of the next push."""


def parse_header(text: str) -> FileHeader:
    values, line_indexes = _load_mapping(text, depth=1)
    if values.pop("concepts", None):
        raise LineError("write each concept on its own lines, starting with `- term:`", line_indexes["concepts"])
    key = ""
    try:
        header = msgspec.convert({name: value for name, value in values.items() if value}, FileHeader)
        tags: list[str] = []
        for name in (header.source, *header.languages):
            key = "languages" if tags else "source"
            if (tag := language_tags.canonicalize_tag(name)) != name:
                raise InputError(f"write the language {name} as {tag}")
            if tag in tags:
                raise InputError(f"the language {tag} is listed twice")
            tags.append(tag)
    except (msgspec.ValidationError, InputError) as error:
        key = key or next((name for name in values if re.search(rf"[`.]{re.escape(name)}\b", str(error))), "")
        raise LineError(str(error).replace("$.", "").rstrip("."), line_indexes.get(key, 0)) from error
    return header


def parse_entry(text: str, languages: Container[str]) -> tuple[TrackedConcept, EntryStyle]:
    """Parse the list item `text`."""
    values, line_indexes = _load_mapping(text, depth=2)
    if not values.get("term"):
        raise LineError("the entry has no `term`", min(line_indexes.values(), default=0))
    record, key = TrackedConcept("", []), "origin"
    try:
        origin = _parse_origin(values.pop(key, ""), OVERRIDE)
        term_origin = _parse_origin(values.pop(key := "term_origin", ""), origin)
        for key in ["term", *(name for name in values if name != "term" and name not in languages)]:
            _parse_field(record, key, values[key], term_origin)
        meaning_checksum = compute_checksum(get_meaning(record))
        for key in [name for name in values if name in languages and values[name]]:
            record.slots[key] = _parse_slot(values[key], origin, meaning_checksum)
    except InputError as error:
        raise LineError(str(error), line_indexes[key]) from error
    has_id, record.id = bool(record.id), record.id or compute_default_id(record.term)
    return record, EntryStyle(has_id, origin)


def _parse_field(record: TrackedConcept, key: str, value: Any, origin: str) -> None:
    match key:
        case "term":
            record.terms.append(_parse_form(value, origin, "preferred"))
        case "term_notes":
            record.terms[0].notes = _parse_notes(value)
        case "synonyms":
            record.terms += (_parse_form(item, origin, "admitted") for item in _parse_list(value))
        case "concept_id":
            record.id = to_store_key(_parse_text(value, key, MAX_ID_LENGTH))
        case "definition":
            record.definition = _parse_text(value, key, MAX_DEFINITION_LENGTH)
        case "category":
            record.category = _parse_text(value, key, MAX_TERM_LENGTH)
        case "do_not_translate" | "case_sensitive":
            setattr(record, key, _parse_boolean(value, key))
        case "notes":
            record.notes = _parse_notes(value)
        case _:
            raise InputError(f"{key[:40]!r} is neither a field nor one of the `languages` at the top of the file")


def _parse_slot(value: Any, origin: str, meaning_checksum: str) -> TrackedSlot:
    if isinstance(value, str):
        return TrackedSlot([TermForm(_parse_term(value), origin=origin)])
    forms: list[TermForm] = []
    lists: dict[str, list[str]] = {"rejected": [], "linked": []}
    for item in _parse_list(value):
        if isinstance(item, dict) and len(item) == 1 and (kind := next(iter(item))) in lists:
            lists[kind].append(_parse_term(item[kind]))
        else:
            has_preferred = any(form.status == "preferred" and form.is_approved for form in forms)
            forms.append(_parse_form(item, origin, "admitted" if has_preferred else "preferred", meaning_checksum))
    return build_tracked_slot(forms, lists["rejected"], lists["linked"])


def _parse_form(item: Any, origin: str, implied_status: Any, meaning_checksum: str = "") -> TermForm:
    if not isinstance(item, dict):
        return TermForm(_parse_term(item), implied_status, origin)
    kinds = [kind for kind in _FORM_KINDS if kind in item]
    if len(kinds) != 1 or not _FORM_KEYS.issuperset(item):
        raise InputError(
            f"expected a text, or one of {', '.join(_FORM_KINDS)} or rejected, but found the keys "
            f"{', '.join(map(repr, item))[:120]}. Quote a text that contains a colon or a comma"
        )
    kind: Any = kinds[0]
    form = TermForm(
        _parse_term(item[kind]),
        "preferred" if kind == "machine" else kind,
        _parse_origin(item.get("origin", ""), CONSENSUS if kind == "machine" else origin),
        notes=_parse_notes(item.get("notes", "")),
    )
    if not meaning_checksum:
        return form
    form.stale, form.basis = _parse_boolean(item.get("stale", ""), "stale"), _parse_text(item.get("basis", ""), "basis")
    checksum = "" if form.is_approved else _parse_text(item.get("checksum", ""), "checksum")
    if checksum and checksum[:4] != compute_checksum(form.text):  # A user edited the text, which approves it.
        return TermForm(form.text, form.status, OVERRIDE, notes=form.notes)
    if checksum:
        form.stale |= checksum[4:] != meaning_checksum
        form.checked = _parse_boolean(item.get("checked", "true"), "checked")
    return form


def _parse_list(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value] if value else []
    if len(items) > 2 * MAX_FORMS:
        raise InputError(f"a list can have at most {2 * MAX_FORMS} items")
    return items


def _parse_text(value: Any, name: str, limit: int = MAX_TERM_LENGTH) -> str:
    if not isinstance(value, str):
        raise InputError(f"the {name} must be a text. Quote it if it contains a colon or starts with a bracket")
    if len(text := clean_text(value)) > limit:
        raise InputError(f"the {name} has {len(text):,} characters; the limit is {limit:,}")
    return text


def _parse_term(value: Any) -> str:
    if text := _parse_text(value, "term or translation"):
        return text
    raise InputError("a term or translation is empty")


def _parse_origin(value: Any, default: str) -> str:
    if value and not (isinstance(value, str) and _ORIGIN.fullmatch(value)):
        raise InputError("an origin is a name of up to 64 letters")
    return value or default


def _parse_boolean(value: Any, name: str) -> bool:
    if not isinstance(value, str) or value.lower() not in _BOOLEANS:
        raise InputError(f"`{name}` must be true or false")
    return _BOOLEANS[value.lower()]


def _parse_notes(value: Any) -> dict[str, str]:
    if value and not (isinstance(value, dict) and all(isinstance(text, str) for text in value.values())):
        raise InputError("`notes` must map names to texts")
    return value or {}


def _load_mapping(text: str, depth: int) -> tuple[dict[str, Any], dict[str, int]]:
    """Return the mapping that is `depth` levels deep in `text`, and the line index of each of its keys.

    Unlike in `parsers.trees`, every scalar is a string, since `null` is a valid translation, and aliases are rejected,
    since an entry must be readable in isolation.
    """
    stack: list[list[Any]] = [[]]
    is_mapping_stack, line_indexes = [False], dict[str, int]()
    result: dict[str, Any] | None = None
    try:
        events: Iterator[Any] = iter(yaml.CBaseLoader(text).get_event, None)
        for event in events:
            event_type, items = type(event), stack[-1]
            if event_type is yaml.ScalarEvent:
                if len(stack) == depth + 1 and not len(items) % 2:
                    line_indexes[event.value] = event.start_mark.line
                items.append(event.value)
            elif event_type is yaml.MappingStartEvent or event_type is yaml.SequenceStartEvent:
                if len(stack) > _MAX_DEPTH or (is_mapping_stack[-1] and not len(items) % 2):
                    raise LineError("unexpected nesting. Quote a text that contains brackets", event.start_mark.line)
                stack.append([])
                is_mapping_stack.append(event_type is yaml.MappingStartEvent)
            elif event_type is yaml.MappingEndEvent or event_type is yaml.SequenceEndEvent:
                stack.pop()
                mapping = _build_mapping(items, line_indexes) if is_mapping_stack.pop() else None
                result = mapping if len(stack) == depth else result
                stack[-1].append(items if mapping is None else mapping)
            elif event_type is yaml.AliasEvent:
                raise LineError("aliases are not supported. Quote a text that starts with *", event.start_mark.line)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning" in (error.context or "") else error.problem_mark
        raise LineError(f"invalid YAML: {error.problem}", mark.line if mark else 0) from error
    except yaml.reader.ReaderError as error:
        line_index = text.encode().count(b"\n", 0, error.position)
        raise LineError(f"invalid YAML: {error.reason}", line_index) from error
    if result is None or len(stack[0]) != 1 or (depth == 2 and len(stack[0][0]) != 1):
        raise LineError("expected `- term: ...`" if depth == 2 else "expected `source:`, `languages:` and `concepts:`")
    return result, line_indexes


def _build_mapping(items: list[Any], line_indexes: dict[str, int]) -> dict[str, Any]:
    keys = items[::2]
    mapping = dict(zip(keys, items[1::2], strict=True))
    if len(mapping) < len(keys):
        duplicate = next(key for key, unique_key in zip(keys, [*mapping, None], strict=False) if key != unique_key)
        line_index = line_indexes.get(duplicate, max(line_indexes.values(), default=0))
        raise LineError(f"the key {duplicate[:40]!r} is listed twice", line_index)
    return mapping
