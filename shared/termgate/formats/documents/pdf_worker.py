"""A subprocess that reads a PDF file from standard input and writes the text of its pages as JSON.

PDFium inflates streams without a limit, so it runs under resource limits. It imports nothing from termgate.
"""

import json
import resource
import sys
from contextlib import suppress


def extract_pages(data: bytes, max_pages: int, max_characters: int) -> dict[str, object]:
    """Return `pages`, in which a scanned page is None, or `error`."""
    import pypdfium2

    pages: list[str | None] = []
    try:
        document = pypdfium2.PdfDocument(data)
        if len(document) > max_pages:
            return {"error": "size"}
        for page in document:
            text = page.get_textpage().get_text_range()
            is_scanned = not text.strip() and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
            pages.append(None if is_scanned else text)
            page.close()
            if (max_characters := max_characters - len(text)) < 0:
                return {"error": "size"}
    except pypdfium2.PdfiumError as error:
        is_encrypted = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        return {"error": "encrypted" if is_encrypted else "damaged"}
    return {"pages": pages}


if __name__ == "__main__":
    memory_bytes, cpu_seconds, *limits = map(int, sys.argv[1:])
    for limit_id, limit in (
        (resource.RLIMIT_AS, memory_bytes),
        (resource.RLIMIT_CPU, cpu_seconds),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # The inherited limit is already lower.
            resource.setrlimit(limit_id, (limit, limit))
    json.dump(extract_pages(sys.stdin.buffer.read(), *limits), sys.stdout)
