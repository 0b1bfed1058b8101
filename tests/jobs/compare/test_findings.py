"""A site's finding: its status, its witness, its cause and its words."""

import json
import pickle

import numpy as np
import pytest

from softfloat.codegen.rewriter import Site
from softfloat.codegen.rewriter.sites import Selectors
from softfloat.jobs.compare.findings import SiteTally
from softfloat.model.models import Model
from softfloat.spec.formats import F32
from softfloat.tolerance.closeness import by_lane
from softfloat.tolerance.sites import Computation, DeviceRules

SITE, STEP, TINY = Site(3, "k", 41, "fdiv", "div"), 2.0**-23, 2.0**-140
LIBRARY = {
    "tanh": lambda x: [np.tanh(x)],
    "sincos": lambda x: [np.sin(x), np.cos(x)],
    "length": lambda p: [np.linalg.norm(p, axis=1, keepdims=True)],
}


def bits(*rows):
    return np.float32(rows).reshape(len(rows), -1).view(np.uint32)


def tally(builtin, flags=()):
    function = builtin.removeprefix("native_")
    model = None if function in LIBRARY else Model.of(f"{function.replace('fmuladd', 'fma')}.f32")

    def evaluate(operands):
        if model:
            return by_lane(model.results, *operands)
        wide = LIBRARY[function](operands[0].view(np.float32).astype(float))
        return [x.astype(np.float32).view(np.uint32) for x in wide]

    operands, results = (
        (F32,) * (model.operation.arity if model else 1),
        (F32,) * (1 + (function == "sincos")),
    )
    computation = Computation(function, builtin, operands, results, frozenset(flags), model)
    return SiteTally(SITE, computation, DeviceRules(frozenset({F32})), evaluate)


def finding(words, operands, *got):
    builtin, *flags = words.split()
    counted = tally(builtin, flags)
    counted.add(list(map(bits, operands)), list(map(bits, got)))
    return counted.finding()


def test_an_exact_site_has_no_finding():
    assert finding("div", (3, 2), 1.5) is None


def test_the_witness_is_an_ordinary_lane_of_the_worst_execution():
    counted = tally("div")
    counted.add(
        [bits((TINY, 1), (1, 1), (1, 3)), bits(1, 1, 2)], [bits((0, 1), (1, 1), (0.5, 1.5 + STEP))]
    )
    assert counted.finding().lines()[:4] == [
        "this division is 1 ULP off, and 2.5 are allowed",
        "  operands  0x40400000 (0x1.8p+1)  0x40000000 (0x1p+1)",
        "  expected  0x3fc00000 (0x1.8p+0)",
        "  got       0x3fc00001 (0x1.800002p+0), 1 ULP off",
    ]
    counted.add([bits((0, 0)), bits(1)], [bits((0, -0.0))])
    counted.add([bits((1, 1)), bits(1)], [bits((1, 1 + STEP))])
    found = counted.finding()
    assert (found.status, found.allowed, found.cause, found.got) == (
        "wrong",
        False,
        "sign of zero",
        "0x80000000",
    )
    assert (found.executions, found.differing) == (5, 1)


@pytest.mark.parametrize(
    ("words", "operands", "got", "status", "cause", "summary"),
    [
        ("fmod", (7, 2), -1, "wrong", "computes remainder instead", "fmod is wrong for these operands"),
        ("add", (np.nan, 1), -np.nan, "open", "NaN bits", "this addition gives a NaN with other bits"),
        ("fmuladd", (1 + STEP, 1 - STEP, -1), 0, "open", "not fused", "this multiply-add is not fused"),
        ("mul", (TINY, 1), 0, "allowed", "subnormal flushed", "this multiplication flushes"),
        ("add nnan", (np.nan, 1), 1, "allowed", "NaN became a number", "this addition gives another"),
        ("tanh", (20,), 1 - STEP, "allowed", "not correctly rounded", "tanh is 2 ULP off, and 5 are"),
        ("tanh", (np.inf,), 1 - STEP, "wrong", "special value", "tanh is wrong"),
        ("tanh", (1,), np.nan, "wrong", "finite result became NaN", "tanh is wrong"),
        ("native_tanh", (20,), 1 - STEP, "allowed", "not correctly rounded", "native_tanh is 2 ULP off, and OpenCL sets no limit"),
    ],
)  # fmt: skip
def test_each_kind_of_difference_has_its_words(words, operands, got, status, cause, summary):
    found = finding(words, operands, got)
    assert (found.status, found.cause) == (status, cause)
    assert found.lines()[0].startswith(summary)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["line"] == 41


def test_an_error_at_the_limit_is_counted_from_the_real_value():
    """The result is 5 ULPs above the rounded value, which is itself above the real one."""
    found = finding("tanh", (1,), np.uint32(0x3F42F7D6 + 5).view(np.float32))
    assert (found.status, found.allowance) == ("wrong", 5)
    assert found.ulps == pytest.approx(0x3F42F7D6 + 5 - 0x3F000000 - (np.tanh(1) - 0.5) * 2**24)


def test_a_witness_shows_whole_vectors_and_the_result_at_fault():
    assert finding("length", ((3, 4),), 6).operands == ["0x40400000,0x40800000"]
    found = finding("sincos", (0,), 0, 0.5)
    assert (found.result, found.expected, found.got) == (1, "0x3f800000", "0x3f000000")


def test_a_finding_chooses_its_site_and_can_be_pickled():
    found = finding("div", (3, 2), 1)
    assert Selectors([SITE]).numbers([found]) == {3}
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()
