"""Gets a device's voucher, from the cache or else by trying the device."""

from __future__ import annotations

import json
from importlib import import_module

from softfloat import core
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import Pool
from softfloat.jobs.vouching import cache
from softfloat.jobs.vouching.saved import voucher_in_file
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.system.clspv import without_rewriting

TIMEOUT = 120  # not the caller's, since a short one would leave too little trust in the cache


def voucher_of(pool: Pool, device: str, afresh: bool = False) -> Voucher:
    """Returns a device's voucher. The device is tried if the cache has none, or if `afresh`."""
    return voucher_in_file(survey_of(pool, device, afresh), device)


def survey_of(pool: Pool, device: str, afresh: bool = False) -> bytes:
    """Returns the voucher of `voucher_of`, as the JSON of a survey that has nothing else."""
    entry = cache.CacheEntry(pool.call(f"the {device} driver", _identity, device))
    if afresh or (survey := entry.read()) is None:
        # The device may be clvk, and must get no credit for what the stand-in for clspv does.
        with without_rewriting(), Pool(core.cores(), TIMEOUT) as own:
            # Most runs find their voucher, and need not load the trials.
            voucher = import_module("softfloat.jobs.vouching.stages").vouch(own, device)
        entry.write(survey := json.dumps({"trust": voucher.to_dict()}).encode())
    entry.note_name(device)
    return survey


def _identity(name: str) -> list[str]:
    """Returns all that a child knows of a device, its driver and its compilers."""
    device, llvmlite = cached_device(name), import_module("llvmlite")
    return [type(device).__name__, device.unit.name, device.version(), llvmlite.__version__]
