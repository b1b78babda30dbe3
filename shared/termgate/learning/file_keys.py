"""The keys under which the usage of each file is stored."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from termgate.formats.catalogs.directory_scan import is_excluded


def make_file_key(path: str | Path, root_directory: Path) -> str:
    """Return `path` relative to `root_directory`, so that the key does not depend on the working directory."""
    return Path(os.path.relpath(Path(path).resolve(), root_directory.resolve())).as_posix()


def is_removed(file_key: str, root_directory: Path, paths: Iterable[str | Path], exclude: Sequence[str]) -> bool:
    """Return whether the file was in one of the directories `paths`, and has been deleted or is now excluded."""
    file = (root_directory / file_key).resolve()
    return any(
        not file.exists() or is_excluded(Path(path, file.relative_to(directory)), exclude)
        for path in paths
        if file.is_relative_to(directory := Path(path).resolve())
    )
