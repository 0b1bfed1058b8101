"""Shows one case, or each failure in a log, under every profile."""

from __future__ import annotations

import argparse
from pathlib import Path

from softfloat.checker.explanation import explain
from softfloat.checker.logs.blame import explain_log
from softfloat.cli import common
from softfloat.errors import SoftfloatError
from softfloat.system.files import display_name, read_whole

MAX_LOG = 256 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("operation", metavar="OP", nargs="?", help=common.OPERATION_HELP)
    parser.add_argument(
        "operands", metavar="OPERAND", nargs="*", help="0x3fc00000, 0x1.8p0, -1.5, inf or nan"
    )
    parser.add_argument(
        "--log", metavar="FILE", help="a log of the CTS, TestFloat or PoCL (- for standard input)"
    )
    common.add_device_options(parser)
    common.add_json_option(parser)


def execute(args: argparse.Namespace) -> int:
    if (args.log is None) == (args.operation is None):
        raise SoftfloatError("give either an operation with its operands, or --log FILE")
    if args.log is None:
        if not args.operands and Path(args.operation).is_file():
            raise SoftfloatError(f"{args.operation} is a file: for a log, put --log before it")
        common.show(
            explain(args.operation, *args.operands, rounding=args.rounding, fpu=args.fpu), args.json
        )
        return 0
    text = read_whole(args.log, MAX_LOG).decode("utf-8-sig", "replace")
    if text[1:64:2].count("\0") > 24:
        raise SoftfloatError(f"{display_name(args.log)} is UTF-16 or binary data: save it as UTF-8")
    common.show(explain_log(text, **common.model_options(args)), args.json)
    return 0
