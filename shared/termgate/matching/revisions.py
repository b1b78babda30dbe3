"""Selection of the strings that changed after a Git revision."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from termgate import git
from termgate.errors import InputError
from termgate.files import STANDARD_STREAM
from termgate.formats.catalogs import CatalogMessage, CatalogReadFailure, TranslationFile

type _Files = Iterable[TranslationFile | CatalogReadFailure]


def build_change_filter(
    revision: str, paths: Sequence[str | Path], files: _Files, read_paths: Callable[[list[Path]], _Files]
) -> Callable[[TranslationFile, CatalogMessage], bool]:
    """Return a predicate that is False for a message that its file already had at `revision`.

    `files` are the current contents of `paths`. `read_paths` is called with a checkout of `paths` at `revision`.
    """
    if STANDARD_STREAM in map(str, paths):
        raise InputError("--since cannot be used with standard input.")
    resolved_paths = [Path(path).resolve() for path in paths]
    directory = resolved_paths[0] if resolved_paths[0].is_dir() else resolved_paths[0].parent
    commit_id, root = git.resolve_revision(revision, directory), git.find_work_tree(directory)
    for path in resolved_paths:
        if not path.is_relative_to(root):
            raise InputError(f"--since needs paths in one Git repository, but {path} is outside {root}.")
    # A source file may have another suffix than its translations, as in a pair of documents.
    file_paths = [path for file in files if isinstance(file, TranslationFile) for path in (file.path, file.source_path)]
    suffixes = {Path(path).suffix for path in [*file_paths, *map(str, paths)]} - {""}
    with TemporaryDirectory() as temporary_directory:
        old_root = Path(temporary_directory).resolve()
        git.check_out_files(root, commit_id, suffixes, old_root)
        old_paths = [old_path for path in resolved_paths if (old_path := old_root / path.relative_to(root)).exists()]
        old_keys = {
            Path(file.path).resolve(): set[tuple[str, ...]]() for file in files if isinstance(file, TranslationFile)
        }
        for file in read_paths(old_paths) if old_paths else ():
            if isinstance(file, TranslationFile):
                keys = old_keys.get(root / os.path.relpath(file.path, old_root), set())
                keys.update(_build_message_key(file, message) for message in file.messages)
    keys_by_path = {
        file.path: old_keys[Path(file.path).resolve()] for file in files if isinstance(file, TranslationFile)
    }
    return lambda file, message: _build_message_key(file, message) not in keys_by_path[file.path]


def _build_message_key(file: TranslationFile, message: CatalogMessage) -> tuple[str, ...]:
    """In a document the key is a heading, which does not identify a sentence."""
    return file.language, "" if file.source_path else message.key, message.source, message.target
