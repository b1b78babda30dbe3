"""Find potential translation files in a directory tree."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from termgate.formats.catalogs.format_detection import CATALOG_FORMATS, UNSUPPORTED_STRUCTURED_SUFFIXES
from termgate.formats.catalogs.path_languages import iter_path_markers
from termgate.formats.catalogs.source_lookup import to_absolute_path
from termgate.formats.catalogs.table_formats import TABLE_SUFFIXES
from termgate.formats.documents.reader import DOCUMENT_SUFFIXES, UNSUPPORTED_DOCUMENT_SUFFIXES

_DEPENDENCY_DIRECTORIES = {"node_modules", "bower_components", "site-packages", "__pycache__", "Pods"}
_CANDIDATE_SUFFIXES = {*CATALOG_FORMATS, *TABLE_SUFFIXES, *DOCUMENT_SUFFIXES, *UNSUPPORTED_DOCUMENT_SUFFIXES}
_SUFFIXES = {*_CANDIDATE_SUFFIXES, *UNSUPPORTED_STRUCTURED_SUFFIXES} - {".pot"}


def iter_catalog_paths(
    root_directory: Path, exclude: Sequence[str], on_error: Callable[[OSError], None]
) -> Iterator[Path]:
    """Yield catalog and document paths in sorted order, skipping hidden and Git-ignored paths, installed packages
    and directory symlinks that are not named for a language.
    """
    ignored_paths, link_targets = _list_git_ignored_paths(root_directory), set[Path]()

    def is_traversable(path: Path) -> bool:
        if not path.is_symlink():
            return True
        # A link to a sibling is an alias (pt for pt_BR), and a link to an ancestor or to an earlier target may loop.
        target, parent = path.resolve(), path.parent.resolve()
        if target.parent == parent or parent.is_relative_to(target) or target in link_targets:
            return False
        if not any(
            marker.below == ("_",) and not marker.is_rare for marker in iter_path_markers(path.absolute() / "_")
        ):
            return False
        link_targets.add(target)
        return True

    for directory, subdirectories, names in os.walk(root_directory, onerror=on_error, followlinks=True):
        if ignored_paths:
            subdirectories[:], names = (
                [n for n in entries if Path(directory, n) not in ignored_paths] for entries in (subdirectories, names)
            )
        subdirectories[:] = (
            name
            for name in sorted(subdirectories)
            if not name.startswith(".")
            and name not in _DEPENDENCY_DIRECTORIES
            and not is_excluded(Path(directory, name), exclude)
            and is_traversable(Path(directory, name))
        )
        for name in sorted(names):
            # Office creates a lock file named ~$name.docx for an open document.
            if not name.startswith((".", "~$")) and name[name.rfind(".") :].lower() in _SUFFIXES:
                path = Path(directory, name)
                if _is_catalog_candidate(path) and path.is_file() and not is_excluded(path, exclude):
                    yield path


def _list_git_ignored_paths(root_directory: Path) -> set[Path]:
    """Return the paths that Git ignores, or an empty set if it ignores `root_directory` itself, which was requested
    explicitly.
    """
    if not any((directory / ".git").exists() for directory in (root_directory, *root_directory.absolute().parents)):
        return set()
    # A repository's configuration can set core.fsmonitor to an arbitrary program.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored", "--exclude-standard"]
    # Inside a hook, GIT_* variables hold paths relative to the repository root.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        git_output = subprocess.run(
            [*command, "--directory"], cwd=root_directory, env=environment, capture_output=True
        ).stdout
    except OSError:
        return set()
    ignored_paths = {root_directory / os.fsdecode(name) for name in git_output.split(b"\0") if name}
    return set() if root_directory in ignored_paths else ignored_paths


def is_excluded(path: Path, patterns: Sequence[str]) -> bool:
    """Return whether any of `patterns` matches whole components of `path`: `tests`, `*.mo`, `locale/*/legal.po`. A
    pattern may be absolute.
    """
    return any(
        fnmatch(f"{to_absolute_path(path).as_posix()}/", f"{Path(pattern).as_posix()}/*")
        or fnmatch(f"/{path.as_posix()}/", f"*/{Path(pattern).as_posix().strip('/')}/*")
        for pattern in patterns
    )


def _is_catalog_candidate(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in (".mo", ".gmo"):
        return not path.with_suffix(".po").exists()
    return suffix in _CANDIDATE_SUFFIXES or any(iter_path_markers(path.absolute()))
