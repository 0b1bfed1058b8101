"""The table of builtins: each one's spellings, its meaning in the model, and its native form.

To add a builtin, add a row. The rewriter, `compare`, `host` and `cuda` all read it from here.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Flag, auto
from functools import partial
from typing import NamedTuple

from softfloat.codegen.builtins import recipes, stand_ins
from softfloat.codegen.builtins.recipes import PREDICATES, Recipe
from softfloat.codegen.builtins.stand_ins import DIMENSIONS, StandIn
from softfloat.codegen.ir.builder import constant
from softfloat.codegen.ir.types import INT, VOID
from softfloat.model.functions import FUNCTIONS

CAST, SATURATING_CAST, MULADD = "convert", "convert_sat", "fmuladd"
# What the rewriter replaces without --all-ops: libclc has it in software, and Vulkan may be loose.
BY_DEFAULT = frozenset(
    {"fma", "fmod", "spirv_fmod", "remainder", "remquo"}
    | {"add_sat", "sub_sat", "mad_sat", SATURATING_CAST}
)
# NVIDIA's special register for each of the work-item functions that has one.
NVVM_REGISTERS = {
    "local_id": "tid",
    "group_id": "ctaid",
    "local_size": "ntid",
    "num_groups": "nctaid",
}


class Known(Flag):
    """Who calls a builtin by its row's name."""

    NOWHERE = 0
    VENDORS = auto()  # behind a prefix: llvm., llvm.nvvm., __spirv_ocl_, __clc_, __ocml_ or __nv_
    OPENCL = auto()  # mangled, with or without native_ or half_, and as the vendors do
    C = auto()  # with or without a suffix such as f, and as the vendors do
    GPUS = auto()  # only behind llvm.nvvm. or __ocml_, which also name operators such as add


NOWHERE, VENDORS, OPENCL, C = Known.NOWHERE, Known.VENDORS, Known.OPENCL, Known.C


class Builtin(NamedTuple):
    """One row of the table.

    The meaning is a recipe, or the name of an operation, or None if the model does not define it.
    The native form is the stand-in if there is one, or else `llvm`, or else the meaning in the
    device's own instructions.
    """

    name: str
    meaning: Recipe | str | None = None
    known: Known = OPENCL
    rounding: str | None = None  # of the operation that it means
    llvm: str | None = None  # the instruction or intrinsic that does just this; {sign} is s or u
    spirv: str | None = None  # its SPIR-V opcode, as in __spirv_IsNan
    stand_in: StandIn | None = None
    for_integers: StandIn | None = None  # the stand-in of its overloads for integers

    @property
    def function(self) -> str:
        """Returns the name of the row that defines it, which reports call its operation."""
        return self.meaning if isinstance(self.meaning, str) else self.name


_SPIRV_OPERATIONS = {"fmod": "FRem", "spirv_fmod": "FMod", "fma": "FmaKHR"}
_SPIRV_OPERATIONS |= {"add": "FAdd", "sub": "FSub", "mul": "FMul", "div": "FDiv"}
_SPIRV_RELATIONS = {"eq": "Equal", "lt": "LessThan", "le": "LessThanEqual"}
_SPIRV_RELATIONS |= {"ne": "NotEqual", "gt": "GreaterThan", "ge": "GreaterThanEqual"}
_SPIRV_QUERIES = {
    "global_id": "GlobalInvocationId",
    "local_id": "LocalInvocationId",
    "group_id": "WorkgroupId",
    "global_size": "GlobalSize",
    "local_size": "WorkgroupSize",
    "num_groups": "NumWorkgroups",
}
QUERIES = tuple(_SPIRV_QUERIES)


def _operations() -> Iterator[Builtin]:
    """Yields the model's own operations, whose other names are in the table of functions."""
    # LLVM has no remainder or mad_sat, and its frem is not exact on NVIDIA's GPUs.
    own: dict[str, StandIn] = {x: partial(stand_ins.library, x) for x in ("fmod", "remainder")}
    own["mad_sat"] = stand_ins.mad_sat
    # llvm.minnum may give either of two zeros. These order them as the model does.
    own["fmin"] = lambda body, x, y: body.intrinsic("llvm.minimumnum", x, y)
    own["fmax"] = lambda body, x, y: body.intrinsic("llvm.maximumnum", x, y)
    for name, function in FUNCTIONS.items():
        names = function.names
        known = (
            Known.GPUS | (OPENCL if names.opencl == name else NOWHERE) | (C if names.c else NOWHERE)
        )
        spirv = _SPIRV_OPERATIONS.get(name)
        yield Builtin(name, name, known, llvm=names.llvm, spirv=spirv, stand_in=own.get(name))


def _comparisons() -> Iterator[Builtin]:
    for predicate, recipe in PREDICATES.items():
        name, relation = f"fcmp {predicate}", _SPIRV_RELATIONS.get(predicate[1:])
        spirv = relation and f"{'FOrd' if predicate[0] == 'o' else 'FUnord'}{relation}"
        yield Builtin(name, recipe, NOWHERE, llvm=name, spirv=spirv)


def _work_items() -> Iterator[Builtin]:
    for name, variable in _SPIRV_QUERIES.items():
        stand_in = partial(stand_ins.query, name)
        yield Builtin(f"get_{name}", spirv=f"BuiltIn{variable}", stand_in=stand_in)
    for name, register in NVVM_REGISTERS.items():
        for axis in "xyz":
            intrinsic = f"llvm.nvvm.read.ptx.sreg.{register}.{axis}"
            yield Builtin(
                intrinsic, None, NOWHERE, stand_in=partial(stand_ins.register, name, axis)
            )


_IN_C_LIBRARY = """acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2
expm1 hypot ldexp lgamma log log10 log1p log2 nextafter pow sin sinh tan tanh tgamma"""
_ATOMICS = "add sub xchg inc dec min max and or xor cmpxchg"
# --use-native-builtins takes every name that clspv takes. A row of the same name overrides these.
_ONLY_NAMED = """abs_diff acospi all any asinpi atan2pi atanpi bitselect cospi cross ctz degrees
fract frexp ilogb lgamma_r logb mad_hi modf nan pown radians rhadd rootn shuffle shuffle2 sincos
sinpi smoothstep tanpi upsample"""

_ROWS = (
    *_operations(),
    # Other names for those operations.
    Builtin("ceil", "rint", OPENCL | C, "rtp", llvm="llvm.ceil"),
    Builtin("floor", "rint", OPENCL | C, "rtn", llvm="llvm.floor"),
    Builtin("trunc", "rint", OPENCL | C, "rtz", llvm="llvm.trunc"),
    Builtin("round", "rint", OPENCL | C, "rna", llvm="llvm.round"),
    Builtin("roundeven", "rint", C, "rte", llvm="llvm.roundeven"),
    Builtin("nearbyint", "rint", C),
    *(Builtin(name, CAST, C, "rte") for name in ("lrint", "llrint")),
    *(Builtin(name, CAST, C, "rna") for name in ("lround", "llround")),
    *(Builtin(name, "fmin", VENDORS) for name in ("minnum", "minimumnum")),
    *(Builtin(name, "fmax", VENDORS) for name in ("maxnum", "maximumnum")),
    Builtin("fmin_common", "min"),  # as SPIRV-LLVM-Translator 15 spells these two
    Builtin("fmax_common", "max"),
    Builtin("divide", "div"),
    Builtin("drem", "remainder", C),
    Builtin("sw_fma", "fma", VENDORS),
    # A device may fuse fmuladd or not, so the rewriter's options choose one of the last two.
    Builtin(MULADD, MULADD, VENDORS, llvm="llvm.fmuladd"),
    Builtin("mad", MULADD),
    Builtin("fused", lambda do, x, y, z: do("fma", x, y, z), NOWHERE),
    Builtin("split", lambda do, x, y, z: do("add", do("mul", x, y), z), NOWHERE),
    # Signs and classes.
    Builtin("fabs", recipes.fabs, OPENCL | C, llvm="llvm.fabs"),
    Builtin("copysign", recipes.copysign, OPENCL | C, llvm="llvm.copysign"),
    Builtin("fneg", recipes.fneg, NOWHERE, llvm="fneg", spirv="FNegate"),
    Builtin("sign", recipes.sign),
    Builtin("signbit", recipes.signbit, spirv="SignBitSet"),
    Builtin("isnan", recipes.isnan, spirv="IsNan"),
    Builtin("isinf", recipes.isinf, spirv="IsInf"),
    Builtin("isfinite", recipes.isfinite, spirv="IsFinite"),
    Builtin("isnormal", recipes.isnormal, spirv="IsNormal"),
    Builtin("is.fpclass", recipes.is_in_class, VENDORS),
    # Comparisons.
    *_comparisons(),
    Builtin("isequal", PREDICATES["oeq"]),
    Builtin("isnotequal", PREDICATES["une"]),
    Builtin("isless", PREDICATES["olt"]),
    Builtin("islessequal", PREDICATES["ole"]),
    Builtin("isgreater", PREDICATES["ogt"]),
    Builtin("isgreaterequal", PREDICATES["oge"]),
    Builtin("islessgreater", PREDICATES["one"], spirv="LessOrGreater"),
    Builtin("isordered", PREDICATES["ord"], spirv="Ordered"),
    Builtin("isunordered", PREDICATES["uno"], spirv="Unordered"),
    Builtin("step", lambda do, edge, x: do.select(do("lt", x, edge), do.zero, do.one)),
    # The least and the greatest.
    Builtin("minimum", partial(recipes.propagating_nans, "fmin"), VENDORS),
    Builtin("maximum", partial(recipes.propagating_nans, "fmax"), VENDORS),
    Builtin("minmag", partial(recipes.by_magnitude, "fmin")),
    Builtin("maxmag", partial(recipes.by_magnitude, "fmax")),
    Builtin(
        "min",
        lambda do, x, y: do.select(do("lt", y, x), y, x),
        for_integers=lambda body, x, y: body.extreme("min", x, y),
    ),
    Builtin(
        "max",
        lambda do, x, y: do.select(do("lt", x, y), y, x),
        for_integers=lambda body, x, y: body.extreme("max", x, y),
    ),
    Builtin(
        "clamp",
        lambda do, x, low, high: do("fmin", do("fmax", x, low), high),
        spirv="ocl_fclamp",
        for_integers=stand_ins.clamp,
    ),
    # Other arithmetic.
    Builtin(
        "fdim", lambda do, x, y: do.select(do("le", x, y), do.zero, do("sub", x, y)), OPENCL | C
    ),
    Builtin("recip", lambda do, x: do("div", do.one, x)),
    Builtin("rcp", "recip", VENDORS),
    Builtin("canonicalize", lambda do, x: do("mul", x, do.one), VENDORS),
    # Arithmetic that the model does not define.
    *(Builtin(name, stand_in=partial(stand_ins.library, name)) for name in _IN_C_LIBRARY.split()),
    Builtin("powr", stand_in=partial(stand_ins.library, "pow")),
    Builtin("rsqrt", stand_in=stand_ins.rsqrt),
    Builtin("mix", stand_in=stand_ins.mix),
    Builtin("dot", stand_in=stand_ins.dot),
    *(
        Builtin(prefix + stand_in.__name__, stand_in=stand_in)
        for stand_in in (stand_ins.length, stand_ins.distance, stand_ins.normalize)
        for prefix in ("", "fast_")
    ),
    # Integers.
    Builtin("abs", for_integers=stand_ins.absolute),
    Builtin("mul24", for_integers=lambda b, x, y: b.binary("mul", x, y)),
    Builtin("mad24", for_integers=lambda b, x, y, z: b.binary("add", b.binary("mul", x, y), z)),
    Builtin(
        "mul_hi", for_integers=lambda b, x, y: b.shifted_down(b.widened("mul", x, y), x.type.bits)
    ),
    Builtin("hadd", for_integers=lambda b, x, y: b.shifted_down(b.widened("add", x, y), 1)),
    Builtin("clz", for_integers=lambda b, x: b.leading_zeros(x)),
    Builtin("popcount", for_integers=lambda b, x: b.intrinsic("llvm.ctpop", x)),
    Builtin("rotate", for_integers=lambda b, x, places: b.intrinsic("llvm.fshl", x, x, places)),
    # Memory. The names of the first two end in a number of lanes.
    Builtin("vload", stand_in=stand_ins.vload),
    Builtin("vstore", stand_in=stand_ins.vstore),
    Builtin("select", stand_in=stand_ins.select),
    *(
        Builtin(f"{prefix}_{name}", stand_in=partial(stand_ins.atomic, name))
        for name in _ATOMICS.split()
        for prefix in ("atomic", "atom")
    ),
    *(
        Builtin(f"{prefix}mem_fence", stand_in=lambda b, _: b.emit(VOID, "fence seq_cst"))
        for prefix in ("", "read_", "write_")
    ),
    # Work-items.
    *_work_items(),
    Builtin("get_enqueued_local_size", stand_in=partial(stand_ins.query, "local_size")),
    Builtin(
        "get_global_offset",
        spirv="BuiltInGlobalOffset",
        stand_in=lambda b, _: constant(b.result, 0),
    ),
    Builtin("get_work_dim", spirv="BuiltInWorkDim", stand_in=lambda b: b.load(INT, DIMENSIONS)),
    Builtin("barrier", spirv="ControlBarrier", stand_in=stand_ins.barrier),
    Builtin("work_group_barrier", stand_in=stand_ins.barrier),
)
assert len({row.name for row in _ROWS}) == len(_ROWS), "two rows have one name"
BUILTINS = {row.name: row for row in (*map(Builtin, _ONLY_NAMED.split()), *_ROWS)}
