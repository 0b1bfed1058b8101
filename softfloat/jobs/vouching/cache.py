"""Keeps each device's voucher in the user's cache, for as long as nothing could have changed it."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from softfloat import core
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.system.cache import cache_folder, code_digest, driver_settings
from softfloat.system.files import write_whole

TIMEOUT = 120  # not the caller's, since a short one would leave too little trust in the cache
# The trials, the model that they are held against, and the way to the device.
_FOLDERS = (
    *("codegen", "core", "devices", "graph", "jobs/vouching", "kernels", "model", "spec"),
    *("tolerance", "vectors"),
)


def voucher_of(pool: Pool, device: str, afresh: bool = False) -> Voucher:
    """Returns a device's voucher. The device is tried if the cache has none, or if `afresh`."""
    path = _file(pool.call(f"the {device} driver", _identity, device))
    with suppress(OSError, ValueError, RecursionError, SoftfloatError):
        if not afresh:
            return Voucher.from_dict(json.loads(path.read_bytes()))
    # Most runs find their voucher, and need not load the trials.
    with Pool(core.cores(), TIMEOUT) as own:
        voucher: Voucher = import_module("softfloat.jobs.vouching.stages").vouch(own, device)
    with suppress(OSError, SoftfloatError):  # without a cache, each run tries the device again
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, json.dumps(voucher.to_dict()).encode())
    return voucher


def _identity(name: str) -> list[str]:
    """Returns all that a child knows of a device, its driver and its compilers."""
    device, llvmlite = cached_device(name), import_module("llvmlite")
    return [
        *(type(device).__name__, device.unit.name, device.version(), llvmlite.__version__),
        *driver_settings(),
    ]


def _file(identity: list[str]) -> Path:
    own_version = code_digest(*(f"{folder}/**/*.py" for folder in _FOLDERS))
    key = json.dumps([*identity, own_version]).encode()
    return cache_folder() / f"trust-{hashlib.blake2b(key, digest_size=12).hexdigest()}.json"
