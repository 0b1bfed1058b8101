"""Makes an LLVM module's frem, fma and saturating operations, or all of them, bit-exact.

Exits with 1 if a site could not be handled; the output is written all the same.
"""

from __future__ import annotations

import argparse

from softfloat.cli import building, common
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import FMULADD_CHOICES
from softfloat.jobs.rewrite import rewrite
from softfloat.system.files import require_writable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        metavar="IN",
        help="LLVM text or bitcode, OpenCL C (.cl) or OpenCL SPIR-V; - for standard input",
    )
    parser.add_argument(
        "-o", "--output", default="-", metavar="OUT", help="default: standard output"
    )
    parser.add_argument("--format", choices=("ll", "bc"), help="default: by the suffix, or else ll")
    parser.add_argument(
        "--llvm",
        type=int,
        metavar="N",
        help="write bitcode with llvm-as-N (default: the input's version)",
    )
    building.add_options(parser)
    parser.add_argument(
        "--all-ops",
        action="store_true",
        help="replace all floating-point arithmetic that the model defines",
    )
    building.add_device_options(parser)
    common.add_model_options(parser, rounding=False)
    parser.add_argument(
        "--calls", action="store_true", help="call the mangled builtins, and add no bodies"
    )
    parser.add_argument(
        "--use-native-builtins",
        default="",
        metavar="NAMES",
        help="leave these alone, such as fmod,fma",
    )
    parser.add_argument(
        "--keep-fast", action="store_true", help="leave sites marked fast or afn alone"
    )
    parser.add_argument(
        "--fmuladd", choices=FMULADD_CHOICES, help="what llvm.fmuladd and mad become"
    )
    parser.add_argument(
        "--vector-conversions", action="store_true", help="turn vector casts into convert_* calls"
    )
    parser.add_argument(
        "--only", metavar="SITES", help="replace just these, such as fmod@41,fma,7-9"
    )
    common.add_json_option(parser)


def execute(args: argparse.Namespace) -> int:
    require_writable(args.output, args.input, *args.trust)
    rewritten = rewrite(
        Source.read(args.input, building.options(args)),
        calls=args.calls,
        use_native_builtins=args.use_native_builtins,
        keep_fast=args.keep_fast,
        fmuladd=args.fmuladd,
        vector_conversions=args.vector_conversions,
        all_ops=args.all_ops,
        trust=args.trust,
        without=args.without,
        only=args.only,
        **common.model_options(args),
    )
    rewritten.save(args.output, args.format, args.llvm)
    common.show(rewritten, args.json, args.output)
    return 1 if rewritten.unhandled else 0
