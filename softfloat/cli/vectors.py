"""Writes golden vectors: cases that cover a model of what is hard, with their results."""

from __future__ import annotations

import argparse
import sys

from softfloat.cli import common
from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.vectors.files.writers import WRITABLE, write_vectors
from softfloat.vectors.stream import DEFAULT_COUNT, Stream, batches


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("operation", metavar="OP", help=common.OPERATION_HELP)
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--format", choices=WRITABLE, help="default: by the suffix, or else hex")
    parser.add_argument("--flags", action="store_true", help="add a column of IEEE exception flags")
    parser.add_argument(
        "--coverage",
        "--families",
        action="store_true",
        help="print what the cases cover of the coverage model, and write none",
    )
    common.add_json_option(parser)
    common.add_stream_options(parser, str(DEFAULT_COUNT))
    common.add_model_options(parser)


def execute(args: argparse.Namespace) -> int:
    operation = Operation.parse(args.operation)
    stream = Stream(operation, args.seed, args.exhaustive)
    numbers = stream.span(args.start, args.count)
    if args.coverage:
        if args.output != "-" or args.format:
            raise SoftfloatError(
                "--coverage prints a table and writes no cases: drop -o and --format"
            )
        _show_coverage(stream, numbers, args.json)
        return 0
    if args.json:
        raise SoftfloatError("--json is for --coverage; for cases in JSON, use --format jsonl")
    if args.ftz and not operation.may_flush:
        print(
            f"softfloat: note: --ftz is for binary32, and leaves {operation} as it is",
            file=sys.stderr,
        )
    with common.progress_bar(len(numbers)) as progress:
        write_vectors(
            operation,
            args.output,
            len(numbers),
            format=args.format,
            seed=args.seed,
            start=args.start,
            exhaustive=args.exhaustive,
            flags=args.flags,
            progress=progress,
            **common.model_options(args),
        )
    return 0


def _show_coverage(stream: Stream, numbers: range, as_json: bool) -> None:
    from softfloat.vectors.coverage import Coverage  # slow to import

    coverage = Coverage(stream.operation)
    with common.progress_bar(len(numbers)) as progress:
        for batch in batches(numbers):
            coverage.add(stream.operands(batch))
            progress(len(batch))
    common.show(coverage, as_json)
