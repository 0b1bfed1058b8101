"""A kernel's arguments as the command line spells them: files, literals and generated values."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from softfloat.devices.base import Local
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import exchange
from softfloat.jobs.compare.arguments import Value, fitted, label, typed
from softfloat.jobs.compare.layouts import fields
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float, Format
from softfloat.vectors.stream import Stream

_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_BLOCK = 1 << 18  # elements made at a time
_GENERATED = re.compile(
    r"(zeros|everyday|hard|uniform)(?::(\d{1,12}(?:x\d{1,12})*)?)?(?::(.*):(.*))?"
)


def bind(
    given: Sequence[Any], parameters: Sequence[Parameter], kernel: str, items: int, seed: int
) -> list[Value]:
    """`items` is the default length of a generated buffer."""
    signature = f"{kernel}({', '.join(map(str, parameters))})"
    if isinstance(given, str | np.ndarray) or not isinstance(given, Sequence):
        raise SoftfloatError(f"the arguments are a list, with one for each of {signature}")
    names = [label(*pair) for pair in enumerate(parameters)]
    if len(given) == 1 and _is_word(given[0]) and re.fullmatch(r"(?!\w+=).*\.npz", str(given[0])):
        given = exchange.saved_arguments(given[0], names)
    if len(given) != len(names):
        raise SoftfloatError(f"{signature} takes {len(names)} arguments, not {len(given)}")
    values = []
    for position, value in enumerate(_in_order(given, names, signature)):
        parameter = parameters[position]
        try:
            if _is_word(value):
                value = _meant(os.fspath(value).strip(), parameter, items, seed, position)
            elif parameter.kind == LOCAL and isinstance(value, exchange.Saved):
                value = Local(value.array.item())
            values.append(
                fitted(value.array if isinstance(value, exchange.Saved) else value, parameter)
            )
        except SoftfloatError as error:
            raise SoftfloatError(
                f"argument {position} ({parameter}): {error}\nThe kernel is {signature}"
            ) from None
    return values


def files_in(*given: Any) -> list[str]:
    """Whatever among these words, or lists of them, may name a file."""
    listed = (
        item for items in given for item in (items if isinstance(items, list | tuple) else [items])
    )
    words = [os.fspath(word).strip() for word in listed if _is_word(word)]
    return words + [re.sub(r"^\w+=|(?<=\.npz):[^:]*$", "", word) for word in words]


def _is_word(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _in_order(given: Sequence[Any], names: Sequence[str], signature: str) -> list[Any]:
    """NAME=VALUE goes to that parameter, and the others to the rest in turn."""
    named, others = {}, []
    for value in given:
        match = isinstance(value, str) and re.fullmatch(r"(\w+)=(.*)", value)
        if not match or Path(value).exists():
            others.append(value)
        elif match[1] not in names or match[1] in named:
            problem = "comes twice" if match[1] in named else "is no parameter"
            raise SoftfloatError(f"{match[1]} {problem}: the kernel is {signature}")
        else:
            named[match[1]] = match[2]
    return [named[name] if name in named else others.pop(0) for name in names]


def _meant(word: str, parameter: Parameter, items: int, seed: int, position: int) -> Any:
    if local := re.fullmatch(r"local:(\d{1,12})", word):
        return Local(int(local[1]))
    if parameter.kind == LOCAL:
        return word
    if generated := _GENERATED.fullmatch(word):
        kind, shape, *bounds = generated.groups()
        if parameter.kind == SCALAR and shape:
            raise SoftfloatError(f"needs one value, not {word}")
        sizes = (
            [int(n) for n in shape.split("x")]
            if shape
            else [items if parameter.kind == BUFFER else 1]
        )
        return _generated(kind, bounds, parameter, sizes, seed, position)
    if (
        parameter.kind == SCALAR
        and not word.lower().endswith((".npy", ".bin", ".raw"))
        and ".npz" not in word
    ):
        return [part.strip() for part in word.split(",")]
    if not any(Path(path).exists() for path in files_in(word)):
        raise SoftfloatError(f"{word} is not a file, nor one of zeros, everyday, hard and uniform")
    array = exchange.read_array(word)
    if not isinstance(array, exchange.Raw):
        return array
    return array.data.tobytes() if parameter.kind == SCALAR else typed(array.data, parameter.dtype)


def _generated(
    kind: str,
    bounds: Sequence[Any],
    parameter: Parameter,
    sizes: list[int],
    seed: int,
    position: int,
) -> Array:
    element, count = parameter.dtype, math.prod(sizes)
    if element is None:
        raise SoftfloatError("has a type that the module does not tell, so it needs a .npy file")
    if not 0 < count * element.itemsize <= _MEMORY:
        raise SoftfloatError(f"cannot hold {count:,} elements of {element.itemsize} bytes")
    limits = _limits(kind, bounds)
    data = np.zeros(count * element.itemsize, np.uint8)
    for number, field in enumerate(() if kind == "zeros" else fields(element)):
        column = field.of(data, element.itemsize)
        for start in range(0, count, _BLOCK):
            part = column[start : start + _BLOCK]
            if kind == "hard":
                key = np.random.PCG64([seed, number, start]).random_raw()
                part[:] = _hard(field.format, len(part), int(key), position)
            else:  # NumPy promises the same raw words in every release
                words = np.random.PCG64([seed, position, number, start]).random_raw(len(part))
                part[:] = _drawn(field.format, words, limits)
    array = typed(data, element)
    return array.reshape(*sizes, *array.shape[1:])


def _limits(kind: str, bounds: Sequence[Any]) -> tuple[float, float] | None:
    if kind != "uniform" and bounds[0] is None:
        return None
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if kind != "uniform" or not 0 < high - low < math.inf:
        raise SoftfloatError("takes bounds as uniform:COUNT:LOW:HIGH, with LOW below HIGH")
    return low, high


def _drawn(fmt: Format, words: Array, limits: tuple[float, float] | None) -> Array:
    """Everyday floats have either sign and a size from 2^-10 to 2^10; integers are below 128."""
    if isinstance(fmt, Float) and limits is None:
        least, beyond = fmt.power_of_two(-10), fmt.power_of_two(10)
        drawn: Array = least + (words >> 1) % (beyond - least) | (words & 1) << fmt.bits - 1
        return drawn
    low, high = limits or (0, 128)
    values = low + (words >> 11) * 2.0**-53 * (high - low)
    info = np.finfo(fmt.storage) if isinstance(fmt, Float) else np.iinfo(fmt.storage)
    if low < float(info.min) or high > float(info.max) + 1:
        raise SoftfloatError(f"{fmt.opencl} does not hold {low:g} to {high:g}")
    rounded = values if isinstance(fmt, Float) else np.floor(values)
    return np.asarray(rounded, fmt.dtype).view(fmt.bits_dtype)


def _hard(fmt: Format, count: int, seed: int, position: int) -> Array:
    """Three buffers in a row get the three operands of the same hard cases of a*b+c."""
    operation = Operation.parse(f"{'fma' if isinstance(fmt, Float) else 'mad_sat'}.{fmt}")
    return Stream(operation, seed).hard(count)[position % 3][:count]


def has_only_mild_values(arguments: Sequence[Any]) -> bool:
    """Whether some buffer is `everyday`, and none is `hard`."""
    kinds = {x.split("=")[-1].split(":")[0] for x in arguments if isinstance(x, str)}
    return "everyday" in kinds and "hard" not in kinds
