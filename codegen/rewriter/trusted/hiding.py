"""Hides from a driver's compiler what it would simplify wrongly, behind a zero that it cannot know.

Some take x + 0 for x, and x * 0 for 0. Unrolling and folding can turn almost any value into such a
constant. So each float is hidden where it enters the arithmetic, unless it is sure to be unknown.
Some also turn `a < b ? a : b` into a minimum, which flushes, or take `a - b` for 0 once they see
that the two are equal. They cannot if `b` is hidden again.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from itertools import count

from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.flow import Flow, call, phis_first, with_operands
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module, ParsedFunction, reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import INT, LONG, Value
from softfloat.codegen.printers.llvm_bodies import CPUS
from softfloat.codegen.rewriter.trusted.arrays import ADDRESSING
from softfloat.codegen.rewriter.trusted.library import UNTRACEABLE, StepLibrary
from softfloat.codegen.rewriter.trusted.methods import COMPARISONS, Rule
from softfloat.codegen.rewriter.trusted.nans import SETTLE
from softfloat.codegen.rewriter.trusted.quanta import format_of
from softfloat.codegen.rewriter.trusted.values import is_float, literals, moved
from softfloat.spec.trust import Level

# Not the group's id: NVIDIA's Vulkan driver 580 loses values made from that in a long kernel.
_GLOBAL_ID = "_Z13get_global_idj"
_THREAD_ID = "llvm.nvvm.read.ptx.sreg.tid.x"
_COMPILED_BY_LLVM = ("amdgcn", *CPUS)  # which simplifies nothing wrongly
_BUFFERS = (1, 3)  # the address spaces of global and of local memory
_ZERO = Value(INT, "%softfloat.zero")
_ORDINARY = (2.0**-14, 2.0**15)  # a constant between these is a normal number in every format


class Hiding:
    """Rewrites one function of a module."""

    def __init__(
        self, module: Module, function: ParsedFunction, flow: Flow, library: StepLibrary
    ) -> None:
        self._module, self._flow, self._library = module, flow, library
        self._made = {s.name: s for s in flow.instructions() if s.name}
        is_kernel = not KERNEL_CONVENTIONS.isdisjoint(function.signature.words)
        self._arguments = {x.name for x in function.signature.operands if is_kernel}
        self._punned = [self._origin(x) for s in flow.instructions() if (x := _fills(s))]
        self._after = defaultdict[str, list[Statement]](list)  # by the value; "" is the entry
        self._hidden: dict[tuple[Value, str], Value] = {}
        self._numbers = count()

    def rewrite(self) -> None:
        flow, folds = self._flow, self._library.methods.trust.folds_constants
        if (
            self._module.triple.startswith(_COMPILED_BY_LLVM)
            and _GLOBAL_ID not in self._module.functions
        ):
            return
        users = (
            reachable(self._moves_into, *filter(self._is_sink, flow.instructions()))
            if folds
            else set()
        )
        changed = {}
        for statement in flow.instructions():
            if statement in users or self._must_look_unlike(statement):
                changed[statement] = with_operands(statement, self._operands(statement, folds))
        if not self._hidden:
            return

        def with_hidden(name: str) -> list[Statement]:
            return [
                x for hide in self._after.pop(name, ()) for x in (hide, *with_hidden(hide.name))
            ]

        start = [call(_ZERO.name, self._zero(), []), *with_hidden("")]
        for label, block in flow.blocks.items():
            rest = (x for s in block for x in (changed.get(s, s), *with_hidden(s.name)))
            flow.blocks[label], start = phis_first([*start, *rest]), []

    def _is_sink(self, statement: Statement) -> bool:
        """Tells whether an instruction computes with floats, or stores one that a load may get."""
        is_store = statement.opcode == "store" and bool(_floats(statement))
        return is_store or self._library.computes(statement)

    def _moves_into(self, statement: Statement) -> list[Statement]:
        """Returns the moves that make a statement's floats."""
        sources = (self._made.get(x.name) for x in _floats(statement))
        return [source for source in sources if source and _passes_on(source)]

    def _operands(self, statement: Statement, folds: bool) -> list[Value]:
        """Returns a statement's operands, with those hidden that must be."""
        operands = [Value(x.type, x.name) for x in statement.parse().operands]
        shown = self._harmless_constant(statement, operands)
        for position, x in enumerate(operands if folds else ()):
            if position != shown and is_float(x.type) and not self._is_unknown(x):
                operands[position] = self._hide(x, "xor")
        if self._must_look_unlike(statement):
            operands[-1] = self._hide(operands[-1], "add")
        return operands

    def _harmless_constant(self, statement: Statement, operands: list[Value]) -> int | None:
        """Returns the position of one constant in a step that leaves nothing to simplify."""
        step = self._library.step_of(statement)
        if step is None or not is_float(operands[0].type) or self._cancels(operands[0]):
            return None  # such a compiler would take x * 3 + x * -3 for 0
        function = step.request.meaning.function
        return next((i for i, x in enumerate(operands) if _is_harmless(x, function, i)), None)

    def _cancels(self, operand: Value) -> bool:
        """Tells whether the compiler takes a difference of equal floats of that type for 0."""
        return self._library.methods.level("cancel", format_of(operand)) < Level.NORMAL

    def _must_look_unlike(self, statement: Statement) -> bool:
        """Tells whether the compiler must not see which value a step's last operand is."""
        step, methods = self._library.step_of(statement), self._library.methods
        if step is None or not is_float(step.request.operands[0]):
            return False
        first = statement.parse().operands[0]
        if not step.request.result.has_float:
            fmt = format_of(first)
            return methods.level("select", fmt) < methods.least(COMPARISONS, fmt)
        return step.request.meaning.function in ("sub", "fneg") and self._cancels(first)

    def _is_unknown(self, value: Value) -> bool:
        if (statement := self._made.get(value.name)) is None:
            return value.name in ("undef", "poison", *self._arguments)
        if step := self._library.step_of(statement):
            return step.method.rule is not Rule.WHOLE or step.request.operands[0].has_float
        if statement.opcode == "load":
            return self._is_in_unknown_memory(statement.parse().operands[0])
        return _passes_on(statement)

    def _is_in_unknown_memory(self, address: Value) -> bool:
        """Tells whether an address is in a buffer to which the function writes only floats."""
        own, space = self._origin(address), address.type.address_space
        others = [x for x in self._punned if x.type.address_space == space]
        is_apart = all(
            x.name != own.name and self._made.keys().isdisjoint([x.name, own.name]) for x in others
        )
        return space in _BUFFERS and is_apart

    def _origin(self, address: Value) -> Value:
        """Returns the argument or variable that an address is in, as far as that is plain."""
        while (made := self._made.get(address.name)) and made.opcode in ADDRESSING:
            address = made.parse().operands[0]
        return address

    def _hide(self, value: Value, opcode: str) -> Value:
        """Returns a value combined with the zero by that instruction, just after it is made."""
        if (value, opcode) not in self._hidden:
            name = f"softfloat_hide_{opcode}_{value.type.suffix}"
            helper = self._library.helper(name, [value.type, INT], partial(_with_zero, opcode))
            hide = call(f"%softfloat.hidden.{next(self._numbers)}", helper, [value, _ZERO])
            is_made = value.name in self._made or value in self._hidden.values()
            self._after[value.name if is_made else ""].append(hide)
            self._hidden[value, opcode] = Value(value.type, hide.name)
        return self._hidden[value, opcode]

    def _zero(self) -> Callee:
        """Returns a function that gives zero, though no compiler can tell: n(n + 1) is even."""
        triple, own = self._module.triple, self._module.functions.get(_GLOBAL_ID)
        if own:
            words, size, *_ = own.signature
            source = Callee(_GLOBAL_ID, size or INT, "spir_func" if "spir_func" in words else "")
        elif triple.startswith("nvptx"):
            source = declared(_THREAD_ID, INT, [])
        else:
            size = INT if triple.split("-")[0] in ("spir", "spirv32") else LONG
            source = declared(
                _GLOBAL_ID, size, [INT], self._library.convention, "nounwind readnone"
            )
        dimension = [Value(INT, "0")] if source.name == _GLOBAL_ID else []

        def write(builder: Builder) -> Value:
            n = builder.resized(builder.call(source, dimension), INT)
            return builder.binary("and", builder.binary("mul", n, builder.binary("add", n, 1)), 1)

        return self._library.helper("softfloat_unknown_zero", [], write)


def _floats(statement: Statement) -> list[Value]:
    return [x for x in statement.parse().operands if is_float(x.type)]


def _passes_on(statement: Statement) -> bool:
    return bool(moved(statement)) or SETTLE in statement.rest or UNTRACEABLE in statement.rest


def _is_harmless(value: Value, function: str, position: int) -> bool:
    """Tells whether an operand is a constant that gives a compiler no reason to change a step."""
    numbers, (least, most) = literals(value), _ORDINARY
    if not (numbers and all(least <= abs(x) <= most for x in numbers)):
        return False
    return position == 0 if function == "div" else all(abs(x) != 1 for x in numbers)


def _fills(statement: Statement) -> Value | None:
    """Returns the address at which an instruction may write constants that no step has hidden."""
    if statement.opcode == "store":
        return None if _floats(statement) else statement.parse().operands[1]
    if statement.opcode != "call" or not (
        "@llvm.mem" in statement.rest or "vstore" in statement.rest
    ):
        return None
    places = [x for x in statement.parse().operands if x.type.address_space is not None]
    copies_a_buffer = len(places) == 2 and places[1].type.address_space in _BUFFERS
    return places[0] if places and not copies_a_buffer else None


def _with_zero(opcode: str, builder: Builder, x: Value, zero: Value) -> Value:
    bits = builder.cast("bitcast", x, x.type.of_integers(x.type.bits))
    changed = builder.binary(opcode, bits, builder.resized(zero, bits.type.lane))
    return builder.cast("bitcast", changed, x.type)
