"""Reads a formula such as "a*b + c", and computes it with the model or with LLVM's instructions.

A formula is in Python's syntax, and each of its operations is rounded. Its variables are a, b and
c. `f16(x)` and its kin convert, `own(x)` converts back to the variables' format, and `olt(x, y)`
and its kin are LLVM's comparisons. `loop(x, y)` starts s at x, and sets it to y at every turn.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.spellings import Meaning
from softfloat.codegen.builtins.table import BUILTINS
from softfloat.codegen.ir.builder import Builder, constant
from softfloat.codegen.ir.types import Value, holding, pointer
from softfloat.model.models import Model
from softfloat.spec import literals
from softfloat.spec.formats import FORMATS, U32, Array, Float, Format
from softfloat.tolerance.numbers import model_of

TURNS = 19  # of every loop: more than a vector has lanes, with some left over
COMPARISONS = ("eq", "lt", "le")
# In the order of LLVM's numbers, whose bits stand for equal, greater, less and unordered.
PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()  # noqa: SIM905
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_RELATIONS = {ast.Eq: "oeq", ast.Gt: "ogt", ast.GtE: "oge", ast.Lt: "olt", ast.LtE: "ole"}
_SIGNS = ("fneg", "fabs")


class Expression(NamedTuple):
    """An expression is a function of others. A variable or a constant has no operands."""

    function: str  # or the variable's name
    format: Format  # a comparison gives 0 or 1, as a u32
    operands: tuple[Expression, ...] = ()
    pattern: int | None = None  # of a constant

    def parts(self) -> Iterator[Expression]:
        """Yields all that it is computed from, and then itself."""
        for operand in self.operands:
            yield from operand.parts()
        yield self

    @property
    def operations(self) -> list[str]:
        """Returns the operations by whose levels a rewrite leaves this one step to a device."""
        if not self.operands or self.function == "loop":
            return []
        if self.function == "select":
            return [f"select.{self.format}"]
        source = self.operands[0].format
        if self.function == "convert":
            return [f"convert.{self.format}.{source}"]
        if self.function in PREDICATES:
            return [f"{name}.{source}" for name in COMPARISONS]
        return [f"{self.function}.{source}"]

    @property
    def model(self) -> Model | None:
        """Returns the model of this one step, unless it only compares, or moves bits."""
        if not self.operations or self.function in (*PREDICATES, *_SIGNS, "select"):
            return None
        return model_of(self.operations[0], None if isinstance(self.format, Float) else "rtz")


@cache
def parse(formula: str, fmt: Format) -> Expression:
    """Returns the expression of a formula whose variables and constants have that format."""

    def read(node: ast.expr) -> Expression:
        match node:
            case ast.Name(name):
                return Expression(name, fmt)
            case ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
                return Expression("", fmt, pattern=literals.parse(fmt, ast.unparse(node)))
            case ast.UnaryOp(ast.USub(), x):
                return applied("fneg", x)
            case ast.BinOp(x, operator, y):
                return applied(_OPERATORS[type(operator)], x, y)
            case ast.Compare(x, [relation], [y]):
                return applied(_RELATIONS[type(relation)], x, y)
            case ast.IfExp(condition, x, y):
                return applied("select", condition, x, y)
            case ast.Call(ast.Name(name), arguments):
                return applied(name, *arguments)
        raise ValueError(f"{ast.unparse(node)} has no meaning in a formula")

    def applied(function: str, *nodes: ast.expr) -> Expression:
        operands = tuple(map(read, nodes))
        if to := {**FORMATS, "own": fmt}.get(function):
            return operands[0] if operands[0].format is to else Expression("convert", to, operands)
        return Expression(
            function, U32 if function in PREDICATES else operands[-1].format, operands
        )

    return read(ast.parse(formula, mode="eval").body)


Watcher = Callable[[Expression, list[Array], Array], None]  # takes a step, its operands and result


def computed(
    expression: Expression, given: Mapping[Expression, Array], watch: Watcher = lambda *_: None
) -> Array:
    """Returns the model's results, given those of each variable and constant."""
    function, fmt, parts, _ = expression
    if not parts:
        return given[expression]
    if function == "loop":
        start, step = parts
        return reduce(
            lambda total, _: computed(step, {**given, Expression("s", fmt): total}, watch),
            range(TURNS),
            computed(start, given, watch),
        )
    operands = [computed(part, given, watch) for part in parts]
    if model := expression.model:
        result = model(*operands)
    elif function == "select":
        result = np.where(*operands)
    elif function in _SIGNS:
        result = operands[0] ^ fmt.sign_bit if function == "fneg" else operands[0] & (fmt.mask >> 1)
    else:
        result = _compared(function, parts[0].format, *operands)
    watch(expression, operands, result)
    return result


def _compared(predicate: str, fmt: Format, x: Array, y: Array) -> Array:
    equal, less = model_of(f"eq.{fmt}"), model_of(f"lt.{fmt}")
    relation = equal(x, y) | (less(y, x) << 1) | (less(x, y) << 2)
    relation[relation == 0] = 8
    holds: Array = (relation & (PREDICATES.index(predicate) + 1)) != 0
    return holds.astype(np.uint32)


def written(
    builder: Builder, expression: Expression, given: Mapping[Expression, Value], turns: Value
) -> Value:
    """Writes the expression in flagless instructions. A constant that is not given is spelled."""
    function, fmt, parts, pattern = expression
    kind = holding(fmt, next(iter(given.values())).type.lanes)
    if expression in given:
        return given[expression]
    if not parts:
        return builder.cast("bitcast", constant(kind.of_integers(fmt.bits), pattern), kind)
    if function == "loop":
        slot = builder.emit(pointer(), f"alloca {kind}")
        builder.store(written(builder, parts[0], given, turns), slot)
        with builder.loop(turns):
            inside = {**given, Expression("s", fmt): builder.load(kind, slot)}
            builder.store(written(builder, parts[1], inside, turns), slot)
        return builder.load(kind, slot)
    operands = [written(builder, part, given, turns) for part in parts]
    if function == "select":
        return builder.select(*operands)
    row = BUILTINS[f"fcmp {function}" if function in PREDICATES else function]
    signs = fmt.is_signed_integer, parts[0].format.is_signed_integer
    return native.instruction(builder, Meaning(row.name, "", *signs), operands, kind)
