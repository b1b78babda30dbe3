import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.example import CLINIC
from termgate.gate import checks
from termgate.gate.candidates import build_candidates, build_published_candidates
from termgate.gate.policies import AcceptOutcome, DropOutcome, NeedsEvidence, evaluate_evidence
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.model import GateEvidence, GeneratorResponse, JudgeVerdict, NeighborConcept, TranslationUsage
from termgate.settings import PUBLISHED_THRESHOLDS
from tests.gate.evaluation import HARD_TERMS, SURVIVORS, GateEvaluation

OTHER_CONCEPT = NeighborConcept("x", "another concept")
YES, NO, SECOND = JudgeVerdict(True), JudgeVerdict(False), JudgeVerdict(True, rank=1)


def evaluate_scenario(
    a,
    b,
    back_translations,
    verdicts=(),
    *,
    policy="strict",
    gap=0.1,
    distance=0.1,
    limits=PUBLISHED_THRESHOLDS,
    barred=(),
    **candidate_fields,
):
    usage = [TranslationUsage(*pair) for pair in candidate_fields.pop("usage", {}).items()]
    constraints = TranslationConstraints(["lessor"], "en", "de", list(barred), usage=usage)
    answers = [GeneratorResponse(noise=True) if text is None else GeneratorResponse(text) for text in (a, b)]
    forms = (build_candidates if policy == "strict" else build_published_candidates)(*answers, constraints)
    for form, back in zip(forms, back_translations, strict=False):
        form.back, form.distance = back, 0 if constraints.is_source_term(back) else distance
        for name, value in candidate_fields.items():
            setattr(form, name, value)
    for form, verdict in zip(forms, verdicts, strict=False):
        form.verdict = verdict
    outcome = evaluate_evidence(GateEvidence(*answers, forms, gap, policy, limits), constraints)
    if isinstance(outcome, AcceptOutcome):
        return [form.text for form in outcome.candidates]
    return outcome.evidence_kind if isinstance(outcome, NeedsEvidence) else outcome.reason


@pytest.mark.parametrize(
    ("expected", "a", "b", "back_translations", "verdicts", "options"),
    [
        ("back", "Vermieter", "Vermieter", [], [], {}),
        ("verdict", "Vermieter", "Vermieter", ["lessor"], [], {}),
        ("judge", "Schalter", "Schalter", ["lessor"], [NO], {}),
        (["Vermieter"], "Vermieter", "Vermieter", ["landlord"], [YES], {"distance": 0.9}),
        (["Vermieter"], "Ver Mieter", "Vermieter", ["lessor"] * 2, [NO, YES], {}),
        (["Vermieter"], "vermieter", "Vermieter", ["lessor"] * 2, [SECOND, YES], {}),
        (["Verpächter", "Vermieter"], "Vermieter", "Verpächter", ["lessor"] * 2, [SECOND, YES], {}),
        (["Verpächter", "Vermieter"], "Vermieter", "Verpächter", ["landlord", "lessor"], [YES, YES], {}),
        (["Vermieter"], "Mieter", "Vermieter", ["lessee", "lessor"], [YES, YES], {"rival": OTHER_CONCEPT}),
        ("verdict", "Vermieter", "Verpächter", ["lessor"] * 2, [YES], {}),
        ("disagreement", "Baum", "Haus", ["tree", "house"], [], {"gap": 0.9, "distance": 0.9}),
        ("verdict", "Baum", "Haus", ["tree", "house"], [], {"gap": 0.9, "distance": 0.9, "limits": None}),
        ("disagreement", "Mieter", "Makler", ["lessee", "broker"], [NO, NO], {}),
        ("duplicate", "Vermieter", "Vermieter", ["lessor"], [NO], {"holder": OTHER_CONCEPT}),
        ("definition", "Vermieter", "Vermieter", ["lessor"], [JudgeVerdict(False, unclear=True)], {}),
        ("verdict", "Vermieter", None, ["lessor"], [], {}),
        ("noise", None, None, [], [], {}),
        ("malformed", "", "", [], [], {}),
        ("malformed", "Vermieter (Recht)", "Vermieter / Verpächter", [], [], {}),
        ("rejected", "Vermieter", "Vermieter", [], [], {"barred": ["Vermieter"]}),
        (["Vermieter"], "Vermieter", "Ver Mieter", ["lessor"], [YES], {"barred": ["Ver Mieter"]}),
        (["Geber"], "Vermieter", "Vermieter", ["lessor"], [YES, SECOND], {"usage": {"Geber": 19, "Vermieter": 1}}),
        ("house", "Vermieter", "Vermieter", ["lessor"], [YES, NO], {"usage": {"Geber": 19}}),
        (["Vermieter"], "Vermieter", "Vermieter", ["lessor"], [YES, NO], {"usage": {"Geber": 1}}),
        ("split", "Geber", "Geber", [], [YES, YES], {"usage": {"Geber": 10, "Vermieter": 9}}),
        (["Geber"], "Geber", "Geber", [], [YES, NO], {"usage": {"Geber": 10, "Vermieter": 9}}),
        (["Mieter"], "Mieter", "Mieter", ["lessee"], [], {"policy": "published"}),
        (["Ver Mieter"], "Ver Mieter", "Vermieter", ["lessor"], [], {"policy": "published", "gap": None}),
        (["Vermieter"], "Vermieter", "Mieter", ["lessor"], [], {"policy": "published"}),
        ("disagreement", "Vermieter", "Haus", [], [], {"policy": "published", "gap": 0.21}),
        ("verdict", "Mieter", "Mieter", ["lessee"], [], {"policy": "published", "distance": 0.5}),
        ("back_translation", "Vermieter", "Vermieter", ["landlord"], [], {"policy": "published", "distance": 0.51}),
        ("rejected", "Vermieter", "Vermieter", [], [], {"policy": "published", "barred": ["Vermieter"]}),
    ],
)
def test_policy_returns_expected_outcome(expected, a, b, back_translations, verdicts, options):
    assert evaluate_scenario(a, b, back_translations, verdicts, **options) == expected


BACK_TRANSLATION_AND_VERDICT = st.tuples(
    st.sampled_from(["lessor", "lessee"]), st.sampled_from([None, YES, SECOND, NO])
)


@given(BACK_TRANSLATION_AND_VERDICT, BACK_TRANSLATION_AND_VERDICT, st.floats(0, 2), st.floats(0, 2))
def test_acceptance_requires_positive_verdict_and_ignores_generator_order(first, second, gap, distance):
    rows = [("Vermieter", *first), ("Verpächter", *second)]
    result, swapped = (
        evaluate_scenario(*texts, back_translations, verdicts, gap=gap, distance=distance)
        for texts, back_translations, verdicts in (zip(*rows, strict=True), zip(*rows[::-1], strict=True))
    )
    assert result == swapped
    assert isinstance(result, str) or set(result) <= {
        text for text, _, verdicts in rows if verdicts and verdicts.accept
    }


@pytest.mark.parametrize(
    ("term", "back", "language", "expected"),
    [
        ("lessor", "The Lessor", "en", True),
        ("Haut", "die Haut", "de", True),
        ("pedology", "paedology", "en", False),
        ("SWIFT", "swift", "en", False),
        ("flow control", "control flow", "en", False),
        ("damage", "damages", "en", False),
        ("output in MW", "output in mW", "en", False),
    ],
)
def test_back_translation_matches_source_term(term, back, language, expected):
    assert TranslationConstraints([term], language, "fr").is_source_term(back) == expected


@pytest.mark.parametrize(
    ("term", "back", "expected"),
    [
        ("5th toe", "4th toe", True),
        ("5th toe", "fifth toe", False),
        ("fifth toe", "5th toe", False),
        ("1,000 V", "1000 volts", False),
        ("type 2 diabetes", "diabetes of type 1", True),
    ],
)
def test_number_mismatch_detection(term, back, expected):
    assert checks.has_number_mismatch(back, TranslationConstraints([term], "en", "de")) == expected


@pytest.mark.parametrize(
    ("term", "language", "form", "finding"),
    [
        ("hair removal", "zh-Hant", "脱毛疗程", "flaw"),
        ("hair removal", "zh-Hans", "脫毛療程", "flaw"),
        ("body shape", "zh-Hant", "体型", "doubt"),
        ("facial care", "zh-Hant", "面部護理", ""),
        ("acne", "ko", "ニキビ", "flaw"),
        ("acne", "de", "акне", "flaw"),
        ("ferric chloride", "ja", "塩化鉄(III)", "doubt"),
        ("Hang Seng Index", "zh-Hant", "恒生指數", ""),
        ("anti-dumping", "ko", "反덤핑", "doubt"),
        ("anti-dumping", "ko", "反倾销", "flaw"),
        ("acne", "de", "Akne\nPickel", "flaw"),
        ("acne", "de", "Akne oder Pickel", "doubt"),
        ("acne", "de", "Akne/Pickel", "doubt"),
        ("acne", "de", "Akne.", "doubt"),
        ("acne", "ru", "aкне", "doubt"),
        ("acne", "ru", "akne", "doubt"),
        ("acne scar", "ja", "acne 瘢痕", "doubt"),
        ("laser hair removal", "de", "Laser hair Entfernung", "doubt"),
        ("beta blocker", "ja", "β遮断薬", ""),
        ("CO2 laser", "ko", "CO2 레이저", ""),
        ("input/output", "de", "Eingabe/Ausgabe", ""),
        ("(R)-limonene", "fr", "(R)-limonène", ""),
        ("type 1 diabetes", "de", "Typ-2-Zuckerkrankheit", "doubt"),
        ("output in MW", "de", "Leistung in mW", "doubt"),
        ("C++ compiler", "de", "C-Übersetzer", "doubt"),
    ],
)
def test_rule_based_checks_report_defects_and_warnings(term, language, form, finding):
    [candidate] = build_candidates(
        GeneratorResponse(form), GeneratorResponse(form), TranslationConstraints([term], "en", language)
    )
    assert ("flaw" if candidate.flaw else "doubt" if candidate.doubt else "") == finding


def test_annotation_from_single_generator_blocks_candidate():
    result = build_candidates(
        GeneratorResponse("ニキビ（にきび）"), GeneratorResponse("ニキビ"), TranslationConstraints(["acne"], "en", "ja")
    )
    assert [bool(form.flaw) for form in result] == [True, False]


@pytest.mark.parametrize("directory", [SURVIVORS, HARD_TERMS, CLINIC])
def test_strict_policy_has_no_false_accepts_and_few_false_rejects(directory):
    trial = GateEvaluation(directory)
    active_translations = trial.run_policy("strict")
    planted, others = (trial.count_errors(active_translations, has_incorrect_candidate=flag) for flag in (True, False))
    assert planted.false_accepts == 0
    assert planted.false_rejects + others.false_rejects <= 0.005 * len(trial.slot_candidates)


def test_benchmark_detects_errors_missed_by_weaker_checks():
    trial = GateEvaluation(SURVIVORS)
    assert (
        trial.count_errors(
            trial.apply_rule(lambda offer: offer.round_trip_matches), has_incorrect_candidate=True
        ).false_accepts
        > 100
    )
    assert trial.count_errors(trial.run_policy("strict", rate=0.1), has_incorrect_candidate=True).false_accepts > 5


def test_drop_outcome_includes_reason():
    evidence = GateEvidence(GeneratorResponse(), GeneratorResponse(), policy="strict")
    assert evaluate_evidence(evidence, TranslationConstraints(["x"], "en", "de")) == DropOutcome(
        "malformed", "no usable answer"
    )
