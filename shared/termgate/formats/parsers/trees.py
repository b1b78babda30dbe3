"""JSON and YAML parsers that produce the same kind of tree, with line numbers."""

import json
import re
from collections.abc import Iterator
from typing import Any

from termgate.errors import InputError

MAX_DEPTH = 50
MAX_ALIAS_EXPANSION = 1_000_000
"""The number of characters that aliases may add to a YAML document, beyond its own length."""

type TreeNode = Any
"""A mapping is a tuple of (key, node) pairs, since keys may be duplicated, and a sequence is a list. A key or a text
value is a `LocatedString`. Null is None, and any other scalar is a plain `str` of its literal: `1.0`, `true`.
"""

_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"', re.DOTALL)
_JSON_COMMENT = r"//[^\n]*+|/\*(?>.*?(?:\*/|\Z))"
# The standard parser has no option for comments, and the JSONC libraries do not preserve line numbers.
_JSONC_EXTENSION = re.compile(
    rf"({_JSON_STRING.pattern}?)|{_JSON_COMMENT}|,(?=(?:\s|{_JSON_COMMENT})*+[]}}])", re.DOTALL
)
_MAY_BE_JSONC = re.compile(r"/[/*]|,\s*+[]}]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_YAML_NULLS = ("", "~", "null")
_YAML_LITERAL = re.compile(r"true|false|:\w+")
"""A boolean or a Ruby symbol."""


class LocatedString(str):
    __slots__ = ("line",)
    line: int


class TreeSyntaxError(InputError):
    def __init__(self, line: int, reason: str) -> None:
        """`line` is 0 if the error has no line number."""
        super().__init__(reason)
        self.line = line


def normalize_surrogates(text: str) -> str:
    """Combine surrogate pairs in `text` and replace lone surrogates with U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if _SURROGATE.search(text) else text


def _locate_string(text: str, line: int) -> LocatedString:
    string = LocatedString(text)
    string.line = line
    return string


def _build_depth_error(line: int) -> TreeSyntaxError:
    return TreeSyntaxError(line, f"Keys are nested over {MAX_DEPTH} deep.")


def parse_json(text: str) -> TreeNode:
    """Parse JSON, which may have comments and trailing commas. Blank `text` is an empty mapping."""
    if _MAY_BE_JSONC.search(text):
        text = _JSONC_EXTENSION.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    try:
        # Numbers are parsed as bytes, to distinguish them from strings.
        tree = json.loads(
            text.rstrip() or "{}", object_pairs_hook=tuple, parse_int=str.encode, parse_float=str.encode, strict=False
        )
    except json.JSONDecodeError as error:
        excerpt = text[error.pos : error.pos + 20].partition("\n")[0]
        reason = f"{error.msg.removesuffix(' at')}, at {repr(excerpt) if excerpt else 'its end'}"
        raise TreeSyntaxError(error.lineno, f"This is not valid JSON: {reason}.") from error
    except RecursionError as error:
        raise _build_depth_error(0) from error
    # The parser reports no positions, but keys and strings have the same order in the tree as in the text.
    literals, offset, line = _JSON_STRING.finditer(text), 0, 1

    def convert_node(node: Any, depth: int) -> TreeNode:
        nonlocal offset, line
        if isinstance(node, str):
            line += text.count("\n", offset, offset := next(literals).start())
            return _locate_string(node if node.isascii() else normalize_surrogates(node), line)
        if not isinstance(node, tuple | list):
            return node.decode() if isinstance(node, bytes) else None if node is None else json.dumps(node)
        if depth > MAX_DEPTH:
            raise _build_depth_error(line)
        if isinstance(node, list):
            return [convert_node(item, depth + 1) for item in node]
        return tuple([(convert_node(key, depth), convert_node(value, depth + 1)) for key, value in node])

    return convert_node(tree, 0)


def parse_yaml_documents(text: str) -> list[TreeNode]:
    """Parse each document in `text`, and resolve its aliases and merge keys."""
    import yaml

    try:
        return list(_YamlComposer(text).iter_documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise TreeSyntaxError(line, f"This is not valid YAML: {error.problem}.") from error
    except yaml.YAMLError as error:
        raise TreeSyntaxError(0, f"This is not valid YAML: {str(error).splitlines()[0]}.") from error


class _YamlComposer:
    """Builds a tree from parser events, so that `no` stays a string, tags run no code and expansion is bounded."""

    def __init__(self, text: str) -> None:
        import yaml

        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, tuple[TreeNode, int, int]] = {}
        """Each anchor's node, expanded size and height."""
        self._size, self._max_size = 0, 2 * len(text) + MAX_ALIAS_EXPANSION
        self._max_depth = 0

    def iter_documents(self) -> Iterator[TreeNode]:
        return (self._compose_node(event, 0) for event in self._events if hasattr(event, "anchor"))

    def _compose_node(self, event: Any, depth: int) -> TreeNode:
        event_type, line = type(event).__name__, event.start_mark.line + 1
        if event_type == "AliasEvent":
            return self._resolve_alias(event.anchor, line, depth)
        start_size, outer_max_depth = self._size, self._max_depth
        self._size, self._max_depth = self._size + 1, depth
        if event_type == "ScalarEvent":
            self._size += len(event.value)
            node: TreeNode = _locate_string(event.value, line)
            if not event.style and (event.value in _YAML_NULLS or _YAML_LITERAL.fullmatch(event.value)):
                node = None if event.value in _YAML_NULLS else event.value
        elif depth > MAX_DEPTH:
            raise _build_depth_error(line)
        elif event_type == "SequenceStartEvent":
            node = [self._compose_node(child, depth + 1) for child in self._iter_children()]
        else:
            node = self._compose_mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - start_size, self._max_depth - depth
        self._max_depth = max(self._max_depth, outer_max_depth)
        return node

    def _iter_children(self) -> Iterator[Any]:
        while hasattr(event := next(self._events), "anchor"):
            yield event

    def _resolve_alias(self, anchor: str, line: int, depth: int) -> TreeNode:
        if anchor not in self._anchors:
            raise TreeSyntaxError(line, f"This is not valid YAML: the alias *{anchor[:40]} has no complete anchor.")
        node, size, height = self._anchors[anchor]
        self._size, self._max_depth = self._size + size, max(self._max_depth, depth + height)
        if self._size > self._max_size:
            raise TreeSyntaxError(line, f"YAML aliases expand to over {MAX_ALIAS_EXPANSION:,} characters.")
        if self._max_depth > MAX_DEPTH + 1:
            raise _build_depth_error(line)
        return _locate_string(node, line) if isinstance(node, LocatedString) else node

    def _compose_mapping(self, depth: int) -> TreeNode:
        pairs, merged = [], dict[str, TreeNode]()
        for event in self._iter_children():
            line, key = event.start_mark.line + 1, self._compose_node(event, depth)
            if isinstance(key, tuple | list):
                raise TreeSyntaxError(line, "A YAML key is a mapping or a list. Only text keys are supported.")
            value = self._compose_node(next(self._events), depth)
            mappings = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(mapping, tuple) for mapping in mappings):
                for merged_key, merged_value in (pair for mapping in mappings for pair in mapping):
                    merged.setdefault(merged_key, merged_value)
            else:
                pairs.append((_locate_string(getattr(event, "value", key) or "", line), value))
        own_keys = {key for key, _ in pairs} if merged else ()
        return (*(pair for pair in merged.items() if pair[0] not in own_keys), *pairs)
