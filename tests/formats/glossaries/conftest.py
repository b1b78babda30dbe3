import pytest

from termgate.formats.glossaries import export_glossary
from termgate.gate.active_translations import get_active_translations
from termgate.importing.file_import import import_file
from termgate.workspace import Workspace


class GlossaryHarness:
    """A workspace in `directory`, with helpers to import and export files and inspect the result."""

    def __init__(self, directory):
        directory.mkdir(exist_ok=True)
        self.directory, self.workspace = directory, Workspace(directory / "termgate.db")

    def import_content(self, content, name="in.csv", source="en", **options):
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return import_file(self.workspace, path, source=source, **options)

    def declare_source(self, name="in.csv"):
        self.workspace.settings.glossary.sources.append(str(self.directory / name))

    def import_tbx_body(self, body, **options):
        return self.import_content(f'<martif type="TBX"><text><body>{body}</body></text></martif>', "in.tbx", **options)

    def export_file(self, name, **options):
        return export_glossary(self.termbase, self.directory / name, **options)

    def read_file_text(self, name):
        return (self.directory / name).read_bytes().decode()

    @property
    def termbase(self):
        return self.workspace.open()

    @property
    def concepts(self):
        return sorted(self.termbase, key=lambda concept: concept.order)

    def list_translations(self):
        """Return each concept's term with its preferred form in each language that has one."""
        return [
            (c.term, {tag: form.text for tag in c.slots if (form := get_active_translations(c, tag).preferred)})
            for c in self.concepts
        ]

    def list_forms(self, language, index=0):
        return [(form.text, form.status) for form in self.concepts[index].slots[language].forms]


@pytest.fixture
def glossary_harness(tmp_path):
    harness = GlossaryHarness(tmp_path)
    yield harness
    harness.workspace.close()


@pytest.fixture
def second_harness(tmp_path):
    harness = GlossaryHarness(tmp_path / "other")
    yield harness
    harness.workspace.close()
