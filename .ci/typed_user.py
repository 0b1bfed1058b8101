"""A user's program. Under --strict, mypy rejects it if one of these results is Any."""

import numpy as np
from numpy.typing import NDArray

import softfloat


def remainders(x: NDArray[np.float32], y: NDArray[np.float32]) -> NDArray[np.float32]:
    return softfloat.clc_fmod(x, y)


def passes(path: str) -> bool:
    return softfloat.check_file("fmod.f32", path).ok
