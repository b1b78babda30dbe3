"""Discovery as a step of a run. It uses the run's budget, and its failures never stop the run."""

import logging
from collections.abc import Mapping

from termgate.errors import TermgateError
from termgate.extraction.discovery_report import DiscoveryReport
from termgate.extraction.settings import DISCOVERY_ROLE, get_glossary_sites
from termgate.providers.dispatch.budget import RunBudget
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, RequestDispatcher
from termgate.settings import Settings
from termgate.settings.discover import DiscoverSettings, SiteSettings
from termgate.termbase import Termbase


def run_scheduled_discovery(
    termbase: Termbase, settings: Settings, keys: Mapping[str, str], dispatcher: RequestDispatcher
) -> DiscoveryReport:
    """Run discovery. Call it after the run's budget is opened and before the first batch, and again while the report is
    `unfinished`.
    """
    try:
        options = settings.discover
        if not (sites := get_glossary_sites(termbase, settings)):
            return DiscoveryReport()
        return _run_with_budget_share(termbase, settings, options, sites, keys, dispatcher)
    except TermgateError as error:
        return DiscoveryReport(problems=[str(error)])
    except Exception as error:  # Pages are untrusted input, and a parser failure must not stop the fill.
        logging.getLogger(__name__).exception("Discovery failed")
        return DiscoveryReport(problems=[f"Discovery failed: {type(error).__name__}."])


def _run_with_budget_share(
    termbase: Termbase,
    settings: Settings,
    options: DiscoverSettings,
    sites: list[SiteSettings],
    keys: Mapping[str, str],
    dispatcher: RequestDispatcher,
) -> DiscoveryReport:
    from termgate.extraction.term_discovery import TermDiscoveryJob

    # Use separate throttles: they count outages, and enough outages halt a run.
    limits = ExecutionLimits(dispatcher.limits.cancelled, dispatcher.limits.deadline, dispatcher.limits.time_scale)
    job = TermDiscoveryJob(termbase, settings, options, keys, limits=limits)
    run_budget = dispatcher.budget
    run_budget.abandon_reservations(f"{DISCOVERY_ROLE}#")
    ledger = run_budget.read_ledger()
    used_amount = sum(ledger.spent.get(DISCOVERY_ROLE, {}).values()) + ledger.unconfirmed
    share = max(
        0.0, min(options.budget_share * ledger.limit - used_amount, ledger.remaining_budget - sum(ledger.held.values()))
    )
    # Reserve in the run's ledger first, so that the limit is enforced even if this process is killed.
    token, granted, _ = run_budget.reserve_costs(DISCOVERY_ROLE, [share])
    discovery_budget = RunBudget(run_budget.ledgers, f"{run_budget.name}-{token}").open_ledger(share * granted)
    try:
        return job.process_sources(sites, RequestDispatcher(discovery_budget, limits), actor="discover")
    finally:
        discovery_ledger = discovery_budget.read_ledger()
        run_budget.commit_reservation(
            token,
            DISCOVERY_ROLE,
            {"": discovery_ledger.total_cost},
            discovery_ledger.unconfirmed + sum(discovery_ledger.held.values()),
        )
        run_budget.ledgers.delete([discovery_budget.name])
