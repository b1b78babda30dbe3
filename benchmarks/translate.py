"""Compare `translate` with a script that sends each section with the terms that a substring search finds in it.

    python -m benchmarks.translate [--sections 60] [--ignored 0.2]

The glossary and the text are generated. The vendor is simulated, with the latency of `benchmarks.simulation` and four
bytes per token. Its model ignores the share `--ignored` of the terms, and does so again on a retry.
"""

import argparse
import json
import os
import random
import re
import tempfile
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import anthropic

from benchmarks.simulation import CHAT_BASE_LATENCY, CHAT_PER_TOKEN, REASONING_TOKENS
from termgate import Client
from termgate.providers.prices import MILLION, PRICES
from termgate.settings import ModelSettings, Settings
from tests.fakes import FakeVendors

MODEL = "claude-sonnet-5-6"
TERM_COUNT = 5_000
PARAGRAPHS_PER_SECTION, SENTENCES_PER_PARAGRAPH = 4, 4
SENTENCES = (
    "Before you remove the {}, switch off the power and wait for five minutes.",
    "If the {} is damaged, replace it and record the date in the service log.",
    "Check that the {} is clean, dry and free of visible signs of wear.",
)
BASELINE_INSTRUCTIONS = "Translate the Markdown `text` into German. Use the translations in `glossary`."


def generate_glossary(rng: random.Random) -> dict[str, str]:
    def generate_word() -> str:
        return "".join(rng.choice("bdfgklmprstv") + rng.choice("aiou") for _ in range(4)) + "x"

    return {generate_word(): generate_word().title() for _ in range(TERM_COUNT)}


def generate_sections(rng: random.Random, terms: list[str], section_count: int) -> list[str]:
    """Each sentence has one term. As in a manual, a section repeats a few terms."""
    sections = []
    for number in range(section_count):
        section_terms = rng.sample(terms[:500], 6)
        paragraphs = [
            " ".join(rng.choice(SENTENCES).format(rng.choice(section_terms)) for _ in range(SENTENCES_PER_PARAGRAPH))
            for _ in range(PARAGRAPHS_PER_SECTION)
        ]
        sections.append("\n\n".join([f"## Procedure {number}", *paragraphs]))
    return sections


def simulate_model(ignored_share: float, model: str, instructions: str, payload: dict[str, Any]) -> object:
    def translate_text(text: str, glossary: dict[str, str]) -> str:
        for term, translation in glossary.items():
            is_ignored = zlib.crc32(term.encode()) % 100 < 100 * ignored_share
            text = text.replace(term, "Bauteil" if is_ignored else translation)
        return re.sub(r"\b(the|and)\b", r"\1lich", text)  # German is about a fifth longer.

    if instructions == BASELINE_INSTRUCTIONS:
        return translate_text(payload["text"], payload["glossary"])
    glossary = {term["term"]: term["use"] for term in payload["terms"].values()}
    return {
        "items": [f"{segment['id']} {translate_text(segment['text'], glossary)}" for segment in payload["segments"]]
    }


def run_baseline(sections: list[str], glossary: dict[str, str], thread_count: int) -> tuple[str, int]:
    def translate_section(section: str) -> str:
        terms = {term: translation for term, translation in glossary.items() if term in section.lower()}
        content = json.dumps({"glossary": terms, "text": section})
        message = sdk.messages.create(
            model=MODEL, max_tokens=4_000, system=BASELINE_INSTRUCTIONS, messages=[{"role": "user", "content": content}]
        )
        return "".join(block.text for block in message.content if block.type == "text")

    with anthropic.Anthropic() as sdk, ThreadPoolExecutor(thread_count) as pool:
        return "\n\n".join(pool.map(translate_section, sections)), 0


def run_termgate(client: Client, sections: list[str]) -> tuple[str, int]:
    report = client.translate("\n\n".join(sections), to="de", format="markdown", cache=False)
    return str(report.translations["de"][0]), len(report.issues)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", type=int, default=60)
    parser.add_argument("--ignored", type=float, default=0)
    arguments, rng = parser.parse_args(), random.Random(0)
    glossary = generate_glossary(rng)
    sections = generate_sections(rng, list(glossary), arguments.sections)
    settings = Settings(models={"translator": ModelSettings(provider="anthropic", model=MODEL)})
    with tempfile.TemporaryDirectory() as directory, FakeVendors().start_server() as vendors:
        os.environ.update(vendors.environment)
        vendors.behavior.chat, vendors.reasoning_tokens = partial(simulate_model, arguments.ignored), REASONING_TOKENS
        vendors.gate = lambda call: time.sleep(CHAT_BASE_LATENCY + call.output_tokens * CHAT_PER_TOKEN)
        rows = (
            f"{term},{form},A part of the drive unit that is replaced in service\n" for term, form in glossary.items()
        )
        (glossary_path := Path(directory, "terms.csv")).write_text("en,de,definition\n" + "".join(rows))
        with Client(Path(directory, "termgate.db"), settings=settings) as client:
            client.import_file(glossary_path, source="en")
            runs: dict[str, Callable[[], tuple[str, int]]] = {
                "script, 48 threads": partial(run_baseline, sections, glossary, 48),
                "script, 8 threads": partial(run_baseline, sections, glossary, 8),
                "termgate": partial(run_termgate, client, sections),
            }
            for name, run in runs.items():
                vendors.log.clear()
                start_time = time.monotonic()
                text, reported_count = run()
                price = PRICES[MODEL]
                cost = sum(c.input_tokens * price.input + c.output_tokens * price.output for c in vendors.log) / MILLION
                print(
                    f"{name}: ${cost:.3f}, {time.monotonic() - start_time:.1f} s, {len(vendors.log)} requests, "
                    f"{text.count('Bauteil')} terms missing, {reported_count} reported"
                )


if __name__ == "__main__":
    main()
