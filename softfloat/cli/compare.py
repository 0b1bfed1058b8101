"""Runs any kernel on a device, says whether it is identical to the model, allowed, or wrong.

An ARG is FILE.npy, FILE.npz:NAME or a raw file; zeros[:N], everyday[:N], hard[:N] or
uniform:N:LOW:HIGH; local:BYTES; null; same:NAME[:OFFSET]; or a literal such as 16, 0.5 or 1,2,3.
NAME=ARG is by name. A folder that `record` wrote takes no ARG and no range.
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from contextlib import closing
from pathlib import Path

from softfloat.cli import building, common, gate
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.binding import files_in
from softfloat.jobs.compare.job import compare
from softfloat.jobs.compare.modelled import FUSED, SPLIT
from softfloat.jobs.compare.options import ACCEPTANCE
from softfloat.jobs.compare.recorded.report import RecordingComparison
from softfloat.jobs.compare.session import Incomplete
from softfloat.jobs.record.recording import HEADER, LAUNCHES, is_recording

_SILENCE = 5  # seconds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kernel", metavar="KERNEL", help=".cl, .ll, .bc or OpenCL .spv; or a recording's folder")
    add("arguments", nargs="*", metavar="ARG", help="one for each parameter")
    add(
        "--global",
        "--global-size",
        dest="global_size",
        type=_sizes,
        metavar="SIZE",
        help="such as 4096 or 64,64",
    )
    add(
        "--local",
        "--local-size",
        dest="local_size",
        type=_sizes,
        metavar="SIZE",
        help="of a workgroup",
    )
    add("--offset", "--global-offset", type=_sizes, metavar="IDS", help="of the first work-item")
    add("--entry", metavar="NAME", help="which of the kernels")
    add("--launch", type=common.count, metavar="N", help="report on this launch of a recording")
    building.add_options(parser)
    add("--seed", type=common.count, metavar="S", help="for generated values (default: 0)")
    add(
        "--device",
        metavar="D",
        help="host, opencl, vulkan, cuda or vulkan:1 (default: host, or the recorded results)",
    )
    add("--against", metavar="D", help="compare with this device, and say where the two part")
    add("--accept", choices=ACCEPTANCE, help="cts also passes what OpenCL's rules allow")
    add("--rewrite", action="store_true", help="rewrite the kernel first")
    add("--all-ops", action="store_true", help="rewrite every modelled operation first")
    building.add_device_options(parser)
    add("--only", metavar="SITES", help="rewrite just these, as `rewrite` names them")
    add("--fmuladd", choices=(FUSED, SPLIT), help="allow only this choice (default: either)")
    common.add_model_options(parser, rounding=False)
    add("--ulp", type=float, metavar="N", help="pass if every float is within this error")
    add("--nan-bits", action="store_true", help="compare NaNs bit for bit")
    add(
        "--no-blame",
        dest="blame",
        action="store_false",
        help="do not trace the kernel on the device",
    )
    add("--results", action="append", metavar="[NAME=]FILE", help="judge buffers dumped elsewhere")
    add("--save", metavar="PATH", help="write inputs and expected outputs: .npz, or a folder")
    add(
        "--show",
        type=common.count,
        metavar="N",
        help="mismatches to list for a buffer (default: 5)",
    )
    add("--timeout", type=float, metavar="SECONDS", help="for each compiler and run (default: 120)")
    gate.add_options(parser)


def _sizes(text: str) -> tuple[int, ...]:
    """Parses the sizes of a range, in which a comma always parts two dimensions."""
    if re.search(r",0\d\d(,|$)", text):
        raise argparse.ArgumentTypeError(
            f"a comma parts dimensions, so write {text.replace(',', '')} for one of that size"
        )
    return tuple(map(common.count, re.split(r",|(?<!^0)x", text)))


class _Progress:
    """Shows each step on a terminal. In a log, it shows one only after a long silence."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, step: str) -> None:
        if sys.stderr.isatty():
            print(f"{step}...\x1b[K", end="\r", file=sys.stderr, flush=True)
        elif time.monotonic() > self._last + _SILENCE:
            self._last = time.monotonic()
            print(f"{step}...", file=sys.stderr, flush=True)

    def close(self) -> None:
        if sys.stderr.isatty():
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def execute(args: argparse.Namespace) -> int:
    options = gate.job_options(args)
    options["options"] = building.options(args)
    del options["defines"], options["includes"]
    files = files_in(args.kernel, args.arguments, args.results, args.save)
    if is_recording(args.kernel):
        files += (str(Path(args.kernel, name)) for name in (HEADER, LAUNCHES))
    verdict, progress = gate.Gate("compare", args, *files), _Progress()
    try:
        with closing(progress):
            report = compare(**options, progress=progress)
    except Incomplete as error:
        common.show(error.report, args.json)
        raise
    status = verdict.finish(report)
    if isinstance(report, RecordingComparison):
        # A launch that cannot be judged hides no other's failure, and a baseline may know of it.
        # It raises no error, since a report that holds one cannot serve as a baseline.
        return 2 if report.problem and not (report.fails or verdict.baseline) else status
    if report.problem:
        raise SoftfloatError(report.problem)
    return status
