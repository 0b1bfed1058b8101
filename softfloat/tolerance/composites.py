"""Estimates the real values of the builtins that the model computes in several rounded steps.

OpenCL counts a device's error from the real value, so the model's own result cannot stand for it.
Arrays have the shape (executions, lanes). They hold long doubles, whose range holds every square.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from softfloat.spec.formats import Array
from softfloat.tolerance.real_values import ESTIMATES


def _dot(p: Array, q: Array) -> Array:
    total: Array = np.sum(p * q, axis=1, keepdims=True, initial=-0.0)
    return total


def _cross(p: Array, q: Array) -> Array:
    return np.hstack([np.cross(p[:, :3], q[:, :3]), np.zeros_like(p[:, 3:])])


def _length(p: Array) -> Array:
    return np.sqrt(_dot(p, p))


def _normalize(p: Array) -> Array:
    is_infinite = np.isinf(p)
    limits = np.where(is_infinite, np.sign(p), 0 * p)
    p = np.where(is_infinite.any(axis=1, keepdims=True), limits, p)
    size = _length(p)
    unit: Array = p / np.where(size == 0, 1, size)
    return unit


def _smoothstep(low: Array, high: Array, x: Array) -> Array:
    t = np.clip((x - low) / (high - low), 0, 1)
    step: Array = t * t * (3 - 2 * t)
    return step


COMPOSITES: dict[str, Callable[..., Array]] = {
    "cross": _cross,
    "degrees": ESTIMATES["degrees"],
    "distance": lambda p, q: _length(p - q),
    "dot": _dot,
    "length": _length,
    "mix": lambda x, y, part: x + (y - x) * part,
    "normalize": _normalize,
    "radians": ESTIMATES["radians"],
    "smoothstep": _smoothstep,
}
