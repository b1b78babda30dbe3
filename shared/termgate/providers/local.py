"""Hugging Face models that run in this process: the `local` extra."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from termgate.errors import InputError
from termgate.languages.language_tags import get_base_language, get_script
from termgate.providers.chat import compute_digest
from termgate.providers.embedding import EmbeddingResult
from termgate.providers.error_mapping import sanitize_message
from termgate.settings import ModelSettings

# Serialize inference: torch already uses every core, and tokenizers are not thread-safe.
_LOCK = threading.RLock()
# T5's vocabulary, which Flan-T5 shares, cannot encode other languages.
_T5_LANGUAGES = {"de": "German", "fr": "French", "ro": "Romanian"}
_T5_PROMPTS = {("en", tag): f"translate English to {name}: {{}}" for tag, name in _T5_LANGUAGES.items()}
# Given T5's prompt and a bare term, Flan-T5 mostly copies the term.
_FLAN_PROMPTS = {("en", tag): f"{{}}\n\nTranslate this to {name}?" for tag, name in _T5_LANGUAGES.items()}
_FLAN_PROMPTS |= {(tag, "en"): "Translate to English: {}" for tag in _T5_LANGUAGES}
# NLLB names the individual language where BCP-47 has a macrolanguage.
_NLLB_NAMES = {"ar": "arb", "az": "azj", "fa": "pes", "fil": "tgl", "lv": "lvs", "mn": "khk", "ms": "zsm"}
_NLLB_NAMES |= {"ne": "npi", "no": "nob", "sq": "als", "sw": "swh", "uz": "uzn"}


def require_local_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "sentence_transformers", "sentencepiece"))):
        raise InputError('Local models need the `local` extra: run pip install ".[local]" in a clone of termgate.')


def _load_pretrained[T](name: str, loader: Callable[[str], T]) -> T:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader(name)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the local model {name!r}: {sanitize_message(str(error))}.") from error


@cache
def _load_config_and_tokenizer(name: str) -> tuple[Any, Any]:
    """Load the configuration and tokenizer, which identify the languages without downloading the weights."""
    from transformers import AutoConfig, AutoTokenizer

    return _load_pretrained(name, AutoConfig.from_pretrained), _load_pretrained(name, AutoTokenizer.from_pretrained)


@cache
def _load_translation_model(name: str) -> Any:
    from transformers import AutoModelForSeq2SeqLM

    return _load_pretrained(name, AutoModelForSeq2SeqLM.from_pretrained).eval()


@cache
def _load_sentence_encoder(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return _load_pretrained(name, SentenceTransformer)


@dataclass(frozen=True)
class DirectionConfig:
    """The prompt template and language tokens that select a model's translation direction."""

    template: str = "{}"
    source_code: str = ""
    first_token: int | None = None


def resolve_direction(config: Any, tokenizer: Any, source: str, target: str) -> DirectionConfig | None:
    """Return the configuration for `source` to `target`, or None if the model does not support that pair."""
    source_base, target_base = get_base_language(source), get_base_language(target)
    match config.model_type:
        case "t5":
            # Flan-T5's layers are gated.
            prompts = _FLAN_PROMPTS if config.is_gated_act else _T5_PROMPTS
            return DirectionConfig(prompts[source_base, target_base]) if (source_base, target_base) in prompts else None
        case "marian":
            is_supported = tokenizer.source_lang in (
                source_base,
                _to_alpha3(source_base),
            ) and tokenizer.target_lang in (target_base, _to_alpha3(target_base))
            return DirectionConfig() if is_supported and not tokenizer.supported_language_codes else None
        case "m2m_100" if hasattr(tokenizer, "get_lang_id"):
            is_supported = {source_base, target_base} <= tokenizer.lang_code_to_id.keys()
            return (
                DirectionConfig(source_code=source_base, first_token=tokenizer.get_lang_id(target_base))
                if is_supported
                else None
            )
        case "m2m_100":
            codes = [_to_nllb_code(source), _to_nllb_code(target)]
            ids = tokenizer.convert_tokens_to_ids(codes)
            return None if tokenizer.unk_token_id in ids else DirectionConfig(source_code=codes[0], first_token=ids[1])
    raise InputError(f"{config.name_or_path} is not a T5, Flan-T5, Marian, M2M-100 or NLLB translation model.")


def _to_alpha3(language: str) -> str:
    import langcodes

    return langcodes.Language.get(language).to_alpha3()


def _to_nllb_code(tag: str) -> str:
    script_code = {"Kore": "Hang"}.get(get_script(tag), get_script(tag))
    return f"{_NLLB_NAMES.get(get_base_language(tag)) or _to_alpha3(get_base_language(tag))}_{script_code}"


class LocalTranslator:
    """The model name may contain `{source}` and `{target}`, for families with one model per direction."""

    max_texts = 32
    max_bytes = 4_000
    version = ":" + compute_digest(*_T5_PROMPTS.values(), *_FLAN_PROMPTS.values())

    def __init__(self, settings: ModelSettings) -> None:
        self.model = settings.model

    def _format_model_name(self, source: str, target: str) -> str:
        return self.model.replace("{source}", get_base_language(source)).replace("{target}", get_base_language(target))

    def supports_language_pair(self, source: str, target: str) -> bool:
        with _LOCK:
            return (
                resolve_direction(*_load_config_and_tokenizer(self._format_model_name(source, target)), source, target)
                is not None
            )

    def load_model(self, source: str, target: str) -> Any:
        with _LOCK:
            return _load_translation_model(self._format_model_name(source, target))

    def count_billable_characters(self, texts: Sequence[str], source: str, target: str) -> int:
        return sum(map(len, texts))

    def translate_texts(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        name = self._format_model_name(source, target)
        with _LOCK:
            config, tokenizer = _load_config_and_tokenizer(name)
            if (direction := resolve_direction(config, tokenizer, source, target)) is None:
                raise InputError(f"{name} cannot translate {source} into {target}.")
            if direction.source_code:
                tokenizer.src_lang = direction.source_code
            inputs = tokenizer([direction.template.format(text) for text in texts], return_tensors="pt", padding=True)
            outputs = self.load_model(source, target).generate(
                **inputs,
                max_new_tokens=2 * inputs["input_ids"].shape[1] + 8,
                do_sample=False,
                forced_bos_token_id=direction.first_token,
                forced_eos_token_id=None,
            )
            # Discard output that has no end-of-sequence token or contains an unknown token: it is corrupt.
            return [
                tokenizer.decode(tokens, skip_special_tokens=True)
                if tokenizer.eos_token_id in tokens[1:] and tokenizer.unk_token_id not in tokens
                else ""
                for tokens in outputs.tolist()
            ]


class LocalEmbeddingClient:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings, self.max_texts = settings, settings.batch_size or 512

    def load_model(self) -> Any:
        with _LOCK:
            return _load_sentence_encoder(self.settings.model)

    def embed_texts(self, texts: Sequence[str]) -> EmbeddingResult:
        with _LOCK:
            matrix = self.load_model().encode(list(texts), batch_size=64, show_progress_bar=False)
        return EmbeddingResult(dict(enumerate(matrix[:, : self.settings.dimensions or None])))
