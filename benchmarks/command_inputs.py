"""Synthetic input files and stores for `benchmarks.commands`."""

import csv
import json
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from spellchecker import SpellChecker

from benchmarks.overhead import LETTERS, TO_SCRIPT
from termgate.model import Concept, GateEvidence, GeneratorResponse, Slot, TermForm, TranslationCandidate
from termgate.settings import ModelSettings
from termgate.workspace import Workspace
from tests.fakes import FakeVendors
from tests.fakes.model_behavior import GENERATOR_A

STRING_COUNT = 2_000
LINE_COUNT = 200
GERMAN = TO_SCRIPT["de"]


def generate_terms(count: int) -> list[str]:
    """Return distinct phrases of one to three English words that `TO_SCRIPT` can transliterate."""
    frequencies, generator = Counter(SpellChecker().word_frequency.dictionary), random.Random(1)
    words = [word for word, _ in frequencies.most_common(60_000)[500:] if len(word) > 4 and set(word) <= set(LETTERS)]
    terms: dict[str, None] = {}
    while len(terms) < count:
        terms[" ".join(generator.sample(words, generator.choice([1, 2, 2, 2, 3])))] = None
    return list(terms)


def _write_glossary_csv(path: Path, terms: Sequence[str], edited_terms: Iterable[str] = ()) -> None:
    """Write `terms` in 11 languages. `edited_terms` get another German translation."""
    suffixes = {(term, "de"): "ung" for term in edited_terms}
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["en", "definition", *TO_SCRIPT])
        for index, term in enumerate(terms):
            translations = (term.translate(table) + suffixes.get((term, tag), "") for tag, table in TO_SCRIPT.items())
            writer.writerow([term, f"A kind of {term}, as the manual describes it." * (index % 2), *translations])


def write_input_files(directory: Path, terms: Sequence[str]) -> None:
    _write_glossary_csv(directory / "all.csv", terms)
    _write_glossary_csv(directory / "edited.csv", terms, terms[::10])
    _write_glossary_csv(directory / "pairs.csv", terms[:LINE_COUNT])
    text = ".\n".join(terms[:LINE_COUNT])
    strings = {f"key{n}": f"{terms[n % 500]}, {terms[n * 7 % len(terms)]}." for n in range(STRING_COUNT)}
    # One string in 50 translates its first term as another one.
    targets = [
        text.replace(terms[n % 500], terms[(n + 250) % 500]) if n % 50 == 1 else text
        for n, text in enumerate(strings.values())
    ]
    settings = FakeVendors.build_settings()
    settings.models["translator"] = ModelSettings(provider="openai", model=GENERATOR_A)
    files = {
        "en.txt": text,
        "de.txt": text.translate(GERMAN),
        "new.txt": "facelift\n",
        "other.txt": "eyelid lift\n",
        "locales/en.json": json.dumps(strings),
        "locales/de.json": json.dumps(
            {key: text.translate(GERMAN) for key, text in zip(strings, targets, strict=True)}
        ),
        "termgate.toml": tomlkit.dumps(msgspec.to_builtins(settings)),
    }
    (directory / "locales").mkdir()
    for name, content in files.items():
        (directory / name).write_text(content, encoding="utf-8")


def build_translator_response(model: str, instructions: str, payload: Any) -> dict[str, list[str]]:
    return {"items": [f"{segment['id']} {segment['text'].translate(GERMAN)}" for segment in payload["segments"]]}


def simulate_fill(store_path: Path) -> None:
    """Outside German, make 74% of the slots machine translations, 4% in review and 2% exhausted."""
    generator = random.Random(2)

    def replace_slots(concept: Concept) -> None:
        for tag, slot in concept.slots.items():
            draw, text = generator.random(), slot.forms[0].text
            if tag == "de" or draw < 0.2:
                continue
            candidates = [TranslationCandidate(text, "a"), TranslationCandidate(text[::-1], "b")]
            evidence = GateEvidence(GeneratorResponse(text), GeneratorResponse(text[::-1]), candidates)
            if draw < 0.94:
                slot.forms = [TermForm(text, checked=True)]
            elif draw < 0.98:
                concept.slots[tag] = Slot("review", evidence=evidence)
            else:
                concept.slots[tag] = Slot("exhausted", attempts=3, reason="judge", evidence=evidence)

    with closing(Workspace(store_path)) as workspace:
        termbase = workspace.open()
        termbase.edit_in_batches([concept.id for concept in termbase], replace_slots, verbatim=True)
