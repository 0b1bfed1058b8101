"""Compares a device's output with the model."""

from __future__ import annotations

import argparse

from softfloat.checker.checks import check_file
from softfloat.cli import common, gate
from softfloat.vectors.files.readers import READABLE


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("operation", metavar="OP", help=common.OPERATION_HELP)
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="one file (- for standard input), or a buffer for each operand and one for the result",
    )
    parser.add_argument("--format", choices=READABLE, help="default: by the suffix, or else hex")
    parser.add_argument(
        "--expect", type=common.count, metavar="N", help="fail unless there are exactly N cases"
    )
    parser.add_argument(
        "--coverage", action="store_true", help="also print what the file's cases cover and miss"
    )
    common.add_model_options(parser)
    common.add_report_options(parser)
    gate.add_options(parser)


def execute(args: argparse.Namespace) -> int:
    ci_gate = gate.Gate("check", args, *args.files, args.plot)
    options = common.model_options(args) | common.report_options(args)
    if args.coverage:
        from softfloat.vectors.coverage import Coverage  # which a plain check need not wait for

        coverage = Coverage(args.operation)
        options["observe"] = coverage.add
    with common.progress_bar(None) as progress:
        report = check_file(
            args.operation,
            *args.files,
            format=args.format,
            expect=args.expect,
            plot=args.plot,
            identify=args.json or args.baseline is not None,
            progress=progress,
            **options,
        )
    return ci_gate.finish(
        gate.WithSection(report, "coverage", coverage) if args.coverage else report
    )
