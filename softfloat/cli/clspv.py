"""Stands in for clspv: rewrites each program on its way there."""

from __future__ import annotations

import gc
import os
import sys
from typing import NoReturn

from softfloat import cli
from softfloat.jobs.stand_in.job import stand_in

__all__ = ["main", "stand_in"]


def main() -> NoReturn:
    """Runs `softfloat clspv`, for a caller that can name a program but cannot add arguments."""
    # A build is short. It has no use for NumPy's threads, nor time to collect or free its objects.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    os._exit(cli.main(["clspv", *sys.argv[1:]]))
