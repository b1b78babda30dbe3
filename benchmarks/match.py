"""Compares `match` with translate-toolkit's terminology matcher, then times the commands and API routes.

python -m benchmarks.match
"""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from aws_lambda_powertools.utilities.typing import LambdaContext
from translate.search.match import terminologymatcher
from translate.storage.pypo import pofile

from termgate.api import build_resolver
from termgate.api.texts import MAX_TEXT_LENGTH
from termgate.gate.active_translations import ActiveTranslations
from termgate.matching import Matcher
from termgate.model import Concept, TermForm
from termgate.storage.sqlite import SqliteStore
from termgate.termbase import GlossaryRegistry
from termgate.termbase.views import LanguageRow

FILLERS = "the of and to a in is that for it with as was on be by at this from or an are not may after".split()  # noqa: SIM905
SIZES = (5_000, 100_000)


def generate_corpus(seed: int = 1) -> tuple[list[str], list[str]]:
    """Generate terms of one to three words, and 16-word sentences that each contain two of the first 5,000 terms.

    The other words share the terms' vocabulary, so the larger glossary has more candidates and more matches.
    """
    rng = random.Random(seed)
    syllables = [start + vowel for start in "bcdfglmnprstv" for vowel in "aeiou"]
    words = sorted({"".join(rng.choices(syllables, k=rng.randint(2, 4))) + rng.choice("nlrt") for _ in range(60_000)})
    rng.shuffle(words)
    zipf = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(words))))
    distinct: dict[str, None] = {}
    while len(distinct) < SIZES[-1]:
        length = rng.choice((1, 2, 2, 2, 3))
        distinct[" ".join(rng.choices(words, cum_weights=zipf if length > 1 else None, k=length))] = None
    terms, sentences = list(distinct), []
    for _ in range(20_000):
        parts = [term + rng.choice(("", "", "s")) for term in rng.sample(terms[: SIZES[0]], 2)]
        parts += rng.choices(FILLERS, k=7) + rng.choices(words, cum_weights=zipf, k=5)
        rng.shuffle(parts)
        sentences.append(" ".join(parts).capitalize() + ".")
    return terms, sentences


def measure_throughput(match: Callable[[str], Sequence[object]], sentences: list[str]) -> tuple[float, float]:
    """Return sentences per CPU second, and matches per sentence."""
    start_time = time.process_time()
    match_count = sum(len(match(sentence)) for sentence in sentences)
    return len(sentences) / (time.process_time() - start_time), match_count / len(sentences)


def compare_matchers(terms: list[str], sentences: list[str]) -> None:
    store = pofile()
    for term in terms[: SIZES[0]]:
        store.addsourceunit(term).target = term[::-1]
    toolkit_matcher = terminologymatcher(store)
    baseline, match_count = max(
        measure_throughput(toolkit_matcher.matches, sentences[start : start + 150]) for start in (0, 150, 300)
    )
    print(f"translate-toolkit, {SIZES[0]:,} terms: {baseline:,.0f} sentences/s, {match_count:.1f} matches each")
    rates = []
    for size in SIZES:
        rows = {
            str(n): LanguageRow(str(n), [TermForm(t)], ActiveTranslations(TermForm(t[::-1])), "accepted")
            for n, t in enumerate(terms[:size])
        }
        start_time = time.process_time()
        matcher = Matcher(rows, "en", "de")
        build_seconds = time.process_time() - start_time
        # No sentence is matched twice. The first quarter includes most of the matcher's cache misses.
        (first, _), *warm_results = (
            measure_throughput(matcher.match, sentences[start : start + 5000]) for start in range(0, 20_000, 5000)
        )
        speed, match_count = max(warm_results)
        rates.append(speed)
        print(
            f"termgate, {size:,} terms: {speed:,.0f} sentences/s ({speed / baseline:.0f}x; the first 5,000 at"
            f" {first / baseline:.0f}x), {match_count:.1f} matches each, index built in {build_seconds:.2f} s"
        )
    print(f"Targets: {rates[0] / baseline:.0f}x (at least 100x); {rates[0] / rates[1]:.2f}x slower (at most 2x)")


def time_commands(terms: list[str], sentences: list[str], directory: Path) -> None:
    def populate_concept(concept: Concept) -> None:
        term = terms[int(concept.id)]
        concept.terms, concept.slots["de"].forms = [TermForm(term)], [TermForm(term.title(), origin="imported")]

    store = SqliteStore(directory / "termgate.db")
    catalog = GlossaryRegistry(store)
    catalog.save_draft(catalog.build_draft(source="en", targets=["de"])).edit_concepts(
        map(str, range(len(terms))), populate_concept, create=True
    )
    store.close()
    (directory / "short.txt").write_text(sentences[0])
    (directory / "long.txt").write_text("\n".join(sentences[:10_000]))
    (directory / "long.de.txt").write_text("\n".join(sentences[:10_000]).replace(" the ", " die "))
    print(f"Commands, {len(terms):,} concepts; long.txt has {(directory / 'long.txt').stat().st_size / 1e6:.1f} MB:")
    for arguments, remark in (
        ("match short.txt", " (first use, which builds the cache)"),
        ("match short.txt", ""),
        ("check short.txt short.txt", ""),
        ("match long.txt", ""),
        ("check long.txt long.de.txt", ""),
        ("check long.txt long.de.txt --align text", ""),
    ):
        program = [sys.executable, "-c", "from termgate.cli import main; main()", *arguments.split()]
        before = os.times()
        result = subprocess.run(program, cwd=directory, capture_output=True, check=False)
        after = os.times()
        if b"Traceback" in result.stderr or result.returncode > 1:
            raise SystemExit(result.stderr.decode())
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"  termgate {arguments}{remark}: {cpu:.2f} s of CPU, {after.elapsed - before.elapsed:.2f} s in all")


def time_routes(sentences: list[str], directory: Path) -> None:
    print("API routes on the same store, in a new resolver and then again:")
    store, long_text = SqliteStore(directory / "termgate.db"), "\n".join(sentences)[:MAX_TEXT_LENGTH]
    for path, remark, body in (
        ("/terms", "", None),
        ("/download", "", None),
        ("/match", ", a sentence", {"text": sentences[0]}),
        ("/match", f", {MAX_TEXT_LENGTH:,} characters", {"text": long_text}),
        ("/check", f", {MAX_TEXT_LENGTH:,} characters", {"source": long_text, "target": long_text}),
    ):
        event: dict[str, object] = {"httpMethod": "POST" if body else "GET", "path": path}
        event |= {"body": json.dumps({**body, "to": "de"})} if body else {"queryStringParameters": {"to": "de"}}
        resolver, times = build_resolver(store, max_age=0), []
        for _ in range(2):
            start_time = time.process_time()
            response = resolver.resolve(event, LambdaContext())
            times.append((time.process_time() - start_time) * 1000)
            if response["statusCode"] != 200:
                raise SystemExit(response["body"])
        print(f"  {path}{remark}: {times[0]:,.0f} ms, then {times[1]:,.1f} ms; {len(response['body']):,} characters")
    store.close()


def main() -> None:
    terms, sentences = generate_corpus()
    compare_matchers(terms, sentences)
    with tempfile.TemporaryDirectory() as directory:
        time_commands(terms, sentences, Path(directory))
        time_routes(sentences, Path(directory))


if __name__ == "__main__":
    main()
