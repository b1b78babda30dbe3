from pathlib import Path

import pytest

from termgate import Client

MULTITERM_XML = """<?xml version="1.0" encoding="{encoding}"?>
<mtf>
<conceptGrp><concept>7</concept><system type="entryClass">Unspecified</system>
  <transacGrp><transac type="origination">kim</transac><date>2020-01-02T03:04:05</date></transacGrp>
  <descripGrp><descrip type="Fachgebiet">Hydraulics</descrip></descripGrp>
  <languageGrp><language type="English" lang="EN-US"/>
    <descripGrp><descrip type="Definition">Controls the flow in a <xref Tlink="English:pipe">pipe</xref></descrip>
      <descripGrp><descrip type="Source">Manual</descrip></descripGrp></descripGrp>
    <termGrp><term>valve</term><descripGrp><descrip type="Part of Speech">noun</descrip></descripGrp></termGrp>
  </languageGrp>
  <languageGrp><language type="Deutsch" lang="DE"/>
    <termGrp><term>Klappe</term><descripGrp><descrip type="Status">verboten</descrip></descripGrp></termGrp>
    <termGrp><term>Absperrventil</term></termGrp>
    <termGrp><term>Ventil</term><descripGrp><descrip type="Status">Preferred</descrip></descripGrp></termGrp>
  </languageGrp>
  <languageGrp><language type="Japanese"/>
    <termGrp><term>弁</term><descripGrp><descrip type="Status">Draft</descrip></descripGrp></termGrp>
  </languageGrp>
</conceptGrp>
<conceptGrp><concept>8</concept>
  <languageGrp><language type="Deutsch" lang="DE"/><termGrp><term>Rohr</term></termGrp></languageGrp>
</conceptGrp>
</mtf>
"""


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-8"])
def test_multiterm_entries_are_imported_with_statuses_and_fields(cli, encoding):
    Path("termbase.xml").write_text(MULTITERM_XML.format(encoding=encoding), encoding=encoding)
    report = cli("import", "termbase.xml", "--from", "en", "--json").json
    assert (report["added"], report["skipped"], [draft["file"] for draft in report["drafts"]]) == (1, 1, ["弁"])
    with Client() as client:
        [concept], [german] = client.termbase, client.lookup("valve", "de")
    assert (german.form, german.admitted, german.forbidden) == ("Ventil", ["Absperrventil"], ["Klappe"])
    assert (concept.definition, concept.category) == ("Controls the flow in a pipe", "Hydraulics")
    assert (concept.get_note("partOfSpeech"), concept.notes["Source:en"]) == ("noun", "Manual")
    assert concept.slots["ja"].forms == []
