"""Decides what becomes of each form of site."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from softfloat.codegen.ir import mangling
from softfloat.codegen.printers.llvm_bodies import extension
from softfloat.codegen.rewriter import builtins
from softfloat.codegen.rewriter.bodies import Library, Request
from softfloat.codegen.rewriter.builtins import BY_DEFAULT, CAST, MULADD, Meaning
from softfloat.codegen.rewriter.scanner import FAST_MATH, Form
from softfloat.codegen.rewriter.types import Type
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.model.operations import VECTOR_LANES
from softfloat.spec.profiles import faults_in

REWRITTEN, KEPT, UNHANDLED, LEFT = "rewritten", "kept", "unhandled", "left alone"
FMULADD_CHOICES = ("keep", "mad", "fma", "split")
NO_FLOAT = " noimplicitfloat"  # stops LLVM from making fabs or fcmp of bit operations
OP_FMOD = "OpFMod"


@dataclass(frozen=True)
class Options:
    profile: str
    ftz: bool
    calls: bool
    native: frozenset[str]
    keep_fast: bool
    vector_conversions: bool
    all_ops: bool

    def __post_init__(self) -> None:
        faults_in(self.profile)  # even if the module has no site
        if self.calls and (self.profile != "exact" or self.ftz or self.all_ops):
            raise SoftfloatError(
                "calls leave the bits to the consumer's libclc, "
                "so they take no profile, ftz or all-ops"
            )


@dataclass(frozen=True)
class Decision:
    status: str
    detail: str  # the new callee, or the reason
    head: str = ""  # of the new call, between its keyword and its arguments
    arity: int = 0
    texts: dict[str, str] = field(default_factory=dict)  # what it needs defined, by symbol


class _Callee(NamedTuple):
    name: str
    convention: str
    texts: dict[str, str]


_NATIVE = Decision(KEPT, "it is a native builtin")


@cache
def meaning_of(form: Form) -> Meaning | None:
    """With all that the site's metadata adds to its name."""
    if form.what == OP_FMOD and not form.is_call:
        return Meaning("spirv_fmod")
    meaning = (builtins.meaning_of if form.is_call else builtins.instruction)(form.what)
    if meaning is None or (meaning.needs_float and form.operands and not form.has_float):
        return None
    if meaning.function == "fcmp":
        meaning = meaning._replace(function=" ".join(["fcmp", *form.modes[:1]]))
    if form.decorations.saturates and meaning.function == CAST and not form.result.has_float:
        meaning = meaning._replace(function=builtins.SATURATING_CAST)
        if form.what == "trunc":
            meaning = meaning._replace(obstacle="a saturated trunc does not say if it is signed")
    rounding = meaning.rounding or form.decorations.rounding
    for mode in form.modes if meaning.constrained and not rounding else ():
        rounding = builtins.CONSTRAINED_ROUNDINGS.get(mode, rounding)
        row = FUNCTIONS.get(meaning.function)
        if mode == "round.dynamic" and (row is None or row.roundings):
            meaning = meaning._replace(obstacle="its rounding mode is only known at run time")
    if meaning.function == CAST and form.result.integer_bits:
        rounding = rounding or "rtz"
    return meaning._replace(rounding=rounding)


class Policy:
    def __init__(self, module: Any, options: Options) -> None:
        self._options = options
        self._functions = {function.name: function for function in module.functions}
        self._defined = {name for name, f in self._functions.items() if not f.is_declaration}
        self.printed = str(module)
        taken = {*self._functions, *re.findall(r"\n@(softfloat_\w+) =", self.printed)}
        attributes = NO_FLOAT if options.all_ops else ""
        self._library = Library(module.triple, taken, options.profile, options.ftz, attributes)
        self.decide = cache(self._decide)
        self.is_site = cache(self._is_site)

    @property
    def symbols(self) -> set[str]:
        return set(self._functions)

    def _is_site(self, form: Form) -> bool:
        meaning = meaning_of(form)
        if form.is_call and not form.operands and form.what not in self._functions:
            return False  # a variable with a builtin's name
        if form.is_call and form.what in self._defined:
            return meaning is not None and meaning.function in BY_DEFAULT
        if meaning is None:
            return form.has_float
        if form.has_float or meaning.function in BY_DEFAULT or self._converts_vectors(form):
            return True
        return form.is_call and form.obstacle is not None and meaning.function != CAST

    def _converts_vectors(self, form: Form) -> bool:
        is_vector = form.result.lanes > 0 or form.result.element.startswith("<")
        return self._options.vector_conversions and form.what in builtins.CASTS and is_vector

    def _decide(self, form: Form, fmuladd: str) -> Decision:
        meaning, options = meaning_of(form), self._options
        if meaning is None:
            return Decision(LEFT, "the model has no operation of this name")
        if meaning.function == MULADD:
            if fmuladd == "keep" or (fmuladd == "mad" and not form.what.startswith("llvm.")):
                return Decision(LEFT, "a device may fuse it or not")
            # With all-ops even a native fma is named, or the device might not fuse after all.
            is_named = fmuladd == "fma" and options.all_ops and "fma" in options.native
            meaning = meaning._replace(function="fused" if is_named else fmuladd)
        elif not (
            meaning.function in BY_DEFAULT or self._converts_vectors(form) or options.all_ops
        ):
            return Decision(LEFT, "only --all-ops replaces it")
        if form.is_call and form.what in self._defined:
            return Decision(KEPT, "the module defines it")
        if options.calls and form.what.startswith("_Z") and not re.match(r"_Z\d+__", form.what):
            return Decision(KEPT, "it calls the builtin already")
        if options.keep_fast and {"fast", "afn"} & set(form.flags):
            return Decision(KEPT, "it is marked fast or afn")
        if {meaning.function, meaning.builtin} & options.native:
            return _NATIVE
        try:
            return self._replace(form, meaning)
        except SoftfloatError as error:
            return Decision(UNHANDLED, str(error))

    def _replace(self, form: Form, meaning: Meaning) -> Decision:
        request = _request(form, meaning)
        has_body = meaning.function != "mad" and not self._options.calls
        if meaning.function == CAST:
            has_body = has_body and self._options.all_ops and form.has_float
            if not has_body and "i1" in (form.result.element, form.operands[0].element):
                return Decision(KEPT, "OpenCL has no conversion of i1")
        if meaning.function in ("fused", "split"):
            request = request._replace(native=self._options.native)
        elif self._options.native and _builtin_name(request) in self._options.native:
            return _NATIVE
        if has_body:
            supplied = self._library.supply(request)
            if supplied.functions and supplied.functions <= self._options.native:
                return _NATIVE
            callee = _Callee(supplied.name, self._library.convention, supplied.texts)
        else:
            callee = self._builtin(request)
        # With all-ops the model decides every bit, so promises such as nnan are dropped.
        promises = form.result.has_float and not self._options.all_ops
        flags = [flag for flag in form.flags if flag in FAST_MATH and promises]
        attributes = "" if self._options.all_ops else form.attributes
        words = [*flags, callee.convention, f"{attributes}{form.result}", f"@{callee.name}"]
        head = " ".join(filter(None, words))
        return Decision(REWRITTEN, callee.name, head, len(request.operands), callee.texts)

    def _builtin(self, request: Request) -> _Callee:
        """OpenCL's own function, which the consumer supplies."""
        meaning, result, operands, *_ = request
        name, operand = _builtin_name(request), operands[0].format(meaning.operand_signed)
        if name is None or operand is None:
            raise SoftfloatError("OpenCL C has no builtin for its type or rounding mode")
        pointers = ""
        if row := FUNCTIONS.get(meaning.function):
            if meaning.function != CAST:
                self._library.supply(request)  # refuses a wrong signature
            for port, pointer in zip(row.more_outputs, operands[row.arity :], strict=True):
                space = f"U3AS{pointer.address_space}" if pointer.address_space else ""
                pointers += f"P{space}{mangling.type_code(port.format, result.lanes)}"
        symbol = (
            mangling.mangle(name, operand, result.lanes, operands.count(operands[0])) + pointers
        )

        if (existing := self._functions.get(symbol)) is not None:
            if not existing.is_declaration:
                raise SoftfloatError(f"the module has its own {symbol}")
            declared = str(existing.global_value_type)
            if not pointers and declared != f"{result} ({', '.join(map(str, operands))})":
                raise SoftfloatError(f"the module declares {symbol} with another type")
            conventions = ("spir_func", "fastcc", "ptx_device")
            return _Callee(
                symbol, next((c for c in conventions if f" {c} " in str(existing)), ""), {}
            )
        convention = self._library.convention
        parameters = (f"{kind} {_extension(kind, meaning.operand_signed)}" for kind in operands)
        words = ["declare", convention, _extension(result, meaning.result_signed), str(result)]
        words += [f"@{symbol}({', '.join(map(str.strip, parameters))})", "nounwind"]
        text = " ".join(filter(None, [*words, "" if pointers else "readnone"]))
        return _Callee(symbol, convention, {symbol: f"{text}\n"})


def _request(form: Form, meaning: Meaning) -> Request:
    if obstacle := form.obstacle or meaning.obstacle:
        raise SoftfloatError(obstacle)
    operands = form.operands[: len(form.operands) - meaning.spare_operands]
    if not operands or (
        meaning.operand_shape not in (None, (operands[0].element, operands[0].lanes or 1))
        or meaning.result_element not in (None, form.result.element)
    ):
        raise SoftfloatError("its signature is not what its name says; the ABI may have packed it")
    if form.result.element.startswith("<") or operands[0].element.startswith("<"):
        raise SoftfloatError(f"the model has no type {operands[0]} for it")
    # Only what can change the function, so that sites share it.
    essence = Meaning(
        meaning.function,
        result_signed=meaning.result_signed or form.result.has_float,
        operand_signed=meaning.operand_signed or operands[0].has_float,
        rounding=meaning.rounding,
        ftz=meaning.ftz,
        shape=meaning.shape,
    )
    return Request(essence, form.result, operands, form.abi)


def _builtin_name(request: Request) -> str | None:
    """None if OpenCL C has none for these types and this rounding."""
    meaning, result, operands, *_ = request
    formats = result.format(meaning.result_signed), operands[0].format(meaning.operand_signed)
    to, source = (fmt if fmt and fmt.spelling.in_opencl else None for fmt in formats)
    if not to or not source or meaning.ftz or result.lanes not in (0, *VECTOR_LANES):
        return None
    row = FUNCTIONS.get(meaning.function)
    if not (template := row.names.opencl if row else meaning.function):
        return None
    default = "rte" if result.has_float else "rtz"
    is_exact = (row and not row.roundings) or not (result.has_float or operands[0].has_float)
    suffix = "" if is_exact or meaning.rounding in (None, default) else f"_{meaning.rounding}"
    if suffix and ("{rounding}" not in template or suffix == "_rna"):
        return None
    return template.format(result=mangling.opencl_type(to, result.lanes), rounding=suffix)


def _extension(kind: Type, signed: bool) -> str:
    fmt = kind.format(signed)
    return extension(fmt, kind.lanes or 1) if fmt else ""
