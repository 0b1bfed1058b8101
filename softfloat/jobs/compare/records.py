"""The sites that a trace covers, and the record that it keeps of each execution of one.

A record is a row of 32-bit words: the site's number, its inputs, and its outputs. Each lane takes
one word, or two if it has 64 bits. This module lays values out that way in IR and in NumPy.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from softfloat.codegen.builtins.spellings import Meaning, Shape
from softfloat.codegen.builtins.table import CAST, MULADD, SATURATING_CAST
from softfloat.codegen.ir.builder import Builder
from softfloat.codegen.ir.types import INT, Type, Value
from softfloat.codegen.rewriter import Rewriter, Site
from softfloat.codegen.rewriter.policy import meaning_of
from softfloat.codegen.rewriter.scanner import Found
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.spec.formats import U8, Array, Format
from softfloat.tolerance.sites import Computation

HALF, _WORD_PAIR = Type("half"), Type("i32", 2)
LOADS, STORES = (Shape.VLOAD, Shape.VLOADA), (Shape.VSTORE, Shape.VSTOREA)


class TracedSite(NamedTuple):
    """A site whose executions can be recorded."""

    site: Site
    found: Found
    shape: Shape
    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]
    computation: Computation

    @property
    def first_output(self) -> int:
        """Returns the position in a record of the outputs' first word."""
        return 1 + sum(map(_word_count, self.inputs))

    @property
    def width(self) -> int:
        return self.first_output + sum(map(_word_count, self.outputs))

    def operands(self, records: Array) -> list[Array]:
        return decoded(records[:, 1:], self.inputs)

    def results(self, records: Array) -> list[Array]:
        return decoded(records[:, self.first_output :], self.outputs)


def traced_site(rewriter: Rewriter, site: Site, found: Found) -> TracedSite | None:
    """Describes a site, or returns None if its operands and results are not plain numbers."""
    form = found.form
    meaning = meaning_of(form)
    if meaning is None or form.obstacle or meaning.obstacle or meaning.shape is Shape.REDUCE:
        return None
    inputs, outputs = _ports(meaning, form.operands, form.result)
    # The integers of a maths function, such as pown or frexp, are always signed.
    is_maths = meaning.function not in (CAST, SATURATING_CAST) and form.has_float
    operands = [_format(kind, is_maths or meaning.operand_signed) for kind in inputs]
    results = [_format(kind, is_maths or meaning.result_signed) for kind in outputs]
    if not (operands and results and all(operands) and all(results)) or meaning.spare_operands:
        return None
    is_muladd = meaning.function == MULADD
    try:
        model = rewriter.model(
            meaning._replace(function="fma") if is_muladd else meaning,
            inputs[0].lane,
            outputs[0].lane,
        )
    except SoftfloatError:
        return None
    # Without a model, the site is computed again as a plain call, which these cannot be.
    if not model and (form.modes or meaning.function in ("is.fpclass", CAST)):
        return None
    formats = tuple(filter(None, operands)), tuple(filter(None, results))
    if model and [x.bits for x in formats[0]] != [
        x.format.bits for x in model.operation.signature.inputs
    ]:
        return None  # such as an ldexp whose exponent has 64 bits
    computation = Computation(
        meaning.function, meaning.builtin, *formats, frozenset(form.flags), model
    )
    return TracedSite(site, found, meaning.shape, inputs, outputs, computation)


def _ports(
    meaning: Meaning, operands: Sequence[Type], result: Type
) -> tuple[tuple[Type, ...], tuple[Type, ...]]:
    """Returns the types of a site's inputs and outputs, some of which may be in memory."""
    if meaning.shape in LOADS:
        return (Type(HALF.element, result.lanes),), (result,)
    if meaning.shape in STORES:
        return (operands[0],), (Type(HALF.element, operands[0].lanes),)
    inputs = tuple(kind for kind in operands if kind.address_space is None)
    if len(inputs) in (0, len(operands)):
        return inputs, result.members
    if not (function := FUNCTIONS.get(meaning.function)):
        return inputs, ()
    formats = [None, *(output.format for output in function.more_outputs)]
    return inputs, tuple(inputs[0].of_integers(x.bits) if x else inputs[0] for x in formats)


def _format(kind: Type, signed: bool) -> Format | None:
    return U8 if kind.element == "i1" else kind.format(signed)


def _word_count(kind: Type) -> int:
    return (kind.lanes or 1) * (2 if kind.bits == 64 else 1)


def decoded(words: Array, kinds: Sequence[Type]) -> list[Array]:
    """Returns the bit patterns of values, each with a row for a record and a column for a lane."""
    columns, start = [], 0
    for kind in kinds:
        own = words[:, start : (start := start + _word_count(kind))]
        dtype = f"u{max(kind.bits // 8, 1)}"
        columns.append(own.copy().view(dtype) if kind.bits == 64 else own.astype(dtype))
    return columns


def encoded(columns: Sequence[Array]) -> Array:
    """Returns the words of values. It undoes `decoded`."""
    wide = (np.ascontiguousarray(x, f"u{max(x.itemsize, 4)}") for x in columns)
    return np.hstack([column.view(np.uint32) for column in wide])


def to_words(builder: Builder, values: Sequence[Value]) -> Iterator[Value]:
    """Splits values into words. It uses no 64-bit integers, which a device may lack."""
    for lane in (lane for value in values for lane in builder.lanes(value)):
        if lane.type.bits == 64:
            yield from builder.lanes(builder.cast("bitcast", lane, _WORD_PAIR))
        else:
            yield builder.resized(as_integers(builder, lane), INT)


def from_words(builder: Builder, words: Iterator[Value], kind: Type) -> Value:
    """Takes the words of one value, and returns it. It undoes `to_words`."""
    lanes = []
    for _ in range(kind.lanes or 1):
        if kind.bits == 64:
            bits = builder.gathered([next(words), next(words)], 2)
        else:
            bits = builder.resized(next(words), kind.lane.of_integers(kind.bits))
        lanes.append(builder.cast("bitcast", bits, kind.lane))
    return builder.gathered(lanes, kind.lanes)


def as_integers(builder: Builder, value: Value) -> Value:
    return builder.cast("bitcast", value, value.type.of_integers(value.type.bits))
