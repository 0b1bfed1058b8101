"""Builds `layer.c`, and talks to it: hears of a program's calls, and makes calls in its process."""

from __future__ import annotations

import hashlib
import platform
import socket
import struct
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import NamedTuple

from softfloat.core.first_use import c_compiler
from softfloat.errors import SoftfloatError
from softfloat.jobs.record.numbers import GETTERS, QUERIES, SLOTS
from softfloat.system.cache import cache_folder, store, stored

VARIABLE = "SOFTFLOAT_RECORDER"  # tells the layer the name of the recorder's socket
WORD, _WORDS = 8, 14  # the bytes in an argument, and the most arguments that a function has
_REPORT, _REQUEST = struct.Struct(f"{3 + _WORDS}Q"), struct.Struct(f"{6 + _WORDS}Q")
_NAMES = {slot: name for name, slot in SLOTS.items()}


class Manner(IntFlag):
    """How the layer reports a function. With no flag, it does so after the call and goes on."""

    BEFORE = 1
    WAITS = 2  # it takes requests until it gets a reply
    ENQUEUES = 4
    WITH_VALUE = 8  # it sends the value that clSetKernelArg was given


class LayerRequest(IntEnum):
    """What the layer can be asked, other than to call a function."""

    GO_ON = 1000
    AGAIN = 1001  # let the other threads through, and then report this call again
    PEEK = 1002
    PEEK_TEXT = 1003


class Unrecordable(SoftfloatError):
    """A launch cannot be recorded. The message is the reason that is listed."""


class HookedCall(NamedTuple):
    """A call that the program makes. An argument of 32 bits has noise above them: see `low`."""

    name: str
    result: int
    arguments: tuple[int, ...]
    value: bytes

    @property
    def has_failed(self) -> bool:
        return low(self.result) != 0


class Out(NamedTuple):
    """An argument that points to room for a function's output."""

    size: int


class Indirect(bytes):
    """An argument that points to a pointer to these bytes."""


def low(word: int) -> int:
    """Returns the signed integer in the low 32 bits."""
    return (word + 2**31) % 2**32 - 2**31


def packed(*words: int) -> bytes:
    return struct.pack(f"{len(words)}Q", *words)


def unpacked(data: bytes) -> tuple[int, ...]:
    return tuple(memoryview(data).cast("Q"))


def write_layer(library: Path, manners: Mapping[str, Manner]) -> None:
    """Writes the compiled layer, which reports those functions. It is kept in the user's cache."""
    hooks = " ".join(f"X({SLOTS[name]}, {manner:d})" for name, manner in manners.items())
    definitions = {
        **{name: int(x) for name, x in (Manner.__members__ | LayerRequest.__members__).items()},
        "HOOKS(X)": hooks,
        "SLOTS": max(SLOTS.values()) + 1,
        "SET_CALLBACK": SLOTS["SetEventCallback"],
        "VARIABLE": f'"{VARIABLE}"',
        "WORDS": _WORDS,
    }
    source = "".join(f"#define {name} {value}\n" for name, value in definitions.items())
    source += Path(__file__).with_name("layer.c").read_text()
    digest = hashlib.sha256(f"{source}{c_compiler()}".encode()).hexdigest()[:24]
    cached = cache_folder() / f"layer-{platform.machine()}-{digest}.so"
    if data := stored(cached):
        library.write_bytes(data)
        return
    # A loader may unload its layers while the driver still has callbacks to make.
    options = ["-O1", "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete,-Bsymbolic", "-xc", "-"]
    try:
        command = [*c_compiler(), *options, "-o", str(library)]
        subprocess.run(command, input=source, text=True, capture_output=True, check=True)
    except subprocess.CalledProcessError as error:
        raise SoftfloatError(f"{c_compiler()[0]} failed: {error.stderr[:400]}") from None
    except OSError as error:
        raise SoftfloatError(f"recording needs a C compiler, as cc or in CC: {error}") from None
    store(cached, library.read_bytes())


class Link:
    """The connection to one process. Every method raises EOFError once that has ended.

    Calls can be made only while the layer waits for a reply.
    """

    def __init__(self, connection: socket.socket, process: int) -> None:
        self.process, self._connection = process, connection
        self._stream = connection.makefile("rb")
        self._counters = self._word()

    def next_call(self) -> HookedCall:
        slot, result, size, *arguments = _REPORT.unpack(self._receive(_REPORT.size))
        return HookedCall(_NAMES[slot], result, tuple(arguments), self._receive(size))

    def reply(self, reply: LayerRequest) -> None:
        self._send(reply)

    def peek(self, address: int, size: int) -> bytes:
        """Returns bytes of the process's memory."""
        self._send(LayerRequest.PEEK, [address, size])
        return self._receive(self._word())

    def peek_words(self, address: int, count: int) -> tuple[int, ...]:
        """Returns an array of handles or sizes, which is empty for a null pointer."""
        return unpacked(self.peek(address, count * WORD)) if address and count > 0 else ()

    def peek_text(self, address: int) -> str:
        """Returns a C string, which is empty for a null pointer."""
        if not address:
            return ""
        self._send(LayerRequest.PEEK_TEXT, [address])
        return self._receive(self._word()).decode(errors="surrogateescape")

    def unfinished(self) -> tuple[int, ...]:
        """Returns the numbers of calls to enqueue, and of callbacks, that have yet to return."""
        return self.peek_words(self._counters, 2)

    def call(
        self, name: str, *arguments: int | bytes | Out, is_own: bool = False
    ) -> tuple[int, bytes]:
        """Returns a function's result, and the bytes of its one `Out`. Bytes go by address.

        `is_own` makes this stand for the program's call. Arguments that are left out are zero.
        """
        words, pointers, indirect, sent = [], 0, 0, b""
        for position, argument in enumerate(arguments):
            words.append(argument if isinstance(argument, int) else len(sent))
            pointers |= (not isinstance(argument, int)) << position
            indirect |= isinstance(argument, Indirect) << position
            if isinstance(argument, bytes):
                sent += argument + bytes(WORD - len(argument) % WORD)  # this ends a string too
        wanted = 0
        for position, argument in enumerate(arguments):
            if isinstance(argument, Out):
                words[position], wanted = len(sent), argument.size
        self._send(SLOTS[name], words, (is_own, pointers, indirect, len(sent), wanted), sent)
        return self._word(), self._receive(wanted)

    def do(self, name: str, *arguments: int | bytes | Out) -> bytes:
        """Calls a function that returns a status, and returns the bytes of its `Out`."""
        status, output = self.call(name, *arguments)
        if low(status):
            raise Unrecordable(f"the recorder's call of cl{name} gave error {low(status)}")
        return output

    @contextmanager
    def created(self, name: str, release: str, *arguments: int | bytes) -> Iterator[int]:
        """Yields the object that a function creates, and releases it afterwards."""
        if not (handle := self.call(name, *arguments)[0]):
            raise Unrecordable(f"the recorder's call of cl{name} failed")
        try:
            yield handle
        finally:
            self.call(release, handle)

    def info(self, handle: int, query: str) -> bytes:
        """Returns the answer to a query, whatever its size."""
        getter = GETTERS[query.partition("_")[0]]
        (size,) = unpacked(self.do(getter, handle, QUERIES[query], 0, 0, Out(WORD)))
        return self.do(getter, handle, QUERIES[query], size, Out(size)) if size else b""

    def number(self, handle: int, query: str) -> int:
        getter = GETTERS[query.partition("_")[0]]
        return unpacked(self.do(getter, handle, QUERIES[query], WORD, Out(WORD)))[0]

    def text(self, handle: int, query: str) -> str:
        return self.info(handle, query).partition(b"\0")[0].decode(errors="replace").strip()

    def _send(
        self,
        slot: int,
        words: list[int] | None = None,
        head: tuple[int, ...] = (0, 0, 0, 0, 0),
        data: bytes = b"",
    ) -> None:
        arguments = [*(words or ()), *[0] * _WORDS][:_WORDS]
        try:
            self._connection.sendall(_REQUEST.pack(slot, *head, *arguments) + data)
        except OSError:
            raise EOFError from None

    def _word(self) -> int:
        return unpacked(self._receive(WORD))[0]

    def _receive(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except OSError:
            raise EOFError from None
        if len(data) < size:
            raise EOFError
        return data
