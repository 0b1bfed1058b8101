"""Opens inputs, and writes outputs whole or not at all. `-` is standard input or output."""

from __future__ import annotations

import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from softfloat.errors import SoftfloatError
from softfloat.system.signals import unwinding_first

PathLike = str | os.PathLike[str]


def display_name(path: PathLike) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def printable(text: str) -> str:
    """Returns the text with control codes escaped. They can drive a terminal, and XML bars them."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def open_input(path: PathLike) -> AbstractContextManager[BinaryIO]:
    if path == "-":
        if sys.stdin is None:
            raise SoftfloatError("cannot read standard input: it is closed")
        return nullcontext(sys.stdin.buffer)
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise SoftfloatError(f"cannot read {path}: {error.strerror}") from None


def read_whole(path: PathLike, limit: int) -> bytes:
    """Returns all the bytes of a file, and refuses one that has more than `limit`."""
    with open_input(path) as stream:
        too_large = path != "-" and Path(path).stat().st_size > limit
        data = b"" if too_large else b"".join(_blocks(stream, limit))
    if too_large or len(data) > limit:
        raise SoftfloatError(f"{display_name(path)} is larger than the limit of {limit >> 20} MiB")
    return data


def read_head(path: Path, size: int) -> bytes:
    """Returns the first bytes of a regular file, or none for a pipe, which reading would use up."""
    if not path.is_file():
        return b""
    with open_input(path) as stream:
        return stream.read(size)


def _blocks(stream: BinaryIO, limit: int) -> Iterator[bytes]:
    while limit >= 0 and (block := stream.read(1 << 20)):
        limit -= len(block)
        yield block


def is_standard_output(path: PathLike | None) -> bool:
    """Tells whether the path is standard output, under any name.

    If so, nothing but the output itself may be printed there.
    """
    return path is not None and _descriptor(path) == 1


def require_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuses, before the work is done, an output that would fail or replace one of the inputs."""
    for source in filter(None, inputs):
        if "-" not in (path, source) and _same_new_file(path, source):
            raise SoftfloatError(f"cannot write {path}: the command names that file twice")
        if _same_file(1 if path == "-" else path, source):
            raise SoftfloatError(
                f"cannot write {path}: it would replace the input {display_name(source)}"
            )
    with writing(path):
        if _descriptor(path) is None and _is_replaceable(path):
            with _partial_file(path):
                pass


@contextmanager
def open_output(path: PathLike) -> Iterator[BinaryIO]:
    """Opens an output. A regular file is replaced only if the block finishes without error."""
    with writing(path):
        if (descriptor := _descriptor(path)) == 1:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif descriptor is not None:  # opening it by name would truncate a log
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                yield stream
        elif _is_replaceable(path):
            with _partial_file(path) as partial:
                with partial.open("wb") as stream:
                    yield stream
                with suppress(FileNotFoundError):
                    shutil.copymode(path, partial)
                partial.replace(os.path.realpath(path))
        else:
            with Path(path).open("wb") as stream:
                yield stream


def write_whole(path: PathLike, data: bytes | memoryview) -> None:
    """Writes an output whose contents are all at hand, as `open_output` would."""
    with open_output(path) as stream:
        stream.write(data)


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turns an OSError in the block into an error that names the output. A closed pipe passes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise SoftfloatError(f"cannot write {name}: {error.strerror}") from None


@contextmanager
def _partial_file(path: PathLike) -> Iterator[Path]:
    """Creates a temporary file beside the path, and removes it if it is still there at the end."""
    partial = Path(os.path.realpath(path)).with_name(f".softfloat-{os.urandom(6).hex()}.partial")
    with unwinding_first():
        try:
            partial.touch(exist_ok=False)
            yield partial
        finally:
            partial.unlink(missing_ok=True)


def _is_replaceable(path: PathLike) -> bool:
    """Tells whether the path is new or a regular file, and refuses one that cannot be written.

    A device or a pipe cannot be replaced, and is written in place.
    """
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        return True
    if stat.S_ISDIR(mode):
        raise SoftfloatError(f"cannot write {path}: it is a folder")
    if not (mode & 0o222 and os.access(path, os.W_OK)):  # root has access whatever the mode
        raise SoftfloatError(f"cannot write {path}: it is read-only")
    return stat.S_ISREG(mode)


def _descriptor(path: PathLike) -> int | None:
    """Returns the open file descriptor that the path names, or None."""
    if path == "-":
        return 1
    named = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", os.fspath(path))
    for descriptor in [1, 2, *map(int, named.groups() if named else ())]:
        with suppress(OSError):
            if os.path.samestat(Path(path).stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _same_file(output: PathLike | int, source: PathLike) -> bool:
    """Tells whether the output and the source are one regular file.

    A terminal or a socket does not count, since it may well be both.
    """
    try:
        written, read = map(os.stat, (output, 0 if source == "-" else source))
    except OSError:
        return False
    return stat.S_ISREG(read.st_mode) and os.path.samestat(written, read)


def _same_new_file(first: PathLike, second: PathLike) -> bool:
    """Tells whether two paths name the same file, and that file does not exist yet."""
    return not os.path.lexists(real := os.path.realpath(first)) and real == os.path.realpath(second)
