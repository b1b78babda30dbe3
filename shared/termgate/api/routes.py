"""The route table, from which the resolver, the OpenAPI document and the stack are generated."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints


class ApiRoute(NamedTuple):
    method: str
    path: str
    module: str
    function: str
    """Called as `function(reader, request)`. Its annotations and docstring are the route's documentation."""

    def load_handler(self) -> tuple[Callable[..., Any], Any, Any]:
        """Import the route's module and return its handler, request type and response type."""
        handler = getattr(importlib.import_module(f"termgate.api.{self.module}"), self.function)
        hints = get_type_hints(handler)
        return handler, hints["request"], hints["return"]


ROUTES = (
    ApiRoute("GET", "/lookup", "lookups", "lookup_term"),
    ApiRoute("POST", "/lookup", "lookups", "lookup_batch"),
    ApiRoute("GET", "/terms", "listings", "list_terms"),
    ApiRoute("GET", "/download", "listings", "download_language"),
    ApiRoute("GET", "/coverage", "listings", "show_coverage"),
    ApiRoute("GET", "/decisions", "listings", "list_decisions"),
    ApiRoute("GET", "/changes", "listings", "list_changes"),
    ApiRoute("GET", "/glossaries", "listings", "list_glossaries"),
    ApiRoute("POST", "/match", "texts", "match_text"),
    ApiRoute("POST", "/check", "texts", "check_translation"),
    ApiRoute("POST", "/check-segments", "texts", "check_many"),
)
