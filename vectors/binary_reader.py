"""Reads .npy and .npz files and raw buffers, a chunk at a time."""

from __future__ import annotations

import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, display_name, open_input
from softfloat.formats import Array, Format
from softfloat.operations import Operation
from softfloat.vectors.cases import CHUNK, Cases, Header, as_patterns, column_formats

_OTHER_NAMES = {"a": ("x",), "b": ("y",), "c": ("z",), "result": ("out",), "flags": ()}


@dataclass
class _Column:
    name: str
    stream: IO[bytes]
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None = None  # unknown for a pipe
    fortran_order: bool = False
    done: int = 0

    def read(self, count: int) -> Array:
        if self.shape is not None:
            count = min(count, math.prod(self.shape) - self.done)
        with _naming(self.name):
            data = self.stream.read(count * self.dtype.itemsize)
        whole, spare = divmod(len(data), self.dtype.itemsize)
        self.done += whole
        if spare or (self.shape is not None and whole < count):
            raise SoftfloatError(f"{self.name} is truncated after {self.done:,} values")
        return np.frombuffer(data, self.dtype)


class BinaryReader:
    """One .npz or two-dimensional .npy file, or one raw or .npy file for each column."""

    def __init__(
        self, paths: Sequence[PathLike], kind: str, operation: Operation, files: ExitStack
    ) -> None:
        self.header: Header | None = None
        self._operation, self._files = operation, files
        self._formats = column_formats(operation)
        if kind == "npz" and len(paths) == 1:
            self._columns = self._archive(paths[0])
        elif kind == "npy" and len(paths) == 1:
            self._columns = self._table(paths[0])
        elif kind != "npz" and len(paths) == len(self._formats):
            pairs = zip(paths, self._formats.values(), strict=True)
            self._columns = [self._npy(p) if kind == "npy" else self._raw(p, f) for p, f in pairs]
        else:
            wanted = (
                "one file" if kind == "npz" else f"a file for each of {', '.join(self._formats)}"
            )
            raise SoftfloatError(f"{operation} as {kind} needs {wanted}; got {len(paths)}")
        _require_alike([column for column in self._columns if column.shape is not None])

    def __iter__(self) -> Iterator[Cases]:
        start, width = 0, len(self._formats)
        names = [column.name for column in self._columns]
        while True:
            if len(self._columns) == 1:
                arrays = list(self._columns[0].read(CHUNK * width).reshape(-1, width).T)
                names = [f"{self._columns[0].name}, column {name}" for name in self._formats]
            else:
                arrays = [column.read(CHUNK) for column in self._columns]
            if len({len(array) for array in arrays}) > 1:
                short = min(self._columns, key=lambda column: column.done)
                raise SoftfloatError(
                    f"{short.name} ends after {short.done:,} values, before the others"
                )
            if not len(arrays[0]):
                return
            columns = zip(arrays, self._formats.values(), names, strict=True)
            patterns = [as_patterns(array, fmt, name, start) for array, fmt, name in columns]
            yield Cases.of_columns(patterns, self._operation.arity, start)
            start += len(arrays[0])

    def _open(self, path: PathLike) -> IO[bytes]:
        return self._files.enter_context(open_input(path))

    def _raw(self, path: PathLike, fmt: Format) -> _Column:
        column = _Column(display_name(path), self._open(path), fmt.bits_dtype.newbyteorder("<"))
        if Path(path).is_file():
            count, spare = divmod(os.fstat(column.stream.fileno()).st_size, fmt.bits // 8)
            if spare:
                raise SoftfloatError(
                    f"{path} is truncated: {spare} bytes follow {count:,} {fmt} values"
                )
            column.shape = (count,)
        return column

    def _npy(self, path: PathLike) -> _Column:
        return _npy_column(display_name(path), self._open(path))

    def _table(self, path: PathLike) -> list[_Column]:
        table, width = self._npy(path), len(self._formats)
        assert table.shape is not None
        if table.shape[1:] != (width,):
            raise SoftfloatError(
                f"{table.name} has the shape {table.shape}, but {self._operation} needs "
                f"(cases, {width}), with the columns {', '.join(self._formats)}"
            )
        if not table.fortran_order:
            return [table]
        columns = []
        for position, name in enumerate(self._formats):
            with _naming(table.name):
                stream = self._open(path)
                stream.seek(table.stream.tell() + position * table.shape[0] * table.dtype.itemsize)
            columns.append(
                _Column(f"{table.name}, column {name}", stream, table.dtype, table.shape[:1])
            )
        return columns

    def _archive(self, path: PathLike) -> list[_Column]:
        with _naming(display_name(path)):
            archive = self._files.enter_context(zipfile.ZipFile(self._open(path)))
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

        def column(*names: str) -> _Column:
            name = next((name for name in names if name in members), None)
            if name is None:
                found = ", ".join(members) or "nothing"
                raise SoftfloatError(f"{path} has no array named {names[0]}; it has {found}")
            with _naming(display_name(path)):
                return _npy_column(f"{path}[{name}]", archive.open(members[name]))

        if "header" in members:
            self.header = Header.parse("".join(map(str, column("header").read(1))))
        if self.header:
            self.header.require_operation(self._operation)
        self._formats = column_formats(self._operation, "flags" in members)
        if f"arr_{len(self._formats)}" in members:
            raise SoftfloatError(f"{path} has more arrays than {', '.join(self._formats)}")
        return [
            column(name, *_OTHER_NAMES[name], f"arr_{i}") for i, name in enumerate(self._formats)
        ]


def _npy_column(name: str, stream: IO[bytes]) -> _Column:
    with _naming(name):
        major, _ = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
    if dtype.kind not in "fiuU" or not 0 < dtype.itemsize <= 4096 or min(shape, default=0) < 0:
        raise SoftfloatError(f"{name} holds {dtype} in the shape {shape}, not plain numbers")
    return _Column(name, stream, dtype, shape, fortran_order)


def _require_alike(columns: list[_Column]) -> None:
    for column in columns[1:]:
        first = columns[0]
        if column.shape != first.shape:
            sizes = [" x ".join(f"{n:,}" for n in c.shape or (1,)) for c in (column, first)]
            raise SoftfloatError(
                f"{column.name} has {sizes[0]} values, but {first.name} has {sizes[1]}"
            )
        if column.fortran_order != first.fortran_order:
            raise SoftfloatError(
                f"{column.name} and {first.name} mix C and Fortran order: flatten them"
            )


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """What NumPy and zipfile raise on a damaged file."""
    try:
        yield
    except SoftfloatError:
        raise
    except (
        ValueError,
        OSError,
        EOFError,
        RuntimeError,
        SyntaxError,
        TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise SoftfloatError(
            f"{name} is damaged, truncated or of another format: {error}"
        ) from None
