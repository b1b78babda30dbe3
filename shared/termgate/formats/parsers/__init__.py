"""One parser for each syntax, shared by glossaries and catalogs."""
