"""Defines the options with which a command compiles OpenCL C, and fits it to devices."""

from __future__ import annotations

import argparse

from softfloat.codegen.ir.options import build_options


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--options", default="", metavar="TEXT", help="for compiling OpenCL C")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    add("-I", dest="includes", action="append", default=[], metavar="FOLDER", help="for includes")


def add_device_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="DEVICE|SURVEY.json",
        help="give the bits of --all-ops with this device's own instructions; may be repeated",
    )
    parser.add_argument(
        "--without", default="", metavar="TYPES", help="remove these types, such as f64,f16"
    )


def options(args: argparse.Namespace) -> list[str]:
    """Returns the compiler options that --options, -D and -I add up to."""
    return [
        *build_options(args.options),
        *(f"-D{macro}" for macro in args.defines),
        *(f"-I{folder}" for folder in args.includes),
    ]
