from tests.formats.glossaries.conftest import glossary_harness, second_harness

__all__ = ["glossary_harness", "second_harness"]
