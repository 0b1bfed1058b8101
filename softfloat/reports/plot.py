"""Draws the largest error over the range of the first operand, with matplotlib."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from io import BytesIO
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.reports.accuracy import BIN_BITS, Accuracy
from softfloat.spec.formats import Array, Float
from softfloat.system.files import PathLike, require_writable, write_whole
from softfloat.tolerance.errors import NO_ERROR, ErrorMeter, as_ulps
from softfloat.tolerance.numbers import values

_KINDS = ("png", "svg", "pdf")
_VISIBLE = 0.001  # ULPs; the ends of the range are cut off where errors stay below this
_LINEAR_UP_TO = 32  # ULPs; larger errors get a logarithmic axis


def require_plottable(path: PathLike, model: Model, *inputs: PathLike | None) -> None:
    """Refuses, before the work is done, a plot that could not be drawn or written."""
    if ErrorMeter.of(model) is None:
        raise SoftfloatError(
            f"cannot plot {model.operation}: errors in ulp are measured for add, sub, mul, div, "
            "sqrt, fma and the inexact functions of the maths library"
        )
    if _kind(path) not in _KINDS:
        raise SoftfloatError(f"cannot plot in {path}: name a .png, .svg or .pdf file")
    if not find_spec("matplotlib"):
        raise SoftfloatError("a plot needs matplotlib: pip install 'clc-softfloat[plot]'")
    require_writable(path, *inputs)


def write_plot(path: PathLike, accuracy: Accuracy, title: str, allowance: float) -> None:
    """Draws the errors of negative and of positive operands side by side, and writes the file."""
    assert accuracy.bins is not None
    figure = import_module("matplotlib.figure").Figure(figsize=(11, 5), layout="constrained")
    figure.suptitle(title, fontsize="medium", parse_math=False)
    by_sign = dict(zip(("+", "-"), np.split(accuracy.bins, 2), strict=True))
    signs = [sign for sign in "-+" if by_sign[sign].max() >= NO_ERROR] or ["+"]
    panels = figure.subplots(1, len(signs), sharey=True, squeeze=False)[0]
    largest = accuracy.largest[0] or 0.5
    for panel, sign in zip(panels, signs, strict=True):
        _draw(panel, accuracy.meter, by_sign[sign], sign, allowance, largest > _LINEAR_UP_TO)
    if largest <= _LINEAR_UP_TO:
        panels[0].set_ylim(0, 1.1 * max(largest, 1, allowance if allowance < inf else 0))
    panels[0].set_ylabel("largest error from the real value, in ulp")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    image = BytesIO()
    figure.savefig(image, format=_kind(path), dpi=120)
    write_whole(path, image.getvalue())


def _kind(path: PathLike) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def _draw(
    panel: Any, meter: ErrorMeter, bins: Array, sign: str, allowance: float, is_logarithmic: bool
) -> None:
    """Draws the bins of one sign. Both axes hold logarithms as plain numbers, so none overflows."""
    edges = _edges(meter.format)
    errors = as_ulps(bins[: len(edges) - 1])
    is_shown = errors > (_VISIBLE if errors.max() > _VISIBLE else 0)

    def height(ulps: Any) -> Any:
        return np.log2(np.maximum(ulps, 0.25)) if is_logarithmic else ulps

    if len(used := np.flatnonzero(is_shown)):
        first, stop = used[0], used[-1] + 1
        heights = height(errors[first:stop])
        style = {"fill": True, "baseline": height(0), "linewidth": 0.6, "edgecolor": "C0"}
        panel.stairs(heights, edges[first : stop + 1], label="largest in each bin", **style)
    label = f"correctly rounded: {meter.rounding_error:g}"
    panel.axhline(height(meter.rounding_error), color="0.3", linestyle=":", label=label)
    if 0 < allowance < inf:
        label = f"the CTS's allowance: {allowance:g}"
        panel.axhline(height(allowance), color="C3", linestyle="--", label=label)
    _label_with_powers(panel.xaxis, sign.strip("+"))
    if is_logarithmic:
        _label_with_powers(panel.yaxis, "")
    if sign == "-":
        panel.invert_xaxis()
    panel.set_xlabel("operand" if meter.operation.arity == 1 else "first operand")


def _edges(fmt: Float) -> Array:
    """Returns the logarithms of the edges of the bins that hold finite numbers of one sign."""
    starts = np.arange(0, fmt.infinity, 1 << (fmt.bits - BIN_BITS), dtype=fmt.bits_dtype)
    return np.append(np.log2(values(fmt, np.maximum(starts, 1))), fmt.bias + 1)


def _label_with_powers(axis: Any, sign: str) -> None:
    """Labels an axis of logarithms with the powers of two that they stand for."""
    axis.get_major_locator().set_params(integer=True, nbins=8)
    axis.set_major_formatter(lambda power, _: f"${sign}2^{{{power + 0:g}}}$")
