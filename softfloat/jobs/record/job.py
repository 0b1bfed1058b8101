"""Runs a command with the layer in each of its processes, and records their launches."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.jobs.record import link
from softfloat.jobs.record.ledger import MAX_BYTES, MAX_LAUNCHES, MAX_PER_KERNEL, Choice, Ledger
from softfloat.jobs.record.process import HOOKS
from softfloat.jobs.record.server import Server
from softfloat.jobs.record.summary import Recorded
from softfloat.jobs.record.writer import Writer
from softfloat.system.files import PathLike
from softfloat.system.signals import passing_on

# With their caches on, these libraries would load binaries that were made before any recording.
_NO_CACHES = {"PYOPENCL_NO_CACHE": "1", "OPENCV_OPENCL_CACHE_ENABLE": "0"}


def record(
    command: Sequence[PathLike],
    output: PathLike,
    *,
    kernels: str | Sequence[str] = (),
    max_launches: int = MAX_LAUNCHES,
    max_per_kernel: int = MAX_PER_KERNEL,
    max_bytes: int = MAX_BYTES,
) -> Recorded:
    """Runs an OpenCL program unchanged, and stores its launches in `output`, a new or empty folder.

    `command` is the program and its arguments. `kernels` chooses kernels by name, with wildcards.
    """
    kernels = [kernels] if isinstance(kernels, str) else list(kernels)
    choice = Choice(kernels, max_launches, max_per_kernel, max_bytes)
    words = _checked(command)
    with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
        layer = Path(folder, "layer.so")
        link.write_layer(layer, {name: hook.manner for name, hook in HOOKS.items()})
        ledger = Ledger(Writer(output, words), choice)
        with passing_on() as adopt, Server(ledger) as server:
            # The last layer is the nearest to the program, and so sees the results that it sees.
            layers = ":".join(filter(None, [os.environ.get("OPENCL_LAYERS"), str(layer)]))
            added = _NO_CACHES | {"OPENCL_LAYERS": layers, link.VARIABLE: server.name}
            try:
                child = subprocess.Popen(words, env=os.environ | added, close_fds=False)
            except OSError as error:
                raise SoftfloatError(f"cannot run {words[0]}: {error.strerror}") from None
            adopt(child)
            status = child.wait()
    return Recorded(
        os.fspath(output),
        status,
        ledger.launches.total(),
        len(+ledger.launches),
        ledger.writer.stored_bytes,
        tuple(ledger.skipped.values()),
        server.processes,
        tuple(server.notes),
    )


def _checked(command: Sequence[PathLike]) -> list[str]:
    """Returns the command's words, or refuses to record it."""
    if sys.platform != "linux" or sys.maxsize < 2**32:
        raise SoftfloatError("recording needs 64-bit Linux")
    if link.VARIABLE in os.environ:
        raise SoftfloatError("this process is being recorded already")
    if isinstance(command, str | os.PathLike) or not command:
        raise SoftfloatError("give the command as a list of the program and its arguments")
    words = [os.fspath(word) for word in command]
    if not shutil.which(words[0]):
        raise SoftfloatError(f"cannot run {words[0]}: it is not found, or is not executable")
    return words
