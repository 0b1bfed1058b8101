"""What an instruction, an intrinsic or a builtin's name asks for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from softfloat.codegen.ir.mangling import demangle
from softfloat.codegen.rewriter.recipes import RECIPES
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.model.operations import VECTOR_LANES
from softfloat.spec.formats import OPENCL_TYPES, Float, Format

CAST, SATURATING_CAST, MULADD = "convert", "convert_sat", "fmuladd"
# What libclc computes in software, and Vulkan does not promise.
BY_DEFAULT = frozenset(
    {"fma", "fmod", "spirv_fmod", "remainder", "remquo"}
    | {"add_sat", "sub_sat", "mad_sat", SATURATING_CAST}
)


class Shape(Enum):
    """How a function's parameters lead to the operands of each operation."""

    LANES = auto()
    REDUCE = auto()
    VLOAD = auto()
    VLOADA = auto()
    VSTORE = auto()
    VSTOREA = auto()


class Meaning(NamedTuple):
    function: str  # a row of the table of operations, or a recipe
    builtin: str = ""  # OpenCL's name for it, where that is another
    result_signed: bool = True  # these two count only for integers
    operand_signed: bool = True
    rounding: str | None = None
    ftz: bool = False
    shape: Shape = Shape.LANES
    constrained: bool = False  # metadata gives its rounding or its predicate
    spare_operands: int = 0  # at the end: a mask and a length, beyond which any result will do
    obstacle: str | None = None
    needs_float: bool = False  # with other types, the name is the user's own
    # The element and lanes that a mangled name gives. An ABI may pass the values as other types.
    operand_shape: tuple[str, int] | None = None
    result_element: str | None = None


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

_RINT = {"ceil": "rtp", "floor": "rtn", "trunc": "rtz", "round": "rna", "roundeven": "rte"}
# By their names in OpenCL C, C and LLVM, which agree.
_DERIVED = {
    **{name: Meaning(name) for name in RECIPES},
    **{name: Meaning("rint", name, rounding=mode) for name, mode in _RINT.items()},
    **dict.fromkeys(("lrint", "llrint"), Meaning(CAST, rounding="rte")),
    **dict.fromkeys(("lround", "llround"), Meaning(CAST, rounding="rna")),
    **dict.fromkeys(("minnum", "minimumnum"), Meaning("fmin")),
    **dict.fromkeys(("maxnum", "maximumnum"), Meaning("fmax")),
    "nearbyint": Meaning("rint"),
    "divide": Meaning("div", "divide"),
    "mad": Meaning(MULADD, "mad"),
    "drem": Meaning("remainder"),
    "rcp": Meaning("recip"),
    "sw_fma": Meaning("fma"),
    MULADD: Meaning(MULADD, "mad"),
}
_RELATIONS = {
    "Equal": "eq",
    "NotEqual": "ne",
    "LessThan": "lt",
    "LessThanEqual": "le",
    "GreaterThan": "gt",
    "GreaterThanEqual": "ge",
}
_SPIRV = {
    "FRem": "fmod",
    "FMod": "spirv_fmod",
    "FmaKHR": "fma",
    "FAdd": "add",
    "FSub": "sub",
    "FMul": "mul",
    "FDiv": "div",
    "FNegate": "fneg",
    **{f"FOrd{name}": f"fcmp o{short}" for name, short in _RELATIONS.items()},
    **{f"FUnord{name}": f"fcmp u{short}" for name, short in _RELATIONS.items()},
    "IsNan": "isnan",
    "IsInf": "isinf",
    "IsFinite": "isfinite",
    "IsNormal": "isnormal",
    "SignBitSet": "signbit",
    "LessOrGreater": "islessgreater",
    "Ordered": "isordered",
    "Unordered": "isunordered",
    "ocl_fmin_common": "min",
    "ocl_fmax_common": "max",
    "ocl_fclamp": "clamp",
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
# clspv takes any builtin's name, and one list should serve both tools.
_OTHER_BUILTINS = """
abs abs_diff acos acosh acospi all any asin asinh asinpi atan atan2 atan2pi atanh atanpi bitselect
cbrt ceil clamp clz copysign cos cosh cospi cross ctz degrees distance divide dot erf erfc exp exp10
exp2 expm1 fabs fast_distance fast_length fast_normalize fdim floor fmax fmin fract frexp hadd hypot
ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan
isnormal isnotequal isordered isunordered ldexp length lgamma lgamma_r log log10 log1p log2 logb mad
mad24 mad_hi max maxmag min minmag mix modf mul24 mul_hi nan nextafter normalize popcount pow pown
powr radians recip remquo rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign signbit
sin sincos sinh sinpi smoothstep sqrt step tan tanh tanpi tgamma trunc upsample"""

_IN_LIBRARIES = _DERIVED | {
    name: Meaning(row.name)
    for row in FUNCTIONS.values()
    for name in (row.names.opencl, row.names.c)
    if name
}
_IN_C = {
    *(row.names.c for row in FUNCTIONS.values()),
    *_RINT,
    *("nearbyint", "lrint", "llrint", "lround", "llround", "fabs", "copysign", "fdim", "drem"),
}
_IN_LLVM = {
    **{f"llvm.{name}": meaning for name, meaning in _DERIVED.items()},
    **CASTS,
    "llvm.fptrunc.round": Meaning(CAST, constrained=True),
    **{
        row.names.llvm.format(sign=sign): Meaning(row.name, "", sign == "s", sign == "s")
        for row in FUNCTIONS.values()
        for sign in "us"
        if row.names.llvm
    },
    **{opcode: Meaning(opcode) for opcode in RECIPES if opcode.split()[0] in FLOAT_OPCODES},
}


def instruction(what: str) -> Meaning | None:
    return _IN_LLVM.get(what)


def plain_name(symbol: str) -> str:
    """Without its mangling, or an intrinsic's types."""
    if length := re.match(r"_Z(\d{1,3})", symbol):
        return symbol[length.end() : length.end() + int(length[1])]
    return re.sub(rf"(\.(nx)?(v\d+)?({_TYPE_SUFFIX}))+$", "", symbol)


@lru_cache(maxsize=4096)
def may_compute(symbol: str) -> bool:
    return not _MOVES.fullmatch(plain_name(symbol))


@lru_cache(maxsize=4096)
def meaning_of(symbol: str) -> Meaning | None:
    """None for a function that the model does not define."""
    name = plain_name(symbol)
    if symbol.startswith("llvm.nvvm."):
        return _nvvm_meaning(symbol)
    if symbol.startswith("llvm."):
        return _intrinsic_meaning(name)
    if halves := _HALVES.fullmatch(name):
        return Meaning(CAST, name, rounding=halves[2], shape=Shape[halves[1].upper()])
    demangled = demangle(symbol)
    operand = demangled[1] if demangled else None
    if name.startswith("__spirv_"):
        meaning = _spirv_meaning(name.removeprefix("__spirv_"))
    elif operand and (is_builtin(name) or name.startswith("__clc_")):
        meaning = _opencl_meaning(name.removeprefix("__clc_"), operand)
    else:
        return None if symbol.startswith("_Z") else _library_meaning(name)
    if not meaning or not demangled:
        return meaning
    result = re.search(rf"(?:convert_|_R)({_SCALARS})", name)
    return meaning._replace(
        operand_shape=(demangled[1].spelling.llvm, demangled[2]),
        result_element=OPENCL_TYPES[result[1]].spelling.llvm if result else None,
    )


def _intrinsic_meaning(name: str) -> Meaning | None:
    if name.startswith("llvm.vector.reduce.f"):
        name = name.replace("vector.reduce.", "")
        name = re.sub(r"\.f(min|max)$", r".f\1num", name)
        step = _intrinsic_meaning(name) or _intrinsic_meaning(name.replace(".f", "."))
        return step and step._replace(shape=Shape.REDUCE)
    wrapped = re.fullmatch(r"llvm\.(vp|fpbuiltin|experimental\.constrained)\.(.*)", name)
    if not wrapped:
        return _IN_LLVM.get(name) or _IN_LLVM.get(name.removeprefix("llvm."))
    inner = Meaning("fcmp") if wrapped[2] in ("fcmp", "fcmps") else None
    inner = inner or _intrinsic_meaning(f"llvm.{wrapped[2]}")
    if wrapped[1] == "vp":
        return inner and inner._replace(spare_operands=2)
    return inner and inner._replace(constrained=True)


def _nvvm_meaning(symbol: str) -> Meaning | None:
    name, *words = symbol.split(".")[2:]
    meaning = Meaning(name) if name in FUNCTIONS else _IN_LIBRARIES.get(name)
    if meaning is None:
        return None
    rounding = next(filter(None, map(_NVIDIA_ROUNDINGS.get, words)), meaning.rounding)
    unknown = [w for w in words[:-1] if w not in (*_NVIDIA_ROUNDINGS, "ftz", "approx", "full")]
    obstacle = f"the model has no .{unknown[0]}" if unknown else None
    return meaning._replace(rounding=rounding, ftz="ftz" in words, obstacle=obstacle)


def _opencl_meaning(name: str, operand: Format) -> Meaning | None:
    signed = operand.is_signed_integer
    if convert := _CONVERT.fullmatch(name):
        function = SATURATING_CAST if convert[2] else CAST
        result = OPENCL_TYPES[convert[1]]
        return Meaning(function, name, result.is_signed_integer, signed, convert[3])
    # A native or half builtin may be as exact as it likes.
    meaning = _IN_LIBRARIES.get(re.sub("^(native|half)_", "", name))
    if meaning is None or not (isinstance(operand, Float) or meaning.function in BY_DEFAULT):
        return None
    return meaning._replace(builtin=name, result_signed=signed, operand_signed=signed)


def _library_meaning(symbol: str) -> Meaning | None:
    """Of C's library, AMD's, NVIDIA's, and libclc's unmangled names."""
    rounding = None
    if amd := re.fullmatch(r"__ocml_(?:native_)?(\w+?)(?:_(rt[ezpn]))?_2?f\d\d", symbol):
        name, rounding = amd[1], amd[2]
    elif nvidia := re.fullmatch(r"__nv_(\w+?)(?:_(r[nzud]))?", symbol):
        name, rounding = nvidia[1], _NVIDIA_ROUNDINGS.get(nvidia[2])
    else:
        name = re.sub(r"^__clc_|^__(\w+)_finite$", r"\1", symbol)
    for stem in (name, re.sub(r"(f16|f32|f64|f128|f|l)$", "", name)):
        if amd and stem in FUNCTIONS:
            return Meaning(stem, rounding=rounding, needs_float=True)
        if (meaning := _IN_LIBRARIES.get(stem)) and (name != symbol or stem in _IN_C):
            return meaning._replace(rounding=rounding or meaning.rounding, needs_float=True)
    return None


def _spirv_meaning(name: str) -> Meaning | None:
    name = re.sub(rf"_R(?:{_SCALARS})\d*", "", name)
    opcode, *suffixes = name.split("_")
    if meaning := _SPIRV_CONVERSIONS.get(opcode):
        return meaning._replace(
            function=SATURATING_CAST if "sat" in suffixes else meaning.function,
            rounding=next((word for word in suffixes if word.startswith("rt")), None),
        )
    if name in _SPIRV:
        return _IN_LIBRARIES.get(_SPIRV[name], Meaning(_SPIRV[name]))
    extended = re.fullmatch(r"ocl_(?:([su])_|native_|half_)?(\w+)", name)
    if not extended or not (meaning := _IN_LIBRARIES.get(extended[2])):
        return None
    signed = extended[1] != "u"
    return meaning._replace(result_signed=signed, operand_signed=signed)


def native_builtins(names: str | Iterable[str], all_ops: bool = False) -> frozenset[str]:
    """Reads the list as clspv does: a `__clc_` prefix is ignored, and an empty item ends it."""
    chosen = set()
    for item in names.split(",") if isinstance(names, str) else names:
        if not item:
            break
        name = item.removeprefix("__clc_")
        if not (is_builtin(name) or (all_ops and name in FUNCTIONS)):
            others = ", ".join(name for name in FUNCTIONS if not is_builtin(name))
            raise SoftfloatError(
                f"{item!r} is not an OpenCL builtin, such as fma, fmod or convert_int_sat; "
                f"--all-ops also takes {others}"
            )
        chosen.add(name)
    return frozenset(chosen)


def is_builtin(name: str) -> bool:
    return (
        any(name == row.names.opencl for row in FUNCTIONS.values())
        or re.sub("^(native|half)_", "", name) in _OTHER_BUILTINS.split()
        or bool(_CONVERT.fullmatch(name) or _HALVES.fullmatch(name))
    )


def conversion_names() -> list[str]:
    lanes, roundings = ("", *map(str, VECTOR_LANES)), ("", "_rte", "_rtz", "_rtp", "_rtn")
    parts = product(["convert_"], OPENCL_TYPES, lanes, ("", "_sat"), roundings)
    return list(map("".join, parts))
