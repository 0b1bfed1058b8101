"""Finds the instructions and calls that may need rewriting, and how to splice a call into each."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from softfloat.codegen.rewriter.builtins import CASTS
from softfloat.codegen.rewriter.lexer import Cursor, keywords, unquoted

FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
_FLAGS = FAST_MATH | {"nuw", "nsw", "nneg"}
_SYMBOLS = r"_Z|__spirv_|llvm\."
_INDIRECT = {"bitcast", "addrspacecast", "inttoptr", "null", "undef", "poison"}
_TYPE = re.compile(r"<.*|i\d+|half|bfloat|float|double|\w*fp\d+|void|ptr")


class Form(NamedTuple):
    """All that decides what becomes of a site. A module has few forms, however many sites."""

    what: str  # the opcode, or the callee
    flags: tuple[str, ...] = ()
    result: str = ""
    operands: tuple[str, ...] = ()
    attributes: str = ""  # of the result
    rounding: str | None = None  # a constrained intrinsic's
    obstacle: str | None = None  # why no call can be spliced in


class Site(NamedTuple):
    """The text from `start` to `end` becomes a call with these arguments."""

    form: Form
    function: str
    start: int
    end: int = 0
    keyword: str = ""
    arguments: str = ""


class _Parts(NamedTuple):
    form: Form
    arguments: str


def find_sites(
    text: str, opcodes: Collection[str], is_wanted: Callable[[str], object]
) -> Iterator[Site]:
    """The instructions with these opcodes, and the uses of the functions that are wanted."""
    function, understood = "", -1
    for match in keywords(text, ["define", "declare", *opcodes, "call", "invoke"], _SYMBOLS):
        word, start = match[0], match.start()
        if word[0] == "@":
            if start != understood and is_wanted(name := unquoted(word)):
                yield Site(Form(name, obstacle="it is not called directly"), function, start)
            continue
        cursor = Cursor(text, match.end())
        if word in ("define", "declare"):
            while cursor.token[:1] not in ("@", ""):
                cursor.advance()
            function, understood = unquoted(cursor.token), cursor.start
            continue
        flags = tuple(cursor.take_while(_FLAGS))
        if word not in ("call", "invoke"):
            if found := (_cast if word in CASTS else _binary)(text, cursor, word, flags):
                yield Site(found.form, function, start, cursor.end, "call", found.arguments)
            continue
        attributes, result = _up_to_callee(text, cursor)
        if cursor.token[:1] == "@" and is_wanted(callee := unquoted(cursor.token)):
            understood = cursor.start
            operands, rounding, arguments = _arguments(text, cursor)
            is_forced = "musttail" in text[max(start - 12, 0) : start]
            obstacle = "it is a musttail call" if is_forced else None
            form = Form(callee, flags, result, operands, attributes, rounding, obstacle)
            yield Site(form, function, start, cursor.end, word, arguments)


def _binary(text: str, cursor: Cursor, opcode: str, flags: tuple[str, ...]) -> _Parts:
    start = cursor.start
    kind = cursor.take()
    spelled = text[start : cursor.end]
    cursor.skip_value()
    cursor.advance()
    second = cursor.start
    cursor.skip_value()
    arguments = f"{text[start:second]}{spelled} {text[second : cursor.end]}"
    return _Parts(Form(opcode, flags, kind, (kind, kind)), arguments)


def _cast(text: str, cursor: Cursor, opcode: str, flags: tuple[str, ...]) -> _Parts | None:
    if cursor.token != "<":  # a scalar, or a constant expression
        return None
    start = cursor.start
    source = cursor.take()
    cursor.skip_value()
    argument = text[start : cursor.end]
    cursor.advance()
    return _Parts(Form(opcode, flags, cursor.take(), (source,)), argument)


def _up_to_callee(text: str, cursor: Cursor) -> tuple[str, str]:
    """The result's attributes that still hold of the new call, and its type."""
    attributes, result = "", ""
    while cursor.token[:1] not in ("@", "%", '"', "") and cursor.token not in _INDIRECT:
        start, word = cursor.start, cursor.take()
        if _TYPE.fullmatch(word):
            result = word
        elif (word in ("nofpclass", "range") and cursor.take()) or word == "noundef":
            attributes += text[start : cursor.end] + " "
    return attributes, result


def _arguments(text: str, cursor: Cursor) -> tuple[tuple[str, ...], str | None, str]:
    """Their types, a constrained intrinsic's rounding, and their text without its metadata."""
    cursor.advance()
    operands, rounding = [], None
    start = end = cursor.start + 1
    while cursor.token in ("(", ","):
        cursor.advance()
        kind = "nothing" if cursor.token == ")" else cursor.take()
        while cursor.token not in (",", ")", ""):
            if (word := cursor.take()).startswith('"round.'):
                rounding = word[1:-1]
        if kind != "metadata":
            operands.append(kind)
            end = cursor.end
    cursor.advance()
    return tuple(operands), rounding, text[start:end]
