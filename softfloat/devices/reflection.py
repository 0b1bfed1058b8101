"""Finds where a Vulkan shader takes each argument, by clspv's reflection or by its bindings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.spirv import Opcode, Shader, string
from softfloat.devices.grid import Sizes
from softfloat.devices.parameters import BUFFER, IMAGE, LOCAL, SAMPLER, SCALAR, Parameter
from softfloat.errors import SoftfloatError

_SPEC_ID, _BUFFER_BLOCK, _ARRAY_STRIDE, _BUILT_IN = 1, 3, 6, 11
_BINDING, _DESCRIPTOR_SET, _LINKAGE = 33, 34, 41
_LOCAL_SIZE, _LOCAL_SIZE_ID, _WORKGROUP_SIZE = 17, 38, 25
_UNIFORM_CONSTANT, _UNIFORM, _PUSH_CONSTANT, _STORAGE_BUFFER = 0, 2, 9, 12
_MAX_BINDINGS = 64


class Note(IntEnum):
    """An instruction of the set NonSemantic.ClspvReflection, which describes a kernel."""

    KERNEL = 1
    STORAGE_BUFFER = 3
    UNIFORM = 4
    POD_STORAGE_BUFFER = 5
    POD_UNIFORM = 6
    POD_PUSH_CONSTANT = 7
    SAMPLED_IMAGE = 8
    STORAGE_IMAGE = 9
    SAMPLER = 10
    WORKGROUP = 11
    GLOBAL_OFFSET = 13
    WORK_DIM = 14
    PUSH_GLOBAL_OFFSET = 15
    PUSH_LOCAL_SIZE = 16
    PUSH_GLOBAL_SIZE = 17
    PUSH_REGION_OFFSET = 18
    PUSH_GROUPS = 19
    CONSTANT_STORAGE_BUFFER = 21
    CONSTANT_UNIFORM = 22
    LITERAL_SAMPLER = 23
    REQUIRED_WORKGROUP_SIZE = 24
    PUSH_CHANNEL_ORDER = 30
    PUSH_CHANNEL_TYPE = 31
    UNIFORM_CHANNEL_ORDER = 32
    UNIFORM_CHANNEL_TYPE = 33
    STORAGE_TEXELS = 34
    UNIFORM_TEXELS = 35
    PRINTF_BUFFER = 39
    PUSH_SAMPLER_BITS = 41


class Descriptor(IntEnum):
    """A type of descriptor, with its number in Vulkan."""

    SAMPLER = 0
    SAMPLED_IMAGE = 2
    STORAGE_IMAGE = 3
    UNIFORM_TEXELS = 4
    STORAGE_TEXELS = 5
    UNIFORM = 6
    STORAGE_BUFFER = 7


# The field of a `Grid` that each of these holds.
_PUSHED = {
    Note.PUSH_GLOBAL_OFFSET: "offset",
    Note.PUSH_REGION_OFFSET: "offset",  # a launch has one region
    Note.PUSH_LOCAL_SIZE: "local_size",
    Note.PUSH_GLOBAL_SIZE: "global_size",
    Note.PUSH_GROUPS: "groups",
}
_HANDLES = {Note[x.name]: x for x in Descriptor if x < Descriptor.UNIFORM}
_IN_UNIFORMS = (Note.UNIFORM, Note.POD_UNIFORM, Note.CONSTANT_UNIFORM)
# What a shader is told of an image or a sampler, since it cannot ask.
ORDER, CHANNEL_TYPE, SAMPLER_BITS = "order", "channel type", "bits"
_PUSHED_FACTS = {
    Note.PUSH_CHANNEL_ORDER: ORDER,
    Note.PUSH_CHANNEL_TYPE: CHANNEL_TYPE,
    Note.PUSH_SAMPLER_BITS: SAMPLER_BITS,
}
_UNIFORM_FACTS = {Note.UNIFORM_CHANNEL_ORDER: ORDER, Note.UNIFORM_CHANNEL_TYPE: CHANNEL_TYPE}


class Slot(NamedTuple):
    """The descriptor set and the binding at which a shader takes a buffer, image or sampler."""

    set: int
    binding: int
    type: Descriptor = Descriptor.STORAGE_BUFFER


class Place(NamedTuple):
    """The place of a scalar: in the buffer at `slot`, or else among the push constants."""

    slot: Slot | None
    offset: int
    size: int


class Reflection:
    """What a shader's entry point takes. Arguments are keyed by their parameters' positions."""

    def __init__(self, shader: Shader, entry: str) -> None:
        if shader.decorations(_LINKAGE):
            raise SoftfloatError(f"{shader.name} has unresolved symbols")
        self._shader, self._function = shader, shader.entries[entry]
        numbers = (*shader.by_op[Opcode.CONSTANT], *shader.by_op[Opcode.SPEC_CONSTANT])
        self._numbers = {constant[1]: constant[2] for constant in numbers}
        self.parameters: list[Parameter] = []
        self.buffers: dict[int, Slot] = {}
        self.scalars: dict[int, Place] = {}
        self.handles: dict[int, Slot] = {}  # of images and samplers
        self.samplers: dict[Slot, int] = {}  # the bits of each that is a constant in the source
        self.facts: dict[tuple[int, str], Place] = {}  # by position and such as ORDER
        self.locals: dict[int, tuple[int, int]] = {}  # the constant for its length; element bytes
        self.tables: dict[Slot, bytes] = {}  # the module's constant data, and room for printf
        self.pushed: dict[int, str] = {}  # the field of the grid at each place
        self.offset_ids: list[int] = []  # the constants for the global offset
        self.dimensions_id: int | None = None
        self.group_ids, self.required_group = self._workgroup()
        self.reads_lengths = bool(shader.by_op[Opcode.ARRAY_LENGTH])
        self._reached = self._resources()
        if not self._read_notes():
            self._read_bindings()
        bound = {(slot.set, slot.binding) for slot in self.slots}
        if any(place[0] >= 0 and place not in bound for place in self._reached):
            raise SoftfloatError(f"{shader.name} needs a resource beside its arguments")

    @property
    def slots(self) -> list[Slot]:
        """Returns every slot that needs a descriptor, in order."""
        places = (place.slot for place in (self.scalars | self.facts).values() if place.slot)
        given = (*self.buffers.values(), *self.handles.values())
        return sorted({*given, *places, *self.tables, *self.samplers})

    @cached_property
    def sampled(self) -> set[tuple[Slot, Slot]]:
        """Returns the slots of each image and sampler that a read may take together."""
        shader, slots = self._shader, self.slots
        sets, bindings = shader.decorations(_DESCRIPTOR_SET), shader.decorations(_BINDING)
        sources = {load[1]: load[2] for load in shader.by_op[Opcode.LOAD]}

        def slots_of(value: int, kind: Descriptor) -> list[Slot]:
            """Returns the slot that a value is loaded from or, if that is hidden, all of a kind."""
            variable = sources.get(value)
            if variable not in bindings:
                return [slot for slot in slots if slot.type == kind]
            own = Slot(sets.get(variable, 0), bindings[variable], kind)
            return [own] if own in slots else []

        return {
            (image, sampler)
            for first, second in self._samplings
            for image in slots_of(first, Descriptor.SAMPLED_IMAGE)
            for sampler in slots_of(second, Descriptor.SAMPLER)
        }

    def _workgroup(self) -> tuple[dict[int, int], Sizes | None]:
        """Returns the specialization constant of each axis that has one, and any fixed size.

        The size counts as fixed if the x axis has no such constant.
        """
        shader = self._shader
        modes = (*shader.by_op[Opcode.EXECUTION_MODE], *shader.by_op[Opcode.EXECUTION_MODE_ID])
        own = {mode[1]: mode[2:] for mode in modes if mode[0] == self._function}
        built_in = shader.decorations(_BUILT_IN)
        vectors = (
            *shader.by_op[Opcode.CONSTANT_COMPOSITE],
            *shader.by_op[Opcode.SPEC_CONSTANT_COMPOSITE],
        )
        overriding = (v[2:] for v in vectors if built_in.get(v[1]) == _WORKGROUP_SIZE)
        if not (constants := next(overriding, own.get(_LOCAL_SIZE_ID))):
            return {}, tuple(own.get(_LOCAL_SIZE, (1, 1, 1)))
        spec_ids = shader.decorations(_SPEC_ID)
        ids = {axis: spec_ids[c] for axis, c in enumerate(constants) if c in spec_ids}
        if any(constant not in self._numbers for constant in constants):
            raise SoftfloatError(f"{shader.name} computes its workgroup size: make it a constant")
        return ids, None if 0 in ids else tuple(self._numbers[c] for c in constants)

    def _resources(self) -> dict[tuple[int, int], Parameter]:
        """Returns what the entry reaches, by set and binding. Push constants have the set -1."""
        shader, uses, function = self._shader, defaultdict(set), 0
        samplings: dict[int, list[list[int]]] = defaultdict(list)  # an image and a sampler
        chains = (Opcode.ACCESS_CHAIN, Opcode.IN_BOUNDS_ACCESS_CHAIN)
        for op, operands in shader.instructions():
            if op == Opcode.FUNCTION:
                function = operands[1]
            elif op in (*chains, Opcode.LOAD, Opcode.ARRAY_LENGTH, Opcode.FUNCTION_CALL):
                uses[function].update(operands[2:] if op == Opcode.FUNCTION_CALL else operands[2:3])
            elif op == Opcode.SAMPLED_IMAGE:
                samplings[function].append(operands[2:])
        reached = reachable(uses.__getitem__, self._function)
        self._samplings = [pair for name in reached for pair in samplings.get(name, ())]

        sets, bindings = shader.decorations(_DESCRIPTOR_SET), shader.decorations(_BINDING)
        strides, old_style = shader.decorations(_ARRAY_STRIDE), shader.decorations(_BUFFER_BLOCK)
        pointees = {pointer[0]: pointer[2] for pointer in shader.by_op[Opcode.TYPE_POINTER]}
        members = {struct[0]: struct[-1] for struct in shader.by_op[Opcode.TYPE_STRUCT]}
        kinds = {
            _STORAGE_BUFFER: BUFFER,
            _UNIFORM: "a uniform buffer",
            _UNIFORM_CONSTANT: "an image or a sampler",
        }
        found = {}
        for pointer, name, storage, *_ in shader.by_op[Opcode.VARIABLE]:
            if name in reached and storage == _PUSH_CONSTANT:
                found[-1, 0] = Parameter("push constants")
            elif name in reached and name in bindings:
                block = pointees[pointer]
                kind = BUFFER if block in old_style else kinds.get(storage, "a resource")
                stride = strides.get(members.get(block, 0)) if kind == BUFFER else None
                layout = np.dtype(f"V{stride}") if stride else None
                found[sets.get(name, 0), bindings[name]] = Parameter(kind, layout=layout)
        return found

    def _read_bindings(self) -> None:
        """Takes binding i of set 0 as parameter i, for a shader that clspv did not make."""
        for (number, binding), parameter in self._reached.items():
            if number or binding >= _MAX_BINDINGS:
                what = f"binding {binding} of set {number}" if number >= 0 else parameter.kind
                raise SoftfloatError(f"{self._shader.name} takes {what}, not only buffers in set 0")
        count = max((binding + 1 for _, binding in self._reached), default=0)
        self.parameters = [self._reached.get((0, i), Parameter()) for i in range(count)]
        self.buffers = {i: Slot(0, i) for i in range(count)}

    def _read_notes(self) -> bool:
        """Reads clspv's reflection, and tells whether the entry has any."""
        shader = self._shader
        sets = shader.imports("NonSemantic.ClspvReflection")
        notes = {n[1]: (n[3], n[4:]) for n in shader.by_op[Opcode.EXT_INST] if n[2] in sets}
        strings = {text[0]: string(text[1:]) for text in shader.by_op[Opcode.STRING]}
        kernels = (
            i for i, (k, on) in notes.items() if k == Note.KERNEL and on[0] == self._function
        )
        if (own := next(kernels, None)) is None:
            return False
        found: dict[int, Parameter] = {}
        for kind, operands in notes.values():
            numbers = [self._numbers.get(operand, 0) for operand in operands]
            if kind in _PUSHED:
                self.pushed[numbers[0]] = _PUSHED[Note(kind)]
            elif kind == Note.GLOBAL_OFFSET:
                self.offset_ids = numbers
            elif kind == Note.PRINTF_BUFFER:
                self.tables[Slot(numbers[0], numbers[1])] = bytes(numbers[2])
            elif kind == Note.WORK_DIM:
                self.dimensions_id = numbers[0]
            elif kind in (Note.CONSTANT_STORAGE_BUFFER, Note.CONSTANT_UNIFORM):
                self.tables[_slot(kind, numbers)] = bytes.fromhex(strings[operands[2]])
            elif kind == Note.LITERAL_SAMPLER:
                self.samplers[Slot(numbers[0], numbers[1], Descriptor.SAMPLER)] = numbers[2]
            elif operands[:1] == [own] and kind in _PUSHED_FACTS:
                self.facts[numbers[1], _PUSHED_FACTS[Note(kind)]] = Place(None, *numbers[2:4])
            elif operands[:1] == [own] and kind in _UNIFORM_FACTS:
                slot = Slot(numbers[2], numbers[3], Descriptor.UNIFORM)
                self.facts[numbers[1], _UNIFORM_FACTS[Note(kind)]] = Place(slot, *numbers[4:6])
            elif operands[:1] == [own] and kind == Note.REQUIRED_WORKGROUP_SIZE:
                self.required_group = tuple(numbers[1:4])
            elif operands[:1] == [own]:
                info = [strings.get(x) for x in notes.get(operands[-1], (0, []))[1]] + [None] * 2
                parameter = self._argument(kind, *numbers[1:])
                found[numbers[1]] = parameter._replace(name=info[0] or "", type=info[1])
        # Older notes lack the count, and an unused parameter may have no note.
        declared = [self._numbers.get(operand, 0) for operand in notes[own][1][2:3]]
        count = max([*declared, *(position + 1 for position in found)], default=0)
        self.parameters = [found.get(i, Parameter()) for i in range(count)]
        return True

    def _argument(self, kind: int, position: int, *fields: int) -> Parameter:
        """Records where one argument goes, and returns its parameter."""
        if kind in (Note.STORAGE_BUFFER, Note.UNIFORM):
            self.buffers[position] = _slot(kind, fields)
            return self._reached.get((fields[0], fields[1]), Parameter())._replace(kind=BUFFER)
        if kind in (Note.POD_STORAGE_BUFFER, Note.POD_UNIFORM):
            self.scalars[position] = Place(_slot(kind, fields), fields[2], fields[3])
        elif kind == Note.POD_PUSH_CONSTANT:
            self.scalars[position] = Place(None, fields[0], fields[1])
        elif kind == Note.WORKGROUP:
            self.locals[position] = fields[0], fields[1]
            return Parameter(LOCAL)
        elif kind in _HANDLES:
            self.handles[position] = Slot(fields[0], fields[1], _HANDLES[Note(kind)])
            return Parameter(SAMPLER if kind == Note.SAMPLER else IMAGE)
        else:
            return Parameter("a physical address")
        return Parameter(SCALAR)


def _slot(note: int, fields: Sequence[int]) -> Slot:
    """Returns the slot of a buffer, whose set and binding are a note's first fields."""
    kind = Descriptor.UNIFORM if note in _IN_UNIFORMS else Descriptor.STORAGE_BUFFER
    return Slot(fields[0], fields[1], kind)
