"""Configurable answers of the fake vendors, formatted as model responses to the built-in prompts."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from termgate.model import Glossary
from termgate.providers.base import BackTranslationQuery, GenerationQuery, JudgeQuery, PromptConcept
from termgate.providers.prompts import back_translate, generate, judge
from termgate.providers.prompts.serialization import UNCLEAR
from termgate.providers.recordings.replay import ReplayServiceFactory

GENERATOR_A, GENERATOR_B = "gpt-6-luna", "claude-haiku-5-5"
TASKS = {generate.INSTRUCTIONS: "generate", back_translate.INSTRUCTIONS: "back_translate", judge.INSTRUCTIONS: "judge"}


def generate_random_vector(text: str, dimensions: int = 64) -> list[float]:
    """Return a pseudorandom vector seeded by the lowercased `text`."""
    rng = random.Random(text.lower())
    return [rng.gauss(0, 1) for _ in range(dimensions)]


def _reject_unknown_prompt(model: str, instructions: str, data: Any) -> Any:
    raise AssertionError("This prompt is not one of the gate's: give the World a `chat`.")


@dataclass
class FakeModelBehavior:
    """By default both generators return `term-xx` for language xx, which back-translates to `term`."""

    generate: Callable[[str, PromptConcept, str], str] = lambda model, subject, language: (
        f"{subject.term}-{language[:2]}"
    )
    """Maps (model, subject, language) to a translation, "!noise", or "" to omit it. The subject's id is its number."""
    back: Callable[[str, str], str] = lambda form, language: form.rpartition("-")[0] or form
    """(form, language) to its back-translation."""
    judge: Callable[[PromptConcept, dict[str, Any]], str] = lambda subject, form: "yes"
    """Maps (subject, candidate JSON with its language) to "yes", "best", "no REASON", "!unclear", or "" to omit it."""
    embed: Callable[[str], Sequence[float]] = generate_random_vector
    chat: Callable[[str, str, Any], Any] = _reject_unknown_prompt
    """For any other prompt: (model, instructions, payload) to the reply's JSON value."""
    source: str = "en"
    """A translation request with this target language is a back-translation; any other is a generation."""

    @classmethod
    def from_recording(cls, directory: str | Path, *, generator_b: str = GENERATOR_B) -> FakeModelBehavior:
        """Replay column b for `generator_b` and column a for any other model. Unrecorded answers are omitted."""
        recording = ReplayServiceFactory(directory)
        glossary = Glossary("fake", recording.manifest.source or "en")
        a, b = recording.create_generator("generator_a", glossary), recording.create_generator("generator_b", glossary)
        back_translator, judge_service, embedder = (
            recording.create_back_translator(glossary),
            recording.create_judge(glossary),
            recording.create_embedder(),
        )
        dimensions = len(next(iter(recording.vectors.values()), bytes(128))) // 2

        def replay_generation(model: str, subject: PromptConcept, language: str) -> str:
            answer = (
                (b if model == generator_b else a).send_request([GenerationQuery(subject, language)]).answers.get(0)
            )
            return "" if answer is None else generate.NOISE if answer.noise else answer.text

        def replay_back_translation(form: str, language: str) -> str:
            # DeepL receives only "ZH".
            tags = ["zh-Hans", "zh-Hant"] if language == "zh" else [language]
            return next(
                iter(back_translator.send_request([BackTranslationQuery(form, tag) for tag in tags]).answers.values()),
                "",
            )

        def replay_verdict(subject: PromptConcept, form: dict[str, Any]) -> str:
            question = JudgeQuery(subject, form["language"], form["form"])
            verdict = judge_service.send_request([question]).answers.get(0) if judge_service else None
            return "" if verdict is None else "yes" if verdict.accept else f"no {verdict.reason}"

        def replay_embedding(text: str) -> list[float]:
            vector = embedder.send_request([text]).answers.get(0) if embedder else None
            return (
                list(map(float, np.frombuffer(vector, "<f2"))) if vector else generate_random_vector(text, dimensions)
            )

        return cls(replay_generation, replay_back_translation, replay_verdict, replay_embedding, source=glossary.source)

    def build_response(self, model: str, instructions: str, data: Any) -> tuple[Any, int]:
        """Return the response's JSON value and the number of questions in the request."""
        match TASKS.get(instructions):
            case "generate":
                requested_slots = [(concept, concept.get("only", data["languages"])) for concept in data["concepts"]]
                rows = [
                    self._format_generation_row(model, _parse_concept(concept), languages)
                    for concept, languages in requested_slots
                ]
                return {"items": rows}, sum(len(languages) for _, languages in requested_slots)
            case "back_translate":
                answers = {n: self.back(form, tag) for tag, forms in data["forms"].items() for n, form in forms.items()}
            case "judge":
                lines = [
                    line for concept in data["concepts"] for line in self._format_verdicts(concept, data["languages"])
                ]
                return {"items": lines}, sum(len(concept["forms"]) for concept in data["concepts"])
            case _:
                return self.chat(model, instructions, data), 1
        return {"items": [f"{n} {text}" for n, text in answers.items() if text]}, len(answers)

    def _format_verdicts(self, concept: dict[str, Any], languages: Sequence[str]) -> list[str]:
        answers = {}
        for line in concept["forms"]:
            label, _, remainder = line.partition(" ")
            form = dict(
                zip(("form", "back"), remainder.split(f" {judge.BACK_TRANSLATION_SEPARATOR} ", 1), strict=False)
            )
            form |= concept.get("hints", {}).get(label, {})
            neighbors = {role: concept["neighbours"][form[role]] for role in ("rival", "holder") if role in form}
            tag = label.rstrip("0123456789")
            language = next(candidate_tag for candidate_tag in (label, tag, f"zh-{tag}") if candidate_tag in languages)
            answers[label] = self.judge(_parse_concept(concept), form | neighbors | {"language": language})
        if UNCLEAR in answers.values():
            return [f"{concept['id']} {UNCLEAR} the definition is of another thing"]
        lines = [f"{concept['id']} no {label}{text[2:]}" for label, text in answers.items() if text.startswith("no")]
        accepted_labels = [label for word in ("best", "yes") for label, text in answers.items() if text == word]
        return lines + [f"{concept['id']} yes {' '.join(accepted_labels)}"] * bool(accepted_labels)

    def _format_generation_row(self, model: str, subject: PromptConcept, languages: Sequence[str]) -> list[str]:
        forms = {language: self.generate(model, subject, language) for language in languages}
        if set(forms.values()) in ({generate.NOISE}, {UNCLEAR}):
            return [subject.id, *set(forms.values())]
        return [subject.id, *(f"{language} {form}" for language, form in forms.items() if form)]


def _parse_concept(concept: dict[str, Any]) -> PromptConcept:
    fields = {name: concept[name] for name in PromptConcept.__struct_fields__ if name in concept}
    return PromptConcept(**fields | {"id": str(concept.get("id", ""))})
