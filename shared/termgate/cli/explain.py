"""`termgate explain`"""

import time
from collections.abc import Iterator

import click

from termgate.cli.options import pass_workspace, targets_option
from termgate.cli.output import format_count, print_json, print_stderr, print_stdout
from termgate.model import (
    MAX_ATTEMPTS,
    DecisionRecord,
    GateEvidence,
    GeneratorResponse,
    NeighborConcept,
    TranslationCandidate,
)
from termgate.termbase.history import ConceptExplanation, explain_term
from termgate.workspace import Workspace


@click.command("explain")
@click.argument("term")
@targets_option
@pass_workspace
def run_explain_command(workspace: Workspace, as_json: bool, term: str, targets: list[str]) -> None:
    """Show why each translation of TERM was accepted or dropped, with the evidence."""
    explanations = explain_term(workspace.open(), term, targets)
    if as_json:
        print_json(explanations)
    elif explanations:
        print_stdout("\n\n".join("\n".join(_iter_explanation_lines(explanation)) for explanation in explanations))
    else:
        print_stderr(f"{term!r} is not in the glossary.")
    if not explanations:
        raise SystemExit(1)


def _iter_explanation_lines(explanation: ConceptExplanation) -> Iterator[str]:
    yield " / ".join([explanation.term, *explanation.synonyms]) + f"  (id {explanation.concept})"
    if explanation.definition:
        yield explanation.definition
    yield from (f"  {_format_decision(decision)}" for decision in explanation.edits)
    signatures: dict[str, None] = {}
    for language, slot in explanation.languages.items():
        active_translation = slot.translation
        forms = (
            " / ".join([active_translation.form, *active_translation.admitted]) + f" ({active_translation.origin})"
            if active_translation.form
            else "no translation"
        )
        attempts_text = f", {slot.attempts} of {MAX_ATTEMPTS} attempts used" * (active_translation.state != "accepted")
        yield f"\n{language}  {forms}: {active_translation.state}{attempts_text}{', stale' * active_translation.stale}"
        if slot.rejected:
            yield f"  rejected by a person: {', '.join(slot.rejected)}"
        if slot.usage:
            yield f"  the translators use: {', '.join(f'{form.attested_text} {form.strings:,}' for form in slot.usage)}"
        yield from (f"  waiting for a person: {finding.form}: {finding.reason}" for finding in slot.findings)
        for decision in slot.decisions:
            yield f"  {_format_decision(decision)}"
            if decision.evidence:
                yield from (f"    {line}" for line in _iter_evidence_lines(decision.evidence))
                signatures[_format_provenance(decision.evidence)] = None
    if signatures:
        yield "\n" + "\n".join(signatures)


def _format_decision(decision: DecisionRecord) -> str:
    timestamp = time.strftime("%Y-%m-%d %H:%M", time.localtime(decision.when))
    action = f"attempt {decision.attempt}: {decision.action}" if decision.attempt else decision.action
    reason = f" ({decision.reason})" if decision.reason else ""
    forms = f" {' / '.join(decision.forms)}" if decision.forms and not decision.attempt else ""
    detail = f": {decision.detail}" if decision.detail else ""
    actor = f" [{decision.who}]" if decision.who and not decision.attempt else ""
    return f"{timestamp}  {action}{reason}{forms}{detail}{actor}"


def _iter_evidence_lines(evidence: GateEvidence) -> Iterator[str]:
    distance_text = "" if evidence.gap is None else f"  ({evidence.gap:.2f} apart)"
    if "generator_a" in evidence.models:
        yield f"A: {_format_generator_response(evidence.a)}  B: {_format_generator_response(evidence.b)}{distance_text}"
    for form in evidence.candidates:
        yield from (f"{form.text}: {finding}" for finding in _iter_candidate_findings(form))


def _format_generator_response(answer: GeneratorResponse) -> str:
    if answer.unclear:
        return "(the definition contradicts the term)"
    return "(not a term)" if answer.noise else repr(answer.text) if answer.text else "(no usable answer)"


def _iter_candidate_findings(candidate: TranslationCandidate) -> Iterator[str]:
    if candidate.strings:
        yield f"the translators use it in {format_count(candidate.strings, 'string')}"
    if candidate.flaw or candidate.doubt:
        yield candidate.flaw or candidate.doubt
    if candidate.back:
        yield f"comes back as {candidate.back!r}" + (
            f", {candidate.distance:.2f} from the source" if candidate.distance else ""
        )
    if candidate.rival:
        yield f"might mean {_format_neighbor(candidate.rival)}"
    if candidate.holder:
        yield f"is also the translation of {_format_neighbor(candidate.holder)}"
    if candidate.verdict:
        verdict_text = (
            "yes"
            if candidate.verdict.accept
            else "that the definition is unclear"
            if candidate.verdict.unclear
            else "no"
        )
        yield f"the judge says {verdict_text}" + (candidate.verdict.reason and f": {candidate.verdict.reason!r}")


def _format_neighbor(neighbor: NeighborConcept) -> str:
    return repr(neighbor.term) + (f" ({neighbor.definition})" if neighbor.definition else "")


def _format_provenance(evidence: GateEvidence) -> str:
    parts = [f"policy {evidence.policy}", *[f"prompt {evidence.prompt}"] * bool(evidence.prompt)]
    for role, model_ids in evidence.models.items():
        if name := {"generator_a": "A", "generator_b": "B", "judge": "judge"}.get(role):
            parts.append(
                f"{name} {model_ids.asked}"
                + f" (answered as {model_ids.answered})" * (model_ids.answered != model_ids.asked)
            )
    return "; ".join(parts) + ". --json has every model and threshold."
