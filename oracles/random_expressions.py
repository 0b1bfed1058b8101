"""Writes random expressions of floats, shallow enough that one wrong operation shows."""

import numpy as np

from softfloat.codegen.ir import mangling
from softfloat.codegen.ir.builder import Builder, constant, declared
from softfloat.codegen.ir.types import INT, LONG, Type
from softfloat.spec.formats import F16, F64

# fmt: off
_PREDICATES = (
    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno",
    "olt", "ogt", "true", "false",
)
# fmt: on
_FLAGS = ("fast", "contract", "nsz", "nnan ninf", "arcp", "reassoc nnan ninf nsz arcp afn")
_INTRINSICS = {"mad": "fmuladd", "fmin": "minnum", "fmax": "maxnum", "rsqrt": None}


def literal(kind, pattern):
    """Returns a constant with those bits in every lane. LLVM spells a float as a double."""
    fmt = kind.format(signed=True)
    if fmt is F16:
        return constant(kind, f"0xH{pattern:04X}")
    if fmt.magnitude(pattern) > fmt.infinity:  # a cast would make a signalling NaN quiet
        payload = (pattern % fmt.min_normal) << (F64.precision - fmt.precision)
        wide = (F64.sign_bit if pattern & fmt.sign_bit else 0) | F64.infinity | payload
    else:
        wide = int(np.array(pattern, fmt.bits_dtype).view(fmt.storage).astype("f8").view("u8"))
    return constant(kind, f"0x{wide:016X}")


class Expressions:
    """Writes expressions in one function. `leaf` returns an input or a variable of a type."""

    def __init__(self, random, builder, kinds, leaf, is_relaxed):
        self.random, self.builder, self.kinds = random, builder, kinds
        self.leaf, self.is_relaxed = leaf, is_relaxed

    def value(self, kind, depth):
        """Returns a value that is at most `depth` operations away from the leaves."""
        if depth <= 0:
            return self.literal(kind) if self.random.random() < 0.12 else self.leaf(kind)
        weights = {
            self._arithmetic: 40,
            self._multiply_add: 18,
            self._rounding_or_root: 7,
            self._sign: 7,
            self._extreme: 4,
            self._choice: 8,
            self._conversion: 7,
            self._through_bits: 2,
            self._shuffle: 4 if kind.lanes else 0,
            self._helper: 3,
            self._library: 0.7,
        }
        (write,) = self.random.choices(list(weights), list(weights.values()))
        return write(kind, depth)

    def operands(self, kind, depth, count):
        """Returns an operation's operands, of which most are leaves, and at times two the same."""
        values = [self.value(kind, self.random.choice([0, depth - 1])) for _ in range(count)]
        return [values[0], *values[:-1]] if self.random.random() < 0.08 else values

    def literal(self, kind):
        fmt, random = kind.format(signed=True), self.random
        tiny = fmt.power_of_two(random.randint(1 - fmt.bias, -fmt.bias // 4)) + random.randint(0, 1)
        moderate = random.randint(fmt.power_of_two(-4), fmt.power_of_two(4))
        usual = [0, 0, fmt.one, fmt.one, fmt.power_of_two(-1), fmt.power_of_two(1), moderate]
        ends = [tiny, tiny, 1, fmt.min_normal, fmt.power_of_two(fmt.bias - 1), fmt.max_finite]
        specials = [fmt.infinity, fmt.quiet_nan | 5, fmt.infinity | 9]
        magnitude = random.choice(usual * 3 + ends + specials)
        return literal(kind, magnitude | random.choice([0, fmt.sign_bit]))

    def condition(self, kind, depth=1):
        x, y = self.operands(kind, depth, 2)
        y = literal(kind, 0) if self.random.random() < 0.25 else y
        return self.builder.binary(f"fcmp{self._flags()} {self.random.choice(_PREDICATES)}", x, y)

    def integer(self, kind, depth=1):
        """Returns a 32-bit integer in each lane, which comes from floats of that type."""
        builder, to = self.builder, kind.of_integers(32)
        way = self.random.choice(["fptosi", "fptosi", "fptoui", "comparison", "bits"])
        if way == "comparison":
            return builder.cast("zext", self.condition(kind, depth), to)
        (x,) = self.operands(kind, depth, 1)
        if way == "bits":
            return builder.resized(builder.cast("bitcast", x, kind.of_integers(kind.bits)), to)
        return builder.cast(way, x, to)

    def builtin(self, name, *operands):
        """Calls one of OpenCL's builtins, by that name or as LLVM's intrinsic."""
        kind, intrinsic = operands[0].type, _INTRINSICS.get(name, name)
        types = [kind] * len(operands)
        if intrinsic and self.random.random() < 0.6:
            callee = declared(f"llvm.{intrinsic}.{kind.suffix}", kind, types)
        else:
            symbol = mangling.mangle(name, kind.format(signed=True), kind.lanes or 1, len(types))
            callee = declared(symbol, kind, types, "spir_func", "nounwind readnone")
        words = f"{self._flags()} {callee.convention}".strip()  # the flags precede the convention
        return self.builder.call(callee._replace(convention=words), operands)

    def _flags(self):
        return f" {self.random.choice(_FLAGS)}" if self.is_relaxed else ""

    def _arithmetic(self, kind, depth):
        opcode = self.random.choice(["fadd", "fadd", "fsub", "fsub", *["fmul"] * 3, "fdiv"])
        return self.builder.binary(opcode + self._flags(), *self.operands(kind, depth, 2))

    def _multiply_add(self, kind, depth):
        return self.builtin(self.random.choice(["mad", "fma"]), *self.operands(kind, depth, 3))

    def _rounding_or_root(self, kind, depth):
        name = self.random.choice([*["sqrt"] * 4, "floor", "rint", "ceil", "trunc"])
        return self.builtin(name, *self.operands(kind, depth, 1))

    def _sign(self, kind, depth):
        name = self.random.choice(["fneg", "fabs", "copysign"])
        operands = self.operands(kind, max(2, depth), 2 if name == "copysign" else 1)
        if name == "fneg":
            return self.builder.emit(kind, f"fneg{self._flags()} {operands[0]}")
        return self.builtin(name, *operands)

    def _extreme(self, kind, depth):
        return self.builtin(self.random.choice(["fmin", "fmax"]), *self.operands(kind, depth, 2))

    def _library(self, kind, depth):
        name = self.random.choice(["exp", "log", "rsqrt"])
        return self.builtin(name, *self.operands(kind, depth, 1))

    def _choice(self, kind, depth):
        """Merges a computed value with one that is only moved, whose NaN keeps its payload."""
        sides = self.random.sample([self.value(kind, 0), self.value(kind, max(1, depth - 1))], 2)
        return self.builder.select(self.condition(kind), *sides)

    def _conversion(self, kind, depth):
        builder, other = self.builder, self.random.choice(self.kinds)
        if other == kind:
            integer = self.integer(kind, depth)
            if self.random.random() < 0.2:
                wide = builder.resized(integer, Type(LONG.element, kind.lanes), signed=True)
                integer = builder.binary("mul", wide, 0x1000001)
            return builder.cast(self.random.choice(["sitofp", "uitofp"]), integer, kind)
        x = self.value(other, depth - 1)
        if other.lanes != kind.lanes:
            lanes = builder.lanes(x)
            x = builder.gathered(self.random.choices(lanes, k=kind.lanes or 1), kind.lanes)
        return builder.resized(x, kind)

    def _through_bits(self, kind, depth):
        builder, fmt = self.builder, kind.format(signed=True)
        bits = builder.cast("bitcast", self.value(kind, depth - 1), kind.of_integers(kind.bits))
        changes = ("xor", -fmt.sign_bit), ("and", fmt.sign_bit - 1), ("add", 1), ("lshr", 1)
        opcode, number = self.random.choice(changes)
        return builder.cast("bitcast", builder.binary(opcode, bits, number), kind)

    def _shuffle(self, kind, depth):
        x, y = self.value(kind, 0), self.value(kind, depth - 1)
        order = [constant(INT, self.random.randrange(2 * kind.lanes)) for _ in range(kind.lanes)]
        mask = f"{kind.of_integers(32)} <{', '.join(map(str, order))}>"
        return self.builder.emit(kind, f"shufflevector {x}, {y}, {mask}")

    def _helper(self, kind, depth):
        """Calls a new function, which LLVM may be forbidden to inline."""
        random, builder = self.random, Builder()
        parameters = [builder.parameter(kind) for _ in range(3)]
        inner = Expressions(
            random, builder, [kind], lambda _: random.choice(parameters), self.is_relaxed
        )
        helper = builder.define(
            f"helper{random.getrandbits(32)}",
            inner.value(kind, random.randint(1, 2)),
            "spir_func",
            random.choice(["", "internal"]),
            random.choice(["", "noinline"]),
        )
        return self.builder.call(helper, self.operands(kind, depth, 3))
