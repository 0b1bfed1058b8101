"""Writes golden vectors, a batch at a time."""

from __future__ import annotations

import fcntl
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array
from softfloat.system.files import PathLike, open_output
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.amber import write_amber
from softfloat.vectors.files.digest import Digest
from softfloat.vectors.files.header import LATER, Header, closing_line
from softfloat.vectors.files.kinds import format_for
from softfloat.vectors.files.lines import hex_lines
from softfloat.vectors.files.table import Table
from softfloat.vectors.stream import Stream, batches, with_results

MOST_READ_AHEAD = 1 << 24  # cases that are made twice, so that a pipe's header has their digest


def write_vectors(
    operation: str | Operation,
    path: PathLike,
    count: int | None = None,
    *,
    format: str | None = None,
    seed: int = 0,
    start: int = 0,
    exhaustive: bool = False,
    profile: str = "exact",
    ftz: bool = False,
    rounding: str | None = None,
    fpu: str | None = None,
    flags: bool = False,
    progress: Callable[[int], object] = lambda cases: None,
) -> None:
    """Streams the cases of `generate` to a file. The format follows from its suffix, or is hex."""
    model = Model.of(operation, profile, ftz, rounding, fpu)
    stream = Stream(model.operation, seed, exhaustive)
    numbers = stream.span(start, count)
    format = format_for(path, format, WRITABLE, "write")
    if flags and format in ("hex", "raw", "amber"):
        raise SoftfloatError(
            f"the {format} format has no flags: use testfloat, npz, jsonl, c or memh"
        )
    flags = flags or format == "testfloat"
    if flags:
        model.require_flags()

    def operands() -> Iterator[tuple[Array, ...]]:
        return map(stream.operands, batches(numbers))

    def cases() -> Iterator[Cases]:
        for batch in batches(numbers):
            yield with_results(model, stream.operands(batch), batch.start, flags)
            progress(len(batch))

    header = Header(
        model, None if exhaustive else int(seed), numbers.start, len(numbers), exhaustive
    )
    write_table(Table(header, cases, operands, flags), path, format)


def write_cases(model: Model, cases: Cases, path: PathLike, format: str) -> None:
    """Writes cases that are not a stretch of a stream, such as a run's failures."""
    header = Header(model, cases=len(cases))
    table = Table(header, lambda: [cases], lambda: [cases.operands], cases.flags is not None)
    write_table(table, path, format)


def write_table(table: Table, path: PathLike, format: str) -> None:
    if format == "raw":
        _raw(table, path)
        return
    with open_output(path) as output:
        _WRITERS[format](table, output)


def _lines(table: Table, output: BinaryIO, template: str, upper: bool = False) -> None:
    for cases in table.batches():
        output.writelines(hex_lines(template, cases.columns, table.formats.values(), upper))


def _spaced(table: Table, separator: str = " ") -> str:
    return separator.join(["{}"] * len(table.formats)) + "\n"


def _under_header(table: Table, output: BinaryIO, mark: str, legend: str, template: str) -> None:
    """Writes the header and then the cases, although the header's digest depends on the cases.

    It rewinds to fill the digest in. If the output cannot rewind, it makes the operands twice, or,
    if they are too many, writes the digest on a closing line.
    """

    def heading(digest: object) -> bytes:
        return f"{mark} {replace(table.header, digest=str(digest))}\n{mark} {legend}\n".encode()

    digest, rewinds = Digest(), _can_rewind(output)
    if not rewinds and table.count <= MOST_READ_AHEAD:
        for operands in table.operand_batches():
            digest.add(operands)
        output.write(heading(digest))
        _lines(table, output, template)
        return
    start = output.tell() if rewinds else 0
    output.write(heading(digest if rewinds else LATER))
    for cases in table.batches():
        digest.add(cases.operands)
        output.writelines(hex_lines(template, cases.columns, table.formats.values()))
    if rewinds:
        end = output.tell()
        output.seek(start)
        output.write(heading(digest))
        output.seek(end)
    else:
        output.write(f"{mark} {closing_line(str(digest))}\n".encode())


def _can_rewind(output: BinaryIO) -> bool:
    try:
        return output.seekable() and not fcntl.fcntl(output, fcntl.F_GETFL) & os.O_APPEND
    except OSError:
        return False


def _hex(table: Table, output: BinaryIO) -> None:
    _under_header(table, output, "#", " ".join(table.formats), _spaced(table))


def _testfloat(table: Table, output: BinaryIO) -> None:
    _lines(table, output, _spaced(table), upper=True)


def _memh(table: Table, output: BinaryIO) -> None:
    """Writes each case as one word for Verilog's $readmemh, which ignores the underscores."""
    width = sum(4 * fmt.digits for fmt in table.formats.values())
    memory = f"reg [{width - 1}:0] cases [0:{table.count - 1}];"
    legend = f"{memory} each {{{', '.join(table.formats)}}}"
    _under_header(table, output, "//", legend, _spaced(table, "_"))


def _jsonl(table: Table, output: BinaryIO) -> None:
    """Writes each case as a JSON object. Bits are strings, since readers round large numbers."""
    _lines(table, output, "{" + ", ".join(f'"{name}": "0x{{}}"' for name in table.formats) + "}\n")


def _c_header(table: Table, output: BinaryIO) -> None:
    """Writes the cases as an array in a C header, under names that no other set of cases has.

    The first such header that is included for a model also defines short names.
    """
    header = table.header
    short = "softfloat_" + str(header.model).replace(".", "_").replace(" ", "_")
    stream = "all" if header.exhaustive else f"seed{header.seed}"
    name = f"{short}_{stream}_from{header.start}_n{table.count}{'_flags' if table.flags else ''}"
    members = " ".join(f"uint{fmt.bits}_t {column};" for column, fmt in table.formats.items())
    output.write(
        f"/* {header} */\n"
        f"#ifndef {name.upper()}_COUNT\n#define {name.upper()}_COUNT {table.count}\n"
        "#include <stdint.h>\n\n"
        f"static const struct {name}_case {{ {members} }} {name}[] = {{\n".encode()
    )
    _lines(table, output, "    {" + ", ".join(["0x{}u"] * len(table.formats)) + "},\n")
    output.write(
        f"}};\n\n#ifndef {short.upper()}_COUNT\n#define {short.upper()}_COUNT {table.count}\n"
        f"#define {short}_case {name}_case\n#define {short} {name}\n#endif\n#endif\n".encode()
    )


def _npz(table: Table, output: BinaryIO) -> None:
    """Writes a NumPy archive. Its arrays come one after another, so each takes its own pass."""
    digest = Digest()
    with zipfile.ZipFile(output, "w") as archive:
        for position, (name, fmt) in enumerate(table.formats.items()):
            with archive.open(_member(name), "w", force_zip64=True) as member:
                dtype = fmt.bits_dtype.newbyteorder("<").str
                layout = {"descr": dtype, "fortran_order": False, "shape": (table.count,)}
                npy.write_array_header_1_0(member, layout)
                for cases in table.batches():
                    member.write(_little_endian(cases.columns[position]))
                    if position == 0:
                        digest.add(cases.operands)
        with archive.open(_member("header"), "w") as member:
            npy.write_array(member, np.array(str(replace(table.header, digest=str(digest))), "<U"))


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(f"{name}.npy")  # with no date
    member.create_system = 3  # Unix, wherever it is written
    return member


def _raw(table: Table, path: PathLike) -> None:
    if path == "-":
        raise SoftfloatError("raw buffers are several files: give -o a name, such as cases.bin")
    path = Path(path)
    with ExitStack() as files:
        names = (path.parent / f"{path.stem}.{column}{path.suffix}" for column in table.formats)
        outputs = [files.enter_context(open_output(name)) for name in names]
        for cases in table.batches():
            for output, column in zip(outputs, cases.columns, strict=True):
                output.write(_little_endian(column))


def _little_endian(column: Array) -> memoryview:
    return np.ascontiguousarray(column, column.dtype.newbyteorder("<")).view(np.uint8).data


_WRITERS: dict[str, Callable[[Table, BinaryIO], None]] = {
    "hex": _hex,
    "testfloat": _testfloat,
    "npz": _npz,
    "jsonl": _jsonl,
    "c": _c_header,
    "memh": _memh,
    "amber": write_amber,
}
WRITABLE = (*_WRITERS, "raw")
