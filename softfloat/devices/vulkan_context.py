"""Opens a Vulkan device with all its features, and gives it memory and commands."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np
import vulkan

from softfloat.devices.base import Buffer
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array

vk: Any = vulkan

FMA_EXTENSION = "VK_KHR_shader_fma"
STAGING = 16 << 20
_FMA_FEATURES = 1000579000  # its structure's type, which the vulkan package is too old to know
_DEBUG, _PORTABILITY = "VK_EXT_debug_utils", "VK_KHR_portability_enumeration"
_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_validation_errors: list[str] = []  # from the validation layer, where the user has turned it on


def _record_error(_severity: int, _kind: int, data: Any, _user: Any) -> int:
    _validation_errors.append(vk.ffi.string(data.pMessage).decode(errors="replace"))
    return 0


def require_valid() -> None:
    """Raises the first error that the validation layer has reported since the last call."""
    if _validation_errors:
        first, _validation_errors[:] = _validation_errors[0], []
        raise SoftfloatError(f"Vulkan's validation layer reports: {first}")


_LISTENER = vk.VkDebugUtilsMessengerCreateInfoEXT(
    messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
    pfnUserCallback=_record_error,
)


@cache
def physical_devices() -> list[Any]:
    """Creates the Vulkan instance, and returns its devices."""
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    try:
        offered = {found.extensionName for found in vk.vkEnumerateInstanceExtensionProperties(None)}
        # Portability drivers, such as MoltenVK, are listed only on request.
        portable = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        creation = vk.VkInstanceCreateInfo(
            flags=portable if _PORTABILITY in offered else 0,
            pApplicationInfo=application,
            ppEnabledExtensionNames=sorted(offered & {_DEBUG, _PORTABILITY}),
        )
        instance = vk.vkCreateInstance(creation, None)
        if _DEBUG in offered:
            listen = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")
            listen(instance, _LISTENER, None)
        devices = list(vk.vkEnumeratePhysicalDevices(instance))
    except vk.VkError:
        devices = []
    if not devices:
        raise SoftfloatError(
            "no Vulkan device was found: install a driver, such as mesa-vulkan-drivers"
        )
    return devices


class Context:
    """A logical device, with one compute queue and one command buffer."""

    def __init__(self, physical: Any) -> None:
        self.physical = physical
        self._properties = properties = vk.vkGetPhysicalDeviceProperties(physical)
        self.limits = properties.limits
        self.driver = f"{properties.driverVersion} {bytes(properties.pipelineCacheUUID).hex()}"
        self.version = properties.apiVersion >> 22, (properties.apiVersion >> 12) & 0x3FF
        if self.version < (1, 2):
            raise SoftfloatError(f"{properties.deviceName} does not support Vulkan 1.2")
        listed = vk.vkEnumerateDeviceExtensionProperties(physical, None)
        self.extensions = {found.extensionName for found in listed}
        self._read_features()
        self.float_controls = vk.VkPhysicalDeviceFloatControlsProperties()
        vk.vkGetPhysicalDeviceProperties2(
            physical, vk.VkPhysicalDeviceProperties2(pNext=self.float_controls)
        )

        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        family = next(i for i, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        self.has_timer = bool(families[family].timestampValidBits)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        wanted = {FMA_EXTENSION, "VK_KHR_portability_subset"}
        creation = vk.VkDeviceCreateInfo(
            pNext=self._features[-1],
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=sorted(self.extensions & wanted),
        )
        self.device = device = vk.vkCreateDevice(physical, creation, None)
        self._queue = vk.vkGetDeviceQueue(device, family, 0)
        resettable = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool = self.create(self, "CommandPool", flags=resettable, queueFamilyIndex=family)
        allocation = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        self._commands = vk.vkAllocateCommandBuffers(device, allocation)[0]
        self._begin = vk.VkCommandBufferBeginInfo()
        self._submission = vk.VkSubmitInfo(pCommandBuffers=[self._commands])
        self._barrier = vk.VkMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT
            | vk.VK_ACCESS_MEMORY_WRITE_BIT
            | vk.VK_ACCESS_HOST_READ_BIT,
        )
        self.timestamps = self.create(
            self, "QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2
        )

    def _read_features(self) -> None:
        """Reads the features into a chain of structures, which later enables them all."""
        self._fma = vk.ffi.new("char[]", struct.pack("IP4I", _FMA_FEATURES, 0, 0, 0, 0, 0))
        kinds = [vk.VkPhysicalDeviceVulkan12Features, vk.VkPhysicalDeviceVulkan11Features]
        if self.version >= (1, 3):
            kinds.append(vk.VkPhysicalDeviceVulkan13Features)
        self._features: list[Any] = [self._fma if FMA_EXTENSION in self.extensions else None]
        for kind in (*kinds, vk.VkPhysicalDeviceFeatures2):
            self._features.append(kind(pNext=self._features[-1]))
        vk.vkGetPhysicalDeviceFeatures2(self.physical, self._features[-1])

    def has(self, feature: str) -> bool:
        """Tells whether the device has the feature of that name, such as shaderInt64."""
        structures = (*self._features[1:], self._features[-1].features)
        return any(getattr(features, feature, False) for features in structures)

    def allocate(self, owner: object, size: int, *choices: int) -> tuple[Any, Any]:
        """Returns a buffer and its memory."""
        buffer = self.create(owner, "Buffer", size=size, usage=_USAGE)
        memory = self.memory(owner, vk.vkGetBufferMemoryRequirements(self.device, buffer), *choices)
        vk.vkBindBufferMemory(self.device, buffer, memory, 0)
        return buffer, memory

    def memory(self, owner: object, needs: Any, *choices: int) -> Any:
        """Returns memory for those needs, with the first set of properties that is offered."""
        offered = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        kind = next(
            i
            for wanted in choices
            for i in range(offered.memoryTypeCount)
            if (needs.memoryTypeBits >> i) & 1
            and (offered.memoryTypes[i].propertyFlags & wanted) == wanted
        )
        allocation = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        return self.owned(
            owner, vk.vkAllocateMemory(self.device, allocation, None), vk.vkFreeMemory
        )

    def create(self, owner: object, kind: str, **fields: Any) -> Any:
        """Creates a Vulkan object of that kind, which is destroyed when its owner is collected."""
        creation = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        handle = getattr(vk, f"vkCreate{kind}")(self.device, creation, None)
        return self.owned(owner, handle, getattr(vk, f"vkDestroy{kind}"))

    def owned(self, owner: object, handle: Any, destroy: Any) -> Any:
        """Returns the handle, and has it destroyed when its owner is collected."""
        weakref.finalize(owner, destroy, self.device, handle, None).atexit = False
        return handle

    @cached_property
    def staging(self) -> tuple[Any, Array]:
        """Returns a buffer that the host can reach, and its bytes."""
        shared = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        cached = shared | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
        buffer, memory = self.allocate(self, STAGING, cached, shared)
        return buffer, np.frombuffer(vk.vkMapMemory(self.device, memory, 0, STAGING, 0), np.uint8)

    @contextmanager
    def commands(self) -> Iterator[Any]:
        """Yields a command buffer to record in, then runs it and waits until its writes show."""
        commands, everything = self._commands, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.vkBeginCommandBuffer(commands, self._begin)
        yield commands
        stages = (everything, everything | vk.VK_PIPELINE_STAGE_HOST_BIT)
        vk.vkCmdPipelineBarrier(commands, *stages, 0, 1, [self._barrier], 0, None, 0, None)
        vk.vkEndCommandBuffer(commands)
        require_valid()
        vk.vkQueueSubmit(self._queue, 1, [self._submission], vk.VK_NULL_HANDLE)
        vk.vkQueueWaitIdle(self._queue)
        require_valid()

    def copy(self, source: Any, start: int, target: Any, position: int, size: int) -> None:
        """Copies `size` bytes from `start` in one buffer to `position` in another."""
        with self.commands() as commands:
            region = vk.VkBufferCopy(srcOffset=start, dstOffset=position, size=size)
            vk.vkCmdCopyBuffer(commands, source, target, 1, [region])


class VulkanBuffer(Buffer):
    """A buffer in the device's own memory, which the host reaches through a staging buffer."""

    def __init__(self, context: Context, nbytes: int, margin: int) -> None:
        super().__init__(nbytes, margin)
        self._context = context
        local = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        self.handle, _ = context.allocate(self, nbytes + 2 * margin, local)

    def _write(self, data: Array, position: int) -> None:
        staging, mapped = self._context.staging
        for start in range(0, len(data), STAGING):
            part = data[start : start + STAGING]
            mapped[: len(part)] = part
            self._context.copy(staging, 0, self.handle, position + start, len(part))

    def _read(self, data: Array, position: int) -> None:
        staging, mapped = self._context.staging
        for start in range(0, len(data), STAGING):
            part = data[start : start + STAGING]
            self._context.copy(self.handle, position + start, staging, 0, len(part))
            part[:] = mapped[: len(part)]
