"""Runs any OpenCL program unchanged, and stores its kernels' launches for `softfloat compare`."""

from __future__ import annotations

import argparse
import re
import resource
import signal
import sys
from contextlib import suppress

from softfloat.errors import SoftfloatError
from softfloat.jobs.record.job import record
from softfloat.jobs.record.ledger import MAX_BYTES, MAX_LAUNCHES, MAX_PER_KERNEL
from softfloat.system.files import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s -o FOLDER [options] -- COMMAND..."
    parser.epilog = "The output and the exit status are the command's own."
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER", help="a new or empty folder")
    add(
        "--kernel",
        action="append",
        default=[],
        metavar="NAME",
        help="record only the kernels so named; it may have wildcards, and be repeated",
    )
    add(
        "--max-launches",
        type=int,
        default=MAX_LAUNCHES,
        metavar="N",
        help="the most launches in all (default: %(default)s)",
    )
    add(
        "--max-per-kernel",
        type=int,
        default=MAX_PER_KERNEL,
        metavar="N",
        help="the most launches of each build of a kernel (default: %(default)s)",
    )
    add(
        "--max-bytes",
        type=_size,
        default=MAX_BYTES,
        metavar="SIZE",
        help=f"the most bytes, such as 500M (default: {MAX_BYTES >> 30}G)",
    )
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def execute(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:]
    if arguments.command[:1] != ["--"] or not command:
        raise SoftfloatError(
            "give the command after --, as in: softfloat record -o FOLDER -- ./app"
        )
    recorded = record(
        command,
        arguments.output,
        kernels=arguments.kernel,
        max_launches=arguments.max_launches,
        max_per_kernel=arguments.max_per_kernel,
        max_bytes=arguments.max_bytes,
    )
    with suppress(OSError):
        for line in printable(str(recorded)).splitlines():
            print(f"softfloat: {line}", file=sys.stderr, flush=True)
    if recorded.status < 0:
        _end_by(-recorded.status)
    return recorded.status


def _end_by(number: int) -> None:
    """Ends this process with the signal that ended the command, and leaves no core of its own."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?", text, re.IGNORECASE)):
        raise argparse.ArgumentTypeError(f"{text!r} is no size such as 4096, 500M or 2G")
    return int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))
