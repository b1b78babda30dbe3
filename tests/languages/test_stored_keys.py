"""Comparison keys are stored in indexes, so they must not change with the Unicode tables, `regex` or OpenCC."""

import hashlib
import unicodedata

import pytest

from termgate.languages.normalization import make_index_key

CHARACTERS = [
    chr(code) for code in range(0x10000) if unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Co", "Cs")
]


@pytest.mark.parametrize(
    ("language", "expected_digest"),
    [
        ("en", "b76b904ce4d99020"),
        ("ar", "26290076b286452b"),
        ("zh-Hans", "36df78888211a9de"),
        ("zh-Hant", "466e9d8f8759daab"),
    ],
)
def test_index_keys_equal_released_keys(language, expected_digest):
    """`expected_digest` was computed by version 0.2.0 on Python 3.11, which has Unicode 14."""
    keys = "\n".join(make_index_key(f"a{character}b {character}", language) for character in CHARACTERS)
    assert hashlib.sha256(keys.encode()).hexdigest()[:16] == expected_digest
