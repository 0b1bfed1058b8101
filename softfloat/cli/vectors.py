"""Writes golden vectors: constructed hard cases, then random ones, with their results."""

from __future__ import annotations

import argparse
import sys

from softfloat.cli import common
from softfloat.formats import F32
from softfloat.operations import Operation
from softfloat.vectors.stream import DEFAULT_COUNT, Stream, families
from softfloat.vectors.writers import WRITABLE, write_vectors


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("operation", metavar="OP", help=common.OPERATION_HELP)
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--format", choices=WRITABLE, help="default: by the suffix, or else hex")
    parser.add_argument("--flags", action="store_true", help="add a column of IEEE exception flags")
    parser.add_argument(
        "--families", action="store_true", help="list the default set's families instead"
    )
    common.add_stream_options(parser, str(DEFAULT_COUNT))
    common.add_model_options(parser)


def execute(args: argparse.Namespace) -> int:
    operation = Operation.parse(args.operation)
    if args.families:
        quotas = {family.__name__: quota for family, quota in families(operation).items()}
        for name, quota in (quotas | {"random_bits": DEFAULT_COUNT - sum(quotas.values())}).items():
            print(f"{quota:5}  {name.replace('_', ' ')}")
        return 0
    if args.ftz and operation.operand is not F32:
        print(
            f"softfloat: note: --ftz is for binary32, and leaves {operation} as it is",
            file=sys.stderr,
        )
    total = len(Stream(operation, args.seed, args.exhaustive).span(args.start, args.count))
    with common.progress_bar(total) as progress:
        write_vectors(
            operation,
            args.output,
            total,
            format=args.format,
            seed=args.seed,
            start=args.start,
            exhaustive=args.exhaustive,
            flags=args.flags,
            progress=progress,
            **common.model_options(args),
        )
    return 0
