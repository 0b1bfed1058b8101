"""Gives an OpenCL kernel its images and samplers."""

from __future__ import annotations

from typing import Any

import pyopencl

from softfloat.devices.base import ImageBuffer, Unsupported
from softfloat.spec.images import ADDRESSINGS, FILTERS, KINDS, Sampler

cl: Any = pyopencl
_FLAGS = {"read_only": cl.mem_flags.READ_ONLY, "write_only": cl.mem_flags.WRITE_ONLY}


def opencl_sampler(context: Any, sampler: Sampler) -> Any:
    codes = ADDRESSINGS[str(sampler.addressing)], FILTERS[str(sampler.filter)]
    return cl.Sampler(context, sampler.normalized, *codes)


class OpenCLImage:
    """A copy of an image on the device, for one launch. The kernel takes `given`."""

    def __init__(self, queue: Any, image: ImageBuffer, access: str) -> None:
        self._queue, self._image, self._access = queue, image, access
        layout, flags = image.layout, _FLAGS.get(access, cl.mem_flags.READ_WRITE)
        kind, codes = KINDS[layout.kind].code, (layout.channels.code, layout.type.code)
        offered = cl.get_supported_image_formats(queue.context, flags, kind)
        if codes not in [(x.channel_order, x.channel_data_type) for x in offered]:
            verb = "read" if access == "read_only" else "write"
            raise Unsupported(f"this device cannot {verb} a {layout}")
        description = cl.ImageDescriptor()
        description.image_type, description.shape = kind, layout.extent[:3]
        description.array_size, description.pitches = layout.extent[3], (0, 0)
        description.num_mip_levels = description.num_samples = 0
        self._buffer = None
        if layout.kind == "1d_buffer":
            self._buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, image.nbytes)
        description.buffer = self._buffer
        try:
            self.given = cl.Image(queue.context, flags, cl.ImageFormat(*codes), desc=description)
        except cl.Error as error:
            raise Unsupported(
                f"this device cannot make a {layout} with the sizes {layout.sizes}: {error}"
            ) from None
        self._copy(cl._cl._enqueue_write_image)  # enqueue_copy refuses the images of one dimension

    def read_back(self) -> None:
        """Gives the image that was copied whatever the kernel wrote."""
        if self._access != "read_only":
            self._copy(cl._cl._enqueue_read_image)

    def _copy(self, enqueue: Any) -> None:
        enqueue(self._queue, self.given, (0, 0, 0), self._image.layout.sizes, self._image.texels)
