import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.consensus import Consensus
from termgate.errors import InputError


def make_stub_generator(*answers):
    """Return a generator function that returns `answers` in order, then repeats the last one."""
    remaining_answers = list(answers)
    return lambda question: remaining_answers.pop(0) if len(remaining_answers) > 1 else remaining_answers[0]


def accept_answer(question, answer):
    return True


def fail_if_called(question, answer):
    raise AssertionError("it should not be asked")


def test_normalized_agreement_skips_judge():
    assert (
        Consensus(make_stub_generator("Acme Corp."), make_stub_generator("Ａcme  corp"), accept_answer, fail_if_called)(
            "who?"
        ).value
        == "Acme Corp."
    )


@pytest.mark.parametrize(("first_answer", "second_answer"), [("C", "C#"), ("MW", "mW"), ("2.5", "25")])
def test_default_normalizer_preserves_significant_differences(first_answer, second_answer):
    assert (
        Consensus(make_stub_generator(first_answer), make_stub_generator(second_answer), accept_answer)("?").reason
        == "disagreement"
    )


def test_custom_normalizer_replaces_default():
    assert (
        Consensus(make_stub_generator("user-id"), make_stub_generator("userid"), accept_answer, normalise=str)(
            "?"
        ).value
        is None
    )
    assert (
        Consensus(make_stub_generator("007"), make_stub_generator("7"), accept_answer, normalise=int)("?").value
        == "007"
    )


def test_retry_requests_new_answers():
    result = Consensus(make_stub_generator("billing", "refund"), make_stub_generator("refund"), accept_answer)("?")
    assert (result.value, result.reason) == ("refund", None)
    assert [(attempt.action, attempt.reason) for attempt in result.attempts] == [
        ("dropped", "disagreement"),
        ("accepted", None),
    ]


@pytest.mark.parametrize("attempts", [1, 3, 5])
def test_retries_are_bounded(attempts):
    result = Consensus(make_stub_generator("a"), make_stub_generator("b"), accept_answer, attempts=attempts)("?")
    assert (result.value, len(result.attempts)) == (None, attempts)


def test_judge_cannot_override_verifier():
    result = Consensus(make_stub_generator("x"), make_stub_generator("x"), lambda q, a: False, fail_if_called)("?")
    assert (result.reason, result.attempts[-1].detail) == ("malformed", "the verifier refused it")


def test_judge_resolves_uncertainty_and_disagreement():
    assert (
        Consensus(make_stub_generator("x"), make_stub_generator("x"), lambda q, a: None, accept_answer)("?").value
        == "x"
    )
    assert Consensus(make_stub_generator("x"), make_stub_generator("x"), lambda q, a: None)("?").reason == "judge"
    assert (
        Consensus(make_stub_generator("x"), make_stub_generator("y"), accept_answer, lambda q, a: a == "y")("?").value
        == "y"
    )
    assert Consensus(make_stub_generator("x"), make_stub_generator("y"), accept_answer, accept_answer)("?").also == [
        "y"
    ]


def test_none_from_both_generators_stops_retries():
    result = Consensus(make_stub_generator(None), make_stub_generator(None), fail_if_called)("?")
    assert (result.reason, len(result.attempts)) == ("noise", 1)


def test_forbidden_answer_is_rejected():
    assert (
        Consensus(make_stub_generator("Other"), make_stub_generator("Other"), accept_answer)(
            "?", barred=["other"]
        ).reason
        == "rejected"
    )
    assert (
        Consensus(make_stub_generator("Other"), make_stub_generator("Other"), accept_answer)("?", barred="other").reason
        == "rejected"
    )


def test_wrong_return_type_raises_input_error():
    with pytest.raises(InputError, match="True, False or None"):
        Consensus(
            make_stub_generator("a"), make_stub_generator("b"), accept_answer, judge=lambda question, answer: "no"
        )("q")
    with pytest.raises(InputError, match="string or None"):
        Consensus(make_stub_generator(42), make_stub_generator("b"), accept_answer)("q")
    assert (
        Consensus(make_stub_generator("a"), make_stub_generator("b"), accept_answer, normalise={"c": 1}.get)("q").value
        is None
    )


def test_invalid_configuration_raises_input_error():
    with pytest.raises(InputError, match="same"):
        Consensus(str.upper, str.upper, accept_answer)
    with pytest.raises(InputError, match="attempt"):
        Consensus(str.upper, str.lower, accept_answer, attempts=0)


ANSWERS = st.lists(st.sampled_from(["a", "b", "bad", "", None]), min_size=3, max_size=3)


@given(ANSWERS, ANSWERS)
def test_acceptance_without_judge_requires_verified_agreement(first_answers, second_answers):
    result = Consensus(
        make_stub_generator(*first_answers),
        make_stub_generator(*second_answers),
        lambda q, a: a != "bad",
        normalise=str,
    )("?")
    agreed_answers = (
        first
        for first, second in zip(first_answers, second_answers, strict=True)
        if first == second and first not in ("", "bad")
    )
    assert result.value == next(agreed_answers, None)


def test_identifiers_example_output(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "identifiers.py"), run_name="__main__")
    first_words = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert first_words == ["978-0-262-03384-8", "malformed", "disagreement", "noise"]
