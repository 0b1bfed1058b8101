"""Lists the trials: each operation alone, and traps that tempt a compiler to change a result."""

from __future__ import annotations

from collections.abc import Iterator

from softfloat.jobs.vouching.expressions import PREDICATES
from softfloat.jobs.vouching.trials import Trial
from softfloat.spec.formats import F16, F32, F64, I32, I64, U32, U64

FLOATS, INTEGERS = (F16, F32, F64), (I32, U32, I64, U64)
_LANES = (1, 4)
_ARITHMETIC = ("a + b", "a - b", "a * b", "a / b", "sqrt(a)", "fma(a, b, c)")
_EXACT = (
    "-a",
    "fabs(a)",
    "a == b",
    "a < b",
    "a <= b",
    "rint(a)",
    "floor(a)",
    "ceil(a)",
    "trunc(a)",
)

# These are tried in vectors too.
_FUSING = ("a*b + c", "c - a*b", "a*b + a*c", "(a + b) + c", "a if a < b else b")
_REORDERING = (
    *("(a + b) - a", "(a - b) + b", "a - (a + b)", "(a*b) * c", "(a + b)*c - a*c"),
    *("a + (b - a)*c", "fma(a, b, c) + a", "fma(a, b, a*c)", "fma(a, b, -(a*b))"),
    *("(a*b) / b", "a/c + b/c", "(a/b) / c", "a / sqrt(b)", "sqrt(a*a)", "sqrt(a) * sqrt(a)"),
    *("a / a", "(a + a) + a", "a - floor(a)", "a - b*floor(a/b)"),
    *("loop(c, s + a)", "loop(c, s + a*b)", "loop(c, fma(a, b, s))"),
)
_CANCELLING = ("a - a", "a + (-a)", "a*b - b*a", "-(a*b) + b*a")
_SIGNS = (
    *("-fabs(a)", "-(a - b)", "-(a + b)", "-a - b", "-(a*b) + c", "fabs(a*b) + c"),
    *("fabs(a) * fabs(b)", "fabs(a*a)", "-fma(a, b, c)", "fma(-a, b, -c)", "-(a/b)"),
    *("fabs(sqrt(a))", "-floor(-a)", "trunc(fabs(a))"),
)
_COMPARING = (
    *(f"{predicate}(a, b)" for predicate in PREDICATES),
    *("a == a", "une(a, a)", "a <= a", "-a < -b", "a + c < b + c", "a + b == a", "fabs(a) >= a"),
    *("a if a > b else b", "a if a <= b else b", "b if a >= b else a", "a if ult(a, b) else b"),
    *("a if uge(a, b) else b", "a if a == b else b", "a + b if a < c else a"),
    *("a * b if a < c else a", "c if a < c else (b if a > b else a)"),
)
_WITH_CONSTANTS = (
    *("a + 0.0", "a + -0.0", "a - 0.0", "0.0 - a", "-0.0 - a", "a * 0.0", "a * 1.0", "a * -1.0"),
    *(
        "a*b + 0.0",
        "(a * 3.0) * 0.1",
        "(a * 0.5) * 2.0",
        "(a + 1.0) + 0.1",
        "(a + 1024.0) - 1024.0",
    ),
    *("a*2.0 + b", "(a + 1.0) * 3.0", "a*(1.0 - c) + b*c", "a / 3.0", "a / 4.0", "a / 0.0"),
    *("0.0 / a", "1.0 / a", "1.0 / (1.0 / a)", "1.0 / sqrt(a)", "floor(a + 0.5)"),
    *("fma(a, b, 0.0)", "fma(a, b, -0.0)", "fma(a, 0.0, b)", "fma(a, 1.0, b)", "fma(a, 3.0, 0.1)"),
    *("loop(0.0, s + a)", "loop(0.0, s + a*b)", "loop(0.0, fma(a, b, s))", "loop(1.0, s * a)"),
    *("a - b < 0.0", "a - b == 0.0", "a*a >= 0.0", "fabs(a) >= 0.0", "fabs(a) > 0.0", "a*b == 0.0"),
    *("-a if a < 0.0 else a", "a if a > 0.0 else 0.0", "0.0 if a < 0.0 else a"),
    *("0.0 if a < 0.0 else (1.0 if a > 1.0 else a)", "c * (1.0 if a < b else 0.0)"),
)


def operations() -> Iterator[Trial]:
    """Yields each operation that can have a level, as a scalar and as a vector."""
    for lanes in _LANES:
        for fmt in FLOATS:
            yield from (Trial(formula, fmt, lanes) for formula in (*_ARITHMETIC, *_EXACT))
            yield from (Trial(f"{to}(a)", fmt, lanes) for to in FLOATS + INTEGERS if to is not fmt)
            yield from (Trial(f"{fmt}(a)", source, lanes) for source in INTEGERS)


def arithmetic() -> Iterator[Trial]:
    """Yields the operations that a rewrite may build from others."""
    return (Trial(formula, fmt) for fmt in FLOATS for formula in _ARITHMETIC)


def traps() -> Iterator[Trial]:
    """Yields the formulas that a compiler might fuse, reorder or fold."""
    for fmt in FLOATS:
        yield from (Trial(formula, fmt, lanes) for formula in _FUSING for lanes in _LANES)
        yield from (Trial(x, fmt) for x in (*_REORDERING, *_SIGNS, *_COMPARING, *_WITH_CONSTANTS))
        yield from (Trial(formula, fmt, cancels=True) for formula in _CANCELLING)
        yield from (Trial(f"own({to}(a))", fmt) for to in (*FLOATS, I32, U32) if to is not fmt)
        yield from (Trial(f"i32({fmt}(a))", I32), Trial(f"{fmt}(a) * {fmt}(a)", I32))
    for narrow, wide in ((F16, F32), (F32, F64)):
        yield Trial(f"own({wide}(a) * {wide}(b) + {wide}(c))", narrow)
        yield Trial(f"{wide}(a * b) + {wide}(c)", narrow)
        yield Trial(f"{narrow}(a) + {narrow}(b)", wide)
        yield Trial(f"{narrow}(a * b)", wide)
        yield Trial(f"{narrow}(fma(a, b, c))", wide)
    yield from (Trial("f16(f32(a))", F64), Trial("f32(f64(a))", I64), Trial("f64(f32(a))", I32))
