"""Compares `termgate check` on a directory with translate-toolkit's `pofilter` on the same files.

`python -m benchmarks.check_files DIRECTORY LANGUAGE...` copies the PO files of those languages. One glossary is learned
from them. The other contains every label of one or two words, which gives more terms and more findings.
"""

import json
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from termgate.formats.catalogs import TranslationFile, read_translations

ROUNDS = 3


def run_command(*command: str | Path) -> None:
    result = subprocess.run([Path(sys.executable).with_name(str(command[0])), *command[1:]], capture_output=True)
    if result.returncode > 1 or b"Traceback" in result.stderr:
        raise SystemExit(result.stderr.decode())


def time_command(*command: str | Path) -> tuple[float, float]:
    """Return the minimum CPU time and wall time over `ROUNDS` runs, including startup."""
    times = []
    for _ in range(ROUNDS):
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        run_command(*command)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append((after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall))
    return min(cpu for cpu, _ in times), min(wall for _, wall in times)


def prepare_project(project: str, tags: tuple[str, ...], directory: Path, glossary: Path) -> None:
    catalogs = read_translations([project], language_filter=tags.__contains__, exclude=["*.mo"])
    files = [file for file in catalogs if isinstance(file, TranslationFile)]
    labels: dict[str, dict[str, list[str]]] = {}
    for file in files:
        copy = directory / Path(file.path).relative_to(project)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file.path, copy)
        for message in file.messages:
            if re.fullmatch("[A-Za-z][a-z]{2,}( [a-z]+)?", message.source):
                labels.setdefault(message.source.lower(), {})[file.language] = [message.target]
    concepts = [{"terms": [term], "forms": forms} for term, forms in labels.items()]
    glossary.write_text(json.dumps({"source": "en", "concepts": concepts}))
    print(f"{len(files):,} files, {sum(len(file.messages) for file in files):,} strings, {len(concepts):,} concepts")


def main(project: str, *tags: str) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory, glossary = Path(temporary_directory, "project"), Path(temporary_directory, "glossary.json")
        prepare_project(project, tags, directory, glossary)
        print("| Command | CPU, s | Wall, s |\n|---|--:|--:|")
        labels, learned_database, export, output = (
            Path(temporary_directory, name) for name in ("a.db", "b.db", "b.tbx", "filtered")
        )
        run_command("termgate", "import", glossary, "--db", labels)
        for step in (["learn", str(directory)], ["inbox", "accept", "--all"], ["approve"], ["export", str(export)]):
            run_command("termgate", *step, "--db", learned_database)
        commands: dict[str, tuple[str | Path, ...]] = {
            "check, learnt glossary": ("termgate", "check", directory, "--db", learned_database),
            "check, the same with --terms": ("termgate", "check", directory, "--terms", export),
            "check, glossary of labels": ("termgate", "check", directory, "--db", labels),
            "pofilter": ("pofilter", "--progress=none", directory, output),
            "pofilter, one test only": ("pofilter", "--progress=none", "--test=musttranslatewords", directory, output),
        }
        for name, command in commands.items():
            shutil.rmtree(output, ignore_errors=True)
            print("| {} | {:.2f} | {:.2f} |".format(name, *time_command(*command)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
