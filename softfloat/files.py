"""Opening inputs, and writing outputs whole or not at all. `-` is standard input or output."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from softfloat.errors import SoftfloatError

PathLike = str | os.PathLike[str]


def display_name(path: PathLike) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def open_input(path: PathLike) -> AbstractContextManager[BinaryIO]:
    if path == "-":
        return nullcontext(sys.stdin.buffer)
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise SoftfloatError(f"cannot read {path}: {error.strerror}") from None


def read_whole(path: PathLike, limit: int) -> bytes:
    with open_input(path) as stream:
        too_large = path != "-" and Path(path).stat().st_size > limit
        data = b"" if too_large else b"".join(_blocks(stream, limit))
    if too_large or len(data) > limit:
        raise SoftfloatError(f"{display_name(path)} is larger than the limit of {limit >> 20} MiB")
    return data


def _blocks(stream: BinaryIO, limit: int) -> Iterator[bytes]:
    while limit >= 0 and (block := stream.read(1 << 20)):
        limit -= len(block)
        yield block


def require_writable(path: PathLike) -> None:
    """For an output that comes only at the end of a long job."""
    if path == "-" or Path(path).is_dir() or not os.access(Path(path).absolute().parent, os.W_OK):
        raise SoftfloatError(f"cannot write {path}: name a file in a folder that can be written")


@contextmanager
def open_output(path: PathLike) -> Iterator[BinaryIO]:
    if path in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        with _replacing(Path(path)) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SoftfloatError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    partial = path.with_name(f".softfloat-{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
