"""Excerpts of long strings."""


def extract_excerpt(text: str, phrase: str, max_length: int) -> str:
    """Return at most `max_length` characters of `text` on one line, centered on `phrase`, which may be inflected."""
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    lowercase_text, phrase = text.lower(), phrase.lower()
    prefixes = [part[: max(4, len(part) - 3)] for part in (phrase, *sorted(phrase.split(), key=len, reverse=True))]
    offset = next((lowercase_text.index(prefix) for prefix in prefixes if prefix in lowercase_text), 0)
    start = max(0, min(offset - max(1, (max_length - len(phrase)) // 2), len(text) - max_length))
    end = start + max_length
    return ("…" if start else text[start]) + text[start + 1 : end - 1] + ("…" if end < len(text) else text[-1])
