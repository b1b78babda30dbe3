"""Read and write other tools' glossary formats. XML and spreadsheet libraries are imported lazily."""

from termgate.formats.glossaries.detection import read_glossary
from termgate.formats.glossaries.exporting import FORMATS, ExportReport, export_glossary, resolve_export_format
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary

__all__ = ["FORMATS", "ExportReport", "ParsedGlossary", "export_glossary", "read_glossary", "resolve_export_format"]
