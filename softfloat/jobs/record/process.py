"""Serves one process: follows its calls, and records its launches."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.jobs.record.builds import Binaries
from softfloat.jobs.record.device import LiveDevice
from softfloat.jobs.record.entries import Launch, Program
from softfloat.jobs.record.handles import Held, LiveHandles
from softfloat.jobs.record.kernels import Kernels
from softfloat.jobs.record.ledger import Ledger, LeftOut
from softfloat.jobs.record.link import (
    WORD,
    HookedCall,
    LayerRequest,
    Link,
    Manner,
    Out,
    Unrecordable,
    low,
    packed,
    unpacked,
)
from softfloat.jobs.record.memory import LiveMemory, require_separate
from softfloat.jobs.record.numbers import SLOTS
from softfloat.jobs.record.programs import LiveProgram, Programs
from softfloat.jobs.record.queues import Busy, Queues
from softfloat.jobs.record.writer import digest_of


class Process:
    """A process that has the layer in it."""

    def __init__(self, link: Link, ledger: Ledger, binaries: Binaries) -> None:
        self._link, self._ledger = link, ledger
        self.handles, self.queues = LiveHandles(), Queues(link)
        self.programs = Programs(link, self.handles, binaries)
        self.kernels = Kernels(link, self.handles, self.programs)
        self._devices: dict[int, LiveDevice] = {}

    def serve(self) -> None:
        """Answers the layer until the process ends, which raises EOFError."""
        while True:
            call, reply = self._link.next_call(), LayerRequest.GO_ON
            hook = HOOKS[call.name]
            try:
                hook.action(self, call)
            except Busy:
                reply = LayerRequest.AGAIN
            except Unrecordable:
                pass  # A launch that needs what is missing will be listed with a reason.
            if hook.waits:
                self._link.reply(reply)

    def release_queue(self, call: HookedCall) -> None:
        self.handles.release(queue := call.arguments[0])
        if not self.handles.get(queue, Held):
            self.queues.close(queue)

    def launch(self, call: HookedCall) -> None:
        """Records a launch, or lists it with a reason."""
        queue, handle = call.arguments[:2]
        kernel = self.kernels.of(handle)
        try:
            kernel.name = kernel.name or self._link.text(handle, "KERNEL_FUNCTION_NAME")
            self._ledger.require_wanted(kernel.name, kernel.program.identity)
            self._record(call)
        except (SoftfloatError, OSError, MemoryError) as error:
            reason, by_choice = str(error) or "out of memory", isinstance(error, LeftOut)
            self._ledger.skip(self._link.process, kernel.name, reason, by_choice)
            self.queues.used.add(queue)
        except EOFError:
            reason = "the process ended, or the recording did, during this launch"
            self._ledger.skip(self._link.process, kernel.name, reason, False)
            raise

    def _record(self, call: HookedCall) -> None:
        link, (queue, handle) = self._link, call.arguments[:2]
        kernel, device = self.kernels.of(handle), self._device(queue)
        kernel.program.build_for(device.handle)
        arguments = self.kernels.arguments(handle)
        memories = list(dict.fromkeys(x for x in arguments if isinstance(x, LiveMemory)))
        offset, global_size, local_size = self._range(call)
        most_bytes = 2 * sum(memory.argument.size for memory in memories)
        with self._ledger.room_for(kernel.name, kernel.program.identity, most_bytes):
            count, events = call.arguments[_WAIT_LIST[call.name] :][:2]
            self.queues.await_idle(link.peek_words(events, low(count)))
            program = self._program(handle, device, queue)
            self._read(memories, queue)
            self._run(call)
            self._read(memories, queue)
            require_separate(memories)
            described = tuple(x.argument if isinstance(x, LiveMemory) else x for x in arguments)
            sizes = global_size, local_size or None, offset or (0,) * len(global_size)
            origin = link.process, kernel.name, program, device.description
            self._ledger.add(Launch(0, *origin, *sizes, described))

    def _device(self, queue: int) -> LiveDevice:
        if (handle := self._link.number(queue, "QUEUE_DEVICE")) not in self._devices:
            self._devices[handle] = LiveDevice(self._link, handle)
        return self._devices[handle]

    def _range(self, call: HookedCall) -> list[tuple[int, ...]]:
        """Returns a launch's offset, global size and local size. One that it lacks is empty."""
        if call.name == "EnqueueTask":
            return [(), (1,), (1,)]
        dimensions = low(call.arguments[2])
        if not 1 <= dimensions <= 3:
            raise Unrecordable(f"it has {dimensions} dimensions")
        arrays = [self._link.peek_words(x, dimensions) for x in call.arguments[3:6]]
        if not arrays[1] or not all(arrays[1]):
            raise LeftOut("it has no work-items")
        return arrays

    def _read(self, memories: list[LiveMemory], queue: int) -> None:
        for memory in memories:
            memory.note(self._ledger.put(memory.read(queue)))

    def _run(self, call: HookedCall) -> None:
        """Makes the program's own call, and waits for the kernel to finish."""
        link, position = self._link, _WAIT_LIST[call.name] + 2
        address = call.arguments[position]  # where the program wants the event, if it does
        given = (*call.arguments[:position], address or Out(WORD))
        status, made = link.call(call.name, *given, is_own=True)
        if low(status):
            raise LeftOut(f"the driver refused it with error {low(status)}")
        (event,) = link.peek_words(address, 1) or unpacked(made)
        link.call("WaitForEvents", 1, packed(event))
        status = self.queues.status(event)
        if not address:
            link.call("ReleaseEvent", event)
        if status:
            raise Unrecordable(f"it failed on the device with error {status}")

    def _program(self, kernel: int, device: LiveDevice, queue: int) -> Program:
        """Returns the kernel's program as the recording has it, and stores it the first time."""
        live: LiveProgram = self.kernels.of(kernel).program
        if device.handle not in live.recorded:
            build = live.build_for(device.handle)
            files = {name: digest_of(data) for name, data in build.files.items()}
            macros = device.macros(build.tested_macros, build.options, queue)
            program = Program(build.form, build.options, files, build.include_folders, macros)
            live.recorded[device.handle] = self._ledger.put_program(program, build.files)
        return live.recorded[device.handle]


_WAIT_LIST = {"EnqueueNDRangeKernel": 6, "EnqueueTask": 2}  # the position of its length


class Hook(NamedTuple):
    """How the layer reports a function, and what is done about it."""

    manner: Manner
    action: Callable[[Process, HookedCall], object]

    @property
    def waits(self) -> bool:
        return Manner.WAITS in self.manner


def _each(
    pattern: str, manner: Manner, action: Callable[[Process, HookedCall], object]
) -> dict[str, Hook]:
    return {name: Hook(manner, action) for name in SLOTS if re.fullmatch(pattern, name)}


_AFTER, _BEFORE, _WAITS, _ENQUEUES = Manner(0), Manner.BEFORE, Manner.WAITS, Manner.ENQUEUES
# A later row replaces an earlier one. A release is reported first, as its handle may be used again.
HOOKS = {
    **_each("Retain.*", _AFTER, lambda p, c: p.handles.retain(c.arguments[0])),
    **_each("Release(?!Event).*", _BEFORE, lambda p, c: p.handles.release(c.arguments[0])),
    **_each("ReleaseCommandQueue", _BEFORE | _WAITS, Process.release_queue),
    **_each(
        "CreateCommandQueue.*",
        _AFTER,
        lambda p, c: p.handles.add(c.result, Held("queue", c.result)),
    ),
    **_each(
        "CreateSampler.*", _AFTER, lambda p, c: p.handles.add(c.result, Held("sampler", c.result))
    ),
    **_each(
        "Create(.*Buffer|Image|From|Pipe).*",
        _AFTER,
        lambda p, c: p.handles.add(c.result, Held("memory", c.result)),
    ),
    **_each("CreateUserEvent", _AFTER, lambda p, c: p.queues.user_events.add(c.result)),
    **_each(
        "SetUserEventStatus", _BEFORE, lambda p, c: p.queues.user_events.discard(c.arguments[0])
    ),
    **_each("CreateProgramWithSource", _WAITS, lambda p, c: p.programs.from_source(c)),
    **_each("CreateProgramWithIL", _WAITS, lambda p, c: p.programs.from_il(c)),
    **_each("CreateProgramWithBinary", _WAITS, lambda p, c: p.programs.from_binaries(c)),
    **_each("SetProgramSpecializationConstant", _AFTER, lambda p, c: p.programs.specialize(c)),
    **_each("(Build|Compile)Program", _WAITS, lambda p, c: p.programs.build(c)),
    **_each("LinkProgram", _WAITS, lambda p, c: p.programs.link(c)),
    **_each("GetProgramInfo", _WAITS, lambda p, c: p.programs.give_info(c)),
    **_each("CreateKernel", _AFTER, lambda p, c: p.kernels.create(c)),
    **_each("CreateKernelsInProgram", _WAITS, lambda p, c: p.kernels.create_all(c)),
    **_each("CloneKernel", _AFTER, lambda p, c: p.kernels.clone(c)),
    **_each("SetKernelArg", Manner.WITH_VALUE, lambda p, c: p.kernels.set_argument(c)),
    **_each("SetKernelArgSVMPointer", _AFTER, lambda p, c: p.kernels.set_shared_argument(c)),
    **_each("SetKernelExecInfo", _AFTER, lambda p, c: p.kernels.set_info(c)),
    **_each("Enqueue.*", _BEFORE | _ENQUEUES, lambda p, c: p.queues.used.add(c.arguments[0])),
    **_each("Enqueue(NDRangeKernel|Task)", _BEFORE | _ENQUEUES | _WAITS, Process.launch),
}
