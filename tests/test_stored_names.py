"""Field names and tags of msgspec Structs are the stored format and the JSON output. A rename must not change them."""

import importlib
import pkgutil
from pathlib import Path

import msgspec

import termgate

PINNED_FILE = Path(__file__).with_name("stored_names.txt")
"""One line for each released Struct. Remove a name only together with a migration or an upgrade step."""


def iter_subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from iter_subclasses(subclass)


def list_encoded_names():
    """Return one set for each Struct: its encoded field names, its tag, and their positions if it is array-like."""
    for module in pkgutil.walk_packages(termgate.__path__, "termgate."):
        importlib.import_module(module.name)
    name_sets = []
    for struct in iter_subclasses(msgspec.Struct):
        if struct.__module__.startswith("termgate."):
            config, fields = struct.__struct_config__, struct.__struct_encode_fields__
            names = {f"{index}:{name}" if config.array_like else name for index, name in enumerate(fields)}
            name_sets.append(names | ({f"{config.tag_field}={config.tag}"} if config.tag else set()))
    return name_sets


def test_released_field_names_are_unchanged():
    name_sets = list_encoded_names()
    pinned_lines = PINNED_FILE.read_text().splitlines()
    assert [line for line in pinned_lines if not any(set(line.split()) <= names for names in name_sets)] == []
