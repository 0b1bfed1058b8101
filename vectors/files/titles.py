"""Tells what each column holds from its title. The names of an archive's arrays are titles too."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import Format
from softfloat.vectors.cases import column_formats

# Titles are matched by their words, so that `Device output`, `dut_out` and `gotResult` are alike.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_FILLER = {"hex", "bits", "raw", "value", "val", "of", "the"}
_OPERAND = {"operand", "op", "in", "input", "i", "arg", "src", "rs"}
_RESULT = {"result", "results", "res", "r", "out", "output", "o", "ret", "answer"}
_DEVICE = {"got", "actual", "observed", "measured", "device", "dev", "dut", "hw", "gpu", "rtl"}
_GOLDEN = {"expected", "expect", "exp", "want", "wanted", "golden", "gold", "reference", "ref"}
_FLAGS = {"flags", "flag", "fflags", "exceptions"}
_BOOKKEEPING = {"index", "idx", "i", "n", "no", "id", "case", "row", "time", "cycle", "seed"}
_REMARKS = re.compile("(?:remark|note|comment)s?|description", re.IGNORECASE)
_OPERAND_NAMES = (
    ["a", "b", "c"],
    ["x", "y", "z"],
    ["lhs", "rhs"],
    ["dividend", "divisor"],
    ["numerator", "denominator"],
)
# These mean a port only if no other title does, since `n` may number rows and `exp` be "expected".
_FALLBACK_NAMES = {
    "exponent": {"exp", "n", "k"},
    "whole": {"int", "integer", "integral", "ipart", "iptr", "floor", "trunc"},
    "sign": {"signgam", "signp", "sgn"},
}
_INTEGER_OPERAND = {"n", "k", "e", "exp", "exponent", "power", "degree"}
_POWER = {"a": {"base"}, "b": {"e", "exp", "exponent", "power"}}
_SIGNIFICAND = {"mantissa", "mant", "significand", "fraction", "frac", "m"}
_FALLBACK_NAMES_IN = {
    "pow": _POWER,
    "powr": _POWER,
    "pown": {"a": {"base"}},
    "ldexp": {"a": _SIGNIFICAND},
    "frexp": {"result": _SIGNIFICAND},
    "modf": {"result": {"fraction", "frac"}},
    "fract": {"result": {"fraction", "frac"}},
    "sincos": {"result": {"sin", "sine"}},
    "lgamma_r": {"result": {"lgamma"}},
    "remquo": {"result": {"remainder", "rem"}},
}
_Y_FIRST = ("atan2", "atan2pi")  # C and OpenCL call their operands y and x, in that order


@dataclass(frozen=True)
class Layout:
    """A layout gives the title of each column of a file, and the port that it holds, if any."""

    titles: tuple[str, ...]
    ports: tuple[str | None, ...]
    formats: dict[str, Format]  # of the ports, in the order that `Cases` has them
    notes: tuple[str, ...] = ()
    has_remarks: bool = False  # a last column of free text, which `titles` leaves out

    @property
    def reads_all(self) -> bool:
        return None not in self.ports and not self.has_remarks

    @classmethod
    def untitled(cls, operation: Operation, flags: bool) -> Layout:
        formats = column_formats(operation, flags)
        return cls(tuple(formats), tuple(formats), formats)

    @classmethod
    def titled(cls, operation: Operation, titles: Sequence[str]) -> Layout:
        """Returns the layout for these titles. Unknown titles take the remaining ports in order."""
        if len(titles) == 1 or not _REMARKS.fullmatch(titles[-1]):
            _require_y_before_x(operation, titles, "column")
            return cls._of(operation, titles, "column", lambda title: True)
        layout = cls.titled(operation, titles[:-1])
        notes = (*layout.notes, f"Remarks not read: {titles[-1]}")
        return replace(layout, notes=notes, has_remarks=True)

    @classmethod
    def of_arrays(cls, operation: Operation, names: Sequence[str]) -> Layout:
        """Returns the layout for an archive's arrays, with its titles sorted.

        Only unnamed arrays take ports by their position, since an archive's order means little.
        """
        _require_y_before_x(operation, [x for x in names if not x.startswith("arr_")], "array")
        return cls._of(operation, sorted(names), "array", lambda name: name.startswith("arr_"))

    @classmethod
    def _of(
        cls,
        operation: Operation,
        titles: Sequence[str],
        noun: str,
        may_guess: Callable[[str], bool],
    ) -> Layout:
        meanings = _meanings(operation, titles)
        formats = column_formats(operation, "flags" in meanings)
        for port in formats:
            if len(both := [t for t, m in zip(titles, meanings, strict=True) if m == port]) > 1:
                raise SoftfloatError(
                    f"the {noun}s {both[0]} and {both[1]} could each be the {port}: remove one, "
                    "or call the model's values `expected`"
                )
        guessed = []
        for port in [port for port in formats if port not in meanings]:
            spare = (i for i, m in enumerate(meanings) if m is None and may_guess(titles[i]))
            if (position := next(spare, None)) is None:
                hint = f": call the device's `{port}`" if f"expected {port}" in meanings else ""
                found = ", ".join(titles) or "nothing"
                raise SoftfloatError(f"there is no {noun} named {port}; it has {found}{hint}")
            meanings[position] = port
            guessed.append(f"{titles[position]} for {port}")
        notes = [f"Taken by their position: {', '.join(guessed)}"] if guessed else []
        if None in meanings:
            raise SoftfloatError(
                f"there are more {noun}s than {', '.join(formats)}: remove "
                f"{titles[meanings.index(None)]}, or call it `result` if it is the device's"
            )
        ports = tuple(meaning if meaning in formats else None for meaning in meanings)
        if unread := [t or "(untitled)" for t, port in zip(titles, ports, strict=True) if not port]:
            notes.append(f"{noun.capitalize()}s not read: {', '.join(unread)}")
        return cls(tuple(titles), ports, formats, tuple(notes))


class Naming(NamedTuple):
    """This is the evidence that some words are titles, and not a sentence with an "a" in it."""

    has_operands: bool  # whether they name every operand, and have some other word too
    opens_with_operands: bool
    has_result: bool
    has_misplaced_result: bool
    unknown: int

    @classmethod
    def of(cls, operation: Operation, words: Sequence[str]) -> Naming:
        meanings = _meanings(operation, words)
        inputs, result = {port.name for port in operation.signature.inputs}, "result"
        results = [i for i, m in enumerate(meanings) if m in (result, f"expected {result}")]
        return cls(
            inputs <= set(meanings) and len(words) > len(inputs),
            inputs == set(meanings[: len(inputs)]),
            bool(results),
            results not in ([], [len(inputs)]),
            meanings.count(None),
        )


def _meanings(operation: Operation, titles: Sequence[str]) -> list[str | None]:
    """Returns what each title means: a port, "expected PORT", "bookkeeping" or None."""
    inputs, outputs = ([port.name for port in ports] for ports in operation.signature)
    function, words = operation.function.name, list(map(_words, titles))
    names = {name: port for row in _OPERAND_NAMES for name, port in zip(row, inputs, strict=False)}
    if function in _Y_FIRST:
        names["y"], names["x"] = inputs
    for name in "yz":  # as in `a b c z`, `a b y` and `x y z`
        if name not in names or any("a" in title for title in words):
            names[name] = outputs[0]
    first = 0 if any("0" in title and title & _OPERAND for title in words) else 1
    numbered = {str(number): port for number, port in enumerate(inputs, first)}

    def meaning(title: set[str]) -> str | None:
        if title <= _BOOKKEEPING:
            return "bookkeeping"
        bare, core = title - _OPERAND, title - _RESULT - _DEVICE - _GOLDEN
        if len(bare) == 1 and (name := min(bare)) in (names | (numbered if bare < title else {})):
            return (names | numbered)[name]
        if not bare and len(inputs) == 1:
            return inputs[0]
        if core & _FLAGS:
            port = "flags"
        elif further := [port for port in outputs[1:] if any(map(port.startswith, core))]:
            port = further[0]
        elif core < title:
            port = outputs[0]
        else:
            return None
        return f"expected {port}" if title & _GOLDEN else port

    meanings = [
        meaning(found) if found or not any(map(str.isalpha, title)) else None
        for title, found in zip(titles, words, strict=True)
    ]
    fallbacks = {port: _FALLBACK_NAMES.get(port, set()) for port in outputs}
    fallbacks |= _FALLBACK_NAMES_IN.get(function, {})
    if operation.function.second_operand:
        fallbacks[inputs[1]] = _INTEGER_OPERAND
    for port, known in fallbacks.items():
        named = [i for i, title in enumerate(words) if len(title) == 1 and title <= known]
        if port not in meanings and len(named) == 1:
            meanings[named[0]] = port
    # A library function's name, as in `exp` or `expf(x)`, is the result unless another title is.
    call = re.compile(rf"{function}f?\s*(\(.*\))?", re.IGNORECASE)
    if operation.function.is_of_library and outputs[0] not in meanings:
        calls = (call.fullmatch(title.strip()) for title in titles)
        return [outputs[0] if is_call else m for is_call, m in zip(calls, meanings, strict=True)]
    return meanings


def _words(title: str) -> set[str]:
    """Returns the words that give a title its meaning, in lower case."""
    return {word.lower() for word in _WORD.findall(title)} - _FILLER


def _require_y_before_x(operation: Operation, titles: Sequence[str], noun: str) -> None:
    """Refuses the titles of atan2's operands if their names and their order disagree."""
    if (function := operation.function.name) not in _Y_FIRST:
        return
    meanings = _meanings(operation, titles)
    operands = [_words(t) for t, m in zip(titles, meanings, strict=True) if m in ("a", "b", None)]
    if len(operands) > 1 and ("x" in operands[0] or "y" in operands[-1]):
        raise SoftfloatError(
            f"the {noun}s {', '.join(titles)} could mean {function}(y, x) or {function}(x, y): "
            "call the first operand `a` and the second `b`, or put y before x"
        )
