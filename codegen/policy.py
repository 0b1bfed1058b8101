"""Decides what becomes of each form of site, and collects the functions that they then need."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from softfloat.codegen import builtins, mangling
from softfloat.codegen.builtins import CAST, MULADD, Meaning
from softfloat.codegen.llvm_bodies import Bodies, calling_convention, extension
from softfloat.codegen.sites import FAST_MATH, Form
from softfloat.errors import SoftfloatError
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


class Decision(NamedTuple):
    status: str
    detail: str  # the new callee, or the reason
    head: str = ""  # of the new call, between its keyword and its arguments


class Policy:
    def __init__(self, module: Any, options: Options) -> None:
        self._options, self._triple = options, module.triple
        self._functions = {function.name: function for function in module.functions}
        self._module = module
        self._bodies: dict[Model, str] = {}
        self.additions: dict[str, str] = {}  # the text of each new definition and declaration
        meanings = {name: builtins.meaning_of(name) for name in self._functions}
        self.callees = {
            name: meaning
            for name, meaning in meanings.items()
            if meaning and (meaning.function != MULADD or options.fmuladd != "keep")
        }

    def decide(self, form: Form) -> Decision:
        is_call = form.what in self.callees
        meaning = self.callees[form.what] if is_call else builtins.INSTRUCTIONS[form.what]
        if is_call and not self._functions[form.what].is_declaration:
            return Decision(KEPT, "the module defines it")
        if self._options.keep_fast and {"fast", "afn"} & set(form.flags):
            return Decision(KEPT, "it is marked fast or afn")
        if meaning.function == MULADD:
            meaning = meaning._replace(function=self._options.fmuladd)
        if meaning.function in self._options.native:
            return Decision(KEPT, "it is a native builtin")
        if meaning.function == CAST and any(kind.endswith(" i1 >") for kind in (form.result, *form.operands)):
            return Decision(KEPT, "OpenCL has no conversion of i1")
        try:
            return self._replace(form, meaning)
        except SoftfloatError as error:
            return Decision(UNHANDLED, str(error))

    def _replace(self, form: Form, meaning: Meaning) -> Decision:
        operation, rounding = _operation(form, meaning), _rounding(form, meaning)
        if meaning.function in FUNCTIONS:
            profile, ftz = self._options.profile, self._options.ftz
            model = Model.of(operation, profile, ftz, rounding)
            name = mangling.builtin_name(model)
        else:
            model = Model.of(_STAND_IN, rounding=rounding)
            target = mangling.opencl_type(operation.result, operation.lanes)
            name = f"convert_{target}" if meaning.function == CAST else meaning.function
        if name in self._options.native:
            return Decision(KEPT, "it is a native builtin")

        if meaning.function in FUNCTIONS and not self._options.calls:
            callee, convention = self._body(model), calling_convention(self._triple)
        elif not mangling.has_builtin(model) or operation.lanes not in (1, *VECTOR_LANES):
            raise SoftfloatError("OpenCL C has no builtin for its type or rounding mode")
        else:
            callee = mangling.mangle(name, operation.operand, operation.lanes, len(form.operands))
            if callee == form.what:
                return Decision(KEPT, "it calls the builtin already")
            convention = self._builtin(callee, operation, len(form.operands))
        flags = [flag for flag in form.flags if flag in FAST_MATH]
        result = form.attributes + mangling.llvm_type(operation.result, operation.lanes)
        return Decision(REWRITTEN, callee, " ".join(filter(None, [*flags, convention, result, f"@{callee}"])))

    def _body(self, model: Model) -> str:
        if model not in self._bodies:
            lane = self._body(model.scalar) if model.operation.lanes > 1 else None
            name = mangling.body_name(model)
            while self._is_taken(name):
                name += "_"
            self._bodies[model] = name
            for symbol, text in _body_text(model, name, lane, self._triple).items():
                if symbol not in self._functions:
                    self.additions[symbol] = text
        return self._bodies[model]

    def _is_taken(self, name: str) -> bool:
        return name in self._functions or any(v.name == name for v in self._module.global_variables)

    def _builtin(self, symbol: str, operation: Operation, arity: int) -> str:
        """Declares it if need be, and gives its calling convention."""
        result, operand = (mangling.llvm_type(f, operation.lanes) for f in (operation.result, operation.operand))
        if (existing := self._functions.get(symbol)) is not None:
            if not existing.is_declaration:
                raise SoftfloatError(f"the module has its own {symbol}")
            if str(existing.global_value_type) != f"{result} ({', '.join([operand] * arity)})":
                raise SoftfloatError(f"the module declares {symbol} with another type")
            return next((c for c in ("spir_func", "fastcc", "ptx_device") if f" {c} " in str(existing)), "")
        convention = calling_convention(self._triple)
        parameter = f"{operand} {extension(operation.operand, operation.lanes)}".strip()
        words = ["declare", convention, extension(operation.result, operation.lanes), result]
        declared = f"@{symbol}({', '.join([parameter] * arity)}) nounwind readnone\n"
        self.additions[symbol] = " ".join([*filter(None, words), declared])
        return convention


_STAND_IN = "fma.f32"  # for mad and plain conversions, which have no model, but have builtins as it has


def _operation(form: Form, meaning: Meaning) -> Operation:
    if meaning.obstacle:
        raise SoftfloatError(meaning.obstacle)
    result = builtins.format_of(form.result, meaning.result_sign)
    operand = builtins.format_of(form.operands[0], meaning.operand_sign)
    if not result or not operand:
        kind = form.operands[0] if result else form.result
        raise SoftfloatError(f"OpenCL has no type {kind.replace('< ', '<').replace(' >', '>')} for it")
    function = FUNCTIONS.get(meaning.function)
    fits = function is None or (
        form.operands == (form.operands[0],) * function.arity
        and operand[0] in function.operands
        and result[0] in (function.results or operand[:1])
    )
    if not fits or result[1] != operand[1]:
        raise SoftfloatError(f"its signature is not that of OpenCL's {meaning.function}")
    return Operation(function or FUNCTIONS["fma"], result[0], *operand)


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
