"""Runs any kernel on a device, compares its buffers with the model's, and names the lines to blame.

An ARG is FILE.npy, FILE.npz:NAME or a raw file; zeros[:N], everyday[:N], hard[:N] or
uniform:N:LOW:HIGH; local:BYTES; or a literal such as 16, 0.5 or 1,2,3. NAME=ARG is by name.
"""

from __future__ import annotations

import argparse
import re

from softfloat.cli import building, common, gate
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.binding import files_in
from softfloat.jobs.compare.job import NotSaved, compare
from softfloat.jobs.compare.oracle import FUSED, SPLIT


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kernel", metavar="KERNEL", help=".cl, .ll, .bc or OpenCL .spv")
    add("arguments", nargs="*", metavar="ARG", help="one for each parameter")
    add(
        "--global",
        "--global-size",
        dest="global_size",
        type=_sizes,
        required=True,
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
    add("--entry", metavar="NAME", help="which of the file's kernels")
    building.add_options(parser)
    add("--seed", type=common.count, metavar="S", help="for generated values (default: 0)")
    add("--device", metavar="D", help="host (the default), opencl, vulkan or cuda; or vulkan:1")
    add("--rewrite", action="store_true", help="rewrite the kernel first")
    add("--all-ops", action="store_true", help="rewrite every modelled operation first")
    add("--only", metavar="SITES", help="rewrite just these, as `rewrite` names them")
    add("--fmuladd", choices=(FUSED, SPLIT), help="allow only this choice (default: either)")
    common.add_model_options(parser, rounding=False)
    add("--ulp", type=float, metavar="N", help="allow floats this error, for builtins such as exp")
    add("--nan-bits", action="store_true", help="compare NaNs bit for bit")
    add("--no-blame", dest="blame", action="store_false", help="do not look for the sites")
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
    """Parses the sizes of a range, where 4,096 is one number and 64,128 is two."""
    if re.fullmatch(r"\d+(,\d{3})*,0\d\d(,\d{3})*", text):
        return (common.count(text),)
    return tuple(map(common.count, re.split(r",|(?<!^0)x", text)))


def execute(args: argparse.Namespace) -> int:
    options = gate.job_options(args)
    options["options"] = building.options(args)
    del options["defines"], options["includes"]
    files = files_in(args.kernel, args.arguments, args.results, args.save)
    verdict = gate.Gate("compare", args, *files)
    try:
        report = compare(**options)
    except NotSaved as error:
        common.show(error.report, args.json)
        raise
    status = verdict.finish(report)
    if report.problem:
        raise SoftfloatError(report.problem)
    return status
