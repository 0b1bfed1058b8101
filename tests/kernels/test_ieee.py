"""The IEEE 754 operations against Berkeley SoftFloat, real instructions and public bug reports."""

import csv
import ctypes.util
import platform

import numpy as np
import pytest

import softfloat
from oracles import berkeley
from oracles.cases import crossed_edges, edges_and_hard_cases
from oracles.instructions import MACHINES
from oracles.tools import require, require_tools
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.spec.formats import F64, INTEGERS
from softfloat.spec.profiles import Flag
from tests.support import DATA, assert_same_bits, on_each_backend, thinned

BERKELEYS = [o for o in all_operations() if berkeley.symbol(o.function.name, o.result, o.operand)]


def assert_gives(model, operands, expected, care=True):
    """On every back end, and by the reference on a sample. `expected` may end with the flags."""
    flags = len(expected) > len(model.operation.signature.outputs)
    for got in on_each_backend(lambda: model.results(*operands, flags=flags)):
        assert_same_bits(model, operands, np.where(care, got[0], expected[0]), expected[0])
        for ours, theirs in zip(got[1:], expected[1:], strict=True):
            assert_same_bits(model, operands, ours, theirs)
    for i in np.random.default_rng(0).choice(len(got[0]), 40):
        case = [int(column[i]) for column in operands]
        assert model.reference_results(*case, flags=flags) == tuple(x[i] for x in got), (
            model,
            case,
        )


@pytest.mark.parametrize("operation", BERKELEYS, ids=str)
def test_values_and_flags_are_berkeleys(operation):
    operands = edges_and_hard_cases(operation, 600)
    for turn, rounding in enumerate(
        operation.function.roundings or [None], BERKELEYS.index(operation)
    ):
        for fpu in thinned((None, "riscv"), 2, turn):
            model = Model.of(operation, rounding=rounding, fpu=fpu)
            results, flags = berkeley.berkeley(operation.function.name, model.rules, operands)
            # Both sides' NaNs are the positive quiet one, so only an invalid integer is open.
            is_open = fpu is None and operation.result in INTEGERS
            assert_gives(model, operands, (results, flags), (flags != Flag.INVALID) | (not is_open))


@pytest.mark.parametrize("fpu", MACHINES)
def test_each_fpu_is_its_instructions(fpu, tmp_path):
    machine = MACHINES[fpu]
    require_tools(machine.compiler[0], *machine.runner[:1])
    require(machine.runner or platform.machine() == "x86_64", "an x86-64 processor")
    jobs = {}
    for instruction, word, rounding in machine.jobs():
        operation = Operation.parse(word)
        # The processors flush binary64 too, and the model's `ftz` does not.
        flushes = machine.flush is not None and F64 not in operation.types
        for ftz in {False, flushes}:
            model = Model.of(word, ftz=ftz, rounding=rounding, fpu=fpu)
            jobs.setdefault((model, instruction), rounding)
    cases = {o: edges_and_hard_cases(o, 1000) for o in {model.operation for model, _ in jobs}}
    batches = [(name, jobs[m, name], m.rules.ftz, cases[m.operation]) for m, name in jobs]
    for (model, _), (results, flags) in zip(jobs, machine.run(tmp_path, batches), strict=True):
        results = results.astype(model.operation.result.bits_dtype)
        expected = (results, flags) if model.has_flags else (results,)
        assert_gives(model, cases[model.operation], expected)


@pytest.mark.parametrize("name", ["fmin", "fmax"])
def test_x86_has_the_c_librarys_minimum_and_maximum(name):
    """MINSD is not fmin: it gives its second operand if either is a NaN."""
    require((platform.machine(), platform.libc_ver()[0]) == ("x86_64", "glibc"), "x86-64 glibc")
    function = getattr(ctypes.CDLL(ctypes.util.find_library("m")), name)
    function.argtypes, function.restype = [ctypes.c_double] * 2, ctypes.c_double
    x, y = crossed_edges(Operation.parse("add.f64"))
    results = np.array(
        list(map(function, x.view(np.float64).tolist(), y.view(np.float64).tolist()))
    )
    model = Model.of(f"{name}.f64", fpu="x86")
    assert_gives(model, [x, y], [results.view(np.uint64)], care=~F64.is_zero(x | y))


def test_reported_bugs_get_their_right_values():
    with (DATA / "reported-bugs-ieee.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) == 12
    for row in rows:
        model = Model.of(row["operation"], rounding=row["rounding"])
        operands, right = (
            [[int(x, 16)] for x in row[key].split()] for key in ("operands", "right")
        )
        operands = np.array(operands, model.operation.operand.bits_dtype)
        assert_gives(model, operands, np.array(right, np.uint64))


def test_a_comparison_takes_an_out():
    out = np.zeros(2, bool)
    assert softfloat.lt(np.float16([1, 3]), np.float16(2), out=out) is out
    assert out.tolist() == [True, False]
