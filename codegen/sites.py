"""Finds the instructions and calls that may need rewriting, and how to splice a call into each."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from softfloat.codegen.builtins import CASTS
from softfloat.codegen.lexer import Cursor, keywords, unquoted

FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
_FLAGS = FAST_MATH | {"nuw", "nsw", "nneg"}
_TYPE = re.compile(r"<.*|i\d+|half|bfloat|float|double|\w*fp\d+|void|ptr")


class Form(NamedTuple):
    """All that decides what becomes of a site. A module has few forms, however many sites."""

    what: str  # the opcode, or the callee
    flags: tuple[str, ...]
    result: str
    operands: tuple[str, ...]
    attributes: str = ""  # of the result
    rounding: str | None = None  # a constrained intrinsic's


class Site(NamedTuple):
    """The text from `start` to `end` becomes a call with these arguments."""

    form: Form
    function: str
    start: int
    end: int
    keyword: str
    arguments: str


def find_sites(
    text: str, opcodes: Collection[str], is_wanted: Callable[[str], object]
) -> Iterator[Site]:
    """The instructions with these opcodes, and the calls of the functions that are wanted."""
    function = ""
    for match in keywords(text, ["define", *opcodes, "call", "invoke"]):
        word, cursor = match[0], Cursor(text, match.end())
        if word == "define":
            while cursor.token[:1] not in ("@", ""):
                cursor.advance()
            function = unquoted(cursor.token)
            continue
        flags = tuple(cursor.take_while(_FLAGS))
        if word in ("call", "invoke"):
            found = _call(text, cursor, flags, is_wanted)
        else:
            found = (_cast if word in CASTS else _binary)(text, cursor, word, flags)
        if found:
            keyword = "invoke" if word == "invoke" else "call"
            yield Site(found[0], function, match.start(), cursor.end, keyword, found[1])


def _binary(text: str, cursor: Cursor, opcode: str, flags: tuple[str, ...]) -> tuple[Form, str]:
    start = cursor.start
    kind = cursor.take()
    spelled = text[start : cursor.end]
    cursor.skip_value()
    cursor.advance()
    second = cursor.start
    cursor.skip_value()
    return Form(
        opcode, flags, kind, (kind, kind)
    ), f"{text[start:second]}{spelled} {text[second : cursor.end]}"


def _cast(
    text: str, cursor: Cursor, opcode: str, flags: tuple[str, ...]
) -> tuple[Form, str] | None:
    if cursor.token != "<":  # a scalar, or a constant expression
        return None
    start = cursor.start
    source = cursor.take()
    cursor.skip_value()
    argument = text[start : cursor.end]
    cursor.advance()
    return Form(opcode, flags, cursor.take(), (source,)), argument


def _call(
    text: str, cursor: Cursor, flags: tuple[str, ...], is_wanted: Callable[[str], object]
) -> tuple[Form, str] | None:
    attributes, result = [], ""
    while cursor.token[:1] not in ("@", "%", '"', ""):
        start, word = cursor.start, cursor.take()
        if _TYPE.fullmatch(word):
            result = word
        elif (word in ("nofpclass", "range") and cursor.take()) or word == "noundef":
            attributes.append(text[start : cursor.end] + " ")
    if cursor.token[:1] != "@" or not is_wanted(callee := unquoted(cursor.token)):
        return None
    cursor.advance()
    operands, rounding = [], None
    start = end = cursor.start + 1
    while cursor.token in ("(", ","):
        cursor.advance()
        kind = "" if cursor.token == ")" else cursor.take()
        while cursor.token not in (",", ")", ""):
            if (word := cursor.take()).startswith('"round.'):
                rounding = word[1:-1]
        if kind != "metadata":
            operands.append(kind)
            end = cursor.end
    cursor.advance()
    return Form(callee, flags, result, tuple(operands), "".join(attributes), rounding), text[
        start:end
    ]
