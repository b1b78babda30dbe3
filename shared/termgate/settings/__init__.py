"""Schema and loader of `termgate.toml`. API keys are read from the environment, never from this file."""

import re
import tomllib
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from termgate.errors import InputError
from termgate.model import DistanceThresholds, Role
from termgate.settings.check import CheckSettings
from termgate.settings.common import Amount as Amount
from termgate.settings.common import JsonMode as JsonMode
from termgate.settings.common import ModelSettings as ModelSettings
from termgate.settings.common import SettingsSection as SettingsSection
from termgate.settings.discover import DiscoverSettings
from termgate.settings.stack import StackSettings

FILE_NAME = "termgate.toml"
DEFAULT_BUDGET = 5.0

Distance = Annotated[float, Meta(ge=0, le=2)]
EngineName = Literal["deepl", "amazon"]
Policy = Literal["strict", "published"]


class GlossarySettings(SettingsSection):
    name: str | None = None
    file: Annotated[str, Meta(pattern=r"\.ya?ml$")] | None = None
    """The tracked glossary file. `load_settings` prepends the directory of the settings file."""
    sources: list[str] = []
    """Files whose last imported version is their merge base. Resolved like `file`."""
    source: str | None = None
    languages: list[str] = []
    domain: Annotated[str, Meta(max_length=5000)] | None = None
    style: dict[str, Annotated[str, Meta(max_length=2000)]] | None = None


class RunSettings(SettingsSection):
    policy: Policy = "strict"
    budget: Amount = DEFAULT_BUDGET
    batch_size: Annotated[int, Meta(ge=1, le=100)] = 100
    """Concepts per batch, each with all its open languages."""
    concurrency: Annotated[int, Meta(ge=1, le=256)] | None = None
    """Maximum concurrent batches. `pipeline.concurrency` has the defaults."""


class PublishSettings(SettingsSection):
    nightly: bool = False
    """Whether a stack publishes each glossary after its nightly run."""
    languages: list[str] = []
    approved_only: bool = False
    name: Annotated[str, Meta(max_length=100)] = ""
    base_url: str = ""
    key_env: str = ""
    region: str = ""

    def to_model_settings(self, engine: EngineName) -> ModelSettings:
        provider: Literal["deepl", "amazon-translate"] = "deepl" if engine == "deepl" else "amazon-translate"
        return ModelSettings(provider=provider, base_url=self.base_url, key_env=self.key_env, region=self.region)


class ModelPrice(SettingsSection):
    """US dollars per million tokens, or per million characters."""

    input: Amount = 0
    output: Amount = 0
    characters: Amount = 0


class ThresholdSettings(SettingsSection):
    agree: Distance | None = None
    back: Distance | None = None
    reject: Distance | None = None


class EmbedderCalibration(ThresholdSettings):
    """One embedder's thresholds. Values in `languages` override the defaults."""

    languages: dict[str, ThresholdSettings] = {}


class CompareSettings(SettingsSection):
    judge_a: ModelSettings
    judge_b: ModelSettings


PUBLISHED_THRESHOLDS = DistanceThresholds(agree=0.20, back=0.20, reject=0.50)
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Settings(SettingsSection):
    glossary: GlossarySettings = msgspec.field(default_factory=GlossarySettings)
    run: RunSettings = msgspec.field(default_factory=RunSettings)
    models: dict[Role, ModelSettings] = {}
    prices: dict[str, ModelPrice] = {}
    thresholds: dict[str, EmbedderCalibration] = {}
    publish: dict[EngineName, PublishSettings] = {}
    stack: StackSettings = msgspec.field(default_factory=StackSettings)
    discover: DiscoverSettings = msgspec.field(default_factory=DiscoverSettings)
    check: CheckSettings = msgspec.field(default_factory=CheckSettings)
    compare: CompareSettings | None = None

    @property
    def nightly_publish_settings(self) -> dict[EngineName, PublishSettings]:
        return {
            engine: publish_settings for engine, publish_settings in self.publish.items() if publish_settings.nightly
        }

    def omit_translator(self) -> Settings:
        """Return the settings for a stack, which never calls the translator and must not read its key."""
        return msgspec.structs.replace(self, models={r: model for r, model in self.models.items() if r != "translator"})

    def get_thresholds(self, embedder: str, language: str) -> DistanceThresholds | None:
        """Return the thresholds of `embedder` for `language`, or None if that pair is not calibrated."""
        values = msgspec.structs.asdict(PUBLISHED_THRESHOLDS) if embedder == MINILM else {}
        if calibration := self.thresholds.get(embedder):
            for layer in (calibration, calibration.languages.get(language, ThresholdSettings())):
                values |= {n: v for n in ThresholdSettings.__struct_fields__ if (v := getattr(layer, n)) is not None}
        return DistanceThresholds(**values) if len(values) == len(ThresholdSettings.__struct_fields__) else None


def parse_settings_table[T](table: object, settings_type: type[T], location: str = FILE_NAME) -> T:
    try:
        return msgspec.convert(table, settings_type)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{location}: {_insert_keys_in_error(str(error), table, settings_type).replace('$.', '')}."
        ) from error


def _insert_keys_in_error[T](message: str, table: Any, settings_type: type[T]) -> str:
    """Replace each `[...]` in msgspec's `message` with the key in `table` that reproduces the error in isolation."""
    prefix, separator, path = message.rpartition("`$")
    node = table = deepcopy(table)
    for segment in re.findall(r"\[\.\.\.]|\w+", path) if "[...]" in path else ():
        if segment != "[...]":
            node = node[int(segment) if isinstance(node, list) else segment]
            continue
        for key, value in list(node.items()):
            node.clear()
            node[key] = value
            if _get_validation_error(table, settings_type) == message:
                break
        node, path = value, path.replace(segment, f".{key}" if re.fullmatch(r"[\w-]+", key) else f'."{key}"', 1)
    return prefix + separator + path


def _get_validation_error[T](table: object, settings_type: type[T]) -> str:
    try:
        msgspec.convert(table, settings_type)
    except msgspec.ValidationError as error:
        return str(error)
    return ""


def load_settings(path: str | Path | None = None) -> Settings:
    """Load settings from `path`. If `path` is None, use ./termgate.toml, or the defaults if that does not exist."""
    if path is None and not Path(FILE_NAME).exists():
        return Settings()
    file = Path(path or FILE_NAME)
    try:
        settings = parse_settings_table(tomllib.loads(file.read_text(encoding="utf-8-sig")), Settings, str(file))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read {file}: {error}.") from error
    if settings.glossary.file:
        settings.glossary.file = str(file.parent / settings.glossary.file)
    settings.glossary.sources = [str(file.parent / source) for source in settings.glossary.sources]
    return settings


def find_parent_settings() -> Path | None:
    """Return the nearest settings file in a parent directory, if the current one has none. Files outside the Git
    working tree are untrusted and ignored.
    """
    directories = [Path.cwd(), *Path.cwd().parents]
    depth = next((depth for depth, directory in enumerate(directories) if (directory / ".git").exists()), 0)
    settings_depth = next((level for level in range(depth + 1) if (directories[level] / FILE_NAME).exists()), 0)
    return Path(*[".."] * settings_depth, FILE_NAME) if settings_depth else None
