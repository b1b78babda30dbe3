"""Model-drafted definitions of term candidates, one for each sense that their sentences show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from termgate.extraction.model_extraction import MAX_DEFINITION_LENGTH, build_object_schema, dispatch_interruptibly
from termgate.languages.excerpts import extract_excerpt
from termgate.languages.language_tags import get_display_name
from termgate.languages.normalization import clean_text
from termgate.model import Glossary
from termgate.providers.base import ModelService
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.providers.partitioning import chunk_indexes
from termgate.providers.prompts import serialization
from termgate.storage.table import RecordTable
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.term_candidates import TermCandidate

MAX_SENSES = 3
_MAX_TERMS_PER_REQUEST = 30
_MAX_SENTENCES = 8
_MAX_SENTENCE_LENGTH = 200

INSTRUCTIONS = f"""\
Define each of the `terms` for a translators' glossary. {serialization.DATA_ONLY_INSTRUCTION}
Write one short sentence in the `language` that says what the term means in its `sentences`, without repeating the \
term or inventing details. Give a second or third definition only if the sentences clearly use the term for different \
things that may need different translations, the commonest first. Give none if they do not show its meaning.
Reply with an item per term: its definitions, then its id.
{{"items":[{{"definitions":["A secret that decrypts data.","A button on a keyboard."],"id":1}}]}}"""


class DefinitionQuery(NamedTuple):
    term: str
    sentences: Sequence[str]


class _ResponseItem(msgspec.Struct):
    definitions: list[str]
    id: int
    """The last field, so that a truncated item has no id."""


class DefinitionPrompt:
    instructions = INSTRUCTIONS
    schema = serialization.build_response_schema(
        {
            "type": "array",
            "items": build_object_schema(definitions=serialization.STRING_ARRAY_SCHEMA, id={"type": "integer"}),
        }
    )

    def __init__(self, glossary: Glossary) -> None:
        self.version_inputs = serialization.omit_empty_fields(
            domain=glossary.domain, language=get_display_name(glossary.source)
        )

    def partition_questions(self, questions: Sequence[DefinitionQuery]) -> list[list[int]]:
        return chunk_indexes(range(len(questions)), _MAX_TERMS_PER_REQUEST, [1] * len(questions), len(questions))

    def build_payload(self, questions: Sequence[DefinitionQuery]) -> object:
        terms = [{"id": number} | question._asdict() for number, question in enumerate(questions, 1)]
        return self.version_inputs | {"terms": terms}

    def estimate_output_tokens(self, questions: Sequence[DefinitionQuery]) -> int:
        return 40 * len(questions)

    def parse_response(self, questions: Sequence[DefinitionQuery], reply: object) -> dict[int, list[str]]:
        answers = {}
        for raw_item in serialization.extract_items(reply):
            try:
                item = msgspec.convert(raw_item, _ResponseItem, strict=False)
            except msgspec.ValidationError:
                continue
            if 1 <= item.id <= len(questions):
                definitions = dict.fromkeys(map(clean_text, item.definitions))
                answers[item.id - 1] = [text for text in definitions if 0 < len(text) <= MAX_DEFINITION_LENGTH]
        return answers


DefinitionService = ModelService[DefinitionQuery, list[str]]


def build_definition_query(term: str, texts: Sequence[str]) -> DefinitionQuery:
    """Sample `texts` evenly, since different parts of a project are the most likely to show each sense of `term`."""
    sample = texts[:: max(1, len(texts) // _MAX_SENTENCES)][:_MAX_SENTENCES]
    return DefinitionQuery(term, [extract_excerpt(text, term, _MAX_SENTENCE_LENGTH) for text in sample])


def request_definitions(
    termbase: Termbase,
    queries: Mapping[str, DefinitionQuery],
    service: DefinitionService,
    dispatcher: RequestDispatcher | None,
) -> tuple[dict[str, list[str]], bool]:
    """Return the definitions by key of `queries`, and False if the time limit paused the requests.

    Responses are cached by query. If `dispatcher` is None, only those are returned.
    """
    table: RecordTable[list[str]] = RecordTable(termbase.store, termbase.get_collection_name("pages"), list[str])
    cache_keys = {
        key: f"senses-{compute_digest(service.model, service.prompt_version, query.term, *query.sentences)}"
        for key, query in queries.items()
    }
    cached_definitions = table.get_many(cache_keys.values())
    missing_keys = [key for key in queries if cache_keys[key] not in cached_definitions]

    def store_responses(responses: dict[int, list[str] | None], model: str) -> None:
        new_definitions = {cache_keys[missing_keys[index]]: texts or [] for index, texts in responses.items()}
        table.put_many(new_definitions)
        cached_definitions.update(new_definitions)

    is_finished = not (dispatcher and missing_keys) or dispatch_interruptibly(
        dispatcher, service, [queries[key] for key in missing_keys], store_responses
    )
    return {key: texts for key in queries if (texts := cached_definitions.get(cache_keys[key]))}, is_finished


def apply_definitions(item: TermCandidate, definitions: Sequence[str]) -> TermCandidate:
    return msgspec.structs.replace(item, definition=definitions[0], senses=list(definitions[1:MAX_SENSES]))
