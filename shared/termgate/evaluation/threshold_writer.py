"""Writes thresholds to a settings file, preserving its other content and formatting."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from termgate.errors import InputError
from termgate.files import write_atomically
from termgate.model import DistanceThresholds


def write_thresholds(path: str | Path, embedder: str, thresholds_by_language: Mapping[str, DistanceThresholds]) -> None:
    file = Path(path).resolve()
    original_text = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    values = {
        ("thresholds", embedder, "languages", tag): msgspec.structs.asdict(t)
        for tag, t in thresholds_by_language.items()
    }
    # A table header cannot follow dotted keys, so a file that uses them gets inline tables.
    if (
        updated_text := _apply_toml_edits(original_text, values, inline=False)
        or _apply_toml_edits(original_text, values, inline=True)
    ) is None:
        summary = "; ".join(
            f"{tag}: agree {t.agree}, back {t.back}, reject {t.reject}" for tag, t in thresholds_by_language.items()
        )
        raise InputError(f'Cannot edit {path} safely. Set [thresholds."{embedder}".languages] by hand to {summary}.')
    with write_atomically(file) as temporary_path:
        temporary_path.write_text(updated_text, encoding="utf-8", newline="\r\n" if "\r\n" in original_text else "\n")


def _apply_toml_edits(
    text: str, values: Mapping[tuple[str, str, str, str], Mapping[str, float]], *, inline: bool
) -> str | None:
    """Return `text` with `values` set, or None if the edit would change any other setting."""
    try:
        document, expected = tomlkit.parse(text.replace("\r\n", "\n")), tomllib.loads(text)
        for keys, limits in values.items():
            _set_nested_values(document, keys, limits, inline)
            reduce(lambda table, name: table.setdefault(name, {}), keys, expected).update(limits)
        edited = tomlkit.dumps(document)
        return edited if tomllib.loads(edited) == expected else None
    except TOMLKitError, ValueError:
        return None


def _set_nested_values(table: Any, keys: tuple[str, ...], values: Mapping[str, float], inline: bool) -> None:
    """Set `values` under `keys`. An existing table is updated key by key, which preserves its comments."""
    if not keys:
        table.update(values)
    elif keys[0] in table:
        _set_nested_values(table[keys[0]], keys[1:], values, inline)
    else:
        # A language is one line; the tables above it need no header of their own.
        is_inline = inline or len(keys) == 1 or isinstance(table, InlineTable)
        child = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=len(keys) > 2)
        _set_nested_values(child, keys[1:], values, inline)
        table[keys[0]] = child
