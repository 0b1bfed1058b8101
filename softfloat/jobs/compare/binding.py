"""Binds a caller's arguments to a kernel's parameters.

An argument is a Python value, or text as on the command line: a file, a literal, a pointer, or
a kind of generated values.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from softfloat.devices.base import Local
from softfloat.devices.parameters import BUFFER, IMAGE, LOCAL, SAMPLER, SCALAR, Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import buffer_files
from softfloat.jobs.compare.arguments import Value, fitted, label
from softfloat.jobs.compare.generated_values import TAMINGS, generated_array, tame
from softfloat.jobs.compare.image_words import IMAGE_PREFIX, ImageWord, sampler_of
from softfloat.jobs.compare.pointers import POINTER, pointer_of, with_aliases
from softfloat.spec.formats import OPENCL_TYPES, Array
from softfloat.spec.images import Image

__all__ = ["TAMINGS", "bind", "files_in", "has_only_mild_values"]

_GENERATED = re.compile(
    r"(zeros|everyday|hard|uniform)(?::(\d{1,12}(?:x\d{1,12})*)?)?(?::([^:]*):([^:]*))??"
    rf"(?::({'|'.join(OPENCL_TYPES)}))?"
)
_AROUND_A_PATH = re.compile(rf"^(\w+=)?({IMAGE_PREFIX.pattern})?|(?<=\.npz):[^:]*$")


def bind(
    given: Sequence[Any],
    parameters: Sequence[Parameter],
    kernel: str,
    global_size: int | Sequence[int],
    seed: int,
    taming: int = 0,
) -> list[Value]:
    """Returns a value for each parameter.

    By default, a generated buffer or image has an element for each work-item. Everyday and hard
    floats are as `TAMINGS[taming]` says.
    """
    signature = f"{kernel}({', '.join(map(str, parameters))})"
    if isinstance(given, str | np.ndarray) or not isinstance(given, Sequence):
        raise SoftfloatError(f"the arguments are a list, with one for each of {signature}")
    names = [label(*pair) for pair in enumerate(parameters)]
    if len(given) == 1 and _is_text(given[0]) and _holds_all_arguments(os.fspath(given[0])):
        saved = zip(buffer_files.saved_arguments(given[0], names), parameters, strict=True)
        given = [_from_file(*pair) for pair in saved]
    if len(given) != len(names):
        raise SoftfloatError(f"{signature} takes {len(names)} arguments, not {len(given)}")
    values, sizes = [], [global_size] if isinstance(global_size, int) else global_size
    for position, value in enumerate(_in_order(given, names, signature)):
        parameter = parameters[position]
        try:
            if _is_text(value) and parameter.kind in (BUFFER, IMAGE, LOCAL, SAMPLER, SCALAR):
                word = os.fspath(value).strip()
                generate = partial(_generated, seed=seed, position=position, taming=taming)
                if parameter.kind == SAMPLER:
                    value = sampler_of(word)
                elif parameter.kind == IMAGE and not POINTER.fullmatch(word):
                    value = _image(ImageWord.of(word, parameter), sizes, generate)
                elif (generated := _GENERATED.fullmatch(word)) and parameter.kind != LOCAL:
                    default = math.prod(sizes) if parameter.kind == BUFFER else 1
                    value = generate(generated, parameter, _shape(generated) or [default])
                elif pointer := POINTER.fullmatch(word):
                    value = pointer_of(pointer, names)
                else:
                    value = _parsed(word, parameter)
            values.append(fitted(value, parameter))
        except SoftfloatError as error:
            raise SoftfloatError(
                f"argument {position} ({parameter}): {error}\nThe kernel is {signature}"
            ) from None
    return with_aliases(values, parameters)


def files_in(*given: Any) -> list[str]:
    """Returns every path that these arguments, or lists of them, may name."""
    listed = (
        item for items in given for item in (items if isinstance(items, list | tuple) else [items])
    )
    words = [os.fspath(word).strip() for word in listed if _is_text(word)]
    return words + [re.sub(_AROUND_A_PATH, "", word) for word in words]


def _is_text(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _holds_all_arguments(word: str) -> bool:
    """Tells whether a lone argument is an archive, or a folder that `save` wrote."""
    is_folder = Path(word, buffer_files.LAUNCH).is_file() and not _GENERATED.fullmatch(word)
    return is_folder or bool(re.fullmatch(r"(?!\w+=|image:).*\.npz", word))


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


def _generated(
    word: re.Match[str],
    parameter: Parameter,
    sizes: list[int],
    seed: int,
    position: int,
    taming: int,
) -> Array:
    """Returns the values that a word such as zeros, hard:64x64 or everyday:256:float asks for."""
    kind, shape, *bounds, declared = word.groups()
    if parameter.kind == SCALAR and shape:
        raise SoftfloatError(f"needs one value, not {word[0]}")
    element = OPENCL_TYPES[declared].storage if declared else parameter.dtype
    array = generated_array(kind, bounds, element, sizes, seed, position)
    if taming and kind in ("everyday", "hard") and element is not None:
        tame(array, element if declared or parameter.floats is None else parameter.floats, taming)
    return array


def _shape(generated: re.Match[str]) -> list[int]:
    return [int(size) for size in generated[2].split("x")] if generated[2] else []


def _image(word: ImageWord, global_size: Sequence[int], generate: Callable[..., Array]) -> Image:
    """Returns the image of a file or of generated values."""
    channel = Parameter(layout=word.element)
    if not (generated := _GENERATED.fullmatch(word.texels)):
        return word.image(_parsed(word.texels, channel))
    shape = word.generated_shape(_shape(generated), global_size)
    return word.image(generate(generated, channel, shape))


def _parsed(word: str, parameter: Parameter) -> Any:
    """Returns the value that an argument's text stands for."""
    if local := re.fullmatch(r"local:(\d{1,12})", word):
        return Local(int(local[1]))
    if parameter.kind == LOCAL:
        return word
    if (
        parameter.kind == SCALAR
        and not word.lower().endswith((".npy", ".bin", ".raw"))
        and ".npz" not in word
    ):
        return [part.strip() for part in word.split(",")]
    if not any(Path(path).exists() for path in files_in(word)):
        raise SoftfloatError(
            f"{word} is not a file, nor one of zeros, everyday, hard and uniform, "
            "as in zeros:256 or zeros:256:float"
        )
    return _from_file(buffer_files.read_array(word), parameter)


def _from_file(array: Array | buffer_files.RawBytes, parameter: Parameter) -> Any:
    """Returns the argument that a file holds. For local memory, that is its size as a number."""
    if isinstance(array, buffer_files.RawBytes):
        if parameter.kind == LOCAL:
            return Local(int.from_bytes(array.data[:8].tobytes(), "little"))
        return array.data.tobytes() if parameter.kind == SCALAR else array
    if array.dtype.kind == "U" and (
        POINTER.fullmatch(str(array)) or parameter.kind in (IMAGE, SAMPLER)
    ):
        return str(array)
    return Local(array.item()) if parameter.kind == LOCAL and array.size == 1 else array


def has_only_mild_values(arguments: Sequence[Any]) -> bool:
    """Tells whether some buffer is `everyday`, and none is `hard`."""
    kinds = {x.split("=")[-1].split(":")[0] for x in arguments if isinstance(x, str)}
    return "everyday" in kinds and "hard" not in kinds
