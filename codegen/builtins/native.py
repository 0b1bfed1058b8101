"""Writes a builtin in a device's own instructions, as its row of the table says."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from softfloat.codegen.builtins.recipes import Arithmetic
from softfloat.codegen.builtins.spellings import Meaning, Shape, identify, meaning_of
from softfloat.codegen.builtins.stand_ins import Body, NoNativeForm, Platform
from softfloat.codegen.builtins.table import BUILTINS, BY_DEFAULT, CAST, NAN, SATURATING_CAST
from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.module import ParsedFunction
from softfloat.codegen.ir.types import METADATA, VOID, Type, Value
from softfloat.spec.formats import Float

_ELLIPSIS = Type("...")
# LLVM's name for each operation in each rounding mode, where None is the default mode.
_LLVM_NAMES = {(row.function, row.rounding): row.llvm for row in BUILTINS.values() if row.llvm}
_LLVM_NAMES |= {(row.name, None): row.llvm for row in BUILTINS.values() if row.llvm}


def instruction(
    builder: Builder, meaning: Meaning, operands: Sequence[Value], result: Type
) -> Value:
    """Writes LLVM's own instruction or intrinsic. A comparison gives i1, whatever `result` is."""
    if meaning.function in (CAST, SATURATING_CAST):
        return _converted(builder, meaning, operands[0], result)
    name = _llvm_name(meaning.function, meaning.rounding, meaning.result_signed)
    if name.startswith("llvm."):
        return builder.intrinsic(name, *operands)
    if name == "fneg":
        return builder.emit(result, f"fneg {operands[0]}")
    return builder.binary(name, *operands)


def _llvm_name(function: str, rounding: str | None, signed: bool = True) -> str:
    if name := _LLVM_NAMES.get((function, None if rounding == "rte" else rounding)):
        return name.format(sign="s" if signed else "u")
    raise NoNativeForm(f"LLVM has no {function} with the rounding {rounding}")


def _converted(builder: Builder, meaning: Meaning, x: Value, result: Type) -> Value:
    saturates, rounding = meaning.function == SATURATING_CAST, meaning.rounding
    if x.type.has_float and not result.has_float:
        if rounding not in (None, "rtz"):
            x = builder.intrinsic(_llvm_name("rint", rounding), x)
        if saturates:
            name = _llvm_name(SATURATING_CAST, None, meaning.result_signed)
            return builder.intrinsic(name, x, result=result)
        return builder.cast("fptosi" if meaning.result_signed else "fptoui", x, result)
    if saturates or (result.has_float and rounding not in (None, "rte")):
        raise NoNativeForm(f"LLVM has no such conversion from {x.type} to {result}")
    if result.has_float and not x.type.has_float:
        return builder.cast("sitofp" if meaning.operand_signed else "uitofp", x, result)
    return builder.resized(x, result, meaning.operand_signed)


def stand_in(
    builtin: ParsedFunction, name: str, platform: Platform, convention: str = ""
) -> Callee | None:
    """Defines a builtin under another name, for a device that has no OpenCL library.

    Returns None if the table has no native form that fits. The new function lacks any parameters
    of metadata, which only an intrinsic may have.
    """
    symbol, meaning = builtin.name, identify(builtin.name)
    if meaning is None or meaning.shape is not Shape.LANES or builtin.is_defined:
        return None
    kinds = [x.type for x in builtin.signature.operands if x.type != METADATA]
    if not _takes_stand_in(symbol, meaning, kinds, platform):
        return None
    result = builtin.signature.type or VOID
    body = Body(platform, symbol, result, meaning.operand_signed)
    operands = [body.parameter(kind) for kind in kinds if kind != _ELLIPSIS]
    body.parameters += [Value(kind, "") for kind in kinds if kind == _ELLIPSIS]
    # A function of the user's may have a builtin's name, and other parameters.
    with suppress(NoNativeForm, TypeError, ValueError, LookupError):
        used = operands[: len(operands) - meaning.spare_operands]
        value = _computed(body, meaning, used, result)
        if value.type.element == "i1":  # OpenCL's truth is 1, but -1 in a vector
            value = body.resized(value, result, signed=result.lanes > 0)
        if value.type == result:
            # Unless it is convergent, LLVM may copy the call of a barrier into two branches.
            return body.define(name, value, convention, "internal", "alwaysinline convergent")
    return None


def _takes_stand_in(
    symbol: str, meaning: Meaning, parameters: Sequence[Type], platform: Platform
) -> bool:
    """Tells whether a device needs a stand-in for this spelling of a builtin."""
    if symbol.startswith("_Z") or symbol in BUILTINS:
        # An ABI may pass a float2 as a double, which a stand-in would take for one number.
        return meaning.operand_type in (None, *parameters[:1])
    has_stand_in = BUILTINS[meaning.function].stand_in and meaning.function not in BY_DEFAULT
    if meaning_of(symbol) and not has_stand_in:
        return False  # LLVM compiles it, or the rewriter must replace it
    takes_float = bool(parameters) and parameters[0].has_float
    return takes_float and (platform.is_model or not symbol.startswith("llvm."))


def _computed(body: Body, meaning: Meaning, operands: Sequence[Value], result: Type) -> Value:
    """Writes a builtin's native form, and returns its result."""
    row = BUILTINS[meaning.function]
    if row.for_integers and operands[0].type.is_integer:
        return row.for_integers(body, *operands)
    if row.stand_in:
        return row.stand_in(body, *operands)
    if row.name == SATURATING_CAST and operands[0].type.is_integer:
        return body.saturated(operands[0], meaning.result_signed)
    if row.name == CAST and operands[0].type.has_float and result.is_integer:
        # Out of range, OpenCL allows any number. LLVM's plain cast would give poison.
        meaning = meaning._replace(function=SATURATING_CAST)
    if row.llvm or not callable(row.meaning):
        return instruction(body, meaning, operands, result)
    widest = max(operands, key=lambda x: x.type.lanes)
    kind = result if row.name == NAN else widest.type
    if not isinstance(fmt := kind.format(signed=True), Float):
        raise NoNativeForm(f"{row.name} takes floats")
    arithmetic = Arithmetic(
        body, kind, fmt, lambda name, xs, to: _computed(body, Meaning(name), xs, to)
    )
    return row.meaning(arithmetic, *(body.like(widest, x) for x in operands))
