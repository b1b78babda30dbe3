"""Pair a file's strings with their source strings by key."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain

from termgate.formats.catalogs.model import NO_SOURCE, NOTE_FLAGS, CatalogMessage, TranslationFile
from termgate.formats.catalogs.path_languages import parse_path_language
from termgate.formats.catalogs.skip_reasons import UNTRANSLATED
from termgate.formats.catalogs.tree_formats import TEXT_FIELDS
from termgate.languages.language_tags import get_base_language

_VARIANT = re.compile(r"(?:\[[^\[\]]*\]|[._](?:zero|one|two|few|many|other|plural|male|female|\d))\Z")
_SECTION = re.compile(r"[\w-]+\.(?=[^\s.])")
_REFERENCE = re.compile(r"\$t\(([^(),]{1,200}+)(?:,[^()]{0,200}+)?\)|\{ (-[\w-]++)(?:\([^()]{0,200}+\))? \}")
"""An i18next nested key, or a Fluent term."""
_MAX_REFERENCED_LENGTH = 200
_FIELDS = tuple(f".{field}" for field in TEXT_FIELDS)


def split_by_language(file: TranslationFile, expected_language: str) -> list[TranslationFile]:
    """Split `file` by the language tag in its first (Rails) or last key segment.

    `id`, `no` and `to` are also ordinary keys, so `expected_language`, if set, must be among the tags.
    """
    for is_root in (True, False):
        parts: dict[str, list[tuple[str, CatalogMessage]]] = {}
        for message in file.messages:
            tag, _, key = message.key.partition(".") if is_root else message.key.rpartition(".")[::-1]
            if not key or (tag not in parts and not parse_path_language(tag)):
                break
            parts.setdefault(tag, []).append((key, message))
        else:
            is_expected = not expected_language or any(
                get_base_language(parse_path_language(tag)) == get_base_language(expected_language) for tag in parts
            )
            if is_expected and len(parts) >= 2 - is_root:
                for key, message in chain(*parts.values()):
                    message.key = key
                return [
                    TranslationFile("", "", tag, [message for _, message in entries]) for tag, entries in parts.items()
                ]
    return [file]


def pair_messages_by_key(file: TranslationFile, source_messages: Mapping[str, CatalogMessage]) -> None:
    if notes := [message for message in file.messages if message.flags == NOTE_FLAGS]:
        sources = ((note.target, source_messages[note.key].target) for note in notes if note.key in source_messages)
        if 2 * sum(target_note not in (source_note, "") for target_note, source_note in sources) <= len(notes):
            file.messages = [message for message in file.messages if message.flags != NOTE_FLAGS]
    paired_messages, target_messages = [], {message.key: message for message in file.messages}
    for message in file.messages:
        source_message = source_messages.get(message.key) or _find_source_variant(message.key, source_messages)
        if source_message and source_message.target.strip():
            message.source = source_message.target
            if source_message.comment and source_message.comment != message.comment:
                message.comment = f"{source_message.comment}\n{message.comment}".strip()
        if message.source:
            message.source, message.target = (
                _expand_references(message.source, message.target, source_messages),
                _expand_references(message.target, message.source, target_messages),
            )
            paired_messages.append(message)
        else:
            file.record_skipped(NO_SOURCE, message.key)
    file.messages = paired_messages


def _expand_references(text: str, counterpart: str, messages: Mapping[str, CatalogMessage]) -> str:
    """Replace each reference in `text` that `counterpart` lacks with the string in `messages` that it refers to.

    A shared reference stays a placeholder, so that an error in the referenced string is reported once.
    """
    if "$t(" not in text and "{ -" not in text:
        return text
    shared_keys = {match[1] or match[2] for match in _REFERENCE.finditer(counterpart)}

    def resolve_reference(match: re.Match[str]) -> str:
        key = match[1] or match[2]
        message = None if key in shared_keys else messages.get(key) or _find_source_variant(key, messages)
        return message.target if message and 0 < len(message.target) <= _MAX_REFERENCED_LENGTH else match[0]

    return _REFERENCE.sub(resolve_reference, text)


def pair_monolingual_file(
    file: TranslationFile,
    counterpart_messages: Mapping[str, CatalogMessage],
    source_messages: Mapping[str, CatalogMessage],
) -> None:
    """Pair `file` with its sources. `counterpart_messages` come from its source file; `source_messages` are all that
    its keys may reference.
    """
    # A root key that the source lacks is a language tag: a rare one, one spelled differently from the path, or a copied
    # `en`.
    root = file.messages[0].key.partition(".")[0] + "." if file.messages else ""
    is_tag = parse_path_language(root[:-1], True) == file.language or parse_path_language(root[:-1])
    if is_tag and all(message.key.startswith(root) and message.key not in source_messages for message in file.messages):
        for message in file.messages:
            message.key = message.key.removeprefix(root)
    is_list_of_keys = counterpart_messages and not any(message.target for message in counterpart_messages.values())
    if is_list_of_keys or sum(" " in message.key for message in file.messages) * 3 > len(file.messages):
        sections = Counter(section_match[0] for key in counterpart_messages if (section_match := _SECTION.match(key)))
        for message in file.messages:  # The keys are the source text.
            if not (section := _SECTION.match(message.key)) or sections[section[0]] < 2:
                message.source = message.key
            elif message.key in counterpart_messages:
                message.source = message.key[section.end() :]
    keys = {key for message in file.messages for key in (message.key, message.key.partition("[")[0])}
    file.record_skipped(
        UNTRANSLATED,
        *[k for k, m in counterpart_messages.items() if k not in keys and not m.flags and not _VARIANT.search(k)],
    )
    pair_messages_by_key(file, source_messages)


def _find_source_variant(key: str, source_messages: Mapping[str, CatalogMessage]) -> CatalogMessage | None:
    """Find the source message for another variant of `key`; for example, Russian `few` translates English `other`.

    Also handles a string that is wrapped in an object with notes in one file and plain in the other.
    """
    variant = _VARIANT.search(key[-100:])
    stem = key.removesuffix(variant[0]) if variant else key.rpartition(".")[0] if key.endswith(_FIELDS) else key
    if (
        variant
        and variant[0].strip("[].").isdigit()
        and stem not in source_messages
        and f"{stem}[other]" not in source_messages
    ):
        return None  # A list index that the source lacks.
    suffixes = ("[other]", "_other", ".other", "_plural", "", *_FIELDS)
    source_message = next(
        (source_messages[stem + suffix] for suffix in suffixes if stem + suffix in source_messages), None
    )
    # An Apple string can have nested variations in only one language.
    is_nested = variant and stem.endswith("]") and key.count("[") < 10
    return source_message or (_find_source_variant(stem, source_messages) if is_nested else None)
