"""Any Vulkan device. Kernels that are not yet SPIR-V go through clspv."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import vulkan

from softfloat.devices.base import GROUP, Device, Launch, Unit, fitting_group
from softfloat.devices.clspv import to_shader
from softfloat.devices.kernel import Kernel
from softfloat.devices.signature import NAMES, Parameter, require_fit
from softfloat.devices.spirv import Shader
from softfloat.errors import SoftfloatError
from softfloat.formats import Array
from softfloat.operations import Operation

vk: Any = vulkan

_PORTABLE_GROUP = 128  # the most that every device allows
_STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
_COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
# The SPIR-V capabilities that Vulkan makes optional: the feature, and what a user calls it.
_FEATURES = {
    9: ("shaderFloat16", "half"),
    10: ("shaderFloat64", "double"),
    11: ("shaderInt64", "int64"),
    22: ("shaderInt16", "short"),
    39: ("shaderInt8", "char"),
    4433: ("storageBuffer16BitAccess", "16-bit buffers"),
    4448: ("storageBuffer8BitAccess", "8-bit buffers"),
}


@cache
def _physical_devices() -> list[Any]:
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
    try:
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        found = list(vk.vkEnumeratePhysicalDevices(instance))
    except vk.VkError:
        found = []
    if not found:
        raise SoftfloatError(
            "no Vulkan device was found: install a driver, such as mesa-vulkan-drivers"
        )
    return found


class Vulkan(Device):
    has_builtins = True

    @staticmethod
    def units() -> list[Unit]:
        properties = map(vk.vkGetPhysicalDeviceProperties, _physical_devices())
        return [
            Unit(p.deviceName, p.deviceType != vk.VK_PHYSICAL_DEVICE_TYPE_CPU) for p in properties
        ]

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._physical = physical = _physical_devices()[number]
        self._properties = vk.vkGetPhysicalDeviceProperties(physical)
        if self._properties.apiVersion < vk.VK_MAKE_VERSION(1, 2, 0):
            raise SoftfloatError(f"{self.unit.name} does not support Vulkan 1.2")
        newer = vk.VkPhysicalDeviceVulkan12Features()
        older = vk.VkPhysicalDeviceVulkan11Features(pNext=newer)
        every = vk.VkPhysicalDeviceFeatures2(pNext=older)
        vk.vkGetPhysicalDeviceFeatures2(physical, every)
        self._features = (every.features, older, newer, every)

        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        family = next(i for i, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        self._device = device = vk.vkCreateDevice(
            physical, vk.VkDeviceCreateInfo(pNext=every, pQueueCreateInfos=[queue]), None
        )
        self._queue = vk.vkGetDeviceQueue(device, family, 0)
        resettable = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool = vk.vkCreateCommandPool(
            device, vk.VkCommandPoolCreateInfo(flags=resettable, queueFamilyIndex=family), None
        )
        allocation = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        self._commands = vk.vkAllocateCommandBuffers(device, allocation)[0]
        timestamps = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        self._timestamps = vk.vkCreateQueryPool(device, timestamps, None)
        self._make_descriptors()
        self._room = 0

    def _make_descriptors(self) -> None:
        device = self._device
        bindings = [
            vk.VkDescriptorSetLayoutBinding(
                binding=i, descriptorType=_STORAGE, descriptorCount=1, stageFlags=_COMPUTE
            )
            for i in range(len(NAMES))
        ]
        layouts = [
            vk.vkCreateDescriptorSetLayout(
                device, vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings), None
            )
        ]
        self._layout = vk.vkCreatePipelineLayout(
            device, vk.VkPipelineLayoutCreateInfo(pSetLayouts=layouts), None
        )
        sizes = [vk.VkDescriptorPoolSize(type=_STORAGE, descriptorCount=len(NAMES))]
        pool = vk.vkCreateDescriptorPool(
            device, vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes), None
        )
        allocation = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        self._descriptors = vk.vkAllocateDescriptorSets(device, allocation)[0]

    def load(self, kernel: Kernel, operation: Operation) -> Launch:
        shader = to_shader(kernel, operation)
        entry = kernel.choose_entry(shader.entries)
        for feature, name in (_FEATURES[c] for c in sorted(shader.capabilities) if c in _FEATURES):
            if not any(getattr(features, feature, False) for features in self._features):
                raise SoftfloatError(f"{self.unit.name} does not support {name} ({feature})")
        sizes = shader.bindings(entry)
        count = shader.parameter_count(entry) or min(max([operation.arity, *sizes]) + 1, 64)
        require_fit(kernel, operation, [Parameter(item_bytes=sizes.get(i)) for i in range(count)])
        group = fitting_group(kernel, shader.local_size(entry) or _PORTABLE_GROUP)
        pipeline = self._pipeline(shader, entry, group)
        most = self._properties.limits.maxComputeWorkGroupCount[0] * group // GROUP * GROUP

        def launch(items: int, out: Array, operands: Sequence[Array]) -> float:
            rows = [array.view(np.uint8).reshape(items, -1) for array in (out, *operands)]
            parts = ([row[start : start + most] for row in rows] for start in range(0, items, most))
            return sum(
                self._dispatch(pipeline, len(part[0]) // group, [p.ravel() for p in part])
                for part in parts
            )

        return launch

    def _pipeline(self, shader: Shader, entry: str, group: int) -> Any:
        code = shader.without_reflection()
        module = vk.vkCreateShaderModule(
            self._device, vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code), None
        )
        size = vk.ffi.new("uint32_t *", group)
        constant = vk.VkSpecializationMapEntry(constantID=0, offset=0, size=4)
        specialization = vk.VkSpecializationInfo(pMapEntries=[constant], dataSize=4, pData=size)
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=_COMPUTE, module=module, pName=entry, pSpecializationInfo=specialization
        )
        creation = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
        return vk.vkCreateComputePipelines(self._device, vk.VK_NULL_HANDLE, 1, [creation], None)[0]

    def _buffer(self, size: int, *choices: int) -> tuple[Any, Any]:
        """In memory with the first of these sets of properties that the device has."""
        usage = (
            vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        )
        buffer = vk.vkCreateBuffer(
            self._device, vk.VkBufferCreateInfo(size=size, usage=usage), None
        )
        needs = vk.vkGetBufferMemoryRequirements(self._device, buffer)
        offered = vk.vkGetPhysicalDeviceMemoryProperties(self._physical)
        kind = next(
            i
            for wanted in choices
            for i in range(offered.memoryTypeCount)
            if needs.memoryTypeBits >> i & 1
            and offered.memoryTypes[i].propertyFlags & wanted == wanted
        )
        memory = vk.vkAllocateMemory(
            self._device,
            vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind),
            None,
        )
        vk.vkBindBufferMemory(self._device, buffer, memory, 0)
        return buffer, memory

    def _make_room(self, room: int) -> None:
        """One buffer on the device holds all the arrays, and one in shared memory mirrors it."""
        size = room * len(NAMES)
        shared = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        self._staging, memory = self._buffer(
            size, shared | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, shared
        )
        self._mapped = np.frombuffer(
            vk.vkMapMemory(self._device, memory, 0, size, 0), np.uint8
        ).reshape(-1, room)
        self._storage, _ = self._buffer(size, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
        for binding in range(len(NAMES)):
            part = vk.VkDescriptorBufferInfo(
                buffer=self._storage, offset=binding * room, range=room
            )
            write = vk.VkWriteDescriptorSet(
                dstSet=self._descriptors,
                dstBinding=binding,
                descriptorType=_STORAGE,
                pBufferInfo=[part],
            )
            vk.vkUpdateDescriptorSets(self._device, 1, [write], 0, None)
        self._room = room

    def _dispatch(self, pipeline: Any, groups: int, arrays: list[Array]) -> float:
        if (room := max(map(len, arrays))) > self._room:
            self._make_room(room)
        for mapped, array in zip(self._mapped, arrays, strict=True):
            mapped[: len(array)] = array
        commands, compute, last = (
            self._commands,
            vk.VK_PIPELINE_BIND_POINT_COMPUTE,
            vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
        )
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdResetQueryPool(commands, self._timestamps, 0, 2)
        self._copy(self._staging, self._storage, self._mapped.size)
        vk.vkCmdBindPipeline(commands, compute, pipeline)
        vk.vkCmdBindDescriptorSets(
            commands, compute, self._layout, 0, 1, [self._descriptors], 0, None
        )
        vk.vkCmdWriteTimestamp(commands, last, self._timestamps, 0)
        vk.vkCmdDispatch(commands, groups, 1, 1)
        vk.vkCmdWriteTimestamp(commands, last, self._timestamps, 1)
        self._barrier()
        self._copy(self._storage, self._staging, len(arrays[0]))
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(
            self._queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE
        )
        vk.vkQueueWaitIdle(self._queue)

        arrays[0][:] = self._mapped[0, : len(arrays[0])]
        ticks = vk.ffi.new("uint64_t[2]")
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(self._device, self._timestamps, 0, 2, 16, ticks, 8, flags)
        return float((ticks[1] - ticks[0]) * self._properties.limits.timestampPeriod / 1e9)

    def _copy(self, source: Any, target: Any, size: int) -> None:
        vk.vkCmdCopyBuffer(self._commands, source, target, 1, [vk.VkBufferCopy(size=size)])
        self._barrier()

    def _barrier(self) -> None:
        after = (
            vk.VK_ACCESS_MEMORY_READ_BIT
            | vk.VK_ACCESS_MEMORY_WRITE_BIT
            | vk.VK_ACCESS_HOST_READ_BIT
        )
        barrier = vk.VkMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT, dstAccessMask=after
        )
        everything = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        stages = (everything, everything | vk.VK_PIPELINE_STAGE_HOST_BIT)
        vk.vkCmdPipelineBarrier(self._commands, *stages, 0, 1, [barrier], 0, None, 0, None)


DEVICE = Vulkan
