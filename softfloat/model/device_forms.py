"""Lists the forms in which a device may compute a model with its own floats.

A function of the maths library has three such forms. Each leaves NaNs, and angles of 16,384 or
more, to the general form.

- One double serves f32 and narrower results, for operands within 2**±126. Its error is below 2**-16
  ULP, or 2**-13 for the gamma functions.
- A pair of floats serves f32 on a device with a fused fma and no doubles, within 2**±62. Its error
  is below 2**-14 ULP, or 2**-12 for the powers and erfc. The gamma functions have no such form.
- A pair of doubles serves f64 on a device with a fused fma, within 2**±900. Its error is below
  2**-16 ULP.

Each bound counts the bits that can be lost. A step is right to the precision of a double, or to 46
or 104 bits in a pair. Polynomials are cut off at an eighth of the bound or less. A function's steps
may together lose 6 bits. A power or erfc may lose 10, since the exponential multiplies its
argument's error by up to 2**8. The gamma functions may lose 16, and lgamma is left to the general
form if more than 10 bits cancel. A pair corrects a device's quotients and roots. Its smallest terms
may be subnormal, and it assumes that the device either keeps them or takes them for zero.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from softfloat.graph import Graph, trace
from softfloat.graph.nodes import INTEGRAL_ROUNDINGS
from softfloat.graph.reals import Real
from softfloat.graph.table import FLOAT_OPS
from softfloat.kernels import short_forms
from softfloat.model.library import library_kernel
from softfloat.model.models import Model
from softfloat.spec.formats import F16, F32, F64, U32, Float, Integer
from softfloat.spec.fpus import NO_FPU
from softfloat.spec.signature import Port, Signature
from softfloat.spec.trust import Level

DOUBT = Port("doubt", U32)  # not a byte, which a device may lack


class DeviceForm(NamedTuple):
    """A graph that gives a model's bits on any device whose instructions reach these levels."""

    graph: Graph
    level: Level
    level_of_estimates: Level  # that of division and the square root
    has_doubt: bool = False  # whether one more output marks the cases that it leaves to integers
    minds_folding: bool = False  # whether a compiler that simplifies x + 0 or x - x would spoil it
    # Whether it stays right if LLVM makes a fabs of an operand's bits, and that gives any NaN.
    may_show_floats: bool = False


def device_forms(model: Model) -> Iterator[DeviceForm]:
    """Yields the model's forms, with the quickest first."""
    rules, function, signature = model.rules, model.operation.function, model.signature
    if rules.flags or rules.fpu != NO_FPU:
        return
    shows = rules.operand in (F32, F64)
    if function.is_of_library:
        kernel = library_kernel(function.name)
        doubting = Signature(signature.inputs, (*signature.outputs, DOUBT))
        for form in kernel.device_forms(rules.result):
            # A pair corrects its quotients and roots.
            estimates = Level.CLOSE if form.is_paired(rules.result) else Level.NORMAL
            graph = trace(partial(kernel.quickly, rules, form), doubting)
            yield DeviceForm(graph, Level.NORMAL, estimates, has_doubt=True, may_show_floats=shows)
    elif function.name in ("fmin", "fmax") and not rules.faults:
        graph = trace(partial(short_forms.extreme, rules, function.name == "fmax"), signature)
        yield DeviceForm(graph, Level.NONE, Level.NONE, may_show_floats=shows)
    elif function.conversion and _is_plainly_to_integer(model):
        for level in (Level.EXACT, Level.NORMAL):
            graph = trace(partial(short_forms.to_integer, rules, level < Level.EXACT), signature)
            yield DeviceForm(graph, level, level, may_show_floats=shows)
    elif any(node.op in FLOAT_OPS for node in model.program.graph.nodes):
        # Halves are computed in binary32, and come nowhere near its subnormals.
        level = Level.NORMAL if rules.operand is rules.result is F16 else Level.EXACT
        yield DeviceForm(model.program.graph, level, level, minds_folding=True)


def _is_plainly_to_integer(model: Model) -> bool:
    rules = model.rules
    is_from_float = isinstance(rules.operand, Float) and Real.holds(rules.operand)
    is_usual = rules.rounding in INTEGRAL_ROUNDINGS and not rules.faults
    return is_from_float and isinstance(rules.result, Integer) and is_usual
