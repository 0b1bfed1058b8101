"""Reads and checks the arguments that have no buffer of their own: null, and another's buffer."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from softfloat.devices.base import Alias
from softfloat.devices.parameters import IMAGE, Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.arguments import Contents, Value, has_floats, label
from softfloat.jobs.compare.layouts import DType, holds
from softfloat.jobs.compare.refusals import NoVerdict
from softfloat.reports.wording import listed

POINTER = re.compile(r"null|same:(?P<name>[^:]+)(?::(?P<offset>\d{1,12}))?")


def pointer_of(word: re.Match[str], names: Sequence[str]) -> Alias | None:
    """Returns what a match of `POINTER` stands for, given the names of the parameters."""
    if not word["name"]:
        return None
    if word["name"] not in names:
        raise SoftfloatError(f"{word['name']} is no parameter")
    return Alias(names.index(word["name"]), int(word["offset"] or 0))


def word_of(pointer: Alias | None, names: Sequence[str]) -> str:
    """Returns the word that `pointer_of` reads."""
    return "null" if pointer is None else f"same:{names[pointer.position]}:{pointer.offset}"


def with_aliases(values: Sequence[Value], parameters: Sequence[Parameter]) -> list[Value]:
    """Checks each alias. A buffer that two parameters see as unlike types is compared as bits."""
    checked = list(values)
    for position, (alias, parameter) in enumerate(zip(values, parameters, strict=True)):
        if not isinstance(alias, Alias):
            continue
        owner, name = checked[alias.position], label(alias.position, parameters[alias.position])
        points = f"argument {position} ({parameter}) points"
        if not isinstance(owner, Contents):
            raise SoftfloatError(f"{points} into {name}, which has no buffer of its own")
        if owner.image or parameter.kind == IMAGE:
            if parameter.type != parameters[alias.position].type:
                raise SoftfloatError(f"{points} to {name}, which has another type")
            if alias.offset:
                raise SoftfloatError(f"{points} into the image {name}, which takes no offset")
            continue
        if alias.offset >= owner.array.nbytes:
            raise SoftfloatError(f"{points} past the {owner.array.nbytes:,} bytes of {name}")
        seen = parameter.floats if parameter.points_to_bytes else parameter.dtype
        if seen is not None and alias.offset % _alignment(seen):
            raise SoftfloatError(f"{points} to byte {alias.offset:,}, where its type cannot lie")
        if seen is not None and not _is_like(seen, owner.element, alias.offset):
            width = next(n for n in (4, 2, 1) if owner.array.nbytes % n == 0)
            checked[alias.position] = owner._replace(element=np.dtype(f"u{width}"))
    return _with_copied_images(checked, parameters)


def _with_copied_images(values: Sequence[Value], parameters: Sequence[Parameter]) -> list[Value]:
    """Gives an image that is passed twice to the parameter that writes it, and copies to the rest.

    The copies serve unless the kernel reads what it wrote, which `kernel_checks` looks for.
    """
    copied = list(values)
    for first, image in enumerate(values):
        if not (isinstance(image, Contents) and image.image):
            continue
        sharers = [first, *(i for i, x in enumerate(values) if _is_alias_of(x, first))]
        writers = [i for i in sharers if parameters[i].access != "read_only"]
        if len(writers) > 1:
            names = listed([label(i, parameters[i]) for i in writers])
            raise NoVerdict(f"{names} are one image, and OpenCL does not order their writes")
        owner = writers[0] if writers else first
        for i in sharers:
            copied[i] = image if i == owner else image._replace(copy_of=owner)
    return copied


def _is_alias_of(value: Value, position: int) -> bool:
    return isinstance(value, Alias) and value.position == position


def _alignment(element: DType) -> int:
    """Returns the alignment of a number or a vector. That of a struct is taken to be none."""
    return element.itemsize if element.names in (None, ("s",)) else 1


def _is_like(seen: DType, element: DType, offset: int) -> bool:
    """Tells whether a type from that offset on has its floats just where the elements have."""
    if not has_floats(element):
        return True
    is_same = seen == element and offset % element.itemsize == 0
    return is_same or (_lane(seen) == _lane(element) and holds(_lane(seen), element))


def _lane(element: DType) -> DType:
    return element["s"].base if element.names == ("s",) else element
