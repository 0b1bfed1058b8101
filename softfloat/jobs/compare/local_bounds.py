"""Adds checks to a kernel, which show whether it reaches outside its local memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.builder import Builder, Callee, constant
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import BYTE, INT, LONG, NOTHING, TRUTH, VOID, Value, pointer
from softfloat.devices.entry import Entry
from softfloat.devices.guards import MARGIN

ALARM = 3 - MARGIN  # the byte that is cleared, among the guard words before a buffer
_CHECKED = "softfloat.checked"
_NOISE = 0x65  # each byte of local memory at the start, which makes a huge float


def with_local_bounds(kernel: Source, sizes: Mapping[int, int]) -> Source | None:
    """Returns a kernel whose own loads and stores of local memory raise the alarm if they miss it.

    `sizes` are those of the local arguments, by position. The kernel takes one more buffer, for the
    alarm. Local memory starts as noise. It returns None if there is no access.
    """
    entry = Entry(kernel)
    parameters, local = entry.function.signature.operands, pointer(3)
    buffer, header = Value(pointer(1), "%softfloat.alarm"), entry.function.header
    pieces = {parameters[position].name: size for position, size in sizes.items()}
    pieces |= entry.local_arrays()
    changes, body, starts = {}, entry.function.body, "".join(f", {local} {x}" for x in pieces)
    for number, access in enumerate(body):
        address = access.parse().operands[-1] if access.opcode in ("load", "store") else NOTHING
        if address.type == local and address.name.startswith("%"):
            checked = f"%checked.{number}"
            call = f"call spir_func {local} @{_CHECKED}({address}, {buffer}{starts})"
            changes[access] = [
                *Module.parse(f"\n  {checked} = {call}").statements,
                access.renamed({syntax.names(address.name)[0]: checked}),
            ]
    if not (pieces and changes):
        return None
    changes[header] = [header.with_more_operands([buffer])]
    filler, first = _filler(pieces.values()), next(x for x in body if not x.is_label)
    filling = Module.parse(f"\n  call spir_func void @{filler.name}({buffer}{starts})")
    changes[first] = [*filling.statements, *changes.get(first, [first])]
    text = str(entry.module.replaced(changes).extended([_checker(pieces.values()), filler]))
    return kernel.with_ir(text.replace("clang version", "clang"))  # it is in llvmlite's dialect now


def _filler(sizes: Iterable[int]) -> Callee:
    """Writes a function that fills each piece of memory once, and notes that in a buffer."""
    builder = Builder()
    is_filled = builder.parameter(pointer(1))
    pieces = [(builder.parameter(pointer(3)), size) for size in sizes]
    with builder.when(builder.binary("icmp eq", builder.load(INT, is_filled), 0)):
        builder.store(constant(INT, 1), is_filled)
        for start, size in pieces:
            with builder.loop(constant(INT, size)) as offset:
                builder.store(constant(BYTE, _NOISE), builder.address(BYTE, start, offset))
    return builder.define("softfloat.fill", NOTHING, "spir_func", "internal")


def _checker(sizes: Iterable[int]) -> Callee:
    """Writes a function that takes an address, a buffer, and the start of each piece of memory.

    It returns the address if that lies in a piece, and else raises the alarm and returns a start.
    """
    builder, inside = Builder(), constant(TRUTH, "false")
    address, buffer = builder.parameter(pointer(3)), builder.parameter(pointer(1))
    for size in sizes:
        start = builder.parameter(pointer(3))
        offset = builder.binary(
            "sub", *(builder.cast("ptrtoint", x, LONG) for x in (address, start))
        )
        inside = builder.binary("or", inside, builder.binary("icmp ult", offset, size))
    with builder.when(builder.binary("xor", inside, 1)):
        builder.emit(VOID, f"store volatile i8 0, {builder.address(BYTE, buffer, ALARM)}")
    return builder.define(_CHECKED, builder.select(inside, address, start), "spir_func", "internal")
