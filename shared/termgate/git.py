"""Access to a Git repository, using the `git` executable."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from termgate.errors import InputError


def resolve_revision(revision: str, directory: Path = Path()) -> str:
    """Return the commit id that `revision` names in the repository that contains `directory`."""
    result = _run_git(directory, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if result.returncode:
        reason = _get_error_line(result) or "Check its spelling; in a shallow clone, fetch it first"
        raise InputError(f"{revision[:80]!r} is not a Git revision. {reason}.")
    return result.stdout.decode().strip()


def read_file_at_revision(path: Path, commit_id: str) -> bytes | None:
    """Return the content of `path` at `commit_id`, which `resolve_revision` returned, or None if it did not exist.

    `path` need not exist in the work tree.
    """
    path = path.resolve()
    directory = next(parent for parent in path.parents if parent.is_dir())
    object_name = f"{commit_id}:./{path.relative_to(directory).as_posix()}"
    result = _run_git(
        directory, "cat-file", "--batch", "-z", stdin=object_name.encode(errors="surrogateescape") + b"\0"
    )
    if result.returncode:
        raise InputError(f"Cannot read {path} from Git. {_get_error_line(result)}.")
    header, _, content = result.stdout.partition(b"\n")
    return content[:-1] if header.split()[1:2] == [b"blob"] else None


def read_reflog(directory: Path, limit: int) -> list[str]:
    """Return the newest `limit` reflog entries of HEAD, each as `COMMIT HEAD@{TIME} SUBJECT`, newest first.

    The list is empty outside a repository, and if Git is not installed.
    """
    if not shutil.which("git"):
        return []
    options = "--no-show-signature", f"--max-count={limit}", "--date=unix", "--format=%H %gd %gs"
    return [line.decode(errors="replace") for line in _run_git(directory, "reflog", *options).stdout.splitlines()]


def list_file_commits(path: Path, old_id: str, new_id: str) -> list[str]:
    """Return the commits that changed `path` and are reachable from `new_id` but not from `old_id`."""
    return _run_git(path.parent, "rev-list", f"{old_id}..{new_id}", "--", path.name).stdout.decode().split()


def find_merge_base(directory: Path, first_id: str, second_id: str) -> str:
    """Return the best common ancestor of the two commits, or '' if there is none."""
    return _run_git(directory, "merge-base", first_id, second_id).stdout.decode().strip()


def is_unmodified(path: Path) -> bool:
    """Return whether HEAD has `path` with its current content."""
    options = "--porcelain", "--ignored", "--untracked-files=all"
    result = _run_git(path.parent, "--no-optional-locks", "status", *options, "--", path.name)
    return not (result.returncode or result.stdout)


def merge_lines(base_path: Path, our_path: Path, their_path: Path) -> bytes:
    """Return Git's line-based merge of the three files, with markers around any conflicts."""
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    result = _run_git(Path(), "merge-file", "-p", *labels, "--", str(our_path), str(base_path), str(their_path))
    if not 0 <= result.returncode <= 127:  # Otherwise it is the number of conflicts.
        raise InputError(f"Cannot merge {our_path}. {_get_error_line(result)}.")
    return result.stdout


def set_local_config(directory: Path, key: str, value: str) -> bool:
    """Set `key` in the repository that contains `directory`. Return False if there is none."""
    return _run_git(directory, "config", "--local", key, value).returncode == 0


def find_work_tree(directory: Path) -> Path:
    """Return the root of the work tree that contains `directory`."""
    result = _run_git(directory, "rev-parse", "--show-toplevel")
    if result.returncode:
        raise InputError(f"{directory} is not in a Git work tree. {_get_error_line(result)}.")
    return Path(os.fsdecode(result.stdout.rstrip(b"\n"))).resolve()


def check_out_files(root: Path, commit_id: str, suffixes: Iterable[str], output_directory: Path) -> None:
    """Write the files of `commit_id` that have one of `suffixes` below `output_directory`, using a temporary index."""
    endings = tuple(os.fsencode(suffix.lower()) for suffix in suffixes)
    environment = os.environ | {"GIT_INDEX_FILE": str(output_directory / ".index")}

    def run_step(*arguments: str, stdin: bytes = b"") -> bytes:
        result = _run_git(root, *arguments, stdin=stdin, environment=environment)
        if result.returncode:
            raise InputError(f"Cannot read the files of {commit_id[:12]} from Git. {_get_error_line(result)}.")
        return result.stdout

    run_step("read-tree", "--no-sparse-checkout", commit_id)
    names = [name for name in run_step("ls-files", "-z").split(b"\0") if name.lower().endswith(endings)]
    run_step("checkout-index", f"--prefix={output_directory}/", "-z", "--stdin", stdin=b"\0".join(names))


def _run_git(
    directory: Path, *arguments: str, stdin: bytes = b"", environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *arguments], cwd=directory, input=stdin, env=environment, capture_output=True, check=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot run git: {error}.") from error


def _get_error_line(result: subprocess.CompletedProcess[bytes]) -> str:
    line = result.stderr.decode(errors="replace").partition("\n")[0].rstrip(".")
    return line and f"Git reports: {line.removeprefix('fatal: ')}"
