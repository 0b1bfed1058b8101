"""Writes new functions, in syntax that LLVM 14 and later all read, but for the type `ptr`."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, repeat
from typing import NamedTuple

from softfloat.codegen.ir.types import INT, NOTHING, VOID, Type, Value, pointer, struct_of


class Callee(NamedTuple):
    """A function that can be called, with all the text that a module needs for that."""

    name: str
    result: Type = VOID
    convention: str = ""
    definitions: Mapping[str, str] = {}  # its own and all that it uses, by symbol


def declared(
    name: str,
    result: Type,
    parameters: Sequence[Type | Value],
    convention: str = "",
    attributes: str = "",
    extension: str = "",
) -> Callee:
    """Returns a function that the module's consumer supplies. `extension` is of its result."""
    listed = ", ".join(map(str, parameters))
    text = _spaced("declare", convention, extension, result, f'@"{name}"({listed})', attributes)
    return Callee(name, result, convention, {name: f"{text}\n"})


def definitions_of(callees: Iterable[Callee], present: Container[str] = ()) -> str:
    """Returns the text of the functions and of all that they need, but for the present symbols."""
    texts = {name: text for callee in callees for name, text in callee.definitions.items()}
    return "".join(f"\n{text}" for name, text in texts.items() if name not in present)


def constant(kind: Type, number: object) -> Value:
    """Returns a constant that has that number in every lane."""
    lanes = ", ".join([f"{kind.element} {number}"] * kind.lanes)
    return Value(kind, f"<{lanes}>" if kind.lanes else str(number))


class Builder:
    """Writes one function. Each method adds instructions, and returns their result.

    Scalars and numbers that are given beside a vector serve every lane.
    """

    def __init__(self) -> None:
        self.parameters: list[Value] = []
        self.definitions: dict[str, str] = {}  # of all that it calls, by symbol
        self.uses_memory = False
        self.block = "entry"  # the label of the one that is being written
        self._latch = ""  # the label of the block that jumps back, in the loop that ended last
        self._lines, self._numbers = ["entry:"], count()

    def parameter(self, kind: Type, *attributes: str, name: str = "") -> Value:
        name = f"%{name or f'p{len(self.parameters)}'}"
        self.parameters.append(Value(kind, name, attributes))
        return Value(kind, name)

    def define(
        self,
        name: str,
        returned: Value = NOTHING,
        convention: str = "",
        linkage: str = "",
        attributes: str = "",
        extension: str = "",
    ) -> Callee:
        """Ends the function by returning that value. `extension` is signext, zeroext or empty."""
        signature = f'@"{name}"({", ".join(map(str, self.parameters))})'
        words = linkage, convention, extension, returned.type, signature, attributes
        lines = [_spaced("define", *words, "{"), *self._lines, f"  ret {returned}", "}\n"]
        return Callee(name, returned.type, convention, self.definitions | {name: "\n".join(lines)})

    def variable(self, address: Value, linkage: str, contents: str, kind: str = "global") -> None:
        """Defines a global variable. `contents` is its type, and any initial value."""
        space = f"addrspace({address.type.address_space})"
        self.definitions[address.name[1:]] = (
            f"{address.name} = {linkage} {space} {kind} {contents}\n"
        )

    def emit(self, kind: Type, instruction: str) -> Value:
        value = NOTHING if kind == VOID else Value(kind, f"%v{next(self._numbers)}")
        self._lines.append(f"  {value.name} = {instruction}" if value.name else f"  {instruction}")
        return value

    def like(self, model: Value, x: Value | float) -> Value:
        """Returns `x` with as many lanes as the model has. A number takes the model's type."""
        if not isinstance(x, Value):
            return constant(model.type, x)
        lanes = model.type.lanes
        return self.gathered([x] * lanes, lanes) if lanes and not x.type.lanes else x

    def binary(self, opcode: str, x: Value, y: Value | float) -> Value:
        """Adds an instruction of two operands. A comparison's opcode includes its predicate."""
        kind = x.type.of_integers(1) if "cmp" in opcode else x.type
        return self.emit(kind, f"{opcode} {x}, {self.like(x, y).name}")

    def cast(self, opcode: str, value: Value, to: Type) -> Value:
        return value if value.type == to else self.emit(to, f"{opcode} {value} to {to}")

    def resized(self, value: Value, to: Type, signed: bool = False) -> Value:
        """Converts between integers, or between floats, of two widths."""
        if to.bits < value.type.bits:
            return self.cast("fptrunc" if to.has_float else "trunc", value, to)
        return self.cast("fpext" if to.has_float else "sext" if signed else "zext", value, to)

    def select(self, condition: Value, x: Value, y: Value) -> Value:
        return self.emit(x.type, f"select {condition}, {x}, {y}")

    def lane(self, value: Value, lane: int) -> Value:
        if not value.type.lanes:
            return value
        return self.emit(value.type.lane, f"extractelement {value}, i32 {lane}")

    def lanes(self, value: Value) -> list[Value]:
        return [self.lane(value, lane) for lane in range(value.type.lanes or 1)]

    def gathered(self, values: Sequence[Value], lanes: int) -> Value:
        """Returns a vector of the values or, for no lanes, the one scalar."""
        if not lanes:
            return values[0]
        vector = Value(Type(values[0].type.element, lanes), "zeroinitializer")
        for lane, value in enumerate(values):
            vector = self.emit(vector.type, f"insertelement {vector}, {value}, i32 {lane}")
        return vector

    def struct(self, members: Sequence[Value]) -> Value:
        whole = Value(struct_of(x.type for x in members), "zeroinitializer")
        for position, member in enumerate(members):
            whole = self.emit(whole.type, f"insertvalue {whole}, {member}, {position}")
        return whole

    def packed(self, members: Sequence[Value], result: Type) -> Value:
        """Returns the result of that type that holds the values, as `Type.members` lists them."""
        if len(members) > 1:
            return Value(result, self.struct(members).name)
        return members[0] if members else NOTHING

    def members(self, whole: Value, kinds: Sequence[Type]) -> list[Value]:
        """Returns the members of a struct, which have these types. One type means no struct."""
        if len(kinds) == 1:
            return [whole]
        return [self.emit(kind, f"extractvalue {whole}, {i}") for i, kind in enumerate(kinds)]

    def address(self, kind: Type, base: Value, index: Value | int, inbounds: bool = False) -> Value:
        """Returns the address of an element in an array of that type."""
        index = index if isinstance(index, Value) else constant(INT, index)
        opcode = "getelementptr inbounds" if inbounds else "getelementptr"
        return self.emit(base.type, f"{opcode} {kind}, {base}, {index}")

    def load(self, kind: Type, address: Value, details: str = "") -> Value:
        """Loads a value. `details` follow the operands, as in ", align 4"."""
        self.uses_memory = True
        return self.emit(kind, f"load {kind}, {address}{details}")

    def store(self, value: Value, address: Value, details: str = "") -> Value:
        self.uses_memory = True
        return self.emit(VOID, f"store {value}, {address}{details}")

    def call(self, callee: Callee, arguments: Sequence[Value], attributes: str = "") -> Value:
        """Calls a function. A callee whose name starts with % is a pointer to one."""
        self.definitions |= callee.definitions
        name = callee.name if callee.name[0] == "%" else f'@"{callee.name}"'
        call = f"{name}({', '.join(map(str, arguments))})"
        text = _spaced("call", callee.convention, callee.result, call, attributes)
        return self.emit(callee.result, text)

    def call_for_outputs(
        self, callee: Callee, arguments: Sequence[Value], others: Sequence[Type]
    ) -> list[Value]:
        """Calls a function that returns its first output, and stores the others as remquo does."""
        slots = [self.emit(pointer(), f"alloca {kind}") for kind in others]
        return [self.call(callee, [*arguments, *slots]), *map(self.load, others, slots)]

    def intrinsic(self, name: str, *operands: Value | float, result: Type | None = None) -> Value:
        """Calls an intrinsic, whose name takes the types of its result and its first operand."""
        first = operands[0]
        assert isinstance(first, Value)
        arguments, result = [self.like(first, x) for x in operands], result or first.type
        suffixes = dict.fromkeys([result.suffix, first.type.suffix])
        callee = declared(".".join([name, *suffixes]), result, [x.type for x in arguments])
        return self.call(callee, arguments)

    def leading_zeros(self, x: Value) -> Value:
        defined_for_zero = Value(Type("i1"), "false")
        callee = declared(f"llvm.ctlz.{x.type.suffix}", x.type, [x.type, defined_for_zero.type])
        return self.call(callee, [x, defined_for_zero])

    def label(self, word: str) -> str:
        """Returns a new label, for `begin` to place."""
        return f"{word}.{next(self._numbers)}"

    def begin(self, label: str) -> None:
        self.block = label
        self._lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        self.emit(VOID, f"br label %{label}")

    def branch(self, condition: Value, if_true: str, if_false: str) -> None:
        self.emit(VOID, f"br {condition}, label %{if_true}, label %{if_false}")

    def phi(self, incoming: Mapping[str, Value]) -> Value:
        """Returns the value that comes from whichever block ran last."""
        kind = next(iter(incoming.values())).type
        pairs = (f"[{value.name}, %{block}]" for block, value in incoming.items())
        return self.emit(kind, f"phi {kind} {', '.join(pairs)}")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Runs what is written inside only if the condition holds."""
        then, after = self.label("then"), self.label("after")
        self.branch(condition, then, after)
        self.begin(then)
        yield
        self.jump(after)
        self.begin(after)

    @contextmanager
    def loop(self, turns: Value) -> Iterator[Value]:
        """Repeats what is written inside, at least once, and gives it the turn's number."""
        before, (start, end, after) = self.block, map(self.label, ("loop", "end", "after"))
        following = Value(turns.type, f"%{start}.next")
        self.jump(start)
        self.begin(start)
        yield (turn := self.phi({before: constant(turns.type, 0), end: following}))
        self.jump(end)
        self.begin(end)
        self.emit(VOID, f"{following.name} = add nuw nsw {turn}, 1")
        self.branch(self.binary("icmp ult", following, turns), start, after)
        self._latch = end
        self.begin(after)

    def for_each_lane(
        self, compute: Callable[[list[Value]], Sequence[Value]], operands: Sequence[Value]
    ) -> list[Value]:
        """Writes a loop that computes with one lane of each operand, and returns its outputs.

        The lanes wait in queues, which move up at each turn. clspv would miscompile a variable
        index into a vector of more than four lanes.
        """
        count, before = max(x.type.lanes for x in operands), self.block
        given = [self.lanes(x) for x in operands]
        phis: list[tuple[Value, str, Value]] = []  # each has its first value, and then its next

        def places(kind: Type, length: int) -> list[Value]:
            return [Value(kind, f"%v{next(self._numbers)}") for _ in range(length)]

        with self.loop(constant(INT, count)):
            top, outputs = len(self._lines), []
            queues = [places(lanes[0].type, len(lanes)) for lanes in given]
            for queue, lanes in zip(queues, given, strict=True):
                phis += zip(queue, (x.name for x in lanes), [*queue[1:], queue[0]], strict=True)
            for output in compute([queue[0] for queue in queues]):
                earlier = places(output.type, count - 1)
                outputs.append([*earlier, output])
                phis += zip(earlier, repeat("zeroinitializer"), outputs[-1][1:], strict=False)
        # The outputs' types were not known at the top of the loop, where the phis must stand.
        self._lines[top:top] = [
            f"  {x.name} = phi {x.type} [{first}, %{before}], [{following.name}, %{self._latch}]"
            for x, first, following in phis
        ]
        return [self.gathered(lanes, count) for lanes in outputs]


def _spaced(*words: object) -> str:
    return " ".join(filter(None, map(str, words)))
