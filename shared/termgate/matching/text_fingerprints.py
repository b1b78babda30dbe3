"""The fingerprints that a text's findings have if it is paired by line, by paragraph or as a whole.

A version 1 baseline identifies the findings of two plain texts by these, and not by their sentences.
"""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from termgate.errors import InputError
from termgate.files import read_text
from termgate.formats.documents.model import LineIndex
from termgate.matching.reports import FileFinding, compute_fingerprint, hash_strings
from termgate.matching.text_check import RangePair, pair_units


def iter_unit_fingerprints(findings: list[FileFinding]) -> Iterator[tuple[FileFinding, str]]:
    """Yield each of `findings`, which are all in one document, with the fingerprint of each unit that contains it."""
    source, target = read_text(Path(findings[0].source_path)), read_text(Path(findings[0].path))
    lines, pairs_by_unit = LineIndex(target), list[list[RangePair]]()
    for unit in ("line", "paragraph", "text"):
        with suppress(InputError):  # The texts have different numbers of this unit.
            pairs_by_unit.append(pair_units(source, target, unit))
    hash_pair = cache(lambda pair: hash_strings(source[slice(*pair.source)], target[slice(*pair.target)]))
    for pairs in filter(None, pairs_by_unit):
        first_lines = [lines.get_line_and_column(pair.target[0])[0] for pair in pairs]
        for finding in findings:
            index = max(0, bisect_right(first_lines, finding.line or 0) - 1)
            # A sentence can continue on the next line.
            for pair in pairs[index : index + 1 + finding.target.count("\n")]:
                yield finding, compute_fingerprint(hash_pair(pair), finding)
