"""Finds what --trust allows, and remembers it so that a build seldom has to open a device."""

from __future__ import annotations

import fcntl
import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from softfloat.jobs.stand_in.arguments import MAX_INPUT
from softfloat.jobs.stand_in.cache import file_for, keep, tools_identity
from softfloat.system.cache import cache_folder, driver_settings, stored
from softfloat.system.clspv import without_rewriting
from softfloat.system.files import read_whole

# Only an open device tells which driver it has now, so it is asked again after this long.
DEVICE_SECONDS = 60


def voucher_for(words: Sequence[str]) -> dict[str, Any]:
    """Returns what holds of all those devices and surveys, in the form of `Voucher.to_dict`."""
    surveys = [read_whole(word, MAX_INPUT) for word in words if Path(word).is_file()]
    path = file_for(words, surveys, driver_settings(), tools_identity())
    if voucher := _remembered(path):
        return voucher
    with _one_at_a_time():  # or each of an application's threads would try the device
        return _remembered(path) or _asked(words, path)


def _remembered(path: Path) -> dict[str, Any] | None:
    if data := stored(path):
        made, lifetime, voucher = json.loads(data)
        if 0 <= time.time() - made < lifetime:
            return dict(voucher)
    return None


def _asked(words: Sequence[str], path: Path) -> dict[str, Any]:
    from softfloat.jobs.trust import names_device, trust_in  # slow to import
    from softfloat.jobs.vouching.voucher import Voucher

    def lifetime(word: str) -> float:
        if names_device(word):
            return DEVICE_SECONDS
        return math.inf if Path(word).is_file() else 0  # the key has a file's bytes, not a pipe's

    with without_rewriting():  # the device may be clvk, which would call the stand-in again
        trust = trust_in(words)
    assert trust is not None
    voucher = Voucher(trust).to_dict()
    keep(path, json.dumps([time.time(), min(map(lifetime, words)), voucher]).encode())
    return voucher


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
