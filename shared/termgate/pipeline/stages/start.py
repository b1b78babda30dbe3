"""Start a run: validate its settings, add its terms, and open its budget ledger."""

import math
import time

import msgspec

from termgate.errors import InputError
from termgate.model import IMPORTED, TermForm
from termgate.pipeline import glossary_analysis
from termgate.pipeline.run_records import MAX_LISTED_ITEMS, RunRecord, RunReport, RunRequest
from termgate.pipeline.stages.context import MODEL_ROLES, PipelineContext
from termgate.providers.dispatch.job_setup import generate_run_id
from termgate.settings import parse_settings_table
from termgate.termbase.entries import GlossaryEntry


def validate_run_request(context: PipelineContext, request: RunRequest, *, check_keys: bool = True) -> list[str]:
    """Raise InputError for a request that cannot succeed, before anything is stored or billed. Return its languages."""
    termbase = context.termbase
    languages = list(dict.fromkeys(map(termbase.resolve_language, request.languages))) or termbase.glossary.languages
    if not languages:
        raise InputError("The glossary has no target languages: pass --to, for example --to de,ja.")
    # The struct constructor does not validate constraints.
    parse_settings_table(msgspec.to_builtins(request), RunRequest, "The run")
    context.providers.validate_configuration(
        termbase.glossary, languages, keys=check_keys, generating=not request.audit
    )
    if (request.policy or context.settings.run.policy) == "published" and not context.providers.has_role("embedder"):
        raise InputError("The policy `published` decides by distance, so it needs [models.embedder].")
    if request.audit and not context.providers.has_role("judge"):
        raise InputError("An audit needs [models.judge]: nothing else can check a translation's sense.")
    return languages


def start_run(
    context: PipelineContext, request: RunRequest, owner: str, *, process: str = "", check_keys: bool = True
) -> RunRecord:
    """Create the run; idempotent.

    If the returned run's `owner` differs from `owner`, the caller must not process it.
    """
    languages, settings = validate_run_request(context, request, check_keys=check_keys), context.settings.run
    run_id = request.id or generate_run_id()
    if existing := context.run_table.get(run_id):
        return existing
    concept_ids = request.concepts or []
    if request.terms:
        from termgate.importing.planning import add_entries

        entries = [
            GlossaryEntry([TermForm(new.term, origin=IMPORTED)], new.definition, line=number)
            for number, new in enumerate(request.terms, 1)
        ]
        concept_ids = [*concept_ids, *add_entries(context.termbase, entries, actor=run_id).concept_ids]
    if not request.audit:
        reopened_ids = glossary_analysis.prepare_glossary(
            context.termbase, languages, reopen=request.concepts is None, actor=run_id
        )
        concept_ids = [*concept_ids, *reopened_ids[:MAX_LISTED_ITEMS]]
    models = {
        str(role): context.providers.get_model_name(role) for role in MODEL_ROLES if context.providers.has_role(role)
    }
    # The judge queue precedes the open queue, so that slots this run sends to review are not processed twice.
    queues = [] if request.concepts is not None else ["judge", "open"] if "judge" in models else ["open"]
    context.get_budget(run_id).open_ledger(settings.budget if request.budget is None else request.budget)
    # Timestamps have millisecond resolution, and a run must start after the previous one.
    time.sleep(0.002)
    run = RunRecord(
        run_id,
        owner,
        math.floor(time.time() * 1000) / 1000,
        list(languages),
        RunReport(run_id, policy=request.policy or settings.policy, models=models),
        batch_api=request.batch_api,
        process=process,
        audit=request.audit,
        listed=list(dict.fromkeys(concept_ids)),
        queues=["listed", *queues] if concept_ids else queues,
    )
    return context.run_table.update(run_id, lambda stored: stored or run)
