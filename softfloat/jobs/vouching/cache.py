"""Keeps each device's voucher in the user's cache, for as long as nothing could have changed it."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from softfloat import __version__
from softfloat.system.cache import cache_folder, code_digest, driver_settings, store, stored

# Only an open device tells which driver it has now, so its name is believed for this long.
NAME_SECONDS = 60
# The trials, the model that they are held against, and the way to the device.
_FOLDERS = (
    *("codegen", "core", "devices", "graph", "jobs/vouching", "kernels", "model", "spec"),
    *("tolerance", "vectors"),
)


class CacheEntry:
    """This is the place of one device's voucher, which is kept as the JSON of a survey."""

    def __init__(self, identity: list[str]) -> None:
        own_version = code_digest(*(f"{folder}/**/*.py" for folder in _FOLDERS))
        self._path = _file("trust", *identity, own_version)

    def read(self) -> bytes | None:
        return stored(self._path)

    def write(self, survey: bytes) -> None:
        store(self._path, survey)

    def note_name(self, device: str) -> None:
        """Records that a name such as "vulkan" means this device now."""
        store(_file("device", device), json.dumps([time.time(), self._path.name]).encode())


def recent_survey(device: str) -> bytes | None:
    """Returns the entry of the device that had this name a moment ago, without opening it."""
    if note := stored(_file("device", device)):
        noted, name = json.loads(note)
        if 0 <= time.time() - noted < NAME_SECONDS:
            return stored(cache_folder() / name)
    return None


def _file(kind: str, *key: str) -> Path:
    whole = json.dumps([*key, __version__, *driver_settings()]).encode()
    return cache_folder() / f"{kind}-{hashlib.blake2b(whole, digest_size=12).hexdigest()}"
