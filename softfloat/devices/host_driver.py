"""Writes the function that runs a kernel for each work-item of a range, on this processor.

Without barriers, that is a nest of loops. With them, each work-item of a workgroup is a coroutine
with a stack of its own, and they take turns, in order, from one barrier to the next. C's
makecontext starts a coroutine. _setjmp and _longjmp switch between them, since swapcontext would
make a system call each time.

The model's driver can also take the work-items in the opposite order, which shows up races.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np

from softfloat.codegen.builtins.stand_ins import DIMENSIONS, flattened
from softfloat.codegen.builtins.table import QUERIES
from softfloat.codegen.ir.builder import Builder, Callee, constant, declared
from softfloat.codegen.ir.types import BYTE, INT, VOID, Type, Value, pointer
from softfloat.devices.parameters import SCALAR, Parameter
from softfloat.devices.retarget import DRIVER, KernelCall
from softfloat.spec.formats import Array

COROUTINE = "softfloat.coroutine"  # the function in which each coroutine starts
# The state of a coroutine is a jmp_buf, a byte that is set until it starts, and a ucontext_t.
_IS_NEW, _CONTEXT, _STATE_BYTES = 512, 576, 5696
_STATE = Type(f"[{_STATE_BYTES} x i8]")


def _variable(name: str) -> Value:
    return Value(pointer(), f"@softfloat.{name}")


# The driver keeps the answer of each work-item function in a variable.
_ANSWERS = {(name, axis): _variable(f"{name}.{axis}") for name in QUERIES for axis in "xyz"}
_EXIT, _SCHEDULER = _variable("exit"), _variable("scheduler")  # each is a state to switch to
_RUNNING = _variable("running")  # points to the state of the coroutine whose turn it is
_BARRIER = _variable("barrier")  # the number of the barrier that ended the turn, or 0 for none
_ERROR = _variable("error")  # the number that the driver returns


class _Context(ctypes.Structure):
    """The start of Linux's ucontext_t, which says where a coroutine's stack is."""

    _fields_ = (
        ("flags", ctypes.c_ulong),
        ("link", ctypes.c_void_p),
        ("stack", ctypes.c_void_p),
        ("stack_flags", ctypes.c_int),
        ("stack_size", ctypes.c_size_t),
    )


def new_coroutines(function: int, stacks: Sequence[int], stack_size: int) -> Array:
    """Returns the states of coroutines that will each start in a function, on their own stack."""
    states, library = np.zeros((len(stacks), _STATE_BYTES), np.uint8), ctypes.CDLL(None)
    states[:, _IS_NEW] = 1
    for number, (state, stack) in enumerate(zip(states, stacks, strict=True)):
        context = _Context.from_address(state.ctypes.data + _CONTEXT)
        library.getcontext(ctypes.byref(context))
        # Stacks that all ended alike would compete for the same few lines of the cache.
        context.stack, context.stack_size = stack, stack_size - 320 * (number % 256)
        library.makecontext(ctypes.byref(context), ctypes.c_void_p(function), 0)
    return states


def query(builder: Builder, name: str, axis: str) -> Value:
    """Reads the answer of a work-item function, such as "local_id" along "x"."""
    return builder.load(INT, _ANSWERS[name, axis])


def barrier(builder: Builder) -> Value:
    """Ends the turn of the running work-item."""
    return builder.call(_switch(), [builder.load(pointer(), _RUNNING), _SCHEDULER])


def note_barrier(builder: Builder, number: Value) -> None:
    """Records which barrier comes next. The driver returns its number if a work-item misses it."""
    builder.store(number, _BARRIER)


def stop(builder: Builder, error: Value) -> None:
    """Makes the driver return that number at once."""
    builder.store(error, _ERROR)
    _resume(builder, _EXIT)


class Needs(NamedTuple):
    """What a kernel needs of its driver."""

    has_barriers: bool
    may_alias: bool
    is_reversible: bool  # which keeps the loops from being vectorised


def driver(parameters: Sequence[Parameter], needs: Needs, call: KernelCall) -> Callee:
    """Writes the function that a launch calls, which returns 0 or the number of an error.

    It takes the fields of a `Grid` in order and then whether to go backwards, the states of the
    coroutines, and the kernel's places.
    """
    builder = Builder()
    arguments = [builder.parameter(pointer()) for _ in range(2 + len(parameters))]
    builder.store(constant(INT, 0), _ERROR)
    with _saved(builder, _EXIT):
        over_range = _in_turns if needs.has_barriers else _in_loops
        builder.call(over_range(parameters, needs, call), arguments)
    for variable in (*_ANSWERS.values(), DIMENSIONS, _BARRIER, _ERROR):
        builder.variable(variable, "internal", "i32 0")
    for variable in (_EXIT, _SCHEDULER):
        builder.variable(variable, "internal", f"{_STATE} zeroinitializer, align 16")
    builder.variable(_RUNNING, "internal", "ptr null")
    return builder.define(DRIVER, builder.load(INT, _ERROR))


class _Range(NamedTuple):
    """The sizes and the offset of a range along each axis, as a driver has loaded them."""

    global_size: list[Value]
    local_size: list[Value]
    num_groups: list[Value]
    global_offset: list[Value]
    is_backwards: Value

    @classmethod
    def load(cls, builder: Builder, grid: Value, needs: Needs) -> _Range:
        """Loads the fields of a `Grid`, and records its number of dimensions."""
        positive = ", !range !{i32 1, i32 -2147483648}"
        fields = [builder.load(INT, builder.address(INT, grid, i), positive) for i in range(7)]
        builder.store(fields[6], DIMENSIONS)
        whole, group = fields[:3], fields[3:6]
        natural = ", !range !{i32 0, i32 -2147483648}"
        offset = [builder.load(INT, builder.address(INT, grid, i), natural) for i in (7, 8, 9)]
        backwards = builder.load(INT, builder.address(INT, grid, 10))
        is_backwards = builder.binary(
            "icmp ne", backwards if needs.is_reversible else constant(INT, 0), 0
        )
        return cls(whole, group, _by_axis(builder, "udiv", whole, group), offset, is_backwards)

    def point(self, builder: Builder, turn: list[Value], sizes: list[Value]) -> list[Value]:
        """Returns the point of a range whose turn it is."""
        remaining = (builder.binary("sub", x, 1) for x in _by_axis(builder, "sub", sizes, turn))
        pairs = zip(remaining, turn, strict=True)
        return [builder.select(self.is_backwards, *pair) for pair in pairs]

    def answer(self, builder: Builder, item: list[Value], **ids: list[Value]) -> None:
        """Records the answers of the work-item functions. `item` is counted from the offset."""
        ids["global_id"] = _by_axis(builder, "add nuw nsw", item, self.global_offset)
        answers = self._asdict() | ids
        for name in QUERIES:
            for axis, value in zip("xyz", answers[name], strict=True):
                builder.store(value, _ANSWERS[name, axis])


def _by_axis(builder: Builder, opcode: str, xs: list[Value], ys: list[Value]) -> list[Value]:
    return [builder.binary(opcode, x, y) for x, y in zip(xs, ys, strict=True)]


@contextmanager
def _loops(builder: Builder, sizes: list[Value]) -> Iterator[list[Value]]:
    """Repeats what is written inside for each point of a range, with the first axis innermost."""
    with ExitStack() as loops:
        yield [loops.enter_context(builder.loop(size)) for size in reversed(sizes)][::-1]


def _in_loops(parameters: Sequence[Parameter], needs: Needs, call: KernelCall) -> Callee:
    """Writes the function that runs each work-item to its end before the next."""
    builder = Builder()
    grid, _ = builder.parameter(pointer()), builder.parameter(pointer())
    # LLVM loads a scalar before the loops only if it knows that the load is safe.
    places = [
        builder.parameter(pointer(), "noalias", "dereferenceable(8)")
        if x.kind == SCALAR
        else builder.parameter(pointer(), *([] if needs.may_alias else ["noalias"]))
        for x in parameters
    ]
    sizes = _Range.load(builder, grid, needs)
    with _loops(builder, sizes.global_size) as turn:
        item = sizes.point(builder, turn, sizes.global_size)
        local, group = (_by_axis(builder, x, item, sizes.local_size) for x in ("urem", "udiv"))
        sizes.answer(builder, item, local_id=local, group_id=group)
        call(builder, places)
    return builder.define("softfloat.range", linkage="internal", attributes="noinline")


def _in_turns(parameters: Sequence[Parameter], needs: Needs, call: KernelCall) -> Callee:
    """Writes the function that gives a workgroup's work-items turns until all have ended."""
    builder = Builder()
    grid, states = builder.parameter(pointer()), builder.parameter(pointer())
    places = [_variable(f"place.{number}") for number in range(len(parameters))]
    for place in places:
        builder.variable(place, "internal", "ptr null")
        builder.store(builder.parameter(pointer()), place)
    builder.definitions |= _coroutine(places, call).definitions
    sizes = _Range.load(builder, grid, needs)
    with _loops(builder, sizes.num_groups) as turn:
        group = sizes.point(builder, turn, sizes.num_groups)
        again, ended = builder.label("again"), builder.label("ended")
        builder.jump(again)
        builder.begin(again)
        _give_each_a_turn(builder, sizes, group, states)
        builder.branch(builder.binary("icmp ne", builder.load(INT, _BARRIER), 0), again, ended)
        builder.begin(ended)
    return builder.define("softfloat.range", linkage="internal", attributes="noinline")


def _give_each_a_turn(builder: Builder, sizes: _Range, group: list[Value], states: Value) -> None:
    """Runs each work-item of a workgroup to its next barrier, and stops if those differ."""
    corner = _by_axis(builder, "mul", group, sizes.local_size)
    with _loops(builder, sizes.local_size) as turn:
        local = sizes.point(builder, turn, sizes.local_size)
        item = _by_axis(builder, "add", corner, local)
        sizes.answer(builder, item, local_id=local, group_id=group)
        number = flattened(builder, turn, sizes.local_size)
        state, previous = builder.address(_STATE, states, number), builder.load(INT, _BARRIER)
        builder.store(state, _RUNNING)
        builder.call(_switch(), [_SCHEDULER, state])
        reached = builder.load(INT, _BARRIER)
        differs = builder.binary("icmp ne", reached, previous)
        with builder.when(builder.binary("and", differs, builder.binary("icmp ne", number, 0))):
            stop(builder, builder.intrinsic("llvm.umax", reached, previous))


def _coroutine(places: Sequence[Value], call: KernelCall) -> Callee:
    """Writes the function that runs one work-item of each workgroup. It is left, but never ends."""
    builder = Builder()
    again = builder.label("again")
    builder.jump(again)
    builder.begin(again)
    call(builder, [builder.load(pointer(), place) for place in places])
    note_barrier(builder, constant(INT, 0))
    barrier(builder)
    builder.jump(again)
    builder.begin(builder.label("never"))
    return builder.define(COROUTINE)


def _switch() -> Callee:
    """Writes the function that saves one state, and starts or resumes another."""
    builder = Builder()
    old, new = builder.parameter(pointer()), builder.parameter(pointer())
    with _saved(builder, old):
        is_new = builder.address(BYTE, new, _IS_NEW)
        with builder.when(builder.binary("icmp ne", builder.load(BYTE, is_new), 0)):
            builder.store(constant(BYTE, 0), is_new)
            context = builder.address(BYTE, new, _CONTEXT)
            builder.call(declared("setcontext", INT, [pointer()]), [context])
        _resume(builder, new)
    return builder.define("softfloat.switch", linkage="internal", attributes="noinline")


@contextmanager
def _saved(builder: Builder, state: Value) -> Iterator[None]:
    """Saves a state, and runs what is written inside. Resuming the state goes on after that."""
    setjmp = declared("_setjmp", INT, [pointer()], attributes="returns_twice")
    with builder.when(builder.binary("icmp eq", builder.call(setjmp, [state]), 0)):
        yield


def _resume(builder: Builder, state: Value) -> None:
    longjmp = declared("_longjmp", VOID, [pointer(), INT], attributes="noreturn")
    builder.call(longjmp, [state, constant(INT, 1)])
