"""Measures how often the gate accepts an incorrect translation or drops a correct one, and the contribution of each
check.

python -m benchmarks.gate [RECORDING ...]

Each policy runs on each recording with an in-memory store. The ground truth is the recording's cases.tsv, or else its
verdicts. Those verdicts are also the judge's, so errors are injected by inverting a seeded fraction of them. Without
arguments, the recordings in this repository are used.
"""

import sys
from pathlib import Path

from termgate.cli.output import print_table
from termgate.example import CLINIC
from tests.gate.evaluation import HARD_TERMS, SURVIVORS, GateEvaluation


def main() -> None:
    directories = [Path(name) for name in sys.argv[1:]]
    for directory in directories or [SURVIVORS, HARD_TERMS, Path(__file__).with_name("unseen-terms"), CLINIC]:
        evaluation, rows = GateEvaluation(directory), []
        for name, outcomes in evaluation.iter_check_outcomes():
            mixed_errors, correct_only_errors = (
                evaluation.count_errors(*outcomes, has_incorrect_candidate=flag) for flag in (True, False)
            )
            shares = [
                (mixed_errors.false_accepts, mixed_errors.slots),
                (mixed_errors.false_rejects, mixed_errors.slots),
                (correct_only_errors.false_rejects, correct_only_errors.slots),
            ]
            rows.append([name, *(f"{count:.3g} = {count / slots:.1%}" if slots else "" for count, slots in shares)])
        print(
            f"\n{directory.name}: {mixed_errors.slots} slots were offered a wrong translation, and "
            f"{correct_only_errors.slots} only right ones."
        )
        print_table(["Gate", "Wrong active", "Right lost beside a wrong one", "Right lost elsewhere"], rows)


if __name__ == "__main__":
    main()
