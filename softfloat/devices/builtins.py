"""OpenCL's work-item functions and simple builtins, in IR, for the targets that have no library."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import NamedTuple

QUERIES = ("global_id", "local_id", "group_id", "global_size", "local_size", "num_groups")
_SPIRV_NAMES = {
    "__spirv_BuiltInGlobalInvocationId": "get_global_id",
    "__spirv_BuiltInLocalInvocationId": "get_local_id",
    "__spirv_BuiltInWorkgroupId": "get_group_id",
    "__spirv_BuiltInGlobalSize": "get_global_size",
    "__spirv_BuiltInWorkgroupSize": "get_local_size",
    "__spirv_BuiltInNumWorkgroups": "get_num_groups",
    "__spirv_BuiltInGlobalOffset": "get_global_offset",
    "__spirv_BuiltInWorkDim": "get_work_dim",
    "__spirv_ControlBarrier": "barrier",
    "work_group_barrier": "barrier",
    "get_enqueued_local_size": "get_local_size",
}
NVVM_REGISTERS = {
    "local_id": "tid",
    "group_id": "ctaid",
    "local_size": "ntid",
    "num_groups": "nctaid",
}
_FLOAT_SUFFIXES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
_INFINITY = "0x7FF0000000000000"
ROUNDERS = {"rte": "roundeven", "rtp": "ceil", "rtn": "floor", "rtz": "trunc", "rna": "round"}
_FROM_LIBRARY = (
    "a?(?:sin|cos|tan)h?|atan2|cbrt|erfc?|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|hypot|[lt]gamma"
    "|fmod|remainder|fdim|nextafter|ldexp"
)


class Target(NamedTuple):
    query: Callable[[str, str], str]  # IR that makes the i32 %x, %y or %z of one of QUERIES
    library: str  # what the names of C's mathematical functions start with
    barrier: str | None = None


class Value(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def lanes(self) -> int:
        return int(self.type[1:].split()[0]) if self.type[0] == "<" else 1

    @property
    def lane_type(self) -> str:
        return self.type.rstrip(">").split()[-1]


def builtin_name(symbol: str) -> tuple[str, str]:
    """OpenCL's name for a mangled symbol, and the codes of its parameters."""
    if not (length := re.match(r"_Z(\d{1,3})", symbol)):
        return symbol if symbol.startswith("llvm.") else "", ""
    end = length.end() + int(length[1])
    name = symbol[length.end() : end]
    return _SPIRV_NAMES.get(name, name.removeprefix("__spirv_ocl_")), symbol[end:]


class Body:
    """The instructions of one builtin. Its methods add some, and give their result."""

    def __init__(self, target: Target, result: str, codes: str) -> None:
        self.target, self.result = target, result
        self.sign = "u" if re.match(r"(P|U3AS\d|V|K|Dv\d+_)*[hjmt]", codes) else "s"
        self.lines: list[str] = []
        self.declarations: set[str] = set()

    def emit(self, kind: str, instruction: str) -> Value:
        value = Value(kind, f"%v{len(self.lines)}")
        self.lines.append(instruction if kind == "void" else f"{value.name} = {instruction}")
        return value

    def op(self, opcode: str, x: Value, y: Value | float) -> Value:
        kind = _vector("i1", x.lanes) if "cmp" in opcode else x.type
        return self.emit(kind, f"{opcode} {x}, {self.like(x, y).name}")

    def intrinsic(self, name: str, x: Value, *others: Value | float) -> Value:
        operands = ", ".join(str(self.like(x, y)) for y in (x, *others))
        return self.emit(
            x.type, f"call {x.type} @llvm.{name}.{intrinsic_suffix(x.type)}({operands})"
        )

    def like(self, model: Value, x: Value | float) -> Value:
        """With as many lanes as `model`, since some builtins mix scalars with vectors."""
        if not isinstance(x, Value):
            x = Value(model.lane_type, str(x))
        return x if x.lanes >= model.lanes else self.joined([x] * model.lanes)

    def split(self, x: Value) -> list[Value]:
        if x.lanes == 1:
            return [x]
        return [self.emit(x.lane_type, f"extractelement {x}, i32 {i}") for i in range(x.lanes)]

    def joined(self, lanes: Sequence[Value]) -> Value:
        if len(lanes) == 1:
            return lanes[0]
        whole = Value(_vector(lanes[0].type, len(lanes)), "poison")
        for i, lane in enumerate(lanes):
            whole = self.emit(whole.type, f"insertelement {whole}, {lane}, i32 {i}")
        return whole

    def cast(self, opcode: str, x: Value, to: str) -> Value:
        return x if x.type == to else self.emit(to, f"{opcode} {x} to {to}")

    def resized(self, x: Value, to: str, sign: str) -> Value:
        grow, shrink = ("fpext", "fptrunc") if _is_float(to) else (f"{sign}ext", "trunc")
        opcode = grow.replace("uext", "zext") if _bits(to) > _bits(x.type) else shrink
        return self.cast(opcode, x, to)

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.emit(x.type, f"select {condition}, {x}, {y}")

    def truth(self, condition: Value) -> Value:
        """1 for a scalar, and -1 in a vector's lanes."""
        return self.resized(condition, self.result, "s" if condition.lanes > 1 else "u")

    def extreme(self, which: str, x: Value, y: Value | float) -> Value:
        return self.intrinsic(f"{which}num" if _is_float(x.type) else self.sign + which, x, y)

    def dot(self, x: Value, y: Value) -> Value:
        return reduce(lambda a, b: self.op("fadd", a, b), self.split(self.op("fmul", x, y)))

    def length(self, x: Value) -> Value:
        return self.intrinsic("sqrt", self.dot(x, x))

    def element(self, pointer: Value, kind: str, offset: Value, lanes: int) -> Value:
        index = self.op("mul", offset, lanes)
        return self.emit(pointer.type, f"getelementptr {kind}, {pointer}, {index}")

    def query(self, name: str, dimension: Value) -> Value:
        answer = Value("i32", "0" if name.endswith("_id") else "1")
        for number, axis in enumerate("xyz"):
            self.lines.append(self.target.query(name, axis))
            answer = self.select(
                self.op("icmp eq", dimension, number), Value("i32", f"%{axis}"), answer
            )
        return self.resized(answer, self.result, "u")

    def library(self, name: str, x: Value, *others: Value) -> Value:
        kind, suffix = ("double", "") if x.lane_type == "double" else ("float", "f")
        callee, results = f"{kind} @{self.target.library}{name}{suffix}", []
        for lane in zip(*(self.split(self.like(x, y)) for y in (x, *others)), strict=True):
            wide = [self.resized(y, kind, "s") if _is_float(y.type) else y for y in lane]
            self.declarations.add(f"declare {callee}({', '.join(y.type for y in wide)})")
            result = self.emit(kind, f"call {callee}({', '.join(map(str, wide))})")
            results.append(self.resized(result, x.lane_type, "s"))
        return self.joined(results)

    def convert(self, x: Value, unsigned: str, saturates: str, rounding: str) -> Value | None:
        to, sign = self.result, unsigned or "s"
        if _is_float(to):
            if rounding not in ("", "rte"):
                return None
            if _is_float(x.type):
                return self.resized(x, to, sign)
            return self.cast(f"{self.sign}itofp", x, to)
        if _is_float(x.type):
            whole = self.intrinsic(ROUNDERS[rounding or "rtz"], x)
            name = f"llvm.fpto{sign}i.sat.{intrinsic_suffix(to)}.{intrinsic_suffix(x.type)}"
            return self.emit(to, f"call {to} @{name}({whole})")
        if saturates:
            (least, most), (low, high) = _bounds(to, sign), _bounds(x.type, self.sign)
            x = self.extreme("min", self.extreme("max", x, max(least, low)), min(most, high))
        return self.resized(x, to, self.sign)

    def widened(self, opcode: str, x: Value, y: Value) -> Value:
        wide = _vector(f"i{2 * _bits(x.type)}", x.lanes)
        return self.op(opcode, self.resized(x, wide, self.sign), self.resized(y, wide, self.sign))

    def high_half(self, x: Value) -> Value:
        return self.cast("trunc", self.op("lshr", x, _bits(self.result)), self.result)

    def mad_sat(self, x: Value, y: Value, z: Value) -> Value | None:
        product = self.widened("mul", x, y)
        total = self.op("add", product, self.resized(z, product.type, self.sign))
        return self.convert(total, self.sign, "_sat", "")

    def atomic(self, name: str, pointer: Value, *operands: Value) -> Value:
        if name == "cmpxchg":
            kind = f"{{{self.result}, i1}}"
            both = self.emit(
                kind, f"cmpxchg {pointer}, {operands[0]}, {operands[1]} monotonic monotonic"
            )
            return self.emit(self.result, f"extractvalue {both}, 0")
        name = {"inc": "add", "dec": "sub"}.get(name, name)
        if name in ("min", "max") and self.sign == "u":
            name = f"u{name}"
        operand = operands[0] if operands else Value(self.result, "1")
        return self.emit(self.result, f"atomicrmw {name} {pointer}, {operand} monotonic")


def _register(query: str, body: Body, axis: str) -> Value:
    return body.query(query, Value("i32", str("xyz".index(axis))))


_Rule = Callable[..., Value | None]
# Each rule takes the body, then the pattern's groups, then the builtin's arguments.
_RULES: dict[str, _Rule] = {
    f"get_({'|'.join(QUERIES)})": Body.query,
    **{
        rf"llvm\.nvvm\.read\.ptx\.sreg\.{register}\.([xyz])": partial(_register, query)
        for query, register in NVVM_REGISTERS.items()
    },
    "get_global_offset": lambda b, _: Value(b.result, "0"),
    "get_work_dim": lambda b: b.emit("i32", "load i32, ptr addrspace(1) @softfloat_dimensions"),
    "barrier": lambda b, *_: b.target.barrier and b.emit("void", b.target.barrier),
    "(?:read_|write_)?mem_fence": lambda b, _: b.emit("void", "fence seq_cst"),
    "(fabs|sqrt|floor|ceil|trunc|round|copysign|fma)": Body.intrinsic,
    "rint": lambda b, x: b.intrinsic("roundeven", x),
    "mad": lambda b, *x: b.intrinsic("fmuladd", *x),
    "f?(min|max)": Body.extreme,
    "clamp": lambda b, x, low, high: b.extreme("min", b.extreme("max", x, low), high),
    "divide": lambda b, x, y: b.op("fdiv", x, y),
    "recip": lambda b, x: b.op("fdiv", b.like(x, 1.0), x),
    "rsqrt": lambda b, x: b.op("fdiv", b.like(x, 1.0), b.intrinsic("sqrt", x)),
    "mix": lambda b, x, y, part: b.op("fadd", x, b.op("fmul", b.op("fsub", y, x), part)),
    "dot": Body.dot,
    "length": Body.length,
    "distance": lambda b, x, y: b.length(b.op("fsub", x, y)),
    "normalize": lambda b, x: b.op("fdiv", x, b.length(x)),
    "step": lambda b, edge, x: b.cast("uitofp", b.op("fcmp uge", x, edge), x.type),
    "isinf": lambda b, x: b.truth(b.op("fcmp oeq", b.intrinsic("fabs", x), _INFINITY)),
    "isfinite": lambda b, x: b.truth(b.op("fcmp one", b.intrinsic("fabs", x), _INFINITY)),
    "isnan": lambda b, x: b.truth(b.op("fcmp uno", x, x)),
    "select": lambda b, x, y, c: b.select(
        b.op("icmp slt" if c.lanes > 1 else "icmp ne", c, 0), y, x
    ),
    "abs": lambda b, x: x if b.sign == "u" else b.extreme("max", x, b.op("sub", b.like(x, 0), x)),
    "(add|sub)_sat": lambda b, name, x, y: b.intrinsic(f"{b.sign}{name}.sat", x, y),
    "mad_sat": Body.mad_sat,
    "mul_hi": lambda b, x, y: b.high_half(b.widened("mul", x, y)),
    "hadd": lambda b, x, y: b.cast("trunc", b.op("lshr", b.widened("add", x, y), 1), b.result),
    "clz": lambda b, x: b.emit(
        x.type, f"call {x.type} @llvm.ctlz.{intrinsic_suffix(x.type)}({x}, i1 0)"
    ),
    "mul24": lambda b, x, y: b.op("mul", x, y),
    "mad24": lambda b, x, y, z: b.op("add", b.op("mul", x, y), z),
    "popcount": lambda b, x: b.intrinsic("ctpop", x),
    "rotate": lambda b, x, by: b.intrinsic("fshl", x, x, by),
    r"convert_(u?)[a-z]+\d*(_sat|)(?:_(rt.))?": lambda b, *x: b.convert(x[3], *x[:3]),
    r"vload(\d+)": lambda b, n, offset, p: b.emit(
        b.result,
        f"load {b.result}, {b.element(p, Value(b.result, '').lane_type, offset, n)}, "
        f"align {_bits(b.result) // 8}",
    ),
    r"vstore(\d+)": lambda b, n, x, offset, p: b.emit(
        "void", f"store {x}, {b.element(p, x.lane_type, offset, n)}, align {_bits(x.type) // 8}"
    ),
    "atom(?:ic)?_(add|sub|xchg|inc|dec|min|max|and|or|xor|cmpxchg)": Body.atomic,
    f"({_FROM_LIBRARY})": Body.library,
    "powr": lambda b, x, y: b.library("pow", x, y),
}


def definition(
    symbol: str, new_name: str, result: str, types: Sequence[str], target: Target
) -> tuple[str, set[str]] | None:
    """A builtin's IR and the declarations that it needs, unless it is not a simple one."""
    name, codes = builtin_name(symbol)
    name = re.sub("^(native|half|fast)_", "", name)
    body = Body(target, result, codes)
    arguments = [Value(kind, f"%a{i}") for i, kind in enumerate(types)]
    value = None
    for pattern, rule in _RULES.items():
        if match := re.fullmatch(pattern, name):
            with suppress(TypeError, ValueError):  # a function of the user's, with other parameters
                value = rule(body, *match.groups(""), *arguments)
    if value is None or value.type != result:
        return None
    lines = [
        f"define internal {result} @{new_name}({', '.join(map(str, arguments))}) alwaysinline {{",
        *body.lines,
        f"ret {'void' if result == 'void' else value}\n}}\n",
    ]
    return "\n".join(lines), body.declarations


def _vector(lane: str, lanes: int) -> str:
    return f"<{lanes} x {lane}>" if lanes > 1 else lane


def _is_float(kind: str) -> bool:
    return Value(kind, "").lane_type in _FLOAT_SUFFIXES


def _bits(kind: str) -> int:
    return int(intrinsic_suffix(Value(kind, "").lane_type).lstrip("bfi"))


def _bounds(kind: str, sign: str) -> tuple[int, int]:
    least = -(1 << _bits(kind) - 1) if sign == "s" else 0
    return least, least + (1 << _bits(kind)) - 1


def intrinsic_suffix(kind: str) -> str:
    """As an intrinsic's name spells the type."""
    value = Value(kind, "")
    lane = _FLOAT_SUFFIXES.get(value.lane_type, value.lane_type)
    return f"v{value.lanes}{lane}" if value.lanes > 1 else lane
