"""Describes and reads the buffers, images and samplers that a kernel is given."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import combinations
from typing import Any

from softfloat.jobs.record import numbers
from softfloat.jobs.record.entries import DIMENSIONS, Buffer, Digest, Image, Sampler
from softfloat.jobs.record.link import Link, Out, Unrecordable, packed

_UNREAD = Digest("")
_HOST = 0  # stands for the host's memory, where a handle stands for a buffer's


def sampler(link: Link, handle: int) -> Sampler:
    normalized = bool(link.number(handle, "SAMPLER_NORMALIZED_COORDS"))
    modes = (link.number(handle, f"SAMPLER_{x}_MODE") for x in ("ADDRESSING", "FILTER"))
    return Sampler(normalized, *(_named(numbers.SAMPLER_MODES, x, "a sampler") for x in modes))


def _named(names: Mapping[int, str], number: int, what: str) -> Any:
    if number not in names:
        raise Unrecordable(f"it has {what} of a kind that OpenCL's core lacks ({number:#x})")
    return names[number]


class LiveMemory:
    """A buffer or an image. `argument` describes it, and gains its contents as they are read."""

    def __init__(self, link: Link, handle: int, roots: dict[int, int]) -> None:
        """`roots` numbers the launch's root buffers and images by their handles, and may grow."""
        self._link, self._handle = link, handle
        if link.number(handle, "MEM_TYPE") == numbers.MEM_OBJECT_PIPE:
            raise Unrecordable("it has a pipe")
        kind = _named(numbers.MEMORY_KINDS, link.number(handle, "MEM_TYPE"), "memory")
        self._flags, size = link.number(handle, "MEM_FLAGS"), link.number(handle, "MEM_SIZE")
        base, origin = handle, 0
        while parent := link.number(base, "MEM_ASSOCIATED_MEMOBJECT"):
            base, origin = parent, origin + link.number(base, "MEM_OFFSET")
            self._flags |= link.number(parent, "MEM_FLAGS")
        root = roots.setdefault(base if kind == "buffer" else handle, len(roots))
        self.argument: Buffer | Image = (
            Buffer(root, origin, size, _UNREAD, _UNREAD)
            if kind == "buffer"
            else self._image(root, kind)
        )
        if self._flags & numbers.MEM_USE_HOST_PTR:
            base, origin = _HOST, origin + link.number(base, "MEM_HOST_PTR")
        self._place = base, origin, origin + max(size, self.argument.size)

    def _image(self, root: int, kind: Any) -> Image:
        link, handle = self._link, self._handle
        channel_type, order = divmod(link.number(handle, "IMAGE_FORMAT"), 2**32)
        if link.number(handle, "IMAGE_NUM_MIP_LEVELS") > 1:
            raise Unrecordable("it has an image with mipmaps")
        axes = ["WIDTH", "HEIGHT", "DEPTH"][: DIMENSIONS[kind]]
        if kind.endswith("array"):
            axes[-1] = "ARRAY_SIZE"
        return Image(
            root,
            kind,
            _named(numbers.CHANNEL_ORDERS, order, "an image"),
            _named(numbers.CHANNEL_TYPES, channel_type, "an image"),
            tuple(link.number(handle, f"IMAGE_{axis}") for axis in axes),
            link.number(handle, "IMAGE_ELEMENT_SIZE"),
            _UNREAD,
            _UNREAD,
        )

    def note(self, contents: Digest) -> None:
        """Takes the contents as those before the launch, and the next time as those after it."""
        before = self.argument.before or contents
        self.argument = replace(self.argument, before=before, after=contents)

    def read(self, queue: int) -> bytes:
        """Returns the contents. The queue must be idle."""
        link, size = self._link, self.argument.size
        is_hidden = self._flags & (numbers.MEM_HOST_NO_ACCESS | numbers.MEM_HOST_WRITE_ONLY)
        if isinstance(self.argument, Image):
            box = packed(0, 0, 0), packed(*(*self.argument.shape, 1, 1)[:3])
            if not is_hidden:
                return link.do("EnqueueReadImage", queue, self._handle, 1, *box, 0, 0, Out(size))
        elif not is_hidden:
            return link.do("EnqueueReadBuffer", queue, self._handle, 1, 0, size, Out(size))
        with scratch_buffer(link, queue, size) as copy:
            if isinstance(self.argument, Image):
                link.do("EnqueueCopyImageToBuffer", queue, self._handle, copy, *box, 0)
            else:
                link.do("EnqueueCopyBuffer", queue, self._handle, copy, 0, 0, size)
            return read_when_done(link, queue, copy, size)

    def is_entangled_with(self, other: LiveMemory) -> bool:
        """Tells whether the two share memory that changed, and their roots do not show it."""
        (base, start, end), (other_base, other_start, other_end) = self._place, other._place
        do_overlap = base == other_base and start < other_end and other_start < end
        has_changed = any(x.argument.before != x.argument.after for x in (self, other))
        return do_overlap and has_changed and self.argument.root != other.argument.root


def require_separate(memories: list[LiveMemory]) -> None:
    if any(a.is_entangled_with(b) for a, b in combinations(memories, 2)):
        raise Unrecordable("two of its buffers or images were made from the same memory")


def scratch_buffer(link: Link, queue: int, size: int) -> AbstractContextManager[int]:
    context = link.number(queue, "QUEUE_CONTEXT")
    return link.created("CreateBuffer", "ReleaseMemObject", context, numbers.MEM_READ_WRITE, size)


def read_when_done(link: Link, queue: int, buffer: int, size: int) -> bytes:
    """Returns a buffer's contents after the queue's commands, which may run out of order."""
    link.do("EnqueueBarrierWithWaitList", queue)
    return link.do("EnqueueReadBuffer", queue, buffer, 1, 0, size, Out(size))
