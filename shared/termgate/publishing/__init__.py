"""Synchronizes a glossary to a machine translation engine through the engine's API."""

from termgate.publishing.publisher import (
    PublishReport,
    publish_from_workspace,
    publish_glossary,
    publish_to_nightly_engines,
)

__all__ = ["PublishReport", "publish_from_workspace", "publish_glossary", "publish_to_nightly_engines"]
