"""Follows NumPy's two protocols for other kinds of array, though our functions are not ufuncs.

pandas and xarray take the whole call, through `__array_ufunc__`, and make it again on plain arrays.
Subclasses such as masked arrays wrap the result, through `__array_wrap__`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from softfloat.errors import OperandTypeError

_PLAIN = np.ndarray.__array_ufunc__


def overriders(arguments: Sequence[Any]) -> list[Any]:
    """Returns the first argument of each type that takes over calls.

    They come from left to right, except that a subclass goes before its base.
    """
    found: list[Any] = []
    for argument in arguments:
        kind = type(argument)
        if getattr(kind, "__array_ufunc__", _PLAIN) is not _PLAIN and kind not in map(type, found):
            bases = (i for i, other in enumerate(found) if isinstance(argument, type(other)))
            found.insert(next(bases, len(found)), argument)
    return found


def hand_over(takers: Sequence[Any], ufunc: Any, inputs: Sequence[Any], **keywords: Any) -> Any:
    """Offers the call to each overriding argument in turn, and returns the first result."""
    if all(type(taker).__array_ufunc__ is not None for taker in takers):
        for taker in takers:
            result = taker.__array_ufunc__(ufunc, "__call__", *inputs, **keywords)
            if result is not NotImplemented:
                return result
    names = " and ".join(type(taker).__name__ for taker in takers)
    raise OperandTypeError(f"{ufunc.__name__} cannot take {names}: pass NumPy arrays")


def wrapped(ufunc: Any, inputs: Sequence[Any], outs: Sequence[Any], results: Sequence[Any]) -> Any:
    """Returns each result as its `out`, or else in the class of the input of highest priority."""
    arrays = [x for x in inputs if hasattr(x, "__array_wrap__") and not isinstance(x, np.generic)]
    leader = max(arrays, key=_rank, default=None)
    finished = []
    for index, (out, result) in enumerate(zip(outs, results, strict=True)):
        context = (ufunc, tuple(inputs), index)
        if out is not None:
            finished.append(out.__array_wrap__(out, context, False))
        elif leader is None or type(leader) is np.ndarray:
            finished.append(result[()] if result.ndim == 0 else result)
        else:
            finished.append(leader.__array_wrap__(np.asarray(result), context, result.ndim == 0))
    return tuple(finished) if len(finished) > 1 else finished[0]


def _rank(array: Any) -> tuple[float, bool]:
    return getattr(array, "__array_priority__", 0), type(array) is not np.ndarray
