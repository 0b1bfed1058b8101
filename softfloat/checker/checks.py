"""Checks arrays and files against the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softfloat.api.operands import as_operand, converter, is_untyped
from softfloat.checker.checker import Checker
from softfloat.checker.report import Report
from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reports.failing import digest
from softfloat.reports.plot import require_plottable
from softfloat.spec.formats import F64, Array, Format, Integer
from softfloat.system.files import PathLike, display_name
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.cases import CHUNK, Cases, as_patterns, column_formats
from softfloat.vectors.files.readers import reading


def check(
    operation: str | Operation,
    operands: Sequence[ArrayLike],
    result: ArrayLike,
    *,
    profile: str = "exact",
    ftz: bool = False,
    rounding: str | None = None,
    fpu: str | None = None,
    flags: ArrayLike | None = None,
    accept: str = "exact",
    nan_bits: bool = False,
    show: int = 5,
    expect: int | None = None,
    plot: PathLike | None = None,
) -> Report:
    """Compares `result` with the model. Arrays hold values, or their bits as unsigned integers.

    Several outputs come as a tuple. A case that is masked in any array is skipped, and counted.
    """
    model = Model.of(operation, profile, ftz, rounding, fpu)
    arity = model.operation.arity
    if len(operands) != arity:
        raise SoftfloatError(
            f"{operation} takes a list of {arity} operand arrays, not {len(operands)}"
        )
    formats = column_formats(model.operation, flags is not None)
    given = [*operands, *_outputs(model.operation, result), flags]
    _require_same_labels(dict(zip(formats, given, strict=False)))
    arrays = {
        name: _array(x, fmt, name) for (name, fmt), x in zip(formats.items(), given, strict=False)
    }
    shape = arrays["result"].shape
    for name, array in arrays.items():
        if array.shape != shape:
            raise SoftfloatError(f"{name} has the shape {array.shape}, but result has {shape}")
    count = arrays["result"].size
    _require_count("the arrays have", count, expect)

    if plot is not None:
        require_plottable(plot, model)
    checker = Checker(model, Tolerance(accept, ftz, nan_bits), show, plots=plot is not None)
    masks = [np.ravel(np.ma.getmaskarray(x)) for x in arrays.values() if np.ma.is_masked(x)]
    flat = {name: np.asarray(np.ma.filled(x, 0)).reshape(-1) for name, x in arrays.items()}
    rows = slice(0, 0)
    while (start := rows.stop) < count:
        # Passing cases are so quick to check that each chunk's own cost would show.
        is_passing = start and not (checker.report.mismatches or checker.report.tolerated)
        rows = slice(start, start + (4 * CHUNK if is_passing else CHUNK))
        columns = [as_patterns(flat[name][rows], fmt, name, start) for name, fmt in formats.items()]
        kept = None
        if masks:
            kept = np.flatnonzero(~np.any([mask[rows] for mask in masks], axis=0))
            columns = [column[kept] for column in columns]
        if cases := Cases.of(model.operation, columns, start, offsets=kept):
            checker.add(cases)
    checker.report.masked = count - checker.report.cases
    if not checker.report.cases:
        raise SoftfloatError("every case is masked" if count else "there are no cases to check")
    checker.report.require_a_verdict()
    if plot is not None:
        checker.report.write_plot(plot)
    return checker.report


def _outputs(operation: Operation, result: Any) -> Sequence[ArrayLike]:
    """Returns the array given for each of the operation's outputs."""
    names = [port.name for port in operation.signature.outputs]
    if len(names) == 1:
        return [result]
    if not isinstance(result, tuple | list) or len(result) != len(names):
        raise SoftfloatError(f"the result of {operation} is a tuple of arrays: {', '.join(names)}")
    return result


def _require_same_labels(columns: dict[str, Any]) -> None:
    """Rejects columns that pandas or xarray would pair by label otherwise than by position."""
    seen: dict[tuple[str, int], tuple[str, Any]] = {}
    for name, given in columns.items():
        dims = getattr(given, "dims", ())
        indexes = [given.indexes.get(dim) for dim in dims] or getattr(given, "axes", [])
        labels = {("dim", axis): dim for axis, dim in enumerate(dims)}
        labels |= {("index", axis): x for axis, x in enumerate(indexes) if x is not None}
        for key, own in labels.items():
            first, theirs = seen.setdefault(key, (name, own))
            if not (own.equals(theirs) if key[0] == "index" else own == theirs):
                raise SoftfloatError(
                    f"{name} is labelled otherwise than {first}, and cases are paired by "
                    "position: align them first, or pass plain arrays"
                )


def _array(given: Any, fmt: Format, name: str) -> Array:
    """Returns the column as an array, without rounding a list's numbers as `np.asarray` could."""
    if isinstance(given, np.ma.MaskedArray):
        return given
    if dtype := getattr(getattr(given, "dtype", None), "numpy_dtype", None):  # pandas' NA is a mask
        return np.ma.array(given.to_numpy(dtype, na_value=0), mask=np.asarray(given.isna()))
    if isinstance(given, list | tuple) and any(isinstance(x, np.ma.MaskedArray) for x in given):
        filled = [0 if x is np.ma.masked else x.filled(0) if np.ma.isMA(x) else x for x in given]
        return np.ma.array(_array(filled, fmt, name), mask=[*map(np.ma.getmaskarray, given)])
    operand = as_operand(given)
    if not is_untyped(operand):
        return np.asarray(operand)
    numbers = np.asarray(operand, object)
    if not isinstance(fmt, Integer):
        if numbers.size and float not in map(type, numbers.flat):
            raise OperandTypeError(
                f"{name} holds Python integers, which may be values or bits: "
                f"give an array of {fmt.dtype} or {fmt.bits_dtype}"
            )
        fmt = F64 if numbers.size else fmt
    convert = converter(numbers, fmt)
    return np.asarray(convert(numbers) if convert else numbers)


def _require_count(subject: str, count: int, expected: int | None) -> None:
    if expected not in (None, count):
        raise SoftfloatError(f"{subject} {count:,} cases, but {expected:,} were expected")


def assert_matches(
    operation: str | Operation, operands: Sequence[ArrayLike], result: ArrayLike, **options: Any
) -> Report:
    """Runs `check`, and raises AssertionError with the report if anything mismatches."""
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
    fpu: str | None = None,
    accept: str = "exact",
    nan_bits: bool = False,
    show: int = 5,
    expect: int | None = None,
    plot: PathLike | None = None,
    identify: bool = True,
    progress: Callable[[int], object] = lambda cases: None,
    observe: Callable[[Sequence[Array]], object] = lambda operands: None,
) -> Report:
    """Checks a file, or a buffer for each column. A softfloat header supplies the options.

    `observe` is given the operands of the cases that have results, a chunk at a time. With
    `identify`, the report gets the digest of the operands that a baseline needs.
    """
    operation = Operation.parse(operation)
    model = Model.of(operation, profile or "exact", bool(ftz), rounding, fpu)
    if plot is not None:
        require_plottable(plot, model, *paths)
    with reading(operation, paths, format, fpu) as source:
        if header := source.header:
            # Under the CTS's rules, ftz says what the device may do, not what the file holds.
            model = header.agreed_with(profile, ftz if accept == "exact" else None, rounding, fpu)
        tolerance = Tolerance(accept, bool(ftz), nan_bits)
        checker = Checker(model, tolerance, show, plots=plot is not None)
        for cases in source.cases:
            checker.add(cases)
            if identify:
                checker.report.operands = digest(cases.operands, checker.report.operands)
            known = slice(None) if cases.unknown is None else ~cases.unknown
            observe([column[known] for column in cases.operands])
            progress(len(cases))
    report = checker.report
    _require_count(f"{display_name(paths[0])} has", report.cases, expect)
    report.require_a_verdict()
    report.skipped_lines, report.gaps = source.skipped_lines, source.gaps
    report.notes += source.notes
    if plot is not None:
        report.write_plot(plot)
    return report
