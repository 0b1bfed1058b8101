"""Constructs hard cases, with traced programs from a case's number and two keys to its operands.

Each constructor chooses a task of the coverage model at random, and solves for operands that have
that task or a near one. None has a loop, a table or a division.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any

from softfloat.graph import Word
from softfloat.graph.program import Program
from softfloat.spec.formats import U32, UNSIGNED_OF_WIDTH, Float, Format
from softfloat.spec.signature import Port, Signature
from softfloat.vectors.draw import Draw
from softfloat.vectors.families import (
    addition,
    conversions,
    floats,
    fma,
    fmod,
    helpers,
    integers,
    library,
    multiplication,
    ordering,
    quotient,
    root,
)
from softfloat.vectors.stream_spec import StreamSpec, all_stream_specs

RANDOM_TURN = 1  # the place in a cycle of the program that constructs nothing
_INPUTS = tuple(Port(name, U32) for name in ("low", "high", "task_key", "noise_key"))
Constructor = Callable[..., Any]


@cache
def cycle(spec: StreamSpec) -> tuple[Program, ...]:
    """Returns the programs that take turns to make a stream's blocks.

    They are the family's constructor, random bits, the constructor again, and operands whose
    classes (zero, subnormal, NaN and so on) are drawn independently. In the maths library, such
    operands mostly have trivial results, so its constructor takes six turns of eight.
    """
    fmt = spec.operand
    is_float, bits = isinstance(fmt, Float), UNSIGNED_OF_WIDTH[fmt.bits]
    noise = _drawing(spec, _noise, bits, spec.arity)
    classes = _drawing(spec, _classes, fmt, spec.formats)
    if spec.family == "library":
        assert isinstance(fmt, Float)
        own = _drawing(spec, *library.constructor(spec.function, fmt))
        return own, noise, own, own, own, classes, own, own
    converter = conversions.from_float if is_float else conversions.from_integer
    constructors: dict[str, tuple[Any, ...]] = {
        "fma": (fma.construct, fmt),
        "addition": (addition.construct, fmt),
        "multiplication": (multiplication.construct, fmt),
        "quotient": (quotient.construct, fmt),
        "root": (root.construct, fmt),
        "fmod": (fmod.construct, fmt),
        "ordering": (ordering.construct, fmt),
        "rounding": (converter, fmt, spec.target),
        "conversions": (converter, fmt if is_float else bits, spec.target),
        "helpers": (helpers.to_scale if spec.second_operand else helpers.to_split, fmt),
        "sums": (integers.differences if spec.subtracts else integers.sums, fmt),
        "products": (integers.products, fmt),
    }
    first = _drawing(spec, *constructors[spec.family])
    second = _drawing(spec, addition.reversed_terms, fmt) if spec.rounds else first
    return first, noise, second, classes


def enumeration(spec: StreamSpec) -> Program:
    """Returns the program that splits a case's number into operands, with the first highest."""
    widths = tuple(fmt.bits for fmt in spec.formats)
    return Program(f"every input of {widths} bits", _enumerated, _signature(spec), (widths,))


def all_programs() -> Iterator[Program]:
    for spec in all_stream_specs():
        yield from cycle(spec)
        if sum(fmt.bits for fmt in spec.formats) < 64:
            yield enumeration(spec)


def _signature(spec: StreamSpec) -> Signature:
    patterns = (UNSIGNED_OF_WIDTH[fmt.bits] for fmt in spec.formats)
    return Signature(_INPUTS, tuple(map(Port, spec.names, patterns)))


def _drawing(spec: StreamSpec, constructor: Constructor, fmt: Format, *more: Hashable) -> Program:
    """Returns the program that calls the constructor with a `Draw`, the format and `more`."""
    name = f"cases {constructor.__module__.rpartition('.')[2]} {constructor.__name__} {fmt}"
    return Program(name, _drawn, _signature(spec), (constructor, fmt, more))


def _drawn(constructor: Constructor, fmt: Format, more: tuple[Any, ...], *inputs: Word) -> Any:
    return constructor(Draw(*(word.resized(max(fmt.bits, 32)) for word in inputs)), fmt, *more)


def _classes(draw: Draw, _: Format, formats: tuple[Format, ...]) -> list[Word]:
    return [
        floats.classes(draw, fmt)
        if isinstance(fmt, Float)
        else integers.classes(draw, UNSIGNED_OF_WIDTH[fmt.bits])
        for fmt in formats
    ]


def _noise(draw: Draw, _: Format, arity: int) -> list[Word]:
    return [draw.noise() for _ in range(arity)]


def _enumerated(widths: tuple[int, ...], low: Word, high: Word, *_: Word) -> list[Word]:
    places = [sum(widths[position + 1 :]) for position in range(len(widths))]
    return [low >> place if place < 32 else high >> (place - 32) for place in places]
