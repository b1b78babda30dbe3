"""Noun phrases, word classes and citation forms in each language's phrase parser."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.extraction.phrase_segmenter import segment_texts
from termgate.languages.rules.phrases import create_phrase_parser


def parse_text(text, language, part_of_speech="noun"):
    parser = create_phrase_parser(language)
    [sequences] = segment_texts([text], parser)
    chunks = [chunk for sequence in sequences for chunk in parser.parse_sequence(sequence)]
    return [parser.join_words(chunk.words) for chunk in chunks if chunk.part_of_speech == part_of_speech]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The coolant pump requires a new gasket.", ["coolant pump", "new gasket"]),
        ("en", "Spider veins fade slowly.", ["Spider veins"]),
        ("en", "Open directory", ["directory"]),
        ("en", "Export invoice", ["invoice"]),
        ("en", "Protect the cooling fan by removing dust.", ["cooling fan", "dust"]),
        ("en", "The patient's rash is contagious.", ["patient", "rash"]),
        ("en", "Add a redirect. Redirects expire.", ["redirect", "Redirects"]),
        ("es", "La bomba de calor reduce el consumo.", ["bomba de calor", "consumo"]),
        ("es", "Ajuste el valor umbral para evitar fallos.", ["Ajuste", "valor umbral", "fallos"]),
        ("fr", "Une pompe à chaleur réduit la perte d'énergie.", ["pompe à chaleur", "perte d'énergie"]),
        ("de", "Prüfen Sie das defekte Ventil der Wärmepumpe.", ["Ventil", "Wärmepumpe"]),
    ],
)
def test_parser_finds_noun_phrases(language, text, expected):
    assert parse_text(text, language) == expected


def test_english_verb_is_reduced_to_its_lemma():
    assert parse_text("Routing the call failed, so we archived it.", "en", "verb") == ["route", "fail", "archive"]


@pytest.mark.parametrize(
    ("language", "plural", "singular"),
    [
        ("en", "spare batteries", "spare battery"),
        ("en", "mRNAs", "mRNA"),
        ("en", "account settings", "account settings"),
        ("es", "turbinas eólicas", "turbina eólica"),
        ("es", "intercambiadores de gases", "intercambiador de gases"),
        ("de", "Ventile", "Ventil"),
    ],
)
def test_to_singular(language, plural, singular):
    assert create_phrase_parser(language).to_singular(tuple(plural.split())) == tuple(singular.split())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["the", "de", "la", "d'air", "pump's", "A", "running", "-", "ICUs", "x-", "à", "的", "."])
    ),
    st.sampled_from(["en", "es", "fr", "de", "zh", "ko"]),
)
def test_every_span_is_inside_its_chunk_and_ends_in_content_words(tokens, language):
    parser = create_phrase_parser(language)
    [sequences] = segment_texts([" ".join(tokens)], parser)
    for chunk in (chunk for sequence in sequences for chunk in parser.parse_sequence(sequence)):
        for span in parser.iter_spans(chunk.words):
            assert 0 <= span.start < span.end <= len(chunk.words)
            assert parser.term_links.isdisjoint({chunk.words[span.start], chunk.words[span.end - 1]})
