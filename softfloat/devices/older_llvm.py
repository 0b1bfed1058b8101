"""Respells newer IR for LLVM 15, since an OpenCL driver reads no bitcode newer than its own LLVM.

What goes is debug information, and hints that only permit optimisations.
"""

from __future__ import annotations

import re
from typing import Any

from softfloat.devices.retarget import strip

VERSION = 15
_HINTS = (
    r"(?:captures|range|nofpclass|memory|initializes|denormal_fpenv)\((?:[^()]|\([^()]*\))*\)"
    r"|nneg|disjoint|samesign|writable|dead_on_\w+|nocreateundeforpoison|nodivergencesource"
)
_DROPPED = re.compile(
    rf'("[^"]*")| (?:{_HINTS})(?![\w.:])'
    r"|(?<![\w.%@])(getelementptr(?: inbounds)?|trunc)(?: nusw| nuw| nsw)+"
    r"|(?<![\w.%@])(fpext|fptrunc)(?: fast| nnan| ninf| nsz| arcp| contract| afn| reassoc)+"
)


def respelled(module: Any) -> str:
    values = (*module.functions, *module.global_variables)
    names = [value.name for value in values]
    strip(module)
    for value, name in zip(values, names, strict=True):  # PoCL knows local arrays by their names
        value.name = name
    text = re.sub(r"(?m)^.*@llvm\.lifetime\..*\n", "", str(module))
    text = _DROPPED.sub(r"\1\2\3", text)
    text = re.sub(r"(?m)^(attributes #\d+ = \{) \}", r"\1 nounwind }", text)
    return re.sub(r"(?m)^.*\bsplat \(.*", lambda line: _without_splats(line[0]), text)


def _without_splats(line: str) -> str:
    """The type of `splat (float 2.0)` is the last vector type before it."""

    def listed(splat: re.Match[str]) -> str:
        lanes = int(re.findall(r"<(\d+) x ", line[: splat.start()])[-1])
        return f"<{', '.join([splat[1]] * lanes)}>"

    return re.sub(r"\bsplat \(([^()]*)\)", listed, line)
