"""The exact profile against mpmath, on numbers that Hypothesis draws."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softfloat import backends
from softfloat.model.models import Model
from softfloat.spec.formats import FLOATS, INTEGERS

NUMPYS = [fmt for fmt in FLOATS if fmt.is_interchange]
MPMATH_MODES = {"rte": "n", "rtz": "d", "rtp": "c", "rtn": "f"}
PRECISE = 4400  # bits: enough for any sum of binary64 products


pytestmark = pytest.mark.parametrize("evaluate", ["reference", backends()[-1]], indirect=True)


def floats(fmt):
    return st.floats(width=fmt.bits, allow_nan=False, allow_infinity=False)


def compute(evaluate, model, *numbers):
    fmt = model.operation.operand
    result = evaluate(model, *(np.array([x], fmt.dtype).view(fmt.bits_dtype) for x in numbers))
    return result.view(model.operation.result.dtype)[0].item()


@given(data=st.data(), fmt=st.sampled_from(NUMPYS), rounding=st.sampled_from(list(MPMATH_MODES)))
def test_fma_is_mpmaths(data, fmt, rounding, evaluate):
    a, b, c = (data.draw(floats(fmt)) for _ in range(3))
    limits, mode = np.finfo(fmt.dtype), MPMATH_MODES[rounding]
    got = compute(evaluate, Model.of(f"fma.{fmt}", rounding=rounding), a, b, c)
    with mpmath.workprec(PRECISE):
        exact, largest = mpmath.mpf(a) * b + c, float(limits.max)
        # mpmath has no subnormals, but a bias gives tiny sums their spacing.
        bias = mpmath.sign(exact) * float(limits.tiny) * (abs(exact) < float(limits.tiny))
        rounded = mpmath.fadd(exact, bias, prec=fmt.precision, rounding=mode) - bias
        assert got == rounded if abs(rounded) <= largest else abs(got) >= largest


@given(data=st.data(), fmt=st.sampled_from(NUMPYS))
def test_remainders_are_mpmaths(data, fmt, evaluate):
    x, y = data.draw(floats(fmt)), data.draw(floats(fmt).filter(bool))
    with mpmath.workprec(PRECISE):
        size = mpmath.fmod(abs(x), abs(y))
        assert compute(evaluate, Model.of(f"fmod.{fmt}"), x, y) == mpmath.sign(x) * size
        nearest = x - mpmath.nint(mpmath.mpf(x) / y) * y
        assert compute(evaluate, Model.of(f"remainder.{fmt}"), x, y) == nearest
        floored = mpmath.fadd(mpmath.fmod(x, y), 0, prec=fmt.precision)
        assert compute(evaluate, Model.of(f"spirv_fmod.{fmt}"), x, y) == floored


@given(data=st.data(), source=st.sampled_from(NUMPYS), target=st.sampled_from(INTEGERS))
def test_conversions_are_mpmaths(data, source, target, evaluate):
    x = data.draw(floats(source) | st.floats(-300, 300, width=source.bits))
    for rounding, to_integer in {
        "rte": mpmath.nint,
        "rtp": mpmath.ceil,
        "rtn": mpmath.floor,
        "rtz": int,
    }.items():
        model = Model.of(f"convert_sat.{target}.{source}", rounding=rounding)
        assert compute(evaluate, model, x) == min(max(int(to_integer(x)), target.min), target.max)
