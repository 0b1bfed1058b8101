"""Tidies the IR of clspv's front end for other devices."""

from __future__ import annotations

import re

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.mangling import KERNEL_COPY
from softfloat.codegen.ir.module import Module, ParsedFunction, reachable
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Value

_VARIABLE_RECORD = re.compile(r"^ +#dbg_.*\n", re.MULTILINE)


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


def _without_extras(module: Module) -> Module:
    """Removes clspv's annotations, and each copy of a kernel that nothing calls."""
    unwanted = [
        statement
        for name, statement in module.named.items()
        if name[:1] == "@" and 'section "llvm.metadata"' in statement.rest
    ]
    originals = (name for name in module.defined if not name.startswith(KERNEL_COPY))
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
