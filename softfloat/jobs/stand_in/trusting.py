"""Gets the survey behind each word of --trust, and seldom has to open a device for it."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from softfloat.devices.names import names_device
from softfloat.jobs.vouching.cache import recent_survey
from softfloat.jobs.vouching.files import read_survey
from softfloat.system.cache import cache_folder
from softfloat.system.clspv import without_rewriting


def survey_for(word: str) -> bytes:
    """Returns the JSON of a saved survey, or of a device's."""
    if not names_device(word):
        return read_survey(word)
    if survey := recent_survey(word):
        return survey
    with _one_at_a_time():  # or each of an application's threads would try the device
        return recent_survey(word) or _asked(word)


def _asked(device: str) -> bytes:
    from softfloat.devices.base import parse_device  # these are slow to import
    from softfloat.devices.pool import Pool
    from softfloat.jobs.vouching.asking import TIMEOUT, survey_of

    parse_device(device)
    # The device may be clvk, which would call the stand-in again.
    with without_rewriting(), Pool(1, TIMEOUT) as pool:
        return survey_of(pool, device)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Waits until no other build is in this block, if the cache's folder can be locked."""
    with ExitStack() as stack:
        with suppress(OSError):
            cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(cache_folder(), os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
