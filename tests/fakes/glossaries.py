"""Fakes of DeepL's v3 glossaries (per its OpenAPI description) and Amazon's terminologies (per botocore's model)."""

import base64
import csv
import json
import re
import unicodedata
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from tests.fakes.http_server import FakeHttpRequest, FakeHttpResponse

DEEPL_LANGUAGES = "ar bg cs da de el en es et fi fr he hu id it ja ko lt lv nb nl pl pt ro ru sk sl sv tr uk vi zh"


class FakeGlossaryApi:
    def __init__(self) -> None:
        self.deepl: dict[str, dict[str, Any]] = {}
        """By id: a `name`, and `pairs`, each with its terms."""
        self.amazon: dict[str, dict[str, Any]] = {}
        """By name: its properties, and its `terms`."""
        self.max_glossaries = 100
        """At each engine."""
        self.writes: list[str] = []
        self.middleware: Callable[[FakeHttpRequest, Callable[[], FakeHttpResponse]], FakeHttpResponse] = (
            lambda request, serve: serve()
        )

    def is_glossary_request(self, request: FakeHttpRequest) -> bool:
        return request.path.startswith("/v3/glossaries") or "Terminolog" in request.headers.get("x-amz-target", "")

    def handle_request(self, request: FakeHttpRequest) -> FakeHttpResponse:
        serve = self._handle_amazon_request if "x-amz-target" in request.headers else self._handle_deepl_request
        return self.middleware(request, lambda: serve(request))

    def _handle_deepl_request(self, request: FakeHttpRequest) -> FakeHttpResponse:
        if not request.headers.get("authorization", "").startswith("DeepL-Auth-Key "):
            return FakeHttpResponse(403, {"message": "Authorization failed"})
        url = urlsplit(request.path)
        query, body = dict(parse_qsl(url.query)), json.loads(request.body or "{}")
        if request.method != "GET":
            self.writes.append(f"{request.method} {body.get('target_lang', '')}".strip())
        try:
            return self._route_deepl_request(request.method, url.path.split("/")[3:], query, body)
        except KeyError:
            return FakeHttpResponse(404, {"message": "Not found"})
        except ValueError as error:
            return FakeHttpResponse(400, {"message": "Bad request", "detail": str(error)})

    def _route_deepl_request(self, method: str, parts: list[str], query: dict[str, str], body: Any) -> FakeHttpResponse:
        match method, parts:
            case "GET", []:
                return FakeHttpResponse(200, {"glossaries": list(map(self._serialize_glossary, self.deepl))})
            case "POST", [] if len(self.deepl) >= self.max_glossaries:
                return FakeHttpResponse(456, {"message": "Too many glossaries"})
            case "POST", []:
                created_glossary = {"name": body["name"], "pairs": dict(map(_parse_dictionary, body["dictionaries"]))}
                created_glossary["creation_time"] = f"2027-01-01T00:00:00.{len(self.writes):03}Z"
                self.deepl[key := str(uuid.uuid4())] = created_glossary
                return FakeHttpResponse(201, self._serialize_glossary(key))
            case "DELETE", [key]:
                del self.deepl[key]
                return FakeHttpResponse(204)
            case "PUT", [key, "dictionaries"]:
                pair, terms = _parse_dictionary(body)
                self.deepl[key]["pairs"][pair] = terms
                return FakeHttpResponse(
                    200, {"source_lang": pair[0], "target_lang": pair[1], "entry_count": len(terms)}
                )
            case "GET", [key, "entries"]:
                terms = self.deepl[key]["pairs"][query["source_lang"].lower(), query["target_lang"].lower()]
                entries = "\n".join(map("\t".join, sorted(terms.items())))
                return FakeHttpResponse(200, {"dictionaries": [query | {"entries": entries, "entries_format": "tsv"}]})
        raise KeyError(parts)

    def _serialize_glossary(self, key: str) -> dict[str, Any]:
        name, pairs = self.deepl[key]["name"], self.deepl[key]["pairs"]
        dictionaries = [
            {"source_lang": s, "target_lang": t, "entry_count": len(terms)} for (s, t), terms in pairs.items()
        ]
        created = self.deepl[key].get("creation_time", "2026-01-01T00:00:00.000Z")
        return {"glossary_id": key, "name": name, "dictionaries": dictionaries, "creation_time": created}

    def _handle_amazon_request(self, request: FakeHttpRequest) -> FakeHttpResponse:
        body, operation = json.loads(request.body), request.headers["x-amz-target"].rpartition(".")[2]
        if operation == "ListTerminologies":
            offset = int(body.get("NextToken", 0))
            pagination = {"NextToken": str(offset + 2)} if offset + 2 < len(self.amazon) else {}
            return FakeHttpResponse(
                200, {"TerminologyPropertiesList": list(self.amazon.values())[offset : offset + 2], **pagination}
            )
        self.writes.append(f"{operation} {body['Name']}")
        assert operation == "ImportTerminology"
        if body["Name"] not in self.amazon and len(self.amazon) >= self.max_glossaries:
            return FakeHttpResponse(400, {"__type": "LimitExceededException", "message": "Too many terminologies"})
        (source, *targets), *rows = csv.reader(base64.b64decode(body["TerminologyData"]["File"]).decode().splitlines())
        if not (re.fullmatch(r"([A-Za-z0-9-]_?){1,256}", body["Name"]) and rows and len(body["Description"]) <= 256):
            return FakeHttpResponse(400, {"__type": "InvalidParameterValueException", "message": "Invalid terminology"})
        terms = {row[0]: row[1] for row in rows if max(len(cell.encode()) for cell in row) <= 200}
        self.amazon[body["Name"]] = created_glossary = {
            "Name": body["Name"],
            "Description": body["Description"],
            "SourceLanguageCode": source,
            "TargetLanguageCodes": targets,
            "TermCount": len(terms),
            "SkippedTermCount": len(rows) - len(terms),
            "terms": terms,
        }
        return FakeHttpResponse(200, {"TerminologyProperties": created_glossary})


def _parse_dictionary(payload: Any) -> tuple[tuple[str, str], dict[str, str]]:
    pair = payload["source_lang"].lower(), payload["target_lang"].lower()
    if not set(pair) <= set(DEEPL_LANGUAGES.split()) or payload["entries_format"] != "tsv":
        raise ValueError("Unsupported language or format")
    rows = [line.split("\t") for line in payload["entries"].split("\n")]
    for cell in (cell for row in rows for cell in row):
        has_control_characters = any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in cell)
        if not cell or cell != cell.strip() or has_control_characters or len(cell.encode()) > 1024:
            raise ValueError("Invalid glossary entries provided")
    if len(dict(rows)) != len(rows):
        raise ValueError("Duplicate source entry")
    return pair, dict(rows)
