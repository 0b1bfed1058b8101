"""Defines the coverage models of the operations that round one exact result."""

from __future__ import annotations

import math

import numpy as np

from softfloat.spec.formats import Array, Float
from softfloat.vectors.coverage.features import (
    ABSENT,
    Exact,
    Features,
    bands,
    big,
    each,
    either,
    first_of,
    fraction_shape,
)
from softfloat.vectors.coverage.rounding import Cut, rounded, size_class
from softfloat.vectors.coverage.tasks import CoverageModel
from softfloat.vectors.stream_spec import Range, StreamSpec


def floats_of(spec: StreamSpec, *operands: Array) -> tuple[Float, list[Exact]]:
    """Returns the operands' float format, and each operand as exact numbers."""
    assert isinstance(spec.operand, Float)
    return spec.operand, [Exact.of(spec.operand, x) for x in operands]


def _normality(spec: StreamSpec, result: Features, *operands: Array) -> Features:
    """Returns the features that say whether the operands and the result are normal.

    An overflow hides any error in rounding, so the crosses that leave out the range use these.
    """
    fmt, _ = floats_of(spec)
    which = {name: fmt.is_subnormal(x) for name, x in zip(spec.names, operands, strict=True)}
    subnormal, normal = first_of(which, fine=True), result["range"].has("normal")
    return {
        "subnormal operand": subnormal,
        "normal operands": first_of({"yes": subnormal.codes == ABSENT}, fine=True),
        "normal result": first_of({"yes": normal}, fine=True),
        "all normal": first_of({"yes": normal & (subnormal.codes == ABSENT)}, fine=True),
    }


def sum_features(fmt: Float, x: Exact, y: Exact, level: Array, terms: int) -> tuple[Cut, Features]:
    """Returns the sum x + y cut at its rounding place, and the features of that sum.

    `level` is x's exponent as an adder sees it, and x has as many bits as `terms` floats.
    """
    p, tiniest, highest = Range.of(fmt)
    total, both = x.plus(y), x.is_ordinary & y.is_ordinary
    gap = y.exponent - level
    growth = total.exponent - np.maximum(level, y.exponent)
    cut, features = rounded(fmt, total)
    reach = (terms + 1) * p + 2
    of_terms = {
        "leading term": either(gap > 0, "first", "last"),
        "operation": either(x.negative != y.negative, "addition", "subtraction"),
        "gap band": bands(gap, -2 * p - 1, -p - 1, -2, -1, 0, 1, 2, 3, p, p + 3),
        "gap": each(gap, -reach, reach),
        "carry": bands(growth, -p, -1, 0, 1, 2).where(total.is_ordinary),
        "cancellation": each(-growth, 1, terms * p).where(total.is_ordinary),
    }
    far = each(cut.distance, 1, highest - terms * tiniest).where(cut.lone | cut.run)
    return cut, features | {n: f.where(both) for n, f in (of_terms | {"far distance": far}).items()}


def _fma(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b, c) = floats_of(spec, *operands)
    product, p = a.times(b), fmt.precision
    cut, features = sum_features(fmt, product, c, a.exponent + b.exponent, terms=2)
    # Further out, only a factorisation puts a lone one or a run there without c's help.
    from_c = c.is_ordinary & (c.exponent < product.exponent - 2)
    solvable = (cut.distance < p - 1) | (from_c & (product.exponent >= Range.of(fmt).tiniest))
    return {
        **features,
        **cut.features(p, 2 * p + 2, solvable),
        **_normality(spec, features, *operands),
        **{
            f"{name} fraction": fraction_shape(fmt, x)._replace(fine=True)
            for name, x in zip(spec.names, operands, strict=True)
        },
        "NaN operands": each(np.sum([fmt.is_nan(x) for x in operands], axis=0), 0, 3),
        "product": size_class(fmt, product),
        "product sign": either(product.negative, "+", "-")._replace(fine=True),
    }


def _addition(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b) = floats_of(spec, *operands)
    cut, features = sum_features(fmt, a, b.negated() if spec.subtracts else b, a.exponent, 1)
    tail = cut.features(fmt.precision, 2 * fmt.precision + 2)
    return features | tail | _normality(spec, features, *operands)


def _one_result(spec: StreamSpec, result: Exact, reach: int, *operands: Array) -> Features:
    """Returns the features that a product, a quotient and a square root have in common."""
    fmt, _ = floats_of(spec)
    cut, features = rounded(fmt, result)
    _, tiniest, highest = Range.of(fmt)
    for name, x in zip(spec.names, operands, strict=True):
        features[f"{name} fraction"] = fraction_shape(fmt, x)
    exponent = each(result.exponent, 2 * tiniest, highest - tiniest).where(result.is_ordinary)
    tail = cut.features(fmt.precision, reach)
    return features | tail | _normality(spec, features, *operands) | {"exponent": exponent}


def _multiplication(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b) = floats_of(spec, *operands)
    product = a.times(b)
    carry = either(product.exponent > a.exponent + b.exponent).where(product.is_ordinary)
    return _one_result(spec, product, fmt.precision - 1, *operands) | {"carry": carry}


def _quotient(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a, b) = floats_of(spec, *operands)
    quotient = a.over(b, 4 * fmt.precision)
    borrow = either(quotient.exponent < a.exponent - b.exponent).where(quotient.is_ordinary)
    return _one_result(spec, quotient, fmt.precision - 1, *operands) | {"borrow": borrow}


def _root(spec: StreamSpec, *operands: Array) -> Features:
    fmt, (a,) = floats_of(spec, *operands)
    places = 8 * fmt.precision + a.scale % 2
    square = a.size << big(places)
    size = np.array([math.isqrt(x) for x in square], object)
    size = (size << 1) | big((size * size != square).astype(int))
    root = Exact(a.negative, size, (a.scale - places) // 2 - 1, a.finite & ~a.negative)
    parity = either(a.exponent % 2, "even", "odd").where(root.is_ordinary)
    return _one_result(spec, root, fmt.precision + 2, *operands) | {"exponent parity": parity}


_ROUNDING = "last bit x guard bit x tail"
_EDGES = f"kept bits x sign x {_ROUNDING}"
_NEXT_TO_EDGES = "kept bits x guard bit x next bit x tail"  # which decides tininess after rounding

FMA = CoverageModel(
    _fma,
    first=(
        "a x b x c",
        "product x product sign x c",
        "all normal x carry x near tie x sticky distance",
        "normal result x leading term x operation x near tie x distance",
        "range x near tie x sticky distance",
        "normal result x guard bit x tail x sticky distance",
        "leading term x operation x range x near tie x distance band",
        "subnormal operand x leading term x operation x range x near tie x distance band",
        "normal result x operation x gap",
        "normal result x cancellation",
        "normal operands x range x product sign x operation x leading term",
        "normal operands x range x sign x guard bit x operation",
        f"all normal x leading term x operation x carry x {_ROUNDING}",
        "all normal x kept bits x leading term x operation x guard bit x tail",
        "c class x range x last bit x guard bit x tail",
        f"leading term x operation x range x {_ROUNDING}",
        "kept bits x operation x guard bit x tail",
        f"{_NEXT_TO_EDGES} x operation",
        "underflow x guard bit",
        "c fraction x range x operation",
        "{each} landmark x NaN operands",
        "subnormal operand x operation x range x carry x gap band",
    ),
    later=(
        "a sign x a class x b sign x b class x c sign x c class",
        "a landmark x b landmark x c landmark x product sign",
        f"range x {_ROUNDING} x sticky distance",
        f"normal result x carry x {_ROUNDING} x sticky distance",
        "normal result x leading term x operation x guard bit x tail x sticky distance",
        "normal result x subnormal operand x guard bit x tail x sticky distance",
        "normal result x a fraction x b fraction x c fraction x operation",
        f"subnormal operand x range x {_ROUNDING}",
        "normal result x tail x far distance",
        "range x operation x gap",
        "normal result x subnormal operand x operation x gap",
        "range x cancellation",
        "subnormal operand x cancellation",
        "underflow x operation x guard bit",
        "normal result x {each} leading zeros x operation x leading term",
        _EDGES,
    ),
)
ADDITION = CoverageModel(
    _addition,
    first=(
        "a sign x a class x b sign x b class",
        "a landmark x b landmark x a sign x b sign",
        "all normal x carry x near tie x sticky distance",
        "normal result x operation x guard bit x tail x sticky distance",
        "normal result x operation x gap",
        "range x cancellation",
        _EDGES,
    ),
    later=(
        f"range x {_ROUNDING} x sticky distance",
        f"normal result x leading term x operation x carry x {_ROUNDING} x sticky distance",
        "normal result x subnormal operand x guard bit x tail x sticky distance",
        "normal result x gap x operation x carry x guard bit",
        "range x operation x gap",
        "normal result x subnormal operand x operation x gap",
        "leading term x sign x cancellation",
        "normal result x tail x far distance",
        "{each} leading zeros x operation x range",
    ),
)
_TWO_OPERANDS = (
    "a sign x a class x b sign x b class",
    "a landmark x b landmark x a sign x b sign",
    "range x near tie x distance",
    "underflow x guard bit x tail",
    "normal result x a leading zeros",
    "normal result x b leading zeros",
    _EDGES,
    _NEXT_TO_EDGES,
    "normal operands x range x sign x guard bit",
)
_TWO_OPERANDS_LATER = (
    "range x last bit x guard bit x side x distance",
    f"subnormal operand x range x {_ROUNDING}",
    f"underflow x {_ROUNDING}",
    "{each} leading zeros x range x guard bit",
    "exponent",
)
MULTIPLICATION = CoverageModel(
    _multiplication,
    first=(*_TWO_OPERANDS, "all normal x carry x guard bit x tail x sticky distance"),
    later=(*_TWO_OPERANDS_LATER, f"range x carry x {_ROUNDING} x sticky distance"),
)
QUOTIENT = CoverageModel(
    _quotient,
    first=(*_TWO_OPERANDS, "all normal x borrow x guard bit x side x distance"),
    later=(*_TWO_OPERANDS_LATER, f"range x borrow x {_ROUNDING}"),
)
ROOT = CoverageModel(
    _root,
    first=(
        "a sign x a landmark",
        "exponent parity x last bit x guard bit x side x distance",
        f"a leading zeros x {_ROUNDING}",
        "a fraction x exponent parity",
    ),
    later=("exponent x exponent parity",),
)
