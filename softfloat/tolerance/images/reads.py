"""Says which colours a read of an image may give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import product

import numpy as np

from softfloat.spec.formats import F32, U32, Array
from softfloat.spec.images import ADDRESSING_BITS, LINEAR_BIT, NORMALIZED_BIT, Sampler
from softfloat.tolerance.computations import DeviceRules
from softfloat.tolerance.images.accesses import TexelAccesses, Texels
from softfloat.tolerance.numbers import flushed, same, values

_CONVERSION_ULPS, _EMBEDDED_CONVERSION_ULPS = 1.5, 2
# OpenCL gives filters and normalised coordinates no precision. These two are what its CTS accepts,
# and the first also covers the four bits of a coordinate's fraction that Vulkan asks for.
COORDINATE_TEXELS = 0.1
FILTER_SHARE = 2.0**-7  # of the largest texel that is blended
_COORDINATE_SHARE = 2.0**-21  # of a large coordinate, for the few roundings that it goes through
_HALF_THE_RANGE = 2.0**127
_MARGIN = 8  # times its allowance, by which an envelope moves a conversion


def conversion_ulps(rules: DeviceRules) -> float:
    """Returns how far off the float that is read from a normalised channel may be."""
    return _EMBEDDED_CONVERSION_ULPS if rules.is_embedded else _CONVERSION_ULPS


class Reads(TexelAccesses):
    """Some reads of one image with one sampler."""

    def __init__(self, image: Texels, sampler: int, coordinates: Array, are_floats: bool) -> None:
        self.image, self._sampler, self._type = image, sampler, image.layout.type
        self._coordinates = coordinates.view(np.float32 if are_floats else np.int32)
        self._is_linear = bool(sampler & LINEAR_BIT)
        self.is_exact = not sampler & (LINEAR_BIT | NORMALIZED_BIT)  # in its choice of texel
        self.expected = image.read(sampler, self._coordinates)[0]

    def undefined(self) -> Array:
        """A read is also undefined if it would be with a coordinate that is off as allowed."""
        found = np.zeros(len(self.expected), bool)
        for colours, is_undefined in self._nearby():
            found |= is_undefined | (self._is_linear & ~F32.is_finite(colours).all(axis=1))
        if Sampler.from_bits(self._sampler).addressing in ("repeat", "mirrored_repeat"):
            found |= (self._slack() >= 0.5).any(axis=1)  # a float no longer tells texels apart
        return found[:, None]

    def is_choice(self, got: Array) -> Array:
        return self.undefined()

    def is_accurate(self, got: Array, rules: DeviceRules) -> Array:
        if self._is_linear:
            (low, high), given = self._blend_bounds, values(F32, got)
            # A filter that subtracts one texel from another can overflow.
            has_overflowed = ~F32.is_finite(got) & (self._largest_blended >= _HALF_THE_RANGE)
            is_blend: Array = ((low <= given) & (given <= high)) | has_overflowed
            return is_blend
        if self.is_exact:
            return self._is_texel(self.expected, got, rules)
        return self._is_any_texel([x for x, _ in self._nearby()], got, rules)

    def is_flushed(self, got: Array, rules: DeviceRules) -> Array:
        """Any device may flush an image's floats. One that flushes others may flush coordinates."""
        texels = [x for x, _ in self._nearby()]
        may_flush = F32 in rules.flushes or "-cl-denorms-are-zero" in rules.options
        if may_flush and self._coordinates.dtype.kind == "f":
            zeroed = flushed(F32, self._coordinates.view(np.uint32)).view(np.float32)
            texels.append(self.image.read(self._sampler, zeroed)[0])
        if self.image.layout.channel_type == "float":
            texels = [np.where(F32.is_subnormal(x) & F32.is_zero(got), got, x) for x in texels]
        if self.is_exact and len(texels) == 1:
            return self._is_texel(texels[0], got, rules)
        return self._is_any_texel(texels, got, rules)

    def usual_choice(self, convention: int, own: Array) -> Array:
        """For a read outside, the model gives the border. Others give the edge, or zeros."""
        edge = (self._sampler & ~ADDRESSING_BITS) | Sampler(addressing="clamp_to_edge").bits
        usual = own, self.image.read(edge, self._coordinates)[0], np.zeros_like(own), ~own
        return np.where(self.undefined(), usual[convention % len(usual)], own)

    def reach(self) -> Array:
        others = (colours != self.expected for colours, _ in self._nearby())
        is_free = self._is_linear | reduce(np.logical_or, others)
        is_inexact = bool(self._type.scale) & ~_is_prescribed(self.expected)
        return np.where(is_free, np.inf, _MARGIN * _EMBEDDED_CONVERSION_ULPS * is_inexact)

    def neighbour(self, random: np.random.Generator) -> Array:
        """Returns colours that a read may give. Those of a filter are at the ends of its bound."""
        if self._is_linear:
            low, high = (x.astype(np.float32).view(np.uint32) for x in self._blend_bounds)
            return np.where(random.random(low.shape) < 0.5, low, high)
        colours = np.stack([x for x, _ in self._nearby()])
        chosen: Array = colours[
            random.integers(len(colours), size=colours.shape[1]), np.arange(colours.shape[1])
        ]
        return chosen

    def _is_texel(self, texel: Array, got: Array, rules: DeviceRules) -> Array:
        """Marks the lanes that are a right conversion of what the model reads as `texel`."""
        if not (scale := self._type.scale):
            return same(F32 if self._type.suffix == "f" else U32, texel, got)
        real = np.rint(values(F32, texel) * scale) / scale
        ulps = np.abs(values(F32, got) - real) / np.ldexp(1.0, np.frexp(real)[1] - F32.precision)
        is_right: Array = np.where(
            _is_prescribed(texel), texel == got, ulps <= conversion_ulps(rules)
        )
        return is_right

    def _is_any_texel(self, texels: Sequence[Array], got: Array, rules: DeviceRules) -> Array:
        fits = np.stack([self._is_texel(texel, got, rules) for texel in texels])
        return np.asarray(fits.all(axis=2, keepdims=True).any(axis=0))

    @property
    def _blend_bounds(self) -> tuple[Array, Array]:
        """Returns the least and the most that the filter may give, at any allowed coordinates."""
        blends = [values(F32, colours) for colours, _ in self._nearby()]
        least = 1 / self._type.scale if self._type.scale else np.finfo(self._type.dtype).tiny
        room = FILTER_SHARE * self._largest_blended + float(least)
        return reduce(np.minimum, blends) - room, reduce(np.maximum, blends) + room

    @cached_property
    def _largest_blended(self) -> Array:
        """Returns the largest magnitude among the texels that the filter may take."""
        nearest, centre, reach = self._sampler & ~LINEAR_BIT, self._in_texels(), 0.5 + self._slack()
        blended = self._at(nearest, [centre - reach, centre, centre + reach])
        return reduce(np.fmax, (np.abs(values(F32, colours)) for colours, _ in blended))

    def _nearby(self) -> Iterator[tuple[Array, Array]]:
        """Yields the model's reads at the extremes of the coordinates that a device may use."""
        yield self.image.read(self._sampler, self._coordinates)
        if self.is_exact:
            return
        centre, slack = self._in_texels(), self._slack()
        places = [centre - slack, centre + slack]
        if self._is_linear:  # between texels' centres, the filter is linear along each axis
            places.append(np.clip(np.floor(centre) + 0.5, *places))
        yield from self._at(self._sampler, places)

    def _at(self, sampler: int, places: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
        """Yields a read for each way to choose one of the places along each axis."""
        scaled = [place / self._texels_per_unit for place in places]
        for choice in product(scaled, repeat=self.image.layout.axes):
            coordinates = self._coordinates.copy()
            for axis, place in enumerate(choice):
                coordinates[:, axis] = place[:, axis]
            yield self.image.read(sampler, coordinates)

    def _in_texels(self) -> Array:
        return self._coordinates[:, : self.image.layout.axes] * self._texels_per_unit

    def _slack(self) -> Array:
        slack: Array = COORDINATE_TEXELS + _COORDINATE_SHARE * np.abs(self._in_texels())
        return slack

    @property
    def _texels_per_unit(self) -> Array:
        sizes = np.array(self.image.layout.sizes[: self.image.layout.axes], np.float64)
        return sizes if self._sampler & NORMALIZED_BIT else np.ones_like(sizes)


def _is_prescribed(colours: Array) -> Array:
    """Marks 0, 1 and -1, which a normalised channel must give exactly."""
    return np.isin(F32.magnitude(colours), (0, F32.one))
