"""Tells a file's format from its name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.system.files import PathLike

_SUFFIXES = {
    **{f".{name}": name for name in ("npy", "npz", "raw", "json", "jsonl", "memh", "amber", "c")},
    **{".bin": "raw", ".h": "c", ".mem": "memh"},
}


def format_for(path: PathLike, given: str | None, known: Sequence[str], verb: str) -> str:
    """Returns the format that was given, or else the suffix's, or else hex. It must be `known`."""
    chosen = given or _SUFFIXES.get(Path(path).suffix.lower(), "hex")
    if chosen not in known:
        raise SoftfloatError(
            f"cannot {verb} {path} as {chosen!r}: the formats are {', '.join(known)}"
        )
    return chosen
