"""Defines what can be asked about some reads or writes of one image."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Protocol

from softfloat.spec.formats import Array
from softfloat.spec.images import ImageLayout
from softfloat.tolerance.computations import DeviceRules


class Texels(Protocol):
    """An image as the kernel starts with it, with the model's builtins."""

    layout: ImageLayout

    def read(self, sampler: int, coordinates: Array) -> tuple[Array, Array]:
        """Returns the bits of the colours at rows of coordinates, and marks the undefined reads."""

    def stored(self, colours: Array) -> Array:
        """Returns the texel that a write makes of each row of a colour's bits."""


class TexelAccesses(ABC):
    """Some accesses of one image, with one sampler. Each array has a row for each of them."""

    image: Texels
    expected: Array

    @abstractmethod
    def undefined(self) -> Array:
        """Marks the accesses for which any result will do."""

    @abstractmethod
    def is_choice(self, got: Array) -> Array:
        """Marks the results that are another of several right ones."""

    @abstractmethod
    def is_accurate(self, got: Array, rules: DeviceRules) -> Array:
        """Marks the results that are within the bounds."""

    @abstractmethod
    def is_flushed(self, got: Array, rules: DeviceRules) -> Array:
        """Marks the results that are right if subnormal numbers become zeros."""

    @abstractmethod
    def usual_choice(self, convention: int, own: Array) -> Array:
        """Returns `own`, but with what some kind of device gives wherever a choice is open."""

    @abstractmethod
    def reach(self) -> Array:
        """Returns how many ULPs an envelope moves each result, to cover the allowed errors."""
