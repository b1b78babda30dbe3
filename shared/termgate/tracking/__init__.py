"""Synchronize the tracked glossary file with a local store or a stack, and compare a glossary with a file."""
