"""CPU time and peak memory of commands and routes on local glossaries in 11 languages. Commands include startup.

python -m benchmarks.commands [--group NAME] [--directory DIRECTORY] [CONCEPTS ...]

A read-only command runs twice. Its first run may build a cached view, and is shown in parentheses if it takes over
twice as long. Providers are local fakes with no latency, and the stack of `push` and `pull` is a SQLite file.
`harvest` and the model requests of `compare` and `calibrate` are not timed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import command_inputs, routes
from benchmarks.review import PROGRAM
from benchmarks.routes import Measurement
from termgate.cli.output import print_stderr, print_table
from tests.credentials import use_dummy_credentials
from tests.fakes import FakeVendors
from tests.fakes.model_behavior import FakeModelBehavior

# A process inherits its parent's peak memory, so a small intermediate process starts the command.
_LAUNCHER = """import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, 1, 0)])
_, status, usage = os.wait4(pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)"""
_STACK_PROGRAM = """import types, termgate.aws, termgate.cli, termgate.storage.sqlite as sqlite
termgate.aws.StackDeployment = lambda name: types.SimpleNamespace(store=sqlite.SqliteStore("stack.db"))
termgate.cli.main()"""

READ_COMMANDS = """
--help
doctor
lookup {term} --to de
explain {term}
concept show {term}
override list
status
fill
fill new.txt --dry-run
match en.txt --to de
check en.txt de.txt --to de
check locales
fix locales --no-cache
translate en.txt --to de --output - --no-cache
learn locales --dry-run
discover en.txt --no-model --dry-run
hit-rate pairs.csv
compare pairs.csv --no-judges --dry-run
calibrate pairs.csv --dry-run
changes --since 2100-01-01
audit --dry-run
reopen --dry-run
imports
conflicts
inbox
glossary list
reviewer list
publish amazon --to de --dry-run
"""
FILE_COMMANDS = """
import edited.csv --db imported.db --dry-run
import all.csv --db imported.db
import edited.csv --db imported.db --overwrite
import --undo --db imported.db
import --undo {import_id} --db imported.db
export out.csv
export out.xlsx
export out.json
export out.tmx
export out.tbx
export out.csv --to de
import out.xlsx --dry-run
import out.tbx --db tbx.db
changes --since out.tbx
changes --since out.json
changes --since 2020-01-01 --to de
match en.txt --to de --terms out.tbx
review --export queue.xlsx
review --import queue.xlsx
backup all.tgbackup
restore all.tgbackup --db copy.db
retire --origin imported --dry-run --db copy.db
language remove th --yes --db copy.db
glossary delete default --yes --db copy.db
"""
WRITE_COMMANDS = """
demo
override set {term} --to de Narbe
concept edit {term} --definition Changed
concept add scar --form de=Narbe
concept merge scar --into {term}
concept delete {term}
reviewer invite Aiko --to ja --url https://glossary.example.org
learn locales
approve
fill new.txt
fill other.txt
reopen
"""


def _measure_command(
    command: str, directory: Path, *, run_count: int = 1, label: str = "", **values: str
) -> Measurement:
    """Run `command`, whose placeholders are replaced by `values`, `run_count` times."""
    program = [sys.executable, "-c", _STACK_PROGRAM] if "--stack" in command else PROGRAM
    arguments = [argument.format(**values) for argument in shlex.split(command)]
    runs = []
    for _ in range(run_count):
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, *program, *arguments]
        result = subprocess.run(launcher, cwd=directory, capture_output=True, text=True, check=True)
        status, seconds, megabytes = map(float, result.stdout.split())
        # Status 1 reports findings, unless there is a traceback.
        if status not in (0, 1) or "Traceback" in result.stderr:
            print_stderr(f"termgate {command} failed, so its measurement is invalid: {result.stderr[-300:]}")
        runs.append((seconds, megabytes))
    return label or command, runs[0][0], runs[-1][0], max(megabytes for _, megabytes in runs)


def measure_reads(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    for command in READ_COMMANDS.strip().splitlines():
        yield _measure_command(command, directory, run_count=2, term=terms[-1])


def measure_files(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    listing = subprocess.check_output([*PROGRAM, "imports", "--json"], cwd=directory)
    for command in FILE_COMMANDS.strip().splitlines():
        yield _measure_command(command, directory, import_id=json.loads(listing)[0]["id"])


def measure_writes(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    for command in WRITE_COMMANDS.strip().splitlines():
        yield _measure_command(command, directory, term=terms[-1])


def measure_tracking(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    def measure_command(command: str, label: str = "", run_count: int = 1) -> Measurement:
        return _measure_command(
            command, directory, run_count=run_count, label=f"tracked: {label or command}", term=term
        )

    def run_git(command: str) -> None:
        identity = ["-c", "user.name=x", "-c", "user.email=x@example.com"]
        subprocess.run(["git", *identity, *command.split()], cwd=directory, check=True)

    path, term, lookup = directory / "glossary.yaml", terms[-1], "lookup {term} --to de"
    run_git("init -q")
    yield measure_command("init --file glossary.yaml")
    run_git("add glossary.yaml")
    run_git("commit -qm Initial")
    original_text = path.read_text(encoding="utf-8")
    (directory / "termgate.db").unlink()
    yield measure_command(lookup, "lookup in a fresh clone")
    yield measure_command(lookup, "lookup", 2)
    yield measure_command("push --stack test", "first push")
    yield measure_command("override set {term} Fachwort --to de")
    path.write_text(path.read_text(encoding="utf-8").replace("Fachwort", "Begriff"), encoding="utf-8")
    yield measure_command(lookup, "lookup after a manual edit")
    yield measure_command("changes --since HEAD")
    yield measure_command("push --stack test", "push of one change")
    _measure_command("override set {term} Marke --to de --stack test", directory, term=terms[0])
    yield measure_command("pull --stack test", "pull of one change")
    (directory / "base.yaml").write_text(original_text, encoding="utf-8")
    their_text = original_text.replace(f"term: {terms[1]}\n", f"term: {terms[1]} kit\n")
    (directory / "theirs.yaml").write_text(their_text, encoding="utf-8")
    yield measure_command("merge-driver base.yaml glossary.yaml theirs.yaml", "merge-driver")


GROUPS = {
    "reads": measure_reads,
    "files": measure_files,
    "writes": measure_writes,
    "tracking": measure_tracking,
    "api": routes.measure_api,
    "mcp": routes.measure_mcp,
    "review": routes.measure_review,
}


def measure_groups(concept_count: int, directory: Path, group_names: Sequence[str]) -> Iterator[Measurement]:
    """Create the inputs in `directory`, and run each group on its own copy."""
    terms, inputs = command_inputs.generate_terms(concept_count), directory / "inputs"
    inputs.mkdir(parents=True)
    command_inputs.write_input_files(inputs, terms)
    yield _measure_command("import all.csv", inputs)
    shutil.copy(inputs / "termgate.db", inputs / "imported.db")
    command_inputs.simulate_fill(inputs / "termgate.db")
    for name in group_names:
        yield from GROUPS[name](shutil.copytree(inputs, directory / name), terms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", metavar="CONCEPTS", nargs="*", type=int, default=[1_000, 20_000])
    parser.add_argument("--group", action="append", choices=GROUPS, help="Run only this group. May be repeated.")
    parser.add_argument("--directory", type=Path, help="Keep the files in this directory, for profiling.")
    options = parser.parse_args()
    use_dummy_credentials()
    cells_by_label: dict[str, list[str]] = {}
    vendors = FakeVendors(FakeModelBehavior(chat=command_inputs.build_translator_response))
    with vendors.start_server(), tempfile.TemporaryDirectory() as temporary_directory:
        os.environ.update(vendors.environment, AWS_ENDPOINT_URL=vendors.url, BROWSER="true")
        for size in options.sizes:
            directory = Path(options.directory or temporary_directory, str(size))
            for label, first, later, megabytes in measure_groups(size, directory, options.group or list(GROUPS)):
                seconds = f"{later:.2f}" + (f" ({first:.2f})" if first > 2 * later + 0.02 else "")
                cells_by_label.setdefault(label, []).extend([seconds, f"{megabytes:.0f}"])
                print_stderr(f"{label}: {seconds} s, {megabytes:.0f} MB")
    titles = (title for size in options.sizes for title in (f"Seconds, {size:,} concepts", "MB"))
    print_table(["Command", *titles], [[label, *cells] for label, cells in cells_by_label.items()])


if __name__ == "__main__":
    main()
