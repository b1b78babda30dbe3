import shutil
import unicodedata

import numpy as np
import pytest

from termgate.errors import InputError
from termgate.example import CLINIC
from termgate.model import GeneratorResponse, Glossary, JudgeVerdict
from termgate.providers.base import BackTranslationQuery, GenerationQuery, JudgeQuery, PromptConcept
from termgate.providers.recordings.replay import ReplayServiceFactory
from termgate.settings import MINILM
from tests.providers.question_builders import GLOSSARY

HEADER = "term\tlanguage\ta\tb\n"


def create_recording(directory, generations=HEADER, backs="language\tform\ttext\n", **extra_tables):
    for name, text in {"generations": generations, "back_translations": backs, **extra_tables}.items():
        (directory / f"{name}.tsv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return ReplayServiceFactory(directory)


def replay_answers(replay, *subjects, language="de", role="generator_a"):
    subjects = [PromptConcept("c", subject) if isinstance(subject, str) else subject for subject in subjects]
    reply = replay.create_generator(role, GLOSSARY).send_request(
        [GenerationQuery(subject, language) for subject in subjects]
    )
    assert reply.unavailable == set(range(len(subjects))) - reply.answers.keys()
    return [reply.answers.get(n) for n in range(len(subjects))]


def test_example_recording_supports_every_role():
    clinic, shape = ReplayServiceFactory(CLINIC), PromptConcept("c", "body shape")
    assert replay_answers(clinic, shape, "Click here", "unheard of") == [
        GeneratorResponse("Körperform"),
        GeneratorResponse(noise=True),
        None,
    ]
    assert replay_answers(clinic, shape, language="es", role="generator_b") == [GeneratorResponse("silueta")]
    assert clinic.create_back_translator(GLOSSARY).send_request(
        [BackTranslationQuery("Körperform", "de-DE")]
    ).answers == {0: "Body shape"}
    assert clinic.create_judge(GLOSSARY).send_request([JudgeQuery(shape, "de", "Körperform")]).answers == {
        0: JudgeVerdict(True)
    }
    assert len(clinic.create_embedder().send_request(["Body shape"]).answers[0]) == 384 * 2
    assert (clinic.get_model_name("embedder"), len(clinic.languages)) == (MINILM, 11)


def test_replay_parses_tsv_with_bom_crlf_and_nfd(tmp_path):
    text = "\ufeffTerm \tLanguage\tB\tA\r\n\r\n café \tde_DE\t\tCafé\t\r\nblank\tde-DE\r\n"
    replay = create_recording(tmp_path, unicodedata.normalize("NFD", text))
    assert replay_answers(replay, "café", "blank") == [GeneratorResponse("Café"), GeneratorResponse()]


def test_lookup_prefers_exact_spelling_and_keeps_unit_case(tmp_path):
    replay = create_recording(tmp_path, HEADER + "MW\tde\tMega\t\nmW\tde\tMilli\t\nMg\tde\tx\t\nskin\tde\tHaut\t\n")
    assert replay_answers(replay, "mW", "MW", "mg", "Skin") == [
        GeneratorResponse("Milli"),
        GeneratorResponse("Mega"),
        None,
        GeneratorResponse("Haut"),
    ]


def test_homographs_are_disambiguated_by_id_or_definition(tmp_path):
    replay = create_recording(
        tmp_path, "term\tlanguage\ta\tb\tconcept\nbank\tde\tUfer\t\tof a river\nbank\tde\tBank\t\tb2\n"
    )
    subjects = (
        PromptConcept("b1", "bank", "of a river"),
        PromptConcept("b2", "bank"),
        PromptConcept("b3", "bank", "of switches"),
    )
    assert replay_answers(replay, *subjects) == [GeneratorResponse("Ufer"), GeneratorResponse("Bank"), None]


def test_missing_optional_files_disable_roles(tmp_path):
    replay = create_recording(tmp_path)
    assert (
        replay.create_judge(GLOSSARY),
        replay.create_embedder(),
        replay.has_role("judge"),
        replay.get_model_name("embedder"),
    ) == (
        None,
        None,
        False,
        "",
    )


def test_cache_keys_differ_between_recordings_and_live_models(tmp_path):
    (tmp_path / "recording.toml").write_text('[models]\ngenerator_a = "gpt-6-luna"\ngenerator_b = "gpt-6-luna"\n')
    services = [
        create_recording(tmp_path, HEADER + row).create_generator(role, GLOSSARY)
        for row in ("skin\tde\tHaut\tHaut\n", "skin\tde\tFell\tFell\n")
        for role in ("generator_a", "generator_b")
    ]
    assert len({service.prompt_version for service in services}) == 4
    assert services[0].model == "recorded:gpt-6-luna"


def test_embedder_without_manifest_gets_recorded_prefix(tmp_path):
    shutil.copytree(CLINIC, tmp_path / "copy", ignore=shutil.ignore_patterns("*.toml"))
    assert ReplayServiceFactory(tmp_path / "copy").get_model_name("embedder").startswith("recorded:")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"generations": ""}, "first row"),
        ({"generations": "term,language,a,b\n"}, "tab-separated"),
        ({"generations": HEADER.encode("utf-16")}, "not UTF-8"),
        ({"generations": HEADER + "skin\tGerrman\tHaut\tHaut\n"}, "line 2: Unknown language"),
        ({"generations": HEADER + 'skin\tde\t"Haut\tHaut\nscar\tde\tNarbe\tNarbe\n'}, "quoting"),
        ({"generations": HEADER + "skin\tde\tHaut\tHaut\tFell\n"}, "line 2: more cells"),
        ({"generations": HEADER + "bank\tde\tUfer\tUfer\nbank\tde\tBank\tBank\n"}, "line 3.*homographs"),
        ({"generations": HEADER + "\tde\tHaut\tHaut\n"}, "line 2: `term` is empty"),
        ({"verdicts": "term\tlanguage\tform\tverdict\nskin\tde\tHaut\tmaybe\n"}, "yes or no"),
    ],
)
def test_invalid_table_raises_input_error(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        create_recording(tmp_path, **files)


def test_invalid_recording_directory_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="no directory"):
        ReplayServiceFactory(tmp_path / "absent")
    with pytest.raises(InputError, match=r"no generations\.tsv"):
        ReplayServiceFactory(tmp_path)
    with pytest.raises(InputError, match="recorded from en"):
        ReplayServiceFactory(CLINIC).validate_configuration(Glossary("g", "fr"), ["de"])


@pytest.mark.parametrize(
    "arrays",
    [
        {"texts": np.array(["a"], dtype=object), "vectors": np.ones((1, 2))},
        {"texts": np.array(["a", "b"]), "vectors": np.ones((1, 2))},
        {"vectors": np.ones((1, 2))},
    ],
    ids=["pickled", "uneven", "no texts"],
)
def test_invalid_embeddings_file_raises_input_error(tmp_path, arrays):
    np.savez(tmp_path / "embeddings.npz", **arrays)
    with pytest.raises(InputError, match=r"embeddings\.npz"):
        create_recording(tmp_path)
