"""Size-limited file reads, text decoding and atomic writes."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from termgate.errors import InputError

STANDARD_STREAM = "-"
MAX_FILE_BYTES = 200_000_000

# Encodings that Windows, Excel and text editors write.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "cp949", "big5hkscs",
              "gb18030", "cp874", "koi8-r", *(f"cp{page}" for page in range(1250, 1259))]  # fmt: skip


def describe_path(path: str | Path) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def check_file_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} is over the limit of {limit / 1e6:,g} MB. Split it.")


@contextmanager
def open_input_file(path: str | Path, *, limit: int = MAX_FILE_BYTES) -> Iterator[BinaryIO]:
    """Open `path`, or standard input for `-`, as a seekable binary stream, even if it is a pipe."""
    try:
        stream = nullcontext(sys.stdin.buffer) if str(path) == STANDARD_STREAM else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    with stream as input_stream:
        is_file = str(path) != STANDARD_STREAM and Path(path).is_file()
        limit = limit if is_file else min(limit, MAX_FILE_BYTES)
        file = input_stream if is_file else io.BytesIO(input_stream.read(limit + 1))
        check_file_size(describe_path(path), file.seek(0, os.SEEK_END), limit)
        file.seek(0)
        yield file


def read_bytes(path: str | Path, *, limit: int = MAX_FILE_BYTES) -> bytes:
    with open_input_file(path, limit=limit) as file:
        return file.read()


def decode_text(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Decode `data` and return the text without its BOM, and the encoding."""
    import chardet

    encoding = encoding or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not a text file.")
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding.lower()
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}: use a name such as utf-8, cp1252 or shift_jis.") from error
    except UnicodeError as error:
        raise InputError(f"{name} is damaged, or not in {encoding}: {error}. Save it as UTF-8.") from error


def get_guessed_encoding(text: str, encoding: str, requested_encoding: str | None) -> str:
    """Return `encoding` if it was detected for `text` and could be wrong, otherwise ''."""
    return "" if requested_encoding or text.isascii() or "utf" in encoding else encoding


def read_text(path: str | Path, *, limit: int = MAX_FILE_BYTES, encoding: str | None = None) -> str:
    """Return the text of `path`, or of standard input for `-`, with line endings preserved."""
    return decode_text(read_bytes(path, limit=limit), describe_path(path), encoding)[0]


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    import tempfile

    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a directory.")
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device cannot be replaced.
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path.name}: there is no directory {path.parent}.")
    try:
        # A file in a temporary directory gets the umask's permissions, and one from mkstemp would be private.
        with tempfile.TemporaryDirectory(prefix=".termgate-", dir=path.parent) as directory:
            yield (temporary_path := Path(directory, path.name))
            if path.exists():
                temporary_path.chmod(path.stat().st_mode)
            temporary_path.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
