"""Holds the options and the output that several commands share."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from softfloat.cli.output import Printable as Printable
from softfloat.cli.output import show as show
from softfloat.model.operations import FUNCTIONS
from softfloat.spec.fpus import FPUS
from softfloat.spec.profiles import ACCEPTANCE, PROFILES, ROUNDINGS

OPERATION_HELP = (
    f"such as fma.f32, add_sat.u8 or convert_sat.i32.f32; one of {', '.join(FUNCTIONS)}"
)


def add_model_options(parser: argparse.ArgumentParser, rounding: bool = True) -> None:
    parser.add_argument("--profile", choices=PROFILES, help="whose bits to give (default: exact)")
    add_device_options(parser, rounding)


def add_device_options(parser: argparse.ArgumentParser, rounding: bool = True) -> None:
    parser.add_argument(
        "--ftz", action="store_true", default=None, help="the device flushes binary32 subnormals"
    )
    if rounding:
        parser.add_argument(
            "--rounding", choices=ROUNDINGS, help="default: rte, or rtz for convert_sat"
        )
        parser.add_argument(
            "--fpu", choices=FPUS, help="give that FPU's NaNs, flags and invalid conversions"
        )


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the model's options that the user gave, as keyword arguments."""
    options = {name: getattr(args, name, None) for name in ("profile", "ftz", "rounding", "fpu")}
    return {name: value for name, value in options.items() if value is not None}


def add_device_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="host",
        metavar="D",
        help="host (the default), opencl, vulkan or cuda; or vulkan:1",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=120,
        metavar="SECONDS",
        help="for each compilation, and each share of the work (default: 120)",
    )


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--accept",
        choices=ACCEPTANCE,
        default="exact",
        help="cts: pass what the OpenCL CTS passes, flushing too if --ftz is given; "
        "cts-finite: for a device without infinities and NaNs; "
        "cts-relaxed: its test of -cl-fast-relaxed-math, with which --native then builds",
    )
    parser.add_argument("--nan-bits", action="store_true", help="compare NaNs bit for bit")
    parser.add_argument(
        "--show", type=count, default=5, metavar="N", help="mismatches to list (default: 5)"
    )
    parser.add_argument(
        "--plot", metavar="FILE", help="draw the error over the inputs, as .png, .svg or .pdf"
    )


def report_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"accept": args.accept, "nan_bits": args.nan_bits, "show": args.show}


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_stream_options(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "-n",
        type=count,
        dest="count",
        metavar="N",
        help=f"how many cases, such as 1e6 or 2^32 (default: {default})",
    )
    parser.add_argument("--seed", type=count, default=0, metavar="S", help="default: 0")
    parser.add_argument(
        "--start", type=count, default=0, metavar="I", help="the number of the first case"
    )
    parser.add_argument(
        "--exhaustive", action="store_true", help="every input in order, if there are at most 2^48"
    )


def count(text: str) -> int:
    """Parses a whole number, written as 4096, 6,133,248, 0x1000, 2.5e9 or 2^32."""
    word = text.strip().lower().replace(",", "").replace("_", "")
    if power := re.fullmatch(r"2(?:\^|\*\*)(\d\d?)", word):
        return 1 << int(power[1])
    if re.fullmatch(r"0x[0-9a-f]{1,16}", word):
        return int(word, 16)
    if decimal := re.fullmatch(r"(\d{1,20})(?:\.(\d{1,20}))?(?:e\+?(\d\d?))?", word):
        whole, fraction, exponent = decimal.groups("")
        number, rest = divmod(int(whole + fraction) * 10 ** int(exponent or 0), 10 ** len(fraction))
        if not rest:
            return int(number)
    raise argparse.ArgumentTypeError(
        f"{text.strip()!r} is not a whole number such as 4096, 1e6 or 2^32"
    )


@contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with each further count of cases. Only a terminal shows a bar."""
    if not sys.stderr.isatty():
        yield lambda cases: None
        return
    from tqdm import tqdm  # slow to import

    with tqdm(total=total, unit=" cases", unit_scale=True, delay=0.5, leave=False) as bar:
        yield bar.update
