from contextlib import closing

import pytest

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.model import AuditFinding, TermForm
from termgate.pipeline import audit
from termgate.pipeline.audit import AuditOperation
from termgate.pipeline.glossary_status import get_glossary_status
from termgate.settings import RunSettings, Settings
from termgate.termbase.lookup import resolve_concept
from termgate.workspace import Workspace
from tests.gate.evaluation import SURVIVORS
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, run_scripted_fill


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store, targets=["de"])


@pytest.fixture
def workspace(termbase, tmp_path):
    workspace = Workspace(tmp_path / "termgate.db", settings=Settings())
    yield workspace
    workspace.close()


def get_active_texts(termbase, term):
    return [form.text for form in get_active_translations(resolve_concept(termbase, term), "de").allowed_forms]


def test_audit_withdraws_machine_translation_and_queues_approved_translation(termbase, workspace):
    add_test_concept(termbase, "switch", {"de": "Schalter"}, origin="consensus")
    add_test_concept(termbase, "editor", {"de": [TermForm("Editor"), TermForm("Redakteur", "admitted")]})
    (
        add_test_concept(termbase, "latency", {"de": "geringere Latenz"}),
        add_test_concept(termbase, "scar", {"de": "Narbe"}),
        add_test_concept(termbase, "new"),
    )
    counts = get_glossary_status(termbase).unchecked["de"]
    assert (counts.machine, counts.approved) == (3, 2)
    providers = ScriptedProviders(rejected_texts=["Schalter", "Editor", "geringere Latenz"])
    report = AuditOperation(workspace, providers=providers).run_audit()
    assert [[finding.form for finding in findings] for findings in (report.withdrawn, report.queued)] == [
        ["Editor", "Schalter"],
        ["geringere Latenz"],
    ]
    assert (report.passed, report.left, report.cost) == (2, 0, pytest.approx(providers.billed_cost))
    assert [get_active_texts(termbase, term) for term in ("switch", "editor", "latency")] == [
        [],
        ["Redakteur"],
        ["geringere Latenz"],
    ]
    assert resolve_concept(termbase, "latency").slots["de"].findings == [AuditFinding("geringere Latenz", "so")]
    assert not providers.questions_by_role["generator_a"]
    assert AuditOperation(workspace, providers=providers).run_audit().cost == 0
    assert run_scripted_fill(termbase, ScriptedProviders()).total.accepted == 2
    counts = get_glossary_status(termbase).unchecked["de"]
    assert (counts.machine, counts.approved) == (0, 0)


def test_recheck_with_new_judge_clears_finding(termbase, workspace):
    add_test_concept(termbase, "scar", {"de": "Narbe"})
    AuditOperation(workspace, providers=ScriptedProviders(rejected_texts=["Narbe"])).run_audit()
    new_judge_providers = ScriptedProviders()
    new_judge_providers.get_model_name = lambda role: f"better {role}"
    assert AuditOperation(workspace, recheck=True, providers=new_judge_providers).run_audit().passed == 1
    assert resolve_concept(termbase, "scar").slots["de"].findings == []


def test_audit_runs_share_budget_and_next_audit_resumes(termbase, workspace, monkeypatch):
    monkeypatch.setattr(audit, "MAX_LISTED_ITEMS", 4)
    for letter in "abcdefghijkl":
        add_test_concept(termbase, f"term{letter}", {"de": f"Wort{letter}"})
    providers = ScriptedProviders(missing_roles=["embedder"])
    first_report = AuditOperation(workspace, providers=providers, budget=0.15).run_audit()
    assert (first_report.outcome, first_report.passed + first_report.left) == ("budget", 12)
    assert 0 < first_report.cost <= 0.15
    assert AuditOperation(workspace, providers=providers).run_audit().passed == first_report.left
    assert len(providers.questions_by_role["judge"]) == 12


def test_recheck_resumes_after_budget_exhaustion(termbase, workspace):
    for letter in "abcdefghijkl":
        add_test_concept(termbase, f"term{letter}", {"de": f"Wort{letter}"})
    AuditOperation(workspace, providers=ScriptedProviders()).run_audit()
    new_judge_providers = ScriptedProviders(missing_roles=["embedder"])
    new_judge_providers.get_model_name = lambda role: f"better {role}" if role == "judge" else role
    first_report = AuditOperation(workspace, recheck=True, providers=new_judge_providers, budget=0.09).run_audit()
    assert (first_report.outcome, 0 < first_report.passed < 12) == ("budget", True)
    assert AuditOperation(
        workspace, recheck=True, providers=new_judge_providers, dry_run=True
    ).estimate_cost().slots == {"de": first_report.left}
    assert (
        AuditOperation(workspace, recheck=True, providers=new_judge_providers).run_audit().passed == first_report.left
    )
    assert len(new_judge_providers.questions_by_role["judge"]) == 12
    assert AuditOperation(workspace, recheck=True, providers=new_judge_providers).run_audit().passed == 12


def test_estimate_counts_translations_outside_sample(termbase, tmp_path, monkeypatch):
    for letter in "abcdef":
        add_test_concept(
            termbase,
            f"term{letter}",
            {"de": [TermForm(f"Wort{letter}", checked=letter < "c"), TermForm("Ding", "admitted")]},
        )
    with closing(Workspace(tmp_path / "termgate.db", settings=Settings(run=RunSettings(batch_size=2)))) as workspace:
        full_estimate = AuditOperation(workspace, providers=ScriptedProviders(), dry_run=True).estimate_cost()
        monkeypatch.setattr(audit, "SAMPLE_BATCH_COUNT", 1)
        assert (
            AuditOperation(workspace, providers=ScriptedProviders(), dry_run=True).estimate_cost().slots
            == full_estimate.slots
            == {"de": 10}
        )


def test_audit_requires_judge(termbase, workspace):
    with pytest.raises(InputError, match="judge"):
        AuditOperation(workspace, providers=ScriptedProviders(missing_roles=["judge"]))


def test_audit_command_withdraws_failed_translation(termbase, cli):
    (
        add_test_concept(termbase, "switch", {"de": "Schalter"}, origin="consensus"),
        add_test_concept(termbase, "Canon", {"de": "Canon"}),
    )
    assert "not judged: 1 machine translation." in cli("status").out
    assert cli("audit", "--recording", SURVIVORS, "--dry-run", "--json").json["slots"] == {"de": 2}
    assert get_active_texts(termbase, "switch") == ["Schalter"]
    result = cli("audit", "--recording", SURVIVORS)
    assert (result.status, "Schalter" in result.out, get_active_texts(termbase, "switch")) == (1, True, [])
    assert "withdrawn Schalter" in cli("explain", "switch").out
    assert "never checked" not in cli("status").out


@pytest.mark.parametrize(("term", "form", "status"), [("Canon", "Canon", 0), ("scar", "Narbe", 1)])
def test_audit_command_exits_zero_only_if_all_translations_pass(termbase, cli, term, form, status):
    add_test_concept(termbase, term, {"de": form})
    for _ in range(2):
        result = cli("audit", "--recording", SURVIVORS)
        assert (result.status, "The recording lacks" in result.out) == (status, bool(status))
