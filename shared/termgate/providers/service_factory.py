"""Builds live provider services from the settings."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from urllib.parse import urlsplit

import msgspec

from termgate.errors import InputError
from termgate.languages.language_tags import get_display_name
from termgate.model import Glossary, Role
from termgate.providers import amazon, anthropic, bedrock, local, openai, translation_service
from termgate.providers.anthropic import AnthropicChatClient
from termgate.providers.base import BackTranslator, Embedder, Generator, Judge
from termgate.providers.batch_service import BatchChatService
from termgate.providers.chat import ChatService, ChatTask
from termgate.providers.connection import SECRET_NAME_PATTERN, ProviderConnection
from termgate.providers.deepl import DeepLTranslator
from termgate.providers.embedding import EmbeddingClient, EmbeddingService
from termgate.providers.openai import OpenAIChatClient, OpenAIEmbeddingClient
from termgate.providers.prices import get_price
from termgate.providers.prompts.back_translate import BackTranslationTask
from termgate.providers.prompts.generate import GenerationTask
from termgate.providers.prompts.judge import JudgeTask
from termgate.settings import FILE_NAME, ModelPrice, ModelSettings, Settings

_CHAT_PROVIDERS = ("openai", "anthropic", "bedrock")
_SINGLE_MODEL_PROVIDERS = ("amazon-translate", "deepl")
_TRANSLATION_PROVIDERS = (*_CHAT_PROVIDERS, *_SINGLE_MODEL_PROVIDERS, "local")
_PROVIDERS_BY_ROLE: dict[Role, tuple[str, ...]] = {
    "generator_a": _TRANSLATION_PROVIDERS,
    "generator_b": _TRANSLATION_PROVIDERS,
    "back_translator": _TRANSLATION_PROVIDERS,
    "judge": _CHAT_PROVIDERS,
    "embedder": ("openai", "bedrock", "local"),
    "translator": _CHAT_PROVIDERS,
}
_REQUIRED_ROLES: tuple[Role, ...] = ("generator_a", "generator_b", "back_translator")
_EFFORTS = {
    "openai": ("default", "none", "minimal", "low", "medium", "high", "xhigh", "max"),
    "anthropic": ("default", "low", "medium", "high", "xhigh", "max"),
    "bedrock": ("default", "low", "medium", "high", "xhigh", "max"),
}
_CLIENT_OPENERS: dict[str, Callable[[ProviderConnection], AbstractContextManager[object]]] = {
    "openai": openai.open_client,
    "anthropic": anthropic.open_client,
    "amazon-translate": amazon.open_client,
    "bedrock": amazon.open_client,
}
_HEADER_NAME_PATTERN = re.compile(r"[A-Za-z0-9_-]+")
_VARIABLE_NAME_PATTERN = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A publisher prefix, a snapshot date or Ollama's default tag does not identify a different model.
_MODEL_AFFIX_PATTERN = re.compile(r"^.*/|^([a-z-]+\.)+(?=[a-z]+[\d-])|(-\d{4}-?\d\d-?\d\d)?(-v\d:\d|:latest)?$")


def is_same_model(first_model: str, second_model: str) -> bool:
    return _MODEL_AFFIX_PATTERN.sub("", first_model.lower()) == _MODEL_AFFIX_PATTERN.sub("", second_model.lower())


class LiveServiceFactory:
    """Reads no key and imports no SDK until a service is validated or called."""

    def __init__(self, settings: Settings, keys: Mapping[str, str] = os.environ) -> None:
        self.settings, self.keys = settings, keys
        self._connections: dict[bytes, ProviderConnection] = {}

    def has_role(self, role: Role) -> bool:
        return role in self.settings.models

    def get_model_name(self, role: Role) -> str:
        if not (model := self.settings.models.get(role)):
            return ""
        name = model.model or model.provider
        return f"{name}@{model.dimensions}" if role == "embedder" and model.dimensions else name

    def validate_configuration(
        self, glossary: Glossary, languages: Sequence[str], *, keys: bool = True, generating: bool = True
    ) -> None:
        unused_roles = ("translator",) if generating else ("translator", "generator_a", "generator_b")
        roles = [role for role in _PROVIDERS_BY_ROLE if role not in unused_roles]
        models = {
            role: self._get_model_settings(role) for role in roles if role in _REQUIRED_ROLES or self.has_role(role)
        }
        if generating and is_same_model(
            generator_name := self.get_model_name("generator_a"), self.get_model_name("generator_b")
        ):
            raise InputError(
                f"Both generators are {generator_name}: a model agrees with its own mistakes, so name two."
            )
        for model in models.values():
            self.validate_model(model, keys=keys)
        for role in _REQUIRED_ROLES:
            if role in models and models[role].provider not in _CHAT_PROVIDERS:
                self._validate_languages(role, glossary.source, languages, load=keys)
        if keys and (embedder := models.get("embedder")) and embedder.provider == "local":
            local.LocalEmbeddingClient(embedder).load_model()

    def validate_model(self, model: ModelSettings, *, keys: bool = True) -> None:
        """Raise `InputError` if this model has no price, key or installed package."""
        self._get_price(model)
        if model.provider == "local":
            local.require_local_extra()
        elif keys and model.provider in ("amazon-translate", "bedrock"):
            amazon.validate_aws_session(self._get_connection(model))
        elif keys:
            _ = self._get_connection(model).secrets

    def initialize_clients(self) -> None:
        """Import the SDKs and build their clients, in the order that a run uses them. Sends no request."""
        for role in sorted(
            self.settings.models, key=lambda role: (role != "embedder", list(_PROVIDERS_BY_ROLE).index(role))
        ):
            model = self.settings.models[role]
            if open_client := _CLIENT_OPENERS.get(model.provider):
                with open_client(self._get_connection(model)):
                    pass

    def _validate_languages(self, role: Role, source: str, languages: Sequence[str], *, load: bool) -> None:
        translator = self._create_translator(self._get_model_settings(role))
        for language in languages:
            from_language, to_language = (language, source) if role == "back_translator" else (source, language)
            if not translator.supports_language_pair(from_language, to_language):
                raise InputError(
                    f"{translator.model} cannot translate {get_display_name(from_language)} ({from_language}) "
                    f"into {get_display_name(to_language)} "
                    f"({to_language}): choose another model in [models.{role}]."
                )
            if load and isinstance(translator, local.LocalTranslator):
                # Download now, so that a failure occurs before another role incurs any cost.
                translator.load_model(from_language, to_language)

    def create_generator(self, role: Role, glossary: Glossary) -> Generator:
        model = self._get_model_settings(role)
        if model.provider in _CHAT_PROVIDERS:
            return self.create_chat_service(model, GenerationTask(glossary))
        return translation_service.create_generator(
            self._create_translator(model), glossary.source, self._get_price(model)
        )

    def create_back_translator(self, glossary: Glossary) -> BackTranslator:
        model = self._get_model_settings("back_translator")
        if model.provider in _CHAT_PROVIDERS:
            return self.create_chat_service(model, BackTranslationTask(glossary))
        return translation_service.create_back_translator(
            self._create_translator(model), glossary.source, self._get_price(model)
        )

    def create_judge(self, glossary: Glossary) -> Judge | None:
        return (
            self.create_chat_service(self._get_model_settings("judge"), JudgeTask(glossary))
            if self.has_role("judge")
            else None
        )

    def create_embedder(self) -> Embedder | None:
        if not self.has_role("embedder"):
            return None
        model = self._get_model_settings("embedder")
        embeddings: EmbeddingClient
        if model.provider == "local":
            embeddings = local.LocalEmbeddingClient(model)
        else:
            embeddings = (OpenAIEmbeddingClient if model.provider == "openai" else bedrock.BedrockEmbeddingClient)(
                self._get_connection(model)
            )
        return EmbeddingService(embeddings, self.get_model_name("embedder"), self._get_price(model), model.dimensions)

    def create_chat_service[Q, A](self, model: ModelSettings, task: ChatTask[Q, A]) -> ChatService[Q, A]:
        """Create a service for `task` on `model`. It is a `BatchService`, except on Bedrock or with a `base_url`."""
        _validate_model_settings(model, f"The model {model.model or model.provider}", _CHAT_PROVIDERS)
        price = self._get_price(model)
        if model.provider == "bedrock":
            return ChatService(bedrock.BedrockChatClient(self._get_connection(model)), task, price)
        chat = (OpenAIChatClient if model.provider == "openai" else AnthropicChatClient)(self._get_connection(model))
        return ChatService(chat, task, price) if model.base_url else BatchChatService(chat, task, price)

    def _get_model_settings(self, role: Role) -> ModelSettings:
        if not (model := self.settings.models.get(role)):
            raise InputError(
                f"No model is set for {role}: add [models.{role}] to {FILE_NAME} (`termgate init` writes one), "
                "or pass --recording."
            )
        _validate_model_settings(model, f"[models.{role}]", _PROVIDERS_BY_ROLE[role])
        return model

    def _get_price(self, model: ModelSettings) -> ModelPrice:
        if (price := get_price(model, self.settings.prices)) is None:
            raise InputError(
                f"No price is known for {model.model}, so no budget could hold: check the name, or add "
                f'[prices."{model.model}"] with `input` and `output` in US dollars per million tokens.'
            )
        return price

    def _get_connection(self, model: ModelSettings) -> ProviderConnection:
        """Return the cached connection for `model`, so that its HTTP connections are reused."""
        return self._connections.setdefault(msgspec.json.encode(model), ProviderConnection(model, self.keys))

    def _create_translator(self, model: ModelSettings) -> translation_service.MachineTranslator:
        if model.provider == "local":
            return local.LocalTranslator(model)
        return (DeepLTranslator if model.provider == "deepl" else amazon.AmazonTranslator)(self._get_connection(model))


def _validate_model_settings(model: ModelSettings, error_prefix: str, supported_providers: Sequence[str]) -> None:
    if model.provider not in supported_providers:
        raise InputError(
            f"{error_prefix}: the provider {model.provider} cannot do this job; use {' or '.join(supported_providers)}."
        )
    if model.provider in _SINGLE_MODEL_PROVIDERS and model.model not in ("", model.provider):
        raise InputError(f"{error_prefix}: {model.provider} has no models to choose from; remove `model`.")
    if model.provider not in _SINGLE_MODEL_PROVIDERS and not model.model.strip():
        raise InputError(f"{error_prefix} needs a `model`: there is no default.")
    if model.provider == "bedrock" and bedrock.is_embedding_model(model.model) != (
        supported_providers is _PROVIDERS_BY_ROLE["embedder"]
    ):
        raise InputError(
            f"{error_prefix}: on Bedrock, cohere.embed and amazon.titan-embed-text models embed, and others chat."
        )
    if model.effort and model.effort not in (efforts := _EFFORTS.get(model.provider, ("unset",))):
        raise InputError(f"{error_prefix}: `effort` must be {' or '.join(efforts)}.")
    validate_connection_settings(model, error_prefix)


def validate_connection_settings(model: ModelSettings, error_prefix: str) -> None:
    if model.base_url and not _is_http_url(model.base_url):
        raise InputError(f"{error_prefix}: `base_url` must be a whole address, such as http://localhost:11434/v1.")
    # An invalid value may be the key itself, so the messages never include it.
    if model.key_env and not _VARIABLE_NAME_PATTERN.fullmatch(model.key_env):
        raise InputError(f"{error_prefix}: `key_env` must be the name of an environment variable, not the key.")
    if not all(map(_VARIABLE_NAME_PATTERN.fullmatch, model.header_env.values())):
        raise InputError(f"{error_prefix}: `header_env` takes the names of environment variables, not their values.")
    for name, value in (model.headers | model.header_env).items():
        if model.provider in ("amazon-translate", "bedrock", "local"):
            raise InputError(f"{error_prefix}: {model.provider} takes no headers.")
        if not (
            _HEADER_NAME_PATTERN.fullmatch(name) and value.isascii() and value.isprintable() and value == value.strip()
        ):
            raise InputError(
                f"{error_prefix}: a header must be one line of ASCII, with only letters, digits and - in its name."
            )
    if secret := next(filter(SECRET_NAME_PATTERN.search, model.headers), None):
        raise InputError(f"{error_prefix}: {secret} is a secret, so name the variable that holds it in `header_env`.")


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False
