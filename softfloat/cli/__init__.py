"""Runs the `softfloat` command. Each subcommand is a module with `configure` and `execute`."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from importlib import import_module
from typing import Any, NoReturn

from softfloat import __version__
from softfloat.cli.output import print_json
from softfloat.errors import SoftfloatError
from softfloat.system.files import printable, writing
from softfloat.system.signals import unwinding_first

COMMANDS = {
    "compare": "run any kernel on a device, and name the lines that differ from the model",
    "record": "run any OpenCL program, and store its launches for compare",
    "check": "compare a device's output with the model",
    "vectors": "write golden vectors",
    "explain": "show one case, or a CTS log's failures, under every profile",
    "emit": "write function bodies as LLVM IR, OpenCL C or C",
    "rewrite": "make an LLVM module's frem, fma and saturating operations bit-exact",
    "clspv": "stand in for clspv, rewriting each program on its way there",
    "run": "run an operation on a device, and check it",
    "survey": "run every operation on a device, and say what it is like",
    "info": "show the back end, instruction sets and devices found",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports these signals


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        raise SoftfloatError(message)

    def _print_message(self, message: str, file: Any = None) -> None:
        with writing("-"):  # argparse's own method hides a failure to write
            print(message, end="", file=file)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status.

    No exception may escape, since Python would then exit with 1, which here means a mismatch.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:  # the process is ours, and most of its objects live until it ends
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    with unwinding_first(), redirect_stderr(sys.stderr or io.StringIO()):
        try:
            return _flushed(words)
        except BrokenPipeError:
            return PIPE_CLOSED
        except KeyboardInterrupt:
            return INTERRUPTED
        except Exception as error:
            with suppress(OSError):
                print(f"softfloat: error: {printable(_described(error))}", file=sys.stderr)
            return 2
        finally:
            _drop_unwritable()


def _flushed(words: list[str]) -> int:
    """Runs the subcommand, and then prints any JSON and flushes the output, even after an error."""
    if sys.stdout is None:
        raise SoftfloatError("cannot write standard output: it is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    problem = None
    own = words[:1] if words[:1] == ["record"] else words  # the rest may be another program's
    try:
        if not any(word.startswith("--junit") for word in own):
            return _dispatch(words)
        from softfloat.cli.unfinished import junit_error  # slow to import

        with junit_error(words[0], words, _described):
            return _dispatch(words)
    except (Exception, KeyboardInterrupt) as error:
        problem = _described(error)
        raise
    finally:
        with writing("-"):
            print_json(problem if "--json" in own else None)
            sys.stdout.flush()


def _described(error: BaseException) -> str:
    """Returns the message that tells the user about an exception."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, SoftfloatError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"a bug in softfloat, at {place.filename}:{place.lineno}: {error!r}"


def _drop_unwritable() -> None:
    """Discards output that cannot be written.

    Otherwise Python would try to write it again as it exits, and change the exit status.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch(words: list[str]) -> int:
    name = words[0] if words and words[0] in COMMANDS else _overview().parse_args(words[:1]).command
    # Only the chosen command is imported: llvmlite alone takes longer than a small check.
    command = import_module(f"{__name__}.{name}")
    if name == "clspv":  # its arguments are meant for clspv, so they are not parsed here
        return int(command.stand_in(words[1:]))
    parser = _Parser(f"softfloat {name}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    if name == "record":  # the words of its command must stay as they are
        return int(command.execute(parser.parse_args(words[1:])))
    for place in reversed([i for i, word in enumerate(words[:-1]) if word == "--options"]):
        words[place : place + 2] = [f"--options={words[place + 1]}"]  # its value starts with -
    if name in ("explain", "compare"):  # after a space, argparse does not take -0x1p3 for an option
        words = [re.sub(r"^(?=-(\.?\d|inf|nan))", " ", word, flags=re.IGNORECASE) for word in words]
    return int(command.execute(parser.parse_intermixed_args(words[1:])))


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(
        "softfloat",
        description="A bit-exact model of IEEE 754 and saturating arithmetic, and of libclc.",
        epilog="Exit status: 0 all match, 1 mismatches, 2 bad input or no such device.",
    )
    parser.add_argument("--version", action="version", version=f"softfloat {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
