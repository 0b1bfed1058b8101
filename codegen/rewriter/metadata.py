"""What a module's metadata and attributes say about its instructions and functions."""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from softfloat.codegen.rewriter.lexer import Cursor, numbered, unquoted

DECORATIONS = "!spirv.Decorations"
_SATURATED_CONVERSION, _FP_ROUNDING_MODE = "28", "39"
_SPIRV_ROUNDINGS = {"0": "rte", "1": "rtz", "2": "rtp", "3": "rtn"}
_EXECUTION_MODES = {
    "4460": "the module asks for DenormFlushToZero; the bodies flush only with --ftz",
    "4463": "the module asks for RoundingModeRTZ, which the bodies do not follow",
}
_CALL_ATTRIBUTE = re.compile(
    r'[#"(\[=].*|no[a-z]+|read(none|only)|writeonly|\w*memonly|memory|willreturn|mustprogress'
    r"|convergent|strictfp|builtin|alwaysinline|cold|speculatable"
)
_PASSING = "target-cpu|target-features|use-soft-float"
_PASSING_VECTORS = "min-legal-vector-width|prefer-vector-width"


class Location(NamedTuple):
    file: str
    line: int  # 0 where the compiler has merged several
    column: int


class Decorations(NamedTuple):
    saturates: bool = False
    rounding: str | None = None


class Abi(NamedTuple):
    """The attributes of a function that decide how it passes values, which a callee must share."""

    scalars: str = ""
    vectors: str = ""


class Attachment(NamedTuple):
    node: str
    start: int
    end: int


class Metadata:
    def __init__(self, text: str) -> None:
        self._text = text
        self._nodes: dict[str, str] = {}
        self._abis: dict[str, Abi] = {}
        self.has_decorations = DECORATIONS in text
        self._has_locations = "!DILocation" in text

    def attachment(self, end: int, kind: str) -> Attachment | None:
        """Of the instruction whose operands end there."""
        return self._trailer(end)[0].get(kind)

    def instruction_end(self, end: int) -> int:
        return self._trailer(end)[1]

    def _trailer(self, end: int) -> tuple[dict[str, Attachment], int]:
        cursor, attachments = Cursor(self._text, end), {}
        while _CALL_ATTRIBUTE.fullmatch(cursor.token):
            cursor.take()
        while cursor.token == ",":
            start = cursor.start
            cursor.advance()
            name, node = cursor.take(), _take_node(cursor)
            attachments[name] = Attachment(node, start, cursor.end)
        return attachments, cursor.end

    def decorations(self, end: int) -> Decorations:
        if not self.has_decorations or not (attached := self.attachment(end, DECORATIONS)):
            return Decorations()
        found = dict(re.findall(r"\{ i32 (\d+)(?: , i32 (\d+))?", self._expanded(attached.node)))
        rounding = _SPIRV_ROUNDINGS.get(found.get(_FP_ROUNDING_MODE, ""))
        return Decorations(_SATURATED_CONVERSION in found, rounding)

    def location(self, end: int) -> Location | None:
        if not self._has_locations or not (attached := self.attachment(end, "!dbg")):
            return None
        node = self._node(attached.node)
        file = self._node(_field(self._node(_field(node, "scope")), "file"))
        line, column = (int(_field(node, name) or "0") for name in ("line", "column"))
        return Location(unquoted("@" + _field(file, "filename")), line, column)

    def abi(self, attributes: str) -> Abi:
        """From a function's own attributes, which may name groups."""
        if attributes not in self._abis:
            starts = (self._groups.get(name) for name in re.findall(r"#\d+", attributes))
            whole = " ".join([attributes, *(Cursor(self._text, at).take() for at in starts if at)])
            pairs = (
                re.findall(rf'("(?:{names})") = ("[^"]*")', whole)
                for names in (_PASSING, _PASSING_VECTORS)
            )
            self._abis[attributes] = Abi(*("".join(f" {k}={v}" for k, v in p) for p in pairs))
        return self._abis[attributes]

    def modes(self, ftz: bool) -> list[str]:
        """Notes on floating-point modes that the module sets, and the bodies know nothing of."""
        notes = []
        if listed := re.search(r"!spirv\.ExecutionMode\s*=", self._text):
            modes = self._expanded(_take_node(Cursor(self._text, listed.end())))
            notes = [note for n, note in _EXECUTION_MODES.items() if f", i32 {n} " in modes]
        if not ftz and re.search(r'"denormal-fp-math(-f32)?"="p', self._text):
            notes.append("denormal-fp-math allows flushing; the bodies flush only with --ftz")
        return notes

    @cached_property
    def _starts(self) -> dict[str, int]:
        return numbered(self._text, "!")

    @cached_property
    def _groups(self) -> dict[str, int]:
        return numbered(self._text, "#")

    def _node(self, name: str) -> str:
        if name in self._starts and name not in self._nodes:
            self._nodes[name] = _take_node(Cursor(self._text, self._starts[name]))
        return self._nodes.get(name, name)

    def _expanded(self, name: str) -> str:
        """A list, with its members written out."""
        return re.sub(r"!\d+", lambda member: self._node(member[0]), self._node(name))


def _take_node(cursor: Cursor) -> str:
    cursor.take_while(frozenset({"distinct"}))
    head = cursor.take()
    return f"{head} {cursor.take()}" if cursor.token in ("(", "{") else head


def _field(node: str, name: str) -> str:
    pairs = re.findall(r'(\w+) : ("[^"]*"|!?\w+)', node)
    return next((str(value) for key, value in pairs if key == name), "")
