"""The `softfloat` command. Each subcommand is a module with `configure` and `execute`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from softfloat import __version__
from softfloat.cli.common import printable
from softfloat.errors import SoftfloatError

COMMANDS = {
    "check": "compare a device's output with the model",
    "vectors": "write golden vectors",
    "explain": "show one case, or a CTS log's failures, under every profile",
    "emit": "write function bodies as LLVM IR, OpenCL C or C",
    "rewrite": "make an LLVM module's frem, fma and saturating operations bit-exact",
    "run": "run an operation on a device, and check it",
    "info": "show the back end, instruction sets and devices found",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports these signals


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting flushes again
        return PIPE_CLOSED
    except (SoftfloatError, OSError) as error:
        print(f"softfloat: error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
    return status


def _dispatch(words: list[str]) -> int:
    name = _overview().parse_args(words[:1]).command
    # Only the chosen command is imported: llvmlite alone takes longer than a small check.
    command = import_module(f"{__name__}.{name}")
    parser = argparse.ArgumentParser(
        f"softfloat {name}", description=command.__doc__, allow_abbrev=False
    )
    command.configure(parser)
    if name == "explain":  # with a space in front, argparse does not take -0x1p3 for an option
        words = [re.sub(r"^(?=-(\.?\d|inf|nan))", " ", word, flags=re.IGNORECASE) for word in words]
    return int(command.execute(parser.parse_intermixed_args(words[1:])))


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "softfloat",
        description="A bit-exact model of libclc's fmod, fma and saturating integer operations.",
        epilog="Exit status: 0 all match, 1 mismatches, 2 bad input or no such device.",
    )
    parser.add_argument("--version", action="version", version=f"softfloat {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
