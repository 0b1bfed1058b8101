"""Finds the types that a kernel loads and stores through a pointer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from softfloat.codegen.ir.mangling import demangle
from softfloat.codegen.ir.module import Module, reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Type

_DERIVING = ("getelementptr", "bitcast", "addrspacecast", "phi", "select", "freeze")
_VECTOR_ACCESS = re.compile(r"v(load|store)(a?_half)?\d*(_rt[enpz])?")


class _Pointer(NamedTuple):
    """A value that points into the buffer, or a variable that holds such a value."""

    function: str
    name: str
    is_variable: bool = False


class Accesses:
    """The loads and stores of a module, which is in the form that LLVM prints."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._users: dict[str, dict[str, list[Statement]]] = {}

    def types(self, function: str, parameter: str) -> set[Type | None]:
        """Returns the types that are accessed through a parameter, also in called functions.

        None is among them if the pointer goes where it cannot be followed.
        """
        types: set[Type | None] = set()

        def derived(pointer: _Pointer) -> Iterator[_Pointer]:
            for user in self._users_in(pointer.function).get(pointer.name, ()):
                for effect in self._effects(user, pointer):
                    if isinstance(effect, _Pointer):
                        yield effect
                    else:
                        types.add(effect)

        reachable(derived, _Pointer(function, parameter))
        return types

    def _users_in(self, function: str) -> dict[str, list[Statement]]:
        """Returns the instructions of a function that involve pointers, by each value they use."""
        if function not in self._users:
            users = self._users[function] = defaultdict(list)
            for statement in self._module.functions[function].body:
                for name in statement.uses if "ptr" in statement.rest else ():
                    users[name].append(statement)
        return self._users[function]

    def _effects(self, user: Statement, pointer: _Pointer) -> Iterator[_Pointer | Type | None]:
        """Yields the pointers that an instruction derives from one, and the types it accesses."""
        if user.opcode in _DERIVING:
            yield pointer._replace(name=user.name)
        elif user.opcode == "load":
            yield (
                _Pointer(pointer.function, user.name) if pointer.is_variable else user.parse().type
            )
        elif user.opcode == "store":
            value, address = user.parse().operands
            if value.name == pointer.name:
                # Unoptimised code keeps each pointer in a variable.
                slot = self._module.functions[pointer.function].definition(address)
                is_followed = slot and slot.opcode == "alloca" and not pointer.is_variable
                yield _Pointer(pointer.function, address.name, True) if is_followed else None
            elif not pointer.is_variable:
                yield value.type
        elif user.opcode == "call":
            yield from self._effects_of_call(user, pointer)
        elif user.opcode not in ("icmp", "ret") and not user.opcode.startswith("#dbg"):
            yield None

    def _effects_of_call(
        self, user: Statement, pointer: _Pointer
    ) -> Iterator[_Pointer | Type | None]:
        call = user.parse()
        callee = call.callee or ""
        builtin = demangle(callee)
        if builtin and (access := _VECTOR_ACCESS.fullmatch(builtin.name)):
            moved = call.operands[0].type if access[1] == "store" else call.type
            yield Type("half") if access[2] else moved and moved.lane
        elif function := self._module.defined.get(callee):
            for argument, parameter in zip(
                call.operands, function.signature.operands, strict=False
            ):
                if argument.name == pointer.name:
                    yield _Pointer(callee, parameter.name, pointer.is_variable)
            if call.type and call.type.address_space is not None:
                yield _Pointer(pointer.function, user.name)
        elif not callee.startswith(("llvm.lifetime.", "llvm.dbg.")):
            yield None
