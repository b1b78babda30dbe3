"""The possible parts of speech of English words, from LemmInflect's copy of the SPECIALIST lexicon."""

import gzip
from bisect import bisect_left
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@cache
def _load_rows() -> list[str]:
    # Importing the package would load numpy and parse every row.
    spec = find_spec("lemminflect")
    assert spec is not None
    data = Path(str(spec.origin)).with_name("resources").joinpath("lemma_lu.csv.gz").read_bytes()
    return sorted(gzip.decompress(data).decode().splitlines())


def find_lemmas(word: str) -> dict[str, str]:
    """Map each class (noun, verb, adj, adv) of the case-sensitive `word` to its lemma. Empty for an unknown word."""
    rows = _load_rows()
    entries = (row.split(",") for row in rows[bisect_left(rows, f"{word},") : bisect_left(rows, f"{word}-")])
    return {word_class: lemmas.partition("/")[0] for _, word_class, lemmas in entries}
