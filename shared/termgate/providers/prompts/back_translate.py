"""The back-translation task. The prompt contains no source term."""

from collections.abc import Sequence
from math import ceil
from zlib import crc32

from termgate.languages.language_tags import get_display_name
from termgate.model import Glossary
from termgate.providers.base import BackTranslationQuery
from termgate.providers.partitioning import chunk_indexes, estimate_tokens, group_indexes
from termgate.providers.prompts import serialization

_MAX_FORMS = 150

INSTRUCTIONS = f"""\
Translate each of the `forms` into the language `into`, as it would be understood in the `domain`. \
{serialization.DATA_ONLY_INSTRUCTION}
The forms are unrelated: read each alone. Say exactly what it says, with its numbers, signs and negation. Do not \
correct it, or guess what was meant. One translation each, the likeliest, and add no article or note. Leave an \
abbreviation short.
Reply in JSON with a string per form: its id, a space and the translation.
{{"items":["1 scar","2 left eyelid"]}}"""


class BackTranslationTask:
    """Omits style notes, which often quote source terms."""

    instructions = INSTRUCTIONS
    schema = serialization.build_response_schema(serialization.STRING_ARRAY_SCHEMA)

    def __init__(self, glossary: Glossary) -> None:
        self.version_inputs = serialization.omit_empty_fields(
            domain=glossary.domain, into=get_display_name(glossary.source)
        )

    def partition_questions(self, questions: Sequence[BackTranslationQuery]) -> list[list[int]]:
        """Group by language, in hash order: a correct candidate next to an incorrect one would leak its meaning."""
        requests = []
        for indexes in group_indexes(question.language for question in questions):
            size = ceil(len(indexes) / ceil(len(indexes) / _MAX_FORMS))
            requests += chunk_indexes(sorted(indexes, key=lambda n: crc32(questions[n].form.encode())), size)
        return requests

    def build_payload(self, questions: Sequence[BackTranslationQuery]) -> object:
        forms: dict[str, dict[int, str]] = {}
        for number, question in enumerate(questions, 1):
            forms.setdefault(question.language, {})[number] = question.form
        return self.version_inputs | {"languages": {tag: get_display_name(tag) for tag in forms}, "forms": forms}

    def estimate_output_tokens(self, questions: Sequence[BackTranslationQuery]) -> int:
        return sum(2 + estimate_tokens(question.form) for question in questions) + 5

    def parse_response(self, questions: Sequence[BackTranslationQuery], reply: object) -> dict[int, str]:
        return serialization.parse_numbered_items(reply, len(questions))
