"""The prompt for `compare` judges. It contains the concept and two translations, but not their origins."""

import re
from collections.abc import Sequence
from typing import Literal

from termgate.model import Glossary, JsonRecord
from termgate.providers.base import PromptConcept
from termgate.providers.partitioning import chunk_indexes
from termgate.providers.prompts import serialization

PairwisePick = Literal["A", "B", "both", "neither"]

_PAIRS_PER_REQUEST = 25
# A lower-case "a" that starts a sentence is the article.
_CHOICE_PATTERN = re.compile(r"(A|B|[ab](?=$|[:,.;])|(?i:both|neither))(?:[\s:,.;–—-]+(.*))?", re.DOTALL)
_PICKS: dict[str, PairwisePick] = {"a": "A", "b": "B", "both": "both", "neither": "neither"}

INSTRUCTIONS = f"""\
You compare two candidate translations of a glossary term. {serialization.DATA_ONLY_INSTRUCTION}
Apply this rubric to `A` and to `B`:
1. Would a native professional in the `domain` use it for exactly this concept, not a broader, narrower or \
neighbouring one? A `definition` settles the sense. It must suit the language's `style`.
2. Is it the term alone, free of marketing noise: slogans, prices, quantities, asides, or other items run together?
Choose A or B only if it is clearly better by the rubric. Say "both" if either would do, and "neither" if neither \
would. Their order is random and means nothing. Ignore a capital at the start. Judge each pair alone.
Reply with a string per pair: its id, then A, B, both or neither, then a reason in at most twelve English words \
that quotes a form instead of naming its letter.
{{"items":["1 B the established term in clinical use","2 both common synonyms"]}}"""


class PairwiseQuestion(JsonRecord):
    subject: PromptConcept
    language: str
    a: str
    b: str


class PairwiseChoice(JsonRecord):
    pick: PairwisePick
    reason: str = ""


class PairwiseJudgePrompt:
    instructions = INSTRUCTIONS
    schema = serialization.build_response_schema(serialization.STRING_ARRAY_SCHEMA)

    def __init__(self, glossary: Glossary) -> None:
        self.glossary = glossary
        self.version_inputs = (glossary.source, glossary.domain, glossary.style)

    def partition_questions(self, questions: Sequence[PairwiseQuestion]) -> list[list[int]]:
        return chunk_indexes(range(len(questions)), _PAIRS_PER_REQUEST)

    def build_payload(self, questions: Sequence[PairwiseQuestion]) -> object:
        pairs = [
            {"id": number} | serialization.serialize_concept(q.subject) | {"language": q.language, "A": q.a, "B": q.b}
            for number, q in enumerate(questions, 1)
        ]
        return serialization.serialize_glossary(self.glossary, (question.language for question in questions)) | {
            "pairs": pairs
        }

    def estimate_output_tokens(self, questions: Sequence[PairwiseQuestion]) -> int:
        return 25 * len(questions) + 5

    def parse_response(self, questions: Sequence[PairwiseQuestion], reply: object) -> dict[int, PairwiseChoice]:
        matches = {
            n: _CHOICE_PATTERN.fullmatch(text)
            for n, text in serialization.parse_numbered_items(reply, len(questions)).items()
        }
        return {
            n: PairwiseChoice(_PICKS[match[1].lower()], (match[2] or "")[:500]) for n, match in matches.items() if match
        }
