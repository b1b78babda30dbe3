"""How many of a project's own glossary terms are among the top 300 that are proposed from its UI strings.

    apt download git git-doc postgresql-15 postgresql-doc-15 gimp-data gimp-help-en \\
        gnucash-common gnucash-docs mercurial-common
    for deb in *.deb; do dpkg-deb -x $deb root; done
    python -m benchmarks.extraction root
    python -m benchmarks.extraction --terms terms.csv --strings de.po    # any other project

A glossary term counts if three or more strings use it. A proposal is right if it is that term, in any case, singular or
plural. The peer is translate-toolkit's `poterminology --inputs-needed=1 --locs-needed=0 --sort=frequency`.
"""

import argparse
import csv
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import polib
from lxml import html

from termgate.extraction.statistical_extraction import extract_ui_terms
from termgate.extraction.term_lookup import build_term_index, find_full_matches
from termgate.formats.catalogs import read_source_strings
from termgate.languages.parentheticals import expand_parenthetical_variants

TOP_TERM_COUNT = 300
_GERMAN = "usr/share/locale/de/LC_MESSAGES/"
_HG = "usr/lib/python3/dist-packages/mercurial/"
# The rules were tuned on the first two.
PROJECTS = {
    "Git": ("usr/share/doc/git-doc/gitglossary.html", _GERMAN + "git.mo"),
    "PostgreSQL": ("usr/share/doc/postgresql-doc-15/html/glossary.html", _GERMAN + "postgres-15.mo"),
    "GIMP": ("usr/share/gimp/2.0/help/en/glossary.html", _GERMAN + "gimp20*.mo"),
    "GnuCash": ("usr/share/doc/gnucash-docs/gnucash-guide-en/gnc-gloss.html", _GERMAN + "gnucash.mo"),
    "Mercurial": (_HG + "helptext/glossary.txt", _HG + "locale/pt_BR/LC_MESSAGES/hg.mo"),
}


def read_glossary_terms(glossary: Path) -> list[str]:
    if glossary.suffix == ".txt":
        return re.findall(r"^(\w.*)\n {4}", glossary.read_text(), re.MULTILINE)
    return ["".join(map(str, term.itertext())) for term in html.fromstring(glossary.read_bytes()).iter("dt")]


def read_catalog_strings(files: Iterable[Path]) -> list[str]:
    messages = (message for file in files for message in read_source_strings(file, file.read_bytes()) or ())
    return list(dict.fromkeys(message.source for message in messages))


def run_poterminology(strings: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path, template = Path(directory, "strings.pot"), Path(directory, "terms.pot"), polib.POFile()
        template.extend(polib.POEntry(msgid=text, occurrences=[(f"s{n}", "1")]) for n, text in enumerate(strings))
        template.save(str(input_path))
        options = ["--inputs-needed=1", "--locs-needed=0", "--sort=frequency", "--progress=none"]
        tool = [sys.executable, "-m", "translate.tools.poterminology"]
        subprocess.run([*tool, *options, str(input_path), "-o", str(output_path)], check=True)
        return [entry.msgid for entry in polib.pofile(str(output_path))][:TOP_TERM_COUNT]


def measure_recall(name: str, terms: list[str], strings: list[str]) -> None:
    terms = list(dict.fromkeys(expand_parenthetical_variants(" ".join(term.split()))[:2][-1].lower() for term in terms))
    index, occurrence_counts = build_term_index(terms, "en"), Counter[str]()
    for text in strings:
        occurrence_counts.update(
            {entry.concept for _, _, entries in index.find_spans(text.lower()) for entry in entries}
        )
    frequent_terms = {term for term, count in occurrence_counts.items() if count >= 3}
    start_time = time.process_time()
    extracted_terms = list(extract_ui_terms(strings, "en"))[:TOP_TERM_COUNT]
    seconds = time.process_time() - start_time
    hit_counts = [
        len(frequent_terms & {term for proposed in proposals for term in find_full_matches(index, proposed.lower())})
        for proposals in (run_poterminology(strings), extracted_terms)
    ]
    print(f"| {name} | {len(strings):,} | {len(frequent_terms)} | {hit_counts[0]} | {hit_counts[1]} | {seconds:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", nargs="?", type=Path, help="where the Debian packages are unpacked")
    parser.add_argument("--terms", type=Path, help="a CSV file with a column `term`")
    parser.add_argument("--strings", type=Path, nargs="+", help="translation files")
    options = parser.parse_args()
    if not (options.root or (options.terms and options.strings)):
        parser.error("name the folder, or both --terms and --strings")
    print("| Project | Strings | Terms in use | poterminology | termgate | CPU seconds |\n|---|--:|--:|--:|--:|--:|")
    for name, (glossary, catalogs) in PROJECTS.items() if options.root else ():
        measure_recall(
            name,
            read_glossary_terms(options.root / glossary),
            read_catalog_strings(sorted(options.root.glob(catalogs))),
        )
    if options.terms:
        with options.terms.open(encoding="utf-8-sig", newline="") as file:
            measure_recall(
                options.terms.name, [row["term"] for row in csv.DictReader(file)], read_catalog_strings(options.strings)
            )


if __name__ == "__main__":
    main()
