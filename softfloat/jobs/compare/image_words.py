"""Reads and writes the words that stand for images and samplers on the command line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from softfloat.devices.parameters import Parameter
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.buffer_files import RawBytes
from softfloat.spec.formats import Array
from softfloat.spec.images import (
    ADDRESSINGS,
    CHANNEL_TYPES,
    FILTERS,
    KINDS,
    ORDERS,
    Image,
    ImageLayout,
    Sampler,
)

IMAGE_PREFIX = re.compile(
    rf"image:(?:(?P<order>{'|'.join(ORDERS)}):)?(?:(?P<type>{'|'.join(CHANNEL_TYPES)}):)?"
    r"(?:(?P<shape>\d{1,9}(?:x\d{1,9})*):)?"
)
_USUAL_TYPES = {"i": "signed_int32", "ui": "unsigned_int32"}


def sampler_of(word: str) -> Sampler:
    """Returns the sampler of a word such as sampler:linear:repeat:normalized, or linear:clamp."""
    parts = set(word.split(":")) - {"sampler"}
    filters, addressings = parts & FILTERS.keys(), parts & ADDRESSINGS.keys()
    if parts - filters - addressings - {"normalized"} or max(len(filters), len(addressings)) > 1:
        raise SoftfloatError(
            f"needs a sampler, as in linear:repeat:normalized, not {word}. The filters are "
            f"{', '.join(FILTERS)}, and the addressing modes {', '.join(ADDRESSINGS)}"
        )
    usual = Sampler()
    addressing, filtering = (
        next(iter(addressings), usual.addressing),
        next(iter(filters), usual.filter),
    )
    return Sampler("normalized" in parts, addressing, filtering)


def format_word(layout: ImageLayout) -> str:
    """Returns what must come before a colon and a raw file, to make an image with that layout."""
    return f"image:{layout.order}:{layout.channel_type}:{'x'.join(map(str, layout.shape[:-1]))}"


class ImageWord(NamedTuple):
    """What a word says of an image. `texels` is the rest of it: a file, or generated values."""

    parameter: Parameter
    texels: str
    order: str | None = None
    channel_type: str | None = None
    shape: Sequence[int] = ()  # as an array has it, but without the channels

    @classmethod
    def of(cls, word: str, parameter: Parameter) -> ImageWord:
        if not (match := IMAGE_PREFIX.match(word)):
            return cls(parameter, word)
        shape = [int(size) for size in match["shape"].split("x")] if match["shape"] else []
        return cls(parameter, word[match.end() :], match["order"], match["type"], shape)

    @property
    def element(self) -> np.dtype[Any]:
        """Returns the type of a generated channel."""
        usual = _USUAL_TYPES.get(self.parameter.suffix, "float")
        return CHANNEL_TYPES[self.channel_type or usual].dtype

    def generated_shape(self, given: Sequence[int], global_size: Sequence[int]) -> list[int]:
        """Completes the shape of generated texels. By default there is one for each work-item."""
        rank = KINDS[self.parameter.image_kind].rank
        shape = [*(given or self.shape or (*global_size, 1, 1)[:rank][::-1])]
        return shape + [len(ORDERS[self.order or "rgba"].stored)] * (len(shape) == rank)

    def image(self, texels: Array | RawBytes) -> Image:
        """Returns the image with these texels."""
        if not isinstance(texels, RawBytes):
            image = Image(texels, order=self.order, channel_type=self.channel_type)
            if self.shape and texels.shape[: len(self.shape)] != tuple(self.shape):
                raise SoftfloatError(f"{self.texels} has the shape {texels.shape}")
            return image
        if not (self.order and self.channel_type and self.shape):
            raise SoftfloatError(
                f"needs the format and the shape of a raw file, as in "
                f"image:rgba:unorm_int8:480x640:{self.texels}"
            )
        kind, sizes = self.parameter.image_kind, self.shape[::-1]
        return Image.from_bytes(texels.data, self.order, self.channel_type, kind, sizes)
