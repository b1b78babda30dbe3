import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.formats.tracked.document import GlossaryDocument
from termgate.formats.tracked.records import STATUSES, compute_default_id, encode_record, project_concept
from termgate.languages.normalization import clean_text
from termgate.model import Concept, Slot, TermForm

HEADER = "source: en\nlanguages: [de, 'no', id]\nconcepts:\n"
LANGUAGES = ["de", "no", "id"]

raw_texts = st.one_of(
    st.sampled_from(["no", "null", "1.10", "a: b", "a #b", "- a", "*a", "{a}", "a, b", "it's", '"a"', "\\", "~", "="]),
    st.text(st.characters(exclude_categories=["Cs"]), max_size=6),
)
texts = raw_texts.map(clean_text).filter(lambda text: text and text == clean_text(text))
notes = st.dictionaries(raw_texts, raw_texts, max_size=1)
forms = st.builds(
    TermForm,
    texts,
    st.sampled_from(STATUSES),
    st.sampled_from(["override", "imported", "consensus", "scraped", "agency 2"]),
    st.booleans(),
    notes,
    st.booleans(),
    st.sampled_from(["", "1e5"]),
)
slots = st.builds(
    Slot,
    st.sampled_from(["open", "accepted"]),
    st.lists(forms, max_size=3),
    rejected=st.lists(texts, max_size=1),
    linked=st.lists(st.just("c1"), max_size=1),
)
concepts = st.builds(
    Concept,
    st.sampled_from(["c1", "007", "a b", compute_default_id("no")]),
    st.lists(forms, min_size=1, max_size=2),
    st.just("") | texts,
    st.just("") | texts,
    st.booleans(),
    st.booleans(),
    notes,
    st.dictionaries(st.sampled_from(LANGUAGES), slots),
)


def parse_entries(text):
    return GlossaryDocument((HEADER + text).encode(), "g.yaml")


def get_only_record(document):
    [(_, record)] = document.iter_records()
    return record


@given(st.lists(st.lists(concepts, max_size=3), min_size=1, max_size=2))
def test_written_records_are_read_back_unchanged(updates):
    document = parse_entries("")
    for update in updates:
        document.update_entries({c.id: encode_record(project_concept(c, LANGUAGES)) for c in update})
        data, expected_snapshot = document.serialize(), document.snapshot
        document = GlossaryDocument(data, "g.yaml")
        assert document.snapshot == expected_snapshot
        assert len(yaml.safe_load(data)["concepts"] or []) == len(expected_snapshot.records)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- term: a\n<<<<<<< HEAD\n  de: A\n=======\n", "g.yaml:5: unresolved merge conflict"),
        ("- term: a\n- term: b\n  de: x: y\n", "g.yaml:6: invalid YAML"),
        ('- term: a\n  de: "A\n- term: b\n', "g.yaml:5: invalid YAML"),
        ("- term: a\n\tde: A\n", "g.yaml:[45]: invalid YAML"),
        ("- term: a\n  de: A\x00\n", "g.yaml:5: invalid YAML"),
        ("- term: a\n\n# Comment\n- term: a\n", "g.yaml:7: the term 'a' is listed twice, also on line 4"),
        ("- term: a\n  concept_id: '1'\n  definition: x\n- term: a\n", "g.yaml:7: the term 'a' is listed twice"),
        ("- term: a\n  concept_id: '1'\n- term: b\n  concept_id: '1'\n", "g.yaml:6: 'b' has the same id as 'a'"),
        ("- term: a\n  de: A\n  de: B\n", "g.yaml:6: the key 'de' is listed twice"),
        ("- term: a\n  fr: A\n", "g.yaml:5: 'fr' is neither a field nor"),
        ("- term: a\n  de: {forbiden: A}\n", "g.yaml:5: expected a text"),
        ("- term: a\n  de: {admitted: A, B}\n", "g.yaml:5: expected a text"),
        ("- term: a\n  do_not_translate: maybe\n", "g.yaml:5: `do_not_translate` must be"),
        ("- term: &x a\n  de: *x\n", "g.yaml:5: aliases are not supported"),
        ("- de: A\n", "g.yaml:4: the entry has no `term`"),
        ("- a\n", "g.yaml:4: expected `- term"),
        ("  a: b\n", "g.yaml:4: expected `- term"),
        ("- term: a\nterm: b\n", "g.yaml:5: .*unknown field `term`"),
        ("- term: " + "[" * 10 + "\n", "g.yaml:4: unexpected nesting"),
        (f"- term: {'a' * 251}\n", "g.yaml:4: .*the limit is 250"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_entry_is_reported_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_entries(text)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"source: en\nlanguages: [de_DE]\nconcepts:\n", "g.yaml:2: write the language de_DE as de-DE"),
        (b"source: en\nconcepts: [{term: a}]\n", "g.yaml:2: write each concept"),
        (b"languages: [de]\nconcepts:\n", "g.yaml:1: .*`source`"),
        (b"source: en\nconcepts:\n- term: gr\xf6\xdfe\n", "g.yaml:3: the file is not UTF-8"),
        (b"Some text\n", "g.yaml:[12]: "),
    ],
)
def test_invalid_header_or_encoding_is_reported_with_its_line(data, message):
    with pytest.raises(InputError, match=message):
        GlossaryDocument(data, "g.yaml")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_update_changes_only_the_lines_of_changed_values(newline):
    text = HEADER + (
        "# Agreed with legal\n"
        "- term: 'folder'\n"
        "  id: map   # Indonesian\n"
        "  definition: >\n"
        "    Contains\n"
        "    files\n"
        "  de: Ordner  # Not Verzeichnis\n"
        "- {term: zip, de: Zip}\n"
    )
    document = GlossaryDocument(text.replace("\n", newline).encode(), "g.yaml")
    record = document.snapshot.get_concept(compute_default_id("folder"))
    record.slots["de"].forms[0].text, record.category = "Mappe", "UI"
    document.update_entries({record.id: encode_record(record)})
    expected_text = text.replace("Ordner", "Mappe").replace("files\n", "files\n  category: UI\n")
    assert document.serialize().decode() == expected_text.replace("\n", newline)


def test_entries_are_inserted_under_their_letter_heading():
    document = GlossaryDocument.create("g.yaml", "en")
    records = [project_concept(Concept(term, [TermForm(term)]), ()) for term in ("Zoom", "éclair", "3D", "ear", "a")]
    for record in records:
        document.update_entries({record.id: encode_record(record)})
    lines = [line.split()[-1] for line in document.serialize().decode().splitlines() if "#" in line or "_id" in line]
    assert (lines[:10], lines[-2:]) == (['"3D"', "A", "a", "B", "C", "D", "E", "ear", "éclair", "F"], ["Z", "Zoom"])


def test_hand_edit_approves_machine_translation_and_redefinition_makes_it_stale():
    document = parse_entries("")
    concept = Concept("c1", [TermForm("tap")], "A touch", slots={"de": Slot(forms=[TermForm("Tipp", checked=True)])})
    document.update_entries({"c1": encode_record(project_concept(concept, LANGUAGES))})

    def read_edited_form(old, new):
        return get_only_record(GlossaryDocument(document.serialize().replace(old, new), "g.yaml")).slots["de"].forms

    assert read_edited_form(b"Tipp", b"Tippen") == [TermForm("Tippen", origin="override")]
    assert read_edited_form(b"A touch", b"A faucet") == [TermForm("Tipp", stale=True)]
    assert read_edited_form(b"A touch", b"a touch.") == [TermForm("Tipp", checked=True)]


def test_keys_may_follow_the_concepts():
    document = GlossaryDocument(b"concepts:\n- term: a\n  de: A\nlanguages:\n- de\nsource: en\n", "g.yaml")
    document.update_header(["de", "ja"])
    assert document.serialize() == b"concepts:\n- term: a\n  de: A\nlanguages: [de, ja]\nsource: en\n"
