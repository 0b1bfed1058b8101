"""The `clc_*` functions. They behave as NumPy's do, and give libclc's bits by default."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from softfloat import core
from softfloat.errors import OperandTypeError
from softfloat.formats import I64, U64, Array
from softfloat.model import Model
from softfloat.operands import as_operand, common_format, converter, format_of
from softfloat.operations import FUNCTIONS, Operation

# A call's types and options lead straight to its ufunc, once the first such call has been vetted.
_shortcuts = core.shortcuts


def _binary(name: str, public_name: str, doc: str) -> Callable[..., Any]:
    def function(
        x: ArrayLike,
        y: ArrayLike,
        profile: str = "libclc",
        ftz: bool = False,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Any:
        key = (
            name,
            getattr(x, "dtype", type(x)),
            getattr(y, "dtype", type(y)),
            out is None or getattr(out, "dtype", None),
            profile,
            ftz,
            dtype,
        )
        if shortcut := _shortcuts.get(key):
            return shortcut(x, y, out)
        return _call(key, name, (x, y), dtype, out, profile, ftz)

    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = doc
    return function


clc_fmod = _binary("fmod", "clc_fmod", "x - trunc(x/y) * y, with the sign of x.")
spirv_fmod = _binary("spirv_fmod", "spirv_fmod", "OpFMod as SPIRV-LLVM-Translator lowers it.")
clc_remainder = _binary("remainder", "clc_remainder", "x - n*y, with n the integer nearest x/y.")
clc_add_sat = _binary("add_sat", "clc_add_sat", "x + y, clamped to the type's range.")
clc_sub_sat = _binary("sub_sat", "clc_sub_sat", "x - y, clamped to the type's range.")


def clc_fma(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    profile: str = "libclc",
    ftz: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    *,
    rounding: str = "rte",
    flags: bool = False,
) -> Any:
    """a*b + c with one rounding. With `flags`, also the IEEE exception flags of each case."""
    if not flags:
        return _ternary("fma", a, b, c, profile, ftz, dtype, out, rounding)
    # The flags come first, because `out` may be an operand; it may also be larger than them.
    raised = _ternary("fma", a, b, c, profile, ftz, dtype, None, rounding, True)
    result = _ternary("fma", a, b, c, profile, ftz, dtype, out, rounding)
    return result, raised + np.zeros_like(result, np.uint8)


def clc_sw_fma(
    a: ArrayLike,
    b: ArrayLike,
    c: ArrayLike,
    profile: str = "libclc",
    ftz: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """libclc's `__clc_sw_fma`: `clc_fma` in binary32."""
    if dtype is not None and format_of(dtype).dtype != np.float32:
        raise OperandTypeError(f"clc_sw_fma is binary32 only, not {np.dtype(dtype)}")
    return _ternary("fma", a, b, c, profile, ftz, np.float32, out)


def clc_mad_sat(
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    profile: str = "libclc",
    ftz: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """x*y + z, clamped to the type's range."""
    return _ternary("mad_sat", x, y, z, profile, ftz, dtype, out)


def clc_convert_sat(
    x: ArrayLike,
    to: DTypeLike,
    rounding: str = "rtz",
    profile: str = "libclc",
    ftz: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """x rounded to an integer and clamped to the type `to`. `dtype` is the type of x."""
    if type(x) is int and dtype is None:
        dtype = (I64 if x <= I64.max else U64).dtype  # the result is the same from any type
    result_type = out is None or getattr(out, "dtype", None)
    key = (getattr(x, "dtype", type(x)), to, result_type, rounding, profile, ftz, dtype)
    if shortcut := _shortcuts.get(key):
        return shortcut(x, out)
    return _call(key, "convert_sat", (x,), dtype, out, profile, ftz, rounding, to=to)


def _ternary(
    name: str,
    a: Any,
    b: Any,
    c: Any,
    profile: str,
    ftz: bool,
    dtype: Any,
    out: Any,
    rounding: str = "rte",
    flags: bool = False,
) -> Any:
    key = (
        name,
        getattr(a, "dtype", type(a)),
        getattr(b, "dtype", type(b)),
        getattr(c, "dtype", type(c)),
        out is None or getattr(out, "dtype", None),
        profile,
        ftz,
        dtype,
        rounding,
        flags,
    )
    if shortcut := _shortcuts.get(key):
        return shortcut(a, b, c, out)
    return _call(key, name, (a, b, c), dtype, out, profile, ftz, rounding, flags=flags)


def _call(
    key: object,
    name: str,
    given: tuple[Any, ...],
    dtype: Any,
    out: Any,
    profile: str,
    ftz: bool,
    rounding: str | None = None,
    *,
    to: Any = None,
    flags: bool = False,
) -> Any:
    operands = [as_operand(operand) for operand in given]
    model = Model.of(_operation(name, operands, dtype, to), profile, ftz, rounding)
    result = model.operation.result
    if out is not None and not (isinstance(out, np.ndarray) and format_of(out.dtype) is result):
        found = getattr(out, "dtype", type(out).__name__)
        raise OperandTypeError(f"out must be an array of {result.dtype}, not {found}")

    ufunc = core.function(model.flags_program if flags else model.program)
    converters = [converter(operand, model.operation.operand) for operand in operands]

    def convert_and_call(*arrays: Any) -> Any:
        pairs = zip(converters, arrays, strict=False)
        return ufunc(*[x if convert is None else convert(x) for convert, x in pairs], arrays[-1])

    shortcut = convert_and_call if any(converters) else ufunc
    if all(operand is original for operand, original in zip(operands, given, strict=True)):
        _shortcuts[key] = shortcut
    return shortcut(*operands, out)


def _operation(name: str, operands: list[Any], dtype: Any, to: Any) -> Operation:
    function = FUNCTIONS[name]
    operand = common_format(operands, dtype)
    if operand is None:
        example = f"np.{function.operands[1].dtype}"
        raise OperandTypeError(f"{name} of Python integers needs dtype=, such as {example}")
    result = format_of(to) if function.results else operand
    for fmt, allowed in ((operand, function.operands), (result, function.results)):
        if allowed and fmt not in allowed:
            choices = ", ".join(str(other.dtype) for other in allowed)
            raise OperandTypeError(f"{name} does not take {fmt.dtype}: choose from {choices}")
    return Operation(function, result, operand)
