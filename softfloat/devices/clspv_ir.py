"""Tidies the IR of clspv's front end for other devices, and LLVM 23's IR for an older clspv."""

from __future__ import annotations

import re

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.module import Module, ParsedFunction, reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import INT, LONG, Value

_KERNEL_COPY = "__clang_ocl_kern_imp_"  # starts the name of the copy that other kernels call
_VARIABLE_RECORD = re.compile(r"^ +#dbg_.*\n", re.MULTILINE)
_BYTE_ARRAY = re.compile(r"\[(\d+) x i8\]")


def tidied(text: str) -> str:
    """Returns text that means the same, with one site for each operation of a kernel."""
    module = _without_extras(Module.parse(_VARIABLE_RECORD.sub("", text)))
    changes = {
        statement: replacement
        for function in module.defined.values()
        for number, statement in enumerate(function.body)
        if "@llvm.mem" in statement.rest
        and (replacement := _typed_copy(module, function, statement, f"%softfloat.copy.{number}"))
    }
    return str(module.replaced(changes))


def with_byte_offsets(text: str) -> str:
    """Returns text in which each step over an array of bytes is a multiplication and an offset.

    LLVM 23 optimises `&a[i]` into `getelementptr [16 x i8], ptr %a, i64 %i`. If the element then
    has several members, a clspv on LLVM 22 computes wrong addresses, and says nothing.
    """
    module, changes = Module.parse(text), {}
    for number, statement in enumerate(module.statements):
        if statement.opcode != "getelementptr" or not _BYTE_ARRAY.search(statement.rest):
            continue
        flags, _, (address, *indices), tail, _ = statement.parse()
        array = _BYTE_ARRAY.fullmatch(statement.items[1 + len(flags)])
        if array and [index.type for index in indices] in ([INT], [LONG]):
            offset = Value(indices[0].type, f"%softfloat.offset.{number}")
            product = Module.parse(f"\n  {offset.name} = mul {indices[0]}, {array[1]}")
            step = " ".join(["getelementptr", *flags, f"i8, {address}, {offset}{tail}"])
            changes[statement] = [*product.statements, statement.with_text(step)]
    return str(module.replaced(changes))


def _without_extras(module: Module) -> Module:
    """Removes clspv's annotations, and each copy of a kernel that nothing calls."""
    unwanted = [
        statement
        for name, statement in module.named.items()
        if name[:1] == "@" and 'section "llvm.metadata"' in statement.rest
    ]
    originals = (name for name in module.defined if not name.startswith(_KERNEL_COPY))
    used = {name for original in originals for name in module.reached(original)}
    for name in module.defined.keys() - used:
        function = module.defined[name]
        start = module.statements.index(function.header)
        unwanted += module.statements[start : start + len(function.body) + 2]  # with its brace
    return module.replaced({statement: [] for statement in unwanted})


def _typed_copy(
    module: Module, function: ParsedFunction, statement: Statement, temporary: str
) -> list[Statement]:
    """Returns instructions to replace a memcpy or memset of a variable that holds pointers.

    Such a call counts four bytes for each pointer, so it would fall short on a 64-bit device.
    For any other statement the list is empty.
    """
    call = statement.parse()
    if not (call.callee or "").startswith(("llvm.memcpy.", "llvm.memset.")):
        return []
    target, source = call.operands[:2]
    kind = _variable_type(function, target) or _variable_type(function, source)
    if not (kind and _holds_pointers(module, kind)):
        return []
    if source.type.address_space is not None:
        load, value = f"\n  {temporary} = load {kind}, {source.type} {source.name}", temporary
    elif source.name == "0":
        load, value = "", "zeroinitializer"
    else:
        return []
    return Module.parse(f"{load}\n  store {kind} {value}, {target.type} {target.name}").statements


def _variable_type(function: ParsedFunction, address: Value) -> str | None:
    """Returns the type of the local variable, or struct parameter, that starts at an address."""
    if (definition := function.definition(address)) and definition.opcode == "alloca":
        return definition.items[1]
    parameters = (p for p in function.signature.operands if p.name == address.name)
    brackets = (syntax.opened(attribute) for p in parameters for attribute in p.attributes)
    return next((inside for start, inside, _ in brackets if start in ("byval(", "sret(")), None)


def _holds_pointers(module: Module, kind: str) -> bool:
    """Tells whether a type has pointers in it, and no union, whose IR shows only one member."""

    def definitions(text: str) -> list[str]:
        return [module.named[name].rest for name in syntax.names(text) if name in module.named]

    whole = " ".join(reachable(definitions, kind))
    return "%union." not in whole and re.search(r"(?<![\w.])ptr\b", whole) is not None
