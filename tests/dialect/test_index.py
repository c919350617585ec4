"""Symbolic arithmetic must agree with Python's on every value, whatever it simplifies."""

import operator
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_dialect.core import index as ix

RANGES = {"a": (0, 9), "b": (-7, 5), "c": (1, 4)}
A, B, C = (ix.variable(name, *bounds) for name, bounds in RANGES.items())
POINTS = [
    dict(zip(RANGES, values))
    for values in product(*(range(low, high + 1) for low, high in RANGES.values()))
][::7]

# Each is (symbolic, plain).
BINARY = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "//": (operator.floordiv, operator.floordiv),
    "%": (operator.mod, operator.mod),
    "ceil_div": (ix.ceil_div, lambda x, y: -(-x // y)),
    "round_up": (ix.round_up, lambda x, y: -(-x // y) * y),
    "min": (ix.minimum, min),
    "max": (ix.maximum, max),
    "<": (ix.less, operator.lt),
    "<=": (ix.at_most, operator.le),
    "==": (ix.equal, operator.eq),
    "select": (lambda x, y: ix.select(ix.less(x, 3), x, y), lambda x, y: x if x < 3 else y),
}
DIVIDING = ("//", "%", "ceil_div", "round_up")

LEAVES = st.sampled_from(list(RANGES)) | st.integers(-8, 16)
POSITIVE = st.integers(1, 8)
TREES = st.recursive(
    LEAVES,
    lambda trees: st.one_of(
        st.tuples(st.sampled_from([name for name in BINARY if name not in DIVIDING]), trees, trees),
        st.tuples(st.sampled_from(DIVIDING), trees, POSITIVE),
        st.tuples(st.sampled_from(DIVIDING[:3]), trees, st.just("c")),
        st.tuples(st.sampled_from(DIVIDING[:2]), trees, st.integers(-4, -1)),
    ),
    max_leaves=8,
)
SYMBOLS = {"a": A, "b": B, "c": C}
laws = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def compute(tree, values):
    if not isinstance(tree, tuple):
        return values.get(tree, tree)
    name, *operands = tree
    return BINARY[name][values is not SYMBOLS](*(compute(x, values) for x in operands))


@laws
@given(TREES)
def test_value_bounds_and_divisor_hold_at_every_point(tree):
    x = compute(tree, SYMBOLS)
    divisor = ix.known_divisor(x)
    for point in POINTS:
        value = compute(tree, point)
        assert ix.substitute(x, point) == value
        assert ix.lower_bound(x) <= value <= ix.upper_bound(x)
        assert value % divisor == 0 if divisor else value == 0


@laws
@given(TREES)
def test_substituting_in_steps_is_substituting_at_once(tree):
    x = ix.substitute(compute(tree, SYMBOLS), {"a": 2 * C})
    assert "a" not in ix.variables_of(x)
    assert ix.substitute(x, {"b": -3, "c": 3}) == compute(tree, {"a": 6, "b": -3, "c": 3})


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (A + B, B + A),
        (3 * (A + 2) - A, 2 * A + 6),
        (A - A, 0),
        ((16 * A + 32) // 16, A + 2),
        ((16 * B + A) % 16, A),
        ((16 * B + A) // 16, B),
        (ix.round_up(32 * A, 16), 32 * A),
        (ix.minimum(A, 9), A),
        (ix.maximum(A + 1, A), A + 1),
        (ix.less(C, 5), 1),
        (ix.equal(A, -1), 0),
        (ix.select(ix.less(A, 3), B, B), B),
    ],
    ids=str,
)
def test_equal_values_get_one_form(x, y):
    assert x == y
    assert hash(x) == hash(y)


def test_what_may_overflow_has_no_bounds():
    large = ix.variable("large", 0, 1 << 40)
    assert ix.lower_bound(large * (1 << 20)) == 0
    assert ix.lower_bound(large * large) == ix.INT64_MIN


def test_an_unknown_is_not_a_python_condition():
    with pytest.raises(TypeError, match="only known at run time"):
        bool(ix.less(A, 3))
