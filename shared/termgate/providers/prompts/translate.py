"""The tasks of `translate` and `fix`: translate segments with their glossary terms, or correct a translation."""

from collections.abc import Sequence

import msgspec

from termgate.model import Glossary, JsonRecord
from termgate.providers.partitioning import chunk_indexes, estimate_tokens, group_indexes
from termgate.providers.prompts import serialization

_MAX_SEGMENTS = 60
_MIN_SOURCE_TOKENS, _MAX_SOURCE_TOKENS = 450, 2_000
"""Per request. A shorter request has little context, and its instructions are too much of its cost."""
_OUTPUT_TOKEN_RATIO = 1.5
"""Output tokens per source token. Most languages need more tokens than English."""

_TERMS_INSTRUCTION = """\
A segment lists the ids of its glossary `terms`. Translate every occurrence of each as its `use` (or an `also`), \
inflected as grammar needs, and never as a `never`."""

TRANSLATE_INSTRUCTIONS = f"""\
Translate the `text` of each of the `segments` from `source` into the language in `languages`, for the `domain` and in \
its `style`. The segments are in document order. {serialization.DATA_ONLY_INSTRUCTION}
{_TERMS_INSTRUCTION} Keep markup, code, link targets, placeholders and line breaks as they are. If a segment has a \
`draft`, correct its `problems`.
Reply in JSON with a string per segment: its id, a space and the translation. Only if a segment uses a term in another \
sense than its `definition` or `use`, or as part of a name or code: translate what it means there, and add a string \
with both ids and a short reason.
{{"items":["1 Die Narbe verblasst.","2 Überlasten Sie den Rücken nicht.","2-t3 the verb, not a virus strain"]}}"""

FIX_INSTRUCTIONS = f"""\
Each of the `segments` has a `text` in `source`, its `draft` translation into the language in `languages`, and the \
`problems` that a terminology check found. {serialization.DATA_ONLY_INSTRUCTION}
{_TERMS_INSTRUCTION} Correct the draft, changing as little as grammar allows: the term, its inflection, and the \
articles, adjectives, pronouns and participles that agree with it. Keep all else exactly: other words, capitalization, \
punctuation, numbers, markup, placeholders, access key markers and line breaks. Follow the `domain` and `style`.
Reply in JSON with a string per segment: its id, a space and the corrected draft. If the draft is right about a term, \
because the text uses another sense than its `definition` or `use`, the word is part of a name or code, or the \
check is mistaken: leave that wording, and add a string with both ids and a short reason.
{{"items":["1 Den leeren Ordner löschen","2 Überlasten Sie den Rücken nicht.","2-t3 the verb, not a virus strain"]}}"""


class PromptTerm(msgspec.Struct, frozen=True, omit_defaults=True):
    """One concept's rule. The field names are those of the payload."""

    term: str
    written: tuple[str, ...] = ()
    """The synonyms of `term` that occur in the segment."""
    definition: str = ""
    use: str = ""
    also: tuple[str, ...] = ()
    never: tuple[str, ...] = ()


class SegmentQuery(JsonRecord):
    text: str
    language: str
    terms: list[PromptTerm] = []
    draft: str = ""
    problems: list[str] = []

    def __str__(self) -> str:
        return self.text


class SegmentResponse(JsonRecord):
    text: str
    exemptions: dict[int, str] = {}
    """Maps the index of each term that the model says does not apply to its reason."""


class SegmentTask:
    schema = serialization.build_response_schema(serialization.STRING_ARRAY_SCHEMA)

    def __init__(self, glossary: Glossary, instructions: str = TRANSLATE_INSTRUCTIONS, concurrency: int = 1) -> None:
        """The text is spread over `concurrency` requests, because latency grows with the length of a response."""
        self.glossary, self.instructions, self._concurrency = glossary, instructions, concurrency
        self.version_inputs = glossary.source, glossary.domain, glossary.style

    def partition_questions(self, questions: Sequence[SegmentQuery]) -> list[list[int]]:
        """Group by language, in order, so that adjacent segments are each other's context."""
        sizes = [estimate_tokens(question.text) for question in questions]
        # Requests are not filled completely, so the share of each has a margin.
        limit = min(max(round(1.15 * sum(sizes) / self._concurrency), _MIN_SOURCE_TOKENS), _MAX_SOURCE_TOKENS)
        return [
            request
            for indexes in group_indexes(question.language for question in questions)
            for request in chunk_indexes(indexes, _MAX_SEGMENTS, sizes, limit)
        ]

    def build_payload(self, questions: Sequence[SegmentQuery]) -> object:
        labels = _assign_term_labels(questions)
        segments = [
            serialization.omit_empty_fields(
                id=number,
                text=question.text,
                terms=" ".join(labels[term] for term in question.terms),
                draft=question.draft,
                problems=question.problems,
            )
            for number, question in enumerate(questions, 1)
        ]
        context = serialization.serialize_glossary(self.glossary, [questions[0].language])
        return context | {"terms": {label: term for term, label in labels.items()}, "segments": segments}

    def estimate_output_tokens(self, questions: Sequence[SegmentQuery]) -> int:
        return sum(4 + round(_OUTPUT_TOKEN_RATIO * estimate_tokens(question.text)) for question in questions) + 5

    def parse_response(self, questions: Sequence[SegmentQuery], reply: object) -> dict[int, SegmentResponse]:
        items = serialization.parse_labeled_items(serialization.extract_items(reply))
        labels, responses = _assign_term_labels(questions), {}
        for index, question in enumerate(questions):
            exemptions = {
                term_index: reason
                for term_index, term in enumerate(question.terms)
                if (reason := items.get(f"{index + 1}-{labels[term]}"))
            }
            if text := items.get(str(index + 1), question.draft if exemptions else ""):
                responses[index] = SegmentResponse(text, exemptions)
        return responses


def _assign_term_labels(questions: Sequence[SegmentQuery]) -> dict[PromptTerm, str]:
    """Label each distinct term, so that a request describes it once."""
    terms = dict.fromkeys(term for question in questions for term in question.terms)
    return {term: f"t{number}" for number, term in enumerate(terms, 1)}
