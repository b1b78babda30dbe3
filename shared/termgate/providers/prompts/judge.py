"""The judge task: accepts or rejects each candidate, without knowing which generator produced it.

A candidate's label is its language tag (about one token), and a concept's accepted labels share one string. Every label
must be listed: an omitted one has no verdict. The order of the accepted labels ranks a language's candidates at no
extra cost. A candidate and its back-translation are one string, because an object's keys and quotes would take more
tokens than the candidate.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from termgate.model import Glossary, JudgeVerdict
from termgate.providers.base import JudgeQuery
from termgate.providers.partitioning import chunk_indexes
from termgate.providers.prompts import serialization

_MAX_CONCEPTS, _MAX_FORMS = 100, 450
_SHORT_LABELS = {"zh-Hans": "Hans", "zh-Hant": "Hant"}
"""These tags take three or four tokens; most take one."""
BACK_TRANSLATION_SEPARATOR = "←"
_VERDICT_PATTERN = re.compile(
    rf"\s*(\d+)[:.]?\s+(yes|no|{serialization.UNCLEAR})(?:[\s:,]+(.*))?", re.IGNORECASE | re.DOTALL
)
_REJECTION_PATTERN = re.compile(r"([\w-]*)[\s:,.;–—-]*(.*)", re.DOTALL)

INSTRUCTIONS = f"""\
You decide which translations enter a glossary. {serialization.DATA_ONLY_INSTRUCTION}
Each of a concept's `forms` starts with a label, its language's tag (de2 is a second German form; Hans is zh-Hans). \
Say yes to a form only if all four hold, and no if unsure:
1. Sense: it means exactly this concept, as the `definition` settles it, or else the `sentences`. Not another sense of \
the word, a broader, narrower or neighbouring concept, a brand taken for a noun, or another number, side or negation.
2. Class: it is {serialization.CITATION_FORM_INSTRUCTION}.
3. Writing: its spelling, spacing, hyphens, script and agreement are right, and it holds no notes or alternatives. \
Languages under `capital` start every form with one.
4. Use: native professionals in the `domain` say it, and it suits the language's `style`. An established abbreviation \
will do. It is no calque or invention, nor left untranslated where speakers have their own term. It keeps to the \
`related` approved terms where it uses them in the same sense, whatever word you would choose.
Several forms may be right, or none. What follows {BACK_TRANSLATION_SEPARATOR} is no part of the form, but a \
machine's back-translation. An \
idiomatic term often comes back oddly, and a wrong one may come back well. These are only `hints` too:
`strings`: how many of the team's own translations use the form or an inflection of it, as `in` this one. They know \
their product: refuse it only if it fails 2 or 3, is incomplete, or plainly names something else, never because you \
would choose a more usual, literal or generic term.
`doubt`: what an automatic check noticed.
`rival`: one of the `neighbours` that the form may mean instead. `holder`: one that has this form too, which is fine \
if it is right for both.
Reply in JSON, naming every label once. For each concept, first a string per refused form: the concept's id, "no", the \
label, and a reason in at most ten English words, with the right form if it is a small correction. Then one string \
with the id, "yes" and any other labels, the better of a language's forms first. If the definition is not merely loose \
but describes something that the term cannot mean, give only the id, "{serialization.UNCLEAR}" and a reason.
{{"items":["1 no fr means the upper eyelid","1 yes de2 de ja","2 yes de fr ja"]}}"""


class JudgeTask:
    instructions = INSTRUCTIONS
    schema = serialization.build_response_schema(serialization.STRING_ARRAY_SCHEMA)

    def __init__(self, glossary: Glossary) -> None:
        self.glossary = glossary
        self.version_inputs = (glossary.source, glossary.domain, glossary.style)

    def partition_questions(self, questions: Sequence[JudgeQuery]) -> list[list[int]]:
        """Keep each concept in one request, so that it is described once and its candidates can be ranked."""
        concepts = serialization.group_by_subject(questions)
        sizes = [len(forms) for forms in concepts]
        # The longest response determines a batch's latency, so balance the request sizes.
        balanced_size = len(questions) // (len(questions) // _MAX_FORMS + 1) + max(sizes, default=0)
        requests = chunk_indexes(range(len(concepts)), _MAX_CONCEPTS, sizes, min(_MAX_FORMS, balanced_size))
        return [[question_index for n in request for question_index in concepts[n]] for request in requests]

    def build_payload(self, questions: Sequence[JudgeQuery]) -> object:
        concepts = []
        for number, labels in _assign_labels(questions):
            concept_questions = [questions[index] for index in labels.values()]
            forms, hints, neighbors = [], {}, serialization.NeighborRegistry()
            for label, question in zip(labels, concept_questions, strict=True):
                # The separator is escaped, so that no part of a candidate can be read as its back-translation.
                form = f"{label} {question.form.replace(BACK_TRANSLATION_SEPARATOR, '<-')}"
                forms.append(f"{form} {BACK_TRANSLATION_SEPARATOR} {question.back}" if question.back else form)
                if question.usage or question.doubt or question.rival or question.holder:
                    hints[label] = _build_hints(question, neighbors)
            concepts.append(
                {
                    "id": number,
                    **serialization.serialize_concept(concept_questions[0].subject),
                    **serialization.serialize_context(concept_questions, neighbors),
                    "forms": forms,
                    **({"hints": hints} if hints else {}),
                }
            )
        return serialization.serialize_glossary(self.glossary, [question.language for question in questions]) | {
            "concepts": concepts
        }

    def estimate_output_tokens(self, questions: Sequence[JudgeQuery]) -> int:
        """Estimate the response length, assuming that one candidate in twelve is rejected."""
        return 2 * len(questions) + 4 * len({question.subject.id for question in questions}) + 5

    def parse_response(self, questions: Sequence[JudgeQuery], reply: object) -> dict[int, JudgeVerdict]:
        lines = defaultdict(list)
        for item in serialization.extract_items(reply):
            if isinstance(item, str) and (match := _VERDICT_PATTERN.fullmatch(item)):
                lines[match[1]].append((match[2].lower(), (match[3] or "").strip()))
        verdicts = {}
        for number, labels in _assign_labels(questions):
            indexes = {label.lower(): index for label, index in labels.items()}
            indexes |= {
                f"zh-{label}": index for label, index in indexes.items() if questions[index].language in _SHORT_LABELS
            }
            verdicts_by_index: dict[int, list[JudgeVerdict]] = defaultdict(list)
            for keyword, remainder in lines[str(number)]:
                for index, verdict in _parse_verdict_line(keyword, remainder, indexes):
                    verdicts_by_index[index].append(verdict)
            ranks: dict[str, int] = {}
            for index, (verdict, *others) in verdicts_by_index.items():
                if others and any((o.accept, o.unclear) != (verdict.accept, verdict.unclear) for o in others):
                    continue
                if verdict.accept:
                    language = questions[index].language
                    verdict.rank = ranks[language] = ranks.get(language, -1) + 1
                verdicts[index] = verdict
        return verdicts


def _parse_verdict_line(keyword: str, remainder: str, indexes: dict[str, int]) -> Iterator[tuple[int, JudgeVerdict]]:
    if keyword == "yes":
        labels = re.findall(r"[^\s,.]+", remainder.lower())
        if all(label in indexes for label in labels):  # A "yes" followed by other text is not a verdict.
            yield from ((indexes[label], JudgeVerdict(True)) for label in labels)
    elif keyword == "no":
        if (match := _REJECTION_PATTERN.fullmatch(remainder)) and match[1].lower() in indexes:
            yield indexes[match[1].lower()], JudgeVerdict(False, match[2])
    else:
        yield from ((index, JudgeVerdict(False, remainder, unclear=True)) for index in dict.fromkeys(indexes.values()))


def _assign_labels(questions: Sequence[JudgeQuery]) -> Iterator[tuple[int, dict[str, int]]]:
    """Yield each concept's number with its question indexes by label."""
    for number, indexes in enumerate(serialization.group_by_subject(questions), 1):
        labels: dict[str, int] = {}
        for index in indexes:
            language = questions[index].language
            label = tag = _SHORT_LABELS.get(language, language)
            ordinal = 1
            while label in labels:
                label = f"{tag}{(ordinal := ordinal + 1)}"
            labels[label] = index
        yield number, labels


def _build_hints(question: JudgeQuery, neighbors: serialization.NeighborRegistry) -> dict[str, object]:
    existing_translation = question.usage
    return serialization.omit_empty_fields(
        strings=existing_translation and f"{existing_translation.strings} of {existing_translation.total}",
        **{
            "in": next((text for _, text in existing_translation.examples if text != existing_translation.text), "")
            if existing_translation
            else ""
        },
        doubt=question.doubt,
        rival=question.rival and neighbors.assign_label(question.rival),
        holder=question.holder and neighbors.assign_label(question.holder),
    )
