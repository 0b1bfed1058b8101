"""Runs kernels on any Vulkan device. Those that are not yet SPIR-V go through clspv."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from softfloat.codegen.ir.options import DENORM_PRESERVE
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.spirv import Shader
from softfloat.devices.base import (
    Argument,
    Buffer,
    Device,
    LoadedKernel,
    Local,
    Tail,
    Traits,
    Unit,
    Unsupported,
)
from softfloat.devices.clspv import has_option, to_ir, to_shader
from softfloat.devices.float_controls import FLOATS, FloatControls, unpreserved
from softfloat.devices.grid import Grid
from softfloat.devices.reflection import Descriptor, Reflection, Slot
from softfloat.devices.spirv_validation import require_valid_shader
from softfloat.devices.vulkan_context import (
    FMA_EXTENSION,
    Context,
    VulkanBuffer,
    physical_devices,
    require_valid,
    vk,
)
from softfloat.devices.vulkan_images import Bindings
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Float, Format
from softfloat.system.clspv import clspv_version

_COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
_FMA_CAPABILITY = 6030
# The SPIR-V capabilities that Vulkan makes optional: the feature, and what a user calls it.
_FEATURES = {
    9: ("shaderFloat16", "half"),
    10: ("shaderFloat64", "double"),
    11: ("shaderInt64", "int64"),
    12: ("shaderBufferInt64Atomics", "64-bit atomics"),
    22: ("shaderInt16", "short"),
    39: ("shaderInt8", "char"),
    55: ("shaderStorageImageReadWithoutFormat", "read_write images"),
    56: ("shaderStorageImageWriteWithoutFormat", "writing to images"),
    4433: ("storageBuffer16BitAccess", "16-bit buffers"),
    4448: ("storageBuffer8BitAccess", "8-bit buffers"),
}


class VulkanKernel(LoadedKernel):
    """A compute shader, with a pipeline for each set of specialization constants."""

    def __init__(self, context: Context, shader: Shader, entry: str) -> None:
        self._context, self._entry, self.name = context, entry, shader.name
        self._reflection = reflection = Reflection(shader, entry)
        self.parameters, self.required_group = reflection.parameters, reflection.required_group
        self.largest_group = context.limits.maxComputeWorkGroupInvocations
        self.most_groups = tuple(context.limits.maxComputeWorkGroupCount)
        code = shader.without_reflection()
        self._module = self._context.create(self, "ShaderModule", codeSize=len(code), pCode=code)
        require_valid()
        self._make_descriptors()
        self._pipelines: dict[tuple[tuple[int, int], ...], Any] = {}

    def _make_descriptors(self) -> None:
        """Creates the pipeline's layout, and a descriptor for each slot."""
        slots, layouts = self._reflection.slots, []
        for number in range(max((slot.set for slot in slots), default=0) + 1):
            bindings = [
                vk.VkDescriptorSetLayoutBinding(
                    binding=s.binding,
                    descriptorType=s.type,
                    descriptorCount=1,
                    stageFlags=_COMPUTE,
                )
                for s in slots
                if s.set == number
            ]
            layouts.append(
                self._context.create(self, "DescriptorSetLayout", pBindings=bindings or None)
            )
        pushed = vk.VkPushConstantRange(_COMPUTE, 0, self._context.limits.maxPushConstantsSize)
        self._layout = self._context.create(
            self, "PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=[pushed]
        )
        sizes = [
            vk.VkDescriptorPoolSize(type=slot.type, descriptorCount=1)
            for slot in slots or [Slot(0, 0)]
        ]
        pool = self._context.create(self, "DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
        allocation = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        self._sets = vk.vkAllocateDescriptorSets(self._context.device, allocation)

    def _launch(self, arguments: Sequence[Argument], grid: Grid) -> float:
        context, compute = self._context, vk.VK_PIPELINE_BIND_POINT_COMPUTE
        handles = Bindings(context, self._reflection, arguments)
        pipeline, blocks = self._pipeline(arguments, grid), self._blocks(arguments, grid, handles)
        pushed = blocks[None]
        bound = {slot: Tail(self._filled(data), 0) for slot, data in blocks.items() if slot}
        for position, slot in self._reflection.buffers.items():
            given = arguments[position] or self._filled(bytearray(16))  # no descriptor is null
            bound[slot] = Tail(given, 0) if isinstance(given, Buffer) else cast(Tail, given)
        for target, tail in bound.items():
            self._bind(target, tail)
        for target, handle in handles.bound.items():
            self._describe(target, **handle.descriptor)

        with context.commands() as commands:
            vk.vkCmdBindPipeline(commands, compute, pipeline)
            sets = self._sets
            vk.vkCmdBindDescriptorSets(commands, compute, self._layout, 0, len(sets), sets, 0, None)
            values = vk.ffi.from_buffer(pushed)
            vk.vkCmdPushConstants(commands, self._layout, _COMPUTE, 0, len(pushed), values)
            vk.vkCmdResetQueryPool(commands, context.timestamps, 0, 2)
            self._stamp(commands, 0)
            vk.vkCmdDispatch(commands, *grid.groups)
            self._stamp(commands, 1)
        handles.read_back()
        ticks = vk.ffi.new("uint64_t[2]")
        if context.has_timer:
            flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
            vk.vkGetQueryPoolResults(context.device, context.timestamps, 0, 2, 16, ticks, 8, flags)
        return float((ticks[1] - ticks[0]) * context.limits.timestampPeriod / 1e9)

    def _stamp(self, commands: Any, number: int) -> None:
        """Records a timestamp, if the queue has a timer."""
        if self._context.has_timer:
            last = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
            vk.vkCmdWriteTimestamp(commands, last, self._context.timestamps, number)

    def _blocks(
        self, arguments: Sequence[Argument], grid: Grid, handles: Bindings
    ) -> dict[Slot | None, bytearray]:
        """Returns the bytes of each buffer of scalars or constants. None keys the push
        constants."""
        reflection = self._reflection
        blocks: dict[Slot | None, bytearray] = {
            slot: bytearray(data) for slot, data in reflection.tables.items()
        }
        blocks[None] = bytearray(self._context.limits.maxPushConstantsSize)
        for offset, field in reflection.pushed.items():
            struct.pack_into("3I", blocks[None], offset, *getattr(grid, field))
        scalars = [(place, arguments[position]) for position, place in reflection.scalars.items()]
        for (slot, offset, size), value in (*scalars, *handles.facts()):
            assert isinstance(value, bytes)
            block = blocks.setdefault(slot, bytearray())
            block += bytes(max(offset + size - len(block), 0))
            struct.pack_into(f"{size}s", block, offset, value)
        return blocks

    def _filled(self, data: bytearray) -> VulkanBuffer:
        buffer = VulkanBuffer(self._context, len(data) + -len(data) % 16, 0)
        buffer.write(np.frombuffer(data, np.uint8))
        return buffer

    def _bind(self, slot: Slot, tail: Tail) -> None:
        (buffer, offset), limits = tail, self._context.limits
        assert isinstance(buffer, VulkanBuffer)
        is_uniform = slot.type == Descriptor.UNIFORM
        kind = "Uniform" if is_uniform else "Storage"
        tail.require_aligned(getattr(limits, f"min{kind}BufferOffsetAlignment"))
        # The device drops a write outside the bound range, and the guard words would not see it.
        # So the range takes in the margin, unless the shader could tell.
        is_exact = is_uniform or self._reflection.reads_lengths
        size = buffer.nbytes if is_exact else buffer.nbytes + buffer.margin
        info = vk.VkDescriptorBufferInfo(buffer.handle, buffer.margin + offset, size - offset)
        self._describe(slot, pBufferInfo=[info])

    def _describe(self, slot: Slot, **fields: Any) -> None:
        write = vk.VkWriteDescriptorSet(
            dstSet=self._sets[slot.set],
            dstBinding=slot.binding,
            descriptorType=slot.type,
            descriptorCount=1,
            **fields,
        )
        vk.vkUpdateDescriptorSets(self._context.device, 1, [write], 0, None)

    def _pipeline(self, arguments: Sequence[Argument], grid: Grid) -> Any:
        """Returns the pipeline for this local size, this offset and these sizes of local memory."""
        reflection, limits = self._reflection, self._context.limits
        constants = {name: grid.local_size[axis] for axis, name in reflection.group_ids.items()}
        constants |= zip(reflection.offset_ids, grid.offset, strict=False)
        if reflection.dimensions_id is not None:
            constants[reflection.dimensions_id] = grid.dimensions
        for position, (name, element) in reflection.locals.items():
            local = arguments[position]
            assert isinstance(local, Local)
            constants[name] = -(-local.nbytes // element)
        if (key := tuple(constants.items())) in self._pipelines:
            return self._pipelines[key]

        local_bytes = sum(given.nbytes for given in arguments if isinstance(given, Local))
        if local_bytes > (room := limits.maxComputeSharedMemorySize):
            raise SoftfloatError(
                f"this device has {room:,} bytes of local memory, not {local_bytes:,}"
            )
        most = tuple(limits.maxComputeWorkGroupSize)
        if any(size > limit for size, limit in zip(grid.local_size, most, strict=True)):
            raise SoftfloatError(f"this device allows a local size of {most} at most")
        entries = [vk.VkSpecializationMapEntry(name, 4 * i, 4) for i, name in enumerate(constants)]
        values = vk.ffi.new("uint32_t[]", [*constants.values(), 0])
        specialization = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=4 * len(entries), pData=values
        )
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=_COMPUTE,
            module=self._module,
            pName=self._entry,
            pSpecializationInfo=specialization,
        )
        creation = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
        device = self._context.device
        pipeline = vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [creation], None)[0]
        self._pipelines[key] = self._context.owned(self, pipeline, vk.vkDestroyPipeline)
        return pipeline


class Vulkan(Device):
    """A Vulkan device, opened with every feature that it has."""

    has_builtins = True
    sees_null = False  # clspv takes every buffer for one that is not null

    @staticmethod
    def units() -> list[Unit]:
        properties = map(vk.vkGetPhysicalDeviceProperties, physical_devices())
        return [
            Unit(p.deviceName, p.deviceType != vk.VK_PHYSICAL_DEVICE_TYPE_CPU) for p in properties
        ]

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._context = Context(physical_devices()[number])
        self.largest_buffer = self._context.limits.maxStorageBufferRange

    def version(self) -> str:
        return f"{self._context.driver} {clspv_version()}"

    def supports(self, fmt: Format) -> bool:
        kind = "Float" if isinstance(fmt, Float) and fmt.is_interchange else "Int"
        return fmt.bits == 32 or self._context.has(f"shader{kind}{fmt.bits}")

    @cached_property
    def float_controls(self) -> FloatControls:
        """Returns the modes that the device offers, and that the user's clspv can ask for."""
        offered = FloatControls.of(self._context.float_controls)
        if (offered.preserves or offered.flushes) and not has_option(DENORM_PRESERVE):
            return FloatControls(offered.rounds_to_even)
        return offered

    def traits(self, options: Sequence[str] = ()) -> Traits:
        return Traits(flushes=unpreserved(self._options(options, self.lacks)))

    def _options(self, given: Sequence[str], hidden: frozenset[Format]) -> tuple[str, ...]:
        """Adds clspv's options that turn the hidden floats off, and choose the device's modes."""
        hiding = sorted(f"-fp{fmt.bits}=0" for fmt in hidden & FLOATS)
        return self.float_controls.added_to([*hiding, *given])

    def _for_clspv(self, source: Source, hidden: frozenset[Format]) -> Source:
        return replace(source, options=self._options(source.options, hidden))

    def read(self, source: Source, emulated: frozenset[Format] = frozenset()) -> Source:
        """Reads the emulated floats even if an option hides them from the rewritten kernel."""
        hiding = {f"-fp{fmt.bits}=0" for fmt in emulated & FLOATS}.intersection(source.options)
        if not hiding:
            return super().read(source, emulated)
        shown = replace(source, options=tuple(x for x in source.options if x not in hiding))
        read = super().read(shown, emulated)
        return replace(read, options=(*read.options, *sorted(hiding)))

    def _front_end(self, source: Source, hidden: frozenset[Format]) -> str:
        return to_ir(self._for_clspv(source, hidden))

    def _shader(self, kernel: Source) -> Shader:
        if kernel.form == "cl":
            return self._with_fewest_types(
                lambda hidden: to_shader(self._for_clspv(kernel, hidden))
            )
        if kernel.form != "spv" or (shader := Shader(kernel.data, kernel.name)).is_for_opencl:
            return to_shader(self._for_clspv(kernel, self.lacks))
        if kernel.options:
            raise SoftfloatError(f"{kernel.name} is a Vulkan shader, and takes no build options")
        return shader

    def load(self, kernel: Source) -> LoadedKernel:
        context, shader = self._context, self._shader(kernel)
        entry = kernel.choose_entry(list(shader.entries))
        lacks = [
            f"{name} ({feature})"
            for capability, (feature, name) in _FEATURES.items()
            if capability in shader.capabilities and not context.has(feature)
        ]
        if _FMA_CAPABILITY in shader.capabilities and FMA_EXTENSION not in context.extensions:
            lacks.append(f"OpFmaKHR ({FMA_EXTENSION})")
        if shader.version > ((1, 6) if context.version >= (1, 3) else (1, 5)):
            lacks.append("SPIR-V version {}.{}".format(*shader.version))
        if lacks:
            raise Unsupported(f"{self.unit.name} does not support {', '.join(lacks)}")
        require_valid_shader(shader)
        return VulkanKernel(context, shader, entry)

    def _buffer(self, nbytes: int, margin: int) -> Buffer:
        return VulkanBuffer(self._context, nbytes, margin)


DEVICE = Vulkan
