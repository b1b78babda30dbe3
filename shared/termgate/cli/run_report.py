"""Prints run estimates and run reports."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from termgate.cli.output import format_count, format_usd, print_stdout, print_table
from termgate.pipeline.run_records import RunReport, SlotOutcomeCounts
from termgate.termbase import Termbase

if TYPE_CHECKING:
    from termgate.pipeline.fill import CostEstimate


def format_reason_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{reason} {n:,}" for reason, n in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def print_run_report(report: RunReport, *, recorded: bool) -> None:
    total = report.total
    for line in report.notes:
        print_stdout(line)
    if report.held:
        print_stdout(f"{report.held:,} slots were left to another run that is working on them.")
    if not report.languages:
        if report.outcome == "complete" and not report.held:
            print_stdout("No slot is open, so nothing was asked. `termgate status` shows where the glossary stands.")
        return

    def build_row(name: str, counts: SlotOutcomeCounts) -> list[object]:
        unanswered_cells = [counts.unanswered] if total.unanswered else []
        dropped = sum(counts.dropped.values())
        return [
            name,
            counts.accepted,
            counts.waiting,
            *unanswered_cells,
            dropped,
            format_reason_counts(counts.dropped),
            format_usd(counts.cost),
        ]

    header = ["Language", "Accepted", "Waiting", *["Unfinished"] * bool(total.unanswered), "Dropped", "Why", "Cost"]
    print_table(header, [build_row(*row) for row in report.languages.items()], build_row("Total", total))
    print_stdout()
    judge = "went to the judge" if "judge" in report.models else "needed a judge, and there is none"
    agreed = format_count(total.agreed, "slot")
    if total.agreed or total.judged:
        print_stdout(f"Policy {report.policy}: the generators agreed on {agreed}; {total.judged:,} {judge}.")
    if recorded:
        print_stdout("The answers are recorded: no model was asked, and nothing was spent.")
    if total.unanswered:
        reason = "the recording lacks an answer" if recorded else "the answers were not all in"
        print_stdout(f"{format_count(total.unanswered, 'slot')} stayed open and used no attempt: {reason}.")
    if total.waiting:
        print_stdout(f"Waiting for you in `termgate review`: {format_count(total.waiting, 'slot')}.")
    if report.unbatched:
        print_stdout(f"{report.unbatched:,} batch requests failed or expired, and were sent again at full price.")
    if report.unconfirmed:
        print_stdout(f"Up to {format_usd(report.unconfirmed)} more may be billed for requests whose replies were lost.")


def print_unchecked_count(termbase: Termbase, languages: Sequence[str]) -> None:
    from termgate.pipeline.glossary_analysis import GlossaryAnalysis

    survey = GlossaryAnalysis(termbase)
    print_unchecked_warning(sum(survey.count_unchecked(language).machine for language in languages))


def print_unchecked_warning(unchecked_count: int) -> None:
    if unchecked_count:
        print_stdout(
            f"Active, but not judged: {format_count(unchecked_count, 'machine translation')}. Run `termgate audit`."
        )


def print_run_estimate(estimate: CostEstimate, unit: str = "Slots") -> None:
    print_table(["Language", unit], estimate.slots.items(), ["Total", sum(estimate.slots.values())])
    parts = ", ".join(f"{role} {format_usd(cost)}" for role, cost in estimate.cost_by_role.items() if cost)
    print_stdout(f"\nEstimated cost: {format_usd(estimate.cost)}" + (f" ({parts})." if parts else "."))
    if estimate.cost > estimate.budget:
        share = estimate.budget / estimate.cost
        print_stdout(f"The budget of {format_usd(estimate.budget)} covers about {share:.0%} of that: see --budget.")
    print_stdout("Dry run, so nothing was changed or spent.")
