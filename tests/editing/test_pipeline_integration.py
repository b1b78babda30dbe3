"""Integration tests of corrections with pipeline runs that replay the packaged recording."""

import pytest

from termgate.example import CLINIC
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunRequest
from termgate.termbase.lookup import get_translation, resolve_concept
from termgate.workspace import Workspace
from tests.glossary_factory import add_test_concept, create_glossary


def test_forbidden_spelling_does_not_block_alternative_spelling(cli, tmp_path):
    term, allowed_form, forbidden_form = "hyaluronic acid filler", "Hyaluronsäure-Filler", "Hyaluronsäure Filler"
    (tmp_path / "terms.csv").write_text(f"en,de,forbidden [de]\n{term},,{forbidden_form}\n", encoding="utf-8")
    cli("import", "terms.csv", "--from", "en")
    cli("fill", "--recording", CLINIC)
    assert cli("lookup", term, "--to", "de").out.startswith(allowed_form)
    assert get_finding_texts(cli, tmp_path, term, f"{allowed_form}, {forbidden_form}") == [forbidden_form]


@pytest.mark.parametrize(
    ("term", "allowed_form", "forbidden_form"), [("Botox", "Botox", "botox"), ("email", "E-Mail", "Email")]
)
def test_check_distinguishes_forbidden_spelling(cli, sqlite_store, tmp_path, term, allowed_form, forbidden_form):
    add_test_concept(create_glossary(sqlite_store), term, {"de": allowed_form}, origin="consensus")
    cli("override", "forbid", term, "--to", "de", forbidden_form)
    assert get_finding_texts(cli, tmp_path, term, f"mit {allowed_form} und {forbidden_form}") == [forbidden_form]


def get_finding_texts(cli, directory, source, target):
    for name, text in (("en.txt", source), ("de.txt", target)):
        (directory / name).write_text(text, encoding="utf-8")
    return [finding["text"] for finding in cli("check", "en.txt", "de.txt", "--to", "de", "--json").json["findings"]]


def test_fill_excludes_rejected_forms_and_preserves_overrides(cli):
    workspace = Workspace()

    def run_fill_job(terms=None):
        job = FillOperation(workspace, terms, RunRequest(languages=["de"]), source="en", recording=CLINIC)
        job.add_terms()
        job.run_fill()

    run_fill_job(["body shape", "skin tightening"])
    termbase = workspace.open()
    generated = get_translation(resolve_concept(termbase, "skin tightening"), "de")
    for form in (generated.form, *generated.admitted):
        cli("override", "reject", "skin tightening", "--to", "de", form)
    cli("override", "set", "body shape", "--to", "de", "Statur")
    cli("concept", "edit", "body shape", "--definition", "The outline of a body")
    for _ in range(3):
        run_fill_job()
    slot = resolve_concept(termbase, "skin tightening").slots["de"]
    assert (slot.state, slot.reason, slot.forms) == ("exhausted", "rejected", [])
    assert get_translation(resolve_concept(termbase, "body shape"), "de").form == "Statur"

    assert cli("reopen", "--reason", "rejected", "--dry-run", "--json").json["slots"] == 1
    cli("override", "unreject", "skin tightening", "--to", "de", generated.form)
    run_fill_job()
    assert get_translation(resolve_concept(termbase, "skin tightening"), "de").form == generated.form
    workspace.close()
