"""Compares `LemmaDictionary` with simplemma's own reader."""

from itertools import islice

import pytest
from simplemma.strategies.dictionaries import StreamDictionaryFactory

from termgate.languages.lemma_dictionaries import LemmaDictionary


# English has a record of over 127 bytes, and Hindi has 3-byte letters.
@pytest.mark.parametrize("code", ["en", "hi"])
def test_dictionary_lookups_match_simplemma(code):
    expected_dictionary, actual_dictionary = StreamDictionaryFactory().get_dictionary(code), LemmaDictionary(code)
    words = list(islice(actual_dictionary, 0, None, 11))
    words += ["", "\0", "\U0010ffff", *(word + "q" for word in words[::10])]
    assert [actual_dictionary.get(word) for word in words] == [expected_dictionary.get(word) for word in words]


def test_reversed_dictionary_supports_lookup():
    assert LemmaDictionary("sw").get("vitabu") == "kitabu"
