"""Stands in for clspv: rewrites LLVM IR on its way there, and passes all else on."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence

from softfloat import cli
from softfloat.cli import building
from softfloat.codegen.rewriter import FMULADD_CHOICES, clspv
from softfloat.jobs.trust import trust_in
from softfloat.spec.profiles import PROFILES
from softfloat.system.files import printable

_OWN_OPTION = re.compile(r"--(all-ops|ftz|keep-fast)|--(profile|fmuladd|only|without|trust)(=.*)?")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs `softfloat clspv`, for a caller that can name a program but cannot add arguments."""
    return cli.main(["clspv", *(sys.argv[1:] if argv is None else argv)])


def stand_in(words: Sequence[str]) -> int:
    """Separates our own options from clspv's, compiles, and returns the exit status."""
    own, others, remaining = [], [], iter(clspv.expanded(words))
    for word in remaining:
        if not (match := _OWN_OPTION.fullmatch(word)):
            others.append(word)
        else:
            own.append(f"{word}={next(remaining, '')}" if match[2] and not match[3] else word)
    parser = argparse.ArgumentParser("softfloat clspv", add_help=False)
    for switch in ("--all-ops", "--ftz", "--keep-fast"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("--profile", choices=PROFILES, default="exact")
    parser.add_argument("--fmuladd", choices=FMULADD_CHOICES)
    parser.add_argument("--only")
    building.add_device_options(parser)
    options = vars(parser.parse_args(own))
    options["trust"] = trust_in(options["trust"])
    return clspv.compile_rewritten(others, _warn, **options)


def _warn(message: str) -> None:
    print(f"softfloat: warning: {printable(message)}", file=sys.stderr)
