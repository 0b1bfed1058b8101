"""Finds what an instruction, an intrinsic or a builtin's name asks for, by the table."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from softfloat.codegen.builtins.table import (
    BUILTINS,
    BY_DEFAULT,
    CAST,
    NAN,
    OPENCL,
    SATURATING_CAST,
    Builtin,
    C,
    Known,
)
from softfloat.codegen.ir.mangling import demangle
from softfloat.codegen.ir.types import Type, holding
from softfloat.spec.formats import OPENCL_TYPES


class Shape(Enum):
    """A shape says how a function's parameters lead to the operands of each operation."""

    LANES = auto()
    REDUCE = auto()
    VLOAD = auto()
    VLOADA = auto()
    VSTORE = auto()
    VSTOREA = auto()


class Meaning(NamedTuple):
    """A meaning is a row of the table, with all that one spelling adds to it."""

    function: str  # the row's name
    builtin: str = ""  # its name in OpenCL C, as --use-native-builtins would list it
    result_signed: bool = True  # these two count only for integers
    operand_signed: bool = True
    rounding: str | None = None
    ftz: bool = False
    nan_sets_top_bit: bool = False  # in a conversion to an integer, where the model gives 0
    shape: Shape = Shape.LANES
    constrained: bool = False  # metadata gives its rounding or its predicate
    spare_operands: int = 0  # at the end: a mask and a length, beyond which any result will do
    obstacle: str | None = None  # why the model cannot stand in for it
    needs_float: bool = False  # with other types, the name is the user's own
    # The types that a mangled name gives. An ABI may pass the values as other types.
    operand_type: Type | None = None
    result_element: str | None = None

    @classmethod
    def of(cls, row: Builtin, signed: bool = True) -> Meaning:
        return cls(row.function, row.name, signed, signed, row.rounding)

    def approximate(self) -> Meaning:
        """Returns the meaning of a vendor's quick form, which has no limit, as native_ has none."""
        return self._replace(builtin=f"native_{self.builtin}")


CASTS = {
    "fptoui": Meaning(CAST, result_signed=False),
    "fptosi": Meaning(CAST),
    "uitofp": Meaning(CAST, operand_signed=False),
    "sitofp": Meaning(CAST),
    "fptrunc": Meaning(CAST),
    "fpext": Meaning(CAST),
    "trunc": Meaning(CAST, result_signed=False, operand_signed=False),
    "zext": Meaning(CAST, result_signed=False, operand_signed=False),
    "sext": Meaning(CAST),
}
INTEGER_OPCODES = ("trunc", "zext", "sext")
FLOAT_OPCODES = (
    *("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp"),
    *(opcode for opcode in CASTS if opcode not in INTEGER_OPCODES),
)
CONSTRAINED_ROUNDINGS = {
    "round.tonearest": "rte",
    "round.towardzero": "rtz",
    "round.upward": "rtp",
    "round.downward": "rtn",
    "round.tonearestaway": "rna",
}

_SPIRV_CONVERSIONS = {
    "ConvertFToS": CASTS["fptosi"],
    "ConvertFToU": CASTS["fptoui"],
    "ConvertSToF": CASTS["sitofp"],
    "ConvertUToF": CASTS["uitofp"],
    "FConvert": CASTS["fpext"],
    "SConvert": CASTS["sext"],
    "UConvert": CASTS["zext"],
    "SatConvertSToU": Meaning(SATURATING_CAST, result_signed=False),
    "SatConvertUToS": Meaning(SATURATING_CAST, operand_signed=False),
}
_NVIDIA_ROUNDINGS = {"rn": "rte", "rz": "rtz", "rp": "rtp", "ru": "rtp", "rm": "rtn", "rd": "rtn"}
# NVIDIA's conversions name their two types, as in llvm.nvvm.f2ui.rz and __nv_float2uint_rz.
_NVIDIA_TYPE = "f|float|d|double|f16|bf16|u?(?:i|int|ll)"
_NVIDIA_CONVERT = re.compile(f"({_NVIDIA_TYPE})2({_NVIDIA_TYPE})")
# These are NVIDIA's names for the rows that it does not call by their own.
_NVVM_ROWS = {"round": "roundeven", "neg": "fneg", "ex2": "exp2", "lg2": "log2"}
_TYPE_SUFFIX = r"(b?f|i|p|ppcf)\d+\w*|f|half|b?float|double"  # LLVM corrects a wrong one
_SCALARS = "|".join(OPENCL_TYPES)
_CONVERT = re.compile(rf"convert_({_SCALARS})(?:2|3|4|8|16)?(_sat)?(?:_(rt[ezpn]))?")
_HALVES = re.compile(r"(?:__spirv_ocl_)?(v(?:load|store)a?)_half(?:\d*|n)(?:_(rt[ezpn])|_R\w+)?")
# These only move floats about.
_MOVES = re.compile(
    r"(__spirv_(ocl_)?)?(printf|v(load|store)(\d*|n)|shuffle2?|(bit)?select|prefetch|as_\w+"
    r"|get_image_\w+|(intel_)?(sub|work)_group_(\w+_)?(broadcast|shuffle|rotate)\w*|atom(ic)?_(xchg|exchange|load|store"
    r"|init|compare_exchange)\w*|Group\w*(Broadcast|Shuffle)\w*|Atomic(Load|Store|Exchange))(_R\w+)?"
    r"|llvm\.(dbg|lifetime|mem\w+|assume|masked|vp\.(load|store|select|merge|gather|scatter)"
    r"|vector\.(insert|extract|reverse|splice|(de)?interleave\d)|arithmetic\.fence|fake)(\..*)?"
)
_ANYONE = ~Known.NOWHERE
_BY_SPIRV_OPCODE = {row.spirv: row for row in BUILTINS.values() if row.spirv}
_BY_LLVM_NAME = {
    **{
        row.llvm.format(sign=sign): Meaning.of(row, sign == "s")
        for row in BUILTINS.values()
        for sign in "us"
        if row.llvm
    },
    **CASTS,
    "llvm.fptrunc.round": Meaning(CAST, constrained=True),
}


def of_instruction(opcode: str) -> Meaning | None:
    """Returns an instruction's meaning. The opcode of a comparison includes its predicate."""
    return _BY_LLVM_NAME.get(opcode)


def plain_name(symbol: str) -> str:
    """Returns a symbol without its mangling, or without an intrinsic's types."""
    if demangled := demangle(symbol):
        return demangled.name
    return re.sub(rf"(\.(nx)?(v\d+)?({_TYPE_SUFFIX}))+$", "", symbol)


@lru_cache(maxsize=1 << 15)
def may_compute(symbol: str) -> bool:
    """Tells whether a function may do more with floats than move them about."""
    return not _MOVES.fullmatch(plain_name(symbol))


def is_builtin(name: str) -> bool:
    """Tells whether OpenCL C has a builtin of that plain name."""
    row = _row(_without_precision(name), OPENCL)
    return bool(row or _CONVERT.fullmatch(name) or _HALVES.fullmatch(name))


@lru_cache(maxsize=1 << 15)
def meaning_of(symbol: str) -> Meaning | None:
    """Returns a function's meaning, or None if the model does not define it."""
    meaning = identify(symbol)
    # The predicate of a constrained fcmp, and so its row, is known only at each call.
    if meaning is None or meaning.function == "fcmp":
        return meaning
    is_for_integers = meaning.operand_type and not meaning.operand_type.has_float
    if is_for_integers and meaning.function not in (*BY_DEFAULT, CAST, NAN):
        return None
    return meaning if BUILTINS[meaning.function].meaning else None


def identify(symbol: str) -> Meaning | None:
    """Returns what a symbol names, whether or not the model defines that."""
    demangled = demangle(symbol)
    name = demangled.name if demangled else plain_name(symbol)
    if symbol.startswith("llvm."):
        return _of_nvvm(symbol) if symbol.startswith("llvm.nvvm.") else _of_intrinsic(name)
    if halves := _HALVES.fullmatch(name):
        return Meaning(CAST, name, rounding=halves[2], shape=Shape[halves[1].upper()])
    if name.startswith("__spirv_"):
        meaning = _of_spirv(name.removeprefix("__spirv_"))
    elif demangled:
        operand = demangled.operand or demangled.pointee
        meaning = _of_opencl(name, bool(operand and operand.is_signed_integer))
        if meaning and not demangled.operand and BUILTINS[meaning.function].meaning:
            return None  # it is an overload for a type of the user's
    else:
        return _of_library(name)
    if not (meaning and demangled and demangled.operand):
        return meaning
    result = re.search(rf"(?:convert_|_R)({_SCALARS})", name)
    return meaning._replace(
        operand_type=holding(demangled.operand, demangled.lanes),
        result_element=OPENCL_TYPES[result[1]].spelling.llvm if result else None,
    )


def _row(name: str, known: Known = ~Known.GPUS) -> Builtin | None:
    """Returns the row of that name, if any of those who are `known` call it so."""
    row = BUILTINS.get(name)
    return row if row and row.known & known else None


def _without_precision(name: str) -> str:
    """Drops native_ and half_, since such a builtin may be as exact as it likes."""
    return re.sub("^(native|half)_", "", name)


def _of_intrinsic(name: str) -> Meaning | None:
    if reduction := re.fullmatch(r"llvm\.vector\.reduce\.f(\w+)", name):
        step = _of_intrinsic(f"llvm.f{reduction[1]}") or _of_intrinsic(f"llvm.{reduction[1]}")
        return step and step._replace(shape=Shape.REDUCE)
    if wrapped := re.fullmatch(r"llvm\.(vp|fpbuiltin|experimental\.constrained)\.(.*)", name):
        is_comparison = wrapped[2] in ("fcmp", "fcmps")
        inner = Meaning("fcmp") if is_comparison else _of_intrinsic(f"llvm.{wrapped[2]}")
        if wrapped[1] == "vp":
            return inner and inner._replace(spare_operands=2)
        return inner and inner._replace(constrained=True)
    stem = name.removeprefix("llvm.")
    row = _row(stem)
    return _BY_LLVM_NAME.get(name) or _BY_LLVM_NAME.get(stem) or (row and Meaning.of(row))


def _of_nvvm(symbol: str) -> Meaning | None:
    """Returns the meaning of an intrinsic of NVIDIA's, whose modifiers follow its name."""
    if symbol in BUILTINS:
        return Meaning(symbol)
    name, *words = symbol.split(".")[2:]
    rounding = next(filter(None, map(_NVIDIA_ROUNDINGS.get, words)), None)
    row = BUILTINS[_NVVM_ROWS[name]] if name in _NVVM_ROWS else _row(name, _ANYONE)
    if row:
        meaning, modifiers = Meaning.of(row), words[:-1]  # the last word is the type
    elif rounding and (conversion := _of_nvidia_conversion(name)):
        meaning, modifiers = conversion, words
    else:
        return None
    unknown = [w for w in modifiers if w not in (*_NVIDIA_ROUNDINGS, "ftz", "approx", "full")]
    obstacle = f"the model has no .{unknown[0]}" if unknown else None
    if "approx" in words:
        meaning = meaning.approximate()
    return meaning._replace(
        rounding=rounding or meaning.rounding, ftz="ftz" in words, obstacle=obstacle
    )


def _of_nvidia_conversion(name: str) -> Meaning | None:
    """Returns the meaning of a name such as f2ui or float2uint, which is PTX's cvt."""
    if not (types := _NVIDIA_CONVERT.fullmatch(name)):
        return None
    source, result = types.groups()
    gives_integer = result.endswith(("i", "int", "ll"))
    has_64_bits = source.startswith("d") or result.endswith("ll")
    return Meaning(
        CAST,
        result_signed=not result.startswith("u"),
        operand_signed=not source.startswith("u"),
        nan_sets_top_bit=gives_integer and has_64_bits,
    )


def _of_opencl(spelled: str, signed: bool) -> Meaning | None:
    name = spelled.removeprefix("__clc_")
    if convert := _CONVERT.fullmatch(name):
        function, result = SATURATING_CAST if convert[2] else CAST, OPENCL_TYPES[convert[1]]
        return Meaning(function, name, result.is_signed_integer, signed, convert[3])
    stem = re.sub(r"^(vload|vstore)\d+$", r"\1", _without_precision(name))
    row = _row(stem, OPENCL) if name == spelled else _row(stem)
    return row and Meaning.of(row, signed)._replace(builtin=name)


def _of_library(symbol: str) -> Meaning | None:
    """Reads a name from C's library, AMD's or NVIDIA's, or an unmangled one of libclc's."""
    rounding, known = None, ~Known.GPUS
    if amd := re.fullmatch(r"__ocml_(?:native_)?(\w+?)(?:_(rt[ezpn]))?_2?f\d\d", symbol):
        name, rounding, known = amd[1], amd[2], _ANYONE
    elif nvidia := re.fullmatch(r"__nv_(?:fast_)?(\w+?)(?:(?:_ieee)?_(r[nzud]))?", symbol):
        name, rounding = nvidia[1], _NVIDIA_ROUNDINGS.get(nvidia[2])
        name = "divide" if name == "fdividef" else name
        if rounding and (conversion := _of_nvidia_conversion(name)):
            return conversion._replace(rounding=rounding, needs_float=True)
        if rounding and re.fullmatch("[fd](add|sub|mul|div|rcp|r?sqrt)", name):
            name, known = name[1:], _ANYONE
    else:
        name = re.sub(r"^__clc_|^__(\w+)_finite$", r"\1", symbol)
    for stem in (name, re.sub(r"(f16|f32|f64|f128|f|l)(?=(_r)?$)", "", name)):  # as in lgammaf_r
        if row := _row(stem, C if name == symbol else known):
            meaning = Meaning.of(row)._replace(rounding=rounding or row.rounding, needs_float=True)
            is_quick = symbol.startswith(("__ocml_native_", "__nv_fast_"))
            return meaning.approximate() if is_quick else meaning
    return None


def _of_spirv(name: str) -> Meaning | None:
    name = re.sub(rf"_R(?:{_SCALARS})\d*", "", name)
    opcode, *suffixes = name.split("_")
    if meaning := _SPIRV_CONVERSIONS.get(opcode):
        return meaning._replace(
            function=SATURATING_CAST if "sat" in suffixes else meaning.function,
            rounding=next((word for word in suffixes if word.startswith("rt")), None),
        )
    if name in _BY_SPIRV_OPCODE:
        return Meaning.of(_BY_SPIRV_OPCODE[name])
    builtin = re.sub("^ocl_([su]_)?", "", name)
    row = _row(_without_precision(builtin))
    return row and Meaning.of(row, signed=not name.startswith("ocl_u_"))._replace(builtin=builtin)
