"""Terminal output. Results go to stdout and progress to stderr; user text is never interpreted as markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
import msgspec

_CONTROL_CHARACTER_ESCAPES = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"
} | {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
"""Includes the bidirectional embeddings, overrides and isolates, which reorder the rest of a line."""


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))


def print_stdout(message: str = "") -> None:
    click.echo(escape_control_characters(message))


def print_stderr(message: str) -> None:
    click.echo(escape_control_characters(message), err=True)


def escape_control_characters(text: str) -> str:
    """Escape control characters in `text` to prevent terminal escape sequence injection."""
    return text.translate(_CONTROL_CHARACTER_ESCAPES)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], footer: Sequence[object] = ()) -> None:
    """Print a table, right-aligning numeric and currency columns."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD if not footer else box.SIMPLE, show_footer=bool(footer), show_edge=False,
                  pad_edge=False, collapse_padding=True)  # fmt: skip
    for column, title in enumerate(header):
        numeric = bool(body) and all(_is_number(row[column]) for row in body)
        total = Text(_format_cell(footer[column]) if footer else "")
        table.add_column(Text(title), total, justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(_format_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def _format_cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else escape_control_characters(str(value))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and (value[:1] == "$" or value[-1:] == "%"))


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 or amount == 0 else f"${amount:.4f}"


@contextmanager
def show_progress(label: str, *, animate: bool = True) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a `(completed, total)` callback that updates a progress bar on a TTY, or otherwise prints a line every 5
    seconds. With `animate`, a thread redraws the bar between updates.
    """
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=animate) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total, refresh=not animate)
        return
    import time

    last_print_time, printed_line, latest_line = float("-inf"), "", ""

    def update_progress(completed: int, total: int | None) -> None:
        nonlocal last_print_time, printed_line, latest_line
        latest_line = f"{label}: {completed:,}" + (f" of {total:,}" if total is not None else "")
        if time.monotonic() - last_print_time > 5:
            last_print_time, printed_line = time.monotonic(), latest_line
            print_stderr(latest_line)

    yield update_progress
    if latest_line != printed_line:
        print_stderr(latest_line)
