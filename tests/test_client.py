"""Tests of the `Client` methods learn, approve, add_concept, check_files, audit and publish."""

import pytest

from termgate import Client, InputError
from termgate.example import NOTEBOOK
from tests.fakes.fixtures import fake_vendors  # noqa: F401


@pytest.fixture
def client(cli, fake_vendors):  # noqa: F811
    with Client(settings=fake_vendors.build_settings()) as api_client:
        yield api_client


def test_client_learns_approves_and_checks_files(client, cli, tmp_path):
    client.add_concept("notebook", source="en")
    assert [term.term for term in client.learn(NOTEBOOK, to="de").terms] == ["notebook"]
    assert not client.approve([]).approved
    (approved,) = client.approve("notebook").approved
    assert client.lookup("notebook", "de")[0].form == approved.usage[0].text
    (file := tmp_path / "de.po").write_text('msgid "New notebook"\nmsgstr "Neue Banane"\n')
    assert [finding.term for finding in client.check_files(file).findings] == ["notebook"]
    cli("check", file, "--baseline", "known.json", "--update-baseline")
    assert client.check_files([file], baseline="known.json").errors == 0
    (tmp_path / "broken.po").write_text('msgid "New')
    with pytest.raises(InputError, match=r"broken\.po"):
        client.check_files([file, tmp_path / "broken.po"], "de")


def test_client_adds_audits_and_publishes_concepts(client, fake_vendors):  # noqa: F811
    key = client.add_concept("scar", "a mark", forms={"de": ["Narbe", "Wundmal"]}, synonyms="cicatrix", source="en")
    client.add_concept("latency", forms={"de": "geringere Latenz"})
    (result,) = client.lookup("cicatrix", "de")
    assert (result.concept, result.form, result.admitted) == (key, "Narbe", ["Wundmal"])
    fake_vendors.behavior.judge = lambda subject, form: "no says lower" if subject.term == "latency" else "yes"
    assert (client.estimate_audit().slots, fake_vendors.log) == ({"de": 3}, [])
    report = client.audit(to="de")
    assert (report.passed, [result.reason for result in report.queued]) == (2, ["says lower"])
    assert (client.publish("amazon", dry_run=True).languages[0].action, fake_vendors.glossaries.writes) == (
        "created",
        [],
    )
    client.publish("amazon", name="shop")
    assert fake_vendors.glossaries.amazon["termgate-shop-de"]["terms"]["scar"] == "Narbe"
    assert len({client.publish("amazon", name=name).languages[0].name for name in ("店 1", "館 1", "1")}) == 3
    with pytest.raises(InputError, match="deepl or amazon"):
        client.publish("google")
