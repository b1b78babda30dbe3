import csv
import datetime

import openpyxl
import pytest

from termgate.editing import apply_term_correction
from termgate.editing.concepts import delete_concepts
from termgate.formats.glossaries.tables import read_table_rows
from termgate.model import AuditFinding, ChangeProposal, JudgeVerdict, TermForm, TranslationUsage
from termgate.review.invitations import Reviewer
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.usage import UsageExample, UsageExamples
from tests.editing.slot_helpers import record_attempt
from tests.glossary_factory import add_test_concept, create_glossary
from tests.review.review_client import MARKUP, ReviewTestClient, get_admitted_forms, get_form_and_state, set_fields


class ExportedSpreadsheet:
    """The exported queue, edited with openpyxl as an independent implementation."""

    def __init__(self, cli, *options):
        assert cli("review", "--export", "queue.xlsx", *options).status == 0
        self.cli, self.workbook = cli, openpyxl.load_workbook("queue.xlsx")
        self.worksheet = self.workbook["Queue"]
        self.titles = [cell.value for cell in self.worksheet[1]]

    def set_cells(self, row, cells):
        for title, value in cells.items():
            self.worksheet.cell(row, self.titles.index(title) + 1).value = value

    def save_and_import(self, *options):
        self.workbook.save("queue.xlsx")
        return self.cli("review", "--import", "queue.xlsx", "--reviewer", "agency", "--json", *options)


@pytest.fixture
def edited_spreadsheet(cli, termbase):
    sheet = ExportedSpreadsheet(cli)
    sheet.set_cells(2, {"Decision": "Accept ", "Comment": "Checked"})
    sheet.set_cells(3, {"Decision": 2})
    sheet.set_cells(4, {"Decision": "reject", "Your form": "بشرة"})
    sheet.set_cells(5, {"Decision": "reject"})
    return sheet


def assert_decisions_applied(termbase):
    assert [get_form_and_state(termbase, "skin", tag)[0] for tag in ("de", "ja", "ar")] == ["Haut", "皮膚", "بشرة"]
    assert resolve_concept(termbase, "skin").slots["ar"].rejected == ["جلد"]
    assert resolve_concept(termbase, "filler").slots["de"].rejected == ["Füller"]
    assert get_form_and_state(termbase, MARKUP, "th") == (None, "review")


def test_import_supports_dry_run_and_is_idempotent(edited_spreadsheet, termbase):
    before = list(termbase)
    assert edited_spreadsheet.save_and_import("--dry-run").json["applied"] == 4
    assert list(termbase) == before
    result = edited_spreadsheet.save_and_import()
    assert (result.status, result.json["applied"], result.json["undecided"]) == (0, 4, 1)
    assert_decisions_applied(termbase)
    accept_decision = termbase.list_decisions(resolve_concept(termbase, "skin"))[3]
    assert (accept_decision.action, accept_decision.who, accept_decision.detail) == ("accept", "agency", "Checked")
    after, result = list(termbase), edited_spreadsheet.save_and_import()
    assert (result.status, result.json["applied"], result.json["unchanged"], list(termbase)) == (0, 0, 4, after)


@pytest.mark.parametrize("custom_form", ["Pelle", "Haut", "haut", "Ha-ut"])
def test_reject_with_custom_form_is_idempotent(edited_spreadsheet, termbase, custom_form):
    edited_spreadsheet.set_cells(2, {"Decision": "reject", "Your form": custom_form})
    edited_spreadsheet.save_and_import()
    after, result = list(termbase), edited_spreadsheet.save_and_import()
    assert (result.status, result.json["unchanged"], list(termbase)) == (0, 4, after)
    assert get_form_and_state(termbase, "skin", "de") == (custom_form, "accepted")


def test_delimited_custom_form_splits_into_variants(edited_spreadsheet, termbase):
    edited_spreadsheet.set_cells(2, {"Decision": None, "Your form": "Kutis / Haut; Pelle"})
    edited_spreadsheet.save_and_import()
    assert (get_form_and_state(termbase, "skin", "de")[0], get_admitted_forms(termbase, "skin", "de")) == (
        "Kutis",
        ["Haut", "Pelle"],
    )
    assert edited_spreadsheet.save_and_import().json["unchanged"] == 4


def test_comment_without_decision_is_stored_once(edited_spreadsheet, termbase):
    edited_spreadsheet.save_and_import()
    edited_spreadsheet.set_cells(3, {"Comment": "An afterthought"})
    edited_spreadsheet.set_cells(6, {"Comment": "Ask a doctor"})
    slots = resolve_concept(termbase, MARKUP).slots
    assert [edited_spreadsheet.save_and_import(*options).json["comments"] for options in (["--dry-run"], [], [])] == [
        2,
        2,
        0,
    ]
    history = [d for term in ("skin", MARKUP) for d in termbase.list_decisions(resolve_concept(termbase, term))]
    assert [(d.language, d.detail, d.who) for d in history if d.action == "comment"] == [
        ("ja", "An afterthought", "agency"),
        ("th", "Ask a doctor", "agency"),
    ]
    assert resolve_concept(termbase, MARKUP).slots == slots


def test_invalid_or_orphaned_comment_is_reported(edited_spreadsheet, termbase):
    edited_spreadsheet.set_cells(5, {"Decision": None, "Comment": "x" * 1001})
    edited_spreadsheet.set_cells(6, {"Comment": "Too late"})
    delete_concepts(termbase, [MARKUP], actor="bo")
    report = edited_spreadsheet.save_and_import().json
    assert [[problem["row"] for problem in report[kind]] for kind in ("invalid", "conflicts")] == [[5], [6]]


def test_edited_definition_is_reported_and_decisions_are_applied(edited_spreadsheet, termbase):
    edited_spreadsheet.set_cells(2, {"Definition": "The outer organ"})
    edited_spreadsheet.set_cells(3, {"Definition": None})
    edited_spreadsheet.set_cells(5, {"Definition": "A gel"})
    result = edited_spreadsheet.save_and_import()
    assert [(row["row"], "new Definition" in row["message"]) for row in result.json["invalid"]] == [
        (2, True),
        (5, True),
    ]
    assert (result.status, resolve_concept(termbase, "skin").definition) == (1, "The body's cover")
    assert_decisions_applied(termbase)


def test_import_accepts_reordered_csv(cli, edited_spreadsheet, termbase, tmp_path):
    header, *lines = [row[::-1] for row in edited_spreadsheet.worksheet.iter_rows(values_only=True)]
    with (tmp_path / "queue.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["For Monday"], [], header, *lines[::-1], lines[0]])
    assert cli("review", "--import", "queue.csv").status == 0
    assert_decisions_applied(termbase)


def test_stale_rows_are_reported_as_conflicts(edited_spreadsheet, termbase):
    apply_term_correction(termbase, "skin", "ar", "override", ["أدمة"], actor="bo")
    delete_concepts(termbase, ["filler"], actor="bo")
    result = edited_spreadsheet.save_and_import()
    assert (result.status, result.json["applied"], [row["row"] for row in result.json["conflicts"]]) == (1, 2, [4, 5])
    assert resolve_concept(termbase, "skin").slots["ar"].rejected == []


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"Decision": "maybe"}, "not a decision"),
        ({"Decision": "accept 2"}, "no Form 2"),
        ({"Decision": "retry", "Your form": "Gel"}, "Clear one"),
        ({"Decision": "skip", "Your form": "Gel"}, "Clear one"),
        ({"Your form": datetime.date(2027, 3, 4)}, "Format the cell as text"),
        ({"Your form": "x" * 300}, "at most 250"),
        ({"Term": "skin"}, "only some columns were sorted"),
        ({"Key": None}, "missing or damaged"),
        ({"Decision": None, "Form 1": "Filler"}, "not as it was exported"),
        ({"Decision": "accept", "Form 1": "F?ller"}, "not as it was exported"),
        ({"Your form": "?? ???"}, "save as XLSX"),
    ],
)
def test_invalid_row_is_reported_and_others_are_applied(edited_spreadsheet, termbase, cells, message):
    edited_spreadsheet.set_cells(5, cells)
    result = edited_spreadsheet.save_and_import()
    [problem] = result.json["invalid"]
    assert (result.status, result.json["applied"], problem["row"]) == (1, 3, 5)
    assert message in problem["message"]
    assert get_form_and_state(termbase, "filler", "de") == (None, "exhausted")


def test_conflicting_duplicate_rows_are_invalid(edited_spreadsheet, termbase):
    edited_spreadsheet.worksheet.append([cell.value for cell in edited_spreadsheet.worksheet[2]])
    edited_spreadsheet.set_cells(7, {"Decision": "reject"})
    assert [problem["row"] for problem in edited_spreadsheet.save_and_import().json["invalid"]] == [2, 7]
    assert get_form_and_state(termbase, "skin", "de") == (None, "review")


def test_exported_cells_are_formatted_as_text(cli, sqlite_store):
    termbase = create_glossary(sqlite_store)
    texts = ["=1+1", "+A1", "@x", "1/2", "007", "TRUE", "<r>x</r>", "_x0041_", "https://example.test", "{=1}", "'a"]
    for order, text in enumerate(texts):
        record_attempt(termbase, add_test_concept(termbase, text, order=order), "de", text)
    assert cli("review", "--export", "first.xlsx").status == 0
    assert [(row.cells[0], row.cells[3]) for row in read_table_rows("first.xlsx")][1:] == [
        (text, text) for text in texts
    ]
    worksheet = ExportedSpreadsheet(cli).worksheet
    assert {cell.data_type for row in worksheet for cell in row if cell.value} == {"s"}
    assert {cell.number_format for cell in worksheet["G"]} == {"@"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--export queue.xlsx", "may hold someone's decisions"),
        ("--export queue.csv", "must end in .xlsx"),
        ("--import terms.csv", "is not a queue"),
        ("--dry-run", "goes with --import"),
    ],
)
def test_invalid_arguments_exit_with_usage_error(cli, edited_spreadsheet, tmp_path, command, message):
    (tmp_path / "terms.csv").write_text("en,de\nskin,Haut\n")
    result = cli("review", *command.split())
    assert result.status == 2
    assert message in result.err


@pytest.mark.parametrize("cell_text", ["#NAME?", "n/a"])
def test_error_value_or_placeholder_is_invalid(edited_spreadsheet, cell_text):
    edited_spreadsheet.set_cells(2, {"Your form": cell_text})
    [problem] = edited_spreadsheet.save_and_import().json["invalid"]
    assert (problem["row"], cell_text in problem["message"]) == (2, True)


def test_rejecting_one_form_preserves_the_other(edited_spreadsheet, termbase):
    edited_spreadsheet.set_cells(2, {"Decision": "reject 2"})
    edited_spreadsheet.save_and_import()
    assert (resolve_concept(termbase, "skin").slots["de"].rejected, get_form_and_state(termbase, "skin", "de")[1]) == (
        ["Fell"],
        "review",
    )


def test_import_is_recorded_as_single_undo_step(edited_spreadsheet, termbase):
    edited_spreadsheet.save_and_import()
    agency_client = ReviewTestClient(termbase, Reviewer("agency"))
    assert agency_client.undo_last_step()["message"] == "Undone: Applied the decisions in queue.xlsx."
    assert len(agency_client.get_rows()) == 5


def test_signoff_spreadsheet_round_trip(cli, sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["de"])
    add_test_concept(termbase, "fine", {"de": "gut"})
    add_test_concept(termbase, "scar", {"de": [TermForm("Narbe"), TermForm("Wundmal", "admitted")]}, uses=900)
    site = add_test_concept(termbase, "site", {"de": "Seite"})
    set_fields(termbase, "site", "de", usage=[TranslationUsage("Website", 19, 20), TranslationUsage("Seite", 1, 20)])
    examples = UsageExamples([], {"de": [UsageExample("Your site", "Ihre Website", "Website")]})
    termbase.get_table("usage", UsageExamples).put_many({site.id: examples})
    proposals = [ChangeProposal("definition", "A bill", "conflict"), ChangeProposal("form", "Faktura", "draft", "de")]
    add_test_concept(
        termbase,
        "invoice",
        {"de": "Rechnung"},
        proposals=[*proposals, ChangeProposal("form", "Nota", "draft", "de", "admitted")],
        uses=2,
    )
    add_test_concept(termbase, "latency", {"de": "Latenz"})
    set_fields(termbase, "latency", "de", findings=[AuditFinding("Latenz", "Too short.")])
    sheet = ExportedSpreadsheet(cli, "--state", "unapproved")
    lines = [" ".join(filter(None, row)) for row in sheet.worksheet.iter_rows(min_row=2, values_only=True)]
    expected_texts = [
        "variants: Wundmal",
        "Website (19): Your site → Ihre Website",
        "A bill",
        "Faktura",
        "Nota",
        "Too short.",
    ]
    assert [expected_text in line for expected_text, line in zip(expected_texts, lines, strict=True)] == [True] * 6
    for row, decision in enumerate(["approve", "accept 2", "accept", "accept", "reject", "accept"], 2):
        sheet.set_cells(row, {"Decision": decision})
    assert [
        (result.status, result.json["applied"]) for result in (sheet.save_and_import(), sheet.save_and_import())
    ] == [(0, 6), (0, 0)]
    assert ReviewTestClient(termbase).get_rows("/signoff") == []
    assert [get_form_and_state(termbase, term, "de")[0] for term in ("site", "invoice")] == ["Website", "Rechnung"]
    assert (get_admitted_forms(termbase, "scar", "de"), resolve_concept(termbase, "invoice").definition) == (
        ["Wundmal"],
        "A bill",
    )


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        ({"Your form": "ok"}, None),
        ({"Your form": "Reject"}, None),
        ({"Your form": "Kutis\nPelle"}, None),
        ({"Your form": "Kutis\n"}, "Kutis"),
        ({"Your form": "OK", "Decision": "accept"}, "OK"),
        ({"Decision": "✔️"}, "Haut"),
        ({"Decision": "Y"}, "Haut"),
    ],
)
def test_custom_form_cell_is_validated(cli, termbase, cells, form):
    sheet = ExportedSpreadsheet(cli)
    sheet.set_cells(2, cells)
    assert (sheet.save_and_import().status, get_form_and_state(termbase, "skin", "de")[0]) == (0 if form else 1, form)


def test_question_and_answer_travel_with_spreadsheet(cli, termbase):
    sheet = ExportedSpreadsheet(cli)
    sheet.set_cells(2, {"Decision": "ask", "Comment": "=Human or animal?"})
    sheet.worksheet.cell(2, sheet.titles.index("Comment") + 1).data_type = "s"
    assert [sheet.save_and_import().json["comments"] for _ in range(2)] == [1, 0]
    sheet = ExportedSpreadsheet(cli, "--force", "--state", "questions")
    cell = sheet.worksheet.cell(2, sheet.titles.index("Discussion") + 1)
    assert (cell.value, cell.data_type) == ("Open question from agency: =Human or animal?", "s")
    sheet.set_cells(2, {"Decision": "answer", "Comment": "Human"})
    assert [sheet.save_and_import("--reviewer", "ana").json["comments"] for _ in range(2)] == [1, 0]
    [question] = resolve_concept(termbase, "skin").questions
    assert (question.answer, question.answered_by) == ("Human", "ana")
    sheet = ExportedSpreadsheet(cli, "--force")
    assert "ana (answer): Human" in sheet.worksheet.cell(2, sheet.titles.index("Discussion") + 1).value


def test_sentence_as_custom_form_is_reported(cli, termbase):
    sheet = ExportedSpreadsheet(cli)
    sheet.set_cells(2, {"Your form": "Is this about people?"})
    assert "looks like a sentence" in sheet.save_and_import().json["invalid"][0]["message"]
    assert get_form_and_state(termbase, "skin", "de")[0] is None


def test_row_offers_dominant_and_active_translations_before_rare_ones(cli, sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["pl"])
    concept = add_test_concept(termbase, "workflow", {"pl": [TermForm("przepływ", stale=True)]})
    usage = [TranslationUsage("proces", 21, 26), TranslationUsage("obieg", 2, 26), TranslationUsage("tok", 2, 26)]
    set_fields(termbase, "workflow", "pl", usage=usage)
    record_attempt(termbase, concept, "pl", "proces", "procedura", verdict=JudgeVerdict(False, "Too broad."))
    sheet = ExportedSpreadsheet(cli)
    assert [sheet.worksheet.cell(2, sheet.titles.index(title) + 1).value for title in ("Form 1", "Form 2")] == [
        "proces",
        "przepływ",
    ]
