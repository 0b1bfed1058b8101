"""Measures how far the library's unrounded values are from the real ones."""

import math
from dataclasses import replace

import gmpy2
import numpy as np

from oracles import mpfr
from softfloat import core
from softfloat.graph import trace
from softfloat.graph.interpreter import NUMPY, interpret
from softfloat.graph.lowering import lower
from softfloat.kernels.library import table
from softfloat.kernels.library.fixed_point import top
from softfloat.spec.formats import I64, U8, U64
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
