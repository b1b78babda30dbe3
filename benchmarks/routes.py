"""CPU time of the read API, the review UI and the MCP server, for `benchmarks.commands`."""

import http.client
import json
import subprocess
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import psutil

from benchmarks.review import PROGRAM, ReviewServerClient
from termgate.workspace import Workspace

REPETITIONS = 4

Measurement = tuple[str, float, float, float]
"""The label, the CPU seconds of the first run and of a later run, and the memory in megabytes."""


def _get_cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def _measure_start(label: str, process: psutil.Process) -> Measurement:
    return label, (seconds := _get_cpu_seconds(process)), seconds, process.memory_info().rss / 2**20


def _measure_request(
    label: str, process: psutil.Process, send_request: Callable[[], object], repetitions: int = REPETITIONS
) -> Measurement:
    start = _get_cpu_seconds(process)
    send_request()
    first = _get_cpu_seconds(process) - start
    for _ in range(repetitions):
        send_request()
    later = (_get_cpu_seconds(process) - start - first) / repetitions if repetitions else first
    return label, first, later, process.memory_info().rss / 2**20


def _read_texts(directory: Path) -> list[str]:
    return [(directory / name).read_text(encoding="utf-8") for name in ("en.txt", "de.txt")]


def measure_api(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    source, target = _read_texts(directory)
    segments = [{"source": s, "target": t} for s, t in zip(source.splitlines(), target.splitlines(), strict=True)]
    requests: dict[str, dict[str, Any] | None] = {
        f"/lookup?to=de&term={quote(terms[0])}": None,
        "/lookup": {"terms": terms[:100]},
        "/terms?to=de": None,
        "/download?to=de": None,
        "/coverage": None,
        f"/decisions?concept={quote(terms[0])}": None,
        "/changes?since=2020-01-01": None,
        "/glossaries": None,
        "/match": {"text": source},
        "/check": {"source": source, "target": target},
        "/check-segments": {"segments": segments},
    }

    def send_request(path: str, body: dict[str, Any] | None) -> None:
        connection.request("POST" if body else "GET", path, json.dumps(body | {"to": "de"}) if body else None)
        response = connection.getresponse()
        content = response.read()
        assert response.status == 200, content

    with psutil.Popen([*PROGRAM, "serve", "--port", "0"], cwd=directory, stderr=subprocess.PIPE, text=True) as process:
        try:
            connection = http.client.HTTPConnection(urlsplit(process.stderr.readline().split()[2]).netloc)
            yield _measure_start("serve: start", process)
            for path, body in requests.items():
                label = f"serve: {'POST' if body else 'GET'} {path.partition('?')[0]}"
                yield _measure_request(label, process, partial(send_request, path, body))
        finally:
            process.terminate()


def measure_mcp(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    source, target = _read_texts(directory)
    arguments_by_tool = {
        "lookup_terms": {"terms": terms[:100]},
        "terms_for_text": {"text": source, "language": "de"},
        "check_translation": {"source": source, "translation": target, "language": "de"},
        "propose_term": {"term": "brow lift"},
    }

    def send_request(method: str, parameters: object) -> None:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        print(json.dumps(message), file=process.stdin, flush=True)
        result = json.loads(process.stdout.readline())["result"]
        assert not result.get("isError"), result

    pipe = subprocess.PIPE
    with psutil.Popen([*PROGRAM, "mcp"], cwd=directory, stdin=pipe, stdout=pipe, text=True) as process:
        client = {"name": "benchmark", "version": "1"}
        send_request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=process.stdin, flush=True)
        yield _measure_start("mcp: start", process)
        for name, arguments in arguments_by_tool.items():
            request = partial(send_request, "tools/call", {"name": name, "arguments": arguments})
            yield _measure_request(f"mcp: {name}", process, request)


def measure_review(directory: Path, terms: Sequence[str]) -> Iterator[Measurement]:
    with closing(Workspace(directory / "termgate.db")) as workspace:
        first_id, second_id = (concepts[0].id for concepts in workspace.open().find_candidates(terms[:2]).values())
    pages = [
        *("/", "/signoff", "/bulk-approval", "/coverage", "/coverage?q=sta", "/deleted", "/changes", "/inbox"),
        *("/inbox/find?q=sta", "/notifications", "/progress", "/files", "/fill", "/concept/add"),
        *(f"/concept{suffix}?id={first_id}" for suffix in ("", "/edit", "/delete")),
        *(f"/concept/merge?id={first_id}&into={second_id}", f"/history?id={first_id}&language=de"),
    ]
    bodies = {
        "/concept/add": {"term": "neck lift"},
        "/discussion": {"concept": first_id, "language": "de", "action": "comment", "text": "Check the article."},
        "/files/upload": {"name": "pairs.csv", "content": b64encode((directory / "pairs.csv").read_bytes()).decode()},
        "/files/download": {"format": "csv", "languages": {"de": True}},
    }
    client = ReviewServerClient(str(directory))
    try:
        yield _measure_start("review: start", client.process)
        for path in pages:
            label = f"review: GET {path.partition('?id=')[0]}"
            yield _measure_request(label, client.process, partial(client.send_request, path))
        accept_page = partial(client.accept_slots, client.list_queue_slots())
        yield _measure_request("review: POST /correct, one page", client.process, accept_page, 0)
        yield _measure_request("review: POST /undo", client.process, client.undo_last_change, 0)
        for path, body in bodies.items():
            yield _measure_request(f"review: POST {path}", client.process, partial(client.send_request, path, body), 0)
    finally:
        client.stop_server()
