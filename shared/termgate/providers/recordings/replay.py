"""Replays recorded responses without API keys, network access or cost. The layout is in docs/recordings.md."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from termgate.errors import InputError
from termgate.languages import language_tags
from termgate.languages.normalization import clean_text, is_same_term, make_index_key
from termgate.model import GeneratorResponse, Glossary, JudgeVerdict, Role
from termgate.providers.base import (
    BackTranslationQuery,
    BackTranslator,
    Embedder,
    GenerationQuery,
    Generator,
    Judge,
    JudgeQuery,
    PromptConcept,
    ProviderResponse,
    Vector,
)
from termgate.providers.recordings import file_layout as file_layout
from termgate.providers.recordings.file_layout import Row

RECORDED_MODEL_PREFIX = "recorded:"
_MARKER_ANSWERS = {
    file_layout.NOISE: GeneratorResponse(noise=True),
    file_layout.UNCLEAR: GeneratorResponse(unclear=True),
}
_FILES_BY_ROLE: dict[Role, str] = {
    "generator_a": file_layout.GENERATIONS.name,
    "generator_b": file_layout.GENERATIONS.name,
    "back_translator": file_layout.BACK_TRANSLATIONS.name,
    "judge": file_layout.VERDICTS.name,
    "embedder": file_layout.EMBEDDINGS_FILE,
}


@dataclass(frozen=True)
class _ReplayService[Q, A]:
    model: str
    prompt_version: str
    find_answer: Callable[[Q], A | None]

    def partition_questions(self, questions: Sequence[Q]) -> list[list[int]]:
        return [list(range(len(questions)))] if questions else []

    def estimate_cost(self, questions: Sequence[Q]) -> float:
        return 0

    def estimate_max_cost(self, questions: Sequence[Q]) -> float:
        return 0

    def send_request(self, questions: Sequence[Q]) -> ProviderResponse[A]:
        answers = {
            index: answer
            for index, question in enumerate(questions)
            if (answer := self.find_answer(question)) is not None
        }
        return ProviderResponse(answers, self.model, unavailable=set(range(len(questions))) - answers.keys())


class _SpellingIndex:
    """Looks up the recorded spellings of a text. An exact match takes precedence, to distinguish MW from mW."""

    def __init__(self, texts: Sequence[str], language: str) -> None:
        self.texts, self.language = dict.fromkeys(texts), language

    @cached_property
    def _texts_by_key(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for text in self.texts:
            index.setdefault(make_index_key(text, self.language), []).append(text)
        return index

    def __call__(self, text: str) -> list[str]:
        text = clean_text(text)
        if text in self.texts:
            return [text]
        candidates = self._texts_by_key.get(make_index_key(text, self.language), [])
        return [other for other in candidates if is_same_term(text, other, self.language)]


class ReplayServiceFactory:
    """The `ServiceFactory` of a recorded run. Every attempt replays the same row."""

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(directory)
        if not self.directory.is_dir():
            raise InputError(
                f"There is no directory {self.directory}: a recording is a directory that holds generations.tsv."
            )
        self._roles = {role for role, name in _FILES_BY_ROLE.items() if (self.directory / name).is_file()}
        for role in ("generator_a", "back_translator"):
            if role not in self._roles:
                raise InputError(f"{self.directory} is not a recording: it has no {_FILES_BY_ROLE[role]}.")
        self.manifest = file_layout.read_manifest(self.directory)
        self._generations = file_layout.GENERATIONS.read_rows(self.directory)
        self._back_translations = file_layout.BACK_TRANSLATIONS.read_rows(self.directory)
        self._verdicts = file_layout.VERDICTS.read_rows(self.directory) if self.has_role("judge") else {}
        self.vectors = file_layout.read_vectors(self.directory) if self.has_role("embedder") else {}
        self._digests = {role: _hash_file(self.directory / _FILES_BY_ROLE[role]) for role in self._roles}

        forms: dict[str, list[str]] = {language: [] for _, language, _ in self._generations}
        for language, form in [*self._back_translations, *(key[1:3] for key in self._verdicts)]:
            forms.setdefault(language, []).append(form)
        self._forms = {language: _SpellingIndex(texts, language) for language, texts in forms.items()}
        self._tags: dict[str, str] = {}
        self._terms: dict[str, _SpellingIndex] = {}

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(language for _, language, _ in self._generations))

    def has_role(self, role: Role) -> bool:
        return role in self._roles

    def get_model_name(self, role: Role) -> str:
        if not self.has_role(role):
            return ""
        model_name = self.manifest.models.get(role)
        if role == "embedder":
            # Thresholds are looked up by this name, so only the manifest can assign a real model's name.
            return model_name or RECORDED_MODEL_PREFIX + self._digests[role]
        return RECORDED_MODEL_PREFIX + (model_name or role)

    def validate_configuration(
        self, glossary: Glossary, languages: Sequence[str], *, keys: bool = True, generating: bool = True
    ) -> None:
        if self.manifest.source and not _is_same_language(self.manifest.source, glossary.source):
            raise InputError(f"{self.directory} was recorded from {self.manifest.source}, not from {glossary.source}.")

    def create_generator(self, role: Role, glossary: Glossary) -> Generator:
        return self._create_service(
            role, partial(self._find_answer, self._get_term_index(glossary), int(role == "generator_b"))
        )

    def create_back_translator(self, glossary: Glossary) -> BackTranslator:
        return self._create_service("back_translator", self._find_back_translation)

    def create_judge(self, glossary: Glossary) -> Judge | None:
        return (
            self._create_service("judge", partial(self._find_verdict, self._get_term_index(glossary)))
            if self.has_role("judge")
            else None
        )

    def create_embedder(self) -> Embedder | None:
        return self._create_service("embedder", self._find_vector) if self.has_role("embedder") else None

    def _create_service[Q, A](self, role: Role, find_answer: Callable[[Q], A | None]) -> _ReplayService[Q, A]:
        # Cached responses are keyed by the prompt version, so editing a recording invalidates them.
        return _ReplayService(
            self.get_model_name(role), f"{RECORDED_MODEL_PREFIX}{role}:{self._digests[role]}", find_answer
        )

    def _get_term_index(self, glossary: Glossary) -> _SpellingIndex:
        if glossary.source not in self._terms:
            terms = [key[0] for key in (*self._generations, *self._verdicts)]
            self._terms[glossary.source] = _SpellingIndex(terms, glossary.source)
        return self._terms[glossary.source]

    def _resolve_language_tag(self, language: str) -> str:
        if language not in self._tags:
            self._tags[language] = language_tags.find_matching_tag(language, list(self._forms)) or ""
        return self._tags[language]

    def _find_answer(self, terms: _SpellingIndex, column: int, question: GenerationQuery) -> GeneratorResponse | None:
        language = self._resolve_language_tag(question.language)
        keys = [(term, language) for term in terms(question.subject.term)]
        if (row := _find_row(question.subject, keys, self._generations)) is None:
            return None
        return _MARKER_ANSWERS.get(row[column].lower()) or GeneratorResponse(row[column])

    def _find_back_translation(self, question: BackTranslationQuery) -> str | None:
        if not (language := self._resolve_language_tag(question.language)):
            return None
        rows = (self._back_translations.get((language, form)) for form in self._forms[language](question.form))
        return next((row[0] for row in rows if row), None)

    def _find_verdict(self, terms: _SpellingIndex, question: JudgeQuery) -> JudgeVerdict | None:
        if not (language := self._resolve_language_tag(question.language)):
            return None
        # A verdict applies to one spelling, not to variants that differ in spaces or hyphens.
        forms = [
            form for form in self._forms[language](question.form) if form.lower() == clean_text(question.form).lower()
        ]
        keys = [(term, language, form) for term in terms(question.subject.term) for form in forms]
        row = _find_row(question.subject, keys, self._verdicts)
        return JudgeVerdict(row[0] == "yes", row[1], int(row[2] or 0), row[0] == "unclear") if row and row[0] else None

    def _find_vector(self, text: str) -> Vector | None:
        text = clean_text(text)
        return self.vectors.get(text) or self.vectors.get(clean_text(text.lower()))


def _find_row(subject: PromptConcept, keys: Sequence[Row], rows: dict[Row, Row]) -> Row | None:
    """Return the row for the concept `subject`, falling back to a row with an empty `concept` column."""
    for concept in (subject.id, clean_text(subject.definition), ""):
        for key in keys:
            if (row := rows.get((*key, concept))) is not None:
                return row
    return None


def _is_same_language(recorded_tag: str, source_tag: str) -> bool:
    return language_tags.get_base_language(
        language_tags.canonicalize_tag(recorded_tag)
    ) == language_tags.get_base_language(source_tag)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]
