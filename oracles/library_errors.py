"""Measures how far the library's unrounded values are from the real ones."""

import math
from dataclasses import replace
from functools import partial

import gmpy2
import numpy as np

from oracles import mpfr
from softfloat import core
from softfloat.graph import select, trace
from softfloat.graph.interpreter import NUMPY, interpret
from softfloat.graph.lowering import lower, with_forms
from softfloat.kernels.library import table
from softfloat.kernels.library.fixed_point import top
from softfloat.spec.formats import I64, U8, U32, U64
from softfloat.spec.signature import Port, Signature

_PORTS = Port("high", U64), Port("low", U64), Port("power", I64), Port("skipped", U8)


def right_bits_in_integers(model, operands):
    """Returns -log2 of the worst relative error of the value in integers, by MPFR."""
    kernel, inputs = table.kernel(model.operation.function.name), model.signature.inputs

    accuracy = kernel.accuracy(model.operation.operand)

    def unrounded(*words):
        value, remarks = kernel.value(model.rules, kernel.definitions[0], words, accuracy)
        digits, skipped = top(value.significand, 128), remarks.is_special | remarks.is_unsure
        power = value.power.resized(64, signed=True)
        return top(digits, 64), digits.resized(64), power, skipped.as_word(8)

    graph = lower(trace(unrounded, Signature(inputs, _PORTS)), NUMPY)
    high, low, power, skipped = interpret(graph, *operands)
    name, fmt, worst = model.operation.function.name, model.operation.operand, 2.0**-200
    with gmpy2.context(precision=256):
        for row in np.flatnonzero(skipped == 0):
            values = mpfr.operands_of(name, fmt, [int(column[row]) for column in operands])
            real = abs(mpfr.function(name)(*map(gmpy2.mpfr, values)))
            digits = gmpy2.mpfr((int(high[row]) << 64) + int(low[row]))
            ours = digits * gmpy2.exp2(int(power.view("i8")[row]) - 126)
            if gmpy2.is_regular(real):
                worst = max(worst, abs(ours / real - 1))
    return -math.log2(worst)


def right_bits_in_doubles(model, operands):
    """Returns -log2 of the worst gap in ULPs between the quick value and the one in integers."""
    program, count = model.measuring, len(model.signature.outputs)
    core.prepare(program)
    quick = core.run(program, operands)
    general = core.run(replace(program, is_compiled=False), operands)
    steps = (quick[0].astype("i8") - general[0].astype("i8")) << 24
    gaps = steps + quick[count].view("i4") - general[count].view("i4")
    return 24 - math.log2(max(np.abs(gaps).max(), 1))


def gap_in_form(model, form, *words):
    """Traces a quick form's gap from the value in integers, in units of 2**-24 of a ULP.

    The gap is 0 for a special case, and for one that is left to integers in every rounding mode.
    """
    kernel = replace(table.kernel(model.operation.function.name), is_algebraic=False)
    rules = model.rules
    general, _ = kernel.in_integers(rules, kernel.definitions[0], words)
    quick, is_doubtful = kernel.in_floats(rules, kernel.definitions[0], words, form)
    directed = replace(rules, rounding="rtz")
    is_left = is_doubtful & kernel.in_floats(directed, kernel.definitions[0], words, form)[1]
    for manner in (form, kernel.accuracy(rules.result)):
        is_left |= kernel.value(rules, kernel.definitions[0], words, manner)[1].is_special
    steps = quick.pattern.resized(64) - general.pattern.resized(64)
    offsets = quick.offset.resized(32) - general.offset.resized(32)
    gap = (steps.at_least(-8).at_most(8).resized(32) << 24) + offsets
    return select(is_left, 0, gap.at_least(-gap))


def right_bits_in_form(model, form, operands):
    """Returns -log2 of a quick form's worst error in ULPs, by the interpreter."""
    signature = Signature(model.signature.inputs, (Port("gap", U32),))
    graph = with_forms(trace(partial(gap_in_form, model, form), signature), preferred=False)
    [gaps] = interpret(lower(graph, NUMPY), *operands)
    return 24 - math.log2(max(gaps.max(), 1))
