"""Types that several settings tables use."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Amount = Annotated[float, Meta(ge=0, le=1e6)]
JsonMode = Literal["schema", "object", "off"]


class SettingsSection(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """Base class of settings tables. An unknown key is a validation error."""


class ModelSettings(SettingsSection):
    provider: Literal["openai", "anthropic", "amazon-translate", "deepl", "bedrock", "local"]
    model: str = ""
    deployment: str = ""
    """The model's deployment name on the server, if it differs from `model`."""
    base_url: str = ""
    key_env: str = ""
    """Environment variable that contains the API key, if not the provider's default."""
    headers: dict[str, str] = {}
    header_env: dict[str, str] = {}
    """Maps each secret header to the environment variable that contains its value."""
    region: str = ""
    effort: str = ""
    json_mode: JsonMode | None = None
    context: Annotated[int, Meta(ge=512)] | None = None
    """Context window in tokens, for the prompt and the response together."""
    max_output: Annotated[int, Meta(ge=1)] | None = None
    dimensions: Annotated[int, Meta(ge=0)] = 0
    batch_size: Annotated[int, Meta(ge=1, le=2048)] | None = None
    """Texts per embedding request."""
