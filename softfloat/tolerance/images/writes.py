"""Says which texels a write to an image may store."""

from __future__ import annotations

import numpy as np

from softfloat.spec.formats import F16, F32, Array
from softfloat.tolerance.computations import DeviceRules
from softfloat.tolerance.images.accesses import TexelAccesses, Texels
from softfloat.tolerance.numbers import converted, model_of, values

ROUNDING_STEPS = 0.6  # how far a normalised channel that is written may be from the real value
_NEAR_A_TIE = 0.25  # steps of a normalised channel, within which an envelope tries both roundings


class Writes(TexelAccesses):
    """Some writes to one image."""

    def __init__(self, image: Texels, colours: Array) -> None:
        self.image, self._colours, self._type = image, colours, image.layout.type
        self._lanes = ["rgba".index(part) for part in image.layout.channels.stored]
        self.expected = self.colours_of(image.stored(colours))

    def colours_of(self, texels: Array) -> Array:
        """Returns colours that a write stores as those texels. Other lanes stay as given."""
        if self._type.scale:
            bits = (texels / self._type.scale).astype(np.float32).view(np.uint32)
        elif self._type.suffix == "f":
            fmt = F16 if self._is_half else F32
            bits = converted(F32, fmt, texels.view(fmt.bits_dtype))
        else:
            bits = texels.astype(np.uint32)
        colours = self._colours.copy()
        colours[:, self._lanes] = bits
        return colours

    def undefined(self) -> Array:
        return np.zeros((len(self.expected), 1), bool)

    def is_choice(self, got: Array) -> Array:
        return np.equal(got, self._other_choice())

    def is_accurate(self, got: Array, rules: DeviceRules) -> Array:
        if not self._type.scale:
            return np.zeros(got.shape, bool)
        limits, stored = np.iinfo(self._type.dtype), np.rint(values(F32, got) * self._type.scale)
        real = np.clip(np.nan_to_num(self._steps()), limits.min, limits.max)
        errors = (np.abs(stored - x) for x in (real, real.astype(np.float32)))
        is_within: Array = np.minimum(*errors) <= ROUNDING_STEPS
        return is_within

    def is_flushed(self, got: Array, rules: DeviceRules) -> Array:
        if self._type.dtype.kind != "f":
            return np.zeros(got.shape, bool)
        is_tiny = np.abs(values(F32, self._colours)) < float(np.finfo(self._type.dtype).tiny)
        is_flushed: Array = is_tiny & ~F32.is_zero(self._colours) & F32.is_zero(got)
        return is_flushed

    def usual_choice(self, convention: int, own: Array) -> Array:
        other = self._other_choice()
        return np.where((other != self.expected) & bool(convention % 2), other, own)

    def reach(self) -> Array:
        if self._is_half:  # one ULP of half, or all the way to zero where that may be flushed
            size = np.abs(values(F32, self._colours))
            is_tiny = (size > 0) & (size < 2 * float(np.finfo(np.float16).tiny))
            steps = 2.0 ** (F32.precision - F16.precision + 1) * (self.expected != self._colours)
            return np.where(is_tiny, np.inf, steps)
        if not self._type.scale:
            return np.zeros(self.expected.shape)
        real = self._steps()
        is_near_a_tie = np.abs(real - np.floor(real) - 0.5) <= _NEAR_A_TIE
        return np.where(is_near_a_tie, 2 * _NEAR_A_TIE * 2.0**F32.precision / np.abs(real), 0)

    def _other_choice(self) -> Array:
        """Returns the colours if halves round toward zero, and nothing is stored below -1."""
        if self._is_half:
            halves = model_of("convert.f16.f32", "rtz")(self._colours[:, self._lanes])
            return self.colours_of(halves)
        if self._type.scale:  # the CTS expects -127 where the specification has -128
            texels = self.image.stored(self._colours)
            return self.colours_of(np.maximum(texels.astype(np.int32), -self._type.scale))
        return self.expected

    def _steps(self) -> Array:
        """Returns the real values that a normalised channel has to round."""
        return values(F32, self._colours) * self._type.scale

    @property
    def _is_half(self) -> bool:
        return self.image.layout.channel_type == "half_float"
