"""The HTML and JSON reports of `compare` and `calibrate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from termgate.errors import InputError
from termgate.evaluation.statistics import format_p_value
from termgate.formats.html_reports import render_report
from termgate.languages import bidi

if TYPE_CHECKING:
    from termgate.evaluation.calibrate import CalibrationReport
    from termgate.evaluation.comparison_report import ComparisonReport


_FILTERS: dict[str, Callable[..., object]] = {
    "isolated": bidi.isolate_rtl_runs,
    "p": lambda p: "–" if p is None else format_p_value(p),
    "percent": lambda rate: "–" if rate is None else f"{rate:.1%}",
}


def comparison_page(comparison: ComparisonReport) -> str:
    return render_report("termgate.evaluation", "compare.html", _FILTERS, report=comparison)


def render_calibration_page(report: CalibrationReport) -> str:
    return render_report("termgate.evaluation", "calibrate.html", _FILTERS, report=report)


def validate_report_path(path: Path) -> None:
    """Validate `path` before any request is sent. The suffix check also prevents overwriting a glossary file."""
    if path.suffix.lower() not in (".html", ".htm", ".json"):
        raise InputError(f"Cannot write a report to {path}: its name must end in .html or .json.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {path.parent}.")


def write_report(path: Path, report: object, page: str) -> None:
    is_json = path.suffix.lower() == ".json"
    path.write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n" if is_json else page.encode())
