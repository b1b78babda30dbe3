"""Accuracy, time and memory of `termgate learn`, compared with the word aligner eflomal.

python -m benchmarks.learn TRANSLATIONS --terms terms.csv --answers answers.tsv --peer --times 10

TRANSLATIONS is any directory of translation files from English. Without `--terms`, terms are extracted. The answers
have the columns `id`, `language`, `forms` (joined by |) and `attested` (yes for the slots to score). `--peer` needs
eflomal, which is GPL and therefore not a dependency: pip install eflomal.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from termgate.formats.catalogs.model import TranslationFile
from termgate.formats.catalogs.reader import read_translations
from termgate.languages.markup import strip_markup
from termgate.languages.normalization import make_index_key
from termgate.languages.tokenization import segment_words

TranslationsBySlot = dict[tuple[str, str], str]
"""The top translation, by concept and language."""


def read_csv_rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def format_accuracy(forms: TranslationsBySlot, answers: Path) -> str:
    def normalize_translation(text: str, language: str) -> str:
        return "".join(filter(str.isalnum, make_index_key(text, language)))

    hits, slots = Counter[str](), Counter[str]()
    for row in read_csv_rows(answers, "\t"):
        if row["attested"] == "yes":
            tag = row["language"]
            predicted = forms.get((row["id"], tag))
            slots[tag] += 1
            hits[tag] += predicted is not None and normalize_translation(predicted, tag) in {
                normalize_translation(f, tag) for f in row["forms"].split("|")
            }
    language_summary = ", ".join(f"{tag} {hits[tag] / slots[tag]:.1%}" for tag in sorted(slots))
    return f"{hits.total() / slots.total():.1%} of {slots.total()} slots right ({language_summary})"


def time_command(*arguments: str | Path) -> str:
    """Run the CLI in a subprocess and return a summary of its time and memory."""
    start_time = time.perf_counter()
    command = [sys.executable, "-c", "from termgate.cli import main; main()", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, resource_usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"termgate {arguments[0]} failed.")
    seconds, cpu = time.perf_counter() - start_time, resource_usage.ru_utime + resource_usage.ru_stime
    return f"{seconds:.1f} s, {cpu:.1f} s of CPU, {resource_usage.ru_maxrss / 1024:.0f} MB"


def run_learn(translations: Path, terms: Path | None, directory: Path) -> tuple[str, TranslationsBySlot]:
    db, output = directory / f"{time.time_ns()}.db", directory / "usage.csv"
    if terms:
        time_command("import", terms, "--from", "en", "--db", db)
    cost = time_command("learn", translations, "--db", db, "--output", output)
    return cost, {(row["id"], row["language"]): row["form"] for row in reversed(read_csv_rows(output))}


def read_translation_files(translations: Path) -> list[TranslationFile]:
    return [file for file in read_translations([translations]) if isinstance(file, TranslationFile)]


def replicate_corpus(translations: Path, copy_count: int, directory: Path) -> Path:
    """Write `copy_count` copies of the strings, each with a distinct numeric suffix, because `learn` deduplicates
    strings.
    """
    directory.mkdir()
    for number, file in enumerate(read_translation_files(translations)):
        with (directory / f"{number}.po").open("w", encoding="utf-8") as out:
            out.write(f'msgid ""\nmsgstr "Language: {file.language}\\n"\n')
            for copy in range(copy_count):
                for message in file.messages:
                    pair = (
                        json.dumps(f"{text} {copy}", ensure_ascii=False) for text in (message.source, message.target)
                    )
                    out.write("\nmsgid {}\nmsgstr {}\n".format(*pair))
    return directory


def align_with_eflomal(translations: Path, terms: Mapping[str, str], directory: Path) -> TranslationsBySlot:
    """Return the most frequent span aligned to each term in either direction, using ICU tokens and
    eflomal's defaults.
    """
    from eflomal import Aligner  # type: ignore[import-not-found, import-untyped, unused-ignore]

    def tokenize_text(text: str, language: str) -> list[str]:
        return [word for word in segment_words(strip_markup(text).lower(), language) if word.strip()][:1000] or ["."]

    starts = defaultdict(list)
    for key, term in terms.items():
        parts = tokenize_text(term, "en")
        starts[parts[0]].append((key, parts))
    languages: dict[str, list[tuple[list[str], list[str]]]] = defaultdict(list)
    for file in read_translation_files(translations):
        languages[file.language] += [
            (tokenize_text(m.source, "en"), tokenize_text(m.target, file.language)) for m in file.messages
        ]
    spans: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    forward, backward = directory / "forward", directory / "backward"
    for language, pairs in languages.items():
        Aligner().align(*([" ".join(pair[side]) for pair in pairs] for side in (0, 1)), str(forward), str(backward))
        lines = zip(forward.read_text().splitlines(), backward.read_text().splitlines(), strict=True)
        for (source, target), alignment_lines in zip(pairs, lines, strict=True):
            links = [tuple(map(int, link.split("-"))) for link in " ".join(alignment_lines).split()]
            for index, word in enumerate(source):
                for key, parts in starts.get(word, ()):
                    target_indexes = [j for i, j in links if index <= i < index + len(parts)]
                    if target_indexes and source[index : index + len(parts)] == parts:
                        spans[key, language][" ".join(target[min(target_indexes) : max(target_indexes) + 1])] += 1
    return {slot: span_counts.most_common(1)[0][0] for slot, span_counts in spans.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("translations", type=Path)
    parser.add_argument("--terms", type=Path, help="a CSV file with the columns id and term")
    parser.add_argument("--answers", type=Path)
    parser.add_argument("--peer", action="store_true", help="run eflomal too")
    parser.add_argument("--times", type=int, help="also learn from this many times the strings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        cost, forms = run_learn(options.translations, options.terms, directory)
        print("termgate:", cost, format_accuracy(forms, options.answers) if options.answers else "", flush=True)
        if options.times:
            large = replicate_corpus(options.translations, options.times, directory / "large")
            print(
                f"termgate, {options.times} times the strings:",
                run_learn(large, options.terms, directory)[0],
                flush=True,
            )
        if options.peer:
            terms = {row["id"]: row["term"] for row in read_csv_rows(options.terms)} if options.terms else {}
            start_time, cpu = time.perf_counter(), sum(os.times()[:4])
            forms = align_with_eflomal(options.translations, terms, directory)
            cost = f"{time.perf_counter() - start_time:.1f} s, {sum(os.times()[:4]) - cpu:.1f} s of CPU"
            print("eflomal:", cost, format_accuracy(forms, options.answers) if options.answers else "")


if __name__ == "__main__":
    main()
