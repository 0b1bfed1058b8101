"""Runs every operation natively on a device, and says what the device is like."""

from __future__ import annotations

import argparse

from softfloat.cli import common, gate
from softfloat.errors import SoftfloatError
from softfloat.jobs.survey import survey
from softfloat.jobs.survey.baseline import changes_in_trust
from softfloat.vectors.stream import DEFAULT_COUNT


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_device_choice(parser)
    parser.add_argument(
        "-n",
        type=common.count,
        default=DEFAULT_COUNT,
        dest="count",
        metavar="N",
        help=f"cases for each operation (default: {DEFAULT_COUNT})",
    )
    parser.add_argument("--options", default="", metavar="TEXT", help="for clspv, or the driver")
    gate.add_options(parser)


def execute(args: argparse.Namespace) -> int:
    verdict = gate.Gate("survey", args)
    with common.progress_bar(None) as progress:
        found = survey(
            args.device, args.count, options=args.options, timeout=args.timeout, progress=progress
        )
    status = verdict.finish(found, also=changes_in_trust)
    # An inexact function that does not run has a verdict all the same: it fails the CTS.
    with_verdict = {measurement.check.name for measurement in found.cts_failures}
    for name, problem in found.errors.items():
        if args.baseline is None and name not in with_verdict:
            raise SoftfloatError(f"{name} did not run: {problem}")
    return status
