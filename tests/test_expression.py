import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gputrigger import SettingsError
from gputrigger.menu.expression import Expression

COLUMNS = {"a": np.array([0.5, -2.0, 3.25, 0.0]), "b": np.array([100, -100, 3, 7], np.int8)}

NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5", "pi"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("{}({})".format, st.sampled_from(["abs", "-", "sin", "tanh"]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max", "hypot"]), inner, inner)
        | st.builds("({} / (1 + {}**2))".format, inner, inner)
        | st.builds("({} if {} < {} else 1)".format, inner, inner, inner)
    ),
    max_leaves=8,
)
CONDITIONS = st.recursive(
    st.builds("{} {} {}".format, NUMBERS, st.sampled_from(["<", "<=", ">", ">=", "< 1.1 <"]), NUMBERS),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner) | st.builds("not {}".format, inner)
    ),
    max_leaves=4,
)


@given(NUMBERS | CONDITIONS)
def test_python_itself_agrees(text):
    got = np.broadcast_to(Expression(text).evaluate(COLUMNS.__getitem__), 4)
    for i in range(4):
        assert got[i] == pytest.approx(
            eval(text, vars(math) | {name: values[i].item() for name, values in COLUMNS.items()})
        )


def test_float32_stays_float32_and_event_numbers_stay_exact():
    columns = {"x": np.float32([7.4]), "event": np.uint64([2**63 + 1]), "odd name": np.ones(1), "mu.p": np.ones(1)}
    assert Expression("x * (2 * GeV) / 3").evaluate(columns.get).dtype == np.float32
    for text in (
        "x >= 7.4 and not x > 7.4",
        "event % 2 == 1",
        f"event == {2**63 + 1}",
        "(col('odd name') == mu.p) & ~(x < 0)",
    ):
        assert Expression(text).holds(columns.get, 1).all(), text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "not allowed"),
        ("a[0]", "not allowed"),
        ("(lambda: 1)()", "not allowed"),
        ("'text' > 1", "not allowed"),
        ("a) + (b", "cannot read"),
        ("a in (1, 2)", "not allowed"),
        ("a ^ 2", r"\*\*"),
        ("a > 1 && b > 1", "Write 'and'"),
        ("a = 1", "cannot read"),
        ("", "empty"),
        ("sqr(a) > 1", "Did you mean 'sqrt'"),
        ("sqrt(a, b) > 1", "takes 1"),
        ("a + 1", "is a number"),
        ("a > 1 & b > 2", "is a number"),
        ("-" * 101 + "a", "limit of 100"),
        ("+".join("a" * 4000), "limit of 100"),
        ("(" * 4000 + "a" + ")" * 4000, "cannot read"),
        ("a" * 10_001, "limit of 10,000"),
    ],
    ids=lambda text: text[:20],
)
def test_what_the_language_leaves_out_is_named(text, message):
    with pytest.raises(SettingsError, match=message):
        Expression(text).holds(COLUMNS.__getitem__, 4)


def test_huge_powers_are_infinite_and_not_computed():
    assert Expression("9**9**9**9").evaluate(COLUMNS.get) == math.inf


def test_integers_neither_wrap_nor_round():
    columns = {
        "small": np.int8([1, 100]),
        "signed": np.int64([2**60 + 1, 2**60 + 2]),
        "event": np.uint64([2**60 + 1, 0]),
    }
    for text, expected in {
        "small if small < 5 else 300": [1, 300],
        "small * small": [1, 10_000],
        "signed % 2**2": [1, 2],
        "event - 1": [2**60, -1],
    }.items():
        assert Expression(text).evaluate(columns.get).tolist() == expected
