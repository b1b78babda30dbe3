"""Requests to the translator model: cached on arrival, and within a budget."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from termgate.errors import InputError
from termgate.languages.language_tags import canonicalize_tag
from termgate.model import Glossary, RunOutcome
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.cached_requests import get_or_request_responses
from termgate.providers.dispatch.job_setup import validate_budget
from termgate.providers.dispatch.request_dispatcher import MAX_CONCURRENT_REQUESTS, RequestDispatcher
from termgate.providers.dispatch.response_cache import ResponseCache, ResponseCacheKey, build_cache_key
from termgate.providers.prompts.translate import SegmentQuery, SegmentResponse, SegmentTask
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import FILE_NAME
from termgate.storage.sqlite import SqliteStore
from termgate.storage.table import RecordTable
from termgate.termbase import Termbase
from termgate.workspace import Workspace

ROLE = "translator"
CACHE_DIRECTORY_NAME = ".termgate_cache"


class TranslatorSession:
    """Responses are cached outside the glossary's store, so that users' texts reach no backup or shared stack."""

    def __init__(
        self,
        workspace: Workspace,
        glossary: Glossary,
        instructions: str,
        *,
        budget: float | None = None,
        use_cache: bool = True,
        dry_run: bool = False,
    ) -> None:
        """Validate the model and its key. With `dry_run`, no key is needed and no file is created."""
        settings = workspace.settings
        if not (model := settings.models.get("translator")):
            raise InputError(f"No model is set for translation: add [models.{ROLE}] to {FILE_NAME}.")
        self.budget = validate_budget(budget, settings)
        factory = LiveServiceFactory(settings)
        # A self-hosted server processes requests sequentially.
        task = SegmentTask(
            _apply_settings(glossary, workspace), instructions, 1 if model.base_url else MAX_CONCURRENT_REQUESTS
        )
        self._service = factory.create_chat_service(model, task)
        factory.validate_model(model, keys=not dry_run)
        cache_path = workspace.path.parent / CACHE_DIRECTORY_NAME / "responses.db"
        is_persistent = use_cache and (cache_path.exists() or not dry_run)
        self._stores = ExitStack()
        cache_store, ledger_store = (
            self._stores.enter_context(closing(SqliteStore(path)))
            for path in (_prepare_cache_directory(cache_path) if is_persistent else ":memory:", ":memory:")
        )
        self._cache = Termbase(cache_store, Glossary(ROLE, glossary.source))
        ledger = RunBudget(RecordTable(ledger_store, "ledgers", BudgetLedger), ROLE).open_ledger(self.budget)
        self._dispatcher = RequestDispatcher(ledger)
        self.cancelled = self._dispatcher.limits.cancelled

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stores.close()

    @property
    def cost(self) -> float:
        return self._dispatcher.budget.read_ledger().total_cost

    def get_outcome(self) -> tuple[RunOutcome, str]:
        """Return why requests were not sent, if any were not, and a message."""
        if self.cancelled.is_set():
            return "interrupted", "Interrupted."
        ledger = self._dispatcher.budget.read_ledger()
        return ledger.trouble or "complete", ledger.message

    def estimate_cost(self, queries: Sequence[SegmentQuery]) -> float:
        """Return the expected cost of the `queries` that have no cached response."""
        queries_by_key = {self._build_key(query, 0): query for query in queries}
        cached_responses = ResponseCache(self._cache).read_responses(list(queries_by_key))
        uncached = [query for index, query in enumerate(queries_by_key.values()) if index not in cached_responses]
        requests = self._service.partition_questions(uncached)
        return sum(self._service.estimate_cost([uncached[index] for index in request]) for request in requests)

    def fetch_responses(
        self, queries: Sequence[SegmentQuery], attempt: int, on_responses: Callable[[int], None]
    ) -> list[SegmentResponse | None]:
        """Return a response or None for each of `queries`. Equal queries are sent once.

        `on_responses` receives the number of queries answered so far.
        """
        keys = [self._build_key(query, attempt) for query in queries]
        keyed_queries = list(dict(zip(keys, queries, strict=True)).items())
        duplicate_count = len(keys) - len(keyed_queries)
        results = get_or_request_responses(
            self._cache, self._dispatcher, ROLE, self._service, keyed_queries, SegmentResponse,
            on_progress=lambda count: on_responses(count + duplicate_count),
        )  # fmt: skip
        responses = {keyed_queries[index][0]: result.answer for index, result in results.items()}
        return [responses.get(key) for key in keys]

    def _build_key(self, query: SegmentQuery, attempt: int) -> ResponseCacheKey:
        key = build_cache_key("", "", attempt, ROLE, self._service, query)
        return ResponseCacheKey(key.fingerprint, key.entry_key, key.fingerprint)


def _apply_settings(glossary: Glossary, workspace: Workspace) -> Glossary:
    """Return `glossary` with the domain and style in the settings, which are stored only by the next `fill`."""
    settings = workspace.settings.glossary
    if settings.name not in (None, glossary.name):
        return glossary
    style = {canonicalize_tag(tag): notes for tag, notes in (settings.style or {}).items()}
    return replace(glossary, domain=settings.domain or glossary.domain, style=glossary.style | style)


def _prepare_cache_directory(cache_path: Path) -> Path:
    """Create the directory of `cache_path`, readable only by its owner and ignored by Git."""
    try:
        cache_path.parent.mkdir(mode=0o700, exist_ok=True)
        (cache_path.parent / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(f"Cannot write {cache_path.parent}: {error.strerror}. Pass --no-cache.") from error
    return cache_path
