"""Active translations after complete runs, using the shipped prompts where they affect the result."""

import json

import pytest

from termgate import Client
from termgate.editing import apply_term_correction
from termgate.example import CLINIC
from termgate.gate.active_translations import get_active_translations
from termgate.model import GeneratorResponse, Glossary, JudgeVerdict, TermForm, TranslationUsage
from termgate.pipeline import glossary_analysis
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunRequest, TermInput
from termgate.providers.prompts.generate import GenerationTask
from termgate.providers.prompts.judge import JudgeTask
from termgate.settings import Settings
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.usage import UsageExample, UsageExamples
from termgate.workspace import Workspace
from tests.fakes import FakeVendors
from tests.glossary_factory import add_test_concept, create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, build_fake_vector, run_scripted_fill


@pytest.fixture
def termbase(sqlite_store):
    return create_glossary(sqlite_store, targets=["fr"])


def get_slot(termbase, term):
    return resolve_concept(termbase, term).slots["fr"]


def get_active_texts(termbase, term, language="fr"):
    return [form.text for form in get_active_translations(resolve_concept(termbase, term), language).allowed_forms]


def set_usage(termbase, term, usage, **fields):
    def replace_usage(concept):
        concept.slots["fr"].usage = [TranslationUsage(*pair, sum(usage.values()), **fields) for pair in usage.items()]

    termbase.edit_concepts([resolve_concept(termbase, term).id], replace_usage)


def render_prompt_payloads(providers):
    tasks = {"generator_a": GenerationTask, "judge": JudgeTask}
    payload_objects = (
        task(Glossary("g", "en")).build_payload(providers.questions_by_role[role]) for role, task in tasks.items()
    )
    return [json.dumps(payload, ensure_ascii=False) for payload in payload_objects]


def override_responses(providers, role, answer):
    default_response = providers.build_response
    providers.build_response = lambda requested_role, question: (
        (requested_role == role and answer(question)) or default_response(requested_role, question)
    )
    return providers


def test_matching_back_translation_needs_review_without_judge(termbase):
    run_scripted_fill(termbase, ScriptedProviders(missing_roles=["judge"]), terms=[TermInput("switch")])
    assert (get_active_texts(termbase, "switch"), get_slot(termbase, "switch").state) == ([], "review")


def test_number_mismatch_is_dropped_before_judge(termbase):
    providers = ScriptedProviders(
        forms={"5th toe": "quatrième orteil"}, back_translations={"quatrième orteil": "4th toe"}
    )
    assert run_scripted_fill(termbase, providers, terms=[TermInput("5th toe")]).total.dropped == {"back_translation": 1}
    assert not providers.questions_by_role["judge"]


def test_history_records_ranking_reason(termbase):
    providers = ScriptedProviders(forms={"scar": ("balafre", "cicatrice")})
    override_responses(providers, "judge", lambda question: JudgeVerdict(True, rank=int(question.form == "balafre")))
    run_scripted_fill(termbase, providers, terms=[TermInput("scar")])
    assert get_active_texts(termbase, "scar") == ["cicatrice", "balafre"]
    assert "the judge put it first" in termbase.list_decisions(resolve_concept(termbase, "scar"))[-1].detail


def test_generator_and_judge_prompts_include_term_context(sqlite_store):
    termbase = create_glossary(sqlite_store, targets=["fr", "de"])
    add_test_concept(termbase, "page", {"fr": "feuillet", "de": "Seite"})
    add_test_concept(
        termbase, "lock page", {"fr": "page d'écluse", "de": "Schleusenseite"}, notes={"context": "A canal's page"}
    )
    notes = {"partOfSpeech": "verb", "context": "Lock page before editing"}
    key = add_test_concept(termbase, "lock page", {"de": "Seite sperren"}, notes=notes, definition="to freeze").id
    example = UsageExample("You cannot lock page 2", "Impossible de figer la page 2", "figer la page")
    termbase.get_table("usage", UsageExamples).put_many(
        {key: UsageExamples(["Only owners lock page"], {"fr": [example]})}
    )
    set_usage(termbase, key, {"figer la page": 1})
    run_scripted_fill(termbase, providers := ScriptedProviders())
    expected_fragments = [
        '"verb"',
        "before editing",
        "Only owners",
        "Seite sperren",
        "feuillet",
        "écluse",
        "canal",
        "Impossible",
    ]
    assert [
        [text for text in expected_fragments if text not in payload] for payload in render_prompt_payloads(providers)
    ] == [[], []]


def test_imported_part_of_speech_and_context_appear_in_prompts(tmp_path):
    (tmp_path / "terms.csv").write_text("term,part of speech,context\nlock,verb,Lock the page\n")
    workspace = Workspace(":memory:", settings=Settings())
    operation = FillOperation(
        workspace, tmp_path / "terms.csv", RunRequest(languages=["de"]), source="en", recording=CLINIC
    )
    operation.add_terms()
    run_scripted_fill(operation.termbase, providers := ScriptedProviders())
    assert all(
        '"word_class": "verb", "sentences": ["Lock the page"]' in text for text in render_prompt_payloads(providers)
    )


def test_prompts_include_nearest_concept_translation(termbase):
    (
        add_test_concept(termbase, "version", {"fr": "version"}, definition="a release"),
        add_test_concept(termbase, "revision"),
    )
    run_scripted_fill(
        termbase,
        providers := override_responses(
            ScriptedProviders(), "embedder", lambda text: "sion" in text and build_fake_vector("version")
        ),
    )
    assert all('"a release", "has": {"fr": "version"}' in payload for payload in render_prompt_payloads(providers))


@pytest.mark.parametrize(
    ("approved", "language", "term", "generated_text", "expected"),
    [
        ({"publish": "Опубликовать", "save": "Сохранить"}, "ru", "delete", "удалить", "Удалить"),
        ({"Publish": "Опубликовать", "Save": "Сохранить"}, "ru", "Delete", "удалить", "Удалить"),
        ({"Botox": "Ботокс", "Rejuran": "Реджуран"}, "ru", "scar", "шрам", "шрам"),
        ({"publish": "опубликовать", "save": "сохранить"}, "ru", "delete", "удалить", "удалить"),
        ({"page": "Seite", "draft": "Entwurf"}, "de", "delete", "löschen", "löschen"),
        ({"publish": "Yayımla", "save": "Kaydet"}, "tr", "cancel", "iptal", "İptal"),
        ({"publish": "Publiceren", "save": "Opslaan"}, "nl", "calibrate", "ijken", "IJken"),
        ({"publish": "Опубликовать", "save": "Сохранить"}, "ru", "beta blocker", "β-блокатор", "β-блокатор"),
        ({"publish": "Δημοσίευση", "save": "Αποθήκευση"}, "el", "delete", "διαγραφή", "Διαγραφή"),
        ({"publish": "Publier", "save": "Enregistrer"}, "fr", "nginx log", "nginx journal", "nginx journal"),
    ],
)
def test_new_translations_follow_glossary_capitalization(
    sqlite_store, approved, language, term, generated_text, expected
):
    termbase = create_glossary(sqlite_store, targets=[language])
    for source, form in approved.items():
        add_test_concept(termbase, source, {language: form})
    run_scripted_fill(termbase, ScriptedProviders(forms={term: generated_text}), terms=[TermInput(term)])
    assert get_active_texts(termbase, term, language) == [expected]


@pytest.mark.parametrize(
    ("role", "answer"), [("generator_b", GeneratorResponse(unclear=True)), ("judge", JudgeVerdict(False, unclear=True))]
)
def test_contradictory_definition_sends_slot_to_review(termbase, role, answer):
    providers = override_responses(ScriptedProviders(), role, lambda _: answer)
    assert (
        run_scripted_fill(termbase, providers, terms=[TermInput("upload", "to fetch from a server")]).total.waiting == 1
    )
    result_slot = get_slot(termbase, "upload")
    assert (result_slot.state, result_slot.reason, result_slot.attempts, result_slot.forms) == (
        "review",
        "definition",
        0,
        [],
    )
    assert run_scripted_fill(termbase, providers).cost == 0


def test_dominant_usage_requires_only_judge_request(termbase):
    add_test_concept(termbase, "child page")
    set_usage(termbase, "child page", {"sous-page": 19, "page enfant": 1})
    run_scripted_fill(termbase, providers := ScriptedProviders(missing_roles=["embedder"]))
    assert get_active_texts(termbase, "child page") == ["sous-page"]
    assert {role: len(questions) for role, questions in providers.questions_by_role.items()} == {"judge": 1}


@pytest.mark.parametrize(
    ("usage", "rejected_texts", "expected", "reason"),
    [
        ({"sous-page": 19, "page enfant": 1}, [], ["sous-page"], None),
        ({"sous-page": 10, "page enfant": 9}, [], ["page enfant"], "split"),
        ({"sous-pages": 19}, ["sous-pages"], ["page enfant"], "house"),
        ({"page enfant": 19}, ["page enfant"], ["page enfant"], None),
        ({"sous-page": 1}, [], ["page enfant"], None),
    ],
)
def test_usage_change_reopens_slot_once(termbase, usage, rejected_texts, expected, reason):
    providers = ScriptedProviders(forms={"child page": "page enfant"})
    run_scripted_fill(termbase, providers, terms=[TermInput("child page")])
    set_usage(termbase, "child page", usage)
    providers.rejected_texts = rejected_texts
    run_scripted_fill(termbase, providers)
    result_slot = get_slot(termbase, "child page")
    assert (get_active_texts(termbase, "child page"), result_slot.reason) == (expected, reason)
    assert result_slot.state == ("review" if reason else "accepted")
    set_usage(termbase, "child page", {text: strings + 1 for text, strings in usage.items()})
    assert run_scripted_fill(termbase, providers).cost == 0


@pytest.mark.parametrize(
    ("usage", "generated_text", "expected"),
    [
        ({"pédale": 3}, "pédale d’accélérateur", ["pédale d’accélérateur"]),
        ({"pédale": 3, "accélérateur": 2}, "accélérateur", ["accélérateur"]),
        ({"pédale": 3}, "accélérateur", []),
    ],
)
def test_refused_usage_does_not_block_its_generated_correction(termbase, usage, generated_text, expected):
    add_test_concept(termbase, "accelerator")
    set_usage(termbase, "accelerator", usage)
    providers = ScriptedProviders(forms={"accelerator": generated_text})
    providers.rejected_texts = ["pédale"]
    run_scripted_fill(termbase, providers)
    assert get_active_texts(termbase, "accelerator") == expected


def test_usage_does_not_override_approved_or_forbidden_translations(termbase):
    add_test_concept(termbase, "child page", {"fr": "page enfant"})
    add_test_concept(termbase, "draft", {"fr": [TermForm("ébauche", "forbidden", "imported")]})
    set_usage(termbase, "child page", {"sous-page": 19}), set_usage(termbase, "draft", {"ébauche": 19})
    run_scripted_fill(termbase, ScriptedProviders(forms={"draft": "brouillon"}))
    assert (get_active_texts(termbase, "child page"), get_active_texts(termbase, "draft")) == (
        ["page enfant"],
        ["brouillon"],
    )


def apply_override(termbase, text):
    apply_term_correction(termbase, "page", "fr", "override", [text], actor="me")


def reimport_translation(termbase, text):
    def replace_forms(concept):
        concept.slots["fr"].forms = [TermForm(text, origin="imported")]

    termbase.edit_concepts([resolve_concept(termbase, "page").id], replace_forms)


@pytest.mark.parametrize("change", [apply_override, reimport_translation])
@pytest.mark.parametrize(
    ("new_text", "rejected_texts", "expected"),
    [
        ("feuillet enfant", ["page enfant"], ["feuillet enfant"]),
        ("faux", ["faux"], ["page enfant"]),
        ("faux", ["faux", "page enfant"], []),
    ],
)
def test_translation_is_rechecked_when_dependency_changes(
    termbase, monkeypatch, change, new_text, rejected_texts, expected
):
    monkeypatch.setattr(glossary_analysis, "MIN_CHANGES_TO_SAVE", 1)
    add_test_concept(termbase, "page", {"fr": "page"})
    run_scripted_fill(
        termbase,
        ScriptedProviders(forms={"child page": "page enfant"}),
        terms=[TermInput("child page"), TermInput("web site")],
    )
    assert run_scripted_fill(termbase, ScriptedProviders()).cost == 0
    change(termbase, "feuillet")
    run_scripted_fill(
        termbase, providers := ScriptedProviders(forms={"child page": new_text}, rejected_texts=rejected_texts)
    )
    assert get_active_texts(termbase, "child page") == expected
    assert {(q.subject.term, q.related["page"]) for q in providers.questions_by_role["judge"]} == {
        ("child page", "feuillet")
    }
    assert not expected or run_scripted_fill(termbase, providers).cost == 0


def test_dry_run_counts_outdated_translations(termbase, tmp_path):
    add_test_concept(termbase, "page", {"fr": "page"})
    run_scripted_fill(termbase, ScriptedProviders(), terms=[TermInput("child page")])
    apply_override(termbase, "feuillet")
    with Client(tmp_path / "termgate.db", settings=FakeVendors.build_settings()) as client:
        assert client.estimate().slots == {"fr": 1}
    assert get_slot(termbase, "child page").state == "accepted"


def test_translation_rejected_after_definition_change_is_withdrawn(termbase):
    run_scripted_fill(
        termbase, ScriptedProviders(forms={"switch": "interrupteur"}), terms=[TermInput("switch", "of a lamp")]
    )
    termbase.edit_concepts(
        [resolve_concept(termbase, "switch").id], lambda concept: setattr(concept, "definition", "of a network")
    )
    assert get_active_texts(termbase, "switch") == ["interrupteur"]
    run_scripted_fill(termbase, ScriptedProviders(forms={"switch": "interrupteur"}, rejected_texts=["interrupteur"]))
    assert get_active_texts(termbase, "switch") == []


def test_retry_reuses_cached_negative_verdict(termbase):
    run_scripted_fill(
        termbase,
        ScriptedProviders(forms={"switch": ("faux", "pire")}, rejected_texts=["switch"]),
        terms=[TermInput("switch")],
    )
    run_scripted_fill(termbase, accepting_providers := ScriptedProviders(forms={"switch": "pire"}))
    assert (get_active_texts(termbase, "switch"), accepting_providers.questions_by_role["judge"]) == ([], [])
    run_scripted_fill(termbase, ScriptedProviders(forms={"switch": ("faux", "commutateur")}))
    assert get_active_texts(termbase, "switch") == ["commutateur"]


def test_reverted_change_causes_no_request(termbase):
    add_test_concept(termbase, "page", {"fr": "page"})
    run_scripted_fill(termbase, ScriptedProviders(), terms=[TermInput("child page")])
    apply_override(termbase, "feuillet"), apply_override(termbase, "page")
    assert run_scripted_fill(termbase, ScriptedProviders()).cost == 0


def test_shared_candidate_is_judged_once_and_provisional_holder_is_cleared(termbase):
    providers = ScriptedProviders(
        forms=dict.fromkeys(["lessor", "lessee", "tenant"], "locataire"), rejected_texts=["lessor"]
    )
    run_scripted_fill(termbase, providers, terms=[TermInput("lessor"), TermInput("lessee")])
    assert len(providers.questions_by_role["judge"]) == 2
    assert (get_slot(termbase, "lessor").state, get_slot(termbase, "lessee").linked) == ("open", [])


def test_example_glossary_reports_no_spurious_conflicting_concepts():
    request = RunRequest(languages=["de", "ja", "ru", "th", "ar"])
    operation = FillOperation(
        Workspace(":memory:", settings=Settings()), CLINIC / "terms.csv", request, source="en", recording=CLINIC
    )
    operation.add_terms(), operation.run_fill()
    evidence = [
        (c.term, d.evidence) for c in operation.termbase for d in operation.termbase.list_decisions(c) if d.evidence
    ]
    conflicts = {
        (term, form.rival.term) for term, item_evidence in evidence for form in item_evidence.candidates if form.rival
    }
    assert conflicts
    assert not {"en", "Rejuran"} & {conflicting_term for _, conflicting_term in conflicts}


@pytest.mark.parametrize("generated_text", ["page dérivée", "page dérivée du modèle"])
def test_generators_supply_citation_form_of_unconfirmed_usage(termbase, generated_text):
    add_test_concept(termbase, "child page")
    set_usage(termbase, "child page", {"page dérivé": 9}, doubt="unconfirmed", written="pages dérivées")
    providers = ScriptedProviders(forms={"child page": generated_text}, rejected_texts=["page dérivé"])
    run_scripted_fill(termbase, providers)
    assert get_active_texts(termbase, "child page") == [generated_text]
    assert "pages dérivées" in render_prompt_payloads(providers)[0]


@pytest.mark.parametrize(("doubt", "expected"), [("unconfirmed", []), ("partial", ["sous-page"])])
def test_refused_usage_blocks_other_words_unless_it_is_partial(termbase, doubt, expected):
    add_test_concept(termbase, "child page")
    set_usage(termbase, "child page", {"enfant": 9}, doubt=doubt)
    run_scripted_fill(termbase, ScriptedProviders(forms={"child page": "sous-page"}, rejected_texts=["enfant"]))
    assert get_active_texts(termbase, "child page") == expected
