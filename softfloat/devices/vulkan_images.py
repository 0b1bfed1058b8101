"""Gives a Vulkan shader its images and samplers, in the formats and modes that OpenCL's have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from softfloat.devices.base import Argument, ImageBuffer, Unsupported
from softfloat.devices.reflection import ORDER, SAMPLER_BITS, Descriptor, Place, Reflection, Slot
from softfloat.devices.vulkan_context import Context, VulkanBuffer, vk
from softfloat.spec.images import KINDS, ImageLayout, Sampler

_ADDRESS_MODES = {
    "none": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "clamp_to_edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "clamp": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirrored_repeat": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
}
_NUMBERS = {"snorm": "SNORM", "unorm": "UNORM", "signed": "SINT", "unsigned": "UINT"}
# The feature that a format needs for each kind of descriptor.
_NEEDS = {
    Descriptor.SAMPLED_IMAGE: vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    Descriptor.STORAGE_IMAGE: vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT,
    Descriptor.UNIFORM_TEXELS: vk.VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
    Descriptor.STORAGE_TEXELS: vk.VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
}
_COLOUR, _GENERAL = vk.VK_IMAGE_ASPECT_COLOR_BIT, vk.VK_IMAGE_LAYOUT_GENERAL


class Bindings:
    """The images and the samplers of one launch, each at its slot."""

    def __init__(
        self, context: Context, reflection: Reflection, arguments: Sequence[Argument]
    ) -> None:
        self._reflection, self._arguments = reflection, arguments
        samplers = {slot: Sampler.from_bits(bits) for slot, bits in reflection.samplers.items()}
        images = {}
        for position, slot in reflection.handles.items():
            if isinstance(given := arguments[position], Sampler):
                # For a 3D image, the shader is told the bits and normalises the coordinates itself.
                is_told = (position, SAMPLER_BITS) in reflection.facts
                samplers[slot] = replace(given, normalized=given.normalized or is_told)
                if samplers[slot] != given:
                    self._require_only_3d(slot)
            else:
                assert isinstance(given, ImageBuffer)
                images[slot] = given

        filtered, of_integers = set(), set()
        for image, sampler in reflection.sampled:
            layout = images[image].layout
            if KINDS[layout.kind].is_array and not samplers[sampler].normalized:
                raise Unsupported(
                    "Vulkan samples an array of images only by normalized coordinates, and clspv "
                    "does not convert others"
                )
            if layout.type.suffix != "f":
                of_integers.add(sampler)
            elif samplers[sampler].is_linear:
                filtered.add(image)
        self._images = {
            s: VulkanImage(context, x, s.type, s in filtered) for s, x in images.items()
        }
        self.bound: dict[Slot, VulkanImage | VulkanSampler] = self._images | {
            slot: VulkanSampler(context, x, slot in of_integers) for slot, x in samplers.items()
        }

    def facts(self) -> Iterator[tuple[Place, bytes]]:
        """Yields what the shader is told of its images and samplers, each after its place."""
        for (position, fact), place in self._reflection.facts.items():
            given = self._arguments[position]
            if isinstance(given, Sampler):
                number = given.bits
            else:
                assert isinstance(given, ImageBuffer)
                number = (given.layout.channels if fact == ORDER else given.layout.type).code
            yield place, number.to_bytes(4, "little")

    def read_back(self) -> None:
        for image in self._images.values():
            image.read_back()

    def _require_only_3d(self, sampler: Slot) -> None:
        reflection = self._reflection
        for position, slot in reflection.handles.items():
            given = self._arguments[position]
            is_3d = isinstance(given, ImageBuffer) and given.layout.axes == 3
            if (slot, sampler) in reflection.sampled and not is_3d:
                raise Unsupported(
                    "clspv cannot use one sampler argument that is not normalized "
                    "for both a 3D image and another"
                )


class VulkanSampler:
    """A sampler. Its border is black in integers or in floats, as the sampled images must be."""

    def __init__(self, context: Context, sampler: Sampler, for_integers: bool) -> None:
        filtering = vk.VK_FILTER_LINEAR if sampler.is_linear else vk.VK_FILTER_NEAREST
        # Neither API lets whole texels repeat. The model refuses a read with such a sampler.
        is_valid = sampler.normalized or sampler.addressing == "clamp"
        mode = _ADDRESS_MODES[str(sampler.addressing) if is_valid else "none"]
        border = "INT" if for_integers else "FLOAT"
        handle = context.create(
            self,
            "Sampler",
            magFilter=filtering,
            minFilter=filtering,
            addressModeU=mode,
            addressModeV=mode,
            addressModeW=mode,
            borderColor=getattr(vk, f"VK_BORDER_COLOR_{border}_TRANSPARENT_BLACK"),
            unnormalizedCoordinates=not sampler.normalized,
        )
        self.descriptor = {"pImageInfo": [vk.VkDescriptorImageInfo(sampler=handle)]}


class VulkanImage:
    """A copy of an image on the device, for one launch. `descriptor` has what binds it."""

    def __init__(
        self, context: Context, image: ImageBuffer, use: Descriptor, is_filtered: bool
    ) -> None:
        self._context, self._given, self._layout = context, image, image.layout
        self._is_written = use in (Descriptor.STORAGE_IMAGE, Descriptor.STORAGE_TEXELS)
        self._format = self._supported_format(use, is_filtered)
        self._require_within_limits()
        self._buffer = VulkanBuffer(context, image.nbytes, 0)
        self._buffer.write(image.texels)
        self._image = None
        self.descriptor: dict[str, Any]
        if self._layout.kind == "1d_buffer":
            fields = {"buffer": self._buffer.handle, "format": self._format, "range": image.nbytes}
            self.descriptor = {"pTexelBufferView": [context.create(self, "BufferView", **fields)]}
        else:
            self._image = self._new_image()
            self._upload()
            info = vk.VkDescriptorImageInfo(imageView=self._view(), imageLayout=_GENERAL)
            self.descriptor = {"pImageInfo": [info]}

    def read_back(self) -> None:
        """Gives the image that was copied whatever the shader wrote."""
        if not self._is_written:
            return
        if self._image:
            with self._context.commands() as commands:
                places = self._image, _GENERAL, self._buffer.handle
                vk.vkCmdCopyImageToBuffer(commands, *places, 1, [self._whole_region()])
        self._given.write(self._buffer.read("u1"))

    def _supported_format(self, use: Descriptor, is_filtered: bool) -> int:
        layout = self._layout
        number = _NUMBERS.get(layout.channel_type.partition("_")[0], "SFLOAT")
        parts = (f"{x.upper()}{8 * layout.type.dtype.itemsize}" for x in layout.channels.stored)
        found = getattr(vk, f"VK_FORMAT_{''.join(parts)}_{number}", vk.VK_FORMAT_UNDEFINED)
        offered = vk.vkGetPhysicalDeviceFormatProperties(self._context.physical, found)
        is_buffer = layout.kind == "1d_buffer"
        features = offered.bufferFeatures if is_buffer else offered.optimalTilingFeatures
        if not features & _NEEDS[use] or (_is_swizzled(layout) and use != Descriptor.SAMPLED_IMAGE):
            verb = "write" if self._is_written else "read"
            raise Unsupported(f"this device cannot {verb} a {layout}")
        if is_filtered and not features & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT:
            raise Unsupported(f"this device has no linear filter for a {layout}")
        return int(found)

    def _require_within_limits(self) -> None:
        layout, limits = self._layout, self._context.limits
        most = getattr(limits, f"maxImageDimension{layout.axes}D")
        most = limits.maxTexelBufferElements if layout.kind == "1d_buffer" else most
        if max(layout.extent[:3]) > most or layout.extent[3] > limits.maxImageArrayLayers:
            raise Unsupported(
                f"this device allows a {layout.kind} image {most:,} texels along an axis and "
                f"{limits.maxImageArrayLayers:,} layers, not the sizes {layout.sizes}"
            )

    def _new_image(self) -> Any:
        context, (*extent, layers) = self._context, self._layout.extent
        usage = vk.VK_IMAGE_USAGE_STORAGE_BIT if self._is_written else vk.VK_IMAGE_USAGE_SAMPLED_BIT
        image = context.create(
            self,
            "Image",
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{self._layout.axes}D"),
            format=self._format,
            extent=vk.VkExtent3D(*extent),
            mipLevels=1,
            arrayLayers=layers,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        needs = vk.vkGetImageMemoryRequirements(context.device, image)
        memory = context.memory(self, needs, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
        vk.vkBindImageMemory(context.device, image, memory, 0)
        return image

    def _upload(self) -> None:
        transition = vk.VkImageMemoryBarrier(
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            newLayout=_GENERAL,
            image=self._image,
            subresourceRange=self._whole_range(),
        )
        stages = vk.VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT
        with self._context.commands() as commands:
            vk.vkCmdPipelineBarrier(commands, *stages, 0, 0, None, 0, None, 1, [transition])
            places = self._buffer.handle, self._image, _GENERAL
            vk.vkCmdCopyBufferToImage(commands, *places, 1, [self._whole_region()])

    def _view(self) -> Any:
        layout, parts = self._layout, ["IDENTITY"] * 4
        if _is_swizzled(layout):
            parts = [part.upper().replace("1", "ONE") for part in layout.channels.read]
        swizzles = (getattr(vk, f"VK_COMPONENT_SWIZZLE_{part}") for part in parts)
        kind = f"{layout.axes}D" + "_ARRAY" * KINDS[layout.kind].is_array
        return self._context.create(
            self,
            "ImageView",
            image=self._image,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{kind}"),
            format=self._format,
            components=vk.VkComponentMapping(*swizzles),
            subresourceRange=self._whole_range(),
        )

    def _whole_range(self) -> Any:
        return vk.VkImageSubresourceRange(_COLOUR, 0, 1, 0, self._layout.extent[3])

    def _whole_region(self) -> Any:
        *extent, layers = self._layout.extent
        return vk.VkBufferImageCopy(
            imageSubresource=vk.VkImageSubresourceLayers(_COLOUR, 0, 0, layers),
            imageExtent=vk.VkExtent3D(*extent),
        )


def _is_swizzled(layout: ImageLayout) -> bool:
    """Tells whether a view must spread one channel over the colour."""
    return layout.order in ("intensity", "luminance")
