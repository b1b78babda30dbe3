"""Configure a Git work tree for a tracked glossary file."""

import json
import re
from pathlib import Path

from termgate import git
from termgate.workspace import DEFAULT_DB

# If the driver could not start, Git would report a conflict but leave a file that lacks the other side's changes.
_DRIVER_COMMAND = (
    "if command -v termgate >/dev/null; then termgate merge-driver %O %A %B; else git merge-file %A %O %B; fi"
)


def configure_git(tracked_file: Path, store_directory: Path) -> list[Path]:
    """Ignore the store and register the merge driver, if in a repository. Return the changed files."""
    if not git.set_local_config(tracked_file.parent, "merge.termgate.driver", _DRIVER_COMMAND):
        return []
    pattern = tracked_file.name
    lines_by_path = {
        store_directory / ".gitignore": f"{DEFAULT_DB}*",
        tracked_file.with_name(".gitattributes"): (
            f"{json.dumps(pattern, ensure_ascii=False) if re.search(r'\s', pattern) else pattern} merge=termgate"
        ),
    }
    return [path for path, line in lines_by_path.items() if _append_missing_line(path, line.encode())]


def _append_missing_line(path: Path, line: bytes) -> bool:
    data = path.read_bytes() if path.exists() else b""
    if line in data.splitlines():
        return False
    with path.open("ab") as file:
        file.write((b"\n" if data and not data.endswith(b"\n") else b"") + line + b"\n")
    return True
