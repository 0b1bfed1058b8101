"""Lists special operands, exact and halfway results, and the edges of usual argument reductions."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from fractions import Fraction
from itertools import product

from softfloat.reference.floats import TWO, value
from softfloat.spec.formats import I32, Float, Format
from softfloat.vectors.domains import domain
from softfloat.vectors.library.values import Case, SearchTarget, spaced
from softfloat.vectors.stream_spec import Range

_EXACT_CASES = 64  # of each kind: floats, midpoints, and their neighbours
Numbers = tuple[Fraction | int, ...]


def special_values(target: SearchTarget, formats: tuple[Format, ...]) -> list[Case]:
    """Returns every combination of the operands that special cases are defined for."""
    fmt = target.format
    sizes = [0, fmt.infinity, fmt.one, 1, fmt.max_finite, *map(target.pattern, (0.5, 2, 3))]
    largest_odd = target.pattern(2**fmt.precision - 1)
    if len(formats) == 1:
        sizes += [fmt.min_normal - 1, fmt.min_normal, fmt.one - 1, fmt.one + 1]
        sizes += [largest_odd + 1, target.pattern(Fraction(2**fmt.precision - 1, 2))]
    floats = [x | sign for x in (*sizes, largest_odd) for sign in (0, fmt.sign_bit)]
    floats += [fmt.quiet_nan, fmt.least_nan]
    integers = [n & I32.mask for n in (*range(-4, 5), I32.min, I32.min + 1, I32.max - 1, I32.max)]
    return list(product(*(floats if isinstance(each, Float) else integers for each in formats)))


def _round_numbers(fmt: Float) -> Iterator[Numbers]:
    """Yields the operands at which a function of one operand may have a rational value."""
    p, tiniest, highest = Range.of(fmt)
    exponents = [*range(tiniest - 1, tiniest + 3), *range(tiniest, highest, 1 + highest // 16)]
    exponents += [*range(-8, 9), tiniest + p - 2, tiniest + p - 1, highest - 1, highest]
    yield from ((Fraction(n, 4),) for n in range(-24, 25))
    yield from ((n,) for n in (*range(32), *exponents))
    yield from ((TWO**n,) for n in exponents)
    yield from ((10**n,) for n in range(24))
    for length, fraction in product((p - 3, p - 2, p - 1), (0, 1, 2, 3, 5, 6)):
        yield from ((sign * (2**length + Fraction(fraction, 4)),) for sign in (1, -1))


def _odd_root(generator: random.Random, bits: int, degree: int) -> int:
    """Draws an odd number whose power of that degree has about that many bits."""
    return int(2 ** ((bits - generator.random()) / degree)) | 1


def _perfect_powers(function: str, fmt: Float, generator: random.Random) -> Iterator[Numbers]:
    """Yields operands that make a power or a root rational, in and below the normal range."""
    p, tiniest, highest = Range.of(fmt)
    for _ in range(2000):
        numerator = generator.choice((2, 3, 3, 5, generator.randint(2, p)))
        degree = generator.choice((1, 1, 2, 4, 8)) if function in ("pow", "powr") else 1
        numerator = 3 if function == "cbrt" else numerator
        bits = generator.choice((p, p + 1, generator.randint(1, p)))
        scale = generator.choice((0, generator.randint(tiniest, highest), tiniest - 1, tiniest))
        root = _odd_root(generator, bits, numerator) * TWO ** (scale // numerator)
        root *= generator.choice((1, -1)) if degree == 1 else 1
        if function == "cbrt":
            yield (root**3,)
        elif function == "rootn":
            yield root**numerator, numerator
        else:
            yield root**degree, Fraction(numerator, degree)
    if function == "cbrt":
        return
    for n, result in product((1, 2, 3, 4, 5, -1, -2, -5), (tiniest - 1, tiniest, highest, 6)):
        yield (TWO**result, n) if function == "rootn" else (TWO**n, Fraction(result, n))


def _right_triangles(fmt: Float, generator: random.Random) -> Iterator[Numbers]:
    """Yields the legs of Pythagorean triangles whose hypotenuse is about as long as a float."""
    p, tiniest, highest = Range.of(fmt)
    for _ in range(2000):
        bits = generator.choice((p, p + 1, p + 1, generator.randint(3, p)))
        u = _odd_root(generator, bits, 2)
        v = generator.randint(1, u)
        scale = TWO ** generator.choice((-p, tiniest, highest - p, generator.randint(tiniest, 0)))
        yield (u * u - v * v) * scale, 2 * u * v * scale * generator.choice((1, -1))


def _as_case(target: SearchTarget, formats: tuple[Format, ...], numbers: Numbers) -> Case | None:
    """Returns the operands' bit patterns, or None if the formats do not hold the numbers."""
    case = []
    for fmt, number in zip(formats, numbers, strict=True):
        pattern = target.pattern(number) if isinstance(fmt, Float) else int(number) & fmt.mask
        if (value(fmt, pattern) if isinstance(fmt, Float) else I32.value(pattern)) != number:
            return None
        case.append(pattern)
    return tuple(case)


def exact_cases(target: SearchTarget, formats: tuple[Format, ...]) -> list[Case]:
    """Returns cases whose result is a float or a midpoint, and some of their neighbours."""
    function, fmt = target
    generator = random.Random(0)
    if function in ("pow", "pown", "powr", "rootn", "cbrt"):
        numbers = _perfect_powers(function, fmt, generator)
    elif function == "hypot":
        numbers = _right_triangles(fmt, generator)
    else:
        numbers = _round_numbers(fmt)
        if len(formats) > 1:  # atan2pi is rational on the diagonals
            numbers = ((x, sign * x) for (x,) in numbers for sign in (1, -1))
    cases = list(filter(None, (_as_case(target, formats, each) for each in numbers)))
    halves = {case: target.halves(case) for case in cases}
    floats, midpoints = (
        spaced([case for case, x in halves.items() if x and x % 2 == odd], _EXACT_CASES)
        for odd in (0, 1)
    )
    zeros = spaced([case for case in cases if target.real(case) == 0], _EXACT_CASES // 4)
    exact = [*midpoints, *floats, *zeros]
    beside = [(x, *rest) for first, *rest in exact for x in target.around(first)[1:]]
    return [*exact, *spaced(beside, _EXACT_CASES)]


def nearest_multiple(step: Fraction, precision: int) -> int:
    """Returns the integer of exactly that many bits which is nearest to a multiple of the step.

    It is a multiple of the last convergent's denominator in the continued fraction of 1/step, or
    else that plus the denominator before.
    """
    limit, ratio = 1 << precision, 1 / step % 1
    before, last, rest = 0, 1, ratio
    while rest and (following := before + last * math.floor(1 / rest)) < limit:
        before, last, rest = last, following, 1 / rest % 1
    least_multiple = last * math.ceil(Fraction(limit // 2, last))
    greatest_sum = limit - 1 - (limit - 1 - before) % last
    inside = [n for n in (least_multiple, greatest_sum) if limit // 2 <= n < limit]
    return min(inside, key=lambda n: abs(n * ratio - round(n * ratio)))


def reduction_edges(target: SearchTarget) -> list[Case]:
    """Returns operands at which a reduction cancels most, or passes to the next row of a table."""
    function, fmt = target
    tested, p = domain(function, fmt), fmt.precision
    boundaries = [Fraction(n, 16) for n in range(1, 41)] + [TWO**-5, TWO**-6, TWO**-7]
    patterns = [x for number in boundaries for x in target.around(target.pattern(number))[:2]]
    patterns += [x for n in (0.5, 2) for x in target.around(target.pattern(math.sqrt(n)))]
    if tested.step != 1:
        step = tested.exact_step
        halfway = [Fraction(n, 2) for n in range(1, 17)] + [TWO**-n for n in range(2, 10)]
        patterns += [x for n in halfway for x in target.around(target.pattern(n * step))]
        ulps = [TWO ** (binade + 1 - p) for binade in range(tested.wide[1] + 1)]
        patterns += [target.pattern(nearest_multiple(step / ulp, p) * ulp) for ulp in ulps]
    if tested.negative_below > 0:
        # A third of the operands become negative.
        patterns[2::3] = [x ^ fmt.sign_bit for x in patterns[2::3]]
    return [(x,) for x in patterns if target.size((x,))]
