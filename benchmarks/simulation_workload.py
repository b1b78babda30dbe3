"""A glossary of any size, made of numbered copies of the clinic example's terms.

`acne scar 17` has the forms, back-translations and verdicts recorded for `acne scar`, each followed by ` 17`. So
every text is new to every cache, and the gate routes as it does on the recording.
"""

import csv
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from termgate.example import CLINIC
from termgate.model import Glossary
from termgate.providers.base import PromptConcept
from termgate.providers.prompts.generate import NOISE
from tests.fakes import GENERATOR_A, FakeModelBehavior
from tests.fakes.model_behavior import generate_random_vector

LANGUAGES = ["ar", "de", "es", "id", "ja", "ko", "ru", "th", "vi", "zh-Hans", "zh-Hant"]
GLOSSARY = Glossary("clinic", "en", LANGUAGES, "Treatments and aftercare at an aesthetic clinic, for its patients.")

_NUMBER_WEIGHT = 0.15
"""Large enough to distinguish the copies, and small enough to change distances by at most 2%."""


def generate_terms(count: int) -> dict[str, str]:
    """Return `count` terms, each with a one-sentence definition."""
    recorded = FakeModelBehavior.from_recording(CLINIC)
    with (Path(CLINIC) / "terms.csv").open(encoding="utf-8") as file:
        source_terms = [row["en"] for row in csv.DictReader(file)]
    valid_terms = [
        term for term in source_terms if recorded.generate(GENERATOR_A, PromptConcept("", term), "de") != NOISE
    ]
    numbered = (f"{valid_terms[n % len(valid_terms)]} {n // len(valid_terms) + 1}" for n in range(count))
    return {term: f"What the clinic's pages on treatments and aftercare call {term} for patients." for term in numbered}


def build_provider_behavior() -> FakeModelBehavior:
    recorded = FakeModelBehavior.from_recording(CLINIC)

    @cache
    def get_recorded_translation(model: str, term: str, language: str) -> str:
        return recorded.generate(model, PromptConcept("", term), language)

    @cache
    def get_recorded_vector(text: str) -> Any:
        return np.array(recorded.embed(text))

    @cache
    def compute_vector_offset(number: str, width: int) -> Any:
        return np.array(generate_random_vector(number, width)) * _NUMBER_WEIGHT / width**0.5

    def generate_translation(model: str, subject: PromptConcept, language: str) -> str:
        term, _, number = subject.term.rpartition(" ")
        form = get_recorded_translation(model, term, language)
        return form if form == NOISE else f"{form} {number}"

    def back_translate(form: str, language: str) -> str:
        text, _, number = form.rpartition(" ")
        return f"{recorded.back(text, language)} {number}"

    def judge_translation(subject: PromptConcept, form: dict[str, Any]) -> str:
        term, text = (numbered.rpartition(" ")[0] for numbered in (subject.term, form["form"]))
        return recorded.judge(PromptConcept("", term), form | {"form": text})

    def embed_text(numbered: str) -> list[float]:
        text, _, number = numbered.rpartition(" ")
        vector = get_recorded_vector(text)
        return list((vector + compute_vector_offset(number, len(vector))).tolist())

    return FakeModelBehavior(generate_translation, back_translate, judge_translation, embed_text)
