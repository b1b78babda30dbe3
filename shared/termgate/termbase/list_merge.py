"""Three-way merge of lists."""

from collections.abc import Sequence


def merge_lists[T](base: Sequence[T], ours: Sequence[T], theirs: Sequence[T]) -> list[T]:
    """Apply the additions and removals of both sides to `base`."""
    if ours == base:
        return list(theirs)
    retained_items = [item for item in ours if item in theirs or item not in base]
    return retained_items + [item for item in theirs if item not in base and item not in ours]
