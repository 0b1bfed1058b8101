"""Holds the reference of the inexact functions against MPFR, and against OpenCL's special cases."""

import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from math import inf, nan

import pytest

from softfloat.reference.floats import encode
from softfloat.reference.library import NAMES, formula, reference
from softfloat.spec.formats import F16, F32, F64, FLOATS, I32
from softfloat.spec.fpus import FPUS
from softfloat.spec.profiles import Flag, Rules

mpfr = pytest.importorskip("oracles.mpfr")

TINY = Flag.UNDERFLOW | Flag.INEXACT
HUGE = Flag.OVERFLOW | Flag.INEXACT
MARKS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 9, 10, 27, 2.4570247382208006, 3.14358088834998)


def pattern(fmt, x):
    if isinstance(x, int):
        return x & I32.mask
    size = encode(fmt, Fraction(abs(x))) if math.isfinite(x) else fmt.infinity
    return fmt.quiet_nan if math.isnan(x) else size | (fmt.sign_bit * (math.copysign(1, x) < 0))


def drawn(fmt, generator):
    ends = (0, 1, fmt.min_normal, fmt.max_finite, fmt.infinity, fmt.quiet_nan)
    mark = pattern(fmt, float(generator.choice(MARKS))) + generator.choice((-1, 0, 0, 1))
    ordinary = pattern(fmt, generator.random() * 2.0 ** generator.randint(-6, 10))
    size = generator.choice(
        (generator.choice(ends), mark, ordinary, generator.getrandbits(fmt.bits - 1))
    )
    return size | generator.choice((0, fmt.sign_bit))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("sincos", "lgamma_r")])
def test_results_and_flags_are_mpfrs(name):
    generator = random.Random(name)
    for fmt in FLOATS * 40:
        case = [drawn(fmt, generator)]
        if name in ("pown", "rootn"):
            case.append(generator.choice((*range(-4, 5), 99, I32.min, I32.max)) & I32.mask)
        elif name in ("pow", "powr", "hypot", "atan2", "atan2pi"):
            case.append(drawn(fmt, generator))
        operands = mpfr.operands_of(name, fmt, case)
        if mpfr.knows(name, operands):
            rounding = generator.choice(("rte", "rtz", "rtp", "rtn"))
            result, flags = reference(name)(Rules(fmt, fmt, rounding=rounding), *case)
            expected, expected_flags = mpfr.result(name, fmt, rounding, operands)
            got = repr(mpfr.as_float(fmt, result)), flags & HUGE
            assert got == (repr(expected), expected_flags), (fmt, rounding, operands)


@pytest.mark.parametrize(
    ("name", "operands", "rounding", "expected", "flags"),
    [
        ("sinpi", (-3.0,), "rtp", -0.0, 0),
        ("sinpi", (1e300,), "rtn", 0.0, 0),
        ("sinpi", (-2.5,), "rtz", -1.0, 0),
        ("cospi", (-1.5,), "rtn", 0.0, 0),
        ("cospi", (inf,), "rte", nan, Flag.INVALID),
        ("tanpi", (1.0,), "rte", -0.0, 0),
        ("tanpi", (-1.0,), "rte", 0.0, 0),
        ("tanpi", (-2.0,), "rte", -0.0, 0),
        ("tanpi", (2.5,), "rtz", inf, Flag.INFINITE),
        ("tanpi", (-0.5,), "rtz", -inf, Flag.INFINITE),
        ("rsqrt", (-0.0,), "rte", -inf, Flag.INFINITE),
        ("powr", (0.0, 0.0), "rte", nan, Flag.INVALID),
        ("powr", (inf, -0.0), "rte", nan, Flag.INVALID),
        ("powr", (1.0, inf), "rte", nan, Flag.INVALID),
        ("powr", (-3.0, 2.0), "rte", nan, Flag.INVALID),
        ("powr", (-3.0, nan), "rte", nan, 0),
        ("powr", (1.0, nan), "rte", nan, 0),
        ("powr", (-0.0, -3.0), "rte", inf, Flag.INFINITE),
        ("pow", (-0.0, -inf), "rte", inf, 0),
        ("rootn", (2.0, 0), "rte", nan, Flag.INVALID),
        ("rootn", (-0.0, -3), "rte", -inf, Flag.INFINITE),
        ("lgamma", (-2.0,), "rte", inf, Flag.INFINITE),
        ("tgamma", (-2.0,), "rte", nan, Flag.INVALID),
        # These lie halfway between two floats.
        ("exp10", (23.0,), "rte", 1e23, Flag.INEXACT),
        ("exp10", (23.0,), "rna", math.nextafter(1e23, inf), Flag.INEXACT),
        ("exp2", (-1075.0,), "rte", 0.0, TINY),
        ("exp2", (-1075.0,), "rna", 5e-324, TINY),
        ("pow", (81.0, 8.5), "rna", float(3**34 + 1), Flag.INEXACT),
        ("pown", (-3.0, 34), "rte", float(3**34 - 1), Flag.INEXACT),
        # These are extremely near to a float, or far out of range.
        ("tanh", (1e300,), "rtz", 1 - 2**-53, Flag.INEXACT),
        ("erfc", (-1e9,), "rto", 2 - 2**-52, Flag.INEXACT),
        ("exp", (-1e300,), "rtp", 5e-324, TINY),
        ("sin", (5e-324,), "rtz", 0.0, TINY),
        ("pow", (1 + 2**-52, 1e308), "rtz", sys.float_info.max, HUGE),
        ("pow", (3.0, -5e-324), "rtn", 1 - 2**-53, Flag.INEXACT),
        ("atan2pi", (1e308, -5e-324), "rtp", 0.5 + 2**-53, Flag.INEXACT),
        ("atan2", (2.0**-600, 2.0**300), "rtz", math.nextafter(2.0**-900, 0), Flag.INEXACT),
        ("hypot", (2.0**1000, 5e-324), "rto", math.nextafter(2.0**1000, inf), Flag.INEXACT),
        ("tgamma", (-1e15 - 0.5,), "rtn", -5e-324, TINY),
    ],
)
def test_special_halfway_and_extreme_cases(name, operands, rounding, expected, flags):
    rules = Rules(F64, F64, rounding=rounding)
    got = reference(name)(rules, *(pattern(F64, x) for x in operands))
    assert got == (pattern(F64, expected), flags)


def test_an_ignored_signalling_nan_raises_invalid_and_others_follow_the_fpu():
    rules, signalling = Rules(F16, F16, fpu=FPUS["x86"]), F16.infinity + 5
    assert reference("pow")(rules, signalling, 0) == (F16.one, Flag.INVALID)
    assert reference("hypot")(rules, signalling, F16.infinity) == (F16.infinity, Flag.INVALID)
    assert reference("pown")(rules, signalling, 2) == (F16.quiet_nan + 5, Flag.INVALID)
    assert reference("pown")(rules, F16.one, signalling) == (F16.one, 0)


def test_flushing_takes_operands_and_results_but_no_integer():
    rules = Rules(F32, F32, ftz=True)
    assert reference("log")(rules, 1) == (pattern(F32, -inf), Flag.INFINITE)
    assert reference("exp2")(rules, pattern(F32, -130.0)) == (0, TINY)
    assert reference("pown")(rules, pattern(F32, 2.0), 3) == (pattern(F32, 8.0), 0)


def test_second_outputs():
    rules = Rules(F32, F32)
    assert reference("sincos")(rules, 1) == (1, F32.one, TINY)
    operands = (2.5, inf, -0.5, -1.5, -0.0, -3.0, -inf, nan)
    signs = [I32.value(reference("lgamma_r")(rules, pattern(F32, x))[1]) for x in operands]
    assert signs == [1, 1, -1, 1, 0, 0, 0, 0]


def test_a_formula_is_exact_where_it_can_be_and_refuses_poles():
    assert formula("rootn")(Fraction(-27, 8), Fraction(3)) == Fraction(-3, 2)
    assert float(formula("exp")(Fraction(1))) == math.e
    with pytest.raises(ZeroDivisionError):
        formula("log")(Fraction(0))


def test_threads_get_the_same_values():
    def values(_):
        return [formula(name)(Fraction(3, 8)) for name in ("expm1", "log1p", "erfc") * 20]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(values, range(4))) == [values(0)] * 4


def test_importing_the_reference_leaves_mpmath_alone():
    code = "import sys, softfloat.reference.library; sys.exit('mpmath' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
