"""Binds a caller's arguments to a kernel's parameters.

An argument is a Python value, or text as on the command line: a file, a literal, or a kind of
generated values.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from softfloat.devices.base import Local
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import buffer_files
from softfloat.jobs.compare.arguments import Value, fitted, label, typed
from softfloat.jobs.compare.generated_values import generated_array

_GENERATED = re.compile(
    r"(zeros|everyday|hard|uniform)(?::(\d{1,12}(?:x\d{1,12})*)?)?(?::(.*):(.*))?"
)


def bind(
    given: Sequence[Any], parameters: Sequence[Parameter], kernel: str, items: int, seed: int
) -> list[Value]:
    """Returns a value for each parameter. `items` is the default length of a generated buffer."""
    signature = f"{kernel}({', '.join(map(str, parameters))})"
    if isinstance(given, str | np.ndarray) or not isinstance(given, Sequence):
        raise SoftfloatError(f"the arguments are a list, with one for each of {signature}")
    names = [label(*pair) for pair in enumerate(parameters)]
    if len(given) == 1 and _is_text(given[0]) and re.fullmatch(r"(?!\w+=).*\.npz", str(given[0])):
        # An archive holds the size of local memory as a number.
        saved = zip(buffer_files.saved_arguments(given[0], names), parameters, strict=True)
        given = [Local(x.item()) if parameter.kind == LOCAL else x for x, parameter in saved]
    if len(given) != len(names):
        raise SoftfloatError(f"{signature} takes {len(names)} arguments, not {len(given)}")
    values = []
    for position, value in enumerate(_in_order(given, names, signature)):
        parameter = parameters[position]
        try:
            if _is_text(value):
                value = _parsed(os.fspath(value).strip(), parameter, items, seed, position)
            values.append(fitted(value, parameter))
        except SoftfloatError as error:
            raise SoftfloatError(
                f"argument {position} ({parameter}): {error}\nThe kernel is {signature}"
            ) from None
    return values


def files_in(*given: Any) -> list[str]:
    """Returns every path that these arguments, or lists of them, may name."""
    listed = (
        item for items in given for item in (items if isinstance(items, list | tuple) else [items])
    )
    words = [os.fspath(word).strip() for word in listed if _is_text(word)]
    return words + [re.sub(r"^\w+=|(?<=\.npz):[^:]*$", "", word) for word in words]


def _is_text(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _in_order(given: Sequence[Any], names: Sequence[str], signature: str) -> list[Any]:
    """Returns the values in the parameters' order. NAME=VALUE goes by name, and the rest in
    turn."""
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


def _parsed(word: str, parameter: Parameter, items: int, seed: int, position: int) -> Any:
    """Returns the value that an argument's text stands for."""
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
        return generated_array(kind, bounds, parameter, sizes, seed, position)
    if (
        parameter.kind == SCALAR
        and not word.lower().endswith((".npy", ".bin", ".raw"))
        and ".npz" not in word
    ):
        return [part.strip() for part in word.split(",")]
    if not any(Path(path).exists() for path in files_in(word)):
        raise SoftfloatError(f"{word} is not a file, nor one of zeros, everyday, hard and uniform")
    array = buffer_files.read_array(word)
    if not isinstance(array, buffer_files.RawBytes):
        return array
    return array.data.tobytes() if parameter.kind == SCALAR else typed(array.data, parameter.dtype)


def has_only_mild_values(arguments: Sequence[Any]) -> bool:
    """Tells whether some buffer is `everyday`, and none is `hard`."""
    kinds = {x.split("=")[-1].split(":")[0] for x in arguments if isinstance(x, str)}
    return "everyday" in kinds and "hard" not in kinds
