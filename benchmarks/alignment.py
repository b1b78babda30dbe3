"""Accuracy and speed of the sentence aligner, on documents that are built from translation files.

    python -m benchmarks.alignment PATH... [--from LANGUAGE] [--speed]

Strings become paragraphs of one to four. In each translation, one paragraph in 15 is omitted, one is joined to the
previous one, one is moved, and one follows an added paragraph. No glossary is used. `--speed` also times NLTK's
Gale-Church aligner, which needs `pip install nltk`.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Sequence
from itertools import batched

from termgate.formats.catalogs import TranslationFile, read_translations
from termgate.languages.alignment_scoring import AlignmentUnit
from termgate.languages.sentence_alignment import align_sentences
from termgate.languages.sentences import split_sentences

DOCUMENT_SIZE = 60
ADDED = -1

StringPair = tuple[str, str]
Paragraph = list[tuple[int, str]]
"""Strings, each with the index of its pair."""


def build_documents(
    pairs: Sequence[StringPair], other_pairs: Sequence[StringPair], generator: random.Random
) -> tuple[list[Paragraph], list[Paragraph]]:
    sources: list[Paragraph] = []
    targets: list[Paragraph] = []
    start = 0
    while start < len(pairs):
        indexes = range(start, start := min(len(pairs), start + generator.randint(1, 4)))
        sources.append([(index, pairs[index][0]) for index in indexes])
        paragraph = [(index, pairs[index][1]) for index in indexes]
        match generator.randrange(15) if targets else None:
            case 0:
                pass
            case 1:
                targets[-1] += paragraph
            case 2:
                targets.insert(max(0, len(targets) - generator.randint(1, 8)), paragraph)
            case 3:
                targets += [[(ADDED, generator.choice(other_pairs)[1])], paragraph]
            case _:
                targets.append(paragraph)
    return sources, targets


def build_units(paragraphs: list[Paragraph]) -> tuple[list[AlignmentUnit], list[int]]:
    """Return the sentences, and the index of the string pair that each belongs to."""
    units, pair_indexes = [], []
    for paragraph in paragraphs:
        for position, (pair_index, text) in enumerate(paragraph):
            for start, end in split_sentences(text):
                units.append(AlignmentUnit(text[start:end], starts_block=not position and not start))
                pair_indexes.append(pair_index)
    return units, pair_indexes


def measure_accuracy(pairs: list[StringPair]) -> str:
    counts, generator = Counter[str](), random.Random(0)
    chunks = list(batched(pairs, DOCUMENT_SIZE, strict=False))
    for number, chunk in enumerate(chunks):
        other_chunk = chunks[(number + len(chunks) // 2) % len(chunks)]
        (sources, source_ids), (targets, target_ids) = map(build_units, build_documents(chunk, other_chunk, generator))
        translated_ids = set(target_ids)
        counts["translated"] += sum(index in translated_ids for index in source_ids)
        for rows, columns in align_sentences(sources, targets):
            paired_ids = {target_ids[column] for column in columns}
            counts.update("right" if source_ids[row] in paired_ids else "wrong" for row in rows)
        unrelated = build_units(build_documents(other_chunk, other_chunk, generator)[1])[0]
        counts["rejected"] += 2 * sum(len(rows) for rows, _ in align_sentences(sources, unrelated)) < len(sources)
    return (
        f"{counts['translated']:,} sentences, {counts['right'] / counts['translated']:.1%} found, "
        f"{counts['wrong'] / (counts['right'] + counts['wrong']):.1%} of pairings wrong, "
        f"{counts['rejected']} of {len(chunks)} unrelated documents rejected"
    )


def measure_speed(pairs: list[StringPair]) -> None:
    from nltk.translate.gale_church import align_blocks  # type: ignore[import-not-found]

    for size in (5_000, 50_000):
        repeated_pairs = [pairs[index % len(pairs)] for index in range(size)]
        documents = build_documents(repeated_pairs, pairs, random.Random(0))
        start = time.process_time()
        (sources, _), (targets, _) = map(build_units, documents)
        pair_count = len(align_sentences(sources, targets))
        print(f"termgate, {len(sources):,} sentences: {time.process_time() - start:.1f} s, {pair_count:,} pairs")
    for size in (300, 600):  # Its time and memory are quadratic.
        start = time.process_time()
        align_blocks([len(unit.text) for unit in sources[:size]], [len(unit.text) for unit in targets[:size]])
        print(f"Gale-Church, {size:,} sentences: {time.process_time() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--from", dest="source", default="en")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    pairs_by_language: dict[str, dict[str, str]] = {}
    for file in read_translations(options.paths, source=options.source):
        if isinstance(file, TranslationFile):
            pairs_by_language.setdefault(file.language, {}).update((m.source, m.target) for m in file.messages)
    for language, pairs in pairs_by_language.items():
        if options.speed:
            measure_speed(list(pairs.items()))
        else:
            print(f"{language}: {measure_accuracy(list(pairs.items()))}")


if __name__ == "__main__":
    main()
