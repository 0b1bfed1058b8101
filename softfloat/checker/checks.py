"""Checking arrays and files against the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softfloat.checker.judge import Judge
from softfloat.checker.report import Report
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, display_name, open_input
from softfloat.model import Model
from softfloat.operations import Operation
from softfloat.vectors.binary_reader import BinaryReader
from softfloat.vectors.cases import CHUNK, Cases, Header, as_patterns, column_formats
from softfloat.vectors.text_reader import TextReader

READABLE = ("hex", "testfloat", "npy", "npz", "raw")


def check(
    operation: str | Operation,
    operands: Sequence[ArrayLike],
    result: ArrayLike,
    *,
    profile: str = "exact",
    ftz: bool = False,
    rounding: str | None = None,
    flags: ArrayLike | None = None,
    accept: str = "exact",
    nan_bits: bool = False,
    show: int = 5,
) -> Report:
    """Compares `result` with the model. Arrays hold values, or their bits as unsigned integers."""
    model = Model.of(operation, profile, ftz, rounding)
    arity = model.operation.arity
    if len(operands) != arity:
        raise SoftfloatError(
            f"{operation} takes a list of {arity} operand arrays, not {len(operands)}"
        )
    formats = column_formats(model.operation, flags is not None)
    arrays = dict(zip(formats, map(np.asarray, (*operands, result, flags)), strict=False))
    shape = arrays["result"].shape
    for name, array in arrays.items():
        if array.shape != shape:
            raise SoftfloatError(f"{name} has the shape {array.shape}, but result has {shape}")
    if not arrays["result"].size:
        raise SoftfloatError("there are no cases to check")

    judge = Judge(model, accept, ftz, nan_bits, show)
    flat = {name: array.reshape(-1) for name, array in arrays.items()}
    for start in range(0, len(flat["result"]), CHUNK):
        columns = [
            as_patterns(flat[n][start : start + CHUNK], f, n, start) for n, f in formats.items()
        ]
        judge.add(Cases.of_columns(columns, arity, start))
    return judge.report


def assert_matches(
    operation: str | Operation, operands: Sequence[ArrayLike], result: ArrayLike, **options: Any
) -> Report:
    """`check`, but a mismatch raises AssertionError with the report as its message."""
    __tracebackhide__ = True  # pytest then points at the caller
    report = check(operation, operands, result, **options)
    if not report.ok:
        raise AssertionError(str(report))
    return report


def check_file(
    operation: str | Operation,
    *paths: PathLike,
    format: str | None = None,
    profile: str | None = None,
    ftz: bool | None = None,
    rounding: str | None = None,
    accept: str = "exact",
    nan_bits: bool = False,
    show: int = 5,
    progress: Callable[[int], object] = lambda cases: None,
) -> Report:
    """Streams a file, or a buffer for each column. A softfloat header supplies the options."""
    operation = Operation.parse(operation)
    asked = Model.of(operation, profile or "exact", bool(ftz), rounding)
    with ExitStack() as files:
        reader = open_reader(operation, paths, format, files)
        chunks = iter(reader)
        first = next(chunks, None)
        if first is None:
            raise SoftfloatError(f"{display_name(paths[0])} has no cases")
        model = asked
        if reader.header:
            # Under the CTS's rules, ftz says what the device may do, not what the file holds.
            given = (profile, ftz if accept == "exact" else None, rounding)
            model = _agreed(reader.header, asked, *given, display_name(paths[0]))
        judge = Judge(model, accept, bool(ftz) or model.rules.ftz, nan_bits, show)
        for cases in chain([first], chunks):
            judge.add(cases)
            progress(len(cases))
    return judge.report


def open_reader(
    operation: Operation, paths: Sequence[PathLike], kind: str | None, files: ExitStack
) -> TextReader | BinaryReader:
    if not paths:
        raise SoftfloatError("there is no file to check")
    if kind is None:
        suffix = Path(paths[0]).suffix.lower()[1:]
        kind = suffix if suffix in ("npy", "npz") else "raw" if len(paths) > 1 else "hex"
        if kind == "raw" and suffix in ("txt", "hex", "csv"):
            raise SoftfloatError(
                "several files are read as raw buffers: check text files one by one"
            )
    if kind not in READABLE:
        raise SoftfloatError(f"cannot read the format {kind!r}: choose from {', '.join(READABLE)}")
    if kind not in ("hex", "testfloat"):
        return BinaryReader(paths, kind, operation, files)
    if len(paths) > 1:
        raise SoftfloatError(f"the {kind} format takes one file, not {len(paths)}")
    stream = files.enter_context(open_input(paths[0]))
    return TextReader(stream, display_name(paths[0]), operation, flags=kind == "testfloat")


def _agreed(
    header: Header,
    asked: Model,
    profile: str | None,
    ftz: bool | None,
    rounding: str | None,
    name: str,
) -> Model:
    recorded = header.model
    for option, given, wanted, found in (
        ("profile", profile, asked.profile, recorded.profile),
        ("ftz", ftz, int(asked.rules.ftz), int(recorded.rules.ftz)),
        ("rounding", rounding, asked.rules.rounding, recorded.rules.rounding),
    ):
        if given is not None and wanted != found:
            raise SoftfloatError(
                f"{name}: its header says {option}={found}, which contradicts the option given "
                f"({wanted}). Drop the option, or delete the header to judge by other rules"
            )
    return recorded
