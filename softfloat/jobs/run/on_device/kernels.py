"""Writes the kernels with which a device makes and checks cases.

Each is compiled and launched apart from the kernel under test, so no compiler can merge the two.
A case's position counts from the start of the launch. A set of cases is a mask: bit k of word w
stands for position w + k * words.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import partial, reduce
from operator import and_, or_
from typing import TypeVar

from softfloat.codegen.printers.script import Script
from softfloat.graph import Bit, Word, branch, inline, select
from softfloat.graph.program import Program
from softfloat.model.models import Model
from softfloat.spec.formats import U32, Array, Float, Format
from softfloat.spec.signature import Port
from softfloat.tolerance.numbers import is_within_steps
from softfloat.vectors.stream import BATCH, BLOCK, Stream

BITS = 32  # cases to a word of a mask, and words to a sum
NO_BIT = 64  # asks for no bit: in NumPy, a one that is shifted this far is zero
Numbers = TypeVar("Numbers", Word, Array)


class Setting(IntEnum):
    """Each member is the position of a word in the buffer of settings."""

    LOW = 0  # the halves of the first case's number
    HIGH = 1
    COUNT = 2
    COMPLEMENT = 3  # whether to invert the poison


def address(position: Numbers, lanes: int, stride: int) -> Numbers:
    """Returns a case's index in a buffer under test, where three lanes may take the room of
    four."""
    return position if stride == lanes else position + position // lanes * (stride - lanes)


def generating(
    script: Script, stream: Stream, model: Model, strides: Sequence[int], nan_bits: bool
) -> None:
    """Makes the operands, keeps the model's results, and fills the outputs with the host's noise.

    The results are kept now, since the kernel under test may overwrite its operands. Noise that
    is right by chance is inverted, so that a case that is never written always differs. An
    undefined case "expects" the poison, which is the one result that it must not have.

    For a function of the library it keeps each result's offset too, doubled. The lowest bit of that
    word tells whether the rounding is unsure.
    """
    settings, outputs = script.buffer(U32), model.signature.outputs
    complement = script.load(settings, Setting.COMPLEMENT)
    place = partial(address_of, script, script.item, model.operation.lanes)
    operands = operands_of(script, settings, stream)
    for operand, stride in zip(operands, strides[len(outputs) :], strict=False):
        script.store(script.buffer(operand.format), place(stride), operand)

    def fill(fmt: Format, noise: Word, result: Word, first: Word, again: Word) -> tuple[Word, Word]:
        poison = select(is_same(fmt, nan_bits, noise, result) ^ (again != 0), ~noise, noise)
        spans = model.undefined_spans
        return select(_within(spans, first), poison, result) if spans else result, poison

    is_of_library = model.operation.function.is_of_library
    results = outputs_of(script, model.measuring if is_of_library else model.program, operands)
    for (_, fmt), result, stride in zip(outputs, results, strides, strict=False):
        given = [noise_of(script, fmt), result, operands[0], complement]
        expected, poison = script.call(partial(fill, fmt), given, fmt, fmt)
        script.store(script.buffer(fmt), script.item, expected)
        script.store(script.buffer(fmt), place(stride), poison)
    for offset in results[len(outputs) : -1]:
        word = script.word(lambda x, unsure: (x << 1) | unsure.resized(32), offset, results[-1])
        script.store(script.buffer(U32), script.item, word)


def operands_of(script: Script, settings: Port, stream: Stream) -> list[Port]:
    """Returns the operands of the work-item's case."""
    halves = (script.load(settings, half) for half in (Setting.LOW, Setting.HIGH))
    formats = stream.operation.signature.input_formats
    return script.call(partial(_case, stream), [script.item, *halves], *formats)


def noise_of(script: Script, fmt: Format) -> Port:
    """Adds a parameter that holds the host's noise, and returns that of the work-item's case."""
    return script.load(script.buffer(fmt), script.word(lambda x: x & (BATCH - 1), script.item))


def _case(stream: Stream, position: Word, low: Word, high: Word) -> tuple[Word, ...]:
    """Returns the operands of the case at that position, as the stream makes them."""
    number = low + position
    given = number, high + number.below(low).as_word(32), *map(low.constant, stream.arguments)
    block = number >> (BLOCK.bit_length() - 1)
    turn = block & (len(stream.cycle) - 1)
    first, *others = dict.fromkeys(stream.cycle)
    operands = inline(first.graph, *given)
    for program in others:
        its_turns = (turn == i for i, each in enumerate(stream.cycle) if each == program)
        operands = branch(reduce(or_, its_turns), inline(program.graph, *given), operands)
    return operands


def expecting(script: Script, model: Model, strides: Sequence[int]) -> None:
    """Stores the results of a candidate model."""
    (inputs, outputs), lanes = model.signature, model.operation.lanes
    operands = [
        script.load(script.buffer(fmt), address_of(script, script.item, lanes, stride))
        for (_, fmt), stride in zip(inputs, strides[len(outputs) :], strict=False)
    ]
    for result in outputs_of(script, model.program, operands):
        script.store(script.buffer(result.format), script.item, result)


def marking_undefined(script: Script, model: Model, strides: Sequence[int]) -> None:
    """Marks the cases whose result the model leaves undefined."""
    inputs, outputs = model.signature
    settings, operand, mask = map(script.buffer, (U32, inputs[0].format, U32))

    def loads(position: Port) -> list[Port]:
        place = address_of(script, position, model.operation.lanes, strides[len(outputs)])
        return [script.load(operand, place)]

    marks = _marked(script, settings, loads, partial(_within, model.undefined_spans))
    script.store(mask, script.item, marks)


def marking(script: Script, bits: int, wanted: int) -> None:
    """Marks the cases for which those bits of a buffer's word have the wanted value."""
    settings, words, mask = (script.buffer(U32) for _ in range(3))
    marks = _marked(
        script, settings, lambda at: [script.load(words, at)], lambda x: (x & bits) == wanted
    )
    script.store(mask, script.item, marks)


def comparing(
    script: Script, model: Model, strides: Sequence[int], nan_bits: bool, steps: int
) -> None:
    """Marks the cases that differ, unless their floats are within so many `steps`.

    One mask spares cases, and another inverts their verdict.
    """
    settings, spared, inverted, mask = (script.buffer(U32) for _ in range(4))
    formats, lanes = model.signature.output_formats, model.operation.lanes
    expected, got = ([script.buffer(fmt) for fmt in formats] for _ in range(2))

    def agrees(fmt: Format, x: Word, y: Word) -> Bit:
        passes = is_same(fmt, nan_bits, x, y)
        if steps and isinstance(fmt, Float):
            passes |= is_within_steps(fmt, x, y, steps)
        return passes

    def differs(*values: Word) -> Bit:
        return ~reduce(and_, map(agrees, formats, values, values[len(formats) :]))

    def loads(position: Port) -> list[Port]:
        places = (address_of(script, position, lanes, stride) for stride in strides)
        return [*(script.load(x, position) for x in expected), *map(script.load, got, places)]

    masks = [script.load(x, script.item) for x in (spared, inverted)]
    marks = _marked(script, settings, loads, differs)
    script.store(mask, script.item, script.word(lambda x, y, z: (x & ~y) ^ z, marks, *masks))


def counting(script: Script) -> None:
    """Adds up the bits of a mask, into sums that are few enough to bring back."""
    settings, mask, sums = (script.buffer(U32) for _ in range(3))
    words = [script.load(mask, place) for place in _strided(script, settings, BITS * BITS)]
    counts = [script.word(_population, word) for word in words]
    script.store(sums, script.item, script.word(lambda first, *rest: sum(rest, first), *counts))


def touching(script: Script, fmt: Format) -> None:
    """Copies out chosen elements, and may invert a bit of each. It is given a place and a bit."""
    chosen, buffer, taken = map(script.buffer, (U32, fmt, fmt))
    pair = script.call(lambda item: (item << 1, (item << 1) | 1), [script.item], U32, U32)
    place, bit = (script.load(chosen, index) for index in pair)
    value = script.load(buffer, place)
    script.store(taken, script.item, value)
    [flipped] = script.call(
        lambda x, n: select(n == NO_BIT, x, x ^ (x.constant(1) << n)), [value, bit], fmt
    )
    script.store(buffer, place, flipped)


def _within(spans: Sequence[range], x: Word) -> Bit:
    return reduce(or_, ((x - span.start).below(span.stop - span.start) for span in spans))


def outputs_of(script: Script, program: Program, inputs: Sequence[Port]) -> list[Port]:
    """Returns the program's outputs for these inputs."""
    return script.call(partial(inline, program.graph), inputs, *program.signature.output_formats)


def is_same(fmt: Format, nan_bits: bool, x: Word, y: Word) -> Bit:
    """Tells whether two results have the same bits, or are both NaNs and `nan_bits` is false."""
    if nan_bits or not isinstance(fmt, Float):
        return x == y
    x_is_nan, y_is_nan = ((word & (fmt.sign_bit - 1)) >= fmt.least_nan for word in (x, y))
    return (x == y) | (x_is_nan & y_is_nan)


def _population(word: Word) -> Word:
    """Returns the number of bits that are set in a 32-bit word."""
    pairs = word - ((word >> 1) & 0x55555555)
    nibbles = (pairs & 0x33333333) + ((pairs >> 2) & 0x33333333)
    octets = (nibbles + (nibbles >> 4)) & 0x0F0F0F0F
    return (octets * 0x01010101) >> 24


def address_of(script: Script, position: Port, lanes: int, stride: int) -> Port:
    """Returns the `address` of a case, as a value of the script."""
    return script.word(partial(address, lanes=lanes, stride=stride), position)


def _strided(script: Script, settings: Port, cases_an_item: int) -> Iterator[Port]:
    """Yields a work-item's positions, so spaced that neighbours read neighbouring elements."""
    shift = cases_an_item.bit_length() - 1
    items = script.word(lambda count: count >> shift, script.load(settings, Setting.COUNT))
    place = script.item
    for _ in range(BITS):
        yield place
        place = script.word(Word.__add__, place, items)


def _marked(
    script: Script, settings: Port, loads: Callable[[Port], list[Port]], holds: Callable[..., Bit]
) -> Port:
    """Returns the work-item's word of a mask, with a bit for each case that `holds` is true of."""
    marks = [
        script.word(lambda *values: holds(*values).as_word(32), *loads(position))
        for position in _strided(script, settings, BITS)
    ]
    return script.word(lambda *bits: reduce(or_, (x << k for k, x in enumerate(bits))), *marks)
