"""The mathematical builtins of the host and the model, held against mpmath and OpenCL's text."""

import itertools
import math
import re

import mpmath as mp
import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import rewrite
from softfloat.codegen.builtins.table import IN_SEVERAL_STEPS
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import MODEL
from softfloat.model.operations import FUNCTIONS, all_operations
from tests.devices.launching import launched
from tests.support import sampled

TYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
PRAGMAS = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
INF, NAN = math.inf, math.nan


def evaluated(kind, name, expressions, x, y, n):
    """Returns a row for each expression of the numbers x and y and the integer n."""
    stores = "".join(f"out[{k * len(x)} + i] = {e};\n" for k, e in enumerate(expressions))
    source = f"""{PRAGMAS} typedef {name} T; typedef {name}2 T2; typedef {name}3 T3;
    kernel void k(global T *out, global T *xs, global T *ys, global int *ns) {{
        int i = get_global_id(0), n = ns[i], e; T x = xs[i], y = ys[i], w; {stores} }}"""
    out = np.zeros((len(expressions), len(x)), TYPES[name])
    arguments = [out, np.array(x, out.dtype), np.array(y, out.dtype), np.int32(n)]
    if kind != MODEL:
        return launched(kind, source, arguments, len(x))
    require_tools("clang-15")
    text = rewrite(Source.of("cl", source.encode(), "k.cl"), all_ops=True).text
    return launched(kind, text, arguments, len(x), form="ll")


def in_sample(name, expressions):
    """Returns the expressions for the model, whose bodies of the library are slow to compile."""
    suffix, kept = f"f{np.finfo(TYPES[name]).bits}", set(map(str, sampled(all_operations())))
    functions = {x: re.search(r"\w+", x)[0] for x in expressions}
    return [x for x, f in functions.items() if f not in FUNCTIONS or f"{f}.{suffix}" in kept]


def odd_root(x, n):
    return mp.sign(x) * mp.root(abs(x), n)


def of_x(function):
    return lambda x, y, n: function(x)


# Each expression's real value, and the error that OpenCL allows for a float, in ULPs.
REAL = {
    **{f"{f}(x)": (of_x(getattr(mp, f)), 4) for f in ["acos", "acosh", "asin", "asinh", "cos", "cosh", "sin", "sinh", "sinpi", "cospi"]},
    **{f"{f}(x)": (of_x(getattr(mp, f)), 5) for f in ["atan", "atanh", "tan", "tanh"]},
    **{f"{f}(x)": (of_x(getattr(mp, f)), 3) for f in ["exp", "expm1", "log", "log10"]},
    **{f"{f}(x)": (of_x(getattr(mp, f)), 2) for f in ["log1p", "degrees", "radians"]},
    **{f"{f}(x)": (of_x(getattr(mp, f)), 16) for f in ["erf", "erfc"]},
    **{f"{f}pi(x)": (lambda x, y, n, f=f: getattr(mp, f)(x) / mp.pi, 5) for f in ["acos", "asin", "atan"]},
    "atan2(x, y)": (lambda x, y, n: mp.atan2(x, y), 6),
    "atan2pi(x, y)": (lambda x, y, n: mp.atan2(x, y) / mp.pi, 6),
    "cbrt(x)": (lambda x, y, n: odd_root(x, 3), 2),
    "exp2(x)": (lambda x, y, n: 2**x, 3),
    "exp10(x)": (lambda x, y, n: 10**x, 3),
    "log2(x)": (lambda x, y, n: mp.log(x, 2), 3),
    "hypot(x, y)": (lambda x, y, n: mp.hypot(x, y), 4),
    "tgamma(x)": (of_x(mp.gamma), 16),
    "lgamma_r(x, &e)": (lambda x, y, n: mp.log(abs(mp.gamma(x))), 16),
    "(lgamma_r(x, &e), e)": (lambda x, y, n: mp.sign(mp.gamma(x)), 0),
    "tanpi(x)": (lambda x, y, n: mp.sinpi(x) / mp.cospi(x), 6),
    "sincos(x, &w)": (of_x(mp.sin), 4),
    "(sincos(x, &w), w)": (of_x(mp.cos), 4),
    "rsqrt(x)": (lambda x, y, n: 1 / mp.sqrt(x), 2),
    "pow(fabs(x), y)": (lambda x, y, n: abs(x) ** y, 16),
    "powr(fabs(x), y)": (lambda x, y, n: abs(x) ** y, 16),
    "pown(x, n)": (lambda x, y, n: x**n, 16),
    "rootn(x, n | 1)": (lambda x, y, n: odd_root(x, n | 1), 16),
    "ldexp(x, n)": (lambda x, y, n: mp.ldexp(x, n), 0.5),
    "frexp(x, &e)": (lambda x, y, n: mp.frexp(x)[0], 0),
    "(frexp(x, &e), e)": (lambda x, y, n: mp.frexp(x)[1], 0),
    "ilogb(x)": (lambda x, y, n: mp.frexp(x)[1] - 1, 0),
    "logb(x)": (lambda x, y, n: mp.frexp(x)[1] - 1, 0),
    "modf(x, &w)": (lambda x, y, n: x - int(x), 0),
    "length((T2)(x, y))": (lambda x, y, n: mp.hypot(x, y), 2),
    "distance((T2)(x, 1), (T2)(y, 0))": (lambda x, y, n: mp.hypot(x - y, 1), 2),
    "normalize((T2)(x, y)).y": (lambda x, y, n: y / mp.hypot(x, y), 2),
    "dot((T2)(x, y), (T2)(x, y))": (lambda x, y, n: x * x + y * y, 2),
    "cross((T3)(x, y, 0), (T3)(-y, x, 0)).z": (lambda x, y, n: x * x + y * y, 2),
    "mix(fabs(x), fabs(y), (T)0.25f)": (lambda x, y, n: (3 * abs(x) + abs(y)) / 4, 2),
    "smoothstep(0, 64, fabs(x))": (lambda x, y, n: (t := abs(x) / 64) * t * (3 - 2 * t), 4),
}  # fmt: skip


def error_in_ulps(got, real):
    """Returns the error of a result. An infinity counts as the power of two past the last float."""
    limits = np.finfo(got.dtype)
    beyond = mp.ldexp(1, limits.maxexp)
    got, real = (max(-beyond, min(beyond, x)) for x in (mp.mpf(float(got)), real))
    exponent = max(mp.frexp(real)[1] - 1, limits.minexp) if real else limits.minexp
    return abs(got - real) / mp.ldexp(1, exponent - limits.nmant)


@pytest.mark.parametrize("kind", ["host", MODEL])
@pytest.mark.parametrize("name", TYPES)
def test_the_model_is_nearest_and_the_host_is_within_the_allowance(kind, name):
    random, count = np.random.default_rng(0), 24
    x, y = (random.choice([-1, 1], count) * 2 ** random.uniform(-7, 5, count) for _ in "xy")
    x, y, n = x.astype(TYPES[name]), y.astype(TYPES[name]), random.integers(-20, 20, count)
    expressions = in_sample(name, REAL) if kind == MODEL else REAL
    results = evaluated(kind, name, expressions, x, y, n)
    for expression, row in zip(expressions, results, strict=True):
        function, allowed = REAL[expression]
        if kind == MODEL and expression.partition("(")[0] not in IN_SEVERAL_STEPS:
            allowed = 0.5
        for a, b, c, got in zip(x.tolist(), y.tolist(), n.tolist(), row, strict=True):
            with mp.workprec(120):
                try:
                    real = mp.mpmathify(function(mp.mpf(a), mp.mpf(b), c))
                except (ValueError, ZeroDivisionError):  # a pole
                    continue
                assert np.isnan(got) == bool(real.imag), (expression, a, b, c)
                assert real.imag or error_in_ulps(got, real) <= allowed, (expression, a, b, c)


# From the specification's "Additional Requirements Beyond C99": x, y or n, and the result.
SPECIAL = {
    "acospi(x)": [(1, 0, 0.0), (2, 0, NAN)],
    "asinpi(x)": [(-0.0, 0, -0.0), (-2, 0, NAN)],
    "atanpi(x)": [(-0.0, 0, -0.0), (-INF, 0, -0.5)],
    "atan2pi(x, y)": [(-0.0, -0.0, -1), (-0.0, 0, -0.0), (3, 0, 0.5), (INF, -INF, 0.75), (-INF, INF, -0.25)],
    "cospi(x)": [(0, 0, 1), (0.5, 0, 0.0), (1.5, 0, 0.0), (-0.5, 0, 0.0), (3, 0, -1), (INF, 0, NAN)],
    "sinpi(x)": [(-0.0, 0, -0.0), (1, 0, 0.0), (-1, 0, -0.0), (-2, 0, -0.0), (1.5, 0, -1), (INF, 0, NAN)],
    "tanpi(x)": [(-0.0, 0, -0.0), (2, 0, 0.0), (1, 0, -0.0), (-1, 0, 0.0), (0.5, 0, INF), (1.5, 0, -INF), (-0.5, 0, -INF)],
    "frexp(x, &e)": [(-INF, 0, -INF), (NAN, 0, NAN), (-0.0, 0, -0.0)],
    "(frexp(x, &e), e)": [(INF, 0, 0), (NAN, 0, 0), (0, 0, 0)],
    "fract(x, &w)": [(-0.0, 0, -0.0), (INF, 0, 0.0), (-INF, 0, -0.0), (NAN, 0, NAN), (-2, 0, 0.0), (-1.25, 0, 0.75)],
    "(fract(x, &w), w)": [(-0.0, 0, -0.0), (-INF, 0, -INF), (-1.25, 0, -2)],
    "fract(nextafter(x, y), &w) == nextafter((T)1, x)": [(0, -1, 1)],
    "modf(x, &w)": [(-INF, 0, -0.0), (-3, 0, -0.0), (NAN, 0, NAN)],
    "(lgamma_r(x, &e), e)": [(0, 0, 0), (-3, 0, 0), (-0.5, 0, -1), (3, 0, 1)],
    "ilogb(x) == FP_ILOGB0": [(0, 0, 1)],
    "ilogb(x) == FP_ILOGBNAN": [(NAN, 0, 1)],
    "pow(x, y)": [(-0.0, -INF, INF), (NAN, 0, 1), (1, NAN, 1)],
    "pown(x, n)": [(NAN, 0, 1), (-0.0, -3, -INF), (-0.0, -2, INF), (-0.0, 2, 0.0), (-0.0, 3, -0.0)],
    "powr(x, y)": [(-3, 2, NAN), (0, 0, NAN), (INF, 0, NAN), (1, INF, NAN), (1, NAN, NAN), (NAN, 0, NAN), (-0.0, -1, INF), (-0.0, 1, 0.0), (2, 0, 1)],
    "rootn(x, n)": [(-0.0, -3, -INF), (-0.0, -2, INF), (-0.0, 2, 0.0), (-0.0, 3, -0.0), (-4, 2, NAN), (1, 0, NAN), (-27, 3, -3), (-INF, -1, -0.0)],
    "rsqrt(x)": [(-0.0, 0, -INF), (INF, 0, 0.0)],
    "normalize((T2)(x, y)).x": [(-0.0, 0, -0.0), (-INF, 5, -1), (-5, INF, -0.0), (1, NAN, NAN), (INF, NAN, NAN)],
    "length((T2)(x, y))": [(0, 0, 0.0), (-INF, 1, INF)],
}  # fmt: skip


def assert_same(got, wanted, what):
    wanted = np.asarray(wanted, got.dtype)
    same = (got == wanted) & (np.signbit(got) == np.signbit(wanted))
    assert (same | (np.isnan(got) & np.isnan(wanted))).all(), what


@pytest.mark.parametrize("kind", ["host", MODEL])
@pytest.mark.parametrize("name", TYPES)
def test_special_cases_and_the_ends_of_the_range(kind, name):
    limits = np.finfo(TYPES[name])
    huge, tiny = 2.0 ** (limits.maxexp - 3), float(limits.smallest_subnormal)
    values = [0, -0.0, tiny, -tiny, 1, -1, limits.max, INF, -INF, NAN]
    with np.errstate(all="ignore"):
        pairs = itertools.product(TYPES[name](values), repeat=2)
        neighbours = [(x, y, y if x == y else np.nextafter(x, y)) for x, y in pairs]
    table = SPECIAL | {
        "nextafter(x, y)": neighbours,
        "length((T3)(x, y, 0))": [(3 * s, 4 * s, 5 * s) for s in (huge, tiny)],
        "normalize((T3)(x, y, 0)).x": [(3 * s, 4 * s, 0.6) for s in (huge, tiny)],
        "ldexp(x, n)": [(3 * tiny, -1, 2 * tiny), (tiny, 60000, INF), (-huge, -60000, -0.0)],
        "rootn(x, 3)": [(tiny, 0, float(mp.cbrt(tiny))), (huge, 0, float(mp.cbrt(huge)))],
    }
    table = {x: table[x] for x in (in_sample(name, table) if kind == MODEL else table)}
    cases = [(row, *case) for row, listed in enumerate(table.values()) for case in listed]
    _, x, y, _ = zip(*cases, strict=True)
    got = evaluated(kind, name, table, x, y, [int(b) if abs(float(b)) < 1e5 else 0 for b in y])
    for column, (row, a, b, wanted) in enumerate(cases):
        assert_same(got[row, column], wanted, (list(table)[row], a, b))


def test_the_model_gives_every_spelling_the_same_value():
    calls = [
        *(f"@{name}(float %x)" for name in ("llvm.sinh.f32", "sinhf", "__nv_sinhf", "__ocml_sinh_f32")),
        *("@_Z4sinhf(float %x)", "@_Z16__spirv_ocl_sinhf(float %x)", "@__sinhf_finite(float %x)"),
        '@llvm.experimental.constrained.sinh.f32(float %x, metadata !"round.tonearest", metadata !"fpexcept.ignore")',
    ]  # fmt: skip
    x = np.random.default_rng(0).uniform(-3, 3, 256).astype(np.float32)
    lines = "".join(
        f"%y{k} = call fast float {call}\n"
        f"%at{k} = getelementptr [{len(calls)} x float], ptr %out, i32 %i, i32 {k}\n"
        f"store float %y{k}, ptr %at{k}\n"
        for k, call in enumerate(calls)
    )
    declarations = "".join(f"declare float {call}\n" for call in calls if "llvm." not in call)
    text = f"""{declarations} declare i32 @_Z13get_global_idj(i32)
    define spir_kernel void @k(ptr %out, ptr %in) {{
      %i = call i32 @_Z13get_global_idj(i32 0)
      %from = getelementptr float, ptr %in, i32 %i
      %x = load float, ptr %from
      {lines} ret void
    }}"""
    got = launched(MODEL, text, [np.zeros((256, len(calls)), np.float32), x], 256, form="ll")
    with mp.workprec(24):
        assert ([float(mp.sinh(a)) for a in x.tolist()] == got.T).all()


def test_each_way_to_give_two_outputs():
    text = """declare void @sincosf(float, ptr, ptr)
    define spir_kernel void @k(ptr %out) {
      %x = load float, ptr %out
      %second = getelementptr float, ptr %out, i32 1
      %third = getelementptr float, ptr %out, i32 2
      call void @sincosf(float %x, ptr %out, ptr %second)
      %both = call {float, float} @llvm.sincos.f32(float %x)
      store {float, float} %both, ptr %third
      ret void
    }"""
    got = launched(MODEL, text, [np.float32([2, 0, 0, 0])], 1, form="ll")
    assert_same(got, [math.sin(2), math.cos(2)] * 2, "sincos")
