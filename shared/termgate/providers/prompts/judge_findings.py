"""The task of `check --judge`: decides whether a translator should act on each terminology finding."""

import re
from collections.abc import Sequence

import msgspec

from termgate.model import Glossary, JsonRecord, JudgeVerdict
from termgate.providers.partitioning import chunk_indexes, estimate_max_tokens
from termgate.providers.prompts import serialization

_MAX_FINDINGS, _MAX_TEXT_TOKENS = 60, 20_000
_MAX_REASON_LENGTH = 300
_VERDICT_PATTERN = re.compile(r"(fix|ok)\b[\s:,.;–—-]*(\S.*)", re.IGNORECASE | re.DOTALL)

INSTRUCTIONS = f"""\
You decide which terminology findings a translator must act on. {serialization.DATA_ONLY_INSTRUCTION}
Each finding has a `source` string that contains a glossary `term` (as `written`), and its translation, `target`. The \
term has one or more `senses`, each with the translations to `use`. A `definition` or `word_class` limits a sense; \
without one, it is the sense that its translations have in the `domain`.
The team wants one translation for each concept. For each occurrence of the term, find the target's word for it. \
Say "fix" if one of these holds for any occurrence:
1. That word is another term for the same concept: a synonym, a misspelling, the translation of another listed sense, \
or the source word left untranslated. A synonym is a "fix" even if it is correct, or more natural than the listed one.
2. The target is mistranslated there, so that a reader is misinformed: it names another thing, reverses the meaning, \
or translates a different or older source text.
3. The finding quotes a `forbidden` text, and it is used there for this concept.
Say "ok" only for one of these reasons:
a. The target has the listed translation in any inflection, derivation, compound, accepted spelling or usual short \
form. An abbreviation's long form and a transliterated name count as the listed translation.
b. The source uses the word in an unlisted sense, or inside a name, a command or an idiom.
c. The target fairly rewords or omits the term, and a reader in context loses nothing: it has a pronoun, a general \
word that refers back ("the app", "the list"), or another construction.
Judge each finding alone, and only for its term.
Reply in JSON with one string per finding: its id, "fix" or "ok", and a reason in at most twelve English words that \
quotes the target's word.
{{"items":["1 fix Verzeichnis is a synonym of Ordner","2 ok Reihenfolge is sort order, not a purchase"]}}"""


class TermSense(JsonRecord):
    use: list[str] = []
    definition: str = ""
    word_class: str = ""


class FindingQuestion(JsonRecord):
    term: str
    senses: list[TermSense]
    language: str
    source: str
    target: str
    written: str = ""
    forbidden: str = ""


class FindingJudgeTask:
    """A verdict's `accept` is True if the judge accepts the translation, which dismisses the finding."""

    instructions = INSTRUCTIONS
    schema = serialization.build_response_schema(serialization.STRING_ARRAY_SCHEMA)

    def __init__(self, glossary: Glossary) -> None:
        self.glossary = glossary
        self.version_inputs = (glossary.source, glossary.domain, glossary.style)

    def partition_questions(self, questions: Sequence[FindingQuestion]) -> list[list[int]]:
        sizes = [estimate_max_tokens(question.source + question.target) for question in questions]
        return chunk_indexes(range(len(questions)), _MAX_FINDINGS, sizes, _MAX_TEXT_TOKENS)

    def build_payload(self, questions: Sequence[FindingQuestion]) -> object:
        findings = [{"id": number} | msgspec.to_builtins(question) for number, question in enumerate(questions, 1)]
        languages = (question.language for question in questions)
        return serialization.serialize_glossary(self.glossary, languages) | {"findings": findings}

    def estimate_output_tokens(self, questions: Sequence[FindingQuestion]) -> int:
        return 25 * len(questions) + 5

    def parse_response(self, questions: Sequence[FindingQuestion], reply: object) -> dict[int, JudgeVerdict]:
        return {
            index: JudgeVerdict(match[1].lower() == "ok", " ".join(match[2].split())[:_MAX_REASON_LENGTH])
            for index, text in serialization.parse_numbered_items(reply, len(questions)).items()
            if (match := _VERDICT_PATTERN.fullmatch(text))
        }
