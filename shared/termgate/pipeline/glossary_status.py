"""A glossary's coverage and cumulative cost."""

import msgspec

from termgate.pipeline.glossary_analysis import GlossaryAnalysis, UncheckedCounts
from termgate.pipeline.run_records import RunRecord, RunReport
from termgate.providers.dispatch.budget import BudgetLedger
from termgate.termbase import Termbase
from termgate.termbase.coverage import LanguageCoverage, build_coverage_view, compute_coverage


class GlossaryStatus(msgspec.Struct):
    glossary: str
    source: str
    concepts: int
    languages: dict[str, LanguageCoverage]
    cost: float
    """The total of all runs, in US dollars."""
    cost_by_language: dict[str, float]
    """Excludes costs shared by all languages, such as embeddings."""
    last_run: RunReport | None
    """The report of the latest finished run."""
    unchecked: dict[str, UncheckedCounts]
    """By language."""


def get_glossary_status(termbase: Termbase) -> GlossaryStatus:
    glossary, view = termbase.glossary, build_coverage_view(termbase)
    costs = dict.fromkeys(["", *glossary.languages], 0.0)
    runs = dict(termbase.get_table("runs", RunRecord).iter_records())
    # Other ledgers, such as that of term extraction, are included in a run's ledger or are unrelated to slots.
    for ledger in termbase.get_table("ledgers", BudgetLedger).get_many(runs).values():
        for by_language in ledger.spent.values():
            for language, cost in by_language.items():
                costs[language] = costs.get(language, 0) + cost
    finished_runs = [run for run in runs.values() if run.last and run.last.action == "finish"]
    last_report = max(finished_runs, key=lambda run: run.started).report if finished_runs else None
    languages, total = compute_coverage(view), sum(costs.values())
    del costs[""]
    survey = GlossaryAnalysis(termbase)
    unchecked = {language: survey.count_unchecked(language) for language in glossary.languages}
    return GlossaryStatus(
        glossary.name, glossary.source, len(view.load_rows()), languages, total, costs, last_report, unchecked
    )
