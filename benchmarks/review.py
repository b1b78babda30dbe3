"""Times the review UI, the review spreadsheet and the editing commands on a large synthetic glossary.

python -m benchmarks.review [CONCEPTS]
"""

import http.client
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from html import unescape
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from termgate.formats.glossaries.tables import read_table_rows
from termgate.formats.glossaries.workbooks import write_xlsx
from termgate.model import Concept, GateEvidence, GeneratorResponse, Slot, TermForm, TranslationCandidate
from termgate.storage import StoreItem
from termgate.storage.sqlite import SqliteStore
from termgate.storage.table import encode
from termgate.termbase import GlossaryRegistry

PROGRAM = [sys.executable, "-c", "from termgate.cli import main; main()"]
LETTERS = {"ar": 0x628, "de": 0x61, "es": 0x61, "id": 0x61, "ja": 0x30A1, "ko": 0xAC00, "ru": 0x430, "th": 0xE01,
           "vi": 0x61, "zh-Hans": 0x4E00, "zh-Hant": 0x4E00, "en": 0x61}  # fmt: skip
REPEATS = 15


def generate_glossary(path: Path, size: int) -> None:
    """Write a glossary in which 90% of slots are accepted, 4% in review, 2% exhausted and 4% open."""
    rng = random.Random(1)
    words = {
        tag: ["".join(chr(first + rng.randrange(19)) for _ in range(rng.randint(3, 9))) for _ in range(5000)]
        for tag, first in LETTERS.items()
    }

    def generate_phrase(tag: str) -> str:
        return " ".join(rng.choices(words[tag], k=2))

    def generate_slot(tag: str) -> Slot:
        if (draw := rng.random()) < 0.94:
            return Slot("accepted", [TermForm(generate_phrase(tag), checked=True)]) if draw < 0.9 else Slot()
        a, b = (
            TranslationCandidate(generate_phrase(tag), generator, back=generate_phrase("en"), distance=0.3)
            for generator in ("a", "b")
        )
        evidence = GateEvidence(GeneratorResponse(a.text), GeneratorResponse(b.text), [a, b])
        return Slot("review", evidence=evidence) if draw < 0.98 else Slot("exhausted", [], 3, "judge", [], evidence)

    catalog = GlossaryRegistry(store := SqliteStore(path))
    termbase = catalog.save_draft(catalog.build_draft(source="en", targets=[tag for tag in LETTERS if tag != "en"]))
    for start in range(0, size, 5000):
        concepts = [
            Concept(f"c{n}", [TermForm(generate_phrase("en"))],
                    "A definition of about this length, as most have.", order=n,
                    uses=rng.randrange(50), slots={tag: generate_slot(tag) for tag in termbase.glossary.languages})
            for n in range(start, min(size, start + 5000))
        ]  # fmt: skip
        store.compare_and_swap(
            termbase.concepts.collection, [StoreItem(c.id, encode(c)) for c in concepts], tracked=True
        )
    store.close()


class ReviewServerClient:
    """Starts the review server and sends it the requests that a browser would."""

    def __init__(self, directory: str) -> None:
        self.process = psutil.Popen(
            [*PROGRAM, "review"], cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        url = urlsplit(self.process.stdout.readline().decode().strip())
        self.connection = http.client.HTTPConnection(url.netloc)
        self.headers = {"Origin": f"http://{url.netloc}", "Cookie": f"termgate-{url.port}={url.query.split('=')[1]}"}

    def send_request(self, path: str, body: object = None) -> str:
        self.connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, self.headers)
        response = self.connection.getresponse()
        text = response.read().decode()
        assert response.status == 200, text
        return text

    def accept_slots(self, slots: list[str]) -> None:
        corrections = [json.loads(unescape(slot)) | {"action": "accept", "forms": ["a form"]} for slot in slots]
        assert "step" in json.loads(self.send_request("/correct", {"corrections": corrections}))

    def undo_last_change(self) -> None:
        self.send_request("/undo", {"id": re.findall(r'data-step="(\w+)"', self.send_request("/changes"))[0]})

    def list_queue_slots(self) -> list[str]:
        return re.findall(r"data-slot='(.*?)'", self.send_request("/"))

    def stop_server(self) -> None:
        self.process.terminate()
        self.process.wait()


def measure_seconds(operation: Callable[[], object]) -> float:
    start = time.perf_counter()
    operation()
    return time.perf_counter() - start


def print_median_time(title: str, *times: float) -> None:
    print(f"{title:<44}{statistics.median(times) * 1000:>9,.0f} ms", flush=True)


def measure_page(directory: str, size: int) -> None:
    print_median_time(
        "first start, which builds the overview", measure_seconds(lambda: ReviewServerClient(directory).stop_server())
    )
    start, client = time.perf_counter(), ReviewServerClient(directory)
    try:
        client.send_request("/signoff")
        print_median_time("later start, and its first page", time.perf_counter() - start)
        reads = {
            "queue page": "/",
            "queue page, filtered, far in": f"/?language=th&reason=disagreement&from=0_0_{size // 2}_c",
            "sign-off page": "/signoff",
            "grid page": f"/coverage?from={size // 2}",
            "search, few finds": "/coverage?q=abcd",
            "search that finds nearly all": "/coverage?q=a",
        }
        for title, path in reads.items():
            print_median_time(title, *(measure_seconds(lambda: client.send_request(path)) for _ in range(REPEATS)))  # noqa: B023
        single_accept_times, reload_times, page_accept_times = [], [], []
        for _ in range(REPEATS):
            slots = client.list_queue_slots()
            single_accept_times.append(measure_seconds(lambda: client.accept_slots(slots[:1])))  # noqa: B023
            reload_times.append(measure_seconds(client.list_queue_slots))
            page_accept_times.append(measure_seconds(lambda: client.accept_slots(slots[1:])))  # noqa: B023
        print_median_time("accept one", *single_accept_times)
        print_median_time("accept a page", *page_accept_times)
        print_median_time("queue page after an edit", *reload_times)
        print_median_time("undo a page", measure_seconds(client.undo_last_change))
        print(f"{'memory':<44}{client.process.memory_info().rss / 1e6:>9,.0f} MB")
    finally:
        client.stop_server()


def measure_commands(directory: str) -> None:
    def time_command(command: str, scope: str = "") -> None:
        start = time.perf_counter()
        subprocess.run([*PROGRAM, *command.split()], cwd=directory, check=True, capture_output=True)
        print_median_time(f"{command} {scope}", time.perf_counter() - start)

    time_command("override set c7 --to ja form")
    time_command("review --export queue.xlsx")
    header, *queue = (row.cells for row in read_table_rows(Path(directory, "queue.xlsx")))
    for cells in queue[:5000]:
        cells[header.index("Decision")] = "accept"
    write_xlsx(Path(directory, "back.xlsx"), [header, *queue[:5000]])
    time_command("review --import back.xlsx", f"({len(queue[:5000]):,} of {len(queue):,})")
    time_command("reopen --dry-run")
    time_command("reopen")


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else 100_000
    print(f"{size:,} concepts in 11 languages; medians of {REPEATS} for the page, single runs for commands")
    with tempfile.TemporaryDirectory() as directory:
        generate_glossary(Path(directory, "termgate.db"), size)
        measure_page(directory, size)
        measure_commands(directory)


if __name__ == "__main__":
    main()
