"""Keeps each device's voucher in the user's cache, for as long as nothing could have changed it."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from softfloat import core
from softfloat.core.first_use import cache_folder
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.system.files import write_whole

TIMEOUT = 120  # not the caller's, since a short one would leave too little trust in the cache
_PACKAGE = Path(__file__).parents[2]
# The trials, the model that they are held against, and the way to the device.
_FOLDERS = (
    *("codegen", "core", "devices", "graph", "jobs/vouching", "kernels", "model", "spec"),
    *("tolerance", "vectors"),
)
# Loaders, drivers and their compilers read the variables that start so.
_VARIABLES = (
    *("LD_", "DYLD_", "OCL_", "OPENCL_", "CL_", "POCL_", "RUSTICL_", "CLVK_", "CLSPV_", "VK_"),
    *("MESA_", "NIR_", "LP_", "LVP_", "GALLI", "RADV_", "ACO_", "AMD_", "ANV_", "INTEL_", "IGC_"),
    *("NVK_", "NAK_", "TU_", "IR3_", "PAN", "MVK_", "CUDA_", "__GL_", "__NV_", "LLVM"),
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
    settings = (x for x in os.environ if x.startswith(_VARIABLES) and "CACHE" not in x)
    return [
        *(type(device).__name__, device.unit.name, device.version(), llvmlite.__version__),
        *(f"{variable}={os.environ[variable]}" for variable in sorted(settings)),
    ]


def _file(identity: list[str]) -> Path:
    key = json.dumps([*identity, _own_version()]).encode()
    return cache_folder() / f"trust-{hashlib.blake2b(key, digest_size=12).hexdigest()}.json"


@cache
def _own_version() -> str:
    paths = sorted(path for folder in _FOLDERS for path in (_PACKAGE / folder).rglob("*.py"))
    return hashlib.blake2b(b"".join(map(Path.read_bytes, paths))).hexdigest()
