"""The tracked glossary file: its records, YAML syntax and in-place editing. `termgate.tracking` synchronizes it."""
