"""The endpoint, credentials and cached SDK client of a model."""

import base64
import os
import re
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import parse_qsl, unquote, urlsplit

from termgate.errors import InputError
from termgate.providers import rate_limits
from termgate.providers.prices import is_private_url
from termgate.settings import JsonMode, ModelSettings

CONNECT_TIMEOUT_SECONDS = 10
_OLLAMA_PORT, _OLLAMA_CONTEXT = 11434, 4_096
_API_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "deepl": "DEEPL_API_KEY"}
_BASE_URL_VARIABLES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL"}
_AZURE_DOMAINS = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
_OPENAI_MODEL = re.compile(r"gpt-\d|o\d")
SECRET_NAME_PATTERN = re.compile(r"auth|key$|token$|secret|password|cookie", re.IGNORECASE)
"""Matches the name of a header or URL query parameter that contains a secret."""
_PROVIDER_NAMES = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "deepl": "DeepL",
    "amazon-translate": "Amazon Translate",
    "bedrock": "Amazon Bedrock",
}
# One lock for all clients: the SDKs share dependencies, which must not be imported by two threads at once.
_CLIENT_LOCK = threading.RLock()


def get_api_key_variable(model: ModelSettings) -> str:
    """Return the environment variable for the API key of `model`, or '' if it needs none.

    The vendor's default variable is never used with a custom `base_url`.
    """
    if model.provider not in _API_KEY_VARIABLES:
        return ""
    return model.key_env or ("" if model.base_url else _API_KEY_VARIABLES[model.provider])


def list_secret_variables(model: ModelSettings) -> list[str]:
    """Return the environment variables that `model` requires for authentication."""
    return [name for name in (get_api_key_variable(model), *model.header_env.values()) if name]


def extract_url_secrets(url: str) -> list[str]:
    """Return the credentials in `url`: verbatim, percent-decoded and Base64-encoded."""
    parts = urlsplit(url)
    secret_values = [value for name, value in parse_qsl(parts.query) if SECRET_NAME_PATTERN.search(name)]
    if credential := parts.password or parts.username:
        pair = unquote(f"{parts.username}:{parts.password or ''}")
        secret_values += [credential, unquote(credential), base64.b64encode(pair.encode()).decode()]
    return secret_values


@dataclass
class ProviderConnection:
    settings: ModelSettings
    keys: Mapping[str, str] = field(repr=False)
    rate_limit: rate_limits.RateLimit | None = None
    cost_overrun_factor: float = 1.0
    """Multiplier for maximum cost estimates, raised after a request costs more than its maximum."""
    cached_tokens: dict[str, int] = field(default_factory=dict)
    """By prompt version: the cache reads of the latest response that are exempt from the input token limit."""
    _clients: dict[Hashable, object] = field(default_factory=dict, repr=False)

    @property
    def provider_name(self) -> str:
        """The provider's display name in messages."""
        if self.settings.base_url and self.settings.provider == "openai":
            return f"OpenAI-compatible server {urlsplit(self.settings.base_url).netloc.rpartition('@')[2]}"
        return _PROVIDER_NAMES[self.settings.provider]

    @property
    def timeout_seconds(self) -> float:
        """Below Lambda's 900 s limit. Longer for a self-hosted server, which queues requests and may have no GPU."""
        return 600 if is_private_url(self.settings.base_url) else 240

    @property
    def model_id(self) -> str:
        return self.settings.deployment or self.settings.model

    @property
    def json_mode(self) -> JsonMode:
        """The configured JSON mode. Defaults to "off" on Bedrock, where many models reject a schema."""
        return self.settings.json_mode or ("off" if self.settings.provider == "bedrock" else "schema")

    @property
    def token_accounting(self) -> rate_limits.TokenAccounting:
        """How the server counts a chat request against its token limit. A gateway is assumed to pass OpenAI's on."""
        if self.settings.provider != "openai":
            return "usage"
        host = urlsplit(self.settings.base_url or os.environ.get(_BASE_URL_VARIABLES["openai"], "")).hostname or ""
        if host.endswith(_AZURE_DOMAINS):
            return "azure"
        return "openai" if not self.settings.base_url or _OPENAI_MODEL.match(self.settings.model) else "usage"

    @property
    def context_length(self) -> int | None:
        """The context length in tokens. Ollama silently truncates prompts, so its smallest default is assumed."""
        is_ollama = urlsplit(self.settings.base_url).port == _OLLAMA_PORT
        return self.settings.context or (_OLLAMA_CONTEXT if is_ollama else None)

    @property
    def api_key(self) -> str:
        return self._get_secret(name) if (name := get_api_key_variable(self.settings)) else ""

    @property
    def headers(self) -> dict[str, str]:
        return self.settings.headers | {
            name: self._get_secret(variable_name) for name, variable_name in self.settings.header_env.items()
        }

    @property
    def secrets(self) -> tuple[str, ...]:
        return tuple(map(self._get_secret, list_secret_variables(self.settings)))

    @property
    def redacted_values(self) -> list[str]:
        """Every secret that a server could echo and that must be redacted from messages."""
        base_url = self.settings.base_url or os.environ.get(_BASE_URL_VARIABLES.get(self.settings.provider, ""), "")
        secret_values = extract_url_secrets(base_url)
        for secret in self.secrets:
            scheme, _, token = secret.rpartition(" ")
            secret_values += [secret, token]
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    secret_values.append(base64.b64decode(token).decode().partition(":")[2])
        return secret_values

    def _get_secret(self, name: str) -> str:
        secret = self.keys.get(name, "").strip()
        if not secret:
            raise InputError(f"{self.provider_name} needs a key: set {name}.")
        if not (secret.isascii() and secret.isprintable()):
            raise InputError(f"{name} holds a line break or another character that no key has: set it again.")
        return secret

    def update_rate_limit(self, headers: Mapping[str, str]) -> None:
        if rate_limit := rate_limits.parse_rate_limit_headers(headers):
            self.rate_limit = rate_limit.merge_burst(self.rate_limit)

    def get_client[T](self, client_factory: Callable[[str], T]) -> T:
        """Return the cached client, calling `client_factory` with the API key on first use and after secret rotation.

        A cost estimate needs neither a key nor a client.
        """
        secrets = self.secrets
        if secrets not in self._clients:
            with _CLIENT_LOCK:
                if secrets not in self._clients:
                    self._clients[secrets] = client_factory(self.api_key)
        return cast(T, self._clients[secrets])
