"""Whether a kernel's parameters fit an operation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.codegen import llvm_tools
from softfloat.codegen.mangling import opencl_type
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.formats import OPENCL_TYPES, Float, Format
from softfloat.operations import Operation

NAMES = ("out", "a", "b", "c")  # an operation with fewer operands leaves the last unused
KERNEL_CONVENTIONS = ("spir_kernel", "ptx_kernel", "amdgpu_kernel")


class Parameter(NamedTuple):
    """As much as is known of one."""

    is_buffer: bool = True
    type: str | None = None  # in OpenCL C, or else as the kernel spells it
    item_bytes: int | None = None

    def __str__(self) -> str:
        if self.item_bytes:
            return f"has {self.item_bytes}-byte elements"
        return f"is {self.type}" + ", not a global buffer" * (not self.is_buffer)

    def fits(self, fmt: Format | None, lanes: int) -> bool:
        if fmt is None or not self.is_buffer:
            return self.is_buffer
        if self.item_bytes:
            return self.item_bytes == item_bytes(fmt, lanes)
        match = re.match(r"([a-z]+)(?:\D*(\d+))?", (self.type or "").replace("unsigned ", "u"))
        found = OPENCL_TYPES.get(match[1]) if match else None
        if match is None or found is None:
            return True  # unknown, a typedef or a struct
        # Floats may travel as integers of their size.
        kind_fits = found is fmt or not isinstance(found, Float)
        return kind_fits and found.bits == fmt.bits and int(match[2] or 1) == lanes


def item_bytes(fmt: Format, lanes: int) -> int:
    """A vector of three takes the room of four."""
    return fmt.bits // 8 * (4 if lanes == 3 else lanes)


def require_fit(kernel: Kernel, operation: Operation, parameters: Sequence[Parameter]) -> None:
    formats, lanes = [operation.result] + [operation.operand] * operation.arity, operation.lanes
    paired = zip(NAMES, [*formats, None, None], parameters, strict=False)
    problems = [f"{name} {given}" for name, fmt, given in paired if not given.fits(fmt, lanes)]
    if not len(formats) <= len(parameters) <= len(NAMES):
        problems = [f"it takes {len(parameters)} parameters"]
    if problems:
        wanted = ", ".join(
            f"{opencl_type(f, lanes)} *{n}" for f, n in zip(formats, NAMES, strict=False)
        )
        raise SoftfloatError(
            f"{kernel.name} does not fit {operation}, which needs ({wanted}): {problems[0]}"
        )


def fitting_entry(kernel: Kernel, text: str, operation: Operation) -> tuple[Any, Any]:
    """The LLVM module of `text`, and its entry function."""
    module = llvm_tools.parse(text, kernel.name)
    defined = [function for function in module.functions if not function.is_declaration]
    marked = [f for f in defined if any(f" {c} " in _heading(f) for c in KERNEL_CONVENTIONS)]
    returning_void = [f for f in defined if str(f.global_value_type).startswith("void")]
    entry = module.get_function(kernel.choose_entry([f.name for f in marked or returning_void]))
    require_fit(kernel, operation, _parameters(module, entry))
    return module, entry


def _heading(function: Any) -> str:
    return next(line for line in str(function).splitlines() if line.startswith("define"))


def _parameters(module: Any, entry: Any) -> list[Parameter]:
    """clang records OpenCL's types. Without them, a store to `out` gives its size."""
    recorded: list[str] = []
    if node := re.search(r"!kernel_arg_base_type (!\d+)", _heading(entry)):
        # Printed alone, a function numbers its metadata as the module does.
        listed = re.search(rf"^{node[1]} = (.*)", str(module), re.MULTILINE)
        recorded = re.findall(r'!"([^"]*)"', listed[1] if listed else "")
    kinds = [argument.type for argument in entry.arguments]
    names = [*recorded, *map(str, kinds[len(recorded) :])]
    parameters = [
        Parameter(kind.is_pointer, name) for kind, name in zip(kinds, names, strict=False)
    ]
    if kinds and kinds[0].is_pointer and not recorded:
        parameters[0] = Parameter(item_bytes=_stored_bytes(entry))
    return parameters


def _stored_bytes(entry: Any) -> int | None:
    into_out, sizes = {next(iter(entry.arguments))}, set()
    for instruction in (i for block in entry.blocks for i in block.instructions):
        operands = list(instruction.operands)
        if instruction.opcode == "getelementptr" and operands[0] in into_out:
            into_out.add(instruction)
        elif instruction.opcode == "store" and operands[1] in into_out:
            size = operands[0].type.type_width // 8
            sizes.add(size * 4 // 3 if size % 3 == 0 else size)
    return sizes.pop() if len(sizes) == 1 else None
