"""The reasons for which a reader counts a string in `TranslationFile.skipped` instead of returning it."""

FUZZY = "fuzzy"
UNTRANSLATED = "untranslated"
NOT_TRANSLATABLE = "not to be translated"
OBSOLETE = "obsolete"
ALTERNATIVE = "alternative wordings"
NOT_DISPLAYED = "access keys and styles"
REFERENCE = "references"
