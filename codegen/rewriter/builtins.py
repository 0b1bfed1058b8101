"""What an instruction, an intrinsic or a builtin's name asks for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from softfloat.codegen.mangling import demangle
from softfloat.errors import SoftfloatError
from softfloat.formats import FLOATS, INTEGERS, OPENCL_TYPES, Format
from softfloat.operations import FUNCTIONS

CAST = "convert"  # without saturation
MULADD = "fmuladd"
MAX_LANES = 1024


class Meaning(NamedTuple):
    """The signs are "i" or "u" for an integer type, and "f" for a floating-point one."""

    function: str
    result_sign: str = "f"
    operand_sign: str = "f"
    rounding: str | None = None
    constrained: bool = False
    obstacle: str | None = None
    # The bits and lanes that a mangled name gives. An ABI may pass the values as other types.
    operand_shape: tuple[int, int] | None = None
    result_bits: int | None = None


CASTS = {
    "fptoui": Meaning(CAST, "u", "f"),
    "fptosi": Meaning(CAST, "i", "f"),
    "uitofp": Meaning(CAST, "f", "u"),
    "sitofp": Meaning(CAST, "f", "i"),
    "fptrunc": Meaning(CAST),
    "fpext": Meaning(CAST),
    "trunc": Meaning(CAST, "u", "u"),
    "zext": Meaning(CAST, "u", "u"),
    "sext": Meaning(CAST, "i", "i"),
}
INSTRUCTIONS = {"frem": Meaning("fmod"), **CASTS}
CONSTRAINED_ROUNDINGS = {
    "round.tonearest": "rte",
    "round.towardzero": "rtz",
    "round.upward": "rtp",
    "round.downward": "rtn",
    "round.tonearestaway": "rna",
}

_FLOATING = {"frem": "fmod", "fma": "fma", "fmuladd": MULADD}
_INTRINSICS = {
    **{f"llvm.{name}.": Meaning(function) for name, function in _FLOATING.items()},
    **{
        f"llvm.experimental.constrained.{n}.": Meaning(f, constrained=True)
        for n, f in _FLOATING.items()
    },
    **{f"llvm.vp.{n}.": Meaning(f, obstacle="it is predicated") for n, f in _FLOATING.items()},
    **{
        f"llvm.{s}{op}.sat.": Meaning(f"{op}_sat", i, i)
        for s, i in ("si", "uu")
        for op in ("add", "sub")
    },
    **{f"llvm.fpto{s}i.sat.": Meaning("convert_sat", i, "f") for s, i in ("si", "uu")},
}
_ARITHMETIC = {
    name for name, function in FUNCTIONS.items() if function.builtin and not function.results
}
_SPIRV = {
    **{f"ocl_{name}": Meaning(name) for name in _ARITHMETIC},
    **{f"ocl_{s}_{name}": Meaning(name, i, i) for name in _ARITHMETIC for s, i in ("si", "uu")},
    "FRem": Meaning("fmod"),
    "FMod": Meaning("spirv_fmod"),
    "FmaKHR": Meaning("fma"),
}
_SPIRV_CONVERSIONS = {
    "ConvertFToS": "if",
    "ConvertFToU": "uf",
    "SConvert": "ii",
    "UConvert": "uu",
    "SatConvertSToU": "ui",
    "SatConvertUToS": "iu",
}
_SCALARS = "|".join(OPENCL_TYPES)
_CONVERT = re.compile(rf"convert_({_SCALARS})(?:2|3|4|8|16)?(_sat)?(?:_(rt[ezpn]))?")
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


@lru_cache(maxsize=4096)
def meaning_of(symbol: str) -> Meaning | None:
    """None for a function that the rewriter has no business with."""
    if symbol.startswith("llvm."):
        return next(
            (m for prefix, m in _INTRINSICS.items() if f"{symbol}.".startswith(prefix)), None
        )
    if (demangled := demangle(symbol)) is None:
        return _spirv_meaning(symbol)
    name, operand, lanes = demangled
    sign = operand.name[0]
    if name in _ARITHMETIC:
        meaning: Meaning | None = Meaning(name, sign, sign)
    elif (convert := _CONVERT.fullmatch(name)) and convert[2]:
        meaning = Meaning("convert_sat", OPENCL_TYPES[convert[1]].name[0], sign, convert[3])
    else:
        meaning = _spirv_meaning(name)
    result = re.search(rf"(?:convert_|_R)({_SCALARS})", name)
    result_bits = OPENCL_TYPES[result[1]].bits if result else None
    return meaning and meaning._replace(
        operand_shape=(operand.bits, lanes), result_bits=result_bits
    )


def _spirv_meaning(name: str) -> Meaning | None:
    if not name.startswith("__spirv_"):
        return None
    name = name.removeprefix("__spirv_")
    instruction, *suffixes = name.split("_")
    if instruction in _SPIRV_CONVERSIONS and (instruction.startswith("Sat") or "sat" in suffixes):
        to, source = _SPIRV_CONVERSIONS[instruction][0], _SPIRV_CONVERSIONS[instruction][1]
        return Meaning(
            "convert_sat", to, source, next((s for s in suffixes if s.startswith("rt")), None)
        )
    return _SPIRV.get(name.split("_R")[0])


def format_of(type_text: str, sign: str) -> tuple[Format, int] | None:
    """The format and lanes of an LLVM type, as the lexer spells it."""
    lanes, element = 1, type_text
    if vector := re.fullmatch(r"< (\d+) ?x (\w+) >", type_text):
        lanes, element = int(vector[1]), vector[2]
    floats = {fmt.opencl: fmt for fmt in FLOATS}
    integers = {f"i{fmt.bits}": fmt for fmt in INTEGERS if fmt.name[0] == sign}
    fmt: Format | None = floats.get(element) if sign == "f" else integers.get(element)
    return (fmt, lanes) if fmt and lanes <= MAX_LANES and not (vector and lanes == 1) else None


def native_builtins(names: str | Iterable[str]) -> frozenset[str]:
    """Reads the list as clspv does: a `__clc_` prefix is ignored, and an empty item ends it."""
    chosen = set()
    for item in names.split(",") if isinstance(names, str) else names:
        if not item:
            break
        name = item.removeprefix("__clc_")
        if not (
            name in _ARITHMETIC
            or re.sub("^(native|half)_", "", name) in _OTHER_BUILTINS.split()
            or _CONVERT.fullmatch(name)
        ):
            known = ", ".join(sorted(_ARITHMETIC))
            raise SoftfloatError(
                f"{item!r} is not an OpenCL builtin, such as {known} or convert_int_sat"
            )
        chosen.add(name)
    return frozenset(chosen)
