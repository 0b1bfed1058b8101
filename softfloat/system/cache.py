"""Keeps files in the user's cache. Work goes on without it if it is damaged or unwritable."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.system.files import write_whole

_PACKAGE = Path(__file__).parents[1]
_SEAL_BYTES = 16
# Loaders, drivers and their compilers read the variables that start so.
_DRIVER_VARIABLES = (
    *("LD_", "DYLD_", "OCL_", "OPENCL_", "CL_", "POCL_", "RUSTICL_", "CLVK_", "CLSPV_", "VK_"),
    *("MESA_", "NIR_", "LP_", "LVP_", "GALLI", "RADV_", "ACO_", "AMD_", "ANV_", "INTEL_", "IGC_"),
    *("NVK_", "NAK_", "TU_", "IR3_", "PAN", "MVK_", "CUDA_", "__GL_", "__NV_", "LLVM"),
)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "softfloat"


def store(path: Path, data: bytes) -> None:
    """Writes a file of the cache, if it can, with the data's digest at its end."""
    with suppress(OSError, SoftfloatError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, data + _seal(data))


def stored(path: Path) -> bytes | None:
    """Returns the data that `store` wrote, or None if the file is missing or damaged."""
    with suppress(OSError):
        whole = path.read_bytes()
        if whole[-_SEAL_BYTES:] == _seal(data := whole[:-_SEAL_BYTES]):
            return data
    return None


def _seal(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_SEAL_BYTES).digest()


@cache
def code_digest(*patterns: str) -> str:
    """Returns a digest of those of the package's own files that match the patterns."""
    paths = sorted(path for pattern in patterns for path in _PACKAGE.glob(pattern))
    return hashlib.blake2b(b"".join(map(Path.read_bytes, paths)), digest_size=12).hexdigest()


def driver_settings() -> list[str]:
    """Returns the environment variables that may choose a driver, or change what it computes."""
    names = (x for x in os.environ if x.startswith(_DRIVER_VARIABLES) and "CACHE" not in x)
    return [f"{name}={os.environ[name]}" for name in sorted(names)]
