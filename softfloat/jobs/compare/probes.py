"""Variants of a kernel's module, which show whether the kernel itself is at fault."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.builder import Builder, Callee, constant, declared
from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import BYTE, INT, LONG, NOTHING, TRUTH, VOID, Value, pointer
from softfloat.devices.entry import Entry
from softfloat.devices.guards import MARGIN

ALARM = 3 - MARGIN  # the byte that is cleared, among the guard words before a buffer
_CHECKED = "softfloat.checked"
_SIZES = {
    "_Z13get_global_idj": "_Z15get_global_sizej",
    "_Z12get_local_idj": "_Z14get_local_sizej",
    "_Z12get_group_idj": "_Z14get_num_groupsj",
    "_Z33__spirv_BuiltInGlobalInvocationIdi": "_Z25__spirv_BuiltInGlobalSizei",
    "_Z32__spirv_BuiltInLocalInvocationIdi": "_Z28__spirv_BuiltInWorkgroupSizei",
    "_Z26__spirv_BuiltInWorkgroupIdi": "_Z28__spirv_BuiltInNumWorkgroupsi",
}
_OFFSETS = {
    "_Z13get_global_idj": "_Z17get_global_offsetj",
    "_Z33__spirv_BuiltInGlobalInvocationIdi": "_Z27__spirv_BuiltInGlobalOffseti",
}
_KNOWS_THE_ORDER = re.compile(r"linear_id|sub_?group|group_(scan|broadcast)|Index")


def mirrored(text: str) -> str:
    """Returns the module with each work-item's ids counted from the far end of the range."""
    module = Module.parse(text)
    declarations = module.functions.keys() - module.defined.keys()
    if any(map(_KNOWS_THE_ORDER.search, declarations)):
        return text
    mirrors = {name: _mirror(module.functions[name]) for name in _SIZES if name in declarations}
    module = module.replaced({module.functions[name].header: [] for name in mirrors})
    module = module.renamed({f"@{name}": f"@{mirror.name}" for name, mirror in mirrors.items()})
    return str(module.extended(mirrors.values()))


def _mirror(query: ParsedFunction) -> Callee:
    """Writes the function that takes the place of a work-item function such as get_global_id."""
    builder = Builder()
    dimension, convention = (
        builder.parameter(INT),
        "spir_func" if "spir_func" in query.signature.words else "",
    )

    def answer(name: str) -> Value:
        callee = declared(name, query.signature.type or INT, [INT], convention)
        return builder.call(callee, [dimension])

    last = builder.binary("sub", answer(_SIZES[query.name]), 1)
    from_the_end = builder.binary("sub", last, answer(query.name))
    if query.name in _OFFSETS:  # both ends of the range lie that much further on
        twice = builder.binary("mul", answer(_OFFSETS[query.name]), 2)
        from_the_end = builder.binary("add", from_the_end, twice)
    return builder.define(f"mirrored.{query.name}", from_the_end, convention, "internal")


def with_local_bounds(kernel: Source, sizes: Mapping[int, int]) -> Source | None:
    """Returns a kernel whose own loads and stores of local memory raise the alarm if they miss it.

    `sizes` are those of the local arguments, by position. The kernel takes one more buffer, for the
    alarm. It returns None if there is no access.
    """
    entry = Entry(kernel)
    parameters, local = entry.function.signature.operands, pointer(3)
    buffer, header = Value(pointer(1), "%softfloat.alarm"), entry.function.header
    pieces = {parameters[position].name: size for position, size in sizes.items()}
    pieces |= entry.local_arrays()
    changes = {}
    for number, access in enumerate(entry.function.body):
        address = access.parse().operands[-1] if access.opcode in ("load", "store") else NOTHING
        if address.type == local and address.name.startswith("%"):
            checked, starts = f"%checked.{number}", "".join(f", {local} {x}" for x in pieces)
            call = f"call spir_func {local} @{_CHECKED}({address}, {buffer}{starts})"
            changes[access] = [
                *Module.parse(f"\n  {checked} = {call}").statements,
                access.renamed({syntax.names(address.name)[0]: checked}),
            ]
    if not (pieces and changes):
        return None
    changes[header] = [header.with_more_operands([buffer])]
    text = str(entry.module.replaced(changes).extended([_checker(pieces.values())]))
    return kernel.with_ir(text.replace("clang version", "clang"))  # it is in llvmlite's dialect now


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
