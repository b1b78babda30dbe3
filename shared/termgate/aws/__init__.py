"""The client for a deployed stack (`StackDeployment`), and view caching for its read API."""

from termgate.aws.deployment import StackDeployment

__all__ = ["StackDeployment"]
