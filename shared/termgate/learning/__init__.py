"""Extraction of terms and their existing translations from a project's translation files."""
