"""The table of builtins: each one's spellings, its meaning in the model, and its native form.

To add a builtin, add a row. The rewriter, `compare`, `host` and `cuda` all read it from here.

Give a recipe if the model's operations can express the builtin, and otherwise only a `stand_in`, or
`for_integers` for its integer overloads. A recipe that takes whole vectors sets `takes_vectors`.
One that rounds more than once needs its real value in `tolerance/composites.py`.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Flag, auto
from functools import partial
from typing import NamedTuple

from softfloat.codegen.builtins import composites, formulas, recipes, stand_ins
from softfloat.codegen.builtins.recipes import PREDICATES, Recipe
from softfloat.codegen.builtins.stand_ins import DIMENSIONS, StandIn
from softfloat.codegen.builtins.terms import by_lane
from softfloat.codegen.ir.builder import constant
from softfloat.codegen.ir.types import INT, NOTHING, VOID
from softfloat.model.functions import FUNCTIONS

CAST, SATURATING_CAST, MULADD, NAN = "convert", "convert_sat", "fmuladd", "nan"
# What the rewriter replaces without --all-ops: libclc has it in software, and Vulkan may be loose.
BY_DEFAULT = frozenset(
    {"fma", "fmod", "spirv_fmod", "remainder", "remquo"}
    | {"add_sat", "sub_sat", "mad_sat", SATURATING_CAST}
)
# The builtins at which a work-item waits for the rest of its workgroup.
BARRIERS = (
    "barrier",
    "work_group_barrier",
    "wait_group_events",
    "llvm.nvvm.barrier.cta.sync.aligned.all",
)
# NVIDIA's special register for each of the work-item functions that has one.
NVVM_REGISTERS = {
    "local_id": "tid",
    "group_id": "ctaid",
    "local_size": "ntid",
    "num_groups": "nctaid",
}


class Known(Flag):
    """The languages and libraries that call a builtin by its row's name."""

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
    takes_vectors: bool = False  # whether its recipe takes whole vectors, and not a lane of each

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
    "global_offset": "GlobalOffset",
}
QUERIES = tuple(_SPIRV_QUERIES)
_IN_C = """acos acosh asin asinh atan atan2 atanh cos cosh erf erfc exp exp10 exp2 expm1 fmod ldexp
lgamma log log10 log1p log2 logb remainder sin sinh tan tanh tgamma"""
_BY_A_FORMULA = "fdim fract frexp ilogb lgamma_r modf powr rsqrt sincos"
_ANGLES = ("acos", "asin", "atan", "atan2")
_RINTS = {"ceil": "rtp", "floor": "rtn", "trunc": "rtz", "round": "rna"}


def _native_forms() -> dict[str, StandIn]:
    """Returns the stand-in of each operation that no instruction of LLVM's does well enough."""
    # LLVM has no remainder or mad_sat, and its frem is not exact on NVIDIA's GPUs.
    forms = {name: by_lane(partial(formulas.from_library, name)) for name in _IN_C.split()}
    forms |= {name: by_lane(getattr(formulas, name)) for name in _BY_A_FORMULA.split()}
    forms |= {name: by_lane(partial(formulas.with_quiet_nans, name)) for name in ("hypot", "pow")}
    # In their operands' own type, these would miss OpenCL's allowances. glibc's cbrt does so.
    wider = {name: getattr(formulas, name) for name in ("cospi", "sinpi", "tanpi", "pown", "rootn")}
    wider |= {f"{name}pi": partial(formulas.in_half_turns, name) for name in _ANGLES}
    wider["cbrt"] = partial(formulas.from_library, "cbrt")
    forms |= {name: by_lane(formula, is_wider=True) for name, formula in wider.items()}
    # llvm.minnum may give either of two zeros. These order them as the model does.
    forms["fmin"] = lambda body, x, y: body.intrinsic("llvm.minimumnum", x, y)
    forms["fmax"] = lambda body, x, y: body.intrinsic("llvm.maximumnum", x, y)
    return forms | {"mad_sat": stand_ins.mad_sat, "nextafter": stand_ins.nextafter}


def _operations() -> Iterator[Builtin]:
    """Yields the model's own operations, whose other names are in the table of functions."""
    forms = _native_forms()
    for name, function in FUNCTIONS.items():
        names = function.names
        known = Known.GPUS | (OPENCL if names.opencl == name else NOWHERE)
        known |= C if names.c else NOWHERE
        spirv = _SPIRV_OPERATIONS.get(name)
        row = Builtin(name, name, known, llvm=names.llvm, spirv=spirv, stand_in=forms.get(name))
        # These are sites of rint, so that a list of native builtins needs only that one name.
        yield row._replace(meaning="rint", rounding=_RINTS[name]) if name in _RINTS else row


def _comparisons() -> Iterator[Builtin]:
    """Yields a row for each predicate of LLVM's fcmp."""
    for predicate, recipe in PREDICATES.items():
        name, relation = f"fcmp {predicate}", _SPIRV_RELATIONS.get(predicate[1:])
        spirv = relation and f"{'FOrd' if predicate[0] == 'o' else 'FUnord'}{relation}"
        yield Builtin(name, recipe, NOWHERE, llvm=name, spirv=spirv)


def _work_items() -> Iterator[Builtin]:
    """Yields the work-item functions that take a dimension, and NVIDIA's registers for them."""
    for name, variable in _SPIRV_QUERIES.items():
        stand_in = partial(stand_ins.query, name)
        yield Builtin(f"get_{name}", spirv=f"BuiltIn{variable}", stand_in=stand_in)
    for name, register in NVVM_REGISTERS.items():
        for axis in "xyz":
            intrinsic = f"llvm.nvvm.read.ptx.sreg.{register}.{axis}"
            yield Builtin(
                intrinsic, None, NOWHERE, stand_in=partial(stand_ins.register, name, axis)
            )


_ATOMICS = "add sub xchg inc dec min max and or xor cmpxchg"

_COMPOSITES = (
    *(Builtin(x, getattr(composites, x)) for x in ("degrees", "radians", "mix", "smoothstep")),
    Builtin("dot", composites.dot, spirv="Dot", takes_vectors=True),
    Builtin("cross", composites.cross, takes_vectors=True),
    *(
        Builtin(prefix + name, getattr(composites, name), takes_vectors=True)
        for name in ("length", "distance", "normalize")
        for prefix in ("", "fast_")
    ),
)
# A device may compute these by other steps than their recipes take, however right its steps are.
IN_SEVERAL_STEPS = frozenset({"fused", "split", *(row.name for row in _COMPOSITES)})
_ROWS = (
    *_operations(),
    # Other names for those operations.
    Builtin("roundeven", "rint", C, "rte", llvm="llvm.roundeven"),
    Builtin("nearbyint", "rint", C),
    *(Builtin(name, CAST, C, "rte") for name in ("lrint", "llrint")),
    *(Builtin(name, CAST, C, "rna") for name in ("lround", "llround")),
    *(Builtin(name, "fmin", VENDORS) for name in ("minnum", "minimumnum")),
    *(Builtin(name, "fmax", VENDORS) for name in ("maxnum", "maximumnum")),
    Builtin("fmin_common", "min"),  # as SPIRV-LLVM-Translator 15 spells these two
    Builtin("fmax_common", "max"),
    Builtin("divide", "div"),
    Builtin("scalbn", "ldexp", C),
    Builtin("powi", "pown", VENDORS),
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
    Builtin("recip", lambda do, x: do("div", do.one, x)),
    Builtin("rcp", "recip", VENDORS),
    Builtin("canonicalize", lambda do, x: do("mul", x, do.one), VENDORS),
    Builtin(NAN, recipes.nan),
    *_COMPOSITES,
    # Integers.
    Builtin("abs", for_integers=stand_ins.absolute),
    Builtin("mul24", for_integers=lambda b, x, y: b.binary("mul", x, y)),
    Builtin("mad24", for_integers=lambda b, x, y, z: b.binary("add", b.binary("mul", x, y), z)),
    Builtin("abs_diff", for_integers=stand_ins.abs_diff),
    Builtin("mul_hi", for_integers=stand_ins.mul_hi),
    Builtin(
        "mad_hi", for_integers=lambda b, x, y, z: b.binary("add", stand_ins.mul_hi(b, x, y), z)
    ),
    Builtin("rhadd", for_integers=stand_ins.rhadd),
    Builtin("hadd", for_integers=lambda b, x, y: b.shifted_down(b.widened("add", x, y), 1)),
    Builtin("clz", for_integers=lambda b, x: b.leading_zeros(x)),
    Builtin("ctz", for_integers=stand_ins.ctz),
    Builtin("upsample", for_integers=stand_ins.upsample),
    Builtin("popcount", for_integers=lambda b, x: b.intrinsic("llvm.ctpop", x)),
    Builtin("rotate", for_integers=lambda b, x, places: b.intrinsic("llvm.fshl", x, x, places)),
    # Choices of lanes and of bits.
    Builtin("select", stand_in=stand_ins.select),
    Builtin("bitselect", stand_in=stand_ins.bitselect),
    Builtin("any", for_integers=partial(stand_ins.top_bits, "or")),
    Builtin("all", for_integers=partial(stand_ins.top_bits, "and")),
    *(Builtin(name, stand_in=stand_ins.shuffle) for name in ("shuffle", "shuffle2")),
    # Memory. The names of the first two end in a number of lanes.
    Builtin("vload", stand_in=stand_ins.vload),
    Builtin("vstore", stand_in=stand_ins.vstore),
    Builtin("async_work_group_copy", stand_in=stand_ins.async_copy),
    Builtin("async_work_group_strided_copy", stand_in=stand_ins.async_copy),
    Builtin("prefetch", stand_in=lambda *_: NOTHING),
    Builtin("printf", None, OPENCL | C, stand_in=lambda *_: constant(INT, 0)),  # it prints nothing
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
    Builtin("get_work_dim", spirv="BuiltInWorkDim", stand_in=lambda b: b.load(INT, DIMENSIONS)),
    *(
        Builtin(f"get_{scope}_linear_id", spirv=spirv, stand_in=partial(stand_ins.linear_id, scope))
        for scope, spirv in (
            ("global", "BuiltInGlobalLinearId"),
            ("local", "BuiltInLocalInvocationIndex"),
        )
    ),
    Builtin("barrier", spirv="ControlBarrier", stand_in=stand_ins.barrier),
    *(Builtin(name, stand_in=stand_ins.barrier) for name in BARRIERS if name != "barrier"),
)
assert len({row.name for row in _ROWS}) == len(_ROWS), "two rows have one name"
BUILTINS = {row.name: row for row in _ROWS}
