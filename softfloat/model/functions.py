"""Holds the table of functions, which drives the API, the commands, the vectors and the tests.

A family is the functions that share their hard cases and their usual mistakes. A new family also
needs a module in each of `vectors/families/`, `vectors/coverage/` and `checker/families/`. A
function with an allowance needs a row in `tolerance/allowances.py`.

A function of the maths library has its reference in `reference/library.py`, its kernel in
`kernels/library/table.py` and its name in `model/library.py`. It also needs a native form in
`codegen/builtins/table.py`, a row in `vectors/domains.py`, and then a run of the planner. After
changing one, run `benchmarks/exhaustive.py` on it.
"""

from __future__ import annotations

import copyreg
import math
import operator
from collections.abc import Callable

from softfloat.errors import require_choice
from softfloat.kernels import arithmetic, comparisons, convert, fma, fmod, remainder, saturating
from softfloat.model.helpers import HELPER_ROWS
from softfloat.model.library import LIBRARY_ROWS
from softfloat.model.rows import Conversion, Function, Names, Output
from softfloat.reference import arithmetic as exact_arithmetic
from softfloat.reference import comparisons as exact_comparisons
from softfloat.reference import conversions as exact_conversions
from softfloat.reference import fma as exact_fma
from softfloat.reference import fmod as exact_fmod
from softfloat.reference import remainder as exact_remainder
from softfloat.reference import saturating as exact_saturating
from softfloat.spec.formats import (
    BOOL,
    BYTE_FLOATS,
    F32,
    FLOATS,
    I32,
    INTEGERS,
    Float,
    Integer,
)
from softfloat.spec.profiles import ROUNDINGS, Fault, faults_of


def _comparison(name: str, holds: Callable[..., bool], names: Names) -> Function:
    definition = getattr(exact_comparisons, name), getattr(comparisons, name)
    return Function(name, 2, FLOATS, holds, *definition, "ordering", names, result=BOOL)


_EVERY_TYPE = (*FLOATS, *BYTE_FLOATS, *INTEGERS)
_DIVIDING_FAULTS = faults_of("fmod") - {Fault.FMOD_UNFLUSHED_DIVIDEND}
_ROWS = (
    Function(
        "fma",
        3,
        FLOATS,
        lambda a, b, c: a * b + c,
        exact_fma.fma,
        fma.fma,
        "fma",
        Names("fma", "fma", llvm="llvm.fma", testfloat="{operand}_mulAdd"),
        roundings=ROUNDINGS,
        switched=(F32,),
    ),
    Function(
        "fmod",
        2,
        FLOATS,
        lambda x, y: x - math.trunc(x / y) * y,
        exact_fmod.fmod,
        fmod.fmod,
        "fmod",
        Names("fmod", "fmod", llvm="frem"),
        quotient="rtz",
    ),
    Function(
        "spirv_fmod",
        2,
        FLOATS,
        operator.mod,
        exact_fmod.spirv_fmod,
        fmod.spirv_fmod,
        "fmod",
        has_flags=False,
        roundings=("rte",),
        quotient="rtn",
        shared_faults=faults_of("fmod"),
    ),
    Function(
        "remainder",
        2,
        FLOATS,
        lambda x, y: x - round(x / y) * y,
        exact_remainder.remainder,
        remainder.remainder,
        "fmod",
        Names("remainder", "remainder", testfloat="{operand}_rem"),
        quotient="rte",
        shared_faults=_DIVIDING_FAULTS,
    ),
    Function(
        "remquo",
        2,
        FLOATS,
        lambda x, y: x - round(x / y) * y,
        exact_remainder.remquo,
        remainder.remquo,
        "fmod",
        Names("remquo", "remquo"),
        quotient="rte",
        more_outputs=(Output("quotient", I32),),
        shared_faults=(_DIVIDING_FAULTS - {Fault.FMOD_SUBNORMAL_DIVISOR}) | faults_of("remainder"),
    ),
    Function(
        "add_sat",
        2,
        INTEGERS,
        operator.add,
        exact_saturating.add_sat,
        saturating.add_sat,
        "sums",
        Names("add_sat", llvm="llvm.{sign}add.sat"),
        has_flags=False,
    ),
    Function(
        "sub_sat",
        2,
        INTEGERS,
        operator.sub,
        exact_saturating.sub_sat,
        saturating.sub_sat,
        "sums",
        Names("sub_sat", llvm="llvm.{sign}sub.sat"),
        has_flags=False,
    ),
    Function(
        "mad_sat",
        3,
        INTEGERS,
        lambda x, y, z: x * y + z,
        exact_saturating.mad_sat,
        saturating.mad_sat,
        "products",
        Names("mad_sat"),
        has_flags=False,
    ),
    Function(
        "convert_sat",
        1,
        _EVERY_TYPE,
        lambda x: x,
        exact_conversions.convert_sat,
        convert.convert_sat,
        "conversions",
        Names("convert_{result}_sat{rounding}", llvm="llvm.fpto{sign}i.sat"),
        roundings=ROUNDINGS,
        conversion=Conversion(
            (*INTEGERS, *BYTE_FLOATS),
            lambda to, source: isinstance(to, Integer) or to is not source,
            exact_conversions.undefined_by_faults,
            saturates=True,
        ),
    ),
    Function(
        "convert",
        1,
        _EVERY_TYPE,
        lambda x: x,
        exact_conversions.convert,
        convert.convert,
        "conversions",
        Names("convert_{result}{rounding}", testfloat="{operand}_to_{result}"),
        roundings=ROUNDINGS,
        conversion=Conversion(
            _EVERY_TYPE,
            lambda to, source: to is not source and Float in (type(to), type(source)),
            exact_conversions.undefined_casts,
        ),
    ),
    Function(
        "add",
        2,
        FLOATS,
        operator.add,
        exact_arithmetic.add,
        arithmetic.add,
        "addition",
        Names(operator="+", llvm="fadd", testfloat="{operand}_add"),
        roundings=ROUNDINGS,
    ),
    Function(
        "sub",
        2,
        FLOATS,
        operator.sub,
        exact_arithmetic.sub,
        arithmetic.sub,
        "addition",
        Names(operator="-", llvm="fsub", testfloat="{operand}_sub"),
        roundings=ROUNDINGS,
    ),
    Function(
        "mul",
        2,
        FLOATS,
        operator.mul,
        exact_arithmetic.mul,
        arithmetic.mul,
        "multiplication",
        Names(operator="*", llvm="fmul", testfloat="{operand}_mul"),
        roundings=ROUNDINGS,
    ),
    Function(
        "div",
        2,
        FLOATS,
        operator.truediv,
        exact_arithmetic.div,
        arithmetic.div,
        "quotient",
        Names(operator="/", llvm="fdiv", testfloat="{operand}_div"),
        roundings=ROUNDINGS,
    ),
    Function(
        "sqrt",
        1,
        FLOATS,
        exact_arithmetic.square_root,
        exact_arithmetic.sqrt,
        arithmetic.sqrt,
        "root",
        Names("sqrt", "sqrt", llvm="llvm.sqrt", testfloat="{operand}_sqrt"),
        roundings=ROUNDINGS,
    ),
    Function(
        "rint",
        1,
        FLOATS,
        lambda x: x,
        exact_arithmetic.rint,
        convert.rint,
        "rounding",
        Names("rint", "rint", llvm="llvm.rint", testfloat="{operand}_roundToInt"),
        roundings=ROUNDINGS,
    ),
    Function(
        "fmin",
        2,
        FLOATS,
        min,
        exact_comparisons.fmin,
        comparisons.fmin,
        "ordering",
        Names("fmin", "fmin", llvm="llvm.minnum"),
    ),
    Function(
        "fmax",
        2,
        FLOATS,
        max,
        exact_comparisons.fmax,
        comparisons.fmax,
        "ordering",
        Names("fmax", "fmax", llvm="llvm.maxnum"),
    ),
    _comparison("eq", operator.eq, Names(operator="==", llvm="fcmp oeq", testfloat="{operand}_eq")),
    _comparison("lt", operator.lt, Names(operator="<", llvm="fcmp olt", testfloat="{operand}_lt")),
    _comparison("le", operator.le, Names(operator="<=", llvm="fcmp ole", testfloat="{operand}_le")),
    _comparison("eq_signaling", operator.eq, Names(testfloat="{operand}_eq_signaling")),
    _comparison("lt_quiet", operator.lt, Names(testfloat="{operand}_lt_quiet")),
    _comparison("le_quiet", operator.le, Names(testfloat="{operand}_le_quiet")),
    *HELPER_ROWS,
    *LIBRARY_ROWS,
)
FUNCTIONS = {function.name: function for function in _ROWS}


def function_named(name: str) -> Function:
    require_choice("operation", name, FUNCTIONS)
    return FUNCTIONS[name]


# A row is pickled as its name, since its kernel and its reference may be closures.
copyreg.pickle(Function, lambda function: (function_named, (function.name,)))
