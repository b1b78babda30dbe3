"""Verifies from decision records, not from the settings, that the intended models produced the results."""

import re
from collections.abc import Collection, Iterable, Mapping

from termgate.model import DecisionRecord
from termgate.operations.retirement_journal import ModelIdentityCheck
from termgate.pipeline.stages.context import GENERATOR_ROLES, MODEL_ROLES
from termgate.providers.service_factory import is_same_model

_SNAPSHOT_SUFFIX_PATTERN = re.compile(r"[-@](\d{8}|\d{4}-\d\d-\d\d|\d{4})$")


def is_acceptable_model(requested_model: str, reported_model: str) -> bool:
    """Return whether the models match. A dated snapshot matches its alias, but not another snapshot."""
    if reported_model == requested_model or _SNAPSHOT_SUFFIX_PATTERN.search(requested_model):
        return reported_model.rpartition("/")[2] == requested_model.rpartition("/")[2]
    return is_same_model(re.sub(r"-(latest|0)$", "", requested_model), _SNAPSHOT_SUFFIX_PATTERN.sub("", reported_model))


def check_models(
    decisions: Iterable[DecisionRecord], expected_models: Mapping[str, str], accepted_models: Collection[str] = ()
) -> list[ModelIdentityCheck]:
    """Return one check per role and responding model. Ids in `accepted_models` match any requested model."""
    uses = {
        (role, use.asked, use.answered)
        for decision in decisions
        if (evidence := decision.evidence)
        for role, use in evidence.models.items()
        # A refused or truncated response is recorded under the requested id, so it is not evidence.
        if not (answer := dict(zip(GENERATOR_ROLES, (evidence.a, evidence.b), strict=True)).get(role))
        or answer.text
        or answer.noise
    }
    checks = []
    for role, requested_model, reported_model in sorted(uses, key=lambda use: (MODEL_ROLES.index(use[0]), use)):
        is_expected = requested_model == expected_models.get(role) and (
            reported_model in accepted_models or is_acceptable_model(requested_model, reported_model)
        )
        checks.append(
            ModelIdentityCheck(role, expected_models.get(role, ""), requested_model, reported_model, is_expected)
        )
    return checks


def format_model_mismatches(checks: Iterable[ModelIdentityCheck]) -> str:
    """Describe the failed `checks`, or return '' if all passed."""
    return " ".join(
        f"{check.role} should be {check.intended or 'unset'}, but the workers asked {check.asked}."
        if check.asked != check.intended
        else f"{check.role} asked {check.asked}, but {check.answered or 'an unnamed model'} answered."
        for check in checks
        if not check.ok
    )


def find_unresponsive_generators(checks: Iterable[ModelIdentityCheck]) -> list[str]:
    """Return the generator roles with no response. The other roles are not called for every term."""
    responding_roles = {check.role for check in checks}
    return [role for role in GENERATOR_ROLES if role not in responding_roles]
