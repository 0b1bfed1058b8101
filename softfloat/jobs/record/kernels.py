"""Follows a process's kernels, and the arguments that they are given."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from softfloat.jobs.record import memory, numbers
from softfloat.jobs.record.entries import Argument, LocalMemory, NullBuffer, Value
from softfloat.jobs.record.handles import Held, LiveHandles
from softfloat.jobs.record.link import WORD, HookedCall, Link, Unrecordable, low, unpacked
from softfloat.jobs.record.memory import LiveMemory
from softfloat.jobs.record.programs import LiveProgram, Programs

_SHARED = "it uses shared virtual memory"


@dataclass
class LiveKernel:
    """A kernel that the process holds."""

    program: LiveProgram
    name: str = ""  # it is asked for at the first launch
    # By position: an object, a value, the size that came with no value, or why it is none of them.
    arguments: dict[int, Held | bytes | int | str] = field(default_factory=dict)
    uses_shared_memory: bool = False


class Kernels:
    """Has a method for each call that creates a kernel or sets an argument."""

    def __init__(self, link: Link, handles: LiveHandles, programs: Programs) -> None:
        self._link, self._handles, self._programs = link, handles, programs

    def of(self, handle: int) -> LiveKernel:
        """Returns the kernel with that handle, or an empty one if it was made out of sight."""
        return self._handles.get(handle, LiveKernel) or LiveKernel(LiveProgram())

    def create(self, call: HookedCall) -> None:
        self._handles.add(call.result, LiveKernel(self._programs.of(call.arguments[0])))

    def create_all(self, call: HookedCall) -> None:
        program, _, kernels = call.arguments[:3]
        if kernels and not call.has_failed:
            count = self._link.number(program, "PROGRAM_NUM_KERNELS")
            for handle in self._link.peek_words(kernels, count):
                self._handles.add(handle, LiveKernel(self._programs.of(program)))

    def clone(self, call: HookedCall) -> None:
        kernel = self.of(call.arguments[0])
        self._handles.add(call.result, replace(kernel, arguments=dict(kernel.arguments)))

    def set_argument(self, call: HookedCall) -> None:
        if not call.has_failed:
            kernel, position, size = call.arguments[:3]
            is_word = len(call.value) == WORD
            held = self._handles.get(unpacked(call.value)[0], Held) if is_word else None
            self.of(kernel).arguments[low(position)] = held or call.value or size

    def set_shared_argument(self, call: HookedCall) -> None:
        if not call.has_failed:
            kernel, position, pointer = call.arguments[:3]
            self.of(kernel).arguments[low(position)] = _SHARED if pointer else bytes(WORD)

    def set_info(self, call: HookedCall) -> None:
        if not call.has_failed and low(call.arguments[1]) == numbers.KERNEL_EXEC_INFO_SVM_PTRS:
            self.of(call.arguments[0]).uses_shared_memory = True

    def arguments(self, handle: int) -> list[Argument | LiveMemory]:
        """Returns a kernel's arguments. A buffer that is passed twice is the same `LiveMemory`."""
        link, kernel = self._link, self.of(handle)
        if kernel.uses_shared_memory:
            raise Unrecordable(_SHARED)
        memories: dict[int, LiveMemory] = {}
        roots: dict[int, int] = {}

        def described(position: int) -> Argument | LiveMemory:
            match given := kernel.arguments.get(position):
                case None:
                    raise Unrecordable(f"its argument {position} was not set by clSetKernelArg")
                case str():
                    raise Unrecordable(given)
                case bytes() | int():
                    return self._plain(handle, position, given)
                case Held() if self._handles.get(given.handle, Held) is not given:
                    raise Unrecordable(f"its argument {position} was released before the launch")
                case Held(kind="sampler"):
                    return memory.sampler(link, given.handle)
                case Held(kind="memory"):
                    if given.handle not in memories:
                        memories[given.handle] = LiveMemory(link, given.handle, roots)
                    return memories[given.handle]
            raise Unrecordable("it enqueues kernels on the device")

        return [described(i) for i in range(link.number(handle, "KERNEL_NUM_ARGS"))]

    def _plain(self, handle: int, position: int, given: bytes | int) -> Argument:
        """Returns an argument that is no object of the process's.

        Eight bytes may be for a buffer, a scalar or local memory. Only pointers accept a null
        value, and only local memory accepts one of another size, so a spare kernel is offered it.
        """
        if isinstance(given, int):
            is_local = given != WORD or self._accepts_null(handle, position, 2 * WORD)
            return LocalMemory(given) if is_local else NullBuffer()
        if len(given) != WORD or not self._accepts_null(handle, position, WORD):
            return Value(given)
        if any(given):
            raise Unrecordable(f"its argument {position} is memory that an extension made")
        return NullBuffer()

    def _accepts_null(self, handle: int, position: int, size: int) -> bool:
        link = self._link
        program, name = link.number(handle, "KERNEL_PROGRAM"), self.of(handle).name.encode()
        with link.created("CreateKernel", "ReleaseKernel", program, name) as spare:
            return not low(link.call("SetKernelArg", spare, position, size, 0)[0])
