"""Finds the instructions and calls that may need rewriting."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from softfloat.codegen.builtins import spellings
from softfloat.codegen.builtins.images import is_image_access
from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.metadata import Decorations, Metadata
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import CALLS, HEADERS, Instruction, Statement
from softfloat.codegen.ir.types import VOID, Type, Value, mentions_float

_PROMISES = ("noundef", "nofpclass", "range")  # of a result, which hold of the new call's too
_PASSING_SCALARS = ('"target-cpu"', '"target-features"', '"use-soft-float"')
_PASSING_VECTORS = ('"min-legal-vector-width"', '"prefer-vector-width"')


class Abi(NamedTuple):
    """These attributes decide how a function passes values, and a callee must share them."""

    scalars: tuple[str, ...] = ()
    vectors: tuple[str, ...] = ()


class Form(NamedTuple):
    """A form is all that decides what becomes of a site. Many sites share each form."""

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
    """This is a statement that can become a call with these arguments."""

    form: Form
    function: ParsedFunction | None
    statement: Statement
    arguments: Sequence[Value] = ()
    tail: str = ""  # what follows them, which the call keeps
    absorbed: Sequence[Statement] = ()  # other instructions whose work that call does


def scan(module: Module, metadata: Metadata, opcodes: Collection[str]) -> Iterator[Found]:
    """Yields those instructions, each call that may compute, and other uses of the builtins."""
    wanted = {*opcodes, *CALLS, "atomicrmw"}
    unwanted = syntax.OPCODES - wanted
    for entity in module.entities:
        function = entity if isinstance(entity, ParsedFunction) else None
        statements = [entity] if isinstance(entity, Statement) else [entity.header, *entity.body]
        abi = None  # most functions of a library have no site, and do not need it
        for statement in [s for s in statements if s.opcode not in unwanted or "@" in s.rest]:
            opcode, rest = statement.opcode, statement.rest
            symbols = [name[1:] for name in statement.uses if name[0] == "@"] if "@" in rest else []
            if opcode in HEADERS:
                del symbols[0]  # its own name
            elif function and opcode in wanted and _may_be_site(statement, symbols):
                parts, abi = statement.parse(), abi or _abi(metadata.attributes(function))
                if parts.callee in symbols:
                    symbols.remove(parts.callee)
                if site := _found(function, statement, parts, abi, metadata.decorations(statement)):
                    yield site
            elif statement.is_unknown and (kind := mentions_float(rest)):
                yield Found(Form(opcode, operands=(Type(kind[0]),)), function, statement)
            for symbol in symbols:
                if symbol in module.functions and spellings.meaning_of(symbol):
                    form = Form(symbol, True, obstacle="it is not called directly")
                    yield Found(form, function, statement)


def _may_be_site(statement: Statement, symbols: list[str]) -> bool:
    """Rules out, without parsing it, a call with no floats of a function that the model lacks."""
    if statement.opcode not in CALLS or mentions_float(statement.rest):
        return True
    if any(map(is_image_access, symbols)):
        return True
    return any(map(spellings.meaning_of, symbols))


def _found(
    function: ParsedFunction | None,
    statement: Statement,
    parts: Instruction,
    abi: Abi,
    decorations: Decorations,
) -> Found | None:
    """Returns the site, or None for a call or an atomic that does no float arithmetic."""
    (words, result, arguments, tail, callee), what = parts, statement.opcode
    modes: tuple[str, ...] = ()
    obstacle, is_call = None, what in CALLS
    if is_call:
        if callee is None or not spellings.may_compute(what := callee):
            return None
        if "metadata" in statement.rest:
            modes = tuple(syntax.unquoted(x.name) for x in arguments if _is_mode(x))
            arguments = [x for x in arguments if not _is_mode(x)]
        obstacle = "it is a musttail call" if "musttail" in statement.prefix else None
    elif what in ("fcmp", "atomicrmw"):
        if what == "atomicrmw" and not words[-1].startswith("f"):
            return None
        what = f"{what} {words[-1]}"
    types = tuple([x.type for x in arguments])
    form = Form(what, is_call, words, result or VOID, types, modes, obstacle, abi, decorations)
    return Found(form, function, statement, arguments, tail)


def _is_mode(argument: Value) -> bool:
    return argument.type.element == "metadata"


def _abi(attributes: list[str]) -> Abi:
    scalars, vectors = (
        tuple(attribute for attribute in attributes if attribute.startswith(keys))
        for keys in (_PASSING_SCALARS, _PASSING_VECTORS)
    )
    return Abi(scalars, vectors)
