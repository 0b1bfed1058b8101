"""Finds the instructions and calls that may need rewriting."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from softfloat.codegen.builtins import spellings
from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.metadata import Decorations, Metadata
from softfloat.codegen.ir.module import Function, Module
from softfloat.codegen.ir.statements import CALLS, HEADERS, Statement
from softfloat.codegen.ir.types import VOID, Type, Value

_PROMISES = ("noundef", "nofpclass", "range")  # of a result, which hold of the new call's too
_PASSING_SCALARS = ('"target-cpu"', '"target-features"', '"use-soft-float"')
_PASSING_VECTORS = ('"min-legal-vector-width"', '"prefer-vector-width"')


class Abi(NamedTuple):
    """The attributes of a function that decide how it passes values, which a callee must share."""

    scalars: tuple[str, ...] = ()
    vectors: tuple[str, ...] = ()


class Form(NamedTuple):
    """All that decides what becomes of a site. A module has few forms, however many sites."""

    what: str  # the opcode, or the callee
    is_call: bool = False
    words: tuple[str, ...] = ()  # its flags, and the attributes of its result
    result: Type = VOID
    operands: tuple[Type, ...] = ()
    modes: tuple[str, ...] = ()  # an intrinsic's metadata, such as round.upward
    obstacle: str | None = None  # why no call can take its place
    abi: Abi = Abi()
    decorations: Decorations = Decorations()

    @property
    def has_float(self) -> bool:
        return any(kind.has_float for kind in (self.result, *self.operands))

    @property
    def flags(self) -> list[str]:
        return [word for word in self.words if word in syntax.FAST_MATH]

    @property
    def promises(self) -> list[str]:
        return [word for word in self.words if word.startswith(_PROMISES)]


class Found(NamedTuple):
    """A statement that can become a call with these arguments."""

    form: Form
    function: Function | None
    statement: Statement
    arguments: Sequence[Value] = ()
    absorbed: Sequence[Statement] = ()  # other instructions whose work that call does


def scan(module: Module, metadata: Metadata, opcodes: Collection[str]) -> Iterator[Found]:
    """Yields those instructions, each call that may compute, and other uses of the builtins."""
    builtins = {f"@{name}" for name in module.functions if spellings.meaning_of(name)}
    for function, statements in module.walk():
        abi = _abi(list(metadata.attributes(function))) if function else Abi()
        for statement in statements:
            opcode = statement.opcode
            is_call = opcode in CALLS
            if is_call or opcode in opcodes or opcode == "atomicrmw":
                found = _found(function, statement, is_call, abi, metadata.decorations(statement))
                yield from filter(None, [found])
            # The first symbol of a header is its own, and that of a direct call is the callee.
            is_named = opcode in HEADERS or (is_call and statement.parts.callee is not None)
            if statement.rest.count("@") > is_named:
                symbols = [name for name in statement.uses if name[0] == "@"]
                for symbol in filter(builtins.__contains__, symbols[is_named:]):
                    form = Form(symbol[1:], True, obstacle="it is not called directly")
                    yield Found(form, function, statement)


def _found(
    function: Function | None,
    statement: Statement,
    is_call: bool,
    abi: Abi,
    decorations: Decorations,
) -> Found | None:
    (words, result, arguments, _, callee), what = statement.parts, statement.opcode
    modes: tuple[str, ...] = ()
    obstacle = None
    if is_call:
        if callee is None or not spellings.may_compute(callee):
            return None
        what, modes = callee, tuple([syntax.unquoted(x.name) for x in arguments if _is_mode(x)])
        arguments = [x for x in arguments if not _is_mode(x)] if modes else arguments
        obstacle = "it is a musttail call" if "musttail" in statement.prefix else None
    elif what in ("fcmp", "atomicrmw"):
        what = f"{what} {words[-1]}"
        if statement.opcode == "atomicrmw" and not words[-1].startswith("f"):
            return None
    types = tuple([x.type for x in arguments])
    form = Form(what, is_call, (*words,), result or VOID, types, modes, obstacle, abi, decorations)
    return Found(form, function, statement, arguments)


def _is_mode(argument: Value) -> bool:
    return argument.type.element == "metadata"


def _abi(attributes: list[str]) -> Abi:
    scalars, vectors = (
        tuple(attribute for attribute in attributes if attribute.startswith(keys))
        for keys in (_PASSING_SCALARS, _PASSING_VECTORS)
    )
    return Abi(scalars, vectors)
