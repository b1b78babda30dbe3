"""Suppressions of cdk-nag rules."""

from aws_cdk import Acknowledgment, CfnElement, Stack, Validations
from constructs import Construct


def suppress_nag_rules(construct: Construct, reasons: dict[str, str]) -> None:
    for rule, reason in reasons.items():
        Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def get_logical_id(construct: Construct) -> str:
    """Return the logical id of `construct`, by which cdk-nag identifies a wildcard resource."""
    stack, element = Stack.of(construct), construct.node.default_child
    assert isinstance(element, CfnElement)
    return str(stack.resolve(stack.get_logical_id(element)))
