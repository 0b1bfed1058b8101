"""Finds the kernel in an LLVM module, and reads its parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.builtins.images import Handles
from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module
from softfloat.codegen.ir.original_types import original_types
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import VOID, Type, Value, pointer
from softfloat.devices.accesses import Accesses
from softfloat.devices.debug_types import DebugTypes
from softfloat.devices.grid import Sizes
from softfloat.devices.parameters import (
    BUFFER,
    IMAGE,
    LOCAL,
    SAMPLER,
    SCALAR,
    Member,
    Parameter,
    vector_dtype,
)
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import FORMATS
from softfloat.spec.images import KINDS

_LOCAL_SPACE = 3
_IMAGES = {f"image{kind}_t" for kind in KINDS}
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
        self._source, self._accesses = kernel, Accesses(self.module)
        self._handles = Handles(self.module, self.name)

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Returns the parameters, typed by clang's records or else by what the kernel accesses."""
        types, names, spaces = (
            dict(enumerate(self._metadata(f"kernel_arg_{kind}")))
            for kind in ("base_type", "name", "addr_space")
        )
        types |= original_types(self.module, self.function)
        pairs = zip(self._llvm_function.arguments, self.function.signature.operands, strict=True)
        return [
            self._parameter(i, argument, parsed, types.get(i), spaces.get(i))._replace(
                name=names.get(i) or self._name_in_source(argument.name)
            )
            for i, (argument, parsed) in enumerate(pairs)
        ]

    @property
    def required_group(self) -> Sizes | None:
        """Returns the size of workgroup that the kernel asks for, if it does."""
        return tuple(map(int, self._metadata("reqd_work_group_size"))) or None

    def local_arrays(self) -> dict[str, int]:
        """Returns the bytes of each local variable of the kernel, by its name in the IR."""
        used = {name for statement in self.function.body for name in statement.uses}
        arrays = (v for v in self.verified.global_variables if "addrspace(3)" in str(v.type))
        sizes = {str(v).split()[0]: self._sizes.get_abi_size(v.global_value_type) for v in arrays}
        return {name: size for name, size in sizes.items() if used.issuperset(syntax.names(name))}

    def _metadata(self, kind: str) -> list[str]:
        return Metadata(self.module).values(self.function.header.attachment(f"!{kind}"))

    def _name_in_source(self, name: str) -> str:
        """Returns a parameter's name without the number that LLVM adds to one that is taken.

        clang calls the first block `entry`, for one. It copies a parameter NAME to `%NAME.addr`.
        """
        if not name[-1:].isdecimal():
            return name
        stores = (s.uses for s in self.function.body if s.opcode == "store" and ".addr" in s.rest)
        slots = (uses[-1] for uses in stores if uses[0] == f"%{name}")
        original = next(slots, f"%{name}")[1:].removesuffix(".addr")
        return original if name.removeprefix(original).isdecimal() else name

    def _parameter(
        self, position: int, argument: Any, parsed: Value, recorded: str | None, space: str | None
    ) -> Parameter:
        spelled = recorded or str(parsed.type)
        brackets = dict(syntax.opened(attribute)[:2] for attribute in parsed.attributes)
        if spelled in _IMAGES:
            access = dict(enumerate(self._metadata("kernel_arg_access_qual"))).get(position, "")
            suffix = self._handles.suffixes.get(position, "")
            return Parameter(IMAGE, spelled, access=access, suffix=suffix)
        if spelled == "sampler_t" and not parsed.type.is_integer:  # as it is in SPIR 1.2
            return Parameter(SAMPLER, spelled)
        if _HANDLES.fullmatch(spelled):
            return Parameter("another kind of image or handle", spelled)
        if name := brackets.get("byval("):
            by_value = Parameter(SCALAR, recorded or name)
            return self._with_struct(by_value, position, self._struct(name.lstrip("%")))
        if not argument.type.is_pointer:
            return Parameter(SCALAR, spelled, self._dtype(argument.type))
        is_local = space == str(_LOCAL_SPACE) or parsed.type == pointer(_LOCAL_SPACE)
        parameter = Parameter(LOCAL if is_local else BUFFER, recorded)
        if parameter.points_to_bytes:
            is_followed = None not in self._accesses.types(self.name, parsed.name)
            accessed = self._accessed(parsed) if is_followed else None
            floats = accessed if accessed is not None and _is_floats(accessed) else None
            return parameter._replace(layout=accessed, is_guess=not parameter.number, floats=floats)
        if parameter.number:
            return parameter
        tag = re.sub(r"^(struct|union) |[* ]+$", "", spelled)
        if struct := self._struct(f"struct.{tag}", f"union.{tag}"):
            return self._with_struct(parameter, position, struct)
        return parameter._replace(layout=self._accessed(parsed), is_guess=True)

    def _struct(self, *names: str) -> Any:
        """Returns LLVM's type for the struct or union with one of these names, or None."""
        defined = (kind for kind in self.verified.struct_types if not kind.is_opaque_struct)
        return next((kind for kind in defined if kind.name in names), None)

    def _with_struct(self, parameter: Parameter, position: int, struct: Any) -> Parameter:
        """Returns the parameter with the layout and the members of a struct or union."""
        if struct is None:
            return parameter
        members = tuple(self._members(struct, 0))
        has_overlap = sum(len(m.span) for m in members) > len({i for m in members for i in m.span})
        if has_overlap or any(member.may_be_padding for member in members):
            members = self._declared_members(position, self._sizes.get_abi_size(struct)) or members
        return parameter._replace(layout=self._dtype(struct), members=members)

    def _declared_members(self, position: int, size: int) -> tuple[Member, ...]:
        """Returns the members of a parameter's struct by debug information, if that can be had."""
        members = DebugTypes(self.module, self.name).members(position, size)
        if not members and self._source.form == "cl":
            members = DebugTypes(self._with_debug_types, self.name).members(position, size)
        return members

    @cached_property
    def _with_debug_types(self) -> Module:
        """Returns the OpenCL C compiled again with -g, or the module as it is if that fails."""
        try:
            return Module.parse(
                replace(self._source, options=(*self._source.options, "-g")).as_ir()
            )
        except SoftfloatError:  # its text came from a device's front end, with other macros
            return self.module

    def _members(self, kind: Any, offset: int) -> Iterator[Member]:
        """Yields the numbers in a type at that offset, as far as LLVM's type tells of them."""
        size = self._sizes.get_abi_size(kind)
        if kind.is_array or kind.is_vector:
            element = next(iter(kind.elements))
            first, step = [*self._members(element, offset)], self._sizes.get_abi_size(element)
            for i in range(kind.element_count):
                yield from (member._replace(offset=member.offset + i * step) for member in first)
        elif kind.is_struct:
            for i, part in enumerate(kind.elements):
                start = self._sizes.get_element_offset(kind, i)
                members = self._members(part, offset + start)
                if i > 0 and _is_like_padding(part, start):
                    members = (member._replace(may_be_padding=True) for member in members)
                yield from members
            if kind.name.startswith("union."):  # its other members may lie in any of its bytes
                yield from (Member(offset + i, np.dtype("u1")) for i in range(size))
        else:
            yield Member(offset, _NUMBERS.get(str(kind), np.dtype(f"V{size}")))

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

    def _accessed(self, parameter: Value) -> np.dtype[Any] | None:
        """Returns the one type that is accessed through a pointer, or else the one type of lane."""
        types = {kind for kind in self._accesses.types(self.name, parameter.name) if kind}
        if len(types) > 1:
            types = {kind.lane for kind in types}
        return self._dtype_of(types.pop()) if len(types) == 1 else None

    def _dtype_of(self, kind: Type) -> np.dtype[Any] | None:
        """Returns NumPy's type for a number, a vector or a named struct, and None for any other."""
        if kind.element in _NUMBERS:
            return vector_dtype(_NUMBERS[kind.element], kind.lanes or 1)
        struct = self._struct(kind.element.lstrip("%"))
        return self._dtype(struct) if struct else None


def _is_floats(dtype: np.dtype[Any]) -> bool:
    """Tells whether a type is a float or a vector of floats."""
    return bool((dtype["s"].base if dtype.names == ("s",) else dtype).kind == "f")


def _is_like_padding(kind: Any, start: int) -> bool:
    """Tells whether a struct's field may be bytes that clang added to reach an alignment."""
    spelled = re.fullmatch(r"\[(\d+) x i8\]|i8", str(kind))
    if not spelled:
        return False
    count = int(spelled[1] or 1)
    least_alignment = 1 << count.bit_length()
    return (start + count) % least_alignment == 0
