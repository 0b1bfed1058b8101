"""Gives each 64-bit integer of a module two 32-bit lanes, which have the same layout.

An instruction that only moves such a value is respelled. Any other becomes one call of a small
function, so numbered values stay in sequence.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from softfloat.codegen.builtins import spellings
from softfloat.codegen.ir import flow, syntax
from softfloat.codegen.ir.builder import Callee
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.statements import CALLS, Instruction, Statement
from softfloat.codegen.ir.types import INT, LONG, VOID, Type, Value, type_of
from softfloat.codegen.printers.llvm_bodies import calling_convention
from softfloat.codegen.rewriter.without.builtins import COPIES, with_own_builtins
from softfloat.codegen.rewriter.without.indices import with_plain_indices
from softfloat.codegen.rewriter.without.layouts import data_layout, require_same_layout
from softfloat.codegen.rewriter.without.retyping import (
    Retyping,
    StillNeeded,
    require_none,
    without_unused,
)
from softfloat.codegen.rewriter.without.symbols import words_in
from softfloat.codegen.rewriter.without.words import (
    LANEWISE,
    PIECE,
    Lane,
    Words,
    in_words,
    is_array,
)

_WHAT = "64-bit integers"
_MOVES = ("phi", "ret", "freeze", "alloca", "getelementptr", "insertvalue", "extractvalue")
_ON_LANES = ("extractelement", "insertelement", "shufflevector")
_ACCESSES = ("load", "store")
# These take sizes in an i64, which leave no trace in a shader as long as they are constants.
_TAKES_SIZES = re.compile(r"@llvm\.(lifetime|invariant|mem(cpy|move|set)|objectsize)\.")
_RECORDED_TYPE = re.compile(
    r'(?<=!")u?long(\d*)(?: __attribute__\(\(ext_vector_type\((\d+)\)+)?(?=[*"])'
)

_Write = Callable[[Words, list[list[Lane]]], Sequence[Lane]]


class _ToPairs(Retyping):
    def __init__(self) -> None:
        super().__init__(LONG.element)

    def new_type(self, kind: Type) -> Type:
        return in_words(kind)

    def new_constant(self, kind: Type, item: str) -> str:
        lanes = [field[-1] for field in syntax.fields(item)] if kind.lanes else [item]
        lanes *= kind.lanes if item.startswith("splat") else 1
        words = [word for lane in lanes for word in _words_of(lane)]
        words += ["0"] * (words_in(kind.lanes) - len(words))
        pieces = [
            f"<{', '.join(f'i32 {word}' for word in words[at : at + PIECE.lanes])}>"
            for at in range(0, len(words), PIECE.lanes)
        ]
        return f"[{', '.join(f'{PIECE} {x}' for x in pieces)}]" if is_array(kind) else pieces[0]

    def is_invalid(self, word: str) -> bool:
        return word in ("range", "signext", "zeroext")


def _words_of(literal: str) -> list[str]:
    if literal in ("undef", "poison", "zeroinitializer"):
        return [literal] * 2
    number = int(literal[1:], 16) if literal[0] in "us" else int(literal)
    return [str(((number >> shift) + 2**31) % 2**32 - 2**31) for shift in (0, 32)]


_PAIRS = _ToPairs()


def has_wide_pointers(module: Module) -> bool:
    """Tells whether a module's size_t has 64 bits."""
    if layout := data_layout(module):
        return not re.search(r"(^|-)p0?:32:", layout)
    return module.triple.split("-")[0] not in ("spir", "spirv32", "nvptx")


def with_pairs(module: Module) -> Module:
    """Returns the module without 64-bit integers, or raises `StillNeeded`."""
    if has_wide_pointers(module):
        raise StillNeeded(
            f"the module cannot do without {_WHAT}: its target has a size_t of 64 bits. "
            "Compile the kernel for spir, as `rewrite` does with a .cl file"
        )
    if data_layout(module).startswith("E"):
        raise StillNeeded(f"the module cannot do without {_WHAT}: its target is big-endian")
    if not any(map(_is_affected, module.statements)):
        return module
    require_same_layout(module, LONG, in_words(LONG))
    # A replaced site leaves its builtin declared, which would otherwise be defined in words.
    declared = (f for f in module.functions.values() if not f.is_defined)
    module = without_unused(module, (f for f in declared if _is_affected(f.header)))
    return _Splitter(with_plain_indices(with_own_builtins(module))).run()


def _is_affected(statement: Statement) -> bool:
    if statement.name.startswith("!") or not _PAIRS.is_in(statement.rest):
        return False
    return not _TAKES_SIZES.search(statement.rest) or "i64 %" in statement.rest


class _Splitter:
    def __init__(self, module: Module) -> None:
        self._module, self._symbols = module, module.symbols
        self._helpers: dict[tuple[object, ...], Callee] = {}
        self._obstacles: dict[Statement, str] = {}

    def run(self) -> Module:
        module = self._module
        inside = {s for function in module.defined.values() for s in function.body}
        changes: dict[Statement, list[Statement]] = {}
        for statement in module.statements:
            if statement.name.startswith("!"):
                changes[statement] = [_recorded(statement)]
            elif _is_affected(statement):
                try:
                    _require_splittable(statement)
                    split = self._instruction(statement) if statement in inside else statement
                    changes[statement] = [_PAIRS.of_statement(split)]
                except StillNeeded as error:
                    self._obstacles[statement] = str(error)
        require_none(module, _WHAT, self._obstacles)
        declared = {name for name, f in module.functions.items() if not f.is_defined}
        declared = {name for name in declared if _is_affected(module.functions[name].header)}
        module = module.replaced(changes).extended(self._helpers.values())
        return without_unused(module, [module.functions[name] for name in declared])

    def _instruction(self, statement: Statement) -> Statement:
        """Returns an instruction that only moves 64-bit integers, and does the same."""
        opcode = statement.opcode
        if opcode in _MOVES or opcode.startswith("#dbg") or not _PAIRS.is_in(statement.rest):
            return statement
        parts = statement.parse()
        kinds = [x.type for x in parts.operands]
        if opcode in CALLS:
            return self._call(statement, parts)
        if all(kind.lane != LONG for kind in (parts.type or VOID, *kinds)):
            return statement  # it has pointers to them, or structs of them
        if opcode in _ACCESSES and "atomic" not in parts.words:
            return self._access(statement, parts)
        if opcode == "bitcast" and kinds[0] != parts.type:
            if any(_is_padded(kind) or is_array(kind) for kind in (*kinds, parts.type or VOID)):
                raise StillNeeded(f"a bitcast from {kinds[0]} to {parts.type} cannot be split")
            return statement
        if opcode == "bitcast" and not is_array(kinds[0]):
            return statement
        if opcode in _ON_LANES:
            return self._on_lanes(statement, parts)
        return self._lanewise(statement, parts, parts.words[-1] if opcode == "icmp" else opcode)

    def _call(self, statement: Statement, parts: Instruction) -> Statement:
        callee = parts.callee
        if callee is None or callee in self._module.defined or callee.startswith("llvm.dbg."):
            return statement.without_attachment("!range")
        name = spellings.plain_name(callee)
        if name in COPIES:  # `with_own_builtins` renamed it
            return statement
        if not callee.startswith("llvm."):
            raise StillNeeded(f"{name} has a 64-bit integer in its type")
        return self._lanewise(statement, parts, name)

    def _lanewise(self, statement: Statement, parts: Instruction, what: str) -> Statement:
        result, operands = parts.type or VOID, parts.operands
        if what in ("llvm.ctlz", "llvm.abs"):
            operands = operands[:1]  # the second only says which results may be poison
        widths = {kind.bits for kind in (result, *(x.type for x in operands))}
        if what not in LANEWISE or any(bits > 32 and bits != 64 for bits in widths):
            raise StillNeeded(
                f"{'atomic ' * (what in _ACCESSES)}{what} has no form in 32-bit words"
            )

        def write(words: Words, given: list[list[Lane]]) -> list[Lane]:
            count = result.lanes or 1  # one condition may serve every lane of a select
            lanes = zip(*(x * (count // len(x)) for x in given), strict=True)
            return [words.computed(what, lane, result.lane) for lane in lanes]

        return self._as_call(statement, what, result, operands, write)

    def _on_lanes(self, statement: Statement, parts: Instruction) -> Statement:
        """Replaces an instruction that takes lanes from vectors, or puts one in."""
        *operands, last = parts.operands
        vector = operands[0].type
        if statement.opcode == "shufflevector":
            listed = [field[-1] for field in syntax.fields(last.name.removeprefix("splat "))]
            listed = listed if last.name[0] == "<" else (listed or ["0"]) * last.type.lanes
            mask = [int(x) if x.isdecimal() else 0 for x in listed]
            result, what = Type(vector.element, len(mask)), f"shuffle {mask}"
            return self._as_call(statement, what, result, operands, partial(_shuffled, mask))
        is_insertion = statement.opcode == "insertelement"
        result, write = (vector, _inserted) if is_insertion else (vector.lane, _extracted)
        return self._as_call(statement, statement.opcode, result, parts.operands, write)

    def _access(self, statement: Statement, parts: Instruction) -> Statement:
        """Has a load or a store of three lanes touch only those, since no padding need follow."""
        *stored, address = parts.operands
        kind = stored[0].type if stored else parts.type or VOID
        if not _is_padded(kind):
            return statement.without_attachment("!range")
        stated = re.search(r"align (\d+)", parts.tail)
        details = f", align {min(int(stated[1]), 4) if stated else 4}"

        def write(words: Words, given: list[list[Lane]]) -> list[Lane]:
            base = given[-1][0][0]
            pointer = Type(base.type.element.replace(str(in_words(kind)), str(INT)))
            base = words.cast("bitcast", base, pointer)
            places = [words.address(INT, base, at) for at in range(2 * kind.lanes)]
            if not stored:
                loaded = [words.load(INT, place, details) for place in places]
                return [loaded[at : at + 2] for at in range(0, len(loaded), 2)]
            for word, place in zip(chain(*given[0]), places, strict=True):
                words.store(word, place, details)
            return []

        what, result = statement.opcode + details, VOID if stored else kind
        return self._as_call(statement, what, result, [*stored, address], write)

    def _as_call(
        self, statement: Statement, what: str, result: Type, given: Sequence[Value], write: _Write
    ) -> Statement:
        """Returns a call, still in the old types, of a function that is written only once."""
        kinds = tuple(x.type for x in given)
        if (key := (what, result, kinds)) not in self._helpers:
            self._helpers[key] = self._helper(what, result, kinds, write)
        callee, place = self._helpers[key]._replace(result=result), statement.attachment("!dbg")
        call = flow.call(statement.name, callee, (Value(x.type, x.name) for x in given))
        rest = f"{call.rest}, !dbg {place}" if place else call.rest
        return Statement(statement.gap, call.prefix, call.name, call.opcode, rest)

    def _helper(self, what: str, result: Type, kinds: Sequence[Type], write: _Write) -> Callee:
        words, triple = Words(self._module.triple), self._module.triple
        given = [words.unpacked(words.parameter(_PAIRS.of_type(kind)), kind) for kind in kinds]
        lanes = write(words, given)
        width = f"x{result.lanes}" if result.lanes else ""
        name = "_".join(["softfloat_words", *re.findall(r"\w+", f"{what} {width}")])
        while name in self._symbols:
            name += "_"
        self._symbols.add(name)
        returned = words.repacked(lanes, result) if lanes else Value(VOID, "")
        attributes = "alwaysinline nounwind" + ("" if words.uses_memory else " readnone")
        return words.define(name, returned, calling_convention(triple), "internal", attributes)


def _is_padded(kind: Type) -> bool:
    return kind.lane == LONG and words_in(kind.lanes) > 2 * (kind.lanes or 1)


def _require_splittable(statement: Statement) -> None:
    """Refuses the types and constants that have no form in words."""
    if reason := _PAIRS.computing_constant(statement):
        raise StillNeeded(reason)
    if statement.opcode == "getelementptr" and re.search(r", <\d+ x i64> [^a]", statement.rest):
        raise StillNeeded("an address has a vector of 64-bit indices")
    # Such a member would become an array, which has less alignment than a vector.
    structs = " ".join(item for item in statement.items if "{" in item and item[0] != "!")
    if any(is_array(type_of(vector)) for vector in re.findall(r"<\d+ x i64>", structs)):
        raise StillNeeded("a struct has a vector of more than eight 64-bit lanes")


def _extracted(words: Words, given: list[list[Lane]]) -> list[Lane]:
    lanes, ((index,),) = given
    return [words.picked(lanes, index)]


def _inserted(words: Words, given: list[list[Lane]]) -> list[Lane]:
    lanes, (new,), ((index,),) = given
    return [words.chosen(words.binary("icmp eq", index, at), new, x) for at, x in enumerate(lanes)]


def _shuffled(mask: Sequence[int], _words: Words, given: list[list[Lane]]) -> list[Lane]:
    return [[*given[0], *given[1]][at] for at in mask]


def _recorded(node: Statement) -> Statement:
    """Returns a node of metadata that names the words of an argument's type, or of a hint's."""

    def vector_of_words(match: re.Match[str]) -> str:
        return f"uint{words_in(int(match[1] or match[2] or 1))}"

    text = node.opcode + node.rest
    if not text.startswith("!{"):
        return node
    text = _RECORDED_TYPE.sub(vector_of_words, text)
    is_hint = re.search(r"i64>? (undef|poison)", text)
    return _PAIRS.of_statement(node.with_text(text)) if is_hint else node.with_text(text)
