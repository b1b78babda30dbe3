"""Definitions for the terms that `learn` proposes, drafted by the model in `[discover.model]`."""

import os
from collections.abc import Sequence
from functools import partial

from termgate.errors import InputError
from termgate.extraction.definition_drafting import (
    DefinitionPrompt,
    apply_definitions,
    build_definition_query,
    request_definitions,
)
from termgate.learning.learning_report import DefinitionSummary
from termgate.learning.source_occurrences import SourceCorpus, format_for_display
from termgate.providers.dispatch.job_setup import create_dispatcher, validate_budget
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import Settings
from termgate.termbase import Termbase
from termgate.termbase.term_candidates import TermCandidate, get_candidate_examples_key, get_inbox_table


class ProposalDefiner:
    """The constructor validates the model and `budget`, so that an error precedes any write."""

    def __init__(self, termbase: Termbase, settings: Settings, budget: float | None) -> None:
        assert settings.discover.model
        self._budget, providers = validate_budget(budget, settings), LiveServiceFactory(settings, os.environ)
        self._service = providers.create_chat_service(settings.discover.model, DefinitionPrompt(termbase.glossary))
        providers.validate_model(settings.discover.model, keys=False)
        self._validate_key = partial(providers.validate_model, settings.discover.model, keys=True)

    def define_candidates(
        self, termbase: Termbase, items: Sequence[TermCandidate], sources: SourceCorpus
    ) -> DefinitionSummary:
        try:
            self._validate_key()
        except InputError as error:  # `learn` itself needs no key.
            return DefinitionSummary(self._service.model, 0, 0, str(error))
        strings_by_key: dict[str, list[str]] = {}
        for string, uses in zip(sources.strings, sources.uses, strict=True):
            for use in uses:
                strings_by_key.setdefault(use.term, []).append(string)
        queries = {
            item.id: build_definition_query(item.term, list(map(format_for_display, strings)))
            for item in items
            if (strings := strings_by_key.get(get_candidate_examples_key(item.id)))
        }
        dispatcher = create_dispatcher(termbase, "learn", self._budget)
        definitions, _ = request_definitions(termbase, queries, self._service, dispatcher)

        def define_candidate(key: str, item: TermCandidate | None) -> TermCandidate | None:
            if item is None or item.definition or item.state != "waiting":
                return None
            return apply_definitions(item, definitions[key])

        defined_count = len(get_inbox_table(termbase).update_many(definitions, define_candidate))
        ledger = dispatcher.budget.read_ledger()
        return DefinitionSummary(
            self._service.model, defined_count, ledger.total_cost, ledger.message if ledger.trouble else ""
        )
