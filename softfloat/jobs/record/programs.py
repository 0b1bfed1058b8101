"""Follows a process's programs from their creation to their builds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.jobs.record import builds
from softfloat.jobs.record.builds import Binaries, Build
from softfloat.jobs.record.entries import Program, option_words
from softfloat.jobs.record.handles import LiveHandles
from softfloat.jobs.record.link import WORD, HookedCall, Link, Unrecordable, low, unpacked
from softfloat.jobs.record.numbers import QUERIES
from softfloat.jobs.record.writer import digest_of

_NO_SOURCE = (
    "its program was loaded as a binary. If the application keeps a cache of kernels, empty it"
)


@dataclass
class LiveProgram:
    """A program that the process holds. The dictionaries have an item for each device."""

    source: bytes = b""
    il: bytes = b""
    binaries: dict[int, bytes] = field(default_factory=dict)
    builds: dict[int, Build | str] = field(default_factory=dict)  # or the reason for having none
    recorded: dict[int, Program] = field(default_factory=dict)
    obstacle: str | None = None
    identity: str = ""  # Programs with equal builds have the same, and so share a cap.

    def build_for(self, device: int) -> Build:
        build = self.obstacle or self.builds.get(device, "the recorder saw no build of its program")
        if isinstance(build, str):
            raise Unrecordable(build)
        return build


class Programs:
    """Has a method for each call that creates or builds a program."""

    def __init__(self, link: Link, handles: LiveHandles, binaries: Binaries) -> None:
        self._link, self._handles, self._binaries = link, handles, binaries

    def of(self, handle: int) -> LiveProgram:
        """Returns the program with that handle, or an empty one if it was made out of sight."""
        return self._handles.get(handle, LiveProgram) or LiveProgram()

    def from_source(self, call: HookedCall) -> None:
        if call.result:
            source = self._link.info(call.result, "PROGRAM_SOURCE").rstrip(b"\0")
            self._handles.add(call.result, LiveProgram(source=source))

    def from_il(self, call: HookedCall) -> None:
        if call.result:
            self._handles.add(call.result, LiveProgram(il=self._link.peek(*call.arguments[1:3])))

    def from_binaries(self, call: HookedCall) -> None:
        if call.result:
            columns = (
                self._link.peek_words(x, low(call.arguments[1])) for x in call.arguments[2:5]
            )
            binaries = {d: self._link.peek(at, size) for d, size, at in zip(*columns, strict=True)}
            program = LiveProgram(binaries=binaries)
            self._handles.add(call.result, program)
            # A compiled part or a library is linked with no further build.
            self._settle(program, list(binaries), lambda d: self._built(program, d, "", {}))

    def specialize(self, call: HookedCall) -> None:
        self.of(call.arguments[0]).obstacle = "its program has specialization constants"

    def build(self, call: HookedCall) -> None:
        """Notes a call of clBuildProgram or clCompileProgram."""
        if call.has_failed:
            return
        program, options = self.of(call.arguments[0]), self._link.peek_text(call.arguments[3])
        count = low(call.arguments[4]) if call.name == "CompileProgram" else 0
        headers, names = (self._link.peek_words(x, count) for x in call.arguments[5:7])
        # Of headers with the same name, OpenCL takes the first.
        pairs = reversed(list(zip(names, headers, strict=True)))
        embedded = {self._link.peek_text(name): self.of(header).source for name, header in pairs}
        devices = self._devices(call.arguments[0], call)
        self._settle(program, devices, lambda d: self._built(program, d, options, embedded))

    def link(self, call: HookedCall) -> None:
        if call.result:
            options = self._link.peek_text(call.arguments[3])
            handles = self._link.peek_words(call.arguments[5], low(call.arguments[4]))

            def linked(device: int) -> Build:
                parts = [self.of(handle).build_for(device) for handle in handles]
                return builds.linked(parts).with_arithmetic_of(options)

            self._handles.add(call.result, program := LiveProgram())
            self._settle(program, self._devices(call.result, call), linked)

    def give_info(self, call: HookedCall) -> None:
        """Notes the binaries that the application takes, so that it is known what they are of."""
        handle, query, size, pointers = call.arguments[:4]
        if call.has_failed or low(query) != QUERIES["PROGRAM_BINARIES"] or not pointers:
            return
        devices = unpacked(self._link.info(handle, "PROGRAM_DEVICES"))
        sizes = unpacked(self._link.info(handle, "PROGRAM_BINARY_SIZES"))
        addresses = self._link.peek_words(pointers, min(size // WORD, len(sizes)))
        program = self.of(handle)
        for device, length, address in zip(devices, sizes, addresses, strict=False):
            build = program.builds.get(device)
            if address and length and isinstance(build, Build) and not program.obstacle:
                self._binaries.note(self._link.peek(address, length), build)

    def _devices(self, handle: int, call: HookedCall) -> Sequence[int]:
        given = self._link.peek_words(call.arguments[2], low(call.arguments[1]))
        return given or unpacked(self._link.info(handle, "PROGRAM_DEVICES"))

    def _settle(
        self, program: LiveProgram, devices: Sequence[int], build_for: Callable[[int], Build]
    ) -> None:
        """Gives the program its build for each device, or the reason why there is none."""
        for device in devices:
            program.recorded.pop(device, None)
            try:
                program.builds[device] = build_for(device)
            except (SoftfloatError, OSError) as error:
                program.builds[device] = str(error)
        program.identity = digest_of(repr(list(program.builds.values())).encode())

    def _built(
        self, program: LiveProgram, device: int, options: str, embedded: dict[str, bytes]
    ) -> Build:
        if program.source:
            cwd = Path(f"/proc/{self._link.process}/cwd").readlink()
            return builds.of_source(program.source, options, cwd, embedded)
        if program.il:
            return Build("spv", options, {"kernel.spv": program.il})
        binary = program.binaries.get(device, b"")
        if known := self._binaries.build_of(binary):
            return known.with_arithmetic_of(options)
        if binary.startswith(b"BC\xc0\xde") and "spir" in option_words(options):
            return Build("bc", options, {"kernel.bc": binary})
        raise Unrecordable(_NO_SOURCE)
