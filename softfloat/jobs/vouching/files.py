"""Opens a survey that --trust names."""

from __future__ import annotations

import os

from softfloat.devices.names import LIBRARIES
from softfloat.errors import SoftfloatError
from softfloat.system.files import read_whole

MAX_SURVEY = 64 << 20


def read_survey(word: str) -> bytes:
    """Returns the file that a word of --trust names, if the word names no device."""
    if word != "-" and not os.path.lexists(word):
        devices = ", ".join(LIBRARIES)
        raise SoftfloatError(
            f"cannot trust {word!r}: there is no such file, and the devices are {devices}"
        )
    return read_whole(word, MAX_SURVEY)
