"""Respells LLVM 23's addresses for a clspv that is built on an older LLVM.

LLVM 23 optimises `&a[i]` into `getelementptr [16 x i8], ptr %a, i64 %i`. If the element then has
several members, a clspv on LLVM 22 computes wrong addresses, and says nothing.
"""

from __future__ import annotations

import re

import llvmlite.binding as llvm

from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.llvm_tools.newer import brought_down
from softfloat.codegen.ir.llvm_tools.verifying import made_readable
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.types import INT, LONG, Value

_BYTE_ARRAY = re.compile(r"\[(\d+) x i8\]")
has_byte_steps = re.compile(r"= getelementptr [a-z ]*\[\d+ x i8\], ptr").search


def without_byte_steps(text: str) -> str:
    """Returns text that steps over a table by its element's type, and otherwise by single bytes."""
    module, changes = Module.parse(text), {}
    elements = _elements_of_tables(text) if "\n@" in text else {}
    for number, statement in enumerate(module.statements):
        if statement.opcode != "getelementptr" or not _BYTE_ARRAY.search(statement.rest):
            continue
        flags, _, (address, *indices), tail, _ = statement.parse()
        array = _BYTE_ARRAY.fullmatch(statement.items[1 + len(flags)])
        if not array or [index.type for index in indices] not in ([INT], [LONG]):
            continue
        index, before = indices[0], []
        if not (element := elements.get((address.name, int(array[1])))):
            element, index = "i8", Value(index.type, f"%softfloat.offset.{number}")
            before = Module.parse(f"\n  {index.name} = mul {indices[0]}, {array[1]}").statements
        step = " ".join(["getelementptr", *flags, f"{element}, {address}, {index}{tail}"])
        changes[statement] = [*before, statement.with_text(step)]
    return str(module.replaced(changes))


def _elements_of_tables(text: str) -> dict[tuple[str, int], str]:
    """Returns the type of each global array's elements, by the array's name and their size."""
    parsed = llvm_tools.parse(made_readable(brought_down(text).text), "the kernel")
    sizes, elements = llvm.create_target_data(parsed.data_layout), {}
    for variable in parsed.global_variables:
        name, kind = next(iter(syntax.names(str(variable)))), variable.global_value_type
        while kind.is_array:
            kind = next(iter(kind.elements))
            elements[name, sizes.get_abi_size(kind)] = str(kind).partition(" = type ")[0]
    return elements
