"""Serialization of state machine execution input, and its conversion to a run request."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from termgate.errors import InputError
from termgate.pipeline.run_records import RunRequest
from termgate.settings import GlossarySettings, Settings, SettingsSection, parse_settings_table
from termgate.storage import Store
from termgate.termbase import GlossaryRegistry, Termbase
from termgate.termbase.glossary_registry import DEFAULT_NAME
from termgate.termbase.index import compute_digest

NIGHTLY_RUN_PREFIX = "nightly-"
"""The id prefix of nightly runs."""
INPUT_ERROR_LOCATION = "The execution's input"
MAX_INLINE_BYTES = 200_000
"""Step Functions limits input to 256 KiB. Larger input is stored in the S3 bucket."""


class ExecutionInput(RunRequest):
    glossary: str | None = None
    source: str | None = None
    """The source language, used only if the glossary does not exist yet."""
    nightly: bool = False

    def to_run_request(self) -> RunRequest:
        """Return only the `RunRequest` fields; the stages reject unknown fields."""
        return RunRequest(**{name: getattr(self, name) for name in RunRequest.__struct_fields__})


class ResumePosition(SettingsSection):
    """The state that an execution passes to its continuation."""

    glossary: str
    run: str
    wave: int


def build_execution_name(label: str, *identity: str) -> str:
    """Build a name that is deterministic in `identity`, so that Step Functions rejects a duplicate start."""
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', label)[:70]}-{compute_digest(*identity, size=4)}"


def encode_execution_input(store: Store, execution_input: ExecutionInput) -> str:
    data = msgspec.json.encode(execution_input)
    if len(data) > MAX_INLINE_BYTES:
        store.write_blob(_build_blob_key(execution_input.id), data)
        data = msgspec.json.encode({"stored": execution_input.id})
    return data.decode()


def decode_execution_input(store: Store, raw_input: Any, execution: str) -> ExecutionInput | ResumePosition:
    match raw_input:
        case {"resume": position}:
            return parse_settings_table(position, ResumePosition, INPUT_ERROR_LOCATION)
        case {"stored": str(name)} if data := store.read_blob(_build_blob_key(name)):
            raw_input = msgspec.json.decode(data)
        case {"terms": list(terms)}:
            raw_input = raw_input | {"terms": [{"term": term} if isinstance(term, str) else term for term in terms]}
    execution_input = parse_settings_table(raw_input, ExecutionInput, INPUT_ERROR_LOCATION)
    execution_input.id = execution_input.id or (
        execution if re.fullmatch(r"[\w-]+", execution) else build_execution_name(execution, execution)
    )
    return execution_input


def _build_blob_key(run_id: str) -> str:
    return f"work/orders/{run_id}"


def draft_termbase(store: Store, settings: Settings, execution_input: ExecutionInput) -> Termbase:
    """Return an unsaved termbase for `execution_input`.

    The deployed `[glossary]` settings apply when the glossary is new and on each nightly run.
    """
    catalog, name = GlossaryRegistry(store), execution_input.glossary or settings.glossary.name
    existing_termbase = catalog.find_termbase(name)
    name = existing_termbase.glossary.name if existing_termbase else name or DEFAULT_NAME
    use_settings = name == (settings.glossary.name or DEFAULT_NAME) and (
        execution_input.nightly or not existing_termbase
    )
    glossary_settings = settings.glossary if use_settings else GlossarySettings()
    if not (existing_termbase or execution_input.source or glossary_settings.source):
        raise InputError(f"There is no glossary named {name!r}. To create it, give `source` and `languages`.")
    return catalog.build_draft(
        name,
        source=execution_input.source or glossary_settings.source,
        targets=[*glossary_settings.languages, *execution_input.languages],
        domain=glossary_settings.domain,
        style=glossary_settings.style,
    )


def iter_nightly_inputs(store: Store, settings: Settings, date: str) -> Iterator[ExecutionInput]:
    """Yield an execution input for each glossary that has target languages. Run ids are deterministic in `date`."""
    stack, glossary_settings = settings.stack, settings.glossary
    names = {name for name, glossary in GlossaryRegistry(store).glossaries.iter_records() if glossary.languages}
    if glossary_settings.source and glossary_settings.languages and (glossary_settings.name or not names):
        names.add(glossary_settings.name or DEFAULT_NAME)
    for name in sorted(names):
        run_id = build_execution_name(f"{NIGHTLY_RUN_PREFIX}{date}-{name}", name)
        yield ExecutionInput(
            id=run_id, glossary=name, budget=stack.nightly_budget, batch_api=stack.batch_api, nightly=True
        )
