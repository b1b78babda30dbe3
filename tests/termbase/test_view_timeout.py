import pytest

from termgate.model import TermForm
from termgate.termbase.views import IncompleteViewError, MaterializedView
from tests.glossary_factory import create_glossary


def write_concepts(termbase, concept_count, term):
    def set_term(concept):
        concept.terms = [TermForm(term)]

    termbase.edit_concepts(map(str, range(concept_count)), set_term, create=True)


def test_view_build_resumes_in_new_instance_after_timeout(sqlite_store):
    termbase = create_glossary(sqlite_store)

    def read_view_rows():
        return MaterializedView(termbase, "terms", str, lambda concept: concept.term).load_rows(timeout_seconds=0)

    write_concepts(termbase, 1500, "old")
    for expected_count in (1000, 1500):
        with pytest.raises(IncompleteViewError) as exception_info:
            read_view_rows()
        assert exception_info.value.read_count == expected_count
    write_concepts(termbase, 1400, "new")
    with pytest.raises(IncompleteViewError):
        read_view_rows()
    assert sorted(read_view_rows().values()) == ["new"] * 1400 + ["old"] * 100
