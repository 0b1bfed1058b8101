"""Stands in for clspv: rewrites each program on its way there."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from softfloat import cli
from softfloat.jobs.stand_in.job import stand_in

__all__ = ["main", "stand_in"]


def main(argv: Sequence[str] | None = None) -> int:
    """Runs `softfloat clspv`, for a caller that can name a program but cannot add arguments."""
    return cli.main(["clspv", *(sys.argv[1:] if argv is None else argv)])
