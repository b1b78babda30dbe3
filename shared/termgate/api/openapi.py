"""Generates the OpenAPI document from the route table. `python -m termgate.api.openapi` prints it."""

import inspect
import sys
from importlib.metadata import version
from typing import Any

import msgspec

from termgate.api.listings import TermListing
from termgate.api.protocol import ApiErrorBody, DownloadFile, DownloadLink
from termgate.api.routes import ROUTES, ApiRoute

_ERROR_DESCRIPTIONS = {
    "400": "A parameter or the body is wrong.",
    "404": "No such glossary, language or concept.",
    "413": "The request or its reply is too large.",
}
_SIGV4 = {
    "type": "apiKey",
    "in": "header",
    "name": "Authorization",
    "description": "On AWS: Signature Version 4 for the service execute-api. `termgate serve` needs none.",
    "x-amazon-apigateway-authtype": "awsSigv4",
}


class _SchemaRegistry:
    def __init__(self) -> None:
        self.components: dict[str, Any] = {}

    def register_type(self, value_type: Any) -> dict[str, Any]:
        (schema,), referenced_schemas = msgspec.json.schema_components(
            [value_type], ref_template="#/components/schemas/{name}"
        )
        self.components |= referenced_schemas
        return schema

    def build_content_object(self, value_type: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": self.register_type(value_type)}}}


def build_document() -> dict[str, Any]:
    schemas = _SchemaRegistry()
    paths: dict[str, dict[str, Any]] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _build_operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "termgate read API", "version": version("termgate")},
        "paths": paths,
        "security": [{"sigv4": []}, {}],
        "components": {"schemas": dict(sorted(schemas.components.items())), "securitySchemes": {"sigv4": _SIGV4}},
    }


def _build_operation(route: ApiRoute, schemas: _SchemaRegistry) -> dict[str, Any]:
    handler, request, response_type = route.load_handler()
    summary, _, description = (inspect.getdoc(handler) or "").partition(". ")
    responses = {
        "200": {
            "description": "Done.",
            **schemas.build_content_object(TermListing if response_type is DownloadFile else response_type),
        }
    }
    responses |= {
        status: {"description": reason, **schemas.build_content_object(ApiErrorBody)}
        for status, reason in _ERROR_DESCRIPTIONS.items()
    }
    operation = {"operationId": route.function, "summary": summary.rstrip("."), "description": description}
    if route.method == "POST":
        return {
            **operation,
            "requestBody": {"required": True, **schemas.build_content_object(request)},
            "responses": responses,
        }
    parameters = [
        {"name": field.encode_name, "in": "query", "required": field.required, "schema": _build_parameter_schema(field)}
        for field in msgspec.structs.fields(request)
    ]
    if response_type is DownloadFile:
        etag = {"ETag": {"schema": {"type": "string"}}}
        parameters.append({"name": "If-None-Match", "in": "header", "schema": {"type": "string"}})
        responses["200"]["headers"] = etag
        responses["303"] = {
            "description": "On AWS: the body is at `Location`.",
            "headers": {**etag, "Location": {"schema": {"type": "string"}}},
            **schemas.build_content_object(DownloadLink),
        }
        responses["304"] = {"description": "Unchanged.", "headers": etag}
    return {**operation, "parameters": parameters, "responses": responses}


def _build_parameter_schema(field: msgspec.structs.FieldInfo) -> dict[str, Any]:
    return msgspec.json.schema(field.type) | ({} if field.required else {"default": field.default})


def serialize_document() -> bytes:
    return msgspec.json.format(msgspec.json.encode(build_document()), indent=2) + b"\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(serialize_document())
