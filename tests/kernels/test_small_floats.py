"""bf16, the 8-bit floats and f16 against ml_dtypes and mpmath: every input, up to 2**16 of them."""

import math
import operator

import mpmath
import numpy as np
import pytest

from oracles.cases import edges_and_hard_cases
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import BF16, F16, F64, Float
from softfloat.spec.profiles import Flag
from tests.support import assert_same_bits, on_each_backend, require_modules

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NUMPYS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "sqrt": np.sqrt,
    "rint": np.rint,
    "fmod": np.fmod,
    "eq": np.equal,
    "lt": np.less,
    "le": np.less_equal,
}
MPMATHS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
    "sqrt": mpmath.sqrt,
    "remainder": lambda x, y: x - mpmath.nint(x / y) * y,
}
NARROWINGS = [
    o
    for o in all_operations()
    if len(o.types) > 1 and isinstance(o.result, Float) and o.result.bits <= 16
]


@pytest.fixture(autouse=True)
def _ml_dtypes():
    require_modules("ml_dtypes")


def inputs(operation, count):
    fmt = operation.operand
    if fmt.bits * operation.arity <= 16:
        return [np.arange(1 << fmt.bits, dtype=fmt.bits_dtype)]
    return edges_and_hard_cases(operation, count)


def values(fmt, patterns):
    return patterns.view(fmt.dtype).astype(np.float64)


def to_odd(number):
    """As a binary64 that rounds to a small format as the number itself does."""
    sign, significand, exponent, length = mpmath.mpf(number)._mpf_
    dropped = max(length - 50, 0)  # mpmath's significands are odd, so that is always inexact
    return math.ldexp((-1) ** sign * (significand >> dropped | bool(dropped)), exponent + dropped)


def by_table(fmt, numbers, rounding):
    """The bits and flags of finite numbers, by choosing among ml_dtypes' values of the format."""
    table = values(fmt, np.arange(fmt.max_finite + 1, dtype=fmt.bits_dtype))
    table = np.append(table, 2 * table[-1] - table[-2])  # what overflows
    size, negative = np.abs(numbers), np.signbit(numbers)
    low = np.minimum(np.searchsorted(table, size, "right") - 1, fmt.max_finite)
    middle, inexact = (table[low] + table[low + 1]) / 2, size != table[low]
    goes_up = {
        "rte": (size > middle) | ((size == middle) & (low % 2 == 1)),
        "rna": size >= middle,
        "rtz": False,
        "rtp": ~negative,
        "rtn": negative,
        "rto": (low % 2 == 0) & (low < fmt.max_finite),
    }[rounding] & inexact
    return (low + goes_up | negative * fmt.sign_bit).astype(fmt.bits_dtype), inexact


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", NUMPYS)
def test_arithmetic_to_nearest_is_numpys_and_ml_dtypes(name, fmt):
    model = Model.of(f"{name}.{fmt}")
    operands = inputs(model.operation, 20_000)
    expected = NUMPYS[name](*(x.view(fmt.dtype) for x in operands))
    expected = expected.view(model.operation.result.bits_dtype)
    for got in on_each_backend(lambda: model(*operands)):
        assert_same_bits(model, operands, got, expected, any_nan=True)


@pytest.mark.parametrize("fmt", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", MPMATHS)
def test_arithmetic_in_every_mode_is_mpmaths(name, fmt):
    operation = Model.of(f"{name}.{fmt}").operation
    operands = np.array(inputs(operation, 1500))
    is_real = fmt.is_finite(operands).all(axis=0) & ~fmt.is_zero(operands[-1])
    operands = operands[:, is_real & ((name != "sqrt") | ~fmt.is_negative(operands[0]))]
    with mpmath.workprec(80 if name == "sqrt" else 700):
        rows = values(fmt, operands).T.tolist()
        exact = np.array([to_odd(MPMATHS[name](*map(mpmath.mpf, row))) for row in rows])
    operands, exact = operands[:, exact != 0], exact[exact != 0]  # mpmath has one zero
    for rounding in operation.function.roundings or ["rte"]:
        model = Model.of(operation, rounding=rounding)
        expected, inexact = by_table(fmt, exact, rounding)
        for got, flags in on_each_backend(lambda m=model: m.results(*operands, flags=True)):
            assert_same_bits(model, operands, got, expected)
            assert_same_bits(model, operands, flags & Flag.INEXACT.value, inexact)


@pytest.mark.parametrize("operation", NARROWINGS, ids=str)
def test_conversions_to_small_floats(operation):
    source, target = operation.operand, operation.result
    (x,) = inputs(operation, 1000)
    numbers = values(source, x)
    if source.bits == 64 and source is not F64:
        with mpmath.workprec(64):
            numbers = np.array([to_odd(n) for n in x.view(source.dtype).tolist()])
    finite = np.isfinite(numbers)
    for rounding in operation.function.roundings:
        expected, _ = by_table(target, np.where(finite, numbers, 0), rounding)
        expected[~finite] = numbers[~finite].astype(target.dtype).view(target.bits_dtype)
        if operation.function.name == "convert_sat":
            beyond = ~target.is_finite(expected) & ~np.isnan(numbers)
            expected[beyond] = expected[beyond] & target.sign_bit | target.max_finite
        elif rounding == "rte" and source.bits <= 16:  # from wider types, ml_dtypes may round twice
            theirs = numbers.astype(np.float32).astype(target.dtype).view(target.bits_dtype)
            assert (theirs == expected)[finite].all()
        model = Model.of(operation, rounding=rounding)
        for got in on_each_backend(lambda m=model: m(x)):
            assert_same_bits(model, [x], got, expected, any_nan=True)


WIDENINGS = [
    o
    for o in all_operations()
    if o.function.name == "convert" and o.operand.bits <= 16 and o not in NARROWINGS
]


@pytest.mark.parametrize("operation", WIDENINGS, ids=str)
def test_conversions_from_small_types(operation):
    source, target = operation.operand, operation.result
    (x,) = inputs(operation, 0)
    numbers = values(source, x)
    if not isinstance(target, Float):
        fits = (np.trunc(numbers) >= target.min) & (numbers < target.max + 1)
        x, numbers = x[fits], numbers[fits]
    model, expected = Model.of(operation, rounding="rtz"), numbers.astype(target.dtype)
    for got in on_each_backend(lambda: model(x)):
        assert_same_bits(model, [x], got, expected.view(target.bits_dtype), any_nan=True)
