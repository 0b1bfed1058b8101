"""The definitions of the geometric functions and their kin, against mpmath and the manual."""

import itertools
import math
from functools import cache, reduce

import mpmath as mp
import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import compare, rewrite
from softfloat.codegen.ir.source import Source
from softfloat.spec.formats import F16, F32, F64
from softfloat.tolerance.bounds import error_bound, numbers
from softfloat.tolerance.real_values import distance, real_value, ulp_of
from softfloat.tolerance.sites import Computation, DeviceRules, grade_site
from tests.devices.launching import launched
from tests.support import require_device

STRICT = DeviceRules(frozenset())
# The number of operands that each function takes.
GEOMETRIC = {"dot": 2, "cross": 2, "length": 1, "distance": 2, "normalize": 1}
FAST = {f"fast_{name}": GEOMETRIC[name] for name in ("length", "distance", "normalize")}
ARITIES = GEOMETRIC | FAST | {"mix": 3, "smoothstep": 3, "degrees": 1, "radians": 1}
SHAPES = [(F16, 2), (F32, 1), (F32, 4), (F64, 3)]
each_shape = pytest.mark.parametrize(("fmt", "lanes"), SHAPES, ids=str)


def names_for(fmt, lanes):
    lacking = {*(FAST if fmt is not F32 else ()), *(["cross"] if lanes < 3 else ())}
    return [name for name in ARITIES if name not in lacking]


def kernel(fmt, lanes):
    """Returns a kernel that gives each function a row of results. A scalar fills all its lanes."""
    kind, names = fmt.opencl + (str(lanes) if lanes > 1 else ""), names_for(fmt, lanes)
    stores = "".join(
        f"out[{row} * n + i] = {name}({', '.join('xyz'[: ARITIES[name]])});\n"
        for row, name in enumerate(names)
    )
    return f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {kind} *out, global {kind} *in) {{
        int i = get_global_id(0), n = get_global_size(0);
        {kind} x = in[i], y = in[n + i], z = in[2 * n + i];
        {stores} }}"""


def buffers(fmt, operands):
    _, count, lanes = operands.shape
    given = np.zeros((3, count, 4 if lanes == 3 else lanes), fmt.storage)
    given[..., :lanes] = operands
    return [np.zeros((len(names_for(fmt, lanes)), *given.shape[1:]), fmt.storage), given]


@cache
def rewritten(fmt, lanes):
    require_tools("clang-15")
    done = rewrite(Source.of("cl", kernel(fmt, lanes).encode(), "k.cl"), all_ops=True)
    assert not (done.left_alone or done.unhandled)
    return done.text


def rewritten_results(fmt, operands):
    """Returns each function's results after --all-ops, with a row for each case."""
    _, count, lanes = operands.shape
    out = launched("host", rewritten(fmt, lanes), buffers(fmt, operands), count, form="ll")
    is_scalar = ("dot", "length", "distance")
    return {
        name: rows[:, : 1 if name.endswith(is_scalar) else lanes]
        for name, rows in zip(names_for(fmt, lanes), out, strict=True)
    }


def spread_operands(fmt, lanes, count=40):
    """Returns cases from both ends of the range and between. Their lanes are alike or far apart."""
    random, limits = np.random.default_rng(0), np.finfo(fmt.storage)
    centres = np.linspace(limits.minexp - limits.nmant + 2, limits.maxexp - 1, count)[:, None]
    below = random.random((3, count, lanes)) * random.choice([1, 4, limits.maxexp], (count, 1))
    sizes = np.exp2(centres - below) * random.uniform(1, 1.99, below.shape)
    return (sizes * random.choice([-1, 1], below.shape)).astype(fmt.storage)


@each_shape
def test_each_definition_is_within_opencls_allowance(fmt, lanes):
    x, y, z = spread_operands(fmt, lanes)
    part = np.random.default_rng(1).random(x.shape).astype(fmt.storage)
    low, middle, high = np.sort([x, y, z], axis=0)
    cases = np.hstack([[x, y, part], [low, high, middle]])
    results = rewritten_results(fmt, cases)
    for name, got in results.items():
        rows = slice(len(x), None) if name == "smoothstep" else slice(len(x))
        operands, got = cases[: ARITIES[name], rows], got[rows]
        # The fast_ forms are held to the allowances of the others, and the blends to float's.
        plain, held_as = name.removeprefix("fast_"), F32 if ARITIES[name] == 3 else fmt
        computation = Computation(plain, "", (held_as,) * len(operands), (held_as,), set(), None)
        values = [numbers(fmt, column.view(fmt.bits_dtype)) for column in operands]
        with np.errstate(all="ignore"):
            bound = error_bound(computation, STRICT, values, got)
        ulps, absolute, may_overflow = (np.broadcast_to(part, got.shape) for part in bound)
        for at in np.ndindex(got.shape):
            case = operands[:, at[0]].tolist()
            if (may_overflow[at] and not np.isfinite(got[at])) or np.isinf(absolute[at]):
                continue
            real = real_value(plain, case, at[1])
            if math.isinf(got[at]) and abs(real) > float(np.finfo(fmt.storage).max):
                continue
            allowed = (float(ulps[at]) + 0.5 * (held_as is not fmt)) * ulp_of(fmt, real)
            error = distance(fmt, real, float(got[at]))
            assert error <= allowed + mp.mpf(str(absolute[at])), (name, case, got[at])


def total(terms):
    return reduce(np.add, terms.T)[:, None]


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return (t * t) * (3 - 2 * t)


def cross(p, q):
    lanes = [p[:, i] * q[:, j] - p[:, j] * q[:, i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return np.column_stack([*lanes, np.zeros_like(p[:, 3:])])


# The manual's definitions. For moderate numbers, its scaling by a power of two changes nothing.
AS_STATED = {
    "dot": lambda p, q: total(p * q),
    "cross": cross,
    "length": lambda p: np.sqrt(total(p * p)),
    "distance": lambda p, q: AS_STATED["length"](p - q),
    "normalize": lambda p: p / AS_STATED["length"](p),
    "mix": lambda x, y, a: x + (y - x) * a,
    "smoothstep": smoothstep,
    "degrees": lambda x: x * x.dtype.type(180 / mp.pi),
    "radians": lambda x: x * x.dtype.type(mp.pi / 180),
}


@each_shape
def test_each_definition_has_the_bits_that_the_manual_states(fmt, lanes):
    operands = np.random.default_rng(0).uniform(-30, 30, (3, 256, lanes)).astype(fmt.storage)
    wide = operands.astype(np.promote_types(fmt.storage, np.float32))
    for name, got in rewritten_results(fmt, operands).items():
        with mp.workprec(100), np.errstate(all="ignore"):
            stated = AS_STATED[name.removeprefix("fast_")](*wide[: ARITIES[name]])
        assert np.array_equal(got, stated.astype(fmt.storage)), name


def hard_operands(fmt, lanes):
    """Returns every pair of some special values in the first lanes, and then spread operands."""
    limits = np.finfo(fmt.storage)
    values = [0, -0.0, limits.smallest_subnormal, -1, 0.5, limits.max, np.inf, -np.inf, np.nan]
    pairs = np.array([*itertools.product(values, repeat=2)], fmt.storage)
    x = np.hstack([pairs, np.zeros_like(pairs)])[:, :lanes]
    return np.hstack([[x, x[::-1], np.roll(x, 5, axis=0)], spread_operands(fmt, lanes, 47)])


@each_shape
def test_the_grading_of_sites_finds_no_definition_wrong(fmt, lanes):
    """The model's value is spoilt here, so that each result must pass by its real value."""
    operands = hard_operands(fmt, lanes)
    for name, got in rewritten_results(fmt, operands).items():
        given, got = list(operands[: ARITIES[name]].view(fmt.bits_dtype)), got.view(fmt.bits_dtype)
        computation = Computation(name, name, (fmt,) * len(given), (fmt,), frozenset(), None)
        spoilt = [got ^ (1 << (fmt.bits - 2))]
        wrong = grade_site(computation, STRICT, given, [got], lambda _, x=spoilt: x).wrong
        assert not wrong.any(), (name, operands[:, wrong.any(axis=1).argmax()])


@pytest.mark.parametrize("device", ["host", "opencl"])
@pytest.mark.usefixtures("no_remedy")
def test_a_sound_devices_own_functions_are_not_wrong(device, tmp_path):
    require_device(device)
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(kernel(F32, 4))
    report = compare(
        tmp_path / "k.cl", buffers(F32, spread_operands(F32, 4, 256)), 256, device=device
    )
    assert report.verdict == ("identical" if device == "host" else "allowed"), report
    assert report.unmodelled == []


@pytest.mark.parametrize(("native", "kept"), [("add,mul", 0), ("dot", 1)])
def test_a_function_of_several_steps_is_kept_only_by_its_own_name(native, kept):
    """A device whose sums and products are right may still fuse them in its own dot."""
    text = """declare float @_Z3dotDv2_fS_(<2 x float>, <2 x float>)
    define float @k(<2 x float> %p) {
      %r = call float @_Z3dotDv2_fS_(<2 x float> %p, <2 x float> %p)
      ret float %r
    }"""
    done = rewrite(text, all_ops=True, use_native_builtins=native)
    assert (done.totals["kept"], done.text.count("fmul")) == (kept, 0 if kept else 2)


@pytest.mark.parametrize(
    ("name", "lanes", "results", "is_wrong"),
    [
        ("length", [3e20, 4e20], [np.inf], True),
        ("length", [3e-30, 4e-30], [0], True),
        ("normalize", [1, 1e-25], [1, 0], True),
        ("fast_normalize", [1, 1e-25], [1, 0], False),
        ("fast_normalize", [1, 1e-15], [1, 0], True),
    ],
)
def test_only_a_fast_form_may_lose_a_lane_whose_square_is_out_of_range(
    name, lanes, results, is_wrong
):
    given, got = (np.float32([x]).view(np.uint32) for x in (lanes, results))
    computation = Computation(name, name, (F32,), (F32,), frozenset(), None)
    assert grade_site(computation, STRICT, [given], [got], lambda _: [~got]).wrong.any() == is_wrong
