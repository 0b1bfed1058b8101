"""Writes function bodies that compute with integers alone."""

from __future__ import annotations

import argparse

from softfloat.cli import common
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.printers.emitter import emit
from softfloat.system.files import write_whole

_LANGUAGES = {"ll": "llvm", "bc": "llvm", "cl": "opencl", "c": "c", "h": "c"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "operations", metavar="OP", nargs="+", help=common.OPERATION_HELP + "; or fmod.v4f32"
    )
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--format", choices=("ll", "bc", "cl", "c"), help="default: by the suffix, or else ll"
    )
    parser.add_argument("--target", default="", metavar="TRIPLE", help="such as spir64 or nvptx64")
    parser.add_argument("--flags", action="store_true", help="also store the IEEE exception flags")
    parser.add_argument("--mangled", action="store_true", help="name them as OpenCL's builtins")
    parser.add_argument(
        "--hw-fma-switch",
        action="store_true",
        help="put fma.f32 behind __clc_runtime_has_hw_fma32()",
    )
    parser.add_argument("--llvm", type=int, metavar="N", help="write bitcode with llvm-as-N")
    common.add_model_options(parser)


def execute(args: argparse.Namespace) -> int:
    kind = llvm_tools.output_format(args.output, args.format, list(_LANGUAGES), args.llvm)
    text = emit(
        *args.operations,
        language=_LANGUAGES[kind],
        flags=args.flags,
        target=args.target,
        mangled=args.mangled,
        hw_fma_switch=args.hw_fma_switch,
        **common.model_options(args),
    )
    data = llvm_tools.assemble(text, args.llvm) if kind == "bc" else text.encode()
    write_whole(args.output, data)
    return 0
