"""Read translation files as source-target string pairs, for `learn` and `check`."""

from termgate.formats.catalogs.explicit_pairs import is_source_target_pair
from termgate.formats.catalogs.format_detection import CATALOG_FORMATS, MAX_CATALOG_BYTES, is_structured_file
from termgate.formats.catalogs.model import CatalogMessage, CatalogReadFailure, TranslationFile
from termgate.formats.catalogs.reader import (
    find_source_file,
    iter_dependent_translations,
    read_source_strings,
    read_translations,
)
from termgate.formats.catalogs.source_lookup import find_sibling_languages

__all__ = [
    "CATALOG_FORMATS",
    "MAX_CATALOG_BYTES",
    "CatalogMessage",
    "CatalogReadFailure",
    "TranslationFile",
    "find_sibling_languages",
    "find_source_file",
    "is_source_target_pair",
    "is_structured_file",
    "iter_dependent_translations",
    "read_source_strings",
    "read_translations",
]
