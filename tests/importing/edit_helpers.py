"""Helpers for tests that edit and reimport a file."""

import openpyxl

from termgate.editing import apply_term_correction

TERMS = "en,definition,de\nscar,a mark,Narbe\nmole,a spot,Mal\nskin,,Haut\n"


def list_german_translations(desk):
    return [forms.get("de") for _, forms in desk.list_translations()]


def summarize_cells(cells):
    return [(cell.term, cell.file, cell.glossary) for cell in cells]


def edit_exported_content(desk, name, **changes):
    """Return the contents of the export `name` with the replacements in `changes` applied."""
    if not name.endswith(".xlsx"):
        text = desk.read_file_text(name)
        for old, new in changes.items():
            text = text.replace(old, new)
        return text
    excel_workbook = openpyxl.load_workbook(desk.directory / name)
    for cell in (cell for row in excel_workbook.active for cell in row):
        cell.value = changes.get(cell.value, cell.value)
    excel_workbook.save(desk.directory / "edited.xlsx")
    return (desk.directory / "edited.xlsx").read_bytes()


def apply_german_override(desk, term, text, action="override"):
    apply_term_correction(desk.termbase, term, "de", action, [text], actor="cy")
