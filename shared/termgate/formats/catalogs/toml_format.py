"""Parser for TOML locale files, such as those of Hugo and go-i18n."""

import re
import tomllib
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from termgate.formats.catalogs.escapes import decode_catalog_text
from termgate.formats.catalogs.model import CatalogMessage, CatalogSyntaxError, TranslationFile
from termgate.formats.parsers.trees import MAX_DEPTH

_ASSIGNED_KEY = re.compile(r"""(?:^|[{,.])\s*+(?:([\w-]++)|"([^"]*+)"|'([^']*+)')\s*+=""")
_METADATA_FIELDS = ("description", "hash", "id", "leftDelim", "rightDelim")


def read_toml(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    text = decode_catalog_text(data)
    # The parser reports no positions, so the nth value with some key is matched with the nth assignment to that key.
    lines_by_key: defaultdict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(text.split("\n"), 1):
        for key in () if line.lstrip().startswith("#") else _ASSIGNED_KEY.findall(line):
            lines_by_key["".join(key)].append(number)

    def iter_messages(node: dict[str, Any] | list[Any], keys: tuple[str, ...], line: int) -> Iterator[CatalogMessage]:
        if len(keys) > MAX_DEPTH:
            raise RecursionError
        fields = node if isinstance(node, dict) else {str(index): value for index, value in enumerate(node)}
        is_message = bool(keys) and isinstance(fields.get("other"), str)  # A go-i18n message with its plural forms.
        for key, value in fields.items():
            value_line = lines_by_key[key].popleft() if lines_by_key[key] else line
            if isinstance(value, dict | list):
                yield from iter_messages(value, (*keys, key), value_line)
            elif isinstance(value, str) and not (is_message and key in _METADATA_FIELDS):
                name = ".".join(keys if is_message and key == "other" else (*keys, key))
                comment = str(fields.get("description", "")) if is_message else ""
                yield CatalogMessage(name, "", value, value_line, comment)

    try:
        return [TranslationFile("", "", "", list(iter_messages(tomllib.loads(text), (), 0)))]
    except tomllib.TOMLDecodeError as error:
        raise CatalogSyntaxError(error.lineno, f"This is not valid TOML: {error.msg}.") from error
    except RecursionError as error:
        raise CatalogSyntaxError(0, f"Keys are nested over {MAX_DEPTH} deep.") from error
