"""Parsing a large TBX beside translate-toolkit, and whole imports and exports of it.

    python -m benchmarks.tbx [--concepts 50000] [--repeats 3] [--formats tbx,csv]

Every measurement is a fresh process, so its CPU time and peak memory include Python's start and the imports.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from termgate.formats.glossaries import FORMATS

ALPHABETS = {
    "en": "abcdefghiklmnoprstuvwy",
    "de": "abdefghiklmnorstuwzäöüß",
    "fr": "abcdefgilmnoprstuvéèç",
    "ja": "あかさたなアカサタナー皮膚治療麻酔注射",
    "ko": "가나다라마바사피부치료주취",
    "ru": "абвгдежзиклмнопрстуя",
}

# Each script retains the parsed entries and prints the term count.
PARSERS = {
    "translate-toolkit, 2 languages": """
from translate.storage.tbx import tbxfile
with open(sys.argv[1], "rb") as file:
    pairs = [(unit.source, unit.target) for unit in tbxfile(file).units]
print(sum(bool(source) + bool(target) for source, target in pairs))""",
    "termgate, 6 languages": """
from termgate.formats.glossaries import read
entries = read(sys.argv[1], source="en").entries
print(sum(len(entry.terms) + sum(map(len, entry.forms.values())) for entry in entries))""",
}
TERMGATE = "from termgate.cli import main; main()"


def write_termbase(path: Path, concepts: int, *, annotated: bool) -> None:
    """Write a TBX v2 file, which both parsers read. With `annotated`, every term has a status and a part of speech."""
    rng = random.Random(0)

    def generate_words(language: str, count: int) -> str:
        return " ".join("".join(rng.choices(ALPHABETS[language], k=rng.randint(4, 9))) for _ in range(count))

    notes = '<termNote type="administrativeStatus">preferredTerm-admn-sts</termNote>'
    notes = notes + '<termNote type="partOfSpeech">noun</termNote>' if annotated else ""
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<martif type="TBX" xml:lang="en"><text><body>\n')
        for number in range(concepts):
            file.write(f'<termEntry id="c{number}"><descrip type="definition">{generate_words("en", 8)}</descrip>')
            for tag in ALPHABETS:
                file.write(
                    f'<langSet xml:lang="{tag}"><tig><term>{generate_words(tag, 2)}</term>{notes}</tig></langSet>'
                )
            file.write("</termEntry>\n")
        file.write("</body></text></martif>\n")


def measure_script(code: str, *arguments: object) -> tuple[float, float, str]:
    """Return CPU seconds, peak megabytes and the last output line."""
    command = [sys.executable, "-c", f"import sys\n{code}", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(output)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return usage.ru_utime + usage.ru_stime, megabytes, output.splitlines()[-1]


def print_measurement(label: str, seconds: float, megabytes: float, remark: str = "") -> None:
    print(f"  {label:<32}{seconds:7.2f} s{megabytes:7.0f} MB  {remark}", flush=True)


def compare_parsers(path: Path, repeats: int) -> None:
    rounds = [[measure_script(code, path) for code in PARSERS.values()] for _ in range(repeats)]
    toolkit_result, termgate_result = (min(runs) for runs in zip(*rounds, strict=True))
    for label, (seconds, megabytes, terms) in zip(PARSERS, (toolkit_result, termgate_result), strict=True):
        print_measurement(label, seconds, megabytes, f"{int(terms):,} terms")
    print(
        f"  time x{termgate_result[0] / toolkit_result[0]:.2f} (target 1), memory x"
        f"{termgate_result[1] / toolkit_result[1]:.2f} (target 0.5)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--concepts", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3, help="of each parser; the quickest counts")
    parser.add_argument("--formats", default="csv,xlsx,tbx,json,deepl", help=f"to export, of {', '.join(FORMATS)}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        path, store = Path(name, "terms.tbx"), ("--db", Path(name, "terms.db"))
        for annotated in (True, False):
            write_termbase(path, options.concepts, annotated=annotated)
            kind = "with a status and a part of speech for each term" if annotated else "terms and definitions"
            print(f"Parsing {options.concepts:,} concepts, {kind} ({path.stat().st_size / 1e6:.0f} MB)")
            compare_parsers(path, options.repeats)
        print("Whole commands")
        for label in ("import", "import again"):
            print_measurement(label, *measure_script(TERMGATE, "import", path, *store))
        for format_name in filter(None, options.formats.split(",")):
            seconds, megabytes, _ = measure_script(
                TERMGATE, "export", Path(name, format_name), "--format", format_name, *store
            )
            print_measurement(f"export {format_name}", seconds, megabytes)


if __name__ == "__main__":
    main()
