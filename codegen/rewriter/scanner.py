"""Finds the instructions and calls that may need rewriting, and how to splice a call into each."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from softfloat.codegen.rewriter import builtins
from softfloat.codegen.rewriter.lexer import Cursor, keywords, unquoted
from softfloat.codegen.rewriter.metadata import Abi, Decorations, Metadata
from softfloat.codegen.rewriter.types import Type, type_of

FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
_FLAGS = FAST_MATH | {"nuw", "nsw", "nneg", "volatile"}
_INDIRECT = {"bitcast", "addrspacecast", "inttoptr", "null", "undef", "poison", "asm"}
_TYPE = re.compile(r"[<{\[].*|i\d+|half|bfloat|float|double|\w*fp\d+|void|ptr|target", re.DOTALL)
_VARIABLES = ("global", "constant", "alias")
_NOTHING = Type("void")


class Form(NamedTuple):
    """All that decides what becomes of a site. A module has few forms, however many sites."""

    what: str  # the opcode, or the callee
    is_call: bool = False
    flags: tuple[str, ...] = ()
    result: Type = _NOTHING
    operands: tuple[Type, ...] = ()
    attributes: str = ""  # of the result
    modes: tuple[str, ...] = ()  # an intrinsic's metadata, such as round.upward
    obstacle: str | None = None  # why no call can be spliced in
    abi: Abi = Abi()
    decorations: Decorations = Decorations()

    @property
    def has_float(self) -> bool:
        return any(kind.has_float for kind in (self.result, *self.operands))


class Scope(NamedTuple):
    name: str
    start: int
    abi: Abi


class Found(NamedTuple):
    """The text from `start` to `end` can become a call with these arguments."""

    form: Form
    function: Scope
    start: int
    end: int
    keyword: str = "call"
    arguments: tuple[str, ...] = ()
    values: tuple[str, ...] = ()  # the arguments without their types and attributes
    parts: tuple[tuple[int, int, str], ...] = ()  # other spans that go, each with what stays


class Scanner:
    def __init__(self, text: str, metadata: Metadata) -> None:
        self._text, self._metadata = text, metadata
        self._function = Scope("", 0, Abi())
        self.attribute_places: list[int] = []  # where each definition can take one more
        self._understood = -1  # the last global name or opcode that was part of something

    def scan(self, opcodes: Collection[str]) -> Iterator[Found]:
        """Those instructions, every call that may compute, and other uses of the builtins."""
        words = ["define", "declare", "call", "invoke", "atomicrmw", *_VARIABLES, *opcodes]
        for match in keywords(self._text, words, symbols=""):
            word, start = match[0], match.start()
            if start == self._understood:
                continue
            if word[0] == "@":
                if builtins.meaning_of(name := unquoted(word)):
                    form = Form(name, True, obstacle="it is not called directly")
                    yield Found(form, self._function, start, match.end())
                continue
            if word in _VARIABLES:
                self._function = Scope("", start, Abi())
                continue
            cursor = Cursor(self._text, match.end())
            if word in ("define", "declare"):
                self._header(cursor, word)
                continue
            flags = tuple(cursor.take_while(_FLAGS))
            if word in ("call", "invoke"):
                found = self._call(cursor, word, flags, start)
            elif word == "atomicrmw":
                found = self._atomic(cursor, start)
            else:
                found = self._instruction(cursor, word, flags, start)
            if found:
                yield found

    def _header(self, cursor: Cursor, word: str) -> None:
        while cursor.token[:1] not in ("@", ""):
            cursor.advance()
        self._understood = start = cursor.start
        name, attributes = unquoted(cursor.take()), []
        if word == "define":
            cursor.take()
            while cursor.token in ("unnamed_addr", "local_unnamed_addr", "addrspace", "("):
                cursor.take()
            self.attribute_places.append(cursor.end)
            while cursor.token not in ("{", ""):
                attributes.append(cursor.take())
            abi = self._metadata.abi(" ".join(a for a in attributes if a[0] in '#"='))
            self._function = Scope(name, start, abi)

    def _instruction(
        self, cursor: Cursor, opcode: str, flags: tuple[str, ...], start: int
    ) -> Found | None:
        what = f"fcmp {cursor.take()}" if opcode == "fcmp" else opcode
        if cursor.token == "(":  # a constant expression
            return None
        text, first = self._text, cursor.start
        kind = result = type_of(cursor.take())
        spelled = text[first : cursor.end]
        values = [cursor.take_value()]
        arguments = [text[first : cursor.end]]
        if opcode in builtins.CASTS:
            cursor.advance()
            result = type_of(cursor.take())
        elif opcode != "fneg":
            cursor.advance()
            second = cursor.start
            values.append(cursor.take_value())
            arguments.append(f"{spelled} {text[second : cursor.end]}")
        if opcode == "fcmp":
            result = Type("i1", kind.lanes)
        abi, decorations = self._function.abi, self._metadata.decorations(cursor.end)
        operands = (kind,) * len(values)
        form = Form(what, False, flags, result, operands, "", (), None, abi, decorations)
        return Found(form, self._function, start, cursor.end, "call", (*arguments,), (*values,))

    def _atomic(self, cursor: Cursor, start: int) -> Found | None:
        self._understood = cursor.start
        if not (operation := cursor.take()).startswith("f"):
            return None
        cursor.take_type()
        cursor.take_value()
        cursor.advance()
        kind = type_of(cursor.take())
        cursor.take_value()
        while cursor.token not in ("monotonic", "acquire", "release", "acq_rel", "seq_cst", ""):
            cursor.take()
        cursor.advance()
        return Found(Form(f"atomicrmw {operation}", result=kind), self._function, start, cursor.end)

    def _call(
        self, cursor: Cursor, keyword: str, flags: tuple[str, ...], start: int
    ) -> Found | None:
        attributes, result = self._up_to_callee(cursor)
        if cursor.token == "asm":
            callee = "inline assembly"
            while cursor.token not in ("(", ""):
                cursor.advance()
        elif cursor.token[:1] == "@" and builtins.may_compute(callee := unquoted(cursor.token)):
            self._understood = cursor.start
            cursor.advance()
        else:
            return None
        operands, arguments, values, modes = self._arguments(cursor)
        is_forced = "musttail" in self._text[max(start - 12, 0) : start]
        obstacle = "it is a musttail call" if is_forced else None
        abi, decorations = self._function.abi, self._metadata.decorations(cursor.end)
        form = Form(
            callee, True, flags, result, operands, attributes, modes, obstacle, abi, decorations
        )
        return Found(form, self._function, start, cursor.end, keyword, arguments, values)

    def _up_to_callee(self, cursor: Cursor) -> tuple[str, Type]:
        """The result's attributes that still hold of the new call, and its type."""
        attributes, result = "", ""
        while cursor.token[:1] not in ("@", '"', "") and cursor.token not in _INDIRECT:
            start, word = cursor.start, cursor.token
            if word[0] == "%" and result:
                break
            if word[0] == "%" or _TYPE.fullmatch(word):
                result = cursor.take_type()
            elif cursor.take() == "noundef" or (word in ("nofpclass", "range") and cursor.take()):
                attributes += self._text[start : cursor.end] + " "
        return attributes, type_of(result)

    def _arguments(
        self, cursor: Cursor
    ) -> tuple[tuple[Type, ...], tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
        """Their types, text and values, and apart from them the strings of metadata."""
        operands, arguments, values, modes = [], [], [], []
        while cursor.token in ("(", ","):
            cursor.advance()
            if cursor.token == ")":
                break
            start, kind, value = cursor.start, cursor.take_type(), ""
            while cursor.token not in (",", ")", ""):
                value = cursor.take()
            if kind == "metadata":
                modes.append(value.strip('"'))
            else:
                operands.append(type_of(kind))
                arguments.append(self._text[start : cursor.end])
                values.append(value)
        cursor.advance()
        return (*operands,), (*arguments,), (*values,), (*modes,)
