"""The recording that `termgate demo` replays, and the translations that `termgate learn --example` reads."""

from pathlib import Path

CLINIC = Path(__file__).parent / "clinic"
NOTEBOOK = Path(__file__).parent / "notebook"
