"""Finds the kernel in an LLVM module, and reads its parameters."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import VOID, Value, pointer
from softfloat.devices.grid import Sizes
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter, vector_dtype
from softfloat.spec.formats import FORMATS

_LOCAL_SPACE = 3
_HANDLES = re.compile(r"(image\w+|sampler|queue|clk_event)_t|pipe\b.*|target\(.*")
_NUMBERS = {fmt.spelling.llvm: fmt.storage for fmt in reversed(FORMATS.values())} | {
    f"i{bits}": np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)
}


class Entry:
    """The kernel of a module. `verified` is llvmlite's module, and `module` its print, parsed."""

    def __init__(self, kernel: Source, text: str | None = None) -> None:
        """Reads a kernel. `text` is its IR, if the caller has that already."""
        self.verified = llvm_tools.parse(text or kernel.as_ir(), kernel.name)
        self.module = Module.parse(str(self.verified))
        defined = self.module.defined.items()
        words = {name: f.signature.words for name, f in defined if f.signature.type == VOID}
        marked = [name for name in words if KERNEL_CONVENTIONS.intersection(words[name])]
        self.name = kernel.choose_entry(marked or list(words))
        self.function = self.module.functions[self.name]
        self._llvm_function = self.verified.get_function(self.name)
        self._sizes = llvm.create_target_data(self.verified.data_layout or "e-i64:64")

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Returns the parameters, typed by clang's records or else by what the kernel accesses."""
        types, names, spaces = (
            dict(enumerate(self._metadata(f"kernel_arg_{kind}")))
            for kind in ("base_type", "name", "addr_space")
        )
        pairs = zip(self._llvm_function.arguments, self.function.signature.operands, strict=True)
        return [
            self._parameter(argument, parsed, types.get(i), spaces.get(i))._replace(
                name=names.get(i, argument.name)
            )
            for i, (argument, parsed) in enumerate(pairs)
        ]

    @property
    def required_group(self) -> Sizes | None:
        return tuple(map(int, self._metadata("reqd_work_group_size"))) or None

    def local_arrays(self) -> dict[str, int]:
        """Returns the bytes of each local variable of the kernel, by its name in the IR."""
        used = {name for statement in self.function.body for name in statement.uses}
        arrays = (v for v in self.verified.global_variables if "addrspace(3)" in str(v.type))
        sizes = {str(v).split()[0]: self._sizes.get_abi_size(v.global_value_type) for v in arrays}
        return {name: size for name, size in sizes.items() if used.issuperset(syntax.names(name))}

    def _metadata(self, kind: str) -> list[str]:
        return Metadata(self.module).values(self.function.header.attachment(f"!{kind}"))

    def _parameter(
        self, argument: Any, parsed: Value, recorded: str | None, space: str | None
    ) -> Parameter:
        spelled = recorded or str(parsed.type)
        brackets = dict(syntax.opened(attribute)[:2] for attribute in parsed.attributes)
        if _HANDLES.fullmatch(spelled):
            return Parameter("an image or another handle", spelled)
        if struct := brackets.get("byval("):
            return Parameter(SCALAR, recorded or struct, self._struct(struct.lstrip("%")))
        if not argument.type.is_pointer:
            return Parameter(SCALAR, spelled, self._dtype(argument.type))
        is_local = space == str(_LOCAL_SPACE) or parsed.type == pointer(_LOCAL_SPACE)
        parameter = Parameter(LOCAL if is_local else BUFFER, recorded)
        if parameter.number:
            return parameter
        layout = self._struct("struct." + spelled.removeprefix("struct ").rstrip("* "))
        if layout is not None:
            return parameter._replace(layout=layout)
        return parameter._replace(layout=self._accessed(argument), is_guess=True)

    def _struct(self, name: str) -> np.dtype[Any] | None:
        return next((self._dtype(t) for t in self.verified.struct_types if t.name == name), None)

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
        """Returns the type that is loaded or stored through an argument, if there is only one."""
        pointers, types = {argument}, set()
        for instruction in (i for block in self._llvm_function.blocks for i in block.instructions):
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
