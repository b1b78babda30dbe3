"""Write one entry of the tracked file. PyYAML's emitter wraps lines and drops comments, so it is not used."""

import re
import zlib
from collections.abc import Mapping

import msgspec

from termgate.formats.tracked.records import TrackedConcept, TrackedSlot, get_meaning
from termgate.model import CONSENSUS, OVERRIDE, TermForm

_PLAIN_SCALAR = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[^\W\d_][^:#\"]*(?<! )")
_FLOW_INDICATOR = re.compile(r"[,?\[\]{}]")
_CODE_BEFORE_COMMENT = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S|\s(?!\s*#))*')


class EntryStyle(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """How an entry is written. An update retains it, so that no other line changes."""

    has_explicit_id: bool
    origin: str
    """The origin of the translations that do not state one."""


def format_scalar(text: str, *, in_flow: bool = True) -> str:
    """Quote `text` unless every YAML parser reads it as that string. `in_flow` means inside braces or brackets."""
    if text.isprintable() and _PLAIN_SCALAR.fullmatch(text) and not (in_flow and _FLOW_INDICATOR.search(text)):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    if not escaped.isprintable():
        escaped = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in escaped)
    return f'"{escaped}"'


def format_flow_mapping(values: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{format_scalar(key)}: {format_scalar(values[key])}" for key in sorted(values)) + "}"


def compute_checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()) & 0xFFFF:04x}"


def select_default_origin(record: TrackedConcept) -> str:
    """Return the `origin` of a new entry: that of its term if a translation shares it."""
    term = record.terms[0]
    is_shared = any(form.origin == term.origin for slot in record.slots.values() for form in slot.forms)
    return term.origin if is_shared and term.is_approved else OVERRIDE


def render_fields(record: TrackedConcept, style: EntryStyle) -> dict[str, list[str]]:
    """Return the unindented lines of each field of `record`, by key, in file order."""
    origin, term_origin = style.origin, record.terms[0].origin
    values: dict[str, str | list[str]] = {
        "term": _format_form(msgspec.structs.replace(record.terms[0], notes={}), term_origin, "preferred"),
        "concept_id": format_scalar(record.id) if style.has_explicit_id else "",
        "origin": format_scalar(origin) if origin != OVERRIDE else "",
        "term_origin": format_scalar(term_origin) if term_origin != origin else "",
        "term_notes": format_flow_mapping(record.terms[0].notes) if record.terms[0].notes else "",
        "definition": record.definition and format_scalar(record.definition, in_flow=False),
        "category": record.category and format_scalar(record.category, in_flow=False),
        "do_not_translate": "true" * record.do_not_translate,
        "case_sensitive": "true" * record.case_sensitive,
        "synonyms": [f"- {_format_form(term, term_origin, 'admitted')}" for term in record.terms[1:]],
        "notes": [
            f"{format_scalar(name)}: {format_scalar(text, in_flow=False)}"
            for name, text in sorted(record.notes.items())
        ],
    }
    meaning_checksum = compute_checksum(get_meaning(record))
    for tag in sorted(record.slots):
        items = _format_slot(record.slots[tag], origin, meaning_checksum)
        values[tag] = items[0] if len(items) == 1 else [f"- {item}" for item in items]
    return {
        key: [f"{format_scalar(key)}: {value}"]
        if isinstance(value, str)
        else [f"{format_scalar(key)}:", *(f"  {line}" for line in value)]
        for key, value in values.items()
        if value
    }


def _format_slot(slot: TrackedSlot, origin: str, meaning_checksum: str) -> list[str]:
    items, implied_status = [], "preferred"
    for form in slot.forms:
        items.append(_format_form(form, origin, implied_status, meaning_checksum))
        if form.status == "preferred" and form.is_approved:
            implied_status = ""
    items += (f"{{rejected: {format_scalar(text)}}}" for text in slot.rejected)
    return items + [f"{{linked: {format_scalar(concept_id)}}}" for concept_id in slot.linked]


def _format_form(form: TermForm, origin: str, implied_status: str, meaning_checksum: str = "") -> str:
    """Format `form`, omitting `origin` and `implied_status`. `meaning_checksum` is empty for a source term."""
    if (form.status, form.origin) == (implied_status, origin) and not (form.stale or form.notes or form.basis):
        return format_scalar(form.text, in_flow=False)
    is_generated = bool(meaning_checksum) and not form.is_approved
    is_machine = is_generated and (form.status, form.origin) == ("preferred", CONSENSUS)
    parts = [f"{'machine' if is_machine else form.status}: {format_scalar(form.text)}"]
    if not is_machine and form.origin != origin:
        parts.append(f"origin: {format_scalar(form.origin)}")
    if form.stale:
        parts.append("stale: true")
    elif is_generated and not form.checked:
        parts.append("checked: false")
    if is_generated:
        parts.append(f'checksum: "{compute_checksum(form.text)}{meaning_checksum}"')
    if form.basis:
        parts.append(f"basis: {format_scalar(form.basis)}")
    if form.notes:
        parts.append(f"notes: {format_flow_mapping(form.notes)}")
    return "{" + ", ".join(parts) + "}"


def join_fields(fields: Mapping[str, list[str]], indent: str) -> str:
    """Return `fields` as a list item, followed by a blank line so that Git merges changes to adjacent entries."""
    return f"{indent}- " + f"\n{indent}  ".join(line for lines in fields.values() for line in lines) + "\n\n"


def patch_entry(text: str, old: Mapping[str, list[str]], new: Mapping[str, list[str]], indent: str) -> str:
    """Change the entry `text` from the fields `old` to `new`, retaining its comments and the lines of other fields.

    The result may be invalid if `text` uses an unusual YAML style, so the caller must verify it.
    """
    first_line = re.search(rf"^{indent}- ", text, re.MULTILINE)
    prefix, body = (text[: first_line.start()], text[first_line.end() :].rstrip()) if first_line else ("", "")
    fields: dict[str, list[str]] = {}
    current_lines: list[str] = []
    for raw_line in body.split("\n"):
        line = raw_line.removeprefix(f"{indent}  ")
        if match := re.match(r"""["']?(\w[\w-]*)["']? *:(?: |$)""", line):
            current_lines = fields.setdefault(match[1], [])
        current_lines.append(line)
    result = {
        key: lines if old.get(key) == new.get(key) else _retain_comments(lines, new.get(key, []))
        for key, lines in fields.items()
    }
    keys, previous_key = list(result), None
    for key, lines in new.items():
        if key not in result:
            keys.insert(keys.index(previous_key) + 1 if previous_key else 0, key)
            result[key] = lines
        previous_key = key
    item = re.sub(r"(?m)^ +$", "", join_fields({key: result[key] for key in keys}, indent))
    return prefix + item.rstrip() + text[len(text.rstrip()) :]


def _retain_comments(old_lines: list[str], new_lines: list[str]) -> list[str]:
    """Return `new_lines` with the comments of `old_lines`: on the same line if it remains, otherwise at the end."""
    result, comments = list(new_lines), []
    for index, line in enumerate(old_lines):
        match = None if line.lstrip().startswith("#") else _CODE_BEFORE_COMMENT.match(line)
        code = match[0] if match else ""
        if not (comment := line[len(code) :]).strip():
            continue
        if code in result:
            result[result.index(code)] += comment
        elif index == 0 and result:
            result[0] += comment
        else:
            comments.append(comment.strip())
    return result + comments
