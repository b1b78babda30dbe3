"""The generation task: translates each concept into all its target languages in one request."""

from collections.abc import Sequence

from termgate.languages.language_tags import get_script
from termgate.model import GeneratorResponse, Glossary
from termgate.providers.base import ExistingTranslation, GenerationQuery
from termgate.providers.partitioning import chunk_indexes, estimate_tokens
from termgate.providers.prompts import serialization

NOISE = "!noise"
_MAX_CONCEPTS, _MAX_SLOTS = 34, 400

INSTRUCTIONS = f"""\
You are a terminologist filling a glossary. {serialization.DATA_ONLY_INSTRUCTION}
For each concept and language, give the one term that native professionals in the `domain` use for exactly that \
concept, not a broader, narrower or neighbouring one. The `definition` settles the sense; `sentences` and forms \
`approved` in other languages help. Prefer the established term to a literal one. Give it \
{serialization.CITATION_FORM_INSTRUCTION}. Keep \
numbers, signs and negation. Use the language's own script and regional usage, capitalised as in mid-sentence, but \
start with a capital in the languages under `capital`. Leave a brand or an acronym unchanged only if speakers do. No \
articles, notes, romanisation or alternatives.
Follow a language's `style`. Build on `related` approved terms. `usage` is what the team's translators write, and in \
how many strings. Its `form` was aligned automatically, so it may be inflected, incomplete or wrong: read the whole \
term in the `examples`. Give the commonest such term that is right for this concept, in its dictionary form, keeping \
their words, order and spelling even if you know a more usual term. `neighbours` are other concepts: give a form \
that one `has` only if it is the term for both. Never give a form under `avoid`.
A concept needs all the `languages`, or just those in its `only`.
Reply in JSON with a list per concept: its id, then per language the tag, a space and the term. Instead of terms, give \
"{NOISE}" if the text is not a term (navigation, a slogan, items run together), or "{serialization.UNCLEAR}" if the \
definition is not merely loose but describes something that the term cannot mean.
{{"items":[["1","de Narbe","es cicatriz"],["2","{NOISE}"],["3","{serialization.UNCLEAR}"]]}}"""
_MARKER_ANSWERS = {NOISE: GeneratorResponse(noise=True), serialization.UNCLEAR: GeneratorResponse(unclear=True)}


class GenerationTask:
    instructions = INSTRUCTIONS
    schema = serialization.build_response_schema({"type": "array", "items": serialization.STRING_ARRAY_SCHEMA})

    def __init__(self, glossary: Glossary) -> None:
        self.glossary = glossary
        self.version_inputs = (glossary.source, glossary.domain, glossary.style)

    def partition_questions(self, questions: Sequence[GenerationQuery]) -> list[list[int]]:
        concepts = serialization.group_by_subject(questions)
        requests = chunk_indexes(range(len(concepts)), _MAX_CONCEPTS, [len(slots) for slots in concepts], _MAX_SLOTS)
        return [[question_index for index in request for question_index in concepts[index]] for request in requests]

    def build_payload(self, questions: Sequence[GenerationQuery]) -> object:
        languages = dict.fromkeys([question.language for question in questions])
        hinted_ids = {q.subject.id for q in questions if q.taken or q.capital or q.related or q.usage or q.avoid}
        concepts = []
        for number, question_indexes in enumerate(serialization.group_by_subject(questions), 1):
            subject = questions[question_indexes[0]].subject
            concept = {"id": number, **serialization.serialize_concept(subject)}
            if subject.id in hinted_ids or len(question_indexes) != len(languages):
                concept |= _serialize_hints([questions[index] for index in question_indexes], len(languages))
            concepts.append(concept)
        return serialization.serialize_glossary(self.glossary, languages) | {"concepts": concepts}

    def estimate_output_tokens(self, questions: Sequence[GenerationQuery]) -> int:
        form_tokens, concept_ids, subject, term_tokens = 0.0, set(), None, 0
        for question in questions:
            if question.subject is not subject:
                subject, term_tokens = question.subject, estimate_tokens(question.subject.term)
                concept_ids.add(subject.id)
            form_tokens += term_tokens * (0.9 if get_script(question.language) == "Latn" else 1.3)
        return round(form_tokens) + 2 * len(questions) + 3 * len(concept_ids) + 5

    def parse_response(self, questions: Sequence[GenerationQuery], reply: object) -> dict[int, GeneratorResponse]:
        rows: dict[str, list[object]] = {}
        for row in serialization.extract_items(reply):
            if isinstance(row, list) and row:
                rows.setdefault(str(row[0]).strip(), []).extend(row[1:])
        answers = {}
        for number, question_indexes in enumerate(serialization.group_by_subject(questions), 1):
            cells = rows.get(str(number), [])
            forms = serialization.parse_labeled_items(cells)
            markers = {marker for marker in _MARKER_ANSWERS if marker in cells}
            for question_index in question_indexes:
                text = forms.get(questions[question_index].language.lower())
                if markers:
                    # A row with both a marker and a translation is contradictory, so its question is retried.
                    values = {text, *markers} - {None}
                    text = values.pop() if len(values) == 1 else None
                if text:
                    answers[question_index] = _MARKER_ANSWERS.get(text) or GeneratorResponse(text)
        return answers


def _serialize_hints(concept_questions: Sequence[GenerationQuery], language_count: int) -> dict[str, object]:
    """Return the optional fields of one concept in a request for `language_count` languages."""
    by_language = {question.language: question for question in concept_questions}
    return serialization.serialize_context(
        list(by_language.values()), serialization.NeighborRegistry()
    ) | serialization.omit_empty_fields(
        only=list(by_language) if len(by_language) < language_count else None,
        usage={tag: list(map(_serialize_existing_translation, q.usage)) for tag, q in by_language.items() if q.usage},
        avoid={tag: question.avoid for tag, question in by_language.items() if question.avoid},
    )


def _serialize_existing_translation(form: ExistingTranslation) -> dict[str, object]:
    return serialization.omit_empty_fields(form=form.text, strings=form.strings, examples=form.examples)
