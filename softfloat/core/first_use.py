"""Compiles a program's loops when they are first wanted, and keeps them in the user's cache."""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.graph import Graph
from softfloat.system.files import write_whole

_HERE = Path(__file__).parent
_PRINTER = "softfloat.codegen.printers.hot_core"
# A cached loop is stale if any of these files has changed.
_SOURCES = ("core/loops.h", "graph/*.py", "codegen/printers/hot_core/*.py", "codegen/printers/*.py")


def c_compiler() -> list[str]:
    """Returns the command that compiles C."""
    return shlex.split(os.environ.get("CC") or "cc")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "softfloat"


def cached(graph: Graph, instruction_set: int) -> int | None:
    """Returns the address of a graph's loops if the cache has them, and otherwise None."""
    with suppress(OSError, ValueError):
        return _loaded(_cache_file(graph, instruction_set))
    return None


def built(graph: Graph, instruction_set: int) -> int:
    """Compiles a graph's loops, and returns their address."""
    printer = import_module(_PRINTER)  # most runs find their loops, and need not load it
    source = printer.staged_source(graph, printer.instruction_sets()[instruction_set])
    try:
        with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
            library = Path(folder) / "loops.so"
            options = [*printer.C_FLAGS, "-shared", "-fPIC", f"-I{_HERE}", "-o", str(library)]
            command = [*c_compiler(), *options, "-x", "c", "-"]
            subprocess.run(command, input=source, text=True, capture_output=True, check=True)
            with suppress(OSError, SoftfloatError):  # without a cache, each run compiles again
                cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
                write_whole(_cache_file(graph, instruction_set), library.read_bytes())
            return _loaded(library)
    except subprocess.CalledProcessError as error:
        raise SoftfloatError(f"{c_compiler()[0]} failed: {error.stderr[:400]}") from None
    except OSError as error:
        raise SoftfloatError(str(error)) from None


def _loaded(library: Path) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(library)), "sf_stages"))


def _cache_file(graph: Graph, instruction_set: int) -> Path:
    return cache_folder() / f"{graph.key}-{platform.machine()}-{instruction_set}-{_version()}.so"


@cache
def _version() -> str:
    paths = sorted(path for pattern in _SOURCES for path in _HERE.parent.glob(pattern))
    return hashlib.blake2b(b"".join(map(Path.read_bytes, paths)), digest_size=6).hexdigest()
