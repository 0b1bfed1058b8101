"""Reads the names of OpenCL's image builtins, and finds which image or sampler each call takes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from softfloat.codegen.ir.module import Module, ParsedFunction
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Value
from softfloat.spec.images import KINDS

SAMPLER_CONSTANT = "__translate_sampler_initializer"  # clang calls it to make a sampler of bits
_COORDINATES = r"(?:Dv[24]_)?[if]"
_BUILTIN = re.compile(
    rf"_Z\d+(?P<name>(?:read|write)_image(?P<suffix>f|h|i|ui)|get_image_[a-z_]+)"
    rf"\d+ocl_image(?P<kind>{'|'.join(KINDS)})_(?P<access>ro|wo|rw)"
    rf"(?P<sampler>11ocl_sampler)?(?:{_COORDINATES}(?P<colour>Dv4_(?:[fij]|Dh)|S\d?_)?)?"
)


class ImageBuiltin(NamedTuple):
    """An overload of a builtin that takes an image."""

    name: str  # such as read_imageui or get_image_width
    suffix: str  # f, h, i or ui, and empty for a query
    kind: str
    access: str  # ro, wo or rw
    has_sampler: bool

    @property
    def writes(self) -> bool:
        return self.name.startswith("write")

    @property
    def channel_suffix(self) -> str:
        """Returns the suffix of the channel types that it may be used with."""
        return self.suffix.replace("h", "f")


def image_builtin(symbol: str) -> ImageBuiltin | None:
    """Returns None for any other symbol, and for depth images, samples and levels of detail."""
    if not (match := _BUILTIN.fullmatch(symbol)):
        return None
    name, suffix, kind, access = match.group("name", "suffix", "kind", "access")
    return ImageBuiltin(name, suffix or "", kind, access, bool(match["sampler"]))


def is_image_access(symbol: str) -> bool:
    """Tells whether a symbol is a builtin that reads or writes an image."""
    return bool((builtin := image_builtin(symbol)) and builtin.suffix)


class SamplerBits(NamedTuple):
    """A sampler that is a constant in the source."""

    bits: int


Origin = int | SamplerBits | None  # a parameter's position, a constant, or neither


class Handles:
    """Follows images and samplers back to where they come from, in one kernel of a module."""

    def __init__(self, module: Module, entry: str) -> None:
        self.module, self.entry = module, entry
        self.reached = module.reached(entry) & module.defined.keys()

    @cached_property
    def calls(self) -> dict[str, list[tuple[ParsedFunction, Statement]]]:
        """Returns the calls of each function in the module, each after its caller."""
        calls = defaultdict(list)
        for function in self.module.defined.values():
            for statement in function.body:
                if statement.opcode == "call" and "@" in statement.rest:
                    calls[statement.parse().callee or ""].append((function, statement))
        return calls

    def origin(self, function: ParsedFunction, handle: Value) -> Origin:
        """Returns where a handle comes from, within its function."""
        parameters = [parameter.name for parameter in function.signature.operands]
        if handle.name in parameters:
            return parameters.index(handle.name)
        definition = function.definition(handle)
        if definition is None or definition.opcode not in ("call", "load"):
            return None
        instruction = definition.parse()
        if instruction.callee == SAMPLER_CONSTANT:
            bits = instruction.operands[0].name
            return SamplerBits(int(bits)) if bits.isdecimal() else None
        if definition.opcode == "call":
            return None
        slot = instruction.operands[0].name  # unoptimised code keeps each handle in a variable
        stores = (s.parse() for s in function.body if s.opcode == "store" and slot in s.rest)
        values = [store.operands[0] for store in stores if store.operands[1].name == slot]
        return self.origin(function, values[0]) if len(values) == 1 else None

    def origins_in_kernel(self, function: ParsedFunction, handle: Value) -> Iterator[Origin]:
        """Yields all that a handle may be, where a position is among the kernel's parameters."""
        origin = self.origin(function, handle)
        if function.name == self.entry or not isinstance(origin, int):
            yield origin
            return
        for caller, call in self.calls[function.name]:
            if caller.name in self.reached:
                yield from self.origins_in_kernel(caller, call.parse().operands[origin])

    @cached_property
    def suffixes(self) -> dict[Origin, str]:
        """Returns the suffix of the channel types that the kernel takes each image to have."""
        found = {}
        for symbol, calls in list(self.calls.items()):
            if (builtin := image_builtin(symbol)) and builtin.suffix:
                for function, call in (x for x in calls if x[0].name in self.reached):
                    for origin in self.origins_in_kernel(function, call.parse().operands[0]):
                        found[origin] = builtin.channel_suffix
        return found
