"""One table of cases for Python's `equals` and C#'s `Equals`, checked against `tf.equal`."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
import tensorflow as tf

import bridge
from bridge import NDArray

nan, inf = float("nan"), float("inf")
CLR_TYPES = {
    "bool": "Boolean",
    "uint8": "Byte",
    "int32": "Int32",
    "uint32": "UInt32",
    "int64": "Int64",
    "uint64": "UInt64",
    "float16": "Half",
    "float32": "Single",
    "float64": "Double",
}


@dataclass
class Case:
    left: np.ndarray
    kind: str  # how the other side is given: as an NDArray, a CLR array, or a scalar
    right: np.ndarray
    equal: bool
    differs: str = ""  # why "all of tf.equal" says otherwise


def a(values, dtype="float32"):
    return np.array(values, dtype)


SIX = a([[1, 2, 3], [4, 5, 6]])
CASES = {
    "same": Case(SIX, "array", SIX.copy(), True),
    "one element differs": Case(SIX, "array", a([[1, 2, 3], [4, 5, 7]]), False),
    "one rounding step apart": Case(a([1]), "array", np.nextafter(a([1]), a([2])), False),
    "other dimensions": Case(SIX, "array", SIX.reshape(3, 2), False),
    "other dtype": Case(SIX, "array", SIX.astype("float64"), False),
    "signed zeros": Case(a([0.0]), "array", a([-0.0]), True),
    "signed half zeros": Case(a([0.0], "float16"), "array", a([-0.0], "float16"), True),
    "infinities": Case(a([inf, -inf]), "array", a([inf, -inf]), True),
    "empty": Case(np.zeros((0, 2), "int32"), "array", np.zeros((0, 2), "int32"), True),
    "strings": Case(a(["é", ""], "U"), "array", a(["é", ""], "U"), True),
    "strings of another case": Case(a(["a"], "U"), "array", a(["A"], "U"), False),
    "bools": Case(a([1, 0], "bool"), "array", a([1, 0], "bool"), True),
    "complex": Case(a([1 + 2j], "complex128"), "array", a([1 - 2j], "complex128"), False),
    "nan": Case(a([nan, 1]), "array", a([nan, 1]), True, "NaN equals NaN"),
    "half nan": Case(a([nan], "float16"), "array", a([-nan], "float16"), True, "NaN equals NaN"),
    "subnormal": Case(a([1e-40]), "array", a([0]), False, "subnormals are not zero"),
    "would broadcast": Case(a([[1, 1]]), "array", a([1, 1]), False, "nothing broadcasts"),
    "scalar and vector": Case(a(1), "array", a([1]), False, "nothing broadcasts"),
    "empties": Case(a([]).reshape(0, 1), "array", a([]).reshape(0, 2), False, "nothing broadcasts"),
    "flat": Case(SIX, "clr", SIX.ravel(), True),
    "flat in another order": Case(SIX, "clr", SIX.T.ravel(), False),
    "flat and shorter": Case(SIX, "clr", SIX.ravel()[:5], False),
    "flat of another dtype": Case(SIX, "clr", SIX.ravel().astype("int32"), False),
    "flat and unsigned": Case(a([1], "int32"), "clr", a([1], "uint32"), False),
    "flat halves": Case(a([[0.1]], "float16"), "clr", a([0.1], "float16"), True),
    "flat strings": Case(a([["a"], ["b"]], "U"), "clr", a(["a", "b"], "U"), True),
    "flat nan": Case(a([nan]), "clr", a([nan]), True, "NaN equals NaN"),
    "rectangular": Case(SIX, "clr", SIX, True),
    "rectangular, other shape": Case(SIX, "clr", SIX.reshape(3, 2), False),
    "rectangular, other dtype": Case(SIX, "clr", SIX.astype("float64"), False),
    "int": Case(a([5], "int32"), "scalar", a(5, "int32"), True),
    "long": Case(a([[5]], "uint8"), "scalar", a(5, "int64"), True),
    "whole float": Case(a(5, "int32"), "scalar", a(5), True, "5, 5L and 5f are alike"),
    "fraction": Case(a(5, "int32"), "scalar", a(5.5), False),
    "int for a float": Case(a([5]), "scalar", a(5, "int32"), True),
    "rounded to float32": Case(a([0.1]), "scalar", a(0.1, "float64"), True),
    "rounded to float16": Case(a([0.1], "float16"), "scalar", a(0.1, "float64"), True),
    "not widened": Case(a([0.1], "float64"), "scalar", a(0.1), False),
    "large and exact": Case(a([2**53 + 1], "int64"), "scalar", a(2**53, "float64"), False),
    "largest unsigned": Case(a([2**64 - 1], "uint64"), "scalar", a(2**64 - 1, "uint64"), True),
    "infinity": Case(a([inf]), "scalar", a(inf, "float64"), True),
    "overflow": Case(a([inf]), "scalar", a(1e300, "float64"), False, "overflow is unequal"),
    "wraps around": Case(a([44], "uint8"), "scalar", a(300, "int32"), False, "nothing wraps"),
    "scalar nan": Case(a([nan]), "scalar", a(nan, "float64"), True, "NaN equals NaN"),
    "nan for an int": Case(a([0], "int32"), "scalar", a(nan), False),
    "first of several": Case(a([5, 6], "int32"), "scalar", a(5, "int32"), False),
    "all of several": Case(
        a([5, 5], "int32"), "scalar", a(5, "int32"), False, "nothing broadcasts"
    ),
    "bool": Case(a([1], "bool"), "scalar", a(1, "bool"), True),
    "one is not true": Case(a([1], "bool"), "scalar", a(1, "int32"), False),
    "true is not one": Case(
        a([1], "int32"), "scalar", a(1, "bool"), False, "bools equal only bools"
    ),
    "string": Case(a(["5"], "U"), "scalar", a("5", "U"), True),
    "string for a number": Case(a([5], "int32"), "scalar", a("5", "U"), False),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@pytest.fixture(scope="module")
def system():
    bridge.load_assembly()
    import System

    return System


@pytest.fixture
def in_csharp(system, tmp_path):
    def load(values):
        np.save(tmp_path / "array.npy", values)
        return bridge.load_assembly().NDArray.Load(str(tmp_path / "array.npy"))

    return load


def clr_scalar(system, value):
    if value.dtype == "float16":
        return system.BitConverter.UInt16BitsToHalf(int(value.view("uint16")))
    if value.dtype.kind in "Ub":
        return value.item()
    return getattr(system, CLR_TYPES[value.dtype.name])(value.item())


def clr_array(system, values):
    element = getattr(system, CLR_TYPES.get(values.dtype.name, "String"))
    array = system.Array.CreateInstance(element, *values.shape)
    for index, value in np.ndenumerate(values):
        array[index if values.ndim > 1 else index[0]] = clr_scalar(system, value)
    return array


@each_case
def test_python(case, system):
    others = {
        "array": lambda: [NDArray(case.right), case.right, tf.constant(case.right)],
        "clr": lambda: [clr_array(system, case.right)],
        "scalar": lambda: [case.right.item(), case.right[()]],
    }
    for other in others[case.kind]():
        assert NDArray(case.left).equals(other) is case.equal


@each_case
def test_csharp(case, system, in_csharp):
    convert = {"array": lambda _, x: in_csharp(x), "clr": clr_array, "scalar": clr_scalar}
    other = convert[case.kind](system, case.right)
    assert system.Object.Equals(in_csharp(case.left), other) is case.equal


@each_case
def test_tensorflow_agrees_unless_the_case_says_why_not(case):
    left = case.left.ravel() if case.kind == "clr" and case.right.ndim == 1 else case.left
    right = case.right.item() if case.kind == "scalar" else tf.constant(case.right)
    try:
        verdict = bool(tf.reduce_all(tf.equal(tf.constant(left), right)))
    except (TypeError, ValueError, OverflowError, tf.errors.InvalidArgumentError):
        verdict = False
    assert (verdict != case.equal) == bool(case.differs)


def test_between_arrays_it_is_an_equivalence_that_the_hash_respects(in_csharp):
    values = [x for case in CASES.values() for x in (case.left, case.right)]
    python, csharp = [NDArray(x) for x in values], [in_csharp(x) for x in values]
    relation = np.array([[x.equals(y) for y in python] for x in python])
    assert relation.diagonal().all()
    assert (relation == relation.T).all()
    assert ((relation.astype(int) @ relation > 0) == relation).all()
    for (i, x), (j, y) in itertools.product(enumerate(csharp), repeat=2):
        assert x.Equals(y) == (x == y) == (not x != y) == relation[i, j]  # noqa: SIM202
        assert not relation[i, j] or x.GetHashCode() == y.GetHashCode()


def test_anything_else_is_unequal_and_nothing_throws(system, in_csharp):
    jagged = system.Array[system.Array[system.Single]]([system.Array[system.Single]([1.0])])
    for other in [None, system.Object(), jagged, system.Array[system.Object]([1.0])]:
        assert not system.Object.Equals(in_csharp(a([1])), other)
        assert not NDArray([1.0]).equals(other)
    for other in [{1.0}, (1.0,), 10**400, np.array([None]), tf.ragged.constant([[1.0], []])]:
        assert not NDArray([1.0]).equals(other)


@pytest.mark.parametrize(
    ("other", "equal"),
    [
        ([1, 2, 0.1, 4], True),
        ([[1, 2], [0.1, 4.0]], True),
        ([[1, 2, 0.1, 4]], False),
        ([[1, 2], [0.1]], False),
        ([[1, 2], 0.1, 4], False),
        ([True, 2, 0.1, 4], False),
        ([1, 2, 0.1, None], False),
        ([], False),
    ],
)
def test_a_python_list_is_flat_or_rectangular(other, equal):
    assert NDArray([[1, 2], [0.1, 4]]).equals(other) is equal


@pytest.mark.parametrize("other", [1.0, [1.0, nan], [[1.0], [0.0]], NDArray([1e-40, 2.0])])
def test_pythons_operators_are_tensorflows(other):
    values = a([[1, nan], [0, 2]])
    plain = tf.constant(np.asarray(other, "float32"))
    assert (NDArray(values) == other).equals(tf.equal(values, plain))
    assert (NDArray(values) != other).equals(tf.not_equal(values, plain))


def test_pythons_operators_at_their_edges():
    array = NDArray([[1, 2], [3, 4]], dtype="int32")
    assert (array == None) is False  # noqa: E711
    assert (array != None) is True  # noqa: E711
    assert array[0, 1] == 2
    assert (np.array([1, 4], "int32") == array).equals([[True, False], [False, True]])
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        bool(array == array)
    with pytest.raises(TypeError, match="unhashable"):
        hash(array)
    with pytest.raises(tf.errors.InvalidArgumentError):
        _ = array == NDArray([1.0, 2.0])


def test_python_arrays_copy_on_creation_and_share_through_views():
    source = np.zeros((2, 2), "float32")
    array = NDArray(source)
    array.reshape(4)[1] = 5
    array[1][0][...] = 7
    assert array.equals([[0, 5], [7, 0]])
    assert not source.any()
    assert [NDArray(x).dtype for x in ([1], [2**40], [1.0], ["a"])] == [
        "int32",
        "int64",
        "float32",
        "string",
    ]
