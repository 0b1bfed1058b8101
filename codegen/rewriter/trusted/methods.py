"""Chooses how a trusted device computes each basic operation, and says when that is right."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.recipes import Arithmetic, isfinite
from softfloat.codegen.builtins.spellings import Meaning
from softfloat.codegen.ir.builder import Builder
from softfloat.codegen.ir.types import TRUTH, Type, Value
from softfloat.codegen.rewriter.options import Options
from softfloat.codegen.rewriter.trusted.corrections import Corrector, built_fma, sum_to_odd
from softfloat.spec.formats import F16, F32, F64, I32, I64, Float, Format
from softfloat.spec.trust import Level, Trust

_WIDER = {F16: F32, F32: F64}
_ROUNDINGS_TO_INTEGERS = {
    None: "rint",
    "rte": "rint",
    "rtn": "floor",
    "rtp": "ceil",
    "rtz": "trunc",
}
COMPARISONS = ("eq", "lt", "le")
Writer = Callable[..., Value]  # takes a Builder and some values, and returns the result


class Rule(Enum):
    """A rule says what is known of the low bits of a result. `quanta` applies it."""

    UNKNOWN = auto()
    WHOLE = auto()  # it is an integer
    MOVED = auto()  # it has the magnitude of its operand
    SUM = auto()
    PRODUCT = auto()
    FUSED = auto()  # a multiply-add in one instruction
    BUILT = auto()  # a multiply-add whose product is computed first


class Method(NamedTuple):
    """A method is right if it has no doubt, and if its rule and its floors are met."""

    compute: Writer  # of the operands
    # For each operand, the n for which it must be a multiple of 2**n, or None if any will do.
    floors: tuple[int | None, ...] = ()
    rule: Rule = Rule.UNKNOWN
    doubt: Writer | None = None  # of the result and the operands; it gives a truth for each lane

    @property
    def is_sure(self) -> bool:
        """Tells whether it is right for all operands."""
        return not (self.floors or self.doubt)


def least_exponent(fmt: Float) -> int:
    return 1 - fmt.bias


def pattern_above(fmt: Float, quantum: int) -> int:
    """Returns the least magnitude from which every float is a multiple of 2**quantum."""
    return fmt.power_of_two(quantum + fmt.fraction_bits)


def own_arithmetic(builder: Builder, kind: Type) -> Arithmetic:
    """Returns the device's own arithmetic on a type of floats."""
    fmt = kind.format(signed=True)
    assert isinstance(fmt, Float)

    def apply(function: str, operands: Sequence[Value], result: Type) -> Value:
        return native.instruction(builder, Meaning(function), operands, result)

    return Arithmetic(builder, kind, fmt, apply)


def is_tiny(builder: Builder, x: Value, bound: int) -> Value:
    """Tells whether a float is not zero, and is smaller than the one with that pattern."""
    bits = builder.cast("bitcast", x, x.type.of_integers(x.type.bits))
    ranked = builder.binary("add", builder.binary("shl", bits, 1), -1)  # a zero now ranks highest
    return builder.binary("icmp ult", ranked, 2 * bound - 1)


class Methods(NamedTuple):
    """Finds the methods for one trust. If the model `flushes`, the device gets no subnormal."""

    trust: Trust
    lacks: frozenset[Format]
    flushes: bool
    has_builtins: bool

    @classmethod
    def of(cls, options: Options, triple: str) -> Methods:
        return cls(options.trust or Trust(), options.lacks, options.ftz, triple.startswith("spir"))

    def level(self, function: str, *formats: Format) -> Level:
        if self.lacks.intersection(formats):
            return Level.NONE
        level = self.trust.level(".".join([function, *map(str, formats)]))
        level = min(level, Level.NORMAL) if self.flushes else level
        # So much of a half's range is subnormal that no test for a run of operations would pass.
        return Level.NONE if F16 in formats and level < Level.EXACT else level

    def least(self, functions: Sequence[str], fmt: Format) -> Level:
        return min(self.level(function, fmt) for function in functions)

    def find(self, meaning: Meaning, operands: Sequence[Type], result: Type) -> Method | None:
        """Returns the method for an operation, or None if it is left to its body."""
        function, fmt = meaning.function, operands[0].format(meaning.operand_signed)

        def own(builder: Builder, *values: Value) -> Value:
            return native.instruction(builder, meaning, values, result)

        if function == "convert" and fmt and meaning.rounding in (None, "rte"):
            if operands[0].is_integer and fmt.bits < 32:
                return self._conversion(
                    partial(_from_narrow, fmt, result), result.format(signed=True), I32
                )
            return self._conversion(own, result.format(signed=True), fmt)
        if not isinstance(fmt, Float):
            return None
        if function == "rint" and meaning.rounding in _ROUNDINGS_TO_INTEGERS:
            level = self.level(_ROUNDINGS_TO_INTEGERS[meaning.rounding], fmt)
            return _at(level, own, fmt, 1, Rule.WHOLE)
        if meaning.rounding not in (None, "rte"):
            return None
        if function in ("fneg", "fabs"):
            return _at(self.least(("add", function), fmt), own, fmt, 1, Rule.MOVED)
        if (function in COMPARISONS or function.startswith("fcmp ")) and result.lane == TRUTH:
            return _at(self.least(COMPARISONS, fmt), own, fmt, 2)
        if function in ("add", "sub", "mul", "fma", "div", "sqrt"):
            return self._arithmetic(own, function, fmt, len(operands))
        return None

    def _conversion(self, own: Writer, to: Format | None, fmt: Format) -> Method | None:
        if not isinstance(to, Float) or (level := self.level("convert", to, fmt)) < Level.NORMAL:
            return None
        if not isinstance(fmt, Float):
            return Method(own, rule=Rule.WHOLE)
        if level is Level.EXACT:
            return Method(own)
        if to.bits > fmt.bits:
            return Method(own, (least_exponent(fmt),))
        return Method(own, (least_exponent(fmt),), doubt=_may_be_flushed)

    def _arithmetic(self, own: Writer, function: str, fmt: Float, arity: int) -> Method | None:
        level, floor = self.level(function, fmt), least_exponent(fmt)
        if level < Level.EXACT and self._has_wider(function, fmt):
            return Method(partial(_in_wider, function))
        if level is Level.NORMAL and function == "div":
            return Method(own, (floor, floor), doubt=_may_be_flushed)
        if level >= Level.NORMAL:
            rules = {"add": Rule.SUM, "sub": Rule.SUM, "mul": Rule.PRODUCT, "fma": Rule.FUSED}
            return _at(level, own, fmt, arity, rules.get(function, Rule.UNKNOWN))
        if fmt is F16 or self.least(("add", "sub", "mul"), fmt) < Level.NORMAL:
            return None
        if function == "fma":
            return Method(_in_own(built_fma), (floor,) * 3, Rule.BUILT, _in_own(_is_not_finite))
        if level < Level.CLOSE or self.least(COMPARISONS, fmt) < Level.NORMAL:
            return None
        return self._corrected(function, fmt)

    def _corrected(self, function: str, fmt: Float) -> Method:
        is_fused, floor = self.level("fma", fmt) >= Level.NORMAL, least_exponent(fmt)
        deep = floor + 2 * fmt.precision + 1  # a residual's last bit is that far below the operand

        def by_corrector(write: Callable[..., Value]) -> Writer:
            return _in_own(lambda do, *xs: write(Corrector(do, is_fused, self.has_builtins), *xs))

        if function == "sqrt":
            return Method(
                by_corrector(Corrector.root), (deep,), doubt=by_corrector(Corrector.doubts_root)
            )
        quotient, doubt = by_corrector(Corrector.quotient), by_corrector(Corrector.doubts_quotient)
        if is_fused and not self.flushes:  # the check holds for a subnormal divisor or quotient
            return Method(quotient, (deep, None), doubt=doubt)
        return Method(quotient, (deep, floor), doubt=partial(_or_has_short_half, doubt))

    def _has_wider(self, function: str, fmt: Float) -> bool:
        """Tells whether the next wider format is exact in all that `_in_wider` needs of it."""
        if (wide := _WIDER.get(fmt)) is None or (wide is F64 and I64 in self.lacks):
            return False
        needed = ("add", "sub", "mul") if function == "fma" else (function,)
        conversions = (self.level("convert", wide, fmt), self.level("convert", fmt, wide))
        return min(self.least(needed, wide), *conversions) is Level.EXACT


def _at(
    level: Level, own: Writer, fmt: Float, arity: int, rule: Rule = Rule.UNKNOWN
) -> Method | None:
    """Returns the method that is just the device's instruction, at that level."""
    if level is Level.NORMAL:
        return Method(own, (least_exponent(fmt),) * arity, rule)
    is_known = rule in (Rule.WHOLE, Rule.MOVED)  # the other rules count on their floors
    return Method(own, (), rule if is_known else Rule.UNKNOWN) if level is Level.EXACT else None


def _from_narrow(fmt: Format, result: Type, builder: Builder, x: Value) -> Value:
    wide = builder.resized(x, x.type.of_integers(32), fmt.is_signed_integer)
    return builder.cast("sitofp", wide, result)


def _in_own(write: Callable[..., Value]) -> Writer:
    """Returns a writer that gives a function the device's arithmetic, and not a Builder."""
    return lambda builder, *values: write(own_arithmetic(builder, values[0].type), *values)


def _in_wider(function: str, builder: Builder, *operands: Value) -> Value:
    """Computes in a format of more than twice the precision, whose rounding then does no harm.

    A multiply-add is the exception, and so its sum is rounded to odd.
    """
    kind = operands[0].type
    wider = _WIDER[own_arithmetic(builder, kind).format]
    do = own_arithmetic(builder, Type(wider.spelling.llvm, kind.lanes))
    x, *others = (builder.resized(operand, do.type) for operand in operands)
    if function == "fma":
        wide = sum_to_odd(do, do("mul", x, others[0]), others[1])
    else:
        wide = do.hidden(do(function, x, *others))  # or LLVM would narrow the operation again
    return builder.resized(wide, kind)


def _is_not_finite(do: Arithmetic, result: Value, *_operands: Value) -> Value:
    return do.negated(isfinite(do, result))


def _may_be_flushed(builder: Builder, result: Value, first: Value, *_others: Value) -> Value:
    """Tells whether a result is at most the least normal number, and its first operand is not 0."""
    do, is_zero = (
        own_arithmetic(builder, result.type),
        own_arithmetic(builder, first.type).is_below(first, 1),
    )
    return do.both(do.is_below(result, do.format.min_normal + 1), do.negated(is_zero))


def _or_has_short_half(doubt: Writer, builder: Builder, result: Value, *operands: Value) -> Value:
    """Also doubts a quotient that is subnormal, or whose low half in Dekker's product may be."""
    fmt = own_arithmetic(builder, result.type).format
    is_short = is_tiny(builder, result, pattern_above(fmt, least_exponent(fmt)))
    return builder.binary("or", doubt(builder, result, *operands), is_short)
