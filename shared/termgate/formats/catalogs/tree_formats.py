"""Readers for JSON and YAML catalogs."""

from collections.abc import Callable

from termgate.formats.catalogs.escapes import decode_catalog_text
from termgate.formats.catalogs.model import NOTE_FLAGS, CatalogMessage, CatalogSyntaxError, TranslationFile
from termgate.formats.parsers.trees import LocatedString, TreeNode, TreeSyntaxError, parse_json, parse_yaml_documents

MAX_KEY_PREFIX_LENGTH = 2_000
"""The maximum total length of ancestor keys, which every descendant string repeats."""

StringLeaf = tuple[tuple[str, ...], str, int]
"""A string's key path, value and line number."""

# Browser extensions, FormatJS, Transifex and go-i18n wrap each string in an object with note fields.
TEXT_FIELDS = ("message", "defaultMessage", "string", "translation", "messageformat")
_NOTE_FIELDS = {"description", "developer_comment", "context"}
_FIELDS = {*TEXT_FIELDS, *_NOTE_FIELDS, "placeholders", "id"}


def parse_catalog_tree(data: bytes, parse: Callable[[str], TreeNode] = parse_json) -> TreeNode:
    try:
        return parse(decode_catalog_text(data))
    except TreeSyntaxError as error:
        raise CatalogSyntaxError(error.line, str(error)) from error


def read_json(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    leaves = collect_leaves(parse_catalog_tree(data))
    messages = _build_messages([leaf for leaf in leaves if not _is_metadata(leaf[0])])
    notes = {keys[0][1:]: text for keys, text, _ in leaves if keys[0].startswith("@") and keys[1:] == ("description",)}
    for message in messages if notes else ():
        message.comment = notes.get(message.key, "")
    return [TranslationFile("", "", next((text for keys, text, _ in leaves if keys == ("@@locale",)), ""), messages)]


def read_yaml(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    leaves = [
        (tuple([key.removeprefix(":") for key in keys]), text, line)  # A key may be a Ruby symbol.
        for document in parse_catalog_tree(data, parse_yaml_documents)
        for keys, text, line in collect_leaves(document)
    ]
    return [TranslationFile("", "", "", _build_messages(leaves))]


def collect_leaves(tree: TreeNode) -> list[StringLeaf]:
    leaves: list[StringLeaf] = []

    def visit_node(node: TreeNode, keys: tuple[str, ...]) -> None:
        if sum(map(len, keys)) > MAX_KEY_PREFIX_LENGTH:
            line = leaves[-1][2] if leaves else 1
            raise CatalogSyntaxError(line, f"A path of nested keys is over {MAX_KEY_PREFIX_LENGTH:,} characters.")
        for key, value in node if isinstance(node, tuple) else enumerate(node):
            if isinstance(value, LocatedString):
                leaves.append(((*keys, str(key)), str(value), value.line))
            elif isinstance(value, tuple | list):
                visit_node(value, (*keys, str(key)))

    if isinstance(tree, tuple | list):
        visit_node(tree, ())
    return leaves


def _is_metadata(keys: tuple[str, ...]) -> bool:
    """Return whether `keys` is in an ARB or MediaWiki attribute, a JSON Schema reference or Smartling's settings."""
    if len(keys) == 1:
        return keys[0].startswith(("@@", "$schema"))
    return keys[0].startswith("@") or keys[0] == "smartling"


def _build_messages(leaves: list[StringLeaf]) -> list[CatalogMessage]:
    is_wrapped = all(len(keys) > 1 and (keys[1] in _FIELDS or keys[-1] in _FIELDS) for keys, _, _ in leaves)
    names = {keys[:1]: text for keys, text, _ in leaves if keys[1:] == ("id",)} if is_wrapped else {}

    def is_plural_form(keys: tuple[str, ...]) -> bool:
        return len(keys) == 3 and keys[1] == "translation" and keys[:1] in names  # go-i18n

    if not is_wrapped or not any(keys[-1] in TEXT_FIELDS or is_plural_form(keys) for keys, _, _ in leaves):
        return [CatalogMessage(".".join(keys), "", text, line) for keys, text, line in leaves]
    notes = {keys[:-1]: text for keys, text, _ in leaves if keys[-1] in _NOTE_FIELDS}
    messages = []
    for keys, text, line in leaves:
        name = names.get(keys[:-1]) or ".".join(keys[:-1])
        if keys[-1] in TEXT_FIELDS:
            messages.append(CatalogMessage(name, "", text, line, notes.get(keys[:-1], "")))
        elif is_plural_form(keys):
            messages.append(CatalogMessage(f"{names[keys[:1]]}[{keys[2]}]", "", text, line, notes.get(keys[:1], "")))
        elif "placeholders" not in keys and keys[1:] != ("id",):
            messages.append(CatalogMessage(f"{name}.{keys[-1]}", "", text, line, flags=NOTE_FLAGS))
    return messages
