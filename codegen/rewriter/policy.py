"""Decides what becomes of each form of site, and collects the functions that they then need."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from softfloat.codegen import mangling
from softfloat.codegen.llvm_bodies import Bodies, calling_convention, extension
from softfloat.codegen.rewriter import builtins
from softfloat.codegen.rewriter.builtins import CAST, MULADD, Meaning
from softfloat.codegen.rewriter.sites import FAST_MATH, Form
from softfloat.errors import SoftfloatError
from softfloat.formats import Format
from softfloat.model import Model
from softfloat.operations import FUNCTIONS, VECTOR_LANES, Operation

REWRITTEN, KEPT, UNHANDLED = "rewritten", "kept", "unhandled"


@dataclass(frozen=True)
class Options:
    profile: str
    ftz: bool
    calls: bool
    native: frozenset[str]
    keep_fast: bool
    fmuladd: str

    def meaning(self, callee: str) -> Meaning | None:
        """None unless calls of that function are sites."""
        meaning = builtins.meaning_of(callee)
        if meaning and meaning.function == MULADD:
            return None if self.fmuladd == "keep" else meaning._replace(function=self.fmuladd)
        return meaning


class Decision(NamedTuple):
    status: str
    detail: str  # the new callee, or the reason
    head: str = ""  # of the new call, between its keyword and its arguments


class _Types(NamedTuple):
    result: Format
    operand: Format
    lanes: int


class Policy:
    def __init__(self, module: Any, printed: str, options: Options) -> None:
        self._options, self._triple = options, module.triple
        self._functions = {function.name: function for function in module.functions}
        self._defined = {name for name, f in self._functions.items() if not f.is_declaration}
        self._printed = printed
        self._bodies: dict[Model, str] = {}
        self.additions: dict[str, str] = {}  # the text of each new definition and declaration
        self.callees = [name for name in self._functions if options.meaning(name)]

    def decide(self, form: Form) -> Decision:
        called = self._options.meaning(form.what)
        meaning = called or builtins.INSTRUCTIONS[form.what]
        if called and form.what in self._defined:
            return Decision(KEPT, "the module defines it")
        is_builtin = form.what.startswith("_Z") and "__spirv_" not in form.what
        if self._options.calls and is_builtin:
            return Decision(KEPT, "it calls the builtin already")
        if self._options.keep_fast and {"fast", "afn"} & set(form.flags):
            return Decision(KEPT, "it is marked fast or afn")
        if meaning.function in self._options.native:
            return Decision(KEPT, "it is a native builtin")
        if meaning.function == CAST and any(
            kind.endswith(" i1 >") for kind in (form.result, *form.operands)
        ):
            return Decision(KEPT, "OpenCL has no conversion of i1")
        try:
            return self._replace(form, meaning)
        except SoftfloatError as error:
            return Decision(UNHANDLED, str(error))

    def _replace(self, form: Form, meaning: Meaning) -> Decision:
        types, rounding, model = _types(form, meaning), _rounding(form, meaning), None
        if function := FUNCTIONS.get(meaning.function):
            model = Model.of(
                Operation(function, *types), self._options.profile, self._options.ftz, rounding
            )
            name, has_builtin = mangling.builtin_name(model), mangling.has_builtin(model)
        else:  # mad or a plain conversion: there are builtins, but no bits to model
            target = mangling.opencl_type(types.result, types.lanes)
            name = f"convert_{target}" if meaning.function == CAST else meaning.function
            has_builtin = rounding in (None, "rte")
        if name in self._options.native:
            return Decision(KEPT, "it is a native builtin")

        if model and not self._options.calls:
            callee, convention = self._body(model), calling_convention(self._triple)
        elif not has_builtin or types.lanes not in (1, *VECTOR_LANES):
            raise SoftfloatError("OpenCL C has no builtin for its type or rounding mode")
        else:
            callee = mangling.mangle(name, types.operand, types.lanes, len(form.operands))
            convention = self._builtin(callee, types, len(form.operands))
        flags = [flag for flag in form.flags if flag in FAST_MATH]
        result = form.attributes + mangling.llvm_type(types.result, types.lanes)
        return Decision(
            REWRITTEN, callee, " ".join(filter(None, [*flags, convention, result, f"@{callee}"]))
        )

    def _body(self, model: Model) -> str:
        if model not in self._bodies:
            lane = self._body(model.scalar) if model.operation.lanes > 1 else None
            name = mangling.body_name(model)
            while re.search(rf"@{name}(?![-\w.$])", self._printed):
                name += "_"
            self._bodies[model] = name
            for symbol, text in _body_text(model, name, lane, self._triple).items():
                if symbol not in self._functions:
                    self.additions[symbol] = text
        return self._bodies[model]

    def _builtin(self, symbol: str, types: _Types, arity: int) -> str:
        """Declares it if need be, and gives its calling convention."""
        result, operand = (
            mangling.llvm_type(f, types.lanes) for f in (types.result, types.operand)
        )
        if (existing := self._functions.get(symbol)) is not None:
            if not existing.is_declaration:
                raise SoftfloatError(f"the module has its own {symbol}")
            if str(existing.global_value_type) != f"{result} ({', '.join([operand] * arity)})":
                raise SoftfloatError(f"the module declares {symbol} with another type")
            return next(
                (c for c in ("spir_func", "fastcc", "ptx_device") if f" {c} " in str(existing)), ""
            )
        convention = calling_convention(self._triple)
        parameter = f"{operand} {extension(types.operand, types.lanes)}".strip()
        words = ["declare", convention, extension(types.result, types.lanes), result]
        declared = f"@{symbol}({', '.join([parameter] * arity)}) nounwind readnone\n"
        self.additions[symbol] = " ".join([*filter(None, words), declared])
        return convention


def _types(form: Form, meaning: Meaning) -> _Types:
    if obstacle := form.obstacle or meaning.obstacle:
        raise SoftfloatError(obstacle)
    result = builtins.format_of(form.result, meaning.result_sign)
    operand = builtins.format_of(form.operands[0], meaning.operand_sign)
    if meaning.operand_shape and not (
        result
        and operand
        and (operand[0].bits, operand[1]) == meaning.operand_shape
        and meaning.result_bits in (None, result[0].bits)
    ):
        raise SoftfloatError("its signature is not what its name says; the ABI may have packed it")
    if not result or not operand:
        kind = form.operands[0] if result else form.result
        raise SoftfloatError(
            f"OpenCL has no type {kind.replace('< ', '<').replace(' >', '>')} for it"
        )
    function = FUNCTIONS.get(meaning.function)
    fits = function is None or (
        form.operands == (form.operands[0],) * function.arity
        and operand[0] in function.operands
        and result[0] in (function.results or operand[:1])
    )
    if not fits or result[1] != operand[1]:
        raise SoftfloatError(f"its signature is not that of OpenCL's {meaning.function}")
    return _Types(result[0], *operand)


def _rounding(form: Form, meaning: Meaning) -> str | None:
    if not meaning.constrained or meaning.function == "fmod":  # which is exact in any mode
        return meaning.rounding
    if form.rounding not in builtins.CONSTRAINED_ROUNDINGS:
        raise SoftfloatError("its rounding mode is only known at run time")
    return builtins.CONSTRAINED_ROUNDINGS[form.rounding]


@cache
def _body_text(model: Model, name: str, lane: str | None, triple: str) -> dict[str, str]:
    """The function, and the intrinsics that it uses."""
    bodies = Bodies(triple)
    scalar = bodies.scalar(model, lane or name, internal=True)
    if lane:
        return {name: str(bodies.vector(model, name, True, scalar))}
    return {function.name: str(function) for function in bodies.module.functions}
