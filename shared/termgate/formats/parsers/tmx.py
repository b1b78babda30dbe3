"""The structure of a TMX translation unit."""

from collections.abc import Iterator

from termgate.formats.parsers.xml import LANG, Element


def iter_variants(unit: Element) -> Iterator[tuple[str, Element, Element]]:
    """Yield the language, `tuv` element and `seg` element of each variant of `unit` that has a segment."""
    for variant in unit.iterfind("{*}tuv"):
        if (segment := variant.find("{*}seg")) is not None:
            yield variant.get(LANG) or variant.get("lang", ""), variant, segment  # TMX 1.1 has `lang`.
