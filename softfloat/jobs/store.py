"""Keeps buffers' contents in temporary files, so that memory holds only those on a device.

A file is named by its digest. Equal contents are thus kept once, and compared by name.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array

CHUNK = 4 << 20
Snapshot = dict[int, str]  # the contents of each buffer, by its parameter's position


class Store(NamedTuple):
    """A folder of buffers' contents, which the parent and its children share."""

    folder: str

    def put(self, chunks: Callable[[], Iterable[Array]]) -> str:
        """Stores the contents, and returns their name. It calls `chunks` twice if they are new."""
        digest = hashlib.sha256()
        for chunk in chunks():
            digest.update(chunk.data)
        path = Path(self.folder, digest.hexdigest())
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            with partial.open("wb") as output:
                output.writelines(chunk.data for chunk in chunks())
            partial.replace(path)
        return path.name

    def put_array(self, array: Array) -> str:
        """Stores an array's bytes, and returns their name."""
        step = max(CHUNK // array.itemsize, 1)
        flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
        return self.put(
            lambda: (flat[i : i + step].view(np.uint8) for i in range(0, array.size, step))
        )

    def chunks(self, name: str, itemsize: int = 1) -> Iterator[tuple[int, Array]]:
        """Yields pieces of whole elements, each after the byte at which it starts."""
        step, start = max(CHUNK // itemsize, 1) * itemsize, 0
        with Path(self.folder, name).open("rb") as stream:
            while data := stream.read(step):
                yield start, np.frombuffer(data, np.uint8)
                start += step

    def array(self, name: str, like: Array) -> Array:
        """Returns the contents as an array that outlives the store. A large one is only mapped."""
        path = Path(self.folder, name)
        if like.nbytes <= CHUNK:
            return np.fromfile(path, like.dtype).reshape(like.shape)
        return np.asarray(np.memmap(path, like.dtype, "c", shape=like.shape))

    def names(self) -> set[str]:
        """Returns the names of all the contents that are stored."""
        return {path.name for path in Path(self.folder).iterdir()}

    def bytes(self, name: str) -> Array:
        """Returns the contents as bytes, which are only mapped."""
        return np.asarray(np.memmap(Path(self.folder, name), np.uint8, "r"))

    def words(self, name: str) -> Array:
        """Returns the contents as 32-bit words, which are only mapped."""
        return np.asarray(np.memmap(Path(self.folder, name), np.uint32, "r"))

    def keep_only(self, names: set[str]) -> None:
        for name in self.names() - names:
            Path(self.folder, name).unlink()
