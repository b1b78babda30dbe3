"""Findings as SARIF 2.1.0 and as GitHub workflow commands."""

import codecs
import os
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from termgate.matching.reports import FileCheckReport, FileFinding

_RULE_DESCRIPTIONS = {
    "missing": "The source has a glossary term, and the translation has none of its allowed translations.",
    "forbidden": "The translation has a word that the glossary forbids.",
    "forbidden_source": "The source has a term that the glossary forbids.",
}
_HELP = {
    "missing": "Use an expected translation, or admit the translator's word in the glossary.",
    "forbidden": "Replace the forbidden translation with an allowed one.",
    "forbidden_source": "Replace the forbidden term in the source text with the preferred one.",
}
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})
_SARIF_TEXT_ESCAPES = str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"})
"""In SARIF text, brackets denote a link and braces a placeholder."""


def build_sarif_log(report: FileCheckReport, version: str) -> dict[str, Any]:
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": text},
            "fullDescription": {"text": text},
            "help": {"text": _HELP[kind]},
        }
        for kind, text in _RULE_DESCRIPTIONS.items()
    ]
    read_lines = cache(_read_lines)
    failures = [
        {
            "level": "error",
            "message": _build_sarif_message(file.reason),
            "locations": [_build_sarif_location(file.path, _get_region(read_lines(file.path), file.line))],
        }
        for file in report.unreadable
    ]
    results = [
        {
            "ruleId": finding.kind,
            "level": finding.severity,
            "message": _build_sarif_message(_describe_finding(finding, report)),
            "locations": [
                _build_sarif_location(
                    finding.path, _get_region(read_lines(finding.path), finding.line, finding.column, finding.text)
                )
            ],
            "partialFingerprints": {"primaryLocationLineHash": fingerprint, "termgate/v1": finding.fingerprint},
            "properties": {"key": finding.segment, "language": finding.language, "expected": finding.expected},
        }
        for finding, fingerprint in zip(report.findings, _number_fingerprints(report.findings), strict=True)
    ]
    run = {
        "tool": {"driver": {"name": "termgate", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": failures}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def iter_github_commands(report: FileCheckReport) -> Iterator[str]:
    """Yield a workflow command for each finding, errors first, since GitHub shows only the first few per step."""
    for file in report.unreadable:
        yield _format_workflow_command("error", file.path, file.line, "termgate: unreadable file", file.reason)
    for finding in sorted(report.findings, key=lambda finding: finding.severity):
        title = f"termgate: {finding.term}"
        yield _format_workflow_command(
            finding.severity, finding.path, finding.line, title, _describe_finding(finding, report)
        )


def _describe_finding(finding: FileFinding, report: FileCheckReport) -> str:
    location = f"{finding.location}: " if finding.location else ""
    return (
        f"{location}{finding.message}\n{report.source_language}: {finding.source}\n{finding.language}: {finding.target}"
    )


def _format_workflow_command(level: str, path: str, line: int | None, title: str, message: str) -> str:
    properties = {"file": _to_repository_path(path).as_posix(), "line": str(line or 1), "title": title}
    property_list = ",".join(f"{name}={value.translate(_PROPERTY_ESCAPES)}" for name, value in properties.items())
    return f"::{level} {property_list}::{message.translate(_MESSAGE_ESCAPES)}"


def _build_sarif_message(text: str) -> dict[str, str]:
    return {"text": text.translate(_SARIF_TEXT_ESCAPES)}


def _number_fingerprints(findings: list[FileFinding]) -> Iterator[str]:
    """Append an occurrence number, since GitHub identifies an alert by its rule, file and fingerprint."""
    counts: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        counts[finding.path, finding.fingerprint] += 1
        yield f"{finding.fingerprint}:{counts[finding.path, finding.fingerprint]}"


def _read_lines(path: str) -> list[str]:
    """Return no lines if `path` is not a readable regular file."""
    try:
        content = Path(path).read_bytes() if Path(path).is_file() else b""
    except OSError:
        return []
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return content.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _get_region(lines: list[str], line: int | None, column: int | None = None, text: str = "") -> dict[str, int]:
    """Return the span of `text` if it starts at `column`, or else the rest of `line`. `endColumn` is exclusive."""
    line, start_column = line or 1, column or 1
    remainder = lines[line - 1][start_column - 1 :] if line <= len(lines) else ""
    length = len(text if column and text and remainder.startswith(text) else remainder)
    return {"startLine": line, "startColumn": start_column, "endLine": line, "endColumn": start_column + length}


def _build_sarif_location(path: str, region: dict[str, int]) -> dict[str, Any]:
    file = _to_repository_path(path)
    uri = file.as_uri() if file.is_absolute() else quote(os.fsencode(file.as_posix()))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _to_repository_path(path: str) -> Path:
    """Return `path` relative to the repository root, as code hosts require, regardless of the working directory."""
    file, working_directory = Path(os.path.abspath(path)), Path.cwd()  # noqa: PTH100
    repository_root = next(
        (directory for directory in (working_directory, *working_directory.parents) if (directory / ".git").exists()),
        working_directory,
    )
    return file.relative_to(repository_root) if file.is_relative_to(repository_root) else file
