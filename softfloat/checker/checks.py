"""Checking arrays and files against the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softfloat.checker.judge import Judge
from softfloat.checker.report import Report, Standard
from softfloat.errors import SoftfloatError
from softfloat.files import PathLike
from softfloat.model import Model
from softfloat.operations import Operation
from softfloat.vectors.cases import CHUNK, Cases, as_patterns, column_formats
from softfloat.vectors.readers import reading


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

    judge = Judge(model, Standard(accept, ftz, nan_bits, show))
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
    model = Model.of(operation, profile or "exact", bool(ftz), rounding)
    with reading(operation, paths, format) as (header, chunks):
        if header:
            # Under the CTS's rules, ftz says what the device may do, not what the file holds.
            model = header.agreed_with(profile, ftz if accept == "exact" else None, rounding)
        judge = Judge(model, Standard(accept, bool(ftz), nan_bits, show))
        for cases in chunks:
            judge.add(cases)
            progress(len(cases))
    return judge.report
