"""Readers and writers: `parsers` for each syntax, `glossaries`, translation `catalogs` and `documents`."""
