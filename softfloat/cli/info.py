"""Shows the back end, the instruction sets and the devices found."""

from __future__ import annotations

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from softfloat import __version__, core
from softfloat.cli import common
from softfloat.devices.base import KINDS, find_units
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.system.clspv import HOW_TO_GET_IT, find_clspv
from softfloat.system.files import printable


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_json_option(parser)


def execute(args: argparse.Namespace) -> int:
    with ThreadPoolExecutor() as pool:
        devices = dict(zip(KINDS, pool.map(_probe, KINDS), strict=True))
    backend, command = core.get_backend(), find_clspv()
    clspv = command and command[-1]
    probes = (Model.of(word).program for word in ("fma.f32", "fmod.f32", "add_sat.i32"))
    stale = backend != "numpy" and not all(map(core.is_compiled, probes))
    if args.json:
        found = {
            "version": __version__,
            "backend": backend,
            "backends": core.backends(),
            "stale": stale,
            "threads": core.get_threads(),
            "devices": devices,
            "clspv": clspv,
        }
        print(json.dumps(found, indent=2))
        return 0
    hint = "the hot core was not built: install a C compiler, then reinstall"
    others = core.backends()
    lines = [
        f"softfloat {__version__}",
        f"back end   {backend}{'' if backend == 'numpy' else ' (compiled hot core)'}",
        f"available  {', '.join(others)}{f' ({hint})' if len(others) == 1 else ''}",
        f"threads    {core.get_threads()}",
    ]
    if stale:
        lines.append(f"warning    {core.STALE}")
    for kind, probe in devices.items():
        lines += [f"{f'{kind}:{i}':11}{name}" for i, name in enumerate(probe["found"])]
        if not probe["found"]:
            lines.append(f"{kind:11}{probe['problem']}")
    missing = f"none, so vulkan runs only .spv kernels: {HOW_TO_GET_IT}"
    lines.append(f"clspv      {clspv or missing}")
    print(printable("\n".join(lines)))
    return 0


def _probe(kind: str) -> dict[str, Any]:
    """Returns the names of the devices of that kind, or the reason why there is none."""
    try:
        return {"found": [unit.name for unit in find_units(kind)], "problem": None}
    except SoftfloatError as error:
        return {"found": [], "problem": str(error).splitlines()[0]}
