"""The exact helpers against glibc, MPFR, NumPy and PoCL."""

import math
import platform

import numpy as np
import pytest

from oracles.cases import edges_and_hard_cases
from softfloat import check, generate, run
from softfloat.devices.base import open_device
from softfloat.jobs.run.functions import fenv
from softfloat.jobs.run.functions.lookup import user_function
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.own_kernels import native_kernel
from softfloat.model.helpers import HELPER_ROWS
from softfloat.model.models import Model
from softfloat.spec.formats import BF16, F16, F32, F64, I32
from softfloat.tolerance.grading import Tolerance
from tests.support import require_device, require_modules

NAMES = [row.name for row in HELPER_ROWS]


def in_processor_modes(word):
    modes = Model.of(word).operation.roundings
    return [Model.of(word, rounding=mode) for mode in modes if mode in fenv.ROUNDINGS]


@pytest.mark.parametrize("name", [row.name for row in HELPER_ROWS if row.names.c])
@pytest.mark.parametrize(("fmt", "suffix"), [(F32, "f"), (F64, "")], ids=str)
def test_glibcs_results_and_flags(name, fmt, suffix):
    require_modules("llvmlite")
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("needs glibc")
    for model in in_processor_modes(f"{name}.{fmt}"):
        operands = edges_and_hard_cases(model.operation, 20_000)
        outputs, flags = user_function(f"libm.so.6:{name}{suffix}", model).load(model, True)(
            *operands
        )
        assert not Tolerance().grade(model, operands, outputs, flags).wrong.any(), model


def by_mpfr(gmpy2, name, x, y=None):
    """Returns a helper's outputs for ordinary operands, rounded by the current context."""
    if name in ("floor", "ceil", "trunc", "round"):
        return [getattr(gmpy2, f"rint_{name}")(x)]
    exponent, mantissa = gmpy2.frexp(x)
    return {
        "ldexp": lambda: [(gmpy2.mul_2exp if y >= 0 else gmpy2.div_2exp)(x, abs(y))],
        "frexp": lambda: [mantissa, exponent],
        "ilogb": lambda: [exponent - 1],
        "logb": lambda: [exponent - 1],
        "modf": lambda: gmpy2.modf(x)[::-1],
        "fract": lambda: [min(x - math.floor(x), gmpy2.next_below(gmpy2.mpfr(1))), math.floor(x)],
        "fdim": lambda: [x - y if x > y else 0],
    }[name]()


@pytest.mark.parametrize("name", [name for name in NAMES if name != "nextafter"])
@pytest.mark.parametrize("fmt", [F16, BF16, F32, F64], ids=str)
def test_mpfrs_results(name, fmt):
    require_modules("gmpy2")
    import gmpy2

    from oracles import mpfr

    def numbers(formats, columns):
        values = (
            [I32.value(x) if port is I32 else mpfr.as_float(port, x) for x in column.tolist()]
            for port, column in zip(formats, columns, strict=True)
        )
        return zip(*values, strict=True)

    limits = {"emax": fmt.bias + 1, "emin": 3 - fmt.bias - fmt.precision, "subnormalize": True}
    for model in in_processor_modes(f"{name}.{fmt}"):
        signature, operands = model.signature, generate(model.operation, 600).operands
        cases = numbers(signature.input_formats, operands)
        ours = numbers(signature.output_formats, model.results(*operands))
        mode = mpfr.MODES[model.rules.rounding]
        with gmpy2.context(precision=fmt.precision, round=mode, **limits):
            for case, outputs in zip(cases, ours, strict=True):
                if case[0] and all(map(math.isfinite, case)):
                    given = (x if isinstance(x, int) else gmpy2.mpfr(x) for x in case)
                    assert tuple(map(float, by_mpfr(gmpy2, name, *given))) == outputs, case


@pytest.mark.parametrize("name", ["floor", "ceil", "trunc", "modf", "frexp"])
def test_every_half_against_numpy(name):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = x[np.isfinite(x)]  # C leaves frexp's other exponents open
    assert check(f"{name}.f16", [x], getattr(np, name)(x)).ok


def test_the_neighbours_of_halves_against_numpy():
    # NumPy gives x where x equals y, which shows only in the sign of a zero.
    x, y = (column.view(np.float16) for column in generate("nextafter.f16").operands)
    with np.errstate(all="ignore"):
        assert check("nextafter.f16", [x, y], np.where(x == y, y, np.nextafter(x, y))).ok


@pytest.mark.parametrize("name", NAMES)
def test_pocls_builtins(name):
    """PoCL 3.1 rounds ldexp twice, and gives +0 for fract of -0 and of minus infinity."""
    require_device("opencl")
    device, model = open_device("opencl"), Model.of(f"{name}.f32")
    if "Portable Computing Language" not in device.unit.name:
        pytest.skip("needs PoCL")
    kernel, operands = native_kernel(model, False, True), generate(model.operation).operands
    outputs = Harness(device, kernel, model.operation)(*operands).results
    report = check(model.operation, operands, outputs if len(outputs) > 1 else outputs[0])
    known = {"ldexp": {"double rounding"}, "fract": {"sign of zero"}}
    assert set(report.causes) <= known.get(name, set())


@pytest.mark.parametrize(
    ("word", "options", "operands", "valid", "wrong"),
    [
        ("ilogb.f32", {}, [0.0], -I32.max, I32.max),
        ("ilogb.f32", {"fpu": "x86"}, [math.nan], I32.min, 0),
        ("nextafter.f32", {"ftz": True}, [0.0, 1.0], 0.0, 1e-45),
        ("nextafter.f32", {"ftz": True}, [1e-40, -1.0], -(2.0**-126), 2.0**-126),
    ],
)
def test_open_results_are_not_blamed(word, options, operands, valid, wrong):
    dtype, operands = Model.of(word).operation.result.dtype, [np.float32([x]) for x in operands]
    assert check(word, operands, np.array([valid], dtype), **options).ok
    assert not check(word, operands, np.array([wrong], dtype), **options).ok


def test_fract_of_a_whole_number_may_be_either_zero():
    for x, part, is_right in [(-3, -0.0, True), (-3, 0, True), (-0.0, 0, False), (0.5, 0, False)]:
        x = np.float32([x])
        assert check("fract.f32", [x], (np.float32([part]), np.floor(x))).ok == is_right


def _through_short(x, n):
    return np.ldexp(x, n.astype(np.int16))


def _by_field(x):
    return np.where(
        F32.is_subnormal(x.view("u4")), -127, Model.of("ilogb.f32")(x.view("u4")).view("i4")
    )


def _unclamped(x):
    part, whole = (y.view("f4") for y in Model.of("fract.f32").results(x.view("u4")))
    return np.where(x - whole == 1, np.float32(1), part), whole


@pytest.mark.parametrize(
    ("word", "function", "cause"),
    [
        ("ldexp.f32", lambda x, n: x * np.ldexp(np.float32(1), n), "multiplied by 2^n"),
        ("ldexp.f64", _through_short, "huge exponent mishandled"),
        ("ilogb.f32", _by_field, "subnormal not normalized"),
        ("fract.f32", _unclamped, "not kept below 1"),
        ("round.f32", np.rint, "computes rint instead"),
        ("modf.f32", lambda x: (np.modf(x)[0], np.floor(x)), "wrong whole"),
    ],
)
def test_the_default_cases_show_the_usual_mistakes(word, function, cause):
    assert set(run(word, 4096, function=function).causes) == {cause}
