"""Keeps finished builds in the user's cache, under a key of all that could change them."""

from __future__ import annotations

import hashlib
import os
import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from softfloat.jobs.stand_in.arguments import INPUT, Arguments
from softfloat.jobs.stand_in.compiler import BuildResult
from softfloat.system.cache import cache_folder, code_digest, store, stored
from softfloat.system.clspv import clspv_version, require_clspv
from softfloat.system.files import read_head

# The first digit of a key chooses one of sixteen folders, so that a build has few files to list.
FOLDER_BYTES = 16 << 20
_BLOCK_BYTES = 4096
_LENGTH_BYTES = 8
_CODE = (
    *(f"{folder}/**/*.py" for folder in ("codegen", "graph", "kernels", "model", "reference")),
    *("kernels/library/*.json", "spec/*.py", "system/*.py", "jobs/stand_in/*.py"),
    "jobs/vouching/*.py",
)
# clspv names its input in these lines, none of which reaches a shader.
_NAMING_THE_INPUT = re.compile(rb'(?m)^(; ModuleID =|source_filename =|@.*"llvm\.metadata"$).*')


def tools_identity() -> list[str]:
    """Returns what tells this clspv, this llvmlite and this softfloat from any other."""
    llvmlite = find_spec("llvmlite")
    installed = Path(llvmlite.origin).stat().st_mtime_ns if llvmlite and llvmlite.origin else 0
    return [require_clspv("compile")[-1], clspv_version(), str(installed), code_digest(*_CODE)]


def file_for(*key: object) -> Path:
    """Returns the file of the cache for a key, whose parts must have a stable `repr`."""
    name = hashlib.blake2b(repr(key).encode(), digest_size=16).hexdigest()
    return cache_folder() / "clspv" / name[0] / name[1:]


def keep(path: Path, data: bytes) -> None:
    """Stores the data, and removes the least recently used files beside it to make room."""
    store(path, data)
    with suppress(OSError):  # another build may be removing the same files
        files = [(file.stat(), file.path) for file in os.scandir(path.parent)]
        total = 0
        for status, file in sorted(files, key=lambda pair: -pair[0].st_mtime_ns):
            total += status.st_size + _BLOCK_BYTES
            if total > FOLDER_BYTES:
                Path(file).unlink(missing_ok=True)


class Builds:
    """Finds and keeps the shaders that these arguments and settings have made of modules."""

    def __init__(self, arguments: Arguments, *settings: object) -> None:
        paths = b"|".join(re.escape(os.fsencode(path)) for path in arguments.values(INPUT))
        self._quoted_input = re.compile(rb"""(?<=['"])(%s)(?=['"]|\\00")""" % paths)
        # Inputs and includes count through the module, and clvk names new ones each time.
        self._key = (arguments.without(INPUT, "o", "I").words, settings, tools_identity())
        # A script may run another compiler tomorrow, with no change that could be seen here.
        is_script = read_head(Path(require_clspv("compile")[-1]), 2) == b"#!"
        self._is_on = not is_script and not arguments.has("producer-out-file")

    def has_met(self, sources: bytes) -> bool:
        """Tells whether an earlier build asked this of the same sources, so `find` may succeed."""
        if not self._is_on:
            return False
        path = file_for(self._key, "met", hashlib.blake2b(sources).digest())
        if stored(path) is None:
            keep(path, b"")
            return False
        return True

    def find(self, module: bytes) -> BuildResult | None:
        if not self._is_on or (data := stored(path := self._file(module))) is None:
            return None
        with suppress(OSError):
            os.utime(path)
        end_of_log = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])
        return BuildResult(0, data[_LENGTH_BYTES:end_of_log], data[end_of_log:])

    def add(self, module: bytes, built: BuildResult) -> None:
        if self._is_on and built.status == 0:
            length = len(built.log).to_bytes(_LENGTH_BYTES)
            keep(self._file(module), length + built.log + built.output)

    def _file(self, module: bytes) -> Path:
        def without_inputs(line: re.Match[bytes]) -> bytes:
            return self._quoted_input.sub(b"", line[0])

        neutral = _NAMING_THE_INPUT.sub(without_inputs, module)
        return file_for(self._key, hashlib.blake2b(neutral).digest())
