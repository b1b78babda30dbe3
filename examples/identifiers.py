"""Extract the ISBN from a citation, accepting it only if two extractors agree and its check digit is valid.

Run it with `python examples/identifiers.py`. The generators are regular expressions, so it needs no API key. Any
function from string to string can replace them, such as calls to two vendors' models.
"""

import re

from termgate.consensus import Consensus

CITATIONS = [
    "Introduction to Algorithms, 3rd ed., ISBN 978-0-262-03384-8",
    "Introduction to Algorithms, 3rd ed., ISBN 978-0-262-03348-8",  # Two digits swapped.
    "ISBN 978-0-262-04630-5, which replaces 978-0-262-03384-8",
    "Lecture notes, unpublished",
]


def extract_labeled_isbn(citation: str) -> str | None:
    match = re.search(r"ISBN:? ?([\d-]+)", citation)
    return match[1] if match else None


def extract_last_isbn(citation: str) -> str | None:
    return next(reversed(re.findall(r"\d{13}", citation.replace("-", ""))), None)


def parse_digits(isbn: str) -> list[int]:
    return [int(character) for character in isbn if character.isdecimal()]


def has_valid_check_digit(citation: str, isbn: str) -> bool:
    numbers = parse_digits(isbn)
    return len(numbers) == 13 and (sum(numbers[::2]) + 3 * sum(numbers[1::2])) % 10 == 0


# Retries help only with nondeterministic generators.
find_isbn = Consensus(
    extract_labeled_isbn, extract_last_isbn, verify=has_valid_check_digit, normalise=parse_digits, attempts=1
)

if __name__ == "__main__":
    for citation in CITATIONS:
        result = find_isbn(citation)
        print(f"{result.value or result.reason:18} {citation}")
