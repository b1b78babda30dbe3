"""Manual edits to the termbase. Every operation records a decision with the actor's name."""

from termgate.editing.corrections import (
    Action,
    CorrectionOutcome,
    SlotCorrection,
    apply_corrections,
    apply_term_correction,
)

__all__ = ["Action", "CorrectionOutcome", "SlotCorrection", "apply_corrections", "apply_term_correction"]
