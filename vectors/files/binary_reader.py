"""Reads .npy and .npz files and raw buffers, a chunk at a time."""

from __future__ import annotations

import io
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
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Format
from softfloat.system.files import PathLike, display_name, open_input
from softfloat.vectors.cases import CHUNK, Cases, as_patterns, column_formats
from softfloat.vectors.files.header import Header
from softfloat.vectors.files.shards import Shards
from softfloat.vectors.files.titles import Layout

_MAX_DESCRIPTION = 1 << 16  # of an array, in bytes
_ZIP_END = b"PK\5\6"  # starts an archive's last record, which has 22 bytes and then its comment


@dataclass
class _Column:
    name: str
    stream: IO[bytes]
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None = None  # unknown for a pipe
    fortran_order: bool = False
    is_last: bool = True  # in its file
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

    def require_end(self) -> None:
        with _naming(self.name):
            more = self.stream.read(len(npy.MAGIC_PREFIX)) if self.is_last else b""
        if more:
            what = "a second array" if more == npy.MAGIC_PREFIX else "more bytes"
            raise SoftfloatError(
                f"{self.name} has {what} after its {self.done:,} values: save one array in a file"
            )


class BinaryReader:
    """Reads one .npz or two-dimensional .npy file, or one raw or .npy file for each column."""

    def __init__(
        self, paths: Sequence[PathLike], kind: str, operation: Operation, files: ExitStack
    ) -> None:
        self.shards = Shards(operation, display_name(paths[0]))
        self.skipped_lines = 0
        self.notes: list[str] = []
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
                break
            columns = zip(arrays, self._formats.values(), names, strict=True)
            patterns = [as_patterns(array, fmt, name, start) for array, fmt, name in columns]
            cases = Cases.of(self._operation, patterns, start)
            self.shards.add(cases.operands)
            yield cases
            start += len(cases)
        for column in self._columns:
            column.require_end()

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
            place, is_last = f"{table.name}, column {name}", position == width - 1
            columns.append(_Column(place, stream, table.dtype, table.shape[:1], is_last=is_last))
        return columns

    def _archive(self, path: PathLike) -> list[_Column]:
        name, stream = display_name(path), self._open(path)
        with _naming(name):
            archive = self._files.enter_context(zipfile.ZipFile(stream))
            _require_one_archive(archive, stream, name)
            members = [(each.filename.removesuffix(".npy"), each) for each in archive.infolist()]
            arrays = [(t, _npy_column(f"{name}[{t}]", archive.open(m))) for t, m in members]
        longest = max((math.prod(column.shape or ()) for _, column in arrays), default=0)
        titles, columns = [], []
        for title, column in arrays:
            if title.lower() == "header":
                self._take_header(column)
            elif column.dtype.kind in "SU" or (column.shape == () and longest > 1):
                self.notes.append(f"The array {title} holds no cases, and was not read")
            else:
                titles.append(title)
                columns.append(column)
        try:
            layout = Layout.of_arrays(self._operation, titles)
        except SoftfloatError as error:
            raise SoftfloatError(f"{name}: {error}") from None
        self._formats = layout.formats
        self.notes += layout.notes
        title_of = dict(zip(layout.ports, layout.titles, strict=True))
        return [columns[titles.index(title_of[port])] for port in layout.formats]

    def _take_header(self, column: _Column) -> None:
        """Reads the archive's array of headers, which has one for each shard that was joined."""
        while len(lines := column.read(1)):
            with _naming(column.name):
                line = str(lines.astype(str)[0])
            if not (header := Header.parse(line)):
                self.notes.append("The array header is not softfloat's, and was not read")
                return
            self.shards.begin(header)


def _require_one_archive(archive: zipfile.ZipFile, stream: IO[bytes], name: str) -> None:
    """Refuses a file with anything before or after its archive, which zipfile would ignore."""
    stream.seek(-22 - len(archive.comment), os.SEEK_END)
    start = min((member.header_offset for member in archive.infolist()), default=0)
    if start or stream.read(len(_ZIP_END)) != _ZIP_END:
        raise SoftfloatError(f"{name} has another archive, or stray bytes, beside its arrays")


def _npy_column(name: str, stream: IO[bytes]) -> _Column:
    with _naming(name):
        major, _ = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        length = stream.read(2 if major == 1 else 4)
        text = stream.read(min(int.from_bytes(length, "little"), _MAX_DESCRIPTION))
        # NumPy saves ml_dtypes' e5m2 under a name that it cannot read.
        description = io.BytesIO(length + text.replace(b"'<f1'", b"'|V1'"))
        shape, fortran_order, dtype = read_header(description)
    if dtype.kind not in "fiubSUV" or not 0 < dtype.itemsize <= 4096 or min(shape, default=0) < 0:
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
    """Turns what NumPy and zipfile raise on a damaged file into an error that names the file."""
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
