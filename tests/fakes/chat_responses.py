"""Vendor-independent chat responses, with fault injection."""

from typing import Any

from tests.fakes.model_behavior import TASKS, FakeModelBehavior


def identify_task(instructions: str) -> str:
    return TASKS.get(instructions, "chat")


def build_chat_response(
    behavior: FakeModelBehavior, model: str, instructions: str, data: Any, fault: str | None
) -> tuple[Any, int]:
    """Return the response's JSON value and the number of questions in the request."""
    reply, item_count = behavior.build_response(model, instructions, data)
    if identify_task(instructions) != "chat":
        reply["items"] = corrupt_items(reply["items"], fault)
    return reply, item_count


def corrupt_items(items: list[Any], fault: str | None) -> list[Any]:
    """Apply `fault` to response `items`: labeled strings, or lists of an id and labeled strings."""
    if not items or fault not in ("missing", "extra", "repeated"):
        return items
    first_item = items[0]
    if fault == "missing":
        return items[1:]
    if isinstance(first_item, list):
        injected_item = (
            ["999", *first_item[1:]]
            if fault == "extra"
            else [first_item[0], *(f"{cell} too" for cell in first_item[1:])]
        )
        return [injected_item, *items]
    if " yes " in first_item and fault == "repeated":
        return [f"{first_item.split()[0]} no {first_item.split()[2]} on second thoughts", *items]
    return [f"999 {first_item.partition(' ')[2]}" if fault == "extra" else f"{first_item} too", *items]
