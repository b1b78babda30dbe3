"""The protocol between `termgate doctor --stack` and the deployed functions."""

import msgspec

from termgate.model import Glossary

PROBE_EVENT_KEY = "doctor"
"""An event with this key holds a `ProbeRequest`, which a worker function runs in place of its handler."""
PROBES_METADATA_KEY = "TermgateProbes"
"""In the template's metadata: a JSON list of `ProbeTarget`."""
STORE_SUBJECT, SECRETS_SUBJECT = "store", "secrets"


class ProbeTarget(msgspec.Struct):
    """A function, with the subjects that it must be able to access."""

    title: str
    subjects: list[str]

    @property
    def output_name(self) -> str:
        """The stack output that holds the function's name."""
        return f"Function{self.title}"


class ProbeRequest(msgspec.Struct):
    subject: str
    """A key of `models_of`, `publish.ENGINE`, `STORE_SUBJECT` or `SECRETS_SUBJECT`."""
    glossary: Glossary
    max_tokens: int | None = None
