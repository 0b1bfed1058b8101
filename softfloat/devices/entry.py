"""Finds the kernel in an LLVM module, and reads its parameters."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen import llvm_tools
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter.lexer import unquoted
from softfloat.devices.calls import reachable
from softfloat.devices.grid import Sizes
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter, vector_dtype
from softfloat.spec.formats import FORMATS

KERNEL_CONVENTIONS = ("spir_kernel", "ptx_kernel", "amdgpu_kernel")
_LOCAL_SPACE = 3
_GLOBAL = r'@(?:"[^"]*"|[-\w.$]+)'
_HANDLES = re.compile(r"(image\w+|sampler|queue|clk_event)_t|pipe\b.*|target\(.*")
_NUMBERS = {fmt.spelling.llvm: fmt.storage for fmt in reversed(FORMATS.values())} | {
    f"i{bits}": np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)
}


class Entry:
    def __init__(self, kernel: Source, text: str | None = None) -> None:
        """`text` is the kernel's IR, if that is at hand."""
        self.module = llvm_tools.parse(text or kernel.as_ir(), kernel.name)
        defined = [function for function in self.module.functions if not function.is_declaration]
        headings = {f.name: _heading(f) for f in defined if _returns_void(f)}
        marked = [n for n, h in headings.items() if any(f" {c} " in h for c in KERNEL_CONVENTIONS)]
        self.name = kernel.choose_entry(marked or list(headings))
        self.function, self.heading = self.module.get_function(self.name), headings[self.name]
        self._printed = str(self.module)
        self._sizes = llvm.create_target_data(self.module.data_layout or "e-i64:64")

    @cached_property
    def parameters(self) -> list[Parameter]:
        """clang records OpenCL's types. Without them, what the kernel loads and stores tells."""
        types, names, spaces = (
            dict(enumerate(self._metadata(f"kernel_arg_{kind}")))
            for kind in ("base_type", "name", "addr_space")
        )
        return [
            self._parameter(argument, types.get(i), spaces.get(i))._replace(
                name=names.get(i, argument.name)
            )
            for i, argument in enumerate(self.function.arguments)
        ]

    @property
    def required_group(self) -> Sizes | None:
        return tuple(map(int, self._metadata("reqd_work_group_size"))) or None

    def reached(self) -> set[str]:
        """The names of the entry and of all that it can call."""
        uses = {}
        for body in re.findall(r"^define .*?^}", self._printed, re.MULTILINE | re.DOTALL):
            own, *others = map(unquoted, re.findall(_GLOBAL, body))
            uses[own] = others
        return reachable(uses, self.name)

    def local_arrays(self) -> dict[str, int]:
        """The bytes of each local variable of the entry, by its name in the IR."""
        used = set(re.findall(_GLOBAL, str(self.function)))
        arrays = (v for v in self.module.global_variables if "addrspace(3)" in str(v.type))
        sizes = {str(v).split()[0]: self._sizes.get_abi_size(v.global_value_type) for v in arrays}
        return {name: size for name, size in sizes.items() if name in used}

    def _metadata(self, kind: str) -> list[str]:
        # Printed alone, a function numbers its metadata as the module does.
        node = re.search(rf"!{kind} (!\d+)", self.heading)
        listed = node and re.search(rf"^{node[1]} = (.*)", self._printed, re.MULTILINE)
        return [a or b for a, b in re.findall(r'!"([^"]*)"|i32 (\d+)', listed[1] if listed else "")]

    def _parameter(self, argument: Any, recorded: str | None, space: str | None) -> Parameter:
        spelled, struct = recorded or str(argument.type), by_value(argument)
        if _HANDLES.fullmatch(spelled):
            return Parameter("an image or another handle", spelled)
        if struct:
            return Parameter(SCALAR, recorded or struct, self._struct(struct.lstrip("%")))
        if not argument.type.is_pointer:
            return Parameter(SCALAR, spelled, self._dtype(argument.type))
        is_local = space == str(_LOCAL_SPACE) or f"addrspace({_LOCAL_SPACE})" in str(argument.type)
        parameter = Parameter(LOCAL if is_local else BUFFER, recorded)
        if parameter.number:
            return parameter
        layout = self._struct("struct." + spelled.removeprefix("struct ").rstrip("* "))
        if layout is not None:
            return parameter._replace(layout=layout)
        return parameter._replace(layout=self._accessed(argument), is_guess=True)

    def _struct(self, name: str) -> np.dtype[Any] | None:
        return next((self._dtype(t) for t in self.module.struct_types if t.name == name), None)

    def _dtype(self, kind: Any) -> np.dtype[Any] | None:
        if kind.is_struct and kind.is_opaque_struct:
            return None
        size = self._sizes.get_abi_size(kind)
        if not (kind.is_struct or kind.is_array or kind.is_vector):
            return _NUMBERS.get(str(kind), np.dtype(f"V{size}"))
        parts: list[Any] = [self._dtype(element) for element in kind.elements]
        if kind.is_vector:
            return vector_dtype(parts[0], kind.element_count)
        if kind.is_array:
            return np.dtype([("s", parts[0], kind.element_count)])
        offsets = [self._sizes.get_element_offset(kind, i) for i in range(len(parts))]
        names = [f"f{i}" for i in range(len(parts))]
        return np.dtype({"names": names, "formats": parts, "offsets": offsets, "itemsize": size})

    def _accessed(self, argument: Any) -> np.dtype[Any] | None:
        """The one type that is loaded or stored through it, if there is only one."""
        pointers, types = {argument}, set()
        for instruction in (i for block in self.function.blocks for i in block.instructions):
            if (opcode := instruction.opcode) not in ("getelementptr", "load", "store"):
                continue
            operands = list(instruction.operands)
            if operands[opcode == "store"] not in pointers:
                continue
            if opcode == "getelementptr":
                pointers.add(instruction)
            else:
                types.add(self._dtype((operands[0] if opcode == "store" else instruction).type))
        return types.pop() if len(types) == 1 else None


def by_value(argument: Any) -> str | None:
    """The type of a struct that is passed as a pointer to a copy."""
    found = re.search(rb"byval\((.*)\)", b"\n".join(argument.attributes))
    return found[1].decode().partition(" = type")[0] if found else None


def _returns_void(function: Any) -> bool:
    return str(function.global_value_type).startswith("void")


def _heading(function: Any) -> str:
    return next(line for line in str(function).splitlines() if line.startswith("define"))
