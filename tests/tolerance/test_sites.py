"""OpenCL's rules for one site, against the specification, the CTS's recordings and mpmath."""

import re
from math import inf, nan

import mpmath
import numpy as np
import pytest

from softfloat.model.models import Model
from softfloat.spec.formats import F16, F32, F64, I32, U8
from softfloat.tolerance.closeness import by_lane
from softfloat.tolerance.sites import Computation, DeviceRules, allowance, grade_site, open_cases
from tests.support import DATA

STRICT, FLUSHING = DeviceRules(frozenset()), DeviceRules(frozenset({F32}))
EMBEDDED = DeviceRules(frozenset(), is_embedded=True)
TINY, NORMAL, GREATEST, STEP = 2.0**-140, 2.0**-126, float(np.finfo("f4").max), 2.0**-23
GRADES = ("exact", "left_open", "allowed", "wrong")
LIBRARY = {
    "clamp": lambda x, low, high: np.fmin(np.fmax(x, low), high),
    "dot": lambda p, q: (p * q).sum(axis=1, keepdims=True),
    "exp": np.exp,
    "fcmp olt": np.less,
    "length": lambda p: np.sqrt((p * p).sum(axis=1, keepdims=True)),
    "log": np.log,
    "min": lambda x, y: np.where(y < x, y, x),
    "mix": lambda x, y, a: x + (y - x) * a,
    "pow": np.power,
    "sin": np.sin,
    "tanh": np.tanh,
}


def built(*options):
    return DeviceRules(frozenset(), frozenset(options))


RELAXED, UNSAFE = built("-cl-fast-relaxed-math"), built("-cl-unsafe-math-optimizations")


def bits(fmt, lanes):
    return np.array(lanes, fmt.storage).reshape(1, -1).view(fmt.bits_dtype)


def modelled(model, function=None, builtin="", flags=()):
    inputs, outputs = (tuple(port.format for port in x) for x in model.operation.signature)
    function = function or model.operation.function.name
    computation = Computation(function, builtin, inputs, outputs, frozenset(flags), model)
    return computation, lambda operands: by_lane(model.results, *operands)


def site(words, arity=1, fmt=F32):
    """The words are a builtin, and then its fast-math flags after colons."""
    builtin, *flags = words.split(":")
    function = re.sub("^(native|half)_", "", builtin).replace("divide", "div")
    if function in ("mad", "fmuladd"):
        return modelled(Model.of(f"fma.{fmt}"), "fmuladd", builtin, flags)
    if function not in LIBRARY:
        return modelled(
            Model.of(function if "." in function else f"{function}.{fmt}"), None, builtin, flags
        )
    result = U8 if function.startswith("fcmp") else fmt

    def evaluate(operands):
        with np.errstate(all="ignore"):
            wide = LIBRARY[function](*(x.view(fmt.storage).astype(np.longdouble) for x in operands))
            return [wide.astype(result.storage).view(result.bits_dtype)]

    return Computation(
        function, builtin, (fmt,) * arity, (result,), frozenset(flags), None
    ), evaluate


def grade(words, rules, operands, *results):
    computation, evaluate = site(words, len(operands))
    given, got = (
        list(map(bits, computation.operands, operands)),
        list(map(bits, computation.results, results)),
    )
    grades = grade_site(computation, rules, given, got, evaluate)
    (name,) = [name for name in GRADES if getattr(grades, name)[0, 0]]
    return name


NEAR = (1 + STEP, 1 - STEP, -1)  # fused, these give -STEP**2, and otherwise zero
CASES = [
    ("div", STRICT, (3, 2), 1.5, "exact"),
    ("div", STRICT, (3, 2), 1.5 + 2 * STEP, "allowed"),
    ("div", STRICT, (3, 2), 1.5 + 3 * STEP, "wrong"),
    ("div", EMBEDDED, (3, 2), 1.5 + 3 * STEP, "allowed"),
    ("div", built("-cl-fp32-correctly-rounded-divide-sqrt"), (3, 2), 1.5 + STEP, "wrong"),
    ("half_divide", STRICT, (3, 2), 1.5 + 8192 * STEP, "allowed"),
    ("half_divide", STRICT, (3, 2), 1.5 + 8193 * STEP, "wrong"),
    ("native_divide", STRICT, (3, 2), 7, "allowed"),
    ("lgamma", STRICT, (2.5,), 1e-3, "allowed"),
    ("lgamma", STRICT, (GREATEST,), GREATEST, "allowed"),
    ("lgamma", STRICT, (2.5,), nan, "wrong"),
    *(("lgamma", STRICT, (x,), 1e-3, "wrong") for x in (1, 2, 0, -3, inf, -inf, nan)),
    ("lgamma", built("-cl-native-math"), (2,), 1e-3, "allowed"),
    # Special values are exact, and a result may overflow within its allowance.
    ("div", STRICT, (0, 2), -0.0, "wrong"),
    ("div", STRICT, (1, 0), GREATEST, "wrong"),
    ("div", STRICT, (GREATEST, 1), inf, "allowed"),
    ("add", FLUSHING, (1, -1), -0.0, "wrong"),
    ("exp", STRICT, (0,), 1 + STEP, "wrong"),
    ("exp", STRICT, (100,), GREATEST, "wrong"),
    ("log", FLUSHING, (1,), -0.0, "wrong"),
    ("tanh", STRICT, (inf,), 1 - STEP / 2, "wrong"),
    ("tanh", STRICT, (20,), 1 - STEP / 2, "allowed"),
    ("pow", STRICT, (1, 2.5), 1 + STEP, "wrong"),
    # What the language leaves open.
    ("add", STRICT, (nan, 1), -nan, "left_open"),
    ("add", DeviceRules(frozenset(), nan_bits=True), (nan, 1), -nan, "allowed"),
    ("convert.i32.f32", STRICT, (1e20,), 5, "left_open"),
    ("convert_sat.i32.f32", STRICT, (1e20,), 5, "wrong"),
    ("fmin", STRICT, (0, -0.0), 0, "left_open"),
    ("fmin", STRICT, (0, -0.0), 1, "wrong"),
    ("fmin", STRICT, (nan, 1), nan, "wrong"),
    ("min", STRICT, (nan, 1), 1, "left_open"),
    ("min", STRICT, (2, 1), 2, "wrong"),
    ("clamp", STRICT, (1, 3, 2), 3, "left_open"),
    ("mix", STRICT, (1, 2, 3), 0, "left_open"),
    ("half_sin", STRICT, (1e6,), 0, "left_open"),
    ("fmuladd", STRICT, NEAR, 0, "left_open"),
    ("fmuladd", DeviceRules(frozenset(), fmuladd="fma"), NEAR, 0, "allowed"),
    ("fmuladd", STRICT, NEAR, STEP, "wrong"),
    ("mad", STRICT, NEAR, STEP, "wrong"),
    ("mad", EMBEDDED, NEAR, STEP, "allowed"),
    ("fma", STRICT, NEAR, 0, "wrong"),
    # Flushing.
    ("mul", STRICT, (TINY, 2.0**100), 0, "wrong"),
    ("mul", FLUSHING, (TINY, 2.0**100), -0.0, "allowed"),
    ("mul", built("-cl-denorms-are-zero"), (NORMAL, 0.5), 0, "allowed"),
    ("mul", FLUSHING, (NORMAL, 1 - STEP / 2), 0, "allowed"),
    ("mul", FLUSHING, (NORMAL, 1), 0, "wrong"),
    ("div", FLUSHING, (1, TINY), -inf, "allowed"),
    ("exp", FLUSHING, (-90,), 0, "allowed"),
    ("exp", FLUSHING, (-87,), 0, "wrong"),
    ("log", FLUSHING, (TINY,), -inf, "allowed"),
    ("fcmp olt", FLUSHING, (0, TINY), 0, "allowed"),
    ("fcmp olt", STRICT, (0, TINY), 0, "wrong"),
    ("min", FLUSHING, (2 * TINY, TINY), 2 * TINY, "allowed"),
    ("convert.f64.f32", FLUSHING, (TINY,), 0, "allowed"),
    ("convert.f32.f64", FLUSHING, (TINY,), 0, "allowed"),
    ("fmuladd", FLUSHING, (NORMAL, 0.5, NORMAL), NORMAL, "allowed"),
    ("fma", FLUSHING, (NORMAL, 0.5, NORMAL), NORMAL, "wrong"),
    # Absolute errors, and allowances that grow with the width.
    ("dot", STRICT, ((1, 1), (1, -1)), 3 * STEP, "allowed"),
    ("dot", STRICT, ((1, 1), (1, -1)), 3.01 * STEP, "wrong"),
    ("dot", STRICT, ((1e30, 1e30), (1e30, -1e30)), nan, "allowed"),
    ("mix", STRICT, (0, 1, 0.5), 0.5009, "allowed"),
    ("mix", STRICT, (0, 1, 0.5), 0.5011, "wrong"),
    ("length", STRICT, ((3, 4),), 5 + 12 * STEP, "allowed"),
    ("length", STRICT, ((3, 4),), 5 + 16 * STEP, "wrong"),
    ("length", STRICT, ((3, 4, 0, 0),), 5 + 16 * STEP, "allowed"),
    ("length", STRICT, ((3e20, 4e20),), inf, "wrong"),
    # Relaxed maths and fast-math flags.
    ("sin", RELAXED, (0,), 2.0**-11, "allowed"),
    ("sin", RELAXED, (0,), 2.0**-10, "wrong"),
    ("sin", RELAXED, (4,), 0, "allowed"),
    ("log:afn", STRICT, (1,), 2.0**-21, "allowed"),
    ("log:afn", STRICT, (1,), 2.0**-20, "wrong"),
    ("div", UNSAFE, (2.0**127, 2.0**127), 0, "allowed"),
    ("div", UNSAFE, (3, 2), 1.51, "wrong"),
    ("fmod", RELAXED, (7, 2), 0, "wrong"),
    ("fmod", built("-cl-native-math"), (7, 2), 0, "allowed"),
    ("add:nnan", STRICT, (nan, 1), 1, "allowed"),
    ("add:nnan", STRICT, (inf, 1), 1, "wrong"),
    ("add:ninf", STRICT, (inf, 1), 1, "allowed"),
    ("add:nsz", STRICT, (-0.0, 0), -0.0, "allowed"),
    ("add:contract", STRICT, (1, -1), STEP / 2, "allowed"),
    ("add:contract", STRICT, (1, -1), 4 * STEP, "wrong"),
    ("add:contract", STRICT, (inf, 1), GREATEST, "wrong"),
    ("mul:reassoc", STRICT, (3, 0.5), 1.5 + 2 * STEP, "allowed"),
    ("mul:reassoc", STRICT, (0, -1), 0, "wrong"),
]


@pytest.mark.parametrize(("words", "rules", "operands", "got", "wanted"), CASES)
def test_the_specifications_rules(words, rules, operands, got, wanted):
    assert grade(words, rules, operands, got) == wanted


def test_a_quotient_needs_only_seven_bits_and_its_sign():
    grades = [grade("remquo", STRICT, (-1001, 1), -0.0, n) for n in (-105, -1001, -104, 105)]
    assert grades == ["exact", "left_open", "wrong", "wrong"]


def test_a_correct_result_is_allowed_under_a_profile_with_faults():
    computation, evaluate = modelled(Model.of("mul.f32", ftz=True))
    operands = [bits(F32, TINY), bits(F32, 2)]
    assert grade_site(computation, STRICT, operands, [bits(F32, 2 * TINY)], evaluate).allowed.all()


def test_each_lane_has_its_own_grade_and_a_scalar_serves_them_all():
    computation, evaluate = site("mul")
    operands, got = [bits(F32, [1, nan, TINY, 1]), bits(F32, 2)], bits(F32, [2, -nan, 0, 3])
    grades = grade_site(computation, FLUSHING, operands, [got], evaluate)
    assert np.array_equal([getattr(grades, name)[0] for name in GRADES], np.eye(4))
    assert grades.errors.tolist() == [[0, 0, 1024, 2**22]]


def test_open_cases_need_no_result():
    computation, evaluate = site("min", 2)
    operands = [bits(F32, [0, 0, nan, 1]), bits(F32, [-0.0, 0, 1, 2])]
    assert open_cases(computation, STRICT, operands, evaluate(operands)).tolist() == [[1, 0, 1, 0]]


def test_allowances_and_relaxed_options():
    assert [allowance(site("div", 2, fmt)[0], STRICT) for fmt in (F16, F32, F64)] == [1, 2.5, 0]
    assert [allowance(site(x)[0], RELAXED) for x in ("tanh", "native_exp", "dot")] == [
        8192,
        inf,
        inf,
    ]
    assert (RELAXED.is_relaxed, built("-cl-denorms-are-zero").is_relaxed) == (True, False)


def norm(*lanes):
    return mpmath.sqrt(sum(x * x for x in lanes))


@pytest.mark.parametrize("fmt", [F16, F32, F64])
@pytest.mark.parametrize(
    ("function", "real", "lanes", "limits"),
    [
        ("tanh", mpmath.tanh, 1, (2, 5, 5)),
        ("exp", mpmath.exp, 1, (2, 3, 3)),
        ("tanpi", lambda x: mpmath.tan(mpmath.pi * x), 1, (2, 6, 6)),
        ("cbrt", mpmath.cbrt, 1, (2, 2, 2)),
        ("tgamma", mpmath.gamma, 1, (4, 16, 16)),
        ("length", norm, 3, (1.75, 4.25, 8.5)),
    ],
)
def test_errors_count_from_the_real_value(function, real, lanes, limits, fmt):
    """The expected value is rounded twice, and each result is near the edge of the allowance."""
    random, limit = np.random.default_rng(18), limits[fmt.bits // 32]
    x = np.exp(random.uniform(-3, 2, (60, lanes))).astype(fmt.storage)
    x = x[x[:, 0] * 2 % 1 != 0]
    with mpmath.workprec(120):
        reals = [real(*map(mpmath.mpf, row)) for row in x.tolist()]
        expected = np.array([[float(y)] for y in reals]).astype(fmt.storage).view(fmt.bits_dtype)
        steps = random.choice([-1, 1], expected.shape) * (
            int(limit) + random.integers(-1, 2, expected.shape)
        )
        got = expected + steps.astype(fmt.bits_dtype)
        places = [
            max(mpmath.frexp(y)[1] - fmt.precision, 2 - fmt.bias - fmt.precision) for y in reals
        ]
        values = got.view(fmt.storage)[:, 0].tolist()
        is_wrong = [
            abs(z - y) > mpmath.ldexp(limit, n)
            for z, y, n in zip(values, reals, places, strict=True)
        ]
    computation = Computation(function, function, (fmt,), (fmt,), frozenset(), None)
    grades = grade_site(computation, STRICT, [x.view(fmt.bits_dtype)], [got], lambda _: [expected])
    assert grades.wrong[:, 0].tolist() == is_wrong
    assert 0 < sum(is_wrong) < len(x)


def test_ilogb_of_zero_has_two_right_results():
    computation = Computation("ilogb", "ilogb", (F32,), (I32,), frozenset(), None)
    expected, got = bits(I32, [-(2**31)] * 2), bits(I32, [1 - 2**31, 0])
    grades = grade_site(computation, STRICT, [bits(F32, [0, 0])], [got], lambda _: [expected])
    assert (grades.left_open.tolist(), grades.wrong.tolist()) == ([[1, 0]], [[0, 1]])


def recorded_verdicts():
    """Yields the CTS's verdicts on devices that neither flush nor round in another way."""
    text = "\n".join(path.read_text() for path in sorted((DATA / "cts").glob("*.txt")))
    for word, rows in re.findall(r"^\[(\S+) plain(?: rte)?\]\n([^\[]*)", text, re.MULTILINE):
        yield word, [row.split() for row in rows.splitlines() if row]


def test_nothing_passes_that_the_cts_fails_and_its_allowances_are_kept():
    count = 0
    for word, rows in recorded_verdicts():
        model = Model.of(word, rounding="rte")
        *fields, verdicts = zip(*rows, strict=True)
        columns = [
            np.array([[int(x, 16)] for x in column], port.format.bits_dtype)
            for column, port in zip(fields, model.operation.signature.ports, strict=True)
        ]
        (computation, evaluate), arity = modelled(model), model.operation.arity
        grades = grade_site(computation, STRICT, columns[:arity], columns[arity:], evaluate)
        fails, is_wrong = np.array(verdicts) == "fail", grades.wrong[:, 0]
        assert is_wrong[fails].all(), word
        if allowance(computation, STRICT):
            fmt, expected = model.operation.result, grades.expected[0][:, 0]
            agrees = ~fmt.is_zero(expected)
            if word.startswith("lgamma"):  # the CTS looks at neither its poles nor its sign
                agrees &= fmt.is_finite(expected)
            if word.startswith("lgamma_r"):
                agrees &= (grades.expected[1] == grades.got[1])[:, 0]
            assert np.array_equal(is_wrong[agrees], fails[agrees]), word
        count += len(rows)
    assert count > 1000
