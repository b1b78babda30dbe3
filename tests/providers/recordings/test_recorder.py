import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.errors import InputError
from termgate.example import CLINIC
from termgate.formats import glossaries
from termgate.languages.normalization import clean_text
from termgate.model import GateEvidence, GeneratorResponse, JudgeVerdict, TranslationCandidate
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunRequest
from termgate.providers.base import BackTranslationQuery, GenerationQuery, JudgeQuery, PromptConcept
from termgate.providers.recordings.recorder import ResponseRecorder
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.providers.vectors import normalize_vectors
from termgate.settings import Settings
from termgate.workspace import Workspace
from tests.fakes import FakeModelBehavior
from tests.providers.question_builders import GLOSSARY

TEXTS = st.text("aé \"',;|\\=-+@皮", min_size=1, max_size=8).map(clean_text).filter(bool)
UP, LEFT = normalize_vectors([[0, 1], [1, 0]]).values()


def write_recording(directory, forms, vectors=(), embedder="e"):
    recorder = ResponseRecorder(directory)
    for subject, form in forms:
        candidate = TranslationCandidate(form, "a", back=f"{form} back", verdict=JudgeVerdict(False, form))
        recorder.add_evidence(
            subject, "de", GateEvidence(GeneratorResponse(form), GeneratorResponse(noise=True), [candidate])
        )
    recorder.add_vectors(dict(vectors))
    recorder.save_recording("en", {"generator_a": "m", "embedder": embedder})
    return ReplayServiceFactory(directory)


def replay_translations(replay, *subjects):
    reply = replay.create_generator("generator_a", GLOSSARY).send_request(
        [GenerationQuery(subject, "de") for subject in subjects]
    )
    return [answer.text for answer in reply.answers.values()]


def read_term_entries(directory):
    return glossaries.read_glossary(directory / "terms.csv", source="en", for_fill=True).entries


@settings(max_examples=30)
@given(TEXTS, TEXTS)
def test_arbitrary_text_round_trips_through_recording(tmp_path_factory, term, form):
    subject = PromptConcept("c", term)
    replay = write_recording(tmp_path_factory.mktemp("recording"), [(subject, form)])
    assert replay_translations(replay, subject) == [form]
    assert (
        replay.create_generator("generator_b", GLOSSARY).send_request([GenerationQuery(subject, "de")]).answers[0].noise
    )
    assert replay.create_back_translator(GLOSSARY).send_request([BackTranslationQuery(form, "de")]).answers == {
        0: f"{form} back"
    }
    assert replay.create_judge(GLOSSARY).send_request([JudgeQuery(subject, "de", form)]).answers == {
        0: JudgeVerdict(False, form)
    }


def test_terms_csv_round_trips_concepts_and_escapes_formulas(tmp_path):
    write_recording(tmp_path, [(PromptConcept("abc", "=sum", "adds, up", ["total", "a;b"], "maths"), "=Summe")])
    (entry,) = read_term_entries(tmp_path)
    assert (entry.id, entry.definition, entry.category) == ("abc", "adds, up", "maths")
    assert [form.text for form in entry.terms] == ["=sum", "total", "a;b"]
    assert "'=sum\tde\t'=Summe" in (tmp_path / "generations.tsv").read_text()


@pytest.mark.parametrize("definitions", [("of a river", "for money"), ("", "")])
def test_second_run_merges_homograph_into_recording(tmp_path, definitions):
    river, money = (PromptConcept(f"b{n}", "bank", text) for n, text in enumerate(definitions))
    skin = PromptConcept("s", "skin")
    write_recording(tmp_path, [(river, "Ufer"), (skin, "Fell")], {"bank": UP})
    replay = write_recording(tmp_path, [(money, "Bank"), (skin, "Haut")], {"skin": LEFT})
    assert replay_translations(replay, river, money, skin) == ["Ufer", "Bank", "Haut"]
    assert replay.create_embedder().send_request(["bank", "skin"]).answers == {0: UP, 1: LEFT}
    assert [entry.id for entry in read_term_entries(tmp_path)] == ["b0", "s", "b1"]


def test_redefined_concept_keeps_id(tmp_path):
    write_recording(tmp_path, [(PromptConcept("c1", "bank", "of a river"), "Ufer")])
    write_recording(tmp_path, [(PromptConcept("c1", "bank", "for money"), "Bank")])
    assert [(entry.id, entry.definition) for entry in read_term_entries(tmp_path)] == [
        ("", "of a river"),
        ("c1", "for money"),
    ]


def test_case_variants_keep_distinct_vectors(tmp_path):
    replay = write_recording(tmp_path, [], {"MW": UP, "mW": LEFT, "Skin": UP})
    assert replay.create_embedder().send_request(["MW", "mW", "Skin"]).answers == {0: UP, 1: LEFT, 2: UP}
    assert "skin" in replay.vectors


def test_recorder_rejects_incompatible_directory(tmp_path):
    write_recording(tmp_path / "old", [], {"skin": UP})
    with pytest.raises(InputError, match="another embedder"):
        ResponseRecorder(tmp_path / "old").prepare_directory("en", {"embedder": "other"})
    with pytest.raises(InputError, match="from en"):
        ResponseRecorder(tmp_path / "old").prepare_directory("fr", {})
    (tmp_path / "terms.csv").write_text("en,notes\nskin,mine\n")
    with pytest.raises(InputError, match="would overwrite"):
        ResponseRecorder(tmp_path)


def run_fill_and_get_slots(workspace, terms, **options):
    fill = FillOperation(workspace, terms, RunRequest(languages=["de", "th", "zh-Hant"]), source="en", **options)
    fill.add_terms()
    fill.run_fill()
    slots = {
        (concept.id, language): (slot.state, slot.reason, [form.text for form in slot.forms])
        for concept in workspace.open()
        for language, slot in concept.slots.items()
    }
    workspace.close()
    return slots


def test_replay_reproduces_live_run(fake_vendors, tmp_path):
    fake_vendors.behavior, recording_directory = FakeModelBehavior.from_recording(CLINIC), tmp_path / "kept"
    live_slots = run_fill_and_get_slots(
        Workspace(tmp_path / "live.db", settings=fake_vendors.build_settings()),
        CLINIC / "terms.csv",
        record=recording_directory,
    )
    request_count = len(fake_vendors.log)
    replayed_slots = run_fill_and_get_slots(
        Workspace(tmp_path / "again.db", settings=Settings()),
        recording_directory / "terms.csv",
        recording=recording_directory,
    )
    assert (replayed_slots, len(fake_vendors.log)) == (live_slots, request_count)
    assert ("accepted", None, ["Körperform"]) in live_slots.values()
