"""Fake OpenAI and Anthropic batch APIs. Results are reversed, since neither API guarantees an order."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.parser import BytesParser
from typing import Any
from urllib.parse import parse_qs, urlsplit

from tests.fakes import faults
from tests.fakes.http_server import FakeHttpRequest, FakeHttpResponse

PAGE_SIZE = 20


@dataclass
class FakeBatchJob:
    id: str
    vendor: str
    requests: dict[str, Any]
    metadata: Any = None
    created: float = field(default_factory=time.time)
    polls: int = 0
    results: dict[str, FakeHttpResponse] | None = None
    """None while the job runs. A request without an entry has expired."""


class FakeBatchApi:
    def __init__(self, complete: Callable[[str, Any], FakeHttpResponse]) -> None:
        self.complete = complete
        self.jobs: dict[str, FakeBatchJob] = {}
        self.files: dict[str, bytes] = {}

    def finish_job(self, job: FakeBatchJob, completed_count: int | None = None) -> None:
        if job.results is None:
            bodies = list(job.requests.items())[:completed_count]
            job.results = {custom_id: self.complete(job.vendor, body) for custom_id, body in reversed(bodies)}

    def handle_request(self, vendor: str, request: FakeHttpRequest, polls: int | None) -> FakeHttpResponse:
        url = urlsplit(request.path)
        parts = url.path.removeprefix("/v1/").removeprefix("messages/").split("/")
        match request.method, parts:
            case "POST", ["files"]:
                return self._upload_file(request)
            case "POST", ["batches"]:
                return self._create_job(vendor, request)
            case "GET", ["batches"]:
                return self._list_jobs(vendor, request, parse_qs(url.query))
            case "GET", ["batches", name] if job := self.jobs.get(name):
                job.polls += 1
                if polls is not None and job.polls > polls:
                    self.finish_job(job)
                return FakeHttpResponse(200, _serialize_job(job, request))
            case "GET", ["batches" | "files", name, "results" | "content"] if job := self.jobs.get(name):
                return FakeHttpResponse(200, _encode_results(job), {"content-type": "application/binary"})
        return faults.build_error_response(vendor, "unknown_model")

    def _upload_file(self, request: FakeHttpRequest) -> FakeHttpResponse:
        form = BytesParser().parsebytes(f"Content-Type: {request.headers['content-type']}\n\n".encode() + request.body)
        content = next(part for part in form.walk() if part.get_filename()).get_payload(decode=True)
        assert isinstance(content, bytes)
        self.files[name := f"file-{len(self.files)}"] = content
        return FakeHttpResponse(200, {"id": name, "object": "file", "purpose": "batch"})

    def _create_job(self, vendor: str, request: FakeHttpRequest) -> FakeHttpResponse:
        body = json.loads(request.body)
        if vendor == "openai":
            pairs = [
                (line["custom_id"], line["body"])
                for line in map(json.loads, self.files[body["input_file_id"]].splitlines())
            ]
        else:
            pairs = [(line["custom_id"], line["params"]) for line in body["requests"]]
        assert len(dict(pairs)) == len(pairs)
        assert all(len(custom_id) <= 64 for custom_id, _ in pairs)
        job = FakeBatchJob(f"batch_{len(self.jobs)}", vendor, dict(pairs), body.get("metadata"))
        self.jobs[job.id] = job
        return FakeHttpResponse(200, _serialize_job(job, request))

    def _list_jobs(self, vendor: str, request: FakeHttpRequest, query: dict[str, list[str]]) -> FakeHttpResponse:
        names = [job.id for job in reversed(self.jobs.values()) if job.vendor == vendor]
        if after := query.get("after") or query.get("after_id"):
            names = names[names.index(after[0]) + 1 :]
        page = names[:PAGE_SIZE]
        page_bounds = {"first_id": page[0], "last_id": page[-1]} if page else {"first_id": None, "last_id": None}
        data = [_serialize_job(self.jobs[name], request) for name in page]
        return FakeHttpResponse(200, {"data": data, "has_more": len(names) > PAGE_SIZE, **page_bounds})


def _serialize_job(job: FakeBatchJob, request: FakeHttpRequest) -> dict[str, Any]:
    has_ended, results = job.results is not None, job.results or {}
    succeeded = sum(response.status == 200 for response in results.values())
    remaining_count = len(job.requests) - len(results)
    if job.vendor == "openai":
        return {
            "id": job.id,
            "object": "batch",
            "created_at": int(job.created),
            "status": "in_progress" if not has_ended else "expired" if remaining_count else "completed",
            "metadata": job.metadata,
            "output_file_id": job.id if succeeded else None,
        }
    counts = {"processing": 0, "expired": 0, "succeeded": succeeded, "errored": len(results) - succeeded, "canceled": 0}
    return {
        "id": job.id,
        "type": "message_batch",
        "created_at": datetime.fromtimestamp(job.created, UTC).isoformat(),
        "processing_status": "ended" if has_ended else "in_progress",
        "request_counts": counts | {"expired" if has_ended else "processing": remaining_count},
        "results_url": f"http://{request.headers['host']}/v1/messages/batches/{job.id}/results" if has_ended else None,
    }


def _encode_results(job: FakeBatchJob) -> bytes:
    lines: list[dict[str, Any]] = []
    for custom_id in reversed(job.requests):
        response = (job.results or {}).get(custom_id)
        if job.vendor == "openai":
            # Requests that failed or expired are in the error file, which nothing reads.
            if response and response.status == 200:
                lines.append({"custom_id": custom_id, "response": {"status_code": 200, "body": response.body}})
        elif response is None:
            lines.append({"custom_id": custom_id, "result": {"type": "expired"}})
        elif response.status == 200:
            lines.append({"custom_id": custom_id, "result": {"type": "succeeded", "message": response.body}})
        else:
            lines.append({"custom_id": custom_id, "result": {"type": "errored", "error": response.body}})
    return "".join(json.dumps(line) + "\n" for line in lines).encode()
