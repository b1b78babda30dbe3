"""The read API. API Gateway and `termgate serve` use the same routes."""

from termgate.api.app import build_resolver
from termgate.api.routes import ROUTES

__all__ = ["ROUTES", "build_resolver"]
