"""Adds checks to a kernel, so that the host can say where it does what OpenCL leaves undefined."""

from __future__ import annotations

import re
from functools import cache

from softfloat.codegen.builtins.images import image_builtin
from softfloat.codegen.builtins.spellings import identify
from softfloat.codegen.builtins.table import BARRIERS
from softfloat.codegen.ir.builder import Builder, Callee, constant, declared
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import INT, VOID, Type, Value
from softfloat.devices import host_driver, image_builtins

BODY_PREFIX = "softfloat_"  # the names of the model's bodies start so
_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_SAFE_DIVISOR = re.compile(r"(?!-1$)-?[1-9]\d*")
_UNSPECIFIED = "and OpenCL leaves the result unspecified"
_BY_ZERO = (
    f"an integer is divided by zero, {_UNSPECIFIED}.\nGive arguments that avoid it: "
    "`everyday` integers include zero"
)
_OVERFLOW = f"the least integer is divided by -1, {_UNSPECIFIED}.\nGive arguments that avoid it"
_MISSED_BARRIER = (
    "some work-items of a workgroup reach this barrier and others do not, "
    "so OpenCL leaves the kernel's results undefined"
)


class Checks:
    """The checks of the integer divisions, the barriers and the images that a kernel can reach."""

    def __init__(self, module: Module, entry: str, name: str) -> None:
        self._module, self._name = module, name
        self.errors: dict[int, str] = {}  # the message for each number that the driver may return
        self.functions: dict[str, Callee] = {}  # that the checks call, or that take images
        self._declarations: list[Callee] = []
        self._changes: dict[Statement, list[Statement]] = {}
        reached = module.reached(entry)
        builtins = sorted((reached & module.functions.keys()) - module.defined.keys())
        barriers = {f"@{x}" for x in builtins if _is_barrier(x)}
        for symbol in builtins:
            if stand_in := image_builtins.stand_in(module.functions[symbol]):
                self.functions[symbol] = stand_in
        self.has_barriers = bool(barriers)
        for symbol, function in module.defined.items():
            if symbol not in reached or (symbol.startswith(BODY_PREFIX) and symbol != entry):
                continue
            for statement in function.body:
                if statement.opcode in _DIVISIONS:
                    self._check_division(statement)
                elif barriers and "@" in statement.rest and barriers.intersection(statement.uses):
                    self._add(statement, _barrier_note(), [self._error(statement, _MISSED_BARRIER)])
                elif statement.opcode == "call" and "ocl_image" in statement.rest:
                    self._check_image_access(statement)

    def text(self) -> str:
        """Returns the module with a call before each statement that is checked."""
        return str(self._module.replaced(self._changes).extended(self._declarations))

    def _check_division(self, division: Statement) -> None:
        x, y = division.parse().operands
        if not _SAFE_DIVISOR.fullmatch(y.name):
            errors = [self._error(division, cause) for cause in (_BY_ZERO, _OVERFLOW)]
            self._add(division, _division_check(x.type, division.opcode[0] == "s"), [x, y, *errors])

    def _check_image_access(self, call: Statement) -> None:
        if (builtin := image_builtin(call.parse().callee or "")) and builtin.suffix:
            errors = [self._error(call, x.format(builtin.name)) for x in image_builtins.MISUSES]
            self._add(call, image_builtins.note_access(), errors[:1])

    def _error(self, statement: Statement, cause: str) -> Value:
        """Returns a new number for an error, whose message names the statement's line."""
        location, number = Metadata(self._module).location(statement), len(self.errors) + 1
        place = f"{location.file}:{location.line}" if location and location.line else self._name
        self.errors[number] = f"{place}: {cause}"
        return constant(INT, number)

    def _add(self, statement: Statement, check: Callee, arguments: list[Value]) -> None:
        self.functions[check.name] = check
        self._declarations.append(declared(check.name, VOID, [x.type for x in arguments]))
        call = f'\n  call void @"{check.name}"({", ".join(map(str, arguments))})'
        self._changes[statement] = [*Module.parse(call).statements, statement]


def _is_barrier(symbol: str) -> bool:
    meaning = identify(symbol)
    return meaning is not None and meaning.function in BARRIERS


@cache
def _barrier_note() -> Callee:
    builder = Builder()
    host_driver.note_barrier(builder, builder.parameter(INT))
    return builder.define("softfloat.note_barrier", linkage="internal")


@cache
def _division_check(kind: Type, signed: bool) -> Callee:
    """Writes a function of the two operands, and of the numbers of the two errors to stop with."""
    builder = Builder()
    x, y, by_zero, overflow = map(builder.parameter, (kind, kind, INT, INT))
    for dividend, divisor in zip(builder.lanes(x), builder.lanes(y), strict=True):
        with builder.when(builder.binary("icmp eq", divisor, 0)):
            host_driver.stop(builder, by_zero)
        if signed:
            is_least = builder.binary("icmp eq", dividend, -(1 << (kind.bits - 1)))
            negates = builder.binary("icmp eq", divisor, -1)
            with builder.when(builder.binary("and", is_least, negates)):
                host_driver.stop(builder, overflow)
    name = f"softfloat.check.{'s' if signed else 'u'}div.{kind.suffix}"
    return builder.define(name, linkage="internal", attributes="alwaysinline")
