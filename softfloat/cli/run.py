"""Runs an operation on a device, and checks what it gives."""

from __future__ import annotations

import argparse
import sys
from dataclasses import dataclass, replace
from typing import Any

from softfloat.cli import common, gate
from softfloat.jobs.run.options import JUDGES, CaseSelection
from softfloat.jobs.run.runner import Unfinished, run
from softfloat.model.operations import Operation
from softfloat.reports.checks import Check
from softfloat.vectors.stream import PLANNED, Stream


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("operation", metavar="OP", help=common.OPERATION_HELP)
    common.add_device_choice(parser)
    what = parser.add_argument_group("what to run (by default, softfloat's own body)")
    what.add_argument(
        "--native", action="store_true", help="the device's own builtin or instruction"
    )
    what.add_argument(
        "--kernel", metavar="FILE", help="a kernel (out, a, b[, c]): .ll, .bc, .cl, .spv or .ptx"
    )
    what.add_argument(
        "--function",
        metavar="WHERE:NAME",
        help="a function in a C file, a shared library (libm.so.6:fmodf), or a .ll or .bc module",
    )
    what.add_argument("--flags", action="store_true", help="judge the function's exception flags")
    what.add_argument("--entry", metavar="NAME", help="which of the file's kernels")
    what.add_argument(
        "--options", metavar="TEXT", help="for the compiler or clspv, such as '-D N=4'"
    )
    what.add_argument("--rewrite", action="store_true", help="rewrite the kernel first")
    what.add_argument("--calls", action="store_true", help="rewrite it into calls of the builtins")
    common.add_stream_options(parser, f"{PLANNED}, which has every planned case")
    parser.add_argument("--cases", metavar="FILE", help="take the operands from a vector file")
    common.add_model_options(parser)
    common.add_report_options(parser)
    gate.add_options(parser)
    parser.add_argument(
        "--save-failures", metavar="FILE", help="write the failing cases as a vector file"
    )
    parser.add_argument(
        "--judge",
        choices=JUDGES,
        default="auto",
        help="who makes and judges the cases (auto: a GPU itself, if the run is long)",
    )
    parser.add_argument(
        "--workers", type=common.count, metavar="N", help="processes (default: one for each core)"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run the shards on this dask.distributed cluster"
    )


def execute(args: argparse.Namespace) -> int:
    stream = Stream(Operation.parse(args.operation), args.seed, args.exhaustive)
    source = args.function and args.function.rpartition(":")[0]
    files = args.kernel, source, args.cases, args.save_failures, args.plot
    verdict = gate.Gate("run", args, *files)
    if known := _count_of_shorter_baseline(args, verdict):
        args.count = known
    selection = CaseSelection(args.count, args.seed, args.start, args.exhaustive, args.cases)
    total = None if args.cases else len(selection.numbers(stream))
    try:
        with common.progress_bar(total) as progress:
            report = run(**gate.job_options(args), progress=progress)
    except Unfinished as stop:
        if stop.report.cases:  # a part of the job is not held against the baseline
            alone = gate.Gate("run", argparse.Namespace(**vars(args) | {"baseline": None}))
            alone.finish(_Partial(stop, resumable=not args.cases), args.save_failures)
        if stop.report.cases and stop.remaining and not args.cases:
            anew = ", and another file for the failures" if args.save_failures else ""
            resume = f"--start {stop.start} -n {stop.remaining}{anew}"
            print(f"Unfinished. To resume, repeat the command with {resume}", file=sys.stderr)
        raise
    if known:
        report.notes.append(
            f"Only the baseline's {known:,} cases ran: record a new one to run all {PLANNED:,}"
        )
    return verdict.finish(report, args.save_failures)


def _count_of_shorter_baseline(args: argparse.Namespace, verdict: gate.Gate) -> int | None:
    """Returns the baseline's count if it is below the default, and the user chose no cases.

    A failure in a further case may be an old one, so it cannot count as worse.
    """
    checks = verdict.baseline.checks if verdict.baseline else []
    if not checks or args.count is not None or args.exhaustive or args.cases:
        return None
    count = checks[0].cases
    return count if count < PLANNED else None


@dataclass(frozen=True)
class _Partial:
    """This is the report of a run that stopped, marked so that nobody takes it for a whole one."""

    stop: Unfinished
    resumable: bool
    ok = False

    def to_dict(self) -> dict[str, Any]:
        stop, found = self.stop, self.stop.report.to_dict()
        found["checks"] = [replace(Check.of(found), error=str(stop) or "interrupted").to_dict()]
        if self.resumable and stop.remaining:
            found["resume"] = {"start": stop.start, "count": stop.remaining}
        return found

    def __str__(self) -> str:
        ending = "\nUnfinished: this covers only the cases so far" if self.stop.remaining else ""
        return f"{self.stop.report}{ending}"
